"""Operators that only rearrange elements."""

import math

import numpy as np

from lite.compiler.rules import IDENTITY, Known, Lengths
from lite.compiler.tracer import require_bearable
from lite.core.graph import Tensor
from lite.core.lengths import clamped, example, is_open, maximum, provably
from lite.operators.arithmetic import as_element, require_one_dtype
from lite.operators.table import lowering, register
from lite.ops import shapes
from lite.ops.checks import (
    as_axes,
    as_axis,
    as_choice,
    as_sizes,
    broadcast_shape,
    require,
    require_equal,
)
from lite.ops.selection import taken
from lite.program.expressions import reshape

_MAX_LISTED = 1 << 16
_PAD_MODES = {"constant": "constant", "reflect": "reflect", "edge": "replicate", "wrap": "circular"}

register("Identity", IDENTITY)


def integers(values: Lengths) -> list[int]:
    require(values.size <= _MAX_LISTED, f"{values.size} numbers are too many for sizes or axes")
    return [value if is_open(value) else int(value) for value in values.reshape(-1).tolist()]


def listed_axes(axes: Known | list[int] | None, rank: int) -> list[int]:
    """In their given order. None is every axis."""
    listed = list(range(rank)) if axes is None else integers(np.asarray(axes))
    as_axes(listed, rank)
    return [axis % rank for axis in listed]


@lowering("Reshape")
def reshape_to(x: Tensor, shape: Lengths, *, allowzero: int = 0) -> Tensor:
    wanted = integers(shape)
    expectation = f"cannot give shape {x.shape} the shape {wanted}"
    lengths = list(wanted)
    for axis, n in enumerate(wanted):
        # An open length that is the axis's own means the same if it is 0.
        is_own = axis < x.ndim and provably(n == x.shape[axis])
        if not (allowzero or is_own) and n == 0:
            require(
                axis < x.ndim,
                f"a 0 in the shape {wanted} stands for an axis that {x.shape} does not have",
            )
            lengths[axis] = x.shape[axis]
    rest = [axis for axis, n in enumerate(lengths) if n == -1]
    if len(rest) == 1:
        others = math.prod(n for axis, n in enumerate(lengths) if axis != rest[0])
        require(others > 0, expectation)
        lengths[rest[0]] = x.size // others
    for n in lengths:
        require(n >= 0, expectation)
    require(math.prod(lengths) == x.size, expectation)
    return reshape(x, lengths)


@lowering("Flatten")
def flatten(x: Tensor, *, axis: int = 1) -> Tensor:
    require(-x.ndim <= axis <= x.ndim, f"axis {axis} is out of range for {x.ndim} axes")
    return reshape(x, [math.prod(x.shape[:axis]), math.prod(x.shape[axis:])])


@lowering("Squeeze")
def squeeze(x: Tensor, axes: Known | None = None) -> Tensor:
    given = [] if axes is None else as_axes(integers(axes), x.ndim)
    listed = given or [a for a, n in enumerate(x.shape) if n == 1]
    expectation = f"axes {listed} of {x.shape} must have length 1"
    require_equal([x.shape[axis] for axis in listed], [1] * len(listed), expectation)
    return x[tuple(0 if axis in listed else slice(None) for axis in range(x.ndim))]


@lowering("Unsqueeze")
def unsqueeze(x: Tensor, axes: Known) -> Tensor:
    rank = x.ndim + axes.size
    listed = as_axes(integers(axes), rank)
    return x[tuple(None if axis in listed else slice(None) for axis in range(rank))]


@lowering("Transpose")
def transpose(x: Tensor, *, perm: list[int] | None = None) -> Tensor:
    order = list(reversed(range(x.ndim))) if perm is None else perm
    require(sorted(order) == list(range(x.ndim)), f"perm {perm} does not fit shape {x.shape}")
    return x.transpose(*order)


@lowering("Concat")
def concat(first: Tensor, *others: Tensor, axis: int) -> Tensor:
    """Exporters give empty inputs any shape."""
    xs = [first, *others]
    xs = [x for x in xs if not x.is_empty] or xs
    if (
        len(
            {(x.ndim, *map(example, x.shape[:axis]), *map(example, x.shape[axis:][1:])) for x in xs}
        )
        > 1
    ):
        xs = [x for x in xs if x.size] or xs
    require_one_dtype(*xs)
    return shapes.joined(xs, axis, like_inputs=True)


@lowering("Split")
def split_into(
    x: Tensor,
    split: Lengths | None = None,
    *,
    axis: int = 0,
    num_outputs: int | None = None,
    output_count: int,
) -> tuple[Tensor, ...]:
    length = x.shape[as_axis(axis, x.ndim)]
    if split is not None and split.size:
        sizes = integers(split)
    else:
        require(num_outputs in (None, output_count), f"num_outputs is not {output_count}")
        size = length // output_count if num_outputs is None else -(-length // output_count)
        sizes = [
            clamped(length - i * size, 0, size) if num_outputs else size
            for i in range(output_count)
        ]
    expectation = f"cannot split the length {length} into {output_count} parts of sizes {sizes}"
    for condition in (len(sizes) == output_count, *(n >= 0 for n in sizes), sum(sizes) == length):
        require(condition, expectation)
    return tuple(shapes.pieces(x, axis, sizes))


@lowering("Expand")
def expand(x: Tensor, shape: Lengths) -> Tensor:
    return x.broadcast(broadcast_shape(x.shape, as_sizes(integers(shape), "the shape")))


@lowering("Tile")
def tile(x: Tensor, repeats: Lengths) -> Tensor:
    counts = as_sizes(integers(repeats), "repeats")
    require(len(counts) == x.ndim, f"repeats must hold {x.ndim} numbers, not {len(counts)}")
    return shapes.repeated(x, list(counts), each_element=False)


@lowering("Pad")
def pad(
    x: Tensor,
    pads: Lengths,
    value: Tensor | None = None,
    axes: Known | None = None,
    *,
    mode: str = "constant",
) -> Tensor:
    """Negative pads crop first."""
    kind = _PAD_MODES[as_choice(mode, "mode", list(_PAD_MODES))]
    listed, amounts = listed_axes(axes, x.ndim), integers(pads)
    require(len(amounts) == 2 * len(listed), f"pads must hold {2 * len(listed)} numbers")
    widths = [(0, 0)] * x.ndim
    for axis, before, after in zip(listed, amounts, amounts[len(listed) :], strict=False):
        total = x.shape[axis] + before + after
        require(total >= 0, f"pads {amounts} crop more than axis {axis} has")
        if before < 0 or after < 0:
            x = x.along(axis, slice(maximum(-before, 0), after if after < 0 else None))
            before = clamped(before, 0, total - x.shape[axis])
            after = total - x.shape[axis] - before
        length, wraps = x.shape[axis], mode == "wrap"
        is_long = (wraps or mode == "reflect") and maximum(before, after) >= maximum(length, 1)
        if is_long and length:  # it goes round more than once
            length, before, after = int(length), int(before), int(after)
            require_bearable([total], np.dtype(np.int64))
            places = np.pad(np.arange(length), (before, after), "wrap" if wraps else "reflect")
            x = taken(x, axis, Tensor.constant(places), like_input=True)
        else:
            widths[axis] = before, after
    filler = as_element(value, x, "the value") if value and value.size else 0
    return shapes.padded(x, widths, kind, filler, like_input=True)


@lowering("DepthToSpace")
def depth_to_space(x: Tensor, *, blocksize: int, mode: str = "DCR") -> Tensor:
    return shapes.spread_out(x, blocksize, mode, x.order)


@lowering("SpaceToDepth")
def space_to_depth(x: Tensor, *, blocksize: int, mode: str = "DCR") -> Tensor:
    return shapes.deepened(x, blocksize, mode, x.order)
