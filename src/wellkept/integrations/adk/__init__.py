"""Sessions, memory and shared procedures for Google's Agent Development Kit."""

from wellkept.common.extras import needs_extra

with needs_extra("adk"):
    from wellkept.integrations.adk.memory import WellkeptMemoryService, save_turn
    from wellkept.integrations.adk.sessions import WellkeptSessionService
    from wellkept.integrations.adk.tools import procedure_tools

__all__ = ["WellkeptMemoryService", "WellkeptSessionService", "procedure_tools", "save_turn"]
