"""Shared by the readers of chats: keying messages, and finding the visible branch."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from datetime import UTC, datetime
from functools import partial

from wellkept.common.values import JsonObject
from wellkept.errors import InvalidInput
from wellkept.memory.conversations.messages import MESSAGE, message_draft
from wellkept.storage.digests import digest
from wellkept.storage.scratch import Scratch
from wellkept.transfer.entries import Add, Branch, Entry, Remark, Skip
from wellkept.transfer.options import DEFAULT, Options, Place
from wellkept.transfer.parsing import json_records
from wellkept.transfer.parsing.fields import as_identifier
from wellkept.transfer.parsing.json_records import Record
from wellkept.transfer.parsing.sources import Source
from wellkept.transfer.parsing.times import Times

WITHOUT_TEXT = Skip("message without text")
ATTACHMENT = "picture or attached file"
OTHER_BRANCH = "message that was edited or regenerated"
THOUGHTS = "model's thoughts"
TOOL_USE = "use of a tool"


class Messages:
    """Keys one file's messages, so that importing it again, or a longer copy, repeats none."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._scratch = Scratch()
        self._shared_ids = False
        self._undated = self._dated_by_neighbour = 0
        #: The time of the last message, by its place and conversation.
        self._previous: dict[tuple[Place, str], datetime | None] = {}

    def add(
        self,
        user: str | None,
        conversation: str,
        message: JsonObject,
        id: object,
        at: datetime | None,
    ) -> Iterator[Entry]:
        place = self._options.place(user)
        when = at or self._previous.get((place, conversation))
        self._previous = {(place, conversation): when}
        draft = message_draft(conversation, message | {"at": when, "key": None})
        said = {name: value for name, value in draft.body.items() if value is not None}
        fields = [conversation, said, draft.metadata, _in_utc(at)]
        fingerprint = digest(json.dumps(fields, sort_keys=True))
        key = as_identifier(id, "a message's id")
        if key is not None and not self._claim(place, conversation, key, fingerprint):
            if not self._shared_ids:
                yield Remark(f"different messages share an id, such as {key!r}. All were kept")
            self._shared_ids, key = True, None
        draft.key = key or f"{fingerprint}-{self._scratch.count(place.owner + fingerprint)}"
        self._undated += when is None
        self._dated_by_neighbour += when is not at
        yield Add(place, draft)

    def remarks(self) -> Iterator[Entry]:
        if self._dated_by_neighbour:
            yield Remark(
                f"{self._dated_by_neighbour:,} of its messages have no time, and were given that "
                "of the message before"
            )
        if self._undated:
            yield Remark(
                f"no time was found for {self._undated:,} of its messages, so they are dated now. "
                "In a log, --column time=NAME says where it is"
            )

    def close(self) -> None:
        self._scratch.close()

    def _claim(self, place: Place, conversation: str, id: str, fingerprint: str) -> bool:
        """Whether the message may use the id as its key. Only the first with that id may."""
        name = digest(repr((place.owner, conversation, id)))
        if self._scratch.count(name) == 0:
            self._scratch.count(name + fingerprint)
            return True
        return name + fingerprint in self._scratch


def each_chat(
    source: Source,
    options: Options,
    read: Callable[[Messages, Times, Record], Iterator[Entry]],
) -> Iterator[Entry]:
    """Read a JSON file in which each record is a whole conversation."""
    with closing(Messages(options)) as messages:
        times = Times(options.date_order)
        yield from json_records.read_each(source, partial(read, messages, times))
        yield from messages.remarks()


def as_branch(
    entries: Iterable[Entry], every: Iterable[object], shown: Iterable[object]
) -> Iterator[Entry]:
    """Gather a chat's messages into a `Branch`, given the ids of all and of the visible ones."""
    added = []
    for entry in entries:
        if isinstance(entry, Add) and entry.draft.kind is MESSAGE:
            added.append(entry)
        else:
            yield entry
    if added:
        ids, drafts = set(map(str, shown)), [one.draft for one in added]
        yield Branch(added[0].place, drafts[0].parent, drafts, ids, set(map(str, every)) - ids)


def named_after(source: Source) -> str:
    """Returns the conversation for messages that name none: the file's name."""
    return as_identifier(source.name.as_posix().removesuffix(source.name.suffix), "name") or DEFAULT


def _in_utc(at: datetime | None) -> str | None:
    """For keys and names, which must not depend on how a time was written."""
    return at.astimezone(UTC).isoformat() if at else None


def conversation_name(id: object, title: object, began: datetime | None) -> str:
    """The id if there is one, since titles repeat and get changed."""
    described = " ".join(str(part) for part in (title, _in_utc(began)) if part)
    return as_identifier(id or described, "a conversation's id") or DEFAULT


def branch(
    nodes: Mapping[str, JsonObject], leaf: object, parent_of: Callable[[JsonObject], object]
) -> dict[str, JsonObject]:
    """The nodes from the root to a leaf, by their ids."""
    path: dict[str, JsonObject] = {}
    while isinstance(leaf, str) and leaf in nodes:
        if leaf in path:
            raise InvalidInput("the conversation's messages form a loop")
        path[leaf] = nodes[leaf]
        leaf = parent_of(nodes[leaf])
    return dict(reversed(path.items()))
