"""usage: lite bench [FLAGS]

Times a layout change or any permute, and checks it against the naive reference.
"""

import dataclasses
from typing import Any

from absl import flags

from lite.bench.layout import describe_device, run_layout_cases
from lite.bench.results import Report
from lite.cli.options import define_settings, read_settings, refuse_arguments
from lite.cli.output import print_json, print_note, print_table
from lite.cli.verdict import conclude, define_report_flags, read_baseline
from lite.core.registry import find_kernels


def define_flags(values: Any) -> None:
    define_settings(values)
    define_report_flags(values)
    flags.DEFINE_bool("list_kernels", False, "List the kernels that this CPU can run.", values)


def run(values: Any, arguments: list[str]) -> int:
    refuse_arguments(arguments)
    if values.list_kernels:
        kernels = find_kernels(precision=None if values.precision == "all" else values.precision)
        (print_json if values.json else print_table)([dataclasses.asdict(each) for each in kernels])
        return 0
    device, baseline = describe_device(), read_baseline(values)
    if baseline:
        baseline.require_like(device)
    outcomes = list(run_layout_cases(read_settings(values)))
    if first_failure := next((outcome for outcome in outcomes if outcome.surroundings), None):
        print_note(f"first failure: {first_failure.result.name}")
        print_table(first_failure.surroundings, to_stderr=True)
    return conclude(values, Report(device, [outcome.result for outcome in outcomes]), baseline)
