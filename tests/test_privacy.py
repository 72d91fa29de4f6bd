"""After any mix of changes, no user sees another's words, and no filter shows private ones."""

import random
import re

import wellkept
from tests.support.learning import echo
from tests.support.postgres import run_sql

USERS = "ada", "bo"
PUBLIC = {"private": {"$ne": True}}
CHATS = "home", "work"
SEED, STEPS = 0, 36


def words_in(shown):
    """Each word is written once, and names its user: "zqada7x"."""
    return set(re.findall(r"zq[a-z]+\d+x", str(shown)))


class Person:
    """Does something at random with each call of `act`."""

    def __init__(self, db, user, chance, folder):
        self.db, self.user, self.chance, self.folder = db, user, chance, folder
        self.memory = db.memory(user)
        self.written, self.exports = [], []
        for premise, conclusion in [("said", "knows"), ("knows", "recalls")]:
            self.memory.rules.add(conclusion, [("?a", premise, "?b")], [("?a", conclusion, "?b")])

    def act(self):
        adding = [self.say, self.say, self.note, self.state]
        others = [self.derive, self.derive, self.reword, self.reflag, self.reflag, self.forget]
        others += [self.export, self.restore]
        self.chance.choice(adding + others if self.originals() else adding)()

    def word(self):
        self.written.append(f"zq{self.user}{len(self.written)}x")
        return self.written[-1]

    def flag(self):
        return self.chance.choice([{}, {"private": False}, {"private": True}, {"private": True}])

    def say(self):
        chat = self.memory.conversation(self.chance.choice(CHATS))
        chat.add({"role": "user", "content": self.word(), "metadata": self.flag()})

    def note(self):
        self.memory.remember(self.word(), metadata=self.flag())

    def state(self):
        self.memory.facts.add("Ada", "said", self.word(), metadata=self.flag())

    def derive(self):
        assert self.memory.learn().errors == {}
        self.memory.facts.infer()

    def reword(self):
        collection, field, item = self.chance.choice(self.originals())
        collection.update(item.id, **{field: self.word()}, metadata=self.flag())

    def reflag(self):
        collection, _, item = self.chance.choice(self.originals())
        collection.update(item.id, metadata=self.flag())

    def forget(self):
        self.memory.forget(self.chance.choice(self.originals())[2].id)

    def export(self):
        self.exports.append(self.folder / f"{self.user}-{len(self.exports)}.jsonl")
        self.db.export(self.exports[-1], user=self.chance.choice([self.user, None]))

    def restore(self):
        if self.exports:
            self.db.import_file(self.chance.choice(self.exports))

    def originals(self):
        """What was given outright, each with its collection and the field that has its word."""
        memory = self.memory
        chats = map(memory.conversation, CHATS)
        stated = (f for f in memory.facts.list() if not f.message_ids and not f.premises)
        return [
            *((chat, "content", message) for chat in chats for message in chat.list()),
            *((memory.notes, "text", note) for note in memory.notes.list()),
            *((memory.facts, "object", fact) for fact in stated),
        ]

    def shown(self, where):
        memory, query = self.memory, " ".join(["said", *self.written])
        collections = memory.notes, memory.facts, memory.entities, *map(memory.conversation, CHATS)
        return words_in(
            [
                *(collection.list(where=where) for collection in collections),
                *(memory.context(query, conversation=chat, where=where) for chat in CHATS),
                memory.recall(query, k=100, where=where),
                memory.recall(query, k=100, kinds=["summary"], where=where),
            ]
        )

    def check(self):
        originals = [item for *_, item in self.originals()]
        assert self.shown(None) == words_in(originals) <= set(self.written)
        assert self.shown(PUBLIC) == words_in(
            [o for o in originals if not o.metadata.get("private")]
        )


def test_words_reach_only_their_user_and_pass_only_their_filters(url, tmp_path):
    chance, exports = random.Random(SEED), tmp_path / "exports"
    exports.mkdir()
    with wellkept.connect(url, embedder="none", llm=echo) as db:
        ada, bo = people = [Person(db, user, chance, exports) for user in USERS]
        for step in range(1, STEPS + 1):
            for person in people:
                person.act()
                if step % 12 == 0:
                    person.check()
        assert words_in(stored(url, tmp_path)) >= ada.shown(None) != set()
        db.erase("ada")
        assert words_in(stored(url, tmp_path)).isdisjoint(ada.written)
        assert ada.shown(None) == set()
        bo.check()


def stored(url, folder):
    """The bytes of a SQLite store's files, or every row of a Postgres store."""
    if not str(url).startswith("postgres"):
        return [path.read_bytes() for path in folder.iterdir() if path.is_file()]
    tables = run_sql(url, "SELECT tablename FROM pg_tables WHERE schemaname = 'wellkept'")
    return [run_sql(url, f"SELECT t::text FROM wellkept.{name} t") for (name,) in tables]
