"""Tools with which an agent finds, saves, runs and rates a library's procedures.

The docstrings of the inner functions are what the model reads.
"""

import functools
import json
from collections.abc import Awaitable, Callable
from typing import Any

from google.adk.tools.function_tool import FunctionTool
from google.adk.tools.tool_context import ToolContext

from wellkept.auth.callers import Forbidden
from wellkept.auth.procedures import Membership
from wellkept.common import values
from wellkept.common.cancellation import in_thread
from wellkept.common.values import JsonObject
from wellkept.errors import InvalidInput, NotFound
from wellkept.procedures.library import Procedures
from wellkept.procedures.runs import Run
from wellkept.procedures.sandbox import RULES

_Tool = Callable[..., JsonObject]

# What the model is shown of one run. The audit keeps all of it.
_VIOLATIONS_SHOWN = 50
_CHARACTERS_SHOWN = 20_000


def procedure_tools(
    library: Procedures, *, load: Callable[[str, str], object] | None = None
) -> list[FunctionTool]:
    """Create tools to search, save, run and rate procedures, as the session's user.

    `load(source, user)` fetches the data to run a procedure on, so that the model only has to name
    it. If it raises LookupError or PermissionError, the model gets the message.
    """
    if not isinstance(library, Procedures):
        raise values.wrong_type("library", "the result of db.procedures()", library)

    def search_procedures(request: str, tool_context: ToolContext) -> JsonObject:
        """Find saved procedures by what they do. Always search before writing new code.

        `same_request` means that the wording very probably asks the same thing. Otherwise read
        a match's request and code, and judge whether it does what is wanted.

        Args:
            request: What the procedure should do, without the name of the data.
        """
        shown = ("id", "version", "request", "code", "rating", "run_count", "problem")
        matches = [
            {name: getattr(match.procedure, name) for name in shown}
            | {"score": round(match.score, 2), "same_request": match.same_request}
            for match in Membership(library, tool_context.user_id).search(request)
        ]
        return {"matches": matches}

    def save_procedure(
        request: str, code: str, tool_context: ToolContext, revises: str = ""
    ) -> JsonObject:
        """Save Python code for everyone to reuse. Put nothing private in it or in its request.

        Define one function, or name the main one check_policy. It returns JSON values. A check
        returns a list of {"violation": ..., "resource_name": ...}, which is empty if all is well.
        RULES

        Args:
            request: What the code does, in a sentence, without the name of the data.
            code: Its source.
            revises: To fix a procedure that this user saved, its id. The code becomes its next
                version. To fix someone else's, save a new one.
        """
        member = Membership(library, tool_context.user_id)
        saved = member.revise(revises, code) if revises else member.save(request, code)
        return {"id": saved.id, "version": saved.version}

    def run_procedure(
        procedure_id: str, tool_context: ToolContext, source: str = "", arguments: str = "[]"
    ) -> JsonObject:
        """Run a saved procedure in the sandbox. Give its id in your answer, to find it again.

        Args:
            procedure_id: From a search, a save, or an earlier conversation.
            source: The name of the data to run it on. SOURCE
            arguments: A JSON array of the function's arguments.
        """
        given, user = _parse_arguments(arguments), tool_context.user_id
        if load and source:
            try:
                given.insert(0, load(source, user))
            except (LookupError, PermissionError) as error:
                raise InvalidInput(f"Can't load {source!r}: {error}") from error
        return _summarize(
            Membership(library, user).run(procedure_id, args=given, source=source or None)
        )

    def rate_procedure(
        procedure_id: str, stars: int, tool_context: ToolContext, feedback: str = ""
    ) -> JsonObject:
        """Record the user's opinion of a procedure's latest version.

        Args:
            procedure_id: Its id.
            stars: From 1 to 5.
            feedback: What the user said of it. Other users can read this.
        """
        member = Membership(library, tool_context.user_id)
        rated = member.rate(procedure_id, stars, feedback=feedback or None)
        return {"id": rated.id, "version": rated.version, "rating": rated.rating}

    source = "It is loaded for you, and comes before `arguments`." if load else "For the audit."
    save_procedure.__doc__ = str(save_procedure.__doc__).replace("RULES", RULES)
    run_procedure.__doc__ = str(run_procedure.__doc__).replace("SOURCE", source)
    tools: list[_Tool] = [search_procedures, save_procedure, run_procedure, rate_procedure]
    return [FunctionTool(_async_tool(tool)) for tool in tools]


def _async_tool(function: _Tool) -> Callable[..., Awaitable[JsonObject]]:
    """Run a tool in a thread, and return the model's mistakes to it so that it can retry."""

    @functools.wraps(function)
    async def tool(*args: Any, **kwargs: Any) -> JsonObject:
        try:
            return await in_thread(function, *args, **kwargs)
        except (Forbidden, InvalidInput, NotFound) as error:
            return {"error": str(error)}

    return tool


def _parse_arguments(arguments: object) -> list[Any]:
    try:
        given = json.loads(arguments or "[]") if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"arguments must be a JSON array: {error}") from None
    return values.sequence(given, "arguments")


def _summarize(run: Run) -> JsonObject:
    summary = {"procedure_id": run.procedure_id, "version": run.version, "status": run.status}
    if run.error is not None:
        return summary | {"error": run.error}
    result = run.violations[:_VIOLATIONS_SHOWN] or run.result
    if len(text := values.dump_json(result)) > _CHARACTERS_SHOWN:
        result = f"{text[:_CHARACTERS_SHOWN]}… (cut short)"
    return summary | {"violation_count": len(run.violations), "result": result}
