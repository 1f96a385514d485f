"""Operators whose results follow from attributes and shapes alone."""

import math
from typing import Annotated, Any

import numpy as np

from lite.compiler.nodes import Then
from lite.compiler.rules import Lengths
from lite.core.graph import Tensor
from lite.core.lengths import maximum
from lite.operators.arithmetic import require_one_dtype
from lite.operators.element_types import dtype_of
from lite.operators.shapes import integers
from lite.operators.table import lowering
from lite.ops.checks import as_sizes, require, require_rank
from lite.ops.selection import arange, diagonal_matrix
from lite.program.expressions import Expression, Value, apply, cast, lazy, stored, tensor_of_lengths

_FORMS = {
    **dict.fromkeys(("value", "sparse_value"), np.ndarray),
    "value_float": float,
    "value_int": int,
    "value_string": str,
    "value_floats": list[float],
    "value_ints": list[int],
    "value_strings": list[str],
}
_DTYPES = {"value_float": np.float32, "value_int": np.int64, "value_string": object}


@lowering("Constant")
def constant(**attributes: Annotated[Any, _FORMS]) -> np.ndarray:
    """An importer calls this, and keeps the result among the graph's constants."""
    require(len(attributes) == 1, f"it must have one value, not the attributes {list(attributes)}")
    [(name, value)] = attributes.items()
    return np.asarray(value, _DTYPES.get(name.removesuffix("s")))


@lowering("ConstantOfShape")
def constant_of_shape(shape: Lengths, *, value: np.ndarray | None = None) -> Tensor:
    filler = np.float32(0) if value is None else value.reshape(())
    require(not filler.dtype.hasobject, "the value must be a number")
    return Tensor.constant(filler).broadcast(as_sizes(integers(shape), "the shape"))


@lowering("Shape")
def shape_of(x: Tensor, *, start: int = 0, end: int | None = None) -> Tensor:
    return tensor_of_lengths(x.shape[start:end])


@lowering("Size")
def size_of(x: Tensor) -> Tensor:
    return tensor_of_lengths(x.size)


def _steps_over(start: Tensor, delta: Tensor, distance: Lengths, step: Lengths) -> Value:
    """As many as there are whole steps that begin within the distance."""
    require(step.item() != 0, "delta must not be 0")
    count = maximum(-(-distance.item() // step.item()), 0)
    is_narrow = start.dtype.itemsize < 4
    wide = (np.int32 if start.dtype.kind in "iu" else np.float64) if is_narrow else start.dtype
    return cast(
        arange(count, stored(cast(start, wide)), stored(cast(delta, wide)), wide), start.dtype
    )


def _halves(x: Value) -> tuple[Expression, Expression]:
    """Two floats that add up to x, and are so short that their products are exact."""
    spread = lazy(stored(lazy(x) * (2**12 + 1)))
    high = lazy(stored(spread - (spread - x)))
    return high, lazy(x) - high


def _exact_ceiling(a: Tensor, b: Tensor, known_b: np.ndarray | None) -> Value:
    """Of a / b. In float32, a quotient that is just above a whole number may round down to it."""
    whole = stored(apply("ceil", lazy(a) / b))
    if a.dtype == np.float64 or (known_b is not None and abs(math.frexp(known_b)[0]) == 0.5):
        return whole
    (whole_high, whole_low), (b_high, b_low) = _halves(whole), _halves(b)
    rest = stored(lazy(a) - whole_high * b_high - whole_high * b_low - whole_low * b_high)
    return apply(
        "where", apply("less", 0, (lazy(rest) - whole_low * b_low) / b), lazy(whole) + 1, whole
    )


@lowering("Range")
def range_of(start: Tensor, limit: Tensor, delta: Tensor, *, stash_type: int = 1) -> Any:
    require_one_dtype(start, limit, delta)
    require(start.size == limit.size == delta.size == 1, "each input must be one number")
    start, limit, delta = (x.restride((), ()) for x in (start, limit, delta))
    known_step = delta.value
    distance: Value
    if start.dtype.kind in "iu":
        distance, step = apply("subtract", cast(limit, np.int64), cast(start, np.int64)), delta
    else:
        require(known_step is None or known_step, "delta must not be 0")
        is_fed = any(x.value is None for x in (start, limit, delta))
        wide = np.float32 if is_fed and start.dtype.itemsize <= 4 else np.float64
        difference = stored(apply("subtract", cast(limit, wide), cast(start, wide)))
        count = _exact_ceiling(difference, stored(cast(delta, wide)), known_step)
        distance, step = cast(count, np.int64), Tensor.constant(1, np.int64)
    return Then(_steps_over, [start, delta, distance, step])


@lowering("EyeLike")
def eye_like(x: Tensor, *, dtype: int | None = None, k: int = 0) -> Tensor:
    require_rank(x, 2)
    wanted = x.dtype if dtype is None else dtype_of(dtype)
    require(not wanted.hasobject, "dtype must be a type of numbers")
    return diagonal_matrix(x.shape, "exactly", k, wanted)
