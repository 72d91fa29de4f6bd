"""An item to be stored. It is checked, serialised and analysed before any lock is taken."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from datetime import datetime
from functools import cached_property
from itertools import chain
from typing import Self

from wellkept import limits
from wellkept.common import values
from wellkept.common.json_fields import LARGE_CHARACTERS, dump_by_lines
from wellkept.common.sizes import too_large
from wellkept.common.values import JsonObject
from wellkept.items.kinds import KINDS, Item, Kind
from wellkept.items.vectors import Vector
from wellkept.policy.redaction import redact_json
from wellkept.recall.analysis import sentences
from wellkept.recall.analysis.analyse import Analysed, analyse
from wellkept.recall.analysis.sentences import Mark, Sentence
from wellkept.recall.index.vector_column import as_codes
from wellkept.storage.digests import indexable
from wellkept.storage.queries.passages import Passage
from wellkept.storage.rows import Row

_LABEL_CHARACTERS = 100


@dataclass
class Draft:
    """An item to be stored. The caller checks `body`; the common fields are checked here."""

    kind: Kind[Item]
    body: JsonObject
    key: str | None = None
    metadata: JsonObject | None = None
    at: values.When | None = None
    expires_at: datetime | None = None
    parent: str = ""
    #: Given to change a certain item, or to import one as it was.
    id: str | None = None
    position: int | None = None
    created_at: datetime | None = None
    updated_at: datetime | None = None

    when: datetime = field(init=False)
    body_json: str = field(init=False, repr=False)
    metadata_json: str = field(init=False, repr=False)

    def __post_init__(self) -> None:
        values.optional_identifier(self.key, "key")
        self.metadata = values.metadata(self.metadata)
        self.when = values.now() if self.at is None else values.local_moment(self.at, "at")
        self._serialise()

    def _serialise(self) -> None:
        if self.kind.position:
            self.position = self.kind.position(self.body)
        self.body_json = dump_within(self.body, f"the {self.kind.name}", limits.ITEM_BYTES)
        self.metadata_json = dump_within(self.metadata or {}, "metadata", limits.METADATA_BYTES)
        if self.metadata and len(self.metadata_json) >= LARGE_CHARACTERS:
            self.metadata_json = dump_by_lines(self.metadata)

    @classmethod
    def of(cls, row: Row, **changes: object) -> Self:
        """Make a draft from a stored row, with changes to its body."""
        return cls(
            KINDS[row.kind],
            row.body | changes,
            key=row.key,
            metadata=row.metadata,
            at=row.at,
            expires_at=row.expires_at,
            parent=row.parent,
            id=row.id,
        )

    @cached_property
    def name(self) -> str | None:
        name = self.kind.indexed_name(self)
        return None if name is None else indexable(name)

    @cached_property
    def text(self) -> str:
        return self.kind.text(self.body) or ""

    @cached_property
    def analysed(self) -> list[Analysed]:
        if self.kind.pieces:
            return analyse(self.text, self.when, self.kind.pieces(self.body))
        found, offset, divider = [], 0, self.kind.divider or ""
        for part in self.text.split(divider) if divider else [self.text]:
            for one in analyse(part, self.when):
                found.append(replace(one, start=one.start + offset, end=one.end + offset))
            offset += len(part) + len(divider)
        return found

    @cached_property
    def _redacted(self) -> tuple[JsonObject, JsonObject | None]:
        return redact_json(self.body), redact_json(self.metadata)

    @property
    def has_secrets(self) -> bool:
        return self._redacted != (self.body, self.metadata)

    def redact(self) -> Self:
        """Replace the secrets in its body and metadata."""
        if self.has_secrets:
            self.body, self.metadata = self._redacted
            self._serialise()
            for cached in vars(self).keys() - {one.name for one in fields(self)}:
                delattr(self, cached)
            self._redacted = self.body, self.metadata
        return self

    def passage_texts(self) -> list[str]:
        return list(map(self._embedded_text, self.analysed))

    def texts_to_embed(self) -> list[str]:
        own = map(self._embedded_sentences, self.analysed, self._sentences)
        return [*self.passage_texts(), *chain.from_iterable(own)]

    def changes_nothing_in(self, row: Row) -> bool:
        return (
            (self.body_json, self.metadata_json) == (row.body_json, row.metadata_json)
            and (self.key, self.expires_at) == (row.key, row.expires_at)
            and (self.at is None or self._has_time_of(row))
            and self.position in (None, row.position)
        )

    def has_passages_of(self, row: Row) -> bool:
        kind = self.kind
        return self._has_time_of(row) and all(
            read(self.body) == read(row.body) for read in (kind.text, kind.role, kind.title)
        )

    def _has_time_of(self, row: Row) -> bool:
        return (self.when, self.when.utcoffset()) == (row.at, row.at.utcoffset())

    def passages(self, item_id: str, vectors: Mapping[str, Vector]) -> list[Passage]:
        role = self.kind.role(self.body)
        speaker = self.kind.title(self.body) if role else None
        made = []
        for number, (one, said) in enumerate(zip(self.analysed, self._sentences, strict=True)):
            vector = vectors.get(self._embedded_text(one))
            own = [vectors.get(text) for text in self._embedded_sentences(one, said)]
            made.append(
                Passage(
                    item_id=item_id,
                    number=number,
                    start=one.start,
                    stop=one.end,
                    role=_label(role),
                    speaker=_label(speaker),
                    terms=one.terms,
                    traits=one.traits,
                    vector=vector.halves if vector else None,
                    model=vector.model if vector else None,
                    sentences=sentences.pack(said) if role else None,
                    sentence_vectors=_codes(own, vector),
                    disclosure=sentences.disclosure(said),
                )
            )
        return made

    @cached_property
    def _sentences(self) -> list[list[Sentence]]:
        """The sentences of each passage. Only messages are cut into sentences."""
        role = self.kind.role(self.body)
        return [
            sentences.describe(self.text, one.start, one.end, role) if role else []
            for one in self.analysed
        ]

    def _embedded_text(self, passage: Analysed) -> str:
        return passage.lead + self.text[passage.start : passage.end]

    def _embedded_sentences(self, passage: Analysed, said: list[Sentence]) -> list[str]:
        text = self.text[passage.start : passage.end]
        return [text[one.start : one.end] for one in said if one.marks & Mark.EMBEDDED]


def _codes(own: list[Vector | None], passage: Vector | None) -> bytes | None:
    """Pack the vectors of a passage's sentences, if they all came from the passage's model."""
    usable = [
        vector.halves for vector in own if vector and passage and vector.model == passage.model
    ]
    return as_codes(usable) if own and len(usable) == len(own) else None


def _label(text: str | None) -> str | None:
    return values.printable(text[:_LABEL_CHARACTERS]) if text else None


def dump_within(value: JsonObject, what: str, limit: int) -> str:
    dumped = values.dump_json(value)
    if len(dumped) > limit or (len(dumped) * 4 > limit and len(dumped.encode()) > limit):
        raise too_large(what, limit)
    return dumped
