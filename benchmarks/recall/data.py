"""What the recall benchmarks share: their data format and their model.

A data set is a JSON list of histories:

    [{id, conversations: [{id, messages: [{id, role, name?, content, at}]}],
      questions: [{question, category, evidence: [message id]}]}]

A history may have `notes: [{id, text, at}]` in place of conversations.
"""

import argparse
import hashlib
import json
import sqlite3
import threading
from pathlib import Path

import numpy as np

from wellkept.common.settings import DEFAULT_MODEL
from wellkept.providers import model_files
from wellkept.providers.embedders import embed, make_embedder
from wellkept.recall.analysis.english import STOP_WORDS

K = 10


def add_data_arguments(parser: argparse.ArgumentParser):
    parser.add_argument("data", nargs="+", type=Path, help="data sets, as JSON files")
    parser.add_argument("--histories", type=int, help="use only the first few of each set")
    parser.add_argument("--cache", type=Path, help="a file that keeps vectors between runs")


def histories(path, limit=None):
    return json.loads(path.read_bytes())[:limit]


def vocabulary():
    """The whole English words that the default model knows, the commonest first."""
    tokenizer = model_files.locate(DEFAULT_MODEL).folder / model_files.TOKENIZER
    tokens = json.loads(tokenizer.read_bytes())["model"]["vocab"]
    words = (token for token in tokens if token.isascii() and token.isalpha() and len(token) > 2)
    return [word for word in words if word not in STOP_WORDS]


def share_found(question, hit_ids):
    """Recall@10 for one question."""
    evidence = set(question["evidence"])
    return len(evidence.intersection(hit_ids[:K])) / len(evidence)


class Model:
    """The default model, with its vectors kept in a file if one is given."""

    name = DEFAULT_MODEL

    def __init__(self, cache=None):
        self._model = make_embedder(self.name)
        self._lock = threading.Lock()
        self._cache = sqlite3.connect(cache or ":memory:", timeout=60, check_same_thread=False)
        self._cache.execute("CREATE TABLE IF NOT EXISTS vectors (digest BLOB PRIMARY KEY, vector)")

    def embed(self, texts):
        with self._lock, self._cache:
            if new := [text for text in dict.fromkeys(texts) if self._kept(text) is None]:
                vectors = (vector.tobytes() for vector in embed(self._model, new))
                rows = zip(map(self._digest, new), vectors, strict=True)
                self._cache.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)
            return [self._kept(text) for text in texts]

    def _kept(self, text):
        lookup = "SELECT vector FROM vectors WHERE digest = ?"
        row = self._cache.execute(lookup, [self._digest(text)]).fetchone()
        return row and np.frombuffer(row[0], np.float32)

    def _digest(self, text):
        return hashlib.sha256(f"{self.name}\n{text}".encode(errors="replace")).digest()
