"""Checks that shape rules share. Operator adds the operator's name to each message."""

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from lite.core.arguments import as_integer, as_integers
from lite.core.errors import LiteTypeError, LiteValueError
from lite.core.graph import Shape, Tensor
from lite.core.lengths import Condition, Length
from lite.program.expressions import Value, broadcast_shape as broadcast_shape, cast, stored

_KINDS = {
    "f": "a floating-point",
    "iuf": "an integer or floating-point",
    "biuf": "a boolean, integer or floating-point",
    "iu": "an integer",
}


def require(condition: object, expectation: str) -> None:
    """For a comparison of open lengths, C makes the check in each run."""
    if type(condition) is Condition:
        condition = condition.length.facts.require(condition, expectation)
    if not condition:
        raise LiteValueError(expectation)


def require_equal(lengths: Sequence[int], wanted: Sequence[int], expectation: str) -> None:
    require(len(lengths) == len(wanted), expectation)
    for a, b in zip(lengths, wanted, strict=True):
        require(a == b, expectation)


def refuse_options(**options: object) -> None:
    """Names the first of them that is given, or true."""
    for name, value in options.items():
        require(not value, f"its option {name} is not implemented")


def require_rank(
    x: Value | np.ndarray, rank: int, name: str = "x", *, or_more: bool = False
) -> None:
    fits = len(x.shape) >= rank if or_more else len(x.shape) == rank
    require(fits, f"{name} must have {'at least ' * or_more}{rank} axes, not shape {x.shape}")


def require_shape(x: Value, shape: Sequence[int], name: str) -> None:
    require_equal(x.shape, shape, f"{name} must have shape {tuple(shape)}, not {x.shape}")


def require_kind(x: Value | np.ndarray, kinds: str) -> None:
    if x.dtype.kind not in kinds:
        raise LiteTypeError(f"expected {_KINDS[kinds]} dtype, not {x.dtype}")


def promoted(*values: Tensor, kinds: str | None = "f") -> list[Tensor]:
    """The values in their common dtype, which must be of one of NumPy's `kinds`."""
    for value in values if kinds else ():
        require_kind(value, kinds or "")
    try:
        dtype = np.result_type(*(value.dtype for value in values))
    except TypeError:
        raise LiteTypeError(
            f"dtypes {', '.join(str(value.dtype) for value in values)} have no common type"
        ) from None
    return [stored(cast(value, dtype)) for value in values]


def as_axis(axis: Any, rank: int) -> int:
    number = as_integer(axis, "axis")
    require(-rank <= number < rank, f"axis {number} is out of range for {rank} axes")
    return number % rank


def as_axes(axes: Any, rank: int) -> list[int]:
    """None is every axis."""
    if axes is None:
        return list(range(rank))
    listed = [axes] if isinstance(axes, numbers.Integral) else as_integers(axes, "axes")
    found = sorted(as_axis(axis, rank) for axis in listed)
    require(len(set(found)) == len(found), f"axes {axes} name an axis twice")
    return found


def as_sizes(sizes: Any, name: str, count: int | None = None, least: int = 0) -> Shape:
    """One number stands for `count` equal ones."""
    listed = [sizes] * (count or 1) if isinstance(sizes, numbers.Integral | Length) else sizes
    is_traced = isinstance(listed, list | tuple) and Length in map(type, listed)
    found = tuple(listed) if is_traced else as_integers(listed, name)
    require(count in (None, len(found)), f"{name} must be one number or {count}, not {sizes}")
    for size in found:
        require(size >= least, f"{name} must be at least {least}, not {sizes}")
    return found


def as_number(value: Any, name: str) -> float:
    if not isinstance(value, numbers.Real):
        raise LiteTypeError(f"{name} must be a number, not {value!r}")
    return float(value)


def as_choice(value: Any, name: str, choices: Sequence[str]) -> str:
    require(
        isinstance(value, str) and value in choices,
        f"{name} must be one of {', '.join(choices)}, not {value!r}",
    )
    return str(value)


def is_channels_last(layout: Any) -> bool:
    return as_choice(layout, "layout", ("NCHW", "NHWC", "NCDHW", "NDHWC")).endswith("C")


def to_channels_last(x: Tensor, layout: str) -> Tensor:
    return x if is_channels_last(layout) else x.move_axis(1, -1)


def from_channels_last(x: Tensor, layout: str) -> Tensor:
    return x if is_channels_last(layout) else x.move_axis(-1, 1)
