"""Which user a record from another program belongs to."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from wellkept.transfer.parsing import json_records
from wellkept.transfer.parsing.fields import as_identifier
from wellkept.transfer.parsing.sources import Source
from wellkept.transfer.readers.field_names import named, spelled
from wellkept.transfer.readers.roles import PLAIN, USER

# How databases and data frames write a missing value, and a whole number beside missing ones.
_MISSING = ("NULL", "null", "\\N", "NaN", "None", "N/A")
_WHOLE_NUMBER = re.compile(r"(\d+)\.0")
_ID_KEYS = ("id", "_id", "$oid", "uuid", "uid", "user_id", "userId", "email", "username", "name")


def user_id(value: object) -> str | None:
    """Returns a field's value as a user's name. It may be text, a number or an object."""
    while isinstance(value, dict):
        value = next((value[key] for key in _ID_KEYS if value.get(key) is not None), None)
    if type(value) not in (str, int, float) or (text := str(value).strip()) in _MISSING:
        return None
    whole = _WHOLE_NUMBER.fullmatch(text)
    return as_identifier(whole[1] if whole else text, "a user's id")


def user_of(record: object) -> str | None:
    """Returns the user whom a JSON object names, in a field of its own or in its metadata."""
    if not isinstance(record, dict):
        return None
    names = named(record, "user") + spelled(record, "user") + spelled(record, "username")
    own = next(filter(None, (user_id(record[name]) for name in names)), None)
    return own or user_of(record.get("metadata"))


def users_of_records(source: Source) -> Iterator[str | None]:
    return map(user_of, json_records.objects(source))


class Turn(NamedTuple):
    """The parts of a log's message that tell whose it is."""

    #: None if the log doesn't say.
    conversation: str | None
    user: str | None
    role: str

    @property
    def is_a_reply(self) -> bool:
        return PLAIN.get(self.role, USER) != USER


class LogUsers:
    """Gives each message of a log to a user. A reply may name its user, its author or nobody."""

    def __init__(self) -> None:
        self._named_in: dict[str | None, set[str]] = defaultdict(set)
        self._speakers: set[str] = set()
        self._on_replies: set[str] = set()
        self._last_speaker: dict[str | None, str | None] = {}

    def note(self, turn: Turn) -> None:
        """Call it for every message, before the other methods."""
        if turn.user:
            self._named_in[turn.conversation].add(turn.user)
            (self._on_replies if turn.is_a_reply else self._speakers).add(turn.user)

    def everyone(self) -> set[str]:
        return (self._speakers | self._on_replies) - self._agents

    def whose(self, turn: Turn) -> str | None:
        """Call it for each message in order. None means that the log names nobody."""
        if not (members := self._members.get(turn.conversation)):
            return None
        if turn.conversation is not None and len(members) == 1:
            return next(iter(members))
        if turn.user in members or turn.role == USER:
            self._last_speaker[turn.conversation] = turn.user
        return self._last_speaker.get(turn.conversation)

    @cached_property
    def _agents(self) -> set[str]:
        """If no reply has the id of someone who spoke, replies have their authors' ids."""
        name_authors = self._speakers and self._speakers.isdisjoint(self._on_replies)
        return self._on_replies if name_authors else set()

    @cached_property
    def _members(self) -> dict[str | None, set[str]]:
        return {conversation: ids - self._agents for conversation, ids in self._named_in.items()}
