"""usage: lite device run MODEL --host=HOST | --runner=adb | --runner=qemu [--input=FILE]... [FLAGS]

Exports the model for its inputs' shapes, or for the ranges in --input_shape, runs it on the device
with lite_run, and compares the outputs with the host's naive reference. --layers also checks every
step. A .lite file is compared with the host's own run.
"""

import dataclasses
import statistics
from typing import Any

from lite.cli.compare_model import MAX_ERROR, agreement_cells, read_tolerance
from lite.cli.device_options import DEVICE_FLAGS, as_flags, find_binary, make_runner
from lite.cli.model_options import (
    FEED_FLAGS,
    Shapes,
    load_model,
    model_argument,
    read_feeds,
    read_shape_sets,
)
from lite.cli.options import CONTEXT_FLAGS, SETTINGS_FLAGS, TIMING_FLAGS, refuse_flags, switch
from lite.cli.output import print_json, print_note, print_table, printable
from lite.cli.paths import output_folder, write_numbered
from lite.deploy.model_runs import Difference, first_difference, run_on_device
from lite.deploy.runners import QemuRunner
from lite.model import ExportedModel, exported_twin, naive_twin, planned_variant
from lite.verify.outputs import Agreement, judge

_TIMING_FLAGS = TIMING_FLAGS | {"profile": switch("Time each step.")}
FLAGS = {
    **FEED_FLAGS,
    **CONTEXT_FLAGS,
    "cores": SETTINGS_FLAGS["cores"],
    **_TIMING_FLAGS,
    "layers": switch("Name the first layer at which the device differs."),
    "output_dir": output_folder("Keep output_0.npy and the rest here."),
    "max_error": MAX_ERROR,
    **DEVICE_FLAGS,
}


def _print_run(device: str, report: dict[str, Any], outputs: dict[str, Agreement]) -> None:
    if steps := report["steps"]:
        print_table(
            {"step": number, "mean ms": f"{step['mean_ms']:.4f}"}
            | {key: step[key] for key in ("kernel", "operators", "layers")}
            for number, step in enumerate(steps)
        )
        print()
    print(
        f"{device}: {report['isa']}, threads: {report['threads']}; "
        f"load {report['load_ms']:.3f} ms, median run {statistics.median(report['laps_ms']):.3f} ms"
    )
    print_table({"output": name} | agreement_cells(x) for name, x in outputs.items())


def _print_difference(first: Difference | None) -> None:
    if not first:
        print("no layer differs from its reference, given the inputs that it had on the device")
        return
    layer = f"{first.layers} ({first.operators})" if first.layers else "the copy of an output"
    print(printable(f"FAILED: the first layer that differs is {layer}, by {first.kernel}"))
    print_table(first.surroundings)


def run(values: Any, arguments: list[str]) -> int:
    source, runner = model_argument(arguments, "device run"), make_runner(values)
    if values.cores:
        refuse_flags(values, ["power_mode"], "with --cores")
    values.seed = values.seed or 0  # the host and the device must draw the same numbers
    model = load_model(values, source)
    feeds, tolerance = read_feeds(values, model, takes_ranges=True), read_tolerance(values, model)
    if isinstance(model, ExportedModel) and not values.layers:
        exported, expected = model, model.run(feeds)
    else:
        shapes: Shapes = {name: x.shape for name, x in feeds.items()} | read_shape_sets(
            values, model.inputs
        )[0]
        expected, exported = naive_twin(model).run(feeds), exported_twin(model, shapes)
    inputs, first = list(exported.bind(feeds)[1].values()), None
    context = [
        *as_flags(values, CONTEXT_FLAGS),
        f"--cores={','.join(map(str, values.cores))}",
        f"--seed={values.seed}",
    ]
    with runner.installed(find_binary(values, runner, "lite_run")) as program:
        timing = as_flags(values, _TIMING_FLAGS)
        done = run_on_device(runner, program, exported, inputs, [*context, *timing])
        if values.layers:
            variant = planned_variant(model, shapes)
            first = first_difference(runner, program, variant, inputs, context, tolerance)
    outputs = {
        name: judge(wanted, actual, tolerance)
        for (name, wanted), actual in zip(expected.items(), done.outputs, strict=True)
    }
    passed = not first and all(x.passed for x in outputs.values())
    if values.output_dir:
        write_numbered(values.output_dir, done.outputs)
    if done.warnings:
        print_note(done.warnings)
    if isinstance(runner, QemuRunner):
        print_note("note: emulation checks results; its times say nothing about hardware")
    if values.json:
        print_json(
            {"passed": passed, "max_error": tolerance, "device": runner.description}
            | {"outputs": {name: dataclasses.asdict(x) for name, x in outputs.items()}}
            | ({"first_difference": first and dataclasses.asdict(first)} if values.layers else {})
            | done.report
        )
    else:
        _print_run(runner.description, done.report, outputs)
        if values.layers:
            _print_difference(first)
        elif not passed:
            print_note("note: --layers names the first layer that differs")
    return int(not passed)
