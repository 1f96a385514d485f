"""Runs a .lite file on a device through lite_run."""

import posixpath
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lite.deploy.runners import Runner
from lite.deploy.tracing import replay, traced
from lite.deploy.walking import walk
from lite.formats.arrays import read_array
from lite.formats.native.writer import VariantPlan, write
from lite.model import ExportedModel
from lite.program.part import Part, layers_of, operators_of
from lite.verify.comparator import compare
from lite.verify.outputs import Agreement, judge
from lite.verify.report import neighbourhood

_CHECKED_ROUNDS = 3
"""Of a loop. Each takes a run on the device."""


class DeviceRun(NamedTuple):
    outputs: list[np.ndarray]
    report: dict[str, Any]
    """What `lite_run --json` printed."""
    warnings: str


def run_on_device(
    runner: Runner,
    program: str,
    model: ExportedModel,
    inputs: Sequence[np.ndarray],
    flags: Sequence[str],
) -> DeviceRun:
    """`program` is lite_run as `runner.installed` gave it. The files go beside it."""
    folder = posixpath.dirname(program)
    with tempfile.TemporaryDirectory() as temporary:
        local = Path(temporary, "file.npy")
        local.write_bytes(bytes(model.file))
        runner.push(local, f"{folder}/model.lite")
        arguments = [f"--model={folder}/model.lite", f"--output_dir={folder}", *flags]
        for number, (port, array) in enumerate(zip(model.inputs, inputs, strict=True)):
            np.save(local, array)
            runner.push(local, f"{folder}/input_{number}.npy")
            name = f"{port.name}:" if port.name in model.file.carry.values() else ""
            arguments.append(f"--input={name}{folder}/input_{number}.npy")
        report, warnings = runner.report_of(program, arguments, dict)
        outputs = []
        for number in range(len(model.outputs)):
            fetched = Path(temporary, f"output_{number}.npy")
            runner.pull(f"{folder}/{fetched.name}", fetched)
            outputs.append(read_array(str(fetched)))
    return DeviceRun(outputs, report, warnings)


@dataclass(frozen=True)
class Difference:
    layers: str
    operators: str
    kernel: str
    agreement: Agreement
    surroundings: list[dict[str, str]]
    """The elements round the worst."""


def _difference_in(
    part: Part, inputs: Sequence[np.ndarray], done: DeviceRun, tolerance: float
) -> Difference | None:
    for step, positions, expected, actual in replay(part.plan, inputs, done.outputs[-1]):
        if not (agreement := judge(expected, actual, tolerance)).passed:
            rows = neighbourhood(expected, actual, compare(expected, actual, max_diff=0))
            kernel = " + ".join(done.report["steps"][at]["kernel"] for at in positions)
            return Difference(layers_of(step), operators_of(step), kernel, agreement, rows)
    return None


def first_difference(
    runner: Runner,
    program: str,
    variant: VariantPlan,
    inputs: Sequence[np.ndarray],
    flags: Sequence[str],
    tolerance: float,
) -> Difference | None:
    """The first step whose result on the device is not that of its twin.

    Each part is a file of its own. A loop's later rounds run on the host.
    """
    visits: Counter[int] = Counter()
    first = None

    def run_part(number: int, part: Part, read: list[np.ndarray]) -> list[np.ndarray] | None:
        nonlocal first
        model = ExportedModel(write([VariantPlan.of_part(traced(part))]))
        visits[number] += 1
        if visits[number] > _CHECKED_ROUNDS or not part.plan.steps:
            return list(model.run(dict(zip(part.inputs, read, strict=True))).values())[:-1]
        done = run_on_device(runner, program, model, read, [*flags, "--profile"])
        first = _difference_in(part, read, done, tolerance)
        return None if first else done.outputs[:-1]

    walk(variant, inputs, run_part)
    return first
