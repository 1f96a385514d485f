"""The rules that regions.py gives to the nodes that it makes."""

import math
from typing import Any, NamedTuple

import numpy as np

from lite.compiler.rules import Known, Rule
from lite.core.graph import Tensor
from lite.operators.linear import gemm_operands, matmul
from lite.operators.quantized import dequantize_linear, integer_convolution
from lite.operators.reductions import mean
from lite.operators.windows import Ints, conv, window_of
from lite.ops.checks import as_axes, require, require_rank
from lite.ops.pooling import mean_mode, pooled
from lite.ops.quantized import (
    Bounds,
    Finish,
    Grid,
    Operand,
    all_bytes,
    combined,
    looked_up,
    matrix_product,
    pooled_levels,
    quantized,
    whole_range,
)
from lite.ops.reductions import reduced_shape
from lite.ops.windows import Window
from lite.program.expressions import Value, lazy, reshape, stored

_LARGEST_SUM = 2**31 - 1
_FP32_NOISE = 2.0**-22
"""Relative. A bias's scale is a product of two others, and quantisers round it differently."""


class Product(NamedTuple):
    """The grids of a convolution or a matrix product, and what it does with its sums."""

    x: Grid
    weight: Grid
    bias: np.ndarray | None
    result: Grid | None = None
    """None is fp32."""
    bounds: Bounds | None = None


def _require_type(x: Tensor, grid: Grid) -> None:
    require(x.dtype == grid.zero.dtype, f"{x.dtype} has a zero point of {grid.zero.dtype}")


def _lookup(x: Tensor, table: Known, *, source: Grid, rank: int) -> Tensor:
    """Constants of a higher `rank` would have broadcast x."""
    _require_type(x, source)
    return looked_up(x[(None,) * (rank - x.ndim)], table.ravel())


def _floats(x: Tensor, grid: Grid, axis: int = 0) -> Tensor:
    return stored(dequantize_linear(x, *map(Tensor.constant, grid), axis=axis))


def _within(levels: Tensor, bounds: Bounds | None) -> Tensor:
    return looked_up(levels, all_bytes(levels.dtype).clip(*bounds)) if bounds else levels


def _on_grid(x: Value, grid: Grid | None, bounds: Bounds | None) -> Value:
    """For results whose sums might not fit an int32, and so were computed in fp32."""
    return _within(quantized(stored(x), *map(Tensor.constant, grid)), bounds) if grid else x


def _reach(grid: Grid) -> int:
    """How far an integer can lie from its zero point."""
    low, high = whole_range(grid.zero.dtype)
    return max(int(grid.zero.max()) - low, high - int(grid.zero.min()))


def _room(weight: Tensor, product: Product, axis: int, summed: tuple[int, ...]) -> int:
    """What the sums leave of an int32, whatever the input. The weight's grid runs along `axis`."""
    largest = _reach(product.weight) * math.prod(weight.shape[a] for a in summed)
    if _reach(product.x) * largest > _LARGEST_SUM and weight.value is not None:
        zeros = product.weight.zero.reshape(-1, *[1] * (weight.ndim - 1 - axis))
        distances = np.subtract(weight.value, zeros, dtype=np.int16)
        largest = int(np.abs(distances, out=distances).sum(summed, np.int64).max())
    return _LARGEST_SUM - _reach(product.x) * largest


def _bias_for_kernel(bias: np.ndarray, product: Product, room: int) -> Tensor:
    """int32 if it is a whole number of the sums' units, and fits. Any other is not rounded."""
    units = bias / (product.x.scale * product.weight.scale)
    whole = np.rint(units)
    if np.allclose(units, whole, rtol=_FP32_NOISE, atol=0) and np.all(abs(whole) <= room):
        return Tensor.constant(whole, np.int32)
    return Tensor.constant(bias / product.result.scale if product.result else bias, np.float32)


def _parts(
    x: Tensor, weight: Tensor, product: Product, room: int
) -> tuple[Operand, Operand, Finish]:
    multipliers, result = product.x.scale * product.weight.scale, product.result
    finish = Finish(
        None if product.bias is None else _bias_for_kernel(product.bias, product, room),
        Tensor.constant(multipliers / result.scale if result else multipliers),
        Tensor.constant(result.zero) if result else None,
        product.bounds,
    )
    x_zero, weight_zero = Tensor.constant(product.x.zero), Tensor.constant(product.weight.zero)
    return Operand(x, x_zero), Operand(weight, weight_zero), finish


def _conv(x: Tensor, weight: Tensor, *, product: Product, **attributes: Any) -> Value:
    if (room := _room(weight, product, 0, tuple(range(1, weight.ndim)))) >= 0:
        return integer_convolution(*_parts(x, weight, product, room), **attributes)
    offsets = None if product.bias is None else Tensor.constant(product.bias, np.float32)
    sums = conv(_floats(x, product.x), _floats(weight, product.weight), offsets, **attributes)
    return _on_grid(sums, product.result, product.bounds)


def _matmul(a: Tensor, b: Tensor, *, product: Product) -> Value:
    require_rank(b, 1, "B", or_more=True)
    if (room := _room(b, product, b.ndim - 1, (max(b.ndim - 2, 0),))) >= 0 and b.size:
        return matrix_product(*_parts(a, b, product, room))
    sums = matmul(_floats(a, product.x), _floats(b, product.weight, -1))
    total = sums if product.bias is None else lazy(sums) + Tensor.constant(product.bias, np.float32)
    return _on_grid(total, product.result, product.bounds)


def _gemm(a: Tensor, b: Tensor, *, product: Product, transA: int = 0, transB: int = 0) -> Value:
    return _matmul(*gemm_operands(a, b, transA, transB), product=product)


def _arithmetic(
    a: Tensor, b: Tensor, *, operator: str, result: Grid, source: Grid, other: Grid, bounds: Bounds
) -> Tensor:
    _require_type(a, source)
    _require_type(b, other)
    return combined(operator, a, b, [result, source, other], bounds)


def _average_pool(
    x: Tensor,
    *,
    result: Grid,
    source: Grid,
    bounds: Bounds,
    count_include_pad: int = 0,
    **geometry: Any,
) -> Value:
    _require_type(x, source)
    mode = mean_mode(count_include_pad)
    window, image = window_of(x, **geometry), x.move_axis(1, -1)
    if window.taps * _reach(source) > _LARGEST_SUM:
        return _on_grid(
            pooled(_floats(image, source), window, mode).move_axis(-1, 1), result, bounds
        )
    return _within(pooled_levels(image, window, mode, [result, source]), bounds).move_axis(-1, 1)


def _mean(
    x: Tensor, *, result: Grid, source: Grid, bounds: Bounds, axes: Ints = None, keepdims: int = 1
) -> Value:
    """Without axes it is GlobalAveragePool. The last of the other axes serves as channels."""
    _require_type(x, source)
    reduced = as_axes(axes, x.ndim) if axes else list(range(2, x.ndim))
    kept = [axis for axis in range(x.ndim) if axis not in reduced]
    groups = kept[:-1], reduced, kept[-1:]
    n, taps, channels = (math.prod(x.shape[axis] for axis in group) for group in groups)
    if not 0 < taps * _reach(source) <= _LARGEST_SUM:
        return _on_grid(mean(_floats(x, source), reduced, bool(keepdims)), result, bounds)
    rows = reshape(x.transpose(*(axis for group in groups for axis in group)), (n, taps, channels))
    means = pooled_levels(rows, Window.over((taps,), taps, 1, 0, 1), "mean", [result, source])
    return reshape(_within(means, bounds), reduced_shape(x.shape, reduced, bool(keepdims)))


LOOKUP, ARITHMETIC = Rule(_lookup), Rule(_arithmetic)
AVERAGE_POOL, MEAN = Rule(_average_pool), Rule(_mean)
PRODUCTS = {"Conv": Rule(_conv), "Gemm": Rule(_gemm), "MatMul": Rule(_matmul)}
