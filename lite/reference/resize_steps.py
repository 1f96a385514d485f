"""The twins of the steps that resize."""

import math
from fractions import Fraction
from typing import Any

import numpy as np

_TIE_WIDTH = 1e-6
_ROUNDINGS: dict[str, Any] = {
    "round_prefer_floor": lambda x: np.ceil(x - 0.5),
    "round_prefer_ceil": lambda x: np.floor(x + 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
}


def _place(x: Any, rule: str, length: int, size: int, scale: Any, crop: Any) -> Any:
    """ONNX's definitions, in the type of the scale."""
    number = type(scale)
    half, last = number(0.5), number(length - 1)
    if rule == "asymmetric" or (rule == "tf_half_pixel_for_nn" and scale == 1):
        return x / scale
    if size == 1 and rule in ("pytorch_half_pixel", "align_corners"):
        return x
    if rule in ("align_corners", "tf_crop_and_resize"):
        start, end = map(number, (0, 1) if rule == "align_corners" else crop)
        if size == 1:
            return x + half * (start + end) * last
        return start * last + x * (end - start) * last / number(size - 1)
    if rule == "half_pixel_symmetric":
        covered = number(size) / (scale * number(length))
        return number(length / 2) * (number(1) - covered) + (x + half) / scale - half
    return (x + half) / scale - (0 if rule == "tf_half_pixel_for_nn" else half)


def _places(rule: str, arithmetic: str, length: int, size: int, scale: Fraction, crop: Any) -> Any:
    if arithmetic == "exact":  # the places lie on a straight line
        first, second = (_place(Fraction(x), rule, length, size, scale, crop) for x in (0, 1))
        unit = math.lcm(first.denominator, second.denominator)
        start, step = int(first * unit), int((second - first) * unit)
        return np.fromiter(((start + i * step) / unit for i in range(size)), np.float64, size)
    x: Any = np.arange(size, dtype=np.float64 if rule == "half_pixel_symmetric" else np.float32)
    if arithmetic == "divided" or rule in ("half_pixel_symmetric", "tf_crop_and_resize"):
        return _place(x, rule, length, size, np.float32(scale), crop).astype(np.float32)
    if rule == "align_corners":
        return x * np.float32((length - 1) / max(size - 1, 1))
    if rule == "asymmetric" or scale == 1 or (rule == "pytorch_half_pixel" and size == 1):
        return x * np.float32(1 / scale)
    return (x + 0.5) * np.float32(1 / scale) - (0 if rule == "tf_half_pixel_for_nn" else 0.5)


def resize_taps(
    result: np.ndarray,
    input: np.ndarray,
    length: int,
    scale: Any,
    method: Any,
    weights: np.ndarray | None = None,
    is_inside: np.ndarray | None = None,
) -> None:
    taps, size = result.shape
    ratio = Fraction(scale.factor) * scale.numerator / scale.denominator
    places = _places(method.rule, method.arithmetic, length, size, ratio, input.tolist())
    places = np.nan_to_num(places.astype(np.float64))
    if is_inside is not None:
        is_inside[...] = (places >= 0) & (places <= length - 1)
    if weights is None:
        if method.arithmetic == "divided":
            half = np.floor(places) + 0.5
            places = np.where(abs(places - half) <= _TIE_WIDTH, half, places)
        result[...] = np.clip(_ROUNDINGS[method.filter](places), 0, length - 1)
        return
    indices = np.floor(places) + np.arange(taps)[:, None] + 1 - taps // 2
    result[...] = np.clip(indices, 0, length - 1)
    d, a = abs(indices - places) * float(min(ratio, 1) if method.antialias else 1), method.cubic_a
    shares = (1 - d).clip(0)
    if method.filter == "cubic":
        far = np.where(d < 2, a * (d - 1) * (d - 2) ** 2, 0)
        shares = np.where(d <= 1, ((a + 2) * d - (a + 3)) * d**2 + 1, far)
    if method.excludes_outside:
        shares *= result == indices
    total = shares.sum(0)
    weights[...] = shares / np.where(total == 0, 1, total)


def blend(result: np.ndarray, input: np.ndarray, index: np.ndarray, weights: np.ndarray) -> None:
    total = np.zeros(result.shape)
    for tap in range(index.shape[-1]):
        places = np.minimum(index[..., tap, None].astype(np.uint32), input.shape[-1] - 1)
        total += np.take_along_axis(input, places, -1)[..., 0].astype(float) * weights[..., tap]
    if result.dtype.kind in "iu":
        total = np.rint(total).clip(np.iinfo(result.dtype).min, np.iinfo(result.dtype).max)
    result[...] = total
