"""The MCP tools that find, save and run procedures."""

import importlib.util
from collections.abc import Callable
from typing import Annotated, Any

from mcp.server.mcpserver import MCPServer
from pydantic import Field

from wellkept import limits
from wellkept.common import values
from wellkept.common.values import JsonObject
from wellkept.server.mcp.toolkit import (
    ADDS,
    READS,
    ToolContext,
    ToolScope,
    truncate,
    with_tool_errors,
)


def add_procedure_tools(
    server: MCPServer[Any], scope_of: Callable[[ToolContext], ToolScope]
) -> None:
    @server.tool(annotations=READS)
    @with_tool_errors
    def search_procedures(
        request: Annotated[str, Field(description="The task, in plain words.")],
        context: ToolContext,
    ) -> JsonObject:
        """Look for saved Python code that does a task, before you write any. `same_request` means
        that it very probably was written for the same task. Read the code before you run it."""
        shown = [
            {
                "id": match.procedure.id,
                "request": truncate(match.procedure.request),
                "same_request": match.same_request,
                "score": round(match.score, 2),
                "rating": match.procedure.rating,
                "code": truncate(match.procedure.code, limits.TOOL_CODE_CHARACTERS),
            }
            for match in scope_of(context).procedures.search(request)
        ]
        return {"procedures": shown}

    if importlib.util.find_spec("pydantic_monty") is None:
        return  # Without the sandbox, code can be neither checked nor run.

    @server.tool(annotations=ADDS)
    @with_tool_errors
    def save_procedure(
        request: Annotated[str, Field(description="The task that the code does, in plain words.")],
        code: Annotated[str, Field(description="Python source with one top-level function.")],
        context: ToolContext,
    ) -> JsonObject:
        """Save code for reuse. Other people will see it, so put nothing private in it. It runs in
        a sandbox that has json, re, datetime, math and collections, and no files or network."""
        saved = scope_of(context).procedures.save(request, code)
        return {"id": saved.id, "version": saved.version}

    @server.tool(annotations=ADDS)
    @with_tool_errors
    def run_procedure(
        id: Annotated[str, Field(description="An id from search_procedures or save_procedure.")],
        context: ToolContext,
        args: Annotated[
            list[Any] | None, Field(description="The function's arguments, in order.")
        ] = None,
    ) -> JsonObject:
        """Run saved code in the sandbox. `status` is success, violations_found or failure."""
        run = scope_of(context).procedures.run(id, args=args, source="mcp")
        if run.error is not None:
            return {"status": run.status, "error": truncate(run.error)}
        dumped = values.dump_json(run.result)
        # A result with an escape in it may hold a lone surrogate, which MCP can't carry.
        is_plain = len(dumped) <= limits.TOOL_RESULT_CHARACTERS and "\\ud" not in dumped
        result = run.result if is_plain else truncate(dumped, limits.TOOL_RESULT_CHARACTERS)
        return {"status": run.status, "result": result}
