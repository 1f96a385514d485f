"""Operators that draw random numbers, afresh each time that they run."""

import math
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np

from lite.compiler.rules import Known, attribute_types
from lite.core.graph import Tensor, emit
from lite.operators.element_types import ElementType, dtype_of
from lite.operators.reductions import running
from lite.operators.table import lowering
from lite.ops.checks import as_sizes, require, require_kind, require_rank
from lite.ops.reductions import softmax
from lite.program.expressions import Value, apply, cast, dense, lazy, reshape, stored


def _drawn(
    shape: Sequence[int],
    seed: float | None,
    *,
    is_normal: bool = False,
    gain: float = 1.0,
    offset: float = 0.0,
) -> Tensor:
    """In float32. `seed` is the node's own."""
    own_seed = Tensor.constant(seed or 0, np.float64)
    key = emit("draw", Tensor.empty((), np.uint64), own_seed, has_own_seed=seed is not None)
    numbers = Tensor.empty([math.prod(shape)], np.float32)
    emit("random", numbers, key, is_normal=is_normal, gain=gain, offset=offset)
    return reshape(numbers, shape)


def _as_reals(numbers: Tensor, dtype: int | None, like: Tensor) -> Value:
    wanted = like.dtype if dtype is None else dtype_of(dtype)
    require(wanted.kind in "fV", f"the result must be of a floating-point dtype, not {wanted}")
    return cast(numbers, wanted)


@lowering("RandomUniformLike")
def uniform_like(
    x: Tensor,
    *,
    dtype: int | None = None,
    low: float = 0.0,
    high: float = 1.0,
    seed: float | None = None,
) -> Value:
    return _as_reals(_drawn(x.shape, seed, gain=high - low, offset=low), dtype, x)


@lowering("RandomNormalLike")
def normal_like(
    x: Tensor,
    *,
    dtype: int | None = None,
    mean: float = 0.0,
    scale: float = 1.0,
    seed: float | None = None,
) -> Value:
    return _as_reals(_drawn(x.shape, seed, is_normal=True, gain=scale, offset=mean), dtype, x)


def _floats_of(shape: list[int]) -> Tensor:
    return Tensor.empty(as_sizes(shape, "shape"), np.float32)


@lowering("RandomUniform")
def uniform(
    *, shape: list[int], **attributes: Annotated[Any, attribute_types(uniform_like)]
) -> Value:
    return uniform_like(_floats_of(shape), **attributes)


@lowering("RandomNormal")
def normal(
    *, shape: list[int], **attributes: Annotated[Any, attribute_types(normal_like)]
) -> Value:
    return normal_like(_floats_of(shape), **attributes)


@lowering("Bernoulli")
def bernoulli(chances: Tensor, *, dtype: int | None = None, seed: float | None = None) -> Value:
    require_kind(chances, "f")
    wanted = chances.dtype if dtype is None else dtype_of(dtype)
    require(not wanted.hasobject, "dtype must be a type of numbers")
    return cast(apply("less", _drawn(chances.shape, seed), cast(chances, np.float32)), wanted)


@lowering("Multinomial")
def multinomial(
    logits: Tensor,
    *,
    dtype: int = ElementType.int32,
    sample_size: int = 1,
    seed: float | None = None,
) -> Value:
    require_rank(logits, 2, "the input")
    require_kind(logits, "f")
    require(dtype in (ElementType.int32, ElementType.int64), "dtype must be int32 or int64")
    require(logits.shape[1] > 0, "there must be a class to draw")
    shape = (logits.shape[0], *as_sizes(sample_size, "sample_size"))
    shares = stored(softmax.lower(stored(cast(logits, np.float32)), 1))
    bounds = dense(running("sum", shares, np.array(1)))
    values = dense(lazy(_drawn(shape, seed)) * bounds[:, -1, None])
    classes = emit("bisect", Tensor.empty(shape, np.int64), values, bounds=bounds)
    return cast(classes, dtype_of(dtype))


@lowering("Dropout")
def dropout(
    x: Tensor,
    ratio: Tensor | None = None,
    training_mode: Known | None = None,
    *,
    seed: int | None = None,
) -> tuple[Value, Tensor]:
    if training_mode is None or not training_mode.item():
        return x, Tensor.constant(True).broadcast(x.shape)
    require_kind(x, "f")
    ratio = ratio or Tensor.constant(0.5, np.float32)
    require(ratio.size == 1, f"ratio must be one number, not of shape {ratio.shape}")
    known, ratio = ratio.value, reshape(ratio, ())
    require(known is None or 0 <= known.item() < 1, f"ratio must be from 0 to below 1, not {known}")
    is_kept = stored(apply("less_equal", cast(ratio, np.float32), _drawn(x.shape, seed)))
    kept_share = stored(apply("subtract", 1, cast(ratio, x.dtype)))
    return apply("where", is_kept, lazy(x) / kept_share, Tensor.constant(0, x.dtype)), is_kept
