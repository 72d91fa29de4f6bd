"""Making a stored conversation follow the newest export of it."""

from collections.abc import Sequence

from wellkept.items.batch import Batch
from wellkept.items.drafts import Draft
from wellkept.items.reader import ALL
from wellkept.memory.conversations.turns import turn_count, turns_of
from wellkept.transfer.entries import Branch
from wellkept.transfer.reports import UNCHANGED, Ledger

_REMOVED = "stored message that was removed, since it has been edited or regenerated"
_OUTDATED = "message of an export that is older than the conversation here"


def follow(batch: Batch, branches: Sequence[Branch], ledger: Ledger) -> None:
    """Put each branch's messages, and remove those that an earlier export had in their place."""
    batch.want_to_put([draft for branch in branches for draft in branch.drafts])
    for branch in branches:
        if turn_count(batch, branch.conversation):
            batch.want_scan(turns_of(branch.conversation), ALL)
    for branch in branches:
        is_here = turn_count(batch, branch.conversation)
        batch.put_many(_replace(batch, branch, ledger) if is_here else branch.drafts)


def _replace(batch: Batch, branch: Branch, ledger: Ledger) -> Sequence[Draft]:
    """Returns the drafts to put. Messages that were added here, and not imported, stay."""
    stored = list(batch.scan(turns_of(branch.conversation), expected=ALL))
    keys = {draft.key for draft in branch.drafts}
    shown = keys | branch.ids
    if not any(row.key in shown or row.key in branch.abandoned for row in stored):
        return branch.drafts  # Another conversation of the same name.
    others = [row for row in stored if row.key and row.key not in shown]
    unknown = [
        row
        for row in others
        if row.key not in branch.abandoned and row.metadata.keys() == {"title"}
    ]
    shared = sum(row.key in keys for row in stored)
    new, latest = len(branch.drafts) - shared, max(draft.when for draft in branch.drafts)
    if any(row.at >= latest for row in unknown):
        ledger.count(UNCHANGED, shared)
        ledger.count(_OUTDATED, new)
        return []
    # Some exports leave out what was abandoned. Then only a new message shows that there is any.
    abandoned = [row for row in others if row.key in branch.abandoned] + (unknown if new else [])
    ledger.count(_REMOVED, batch.remove(abandoned))
    return branch.drafts
