import pytest

import wellkept


@pytest.fixture
def ada(keyword_db):
    return keyword_db.memory("ada")


def pinned_texts(memory, **options):
    return [note.text for note in memory.notes.list(pinned=True, **options)]


def test_notes_are_pinned_unpinned_and_listed(ada):
    first, second = (ada.remember(text, pinned=True) for text in ("Be brief", "Use metres"))
    loose = ada.remember("The port is 8443")

    assert (first.pinned, loose.pinned) == (True, False)
    assert pinned_texts(ada) == ["Be brief", "Use metres"]
    assert pinned_texts(ada, after=first.id) == pinned_texts(ada, newest_first=True, limit=1)
    assert ada.notes.list(pinned=False) == [loose]

    assert ada.notes.update(first.id, text="Be very brief").pinned
    ada.notes.update(second.id, pinned=False)
    ada.notes.update(loose.id, pinned=True)
    assert pinned_texts(ada) == ["Be very brief", "The port is 8443"]


def test_saying_a_note_again_may_pin_it_but_never_unpins_it(ada):
    ids = {ada.remember("Be brief", pinned=pinned).id for pinned in (False, True, False)}

    assert len(ids) == 1
    assert pinned_texts(ada) == ["Be brief"]


def test_pinned_must_be_true_or_false(ada):
    with pytest.raises(wellkept.InvalidInput, match="pinned"):
        ada.remember("Be brief", pinned="yes")


def test_pins_enter_every_prompt_that_the_filters_allow(ada):
    ada.remember("Be brief", pinned=True, metadata={"app": "chat"})

    for prompt in ada.profile, lambda **filters: ada.context("ok", profile=False, **filters):
        assert "Be brief" in prompt(where={"app": "chat"}).text
        assert prompt(where={"app": "mail"}).text == prompt(kinds=["message"]).text == ""
