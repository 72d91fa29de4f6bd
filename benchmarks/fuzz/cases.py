"""Awkward texts, and the places where a text is analysed or parsed."""

import json
import warnings
from contextlib import suppress
from datetime import UTC, datetime

import wellkept
from wellkept.items import filters
from wellkept.memory import quoting, wording
from wellkept.memory.conversations import extracts
from wellkept.policy.redaction import redact
from wellkept.procedures.phrasing import phrasing
from wellkept.procedures.source import Source
from wellkept.recall.analysis import sentences
from wellkept.recall.analysis.analyse import analyse
from wellkept.transfer.parsing.times import Times

PIECES = [
    *"aA1 \n\t\r.,;:!?-_/\\@#*=<>\"'`{}[]()|%+&$\0éß我한。？\ufeff\ud800\U0001f600",
    *"\u0301\u0316\u0f73\uff9e\u093e\u200d\ufdfa\ue200\ue201\ue202",
    *("the ", "not ", "Mr. ", "Ada ", "please ", "can you ", "is used by ", "how many ", "n't"),
    *("3 May ", "2026-05-03", "14:30", "last week ", "9999 years ago ", "Europe/", "1,000"),
    *("password=", "sk-", "Bearer ", "eyJ", "-----BEGIN ", "://", "title: ", "---\n", "# ", "```"),
    *("<recalled-memory>", "user", "chat", "time", "null", "1e999", "$in"),
]
#: Each is a start and the parts that are repeated after it, and once took quadratic time.
KNOWN = [
    ("a", "\u0301", "\u0316"),
    ("a", "\u0f73"),
    ("a", "\uff9e", "\u0334"),
    ("<", " "),
    ("a", "."),
    ("a", "a"),
    ("a", " "),
    ("a", "\n"),
    ("1", "1"),
    ("/", "'"),
    ("a", "#,"),
]
#: Repeated, each of these keeps almost matching a secret.
NEAR_SECRETS = [
    *("-", "_", "sk-", "sk-A1", "eyJ-", "eyJaaaaaaaaa.", "\\neyJ", "://a:", "ya29.", "xoxb-1"),
    *("password=", "secret:'a1", "Bearer ", "-----BEGIN PRIVATE KEY-----\n"),
]


def random_shape(rng):
    return tuple("".join(rng.choices(PIECES, k=rng.choice([1, 1, 2, 4]))) for _ in range(3))


def text_of(shape, size):
    start, *parts = shape
    return start + "".join(part * (size // len(parts) // len(part)) for part in parts) + "x"


def _message(text):
    return {"role": "user", "content": text}


def _chatgpt(text):
    message = {
        "author": {"role": "assistant"},
        "content": {"content_type": "text", "parts": [text]},
    }
    mapping = {"m": {"id": "m", "message": message, "parent": None, "children": []}}
    return json.dumps([{"id": "c", "title": "t", "current_node": "m", "mapping": mapping}])


_FILES = {
    "a Markdown file": ("a.md", str),
    "front matter": ("a.md", "---\ntitle: {}\n---\nText".format),
    "a CSV heading": ("a.csv", "role,content,{}\nuser,Hello,1\n".format),
    "a CSV role": ("a.csv", "role,content\n{},Hello\n".format),
    "a CSV time": ("a.csv", "role,content,date,time\nuser,Hello,{0},{0}\n".format),
    "broken JSON": ("a.json", '[{{"role": "user", "content": "Hello"}}, {}'.format),
    "broken JSON Lines": ("a.jsonl", '{{"role": "user", "content": "Hello"}}\n{}'.format),
    "a JSON field": ("a.jsonl", lambda text: json.dumps(_message("Hello") | {text: text})),
    "a ChatGPT export": ("conversations.json", _chatgpt),
}


def targets(db, folder):
    """By name, a function of a text."""
    known = db.memory("known")
    known.conversation().add(_message("I moved to Leeds on 3 May.") | {"name": "Ada"})

    def importing(name, content):
        def run(text):
            (folder / name).write_bytes(content(text).encode(errors="surrogatepass"))
            db.import_file(folder / name, user="importer", dry_run=True)

        return run

    return {
        "analysis": lambda text: analyse(text, datetime(2026, 5, 3, tzinfo=UTC)),
        "sentences": lambda text: list(sentences.split(text)),
        "a message": lambda text: db.memory("writer").conversation().add(_message(text)),
        "a query": known.context,
        "a name": wording.plain,
        "a summary": lambda text: extracts.best_of([], extracts.sentences("m", "user", None, text)),
        "quoting": lambda text: quoting.without_quotations(quoting.quote(text)),
        "redaction": redact,
        "a filter": lambda text: filters.predicate({text: {text: text}}),
        "a time": lambda text: known.recall("Leeds", since=text),
        "a file's time": Times(None).read,
        "a procedure's request": phrasing,
        "a procedure's code": lambda text: Source(text).assumptions(),
        **{name: importing(*file) for name, file in _FILES.items()},
    }


def attempt(target, text):
    """Run a target. Any error but ours is raised."""
    with suppress(wellkept.WellkeptError), warnings.catch_warnings():
        warnings.simplefilter("ignore", wellkept.WellkeptWarning)
        target(text)
