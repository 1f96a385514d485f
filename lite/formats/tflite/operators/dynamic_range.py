"""Products of floats with int8 weights. As in LiteRT, each row or image is quantised first."""

import math
from typing import Any

import numpy as np

from lite.compiler.rules import Known, Rule
from lite.core.graph import Tensor
from lite.formats.tflite.translation import Translation
from lite.operators.quantized import integer_convolution
from lite.operators.speller import Input
from lite.ops.checks import require, require_rank
from lite.ops.quantized import Finish, Operand, matrix_product, quantized_rows
from lite.program.expressions import Value, lazy, reshape

_MOST_TERMS = 1 << 16
"""Their sum then fits an int32."""
_NO_OFFSET = np.int8(0)


def _rows_times(x: Tensor, weights: Tensor, scales: Known) -> Value:
    """The zero points differ by row, so their share is taken off behind the product."""
    require_rank(x, 1, or_more=True)
    require(weights.value is not None, "its weights must be constant")
    levels, steps, zeros = quantized_rows(x, x.ndim - 1, np.float32)
    zero = Tensor.constant(_NO_OFFSET)
    finish = Finish(multipliers=Tensor.constant(scales))
    sums = matrix_product(Operand(levels, zero), Operand(weights, zero), finish)
    totals = Tensor.constant(np.asarray(weights.value).sum(0) * scales, np.float32)
    return (lazy(sums) - lazy(zeros) * totals) * steps


def _convolved(x: Tensor, weights: Tensor, scales: Known, *, geometry: Any) -> Value:
    """x and the result have their channels last."""
    require_rank(x, 4)
    levels, steps, zeros = quantized_rows(x, 1, np.int8)
    images = Operand(levels.move_axis(-1, 1), reshape(zeros, x.shape[:1]), is_by_image=True)
    filters = Operand(weights, Tensor.constant(_NO_OFFSET))
    sums = integer_convolution(images, filters, Finish(None, Tensor.constant(scales)), **geometry)
    return lazy(sums.move_axis(1, -1)) * steps


def _scales(t: Translation, x: str, weights: str, rank: int, axis: int) -> np.ndarray | None:
    """Those of dynamic-range weights, whose outputs lie along `axis`."""
    tensor = t.declared(weights)
    grid, value = tensor.grid, tensor.value
    if t.dtype(x) != np.float32 or not grid or value is None or value.dtype != np.int8:
        return None
    if (
        tensor.block_size
        or value.ndim != rank
        or grid.zero.any()
        or (grid.scale.ndim and tensor.grid_axis != axis)
    ):
        return None
    terms = math.prod(n for each, n in enumerate(value.shape) if each != axis)
    return grid.scale if terms <= _MOST_TERMS else None


_RULES = {"DynamicQuantizeMatMul": Rule(_rows_times), "DynamicQuantizeConv": Rule(_convolved)}


def _with_bias(t: Translation, operator: str, bias: str, *inputs: Input, **attributes: Any) -> str:
    [sums] = t.add_node(operator, inputs, attributes, 1, _RULES[operator])
    return t.add("Add", sums, bias) if bias else sums


def dynamic_product(
    t: Translation, x: str, rows: str, weights: str, axis: int, bias: str = ""
) -> str | None:
    """Of `rows`, which come from x, and a matrix whose outputs lie along `axis`."""
    if (scales := _scales(t, x, weights, 2, axis)) is None:
        return None
    matrix = t.transposed(weights, None if axis else (1, 0))
    return _with_bias(t, "DynamicQuantizeMatMul", bias, rows, matrix, scales)


def dynamic_convolution(
    t: Translation, x: str, weights: str, bias: str, geometry: dict[str, Any]
) -> str | None:
    if (scales := _scales(t, x, weights, 4, 0)) is None:
        return None
    filters = t.transposed(weights, (0, 3, 1, 2))
    return _with_bias(t, "DynamicQuantizeConv", bias, x, filters, scales, geometry=geometry)
