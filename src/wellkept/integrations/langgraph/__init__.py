"""LangGraph's checkpointer and store. They need the extra `langgraph`."""

from wellkept.extras import needs_extra

with needs_extra("langgraph"):
    from wellkept.integrations.langgraph.saver import WellkeptSaver

__all__ = ["WellkeptSaver"]
