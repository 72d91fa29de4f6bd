"""Runs one memory node of a workflow."""

import inspect
import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, StrEnum
from typing import Any, ClassVar

from wellkept.api.database import DatabaseOrUrl
from wellkept.common.telemetry import front_door
from wellkept.common.values import JsonObject
from wellkept.errors import InvalidInput, WellkeptError
from wellkept.nodes import rollout
from wellkept.nodes.base import IMPLEMENTATIONS, PersistentMemoryBase, owner_id
from wellkept.nodes.fields import Fields

_OPERATIONS = ("store", "retrieve", "update", "delete")
# A node's configuration is written by whoever edits the workflow, so it can't choose these.
_NOT_OPTIONS = ("memory_type", "operation", "memory_node_id", "user_id", "db")

_log = logging.getLogger("wellkept.nodes")


class ExecutionStatus(StrEnum):
    SUCCESS = "success"
    ERROR = "error"


@dataclass(frozen=True, kw_only=True)
class NodeExecutionResult:
    status: ExecutionStatus
    output_data: JsonObject = field(default_factory=dict)
    metadata: JsonObject = field(default_factory=dict)
    error_message: str | None = None
    error_details: JsonObject | None = None


@front_door
class MemoryNodeExecutor:
    """Runs memory nodes. Pass `result_type` and `status_type` to use an engine's own types."""

    MEMORY_IMPLEMENTATIONS: ClassVar[dict[str, Callable[..., Any]]] = IMPLEMENTATIONS

    def __init__(
        self,
        db: DatabaseOrUrl | None = None,
        *,
        result_type: Callable[..., Any] = NodeExecutionResult,
        status_type: Any = ExecutionStatus,
    ) -> None:
        self._db = db
        self._result_type = result_type
        self._status_type = status_type

    @staticmethod
    def create_memory_instance(
        memory_type: str,
        user_id: str,
        memory_node_id: str,
        *,
        db: DatabaseOrUrl | None = None,
        **options: Any,
    ) -> Any:
        """Create a node of this type, on the store that USE_PERSISTENT_MEMORY selects."""
        known = MemoryNodeExecutor.MEMORY_IMPLEMENTATIONS
        return _create(known, memory_type, user_id, memory_node_id, db, options)

    async def execute(self, context: Any) -> Any:
        """Run the operation that the context's node is configured for. This never raises."""
        about: JsonObject = {"memory_type": None, "operation": None}
        try:
            settings = Fields(context.node.configurations, "the node's configurations")
            about["memory_type"] = _plain(settings.given.get("memory_type"))
            about["operation"] = _plain(settings.given.get("operation", "store"))
            return await self._execute(context, settings, about)
        except Exception as error:  # noqa: BLE001  An engine expects a result, whatever happens.
            if not isinstance(error, WellkeptError):
                _log.exception("A %s node failed", about["memory_type"])
            return self._error(str(error) or type(error).__name__, "execution_error", about)

    async def _execute(self, context: Any, settings: Fields, about: JsonObject) -> Any:
        memory_type, operation = about["memory_type"], about["operation"]
        node = _create(
            self.MEMORY_IMPLEMENTATIONS,
            memory_type,
            Fields({"user_id": context.execution.get("user_id")}, "").required("user_id", owner_id),
            settings.optional("memory_node_id", owner_id) or owner_id(context.node.id, "node.id"),
            self._db,
            {name: value for name, value in settings.given.items() if name not in _NOT_OPTIONS},
        )
        durable = rollout.persists(memory_type, self.MEMORY_IMPLEMENTATIONS)
        if operation not in _OPERATIONS:
            details = about | {"supported_operations": list(_OPERATIONS)}
            return self._error(
                f"Unsupported operation: {operation}", "unsupported_operation", details
            )
        if (data := (context.input_data or {}).get("main")) is None and operation == "delete":
            result = {"error": "A delete needs input in main. Give {} to clear this node"}
        else:
            result = await getattr(node, operation)({} if data is None else data)
        if not result.get("success"):
            message = result.get("error") or f"The {operation} failed"
            return self._error(message, "database_operation_failed", about)
        return self._result_type(
            status=self._status_type.SUCCESS,
            output_data={"main": result},
            metadata=about | {"storage": "persistent_database" if durable else "in_memory"},
        )

    def _error(self, message: str, reason: str, details: JsonObject) -> Any:
        return self._result_type(
            status=self._status_type.ERROR,
            error_message=message,
            error_details={"reason": reason, **details},
        )


def _plain(name: object) -> object:
    """Unwrap an enum, since engines often hold these names in one."""
    return name.value if isinstance(name, Enum) else name


def _create(
    known: Mapping[str, Callable[..., Any]],
    memory_type: object,
    user_id: str,
    memory_node_id: str,
    db: DatabaseOrUrl | None,
    options: JsonObject,
) -> Any:
    if not isinstance(name := _plain(memory_type), str) or name not in known:
        raise InvalidInput(f"Unsupported memory_type {name!r}. Use one of {', '.join(known)}")
    db = db if rollout.persists(name, known) else rollout.IN_MEMORY
    offered = {"db": db, **options}
    taken = inspect.signature(known[name]).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in taken.values()):
        offered = {option: value for option, value in offered.items() if option in taken}
    node = known[name](user_id, memory_node_id, **offered)
    if isinstance(node, PersistentMemoryBase) and node._db is None and db is not None:
        node._db = db  # Its class took only the two ids.
        vars(node).pop("memory", None)
    return node
