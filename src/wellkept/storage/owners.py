"""The `owner` that leads every key: a name, tagged so that a user and a thread can't collide."""

from enum import StrEnum

from wellkept.common import values

#: The space of an owner that has no use for several: any but a user.
SOLE_SPACE = "default"


class Owner(StrEnum):
    USER = "user"
    SHARED = "shared"
    LIBRARY = "library"
    APP = "app"
    THREAD = "thread"
    NAMESPACE = "namespace"
    SYSTEM = "system"

    def named(self, name: object) -> str:
        """The value of the `owner` column for a name that a caller gave."""
        return f"{self}:{values.identifier(name, self.value)}"

    def tags(self, owner: str) -> bool:
        return owner.startswith(f"{self}:")

    @property
    def bounds(self) -> tuple[str, str]:
        """Every owner with this tag sorts strictly between these two."""
        return f"{self}:", f"{self};"


def name_of(owner: str) -> str:
    return owner.partition(":")[2]
