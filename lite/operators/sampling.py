"""Operators that read an image between its pixels, at places that are computed in a run."""

import math

import numpy as np

from lite.core.graph import Tensor, emit
from lite.core.lengths import minimum
from lite.operators.arithmetic import require_one_dtype
from lite.operators.table import lowering
from lite.operators.windows import Ints, bias_or_zeros, require_channels, tap_places, window_of
from lite.ops.checks import as_choice, as_sizes, require, require_kind, require_rank, require_shape
from lite.ops.linear import product
from lite.ops.resampling import blended
from lite.ops.windows import Window
from lite.program.expressions import (
    Value,
    assign,
    cast,
    dense,
    lazy,
    reshape,
    stored,
    with_dense_rows,
)

_TAPS_PER_AXIS = {"nearest": 1, "linear": 2, "cubic": 4}
_AXES = ("depth", "height", "width")
_MAX_LENGTH = 1 << 24
"""Of an image's axis. Up to it, every pixel's place is a float32."""
_MAX_SAMPLES = 1 << 12


def _sampled(x: Tensor, points: Tensor, filter: str, units: str, padding: str) -> Tensor:
    """[N, C, count], for points [N, count, axes of the image]."""
    (images, channels, *size), count = x.shape, points.shape[1]
    for fits in (
        len(size) <= len(_AXES),
        *(n > 0 for n in size),
        *(n <= _MAX_LENGTH for n in size),
    ):
        require(fits, f"cannot sample an image of shape {x.shape}")
    shape = (_TAPS_PER_AXIS[filter] ** len(size), images, count)
    indices, weights = Tensor.empty(shape, np.int32), Tensor.empty(shape, x.dtype)
    lengths = dict(zip(_AXES, (1, 1, *size)[-len(_AXES) :], strict=True))
    method = {"filter": filter, "units": units, "padding": padding}
    emit("grid_taps", indices, points, weights=weights, **lengths, **method)
    pixels = reshape(x, (images, channels, math.prod(size)))
    return blended(pixels, 2, indices[:, :, None], weights[:, :, None], x.dtype)


@lowering("GridSample")
def grid_sample(
    x: Tensor,
    grid: Tensor,
    *,
    mode: str = "linear",
    padding_mode: str = "zeros",
    align_corners: int = 0,
) -> Value:
    require_rank(x, 3, or_more=True)
    require_rank(grid, x.ndim, "the grid")
    require_shape(grid, (x.shape[0], *grid.shape[1:-1], x.ndim - 2), "the grid")
    wide = stored(cast(x, np.promote_types(x.dtype, np.float32)))
    count = math.prod(grid.shape[1:-1])
    points = reshape(cast(grid, wide.dtype), (x.shape[0], count, x.ndim - 2))[..., ::-1]
    padding = as_choice(padding_mode, "padding_mode", ("zeros", "border", "reflection"))
    as_choice(mode, "mode", list(_TAPS_PER_AXIS))
    values = _sampled(wide, points, mode, "corners" if align_corners else "edges", padding)
    return reshape(cast(values, x.dtype), (*x.shape[:2], *grid.shape[1:-1]))


def _moved_taps(shifts: Tensor, window: Window) -> Tensor:
    """Points [images, taps * windows, axes], for `shifts` [images, taps, axes, windows]."""
    images, taps, rank, count = shifts.shape
    points = Tensor.empty((rank, images, taps * count), shifts.dtype)
    shape = (images, *(axis.size for axis in window.axes), *window.counts)
    for number in range(rank):
        places = tap_places(window, number).transpose(*range(rank, 2 * rank), *range(rank))
        usual = cast(places, shifts.dtype)
        assign(reshape(points[number], shape), lazy(reshape(shifts[:, :, number], shape)) + usual)
    return points.move_axis(0, -1)


@lowering("DeformConv")
def deformable_conv(
    x: Tensor,
    weight: Tensor,
    offset: Tensor,
    bias: Tensor | None = None,
    mask: Tensor | None = None,
    *,
    group: int = 1,
    offset_group: int = 1,
    kernel_shape: Ints = None,
    strides: Ints = None,
    dilations: Ints = None,
    pads: Ints = None,
) -> Value:
    require_kind(x, "f")
    require_one_dtype(x, offset, mask)
    require_channels(x, weight, 1, group, kernel_shape)
    window = window_of(x, weight.shape[2:], strides=strides, dilations=dilations, pads=pads)
    (n, channels, *size), outputs = x.shape, weight.shape[0]
    require(offset_group > 0 and channels % offset_group == 0, "offset_group must divide channels")
    require_shape(offset, (n, offset_group * window.taps * len(size), *window.counts), "offset")
    images, count = n * offset_group, math.prod(window.counts)
    points = _moved_taps(reshape(offset, (images, window.taps, len(size), count)), window)
    by_group = reshape(x, (images, channels // offset_group, *size))
    columns: Value = _sampled(by_group, points, "linear", "pixels", "zeros")
    if mask:
        require_shape(mask, (n, offset_group * window.taps, *window.counts), "mask")
        columns = lazy(columns) * reshape(mask, (images, 1, window.taps * count))
    rows, depth = (group, outputs // group), channels // group * window.taps
    sums = product(
        reshape(weight, (*rows, depth)),
        reshape(columns, (n, group, depth, count)),
        reshape(bias_or_zeros(bias, x, outputs), (*rows, 1)),
    )
    return reshape(sums, (n, outputs, *window.counts))


@lowering("RoiAlign")
def roi_align(
    x: Tensor,
    rois: Tensor,
    images: Tensor,
    *,
    mode: str = "avg",
    output_height: int = 1,
    output_width: int = 1,
    sampling_ratio: int = 0,
    spatial_scale: float = 1.0,
    coordinate_transformation_mode: str = "half_pixel",
) -> Tensor:
    """The maximum is that of the weighted corners of the samples, as ONNX's own cases have it."""
    require_rank(x, 4)
    require_kind(x, "f")
    require_rank(images, 1, "batch_indices")
    require_kind(images, "iu")
    require_shape(rois, (images.size, 4), "rois")
    bins = as_sizes((output_height, output_width), "output_height and output_width", least=1)
    require(
        sampling_ratio <= _MAX_SAMPLES,
        f"sampling_ratio may be at most {_MAX_SAMPLES}, not {sampling_ratio}",
    )
    result = Tensor.empty((images.size, *bins, x.shape[1]), x.dtype)
    require(x.size >= minimum(result.size, 1), f"cannot sample an image of shape {x.shape}")
    emit(
        "roi_align",
        result[:, None],
        with_dense_rows(x.move_axis(1, -1))[:, None],
        regions=dense(cast(rois, np.float32)),
        images=dense(cast(images, np.int64)),
        scale=spatial_scale,
        samples=max(sampling_ratio, 0),
        is_centred=coordinate_transformation_mode == "half_pixel",
        takes_max=as_choice(mode, "mode", ("avg", "max")) == "max",
    )
    return result.move_axis(-1, 1)
