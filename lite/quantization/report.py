"""What quantising gained and what it cost."""

import functools
import math
import shlex
import timeit
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean, median
from typing import Any

import numpy as np

from lite.core.errors import LiteValueError
from lite.model import Model, parts_of
from lite.quantization.calibration import levels_of
from lite.quantization.placement import Layer, Placement
from lite.quantization.qdq import Quantized
from lite.quantization.samples import Progress, Samples
from lite.verify.outputs import judge

_OUTPUT_SAMPLES, _LAYER_SAMPLES, _TIMED_RUNS = 32, 4, 7
_MAX_KEPT_BYTES = 256 << 20
"""Of the fp32 results that wait for the int8 model. Larger results mean fewer samples."""
_SIZE_FLOOR = 1e-3
_FAILING_ERROR, _AIMED_ERROR = 0.5, 0.25

Results = Mapping[str, Any]


@dataclass(frozen=True)
class Report:
    """An error is the RMS of the differences from fp32, over that of the values plus 0.001."""

    samples: int
    float_bytes: int
    int8_bytes: int
    float_ms: float
    int8_ms: float
    output_errors: dict[str, float]
    layer_errors: dict[str, float]
    """The largest error among the outputs if only this layer is int8, the worst layer first."""
    outliers: list[str] = field(default_factory=list)
    """The samples that were left out, or whose lone values were."""
    passed_over: list[str] = field(default_factory=list)
    """The files among the samples that are neither photos nor arrays."""


class InaccurateError(LiteValueError):
    """The int8 model is too far from its source to be of use, and so was not written."""

    report: Report


def _spread(numbers: list[int], most: int) -> list[int]:
    places = np.linspace(0, len(numbers) - 1, min(len(numbers), most))
    return [numbers[round(place)] for place in places]


def _milliseconds(model: Model, feeds: Any) -> float:
    laps = timeit.repeat(functools.partial(model.run, feeds), number=2, repeat=_TIMED_RUNS)
    return median(laps) / 2 * 1e3


def _is_float(x: Any) -> bool:
    return isinstance(x, np.ndarray) and x.dtype.kind == "f"


def _size(x: Any) -> float:
    """What `judge` measures differences against."""
    finite = np.nan_to_num(x.astype(float), posinf=0, neginf=0) if _is_float(x) else np.zeros(0)
    return float(np.linalg.norm(finite.ravel())) / math.sqrt(max(finite.size, 1)) + _SIZE_FLOOR


def _usual(sizes: list[float]) -> float:
    """The median of those that are not all but zero, as a detector's are where it finds nothing."""
    return median([size for size in sizes if size > 2 * _SIZE_FLOOR] or sizes)


def _layers_to_keep(layer_errors: Mapping[str, float], error: float) -> list[str]:
    """The fewest that should make the model useful, if errors add up as noise does."""
    names, errors = list(layer_errors), list(layer_errors.values())
    allowed = _AIMED_ERROR * min(math.hypot(*errors) / error, 1) if error < math.inf else 0
    counts = (n for n in range(1, len(names)) if math.hypot(*errors[n:]) <= allowed)
    return names[: next(counts, len(names))]


class Baseline:
    """What the float model gives. It is taken first, so that only one model is ever in memory."""

    def __init__(
        self, model: Model, placement: Placement, samples: Samples, progress: Progress
    ) -> None:
        self._samples, self._progress = samples, progress
        self._outputs = [port.name for port in model.outputs]
        self._last_ends = placement.last_ends
        self._names = list(dict.fromkeys([*self._outputs, *self._last_ends]))
        first = samples.run(model, samples.numbers[0], self._names)
        size = sum(getattr(x, "nbytes", 0) for x in first.values())
        most = min(max(_MAX_KEPT_BYTES // max(size, 1), _LAYER_SAMPLES), _OUTPUT_SAMPLES)
        numbers = progress(_spread(samples.numbers, most), "Running in fp32")
        self._exact = {number: samples.run(model, number, self._names) for number in numbers}
        self._sizes = {n: {k: _size(x) for k, x in xs.items()} for n, xs in self._exact.items()}
        self._usual_sizes = {k: _usual([s[k] for s in self._sizes.values()]) for k in self._names}
        self._float_ms = _milliseconds(model, samples[samples.numbers[0]])
        self._trials: dict[str, dict[str, float]] = {}
        """By layer, each tensor's error if only that layer is int8."""

    def _errors_of(self, number: int, results: Results) -> dict[str, float]:
        """A sample with small results is measured against the usual size."""
        return {
            name: judge(x, results[name]).error
            * min(self._sizes[number][name] / self._usual_sizes[name], 1)
            for name, x in self._exact[number].items()
        }

    def _mean(self, errors: Sequence[Mapping[str, float]]) -> dict[str, float]:
        return {name: fmean(each[name] for each in errors) for name in self._names}

    def _trial(
        self, layer: Layer, model: Model, alone: Model, levels: Results, feeds: Results
    ) -> Results:
        graph, session = parts_of(alone)
        result = session.run(graph, levels, [layer.end])
        graph, session = parts_of(model)
        return session.run(graph, {**feeds, **result}, self._names)

    def try_layers(self, model: Model, layers: Sequence[Layer], quantized: Quantized) -> None:
        """Runs each layer of the int8 model in the midst of the float one."""
        few = {n: self._samples[n] for n in _spread(list(self._exact), _LAYER_SAMPLES)}
        inputs = list(dict.fromkeys(layer.node.input[0] for layer in layers))
        levels = {
            number: {
                x: levels_of(y, quantized.grids[x]) for x, y in model.run(each, inputs).items()
            }
            for number, each in few.items()
        }
        graph = parts_of(quantized.parts.loaded())[0]
        for layer in self._progress(layers, "Trying each layer"):
            alone = Model(graph)  # so that it packs no other layer's weights
            x, errors = layer.node.input[0], []
            for number, feeds in few.items():
                integers = {quantized.integers[x]: levels[number][x]}
                results = self._trial(layer, model, alone, integers, feeds)
                errors.append(self._errors_of(number, results))
            self._trials[layer.node.name] = self._mean(errors)

    def compare(self, quantized: Model, float_bytes: int, int8_bytes: int) -> Report:
        """Raises InaccurateError if the result is more than half error."""
        samples, each_error = self._samples, []
        telling = set(self._names)
        for number in self._progress(list(self._exact), "Running in int8"):
            results = samples.run(quantized, number, self._names)
            each_error.append(self._errors_of(number, results))
            telling &= {
                name
                for name, x in self._exact[number].items()
                if _is_float(x) and x.shape == results[name].shape
            }
        # Labels, and boxes whose number varies, are judged by the scores that they come from.
        if telling.issuperset(self._outputs):
            telling = set(self._outputs)
        errors = self._mean(each_error)
        by_layer = {
            layer: max((trial[name] for name in telling), default=0.0)
            for layer, trial in self._trials.items()
        }
        report = Report(
            len(samples),
            float_bytes,
            int8_bytes,
            self._float_ms,
            _milliseconds(quantized, samples[samples.numbers[0]]),
            {name: errors[name] for name in self._outputs},
            dict(sorted(by_layer.items(), key=lambda item: -item[1])),
            [name for _, name in sorted(samples.outliers.items())],
            samples.passed_over,
        )
        for name in sorted(telling, key=errors.__getitem__)[-1:]:
            _require_useful(report, name, errors[name])
        return report


def _require_useful(report: Report, name: str, error: float) -> None:
    if error <= _FAILING_ERROR:
        return
    layers = _layers_to_keep(report.layer_errors, error)
    advice = f"keep these layers in float: --keep_float={shlex.quote(','.join(layers))}"
    if len(layers) == len(report.layer_errors):
        advice += ". They are all that it has, so check the samples or use the float model"
    failure = InaccurateError(
        f"in int8, {name!r} has an error of {error:.0%}, so nothing was written; {advice}"
    )
    failure.report = report
    raise failure
