"""Every exception and warning of ours. A message names the cause and, if known, the remedy."""

import inspect
import warnings


class WellkeptError(Exception):
    """The base of all our errors."""


class InvalidInput(WellkeptError, ValueError):
    """An argument or a file can't be accepted. Nothing was changed."""


class LimitExceeded(InvalidInput):
    """Input is past one of the documented limits."""


class NotFound(WellkeptError):
    """The item to be changed does not exist."""


class Conflict(WellkeptError):
    """The request contradicts what is stored."""


class Unavailable(WellkeptError):
    """The database, a model or a service can't be used at the moment."""


class WellkeptWarning(UserWarning):
    """The call worked, but not as well as it could have."""


def warn(message: str, category: type[WellkeptWarning] = WellkeptWarning) -> None:
    """Warn in the name of the line that called wellkept, however deep this is within it."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(("wellkept.", "contextlib")):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
