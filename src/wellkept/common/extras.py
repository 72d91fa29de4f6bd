"""Optional dependencies."""

from collections.abc import Iterator
from contextlib import contextmanager

from wellkept.errors import Unavailable


class MissingExtra(Unavailable, ImportError):
    """A feature's packages are not installed."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the imports of an extra, so that a missing package says how to install it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtra(
            f"This needs the package {error.name!r}. Run: pip install 'wellkept[{extra}]'"
        ) from error
