"""fp16 against fp32 on photos, text and sound: here, and under QEMU. Exits 1 on a miss.

One file runs on each CPU. The Cortex-A76 computes in fp16, and the others only store it.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from arm_instructions import find_lite_run
from harness import verdict
from model_cases import INPUT_SHAPES, find_model, make_feeds, worst_error
from model_peers import Arrays
from real_cases import CASES, has_same_answer, real_feeds

import lite
from lite.model import traced_run
from lite.verify.halves import share_in_fp32
from lite.verify.outputs import HALF_TOLERANCE

CPUS = ["here", "cortex-a76", "cortex-a53"]
MOST_KEPT = 0.1
KEEP_FLOAT = {"ppocr_v4_rec": ["p2o.Conv.0", "p2o.Conv.1", "p2o.Conv.2"]}


def run_emulated(lite_run: Path, cpu: str, file: Path, feeds: Arrays) -> Arrays:
    with tempfile.TemporaryDirectory() as folder:
        command = [
            "qemu-aarch64",
            "-cpu",
            cpu,
            lite_run,
            f"--model={file}",
            f"--output_dir={folder}",
        ]
        for number, (name, x) in enumerate(feeds.items()):
            np.save(f"{folder}/{number}.npy", x)
            command.append(f"--input={name}:{folder}/{number}.npy")
        subprocess.check_output(command)
        ports = enumerate(lite.load(file).outputs)
        return {port.name: np.load(f"{folder}/output_{i}.npy") for i, port in ports}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--cpus", nargs="+", choices=CPUS, default=CPUS)
    parser.add_argument("--noise", action="store_true", help="feed noise, and judge only the error")
    parser.add_argument("--toolchain", help="as for `lite device build`")
    parser.add_argument("--lite_run", type=Path, help="an AArch64 build, in place of a new one")
    arguments, met = parser.parse_args(), True
    lite_run = arguments.cpus != ["here"] and find_lite_run(arguments)
    for name in arguments.models:
        path = find_model(name)
        feeds = make_feeds(path, INPUT_SHAPES[name]) if arguments.noise else real_feeds(name)
        expected = lite.load(path).run(feeds)
        halves = lite.load(path, precision="fp16", keep_float=KEEP_FLOAT.get(name, ()))
        kept = share_in_fp32(traced_run(halves, feeds)[1])
        figures, is_right = [], kept <= MOST_KEPT
        with tempfile.TemporaryDirectory() as folder:
            halves.save(file := Path(folder, "m.lite"), {key: x.shape for key, x in feeds.items()})
            for cpu in arguments.cpus:
                results = (
                    lite.load(file).run(feeds)
                    if cpu == "here"
                    else run_emulated(lite_run, cpu, file, feeds)
                )
                error = worst_error(results, expected)
                agrees = arguments.noise or has_same_answer(name, results, expected)
                figures.append(f"{error:.2g} {cpu}" + ", with another answer" * (not agrees))
                is_right &= error <= HALF_TOLERANCE and agrees
        met &= verdict(f"{name}: error {'; '.join(figures)}; {kept:.0%} in fp32", is_right)
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
