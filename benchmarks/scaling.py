"""Time and memory at ten times the tensor size or node count. Exits 1 if any grows out of step."""

import functools
import multiprocessing
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from harness import describe_machine, verdict
from model_cases import find_model
from model_footprint import peak_bytes
from onnx import TensorProto, helper, numpy_helper

import lite

Shape = tuple[int, ...]

FACTOR = 10
LIMIT = 1.5 * FACTOR
"""Larger tensors come from a slower cache."""
CHANNELS = 16


def residual_blocks(count: int) -> list:
    return [
        helper.make_node(operator, inputs, [output], **attributes)
        for i in range(count // 3)
        for operator, inputs, output, attributes in [
            ("Conv", [f"x{i}", f"w{i}"], f"a{i}", {"pads": [1] * 4}),
            ("Add", [f"a{i}", f"x{i}"], f"b{i}", {}),
            ("Tanh", [f"b{i}"], f"x{i + 1}", {}),
        ]
    ]


def one_chain(count: int) -> list:
    """Every node also reads the input."""
    operators = ["Add", "Mul", "Sub", "Max"]
    return [
        helper.make_node(operators[i % 4], [f"x{i}", "x0"], [f"x{i + 1}"]) for i in range(count)
    ]


def parallel_branches(count: int) -> list:
    """All their results are alive at once."""
    names = [f"a{i}" for i in range(count)]
    branches = [helper.make_node("Conv", ["x0", f"w{i}"], [name]) for i, name in enumerate(names)]
    return [*branches, helper.make_node("Sum", names, ["y"])]


def generated(make_nodes: Callable[[int], list], folder: Path, scale: int) -> tuple[Path, Shape]:
    nodes, shape = make_nodes(300 * scale), (1, CHANNELS, 16, 16)
    rng = np.random.default_rng(0)
    weights = [
        numpy_helper.from_array(rng.normal(0, 0.05, (CHANNELS, CHANNELS, 3, 3)).astype("f4"), name)
        for node in nodes
        for name in node.input
        if name.startswith("w")
    ]
    x, y = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, None)
        for name in ("x0", nodes[-1].output[0])
    )
    model = helper.make_model(
        helper.make_graph(nodes, "scaling", [x], [y], weights),
        opset_imports=[helper.make_opsetid("", 17)],
    )
    (path := folder / "model.onnx").write_bytes(model.SerializeToString())
    return path, shape


def taller(name: str, folder: Path, scale: int) -> tuple[Path, Shape]:
    return find_model(name), (1, 3, 320 * scale, 320)


CASES = {
    "yunet_n, by pixels": functools.partial(taller, "yunet_n"),
    "ppocr_v4_det, by pixels": functools.partial(taller, "ppocr_v4_det"),
    "residual blocks, by nodes": functools.partial(generated, residual_blocks),
    "one chain, by nodes": functools.partial(generated, one_chain),
    "parallel branches, by nodes": functools.partial(generated, parallel_branches),
}


def measure(path: Path, shape: Shape) -> np.ndarray:
    """CPU seconds to load and run, and to run again; and the bytes that this adds to the peak."""
    lite.load(find_model("mobilenetv1_vww"))  # for its imports
    x, base = np.full(shape, 0.5, np.float32), peak_bytes()
    times = [time.process_time()]
    model = lite.load(path)
    for _ in range(6):
        model.run(x)
        times.append(time.process_time())
    first, *later = np.diff(times)
    return np.array([first, min(later), peak_bytes() - base])


def main() -> int:
    print(describe_machine())
    print(f"{'growth at ten times the size':30}{'load and run':>14}{'run':>8}{'memory':>8}")
    worst, fresh_processes = 0.0, multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1)
    with fresh_processes, tempfile.TemporaryDirectory() as folder:
        for name, make in CASES.items():
            usual, large = (
                fresh_processes.apply(measure, make(Path(folder), scale)) for scale in (1, FACTOR)
            )
            # The smallest cases fit in memory that the process has already.
            growth = large / np.maximum(usual, [0, 0, 1 << 20])
            print("{:30}{:14.1f}{:8.1f}{:8.1f}".format(name, *growth))
            worst = max(worst, *growth)
    return int(not verdict(f"worst growth {worst:.1f}x, limit {LIMIT:.0f}x", worst <= LIMIT))


if __name__ == "__main__":
    sys.exit(main())
