"""An entity comes with its links."""

import pytest

QUERY = "Where does Bob work?"


@pytest.fixture(params=["db", "keyword_db"])
def ada(request, url):
    return request.getfixturevalue(request.param).memory("ada")


def employ(memory, **of_acme):
    bob, acme = memory.entities.add("Bob", type="person"), memory.entities.add("Acme", **of_acme)
    memory.entities.link(bob.id, acme.id, "works_at")
    return bob.id, acme.id


def shown(memory, query=QUERY, **filters):
    return memory.recall(query, **filters)[0].text, memory.context(query, **filters).text


@pytest.mark.parametrize("query", [QUERY, "Who works at Acme?"])
def test_either_end_shows_the_link(ada, query):
    employ(ada)
    assert all("Bob works_at Acme" in text for text in shown(ada, query))


def test_a_link_follows_its_ends(ada):
    bob, acme = employ(ada, metadata={"private": True})
    assert "Acme" not in str(shown(ada, where={"private": {"$ne": True}}))
    ada.entities.update(acme, name="Globex")
    assert ada.recall(QUERY)[0].text == "Bob (person). Bob works_at Globex"
    ada.entities.unlink(bob, acme)
    assert "works_at" not in str(shown(ada))
    ada.entities.link(bob, acme, "works_at")
    ada.forget(acme)
    assert "works_at" not in str(shown(ada))


def test_of_many_links_those_that_were_asked_about_are_shown(by_keyword):
    bob, _ = employ(by_keyword)
    for number in range(30):
        by_keyword.entities.link(bob, by_keyword.entities.add(f"Friend {number}").id, "knows")
    text = by_keyword.recall(QUERY)[0].text
    assert text.startswith("Bob (person). Bob works_at Acme. Bob knows")
    assert text.endswith("And 19 more links")
