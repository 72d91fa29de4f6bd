"""What each session of a coding agent has been told, and where its unsaved messages wait."""

import os
from pathlib import Path

from wellkept.common import settings
from wellkept.items.kinds import Item, Kind
from wellkept.storage.digests import digest

#: Keyed by the session. It holds the ids of what was quoted, and no text.
HOOK_SESSION = Kind("hook_session", Item, internal=True)


def unsaved_folder(location: str, user: str) -> Path:
    """Return the folder on this machine for a user's messages that a store has yet to take."""
    store = os.path.realpath(location) if Path(location).is_absolute() else location
    return settings.default_store_path().with_name("unsaved") / digest(f"{store} {user}")
