"""Reductions and normalisations."""

import functools
import math
from typing import Any

from lite.compiler.rules import Known, Rule
from lite.core.graph import Tensor
from lite.formats.onnx.operators.shapes import integers
from lite.formats.onnx.table import lowering, register
from lite.ops import reductions
from lite.ops.checks import as_axis, require, require_rank, require_shape
from lite.program.expressions import Value, apply, cast, lazy, reshape, stored


def _axes(x: Tensor, axes: Known | None, noop_with_empty_axes: int) -> list[int]:
    listed = [] if axes is None else integers(axes)
    return listed if listed or noop_with_empty_axes else list(range(x.ndim))


def reduce(
    fold: str,
    x: Tensor,
    axes: Known | None = None,
    *,
    keepdims: int = 1,
    noop_with_empty_axes: int = 0,
) -> Any:
    listed = _axes(x, axes, noop_with_empty_axes)
    if fold == "mean":
        return reductions.mean.lower(x, listed, bool(keepdims))
    return reductions.reduced(fold, x, listed, bool(keepdims))


for _fold in ("sum", "prod", "max", "min", "mean"):
    register(f"Reduce{_fold.title()}", Rule(functools.partial(reduce, _fold)))


@lowering("GlobalAveragePool")
def global_average_pool(x: Tensor) -> Any:
    return reductions.mean.lower(x, range(2, x.ndim), True)


@lowering("Softmax")
def softmax(x: Tensor, *, axis: int | None = None, opset: int) -> Any:
    """Before opset 13, all axes from `axis` on count as one."""
    axis = as_axis((1 if opset < 13 else -1) if axis is None else axis, x.ndim)
    if opset >= 13 or math.prod(x.shape[axis + 1 :]) == 1:
        return reductions.softmax.lower(x, axis)
    rows: Any = reductions.softmax.lower(reshape(x, (*x.shape[:axis], math.prod(x.shape[axis:]))))
    return reshape(rows, x.shape)


@lowering("BatchNormalization")
def batch_norm(
    x: Tensor,
    scale: Tensor,
    bias: Tensor,
    mean: Tensor,
    variance: Tensor,
    *,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    spatial: int = 1,
    training_mode: int = 0,
) -> Value:
    require(not training_mode, "training mode is not supported")
    require_rank(x, 2, or_more=True)
    shape = x.shape[1:2] if spatial else x.shape[1:]
    for each in (scale, bias, mean, variance):
        require_shape(each, shape, "each statistic")
    factor = stored(lazy(scale) / apply("sqrt", lazy(variance) + epsilon))
    shift = lazy(bias) - lazy(mean) * factor
    column = (*shape, *[1] * (x.ndim - 1 - len(shape)))
    return apply(
        "multiply_add", x, *(reshape(cast(each, x.dtype), column) for each in (factor, shift))
    )
