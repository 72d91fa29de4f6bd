"""A stand-in for Gemini. It keeps no state: like a real model, it knows only its request."""

import re

from google.adk.models import BaseLlm, LlmResponse
from google.genai import types

PERSONAL_DATA_POLICY = """\
import re

PERSONAL = re.compile("name|email|phone|address|birth|passport")


def check_policy(tables):
    return [
        {"violation": "Holds personal data", "resource_name": f"{table['table']}.{column}"}
        for table in tables
        for column in table["columns"]
        if PERSONAL.search(column.lower())
    ]
"""
# A real model reads a match and judges it. The script goes by its score.
CLOSE_ENOUGH = 0.5
DATASET = re.compile(r"\b(\w+)_data\b|\bthe (\w+) dataset\b")
POLICY = re.compile(r"policy ([0-9a-f]{24})")


class ScriptedModel(BaseLlm):
    model: str = "scripted"

    async def generate_content_async(self, llm_request, stream=False):
        yield LlmResponse(
            content=types.Content(role="model", parts=[respond(llm_request.contents)]),
            usage_metadata=types.GenerateContentResponseUsageMetadata(
                prompt_token_count=0, candidates_token_count=0
            ),
        )


def respond(contents: list[types.Content]) -> types.Part:
    preloaded, said, asked, answer = "", "", "", None
    for content in contents:
        for part in content.parts:
            if "<PAST_CONVERSATIONS>" in (part.text or ""):
                preloaded += part.text
            elif part.text:
                said += f"\n{part.text}"
                if content.role == "user":
                    asked, answer = part.text, None
            answer = part.function_response or answer
    if not DATASET.search(asked):
        return say("Which dataset? Try: Write a policy that checks customer_data for personal data")
    if answer:
        return follow_up(asked, answer)
    if not re.search(r"\brun (it|that)\b", asked, re.IGNORECASE):
        return call("search_procedures", request=in_general(asked))
    if known := POLICY.findall(in_order_of_time(preloaded) + said):
        return run(known[-1], asked)
    return say("I know of no earlier policy of yours.")


def follow_up(asked: str, answer: types.FunctionResponse) -> types.Part:
    match answer.response:
        case {"error": error}:
            return say(f"That didn't work: {error}")
        case {"matches": [best, *_]} if best["score"] >= CLOSE_ENOUGH:
            return run(best["id"], asked)
        case {"matches": _} if re.search(r"personal|private|sensitive|pii", asked, re.IGNORECASE):
            return call("save_procedure", request=in_general(asked), code=PERSONAL_DATA_POLICY)
        case {"id": saved}:
            return run(saved, asked)
        case {"procedure_id": id, "result": violations}:
            found = ", ".join(violation["resource_name"] for violation in violations) or "none"
            return say(f"I ran policy {id} on {dataset(asked)}. Personal data: {found}.")
    return say("Without an API key, I can only write a policy about personal data.")


def in_order_of_time(preloaded: str) -> str:
    """Memories come with the most useful first, each under its time."""
    return "\n".join(sorted(preloaded.split("\nTime: ")))


def dataset(asked: str) -> str:
    return "".join(DATASET.findall(asked)[0]) + "_data"


def in_general(asked: str) -> str:
    """Everyone can read a saved request, so it leaves out whose data this was."""
    return DATASET.sub("a dataset", asked)


def run(id: str, asked: str) -> types.Part:
    return call("run_procedure", procedure_id=id, source=dataset(asked))


def say(text: str) -> types.Part:
    return types.Part(text=text)


def call(tool: str, **arguments: str) -> types.Part:
    return types.Part.from_function_call(name=tool, args=arguments)
