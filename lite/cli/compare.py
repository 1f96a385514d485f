"""usage: lite compare REFERENCE.npy ACTUAL.npy [--max_diff=D --max_ratio=R]
       lite compare [the shape flags of lite bench]
       lite compare --model=MODEL [--input=[NAME:]FILE]... [FLAGS]

Compares two files within tolerances, or an optimised kernel with its reference bit for bit, or a
model with its naive twin, naming the first layer that differs.
"""

import dataclasses
from typing import Any

from lite.bench.layout import run_layout_cases
from lite.bench.operators import run_operator_cases
from lite.cli.compare_model import MAX_ERROR, compare_model
from lite.cli.model_options import KERNEL_ONLY_FLAGS, MODEL_ONLY_FLAGS
from lite.cli.options import (
    SETTINGS_FLAGS,
    TIMING_FLAGS,
    flag,
    read_settings,
    refuse_arguments,
    refuse_flags,
    refuse_other_flags,
)
from lite.cli.output import print_json, print_table
from lite.cli.paths import input_path
from lite.core.errors import LiteValueError
from lite.formats.arrays import read_array
from lite.verify.comparator import MAX_DIFF, MAX_RATIO, Comparison, compare
from lite.verify.report import neighbourhood

_FILE_TOLERANCES = {
    "max_diff": flag(float, MAX_DIFF, "An element fails past this difference..."),
    "max_ratio": flag(float, MAX_RATIO, "...if it is also past this ratio."),
}
FLAGS = {
    **SETTINGS_FLAGS,
    **_FILE_TOLERANCES,
    "model": input_path("Compare this model with its naive twin."),
    "source": input_path("The model that a .lite file was exported from."),
    "max_error": MAX_ERROR,
    **MODEL_ONLY_FLAGS,
}


def _print(subject: str, comparison: Comparison, surroundings: list[dict[str, str]]) -> None:
    verdict = "passed" if comparison.passed else f"FAILED, {comparison.mismatches} mismatches"
    print(
        f"{subject}: {verdict}; max diff {comparison.max_diff:.6g}, "
        f"max ratio {comparison.max_ratio:.6g}"
    )
    if surroundings:
        print_table(surroundings)


def _compare_files(values: Any, paths: list[str]) -> bool:
    refuse_other_flags(values, (*_FILE_TOLERANCES, "json"), "on two files")
    reference, actual = map(read_array, paths)
    comparison = compare(reference, actual, max_diff=values.max_diff, max_ratio=values.max_ratio)
    surroundings = [] if comparison.passed else neighbourhood(reference, actual, comparison)
    if values.json:
        print_json(dataclasses.asdict(comparison) | {"surroundings": surroundings})
    else:
        _print(f"{reference.size} elements", comparison, surroundings)
    return comparison.passed


def _compare_kernels(values: Any) -> bool:
    timing = (*TIMING_FLAGS, "sweep_plans")
    unused = (*_FILE_TOLERANCES, *timing, *MODEL_ONLY_FLAGS, "max_error", "check_result")
    refuse_flags(values, unused, "on a kernel's comparison")
    records, settings = [], read_settings(values)
    for outcome in (
        run_operator_cases(settings, None, 1) if settings.op else run_layout_cases(settings)
    ):
        if outcome.comparison is None:
            raise LiteValueError(f"{settings.op} has no result to compare")
        name, kernel = outcome.result.name, outcome.result.kernel
        records.append(
            {"name": name, "kernel": kernel, "surroundings": outcome.surroundings}
            | dataclasses.asdict(outcome.comparison)
        )
        if not values.json:
            _print(f"{name} ({kernel})", outcome.comparison, outcome.surroundings)
    passed = all(record["passed"] for record in records)
    if values.json:
        print_json({"passed": passed, "results": records})
    return passed


def run(values: Any, arguments: list[str]) -> int:
    if values.model:
        refuse_arguments(arguments)
        refuse_flags(values, (*KERNEL_ONLY_FLAGS, *TIMING_FLAGS, *_FILE_TOLERANCES), "with --model")
        return int(not compare_model(values))
    if values.input or values.source:
        raise LiteValueError("--input and --source go with --model")
    if len(arguments) not in (0, 2):
        raise LiteValueError(f"compare takes two .npy files or none, not {len(arguments)}")
    return int(not (_compare_files(values, arguments) if arguments else _compare_kernels(values)))
