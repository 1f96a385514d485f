"""Quantised operators. `rewrite` joins the first two with what lies between them."""

from typing import Annotated, Any

import numpy as np

from lite.compiler.rules import attribute_types
from lite.core.graph import Tensor
from lite.operators.casts import saturated
from lite.operators.element_types import dtype_of
from lite.operators.table import lowering
from lite.operators.windows import Geometry, Ints, require_weight_shape, window_of
from lite.ops import reductions
from lite.ops.checks import as_axis, require
from lite.ops.quantized import (
    BYTE_TYPES,
    Finish,
    Operand,
    convolved,
    dequantized,
    matrix_product,
    quantized,
)
from lite.ops.shapes import repeated
from lite.program.expressions import Value, apply, cast, lazy, reshape, stored

_FP32 = np.dtype(np.float32)


def _spread(values: Tensor, x: Tensor, axis: int, block_size: int) -> Tensor:
    """A scale or a zero point, in a shape that broadcasts to x."""
    if values.size == 1 and (not block_size or values.ndim <= 1):
        return reshape(values, ())
    axis = as_axis(axis, x.ndim)
    length = x.shape[axis]
    if not block_size:
        require(
            values.shape == (length,),
            f"axis {axis} of {x.shape} needs {length} scales and zero points, not {values.shape}",
        )
        return values[(slice(None), *[None] * (x.ndim - 1 - axis))]
    blocks = (*x.shape[:axis], -(-length // max(block_size, 1)), *x.shape[axis + 1 :])
    require(
        block_size > 0 and values.shape == blocks,
        f"blocks of {block_size} need scales and zero points of shape {blocks}, not {values.shape}",
    )
    counts = [min(block_size, length) if each == axis else 1 for each in range(x.ndim)]
    return repeated(values, counts, each_element=True).along(axis, slice(length))


def _fp32(x: Value) -> Tensor:
    return stored(cast(x, _FP32))


@lowering("QuantizeLinear")
def quantize_linear(
    x: Tensor,
    scale: Tensor,
    zero: Tensor | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    saturate: int = 1,
    precision: int = 0,
) -> Value:
    dtype = dtype_of(output_dtype) if output_dtype else np.dtype(np.uint8)
    require(
        not (zero and output_dtype) or zero.dtype == dtype,
        f"output_dtype {dtype} is not the zero point's",
    )
    division = dtype_of(precision) if precision else scale.dtype
    scale, zero = (
        _spread(each, x, axis, block_size) for each in (scale, zero or Tensor.constant(0, dtype))
    )
    x, scale = _fp32(x), _fp32(scale)
    if division.itemsize == 2:
        quotient = lazy(_fp32(cast(x, division))) / _fp32(cast(scale, division))
        x, scale = _fp32(cast(quotient, division)), Tensor.constant(1, _FP32)
    if zero.dtype in BYTE_TYPES:
        return quantized(x, scale, zero)
    quotient, is_whole = lazy(stored(lazy(x) / scale)), "int" in zero.dtype.name
    levels = (apply("rint", quotient) if is_whole else quotient) + _fp32(zero)
    return cast(saturated(levels, zero.dtype) if is_whole or saturate else levels, zero.dtype)


@lowering("DequantizeLinear")
def dequantize_linear(
    x: Tensor,
    scale: Tensor,
    zero: Tensor | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
) -> Value:
    dtype = dtype_of(output_dtype) if output_dtype else scale.dtype
    require("float" in dtype.name, f"the result must have a floating-point dtype, not {dtype}")
    zero = zero or Tensor.constant(0, x.dtype)
    require(zero.dtype == x.dtype, f"the zero point must be {x.dtype} too, not {zero.dtype}")
    scale, zero = (_spread(each, x, axis, block_size) for each in (_fp32(scale), zero))
    if x.dtype in BYTE_TYPES:
        return cast(dequantized(x, scale, zero), dtype)
    is_centred = zero.value is not None and not zero.value.any()
    return cast((lazy(_fp32(x)) if is_centred else lazy(_fp32(x)) - _fp32(zero)) * scale, dtype)


@lowering("DynamicQuantizeLinear")
def dynamic_quantize_linear(x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    require(x.dtype == _FP32, f"the input must be float32, not {x.dtype}")
    elements = x if x.size else Tensor.constant([0], _FP32)
    low = stored(apply("maximum", -lazy(reductions.min.lower(elements)), 0))
    span = stored(apply("maximum", reductions.max.lower(elements), 0) + low)
    scale = stored(apply("where", apply("equal", span, 0), 1.0, lazy(span) / 255))
    zero = quantized(low, scale, Tensor.constant(0, np.uint8))
    return quantized(x, scale, zero), scale, zero


def _operand(values: Tensor, zero: Tensor | None) -> Operand:
    return Operand(values, zero or Tensor.constant(0, values.dtype))


def _multipliers(x_scale: Tensor, weight_scale: Tensor, scale: Tensor) -> Tensor:
    """Two steps, so that folding rounds as running does."""
    require(scale.size == 1, f"the result must have one scale, not {scale.shape}")
    product = stored(lazy(_fp32(x_scale)) * _fp32(weight_scale))
    return stored(lazy(product) / _fp32(reshape(scale, ())))


def integer_convolution(
    x: Operand,
    weight: Operand,
    finish: Finish,
    *,
    group: int = 1,
    kernel_shape: Ints = None,
    **geometry: Geometry,
) -> Tensor:
    require_weight_shape(x.values, weight.values, 1, group, kernel_shape)
    window = window_of(x.values, weight.values.shape[2:], **geometry)
    image = Operand(x.values.move_axis(1, -1), x.zero)
    return convolved(image, weight, window, group, finish).move_axis(-1, 1)


_Convolution = Annotated[Any, attribute_types(integer_convolution)]


@lowering("ConvInteger")
def conv_integer(
    x: Tensor,
    weight: Tensor,
    x_zero: Tensor | None = None,
    weight_zero: Tensor | None = None,
    **attributes: _Convolution,
) -> Tensor:
    operands = _operand(x, x_zero), _operand(weight, weight_zero)
    return integer_convolution(*operands, Finish(), **attributes)


@lowering("QLinearConv")
def qlinear_conv(
    x: Tensor,
    x_scale: Tensor,
    x_zero: Tensor,
    weight: Tensor,
    weight_scale: Tensor,
    weight_zero: Tensor,
    scale: Tensor,
    zero: Tensor,
    bias: Tensor | None = None,
    **attributes: _Convolution,
) -> Tensor:
    require(x_scale.size == 1, f"the input must have one scale, not {x_scale.shape}")
    if bias:
        require(bias.dtype == np.int32, f"the bias must be int32, not {bias.dtype}")
    finish = Finish(bias, _multipliers(x_scale, weight_scale, scale), zero)
    operands = _operand(x, x_zero), _operand(weight, weight_zero)
    return integer_convolution(*operands, finish, **attributes)


def _by_row(values: Tensor) -> Tensor:
    return values[:, None] if values.ndim == 1 and values.size > 1 else values


@lowering("MatMulInteger")
def matmul_integer(
    a: Tensor, b: Tensor, a_zero: Tensor | None = None, b_zero: Tensor | None = None
) -> Value:
    right = _operand(b, b_zero)
    if not a_zero or a_zero.size == 1:
        return matrix_product(_operand(a, a_zero), right, Finish())
    require(min(a.ndim, b.ndim) > 1, "a zero point for each row needs two matrices")
    ones = Tensor.constant(np.ones((1, a.shape[-1]), a.dtype))
    sums, column_sums = (matrix_product(_operand(x, None), right, Finish()) for x in (a, ones))
    return lazy(sums) - lazy(column_sums) * cast(_by_row(a_zero), np.int32)


@lowering("QLinearMatMul")
def qlinear_matmul(
    a: Tensor,
    a_scale: Tensor,
    a_zero: Tensor,
    b: Tensor,
    b_scale: Tensor,
    b_zero: Tensor,
    scale: Tensor,
    zero: Tensor,
) -> Tensor:
    multipliers = _multipliers(_by_row(a_scale), b_scale, scale)
    if a_scale.size == a_zero.size == 1:
        finish = Finish(None, multipliers, zero)
        return matrix_product(Operand(a, a_zero), Operand(b, b_zero), finish)
    require(zero.dtype in BYTE_TYPES, f"the result cannot be {zero.dtype}")
    scaled = stored(lazy(_fp32(matmul_integer(a, b, a_zero, b_zero))) * multipliers)
    return quantized(scaled, Tensor.constant(1, _FP32), reshape(zero, ()))
