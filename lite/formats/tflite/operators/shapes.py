"""Operators that only rearrange elements, and so move quantised ones as they are."""

import math
from collections.abc import Sequence

import numpy as np
from tflite import MirrorPadMode

from lite.compiler.rules import Known, Lengths, Rule
from lite.core.graph import Tensor
from lite.formats.tflite.schema import MAX_RANK
from lite.formats.tflite.table import raw_spelling
from lite.formats.tflite.translation import Translation
from lite.operators.shapes import integers
from lite.operators.speller import Input, Names
from lite.ops.checks import require
from lite.ops.shapes import padded
from lite.program.expressions import reshape

_FAR = 1 << 62
"""Past either end of any axis."""


@raw_spelling("RESHAPE")
def reshape_to(t: Translation, x: str, shape: str = "", *, new_shape: Sequence[int] = ()) -> str:
    """Old files have the shape among the options, where [0] is a scalar's."""
    is_fed = shape and (t.rank(shape) == 1 or not new_shape)
    lengths = shape if is_fed else [] if new_shape == [0] else new_shape
    return t.add("Reshape", x, lengths, allowzero=1)


@raw_spelling("SQUEEZE")
def squeeze(t: Translation, x: str, *, squeeze_dims: Sequence[int] = ()) -> str:
    return t.add("Squeeze", x, sorted({axis + t.rank(x) * (axis < 0) for axis in squeeze_dims}))


@raw_spelling("EXPAND_DIMS")
def expand_dims(t: Translation, x: str, axis: str) -> str:
    return t.add("Unsqueeze", x, t.listed(axis))


def _transposed(x: Tensor, order: Known) -> Tensor:
    axes = [axis + x.ndim * (axis < 0) for axis in integers(order)]
    require(sorted(axes) == list(range(x.ndim)), f"the order {axes} does not fit shape {x.shape}")
    return x.transpose(*axes)


@raw_spelling("TRANSPOSE")
def transpose(t: Translation, x: str, order: str) -> str:
    if (axes := t.known(order)) is None:
        return t.add_own(Rule(_transposed), x, order)[0]
    return t.transposed(x, [axis + len(axes) * (axis < 0) for axis in axes])


@raw_spelling("CONCATENATION")
def concatenate(t: Translation, *xs: str, axis: int = 0, fused_activation_function: int = 0) -> str:
    if t.keeps_grid(*xs) and not fused_activation_function:
        return t.add("Concat", *xs, axis=axis)
    return t.result(t.add("Concat", *map(t.real, xs), axis=axis))


@raw_spelling("PACK")
def pack(t: Translation, *xs: str, axis: int = 0) -> str:
    return t.add("Concat", *(t.add("Unsqueeze", x, [axis]) for x in xs), axis=axis)


@raw_spelling("UNPACK")
def unpack(t: Translation, x: str, *, axis: int = 0) -> Names:
    return tuple(t.add("Squeeze", y, [axis]) for y in t.add_node("Split", [x], {"axis": axis}))


@raw_spelling("SPLIT")
def split(t: Translation, axis: str, x: str) -> Names:
    return t.add_node("Split", [x], {"axis": t.integer(axis)})


@raw_spelling("SPLIT_V")
def split_by_sizes(t: Translation, x: str, sizes: str, axis: str) -> Names:
    """A size of -1 is what the others leave."""
    along, listed = t.integer(axis), t.listed(sizes)
    if -1 in (t.known(sizes) or [-1]):
        length = t.add("Gather", t.add("Shape", x), [along])
        rest = t.add("Sub", length, t.add("Add", t.add("ReduceSum", listed), [1]))
        listed = t.add("Where", t.add("Less", listed, [0]), rest, listed)
    return t.add_node("Split", [x, listed], {"axis": along})


@raw_spelling("SLICE")
def slice_of(t: Translation, x: str, begin: str, size: str) -> str:
    """A size of -1 reaches to the end."""
    starts, sizes = t.listed(begin), t.listed(size)
    is_open = t.add("Less", sizes, [0])
    return t.add("Slice", x, starts, t.add("Where", is_open, [_FAR], t.add("Add", starts, sizes)))


def _picked(t: Translation, vector: Input, places: Sequence[int], others: dict[int, int]) -> Input:
    """Items of an int64 vector, unless `others` has one for that place."""
    if isinstance(vector, list):
        return [(dict(enumerate(vector)) | others)[i] for i in places]
    joined = t.add("Concat", vector, list(others.values()), axis=0) if others else vector
    moved = dict(zip(others, range(-len(others), 0), strict=True))
    return t.add("Gather", joined, [moved.get(i, i) for i in places])


@raw_spelling("STRIDED_SLICE")
def strided_slice(
    t: Translation,
    x: str,
    begin: str,
    end: str,
    strides: str,
    *,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
    offset: bool = False,
) -> str:
    """Item i of the vectors goes with bit i of the masks. With `offset`, `end` is a length."""
    steps, starts, ends = t.constant(strides), t.listed(begin), t.listed(end)
    count = len(steps)
    require(
        count <= MAX_RANK and all(isinstance(v, str) or len(v) == count for v in (starts, ends)),  # type: ignore[arg-type]
        "begin, end and strides must have one length",
    )
    if offset:
        ends = t.add("Add", starts, ends)

    def items(mask: int) -> list[int]:
        return [i for i in range(count) if mask >> i & 1]

    def axes(places: Sequence[int]) -> list[int]:
        """Those behind an ellipsis count from the end."""
        return [i - count * bool(ellipsis_mask % (1 << i)) for i in places]

    if added := items(new_axis_mask & ~ellipsis_mask):
        x = t.add("Unsqueeze", x, axes(added))
    is_plain = ~(ellipsis_mask | new_axis_mask)
    firsts = {i: 0 if steps[i] > 0 else -1 for i in items(begin_mask)}
    lasts = {i: _FAR if steps[i] > 0 else -_FAR for i in items(end_mask)}
    spans = items(is_plain & ~shrink_axis_mask)
    if spans := [i for i in spans if not (i in firsts and i in lasts and steps[i] == 1)]:
        bounds = _picked(t, starts, spans, firsts), _picked(t, ends, spans, lasts)
        x = t.add("Slice", x, *bounds, axes(spans), [steps[i] for i in spans])
    dropped = items(is_plain & shrink_axis_mask)
    for axis, i in sorted(zip(axes(dropped), dropped, strict=True), key=lambda a: -abs(a[0])):
        index = t.add("Squeeze", _picked(t, starts, [i], firsts))
        x = t.add("Gather", x, index, axis=axis)
    return x


@raw_spelling("REVERSE_V2")
def reverse(t: Translation, x: str, axes: str) -> str:
    listed = t.constant(axes)
    return t.add("Slice", x, [-1] * len(listed), [-_FAR] * len(listed), listed, [-1] * len(listed))


@raw_spelling("TILE")
def tile(t: Translation, x: str, repeats: str) -> str:
    return t.add("Tile", x, repeats)


@raw_spelling("BROADCAST_TO")
def broadcast(t: Translation, x: str, shape: str) -> str:
    return t.add("Expand", x, shape)


@raw_spelling("FILL")
def fill(t: Translation, shape: str, value: str) -> str:
    return t.add("Expand", value, shape)


@raw_spelling("ZEROS_LIKE")
def zeros_like(t: Translation, x: str) -> str:
    return t.add("Expand", t.zero(t.outputs[0]), t.add("Shape", x))


@raw_spelling("BROADCAST_ARGS")
def broadcast_shapes(t: Translation, a: str, b: str) -> str:
    return shape_of(t, t.add("Expand", t.add("Expand", np.bool_(0), a), b))


@raw_spelling("SHAPE")
def shape_of(t: Translation, x: str) -> str:
    return t.cast(t.add("Shape", x))


@raw_spelling("RANK")
def rank_of(t: Translation, x: str) -> str:
    return t.cast(t.add("Size", t.add("Shape", x)))


@raw_spelling("RANGE")
def range_of(t: Translation, start: str, limit: str, delta: str) -> str:
    return t.add("Range", start, limit, delta)


@raw_spelling("PAD", "PADV2")
def pad(t: Translation, x: str, widths: str, value: str = "") -> str:
    filler = value or t.zero(t.outputs[0])
    return t.add("Pad", x, t.transposed(widths, (1, 0)), filler)


def _pairs(values: Lengths, count: int) -> list[tuple[int, int]]:
    flat = integers(values)
    require(len(flat) == 2 * count, f"it needs {count} pairs of sizes, not {len(flat)} sizes")
    for size in flat:
        require(size >= 0, "its sizes must not be negative")
    return list(zip(flat[::2], flat[1::2], strict=True))


def _mirrored_with_edge(x: Tensor, widths: Known) -> Tensor:
    return padded(x, _pairs(widths, x.ndim), "symmetric", like_input=True)


@raw_spelling("MIRROR_PAD")
def mirror_pad(t: Translation, x: str, widths: str, *, mode: int = 0) -> str:
    if mode == MirrorPadMode.SYMMETRIC:
        return t.add_own(Rule(_mirrored_with_edge), x, widths)[0]
    return t.add("Pad", x, t.transposed(widths, (1, 0)), mode="reflect")


def _block_of(x: Tensor, block: Known) -> list[int]:
    sizes = integers(block)
    require(0 < len(sizes) < x.ndim and min(sizes) > 0, f"blocks {sizes} do not fit {x.shape}")
    return sizes


def _to_batch(x: Tensor, block: Known, widths: Lengths, filler: Tensor) -> Tensor:
    sizes = _block_of(x, block)
    count, rest = len(sizes), x.shape[1 + len(sizes) :]
    x = padded(x, [(0, 0), *_pairs(widths, count), *[(0, 0)] * len(rest)], value=filler)
    pairs = [(n // size, size) for n, size in zip(x.shape[1:], sizes, strict=False)]
    cut = [x.shape[0], *(n for pair in pairs for n in pair), math.prod(rest)]
    require(math.prod(cut) == x.size, f"blocks {sizes} do not divide the shape {x.shape}")
    moved = reshape(x, cut).transpose(*range(2, 2 * count + 1, 2), 0, *range(1, len(cut), 2))
    return reshape(moved, [x.shape[0] * math.prod(sizes), *(n for n, _ in pairs), *rest])


def _from_batch(x: Tensor, block: Known, crops: Lengths) -> Tensor:
    sizes = _block_of(x, block)
    count, batch = len(sizes), x.shape[0] // math.prod(sizes)
    require(batch * math.prod(sizes) == x.shape[0], f"blocks {sizes} do not divide the batch")
    lengths, rest = x.shape[1 : 1 + count], x.shape[1 + count :]
    woven = (axis for i in range(count) for axis in (count + 1 + i, i))
    cut = reshape(x, [*sizes, batch, *lengths, math.prod(rest)])
    grown = [n * size for n, size in zip(lengths, sizes, strict=True)]
    whole = reshape(cut.transpose(count, *woven, 2 * count + 1), [batch, *grown, *rest])
    kept = (
        slice(before, n - after)
        for n, (before, after) in zip(grown, _pairs(crops, count), strict=True)
    )
    return whole[(slice(None), *kept)]


@raw_spelling("SPACE_TO_BATCH_ND")
def space_to_batch(t: Translation, x: str, block: str, widths: str) -> Names:
    return t.add_own(Rule(_to_batch), x, block, widths, t.zero(t.outputs[0]))


@raw_spelling("BATCH_TO_SPACE_ND")
def batch_to_space(t: Translation, x: str, block: str, crops: str) -> Names:
    return t.add_own(Rule(_from_batch), x, block, crops)
