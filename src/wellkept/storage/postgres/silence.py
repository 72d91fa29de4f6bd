"""Telling a statement that takes long from a server or a connection that has fallen silent.

Statements carry their connection's tag in a comment, since a pooler hides the server's process id.
After some seconds of silence, a second connection asks whether the server is at work on one.
"""

import secrets
import time
from collections.abc import Callable
from contextlib import closing
from typing import Any

from wellkept import limits
from wellkept.common.extras import needs_extra

with needs_extra("postgres"):
    import psycopg

# A process that waits for us while we wait for it is ended, so that its locks are freed.
_IS_AT_WORK = """SELECT CASE
  WHEN state = 'active' AND wait_event_type IS DISTINCT FROM 'Client' THEN true
  WHEN state_change > clock_timestamp() - make_interval(secs => %(seconds)s) THEN true
  WHEN xact_start IS NOT NULL THEN pg_terminate_backend(pid) IS NULL
END FROM pg_stat_activity WHERE strpos(query, %(tag)s) > 0
UNION ALL SELECT true WHERE NOT current_setting('track_activities')::boolean"""
# For a reply that was on its way while we asked.
_GRACE = 0.2


class NoAnswer(psycopg.OperationalError):
    """The server itself is silent, so another connection would fare no better."""


def new_tag() -> str:
    return f"/* {secrets.token_hex(8)} */"


class Silence:
    """The wait for one reply."""

    def __init__(
        self, longest: float, tag: str | None, connect: Callable[[], psycopg.Connection[Any]]
    ) -> None:
        """`longest` is the silence to bear from a server that is at work, or with no tag at all."""
        self._longest, self._tag, self._connect = longest, tag, connect
        self.end()

    def end(self) -> None:
        """Note that the server was heard from."""
        self._heard = self._confirmed = time.monotonic()
        self._next_question = self._heard + limits.SILENCE_SECONDS
        self._verdict: psycopg.OperationalError | None = None

    def check(self) -> None:
        """Raise if it is time to give up."""
        now = time.monotonic()
        if now - self._heard > self._longest:
            raise self._no_answer()
        if self._tag is None or now < self._next_question:
            return
        if self._verdict:
            raise self._verdict
        self._verdict = self._ask()
        pause = limits.SILENCE_SECONDS * (_GRACE if self._verdict else 1)
        self._next_question = time.monotonic() + pause

    def _ask(self) -> psycopg.OperationalError | None:
        try:
            with closing(self._connect()) as other:
                given = {"tag": self._tag, "seconds": limits.SILENCE_SECONDS}
                found = other.execute(_IS_AT_WORK, given).fetchall()
        except psycopg.errors.ConnectionTimeout:
            return self._no_answer()
        except psycopg.Error:  # A server or a pooler that is full can't say.
            is_overdue = time.monotonic() - self._confirmed > limits.STATEMENT_SECONDS
            return self._no_answer() if is_overdue else None
        if not any(is_at_work for (is_at_work,) in found):
            return psycopg.OperationalError("the connection fell silent")
        self._confirmed = time.monotonic()
        return None

    def _no_answer(self) -> NoAnswer:
        return NoAnswer(f"no answer for {time.monotonic() - self._heard:.0f} seconds")
