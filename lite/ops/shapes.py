"""Operators that only rearrange elements. They are views and copies, so any dtype runs in C."""

import itertools
import numbers
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from lite.core.arguments import as_integer, as_integers
from lite.core.graph import Tensor
from lite.core.lengths import hint, is_one, is_open, is_zero
from lite.ops.checks import (
    as_axes,
    as_axis,
    as_choice,
    as_sizes,
    broadcast_shape,
    is_channels_last,
    promoted,
    require,
    require_rank,
    require_shape,
    to_channels_last,
)
from lite.ops.operator import Operator
from lite.program.expressions import Value, assign, reshape


def pieces(x: Tensor, axis: int, sizes: Sequence[int]) -> list[Tensor]:
    """The sizes add up to the axis's length at most."""
    starts = itertools.accumulate(sizes, initial=0)
    return [x.narrow(axis, start, size) for start, size in zip(starts, sizes, strict=False)]


def equal_pieces(x: Tensor, axis: int, count: int) -> list[Tensor]:
    return pieces(x, axis, [x.shape[axis] // count] * count)


def joined(xs: Sequence[Tensor], axis: int, *, like_inputs: bool = False) -> Tensor:
    """With `like_inputs`, the result's axes lie in memory as those of the largest input do."""
    axis = as_axis(axis, xs[0].ndim)
    before, after = xs[0].shape[:axis], xs[0].shape[axis + 1 :]
    for number, x in enumerate(xs):
        require_rank(x, xs[0].ndim, f"input {number}")
        require_shape(x, (*before, x.shape[axis], *after), f"input {number}")
    xs = promoted(*xs, kinds=None)
    sizes = [x.shape[axis] for x in xs]
    shape = (*before, sum(sizes), *after)
    # An open past that is fed is likely to outgrow the rest.
    largest = max(xs, key=lambda x: (is_open(x.shape[axis]) and not x.buffer.writers, hint(x.size)))
    order = largest.order if like_inputs else range(len(shape))
    result = Tensor.empty_in_order(shape, xs[0].dtype, order)
    for piece, x in zip(pieces(result, axis, sizes), xs, strict=True):
        assign(piece, x)
    return result


@Operator
def concat(xs: Sequence[Tensor], axis: int = 0) -> Value:
    """Joins arrays along an axis."""
    return joined(xs, axis)


@Operator
def stack(*xs: Tensor) -> Value:
    """Joins equally shaped arrays along a new first axis."""
    for number, x in enumerate(xs):
        require_shape(x, xs[0].shape, f"input {number}")
    return joined([x[None] for x in xs], 0)


@Operator
def flatten(*xs: Tensor, order: str = "C") -> Value:
    """All elements in one axis. Each input's last index runs fastest ("C"), or its first ("F")."""
    backwards = as_choice(order, "order", ("C", "F")) == "F"
    walked = [
        x.transpose(*reversed(range(x.ndim))) if backwards else x for x in promoted(*xs, kinds=None)
    ]
    result = Tensor.empty([sum(x.size for x in xs)], walked[0].dtype)
    for piece, x in zip(pieces(result, 0, [x.size for x in xs]), walked, strict=True):
        assign(reshape(piece, x.shape), x)
    return result


@Operator
def split(x: Tensor, sections: int | Sequence[int], axis: int = 0) -> list[Tensor]:
    """A list of that many equal pieces, or of pieces of those sizes."""
    length = x.shape[as_axis(axis, x.ndim)]
    if isinstance(sections, numbers.Integral):
        count = int(sections)
        require(
            count > 0 and length % count == 0,
            f"{count} sections must divide the axis of length {length}",
        )
        return equal_pieces(x, axis, count)
    sizes = as_sizes(sections, "sections")
    require(
        sum(sizes) == length, f"sections {list(sizes)} must add up to the axis's length {length}"
    )
    return pieces(x, axis, sizes)


@Operator
def squeeze(x: Tensor, axes: int | Sequence[int] | None = None) -> Value:
    """Drops those of the listed axes, or of all, that have length 1."""
    listed = as_axes(axes, x.ndim) or range(x.ndim)
    return reshape(x, [n for axis, n in enumerate(x.shape) if n != 1 or axis not in listed])


@Operator
def fill(shape: Sequence[int], value: Tensor) -> Value:
    """A constant array with the dtype of `value`."""
    require_rank(value, 0, "value")
    return value.broadcast(as_sizes(shape, "shape"))


@Operator
def tile_to_shape(x: Tensor, shape: Sequence[int]) -> Value:
    """Repeats x up to `shape` by the rules of broadcasting."""
    target = as_sizes(shape, "shape")
    require(
        broadcast_shape(x.shape, target) == target, f"shape {x.shape} does not grow to {target}"
    )
    return x.broadcast(target)


@Operator
def meshgrid(*xs: Tensor, indexing: str = "xy") -> list[Tensor]:
    """One grid for each flattened input; "xy" swaps the first two axes of the "ij" grids."""
    places = list(range(len(xs)))
    if as_choice(indexing, "indexing", ("xy", "ij")) == "xy":
        places[:2] = places[1::-1]
    shape = [xs[place].size for place in places]
    return [
        reshape(x, [x.size] + [1] * (len(xs) - 1 - place)).broadcast(shape)
        for x, place in zip(xs, places, strict=True)
    ]


def _blocks(wide: Tensor, deep: Tensor, block: int, mode: str) -> tuple[Tensor, Tensor]:
    """Views that pair the elements of two NCHW images, the second with `block` times fewer rows."""
    (n, _, h, w), c = deep.shape, wide.shape[1]
    if as_choice(mode, "mode", ("DCR", "CRD")) == "DCR":
        deep = reshape(deep, (n, block, block, c, h, w)).transpose(0, 3, 4, 1, 5, 2)
    else:
        deep = reshape(deep, (n, c, block, block, h, w)).transpose(0, 1, 4, 2, 5, 3)
    return reshape(wide, deep.shape), deep


def _require_blocks(x: Tensor, block: int) -> None:
    require_rank(x, 4)
    require(as_integer(block, "block") > 0, f"block must be at least 1, not {block}")


def deepened(x: Tensor, block: int, mode: str, order: Sequence[int]) -> Tensor:
    """Space to depth, from NCHW to NCHW. The result's axes lie in memory in this order."""
    _require_blocks(x, block)
    n, c, h, w = x.shape
    for length in (h, w):
        require(length % block == 0, f"block {block} must divide the height {h} and the width {w}")
    result = Tensor.empty_in_order((n, c * block**2, h // block, w // block), x.dtype, order)
    assign(*reversed(_blocks(x, result, block, mode)))
    return result


def spread_out(x: Tensor, block: int, mode: str, order: Sequence[int]) -> Tensor:
    """The inverse of `deepened`."""
    _require_blocks(x, block)
    n, c, h, w = x.shape
    require(c % block**2 == 0, f"block {block} squared must divide the {c} channels")
    result = Tensor.empty_in_order((n, c // block**2, h * block, w * block), x.dtype, order)
    assign(*_blocks(result, x, block, mode))
    return result


def _in_layout(move: Callable[..., Tensor], x: Tensor, block: int, layout: str) -> Tensor:
    require_rank(x, 4)
    order = (0, 2, 3, 1) if is_channels_last(layout) else range(4)
    return move(to_channels_last(x, layout).move_axis(-1, 1), block, "DCR", order).transpose(*order)


@Operator
def space_to_depth(x: Tensor, block: int, layout: str = "NCHW") -> Value:
    """Moves each square of `block` pixels into the channels, in ONNX's DCR order."""
    return _in_layout(deepened, x, block, layout)


@Operator
def depth_to_space(x: Tensor, block: int, layout: str = "NCHW") -> Value:
    """The inverse of `space_to_depth`."""
    return _in_layout(spread_out, x, block, layout)


@Operator
def strided_slice(
    x: Tensor,
    begin: Sequence[int],
    end: Sequence[int],
    strides: Sequence[int],
    begin_mask: int = 0,
    ellipsis_mask: int = 0,
    end_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
) -> Value:
    """TensorFlow's slicing: item i comes from position i of the lists and bit i of the masks."""
    lists = [as_integers(values, "begin, end and strides") for values in (begin, end, strides)]
    require(len(set(map(len, lists))) == 1, "begin, end and strides must have one length")
    masks = as_integers(
        (ellipsis_mask, new_axis_mask, shrink_axis_mask, begin_mask, end_mask), "the masks"
    )
    items: list[Any] = []
    for i, (start, stop, step) in enumerate(zip(*lists, strict=True)):
        ellipsis, new_axis, shrinks, open_start, open_stop = (mask >> i & 1 for mask in masks)
        span = slice(None if open_start else start, None if open_stop else stop, step)
        items.append(... if ellipsis else None if new_axis else start if shrinks else span)
    try:
        np.broadcast_to(0, x.shape)[tuple(items)]
    except (IndexError, ValueError) as error:
        require(False, f"cannot slice shape {x.shape}: {error}")
    return x[tuple(items)]


def _margins(body: Tensor, axis: int, before: int, after: int, mode: str) -> tuple[Tensor, Tensor]:
    """The modes are those of `pad`, and "symmetric", whose mirror also shows the edge."""
    length, edge = body.shape[axis], int(mode == "reflect")
    if is_zero(before) and is_zero(after):
        return body.narrow(axis, 0, 0), body.narrow(axis, 0, 0)
    if mode == "replicate":
        require(length > 0, "replicate padding of an axis of length 0 can be at most 0")
        return body.narrow(axis, 0, 1), body.narrow(axis, length - 1, 1)
    for width in (before, after):
        expectation = f"{mode} padding of an axis of length {length} can be at most {length - edge}"
        require(width <= length - edge, expectation)
    around = body if mode == "circular" else body.narrow(axis, length - 1, length, -1)
    return around.narrow(axis, length - edge - before, before), around.narrow(axis, edge, after)


def padded(
    x: Tensor,
    widths: Sequence[tuple[int, int]],
    mode: str = "constant",
    value: Any = 0,
    *,
    like_input: bool = False,
) -> Tensor:
    """`widths` has a pair for every axis, none of them negative. `value` may be a scalar tensor."""
    if all(is_zero(width) for pair in widths for width in pair):
        return x
    shape = [n + sum(pair) for n, pair in zip(x.shape, widths, strict=True)]
    result = Tensor.empty_in_order(shape, x.dtype, x.order if like_input else range(x.ndim))
    bands = [result]  # each is without the margins of one more axis
    for axis, (before, _) in enumerate(widths):
        bands.append(bands[-1].narrow(axis, before, x.shape[axis]))
    assign(bands[-1], x)
    constant = value if isinstance(value, Tensor) else Tensor.constant(value, x.dtype)
    for axis in reversed(range(x.ndim)):  # each takes in the margins of the axes after it
        (before, after), head, tail = widths[axis], constant, constant
        if mode != "constant":
            head, tail = _margins(bands[axis + 1], axis, before, after, mode)
        assign(bands[axis].narrow(axis, 0, before), head)
        assign(bands[axis].narrow(axis, before + x.shape[axis], after), tail)
    return result


@Operator
def pad(x: Tensor, pad: Sequence[int], mode: str = "constant", value: float = 0) -> Value:
    """Pairs of (before, after) from the last axis on; negative ones crop.

    The modes are constant, reflect, replicate and circular.
    """
    as_choice(mode, "mode", ("constant", "reflect", "replicate", "circular"))
    amounts = as_integers(pad, "pad")
    require(
        len(amounts) % 2 == 0 and len(amounts) <= 2 * x.ndim,
        f"pad must hold pairs for at most {x.ndim} axes, not {list(amounts)}",
    )
    given = list(zip(amounts[::2], amounts[1::2], strict=True))
    pairs = [(0, 0)] * (x.ndim - len(given)) + given[::-1]
    try:
        filler = np.array(value, x.dtype).reshape(())
    except (OverflowError, TypeError, ValueError):
        require(False, f"value must be one {x.dtype}, not {value!r}")
    # As in PyTorch, mirrors and edges see the whole axis, while a circle closes after cropping.
    kept = tuple(slice(max(-before, 0), min(after, 0) or None) for before, after in pairs)
    for n, (before, after) in zip(x.shape, pairs, strict=True):
        require(
            n + min(before, 0) + min(after, 0) >= 0,
            f"pad {list(amounts)} crops more than shape {x.shape} has",
        )
    widths = [(max(before, 0), max(after, 0)) for before, after in pairs]
    if mode in ("reflect", "replicate"):
        return padded(x, widths, mode, filler)[kept]
    return padded(x[kept], widths, mode, filler)


def repeated(x: Tensor, counts: list[int], *, each_element: bool) -> Tensor:
    """Repeats each axis as a whole, or each element along it, in one copy."""
    if all(map(is_one, counts)):
        return x
    shape, strides = [], []
    for length, stride, count in zip(x.shape, x.strides, counts, strict=True):
        pair = [(length, stride), (count, 0)] if each_element else [(count, 0), (length, stride)]
        shape += [n for n, _ in pair if not is_one(n)]
        strides += [step for n, step in pair if not is_one(n)]
    grown = [length * count for length, count in zip(x.shape, counts, strict=True)]
    result = Tensor.empty_in_order(grown, x.dtype, x.order)
    assign(reshape(result, shape), x.restride(shape, strides))
    return result
