"""Convolutions and matrix products."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from tflite import Padding

from lite.formats.tflite.operators.dynamic_range import dynamic_convolution, dynamic_product
from lite.formats.tflite.operators.images import TO_NCHW, TO_NHWC, auto_pad
from lite.formats.tflite.table import raw_spelling
from lite.formats.tflite.translation import Translation
from lite.operators.speller import Input
from lite.ops.checks import require
from lite.ops.quantized import Grid

TO_NCDHW, TO_NDHWC = (0, 4, 1, 2, 3), (0, 2, 3, 4, 1)


def real_bias(t: Translation, bias: str, x: str, weights: str) -> str:
    """An integer one counts in the units of the sums, whatever scale the file gives it."""
    of_x, of_weights = t.declared(x).grid, t.declared(weights).grid
    if not bias or t.dtype(bias).kind == "f" or not of_x or not of_weights:
        return bias
    return t.dequantized(bias, Grid(np.asarray(of_x.scale * of_weights.scale), t.like(0, bias)))


def _behind_padding(t: Translation, x: str) -> tuple[str, list[int]]:
    """The image that a PAD with zeros made x of, and ONNX's pads for it. Converters put one
    wherever a convolution's padding is not SAME."""
    inputs = t.operands(x, "PAD")
    widths = t.known(inputs[1]) if len(inputs) == 2 else None
    if not widths or len(widths) != 8 or any(widths[:2] + widths[6:]) or min(widths) < 0:
        return x, []
    before, after = t.declared(inputs[0]).grid, t.declared(x).grid
    is_alike = before.matches(after) if before and after else before is after
    return (inputs[0], widths[2:6:2] + widths[3:6:2]) if is_alike else (x, [])


def _convolved(
    t: Translation,
    x: str,
    weights: str,
    bias: str,
    weight_order: Sequence[int],
    padding: int,
    **attributes: Any,
) -> str:
    x, pads = _behind_padding(t, x) if padding == Padding.VALID else (x, [])
    attributes.update(pads=pads or None, auto_pad="NOTSET" if pads else auto_pad(padding))
    if t.operator.name == "CONV_2D" and (y := dynamic_convolution(t, x, weights, bias, attributes)):
        return t.result(y)
    there, back = (TO_NCHW, TO_NHWC) if len(weight_order) == 4 else (TO_NCDHW, TO_NDHWC)
    operands = t.real(x, there), t.real(weights, weight_order), real_bias(t, bias, x, weights)
    return t.transposed(t.result(t.add("Conv", *operands, **attributes)), back)


def _last_length(t: Translation, x: str) -> int | None:
    return next(reversed(t.declared(x).shape), None)


@raw_spelling("CONV_2D", "DEPTHWISE_CONV_2D")
def convolution(
    t: Translation,
    x: str,
    weights: str,
    bias: str = "",
    *,
    padding: int = 0,
    stride_h: int = 0,
    stride_w: int = 0,
    dilation_h_factor: int = 1,
    dilation_w_factor: int = 1,
    depth_multiplier: int = 0,
) -> str:
    """The weights are OHWI, or for a depthwise one 1HWO."""
    channels, last = _last_length(t, x), _last_length(t, weights) or 0
    if t.operator.name == "CONV_2D":
        order, groups = TO_NCHW, channels // last if channels and last else 1
    else:
        order, groups = (3, 0, 1, 2), channels or last // max(depth_multiplier, 1)
    geometry = {
        "strides": [stride_h, stride_w],
        "dilations": [dilation_h_factor, dilation_w_factor],
    }
    return _convolved(t, x, weights, bias, order, padding, group=groups, **geometry)


@raw_spelling("CONV_3D")
def convolution_3d(
    t: Translation, x: str, weights: str, bias: str = "", *, padding: int = 0
) -> str:
    """The weights are DHWIO."""
    return _convolved(t, x, weights, bias, (4, 3, 0, 1, 2), padding, **_geometry_3d(t))


def _geometry_3d(t: Translation) -> dict[str, list[int]]:
    options = t.operator.options
    return {
        "strides": [options.get(f"stride_{axis}", 0) for axis in "dhw"],
        "dilations": [options.get(f"dilation_{axis}_factor", 1) for axis in "dhw"],
    }


def _cropped(t: Translation, planes: str, full: Input, shape: str, padding: int) -> str:
    """To the result's `shape`. Only SAME cuts from the start: half of what `full` has too many."""
    size = t.add("Slice", t.listed(shape), [1], [-1])
    excess = t.add("Max", t.add("Sub", full, size), [0])
    starts = t.add("Div", excess, [2]) if padding == Padding.SAME else t.add("Sub", size, size)
    axes = list(range(2, t.fixed_shape(shape, 1)[0]))
    return t.add("Slice", planes, starts, t.add("Add", starts, size), axes)


def _full_size(t: Translation, x: str, reach: Sequence[int], strides: Sequence[int]) -> str:
    lengths = t.add("Sub", t.add("Shape", x, start=1, end=-1), [1])
    return t.add("Add", t.add("Mul", lengths, strides), reach)


def _by_phases(
    t: Translation, x: str, weights: str, bias: str, padding: int, strides: Sequence[int]
) -> str:
    """A transposed convolution as one that stays on integers: each place within a stride is a set
    of its outputs. The result is NCHW and quantised, and yet to be cropped."""
    tensor, (down, across) = t.declared(weights), strides
    outputs, height, width, inputs = t.fixed_shape(weights, 4)
    assert tensor.value is not None and tensor.grid
    rows, columns = -(-height // down), -(-width // across)
    scale, zero = (np.broadcast_to(each, outputs) for each in tensor.grid)
    taps = np.empty((outputs, rows * down, columns * across, inputs), zero.dtype)
    taps[...] = zero[:, None, None, None]
    taps[:, :height, :width] = tensor.value
    phases = taps.reshape(outputs, rows, down, columns, across, inputs)[:, ::-1, :, ::-1]
    filters = phases.transpose(2, 4, 0, 5, 1, 3).reshape(-1, inputs, rows, columns)
    grid = Grid(np.tile(scale, down * across), np.tile(zero, down * across))
    offsets = ""
    if bias and (of_x := t.declared(x).grid):
        units = np.tile(np.array(t.constant(bias), t.dtype(bias)), down * across)
        offsets = t.dequantized(units, Grid(of_x.scale * grid.scale, t.like(0, bias)))
    after = [rows - 1, columns - 1]
    if padding == Padding.VALID:  # whose results may pass the full size by less than a stride
        after = [-(-(height - 1) // down), -(-(width - 1) // across)]
    pads = [rows - 1, columns - 1, *after]
    sums = t.add("Conv", t.real(x, TO_NCHW), t.dequantized(filters, grid), offsets, pads=pads)
    pixels = t.add("Reshape", t.transposed(t.result(sums), TO_NHWC), [0, 0, 0, down, -1])
    grown = t.add("Mul", t.add("Shape", pixels, end=3), [1, down, across])
    woven = t.transposed(pixels, (0, 1, 3, 2, 4))
    return t.transposed(t.add("Reshape", woven, t.add("Concat", grown, [outputs], axis=0)), TO_NCHW)


def _deconvolved(
    t: Translation,
    shape: str,
    weights: str,
    x: str,
    bias: str,
    padding: int,
    strides: list[int],
    dilations: list[int],
) -> str:
    """The weights are OHWI, or DHWOI."""
    is_flat = len(strides) == 2
    there, back = (TO_NCHW, TO_NHWC) if is_flat else (TO_NCDHW, TO_NDHWC)
    order = (3, 0, 1, 2) if is_flat else (4, 3, 0, 1, 2)
    lengths = t.fixed_shape(weights, len(order))
    reach = [(lengths[axis] - 1) * gap + 1 for axis, gap in zip(order[2:], dilations, strict=True)]
    require(0 < min(strides) <= max(strides) <= 64, f"strides must be from 1 to 64, not {strides}")
    are_fixed = all(t.declared(each).value is not None for each in (weights, bias) if each)
    if is_flat and are_fixed and t.is_quantized(x) and t.is_quantized(weights):
        planes = _by_phases(t, x, weights, bias, padding, strides)
    else:
        operands = t.real(x, there), t.real(weights, order), real_bias(t, bias, x, weights)
        geometry: dict[str, Any] = {"strides": strides, "dilations": dilations}
        if known := t.known(shape):
            geometry |= {"output_shape": known[1:-1], "auto_pad": auto_pad(padding)}
            return t.transposed(t.result(t.add("ConvTranspose", *operands, **geometry)), back)
        room = [stride - 1 for stride in strides]
        planes = t.result(t.add("ConvTranspose", *operands, output_padding=room, **geometry))
    return t.transposed(_cropped(t, planes, _full_size(t, x, reach, strides), shape, padding), back)


@raw_spelling("TRANSPOSE_CONV")
def transposed_convolution(
    t: Translation,
    shape: str,
    weights: str,
    x: str,
    bias: str = "",
    *,
    padding: int = 0,
    stride_h: int = 0,
    stride_w: int = 0,
) -> str:
    return _deconvolved(t, shape, weights, x, bias, padding, [stride_h, stride_w], [1, 1])


@raw_spelling("CONV_3D_TRANSPOSE")
def transposed_convolution_3d(
    t: Translation, shape: str, weights: str, x: str, bias: str = "", *, padding: int = 0
) -> str:
    return _deconvolved(t, shape, weights, x, bias, padding, **_geometry_3d(t))


@raw_spelling("Convolution2DTransposeBias")
def mediapipe_transposed_convolution(
    t: Translation, x: str, weights: str, bias: str, *, custom_options: Any = ()
) -> str:
    """The options are three int32, in which 1 is SAME."""
    require(len(custom_options) >= 12, "its options must have 12 bytes")
    padding, across, down = np.frombuffer(custom_options[:12].tobytes(), "<i4").tolist()
    strides, excess = [down, across], [0, 0]
    if padding == 1:
        sizes, kernel = t.declared(x).shape[1:3], t.fixed_shape(weights, 4)[1:3]
        require(None not in sizes and min(strides) > 0, "SAME needs a fixed size, and strides")
        axes = zip(sizes, kernel, strides, strict=True)
        excess = [max(k - 1 - ((n or 1) - 1) % stride, 0) for n, k, stride in axes]
    pads = [n // 2 for n in excess] + [n - n // 2 for n in excess]
    operands = t.real(x, TO_NCHW), t.real(weights, (3, 0, 1, 2)), bias
    return t.transposed(t.add("ConvTranspose", *operands, strides=strides, pads=pads), TO_NHWC)


@raw_spelling("FULLY_CONNECTED")
def fully_connected(
    t: Translation,
    x: str,
    weights: str,
    bias: str = "",
    *,
    keep_num_dims: bool = False,
    weights_format: int = 0,
) -> str:
    require(not weights_format, "shuffled weights are unsupported")
    rows = t.real(x)
    if not keep_num_dims:
        depth = t.add("Shape", weights, start=-1)
        rows = t.add("Reshape", rows, t.add("Concat", [-1], depth, axis=0))
    if product := dynamic_product(t, x, rows, weights, 0, bias):
        return t.result(product)
    if t.declared(weights).block_size:  # in the form that keeps them in their blocks
        product = t.add("MatMul", rows, t.transposed(t.real(weights), (1, 0)))
        return t.result(t.add("Add", product, bias) if bias else product)
    return t.result(t.add("Gemm", rows, t.real(weights), real_bias(t, bias, x, weights), transB=1))


def _flipped(t: Translation, x: str, flips: bool) -> str:
    rank = t.rank(x)
    require(not flips or rank > 1, f"{x!r} must be a matrix")
    return t.real(x, [*range(rank - 2), rank - 1, rank - 2] if flips else None)


@raw_spelling("BATCH_MATMUL")
def batch_matmul(
    t: Translation, a: str, b: str, *, adj_x: bool = False, adj_y: bool = False
) -> str:
    rows = _flipped(t, a, adj_x)
    product = dynamic_product(t, a, rows, b, 0 if adj_y else 1)
    return t.result(product or t.add("MatMul", rows, _flipped(t, b, adj_y)))
