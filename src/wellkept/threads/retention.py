"""Choose checkpoints to remove, sparing those that a DeltaChannel is rebuilt from."""

from collections.abc import Collection, Iterable, Sequence

from wellkept.errors import warn
from wellkept.threads.protocol import Choice, Header

#: A namespace, and the id of a checkpoint in it.
Key = tuple[str, str]


def all_but_latest(headers: Sequence[Header]) -> list[Header]:
    """Everything except the latest checkpoint of each namespace."""
    latest = {header.namespace: header for header in sorted(headers, key=lambda h: h.id)}
    return _unneeded(headers, latest.values())


def of_runs(run_ids: Collection[str]) -> Choice:
    def choose(headers: Sequence[Header]) -> list[Header]:
        others = [header for header in headers if header.run_id not in run_ids]
        chosen = _unneeded(headers, others)
        if spared := len(headers) - len(others) - len(chosen):
            warn(
                f"{spared} checkpoints of these runs were kept, because later checkpoints rebuild "
                "a DeltaChannel from them. Delete the later runs too, or the thread."
            )
        return chosen

    return choose


def doomed(chosen: Iterable[Key], checkpoints: Collection[Key], held: Iterable[Key]) -> set[Key]:
    """Add the writes that have no checkpoint and never will have, to the chosen checkpoints.

    Older ones came after their checkpoint was pruned. Newer ones await it.
    """
    latest = dict(sorted(checkpoints))
    orphans = (key for key in held if key not in checkpoints)
    return {*chosen, *(key for key in orphans if key[1] < latest.get(key[0], ""))}


def _unneeded(headers: Sequence[Header], survivors: Iterable[Header]) -> list[Header]:
    by_id = {(header.namespace, header.id): header for header in headers}
    # For each checkpoint that stays, the channels for which its ancestors have been followed.
    followed: dict[tuple[str, str], set[str]] = {}
    for header in survivors:
        channels = set(header.replayed)
        while True:
            done = followed.setdefault((header.namespace, header.id), set())
            channels = channels.intersection(header.replayed) - done
            parent = by_id.get((header.namespace, header.parent_id or ""))
            if not channels or parent is None:
                break
            done |= channels
            header = parent
    return [header for key, header in by_id.items() if key not in followed]
