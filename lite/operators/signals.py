"""Fourier transforms and mel filters. A complex number is a last axis of length 2."""

import math
from typing import Any

import numpy as np

from lite.compiler.rules import Known
from lite.compiler.tracer import require_bearable
from lite.core.graph import Tensor, emit
from lite.core.lengths import is_zero
from lite.operators.element_types import dtype_of
from lite.operators.shapes import integers
from lite.operators.table import lowering, on_host
from lite.ops.checks import as_axis, require, require_kind, require_rank, require_shape
from lite.program.expressions import Value, cast, dense, reshape, stored

_MAX_LENGTH = 1 << 22


def _whole(number: np.ndarray) -> int:
    require_kind(number, "iu")
    require(number.size == 1, f"expected one number, not shape {number.shape}")
    return integers(number)[0]


def _as_signal(x: Tensor) -> Tensor:
    require(x.ndim >= 2 and x.shape[-1] in (1, 2), f"shape {x.shape} must end in 1 or 2")
    return x if x.dtype == np.float64 else stored(cast(x, np.float32))


def _bin_count(length: int, is_onesided: int) -> int:
    for fits in (length > 0, length <= _MAX_LENGTH):
        require(fits, f"a transform has 1 to {_MAX_LENGTH} terms, not {length}")
    return length // 2 + 1 if is_onesided else length


@lowering("DFT")
def dft(
    x: Tensor,
    length: Known | None = None,
    axis: Known | None = None,
    *,
    inverse: int = 0,
    onesided: int = 0,
) -> Value:
    """The inverse of a one-sided transform is real."""
    along = as_axis(-2 if axis is None else _whole(axis), x.ndim)
    require(along < x.ndim - 1, "the last axis holds the parts of complex numbers")
    before, terms, after = x.shape[:along], x.shape[along], x.shape[along + 1 : -1]
    gives_reals = inverse and onesided
    count = _whole(length) if length is not None else 2 * (terms - 1) if gives_reals else terms
    bins, parts = _bin_count(count, onesided and not inverse), 1 if gives_reals else 2
    signal, shape = _as_signal(x), (*before, bins, *after, parts)
    if is_zero(terms):
        return Tensor.constant(0, x.dtype).broadcast(shape)
    outer, inner = math.prod(before), math.prod(after)
    result = Tensor.empty((outer, bins, inner, parts), signal.dtype)
    lines = reshape(signal, (outer, terms, inner, x.shape[-1])).move_axis(1, 2)
    emit("fourier", result.move_axis(1, 2), lines, length=count, is_inverse=bool(inverse))
    return cast(reshape(result, shape), x.dtype)


@lowering("STFT")
def stft(
    x: Tensor,
    step: Known,
    window: Tensor | None = None,
    length: Known | None = None,
    *,
    onesided: int = 1,
) -> Value:
    """PyTorch leaves out the last axis of a real signal."""
    signal = _as_signal(x[..., None] if x.ndim == 2 else x)
    require_rank(signal, 3, "the signal")
    (batch, total, parts), (batch_stride, stride, part_stride) = signal.shape, signal.strides
    count = _whole(length) if length is not None else total if window is None else window.size
    hop, bins = _whole(step), _bin_count(count, onesided)
    require(hop > 0, f"frame_step must be at least 1, not {hop}")
    require(count <= total, f"a frame of {count} does not fit in a signal of {total}")
    if window:
        require_shape(window, [count], "the window")
        window = dense(cast(window, signal.dtype))
    frames = signal.restride(
        (batch, (total - count) // hop + 1, count, parts),
        (batch_stride, hop * stride, stride, part_stride),
    )
    result = Tensor.empty((*frames.shape[:2], bins, 2), signal.dtype)
    emit("fourier", result, frames, window=window, length=count, is_inverse=False)
    return cast(result, x.dtype)


@on_host("MelWeightMatrix")
def mel_weight_matrix(
    bands: np.ndarray,
    length: np.ndarray,
    rate: np.ndarray,
    lowest: np.ndarray,
    highest: np.ndarray,
    *,
    output_datatype: int = 1,
) -> Any:
    for frequency in (lowest, highest):
        require(frequency.dtype.kind not in "cO", "the edges must be real numbers")
    rows, columns = _whole(length) // 2 + 1, _whole(bands)
    require_bearable([rows, columns + 2], np.dtype(np.float64))
    ends = 2595 * np.log10(1 + np.array([lowest.item(), highest.item()]) / 700)
    hertz = 700 * (10 ** (np.linspace(ends[0], ends[1], columns + 2, endpoint=False) / 2595) - 1)
    corners, bins = (length.item() + 1) * hertz // _whole(rate), np.arange(rows)[:, None]
    left, peak, right = corners[:-2], corners[1:-1], corners[2:]
    slopes = np.where(bins < peak, (bins - left) / (peak - left), (right - bins) / (right - peak))
    return np.where(bins == peak, 1, slopes.clip(0)).astype(dtype_of(output_datatype))
