"""Creates LLMs, which are functions from a prompt to text."""

import reprlib
from collections.abc import Callable
from typing import TypeAlias

from wellkept.common import values
from wellkept.errors import InvalidInput, Unavailable
from wellkept.providers.calls import Connected, as_unavailable, refuse_async, release

Llm: TypeAlias = Callable[[str], str]

_CHOICES = '"openai:MODEL" or a function from a prompt to text'


def make_llm(spec: str | Llm) -> Llm:
    """Create an LLM. Calling it returns non-empty text, or raises `Unavailable`."""
    if isinstance(spec, str):
        name = values.identifier(spec.strip(), "llm")
        if not name.startswith("openai:"):
            raise InvalidInput(f"llm must be {_CHOICES}, not {reprlib.repr(spec)}")
        from wellkept.providers.hosted import OpenAiLlm

        return _CheckedLlm(OpenAiLlm(name))
    if not callable(spec):
        raise values.wrong_type("llm", _CHOICES, spec)
    refuse_async(spec, "llm")
    return _CheckedLlm(spec)


class _CheckedLlm(Connected):
    def __init__(self, ask: Llm) -> None:
        self._ask = ask

    def __call__(self, prompt: str) -> str:
        with as_unavailable("The LLM"):
            answer: object = self._ask(prompt)
        if not isinstance(answer, str):
            raise Unavailable(f"The LLM returned {type(answer).__name__}, not text")
        if not answer.strip():
            raise Unavailable("The LLM's answer was empty")
        return answer

    def close(self) -> None:
        release(self._ask)
