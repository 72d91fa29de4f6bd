"""Importing a chat log, and saying how it was understood."""

from collections.abc import Iterator
from contextlib import closing, suppress

from wellkept.errors import InvalidInput
from wellkept.transfer.entries import Broken, Entry, Remark, Understood, attempt
from wellkept.transfer.options import Options
from wellkept.transfer.parsing.fields import as_identifier
from wellkept.transfer.parsing.times import Times
from wellkept.transfer.readers import chats
from wellkept.transfer.readers.logs.columns import Columns
from wellkept.transfer.readers.logs.json_log import ASSISTANTS
from wellkept.transfer.readers.logs.ordering import Order
from wellkept.transfer.readers.logs.parser import ParsedRecord, RecordParser
from wellkept.transfer.readers.logs.records import Log
from wellkept.transfer.readers.logs.survey import Survey, readable
from wellkept.transfer.readers.roles import PLAIN
from wellkept.transfer.readers.users import LogUsers

_NAMED = 20


class LogReader:
    """Reads a log in several passes, so that it never holds the file in memory."""

    def __init__(self, log: Log, options: Options) -> None:
        self._log, self._options = log, options
        self._survey = Survey(readable(log.records()))
        self._columns = Columns(self._survey, options.columns if self._survey.values else {})
        self._parser = RecordParser(log, self._survey, self._columns, "user" in options.columns)
        self._times = Times(options.date_order, lambda: (one.at for one in self._look_ahead()))
        self._odd_roles: set[str] = set()

    def users(self) -> set[str]:
        users = LogUsers()
        for parsed in self._look_ahead():
            users.note(parsed.turn)
        return users.everyone()

    def read(self) -> Iterator[Entry]:
        yield Understood(self._description())
        users, order = LogUsers(), Order(self._seconds, ASSISTANTS in self._survey.shapes)
        for parsed in self._look_ahead():
            users.note(parsed.turn)
            order.note(parsed)
        records: Iterator[ParsedRecord | Broken] = (
            one if isinstance(one, Broken) else self._parser.read(one)
            for one in self._log.records()
        )
        if order.is_wrong():
            yield Remark("its messages were not oldest first, and were put in time order")
            yield from (record for record in self._log.records() if isinstance(record, Broken))
            records = order.arranged(self._look_ahead())
        with closing(chats.Messages(self._options)) as messages:
            for one in records:
                if isinstance(one, Broken):
                    yield one
                else:
                    yield from attempt(one.where, self._add, messages, one, users.whose(one.turn))
            yield from messages.remarks()
        yield from map(Remark, self._assumptions())
        if len(names := self._parser.users_names) > 1 and not users.everyone():
            yield Remark(
                f"{len(names):,} people speak in it, and all went to one user. "
                f"--column user={self._columns['name'][0]!r} keeps them apart"
            )

    def _look_ahead(self) -> Iterator[ParsedRecord]:
        return map(self._parser.read, readable(self._log.records()))

    def _seconds(self, parsed: ParsedRecord) -> float | None:
        with suppress(InvalidInput):
            return at.timestamp() if (at := self._times.read(parsed.at)) else None
        return None

    def _add(
        self, messages: chats.Messages, parsed: ParsedRecord, user: str | None
    ) -> Iterator[Entry]:
        for message, id in parsed.messages:
            if message is None and (self._columns["text"] or self._columns["reply"]):
                yield chats.WITHOUT_TEXT
                continue
            if message is None:
                raise InvalidInput("a message needs content. --column text=NAME says where it is")
            conversation = str(as_identifier(parsed.conversation, "conversation"))
            yield from messages.add(user, conversation, message, id, self._times.read(parsed.at))
            if parsed.role not in PLAIN and len(self._odd_roles) < _NAMED:
                self._odd_roles.add(parsed.role)

    def _description(self) -> str:
        columns, survey = self._columns, self._survey

        def source_of(sense: str) -> str:
            beside = [survey.beside[sense]] if sense in survey.beside else []
            found = " or ".join(map(repr, dict.fromkeys(columns[sense] + beside)))
            clock = [repr(column) for column in columns["clock"] if sense == "time"]
            return f"{sense}: {' with '.join([found or 'none', *clock])}"

        words = ("prompt", "reply") if columns["reply"] else ("role", "text")
        optional = (sense for sense in ("name", "id", "title") if columns[sense])
        used = ", ".join(map(source_of, (*words, "time", "user", "conversation", *optional)))
        shapes = sorted(filter(None, survey.shapes))
        what = f"messages ({', '.join(shapes)})" if shapes else "chat log"
        kept = "as metadata" if None in survey.shapes else "in each message"
        unused = ", ".join(map(repr, columns.unused()))
        ignored = f". Not used, but kept {kept}: {unused}" if unused else ""
        return f"{self._log.format} {what}. {used}{ignored}"

    def _assumptions(self) -> Iterator[str]:
        if self._survey.values and not (self._columns["role"] or self._columns["reply"]):
            yield "no column tells roles, so every message is a user's. See --column role=NAME"
        if name := self._parser.presumed_assistant:
            yield f"{name!r} was taken for the assistant, being the user's only partner"
        if self._odd_roles:
            yield f"these roles are not known, and were kept as they are: {sorted(self._odd_roles)}"
        if left_out := sorted(self._survey.left_out)[:_NAMED]:
            yield f"these fields beside its messages were left out: {left_out}"
