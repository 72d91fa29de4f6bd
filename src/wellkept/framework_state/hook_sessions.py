"""What each session of a coding agent has been told."""

from wellkept.items.kinds import Item, Kind

#: Keyed by the session. It names what was quoted, but has none of the words.
HOOK_SESSION = Kind("hook_session", Item, internal=True)
