"""Listing an item's revisions, and bringing one back."""

from dataclasses import replace

from wellkept.common import values
from wellkept.errors import NotFound
from wellkept.items import history
from wellkept.items.drafts import Draft
from wellkept.items.history import Revision
from wellkept.items.kinds import KINDS, Item
from wellkept.items.reader import ALL
from wellkept.items.store import Space
from wellkept.memory.facts.facts import Facts
from wellkept.memory.facts.records import FACT
from wellkept.storage.rows import Row, Selection

_FACT_FIELDS = "subject", "predicate", "object", "confidence", "source", "domain", "replaces"


def revisions_of(space: Space, id: str) -> list[Revision]:
    return [history.load(n, *state) for n, state in enumerate(_states(space, id), start=1)]


def restore(space: Space, id: str, number: int) -> Item:
    number, states = values.integer(number, "number", 1), _states(space, id)
    if number > len(states):
        raise NotFound(f"There is no revision {number} of an item with the id {id!r} here")
    old, _ = states[number - 1]
    if old.kind == FACT.name:  # It may end other facts, and it keeps its present sources.
        fields = {name: old.body[name] for name in _FACT_FIELDS}
        return Facts(space).update(id, at=old.at, metadata=old.metadata, **fields)
    with space.write([draft := Draft.of(old)]) as batch:
        batch.want_to_change([old])
        if (current := batch.get(id)) is None:
            raise NotFound(f"There is no item with the id {id!r} here")
        row = batch.put(draft if current.key == old.key else replace(draft, key=current.key))
    return KINDS[row.kind].load(row)


def _states(space: Space, id: str) -> list[tuple[Row, Row | None]]:
    id = values.identifier(id, "id")
    selections = [Selection(kind=kind, parent=id) for kind in history.HISTORY_KINDS]
    with space.read() as reader:
        for selection in selections:
            reader.want_scan(selection, ALL)
        if (current := reader.get(id)) is None or KINDS[current.kind].internal:
            return []
        entries = [row for selection in selections for row in reader.scan(selection)]
    return list(history.states_of(current, entries))
