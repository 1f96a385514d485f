"""Calibrates a float32 ONNX model and writes it as a standard QDQ model."""

import os
from collections.abc import Iterable, Sequence

from lite.core.errors import LiteValueError
from lite.core.files import replacing
from lite.formats.onnx.reader import from_proto  # first, as it names a missing extra
from lite.formats.photos import Preprocessing
from lite.layout.normalization import PerChannel
from lite.model import Model, as_path
from lite.ops.checks import require
from lite.quantization.calibration import calibrate
from lite.quantization.placement import place
from lite.quantization.preparation import prepared, read_float_model
from lite.quantization.qdq import with_qdq
from lite.quantization.report import Report, measure
from lite.quantization.samples import Progress, Samples, Source
from lite.quantization.weights import quantized_layer
from lite.verify.outputs import judge

__all__ = ["quantize"]


def _require_same_results(first: Model, second: Model, samples: Samples) -> None:
    before, after = (samples.run(model, 0) for model in (first, second))
    for name, expected in before.items():
        if not judge(expected, after[name]).passed:
            raise LiteValueError(
                f"output {name!r} changes when the model is folded and brought to opset 13; "
                "export it with opset 13 or later"
            )


def quantize(
    path: str | os.PathLike[str],
    samples: Source | Iterable[Source],
    output: str | os.PathLike[str],
    *,
    mean: PerChannel = None,
    std: PerChannel = None,
    swap_rb: bool = False,
    keep_float: Iterable[str] = (),
    scale: float = Preprocessing.scale,
    resize: Sequence[int] = (),
    fit: str = Preprocessing.fit,
    progress: Progress = lambda items, task: items,
) -> Report:
    """`samples` is a folder, or any number of files, arrays and dicts of feeds.

    Photos are prepared as by `lite run`. `keep_float` names nodes or their outputs.
    `progress(items, task)` yields the items, and may show how far the task has come.
    """
    source, target = as_path(path), as_path(output)
    original, proto = read_float_model(source)
    require(target.resolve() != source.resolve(), f"the output would replace {source} itself")
    require(target.resolve().parent.is_dir(), f"cannot write {target}: no such folder")
    feeds = Samples(samples, original, Preprocessing(scale, mean, std, swap_rb, resize, fit))
    folded = prepared(proto, [keep_float] if isinstance(keep_float, str) else list(keep_float))
    model = Model(from_proto(folded.proto))
    _require_same_results(original, model, feeds)
    placement = place(folded)
    statistics = calibrate(model, placement, feeds, progress)
    layers = [quantized_layer(layer, folded.constants, statistics) for layer in placement.layers]
    result = with_qdq(folded, placement, statistics.grids, layers)
    data = result.SerializeToString()
    with replacing(target) as file:
        file.write(data)
    sizes = proto.ByteSize(), len(data)
    return measure(model, Model(from_proto(result)), sizes, layers, statistics, feeds, progress)
