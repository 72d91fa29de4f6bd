from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wellkept
from tests.support.work_done import flights


@pytest.fixture
def entities(keyword_db):
    return keyword_db.memory("ada").entities


def names(found):
    return [entity.name for entity in found]


def ends(links):
    return {(link.source, link.type, link.target) for link in links}


def test_a_name_matches_aliases_and_any_case(entities):
    ada = entities.add("Ada Lovelace", type="person", aliases=["The Countess"])
    ship = entities.add("ADA  LOVELACE", type="ship")
    entities.add("*")

    assert entities.list(name="ada lovelace") == [ada, ship]
    assert entities.list(name="ada lovelace", newest_first=True, limit=1) == [ship]
    assert entities.list(name="the countess") == entities.list(type="person") == [ada]
    assert names(entities.list(name="*")) == ["*"]


def test_aliases_follow_their_entity_and_are_paged_in_order(keyword_db, entities, tmp_path):
    first = entities.add("Robert", aliases=["Bob", "BOB", "Rob"])
    second = entities.add("Bob", aliases=["bob"])
    third = entities.add("Roberta", aliases=["Bob"], key="k")

    assert entities.list(name="bob") == [first, second, third]
    assert entities.list(name="bob", after=first.id, limit=1) == [second]
    assert entities.list(name="bob", after=third.id, newest_first=True) == [second, first]
    assert entities.links(first.id) == entities.neighbours(first.id) == []

    entities.update(first.id, properties={"age": 40})
    entities.add("Roberta", aliases=["Berta"], key="k")
    entities.merge(first.id, entities.add("rob").id)
    keyword_db.export(tmp_path / "ada.jsonl")
    keyword_db.import_file(tmp_path / "ada.jsonl", user="eve")
    for found in (entities, keyword_db.memory("eve").entities):
        assert names(found.list(name="bob")) == ["Robert", "Bob"]
        assert names(found.list(name="rob") + found.list(name="berta")) == ["Robert", "Roberta"]


def test_a_lookup_reads_only_the_entities_of_that_name(entities, rows_read):
    for i in range(20):
        entities.add(f"name {i}", aliases=[f"alias {i}"])
    rows_read.clear()

    assert names(entities.list(name="name 3") + entities.list(name="alias 4")) == [
        "name 3",
        "name 4",
    ]
    assert len(rows_read) == 2


def test_links_include_those_that_point_at_an_entity(entities):
    ada, acme = entities.add("Ada").id, entities.add("Acme").id
    entities.link(ada, acme, "works_at")
    entities.link(ada, acme, "works_at", 0.5, {"since": 2020})
    entities.link(acme, ada, "pays")

    works, pays = entities.links(acme)
    assert (works.source, works.weight, works.properties) == (ada, 0.5, {"since": 2020})
    assert [entities.unlink(ada, acme), entities.unlink(ada, acme)] == [True, False]
    assert entities.links(ada) == [pays]
    entities.delete(acme)
    assert entities.links(ada) == []


def test_a_link_needs_two_entities_of_this_space(keyword_db, entities):
    ada = entities.add("Ada").id
    theirs = keyword_db.memory("bob").entities.add("Bob").id
    note = keyword_db.memory("ada").remember("Not an entity").id

    for other in (theirs, note, "missing"):
        with pytest.raises(wellkept.NotFound):
            entities.link(ada, other, "knows")
        assert entities.path(other, other) == entities.neighbours(other) == []
    assert entities.links(ada) == []


def test_after_a_merge_the_old_name_and_its_links_lead_to_the_one_kept(keyword_db, entities):
    keep = entities.add("Robert", properties={"age": 40}).id
    drop = entities.add("Bobby", type="person", properties={"age": 39, "pet": "cat"}).id
    acme, eve = entities.add("Acme").id, entities.add("Eve").id
    entities.link(keep, acme, "works_at", 2)
    entities.link(drop, acme, "works_at", 1)
    entities.link(eve, drop, "knows")
    entities.link(keep, drop, "same_as")

    merged = entities.merge(keep, drop)

    assert (merged.type, merged.properties) == ("person", {"age": 40, "pet": "cat"})
    assert (entities.list(name="Bobby"), entities.get(drop)) == ([merged], None)
    assert ends(entities.links(keep)) == {(keep, "works_at", acme), (eve, "knows", keep)}
    assert entities.links(acme)[0].weight == 2
    assert [hit.id for hit in keyword_db.memory("ada").recall("Bobby")] == [keep]
    with pytest.raises(wellkept.InvalidInput):
        entities.merge(keep, keep)


def test_a_walk_costs_one_query_for_each_level(keyword_db, entities):
    hub = entities.add("hub").id
    for i in range(8):
        spoke, rim = entities.add(f"spoke {i}").id, entities.add(f"rim {i}").id
        entities.link(hub, spoke, "to")
        entities.link(rim, spoke, "to")
    with flights(keyword_db) as sent:
        found = names(entities.neighbours(hub, depth=2))

    assert [name.split()[0] for name in found] == ["spoke"] * 8 + ["rim"] * 8
    assert len(sent) == 3


@given(st.sets(st.tuples(st.integers(0, 7), st.integers(0, 7)), max_size=12))
def test_a_path_is_a_shortest_one_on_any_graph(pairs):
    steps = {frozenset(pair) for pair in pairs}
    levels = [{0}]
    for _ in range(7):
        levels.append(levels[-1].union(*(step for step in steps if step & levels[-1])))
    with wellkept.connect(":memory:", embedder="none") as db:
        entities = db.memory("ada").entities
        ids = [entities.add(str(i)).id for i in range(8)]
        for a, b in pairs:
            entities.link(ids[a], ids[b], "to")
        path = [int(name) for name in names(entities.path(ids[0], ids[7]))]
        near = {int(name) for name in names(entities.neighbours(ids[0], depth=2))}

    assert near == levels[2] - {0}
    assert len(path) == next((i + 1 for i, level in enumerate(levels) if 7 in level), 0)
    assert all(frozenset(step) in steps for step in pairwise(path))
    assert path[:1] + path[-1:] in ([], [0, 7])


def test_linking_again_returns_the_link_as_it_is_stored(entities):
    ada, acme = entities.add("Ada").id, entities.add("Acme").id
    entities.link(ada, acme, "owns")
    first = entities.link(ada, acme, "works_at")
    again = entities.link(ada, acme, "works_at", 2)

    assert (again.created_at, again.weight) == (first.created_at, 2)
    assert again in entities.links(ada)


def test_a_bad_id_is_refused_by_the_name_of_its_argument(entities):
    ada = entities.add("Ada")
    with pytest.raises(wellkept.InvalidInput, match="keep must be text, not Entity"):
        entities.merge(ada, ada.id)
    with pytest.raises(wellkept.InvalidInput, match="drop must be text, not None"):
        entities.merge(ada.id, None)
    with pytest.raises(wellkept.InvalidInput, match="id must be text, not None"):
        entities.links(None)


@pytest.mark.filterwarnings("error")
def test_a_weight_may_come_from_numpy(keyword_db):
    entities = keyword_db.memory("ada").entities
    ends = [entities.add(name).id for name in ("Ada", "Acme")]
    assert entities.link(*ends, "works_at", weight=np.float32(0.5)).weight == 0.5
