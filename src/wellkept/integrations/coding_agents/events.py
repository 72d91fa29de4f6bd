"""Parses the events that Claude Code and Codex send to a hook, and formats its answers."""

import json
import uuid
from dataclasses import dataclass
from typing import Any

from wellkept import limits
from wellkept.common import values
from wellkept.common.values import JsonObject
from wellkept.errors import InvalidInput
from wellkept.integrations.coding_agents.projects import project_of
from wellkept.policy.redaction import redact
from wellkept.storage.digests import digest

START, PROMPT, STOP = EVENTS = ("SessionStart", "UserPromptSubmit", "Stop")
_ROLE_AND_FIELD = {PROMPT: ("user", "prompt"), STOP: ("assistant", "last_assistant_message")}
# Claude Code also submits prompts for timers, finished tasks and other sessions.
_FROM_A_PERSON = (None, "user", "sdk")


@dataclass(frozen=True, kw_only=True)
class Event:
    name: str
    session: str
    space: str
    #: Why a session starts: startup, resume, clear, compact or fork.
    source: str | None = None
    #: What was said, redacted and ready to store.
    message: JsonObject | None = None


def read_event(data: bytes, space: str | None) -> Event | None:
    """Parse an event, or return None if it is irrelevant. `space` overrides the project's."""
    try:
        given = values.json_object(json.loads(data.decode("utf-8-sig", "replace")), "the event")
    except (json.JSONDecodeError, RecursionError) as error:
        raise InvalidInput(f"Standard input must be one event, as JSON: {error}") from None
    name, source = given.get("hook_event_name"), given.get("source")
    if name not in EVENTS or (name == PROMPT and source not in _FROM_A_PERSON):
        return None
    message = None if name == START else _message(given, *_ROLE_AND_FIELD[name])
    if message is None and name != START:
        return None
    return Event(
        name=name,
        session=values.identifier(given.get("session_id"), "session_id"),
        space=space or project_of(values.text(given.get("cwd"), "cwd")).space,
        source=values.optional_string(source, "source"),
        message=message,
    )


def answer_to(event: Event, recalled: str) -> str:
    """Format the hook's output. Codex refuses plain text and any other key."""
    output = {"hookEventName": event.name, "additionalContext": redact(recalled)}
    return json.dumps({"hookSpecificOutput": output}) if recalled else ""


def _message(given: dict[str, Any], role: str, field: str) -> JsonObject | None:
    if not (text := values.optional_string(given.get(field), field)) or not text.strip():
        return None
    text = _clipped(redact(text))
    # One turn may have several prompts and answers. A repeated event gets the same key.
    turn = given.get("prompt_id") or given.get("turn_id") or uuid.uuid4()
    key = digest(f"{turn} {role} {text}")
    return {"role": role, "content": text, "key": key, "at": values.now().isoformat()}


def _clipped(text: str) -> str:
    """Cut the middle out of a long message, since embedding all of it would delay the prompt."""
    end = limits.HOOK_MESSAGE_CHARACTERS // 2
    if (excess := len(text) - 2 * end) <= 0:
        return text
    return f"{text[:end]}\n[{excess:,} characters left out]\n{text[-end:]}"
