"""Operators whose results follow from attributes and shapes alone."""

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
from lite.program.expressions import Value, apply, cast, stored, tensor_of_lengths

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
        # By 1 the division is exact, and float32 is what lengths can be followed through.
        wide = (
            np.float32
            if start.dtype == np.float32 and known_step == 1 and limit.value is None
            else np.float64
        )
        count = apply("subtract", cast(limit, wide), cast(start, wide)) / cast(delta, wide)
        distance, step = cast(apply("ceil", count), np.int64), Tensor.constant(1, np.int64)
    return Then(_steps_over, [start, delta, distance, step])


@lowering("EyeLike")
def eye_like(x: Tensor, *, dtype: int | None = None, k: int = 0) -> Tensor:
    require_rank(x, 2)
    wanted = x.dtype if dtype is None else dtype_of(dtype)
    require(not wanted.hasobject, "dtype must be a type of numbers")
    return diagonal_matrix(x.shape, "exactly", k, wanted)
