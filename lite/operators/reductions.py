"""Reductions, and running sums and products."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from lite.compiler.rules import Known
from lite.core.graph import Tensor, emit
from lite.core.lengths import is_zero
from lite.operators.arithmetic import divide, raised
from lite.operators.shapes import listed_axes
from lite.operators.table import lowering, register_each
from lite.ops import reductions
from lite.ops.checks import as_axis, require, require_kind, require_rank
from lite.ops.reductions import arg_reduced
from lite.program.expressions import Value, apply, assign, cast, lazy, reshape, stored


def _neutral(fold: str, dtype: np.dtype) -> Tensor:
    """The result for no elements."""
    limits: Any = (-math.inf, math.inf) if dtype.kind == "f" else (False, True)
    if dtype.kind in "iu":
        limits = np.iinfo(dtype).min, np.iinfo(dtype).max
    return Tensor.constant({"sum": 0, "prod": 1, "max": limits[0], "min": limits[1]}[fold], dtype)


def _summable(x: Value) -> Value:
    """Narrow integers are summed and multiplied in 32 bits, whose low ones are the same."""
    return cast(x, np.int32) if x.dtype.kind in "biu" and x.dtype.itemsize < 4 else x


def folded(fold: str, x: Value, axes: Sequence[int], keepdims: bool = True) -> Value:
    require_kind(x, "biuf")
    if not axes:
        return x
    # The kernels give a sum or a product of nothing by themselves.
    if any(
        is_zero(n) or (a in axes and fold in ("max", "min") and not n)
        for a, n in enumerate(x.shape)
    ):
        return _neutral(fold, x.dtype).broadcast(reductions.reduced_shape(x.shape, axes, keepdims))
    terms = x if fold in ("max", "min") else _summable(x)
    return cast(reductions.reduced(fold, terms, axes, keepdims), x.dtype)


def mean(x: Value, axes: Sequence[int], keepdims: bool = True) -> Value:
    count = math.prod(x.shape[axis] for axis in axes)
    if x.dtype.kind == "f":
        return lazy(folded("sum", x, axes, keepdims)) / count
    total = stored(folded("sum", cast(x, np.int64), axes, keepdims))
    return cast(divide(total, Tensor.constant(max(count, 1), np.int64)), x.dtype)


def norm(p: float, x: Value, axes: Sequence[int], keepdims: bool = True) -> Value:
    require(p > 0, f"p must be positive, not {p}")
    powers = raised(x if p == 2 else apply("abs", x), p)
    return raised(folded("sum", powers, axes, keepdims), 1 / p)


def _sum_of_squares(x: Value, axes: Sequence[int], keepdims: bool) -> Value:
    return folded("sum", lazy(x) * x, axes, keepdims)


def _log_of_sum(x: Value, axes: Sequence[int], keepdims: bool) -> Value:
    return apply("log", folded("sum", x, axes, keepdims))


def _log_sum_exp(x: Value, axes: Sequence[int], keepdims: bool) -> Value:
    wide = x if x.dtype.kind == "f" else cast(x, np.float64)
    largest = folded("max", wide, axes)
    shift = stored(apply("where", apply("less", apply("abs", largest), math.inf), largest, 0))
    logarithm = _log_of_sum(apply("exp", lazy(wide) - shift), axes, keepdims)
    return cast(lazy(logarithm) + reshape(shift, logarithm.shape), x.dtype)


def reduce(
    reduction: Callable[[Value, Sequence[int], bool], Value],
    x: Tensor,
    axes: Known | None = None,
    *,
    keepdims: int = 1,
    noop_with_empty_axes: int = 0,
) -> Value:
    if axes is None or not axes.size:
        return reduction(x, [] if noop_with_empty_axes else range(x.ndim), bool(keepdims))
    return reduction(x, listed_axes(axes, x.ndim), bool(keepdims))


_REDUCTIONS: dict[str, Any] = {
    **{fold.title(): functools.partial(folded, fold) for fold in ("sum", "prod", "max", "min")},
    "Mean": mean,
    "L1": functools.partial(norm, 1),
    "L2": functools.partial(norm, 2),
    "SumSquare": _sum_of_squares,
    "LogSum": _log_of_sum,
    "LogSumExp": _log_sum_exp,
}
register_each(reduce, {f"Reduce{name}": reduction for name, reduction in _REDUCTIONS.items()})


def global_pool(reduction: Callable[[Value, Sequence[int]], Value], x: Tensor) -> Value:
    require_rank(x, 2, or_more=True)
    return reduction(x, range(2, x.ndim))


register_each(global_pool, {"GlobalAveragePool": mean, "GlobalMaxPool": _REDUCTIONS["Max"]})


@lowering("GlobalLpPool")
def global_lp_pool(x: Tensor, *, p: int = 2) -> Value:
    return global_pool(functools.partial(norm, p), x)


def place_of(
    fold: str, x: Tensor, *, axis: int = 0, keepdims: int = 1, select_last_index: int = 0
) -> Tensor:
    return arg_reduced(fold, x, axis, bool(keepdims), bool(select_last_index))


def running(fold: str, x: Tensor, axis: Known, *, exclusive: int = 0, reverse: int = 0) -> Value:
    require_kind(x, "iuf")
    along, direction = as_axis(axis.item(), x.ndim), slice(None, None, -1 if reverse else 1)
    terms = stored(_summable(x))
    result = Tensor.empty_in_order(x.shape, terms.dtype, terms.order)
    target, source = (
        reductions.around(y, along, terms.order)[:, direction] for y in (result, terms)
    )
    if exclusive:
        assign(target[:, :1], _neutral(fold, terms.dtype))
        target, source = target[:, 1:], source[:, :-1]
    emit("running", target, source, fold=fold)
    return cast(result, x.dtype)


register_each(place_of, {"ArgMax": "max", "ArgMin": "min"})
register_each(running, {"CumSum": "sum", "CumProd": "prod"})
