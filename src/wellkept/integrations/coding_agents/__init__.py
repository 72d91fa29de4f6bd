"""Memory for Claude Code and Codex, through their hooks."""
