"""Calibrates a float32 ONNX model and writes it as a standard QDQ model."""

import gc
import os
from collections.abc import Iterable, Sequence
from typing import Any

from lite.core.errors import LiteValueError
from lite.core.files import refuse_overwriting, replacing, require_writable
from lite.core.float_mode import standard_floats
from lite.formats.onnx.protos import pb  # first, as it names a missing extra
from lite.formats.onnx.reader import from_proto
from lite.formats.photos import Preprocessing
from lite.layout.normalization import PerChannel
from lite.model import Model, as_path, files_read_by
from lite.quantization.blocks import quantize_weights
from lite.quantization.calibration import calibrate
from lite.quantization.placement import place
from lite.quantization.preparation import Folded, prepared
from lite.quantization.qdq import with_qdq
from lite.quantization.report import Baseline, Report
from lite.quantization.samples import Progress, Samples, Source
from lite.quantization.serialization import serialized
from lite.quantization.source import OPSET, Parts, read_float_model, require_one_file
from lite.quantization.weights import quantized_layer
from lite.verify.outputs import judge

__all__ = ["quantize", "quantize_weights"]


def _first_results(parts: Parts, samples: Samples) -> dict[str, Any]:
    results = samples.run(parts.loaded(), 0)
    gc.collect()  # steps and their buffers form cycles, which would hold on to the weights
    return results


def _checked_folding(parts: Parts, keep_float: list[str], samples: Samples) -> Folded:
    before = _first_results(parts, samples)
    folded = prepared(parts, keep_float)
    after = _first_results(folded.with_nodes(folded.nodes), samples)
    for name, expected in before.items():
        if not judge(expected, after[name]).passed:
            raise LiteValueError(
                f"output {name!r} changes when the model is folded and brought to opset {OPSET}; "
                f"export it with opset {OPSET} or later"
            )
    return folded


def _in_int8(folded: Folded, samples: Samples, progress: Progress) -> tuple[Parts, Baseline]:
    model, placement = folded.with_nodes(folded.nodes).loaded(), place(folded)
    statistics = calibrate(model, folded, placement, samples, progress)
    layers = [quantized_layer(layer, folded.constants, statistics) for layer in placement.layers]
    quantized = with_qdq(folded, placement, statistics.grids, layers)
    baseline = Baseline(model, placement, samples, progress)
    baseline.try_layers(model, placement.layers, quantized)
    return quantized.parts, baseline


@standard_floats()
def quantize(
    path: str | os.PathLike[str],
    samples: Source | Iterable[Source],
    output: str | os.PathLike[str],
    *,
    mean: PerChannel = None,
    std: PerChannel = None,
    swap_rb: bool = False,
    keep_float: Iterable[str] = (),
    scale: float | None = None,
    resize: Sequence[int] = (),
    fit: str = Preprocessing.fit,
    progress: Progress = lambda items, task: items,
) -> Report:
    """`samples` is a folder, or any number of files, arrays and dicts of feeds.

    Photos are prepared as by `lite run`. `keep_float` names nodes or their outputs.
    `progress(items, task)` yields the items, and may show how far the task has come.
    `output` is replaced only by a model that loads, runs and is less than half error.
    """
    source, target = as_path(path), as_path(output)
    model_files = files_read_by(source)
    require_writable(output)
    refuse_overwriting([target], model_files, "model")
    parts = read_float_model(source)
    require_one_file(parts)
    feeds = Samples(samples, parts.loaded(), Preprocessing(scale, mean, std, swap_rb, resize, fit))
    refuse_overwriting([target], feeds.files, "sample")
    feeds.screen(progress)
    kept = [keep_float] if isinstance(keep_float, str) else list(keep_float)
    # Each form of the weights is dropped as soon as the next exists, to bound the memory.
    parts, baseline = _in_int8(_checked_folding(parts, kept, feeds), feeds, progress)
    gc.collect()
    data = serialized(*parts)
    del parts
    with replacing(target) as file:
        file.write(data)
        sizes = sum(each.stat().st_size for each in model_files), len(data)
        written = pb.ModelProto.FromString(data)
        del data
        result = Model(from_proto(written))
        del written
        return baseline.compare(result, *sizes)
