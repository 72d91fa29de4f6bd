"""Turning a log's record into messages, once its columns are known."""

import json
from typing import Any, NamedTuple

from wellkept.common.values import JsonObject
from wellkept.memory.conversations import shapes
from wellkept.memory.conversations.messages import content_text
from wellkept.transfer.parsing.fields import keyword, present
from wellkept.transfer.parsing.times import with_clock, with_zone
from wellkept.transfer.readers.field_names import means
from wellkept.transfer.readers.logs.columns import Columns
from wellkept.transfer.readers.logs.records import Log, LogRecord
from wellkept.transfer.readers.logs.survey import TRUE, Survey, readable
from wellkept.transfer.readers.roles import ASSISTANT, PLAIN, USER, role_of
from wellkept.transfer.readers.users import Turn, user_id, user_of

# Speakers whose only partner in a chat must be the assistant.
_SERVED = {"user", "human", "you", "customer", "client", "patient", "student", "visitor", "caller"}


class ParsedRecord(NamedTuple):
    """A record's unchecked messages, in plain values so that they can be sorted on disk."""

    where: str
    conversation: object
    #: Whether that is one conversation, and not just the name of the file.
    is_distinct: bool
    user: str | None
    role: str
    at: object
    #: Each with its id. One without text is None.
    messages: list[tuple[JsonObject | None, object]]

    @property
    def turn(self) -> Turn:
        return Turn(str(self.conversation) if self.is_distinct else None, self.user, self.role)


class RecordParser:
    def __init__(self, log: Log, survey: Survey, columns: Columns, user_is_given: bool) -> None:
        self._log, self._survey, self._columns = log, survey, columns
        self._user_is_given = user_is_given
        self._flags = {c for c in columns["role"] if survey.has_flags(c) and not means(c, "role")}
        self._headings = " ".join(columns["time"] + columns["clock"])
        #: In a chat of "User" and one other speaker, that other.
        self.presumed_assistant = self._counterpart()
        #: The names on the users' messages, in a log that has roles or replies too.
        self.users_names: set[str] = set()
        if columns["name"] and (columns["role"] or columns["reply"]) and None in survey.shapes:
            self.users_names = self._names_of_users()

    def read(self, record: LogRecord) -> ParsedRecord:
        rest, defaults = dict(record.fields), record.defaults
        role, name = self._speaker(record)
        conversation = self._take(rest, "conversation")
        at = self._time(rest) or defaults.at
        title = present({"title": self._value(record.fields, "title")})
        if record.shape:
            messages = [_whole(rest | {"role": role}, defaults.metadata)]
        else:
            messages = self._built(rest, role, name, defaults.metadata | title)
        return ParsedRecord(
            record.where,
            defaults.conversation if conversation is None else conversation,
            defaults.is_distinct or conversation is not None,
            self._user(record.fields, role) or defaults.user,
            str(role),
            at,
            messages,
        )

    def _built(
        self, rest: JsonObject, role: object, name: str | None, shared: JsonObject
    ) -> list[tuple[JsonObject | None, object]]:
        """Build one message, or a prompt and its reply. Unused columns become metadata."""
        id, text, prompt, reply = (self._take(rest, s) for s in ("id", "text", "prompt", "reply"))
        for column in self._columns["role"] + self._columns["name"]:
            rest.pop(column, None)
        own = rest.pop("metadata") if isinstance(rest.get("metadata"), dict) else {}
        others = {self._log.metadata_name(column): value for column, value in rest.items()}
        metadata = present(others) | shared | own

        def message(role: object, name: str | None, text: object) -> JsonObject | None:
            said = {"role": role} | present({"name": name})
            return (
                None if text is None else said | {"content": _as_text(text), "metadata": metadata}
            )

        if not self._columns["reply"]:
            return [(message(role, name, text), id)]
        return [
            (message(USER, name, prompt), id),
            (message(ASSISTANT, None, reply), None if id is None else f"{id}/reply"),
        ]

    def _speaker(self, record: LogRecord) -> tuple[Any, str | None]:
        """Returns the speaker's role and name."""
        if record.shape:
            return role_of(record.fields["role"]) or record.fields["role"], None
        role, name = self._role(record.fields), _label(self._value(record.fields, "name"))
        speaker = _label(self._value(record.fields, "role"))
        if speaker and role == USER and not role_of(speaker) and not self._flags:
            name = speaker  # A person's name, in a column that also has "bot".
        if name and role != USER and name in self.users_names:
            name = None  # The customer's name is on every row.
        is_the_role = self._columns["name"] == self._columns["role"] and keyword(name) in PLAIN
        return role, None if is_the_role else name

    def _role(self, fields: JsonObject) -> str | None:
        if not self._columns["role"]:
            return USER
        column = self._column(fields, "role") or self._columns["role"][-1]
        word = _label(fields.get(column))
        if column in self._flags:
            return USER if (keyword(word) in TRUE) == means(column, "human flag") else ASSISTANT
        if word and word == self.presumed_assistant:
            return ASSISTANT
        return role_of(word) or (USER if means(column, "name") else word and keyword(word))

    def _counterpart(self) -> str | None:
        for column in self._columns["role"]:
            speakers = {keyword(value): value for value in self._survey.values[column]}
            others = speakers.keys() - _SERVED
            if means(column, "name") and len(speakers) == 2 and len(others) == 1:
                other = speakers[others.pop()]
                return None if role_of(other) else other
        return None

    def _names_of_users(self) -> set[str]:
        rows = (one.fields for one in readable(self._log.records()))
        names = (_label(self._value(row, "name")) for row in rows if self._role(row) == USER)
        return set(filter(None, names))

    def _user(self, fields: JsonObject, role: object) -> str | None:
        user = user_id(self._value(fields, "user"))
        if user is None and not self._user_is_given:
            user = user_of(fields.get("metadata"))
        is_the_bot = role != USER and role_of(user) not in (None, USER)
        return None if is_the_bot else user

    def _time(self, rest: JsonObject) -> object:
        at = self._take(rest, "time")
        if not isinstance(at, str):
            return at
        column = self._column(rest, "clock")
        if column and (joined := with_clock(at, str(rest[column]))):
            at = joined
            del rest[column]
        return with_zone(at, self._headings)

    def _column(self, fields: JsonObject, sense: str) -> str | None:
        return next((c for c in self._columns[sense] if fields.get(c) not in (None, "")), None)

    def _value(self, fields: JsonObject, sense: str) -> Any:
        return fields[column] if (column := self._column(fields, sense)) else None

    def _take(self, fields: JsonObject, sense: str) -> Any:
        return fields.pop(column) if (column := self._column(fields, sense)) else None


def _whole(message: JsonObject, shared: JsonObject) -> tuple[JsonObject | None, object]:
    if shared and isinstance(own := message.get("metadata") or {}, dict):
        message["metadata"] = shared | own
    return message, shapes.id_of(message) if message.get("key") is None else message["key"]


def _as_text(value: object) -> str:
    words = content_text(value) if isinstance(value, str | list) else None
    return words or json.dumps(value, ensure_ascii=False)


def _label(value: object) -> str | None:
    """A speaker may be an object, as in {"name": "Ada"}."""
    if isinstance(value, dict):
        value = next((value[key] for key in ("role", "name", "username") if key in value), None)
    return None if value is None or isinstance(value, dict | list) else str(value).strip() or None
