"""ONNX Runtime's forms of attention and of rotary positions."""

from collections.abc import Sequence

import numpy as np

from lite.core.graph import Tensor
from lite.operators.indexing import positions
from lite.operators.table import lowering
from lite.ops.attention import attended, rotated
from lite.ops.checks import (
    refuse_options,
    require,
    require_kind,
    require_rank,
    require_shape,
)
from lite.ops.selection import taken
from lite.ops.shapes import joined, pieces
from lite.program.expressions import Value, apply, cast, lazy, reshape, stored

_MASKED = -10000.0
"""What ONNX Runtime adds to a masked score, unless a node says otherwise."""


def by_head(x: Value, heads: int, name: str) -> Tensor:
    """[batch, positions, width] to [batch, positions, heads, depth]."""
    require_rank(x, 3, name)
    width = x.shape[2]
    require(heads > 0 and width % heads == 0, f"{name} of width {width} cannot have {heads} heads")
    return reshape(x, (*x.shape[:2], heads, width // heads))


def swapped(x: Tensor) -> Tensor:
    """Exchanges heads and positions."""
    return x.transpose(0, 2, 1, 3)


def side_by_side(x: Tensor) -> Tensor:
    """[batch, heads, positions, depth] to [batch, positions, width]."""
    batch, heads, count, depth = x.shape
    return reshape(swapped(x), (batch, count, heads * depth))


def appended(past: Tensor | None, new: Tensor) -> Tensor:
    return joined([past, new], 2) if past else new


def counted_from(starts: Value, count: int) -> Tensor:
    """[batch or 1] to [batch or 1, count]."""
    return stored(lazy(stored(cast(starts, np.int64))[:, None]) + positions(count, 1, 2))


@lowering("com.microsoft.RotaryEmbedding")
def rotary_embedding(
    x: Tensor,
    position_ids: Tensor,
    cos_cache: Tensor,
    sin_cache: Tensor,
    *,
    interleaved: int = 0,
    num_heads: int = 0,
    rotary_embedding_dim: int = 0,
    scale: float = 1.0,
    is_packed_batching: int = 0,
) -> Tensor:
    refuse_options(scale=scale != 1, is_packed_batching=is_packed_batching)
    require_rank(x, 3, "the input", or_more=True)
    for table in (cos_cache, sin_cache):
        require_rank(table, 2, "each cache")
    pairs = rotary_embedding_dim // 2 or cos_cache.shape[1]
    require(0 < pairs <= cos_cache.shape[1], f"the caches have no {pairs} angles for a position")
    if x.ndim == 4:
        heads = swapped(x)
    else:
        heads = by_head(x, num_heads or x.shape[2] // (2 * pairs), "the input")
    if position_ids.ndim < 2:
        require(position_ids.size == 1, "position_ids must be one number, or have two axes")
        position_ids = counted_from(reshape(position_ids, (1,)), heads.shape[1])
    cosines, sines = (taken(table[:, :pairs], 0, position_ids) for table in (cos_cache, sin_cache))
    result = rotated(heads, cosines, sines, bool(interleaved))
    return swapped(result) if x.ndim == 4 else reshape(result, x.shape)


def _kept_keys(mask: Tensor, batch: int, total: int) -> Value:
    """Truths that broadcast to [batch, heads, queries, keys]."""
    require_kind(mask, "i")
    if mask.ndim in (2, 3):
        return apply("less", 0, mask[:, None, None] if mask.ndim == 2 else mask[:, None])
    require(
        mask.ndim == 1 and mask.size in (batch, 2 * batch),
        f"a mask of shape {mask.shape} is not implemented",
    )
    limits, place = stored(cast(mask, np.int64))[:, None, None, None], positions(total, 3, 4)
    before_end = apply("less", place, limits[:batch])
    if mask.size == batch:
        return before_end
    return apply("logical_and", before_end, apply("less_equal", limits[batch:], place))


def _masked_attention(
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    mask: Tensor | None,
    bias: Tensor | None,
    scale: float,
    mask_filter_value: float,
    unidirectional: int,
) -> Tensor:
    if mask:
        is_kept = stored(_kept_keys(mask, queries.shape[0], keys.shape[2]))
        penalty = apply("where", is_kept, Tensor.constant(0, queries.dtype), mask_filter_value)
        bias = stored(penalty + bias if bias else penalty)
    return side_by_side(
        attended(queries, keys, values, bias, scale=scale or None, is_causal=bool(unidirectional))
    )


@lowering("com.microsoft.MultiHeadAttention")
def multi_head_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    bias: Tensor | None = None,
    key_padding_mask: Tensor | None = None,
    attention_bias: Tensor | None = None,
    past_key: Tensor | None = None,
    past_value: Tensor | None = None,
    past_sequence_length: Tensor | None = None,
    cache_indirection: Tensor | None = None,
    *,
    num_heads: int,
    scale: float = 0.0,
    mask_filter_value: float = _MASKED,
    unidirectional: int = 0,
) -> tuple[Tensor, Tensor, Tensor]:
    """Keys and values that are already split into heads have had their bias."""
    refuse_options(past_sequence_length=past_sequence_length, cache_indirection=cache_indirection)
    require_rank(query, 3, "query")
    require_rank(value, 3, "value", or_more=True)
    shifts: Sequence[Tensor | None] = [None] * 3
    if bias:
        width = query.shape[2]
        value_width = value.shape[-1] * (num_heads if value.ndim == 4 else 1)
        require_shape(bias, (2 * width + value_width,), "bias")
        shifts = pieces(bias, 0, [width, width, value_width])
    queries, keys, values = (
        x if x.ndim == 4 else swapped(by_head(lazy(x) + shift if shift else x, num_heads, name))
        for name, x, shift in zip(
            ("query", "key", "value"), (query, key, value), shifts, strict=True
        )
    )
    keys, values = appended(past_key, keys), appended(past_value, values)
    settings = scale, mask_filter_value, unidirectional
    result = _masked_attention(queries, keys, values, key_padding_mask, attention_bias, *settings)
    return result, keys, values


def self_attention(
    projected: Tensor,
    mask_index: Tensor | None = None,
    past: Tensor | None = None,
    attention_bias: Tensor | None = None,
    past_sequence_length: Tensor | None = None,
    *,
    num_heads: int,
    qkv_hidden_sizes: Sequence[int] = (),
    scale: float = 0.0,
    mask_filter_value: float = _MASKED,
    unidirectional: int = 0,
    do_rotary: int = 0,
    rotary_embedding_dim: int = 0,
    past_present_share_buffer: int = 0,
    output_count: int,
) -> tuple[Tensor, ...]:
    """What com.microsoft's Attention does after its projection."""
    refuse_options(
        do_rotary=do_rotary,
        past_present_share_buffer=past_present_share_buffer,
        past_sequence_length=past_sequence_length,
    )
    require_rank(projected, 3, "the input")
    widths = qkv_hidden_sizes or [projected.shape[2] // 3] * 3
    require(
        len(widths) == 3 and min(widths) > 0 and sum(widths) == projected.shape[2],
        f"the weights' {projected.shape[2]} columns are not those of queries, keys and values",
    )
    queries, keys, values = (
        swapped(by_head(x, num_heads, "a projection")) for x in pieces(projected, 2, widths)
    )
    present: tuple[Tensor, ...] = ()
    if past or output_count > 1:
        both = joined([keys[None], values[None]], 0)
        present = (joined([past, both], 3) if past else both,)
        keys, values = present[0][0], present[0][1]
    settings = scale, mask_filter_value, unidirectional
    return _masked_attention(queries, keys, values, mask_index, attention_bias, *settings), *present
