"""What the signals ask of some passages: their traits, and how they stand to the turns around."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wellkept.recall.analysis.traits import Trait
from wellkept.recall.arrays import Floats, Rows
from wellkept.recall.ranking.survey import Survey

# The turns around a message, and the places of some of them in that list.
STEPS = np.array([-4, -3, -2, -1, 1, 2, 3, 4])
PREVIOUS, _ADJACENT, NEAR = 3, slice(3, 5), slice(2, 6)
# The cosines between which two turns go from unrelated to being on one subject. Where one voice
# speaks alone, as when facts are filed as messages, standing together says less.
_COHESION_IN_DIALOGUE = (0.08, 0.28)
_COHESION_ALONE = (0.3, 0.6)
_LONG_REPLY_CHARACTERS = (250, 450)


class Passages:
    """Some rows of a survey, with the turns around them."""

    def __init__(self, survey: Survey, rows: Rows) -> None:
        self.survey, self.index, self.rows = survey, survey.index, rows
        self.question = survey.question

    def of(self, values: NDArray[Any]) -> NDArray[Any]:
        """These passages' part of an array that has a value for every row of the index."""
        return np.asarray(values[self.rows])

    def has(self, trait: Trait) -> Floats:
        return np.asarray(self.of(self.index["flags"]) & int(trait) > 0, np.float32)

    @cached_property
    def around(self) -> Rows:
        """For each of the steps, the row of the message that many turns away, or -1."""
        return self.index.turns.around(self.rows, STEPS)

    @cached_property
    def present(self) -> Floats:
        return ((self.around >= 0) & self.survey.visible[self.around]).astype(np.float32)

    @cached_property
    def by_others(self) -> Floats:
        voice = self.index["voice"]
        return np.asarray(self.present * (voice[self.around] != voice[self.rows]))

    @cached_property
    def answers(self) -> Floats:
        """1 for a turn that follows someone else's question."""
        asked = self.index["flags"][self.around[PREVIOUS]] & int(Trait.ASKS) > 0
        return np.asarray(self.by_others[PREVIOUS] * asked)

    @cached_property
    def cohesion(self) -> Floats:
        """From 0 to 1 for each turn around, whether it is on the same subject."""
        compared, cohesion = self.survey.compared, self.present.copy()
        steps, places = np.nonzero(cohesion * compared[self.around] * compared[self.rows])
        cosines = self.survey.above_background(
            self.index.vectors.between(self.rows[places], self.around[steps, places])
        )
        cohesion[steps, places] = np.where(
            self.by_others[:, places].any(axis=0),
            np.interp(cosines, _COHESION_IN_DIALOGUE, (0, 1)),
            np.interp(cosines, _COHESION_ALONE, (0, 1)),
        )
        cohesion[PREVIOUS] = np.maximum(cohesion[PREVIOUS], self.answers)
        return cohesion

    @cached_property
    def long_reply(self) -> Floats:
        return self._long_reply(self.of)

    @cached_property
    def assisted(self) -> Floats:
        """1 where an assistant answers at length, and 0 where people talk."""
        beside = self._long_reply(lambda values: values[self.around[_ADJACENT]])
        beside *= self.present[_ADJACENT]
        return np.asarray(np.maximum(self.long_reply, beside.max(axis=0)))

    @cached_property
    def talk(self) -> Floats:
        """1 for a message among people, or with an assistant that answers as briefly."""
        return (self.of(self.index["position"]) >= 0) * (1 - self.assisted)

    def _long_reply(self, pick: Callable[[NDArray[Any]], NDArray[Any]]) -> Floats:
        short, long = _LONG_REPLY_CHARACTERS
        length = (pick(self.index["end"]).clip(short, long) - short).astype(np.float32)
        return np.asarray(pick(self.index["by_assistant"]) * length / (long - short))


class AllPassages(Passages):
    """Every row, at no cost for picking them out."""

    def __init__(self, survey: Survey) -> None:
        super().__init__(survey, np.arange(len(survey.visible)))

    def of(self, values: NDArray[Any]) -> NDArray[Any]:
        return values
