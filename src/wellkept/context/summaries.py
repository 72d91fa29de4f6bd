"""Summaries in a prompt: that of the conversation under way, and those that are asked for."""

from collections.abc import Iterable, Sequence

from wellkept.context import layout, quotes
from wellkept.context.quotes import Group, Quote
from wellkept.items.filters import Predicate
from wellkept.items.store import Space
from wellkept.memory.conversations.summaries import (
    SUMMARY,
    all_turns_pass,
    stored_summary,
    want_stored,
)
from wellkept.memory.conversations.turns import said_in
from wellkept.memory.hits import search_memory
from wellkept.memory.wording import plain
from wellkept.search.source import Source
from wellkept.storage.rows import Row

_MOST_RELATED, _RELATED_SCORE = 10, 0.3


class SoFar:
    """Making it asks for a conversation's summary, which arrives with the next read."""

    def __init__(self, source: Source, conversation: str, matches: Predicate | None) -> None:
        self._source, self._conversation = source, conversation
        want_stored(source.reader, conversation)
        self._passes = all_turns_pass(source.reader, conversation, matches)

    def beyond(self, sent: Iterable[Row]) -> Quote | None:
        """The summary, less what these turns say themselves."""
        # The few turns that a write has yet to fold into it are the latest, and are sent.
        row = stored_summary(self._source.reader, self._conversation)
        if row is None or row.body["stale"] or not self._passes():
            return None
        words = plain(" ".join(map(said_in, sent)))
        lines = [line for line in row.body["text"].splitlines() if not _is_in(line, words)]
        return (
            quotes.whole(self._source.space, row, layout.SO_FAR, "\n".join(lines))
            if lines
            else None
        )


def related_summaries(
    spaces: Sequence[Space], query: str, matches: Predicate | None
) -> list[Group]:
    found = search_memory(
        spaces,
        query,
        kinds=[SUMMARY.name],
        k=_MOST_RELATED,
        accepts=matches,
        min_score=_RELATED_SCORE,
    )
    return [[Quote(item, 0, len(item.text))] for item in map(quotes.quoted, found)]


def _is_in(summary_line: str, words: str) -> bool:
    speaker, _, sentence = summary_line.partition(": ")
    return plain(sentence or speaker).rstrip("…") in words
