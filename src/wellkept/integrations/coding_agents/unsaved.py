"""Messages that the store could not take in time. They wait in files for the next event."""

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
    """Those of one user of one store. A message has a key, so saving it twice does no harm."""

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
        """Yields the oldest events. Each is removed when the next is asked for."""
        for path in sorted(self._folder.glob("*.json"))[:_TAKEN_AT_ONCE]:
            event = None
            with suppress(FileNotFoundError, ValueError):  # Taken already, or cut by a power loss.
                event = Event(**json.loads(path.read_bytes()))
            if event:
                yield event
            path.unlink(missing_ok=True)
