"""How near the AArch64 inner loops come to their bounds in llvm-mca's models. Exits 1 on a miss.

Each loop is the hottest of its function while QEMU runs one layer. Its bound is the time of its
arithmetic alone or of its loads alone, whichever is longer. Caches are not modelled.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from harness import verdict
from neon_trace import assembly, built_with_symbols, least_cycles, modelled_cycles, run_traced
from onnx import helper, numpy_helper

import lite

JUDGED, REPORTED = "neoverse-n1", "cortex-a55"
ARITHMETIC, LOADS = r"(fml[as]|fadd|fsub|fmul|sdot)\s", r"ld"
# The input's channels and side, the weights' shape and dtype, and then each loop's function.
LAYERS = [
    ((256, 10), (64, 256, 1, 1), "f4", {"GEMM": "tiles_"}),
    ((64, 30), (64, 1, 3, 3), "f4", {"depthwise 3x3": "weigh_"}),
    ((64, 30), (64, 1, 5, 5), "f4", {"depthwise 5x5": "weigh_"}),
    (
        (64, 24),
        (64, 64, 3, 3),
        "f4",
        {"Winograd product": "tiles_", "Winograd input": "patch_", "Winograd output": r"square_\d"},
    ),
    ((256, 10), (64, 256, 1, 1), "f2", {"fp16 GEMM": "tiles_"}),
    ((64, 30), (64, 1, 3, 3), "f2", {"fp16 depthwise 3x3": "weigh_"}),
    ((64, 30), (64, 1, 5, 5), "f2", {"fp16 depthwise 5x5": "weigh_"}),
    ((256, 10), (64, 256, 1, 1), "i1", {"sdot GEMM": "multiply"}),
]


def export(image: tuple[int, int], shape: tuple[int, ...], dtype: str, folder: Path) -> None:
    precision, dtype = ("fp16", "f4") if dtype == "f2" else ("fp32", dtype)
    x = np.ones((1, image[0], image[1], image[1]), dtype)
    operator, group = "Conv" if dtype == "f4" else "ConvInteger", image[0] // shape[1]
    graph = helper.make_graph(
        [helper.make_node(operator, ["x", "w"], ["y"], group=group, pads=[shape[2] // 2] * 4)],
        "layer",
        [helper.make_tensor_value_info("x", helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)],
        [helper.make_empty_tensor_value_info("y")],
        [numpy_helper.from_array(np.ones(shape, dtype), "w")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])
    onnx.save(model, folder / "m.onnx")
    lite.load(folder / "m.onnx", precision=precision).save(folder / "m.lite")
    np.save(folder / "x.npy", x)


def share_of_bound(loop: str, cpu: str) -> float:
    bound = max(least_cycles(loop, cpu, pattern) for pattern in (ARITHMETIC, LOADS))
    return bound / modelled_cycles(loop, cpu)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--toolchain", action="append", help="by default gnu and zig")
    parser.add_argument("--source", help="edited sources to build")
    parser.add_argument("--show_loop", action="store_true", help="print each inner loop")
    arguments, met = parser.parse_args(), True
    for toolchain in arguments.toolchain or ("gnu", "zig"):
        binary = built_with_symbols(toolchain, arguments.source) / "bin/lite_run"
        for image, shape, dtype, functions in LAYERS:
            with tempfile.TemporaryDirectory() as folder:
                export(image, shape, dtype, Path(folder))
                _, trace = run_traced(
                    binary, [f"--model={folder}/m.lite", f"--input={folder}/x.npy"]
                )
            for name, function in functions.items():
                loop = assembly(binary, trace.within(function).inner_loop()[0])
                judged, reported = (share_of_bound(loop, cpu) for cpu in (JUDGED, REPORTED))
                target = 0.85 if dtype == "i1" else 0.9
                figures = (
                    f"{judged:.0%} on {JUDGED}, target {target:.0%}; {reported:.0%} on {REPORTED}"
                )
                met &= verdict(f"{toolchain} {name}: {figures}", judged >= target)
                if arguments.show_loop:
                    print(loop)
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
