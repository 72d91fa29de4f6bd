"""wellkept and its peers behind one interface, all on the model that they are handed.

`add` stores a conversation and returns an id for each message, `remember` stores a note and returns
its id, and `search` returns the best ids.
"""

import logging
import os
from uuid import uuid4

import wellkept
from benchmarks.recall.data import K

DIMENSIONS = 384


class Wellkept:
    def __init__(self, model, folder, url=None):
        self.db = wellkept.connect(url or folder / "wellkept.db", embedder=model)

    def add(self, user, conversation, messages):
        return [kept.id for kept in self.db.memory(user).conversation(conversation).add(messages)]

    def remember(self, user, text, at):
        return self.db.memory(user).remember(text, at=at).id

    def search(self, user, query):
        return [hit.id for hit in self.db.memory(user).recall(query, k=K)]

    def close(self):
        self.db.close()


class WellkeptWithoutModel(Wellkept):
    def __init__(self, model, folder, url=None):
        super().__init__("none", folder)


class Peer:
    def remember(self, user, text, at):
        """A peer has no notes, so each is a conversation of one message."""
        return self.add(user, str(uuid4()), [{"role": "user", "content": text}])[0]


class Mem0(Peer):
    """With infer=False and its default vector store. Its extras add BM25, if they are installed."""

    def __init__(self, model, folder, url=None):
        os.environ.update(MEM0_TELEMETRY="False", MEM0_DIR=str(folder))
        logging.getLogger("mem0").setLevel(logging.ERROR)
        from mem0 import Memory

        # It insists on clients for a hosted LLM and embedder. One is never used, one is replaced.
        unused = {"api_key": "unused", "openai_base_url": "http://127.0.0.1:9"}
        store = {"path": str(folder / "qdrant"), "embedding_model_dims": DIMENSIONS}
        self._model = model
        self._memory = Memory.from_config(
            {
                "llm": {"provider": "openai", "config": unused},
                "embedder": {"provider": "openai", "config": unused},
                "vector_store": {"provider": "qdrant", "config": store},
                "history_db_path": str(folder / "history.db"),
            }
        )
        self._memory.embedding_model = self

    def embed(self, text, memory_action=None):
        return self.embed_batch([text])[0]

    def embed_batch(self, texts, memory_action=None):
        return [vector.tolist() for vector in self._model.embed(texts)]

    def add(self, user, conversation, messages):
        said = [{"role": message["role"], "content": _attributed(message)} for message in messages]
        added = self._memory.add(said, user_id=user, infer=False)
        return [memory["id"] for memory in added["results"]]

    def search(self, user, query):
        found = self._memory.search(query, filters={"user_id": user}, top_k=K, threshold=0)
        return [memory["id"] for memory in found["results"]]

    def close(self):
        self._memory.vector_store.client.close()
        self._memory.close()


class LangGraph(Peer):
    """Its SqliteStore."""

    def __init__(self, model, folder, url=None):
        from langgraph.store.sqlite import SqliteStore

        try:  # It needs an extension, which the sqlite3 of many Python builds can't load.
            import pysqlite3 as sqlite3
        except ImportError:
            import sqlite3

        def embed(texts):
            return [vector.tolist() for vector in model.embed(texts)]

        self._connection = sqlite3.connect(folder / "langgraph.db", isolation_level=None)
        index = {"dims": DIMENSIONS, "embed": embed, "fields": ["text"]}
        self._store = SqliteStore(self._connection, index=index)
        self._store.setup()

    def add(self, user, conversation, messages):
        from langgraph.store.base import PutOp

        puts = [
            PutOp((user, "said"), f"{conversation}/{position}", {"text": _attributed(message)})
            for position, message in enumerate(messages)
        ]
        self._store.batch(puts)
        return [put.key for put in puts]

    def search(self, user, query):
        return [item.key for item in self._store.search((user, "said"), query=query, limit=K)]

    def close(self):
        self._connection.close()


def _attributed(message):
    """The peers search only the text, so they are given the speaker in it."""
    return f"{message['name']}: {message['content']}" if message.get("name") else message["content"]


SYSTEMS = {
    "wellkept": Wellkept,
    "wellkept-no-model": WellkeptWithoutModel,
    "mem0": Mem0,
    "langgraph": LangGraph,
}
