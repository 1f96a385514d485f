"""Operators whose results follow from attributes and shapes alone."""

import math
from typing import Annotated, Any

import numpy as np

from lite.compiler.rules import Known
from lite.core.graph import Tensor
from lite.core.lengths import maximum
from lite.operators.element_types import dtype_of
from lite.operators.shapes import integers
from lite.operators.table import lowering
from lite.ops.checks import as_sizes, require, require_rank
from lite.ops.selection import arange, diagonal_matrix
from lite.program.expressions import Value, cast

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
def constant_of_shape(shape: Known, *, value: np.ndarray | None = None) -> Tensor:
    filler = np.float32(0) if value is None else value.reshape(())
    require(not filler.dtype.hasobject, "the value must be a number")
    return Tensor.constant(filler).broadcast(as_sizes(integers(shape), "the shape"))


@lowering("Shape")
def shape_of(x: Tensor, *, start: int = 0, end: int | None = None) -> np.ndarray:
    return np.array(x.shape[start:end], np.int64)


@lowering("Size")
def size_of(x: Tensor) -> np.ndarray:
    return np.array(x.size, np.int64)


@lowering("Range")
def range_of(start: Known, limit: Known, delta: Known, *, stash_type: int = 1) -> Value:
    first, end, step = start.item(), limit.item(), delta.item()
    require(step, "delta must not be 0")
    is_whole = start.dtype.kind in "iu"
    count = maximum(-((first - end) // step) if is_whole else math.ceil((end - first) / step), 0)
    is_narrow = start.dtype.itemsize < 4
    wide = (np.int32 if is_whole else np.float64) if is_narrow else start.dtype
    return cast(arange(count, first, step, wide), start.dtype)


@lowering("EyeLike")
def eye_like(x: Tensor, *, dtype: int | None = None, k: int = 0) -> Tensor:
    require_rank(x, 2)
    wanted = x.dtype if dtype is None else dtype_of(dtype)
    require(not wanted.hasobject, "dtype must be a type of numbers")
    return diagonal_matrix(x.shape, "exactly", k, wanted)
