"""A conversation's latest turns, fitted into a budget and ready to send."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import accumulate, islice
from typing import NamedTuple

from wellkept.common import values
from wellkept.common.values import JsonObject
from wellkept.items.filters import Predicate
from wellkept.items.reader import Reader
from wellkept.memory.conversations.messages import (
    MESSAGE,
    content_text,
    for_a_prompt,
    is_tool_result,
)
from wellkept.memory.conversations.tool_calls import sendable
from wellkept.memory.conversations.turns import turns_of
from wellkept.memory.tokens import LONGEST_TOKEN_CHARACTERS, TokenCounter, shortened
from wellkept.storage.rows import Row

_TOKENS_AROUND_A_MESSAGE = 4


class Sent(NamedTuple):
    rows: list[Row]
    messages: list[JsonObject]
    tokens: int


NOTHING_SENT = Sent([], [], 0)


def _accepted(newest: Iterable[Row], accept: Callable[[Row], bool]) -> Iterator[Row]:
    """Filter turns. A tool call and its results stay or go together, as models require."""
    exchange: list[Row] = []
    for turn in newest:
        exchange.append(turn)
        if not is_tool_result(turn.body):
            if all(map(accept, exchange)):
                yield from exchange
            exchange = []


class Turns:
    """Making it asks for as many turns as could fit. They arrive with the next read."""

    def __init__(
        self,
        reader: Reader,
        conversation: str,
        tokens: int,
        matches: Predicate | None,
        count: TokenCounter,
    ) -> None:
        self._reader, self._tokens, self._count = reader, tokens, count
        self._selection = turns_of(conversation, newest_first=True)
        self._accept = reader.matching(MESSAGE, matches)
        self._costs: dict[str, int] = {}
        self._messages: dict[str, JsonObject] = {}
        self._most = tokens // _TOKENS_AROUND_A_MESSAGE + 1
        reader.want_scan(self._selection, self._most)

    def all_fit(self, tokens: int) -> bool:
        return all(total <= tokens for total in accumulate(map(self._cost_of, self._newest)))

    def within(self, tokens: int) -> Sent:
        """The latest turns that fit. If the very last doesn't, its beginning."""
        turns: list[Row] = []
        left = tokens
        for turn in self._newest:
            if (left := left - self._cost_of(turn)) < 0:
                if not turns and (start := self._start_of(turn, tokens)):
                    return Sent([turn], [start], self._cost(start))
                break
            turns.append(turn)
        turns = sendable(turns[::-1])
        return Sent(
            turns, [self._messages[turn.id] for turn in turns], sum(map(self._cost_of, turns))
        )

    @cached_property
    def _newest(self) -> list[Row]:
        newest = self._reader.scan(self._selection, expected=self._most)
        room, found = self._tokens * LONGEST_TOKEN_CHARACTERS, []
        for turn in islice(_accepted(newest, self._accept) if self._accept else newest, self._most):
            found.append(turn)
            if (room := room - len(turn.body_json)) < 0:
                break
        return found

    def _start_of(self, turn: Row, tokens: int) -> JsonObject | None:
        if is_tool_result(turn.body):
            return None
        message = for_a_prompt(turn.body)
        content = shortened(
            content_text(message.get("content")),
            lambda text: self._cost(message | {"content": text}) <= tokens,
            tokens,
        )
        return message | {"content": content} if content else None

    def _cost_of(self, turn: Row) -> int:
        if turn.id not in self._costs:
            self._messages[turn.id] = for_a_prompt(turn.body)
            self._costs[turn.id] = self._cost(self._messages[turn.id])
        return self._costs[turn.id]

    def _cost(self, message: JsonObject) -> int:
        rest = {name: value for name, value in message.items() if name != "role" and value}
        content = rest.pop("content") if isinstance(rest.get("content"), str) else ""
        others = self._count(values.dump_json(rest)) if rest else 0
        return _TOKENS_AROUND_A_MESSAGE + self._count(content) + others
