"""A chat log in CSV, with a row for each message."""

from collections.abc import Callable, Container, Iterator

from wellkept.errors import InvalidInput
from wellkept.transfer.entries import Broken, Entry, attempt
from wellkept.transfer.options import Options
from wellkept.transfer.parsing import csv_records
from wellkept.transfer.parsing.csv_records import Header
from wellkept.transfer.parsing.fields import as_identifier, keyword, plain_name, present
from wellkept.transfer.parsing.sources import Source
from wellkept.transfer.parsing.times import Times, with_clock, with_zone
from wellkept.transfer.readers import chats
from wellkept.transfer.readers.users import ID_FIELDS, NAME_FIELDS, LogUsers, Turn, user_id

# Each field's column is the first of its names that the header has.
_COLUMNS = {
    "content": "content message text body messagetext messagecontent messagebody msg utterance",
    "role": "role senderrole authorrole speakerrole sendertype authortype",
    "name": "name speaker author sender from sendername authorname speakername username user who",
    "at": "at timestamp datetime createdat sentat created sent ts timestamputc date day",
    "time": "time",
    "conversation": "conversation conversationid chat chatid thread threadid session sessionid "
    "channel conversationname",
    "id": "messageid key id",
}


def header_of(source: Source) -> Header | None:
    """Prose must not pass for a log, so under another suffix more is asked of a header."""

    def is_header(cells: list[str]) -> bool:
        found = _columns(cells).keys()
        if source.suffix in csv_records.SUFFIXES:
            has_users = not set(ID_FIELDS).isdisjoint(_plain_names(cells))
            return "content" in found and len(found) + has_users >= min(2, len(cells))
        if not cells or not cells[0] or any(":" in cell for cell in cells):
            return False  # A Markdown table, or JSON.
        return "content" in found and bool(found & {"role", "name"})

    header = csv_records.find_header(source, is_header)
    if header is None or header.line == 1 or source.suffix in csv_records.SUFFIXES:
        return header
    # The lines above it would be lost, so a mere "name, message" among them is not enough.
    found = _columns(header.cells)
    return header if "role" in found or len(found) > 2 else None


def users(source: Source) -> Iterator[str | None]:
    header = _header(source)
    turn_of = _turn_reader(source, header)
    return (turn_of(cells).user for cells in _every_row(source, header)) if turn_of else iter(())


def read(source: Source, options: Options) -> Iterator[Entry]:
    header = _header(source)
    turn_of = None if options.user else _turn_reader(source, header)
    log_users = LogUsers(map(turn_of, _every_row(source, header)) if turn_of else ())
    columns = _columns(header.cells)
    others = _other_columns(header.cells, columns.values())
    headings = " ".join(header.cells[columns[name]] for name in ("at", "time") if name in columns)
    default = chats.named_after(source)

    def fields(cells: list[str]) -> dict[str, str]:
        found = dict.fromkeys(_COLUMNS, "") | {name: cells[i] for name, i in columns.items()}
        if found["time"] and (at := with_clock(found["at"], found["time"])):
            found |= {"at": at, "time": ""}
        return found | {"at": with_zone(found["at"], headings)}

    def every_time() -> Iterator[str]:
        return (fields(cells)["at"] for cells in _every_row(source, header))

    def message(cells: list[str]) -> Iterator[Entry]:
        given = fields(cells)
        user = log_users.whose(turn_of(cells)) if turn_of else None
        if not given["content"]:
            yield chats.WITHOUT_TEXT
            return
        said = _speaker(given["role"], given["name"], "role" in columns)
        rest = {name: cells[index] for name, index in others.items()}
        metadata = present({"time": given["time"]}) | present(rest)
        yield from messages.add(
            user,
            as_identifier(given["conversation"], "conversation") or default,
            said | {"content": given["content"], "metadata": metadata},
            given["id"],
            times.read(given["at"]),
        )

    times = Times(options.date_order, every_time)
    with chats.keyed_messages(options) as messages:
        for row in csv_records.rows(source, header):
            yield from [row] if isinstance(row, Broken) else attempt(row.where, message, row.cells)


def _header(source: Source) -> Header:
    if (header := header_of(source)) is None:
        raise InvalidInput("no header was found")
    return header


def _every_row(source: Source, header: Header) -> Iterator[list[str]]:
    """For a look ahead, which leaves what is broken to the real reading."""
    return (row.cells for row in csv_records.rows(source, header) if not isinstance(row, Broken))


def _turn_reader(source: Source, header: Header) -> Callable[[list[str]], Turn] | None:
    """A function that tells whose a row is, or None if no column names users."""
    names, columns = _plain_names(header.cells), _columns(header.cells)
    column = next((names.index(name) for name in ID_FIELDS + NAME_FIELDS if name in names), None)
    if column is None:
        return None

    def turn_of(cells: list[str]) -> Turn:
        given = {name: cells[index] for name, index in columns.items()}
        speaker = given.get("name", "")
        role = given.get("role") or (speaker if keyword(speaker) in chats.ROLES else "user")
        return chats.turn(given.get("conversation") or None, user_id(cells[column]), role)

    if names[column] in ID_FIELDS or column != columns["name"]:
        return turn_of
    # "User" may head a column of speakers. It does unless the replies bear their users' names.
    if "role" not in columns:
        return None
    speakers = {(t.user, t.role == "user") for t in map(turn_of, _every_row(source, header))}
    names_a_bot = any(name and (name, True) not in speakers for name, _ in speakers)
    return None if names_a_bot else turn_of


def _plain_names(cells: list[str]) -> list[str]:
    return [plain_name(cell.partition("(")[0]) for cell in cells]


def _columns(cells: list[str]) -> dict[str, int]:
    names = _plain_names(cells)
    columns = {}
    for field, synonyms in _COLUMNS.items():
        if name := next((name for name in synonyms.split() if name in names), None):
            columns[field] = names.index(name)
    return columns


def _other_columns(cells: list[str], taken: Container[int]) -> dict[str, int]:
    """By their names in the metadata. A first column without a name only numbers the rows."""
    others: dict[str, int] = {}
    for index, cell in enumerate(cells):
        name = "_".join(cell.lower().split())
        if index not in taken and (name or index):
            is_free = name and name != "time" and name not in others
            others[name if is_free else f"{name or 'column'}_{index + 1}"] = index
    return others


def _speaker(role: str, name: str, has_role_column: bool) -> dict[str, str]:
    """Without a column of roles, a speaker called "assistant" is one, and all others are users."""
    if not has_role_column:
        role, name = (name, "") if keyword(name) in chats.ROLES else ("user", name)
    if not role:
        raise InvalidInput("the role is empty")
    return present({"role": chats.role(role), "name": name})
