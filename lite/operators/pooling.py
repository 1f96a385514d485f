"""Pooling, and the operators that put windows back."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from lite.compiler.rules import Known
from lite.core.graph import Tensor
from lite.operators.arithmetic import raised
from lite.operators.indexing import flat_places, picked, positions, scatter_elements
from lite.operators.shapes import integers
from lite.operators.table import lowering
from lite.operators.windows import Ints, PoolGeometry, tap_places, window_of
from lite.ops.checks import as_sizes, require, require_kind, require_rank
from lite.ops.convolution import folded_columns
from lite.ops.pooling import mean_mode, pooled
from lite.ops.quantized import BYTE_TYPES
from lite.ops.reductions import arg_reduced
from lite.ops.selection import taken
from lite.ops.windows import Window
from lite.program.expressions import Value, apply, lazy, reshape, stored


def _pool(x: Value, mode: str, window: Window) -> Tensor:
    if mode != "max" or x.dtype not in BYTE_TYPES:
        require_kind(x, "f")
    return pooled(stored(x).move_axis(1, -1), window, mode).move_axis(-1, 1)


def _pixels_of_taps(window: Window, number: int, length: int) -> Tensor:
    """Along one axis. A tap in the padding stands for the window's first pixel."""
    places, last = tap_places(window, number), Tensor.constant(length - 1, np.int64)
    start = places.narrow(len(window.axes) + number, 0, 1)
    first = apply("maximum", start, apply("remainder", start, window.axes[number].dilation))
    inside = apply("minimum", apply("maximum", places, 0), last)
    return stored(
        apply("where", apply("equal", inside, places), places, apply("minimum", first, last))
    )


def _places_of_maxima(x: Tensor, window: Window, is_column_major: int) -> Value:
    """Counted over the whole of x."""
    n, channels, *size = x.shape
    pixels = [_pixels_of_taps(window, number, length) for number, length in enumerate(size)]
    by_window = math.prod(window.counts), window.taps
    read = told = reshape(flat_places(size, pixels), by_window)
    if is_column_major:
        told = reshape(flat_places(size[::-1], pixels[::-1]), by_window)
    planes = reshape(x, (n * channels, math.prod(size)))
    taps = arg_reduced("max", taken(planes, 1, read), 2, True, False)
    within = picked(told.broadcast((n * channels, *told.shape)), 2, taps)
    flat = lazy(within) + positions(n * channels, 0, 3, math.prod(size))
    return reshape(flat, (n, channels, *window.counts))


@lowering("MaxPool")
def max_pool(
    x: Tensor,
    *,
    kernel_shape: list[int],
    storage_order: int = 0,
    output_count: int,
    **geometry: PoolGeometry,
) -> Any:
    window = window_of(x, kernel_shape, **geometry)
    maxima = _pool(x, "max", window)
    return (maxima, _places_of_maxima(x, window, storage_order)) if output_count > 1 else maxima


@lowering("AveragePool")
def average_pool(
    x: Tensor, *, kernel_shape: list[int], count_include_pad: int = 0, **geometry: PoolGeometry
) -> Tensor:
    window = window_of(x, kernel_shape, **geometry)
    for axis, length, count in zip(window.axes, x.shape[2:], window.counts, strict=True):
        last = (count - 1) * axis.stride + (axis.size - 1) * axis.dilation - axis.before
        require(
            not count_include_pad or axis.dilation == 1 or last < length + axis.after,
            "ONNX and its runtimes disagree on the divisor of a dilated window that ceil_mode "
            "lets reach past the padding, when count_include_pad is set",
        )
    return _pool(x, mean_mode(count_include_pad), window)


@lowering("LpPool")
def lp_pool(x: Tensor, *, kernel_shape: list[int], p: int = 2, **geometry: PoolGeometry) -> Value:
    """The padding is made to hold the last window, so that each mean is of all the taps."""
    require(p > 0, f"p must be positive, not {p}")
    window = window_of(x, kernel_shape, **geometry)
    axes = tuple(axis._replace(after=axis.after + axis.stride - 1) for axis in window.axes)
    means = _pool(raised(apply("abs", x), p), "mean_with_padding", replace(window, axes=axes))
    return raised(lazy(means) * window.taps, 1 / p)


@lowering("MaxUnpool")
def max_unpool(
    x: Tensor,
    indices: Tensor,
    output_shape: Known | None = None,
    *,
    kernel_shape: list[int],
    strides: Ints = None,
    pads: Ints = None,
) -> Tensor:
    require_rank(x, 2 + len(kernel_shape))
    rank = len(kernel_shape)
    steps = as_sizes(strides or 1, "strides", rank, 1)
    widths = as_sizes(pads or 0, "pads", 2 * rank)
    size = [
        (x.shape[2 + i] - 1) * steps[i] + kernel_shape[i] - widths[i] - widths[rank + i]
        for i in range(rank)
    ]
    lengths = [*x.shape[:2], *size] if output_shape is None else integers(output_shape)
    shape = as_sizes(lengths, "shape")
    zeros = Tensor.constant(0, x.dtype).broadcast([math.prod(shape)])
    return reshape(scatter_elements(zeros, reshape(indices, [x.size]), reshape(x, [x.size])), shape)


@lowering("Col2Im")
def columns_to_image(
    columns: Tensor,
    image_shape: Known,
    block_shape: Known,
    *,
    strides: Ints = None,
    dilations: Ints = None,
    pads: Ints = None,
) -> Tensor:
    size, kernel = as_sizes(integers(image_shape), "image_shape", least=1), integers(block_shape)
    require_rank(columns, 3, "the input")
    image = Tensor.empty((1, 1, *size), columns.dtype)
    window = window_of(image, kernel, strides=strides, dilations=dilations, pads=pads)
    return folded_columns(columns, size, window)
