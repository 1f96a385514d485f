"""The arguments that say how pixels become a tensor's values."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from lite.core.arguments import as_choice
from lite.core.errors import LiteTypeError, LiteValueError

PerChannel = float | Sequence[float] | None
Quantization = tuple[float, int] | None
"""A scale and a zero point."""

LAYOUTS = ("NCHW", "NHWC", "CHW", "HWC")
_DTYPES = ("float32", "uint8", "int8")


def as_numbers(values: PerChannel, name: str, default: float) -> list[float]:
    try:
        array = np.asarray(default if values is None else values, np.float64)
    except (TypeError, ValueError):
        raise LiteTypeError(f"{name} must be a number or one per channel, not {values!r}") from None
    numbers: list[float] = array.ravel().tolist()
    if not all(map(math.isfinite, numbers)):
        raise LiteValueError(f"{name} must be finite, not {numbers}")
    return numbers


def for_channels(numbers: list[float], name: str, channels: int) -> list[float]:
    if len(numbers) not in (1, channels):
        raise LiteValueError(f"{name} has {len(numbers)} values for {channels} channels")
    return numbers * (channels // len(numbers))


def tensor_dtype(dtype: Any, out: Any) -> np.dtype:
    """By default that of `out`, if it is one of bytes."""
    if dtype is None:
        dtype = str(getattr(out, "dtype", "")).removeprefix("torch.")
        return np.dtype(dtype if dtype in _DTYPES else np.float32)
    name = getattr(dtype, "__name__", str(dtype).removeprefix("torch."))
    return np.dtype(as_choice(name, "dtype", _DTYPES))


def _as_grid(quantization: Any, dtype: np.dtype) -> tuple[float, float]:
    numbers = as_numbers(quantization, "quantization", 0)
    if dtype.kind == "f" or len(numbers) != 2 or numbers[0] <= 0:
        raise LiteValueError(
            "quantization must be a positive scale and a zero point, for uint8 or int8; "
            f"not {numbers} for {dtype}"
        )
    return numbers[0], numbers[1]


def coefficients(
    scale: PerChannel,
    mean: PerChannel,
    std: PerChannel,
    channels: int,
    dtype: np.dtype,
    quantization: Quantization,
) -> tuple[list[float], list[float]]:
    """The gain and offset of each channel. Bytes are the pixels unless anything else is asked."""
    if dtype.kind != "f" and all(x is None for x in (scale, mean, std, quantization)):
        return [1.0] * channels, [float(np.iinfo(dtype).min)] * channels
    scales, means, stds = (
        for_channels(as_numbers(given, name, default), name, channels)
        for given, name, default in ((scale, "scale", 1 / 255), (mean, "mean", 0), (std, "std", 1))
    )
    if not all(stds):
        raise LiteValueError("std must not be zero")
    step, zero = (1, 0) if quantization is None else _as_grid(quantization, dtype)
    gain = [scales[c] / stds[c] / step for c in range(channels)]
    return gain, [zero - means[c] / stds[c] / step for c in range(channels)]
