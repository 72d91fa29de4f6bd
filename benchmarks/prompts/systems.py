"""wellkept and two other ways to fill a prompt, behind one interface.

`add` stores messages, and `prompt` returns the text for a turn, within a budget of tokens.
"""

import math

import wellkept
from benchmarks.recall import systems

_MEM0_HITS = 200


def count_tokens(text):
    return math.ceil(len(text) / 4)


class Wellkept:
    def __init__(self, model, folder):
        self._db = wellkept.connect(folder / "wellkept.db", embedder=model)
        #: The content of each message, by its id.
        self.said = {}

    def add(self, user, conversation, messages):
        added = self._db.memory(user).conversation(conversation).add(messages)
        self.said |= {message.id: message.content for message in added}

    def prompt(self, user, conversation, turn, tokens, *, profile):
        memory = self._db.memory(user)
        budget = {"tokens": tokens, "count_tokens": count_tokens}
        return memory.context(turn, conversation=conversation, profile=profile, **budget).text

    def close(self):
        self._db.close()


class WellkeptWithoutModel(Wellkept):
    def __init__(self, model, folder):
        super().__init__("none", folder)


class LastTurns:
    """The latest messages that fit, from any conversation."""

    def __init__(self, model, folder):
        self._said = {}

    def add(self, user, conversation, messages):
        self._said.setdefault(user, []).extend(message["content"] for message in messages)

    def prompt(self, user, conversation, turn, tokens, *, profile):
        lines = []
        for line in reversed(self._said.get(user, [])):
            if (tokens := tokens - count_tokens(f"{line}\n")) < 0:
                break
            lines.append(line)
        return "\n".join(reversed(lines))

    def close(self):
        pass


class Mem0(systems.Mem0):
    """Its best hits that fit, at its default threshold. It pays for no dates and no turns."""

    def prompt(self, user, conversation, turn, tokens, *, profile):
        lines = []
        for hit in self._memory.search(turn, filters={"user_id": user}, top_k=_MEM0_HITS)[
            "results"
        ]:
            if (cost := count_tokens(f"{hit['memory']}\n")) <= tokens:
                lines.append(hit["memory"])
                tokens -= cost
        return "\n".join(lines)


SYSTEMS = {
    "wellkept": Wellkept,
    "wellkept-no-model": WellkeptWithoutModel,
    "last-turns": LastTurns,
    "mem0": Mem0,
}
