"""usage: lite quantize MODEL --samples=DIR --output=q.onnx [--keep_float=NAME,...] [FLAGS]
       lite quantize MODEL --weights=int4 --output=q.onnx [--block_size=32] [--keep_float=NAME,...]

Calibrates an ONNX model on photos, .npy or .npz files, and writes it as a standard QDQ model in
int8. A photo is resized for the model and becomes (pixel * scale - mean) / std. If the result
is more than half error, nothing is written and the status is 1.

With --weights, only matrices and embeddings are rounded, in blocks, and no samples are needed.
"""

import dataclasses
import itertools
from collections.abc import Iterable, Sequence
from typing import Any

from rich.console import Console
from rich.progress import track

from lite.cli.model_options import PHOTO_FLAGS, model_argument, read_preprocessing
from lite.cli.options import flag, refuse_flags, repeated
from lite.cli.output import describe_bytes, print_json, print_note, print_table
from lite.cli.paths import input_path, output_path
from lite.core.errors import LiteValueError
from lite.quantization import quantize, quantize_weights
from lite.quantization.blocks import BITS, BLOCK_SIZE
from lite.quantization.report import InaccurateError, Report

_LAYERS_SHOWN, _FILES_SHOWN = 8, 3

FLAGS = {
    "samples": input_path("A folder of photos, .npy or .npz files."),
    "output": output_path("The file to write."),
    "keep_float": repeated("Leave these nodes in fp32, by their names or their outputs'"),
    "weights": flag(tuple(BITS), None, "Round only the weights, to this type."),
    "block_size": flag(int, BLOCK_SIZE, "With --weights: how many of them share a scale."),
    **PHOTO_FLAGS,
}


def _with_bar(items: Sequence[Any], task: str) -> Iterable[Any]:
    return track(items, f"{task:18}", console=Console(stderr=True))


def _print_names(title: str, names: Sequence[str]) -> None:
    if names:
        more = f" and {len(names) - _FILES_SHOWN} more" * (len(names) > _FILES_SHOWN)
        print(f"{title}: {', '.join(names[:_FILES_SHOWN])}{more}")


def _print(report: Report, output: str | None) -> None:
    outcome = f"wrote {output}, calibrated" if output else "calibrated"
    print(f"{outcome} on {report.samples} sample{'s' * (report.samples > 1)}")
    _print_names("left out values that dwarf all others, in", report.outliers)
    _print_names("passed over, as neither photos nor arrays", report.passed_over)
    print()
    forms = (
        ("fp32", report.float_bytes, report.float_ms),
        ("int8", report.int8_bytes, report.int8_ms),
    )
    print_table(
        {"model": name, "size": describe_bytes(size), "ms on one thread": f"{time:.3f}"}
        for name, size, time in forms
    )
    print()
    print_table({"output": key, "error": f"{x:.2%}"} for key, x in report.output_errors.items())
    print("\nthe layers that lose most; --keep_float takes their names")
    worst = itertools.islice(report.layer_errors.items(), _LAYERS_SHOWN)
    print_table({"layer": key, "error by itself": f"{x:.2%}"} for key, x in worst)


def _round_weights(values: Any, path: str, keep_float: list[str]) -> None:
    refuse_flags(values, ["samples", *PHOTO_FLAGS], "with --weights, which needs no samples")
    report = quantize_weights(
        path,
        values.output,
        values.weights,
        block_size=values.block_size,
        keep_float=keep_float,
        progress=_with_bar,
    )
    if values.json:
        print_json({"output": values.output, **dataclasses.asdict(report)})
        return
    before, after = map(describe_bytes, (report.float_bytes, report.quantized_bytes))
    print(f"wrote {values.output}: {after} with weights in {values.weights}, from {before}")
    print("\nthe weights that change most; --keep_float takes their layers' names")
    worst = itertools.islice(report.weight_errors.items(), _LAYERS_SHOWN)
    print_table({"layer": key, "error": f"{x:.2%}"} for key, x in worst)


def run(values: Any, arguments: list[str]) -> int:
    path = model_argument(arguments, "quantize")
    if not (values.samples or values.weights) or not values.output:
        raise LiteValueError("quantize needs --samples and --output, or --weights and --output")
    keep_float = [name for names in values.keep_float for name in names.split(",") if name]
    if values.weights:
        _round_weights(values, path, keep_float)
        return 0
    refuse_flags(values, ["block_size"], "without --weights")
    output, failure, how = values.output, None, read_preprocessing(values)
    try:
        report = quantize(
            path,
            values.samples,
            output,
            mean=how.mean,
            std=how.std,
            swap_rb=how.swap_rb,
            keep_float=keep_float,
            scale=how.scale,
            resize=how.size,
            fit=how.fit,
            progress=_with_bar,
        )
    except InaccurateError as error:
        report, output, failure = error.report, None, error
    if values.json:
        print_json({"output": output, **dataclasses.asdict(report)})
    else:
        _print(report, output)
    if failure:
        print_note(f"lite: {failure}")
    return int(bool(failure))
