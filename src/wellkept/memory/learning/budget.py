"""Fits a prompt and its answer into 4,096 tokens, whatever the model's tokenizer.

That is Ollama's default context. Past it, Ollama drops the start, where the instructions are.
"""

import bisect
import re

from wellkept.common import values

# What is left is for the instructions (about 450 tokens), a chat template and the answer (1,024).
DATA_TOKENS = 2500
# Shares of the data. Known facts get whatever the others leave.
MESSAGES_TOKENS = 1500
SUMMARY_TOKENS = 650
SPEAKER_TOKENS = 60
#: A message's number, time and JSON keys.
ENVELOPE_TOKENS = 40
#: A known fact's JSON keys.
FACT_KEYS_TOKENS = 8

_LOWERCASE_RUN = re.compile(r" ?([a-z]{1,8})")
_MOST_CHARACTERS_PER_TOKEN = 2


def tokens(value: object) -> int:
    """Count a JSON value's tokens pessimistically.

    A tokenizer may spend one on each byte of a script that it doesn't know. Only lowercase Latin
    letters are merged by all of them.
    """
    rest = _LOWERCASE_RUN.sub(lambda run: "." * (len(run[1]) // 2 + 1), values.dump_json(value))
    return len(rest.encode())


def head(text: str, room: int) -> str:
    """Return the longest start of a text that fits in `room` tokens."""
    return text[: bisect.bisect(_lengths(text, room), room, key=lambda n: tokens(text[:n]))]


def tail(text: str, room: int) -> str:
    """Return the longest end of a text that fits in `room` tokens."""
    length = bisect.bisect(_lengths(text, room), room, key=lambda n: tokens(text[-n:]))
    return text[len(text) - length :]


def _lengths(text: str, room: int) -> range:
    return range(1, min(len(text), room * _MOST_CHARACTERS_PER_TOKEN) + 1)
