"""Operators that pick or replace elements by position."""

import numpy as np

from lite.formats.tflite.table import raw_spelling, spell_each, spelling
from lite.formats.tflite.translation import Translation
from lite.operators.speller import Input, Names
from lite.ops.checks import as_axis, require
from lite.ops.quantized import Grid


def _length(t: Translation, x: str, axis: int) -> str:
    return t.add("Gather", t.add("Shape", x), np.int64(axis))


def counting(t: Translation, count: Input) -> str:
    return t.add("Range", np.int64(0), count, np.int64(1))


@raw_spelling("GATHER")
def gather(t: Translation, x: str, indices: str, *, axis: int = 0, batch_dims: int = 0) -> str:
    if not batch_dims:
        return t.add("Gather", x, indices, axis=axis)
    rank, index_rank = t.rank(x), t.rank(indices)
    axis, batch = as_axis(axis, rank), batch_dims + index_rank * (batch_dims < 0)
    require(0 <= batch <= min(axis, index_rank), f"batch_dims {batch_dims} does not fit its inputs")
    rows = t.transposed(x, [*range(batch), axis, *range(batch, axis), *range(axis + 1, rank)])
    picked = t.add("GatherND", rows, t.add("Unsqueeze", indices, [-1]), batch_dims=batch)
    end = index_rank + axis - batch  # of the axes that lay between the batch and `axis`
    between, rest = range(index_rank, end), range(end, end + rank - axis - 1)
    return t.transposed(picked, [*range(batch), *between, *range(batch, index_rank), *rest])


@raw_spelling("GATHER_ND")
def gather_nd(t: Translation, x: str, indices: str) -> str:
    return t.add("GatherND", x, indices)


@raw_spelling("EMBEDDING_LOOKUP")
def embedding(t: Translation, indices: str, table: str) -> str:
    """A quantised table stays so, and may have a scale for each row."""
    if t.declared(table).block_size:
        return t.add("Gather", t.real(table), indices)
    rows, grid = t.add("Gather", table, indices), t.declared(table).grid
    if not grid or t.dtype(t.outputs[0]).kind != "f":
        return rows
    if not grid.scale.ndim:
        return t.dequantized(rows, grid)
    return t.dequantized(rows, Grid(*(t.add("Gather", x, indices) for x in grid)))  # type: ignore[arg-type]


@raw_spelling("SELECT_V2")
def select(t: Translation, condition: str, a: str, b: str) -> str:
    return t.add("Where", condition, a, b)


@raw_spelling("SELECT")
def select_rows(t: Translation, condition: str, a: str, b: str) -> str:
    """A vector chooses along the first axis."""
    if t.rank(condition) == 1 < t.rank(a):
        condition = t.add("Unsqueeze", condition, list(range(1, t.rank(a))))
    return select(t, condition, a, b)


@raw_spelling("WHERE")
def places_of_truth(t: Translation, condition: str) -> str:
    return t.transposed(t.add("NonZero", condition), (1, 0))


@raw_spelling("UNIQUE")
def unique(t: Translation, x: str) -> Names:
    values, _, places = t.add_node("Unique", [x], {"sorted": 0}, 3)
    return values, t.cast(places, t.dtype(t.outputs[-1]))


@raw_spelling("ONE_HOT")
def one_hot(t: Translation, indices: str, depth: str, on: str, off: str, *, axis: int = 0) -> str:
    """A negative index sets nothing."""
    past = t.cast(t.add("Reshape", depth, []), t.dtype(indices))
    places = t.add("Where", t.add("Less", indices, t.like(0, indices)), past, indices)
    values = t.add("Concat", *(t.add("Reshape", x, [1]) for x in (off, on)), axis=0)
    return t.add("OneHot", places, depth, values, axis=axis)


@raw_spelling("REVERSE_SEQUENCE")
def reverse_sequence(
    t: Translation, x: str, lengths: str, *, seq_dim: int = 0, batch_dim: int = 0
) -> str:
    order = list(dict.fromkeys([seq_dim, batch_dim, *range(t.rank(x))]))
    turned = t.add("ReverseSequence", t.transposed(x, order), lengths)
    return t.transposed(turned, np.argsort(order).tolist())


@raw_spelling("SCATTER_ND")
def scatter(t: Translation, indices: str, updates: str, shape: str) -> str:
    zeros = t.add("Expand", t.like(0, updates), shape)
    reduction = "max" if t.dtype(updates).kind == "b" else "add"
    return t.add("ScatterND", zeros, indices, updates, reduction=reduction)


@raw_spelling("SPARSE_TO_DENSE")
def sparse_to_dense(t: Translation, indices: str, shape: str, values: str, default: str) -> str:
    places = indices if t.rank(indices) == 2 else t.add("Reshape", indices, [-1, 1])
    updates = t.add("Expand", values, t.add("Shape", places, end=1))
    return t.add("ScatterND", t.add("Expand", default, shape), places, updates)


@raw_spelling("DYNAMIC_UPDATE_SLICE")
def update_slice(t: Translation, x: str, update: str, starts: str) -> str:
    """A start moves back until the update fits. Last axes that it fills are moved as rows."""
    whole, part = t.declared(x).shape, t.declared(update).shape
    require(len(whole) == len(part), f"an update of shape {part} does not fit {whole}")
    rank = 1 + max((a for a, n in enumerate(part) if n is None or n != whole[a]), default=0)
    lengths = t.add("Shape", update, end=rank)
    room = t.add("Sub", t.add("Shape", x, end=rank), lengths)
    wanted = t.add("Slice", t.listed(starts), [0], [rank])
    indices = t.add("Min", t.add("Max", wanted, [0]), room)
    for axis, unit in enumerate(np.eye(rank, dtype=np.int64)):
        along = t.add("Reshape", counting(t, _length(t, update, axis)), [-1] + [1] * (rank - axis))
        indices = t.add("Add", indices, t.add("Mul", along, unit))
    return t.add("ScatterND", x, indices, update)


def _on_diagonal(t: Translation, rows: str, columns: str) -> str:
    return t.add("Equal", t.add("Unsqueeze", counting(t, rows), [1]), counting(t, columns))


@raw_spelling("MATRIX_DIAG")
def diagonal_matrix(t: Translation, x: str) -> str:
    side = _length(t, x, -1)
    return t.add("Where", _on_diagonal(t, side, side), t.add("Unsqueeze", x, [-1]), t.like(0, x))


@raw_spelling("MATRIX_SET_DIAG")
def set_diagonal(t: Translation, x: str, diagonal: str) -> str:
    rows = _length(t, x, -2)
    last = t.add("Sub", _length(t, diagonal, -1), np.int64(1))
    by_row = t.add("Gather", diagonal, t.add("Min", counting(t, rows), last), axis=-1)
    mask = _on_diagonal(t, rows, _length(t, x, -1))
    return t.add("Where", mask, t.add("Unsqueeze", by_row, [-1]), x)


def _folded_segments(fold: str, t: Translation, x: str, segments: str, count: Input) -> str:
    """Negative segments go to one more row, which is dropped."""
    dtype = t.dtype(x)
    limits = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
    neutral = {"add": 0, "mul": 1, "max": limits.min, "min": limits.max}[fold]
    rest = t.add("Shape", x, start=t.rank(segments))
    rows = t.add(
        "Expand", t.like(neutral, x), t.add("Concat", t.add("Add", count, [1]), rest, axis=0)
    )
    places = t.add("Unsqueeze", t.add("Max", segments, t.like(-1, segments)), [-1])
    return t.add("Slice", t.add("ScatterND", rows, places, x, reduction=fold), [0], [-1])


def unsorted_segments(fold: str, t: Translation, x: str, segments: str, count: str) -> str:
    return _folded_segments(fold, t, x, segments, t.listed(count))


spell_each(unsorted_segments, UNSORTED_SEGMENT_SUM="add", UNSORTED_SEGMENT_PROD="mul")
spell_each(unsorted_segments, UNSORTED_SEGMENT_MAX="max", UNSORTED_SEGMENT_MIN="min")


@spelling("SEGMENT_SUM")
def segment_sum(t: Translation, x: str, segments: str) -> str:
    count = t.add("Add", t.add("Gather", t.listed(segments), [-1]), [1])
    return _folded_segments("add", t, x, segments, count)
