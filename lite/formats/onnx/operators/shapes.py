"""Operators that make constants, and those that only rearrange elements."""

import math
from typing import Any

import numpy as np

from lite.compiler.rules import IDENTITY, Known
from lite.core.graph import Tensor
from lite.formats.onnx.table import lowering, register
from lite.ops import shapes
from lite.ops.checks import as_axes, as_axis, as_choice, require, require_rank
from lite.ops.selection import taken
from lite.program.expressions import assign, reshape

register("Identity", IDENTITY)


def integers(values: Known) -> list[int]:
    return [int(value) for value in values.reshape(-1)]


@lowering("Constant")
def constant(
    *,
    value: Any = None,
    value_float: Any = None,
    value_floats: Any = None,
    value_int: Any = None,
    value_ints: Any = None,
) -> Any:
    if value is not None:
        return Tensor.weight(value)
    if value_float is not None or value_floats is not None:
        return np.array(value_floats if value_float is None else value_float, np.float32)
    return np.array(value_ints if value_int is None else value_int, np.int64)


@lowering("Shape")
def shape_of(x: Tensor, *, start: int = 0, end: int | None = None) -> np.ndarray:
    return np.array(x.shape[start:end], np.int64)


@lowering("Reshape")
def reshape_to(x: Tensor, shape: Known, *, allowzero: int = 0) -> Tensor:
    wanted = integers(shape)
    lengths = [x.shape[i] if n == 0 and not allowzero else n for i, n in enumerate(wanted)]
    if lengths.count(-1) == 1 and (others := -math.prod(lengths)):
        lengths[lengths.index(-1)] = x.size // others
    require(
        min(lengths, default=0) >= 0 and math.prod(lengths) == x.size,
        f"cannot give shape {x.shape} the shape {wanted}",
    )
    return reshape(x, lengths)


@lowering("Flatten")
def flatten(x: Tensor, *, axis: int = 1) -> Tensor:
    require(-x.ndim <= axis <= x.ndim, f"axis {axis} is out of range for {x.ndim} axes")
    return reshape(x, [math.prod(x.shape[:axis]), math.prod(x.shape[axis:])])


@lowering("Squeeze")
def squeeze(x: Tensor, axes: Known | None = None) -> Tensor:
    listed = (
        [a for a, n in enumerate(x.shape) if n == 1]
        if axes is None
        else as_axes(integers(axes), x.ndim)
    )
    require(all(x.shape[a] == 1 for a in listed), f"axes {listed} of {x.shape} must have length 1")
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
def concat(*xs: Tensor, axis: int) -> Tensor:
    return shapes.joined(xs, axis, like_inputs=True)


@lowering("Slice")
def slice_of(
    x: Tensor, starts: Known, ends: Known, axes: Known | None = None, steps: Known | None = None
) -> Tensor:
    listed = range(starts.size) if axes is None else integers(axes)
    strides = [1] * starts.size if steps is None else integers(steps)
    require(all(strides), "steps must not be 0")
    as_axes(listed, x.ndim)
    for axis, start, end, step in zip(
        listed, integers(starts), integers(ends), strides, strict=True
    ):
        x = x.along(axis, slice(max(start, -x.shape[axis]), end, step))
    return x


@lowering("Gather")
def gather(x: Tensor, indices: Tensor, *, axis: int = 0) -> Tensor:
    """Constant indices that are evenly spaced make a view."""
    axis = as_axis(axis, x.ndim)
    length, known = x.shape[axis], indices.value
    if known is not None and known.size and known.ndim <= 1:
        require(
            -length <= known.min() and known.max() < length,
            f"an index is out of range for length {length}",
        )
        places = known.reshape(-1).astype(np.int64) % length
        if not known.ndim:
            return x.along(axis, int(places[0]))
        gaps = set(np.diff(places).tolist()) or {1}
        if len(gaps) == 1 and (gap := gaps.pop()):
            return x.along(axis, slice(int(places[0]), None, gap)).along(axis, slice(places.size))
    return taken(x, axis, indices, like_input=True)


@lowering("Pad")
def pad(
    x: Tensor,
    pads: Known,
    value: Tensor | float | None = None,
    axes: Known | None = None,
    *,
    mode: str = "constant",
) -> Tensor:
    modes = {"constant": "constant", "reflect": "reflect", "edge": "replicate", "wrap": "circular"}
    kind = modes[as_choice(mode, "mode", list(modes))]
    listed = range(x.ndim) if axes is None else [as_axis(a, x.ndim) for a in integers(axes)]
    require(pads.size == 2 * len(listed), f"pads must hold {2 * len(listed)} numbers")
    widths = [(0, 0)] * x.ndim
    for axis, before, after in zip(listed, *map(integers, pads.reshape(2, -1)), strict=True):
        x = x.along(axis, slice(max(-before, 0), min(after, 0) or None))
        widths[axis] = max(before, 0), max(after, 0)
    filler = reshape(value, ()) if isinstance(value, Tensor) else value or 0
    return shapes.padded(x, widths, kind, filler, like_input=True)


@lowering("DepthToSpace")
def depth_to_space(x: Tensor, *, blocksize: int, mode: str = "DCR") -> Tensor:
    require_rank(x, 4)
    n, deep, h, w = x.shape
    block = blocksize
    require(block > 0 and deep % block**2 == 0, f"blocksize {block} squared must divide {deep}")
    c = deep // block**2
    if as_choice(mode, "mode", ("DCR", "CRD")) == "DCR":
        source = reshape(x, (n, block, block, c, h, w)).transpose(0, 3, 4, 1, 5, 2)
    else:
        source = reshape(x, (n, c, block, block, h, w)).transpose(0, 1, 4, 2, 5, 3)
    result = Tensor.empty_in_order((n, c, h * block, w * block), x.dtype, x.order)
    assign(reshape(result, source.shape), source)
    return result
