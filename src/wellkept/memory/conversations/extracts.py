"""Extractive summaries: picking the most informative sentences, without a model."""

import heapq
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from wellkept import limits
from wellkept.memory.wording import asks
from wellkept.recall.analysis import terms

_SENTENCE_CHARACTERS = 280
_SPEAKER_CHARACTERS = 40
_SENTENCES_PER_ROUND = 200
_TOPICS = 10
_NO_ABBREVIATION = r"(?<!\b[A-Z]\.)(?<!\b[DMS][rst]\.)(?<!Mrs\.)(?<!e\.g\.)(?<!i\.e\.)"
_BREAK = re.compile(rf"\n|(?<=[。！？])|(?<=[.!?।؟]){_NO_ABBREVIATION}\s")
_NAME = re.compile(r"(?<=[\w,;] )(?!I\b)[A-ZÀ-ÖØ-Þ][\w-]+(?: [A-ZÀ-ÖØ-Þ][\w-]+)*")
_SMALL_TALK = """
    absolutely actually alright amazing anything awesome bye cool course definitely else fine get
    glad good goodbye great haha happy hear hello help hey hi hmm know let like lol lot nice noted
    oh ok okay perfect please problem really right see sorry sound sure thank thing think totally
    understood way welcome well wow yeah yep yes
"""
EMPTY_TERMS = terms.STOP_TERMS.union(*map(terms.hashes, _SMALL_TALK.split()))
_NAME_OR_NUMBER_WEIGHT = 2.0
_QUESTION_WEIGHT = 0.4
_ASSISTANT_WEIGHT = 0.6


@dataclass(frozen=True)
class Sentence:
    message: str
    role: str
    speaker: str
    text: str

    @cached_property
    def line(self) -> str:
        return f"{self.speaker}: {self.text}"

    @cached_property
    def weights(self) -> dict[int, float]:
        """What each of its terms is worth to a summary that lacks it."""
        named = set(terms.words(terms.fold(" ".join(_NAME.findall(self.text)))))
        worth = _QUESTION_WEIGHT if asks(self.text) else 1.0
        worth *= _ASSISTANT_WEIGHT if self.role == "assistant" else 1.0
        return {
            term: worth * (_NAME_OR_NUMBER_WEIGHT if word in named or word[0].isdigit() else 1.0)
            for word in terms.words(terms.fold(self.text))
            for term in terms.hashes(word)
            if term not in EMPTY_TERMS
        }


def split(text: str) -> list[str]:
    return [" ".join(part.split()) for part in _BREAK.split(text) if part.strip()]


def spans(text: str) -> list[tuple[int, int]]:
    """Return the start and end of each sentence."""
    edges = [0, *(edge for gap in _BREAK.finditer(text) for edge in gap.span()), len(text)]
    return list(zip(edges[::2], edges[1::2], strict=True))


def sentences(message: str, role: str, speaker: str | None, text: str) -> Iterator[Sentence]:
    label = " ".join((speaker or role)[:_SPEAKER_CHARACTERS].split())
    return (
        Sentence(message, role[:_SPEAKER_CHARACTERS], label, _cut(part)) for part in split(text)
    )


def _cut(sentence: str) -> str:
    if len(sentence) <= _SENTENCE_CHARACTERS:
        return sentence
    start = sentence[:_SENTENCE_CHARACTERS]
    return f"{start.rpartition(' ')[0] or start}…"


def best_of(kept: Sequence[Sentence], new: Iterable[Sentence]) -> list[Sentence]:
    """Choose the best of the kept and new sentences that fit a summary, in their original order."""
    best, waiting = list(kept), iter(new)
    while some := list(islice(waiting, _SENTENCES_PER_ROUND)):
        best = _choose(best + some)
    return best


def _choose(pool: list[Sentence]) -> list[Sentence]:
    """Choose greedily, each time taking the sentence that adds most for its length."""
    room, said, chosen = limits.SUMMARY_CHARACTERS + 1, set[int](), []

    def gain(i: int) -> float:
        new = sum(weight for term, weight in pool[i].weights.items() if term not in said)
        return float(new / len(pool[i].line) ** 0.5)

    # A gain only falls as more is said, so only the leader's needs to be worked out again.
    queue = sorted((-gain(i), -i) for i in range(len(pool)))
    while queue:
        promised, place = heapq.heappop(queue)
        if (actual := gain(-place)) == 0 or len(pool[-place].line) >= room:
            continue
        if actual < -promised:
            heapq.heappush(queue, (-actual, place))
            continue
        chosen.append(-place)
        said.update(pool[-place].weights)
        room -= len(pool[-place].line) + 1
    return [pool[i] for i in sorted(chosen)] or pool[:1]


def topics(texts: Iterable[str]) -> list[str]:
    """Return the most frequent content words."""
    used = Counter(
        word
        for text in texts
        for word in terms.words(terms.fold(text))
        if word.isalpha() and not EMPTY_TERMS.issuperset(terms.hashes(word))
    )
    return [word for word, _ in used.most_common(_TOPICS)]


def names(texts: Iterable[str]) -> list[str]:
    """Return the words that are capitalised in the middle of a sentence."""
    return list(dict.fromkeys(name for text in texts for name in _NAME.findall(text)))
