"""The twins of the steps that read an image between its pixels."""

import itertools
import math
from typing import Any

import numpy as np


def _axis_taps(place: Any, length: int, filter: str, units: str, padding: str) -> list[Any]:
    if units != "pixels":  # in the dtype of the points, which decides the nearest pixel
        place = ((place + 1) * (length - 1) if units == "corners" else (place + 1) * length - 1) / 2
    place, taps = place.astype(np.float64), []
    for shift in {"nearest": [0], "linear": [0, 1], "cubic": [-1, 0, 1, 2]}[filter]:
        pixel = np.rint(place) if filter == "nearest" else np.floor(place) + shift
        d = abs(pixel - place)
        cubic = np.where(d <= 1, (1.25 * d - 2.25) * d**2 + 1, -0.75 * (d - 1) * (d - 2) ** 2)
        weight = {"nearest": 1, "linear": 1 - d, "cubic": cubic}[filter]
        if padding == "reflection":
            edge = int(units != "corners")
            period = 2 * max(length - 1 + edge, 1)
            pixel = np.minimum(pixel % period, period - edge - pixel % period)
        inside = np.nan_to_num(pixel).clip(0, length - 1)
        taps.append((inside, np.where((inside == pixel) | (padding != "zeros"), weight, 0)))
    return taps


def grid_taps(
    result: np.ndarray,
    input: np.ndarray,
    weights: np.ndarray,
    depth: int,
    height: int,
    width: int,
    **method: str,
) -> None:
    lengths = (depth, height, width)[-input.shape[2] :]
    axes = [_axis_taps(input[..., axis], n, **method) for axis, n in enumerate(lengths)]
    for tap, on_each in enumerate(itertools.product(*axes)):
        result[tap] = np.ravel_multi_index([pixel.astype(int) for pixel, _ in on_each], lengths)
        weights[tap] = math.prod(weight for _, weight in on_each)


def _bin_taps(start: float, extent: float, bins: int, samples: int, length: int) -> tuple[Any, Any]:
    """Indices and weights [bins, 2 * samples], for the samples of each bin along one axis."""
    centres = np.arange(bins * samples).reshape(bins, samples) + 0.5
    places = start + centres * extent / bins / samples
    counts = (places >= -1) & (places <= length)
    places = places.clip(0, length - 1)
    below = places.astype(np.int64)
    share = places - below
    indices = np.hstack([below, np.minimum(below + 1, length - 1)])
    return indices, np.hstack([(1 - share) * counts, share * counts])


def roi_align(
    result: np.ndarray,
    input: np.ndarray,
    regions: np.ndarray,
    images: np.ndarray,
    scale: float,
    samples: int,
    is_centred: bool,
    takes_max: bool,
) -> None:
    if images.min() < 0 or images.max() >= len(input) or not np.isfinite(regions).all():
        raise ValueError(f"regions must be finite, and batch indices from 0 to {len(input) - 1}")
    result[...], bins = 0, result.shape[2:4]
    corners = regions * np.float32(scale) - np.float32(is_centred / 2)
    for pooled, image, (left, top, right, bottom) in zip(result, images, corners, strict=True):
        extents = [each if is_centred else max(each, 1) for each in (bottom - top, right - left)]
        counts = [samples or math.ceil(a / b) for a, b in zip(extents, bins, strict=True)]
        if min(counts) > 0:
            taps = map(_bin_taps, (top, left), extents, bins, counts, input.shape[2:4])
            (rows, row_weights), (columns, column_weights) = taps
            shares = row_weights[..., None, None] * column_weights
            terms = input[image, 0, rows][:, :, columns] * shares[..., None]
            pooled[0] = terms.max((1, 3)) if takes_max else terms.sum((1, 3)) / math.prod(counts)
