"""Convolution and pooling."""

from typing import Any

from lite.core.graph import Shape, Tensor
from lite.formats.onnx.table import lowering
from lite.ops.checks import as_choice, as_sizes, require, require_rank, require_shape
from lite.ops.convolution import convolve
from lite.ops.deconvolution import deconvolve
from lite.ops.pooling import pooled
from lite.ops.windows import Window

Ints = list[int] | None
_AUTO_PADS = {"NOTSET": None, "SAME_UPPER": "same", "SAME_LOWER": "same_lower", "VALID": "valid"}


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
    require_rank(x, 3, or_more=True)
    rank = x.ndim - 2
    named = _AUTO_PADS[as_choice(auto_pad or "NOTSET", "auto_pad", list(_AUTO_PADS))]
    widths = as_sizes(pads or 0, "pads", 2 * rank)
    return Window.over(
        x.shape[2:],
        kernel_shape,
        strides or 1,
        named or widths[:rank],
        dilations or 1,
        bool(ceil_mode) and not named,
        widths[rank:],
    )


def _bias(bias: Tensor | None, x: Tensor, outputs: int) -> Tensor:
    bias = bias or Tensor.constant([0] * outputs, x.dtype)
    require_shape(bias, [outputs], "the bias")
    return bias


def _require_channels(x: Tensor, weight: Tensor, channels: int, group: int, kernel: Ints) -> None:
    require_rank(weight, x.ndim, "the weight")
    require(
        weight.size and group > 0 and weight.shape[0] % group == 0,
        f"group {group} does not fit the weight {weight.shape}",
    )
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
    **geometry: Any,
) -> Tensor:
    _require_channels(x, weight, weight.shape[1] * group, group, kernel_shape)
    window, outputs = window_of(x, weight.shape[2:], **geometry), weight.shape[0]
    result = Tensor.empty((x.shape[0], *window.counts, outputs), x.dtype)
    convolve(result, x.move_axis(1, -1), weight, _bias(bias, x, outputs), window, group)
    return result.move_axis(-1, 1)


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
    _require_channels(x, weight, weight.shape[0], group, kernel_shape)
    rank, named = (
        x.ndim - 2,
        _AUTO_PADS[as_choice(auto_pad or "NOTSET", "auto_pad", list(_AUTO_PADS))],
    )
    steps, gaps = (
        as_sizes(strides or 1, "strides", rank, 1),
        as_sizes(dilations or 1, "dilations", rank, 1),
    )
    extras, widths = (
        as_sizes(output_padding or 0, "output_padding", rank),
        as_sizes(0 if named else pads or 0, "pads", 2 * rank),
    )
    full = [
        (x.shape[2 + i] - 1) * steps[i] + (weight.shape[2 + i] - 1) * gaps[i] + 1 + extras[i]
        for i in range(rank)
    ]
    size: Shape = tuple(full[i] - widths[i] - widths[rank + i] for i in range(rank))
    before = widths[:rank]
    if output_shape or named in ("same", "same_lower"):
        size = tuple(
            output_shape[-rank:]
            if output_shape
            else (x.shape[2 + i] * steps[i] for i in range(rank))
        )
        before = tuple(
            (max(n - wanted, 0) + (named != "same")) // 2
            for n, wanted in zip(full, size, strict=True)
        )
    require(min(*size, *x.shape[2:]) > 0, f"the input {x.shape} gives the size {size}")
    outputs = weight.shape[1] * group
    result = Tensor.empty((x.shape[0], *size, outputs), x.dtype)
    deconvolve(
        result, x.move_axis(1, -1), weight, _bias(bias, x, outputs), steps, gaps, before, group
    )
    return result.move_axis(-1, 1)


def _pool(x: Tensor, mode: str, window: Window) -> Tensor:
    return pooled(x.move_axis(1, -1), window, mode).move_axis(-1, 1)


@lowering("MaxPool")
def max_pool(
    x: Tensor, *, kernel_shape: list[int], storage_order: int = 0, **geometry: Any
) -> Tensor:
    return _pool(x, "max", window_of(x, kernel_shape, **geometry))


@lowering("AveragePool")
def average_pool(
    x: Tensor, *, kernel_shape: list[int], count_include_pad: int = 0, **geometry: Any
) -> Tensor:
    mode = "mean_with_padding" if count_include_pad else "mean"
    return _pool(x, mode, window_of(x, kernel_shape, **geometry))
