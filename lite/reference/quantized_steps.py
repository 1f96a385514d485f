"""The twins of the quantised steps. Every kernel must give exactly these bits.

Sums are exact, modulo 2^32. Each operation on floats is one rounding to fp32.
"""

import math
from typing import Any

import numpy as np

from lite.reference.steps import finished, tap_values


def _multiplier(value: Any) -> np.ndarray:
    return np.asarray(np.clip(np.nan_to_num(np.float32(value)), -(2.0**64), 2.0**64), np.float32)


def _centred(x: np.ndarray, zero: Any) -> np.ndarray:
    return np.asarray(x.astype(np.int64) - np.asarray(zero, np.int64))


def _store_rounded(result: np.ndarray, x: np.ndarray, zero: Any, *bounds: int) -> None:
    low, high = bounds or (np.iinfo(result.dtype).min, np.iinfo(result.dtype).max)
    levels = np.rint(x).astype(np.float64) + zero
    result[...] = np.where(np.isnan(levels), low, np.clip(levels, low, high))


def quantize(result: np.ndarray, input: np.ndarray, scale: np.ndarray, zero: np.ndarray) -> None:
    _store_rounded(result, input / scale, zero)


def dequantize(result: np.ndarray, input: np.ndarray, scale: np.ndarray, zero: np.ndarray) -> None:
    result[...] = np.subtract(input, zero, dtype=np.float32) * scale


def lookup(result: np.ndarray, input: np.ndarray, table: np.ndarray) -> None:
    result[...] = table[input.view(np.uint8)]


def qadd(
    result: np.ndarray,
    input: np.ndarray,
    other: np.ndarray,
    result_zero: int,
    input_zero: int,
    other_zero: int,
    low: int,
    high: int,
    multiplier: float,
    other_multiplier: float,
) -> None:
    first = _centred(input, input_zero).astype(np.float32) * _multiplier(multiplier)
    second = _centred(other, other_zero).astype(np.float32) * _multiplier(other_multiplier)
    _store_rounded(result, first + second, result_zero, low, high)


def qmultiply(
    result: np.ndarray,
    input: np.ndarray,
    other: np.ndarray,
    result_zero: int,
    input_zero: int,
    other_zero: int,
    low: int,
    high: int,
    multiplier: float,
) -> None:
    product = (_centred(input, input_zero) * _centred(other, other_zero)).astype(np.float32)
    _store_rounded(result, product * _multiplier(multiplier), result_zero, low, high)


def _sums(
    image: np.ndarray, weights: np.ndarray, zeros: np.ndarray, window: Any, shape: Any
) -> Any:
    """float64 holds them exactly, and is fast."""
    groups, _, inputs, outputs = weights.shape
    centred = _centred(weights, zeros.reshape(groups, 1, 1, outputs)).astype(np.float64)
    total = np.zeros((groups, math.prod(shape[:-1]), outputs))
    for tap, values in enumerate(tap_values(image.astype(np.float64), window, shape[1:4], 0, 0)):
        total += values.reshape(-1, groups, inputs).swapaxes(0, 1) @ centred[:, tap]
    return total.swapaxes(0, 1).reshape(shape).astype(np.int64).astype(np.int32)


def dynamic_qconv(
    result: np.ndarray,
    input: np.ndarray,
    weights: np.ndarray,
    weight_zeros: np.ndarray,
    bias: np.ndarray,
    multipliers: np.ndarray,
    window: Any,
    by_row: bool,
    divides: bool,
    epilogue: Any,
    residual: Any = None,
    scales: Any = 1,
) -> None:
    """Only the sums are exact."""
    axes = (4,) if by_row else (1, 2, 3, 4)
    low, high = (extreme(input, axes, keepdims=True, initial=0) for extreme in (np.min, np.max))
    spans = np.where(high == low, np.float32(255), high - low)

    def in_levels(x: np.ndarray) -> Any:
        return x / (spans / np.float32(255)) if divides else x * (np.float32(255) / spans)

    zeros = np.rint(np.fmin(in_levels(-low), 255))
    image = np.clip(np.rint(in_levels(input)), -zeros, 255 - zeros)
    sums = _sums(image, weights, weight_zeros, window, result.shape)
    result[...] = finished(sums * multipliers * scales * spans / 255 + bias, residual, epilogue)


def qconv(
    result: np.ndarray,
    input: np.ndarray,
    weights: np.ndarray,
    weight_zeros: np.ndarray,
    bias: np.ndarray,
    multipliers: np.ndarray,
    input_zero: np.ndarray,
    result_zero: np.ndarray,
    window: Any,
    low: int,
    high: int,
) -> None:
    sums = _sums(_centred(input, input_zero), weights, weight_zeros, window, result.shape)
    if bias.dtype == np.int32:
        sums += bias
    scaled = sums.astype(np.float32) * _multiplier(multipliers)
    if bias.dtype == np.float32:
        scaled += _multiplier(bias)
    if result.itemsize == 1:
        _store_rounded(result, scaled, result_zero, low, high)
    else:
        result[...] = sums if result.dtype == np.int32 else scaled


def qpool(
    result: np.ndarray,
    input: np.ndarray,
    window: Any,
    mode: str,
    result_zero: int,
    input_zero: int,
    multiplier: float,
) -> None:
    counts = result.shape[1:4]
    if mode == "max":
        lowest = np.iinfo(input.dtype).min
        result[...] = np.max(list(tap_values(input, window, counts, lowest, lowest)), axis=0)
        return
    ones = np.ones((1, *input.shape[1:4], 1))
    taps: Any = sum(tap_values(ones, window, counts, mode == "mean_with_padding", 0))
    total: Any = sum(tap_values(_centred(input, input_zero), window, counts, 0, 0))
    share = _multiplier(multiplier) / np.maximum(taps, 1).astype(np.float32)
    _store_rounded(result, total.astype(np.int32).astype(np.float32) * share, result_zero)
