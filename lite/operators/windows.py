"""Convolution and its transpose, and the geometry that pooling shares with them."""

import math
from typing import Annotated, Any

import numpy as np

from lite.compiler.rules import attribute_types
from lite.core.graph import Shape, Tensor
from lite.core.lengths import maximum
from lite.operators.arithmetic import require_one_dtype
from lite.operators.indexing import positions
from lite.operators.table import lowering
from lite.ops.checks import (
    as_choice,
    as_sizes,
    refuse_options,
    require,
    require_kind,
    require_rank,
    require_shape,
)
from lite.ops.convolution import convolve
from lite.ops.deconvolution import deconvolve
from lite.ops.selection import arange
from lite.ops.shapes import joined
from lite.ops.windows import Window
from lite.program.expressions import Value, apply, stored

_MAX_PHASES = 1 << 12
"""A transposed convolution takes a step for each position within its strides."""

Ints = list[int] | None
_AUTO_PADS = {"NOTSET": None, "SAME_UPPER": "same", "SAME_LOWER": "same_lower", "VALID": "valid"}


def _named_padding(x: Tensor, auto_pad: str) -> str | None:
    require(3 <= x.ndim <= 5, f"an image must have 3 to 5 axes, not shape {x.shape}")
    return _AUTO_PADS[as_choice(auto_pad or "NOTSET", "auto_pad", list(_AUTO_PADS))]


def window_of(
    x: Tensor,
    kernel_shape: Any,
    *,
    strides: Ints = None,
    dilations: Ints = None,
    pads: Ints = None,
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
) -> Window:
    """VALID is no padding, so ceil_mode adds a window, as in ONNX's shape inference."""
    rank, named = x.ndim - 2, _named_padding(x, auto_pad)
    widths = as_sizes(pads or 0, "pads", 2 * rank)
    size, before, after = x.shape[2:], named or widths[:rank], widths[rank:]
    steps, gaps = strides or 1, dilations or 1
    return Window.over(size, kernel_shape, steps, before, gaps, bool(ceil_mode), after)


PoolGeometry = Annotated[Any, attribute_types(window_of)]
Geometry = Annotated[Any, {k: x for k, x in attribute_types(window_of).items() if k != "ceil_mode"}]


def tap_places(window: Window, number: int) -> Tensor:
    """Where along that axis of the image each tap lies. It broadcasts to [*windows, *kernel]."""
    axis, rank = window.axes[number], len(window.axes)
    starts = positions(window.counts[number], number, 2 * rank, axis.stride)
    within = arange(axis.size, -axis.before, axis.dilation)[(..., *[None] * (rank - 1 - number))]
    return stored(apply("add", starts, within))


def bias_or_zeros(bias: Tensor | None, x: Tensor, outputs: int) -> Tensor:
    bias = bias or Tensor.constant(np.zeros(outputs, x.dtype))
    require_shape(bias, [outputs], "the bias")
    require_one_dtype(x, bias)
    return bias


def require_channels(x: Tensor, weight: Tensor, axis: int, group: int, kernel: Ints) -> None:
    """`axis` is that of the weight's inputs: 1 for those of one group, or 0 for all."""
    require_kind(x, "f")
    require_one_dtype(x, weight)
    require_weight_shape(x, weight, axis, group, kernel)


def require_weight_shape(x: Tensor, weight: Tensor, axis: int, group: int, kernel: Ints) -> None:
    require_rank(x, 3, or_more=True)
    require_rank(weight, x.ndim, "the weight")
    require(
        weight.size and group > 0 and weight.shape[0] % group == 0,
        f"group {group} does not fit the weight {weight.shape}",
    )
    channels = weight.shape[1] * group if axis else weight.shape[0]
    require(
        x.shape[1] == channels,
        f"the weight {weight.shape} needs {channels} channels, not the shape {x.shape}",
    )
    require(
        not kernel or tuple(kernel) == weight.shape[2:],
        f"kernel_shape {kernel} is not that of the weight {weight.shape}",
    )


@lowering("Conv")
def conv(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    group: int = 1,
    kernel_shape: Ints = None,
    **geometry: Geometry,
) -> Tensor:
    require_channels(x, weight, 1, group, kernel_shape)
    window, outputs = window_of(x, weight.shape[2:], **geometry), weight.shape[0]
    result = Tensor.empty((x.shape[0], *window.counts, outputs), x.dtype)
    convolve(result, x.move_axis(1, -1), weight, bias_or_zeros(bias, x, outputs), window, group)
    return result.move_axis(-1, 1)


@lowering("com.microsoft.CausalConvWithState")
def causal_conv(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    past_state: Tensor | None = None,
    *,
    activation: str = "none",
    dilation: int = 1,
    ndim: int = 1,
    channels_last: int = 0,
    state_window: int = 0,
) -> tuple[Value, Tensor]:
    """A depthwise convolution along time. Its state is the inputs that later windows reach."""
    refuse_options(ndim=ndim != 1, channels_last=channels_last, state_window=state_window)
    require(activation in ("none", "silu", "swish"), f"there is no activation {activation!r}")
    require(dilation > 0, f"dilation must be positive, not {dilation}")
    require_rank(x, 3, "the input")
    require_rank(weight, 3, "the weight")
    shape = (*x.shape[:2], (weight.shape[2] - 1) * dilation)
    past = past_state or Tensor.constant(0, x.dtype).broadcast(shape)
    require_shape(past, shape, "past_state")
    line = joined([past.move_axis(1, 2), x.move_axis(1, 2)], 1).move_axis(2, 1)
    y = conv(line, weight, bias, group=x.shape[1], dilations=[dilation])
    state = line.narrow(2, x.shape[2], shape[2])
    return y if activation == "none" else apply("sigmoid", y) * y, state


@lowering("ConvTranspose")
def conv_transpose(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    group: int = 1,
    kernel_shape: Ints = None,
    strides: Ints = None,
    dilations: Ints = None,
    pads: Ints = None,
    auto_pad: str = "NOTSET",
    output_padding: Ints = None,
    output_shape: Ints = None,
) -> Tensor:
    require_channels(x, weight, 0, group, kernel_shape)
    rank, named = x.ndim - 2, _named_padding(x, auto_pad)
    steps = as_sizes(strides or 1, "strides", rank, 1)
    gaps = as_sizes(dilations or 1, "dilations", rank, 1)
    extras = as_sizes(output_padding or 0, "output_padding", rank)
    widths = as_sizes(0 if named else pads or 0, "pads", 2 * rank)
    require(math.prod(steps) <= _MAX_PHASES, f"strides may multiply to at most {_MAX_PHASES}")
    full = [
        (x.shape[2 + i] - 1) * steps[i] + (weight.shape[2 + i] - 1) * gaps[i] + 1 + extras[i]
        for i in range(rank)
    ]
    size: Shape = tuple(full[i] - widths[i] - widths[rank + i] for i in range(rank))
    before = widths[:rank]
    if output_shape or named in ("same", "same_lower"):
        stretched = [length * step for length, step in zip(x.shape[2:], steps, strict=True)]
        size = as_sizes((output_shape or stretched)[-rank:], "output_shape", rank)
        before = tuple(
            (maximum(n - wanted, 0) + (named != "same")) // 2
            for n, wanted in zip(full, size, strict=True)
        )
    for length in (*size, *x.shape[2:]):
        require(length > 0, f"the input {x.shape} gives the size {size}")
    image, bias = x.move_axis(1, -1), bias_or_zeros(bias, x, weight.shape[1] * group)
    return deconvolve(image, weight, bias, size, steps, gaps, before, group).move_axis(-1, 1)
