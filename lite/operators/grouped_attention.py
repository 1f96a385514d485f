"""ONNX Runtime's GroupQueryAttention, with the three ways in which it keeps a cache."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lite.compiler.rules import Lengths
from lite.core.graph import Tensor
from lite.core.lengths import is_open, maximum, provably
from lite.operators.attention import appended, by_head, counted_from, side_by_side, swapped
from lite.operators.indexing import picked, positions
from lite.operators.normalization import rms_norm
from lite.operators.table import lowering
from lite.ops.attention import attended, rotated
from lite.ops.checks import refuse_options, require, require_kind, require_rank, require_shape
from lite.ops.selection import taken
from lite.ops.shapes import joined, pieces
from lite.program.expressions import Value, apply, cast, lazy, reshape, stored, tensor_of_lengths


class _Cache(NamedTuple):
    """Of keys or of values, as [batch, heads, positions, depth]."""

    seen: Tensor
    present: Tensor


def _by_sequence(x: Value) -> Tensor:
    return stored(x)[:, None, None, None]


def _rows_of(cache: Tensor, places: Value) -> Tensor:
    batch, heads, _, depth = cache.shape
    return picked(cache, 2, stored(places).broadcast((batch, heads, places.shape[2], depth)))


def _written_at(past: Tensor, new: Tensor, starts: Value, length: int) -> Tensor:
    """A cache of this length, in which each sequence has its new positions behind its own past."""
    place, start = positions(length, 2, 4), _by_sequence(starts)
    is_used = stored(apply("less", place, lazy(start) + tensor_of_lengths(new.shape[2])))
    moved = lazy(place) - start + tensor_of_lengths(past.shape[2])
    source = apply("where", apply("less", place, start), place, moved)
    cache = _rows_of(joined([past, new], 2), apply("where", is_used, source, 0))
    return stored(apply("where", is_used, cache, 0))


def _resident(total: Value, capacity: int, window: int) -> Tensor:
    """How many of so many positions a windowed cache holds. It drops all that it can at once."""
    dropped = tensor_of_lengths(capacity - window + 1)
    excess = apply("maximum", lazy(total) - tensor_of_lengths(capacity), 0)
    return stored(lazy(total) - apply("floor_divide", excess + dropped - 1, dropped) * dropped)


def _slid(
    pasts: Sequence[Tensor], news: Sequence[Tensor], starts: Tensor, totals: Tensor, window: int
) -> tuple[list[_Cache], Tensor]:
    """Caches that keep their size, and the last of the keys that each sequence sees."""
    capacity = pasts[0].shape[2]
    require(
        0 < window <= capacity, f"a sliding cache of {capacity} cannot hold a window of {window}"
    )
    before, room = _resident(starts, capacity, window), capacity + news[0].shape[2]
    counts = stored(lazy(before) + totals - starts)
    first_kept = _by_sequence(lazy(counts) - _resident(totals, capacity, window))
    kept = apply(
        "minimum", lazy(first_kept) + positions(capacity, 2, 4), tensor_of_lengths(room - 1)
    )
    staged = (_written_at(*pair, before, room) for pair in zip(pasts, news, strict=True))
    return [_Cache(x, _rows_of(x, kept)) for x in staged], stored(cast(lazy(counts) - 1, np.int32))


def _angles(table: Tensor | None, places: Tensor | None, first: int, count: int) -> Tensor:
    """At these places, or else at those from the first on."""
    require(table and table.ndim == 2, "do_rotary needs a cos_cache and a sin_cache with two axes")
    assert table
    if places:
        return taken(table, 0, places)
    limit = table.shape[0]
    require(first + count <= limit, f"the model has rotary angles for only {limit} positions")
    return table.narrow(0, first, count)


def _split_heads(
    query: Tensor, key: Tensor | None, value: Tensor | None, heads: int, key_heads: int
) -> Sequence[Tensor]:
    require(bool(key) == bool(value), "it must have both a key and a value, or neither")
    if key and value:
        others = by_head(key, key_heads, "key"), by_head(value, key_heads, "value")
        return by_head(query, heads, "query"), *others
    require(min(heads, key_heads) > 0, "the numbers of heads must be positive")
    return pieces(by_head(query, heads + 2 * key_heads, "query"), 2, [heads, key_heads, key_heads])


@lowering("com.microsoft.GroupQueryAttention")
def group_query_attention(
    query: Tensor,
    key: Tensor | None,
    value: Tensor | None,
    past_key: Tensor | None,
    past_value: Tensor | None,
    seqlens_k: Tensor,
    total_sequence_length: Lengths | None = None,
    cos_cache: Tensor | None = None,
    sin_cache: Tensor | None = None,
    position_ids: Tensor | None = None,
    attention_bias: Tensor | None = None,
    head_sink: Tensor | None = None,
    k_scale: Tensor | None = None,
    v_scale: Tensor | None = None,
    q_norm_weight: Tensor | None = None,
    k_norm_weight: Tensor | None = None,
    query_seqlens: Tensor | None = None,
    *,
    num_heads: int,
    kv_num_heads: int,
    scale: float = 0.0,
    softcap: float = 0.0,
    causal: int = 1,
    local_window_size: int = -1,
    do_rotary: int = 0,
    rotary_interleaved: int = 0,
    smooth_softmax: int = -1,
    qk_norm_epsilon: float = 1e-6,
    q_norm_epsilon: float = 0.0,
    k_norm_epsilon: float = 0.0,
    qk_output: int = 0,
    sliding_window_cache: int = 0,
    k_quant_type: str = "NONE",
    v_quant_type: str = "NONE",
    kv_cache_bit_width: int = 0,
) -> tuple[Tensor, Tensor, Tensor]:
    """One sequence appends to its cache, which a stream does in place. Several may be padded, and
    a cache of a fixed size has room to spare: then each writes behind its past. Or it slides."""
    refuse_options(
        k_scale=k_scale,
        v_scale=v_scale,
        query_seqlens=query_seqlens,
        qk_output=qk_output,
        attention_bias=sliding_window_cache and attention_bias,
        k_quant_type=k_quant_type != "NONE",
        v_quant_type=v_quant_type != "NONE",
        kv_cache_bit_width=kv_cache_bit_width,
    )
    require(bool(past_key) == bool(past_value), "it must have both past inputs, or neither")
    require(causal or local_window_size < 0, "only causal attention can have a local_window_size")
    require(local_window_size, "local_window_size must not be 0")
    queries, keys, values = _split_heads(query, key, value, num_heads, kv_num_heads)
    batch, count, _, depth = queries.shape
    require_shape(keys, (batch, count, kv_num_heads, depth), "key")
    require_kind(seqlens_k, "i")
    require(seqlens_k.size == batch, "seqlens_k must have one length for each sequence")
    last_keys = reshape(cast(seqlens_k, np.int32), (batch,))
    pasts = [past for past in (past_key, past_value) if past]
    for past in pasts:
        require_rank(past, 4, "each past input")
    past_length = pasts[0].shape[2] if pasts else 0
    total = past_length + count if total_sequence_length is None else total_sequence_length.item()
    grows = is_open(past_length) or provably(total == past_length + count)
    appends = not pasts or bool(grows and not sliding_window_cache and batch == 1)
    if not appends:
        totals = stored(lazy(cast(last_keys, np.int64)) + 1)
        starts = stored(apply("maximum", lazy(totals) - tensor_of_lengths(count), 0))
        position_ids = position_ids or counted_from(starts, count)

    if q_norm_weight:
        queries = stored(
            rms_norm(queries, q_norm_weight, epsilon=q_norm_epsilon or qk_norm_epsilon)
        )
    if k_norm_weight:
        keys = stored(rms_norm(keys, k_norm_weight, epsilon=k_norm_epsilon or qk_norm_epsilon))
    if do_rotary:
        cosines, sines = (
            _angles(x, position_ids, past_length, count) for x in (cos_cache, sin_cache)
        )
        queries, keys = (
            rotated(x, cosines, sines, bool(rotary_interleaved)) for x in (queries, keys)
        )

    news = swapped(keys), swapped(values)
    if appends:
        caches = [_Cache(x, x) for x in map(appended, (past_key, past_value), news)]
    elif sliding_window_cache:
        caches, last_keys = _slid(pasts, news, starts, totals, local_window_size)
    else:
        length = maximum(past_length, total)
        written = (_written_at(*pair, starts, length) for pair in zip(pasts, news, strict=True))
        caches = [_Cache(x.narrow(2, 0, total), x) for x in written]
    if smooth_softmax == 1 and not head_sink:
        head_sink = Tensor.constant(np.zeros(num_heads), queries.dtype)
    if head_sink:
        require_shape(head_sink, (num_heads,), "head_sink")
    key_cache, value_cache = caches
    result = attended(
        swapped(queries),
        key_cache.seen,
        value_cache.seen,
        attention_bias,
        scale=scale or None,
        cap=softcap,
        is_causal=bool(causal),
        window=max(local_window_size, 0),
        last_keys=last_keys,
        is_appended=appends,
        sinks=head_sink,
    )
    return side_by_side(result), key_cache.present, value_cache.present
