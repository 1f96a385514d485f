"""What quantising gained and what it cost."""

import functools
import timeit
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, median
from typing import Any

from lite.model import Model, parts_of
from lite.quantization.calibration import Statistics
from lite.quantization.samples import Progress, Samples
from lite.quantization.weights import QuantizedLayer, rounded_to
from lite.verify.outputs import judge

_OUTPUT_SAMPLES, _LAYER_SAMPLES, _TIMED_RUNS = 32, 4, 7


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


def _spread(samples: Samples, most: int) -> list[int]:
    return list(range(0, len(samples), -(-len(samples) // most)))


def _milliseconds(models: Sequence[Model], feeds: Any) -> list[float]:
    timers = [timeit.Timer(functools.partial(model.run, feeds)) for model in models]
    laps = [[timer.timeit(2) / 2 for timer in timers] for _ in range(_TIMED_RUNS)]
    return [median(times) * 1e3 for times in zip(*laps, strict=True)]


def _errors(exact: Mapping[str, Any], results: Mapping[str, Any]) -> dict[str, float]:
    return {name: judge(exact[name], result).error for name, result in results.items()}


def _with_one_layer(
    model: Model, q: QuantizedLayer, statistics: Statistics, feeds: dict[str, Any]
) -> dict[str, Any]:
    """Rounds the layer's input, weights and result, and computes all else in fp32."""
    (graph, session), grids = parts_of(model), statistics.grids
    (x, weights, *bias), end = q.layer.node.input, q.layer.end
    given = {x: rounded_to(model.run(feeds, [x])[x], grids[x]), weights: q.float_weights}
    if any(bias) and q.bias is not None:
        given[bias[0]] = q.bias.astype(q.bias_scales.dtype) * q.bias_scales
    result = session.run(graph, given, [end])[end]
    feeds = {**feeds, end: rounded_to(result, grids[end]) if end in grids else result}
    return session.run(graph, feeds, [port.name for port in graph.outputs])


def measure(
    model: Model,
    quantized: Model,
    sizes: tuple[int, int],
    layers: Sequence[QuantizedLayer],
    statistics: Statistics,
    samples: Samples,
    progress: Progress,
) -> Report:
    feeds = (samples[i] for i in progress(_spread(samples, _OUTPUT_SAMPLES), "Comparing outputs"))
    errors = [_errors(model.run(each), quantized.run(each)) for each in feeds]
    float_ms, int8_ms = _milliseconds([model, quantized], samples[0])
    few = [(samples[i], model.run(samples[i])) for i in _spread(samples, _LAYER_SAMPLES)]
    losses = {
        q.layer.node.name: fmean(
            max(_errors(exact, _with_one_layer(model, q, statistics, each)).values())
            for each, exact in few
        )
        for q in progress(layers, "Trying each layer")
    }
    return Report(
        len(samples),
        *sizes,
        float_ms,
        int8_ms,
        {name: fmean(each[name] for each in errors) for name in errors[0]},
        dict(sorted(losses.items(), key=lambda item: -item[1])),
    )
