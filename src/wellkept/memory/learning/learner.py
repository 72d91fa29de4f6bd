"""Learning from conversations, one LLM call at a time. No lock is held during a call."""

import time
from dataclasses import dataclass, field

from wellkept import limits
from wellkept.errors import InvalidInput, Unavailable
from wellkept.items.reader import Reader
from wellkept.items.store import Space
from wellkept.memory.conversations import summaries
from wellkept.memory.conversations.conversation import conversation_names
from wellkept.memory.entities.entities import ENTITY, Entity
from wellkept.memory.facts.records import FACT, Fact
from wellkept.memory.learning import bookmarks
from wellkept.memory.learning.bookmarks import Reading
from wellkept.memory.learning.borrowing import PromptSources
from wellkept.memory.learning.prompt import Answer, read_answer, write_prompt
from wellkept.memory.learning.storing import store_answer
from wellkept.policy.stored import screened
from wellkept.providers.llm import Llm
from wellkept.search.search import search
from wellkept.storage.rows import Row

_KNOWN_FACTS = 40
# How many turns stand in for a stored summary that can't be used.
_LOOKBACK_TURNS = 40
# After a failure this slow, the other conversations are left for the next call.
_SLOW_FAILURE_SECONDS = 10
# A conversation that another learner is working on, or that keeps changing, is left alone.
_MOST_LOST_RACES = 3


@dataclass(frozen=True, kw_only=True)
class Learned:
    """What one call of `Memory.learn` did."""

    #: How many messages were learned from, and how often the LLM was called.
    messages: int
    calls: int
    #: Only the new facts and entities.
    facts: list[Fact]
    entities: list[Entity]
    #: Why a conversation could not be finished, by its name. The next call tries it again.
    errors: dict[str, str]


@dataclass
class _Learner:
    space: Space
    llm: Llm
    messages: int = 0
    calls: int = 0
    new_ids: list[str | None] = field(default_factory=list)
    errors: dict[str, str] = field(default_factory=dict)

    def learn_from(self, conversation: str) -> bool:
        """Learn from one conversation, and return whether to go on to the others."""
        lost_races = 0
        while lost_races < _MOST_LOST_RACES:
            with self.space.read() as reader:
                summaries.want_stored(reader, conversation)
                if (reading := bookmarks.next_reading(reader, conversation)) is None:
                    break
                so_far = _summary_before(reader, reading)
            known = self._known_facts(reading)
            prompt = write_prompt(known, so_far[0], reading.parts) if reading.parts else None
            started = time.monotonic()
            try:
                answer = self._ask(prompt, reading)
            except Unavailable as error:
                self.errors[conversation] = str(error)
                return time.monotonic() - started < _SLOW_FAILURE_SECONDS
            lost_races += not self._store(reading, so_far, known, answer)
        return True

    def _known_facts(self, reading: Reading) -> list[Row]:
        if not reading.parts:
            return []
        query = "\n".join(part.text for part in reading.parts)[: limits.QUERY_CHARACTERS]
        return [found.row for found in search(self.space, query, kinds=[FACT], k=_KNOWN_FACTS)]

    def _ask(self, prompt: str | None, reading: Reading) -> Answer:
        if prompt is None:
            return Answer([], [], None)
        self.calls += 1
        # The messages may have been stored before the policy asked for redaction.
        prompt = screened(self.space.store.storage, prompt)
        try:
            return read_answer(self.llm(prompt), reading.parts)
        except InvalidInput as error:
            raise Unavailable(f"The LLM's answer was not used: {error}") from error

    def _store(
        self, reading: Reading, so_far: tuple[str, int], known: list[Row], answer: Answer
    ) -> bool:
        # Check before locking: a lock would store the id of a user erased during the LLM call.
        with self.space.read() as reader:
            if not bookmarks.is_current(reader, reading):
                return False
        with self.space.write() as batch:
            summaries.want_stored(batch, reading.conversation)
            if not bookmarks.is_current(batch, reading):
                return False
            ids = store_answer(batch, answer, PromptSources(batch, reading, known))
            if answer.summary is None:  # Else each batch would read all those before it again.
                summaries.fold_turns(batch, reading.conversation, reading.after["through"])
            # If the old summary has changed, the new one may hold words that are now forgotten.
            elif _summary_before(batch, reading) == so_far:
                through = max(so_far[1], reading.after["through"])
                summaries.write_summary(batch, reading.conversation, answer.summary, through)
            bookmarks.advance(batch, reading)
        self.new_ids += ids
        self.messages += reading.finished_messages
        return True

    def result(self) -> Learned:
        with self.space.read() as reader:
            rows = sorted(reader.get_many(list(filter(None, self.new_ids))).items())
        return Learned(
            messages=self.messages,
            calls=self.calls,
            facts=[FACT.load(row) for _, row in rows if row.kind == FACT.name],
            entities=[ENTITY.load(row) for _, row in rows if row.kind == ENTITY.name],
            errors=self.errors,
        )


def _summary_before(reader: Reader, reading: Reading) -> tuple[str, int]:
    """Return the summary of the turns learned from so far, and the last position that it covers."""
    read = reading.before["through"]
    row = summaries.stored_summary(reader, reading.conversation)
    if row is not None and row.body["written_through"] >= read and row.body["written"]:
        return row.body["written"], row.body["written_through"]
    if row is not None and row.body["through"] > read:
        # Its sentences may come from messages that are still to be read.
        picked = summaries.of_range(reader, reading.conversation, read - _LOOKBACK_TURNS, read)
    else:
        picked = summaries.folded(reader, reading.conversation, row, read)
    return summaries.rendered(picked)["text"], read


def require_llm(llm: Llm | None) -> Llm:
    if llm is None:
        raise InvalidInput(
            'Learning needs an LLM. Pass llm="openai:MODEL" to connect(), or set WELLKEPT_LLM.'
        )
    return llm


def learn(space: Space, llm: Llm | None, conversation: str | None) -> Learned:
    learner = _Learner(space, require_llm(llm))
    with space.read() as reader:
        names = conversation_names(reader) if conversation is None else [conversation]
    for name in names:
        if not learner.learn_from(name):
            break
    return learner.result()
