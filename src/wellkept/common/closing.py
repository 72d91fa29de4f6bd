"""A base class for objects that hold connections."""

from abc import ABC, abstractmethod
from typing import Self

from wellkept.common.cancellation import in_thread


class Closing(ABC):
    """Closes when a `with` or `async with` block ends."""

    @abstractmethod
    def close(self) -> None: ...

    async def aclose(self) -> None:
        await in_thread(self.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()
