"""LangGraph's checkpointer and store. They need the extra `langgraph`."""

from wellkept.common.extras import needs_extra

with needs_extra("langgraph"):
    from wellkept.integrations.langgraph.saver import WellkeptSaver
    from wellkept.integrations.langgraph.store import WellkeptStore

__all__ = ["WellkeptSaver", "WellkeptStore"]
