"""A run from Java beside the same from C: java_calls.py yunet_n.onnx. Exits 1 on a missed target.

It needs a JDK and gcc. The target is judged on short runs, where noise does not hide microseconds.
"""

import json
import platform
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import describe_machine, verdict
from onnx import TensorProto, helper

import lite
from lite.deploy.build import find_sources
from lite.deploy.products import Products
from lite.deploy.toolchains import TARGETS

ROUNDS = 3
MOST_EXTRA_MICROSECONDS = 5


def build_programs(folder: Path) -> None:
    products, target = Products(find_sources(None), "gnu"), TARGETS[platform.machine()]
    for name, content in (products.binaries(target) | products.jar(target)).items():
        (folder / name).write_bytes(content)
    (folder / "lite_run").chmod(0o755)
    source = Path(__file__).with_name("JavaCalls.java")
    subprocess.run(["javac", "-cp", folder / "lite.jar", "-d", folder, source], check=True)


def one_relu(folder: Path) -> Path:
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [16]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Relu", ["x"], ["y"])], "relu", [x], [y])
    (folder / "relu.onnx").write_bytes(helper.make_model(graph).SerializeToString())
    return folder / "relu.onnx"


def race(folder: Path, source: Path, shape: tuple[int, ...], repeats: int) -> dict[str, float]:
    """Microseconds: the median run of the best round."""
    model = lite.load(source)
    model.save(folder / "m.lite", {model.inputs[0].name: shape})
    np.save(folder / "x.npy", np.zeros(shape, np.float32))

    def in_c() -> float:
        flags = ["--model=m.lite", "--input=x.npy", f"--warmup={repeats}", f"--repeats={repeats}"]
        report = subprocess.check_output(["./lite_run", *flags, "--json"], cwd=folder)
        return 1e3 * statistics.median(json.loads(report)["laps_ms"])

    def in_java(memory: str) -> float:
        # With -Xbatch the JIT does its work in the warm-up, even on one core.
        command = ["java", "-Xbatch", "-cp", ".:lite.jar", "JavaCalls", "m.lite", memory]
        return float(subprocess.check_output([*command, str(repeats)], cwd=folder))

    rounds = [(in_c(), in_java("buffers"), in_java("arrays")) for _ in range(ROUNDS)]
    return dict(zip(("C", "buffers", "arrays"), np.min(rounds, axis=0), strict=True))


def report(name: str, times: dict[str, float]) -> str:
    return f"{name}: " + ", ".join(f"{way} {time:.2f} us" for way, time in times.items())


def main() -> int:
    (yunet,) = map(Path, sys.argv[1:])
    print(describe_machine())
    met = True
    with tempfile.TemporaryDirectory() as name:
        build_programs(folder := Path(name))
        for case, times in {
            "one Relu": race(folder, one_relu(folder), (16,), 50_000),
            "YuNet at 32x32, 13 ports": race(folder, yunet, (1, 3, 32, 32), 3000),
        }.items():
            met &= verdict(
                f"{report(case, times)}; target, buffers within {MOST_EXTRA_MICROSECONDS} us of C",
                times["buffers"] - times["C"] <= MOST_EXTRA_MICROSECONDS,
            )
        print(report("YuNet at 320x320", race(folder, yunet, (1, 3, 320, 320), 50)))
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
