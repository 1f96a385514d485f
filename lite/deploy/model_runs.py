"""Runs a .lite file on a device through lite_run."""

import json
import posixpath
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lite.core.errors import LiteError
from lite.deploy.runners import Runner
from lite.deploy.tools import last_lines
from lite.formats.arrays import read_array


class DeviceRun(NamedTuple):
    outputs: list[np.ndarray]
    report: dict[str, Any]
    """What `lite_run --json` printed."""
    warnings: str


def run_on_device(
    runner: Runner,
    program: str,
    model: bytes,
    inputs: Sequence[np.ndarray],
    output_count: int,
    flags: Sequence[str],
) -> DeviceRun:
    """`program` is lite_run as `runner.installed` gave it. The files go beside it."""
    folder = posixpath.dirname(program)
    with tempfile.TemporaryDirectory() as temporary:
        local = Path(temporary, "file")
        local.write_bytes(model)
        runner.push(local, f"{folder}/model.lite")
        arguments = [f"--model={folder}/model.lite", f"--output_dir={folder}", "--json", *flags]
        for number, array in enumerate(inputs):
            with local.open("wb") as file:
                np.save(file, array)
            runner.push(local, f"{folder}/input_{number}.npy")
            arguments.append(f"--input={folder}/input_{number}.npy")
        done = runner.run(program, arguments)
        try:
            report = json.loads(done.stdout)
        except ValueError:
            said = last_lines(done.stderr or done.stdout, 5)
            raise LiteError(f"{runner.description}: lite_run gave no results\n{said}") from None
        outputs = []
        for number in range(output_count):
            fetched = Path(temporary, f"output_{number}.npy")
            runner.pull(f"{folder}/{fetched.name}", fetched)
            outputs.append(read_array(str(fetched)))
    return DeviceRun(outputs, report, done.stderr.rstrip())
