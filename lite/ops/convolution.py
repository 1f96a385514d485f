"""Convolution, and the patch matrices behind it."""

import math

from lite.core.arguments import as_integer
from lite.core.graph import Epilogue, Shape, Tensor, emit
from lite.ops.checks import (
    as_sizes,
    from_channels_last,
    is_channels_last,
    promoted,
    require,
    require_kind,
    require_rank,
    require_shape,
    to_channels_last,
)
from lite.ops.linear import product
from lite.ops.operator import Operator, named_operator
from lite.ops.shapes import padded
from lite.ops.windows import Padding, Sizes, Window, WindowAxis, with_depth
from lite.program.expressions import Value, dense, reshape, with_dense_rows


def convolution_operands(
    x: Tensor, weight: Tensor, bias: Tensor | None, groups: int, layout: str
) -> list[Tensor]:
    """x as NHWC, the weight and any bias, in one dtype."""
    require_rank(x, 4)
    require_rank(weight, 4, "weight")
    require(weight.size, f"weight must not be empty, but has shape {weight.shape}")
    count = as_integer(groups, "groups")
    require(
        count > 0 and weight.shape[0] % count == 0,
        f"groups={count} must divide the first axis of weight {weight.shape}",
    )
    return promoted(to_channels_last(x, layout), weight, *([bias] if bias else []))


def convolve(
    result: Tensor, image: Tensor, weight: Tensor, bias: Tensor, window: Window, groups: int
) -> Tensor:
    """The image and the result have their channels last; `weight` is [outputs, inputs, *kernel]."""
    outputs, inputs = weight.shape[:2]
    is_depthwise = image.shape[-1] == outputs == groups > 1
    by_group = reshape(weight, (1, groups, outputs // groups, inputs, window.taps))
    weights = (
        dense(by_group.transpose(0, 2, 3, 4, 1))
        if is_depthwise
        else by_group.transpose(0, 1, 4, 3, 2)
    )
    emit(
        "depthwise" if is_depthwise else "conv",
        with_depth(result),
        with_depth(with_dense_rows(image)),
        weights=weights,
        bias=reshape(dense(bias), (1, 1, 1, 1, outputs)),
        window=window.in_3d,
        epilogue=Epilogue(),
    )
    return result


@Operator
def conv2d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Padding = 0,
    dilation: Sizes = 1,
    groups: int = 1,
    layout: str = "NCHW",
) -> Value:
    """Convolution. `weight` is [outputs, inputs / groups, height, width] in either layout."""
    image, weight, *biases = convolution_operands(x, weight, bias, groups, layout)
    outputs, inputs, *kernel = weight.shape
    n, *size, channels = image.shape
    require(
        channels == inputs * groups,
        f"weight {weight.shape} in {groups} groups needs {inputs * groups} channels, "
        f"but {layout} input {x.shape} has {channels}",
    )
    bias = biases[0] if biases else Tensor.constant([0] * outputs, image.dtype)
    require_shape(bias, [outputs], "bias")
    window = Window.over(tuple(size), kernel, stride, padding, dilation)

    is_depthwise = channels == outputs == groups
    if (
        all(axis == WindowAxis() for axis in window.axes)
        and not is_channels_last(layout)
        and not is_depthwise
    ):
        planes = reshape(image.move_axis(-1, 1), (n, groups, inputs, math.prod(size)))
        rows = (groups, outputs // groups)
        mixed = product(reshape(weight, (*rows, inputs)), planes, reshape(bias, (*rows, 1)))
        return reshape(mixed, (n, outputs, *size))

    result = Tensor.empty((n, *window.counts, outputs), image.dtype)
    return from_channels_last(convolve(result, image, weight, bias, window, groups), layout)


def folded_columns(columns: Tensor, size: Shape, window: Window) -> Tensor:
    """Columns [n, channels * taps, windows] added up into channels-first images."""
    n, rows, count = columns.shape
    expected = math.prod(window.counts)
    require(
        rows % window.taps == 0 and count == expected,
        f"columns must have shape (N, C * {window.taps}, {expected}), not {columns.shape}",
    )
    channels, flat = rows // window.taps, (1,) * (3 - len(size))
    source = reshape(dense(columns), (n * channels, window.taps, *flat, *window.counts))
    result = emit(
        "col2im",
        Tensor.empty((n * channels, *flat, *size), columns.dtype),
        source,
        window=window.in_3d,
    )
    return reshape(result, (n, channels, *size))


def _unfolding(name: str, rank: int, usual_layout: str, summary: str) -> Operator:
    def lower(
        x: Tensor,
        kernel: Sizes,
        dilation: Sizes = 1,
        padding: Padding = 0,
        stride: Sizes = 1,
        layout: str = usual_layout,
    ) -> Value:
        require_rank(x, rank + 2)
        planes = to_channels_last(x, layout).move_axis(-1, 1)
        window = Window.over(planes.shape[2:], kernel, stride, padding, dilation)
        planes = padded(
            planes, [(0, 0), (0, 0), *((axis.before, axis.after) for axis in window.axes)]
        )
        axes = list(zip(window.axes, planes.strides[2:], strict=True))
        patches = planes.restride(
            (*planes.shape[:2], *(axis.size for axis in window.axes), *window.counts),
            (
                *planes.strides[:2],
                *(axis.dilation * step for axis, step in axes),
                *(axis.stride * step for axis, step in axes),
            ),
        )
        return reshape(
            patches, (planes.shape[0], planes.shape[1] * window.taps, math.prod(window.counts))
        )

    return named_operator(name, summary, lower)


def _folding(name: str, rank: int, usual_layout: str, summary: str) -> Operator:
    def lower(
        columns: Tensor,
        output_size: Sizes,
        kernel: Sizes,
        dilation: Sizes = 1,
        padding: Padding = 0,
        stride: Sizes = 1,
        layout: str = usual_layout,
    ) -> Value:
        require_rank(columns, 3, "columns")
        require_kind(columns, "iuf")
        size = as_sizes(output_size, "output_size", rank, least=1)
        window = Window.over(size, kernel, stride, padding, dilation)
        return from_channels_last(folded_columns(columns, size, window).move_axis(1, -1), layout)

    return named_operator(name, summary, lower)


im2col = _unfolding(
    "im2col", 2, "NCHW", "PyTorch's unfold: [N, C * taps, windows], for an image in either layout."
)
vol2col = _unfolding("vol2col", 3, "NCDHW", "`im2col` for volumes.")
col2im = _folding(
    "col2im", 2, "NCHW", "PyTorch's fold: adds the columns of `im2col` back onto an image."
)
col2vol = _folding("col2vol", 3, "NCDHW", "`col2im` for volumes.")
