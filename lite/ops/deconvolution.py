"""Transposed convolution as ordinary ones, each of which fills every stride-th pixel."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from lite.core.graph import Tensor
from lite.core.lengths import maximum
from lite.ops.checks import as_sizes, from_channels_last, require, require_shape
from lite.ops.convolution import convolution_operands, convolve
from lite.ops.operator import Operator
from lite.ops.windows import Sizes, Window, WindowAxis
from lite.program.expressions import Value, assign, reshape, with_dense_rows


class _Phase(NamedTuple):
    """Along one axis, the results that the same taps of the kernel reach."""

    results: slice
    taps: slice
    first_input: int
    window: WindowAxis


def _phases(
    size: int, kernel: int, stride: int, dilation: int, before: int, inputs: int
) -> list[_Phase]:
    period = stride // math.gcd(stride, dilation)
    phases = []
    for first in range(min(stride, size)):
        taps = [k for k in range(kernel) if (first + before - k * dilation) % stride == 0]
        start = (first + before - taps[-1] * dilation) // stride if taps else 0
        count, gap = (size - first + stride - 1) // stride, period * dilation // stride
        after = maximum(start + count + (len(taps) - 1) * gap - inputs, 0)
        window = WindowAxis(len(taps) * (start < inputs), 1, gap, max(-start, 0), after)
        picked = slice(taps[-1] if taps else 0, None, -period)
        phases.append(_Phase(slice(first, None, stride), picked, max(start, 0), window))
    return phases


def deconvolve(
    image: Tensor,
    weight: Tensor,
    bias: Tensor,
    size: Sequence[int],
    strides: Sequence[int],
    dilations: Sequence[int],
    before: Sequence[int],
    groups: int,
) -> Tensor:
    """The image and the result have their channels last; `weight` is [inputs, outputs, *kernel]."""
    inputs, outputs, *kernel = weight.shape
    image = with_dense_rows(image)
    result = Tensor.empty((image.shape[0], *size, groups * outputs), image.dtype)
    is_fed = weight.value is None
    if is_fed:  # every run then copies the taps, which is quickest in the order that C reads
        order = (*range(2, weight.ndim), 0, 1)
        weight = assign(Tensor.empty_in_order(weight.shape, weight.dtype, order), weight)
    by_group = reshape(weight, (groups, inputs // groups, outputs, *kernel)).move_axis(2, 1)
    axes = map(_phases, size, kernel, strides, dilations, before, image.shape[1:-1])
    for phases in itertools.product(*axes):
        part = result[(slice(None), *(phase.results for phase in phases))]
        window = Window(tuple(phase.window for phase in phases), part.shape[1:-1])
        if not window.taps:
            assign(part, bias)
            continue
        taps = by_group[(..., *(phase.taps for phase in phases))]
        if is_fed and not taps.view(groups * outputs, inputs // groups, window.taps):
            taps = assign(Tensor.empty_in_order(taps.shape, taps.dtype, taps.order), taps)
        source = image[(slice(None), *(slice(phase.first_input, None) for phase in phases))]
        convolve(
            part, source, reshape(taps, (groups * outputs, *taps.shape[2:])), bias, window, groups
        )
    return result


@Operator
def conv_transpose2d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Sizes = 0,
    output_padding: Sizes = 0,
    groups: int = 1,
    dilation: Sizes = 1,
    layout: str = "NCHW",
) -> Value:
    """The transpose of convolution. `weight` is [inputs, outputs / groups, height, width]."""
    image, weight, *biases = convolution_operands(x, weight, bias, groups, layout)
    inputs, group_outputs, *kernel = weight.shape
    _, height, width, channels = image.shape
    require(
        channels == inputs,
        f"weight {weight.shape} needs {inputs} channels, but {layout} {x.shape} has {channels}",
    )
    strides = as_sizes(stride, "stride", 2, least=1)
    dilations = as_sizes(dilation, "dilation", 2, least=1)
    pads, extras = as_sizes(padding, "padding", 2), as_sizes(output_padding, "output_padding", 2)
    require(
        all(extras[i] < max(strides[i], dilations[i]) for i in (0, 1)),
        f"output_padding {extras} must be less than the stride or the dilation",
    )
    size = tuple(
        (length - 1) * strides[i] - 2 * pads[i] + dilations[i] * (kernel[i] - 1) + extras[i] + 1
        for i, length in enumerate((height, width))
    )
    require(
        min(*size, height, width) > 0,
        f"input {x.shape} gives the size {size}, which must be positive",
    )
    outputs = groups * group_outputs
    bias = biases[0] if biases else Tensor.constant([0] * outputs, image.dtype)
    require_shape(bias, [outputs], "bias")
    result = deconvolve(image, weight, bias, size, strides, dilations, pads, groups)
    return from_channels_last(result, layout)
