"""Lowerings to the steps on 8-bit integers. docs/int8.md gives their arithmetic."""

import math
from typing import Any, NamedTuple

import numpy as np

from lite.core.graph import Epilogue, Shape, Tensor, emit
from lite.core.lengths import provably
from lite.ops.checks import broadcast_shape, require
from lite.ops.windows import Window, WindowAxes, WindowAxis, with_depth
from lite.program.expressions import dense, order_like, reshape, with_dense_rows

BYTE_TYPES = (np.dtype(np.int8), np.dtype(np.uint8))

_FEWEST_OUTPUTS_PER_GROUP = 16
"""With fewer, a depthwise product on copies of the channels is quicker."""

Bounds = tuple[int, int]


class Grid(NamedTuple):
    """An integer q stands for (q - zero) * scale. Both are constant, and weights have many."""

    scale: np.ndarray
    zero: np.ndarray

    def matches(self, other: "Grid") -> bool:
        return self.zero.dtype == other.zero.dtype and all(map(np.array_equal, self, other))


class Operand(NamedTuple):
    """Integers and their zero point, which may be known only when the program runs."""

    values: Tensor
    zero: Tensor


class Finish(NamedTuple):
    """What becomes of a product's sums. Each tensor has one value, or one for each output.

    With multipliers they become fp32, and with a zero point too they take its type. An int32 bias
    is added before the multipliers, and an fp32 one behind them.
    """

    bias: Tensor | None = None
    multipliers: Tensor | None = None
    zero: Tensor | None = None
    bounds: Bounds | None = None

    @property
    def dtype(self) -> np.dtype:
        if self.zero:
            return self.zero.dtype
        return np.dtype(np.float32 if self.multipliers else np.int32)


def whole_range(dtype: np.dtype) -> Bounds:
    return int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)


def all_bytes(dtype: np.dtype) -> np.ndarray:
    """The values that a table has entries for, in its order."""
    return np.arange(256, dtype=np.uint8).view(dtype)


def _pointwise(kind: str, dtype: Any, sources: dict[str, Tensor], **params: Any) -> Tensor:
    shape = broadcast_shape(*(source.shape for source in sources.values()))
    result = Tensor.empty_in_order(shape, dtype, order_like(list(sources.values()), shape))
    return emit(kind, result, **{name: x.broadcast(shape) for name, x in sources.items()}, **params)


def quantized(x: Tensor, scale: Tensor, zero: Tensor) -> Tensor:
    return _pointwise("quantize", zero.dtype, {"input": x, "scale": scale, "zero": zero})


def dequantized(x: Tensor, scale: Tensor, zero: Tensor) -> Tensor:
    return _pointwise("dequantize", np.float32, {"input": x, "scale": scale, "zero": zero})


def looked_up(x: Tensor, table: np.ndarray) -> Tensor:
    if table.dtype == x.dtype and np.array_equal(table, all_bytes(x.dtype)):
        return x
    result = Tensor.empty_in_order(x.shape, table.dtype, x.order)
    return emit("lookup", result, x, table=Tensor.constant(table))


def combined(operator: str, a: Tensor, b: Tensor, grids: list[Grid], bounds: Bounds) -> Tensor:
    """`operator` is "add", "subtract" or "multiply". The grids are the result's, a's and b's."""
    result, first, second = grids
    params: dict[str, float] = dict(zip(("low", "high"), bounds, strict=True))
    for view, grid in (("result", result), ("input", first), ("other", second)):
        params[f"{view}_zero"] = int(grid.zero)
    if operator == "multiply":
        params["multiplier"] = float(first.scale * second.scale / result.scale)
    else:
        sign = 1 if operator == "add" else -1
        params["multiplier"] = float(first.scale / result.scale)
        params["other_multiplier"] = sign * float(second.scale / result.scale)
    kind = "qmultiply" if operator == "multiply" else "qadd"
    return _pointwise(kind, result.zero.dtype, {"input": a, "other": b}, **params)


def pooled_levels(image: Tensor, window: Window, mode: str, grids: list[Grid]) -> Tensor:
    """The image and the result have their channels last. A mean needs the grid of each."""
    dtype = grids[0].zero.dtype if grids else image.dtype
    result = Tensor.empty((image.shape[0], *window.counts, image.shape[-1]), dtype)
    result_zero, input_zero = [int(grid.zero) for grid in grids] or (0, 0)
    emit(
        "qpool",
        with_depth(result),
        with_depth(with_dense_rows(image)),
        window=window.in_3d,
        mode=mode,
        result_zero=result_zero,
        input_zero=input_zero,
        multiplier=float(grids[1].scale / grids[0].scale) if grids else 1.0,
    )
    return result


def _for_each(values: Tensor, count: int, name: str) -> Tensor:
    require(values.size in (1, count), f"{name} has shape {values.shape}, but needs {count} values")
    return reshape(values, [values.size]).broadcast([count])


def _emit_product(
    result: Tensor, x: Operand, weights: Operand, window: WindowAxes, finish: Finish
) -> None:
    for values, zero in (x, weights):
        require(
            values.dtype in BYTE_TYPES and zero.dtype == values.dtype,
            f"an input and its zero point must be both int8 or both uint8, "
            f"not {values.dtype} and {zero.dtype}",
        )
    bias = finish.bias or Tensor.constant(0, np.int32)
    require(not finish.zero or finish.dtype in BYTE_TYPES, f"the result cannot be {finish.dtype}")
    outputs, result_zero = result.shape[-1], finish.zero or Tensor.constant(0, np.uint8)
    low, high = finish.bounds or (whole_range(finish.dtype) if finish.zero else (0, 0))
    emit(
        "qconv",
        result,
        x.values,
        weights=weights.values,
        weight_zeros=_for_each(weights.zero, outputs, "the weights' zero point"),
        bias=_for_each(bias, outputs, "the bias"),
        multipliers=_for_each(finish.multipliers or Tensor.constant(1, "f4"), outputs, "the scale"),
        input_zero=_for_each(x.zero, 1, "the input's zero point"),
        result_zero=_for_each(result_zero, 1, "the result's zero point"),
        window=window,
        low=low,
        high=high,
    )


def _emit_dynamic(
    result: Tensor,
    x: Tensor,
    weights: Tensor,
    scales: Tensor,
    window: WindowAxes,
    *,
    by_row: bool,
    divides: bool = False,
    zeros: Tensor | None = None,
) -> None:
    outputs = result.shape[-1]
    emit(
        "dynamic_qconv",
        result,
        x,
        weights=weights,
        weight_zeros=_for_each(
            zeros or Tensor.constant(0, weights.dtype), outputs, "the zero point"
        ),
        bias=Tensor.constant(0, np.float32).broadcast([outputs]),
        multipliers=_for_each(scales, outputs, "the scale"),
        window=window,
        by_row=by_row,
        divides=divides,
        epilogue=Epilogue(),
    )


def convolved(x: Operand, weights: Operand, window: Window, groups: int, finish: Finish) -> Tensor:
    """x and the result have their channels last; the weights are [outputs, inputs, *kernel]."""
    outputs, inputs = weights.values.shape[:2]
    if inputs == 1 and 1 < groups < outputs < groups * _FEWEST_OUTPUTS_PER_GROUP:
        *pixels, _ = x.values.shape
        copies = x.values[..., None].broadcast((*pixels, groups, outputs // groups))
        repeated = x._replace(values=reshape(copies, (*pixels, outputs)))
        return convolved(repeated, weights, window, outputs, finish)
    if inputs == 1 and window.axes[1:] == (WindowAxis(),) and provably(window.counts[1] == 1):
        line = Window(window.axes[:1], window.counts[:1])  # depthwise tiles run along the last axis
        column, taps = (
            each._replace(values=each.values.along(axis, 0))
            for each, axis in ((x, 2), (weights, 3))
        )
        return convolved(column, taps, line, groups, finish)[:, :, None]
    by_group = reshape(weights.values, (groups, outputs // groups, inputs, window.taps))
    result = Tensor.empty((x.values.shape[0], *window.counts, outputs), finish.dtype)
    _emit_product(
        with_depth(result),
        Operand(with_depth(with_dense_rows(x.values)), x.zero),
        Operand(by_group.transpose(0, 3, 2, 1), weights.zero),
        window.in_3d,
        finish,
    )
    return result


def dynamic_convolved(
    x: Tensor, weights: Tensor, scales: Tensor, window: Window, groups: int
) -> Tensor:
    """As `convolved`, for floats. Each image is quantised over its own range."""
    outputs, inputs = weights.shape[:2]
    by_group = reshape(weights, (groups, outputs // groups, inputs, window.taps))
    result = Tensor.empty((x.shape[0], *window.counts, outputs), np.float32)
    _emit_dynamic(
        with_depth(result),
        with_depth(dense(x)),
        by_group.transpose(0, 3, 2, 1),
        scales,
        window.in_3d,
        by_row=False,
    )
    return result


def dynamic_matrix_product(
    x: Tensor,
    weights: Tensor,
    scales: Tensor,
    zeros: Tensor | None = None,
    *,
    as_onnx: bool = False,
) -> Tensor:
    """Floats [..., depth] times bytes [depth, outputs]. Each row is quantised over its own range,
    or as in ONNX all are over theirs."""
    require(x.dtype == np.float32, f"the input must be float32, not {x.dtype}")
    depth, outputs = weights.shape
    require(x.shape[-1:] == (depth,), f"the rows of {x.shape} must have {depth} elements")
    result, image = Tensor.empty((*x.shape[:-1], outputs), np.float32), (1, 1, x.size // depth, 1)
    _emit_dynamic(
        reshape(result, (*image, outputs)),
        reshape(dense(x), (*image, depth)),
        weights[None, None],
        scales,
        WindowAxes(),
        by_row=not as_onnx,
        divides=as_onnx,
        zeros=zeros,
    )
    return result


def _by_column(values: Tensor, batch: Shape, columns: int) -> Tensor:
    shape = (*batch, 1, columns)
    if values.size == 1:
        return values
    require(
        broadcast_shape(values.shape, shape)[-len(shape) :] == shape,
        f"values of shape {values.shape} are not one for each column",
    )
    return dense(values.broadcast(broadcast_shape(values.shape, shape)))


def matrix_product(a: Operand, b: Operand, finish: Finish) -> Tensor:
    """NumPy's matmul. Rows are a convolution's pixels, and each matrix of b is a group."""
    ranks = a.values.ndim, b.values.ndim
    require(min(ranks) > 0, "a matrix product takes no scalars")
    left = a.values[None] if ranks[0] == 1 else a.values
    right = b.values[:, None] if ranks[1] == 1 else b.values
    require(
        left.shape[-1] == right.shape[-2] > 0,
        f"the columns of a {a.values.shape} must be the rows of b {b.values.shape}, and not 0",
    )
    (m, k), n = left.shape[-2:], right.shape[-1]
    batch = broadcast_shape(left.shape[:-2], right.shape[:-2])
    own_batch = () if math.prod(right.shape[:-2]) == 1 else batch
    groups, left = math.prod(own_batch), left.broadcast((*batch, m, k))
    if own_batch:
        result = Tensor.empty((m, *batch, n), finish.dtype)
        product, left = result.move_axis(0, -2), left.move_axis(-2, 0)
        right = right.broadcast((*batch, k, n))
    else:
        result = product = Tensor.empty((*batch, m, n), finish.dtype)
    if not result.is_empty:
        image = (1, 1, result.size // (groups * n), 1)
        if finish.multipliers:
            finish = finish._replace(multipliers=_by_column(finish.multipliers, own_batch, n))
        _emit_product(
            reshape(result, (*image, groups * n)),
            Operand(with_dense_rows(reshape(left, (*image, groups * k))), a.zero),
            Operand(reshape(right, (groups, 1, k, n)), _by_column(b.zero, own_batch, n)),
            WindowAxes(),
            finish,
        )
    return product[..., 0 if ranks[0] == 1 else slice(None), 0 if ranks[1] == 1 else slice(None)]
