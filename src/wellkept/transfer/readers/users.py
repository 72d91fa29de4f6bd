"""Whose data a record from another program is."""

import re
from collections import defaultdict
from typing import NamedTuple

from wellkept.transfer.parsing.fields import as_identifier, plain_name

#: Fields and columns that hold a user's id, by their plain names, best first.
ID_FIELDS = (
    *("userid", "useruuid", "enduserid", "customerid", "useremail", "userguid", "useruid"),
    *("useridentifier", "externaluserid", "appuserid", "customeruuid", "customeremail"),
)
#: In JSON these name the user too. In a table they may name the speaker instead.
NAME_FIELDS = ("user", "username")

# How databases and data frames write a missing value, and a whole number beside missing ones.
_MISSING = ("NULL", "null", "\\N", "NaN", "None", "N/A")
_WHOLE_NUMBER = re.compile(r"(\d+)\.0")


def user_id(value: object) -> str | None:
    """A field's value as a user's name. It may be text, a number, or an object with an `id`."""
    if isinstance(value, dict):
        value = value.get("id")
    if type(value) not in (str, int, float) or (text := str(value).strip()) in _MISSING:
        return None
    whole = _WHOLE_NUMBER.fullmatch(text)
    return as_identifier(whole[1] if whole else text, "a user's id")


def user_of(record: object) -> str | None:
    """The user whom a JSON object names, in a field of its own or else in its metadata."""
    if not isinstance(record, dict):
        return None
    holders = [one for one in (record, record.get("metadata")) if isinstance(one, dict)]
    plain = [{plain_name(name): value for name, value in one.items()} for one in holders]
    named = (one[name] for name in ID_FIELDS + NAME_FIELDS for one in plain if name in one)
    return next(filter(None, map(user_id, named)), None)


class Turn(NamedTuple):
    """What a log says of one message, as far as it bears on whose it is."""

    #: None if the log doesn't say.
    conversation: str | None
    user: str | None
    role: str


class LogUsers:
    """Tells whose each message of a log is. Logs often leave the user off the replies."""

    def __init__(self) -> None:
        self._members: dict[str | None, set[str]] = defaultdict(set)
        self._last_speaker: dict[str | None, str | None] = {}

    def note(self, turn: Turn) -> None:
        """Call it for every message, before `whose`."""
        if turn.user:
            self._members[turn.conversation].add(turn.user)

    def whose(self, turn: Turn) -> str | None:
        """Call it for each message in order. None means that the log names nobody."""
        members = self._members.get(turn.conversation, ())
        if not members:
            return None
        if turn.conversation is not None and len(members) == 1:
            return next(iter(members))
        if turn.user or turn.role == "user":
            self._last_speaker[turn.conversation] = turn.user
        return self._last_speaker.get(turn.conversation)
