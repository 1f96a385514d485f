"""Attention and rotary positions, each as one step. kinds.inc gives their arithmetic."""

import math

from lite.core.graph import Tensor, emit
from lite.ops.checks import broadcast_shape, require, require_kind, require_rank, require_shape
from lite.program.expressions import dense, with_dense_rows


def rotated(x: Tensor, cosines: Tensor, sines: Tensor, is_interleaved: bool) -> Tensor:
    """x is [batch, positions, heads, depth]. The others broadcast to [batch, positions, pairs]."""
    require_kind(x, "f")
    require_shape(sines, cosines.shape, "the sines")
    pairs, depth = cosines.shape[-1], x.shape[-1]
    require(0 < 2 * pairs <= depth, f"a head of {depth} cannot have {pairs} rotary pairs")
    shape = (*x.shape[:2], pairs)
    require(broadcast_shape(cosines.shape, shape) == shape, f"the positions do not fit {x.shape}")
    return emit(
        "rotary",
        Tensor.empty(x.shape, x.dtype),
        with_dense_rows(x),
        cosines=with_dense_rows(cosines).broadcast(shape),
        sines=with_dense_rows(sines).broadcast(shape),
        is_interleaved=is_interleaved,
    )


def attended(
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    bias: Tensor | None = None,
    *,
    scale: float | None = None,
    cap: float = 0.0,
    is_causal: bool = False,
    window: int = 0,
    last_keys: Tensor | None = None,
    is_appended: bool = False,
    sinks: Tensor | None = None,
    probabilities: Tensor | None = None,
) -> Tensor:
    """All are [batch, heads, positions, depth]. The result lies with its heads side by side.

    The step also writes the `probabilities`, if anything turns out to read them.
    """
    for name, x in {"the queries": queries, "the keys": keys, "the values": values}.items():
        require_rank(x, 4, name)
        require_kind(x, "f")
    (batch, heads, count, depth), (_, groups, total, _) = queries.shape, keys.shape
    require(groups and heads % groups == 0, f"{groups} heads of keys cannot serve {heads} heads")
    require_shape(keys, (batch, groups, total, depth), "the keys")
    require_shape(values, (batch, groups, total, values.shape[3]), "the values")
    require(depth, "the heads must not be empty")
    scores = (batch, heads, count, total)
    if bias:
        require(broadcast_shape(bias.shape, scores) == scores, f"the bias must fit {scores}")
    shape = (batch, heads, count, values.shape[3])
    return emit(
        "attention",
        Tensor.empty_in_order(shape, queries.dtype, (0, 2, 1, 3)),
        with_dense_rows(queries),
        keys=with_dense_rows(keys),
        values=with_dense_rows(values),
        bias=bias and bias.broadcast(scores),
        last_keys=last_keys and dense(last_keys),
        sinks=sinks and dense(sinks),
        probabilities=probabilities,
        scale=1 / math.sqrt(depth) if scale is None else scale,
        cap=cap,
        is_causal=is_causal,
        window=window,
        is_appended=is_appended,
    )
