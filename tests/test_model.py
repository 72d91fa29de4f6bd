"""The whole store against plain dicts, through random sequences of its verbs."""

from collections import Counter, defaultdict
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test
from langgraph.checkpoint.base import empty_checkpoint

import wellkept
from wellkept.integrations.langgraph import WellkeptSaver

USERS = ["ada", "ada%"]
PLACES = [(user, space) for user in USERS for space in ("default", "work")]
# Made up, so that no word is related to another.
WORDS = ["zorbit", "quaffle", "plimth", "vextrol"]
DAYS = [datetime(2024, 1, day, tzinfo=UTC) for day in (1, 2, 3)]


def one_of(*values):
    return st.sampled_from(values)


word, day, key = one_of(*WORDS), one_of(*DAYS), one_of(None, "k", "K")
text = st.builds("{} {}".format, word, one_of("", *WORDS, "\0\ud83d 花"))
metadata = one_of({}, {"n": 1}, {"n": 2}, {"n": "2"})
where = one_of(None, {"n": 1}, {"n": {"$gte": 1}}, {"n": None})

FIELDS = {
    "note": {"text": text, "at": day},
    "message": {"role": one_of("user", "assistant", "system"), "content": text, "at": day},
    "document": {"text": text, "title": st.none() | word, "category": one_of(None, "a", "b")},
    "episode": {"action": text, "actor": one_of(None, "Al", "Bo"), "at": day},
    "entity": {"name": word, "aliases": st.lists(word, max_size=1)},
    "fact": {
        "subject": one_of("Al", "Bo"),
        "predicate": st.just("likes"),
        "object": word,
        "at": day,
        "replaces": st.booleans(),
    },
    "rule": {
        "name": word,
        "when": st.just([("?who", "likes", "?what")]),
        "then": st.just([("?who", "knows", "?what")]),
        "active": st.booleans(),
    },
    "working": {"value": one_of(None, 1, 10**30, "\0", {"b": [1.5], "a": {}})},
}
DATED = [kind for kind, fields in FIELDS.items() if "at" in fields]
RECALLED = ["note", "message", "document", "episode", "entity", "fact"]
# The field by which a kind's `list` can select.
SELECTED_BY = {"document": "category", "episode": "actor", "fact": "subject"}
ACCESSORS = {"entity": "entities", "working": "working"}
# A shelf is a kind and, for messages, a conversation.
SHELVES = [*((kind, None) for kind in FIELDS if kind != "message"), *(("message", c) for c in "cC")]
shelf = one_of(*SHELVES)


@dataclass
class Entry:
    shelf: tuple
    key: str | None
    metadata: dict
    fields: dict
    position: int | None = None
    #: Its revisions, each as who wrote it, its metadata and its fields.
    revisions: list = field(default_factory=list, compare=False)

    def note_write(self, by):
        state = deepcopy((self.metadata, self.fields))
        if not self.revisions or self.revisions[-1][1:] != state:
            self.revisions.append((by, *state))

    def passes(self, where):
        n = self.metadata.get("n")
        return not where or (n in (1, 2) if isinstance(where["n"], dict) else n == where["n"])

    def says(self, word):
        return self.fields.get("role") != "system" and word in str(self.fields)


class SpaceModel:
    def __init__(self):
        self.entries = {}  # By id, in the order of their creation.
        self.links = set()
        self.positions = Counter()

    def on(self, shelf):
        return {id: entry for id, entry in self.entries.items() if entry.shelf == shelf}

    def ids_like(self, new):
        """The stored entries that a new one may replace. An update can make two notes alike."""
        for id, old in self.on(new.shelf).items():
            same_note = "note" in new.shelf and old.fields["text"] == new.fields["text"]
            if old.key == new.key and (new.key or (same_note and old.metadata == new.metadata)):
                yield id

    def remove(self, ids):
        for id in ids:
            del self.entries[id]
        self.links = {link for link in self.links if set(link[:2]).isdisjoint(ids)}

    def expire(self, kind, through):
        """Remove a kind's entries and revisions up to a day, and count the entries."""
        entries = {id: entry for id, entry in self.entries.items() if entry.shelf[0] == kind}
        for entry in entries.values():
            entry.revisions[:] = [one for one in entry.revisions if one[2]["at"] > through]
        self.remove(gone := [id for id, entry in entries.items() if entry.fields["at"] <= through])
        return len(gone)

    def facts_as_of(self, moment):
        facts = self.on(("fact", None))
        begun = sorted((e.fields["at"], id) for id, e in facts.items() if e.fields["at"] <= moment)
        holding = defaultdict(list)
        for _, id in begun:
            fields = facts[id].fields
            if fields["replaces"]:
                holding[fields["subject"]].clear()
            holding[fields["subject"]].append(id)
        return sorted(id for ids in holding.values() for id in ids)

    def recallable(self):
        current = self.facts_as_of(DAYS[-1])
        return {
            id: entry
            for id, entry in self.entries.items()
            if entry.shelf[0] in RECALLED and (entry.shelf[0] != "fact" or id in current)
        }


def collection(memory, shelf):
    kind, conversation = shelf
    if conversation:
        return memory.conversation(conversation)
    return getattr(memory, ACCESSORS.get(kind, f"{kind}s"))


def listed(memory, shelf, **options):
    return collection(memory, shelf).list(**options, **{"history": True} if "fact" in shelf else {})


def as_entry(shelf, item):
    fields = {name: getattr(item, name) for name in FIELDS[shelf[0]]}
    return Entry(shelf, item.key, item.metadata, fields, getattr(item, "position", None))


def code_of(number):
    return f"def answer():\n    return {number}\n"


class Store(RuleBasedStateMachine):
    """Writes go through one connection. Another, which outlives every run, has to agree."""

    def __init__(self, url, observer):
        super().__init__()
        self.url, self.observer = url, observer
        self.db = wellkept.connect(url, embedder="none")
        self.spaces = defaultdict(SpaceModel)
        self.procedures = {}  # By key: each version's code and author.
        self.threads = defaultdict(list)  # By user: each checkpoint's value.
        self.place = PLACES[0]
        self.by = None
        self.start_empty()

    def start_empty(self):
        self.observer.set_policy(history=True, keep_days={})
        for user in self.db.users():
            self.db.erase(user)
        self.db.procedures().prune(unused_days=0)

    def teardown(self):
        self.db.close()
        self.check_everything()

    @property
    def memory(self):
        return self.db.memory(*self.place, by=self.by)

    @property
    def model(self):
        return self.spaces[self.place]

    def pick(self, data, shelf=None):
        """An id, drawn by its place in order, since ids differ from run to run."""
        ids = list(self.model.on(shelf) if shelf else self.model.entries)
        return ids[data.draw(st.integers(0, 99)) % len(ids)] if ids else None

    def check_shelf(self, place, shelf):
        stored = listed(self.observer.memory(*place), shelf)
        expected = self.spaces[place].on(shelf)
        assert [(item.id, as_entry(shelf, item)) for item in stored] == list(expected.items())

    def check_everything(self):
        # Until it is cleared, a conversation without messages keeps its name and its count.
        filled = sorted(p for p, m in self.spaces.items() if m.entries or m.positions.total())
        with_threads = {user for user, steps in self.threads.items() if steps}
        assert self.observer.users() == sorted({user for user, _ in filled} | with_threads)
        assert [(user, s) for user in USERS for s in self.observer.spaces(user)] == filled
        for place in filled:
            for shelf in SHELVES:
                self.check_shelf(place, shelf)
        library = self.observer.procedures()
        assert self.procedures == {
            head.key: [(v.code, v.author) for v in library.versions(head.id)]
            for head in library.list()
        }
        for user in USERS:
            saved = WellkeptSaver(self.observer).list({"configurable": {"thread_id": user}})
            assert [s.checkpoint["channel_values"]["v"] for s in saved][::-1] == self.threads[user]

    def store(self, shelf, entry):
        add, given = collection(self.memory, shelf).add, entry.fields | {"metadata": entry.metadata}
        if shelf[0] == "message":
            [item] = add(given | {"key": entry.key})
        else:
            item = add(key=entry.key, **given)
        if replaced := list(self.model.ids_like(entry)):
            assert item.id in replaced
            entry.position = self.model.entries[item.id].position
            entry.revisions = self.model.entries[item.id].revisions
        else:
            assert item.id not in self.model.entries
            if shelf[0] == "message":
                entry.position = self.model.positions[shelf]
                self.model.positions[shelf] += 1
        assert as_entry(shelf, item) == entry
        self.model.entries[item.id] = entry
        entry.note_write(self.by)
        return item.id

    def add_one(self, data, shelf):
        fields = data.draw(st.fixed_dictionaries(FIELDS[shelf[0]]))
        its_key = data.draw(key) or ("k" if shelf[0] == "working" else None)
        return self.store(shelf, Entry(shelf, its_key, data.draw(metadata), fields))

    @rule(place=one_of(*PLACES), by=one_of(None, "al", "bo"))
    def move(self, place, by):
        self.place, self.by = place, by

    @rule(data=st.data(), shelf=shelf, count=st.integers(1, 4))
    def add(self, data, shelf, count):
        for _ in range(count):
            self.add_one(data, shelf)
        self.check_shelf(self.place, shelf)

    @rule(data=st.data())
    def update(self, data):
        id = self.pick(data) or self.add_one(data, data.draw(shelf))
        entry = self.model.entries[id]
        optional = FIELDS[entry.shelf[0]] | {"metadata": metadata}
        changes = data.draw(st.fixed_dictionaries({}, optional=optional))
        collection(self.memory, entry.shelf).update(id, **changes)
        entry.metadata = changes.pop("metadata", entry.metadata)
        entry.fields |= changes
        entry.note_write(self.by)
        self.check_shelf(self.place, entry.shelf)

    @rule(data=st.data(), number=st.integers(0, 9))
    def edit_and_restore(self, data, number):
        self.update(data)
        entry = self.model.entries[id := self.pick(data)]
        self.check_history(id)
        number %= len(entry.revisions)
        _, entry.metadata, entry.fields = deepcopy(entry.revisions[number])
        assert as_entry(entry.shelf, self.memory.restore(id, number + 1)) == entry
        entry.note_write(self.by)
        self.check_history(id)
        self.check_shelf(self.place, entry.shelf)

    def check_history(self, id):
        entry, found = self.model.entries[id], self.observer.memory(*self.place).history(id)
        states = [(one.by, as_entry(entry.shelf, one.item)) for one in found]
        assert [(by, old.metadata, old.fields) for by, old in states] == entry.revisions

    @rule(data=st.data(), kind=one_of(*DATED), through=day, sweeps=st.booleans())
    def limit_days(self, data, kind, through, sweeps):
        self.add_one(data, (kind, "c" if kind == "message" else None))
        days = (datetime.now(UTC) - through) / timedelta(1) - 0.5
        self.observer.set_policy(keep_days={kind: days})
        count = sum(model.expire(kind, through) for model in self.spaces.values())
        if sweeps:
            assert self.db.sweep().get(kind, 0) == count
        for shelf in (shelf for shelf in SHELVES if shelf[0] == kind):
            self.check_shelf(self.place, shelf)
            for id in self.model.on(shelf):
                self.check_history(id)
        self.recall_agrees()
        self.observer.set_policy(keep_days={})  # Nothing may come back.

    @rule(data=st.data(), kind=one_of("note", "document", "entity"), new=metadata)
    def relabel(self, data, kind, new):
        entry = self.model.entries[id := self.add_one(data, (kind, None))]
        self.recall_agrees()
        collection(self.memory, entry.shelf).update(id, metadata=new)
        entry.metadata = new
        entry.note_write(self.by)
        self.check_recall(next(filter(entry.says, WORDS)), {"n": 1}, [kind])

    @rule(data=st.data(), way=one_of("forget", "id", "key"))
    def remove(self, data, way):
        id = self.pick(data) or self.add_one(data, data.draw(shelf))
        entry = self.model.entries[id]
        items = collection(self.memory, entry.shelf)
        which = {"key": entry.key} if way == "key" and entry.key else {"id": id}
        assert items.get(**which) == self.memory.get(id)
        for existed in True, False:
            assert (self.memory.forget(id) if way == "forget" else items.delete(**which)) == existed
        assert (items.get(**which), self.memory.get(id)) == (None, None)
        self.model.remove([id])
        self.check_shelf(self.place, entry.shelf)

    @rule(data=st.data(), place=one_of(*PLACES), shelf=shelf)
    def reach_from_elsewhere(self, data, place, shelf):
        id = self.pick(data)
        if id and (place, shelf) != (self.place, self.model.entries[id].shelf):
            items = collection(self.db.memory(*place), shelf)
            assert (items.get(id=id), items.delete(id=id)) == (None, False)
            with pytest.raises(wellkept.NotFound):
                items.update(id, metadata={})

    @rule(shelf=shelf, where=where, before=st.none() | day)
    def clear(self, shelf, where, before):
        before = before if "at" in FIELDS[shelf[0]] else None
        gone = [
            id
            for id, entry in self.model.on(shelf).items()
            if entry.passes(where) and (before is None or entry.fields["at"] < before)
        ]
        assert collection(self.memory, shelf).clear(where=where, before=before) == len(gone)
        self.model.remove(gone)
        if not (where or before):
            self.model.positions[shelf] = 0
        self.check_shelf(self.place, shelf)

    @rule(data=st.data(), where=where, limit=st.integers(1, 3), newest_first=st.booleans())
    def page(self, data, where, limit, newest_first):
        like = self.model.entries[self.pick(data) or self.add_one(data, data.draw(shelf))]
        name = SELECTED_BY.get(like.shelf[0])
        selected = {name: like.fields[name]} if like.fields.get(name) else {}
        expected = [
            id
            for id, entry in self.model.on(like.shelf).items()
            if entry.passes(where) and selected.items() <= entry.fields.items()
        ]
        options = {"where": where, "limit": limit, "newest_first": newest_first, **selected}
        seen = [None]
        while page := listed(self.memory, like.shelf, after=seen[-1], **options):
            assert len(page) <= limit
            seen += [item.id for item in page]
            if data.draw(st.booleans()):  # The next page starts after an item that has gone.
                self.memory.forget(seen[-1])
                self.model.remove(seen[-1:])
        assert seen[1:] == (expected[::-1] if newest_first else expected)

    @rule(data=st.data(), name=one_of("c", "C"), last=st.integers(0, 3))
    def converse(self, data, name, last):
        self.add_one(data, ("message", name))
        chat, turns = self.memory.conversation(name), self.model.on(("message", name))
        assert [m.id for m in chat.messages(last=last)] == list(turns)[::-1][:last][::-1]
        begun = {entry.shelf[1] for entry in self.model.entries.values()} - {None}
        assert sorted(self.memory.conversations()) == sorted(begun)
        summary = chat.summary().text
        assert all(any(t.says(w) for t in turns.values()) for w in WORDS if w in summary)

    @rule(data=st.data(), verb=one_of("link", "link", "unlink", "merge"), type=one_of("x", "y"))
    def relate(self, data, verb, type):
        shelf, entities, model = ("entity", None), self.memory.entities, self.model
        b = self.add_one(data, shelf)
        a = self.pick(data, shelf)
        if verb == "link":
            entities.link(a, b, type)
            model.links.add((a, b, type))
        elif verb == "unlink":
            a, b, type = min(model.links, default=(a, b, type))
            assert entities.unlink(a, b, type) == ((a, b, type) in model.links)
            model.links.discard((a, b, type))
        elif a != b:
            entities.merge(a, b)
            self.merge(model.entries[a], model.entries[b])
            model.entries[a].note_write(self.by)
            moved = {(s, t, type) for s, t, type in model.links if {s, t} != {a, b}}
            model.links = {tuple(a if end == b else end for end in link) for link in moved}
            model.remove([b])
        touching = {link for link in model.links if a in link}
        assert {(k.source, k.target, k.type) for k in entities.links(a)} == touching
        near = {end for link in touching for end in link[:2]} - {a}
        assert {entity.id for entity in entities.neighbours(a)} == near
        assert all([entity.id for entity in entities.path(a, id)] == [a, id] for id in near)
        self.check_shelf(self.place, shelf)

    @staticmethod
    def merge(kept, dropped):
        names = [n for e in (kept, dropped) for n in (e.fields["name"], *e.fields["aliases"])]
        kept.fields["aliases"] = list(dict.fromkeys(names))[1:]
        kept.key, kept.metadata = kept.key or dropped.key, dropped.metadata | kept.metadata

    @rule(data=st.data())
    def revise_history(self, data):
        self.add_one(data, ("fact", None))
        for moment in DAYS:
            held = self.memory.facts.list(as_of=moment)
            assert [fact.id for fact in held] == self.model.facts_as_of(moment)

    @rule(data=st.data())
    def infer_and_retract(self, data):
        self.add_one(data, ("fact", None))
        self.add_one(data, ("rule", None))
        rules, facts = self.model.on(("rule", None)), self.memory.facts
        current = (self.model.entries[id].fields for id in self.model.facts_as_of(DAYS[-1]))
        follows = {(fields["subject"], fields["object"]) for fields in current}
        active = any(entry.fields["active"] for entry in rules.values())
        inferred = sorted((fact.subject, fact.object) for fact in facts.infer())
        assert inferred == (sorted(follows) if active else [])
        self.memory.rules.clear()
        self.model.remove(rules)
        self.check_shelf(self.place, ("fact", None))

    @rule(key=one_of("k", "K"))
    def expire(self, key):
        shelf = "working", None
        lapsed = self.memory.working.set(key, "soon gone", ttl=0)
        self.model.remove(list(self.model.ids_like(Entry(shelf, key, {}, {}))))
        assert (self.memory.working.get(key), self.memory.get(lapsed.id)) == (None, None)
        self.check_shelf(self.place, shelf)
        assert self.store(shelf, Entry(shelf, key, {}, {"value": 1})) != lapsed.id

    @rule(key=one_of("k", "K"), number=one_of(1, 2, None))
    def save_or_delete_procedure(self, key, number):
        library, user = self.db.procedures(), self.place[0]
        if number:
            saved = library.save("Count", code_of(number), key=key, author=user)
            versions = self.procedures.setdefault(key, [])
            if not versions or versions[-1][0] != code_of(number):
                versions.append((code_of(number), user))
            assert (saved.version, library.run(saved.id).result) == (len(versions), number)
        elif self.procedures.pop(key, None):
            assert library.delete(library.get(key=key).id)

    @rule(value=st.none() | word)
    def checkpoint_or_delete_thread(self, value):
        saver, user = WellkeptSaver(self.db), self.place[0]
        if value is None:
            saver.delete_thread(user)
            self.threads[user].clear()
            return
        self.threads[user].append(value)
        versions = {"v": len(self.threads[user])}
        state = empty_checkpoint() | {"channel_values": {"v": value}, "channel_versions": versions}
        config = {"configurable": {"thread_id": user, "checkpoint_ns": "", "user_id": user}}
        saver.put(config, state, {}, versions)

    @rule(user=one_of(*USERS))
    def erase(self, user):
        theirs = [self.spaces.pop(place) for place in list(self.spaces) if place[0] == user]
        counts = Counter(entry.shelf[0] for model in theirs for entry in model.entries.values())
        counts += Counter(thread=len(self.threads.pop(user, [])[:1]))
        removed = self.db.erase(user)
        removed.pop("summary", None)
        assert removed == counts
        for versions in self.procedures.values():
            versions[:] = [(code, None if by == user else by) for code, by in versions]
        self.check_everything()

    @rule()
    def reopen(self):
        self.db.close()
        self.db = wellkept.connect(self.url, embedder="none")

    @rule(word=word, where=where, kind=one_of(*RECALLED))
    def recall_with_filters(self, word, where, kind):
        self.check_recall(word, where, [kind])

    @invariant()
    def recall_agrees(self):
        self.check_recall(WORDS[0], None, RECALLED)

    def check_recall(self, word, where, kinds):
        admitted = {
            id: entry
            for id, entry in self.model.recallable().items()
            if entry.shelf[0] in kinds and entry.passes(where)
        }
        # Only a turn can be found without the word, by the turns around it. With no place to
        # spare, anything stale in the observer's index pushes out a true hit.
        k = sum(entry.says(word) or entry.shelf[0] == "message" for entry in admitted.values())
        hits = self.observer.memory(*self.place).recall(word, k=k or 1, where=where, kinds=kinds)
        assert {hit.id for hit in hits} <= admitted.keys()
        found = [h.id for h in hits if h.kind != "message" or word in h.text]
        assert sorted(found) == [id for id, entry in admitted.items() if entry.says(word)]


def test_the_store_agrees_with_plain_dicts(url, keyword_db):
    run_state_machine_as_test(
        lambda: Store(url, observer=keyword_db),
        settings=settings(max_examples=20, stateful_step_count=40, phases=["generate"]),
    )
