"""AArch64 instructions of one run of whole models, beside ncnn's and ONNX Runtime's, under QEMU.

A count is the difference between the marks round a warm run, so start-up and load are left out.
A peer's is less the cost of calling it from Python. Exits 1 unless lite needs fewer.
Needs Debian's qemu-user, a cross compiler and uv, and downloads an arm64 Python into build/.
"""

import argparse
import collections
import importlib.metadata
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx.parser
from harness import verdict
from model_cases import INPUT_SHAPES, TOLERANCE, find_model, make_feeds, worst_error
from model_forms import write_static_form
from model_peers import Arrays, converted_for_ncnn, onnxruntime_peer

import lite
from lite.bench.model_plan import StepInfo, plan_of
from lite.deploy.build import build
from lite.deploy.toolchains import TARGETS, find_toolchain

HERE = Path(__file__).resolve().parent
ARM64 = HERE.parent / "build" / "arm64"
MODELS = ["mobilenetv1_vww", "ppocr_cls", "yunet_n", "ultraface_rfb320", "fastestdet"]
PEERS = ["ncnn", "onnxruntime"]
# QEMU_CPU=cortex-a53 has plain NEON, and max has i8mm.
CPU = os.environ.get("QEMU_CPU", "cortex-a76")
# The peers crash on the host's listing.
CPUINFO = """processor\t: 0
Features\t: fp asimd aes pmull sha1 sha2 crc32 atomics fphp asimdhp cpuid asimdrdm asimddp
CPU implementer\t: 0x41
CPU architecture: 8
CPU variant\t: 0x4
CPU part\t: 0xd0b
CPU revision\t: 1

"""
NOTHING = '<ir_version: 8, opset_import: ["": 17]> g (float[1] x) => (float[1] y) {y = Neg(x)}'
GETPPID = 173


class Emulator:
    def __init__(self, folder: Path) -> None:
        self.folder, self._plugin = folder, folder / "count.so"
        banner = subprocess.check_output(["qemu-aarch64", "--version"], text=True)
        version = 1 if int(re.search(r"\d+(?=\.)", banner)[0]) < 9 else 2
        flags = ["-O2", "-shared", "-fPIC", f"-DPLUGIN_VERSION={version}", "-o", self._plugin]
        subprocess.check_call(["cc", *flags, HERE / "count_instructions.c"])

    def marks(self, command: list[str | Path], system_call: int) -> tuple[list[int], bytes]:
        """The command's instructions so far at each such call, and what it printed."""
        log = self.folder / "log"
        qemu = ["qemu-aarch64", "-cpu", CPU, "-plugin", self._plugin, "-d", "plugin", "-D", log]
        printed = subprocess.check_output([*qemu, *command])
        calls = (map(int, line.split()) for line in log.read_text().splitlines())
        return [count for number, count in calls if number == system_call], printed

    def report(self, command: list[str | Path]) -> dict[str, Any]:
        """What lite_run says, with a millisecond for each million instructions."""
        qemu = ["qemu-aarch64", "-cpu", CPU, "-plugin", f"{self._plugin},clock=on"]
        return json.loads(subprocess.check_output([*qemu, *command, "--json"]))


def require_right(contender: str, results: Arrays, path: Path, feeds: Arrays) -> None:
    error = worst_error(results, onnxruntime_peer(path, feeds, 1, as_oracle=True)())
    if error >= TOLERANCE:
        sys.exit(f"{contender} is wrong on {path.stem}: its error is {error:.2g}")


def count_lite(
    emulator: Emulator, lite_run: Path, path: Path, feeds: Arrays, precision: str = "fp32"
) -> tuple[int, list[tuple[StepInfo, str, int]], Arrays]:
    """The whole run's count, each step with its kernel and count, and the results."""
    folder = emulator.folder
    if (
        path.suffix == ".onnx"
    ):  # so that Python, which describes the steps, plans as the export does
        path = write_static_form(path, feeds, folder)
    model = lite.load(path, precision=precision)
    model.save(folder / "m.lite", {name: x.shape for name, x in feeds.items()})
    command = [lite_run, f"--model={folder}/m.lite", "--repeats=1"]
    for number, (name, x) in enumerate(feeds.items()):
        np.save(folder / f"{number}.npy", x)
        command.append(f"--input={name}:{folder}/{number}.npy")
    with tempfile.TemporaryDirectory() as outputs:
        (lap,) = emulator.report([*command, "--warmup=1", f"--output_dir={outputs}"])["laps_ms"]
        results = {
            x.name: np.load(f"{outputs}/output_{i}.npy") for i, x in enumerate(model.outputs)
        }
    profile = emulator.report([*command, "--warmup=1", "--profile"])["steps"]
    pairs = zip(plan_of(model, feeds).steps, profile, strict=True)
    steps = [(step, said["kernel"], round(said["mean_ms"] * 1e6)) for step, said in pairs]
    return round(lap * 1e6), steps, results


def arm64_python(package: str) -> list[str | Path]:
    """QEMU's arguments for a Python that has this machine's version of the package."""
    version = importlib.metadata.version(package)
    root, site = ARM64 / "root", ARM64 / f"{package}-{version}"
    subprocess.check_call([HERE.parent / ".ci" / "arm64_root"], stdout=sys.stderr)
    if not site.exists():
        platform = ["--python-version=3.11", "--python-platform=aarch64-manylinux_2_28"]
        wanted = ["--only-binary=:all:", f"--target={site}", f"{package}=={version}"]
        subprocess.check_call(["uv", "pip", "install", "-q", *platform, *wanted])
    (root / "proc").mkdir(exist_ok=True)
    (root / "proc" / "cpuinfo").write_text(CPUINFO)
    variables = ["-E", f"PYTHONHOME={root}/usr", "-E", f"PYTHONPATH={site}"]
    return ["-L", root, *variables, root / "usr/bin/python3.11"]


def count_onnxruntime(emulator: Emulator, path: Path, feeds: Arrays) -> int:
    files = [emulator.folder / name for name in ("feeds.npz", "results.npz")]
    np.savez(files[0], **feeds)
    static = write_static_form(path, feeds, emulator.folder)
    marks, _ = emulator.marks(
        [*arm64_python("onnxruntime"), HERE / "arm_guest.py", static, *files], GETPPID
    )
    require_right("ONNX Runtime", dict(np.load(files[1])), path, feeds)
    return marks[-1] - marks[-2]


def count_ncnn(
    emulator: Emulator, path: Path, feeds: Arrays, expected: Arrays, precision: str = "fp32"
) -> tuple[int, float]:
    """Also its error."""
    feed, results = emulator.folder / "x.npy", emulator.folder / "results.npz"
    np.save(feed, *feeds.values())
    param = converted_for_ncnn(write_static_form(path, feeds, emulator.folder))
    guest = [*arm64_python("ncnn"), HERE / "ncnn_guest.py", param, precision, feed, results]
    *_, start, end, idle_start, idle_end = emulator.marks(guest, GETPPID)[0]
    flat = {name: x.ravel() for name, x in expected.items()}
    actual = dict(zip(flat, (x.ravel() for x in np.load(results).values()), strict=False))
    return end - start - (idle_end - idle_start), worst_error(actual, flat)


def print_steps(total: int, steps: list[tuple[StepInfo, str, int]], shown: int) -> None:
    by_kernel = collections.Counter()
    for _, kernel, count in steps:
        by_kernel[kernel] += count
    shares = (f"{kernel} {count / total:.0%}" for kernel, count in by_kernel.most_common())
    print(f"  {', '.join(shares)}")
    for step, kernel, count in sorted(steps, key=lambda each: -each[2])[:shown]:
        density = f"{step.operations / count:.2f}" if step.operations else "-"
        cost = f"{count:11,} {count / total:6.1%} {density:>5} FLOP each"
        print(f"  {cost}  {kernel:24} {step.operator:12} {step.shapes}")


def add_common_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--toolchain", help="as for `lite device build`")
    parser.add_argument(
        "--lite_run", type=Path, help="an AArch64 build to use in place of a new one"
    )
    parser.add_argument("--steps", type=int, default=5, help="how many of the costliest to list")
    parser.add_argument("--alone", action="store_true", help="leave out the peer")


def find_lite_run(arguments: argparse.Namespace) -> Path:
    return arguments.lite_run or (
        build(find_toolchain(TARGETS["aarch64"], arguments.toolchain), HERE.parent / "arm_kernels")
        / "bin/lite_run"
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=INPUT_SHAPES, default=MODELS)
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=PEERS)
    add_common_arguments(parser)
    arguments = parser.parse_args()
    lite_run, peers = find_lite_run(arguments), [] if arguments.alone else arguments.peers
    met = True
    with tempfile.TemporaryDirectory() as folder:
        emulator, overhead = Emulator(Path(folder)), 0
        print(f"Instructions of one run on one thread, counted under QEMU as a {CPU}.")
        if "onnxruntime" in peers:
            onnx.save(onnx.parser.parse_model(NOTHING), nothing := Path(folder, "nothing.onnx"))
            overhead = count_onnxruntime(emulator, nothing, {"x": np.ones(1, np.float32)})
        for name in arguments.models:
            feeds = make_feeds(path := find_model(name), INPUT_SHAPES[name])
            ours, steps, results = count_lite(emulator, lite_run, path, feeds)
            require_right("lite", results, path, feeds)
            print(f"{name}: {ours:,}")
            for peer in peers:
                if peer == "ncnn":
                    theirs, error = count_ncnn(emulator, path, feeds, results)
                    note = f" (wrong: error {error:.2g})" * (error >= TOLERANCE)
                else:
                    theirs, note = count_onnxruntime(emulator, path, feeds) - overhead, ""
                text = f"{ours / theirs:.2f}x {peer}'s {theirs:,}{note}, target under 1x"
                met &= verdict(text, ours < theirs)
            print_steps(ours, steps, arguments.steps)
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
