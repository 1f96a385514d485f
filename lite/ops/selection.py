"""Operators that pick elements by index or by position."""

import math
import numbers
from collections.abc import Sequence

import numpy as np

from lite.core.arguments import as_integer
from lite.core.graph import Tensor, emit
from lite.ops.checks import (
    as_axis,
    as_choice,
    as_number,
    as_sizes,
    is_channels_last,
    require,
    require_kind,
    require_rank,
    require_shape,
)
from lite.ops.operator import Operator
from lite.program.expressions import Value, apply, cast, lazy, stored


def _picked(source: Tensor, index: Tensor, order: Sequence[int] | None = None) -> Tensor:
    """`source` has the result's shape, and then the axis to pick along."""
    require_kind(index, "iu")
    require(index.dtype != np.uint64, "index must be signed or have fewer than 64 bits")
    result = Tensor.empty_in_order(source.shape[:-1], source.dtype, order or range(source.ndim - 1))
    require(source.shape[-1] or not result.size, "cannot pick from an axis of length 0")
    indices = index if index.dtype == np.int32 else stored(cast(index, np.int64))
    return emit("gather", result, source, indices.broadcast(result.shape))


def taken(x: Tensor, axis: int, index: Tensor, *, like_input: bool = False) -> Tensor:
    """With `like_input` and one axis of indices, the result lies in memory as x does."""
    shape = (*x.shape[:axis], *index.shape, *x.shape[axis + 1 :], x.shape[axis])
    strides = (*x.strides[:axis], *[0] * index.ndim, *x.strides[axis + 1 :], x.strides[axis])
    order = x.order if like_input and index.ndim == 1 else None
    return _picked(x.restride(shape, strides), index[(..., *[None] * (x.ndim - axis - 1))], order)


@Operator
def index_select(x: Tensor, axis: int, index: Tensor) -> Value:
    """Whole slices along `axis`, which the axes of `index` replace: NumPy's take, ONNX's Gather."""
    return taken(x, as_axis(axis, x.ndim), index)


@Operator
def gather(x: Tensor, axis: int, index: Tensor) -> Value:
    """One element for each index, which replaces its own position on `axis`: PyTorch's gather."""
    axis = as_axis(axis, x.ndim)
    fits = index.ndim == x.ndim and all(
        a == axis or index.shape[a] <= n for a, n in enumerate(x.shape)
    )
    require(
        fits,
        f"index of shape {index.shape} must fit in x's {x.shape} on the other axes; "
        "index_select takes whole slices",
    )
    strides = [0 if a == axis else stride for a, stride in enumerate(x.strides)]
    return _picked(x.restride((*index.shape, x.shape[axis]), (*strides, x.strides[axis])), index)


def _diagonals(rows: int, cols: int, k: int, on_or_above: bool) -> Tensor:
    """A float32 mask. It is constant along diagonals, so one value for each is stored."""
    offsets = np.arange(-rows, cols)
    values = Tensor.constant(offsets >= k if on_or_above else offsets <= k, np.float32)
    return values.restride((rows, cols), (-4, 4), 4 * rows)


@Operator
def tri(rows: int, cols: int | None = None, k: int = 0) -> Value:
    """A float32 matrix with 1 where col <= row + k, else 0."""
    rows, cols = as_sizes((rows, rows if cols is None else cols), "rows and cols")
    return _diagonals(rows, cols, as_integer(k, "k"), on_or_above=False)


def _as_matrices(x: Tensor) -> Tensor:
    require_rank(x, 1, or_more=True)
    return x.broadcast(x.shape * 2) if x.ndim == 1 else x


def _upper(x: Tensor, k: int) -> Value:
    require_kind(x, "biuf")
    return apply(
        "where", _diagonals(x.shape[-2], x.shape[-1], as_integer(k, "k"), on_or_above=True), x, 0
    )


@Operator
def triu(x: Tensor, k: int = 0) -> Value:
    """Zeroes the elements with col < row + k. A vector is first repeated into a square."""
    return _upper(_as_matrices(x), k)


@Operator
def triu_grad(x: Tensor, grad: Tensor, k: int = 0) -> Value:
    """`grad` under the mask of `triu`."""
    require_shape(grad, _as_matrices(x).shape, "grad")
    return _upper(grad, k)


def _resize_axis(
    x: Tensor, axis: int, size: int, step: float, mode: str, align_corners: bool
) -> Tensor:
    """`step` is the distance in the input between neighbours in the result."""
    last, positions = x.shape[axis] - 1, np.arange(size)
    if mode == "nearest":  # PyTorch multiplies in float32, which decides the close cases
        nearest = (positions.astype(np.float32) * np.float32(step)).astype(np.int32)
        return taken(x, axis, Tensor.constant(np.minimum(nearest, last)))
    centres = (
        positions * (last / max(size - 1, 1)) if align_corners else (positions + 0.5) * step - 0.5
    )
    below = np.clip(centres, 0, last).astype(np.int32)
    share = (np.clip(centres, 0, last) - below).reshape(-1, *[1] * (x.ndim - 1 - axis))
    low, high = (
        taken(x, axis, Tensor.constant(index)) for index in (below, np.minimum(below + 1, last))
    )
    weighted = lazy(low) * Tensor.constant(1 - share, x.dtype)
    return stored(apply("multiply_add", high, Tensor.constant(share, x.dtype), weighted))


@Operator
def resize(
    x: Tensor,
    size: int | Sequence[int] | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    layout: str = "NCHW",
) -> Value:
    """PyTorch's interpolate for images, with the modes nearest and bilinear."""
    require_rank(x, 4)
    require((size is None) != (scale_factor is None), "give either size or scale_factor")
    if as_choice(mode, "mode", ("nearest", "bilinear")) == "bilinear":
        require_kind(x, "f")
    axes = (1, 2) if is_channels_last(layout) else (2, 3)
    lengths = [x.shape[axis] for axis in axes]
    if size is None:
        given = (
            [scale_factor] * 2
            if isinstance(scale_factor, numbers.Real)
            else np.ravel(scale_factor or []).tolist()
        )
        factors = [as_number(factor, "scale_factor") for factor in given]
        require(
            len(factors) == 2 and all(0 < f < math.inf for f in factors),
            f"scale_factor must be one or two positive numbers, not {scale_factor}",
        )
        size = [math.floor(n * factor) for n, factor in zip(lengths, factors, strict=True)]
    sizes = as_sizes(size, "size", 2, least=1)
    require(all(lengths), f"x must have a height and a width, not shape {x.shape}")
    steps = (
        [n / wanted for n, wanted in zip(lengths, sizes, strict=True)]
        if scale_factor is None
        else [1 / f for f in factors]
    )
    # Picking along the width is the dearer pass, so it is done on the fewer rows.
    for i in (0, 1) if sizes[0] < lengths[0] else (1, 0):
        if sizes[i] != lengths[i]:
            x = _resize_axis(x, axes[i], sizes[i], steps[i], mode, bool(align_corners))
    return x
