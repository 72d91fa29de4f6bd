import wellkept
from tests.support.embedders import Topics
from wellkept import limits

WHERE = {"private": None}


def fill(memory):
    for name, count in (("short", 3), ("long", 70)):
        turns = [{"role": "user", "content": f"Is tea {n} from Assam?"} for n in range(count)]
        memory.conversation(name).add(turns)
    memory.remember("Tea at five")
    memory.documents.add("On tea")
    memory.episodes.add("made tea")
    memory.facts.add("Ada", "likes", "tea", replaces=True)
    memory.rules.add("r", [("?p", "likes", "?x")], [("?p", "buys", "?x")])
    memory.working.set("cup", 1)
    ada, bob = memory.entities.add("Ada"), memory.entities.add("Bob")
    memory.entities.link(ada.id, bob.id, "knows")


def read_everything(memory):
    chats = list(map(memory.conversation, memory.conversations()))
    kinds = "notes", "documents", "episodes", "facts", "rules", "working", "entities"
    for collection in (*chats, *(getattr(memory, kind) for kind in kinds)):
        first, *_ = collection.list(where=WHERE)
        assert collection.get(id=first.id) == memory.get(first.id) == first
    for chat in chats:
        assert chat.messages(last=2)
        assert "Assam" in memory.get(chat.summary().id).text
    for where in (None, WHERE):
        assert memory.recall("tea", k=200, where=where)
        assert len(memory.recall("tea", kinds=["summary"], where=where)) == 2
        assert memory.context("tea", conversation="long", where=where).messages
    ada, bob = memory.entities.list()
    assert memory.entities.links(ada.id)
    assert memory.entities.neighbours(ada.id) == memory.entities.path(ada.id, bob.id)[1:]
    assert memory.recent_conversations()


def test_every_read_works_while_another_connection_holds_the_lock(url, monkeypatch):
    with wellkept.connect(url, embedder=Topics()) as writer:
        fill(memory := writer.memory("ada"))
        monkeypatch.setattr(limits, "LOCK_WAIT_SECONDS", 0.05)  # A wait would raise or warn.
        with wellkept.connect(url, embedder=Topics()) as db, memory._space.write() as batch:
            batch.tx.flush()
            read_everything(db.memory("ada"))


def test_no_read_changes_the_file(tmp_path):
    path = tmp_path / "memory.db"
    with wellkept.connect(path, embedder="none") as db:  # So its vectors are still to be made.
        fill(db.memory("ada"))
    with wellkept.connect(path, embedder=Topics()) as db:
        files = path, tmp_path / "memory.db-wal"
        before = [file.read_bytes() for file in files]
        read_everything(db.memory("ada"))
        assert [file.read_bytes() for file in files] == before
