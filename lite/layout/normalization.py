"""The arguments that say how pixels become a tensor's values."""

import math
from collections.abc import Sequence

import numpy as np

from lite.core.errors import LiteTypeError, LiteValueError

PerChannel = float | Sequence[float] | None

LAYOUTS = ("NCHW", "NHWC", "CHW", "HWC")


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


def coefficients(
    scale: list[float], mean: list[float], std: list[float], channels: int
) -> tuple[list[float], list[float]]:
    """The gain and offset of each channel."""
    scale, mean = for_channels(scale, "scale", channels), for_channels(mean, "mean", channels)
    std = for_channels(std, "std", channels)
    if not all(std):
        raise LiteValueError("std must not be zero")
    gain = [scale[c] / std[c] for c in range(channels)]
    return gain, [-mean[c] / std[c] for c in range(channels)]
