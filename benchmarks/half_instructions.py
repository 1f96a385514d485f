"""AArch64 instructions of one run in fp16, beside those of lite's fp32 and ncnn's fp16.

They are counted as arm_instructions.py counts them. Exits 1 unless fp16 needs at most 0.6 of fp32's,
with an error within 1e-2. ncnn and its converter are downloaded into build/.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from arm_instructions import (
    ARM64,
    CPU,
    GETPPID,
    HERE,
    Emulator,
    add_common_arguments,
    arm64_python,
    count_lite,
    find_lite_run,
    print_steps,
)
from harness import verdict
from model_cases import INPUT_SHAPES, find_model, make_feeds, worst_error
from model_forms import write_static_form
from model_peers import Arrays

import lite
from lite.verify.outputs import HALF_TOLERANCE

MODELS = ["mobilenetv1_vww", "ppocr_cls", "yunet_n", "ultraface_rfb320", "fastestdet"]
MOST_SHARE = 0.6


def installed(package: str, *flags: str) -> Path:
    """Without what it depends on, which neither needs here."""
    if not (site := ARM64 / package).exists():
        install = ["uv", "pip", "install", "-q", "--no-deps", f"--target={site}"]
        subprocess.check_call([*install, *flags, package])
    return site


def describe_ncnn(emulator: Emulator, path: Path, feeds: Arrays, expected: Arrays) -> str:
    folder = emulator.folder
    write_static_form(path, feeds, folder).replace(folder / "m.onnx")
    converter = installed("pnnx") / "pnnx/pnnx"
    converter.chmod(0o755)
    if subprocess.run([converter, "m.onnx", "fp16=0"], cwd=folder, capture_output=True).returncode:
        return "ncnn cannot convert it"
    np.save(folder / "x.npy", *feeds.values())
    site = installed("ncnn", "--python-version=3.11", "--python-platform=aarch64-manylinux_2_28")
    *options, python = arm64_python("numpy")
    options[-1] = f"{options[-1]}:{site}"
    try:
        marks, _ = emulator.marks([*options, python, HERE / "ncnn_peer.py", folder], GETPPID)
    except subprocess.CalledProcessError:
        return "ncnn cannot run it"
    flat = {name: x.ravel() for name, x in expected.items()}
    results = (x.ravel() for x in np.load(folder / "results.npz").values())
    error = worst_error(dict(zip(flat, results, strict=False)), flat)
    return f"ncnn {marks[-1] - marks[-2]:,} with error {error:.2g}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=INPUT_SHAPES, default=MODELS)
    add_common_arguments(parser)
    arguments, met = parser.parse_args(), True
    lite_run = find_lite_run(arguments)
    print(f"Instructions of one run on one thread, counted under QEMU as a {CPU}.")
    with tempfile.TemporaryDirectory() as folder:
        emulator = Emulator(Path(folder))
        for name in arguments.models:
            feeds = make_feeds(path := find_model(name), INPUT_SHAPES[name])
            expected = lite.load(path).run(feeds)
            exact = count_lite(emulator, lite_run, path, feeds)[0]
            ours, steps, results = count_lite(emulator, lite_run, path, feeds, "fp16")
            error, share = worst_error(results, expected), ours / exact
            text = f"{name}: {ours:,} with error {error:.2g}, {share:.2f} of fp32's {exact:,}"
            if not arguments.alone:
                text += f"; {describe_ncnn(emulator, path, feeds, expected)}"
            met &= verdict(text, share <= MOST_SHARE and error <= HALF_TOLERANCE)
            print_steps(ours, steps, arguments.steps)
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
