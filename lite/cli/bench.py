"""usage: lite bench [FLAGS]
       lite bench --model=MODEL [--profile] [--trace=FILE.json] [FLAGS]

Times a layout change, any permute, or operators, and checks them against naive references.
With --model it gives load time, latency and peak memory.
"""

import dataclasses
from collections.abc import Iterator
from typing import Any

from lite.bench.chart import require_drawable
from lite.bench.layout import Outcome, describe_device, run_layout_cases
from lite.bench.operator_cases import POOL_LOOP
from lite.bench.operators import run_operator_cases
from lite.bench.results import Report
from lite.bench.settings import Settings
from lite.cli.bench_model import bench_model
from lite.cli.model_options import KERNEL_ONLY_FLAGS, MODEL_ONLY_FLAGS
from lite.cli.options import (
    LAYOUT_FLAGS,
    SETTINGS_FLAGS,
    flag,
    read_settings,
    refuse_arguments,
    refuse_flags,
    refuse_other_flags,
    switch,
)
from lite.cli.output import print_json, print_note, print_table
from lite.cli.paths import input_path, output_path
from lite.cli.plots import plot_report
from lite.cli.verdict import BASELINE_FLAGS, conclude, read_baseline
from lite.core.errors import LiteValueError
from lite.core.registry import find_kernels

_OPERATOR_REPEATS = 9  # enough for a median and a spread

FLAGS = {
    **SETTINGS_FLAGS,
    **BASELINE_FLAGS,
    "suite": flag(("light", "full"), None, "Time a suite of operators."),
    "buffers": flag(int, 1, "For operators: rotate so many sets, to time cold caches.", least=1),
    "list_kernels": switch("List the kernels that this CPU can run."),
    "plot": output_path("Also draw the results in this .svg, .png or .pdf."),
    "model": input_path("Time this model."),
    "profile": switch("Also time each node, operator and kernel."),
    "trace": output_path("Write the profile to this file as a Chrome trace."),
    **MODEL_ONLY_FLAGS,
}


def run_cases(values: Any, settings: Settings) -> Iterator[Outcome]:
    if not values.suite and not settings.op:
        if values.buffers > 1:
            raise LiteValueError("--buffers goes with --suite or --op")
        return run_layout_cases(settings)
    refuse_flags(values, LAYOUT_FLAGS, "on operators")
    if settings.op == POOL_LOOP:
        refuse_flags(values, ["buffers", "seed", "kernel"], f"on {POOL_LOOP}")
    if not values["repeats"].present:
        values.repeats = _OPERATOR_REPEATS
    settings = dataclasses.replace(settings, repeats=values.repeats)
    return run_operator_cases(settings, values.suite, values.buffers)


def run(values: Any, arguments: list[str]) -> int:
    refuse_arguments(arguments)
    if values.list_kernels:
        refuse_other_flags(values, ("list_kernels", "precision", "json"), "with --list_kernels")
        kernels = find_kernels(precision=None if values.precision == "all" else values.precision)
        (print_json if values.json else print_table)([dataclasses.asdict(each) for each in kernels])
        return 0
    if values.plot:
        if values.basic_test:
            raise LiteValueError("--basic_test has too many cases for --plot")
        require_drawable(values.plot)
    if values.model:
        if values.suite or values.op or values.basic_test or values.baseline:
            raise LiteValueError(
                "--model does not go with --suite, --op, --basic_test or --baseline"
            )
        refuse_flags(values, (*KERNEL_ONLY_FLAGS, "buffers", "tolerance"), "with --model")
        report = bench_model(values)
        if values.plot:
            plot_report(values.plot, report)
        return 0
    if values.profile or values.trace or values.input:
        raise LiteValueError("--profile, --trace and --input go with --model")
    refuse_flags(values, MODEL_ONLY_FLAGS, "without --model")
    device, baseline = describe_device(), read_baseline(values)
    if baseline:
        baseline.require_like(device)
    outcomes = list(run_cases(values, read_settings(values)))
    if first_failure := next((outcome for outcome in outcomes if outcome.surroundings), None):
        print_note(f"first failure: {first_failure.result.name}")
        print_table(first_failure.surroundings, to_stderr=True)
    results = Report(device, [outcome.result for outcome in outcomes])
    status = conclude(values, results, baseline)
    if values.plot:
        plot_report(values.plot, results.to_json())
    return status
