"""Filters on metadata. They run in Python, so that both databases agree on every value."""

import operator
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from wellkept import limits
from wellkept.common import values
from wellkept.common.values import JsonObject
from wellkept.errors import InvalidInput
from wellkept.items.filter_spellings import has_operators, refuse_foreign

Where: TypeAlias = Mapping[str, Any]
Predicate: TypeAlias = Callable[[Mapping[str, Any]], bool]
_Test: TypeAlias = Callable[[Any, Any], bool]


def _equal(found: Any, wanted: Any) -> bool:
    """Like `==`, but true is not 1, at any depth."""
    if found != wanted:
        return False
    if isinstance(wanted, dict):
        return all(_equal(found[key], member) for key, member in wanted.items())
    if isinstance(wanted, list):
        return all(map(_equal, found, wanted))
    return isinstance(found, bool) == isinstance(wanted, bool)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _ordering(compare: _Test) -> _Test:
    """Restrict a comparison to two numbers or two strings. Any other pair doesn't match."""
    return lambda found, wanted: (
        (isinstance(found, str) if isinstance(wanted, str) else _is_number(found))
        and compare(found, wanted)
    )


_ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}
_OPERATORS: dict[str, _Test] = {
    "$eq": _equal,
    "$ne": lambda found, wanted: not _equal(found, wanted),
    **{name: _ordering(compare) for name, compare in _ORDERINGS.items()},
}


def predicate(where: Where | None, field: str = "where") -> Predicate | None:
    """Compile a filter into a test of metadata. Return None if the filter is empty."""
    checked = values.json_object(where, field, limits.FILTER_BYTES)
    refuse_foreign(checked, field)
    conditions = [
        (key, _test(name, wanted, f"{field}[{key!r}]"))
        for key, condition in checked.items()
        for name, wanted in _comparisons(condition).items()
    ]
    if not conditions:
        return None
    return lambda metadata: all(test(metadata.get(key)) for key, test in conditions)


def _comparisons(condition: Any) -> JsonObject:
    return dict(condition) if has_operators(condition) else {"$eq": condition}


def _test(name: str, wanted: object, field: str) -> Callable[[Any], bool]:
    if name == "$in":
        return _among(wanted, field)
    if (compare := _OPERATORS.get(name)) is None:
        known = " ".join([*_OPERATORS, "$in"])
        raise InvalidInput(f"{field} has the unknown operator {name!r}. Use {known}")
    if name in _ORDERINGS and not (isinstance(wanted, str) or _is_number(wanted)):
        raise values.wrong_type(f"{name} of {field}", "a number or text", wanted)
    return lambda found: compare(found, wanted)


def _among(wanted: object, field: str) -> Callable[[Any], bool]:
    """Compile `$in`. Plain values go in a set, so a long list is as fast as a short one."""
    if not isinstance(wanted, list):
        raise values.wrong_type(f"$in of {field}", "a list", wanted)
    nested = [member for member in wanted if isinstance(member, dict | list)]
    plain = {(isinstance(m, bool), m) for m in wanted if not isinstance(m, dict | list)}
    return lambda found: (
        any(_equal(found, member) for member in nested)
        if isinstance(found, dict | list)
        else (isinstance(found, bool), found) in plain
    )
