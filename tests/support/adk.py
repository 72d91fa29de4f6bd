"""Events and a model for tests of the ADK integration."""

from google.adk.events import Event, EventActions
from google.adk.models import BaseLlm, LlmResponse
from google.genai import types

ADA = {"app_name": "app", "user_id": "ada"}


def says(text, author="user", *, state=None, **fields):
    role = "user" if author == "user" else "model"
    content = types.Content(role=role, parts=[types.Part(text=text)])
    actions = EventActions(state_delta=state or {})
    return Event(author=author, content=content, actions=actions, **fields)


def rewinds(invocation, **fields):
    actions = EventActions(rewind_before_invocation_id=invocation)
    return Event(author="user", actions=actions, **fields)


class Replies(BaseLlm):
    """Gives each reply in turn: text, a tool's name and arguments, or a function of the request."""

    model: str = "replies"
    replies: list
    requests: list = []  # noqa: RUF012

    async def generate_content_async(self, llm_request, stream=False):
        self.requests.append(llm_request)
        reply = self.replies.pop(0)
        reply = reply(llm_request) if callable(reply) else reply
        if isinstance(reply, str):
            part = types.Part(text=reply)
        else:
            part = types.Part.from_function_call(name=reply[0], args=reply[1])
        yield LlmResponse(content=types.Content(role="model", parts=[part]))


async def take_turn(runner, session, text):
    message = types.Content(role="user", parts=[types.Part(text=text)])
    events = runner.run_async(user_id=session.user_id, session_id=session.id, new_message=message)
    return [event async for event in events]
