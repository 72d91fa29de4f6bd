"""One way to write, read and remove a text under a key, for each kind that a store holds."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from langgraph.checkpoint.base import empty_checkpoint

from wellkept.integrations.langgraph import WellkeptSaver, WellkeptStore

USER = "ada"


class Letters:
    """An embedder that takes no time, so that faults strike the database and not the model."""

    name = "letters"

    def embed(self, texts):
        return [[text.count(letter) for letter in "0123456789abcdef"] for text in texts]


class Verbs(NamedTuple):
    write: Callable  # (db, key, text)
    read: Callable  # (db, key), giving the text or None
    remove: Callable  # (db, key)
    recalled: bool = False


def _items(accessor, field, *, recalled=True, **others):
    def items(db):
        return getattr(db.memory(USER), accessor)

    return Verbs(
        lambda db, key, text: items(db).add(key=key, **{field: text}, **others),
        lambda db, key: getattr(items(db).get(key=key), field, None),
        lambda db, key: items(db).delete(key=key),
        recalled,
    )


def _write_exchange(db, key, text):
    turns = [{"role": role, "content": text, "key": role} for role in ("user", "assistant")]
    db.memory(USER).conversation(key).add(turns)


def _read_exchange(db, key):
    """Both messages are one write, so half of it is no text that was ever written."""
    said = [message.content for message in db.memory(USER).conversation(key).messages()]
    return None if not said else said[0] if said == said[:1] * 2 else f"half a write: {said}"


def _write_procedure(db, key, text):
    db.procedures().save(f"Say {key}", f"def say():\n    return '{text}'\n", key=key, author=USER)


def _read_procedure(db, key):
    procedure = db.procedures().get(key=key)
    return procedure and procedure.code.partition("'")[2].removesuffix("'\n")


def _remove_procedure(db, key):
    if procedure := db.procedures().get(key=key):
        db.procedures().delete(procedure.id)


@lru_cache(maxsize=4)
def _saver(db):
    """Kept, so that faults meet its cache."""
    return WellkeptSaver(db)


def _thread(key):
    return {"configurable": {"thread_id": key, "checkpoint_ns": "", "user_id": USER}}


def _write_checkpoint(db, key, text):
    saver = _saver(db)
    last = saver.get_tuple(_thread(key))
    versions = {
        "text": saver.get_next_version(last and last.checkpoint["channel_versions"]["text"], None)
    }
    state = empty_checkpoint() | {"channel_values": {"text": text}, "channel_versions": versions}
    saver.put(last.config if last else _thread(key), state, {}, versions)


def _read_checkpoint(db, key):
    last = _saver(db).get_tuple(_thread(key))
    return last and last.checkpoint["channel_values"]["text"]


def _store(db):
    return WellkeptStore(db, user_of=lambda namespace: USER)


def _read_entry(db, key):
    entry = _store(db).get(("faults",), key)
    return entry and entry.value["text"]


_PATTERN = [("?a", "said", "?b")]
KINDS = {
    "note": _items("notes", "text"),
    "message": Verbs(
        _write_exchange,
        _read_exchange,
        lambda db, key: db.memory(USER).conversation(key).clear(),
        recalled=True,
    ),
    "document": _items("documents", "text"),
    "episode": _items("episodes", "action"),
    "entity": _items("entities", "name"),
    "fact": _items("facts", "object", subject="Ada", predicate="said"),
    "rule": _items("rules", "name", recalled=False, when=_PATTERN, then=_PATTERN),
    "working": _items("working", "value", recalled=False),
    "procedure": Verbs(_write_procedure, _read_procedure, _remove_procedure),
    "checkpoint": Verbs(
        _write_checkpoint, _read_checkpoint, lambda db, key: _saver(db).delete_thread(key)
    ),
    "store entry": Verbs(
        lambda db, key, text: _store(db).put(("faults",), key, {"text": text}),
        _read_entry,
        lambda db, key: _store(db).delete(("faults",), key),
    ),
}


class Write(NamedTuple):
    kind: str
    key: str
    text: str | None  # None removes.

    def apply(self, db):
        if self.text is None:
            KINDS[self.kind].remove(db, self.key)
        else:
            KINDS[self.kind].write(db, self.key, self.text)


def some_text(random, words):
    """It starts with a word that nothing else has."""
    return " ".join(f"w{random.getrandbits(48):x}x" for _ in range(words))


def mixed_writes(random, keys):
    """Without end. One in six removes, and one text in ten is longer than a database page."""
    while True:
        text = some_text(random, 400 if random.random() < 0.1 else 5)
        yield Write(
            random.choice(list(KINDS)),
            random.choice(keys),
            text if random.random() > 1 / 6 else None,
        )


def one_of_each(random, key, words=5):
    return [Write(kind, key, some_text(random, words)) for kind in KINDS]
