"""Softmax and the normalisations."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from lite.core.graph import Tensor, emit
from lite.operators.element_types import dtype_of
from lite.operators.indexing import positions
from lite.operators.reductions import mean, norm
from lite.operators.shapes import listed_axes
from lite.operators.table import lowering, register_each
from lite.ops import reductions
from lite.ops.checks import (
    as_axis,
    broadcast_shape,
    require,
    require_kind,
    require_rank,
    require_shape,
)
from lite.ops.pooling import pooled
from lite.ops.reductions import arg_reduced, log_softmax, softmax
from lite.ops.windows import Window
from lite.program.expressions import Expression, Value, apply, cast, dense, lazy, reshape, stored


def _softmax(x: Tensor, axis: int) -> Any:
    """A model is pickled with its rules, and `lower` has no name of its own."""
    return softmax.lower(x, axis)


def _hardmax(x: Tensor, axis: int) -> Value:
    first = arg_reduced("max", x, axis, True, False)
    places = positions(x.shape[axis], axis, x.ndim)
    if x.dtype == np.float32 and places.size <= 1 << 24:  # all are exact, and one pass will do
        is_first = apply("equal", cast(first, x.dtype), cast(places, x.dtype))
        return apply("where", is_first, Tensor.constant(1, x.dtype), 0)
    return cast(apply("equal", first, places), x.dtype)


def along_axis(function: Callable[[Tensor, int], Value], x: Tensor, *, axis: int = -1) -> Value:
    require_kind(x, "f")
    axis = as_axis(axis, x.ndim)
    return x if x.is_empty else function(x, axis)


def along_later_axes(function: Callable[[Tensor, int], Value], x: Tensor, *, axis: int) -> Value:
    """As before opset 13: all axes from `axis` on count as one."""
    axis = as_axis(axis, x.ndim)
    rows = reshape(x, (*x.shape[:axis], math.prod(x.shape[axis:])))
    return reshape(along_axis(function, rows), x.shape)


ALONG_AXIS = {"Softmax": _softmax, "LogSoftmax": log_softmax, "Hardmax": _hardmax}
register_each(along_axis, ALONG_AXIS)


class Moments(NamedTuple):
    mean: Tensor
    variance: Tensor


def _moments(x: Tensor, axes: Sequence[int]) -> Moments:
    require_kind(x, "f")
    centre = stored(mean(x, axes))
    centred = lazy(x) - centre
    return Moments(centre, stored(mean(centred * centred, axes)))


def _inverse_root(variance: Value, epsilon: float) -> Tensor:
    return stored(apply("divide", 1, apply("sqrt", lazy(variance) + epsilon)))


def _affine(x: Value, scale: Tensor | None, bias: Tensor | None = None) -> Value:
    scaled = lazy(x) * cast(scale, x.dtype) if scale else x
    return lazy(scaled) + cast(bias, x.dtype) if bias else scaled


def _standardised(x: Tensor, axes: Sequence[int], epsilon: float) -> Expression:
    centre, variance = _moments(x, axes)
    return (lazy(x) - centre) * _inverse_root(variance, epsilon)


def normalised(
    x: Tensor,
    scale: Tensor | None = None,
    bias: Tensor | None = None,
    *,
    axes: Sequence[int],
    epsilon: float,
) -> Value:
    """Mean 0 and variance 1 along the axes, then scaled and shifted. One step where it can be."""
    axes = sorted(listed_axes(list(axes), x.ndim))
    first = x.ndim - len(axes)
    row = (1,) * first + x.shape[first:]
    if x.is_empty or axes != list(range(first, x.ndim)):
        return _affine(_standardised(x, axes, epsilon), scale, bias)
    if any(each and broadcast_shape(each.shape, row) != row for each in (scale, bias)):
        return _affine(normalised(x, axes=axes, epsilon=epsilon), scale, bias)
    scale, bias = (
        each and stored(cast(each, x.dtype)).broadcast(row)[(0,) * first] for each in (scale, bias)
    )
    return stored(reductions.layer_norm.lower(x, x.shape[first:], scale, bias, epsilon))


def _last_axes(x: Tensor, axis: int, *factors: Tensor | None) -> range:
    for each in filter(None, factors):
        require(broadcast_shape(each.shape, x.shape) == x.shape, f"{each.shape} is too large")
    return range(as_axis(axis, x.ndim), x.ndim)


@lowering("LayerNormalization")
def layer_norm(
    x: Tensor,
    scale: Tensor,
    bias: Tensor | None = None,
    *,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: int = 1,
    output_count: int,
) -> Any:
    axes = _last_axes(x, axis, scale, bias)
    result = normalised(x, scale, bias, axes=axes, epsilon=epsilon)
    if output_count == 1:
        return result
    centre, variance = _moments(x, axes)
    statistics = centre, _inverse_root(variance, epsilon)
    return result, *(cast(each, dtype_of(stash_type)) for each in statistics)


@lowering("RMSNormalization")
def rms_norm(
    x: Tensor, scale: Tensor, *, axis: int = -1, epsilon: float = 1e-5, stash_type: int = 1
) -> Value:
    axes = _last_axes(x, axis, scale)
    if x.dtype == scale.dtype == np.float32 and scale.ndim <= len(axes):
        row, result = x.shape[axes.start :], Tensor.empty(x.shape, x.dtype)
        shape = math.prod(x.shape[: axes.start]), math.prod(row)
        weight = dense(reshape(scale.broadcast(row), shape[1:]))
        rows = reshape(result, shape), reshape(dense(x), shape)
        emit("rms_norm", *rows, weight=weight, epsilon=epsilon)
        return result
    wide = x if x.dtype == np.float64 else cast(x, np.float32)
    factor = _inverse_root(mean(lazy(wide) * wide, axes), epsilon)
    return cast(_affine(lazy(wide) * factor, scale), scale.dtype)


def _per_channel(x: Tensor, values: Value) -> Tensor:
    require_rank(x, 2, or_more=True)
    require_shape(values, [x.shape[1]], "each input but the first")
    return reshape(cast(values, x.dtype), (x.shape[1], *[1] * (x.ndim - 2)))


@lowering("InstanceNormalization")
def instance_norm(x: Tensor, scale: Tensor, bias: Tensor, *, epsilon: float = 1e-5) -> Value:
    standardised = _standardised(x, range(2, x.ndim), epsilon)
    return _affine(standardised, _per_channel(x, scale), _per_channel(x, bias))


@lowering("GroupNormalization")
def group_norm(
    x: Tensor,
    scale: Tensor,
    bias: Tensor,
    *,
    num_groups: int,
    epsilon: float = 1e-5,
    stash_type: int = 1,
) -> Value:
    require_rank(x, 2, or_more=True)
    n, channels, *size = x.shape
    require(num_groups > 0 and channels % num_groups == 0, f"num_groups must divide {channels}")
    members = channels // num_groups
    groups = reshape(x, (n, num_groups, members, *size))
    column = (num_groups, members, *[1] * len(size))
    for each in (scale, bias):
        require_shape(each, [channels], "each input but the first")
    standardised = _standardised(groups, range(2, groups.ndim), epsilon)
    return reshape(_affine(standardised, reshape(scale, column), reshape(bias, column)), x.shape)


def batch_norm_factors(
    scale: Tensor, bias: Tensor, moments: Moments, epsilon: float
) -> tuple[Tensor, Tensor]:
    """What a batch norm multiplies each channel by, and what it then adds."""
    factor = stored(lazy(scale) / apply("sqrt", lazy(moments.variance) + epsilon))
    return factor, stored(lazy(bias) - lazy(moments.mean) * factor)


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
    training_mode: int = 0,
) -> Any:
    """A vector is a batch with one channel."""
    require_kind(x, "f")
    shape, x = x.shape, x[:, None] if x.ndim == 1 else x
    given = Moments(_per_channel(x, mean), _per_channel(x, variance))
    used = _moments(x, [0, *range(2, x.ndim)]) if training_mode else given
    factor, shift = batch_norm_factors(_per_channel(x, scale), _per_channel(x, bias), used, epsilon)
    result = reshape(apply("multiply_add", x, factor, shift), shape)
    if not training_mode:
        return result
    running = (
        lazy(a) * momentum + lazy(b) * (1 - momentum) for a, b in zip(given, used, strict=True)
    )
    return result, *(cast(reshape(each, mean.shape), mean.dtype) for each in running)


@lowering("MeanVarianceNormalization")
def mean_variance_norm(
    x: Tensor, *, axes: Sequence[int] = (0, 2, 3), epsilon: float = 1e-9
) -> Value:
    centre, variance = _moments(x, listed_axes(list(axes) or None, x.ndim))
    return (lazy(x) - centre) / stored(apply("sqrt", variance) + epsilon)


@lowering("LpNormalization")
def lp_norm(x: Tensor, *, axis: int = -1, p: int = 2) -> Value:
    require_kind(x, "f")
    length = stored(norm(p, x, [as_axis(axis, x.ndim)]))
    return apply("where", apply("equal", length, 0), 0, lazy(x) / length)


@lowering("LRN")
def local_response_norm(
    x: Tensor, *, size: int, alpha: float = 1e-4, beta: float = 0.75, bias: float = 1.0
) -> Value:
    """Pools the squares as an image whose width is the channel axis."""
    require_rank(x, 2, or_more=True)
    require_kind(x, "f")
    squares = reshape(lazy(x) * x, (*x.shape[:2], math.prod(x.shape[2:])))
    window = Window.over(x.shape[1:2], size, 1, max(size - 1, 0) // 2, 1, after=size // 2)
    means = reshape(pooled(squares, window, "mean_with_padding"), x.shape)
    return apply("power", apply("multiply_add", means, alpha, bias), -beta) * x
