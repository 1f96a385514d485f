"""The twins of the steps that transformers have."""

from typing import Any

import numpy as np

from lite.reference.steps import finished


def rms_norm(result: np.ndarray, input: np.ndarray, weight: np.ndarray, epsilon: float) -> None:
    x = input.astype(np.float64)
    result[...] = x / np.sqrt(np.mean(x * x, -1, keepdims=True) + epsilon) * weight


def rotary(
    result: np.ndarray,
    input: np.ndarray,
    cosines: np.ndarray,
    sines: np.ndarray,
    is_interleaved: bool,
) -> None:
    places = np.arange(2 * cosines.shape[-1])
    real, imaginary = (places[::2], places[1::2]) if is_interleaved else np.split(places, 2)
    x = input.astype(np.float64)
    turned = (x[..., real] + 1j * x[..., imaginary]) * (cosines + 1j * sines)[:, :, None]
    x[..., real], x[..., imaginary] = turned.real, turned.imag
    result[...] = x


def attention(
    result: np.ndarray,
    input: np.ndarray,
    keys: np.ndarray,
    values: np.ndarray,
    scale: float,
    cap: float,
    is_causal: bool,
    window: int,
    is_appended: bool,
    bias: Any = 0,
    last_keys: np.ndarray | None = None,
    sinks: Any = -np.inf,
    probabilities: np.ndarray | None = None,
) -> None:
    (_, heads, queries, _), total = input.shape, keys.shape[2]
    counts = np.reshape(total if last_keys is None else last_keys + 1, (-1, 1, 1, 1))
    if np.any((counts > total) | (counts < (total if is_appended and total > queries else 1))):
        raise ValueError(f"attention has {total} positions, but its lengths are {counts.ravel()}")
    keys, values = (np.repeat(x, heads // x.shape[1], 1) for x in (keys, values))
    scores = input.astype(np.float64) @ keys.swapaxes(2, 3) * scale
    scores = (cap * np.tanh(scores / cap) if cap else scores) + bias
    own = np.maximum(counts - queries, 0) + np.arange(queries)[:, None]
    last = np.minimum(own, counts - 1) if is_causal else counts - 1
    is_seen = (np.arange(total) <= last) & (np.arange(total) > last - (window or total))
    scores, sinks = np.where(is_seen, scores, -np.inf), np.reshape(sinks, (-1, 1, 1))
    largest = np.maximum(scores.max(-1, keepdims=True), sinks)
    weights = np.exp(scores - largest)
    weights /= weights.sum(-1, keepdims=True) + np.exp(sinks - largest)
    result[...] = weights @ values
    if probabilities is not None:
        probabilities[...] = weights


def _levels(data: np.ndarray, bits: int) -> np.ndarray:
    if bits == 8 or data.dtype != np.uint8:
        return data
    return np.stack([data % 16, data // 16], -1).reshape(*data.shape[:-1], -1)


def _weights(weights: np.ndarray, scales: np.ndarray, zeros: Any, bits: int) -> np.ndarray:
    """[outputs, inputs], to the end of the last block."""
    zeros = 2 ** (bits - 1) if zeros is None else _levels(zeros, bits)[:, : scales.shape[1], None]
    centred = _levels(weights, bits).astype(np.float64) - zeros
    return np.reshape(centred * scales[..., None], (len(weights), -1))


def _rounded(x: np.ndarray, span: int) -> np.ndarray:
    spans = x.reshape(len(x), -1, span)
    largest = np.maximum(np.abs(spans).max(-1, keepdims=True), np.float32(2**-100))
    levels = np.rint(spans * (np.float32(127) / largest))
    return np.reshape(levels.astype(np.float64) * largest / 127, x.shape)


def block_matmul(
    result: np.ndarray,
    input: np.ndarray,
    weights: np.ndarray,
    block_scales: np.ndarray,
    bias: np.ndarray,
    bits: int,
    rounds_input: bool,
    epilogue: Any,
    block_zeros: np.ndarray | None = None,
    residual: np.ndarray | None = None,
    scales: Any = 1,
) -> None:
    matrix = _weights(weights, block_scales, block_zeros, bits)
    x = np.pad(input, [(0, 0), (0, matrix.shape[1] - input.shape[1])])
    if rounds_input:
        x = _rounded(x, 16 if weights.shape[2] * 8 // bits % 32 else 32)
    result[...] = finished(x @ matrix.T * scales + bias, residual, epilogue)


def block_gather(
    result: np.ndarray,
    input: np.ndarray,
    weights: np.ndarray,
    block_scales: np.ndarray,
    bits: int,
    block_zeros: np.ndarray | None = None,
) -> None:
    zeros = None if block_zeros is None else block_zeros[input]
    result[...] = _weights(weights[input], block_scales[input], zeros, bits)[:, : result.shape[1]]
