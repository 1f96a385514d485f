"""Runs the samples, and gives each int8 tensor the range that loses least of its values."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from lite.model import Model
from lite.ops.checks import require
from lite.ops.quantized import Grid
from lite.quantization.placement import Placement
from lite.quantization.samples import Progress, Samples

_BINS, _STEPS = 2048, 255
_SHARES = np.linspace(1, 0.3, 29)
"""Of each end of the range that was seen, which are tried."""
_CLIPPING_WEIGHT = 4
"""Other inputs reach further than the samples did, so what is cut off counts more than rounding."""
_SMALLEST_SPAN = 1e-12


@dataclass(frozen=True)
class Statistics:
    grids: dict[str, Grid]
    input_means: dict[str, np.ndarray]
    """By layer, for each channel of its input."""


def _grid(low: float, high: float) -> Grid:
    scale = np.asarray((high - low) / _STEPS if high - low > _SMALLEST_SPAN else 1, np.float32)
    return Grid(scale, np.asarray(np.rint(-low / scale) - 128, np.int8))


def _best_grid(counts: np.ndarray, low: float, high: float) -> Grid:
    centres = low + (np.arange(_BINS) + 0.5) * (high - low) / _BINS
    lows, highs = low * _SHARES[:, None], high * _SHARES[:, None]
    below = np.square(np.maximum(lows - centres, 0)) @ counts
    above = np.square(np.maximum(centres - highs, 0)) @ counts
    rounding = counts.sum() * np.square((highs.T - lows) / _STEPS) / 12
    losses = rounding + _CLIPPING_WEIGHT * (below[:, None] + above)
    first, second = np.unravel_index(losses.argmin(), losses.shape)
    return _grid(lows[first, 0], highs[second, 0])


def _histogram(x: np.ndarray, low: float, high: float) -> np.ndarray:
    """Zeros are left out, as every grid holds them exactly."""
    bins = (x[x != 0] - low) * (_BINS / max(high - low, _SMALLEST_SPAN))
    return np.bincount(np.clip(bins, 0, _BINS - 1).astype(np.intp), minlength=_BINS)


def calibrate(
    model: Model, placement: Placement, samples: Samples, progress: Progress
) -> Statistics:
    owners = list(dict.fromkeys(placement.owners.values()))

    def runs(task: str) -> Iterator[tuple[int, dict[str, np.ndarray]]]:
        for number in progress(range(len(samples)), task):
            yield number, samples.run(model, number, placement.owners)

    ranges = dict.fromkeys(owners, (0.0, 0.0))
    means = {layer.node.name: np.zeros(()) for layer in placement.layers}
    for number, values in runs("Finding ranges"):
        for name, (low, high) in ranges.items():
            ranges[name] = (
                float(values[name].min(initial=low)),
                float(values[name].max(initial=high)),
            )
            require(
                np.isfinite(ranges[name]).all(),
                f"{samples.name_of(number)} makes {name!r} infinite or NaN",
            )
        for layer in placement.layers:
            x = np.moveaxis(values[layer.node.input[0]], layer.channel_axis, 0)
            mean = x.sum(tuple(range(1, x.ndim))) / max(x[0].size, 1)
            means[layer.node.name] = means[layer.node.name] + mean / len(samples)

    counts = {name: np.zeros(_BINS) for name in owners}
    for _, values in runs("Counting values"):
        for name in owners:
            counts[name] += _histogram(values[name], *ranges[name])
    grids = {name: _best_grid(counts[name], *ranges[name]) for name in owners}
    return Statistics({name: grids[owner] for name, owner in placement.owners.items()}, means)
