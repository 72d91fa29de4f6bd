"""A user's name outside their own spaces: in procedure libraries and in namespaces."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from wellkept.common import values
from wellkept.errors import InvalidInput
from wellkept.framework_state import namespaces
from wellkept.items.drafts import Draft
from wellkept.items.reader import Reader
from wellkept.procedures.sql.kinds import PROCEDURE, RATING, RUN, TALLY, VERSION
from wellkept.storage.rows import Row, Selection
from wellkept.transfer.options import Place
from wellkept.transfer.parsing.fields import a_list

#: The fields of a version, a run or a rating that name a person.
_NAMES = "by", "approved_by"


def share_of(reader: Reader, user: str) -> Iterator[Row]:
    """Queue the first reads, and return an iterator over the user's rows."""
    for kind in (VERSION, RUN, RATING):
        reader.want_scan(Selection(kind=kind.name, name=user))
    return _share_of(reader, user)


def _share_of(reader: Reader, user: str) -> Iterator[Row]:
    """Yields what a user wrote, ran and rated in a library, without others' names."""
    written = {row.parent for row in reader.scan(Selection(kind=VERSION.name, name=user))}
    for id, name in product(written, (VERSION.name, TALLY.name)):
        reader.want_scan(Selection(kind=name, parent=id))
    for _, head in sorted(reader.get_many(written).items()):
        yield replace(head, metadata_json=values.dump_json(head.metadata | {"authors": [user]}))
        for version in reader.scan(Selection(kind=VERSION.name, parent=head.id)):
            others = {name: None for name in _NAMES if version.body.get(name) not in (None, user)}
            yield replace(version, body_json=values.dump_json(version.body | others))
        yield from reader.scan(Selection(kind=TALLY.name, parent=head.id))
    for kind in (RUN, RATING):
        yield from reader.scan(Selection(kind=kind.name, name=user))


def people_in(body: object, metadata: object, kind: object) -> list[object]:
    """Returns the authors whom a record of an export names."""
    if kind == PROCEDURE.name and isinstance(metadata, dict):
        return authors if isinstance(authors := metadata.get("authors"), list) else []
    by_person = kind in (VERSION.name, RUN.name, RATING.name)
    return [body.get(name) for name in _NAMES] if by_person and isinstance(body, dict) else []


def credited_to(user: str, draft: Draft) -> Draft:
    """Credit an item to another user. Its export must name only one."""
    metadata = draft.metadata or {}
    if draft.kind is PROCEDURE and a_list(metadata.get("authors"), "authors"):
        return replace(draft, metadata=metadata | {"authors": [user]})
    if draft.kind in (VERSION, RUN, RATING):
        named = {name: user for name in _NAMES if draft.body.get(name)}
        return replace(draft, body=draft.body | named)
    return draft


def renamed_entry(place: Place, entry: Draft, old: str, new: str) -> tuple[Place, Draft]:
    """Move a store entry from a namespace that names one user to the same one of another."""
    labels = tuple(entry.body["namespace"])
    # In a namespace that isn't known to be the user's, a number may be anything's id.
    is_theirs = place.user is not None or not old.isdigit()
    renamed = tuple(
        label.removesuffix(old) + new if is_theirs and namespaces.names_user(label, old) else label
        for label in labels
    )
    mentions = re.compile(rf"(?<![^\W_]){re.escape(old)}(?![^\W_])").search
    if is_theirs and any(mentions(a) for a, b in zip(labels, renamed, strict=True) if a == b):
        raise InvalidInput(
            f"the namespace {labels!r} may name the user {old!r}, in a way that can't be renamed"
        )
    moved = replace(entry, body=entry.body | {"namespace": list(renamed)})
    return replace(place, owner=namespaces.owner_of(renamed)), moved
