"""Operators that pick or replace elements by position."""

import math
from collections.abc import Sequence

import numpy as np

from lite.compiler.rules import Known, Lengths
from lite.core.graph import Tensor, emit
from lite.core.lengths import is_open, maximum
from lite.operators.arithmetic import require_one_dtype, where
from lite.operators.shapes import integers, listed_axes
from lite.operators.table import lowering
from lite.ops import selection
from lite.ops.checks import (
    as_axis,
    as_choice,
    require,
    require_equal,
    require_kind,
    require_rank,
    require_shape,
)
from lite.ops.selection import arange, diagonal_matrix, flat_index, require_index_fits, taken
from lite.program.expressions import (
    Value,
    apply,
    arithmetic_for,
    cast,
    dense,
    lazy,
    reshape,
    stored,
)

_REDUCTIONS = ("none", "add", "mul", "max", "min", "mean")


def positions(length: int, axis: int = 0, rank: int = 1, step: int = 1) -> Tensor:
    """0, step, 2 * step and so on, along one of `rank` axes."""
    return arange(length, 0, step)[tuple(slice(None) if a == axis else None for a in range(rank))]


def picked(x: Tensor, axis: int, indices: Value) -> Tensor:
    """One element of x for each index."""
    return stored(selection.gather.lower(x, axis, stored(indices)))


@lowering("Slice")
def slice_of(
    x: Tensor, starts: Lengths, ends: Lengths, axes: Known | None = None, steps: Known | None = None
) -> Tensor:
    firsts, lasts = integers(starts), integers(ends)
    listed = listed_axes(list(range(len(firsts))) if axes is None else axes, x.ndim)
    strides = [1] * len(firsts) if steps is None else integers(steps)
    require(
        len(firsts) == len(lasts) == len(listed) == len(strides),
        "starts, ends, axes and steps must have one length",
    )
    require(all(strides), "steps must not be 0")
    for axis, start, end, step in zip(listed, firsts, lasts, strides, strict=True):
        x = x.along(axis, slice(start if step > 0 else maximum(start, -x.shape[axis]), end, step))
    return x


@lowering("Gather")
def gather(x: Tensor, indices: Tensor, *, axis: int = 0) -> Tensor:
    """Constant indices that are evenly spaced make a view."""
    require_kind(indices, "iu")
    axis = as_axis(axis, x.ndim)
    length, known = x.shape[axis], indices.value
    if known is not None and known.size and known.ndim <= 1:
        least, most = int(known.min()), int(known.max())
        require(length > max(most, -1 - least), f"an index is out of range for length {length}")
        places = known.reshape(-1).astype(np.int64)
        if not known.ndim:
            return x.along(axis, least)
        places = places if is_open(length) else places % length
        first, gap = int(places[0]), int(places[1] - places[0]) if places.size > 1 else 1
        if gap and np.all(np.diff(places) == gap) and (first < 0) == (places[-1] < 0):
            return x.narrow(axis, first + length * (first < 0), places.size, gap)
    return taken(x, axis, indices, like_input=True)


@lowering("GatherElements")
def gather_elements(x: Tensor, indices: Tensor, *, axis: int = 0) -> Tensor:
    return picked(x, axis, indices)


def flat_places(shape: Sequence[int], indices: Sequence[Tensor]) -> Tensor:
    """The numbers of the elements of an array of this shape, given their indices on each axis."""
    places = Tensor.constant(0, np.int64)
    for length, index in zip(shape, indices, strict=True):
        places = flat_index(places, length, index)
    return places


def _tuple_places(shape: Sequence[int], indices: Tensor, batch_rank: int = 0) -> Tensor:
    """The same for the tuples along the last axis of the indices."""
    batches = [positions(shape[axis], axis, indices.ndim - 1) for axis in range(batch_rank)]
    given = [indices[..., axis] for axis in range(indices.shape[-1])]
    return flat_places(shape, batches + given).broadcast(indices.shape[:-1])


def _indexed_rank(x: Tensor, indices: Tensor, batch_rank: int = 0) -> int:
    require(batch_rank >= 0, f"batch_dims must not be negative, but is {batch_rank}")
    require_rank(indices, batch_rank + 1, "indices", or_more=True)
    rank = batch_rank + int(indices.shape[-1])
    expectation = f"indices of shape {indices.shape} do not fit data of shape {x.shape}"
    require(rank <= x.ndim, expectation)
    require_equal(x.shape[:batch_rank], indices.shape[:batch_rank], expectation)
    return rank


@lowering("GatherND")
def gather_nd(x: Tensor, indices: Tensor, *, batch_dims: int = 0) -> Tensor:
    rank = _indexed_rank(x, indices, batch_dims)
    rows = reshape(x, (math.prod(x.shape[:rank]), *x.shape[rank:]))
    return taken(rows, 0, _tuple_places(x.shape[:rank], indices, batch_dims))


def _scatter_step(rows: Value, places: Tensor, updates: Value, reduction: str) -> Tensor:
    result, named = (
        Tensor.empty(rows.shape, rows.dtype),
        {"index": places, "updates": dense(updates)},
    )
    return emit("scatter", result, dense(rows), **named, reduction=reduction)


def _scattered_mean(rows: Tensor, places: Tensor, updates: Tensor) -> Value:
    """Integers are rounded down. Their quotients and remainders add up apart, as sums may wrap."""
    is_whole = rows.dtype.kind in "biu"
    dtype = np.dtype(np.int64) if is_whole and rows.dtype != np.uint64 else rows.dtype
    one = Tensor.constant(1, dtype)
    ones = one.broadcast((rows.shape[0], 1)), one.broadcast((places.size, 1))
    counts = _scatter_step(ones[0], places, ones[1], "add")
    if not is_whole:
        return lazy(_scatter_step(rows, places, updates, "add")) / counts
    own = cast(rows, dtype), counts
    given = cast(updates, dtype), taken(counts, 0, places)
    quotients, remainders = (
        _scatter_step(apply(part, *own), places, apply(part, *given), "add")
        for part in ("floor_divide", "remainder")
    )
    return cast(apply("floor_divide", remainders, counts) + quotients, rows.dtype)


def _scattered(x: Tensor, rank: int, places: Tensor, updates: Tensor, reduction: str) -> Tensor:
    """`places` count over the first `rank` axes of x."""
    require_one_dtype(x, updates)
    as_choice(reduction, "reduction", _REDUCTIONS)
    count, width = math.prod(x.shape[:rank]), math.prod(x.shape[rank:])
    rows, updates = reshape(x, (count, width)), reshape(updates, (places.size, width))
    places = dense(reshape(places, [places.size]))
    if reduction == "mean":
        return reshape(_scattered_mean(rows, places, updates), x.shape)
    if reduction == "none" or x.dtype != bool:
        return reshape(_scatter_step(rows, places, updates, reduction), x.shape)
    extreme = "max" if reduction in ("add", "max") else "min"
    levels = _scatter_step(cast(rows, np.uint8), places, cast(updates, np.uint8), extreme)
    return reshape(cast(levels, bool), x.shape)


@lowering("ScatterND")
def scatter_nd(x: Tensor, indices: Tensor, updates: Tensor, *, reduction: str = "none") -> Tensor:
    rank = _indexed_rank(x, indices)
    require_shape(updates, indices.shape[:-1] + x.shape[rank:], "updates")
    places = _tuple_places(x.shape[:rank], indices)
    return _scattered(x, rank, places, updates, reduction)


@lowering("ScatterElements")
def scatter_elements(
    x: Tensor, indices: Tensor, updates: Tensor, *, axis: int = 0, reduction: str = "none"
) -> Tensor:
    require_shape(updates, indices.shape, "updates")
    axis = as_axis(axis, x.ndim)
    require_index_fits(x, axis, indices)
    on_each = [
        indices if a == axis else positions(n, a, x.ndim) for a, n in enumerate(indices.shape)
    ]
    return _scattered(x, x.ndim, flat_places(x.shape, on_each), updates, reduction)


@lowering("TensorScatter")
def tensor_scatter(
    cache: Tensor,
    update: Tensor,
    starts: Tensor | None = None,
    *,
    axis: int = -2,
    mode: str = "linear",
) -> Value:
    axis = as_axis(axis, cache.ndim)
    require_rank(update, cache.ndim, "update")
    length, count = cache.shape[axis], update.shape[axis]
    require_shape(update, (*cache.shape[:axis], count, *cache.shape[axis + 1 :]), "update")
    require(axis and count <= length, f"update {update.shape} does not fit along axis {axis}")
    rank = axis + 1
    along: Value = positions(count, axis, rank)
    if starts:
        require_shape(starts, cache.shape[:1], "write_indices")
        along = lazy(along) + cast(starts[(..., *[None] * axis)], np.int64)
    if as_choice(mode, "mode", ("linear", "circular")) == "circular":
        along = apply("remainder", along, Tensor.constant(length, np.int64))
    rows = reshape(positions(math.prod(cache.shape[:axis])), (*cache.shape[:axis], 1))
    places = flat_index(rows, length, stored(along), may_count_back=False)
    return _scattered(cache, rank, places, update, "none")


@lowering("ReverseSequence")
def reverse_sequence(
    x: Tensor, lengths: Tensor, *, batch_axis: int = 1, time_axis: int = 0
) -> Tensor:
    require_rank(x, 2, or_more=True)
    require({batch_axis, time_axis} == {0, 1}, "batch_axis and time_axis must be 0 and 1")
    require_shape(lengths, [x.shape[batch_axis]], "sequence_lens")
    ends = stored(cast(lengths, np.int64))[(..., *[None] * (x.ndim - 1 - batch_axis))]
    times = positions(x.shape[time_axis], time_axis, x.ndim)
    sources = apply("where", apply("less", times, ends), lazy(ends) - times - 1, times)
    return picked(x, time_axis, stored(sources).broadcast(x.shape))


@lowering("Trilu")
def triangle(x: Tensor, k: Known | None = None, *, upper: int = 1) -> Value:
    require_rank(x, 2, or_more=True)
    edge = 0 if k is None else k.item()
    # The dtype that `where` computes in saves it a cast.
    truth = arithmetic_for([x.dtype], []) if x.dtype.kind in "iuf" else bool
    kept = diagonal_matrix(x.shape[-2:], "at_least" if upper else "at_most", edge, truth)
    return apply("where", kept, x, Tensor.constant(0, x.dtype))


@lowering("OneHot")
def one_hot(indices: Tensor, depth: Lengths, values: Tensor, *, axis: int = -1) -> Value:
    """Negative indices count from the end."""
    require_shape(values, [2], "values")
    axis, count = as_axis(axis, indices.ndim + 1), integers(depth.reshape(()))[0]
    require(count > 0, f"depth must be at least 1, not {count}")
    whole: Value = stored(cast(indices, np.int64))[(slice(None),) * axis + (None,)]
    whole = stored(
        apply(
            "where", apply("less", whole, 0), lazy(whole) + Tensor.constant(count, np.int64), whole
        )
    )
    is_on = apply("equal", whole, positions(count, axis, indices.ndim + 1))
    return where(stored(is_on), values[1], values[0])  # a step has one dtype beside bool
