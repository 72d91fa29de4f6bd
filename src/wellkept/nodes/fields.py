"""Reading a node's input, so that every error names the field as the engine spells it."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias, TypeVar

from wellkept import limits
from wellkept.common import values
from wellkept.errors import InvalidInput
from wellkept.items.collection import KEEP

Value = TypeVar("Value")
Check: TypeAlias = Callable[[Any, str], Value]

REQUIRED: Any = object()


class Field(NamedTuple):
    """A field that can be stored and updated."""

    #: What the Python API calls it.
    name: str
    check: Check[Any]
    default: Any = None


class Fields:
    """A dict from an engine. A null counts as absent."""

    def __init__(self, given: object, label: str, prefix: str = "") -> None:
        if not isinstance(given, Mapping):
            raise values.wrong_type(label, "a dict", given)
        self.given: Mapping[str, Any] = given
        self._prefix = prefix
        self._used: set[str] = set()

    def __contains__(self, name: str) -> bool:
        return self.given.get(name) is not None

    def required(self, name: str, check: Check[Value]) -> Value:
        if name not in self:
            raise InvalidInput(f"{self._prefix}{name} is required")
        self._used.add(name)
        return check(self.given[name], self._prefix + name)

    def get(self, name: str, check: Check[Value], default: Value) -> Value:
        return self.required(name, check) if name in self else default

    def optional(self, name: str, check: Check[Value]) -> Value | None:
        return self.get(name, check, None)

    def unused(self) -> list[str]:
        """Return the fields that have a value and that nothing has read."""
        empty: tuple[object, ...] = (None, "", [], {})
        named = (name for name in self.given if isinstance(name, str) and name not in self._used)
        return [name for name in named if self.given[name] not in empty]

    def each(self, name: str) -> list["Fields"]:
        """Read a field that is a list of dicts."""
        members = self.optional(name, values.sequence) or []
        labels = (f"{self._prefix}{name}[{i}]" for i in range(len(members)))
        return [Fields(m, label, f"{label}.") for m, label in zip(members, labels, strict=True)]

    def arguments(self, fields: Mapping[str, Field]) -> dict[str, Any]:
        """Return every field, given or by default, under its name in the Python API."""
        return {field.name: self._read(name, field) for name, field in fields.items()}

    def changes(
        self, fields: Mapping[str, Field], *, others: tuple[str, ...] = ()
    ) -> dict[str, Any]:
        """Return the one or more fields that an update names. A null restores the default."""
        if self.given.keys().isdisjoint([*fields, *others]):
            raise InvalidInput(f"Nothing to update. Give {' or '.join([*fields, *others])}")
        return self.arguments({name: field for name, field in fields.items() if name in self.given})

    def update_arguments(
        self, fields: Mapping[str, Field], *, others: tuple[str, ...] = ()
    ) -> dict[str, Any]:
        """Return the changes, and KEEP for every other field."""
        return {field.name: KEEP for field in fields.values()} | self.changes(fields, others=others)

    def _read(self, name: str, field: Field) -> Any:
        if field.default is REQUIRED:
            return self.required(name, field.check)
        return self.get(name, field.check, field.default)


def shown(record: object, fields: Mapping[str, Field]) -> dict[str, Any]:
    """Return a record's fields under the engine's names."""
    return {name: getattr(record, field.name) for name, field in fields.items()}


def count(value: object, field: str) -> int:
    return values.integer(value, field, 1)


def result_count(value: object, field: str) -> int:
    return values.integer(value, field, 1, limits.HITS)


def fraction(value: object, field: str) -> float:
    return values.number(value, field, 0, 1)


def one_of(*choices: str) -> Check[str]:
    def check(value: object, field: str) -> str:
        if values.string(value, field) not in choices:
            raise InvalidInput(f"{field} must be one of {', '.join(choices)}")
        return str(value)

    return check


METADATA = Field("metadata", values.metadata)
