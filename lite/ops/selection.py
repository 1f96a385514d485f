"""Operators that pick elements by index or by position."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lite.core.arguments import as_integer
from lite.core.graph import Tensor, emit
from lite.core.lengths import minimum
from lite.ops.checks import (
    as_axis,
    as_sizes,
    broadcast_shape,
    require,
    require_kind,
    require_rank,
    require_shape,
)
from lite.ops.operator import Operator
from lite.ops.shapes import joined
from lite.program.expressions import Value, apply, cast, dense, reshape, stored


def arange(count: int, start: Any = 0, delta: Any = 1, dtype: Any = np.int64) -> Tensor:
    """`start` and `delta` are numbers, or scalar tensors of that dtype."""
    start, delta = (
        x if isinstance(x, Tensor) else Tensor.constant(x, dtype) for x in (start, delta)
    )
    return emit("arange", Tensor.empty([count], dtype), start, delta=delta)


def true_positions(x: Tensor) -> tuple[Tensor, Tensor]:
    """The positions [x.size, x.ndim] of the elements that are not 0, and the number of those.

    The rows past that count hold nothing. If x is empty, no step writes the count.
    """
    truths, count = dense(cast(x if x.ndim else x[None], bool)), Tensor.empty((), np.int64)
    rows = emit(
        "nonzero", Tensor.empty((*truths.shape, truths.ndim), np.int64), truths, count=count
    )
    return reshape(rows, (x.size, truths.ndim))[:, : x.ndim], count


def _as_index(index: Tensor) -> Tensor:
    require_kind(index, "iu")
    require(index.dtype != np.uint64, "index must be signed or have fewer than 64 bits")
    return index if index.dtype == np.int32 else stored(cast(index, np.int64))


def _require_elements(length: int, result: Tensor) -> None:
    require(length >= minimum(result.size, 1), "cannot pick from an axis of length 0")


def flat_index(outer: Tensor, length: int, index: Tensor, *, may_count_back: bool = True) -> Tensor:
    """outer * length + index, where an index is checked, and a negative one counts from the end."""
    result = Tensor.empty(broadcast_shape(outer.shape, index.shape), np.int64)
    _require_elements(length, result)
    index, outer = (x.broadcast(result.shape) for x in (_as_index(index), outer))
    return emit(
        "flat_index", result, index, outer=outer, length=length, may_count_back=may_count_back
    )


def along_last(x: Tensor, axis: int, shape: Sequence[int]) -> Tensor:
    """x with that axis moved to the end, and repeated over axes of `shape` in its place."""
    lengths = (*x.shape[:axis], *shape, *x.shape[axis + 1 :], x.shape[axis])
    strides = (*x.strides[:axis], *[0] * len(shape), *x.strides[axis + 1 :], x.strides[axis])
    return x.restride(lengths, strides)


def _picked(source: Tensor, index: Tensor, order: Sequence[int] | None = None) -> Tensor:
    """`source` has the result's shape, and then the axis to pick along."""
    result = Tensor.empty_in_order(source.shape[:-1], source.dtype, order or range(source.ndim - 1))
    _require_elements(source.shape[-1], result)
    return emit("gather", result, source, index=_as_index(index).broadcast(result.shape))


def taken(x: Tensor, axis: int, index: Tensor, *, like_input: bool = False) -> Tensor:
    """With `like_input` and one axis of indices, the result lies in memory as x does."""
    order = x.order if like_input and index.ndim == 1 else None
    by_result = index[(..., *[None] * (x.ndim - axis - 1))]
    return _picked(along_last(x, axis, index.shape), by_result, order)


@Operator
def index_select(x: Tensor, axis: int, index: Tensor) -> Value:
    """Whole slices along `axis`, which the axes of `index` replace: NumPy's take, ONNX's Gather."""
    return taken(x, as_axis(axis, x.ndim), index)


def require_index_fits(x: Tensor, axis: int, index: Tensor) -> None:
    expectation = (
        f"index of shape {index.shape} must fit in x's {x.shape} on the other axes; "
        "index_select takes whole slices"
    )
    require(index.ndim == x.ndim, expectation)
    for other in sorted({*range(x.ndim)} - {axis}):
        require(index.shape[other] <= x.shape[other], expectation)


@Operator
def gather(x: Tensor, axis: int, index: Tensor) -> Value:
    """One element for each index, which replaces its own position on `axis`: PyTorch's gather."""
    axis = as_axis(axis, x.ndim)
    require_index_fits(x, axis, index)
    strides = [0 if a == axis else stride for a, stride in enumerate(x.strides)]
    return _picked(x.restride((*index.shape, x.shape[axis]), (*strides, x.strides[axis])), index)


def diagonal_matrix(shape: Sequence[int], side: str, k: Any, dtype: Any) -> Tensor:
    """1 where column - row is "at_most", "at_least" or "exactly" k. A diagonal is stored once."""
    rows, columns = shape
    offsets = joined([arange(rows, -1, -1)[::-1], arange(columns)], 0)
    edge = Tensor.constant(k, np.int64)
    pair = (edge, offsets) if side == "at_least" else (offsets, edge)
    values = dense(cast(apply("equal" if side == "exactly" else "less_equal", *pair), dtype))
    width = values.dtype.itemsize
    return values.restride((rows, columns), (-width, width), rows * width)


def _as_diagonal(k: int) -> int:
    limits = np.iinfo(np.int64)
    return min(max(as_integer(k, "k"), limits.min), limits.max)


@Operator
def tri(rows: int, cols: int | None = None, k: int = 0) -> Value:
    """A float32 matrix with 1 where col <= row + k, else 0."""
    rows, cols = as_sizes((rows, rows if cols is None else cols), "rows and cols")
    return diagonal_matrix((rows, cols), "at_most", _as_diagonal(k), np.float32)


def _as_matrices(x: Tensor) -> Tensor:
    require_rank(x, 1, or_more=True)
    return x.broadcast(x.shape * 2) if x.ndim == 1 else x


def _upper(x: Tensor, k: int) -> Value:
    require_kind(x, "biuf")
    kept = diagonal_matrix(x.shape[-2:], "at_least", _as_diagonal(k), np.float32)
    return apply("where", kept, x, 0)


@Operator
def triu(x: Tensor, k: int = 0) -> Value:
    """Zeroes the elements with col < row + k. A vector is first repeated into a square."""
    return _upper(_as_matrices(x), k)


@Operator
def triu_grad(x: Tensor, grad: Tensor, k: int = 0) -> Value:
    """`grad` under the mask of `triu`."""
    require_shape(grad, _as_matrices(x).shape, "grad")
    return _upper(grad, k)
