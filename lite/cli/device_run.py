"""usage: lite device run MODEL --host=HOST | --runner=adb | --runner=qemu [--input=FILE]... [FLAGS]

Exports the model for its inputs' shapes, runs it on the device with lite_run, and compares the
outputs with the host's naive reference. --layers also checks every step.
"""

import dataclasses
import statistics
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from absl import flags

from lite.cli.device_options import (
    define_build_flags,
    define_runner_flags,
    find_binary,
    make_runner,
)
from lite.cli.model_options import define_feed_flags, load_model, model_argument, read_feeds
from lite.cli.options import define_context_flags, define_json, define_numbers
from lite.cli.output import joined, print_json, print_note, print_table
from lite.compiler.feeds import describe_shape
from lite.core.files import replacing
from lite.deploy.model_runs import DeviceRun, run_on_device
from lite.deploy.runners import QemuRunner
from lite.deploy.tracing import StepResult, replay, traced
from lite.formats.native.writer import layers_of, operators_of, write
from lite.model import ExportedModel, naive_twin, planned
from lite.verify.comparator import MAX_DIFF, MAX_RATIO, compare
from lite.verify.report import neighbourhood

Record = dict[str, Any]

_CONTEXT_FLAGS = ("power_mode", "threads")
_TIMING_FLAGS = ("warmup", "repeats", "profile")


def define_flags(values: Any) -> None:
    define_feed_flags(values)
    define_context_flags(values)
    define_numbers(values, "cores", "Run one thread on each of these cores.", least=0)
    flags.DEFINE_integer("warmup", 0, "Untimed runs.", lower_bound=0, flag_values=values)
    flags.DEFINE_integer("repeats", 1, "Timed runs.", lower_bound=1, flag_values=values)
    flags.DEFINE_bool("profile", False, "Time each step.", values)
    flags.DEFINE_bool("layers", False, "Name the first layer at which the device differs.", values)
    flags.DEFINE_string("output_dir", None, "Keep output_0.npy and the rest here.", values)
    flags.DEFINE_float("max_diff", MAX_DIFF, "As for lite compare.", 0, flag_values=values)
    flags.DEFINE_float("max_ratio", MAX_RATIO, "As for lite compare.", 0, flag_values=values)
    define_build_flags(values)
    define_runner_flags(values)
    define_json(values)


def _judge(values: Any, expected: np.ndarray, actual: np.ndarray) -> Record:
    if expected.shape != actual.shape:  # a count of rows
        shapes = f"{describe_shape(actual.shape)}, not {describe_shape(expected.shape)}"
        return {"passed": False, "problem": f"its shape is {shapes}", "surroundings": []}
    comparison = compare(expected, actual, max_diff=values.max_diff, max_ratio=values.max_ratio)
    return dataclasses.asdict(comparison) | {
        "problem": "" if comparison else f"{comparison.mismatches} of {expected.size} differ",
        "surroundings": [] if comparison else neighbourhood(expected, actual, comparison),
    }


def _first_difference(values: Any, results: Iterable[StepResult], run: DeviceRun) -> Record | None:
    """In the traced run, every other step is a copy into the trace."""
    for (step, expected, actual), timed in zip(results, run.report["steps"][::2], strict=True):
        if not (record := _judge(values, expected, actual))["passed"]:
            names = {"layers": layers_of(step), "operators": operators_of(step)}
            return names | {"kernel": timed["kernel"]} | record
    return None


def _print_steps(steps: list[Record]) -> None:
    print_table(
        [
            {"step": number, "mean ms": f"{step['mean_ms']:.4f}"}
            | {key: step[key] for key in ("kernel", "operators", "layers")}
            for number, step in enumerate(steps)
        ]
    )


def _print(report: Record) -> None:
    if report["steps"]:
        _print_steps(report["steps"])
    print(
        f"{report['device']}: {report['isa']}, threads: {report['threads']}; "
        f"load {report['load_ms']:.3f} ms, median run {statistics.median(report['laps_ms']):.3f} ms"
    )
    print_table(
        [
            {
                "output": output["name"],
                "shape": joined(output["shape"], "x"),
                "max diff": f"{output.get('max_diff', np.inf):.3g}",
                "": "passed" if output["passed"] else f"FAILED: {output['problem']}",
            }
            for output in report["outputs"]
        ]
    )
    if first := report.get("first_difference"):
        print(
            f"first layer that differs: {first['layers'] or 'a copy'} "
            f"({first['operators']}, by {first['kernel']}): {first['problem']}"
        )
        print_table(first["surroundings"])
    elif "first_difference" in report:
        print("no layer differs from its reference, given the inputs that it had on the device")
    elif not report["passed"]:
        print_note("note: --layers names the first layer that differs")


def _keep(folder: Path, outputs: list[np.ndarray]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for number, array in enumerate(outputs):
        with replacing(folder / f"output_{number}.npy") as file:
            np.save(file, array)


def run(values: Any, arguments: list[str]) -> int:
    source, runner = model_argument(arguments, "device run"), make_runner(values)
    model = load_model(values, source)
    feeds = read_feeds(values, model)
    if isinstance(model, ExportedModel) and not values.layers:
        data, expected = bytes(model.file), model.run(feeds)
    else:
        expected = naive_twin(model).run(feeds)
        data = write([plan := planned(model, {name: x.shape for name, x in feeds.items()})])
    inputs = ExportedModel(data).bind(feeds)[1]
    context, timing = (
        [f"--{name}={values[name].value}" for name in names]
        for names in (_CONTEXT_FLAGS, _TIMING_FLAGS)
    )
    context.append(f"--cores={','.join(map(str, values.cores))}")
    with runner.installed(find_binary(values, runner, "lite_run")) as program:
        done = run_on_device(runner, program, data, inputs, len(expected), [*context, *timing])
        report = {"device": runner.description} | done.report
        if values.layers:
            traced_data, count = write([traced(plan)]), len(expected) + 1
            more = run_on_device(
                runner, program, traced_data, inputs, count, [*context, "--profile"]
            )
            results = replay(plan, inputs, more.outputs[-1])
            report["first_difference"] = _first_difference(values, results, more)
    report["outputs"] = [
        {"name": name, "shape": actual.shape} | _judge(values, wanted, actual)
        for (name, wanted), actual in zip(expected.items(), done.outputs, strict=True)
    ]
    report["passed"] = all(x["passed"] for x in report["outputs"]) and not report.get(
        "first_difference"
    )
    if values.output_dir:
        _keep(Path(values.output_dir), done.outputs)
    if done.warnings:
        print_note(done.warnings)
    if isinstance(runner, QemuRunner):
        print_note("note: emulation checks results; its times say nothing about hardware")
    (print_json if values.json else _print)(report)
    return int(not report["passed"])
