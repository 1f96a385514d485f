"""Products of floats with int8 weights. As in LiteRT, each row or image is quantised first."""

import math
from typing import Any

import numpy as np

from lite.compiler.rules import Rule
from lite.core.graph import Tensor
from lite.formats.tflite.translation import Translation
from lite.operators.speller import Input
from lite.operators.windows import Geometry, require_weight_shape, window_of
from lite.ops.quantized import dynamic_convolved, dynamic_matrix_product

_MOST_TERMS = 1 << 16
"""Their sum then fits an int32."""


def _convolved(
    x: Tensor, weights: Tensor, scales: Tensor, *, group: int, **geometry: Geometry
) -> Tensor:
    """x and the result have their channels last."""
    planes = x.move_axis(-1, 1)
    require_weight_shape(planes, weights, 1, group, None)
    return dynamic_convolved(
        x, weights, scales, window_of(planes, weights.shape[2:], **geometry), group
    )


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
    return grid.scale if value.size and terms <= _MOST_TERMS else None


_RULES = {
    "DynamicQuantizeMatMul": Rule(dynamic_matrix_product),
    "DynamicQuantizeConv": Rule(_convolved),
}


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
    return _with_bias(t, "DynamicQuantizeConv", bias, x, filters, scales, **geometry)
