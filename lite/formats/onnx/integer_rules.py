"""The rules that regions.py gives to the nodes that it makes.

`grids` are those of the result and then of each input. A product's result may have None, for fp32.
"""

import math
from typing import Any

import numpy as np

from lite.compiler.rules import Known, Rule
from lite.core.graph import Tensor
from lite.formats.onnx.operators.quantized import integer_convolution
from lite.formats.onnx.operators.windows import window_of
from lite.ops.checks import as_axes, require, require_rank
from lite.ops.quantized import (
    Bounds,
    Finish,
    Grid,
    Operand,
    combined,
    looked_up,
    matrix_product,
    pooled_levels,
)
from lite.ops.windows import Window
from lite.program.expressions import reshape


def _require_types(inputs: list[Tensor], grids: list[Grid]) -> None:
    for x, grid in zip(inputs, grids[1:], strict=True):
        require(x.dtype == grid.zero.dtype, f"{x.dtype} has a zero point of {grid.zero.dtype}")


def _constant(*, value: np.ndarray) -> np.ndarray:
    return value


def _lookup(x: Tensor, table: Known, *, grids: list[Grid], rank: int) -> Tensor:
    """Constants of a higher `rank` would have broadcast x."""
    _require_types([x], grids)
    return looked_up(x[(None,) * (rank - x.ndim)], table.ravel())


def _product_parts(
    x: Tensor, weight: Tensor, grids: Any, bias: np.ndarray | None, bounds: Bounds | None
) -> tuple[Operand, Operand, Finish]:
    result, of_x, of_weight = grids
    multipliers = of_x.scale * of_weight.scale
    finish = Finish(
        None if bias is None else Tensor.constant(bias),
        Tensor.constant(multipliers / result.scale if result else multipliers),
        Tensor.constant(result.zero) if result else None,
        bounds,
    )
    zeros = Tensor.constant(of_x.zero), Tensor.constant(of_weight.zero)
    return Operand(x, zeros[0]), Operand(weight, zeros[1]), finish


def _conv(
    x: Tensor, weight: Tensor, *, grids: Any, bias: Any, bounds: Any, **attributes: Any
) -> Tensor:
    return integer_convolution(*_product_parts(x, weight, grids, bias, bounds), **attributes)


def _matmul(a: Tensor, b: Tensor, *, grids: Any, bias: Any, bounds: Any) -> Tensor:
    return matrix_product(*_product_parts(a, b, grids, bias, bounds))


def _gemm(a: Tensor, b: Tensor, *, transA: int = 0, transB: int = 0, **settings: Any) -> Tensor:
    require_rank(a, 2, "A")
    require_rank(b, 2, "B")
    return _matmul(
        a.transpose(1, 0) if transA else a, b.transpose(1, 0) if transB else b, **settings
    )


def _arithmetic(a: Tensor, b: Tensor, *, operator: str, grids: Any, bounds: Bounds) -> Tensor:
    _require_types([a, b], grids)
    return combined(operator, a, b, grids, bounds)


def _average_pool(
    x: Tensor, *, grids: Any, kernel_shape: list[int], count_include_pad: int = 0, **geometry: Any
) -> Tensor:
    _require_types([x], grids)
    mode = "mean_with_padding" if count_include_pad else "mean"
    window = window_of(x, kernel_shape, **geometry)
    return pooled_levels(x.move_axis(1, -1), window, mode, grids).move_axis(-1, 1)


def _mean(x: Tensor, *, grids: Any, axes: list[int] | None = None, keepdims: int = 1) -> Tensor:
    """Without axes it is GlobalAveragePool. The last of the other axes serves as channels."""
    _require_types([x], grids)
    reduced = sorted(as_axes(axes, x.ndim)) if axes else list(range(2, x.ndim))
    kept = [axis for axis in range(x.ndim) if axis not in reduced]
    groups = kept[:-1], reduced, kept[-1:]
    n, taps, channels = (math.prod(x.shape[axis] for axis in group) for group in groups)
    rows = reshape(x.transpose(*(axis for group in groups for axis in group)), (n, taps, channels))
    means = pooled_levels(rows, Window.over((taps,), taps, 1, 0, 1), "mean", grids)
    lengths = [length if axis in kept else 1 for axis, length in enumerate(x.shape)]
    return reshape(means, lengths if keepdims else [x.shape[axis] for axis in kept])


CONSTANT, LOOKUP, ARITHMETIC = Rule(_constant), Rule(_lookup), Rule(_arithmetic)
AVERAGE_POOL, MEAN = Rule(_average_pool), Rule(_mean)
PRODUCTS = {"Conv": Rule(_conv), "Gemm": Rule(_gemm), "MatMul": Rule(_matmul)}
