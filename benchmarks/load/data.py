"""What the Postgres benchmarks share: a database, and memories that are cheap to embed."""

from contextlib import ExitStack, contextmanager

import numpy as np

from tests.support import citus
from tests.support.hosted_postgres import isolate
from tests.support.postgres import PostgresServer, temporary_database
from wellkept.storage.postgres import ddl

_TOPICS, _WORDS_PER_TOPIC = 200, 100
_SYLLABLES = [consonant + vowel for consonant in "bdfgkmnp" for vowel in "aiou"]
_WORDS = [a + b + c for a in _SYLLABLES for b in _SYLLABLES for c in _SYLLABLES]


def add_postgres_argument(parser):
    parser.add_argument(
        "--postgres", metavar="URL", help="a server to make a database on; else one is started"
    )


@contextmanager
def isolated_database(server_url):
    """A store of its own, with isolation on. A server started here has its default settings."""
    with ExitStack() as stack:
        server_url = server_url or stack.enter_context(PostgresServer()).url
        url = stack.enter_context(temporary_database(server_url))
        isolate(url)
        yield url


@contextmanager
def sharded_database(cluster_url):
    with citus.cluster_database(cluster_url) as url:
        citus.apply(url, ddl.script(sharded=True))
        yield url


def made_up_text(random, words=14):
    """Two words in three keep to one topic, and some words are far commoner than others."""
    topic = random.randrange(_TOPICS)

    def word():
        if random.random() < 2 / 3:
            return _WORDS[topic + _TOPICS * (int(_WORDS_PER_TOPIC ** random.random()) - 1)]
        return _WORDS[int((_TOPICS * _WORDS_PER_TOPIC) ** random.random()) - 1]

    return " ".join(word() for _ in range(words))


class TopicModel:
    """Stands in for a model. A text is the sum of its words, which cluster by topic."""

    name = "topics"

    def __init__(self, dimensions=384):
        random = np.random.default_rng(0)
        centres = random.standard_normal((_TOPICS, dimensions), np.float32)
        own = random.standard_normal((_TOPICS * _WORDS_PER_TOPIC, dimensions), np.float32)
        self._vectors = own + 0.4 * np.tile(centres, (_WORDS_PER_TOPIC, 1))
        self._rows = {word: row for row, word in enumerate(_WORDS[: len(own)])}

    def embed(self, texts):
        rows = ([self._rows.get(word, 0) for word in text.split()] for text in texts)
        return [self._vectors[some].sum(axis=0) for some in rows]


def milliseconds(seconds, percentile=50):
    return f"{np.percentile(seconds, percentile) * 1000:,.1f}"
