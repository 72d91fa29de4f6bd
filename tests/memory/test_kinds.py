"""The verbs that every kind has, and what recall makes of each."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

import wellkept
from wellkept.common.values import json_ready

PATTERNS = [("?a", "knows", "?b")], [("?b", "knows", "?a")]
# For each accessor: the field that takes a text, and the other arguments of `add`.
KINDS = {
    "documents": ("text", {"title": "Title", "tags": ["a"]}),
    "episodes": ("action", {"actor": "Ada", "outcome": {"ok": True}}),
    "entities": ("name", {"type": "thing", "aliases": ["it"]}),
    "facts": ("object", {"subject": "Ada", "predicate": "has"}),
    "rules": ("name", {"when": PATTERNS[0], "then": PATTERNS[1]}),
}


def add(memory, kind, text, **common):
    field, rest = KINDS[kind]
    return getattr(memory, kind).add(**{field: text}, **rest, **common)


@pytest.mark.parametrize("kind", KINDS)
def test_the_common_verbs(keyword_db, kind):
    memory, field, odd = keyword_db.memory("ada"), KINDS[kind][0], "nul \0 lone \ud800 茶"
    items, strangers = getattr(memory, kind), getattr(keyword_db.memory("bob"), kind)
    first = add(memory, kind, "first", key="k", metadata={"n": 1})
    second = add(memory, kind, odd, metadata={"n": 2})

    assert add(memory, kind, "first", key="k", metadata={"n": 1}) == first
    assert items.get(key="k") == memory.get(first.id) == first
    assert getattr(asyncio.run(items.aget(second.id)), field) == odd
    assert json.loads(json.dumps(json_ready(second)))[field] == odd
    assert items.list(where={"n": {"$gt": 1}}) == [second]
    assert items.list(newest_first=True, limit=1) == items.list(after=first.id) == [second]
    assert (strangers.list(), strangers.get(first.id), strangers.clear()) == ([], None, 0)

    changed = items.update(first.id, **{field: "changed"})
    expected = json_ready(first) | {field: "changed", "updated_at": changed.updated_at.isoformat()}
    assert json_ready(changed) == expected
    with pytest.raises(wellkept.NotFound):
        strangers.update(first.id, **{field: "theirs"})
    with pytest.raises(wellkept.InvalidInput, match=field):
        items.update(first.id, **{field: None})

    assert [items.delete(key="k"), items.delete(first.id)] == [True, False]
    assert (items.clear(where={"n": 9}), items.clear(), items.list()) == (0, 1, [])


@pytest.mark.parametrize("kind", ["documents", "facts"])
def test_paging_sees_each_item_once_while_others_are_added(keyword_db, kind):
    memory = keyword_db.memory("ada")
    before = [add(memory, kind, f"old {i}").id for i in range(12)]
    seen = []
    with ThreadPoolExecutor(2) as pool:
        adding = [pool.submit(add, memory, kind, f"new {i}") for i in range(20)]
        while page := getattr(memory, kind).list(limit=3, after=seen[-1] if seen else None):
            seen += [item.id for item in page]
    everything = sorted(before + [future.result().id for future in adding])

    assert len(seen) >= 12
    assert seen == everything[: len(seen)]


def test_recall_finds_every_kind_but_working_values_and_rules(memory):
    memory.documents.add("Feed the zebra at noon.", title="Keeper's manual")
    memory.episodes.add("washed", actor="Ada", object="the zebra", outcome={"clean": True})
    memory.entities.add("Stripes", type="zebra", properties={"age": 4})
    memory.facts.add("Ada", "looks_after", "the zebra")
    memory.rules.add("zebra", *PATTERNS)
    memory.working.set("zebra", "zebra")

    assert {hit.kind: (hit.name, hit.text) for hit in memory.recall("zebra")} == {
        "document": ("Keeper's manual", "Feed the zebra at noon."),
        "episode": ("Ada", "Ada washed the zebra. clean: true"),
        "entity": ("Stripes", "Stripes (zebra). age: 4"),
        "fact": ("Ada", "Ada looks after the zebra"),
    }


def test_documents_are_listed_by_category_and_tag_and_found_by_title(keyword_db):
    memory = keyword_db.memory("ada")
    lease = memory.documents.add("Rent is due.", title="Lease", category="home", tags=["legal"])
    will = memory.documents.add("All to the cat.", tags=["legal", "cat"])

    assert memory.documents.list(category="home") == [lease]
    assert memory.documents.list(tag="legal") == [lease, will]
    assert memory.documents.list(category="home", tag="cat") == []
    assert [hit.id for hit in memory.recall("lease")] == [lease.id]


def test_a_sentence_near_the_end_of_a_megabyte_is_found(keyword_db):
    memory = keyword_db.memory("ada")
    filler = "The committee met and adjourned without a decision. " * 20_000
    memory.documents.add(f"{filler}The vault code is 7741. {filler[:900]}", title="Minutes")

    (hit,) = memory.recall("vault code")
    assert "The vault code is 7741." in hit.text
    assert len(hit.text) < 1200


def test_episodes_are_listed_by_time_importance_and_actor(keyword_db):
    episodes = keyword_db.memory("ada").episodes
    may = episodes.add("landed", actor="Ada", at="2026-05-03", importance=0.9)
    june = episodes.add("left", actor="Bob", at="2026-06-01")

    assert episodes.list(since="2026-05-04") == episodes.list(actor="Bob") == [june]
    assert episodes.list(until="2026-05-03") == episodes.list(min_importance=0.9) == [may]
    with pytest.raises(wellkept.InvalidInput, match="importance"):
        episodes.add("boasted", importance=11)


@pytest.mark.parametrize("kind", ["documents", "entities", "rules", "episodes"])
def test_clearing_what_is_old_spares_an_undated_item_that_was_updated_since(memory, kind):
    items = getattr(memory, kind)
    add(memory, kind, "stale")
    fresh = items.update(add(memory, kind, "fresh").id, metadata={"checked": True})
    items.clear(before=fresh.updated_at)
    assert items.list() == ([] if kind == "episodes" else [fresh])
