"""Scenes: each kind of memory, procedures, and the store as a whole."""

import itertools

import wellkept
from benchmarks.growth.data import (
    FEWER,
    PAGE,
    clearing,
    common_verbs,
    constant,
    exception,
    fill,
    hour,
    linear,
    link,
    text,
    turn,
    unique,
)
from benchmarks.load.data import TopicModel
from wellkept.memory.conversations.messages import message_draft
from wellkept.memory.entities.entities import entity_draft
from wellkept.memory.facts.records import fact_draft, put_facts
from wellkept.memory.facts.rules import rule_draft
from wellkept.procedures import history

CODE = "def total(prices):\n    return sum(prices)"


def notes(db, size):
    memory = db.memory("ada")
    added = memory.notes.add_many({"text": text(), "key": str(n)} for n in range(size))
    ids = [note.id for note in added]
    yield linear("first recall", lambda: memory.recall(text()), once=True)
    yield from common_verbs(
        memory.notes, ids, lambda: memory.remember(text()), lambda: {"text": text()}
    )
    yield constant("add_many", lambda: memory.notes.add_many([text() for _ in range(PAGE)]))
    yield constant("Memory.get", lambda: memory.get(ids[0]))
    yield constant("Memory.forget", memory.forget, given=lambda: memory.remember(text()).id)
    yield linear("recall", lambda: memory.recall(text()))
    yield linear("recall after a write", memory.recall, given=lambda: memory.remember(text()).text)
    yield linear("recall by metadata", lambda: memory.recall(text(), where={"tier": "gold"}))
    yield linear("context", lambda: memory.context(text()))
    yield linear("reindex, with nothing to do", db.reindex)
    yield clearing(memory.notes)


def conversation(db, size):
    memory = db.memory("ada")
    chat = memory.conversation("long")
    ids = [message.id for message in chat.add(turn() | {"key": str(n)} for n in range(size))]

    def say():
        return chat.add(turn())[0]

    yield linear("first summary", chat.summary, once=True)
    yield constant("summary after a turn", lambda _: chat.summary(), given=say)
    yield linear("first learn", memory.learn, once=True)
    yield constant("learn after a turn", lambda _: memory.learn(), given=say)
    yield constant("the last messages", lambda: chat.messages(last=PAGE))
    yield constant("conversations", memory.conversations)
    yield linear("context", lambda: memory.context(text(), conversation="long"))
    yield from common_verbs(chat, ids, say, lambda: {"content": text()}, changing=exception)
    yield exception(
        "summary after an edit",
        lambda _: chat.summary(),
        given=lambda: chat.update(ids[0], content=text()),
    )
    yield linear("all messages", chat.messages)
    yield clearing(chat)


def conversations(db, size):
    memory = db.memory("ada")
    fill(memory, (message_draft(str(n), turn()) for n in range(size // FEWER)))
    yield constant("start one", lambda: memory.conversation(unique()).add(turn()))
    yield constant("read one", memory.conversation("50").messages)
    yield constant("summarise one", memory.conversation("50").summary)
    yield constant("learn from one", lambda: memory.learn("50"))
    yield linear("name them all", memory.conversations)
    yield linear("recall", lambda: memory.recall(text()))


def documents(db, size):
    memory = db.memory("ada")
    kind = memory.documents
    ids = fill(memory, (kind._draft(text(), None, None, "a", [], key=str(n)) for n in range(size)))
    yield from common_verbs(kind, ids, lambda: kind.add(text()), lambda: {"text": text()})
    yield constant("list a category", lambda: kind.list(category="b", limit=PAGE))
    yield linear("list by tag", lambda: kind.list(tag="rare", limit=PAGE))
    yield clearing(kind)


def episode_drafts(memory, size):
    """All have the default importance, as most episodes do."""
    for n in range(size):
        yield memory.episodes._draft(text(), "Ada", None, None, None, 0.5, at=hour(n), key=str(n))


def episodes(db, size):
    memory = db.memory("ada")
    kind, ids = memory.episodes, fill(memory, episode_drafts(memory, size))
    yield from common_verbs(kind, ids, lambda: kind.add(text()), lambda: {"action": text()})
    yield constant("list an actor's", lambda: kind.list(actor="Bruno", limit=PAGE))
    yield exception("list a day's", lambda: kind.list(since=hour(24), until=hour(48)))
    yield linear("list by importance", lambda: kind.list(min_importance=0.9, limit=PAGE))
    yield clearing(kind)


def entities(db, size):
    memory = db.memory("ada")
    kind = memory.entities
    drafts = (entity_draft(f"Name {n}", aliases=[f"Alias {n}"], key=str(n)) for n in range(size))
    ids = fill(memory, drafts)
    link(memory, itertools.pairwise(ids))
    hub = kind.add("Hub").id

    def new():
        return kind.add(unique())

    def linked_from(source):
        return lambda: kind.link(source, new().id, "knows").target

    yield from common_verbs(kind, ids, new, lambda: {"name": unique()})
    yield constant("list by name", lambda: kind.list(name="name 50"))
    yield constant("list by alias", lambda: kind.list(name="alias 50"))
    yield linear("list by type", lambda: kind.list(type="rare", limit=PAGE))
    yield constant("links", lambda: kind.links(ids[50]))
    yield constant("neighbours", lambda: kind.neighbours(ids[50], depth=3))
    yield constant("a short path", lambda: kind.path(ids[50], ids[55]))
    yield linear("a long path", lambda: kind.path(ids[0], ids[size // 10]))
    yield constant("merge", lambda id: kind.merge(ids[9], id), given=linked_from(ids[20]))
    link(memory, ((hub, id) for id in ids))
    yield constant("link a hub", lambda: kind.link(hub, ids[5], "likes"))
    yield constant("unlink a hub", lambda id: kind.unlink(hub, id, "knows"), given=linked_from(hub))
    yield constant("rename a hub", lambda: kind.update(hub, name=unique()))
    yield linear("a hub's links", lambda: kind.links(hub))
    yield linear("a hub's neighbours", lambda: kind.neighbours(hub))
    yield linear("merge into a hub", lambda id: kind.merge(hub, id), given=lambda: new().id)
    yield clearing(kind)


def facts(db, size):
    memory = db.memory("ada")
    kind = memory.facts
    ids = fill(memory, (fact_draft(f"S{n}", "likes", text(2), key=str(n)) for n in range(size)))
    yield from common_verbs(
        kind, ids, lambda: kind.add(unique(), "likes", "tea"), lambda: {"object": text(2)}
    )
    yield constant("list a subject's", lambda: kind.list(subject="S50"))
    yield linear("list by predicate", lambda: kind.list(predicate="owns", limit=PAGE))
    rule = memory.rules.add("knows", [("?s", "likes", "?o")], [("?s", "knows", "?o")])
    yield linear("infer from each", kind.infer, once=True)
    yield linear("infer, with nothing new", kind.infer)
    yield constant("delete a premise", kind.delete, given=ids.pop)
    yield linear("delete a rule that was used", lambda: memory.rules.delete(rule.id), once=True)
    yield clearing(kind)


def fact_history(db, size):
    memory = db.memory("ada")
    kind = memory.facts
    drafts = [fact_draft("Ada", "is in", text(2), replaces=True, at=hour(n)) for n in range(size)]
    with memory._space.write(drafts) as batch:
        ids = [row.id for row in put_facts(batch, drafts)]
    hours = (hour(n + 0.5) for n in itertools.count())

    def move(at=None):
        return kind.add("Ada", "is in", text(2), replaces=True, at=at)

    yield constant("replace", move)
    yield constant("replace in the past", lambda: move(next(hours)))
    yield constant("update a past one", lambda: kind.update(ids[50], object=text(2)))
    yield constant("delete a past one", kind.delete, given=lambda: ids.pop(60))
    yield constant("add of another predicate", lambda: kind.add("Ada", "likes", text(2)))
    yield constant("a page of history", lambda: kind.list(subject="Ada", history=True, limit=PAGE))
    yield constant("recall", lambda: memory.recall("Ada"))
    yield constant("what holds now", lambda: kind.list(subject="Ada", predicate="is in"))
    yield constant(
        "what held then", lambda: kind.list(subject="Ada", predicate="is in", as_of=hour(99))
    )
    yield exception("all that holds of a subject", lambda: kind.list(subject="Ada"))
    yield clearing(kind)


def rules(db, size):
    memory = db.memory("ada")
    kind, parts = memory.rules, ([("?s", "likes", "?o")], [("?s", "knows", "?o")])
    ids = fill(memory, (rule_draft("rule", *parts, 0, True, key=str(n)) for n in range(size)))
    yield from common_verbs(kind, ids, lambda: kind.add("new", *parts), lambda: {"name": unique()})
    yield linear("infer", memory.facts.infer)
    yield clearing(kind)


def working(db, size):
    memory = db.memory("ada")
    kind = memory.working
    ids = fill(memory, (kind._draft(str(n), n, 3600, None) for n in range(size)))
    yield from common_verbs(
        kind, ids, lambda: kind.set(unique(), 1, ttl=3600), lambda: {"value": unique()}
    )
    yield clearing(kind)


def procedures(db, size):
    library = db.procedures()
    for n in range(size // FEWER):
        only = history.PastVersion(version=1, code=CODE, author="ada")
        history.add_procedure(library, key=str(n), request=text(), versions=[only])
    past = [
        history.PastVersion(version=1, code=CODE, stars=[4] * (size // FEWER)),
        *(history.PastVersion(version=n, code=CODE) for n in range(2, size // 50)),
    ]
    history.add_procedure(library, key="busy", request=text(), versions=past)
    id = library.get(key="busy").id
    common = {"procedure_key": "busy", "version": 1, "status": "success", "by": "ada"}
    history.add_runs(
        library, [history.PastRun(key=str(n), at=hour(n), **common) for n in range(size)]
    )
    yield constant("save", lambda: library.save(text(), CODE))
    yield exception("get", lambda: library.get(id))
    yield exception("get by key", lambda: library.get(key="busy", version=1))
    yield exception("revise", lambda: library.revise(id, CODE))
    yield exception("update", lambda: library.update(id, request=text()))
    yield exception("run", lambda: library.run(id, [1, 2], by="ada"))
    yield exception("rate", lambda: library.rate(id, 5, version=1, by="ada"))
    yield constant("list a page", lambda: library.list(limit=PAGE))
    yield constant("the newest runs", lambda: library.runs(id, limit=PAGE, newest_first=True))
    yield constant("a person's runs", lambda: library.runs(by="bruno", limit=PAGE))
    yield constant("delete", library.delete, given=lambda: library.save(text(), CODE).id)
    yield constant("libraries", db.libraries)
    yield linear("search", lambda: library.search(text()))
    yield linear("runs by status", lambda: library.runs(id, status="failure", limit=PAGE))
    yield linear("versions", lambda: library.versions(id))
    yield linear("ratings", lambda: library.ratings(id))
    yield linear("report", library.report)
    yield linear("erase an author", lambda: db.erase("ada"), once=True)
    yield linear("prune", lambda: library.prune(unused_days=0), once=True)


def users(db, size):
    for n in range(size // FEWER):
        db.memory(f"user {n}").remember(text())
    db.memory("ada").notes.add_many([text() for _ in range(size)])
    one, files = db.memory("user 50"), (db.folder / unique() for _ in itertools.count())

    def newcomer():
        memory = db.memory(unique())
        memory.remember(text())
        return memory.user

    yield constant("connect", lambda: wellkept.connect(db.url, embedder="none").close())
    yield constant("a new user's first write", newcomer)
    yield constant("recall for one", lambda: one.recall(text()))
    yield constant("spaces", lambda: db.spaces("ada"))
    yield constant("a page of users", lambda: db.users(limit=PAGE, after="user 1"))
    yield constant("export one", lambda: db.export(next(files), user=one.user))
    yield exception("erase one", db.erase, given=newcomer)
    yield linear("all users", db.users)
    yield linear("export all", lambda: db.export(next(files)))
    if not str(db.url).startswith("postgres"):
        yield linear("backup", lambda: db.backup(next(files)))
    db.export(small := next(files), user=one.user)
    db.export(large := next(files), user="ada")
    yield constant("import a small file", lambda: db.import_file(small, user=unique()))
    yield linear("erase a large user", lambda: db.erase("ada"), once=True)
    yield linear("import a large user", lambda: db.import_file(large), once=True)
    yield linear("import it again", lambda: db.import_file(large), once=True)
    yield linear("reindex with another model", lambda: db.reindex(TopicModel(16)), once=True)


SCENES = [
    notes,
    conversation,
    conversations,
    documents,
    episodes,
    entities,
    facts,
    fact_history,
    rules,
    working,
    procedures,
    users,
]
