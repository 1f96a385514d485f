"""Transposed convolution as ordinary ones, each of which fills every stride-th pixel."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from lite.core.graph import Tensor
from lite.ops.convolution import convolve
from lite.ops.windows import Window, WindowAxis
from lite.program.expressions import assign, reshape, with_dense_rows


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
        count, gap = len(range(first, size, stride)), period * dilation // stride
        after = max(start + count + (len(taps) - 1) * gap - inputs, 0)
        window = WindowAxis(len(taps) * (start < inputs), 1, gap, max(-start, 0), after)
        picked = slice(taps[-1] if taps else 0, None, -period)
        phases.append(_Phase(slice(first, None, stride), picked, max(start, 0), window))
    return phases


def deconvolve(
    result: Tensor,
    image: Tensor,
    weight: Tensor,
    bias: Tensor,
    strides: Sequence[int],
    dilations: Sequence[int],
    before: Sequence[int],
    groups: int,
) -> None:
    """The image and the result have their channels last; `weight` is [inputs, outputs, *kernel]."""
    inputs, outputs, *kernel = weight.shape
    image = with_dense_rows(image)
    by_group = reshape(weight, (groups, inputs // groups, outputs, *kernel)).move_axis(2, 1)
    axes = map(_phases, result.shape[1:-1], kernel, strides, dilations, before, image.shape[1:-1])
    for phases in itertools.product(*axes):
        part = result[(slice(None), *(phase.results for phase in phases))]
        window = Window(tuple(phase.window for phase in phases), part.shape[1:-1])
        if not window.taps:
            assign(part, bias)
            continue
        taps = by_group[(..., *(phase.taps for phase in phases))]
        source = image[(slice(None), *(slice(phase.first_input, None) for phase in phases))]
        convolve(
            part, source, reshape(taps, (groups * outputs, *taps.shape[2:])), bias, window, groups
        )
