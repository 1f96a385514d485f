"""Reductions along axes, and the normalisations that are built on them."""

import builtins
import itertools
import math
from collections.abc import Sequence

import numpy as np

from lite.core.arguments import as_integer, as_integers
from lite.core.graph import Tensor, emit
from lite.core.lengths import hint, is_one
from lite.ops.checks import (
    as_axes,
    as_axis,
    as_number,
    as_sizes,
    promoted,
    require,
    require_kind,
    require_rank,
    require_shape,
)
from lite.ops.operator import Operator
from lite.program.expressions import (
    Expression,
    Value,
    apply,
    assign,
    cast,
    dense,
    lazy,
    reshape,
    stored,
    unwrapped,
)

Axes = int | Sequence[int] | None

_FEWEST_COLUMNS = 4
"""With fewer elements inside its axis, a softmax is quicker on a transposed copy."""


def around(x: Tensor, axis: int, order: Sequence[int]) -> Tensor:
    """x as a dense [outer, length, inner], with its axes in this order and `axis` in the middle."""
    lengths, place = [x.shape[a] for a in order], order.index(axis)
    shape = math.prod(lengths[:place]), lengths[place], math.prod(lengths[place + 1 :])
    return reshape(dense(x.transpose(*order)), shape)


def _with_terms_folded_in(fold: str, value: Value) -> tuple[str, Value]:
    """The kernel squares floats or takes their magnitudes as it sums them, which saves a pass."""
    terms = unwrapped(value)
    if fold == "sum" and value.dtype == np.float32 and isinstance(terms, Expression):
        first, *others = map(unwrapped, terms.operands)
        if isinstance(first, Tensor | Expression):
            if terms.opcode == "abs":
                return "sum_of_magnitudes", first
            if terms.opcode == "multiply" and first is others[0]:
                return "sum_of_squares", first
    return fold, value


def reduced_shape(shape: Sequence[int], axes: Sequence[int], keepdims: bool) -> list[int]:
    return [1 if a in axes else n for a, n in enumerate(shape) if keepdims or a not in axes]


def reduced(fold: str, value: Value, axis: Axes, keepdims: bool) -> Tensor:
    """Folds each run of neighbouring axes in one step, in the order in which they lie in memory."""
    axes = as_axes(axis, len(value.shape))
    first_fold = fold
    if not all(is_one(value.shape[a]) for a in axes):
        first_fold, value = _with_terms_folded_in(fold, value)
    x = stored(value)
    if fold in ("max", "min"):
        for a in axes:
            require(x.shape[a] > 0, f"shape {x.shape} has no elements along axes {axes}")
    result_shape = reduced_shape(x.shape, axes, keepdims)
    order = sorted(range(x.ndim), key=lambda a: -abs(hint(x.strides[a])))
    x = dense(x.transpose(*order))
    shape = list(x.shape)
    groups = itertools.groupby(
        range(x.ndim), lambda place: order[place] in axes or is_one(shape[place])
    )
    for places in reversed([list(group) for is_reduced, group in groups if is_reduced]):
        first, end = places[0], places[-1] + 1
        outer, length, inner = map(math.prod, (shape[:first], shape[first:end], shape[end:]))
        if not is_one(length):
            result = Tensor.empty((outer, 1, inner), x.dtype)
            x = emit("reduce", result, reshape(x, (outer, length, inner)), fold=first_fold)
            first_fold = fold
            shape[first:end] = [1] * len(places)
    return reshape(reshape(x, shape).transpose(*map(order.index, range(len(order)))), result_shape)


def arg_reduced(fold: str, x: Tensor, axis: int, keepdims: bool, takes_last: bool) -> Tensor:
    """`fold` is "max" or "min". Gives int64, for the first of equals unless it `takes_last`."""
    require_kind(x, "biuf")
    axis = as_axis(axis, x.ndim)
    require(x.shape[axis] > 0, f"shape {x.shape} has no elements along axis {axis}")
    lines = reshape(x, (math.prod(x.shape[:axis]), x.shape[axis], math.prod(x.shape[axis + 1 :])))
    result = Tensor.empty(reduced_shape(lines.shape, [1], True), np.int64)
    emit("arg_reduce", result, lines, fold=fold, takes_last=takes_last)
    return reshape(result, reduced_shape(x.shape, [axis], keepdims))


def _widened(x: Tensor) -> Value:
    """Integers are summed in 64 bits, as in NumPy."""
    require_kind(x, "biuf")
    return cast(x, {"b": np.int64, "i": np.int64, "u": np.uint64}.get(x.dtype.kind, x.dtype))


@Operator
def sum(x: Tensor, axis: Axes = None, keepdims: bool = False) -> Value:
    """The sum over one axis, several or all."""
    return reduced("sum", _widened(x), axis, keepdims)


@Operator
def prod(x: Tensor, axis: Axes = None, keepdims: bool = False) -> Value:
    """The product over one axis, several or all."""
    return reduced("prod", _widened(x), axis, keepdims)


@Operator
def mean(x: Tensor, axis: Axes = None, keepdims: bool = False) -> Value:
    """The mean over one axis, several or all."""
    require_kind(x, "f")
    count = math.prod(x.shape[a] for a in as_axes(axis, x.ndim))
    total = reduced("sum", cast(x, np.promote_types(x.dtype, np.float32)), axis, keepdims)
    return cast(lazy(total) / count, x.dtype)


@Operator
def max(x: Tensor, axis: Axes = None, keepdims: bool = False) -> Value:
    """The largest element over one axis, several or all; NaN if there is one."""
    require_kind(x, "biuf")
    return reduced("max", x, axis, keepdims)


@Operator
def min(x: Tensor, axis: Axes = None, keepdims: bool = False) -> Value:
    """The smallest element over one axis, several or all; NaN if there is one."""
    require_kind(x, "biuf")
    return reduced("min", x, axis, keepdims)


@Operator
def softmax(x: Tensor, axis: int = -1) -> Value:
    """exp(x) over its sum along `axis`."""
    require_kind(x, "f")
    axis, order = as_axis(axis, x.ndim), x.order
    if math.prod(hint(x.shape[a]) for a in order[order.index(axis) + 1 :]) < _FEWEST_COLUMNS:
        order.append(order.pop(order.index(axis)))
    result = Tensor.empty_in_order(x.shape, x.dtype, order)
    emit("softmax", around(result, axis, order), around(x, axis, order))
    return result


def log_softmax(x: Tensor, axis: int) -> Tensor:
    """Along rows, so any other axis costs a transposed copy."""
    order = [*(a for a in x.order if a != axis), axis]
    result = Tensor.empty_in_order(x.shape, x.dtype, order)
    emit("log_softmax", around(result, axis, order), around(x, axis, order))
    return result


@Operator
def layer_norm(
    x: Tensor,
    normalized_shape: int | Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Value:
    """Gives the last axes mean 0 and variance 1; then scales and shifts."""
    shape = as_sizes(normalized_shape, "normalized_shape")
    require(
        shape and x.shape[-len(shape) :] == shape,
        f"x must end in the axes {shape}, not have shape {x.shape}",
    )
    weight = weight or Tensor.constant(1, x.dtype).broadcast(shape)
    bias = bias or Tensor.constant(0, x.dtype).broadcast(shape)
    require_shape(weight, shape, "weight")
    require_shape(bias, shape, "bias")
    x, weight, bias = promoted(x, weight, bias)
    rows = math.prod(x.shape[: -len(shape)]), math.prod(shape)
    weight, bias = (reshape(dense(y), (1, rows[1])) for y in (weight, bias))
    result, epsilon = Tensor.empty(rows, x.dtype), as_number(eps, "eps")
    emit("layer_norm", result, reshape(dense(x), rows), weight=weight, bias=bias, epsilon=epsilon)
    return reshape(result, x.shape)


def _window_sum(value: Value, radius: int) -> Expression:
    """Along the last axis, each element plus those within `radius` of it."""
    *leading, channels = value.shape
    radius = builtins.min(radius, builtins.max(channels - 1, 0))
    padded = Tensor.empty((*leading, channels + 2 * radius), value.dtype)
    for margin in (padded[..., :radius], padded[..., radius + channels :]):
        assign(margin, Tensor.constant(0, value.dtype))
    total = lazy(assign(padded[..., radius : radius + channels], value))
    for shift in range(2 * radius + 1):
        if shift != radius:
            total += padded[..., shift : shift + channels]
    return total


def _lrn_denominator(x: Tensor, depth_radius: int, bias: float, alpha: float) -> Expression:
    require_rank(x, 4)
    radius = as_integer(depth_radius, "depth_radius")
    require(radius >= 0, f"depth_radius must be at least 0, not {radius}")
    squares = _window_sum(lazy(x) * x, radius)
    return squares * as_number(alpha, "alpha") + as_number(bias, "bias")


@Operator
def lrn(
    x: Tensor, depth_radius: int = 5, bias: float = 1.0, alpha: float = 1.0, beta: float = 0.5
) -> Value:
    """x * (bias + alpha * the sum of squares within `depth_radius` on the last axis) ** -beta."""
    require_kind(x, "f")
    denominator = _lrn_denominator(x, depth_radius, bias, alpha)
    return apply("power", denominator, -as_number(beta, "beta")) * x


@Operator
def lrn_grad(
    x: Tensor,
    grad: Tensor,
    depth_radius: int = 5,
    bias: float = 1.0,
    alpha: float = 1.0,
    beta: float = 0.5,
) -> Value:
    """The gradient of `lrn` with respect to x."""
    require_shape(grad, x.shape, "grad")
    x, grad = promoted(x, grad)
    denominator = stored(_lrn_denominator(x, depth_radius, bias, alpha))
    direct = lazy(stored(apply("power", denominator, -as_number(beta, "beta")) * grad))
    return direct - _window_sum(direct * x / denominator, depth_radius) * x * (2 * alpha * beta)


@Operator
def firas_sparse(x: Tensor, labels: Sequence[int]) -> Value:
    """Adds each even column under the label that it truncates to, up to a row's first negative."""
    require_rank(x, 2)
    require_kind(x, "iuf")
    keys = as_integers(labels, "labels")
    return emit("firas_sparse", Tensor.empty((x.shape[0], len(keys)), x.dtype), x, labels=keys)
