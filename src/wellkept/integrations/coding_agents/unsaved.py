"""A file queue for messages that the store could not take in time. The next event saves them."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from wellkept.common import values
from wellkept.framework_state.hook_sessions import unsaved_folder
from wellkept.integrations.coding_agents.events import Event

_TAKEN_AT_ONCE = 20


class Unsaved:
    """One user's queue for one store. Each message has a key, so saving it twice is harmless."""

    def __init__(self, location: str, user: str) -> None:
        self._folder = unsaved_folder(location, user)

    def keep(self, event: Event) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        prefix = f"{values.to_microseconds(values.now())}-"
        with tempfile.NamedTemporaryFile(
            "w", prefix=prefix, dir=self._folder, delete=False
        ) as file:
            json.dump(asdict(event), file)
        Path(file.name).replace(f"{file.name}.json")

    def take(self) -> Iterator[Event]:
        """Yield the oldest events. Each is removed from the queue when the next is requested."""
        for path in sorted(self._folder.glob("*.json"))[:_TAKEN_AT_ONCE]:
            event = None
            with suppress(FileNotFoundError, ValueError):  # Taken already, or cut by a power loss.
                event = Event(**json.loads(path.read_bytes()))
            if event:
                yield event
            path.unlink(missing_ok=True)
