"""Checks of plain Python arguments."""

import operator
from typing import Any

from lite.core.errors import LiteTypeError


def as_integer(value: Any, name: str) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise LiteTypeError(f"{name} must be an integer, not {value!r}") from None


def as_integers(values: Any, name: str) -> tuple[int, ...]:
    try:
        return tuple(map(operator.index, values))
    except TypeError:
        raise LiteTypeError(f"{name} must be a sequence of integers, not {values!r}") from None
