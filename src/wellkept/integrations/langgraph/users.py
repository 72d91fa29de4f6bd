"""Finding the user of a run, and of a store namespace."""

from collections.abc import Mapping

from langchain_core.runnables import RunnableConfig
from langgraph.config import get_config

from wellkept.framework_state.namespaces import holds_user

# Where LangGraph keeps a run's `context=`. Its public `get_runtime` works only inside a node.
_RUNTIME = "__pregel_runtime"


def user_of_run(config: RunnableConfig) -> object:
    """Return the `user_id` in a run's `configurable`, `metadata` or `context`, or None."""
    configurable = config.get("configurable") or {}
    context = getattr(configurable.get(_RUNTIME), "context", None)
    for holder in configurable, config.get("metadata"), context:
        if holder is not None and (user := _user_id(holder)) not in (None, ""):
            return user
    return None


def user_of_namespace(namespace: tuple[str, ...]) -> object:
    """Return the current run's user if a label names them, as "cy" or "user_cy" does."""
    try:
        user = user_of_run(get_config())
    except RuntimeError:  # No graph is running.
        return None
    if user is None:
        return None
    return user if any(holds_user(label, str(user)) for label in namespace) else None


def _user_id(holder: object) -> object:
    if isinstance(holder, (dict, Mapping)):
        return holder.get("user_id")
    return getattr(holder, "user_id", None)
