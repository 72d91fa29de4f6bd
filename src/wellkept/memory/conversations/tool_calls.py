"""Keeping tool calls and their results in pairs, since models refuse either one alone."""

from collections.abc import Iterator
from itertools import dropwhile

from wellkept.memory.conversations.messages import is_tool_result
from wellkept.memory.conversations.shapes import calls_in, results_in
from wellkept.storage.rows import Row


def without_leading_results(rows: list[Row]) -> list[Row]:
    return list(dropwhile(lambda row: is_tool_result(row.body), rows))


def sendable(rows: list[Row]) -> list[Row]:
    """Drop abandoned tool calls, and each result that has no call before it."""
    kept, called = [], set[str]()
    for row in _without_abandoned_calls(without_leading_results(rows)):
        # A result that names no call can answer any.
        if all(id in called or (called and not id) for id in results_in(row.body)):
            kept.append(row)
            called |= calls_in(row.body)
    return kept


def _without_abandoned_calls(rows: list[Row]) -> Iterator[Row]:
    """Where the user spoke again before a call was answered, keep only the reply's plain text."""
    reply: list[Row] = []
    for row in rows:
        if row.body["role"] == "user" and not is_tool_result(row.body):
            yield from reply if _is_finished(reply) else filter(_is_plain, reply)
            reply = []
        reply.append(row)
    yield from reply  # The latest calls may still be running.


def _is_finished(reply: list[Row]) -> bool:
    answered = {id for row in reply for id in results_in(row.body)}
    return "" in answered or all(calls_in(row.body) <= answered for row in reply)


def _is_plain(row: Row) -> bool:
    return not (calls_in(row.body) or is_tool_result(row.body))
