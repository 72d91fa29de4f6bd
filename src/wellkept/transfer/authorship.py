"""A person's share of the libraries: what they wrote, ran and rated, without others' names."""

from collections.abc import Iterator
from dataclasses import replace

from wellkept.common import values
from wellkept.items.drafts import Draft
from wellkept.items.reader import Reader
from wellkept.procedures.records import PROCEDURE, RATING, RUN, TALLY, VERSION
from wellkept.storage.rows import Row, Selection
from wellkept.transfer.parsing.fields import a_list


def share_of(reader: Reader, user: str) -> Iterator[Row]:
    written = reader.scan(Selection(kind=VERSION.name, name=user))
    for _, head in sorted(reader.get_many([version.parent for version in written]).items()):
        yield replace(head, metadata_json=values.dump_json(head.metadata | {"authors": [user]}))
        for version in reader.scan(Selection(kind=VERSION.name, parent=head.id)):
            by = user if version.body["by"] == user else None
            yield replace(version, body_json=values.dump_json(version.body | {"by": by}))
        yield from reader.scan(Selection(kind=TALLY.name, parent=head.id))
    for kind in (RUN, RATING):
        yield from reader.scan(Selection(kind=kind.name, name=user))


def people_in(body: object, metadata: object, kind: object) -> list[object]:
    """Whom a record of an export names."""
    if kind == PROCEDURE.name and isinstance(metadata, dict):
        return authors if isinstance(authors := metadata.get("authors"), list) else []
    by_person = kind in (VERSION.name, RUN.name, RATING.name)
    return [body.get("by")] if by_person and isinstance(body, dict) else []


def credited_to(user: str, draft: Draft) -> Draft:
    """The item under another name, given that its export names only one person."""
    metadata = draft.metadata or {}
    if draft.kind is PROCEDURE and a_list(metadata.get("authors"), "authors"):
        return replace(draft, metadata=metadata | {"authors": [user]})
    if draft.kind in (VERSION, RUN, RATING) and draft.body.get("by"):
        return replace(draft, body=draft.body | {"by": user})
    return draft
