"""Learning in a thread of its own, for callers who must not wait for the LLM."""

import logging
from concurrent.futures import ThreadPoolExecutor

from wellkept.api.memory import Memory
from wellkept.errors import WellkeptError

_log = logging.getLogger("wellkept")


class BackgroundLearner:
    """Runs `Memory.learn` in one worker thread.

    Failures are logged, and their messages are tried again after the conversation's next turn.
    """

    def __init__(self) -> None:
        self._worker = ThreadPoolExecutor(1, "wellkept-learning")
        self._waiting: set[tuple[str | None, str, str]] = set()

    def learn_soon(self, memory: Memory, conversation: str) -> None:
        if (job := (memory.user, memory.space, conversation)) not in self._waiting:
            self._waiting.add(job)
            self._worker.submit(self._learn, memory, conversation)

    def finish(self) -> None:
        self._worker.shutdown()

    def _learn(self, memory: Memory, conversation: str) -> None:
        self._waiting.discard((memory.user, memory.space, conversation))
        try:
            errors = list(memory.learn(conversation).errors.values())
        except WellkeptError as error:
            errors = [str(error)]
        for cause in errors:
            _log.warning("Learning failed: %s", cause)
