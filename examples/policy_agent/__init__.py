"""An ADK agent with both memories: each user's conversations, and policies that all share."""
