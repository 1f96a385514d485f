"""Resizing, sampling, scatters, Fourier transforms and random numbers at the sizes that models
have, beside ONNX Runtime on one thread. Exits 1 if a result differs, or if lite is the slower.
"""

import argparse
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from dtype_cases import Case, Fed
from dtype_suite import measure
from harness import describe_machine, verdict


def resize(shape: tuple[int, ...], sizes: tuple[int, ...], mode: str, **attributes: object) -> Case:
    form = f"{mode} {'x'.join(map(str, shape))} to {'x'.join(map(str, sizes))}"
    inputs = [Fed(shape, 0, 100), None, None, np.array(sizes)]
    return Case("Resize", form, inputs, {"mode": mode, **attributes})


def indices(shape: tuple[int, ...], length: int) -> Fed:
    return Fed(shape, 0, length, np.int64)


def cases() -> Iterator[tuple[Case, str]]:
    for mode in ("nearest", "linear", "cubic"):
        yield resize((1, 64, 40, 40), (1, 64, 90, 90), mode), "f4"
    yield resize((1, 40, 40, 64), (1, 80, 80, 64), "linear"), "f4"
    yield resize((1, 3, 480, 640), (1, 3, 224, 224), "linear"), "f4"
    yield resize((1, 3, 480, 640), (1, 3, 224, 225), "linear", antialias=1), "f4"
    yield resize((1, 480, 640, 3), (1, 224, 224, 3), "linear"), "u1"
    yield resize((1, 33, 33, 21), (1, 513, 513, 21), "linear"), "u1"
    yield resize((1, 24, 24, 32), (1, 48, 48, 32), "linear"), "i1"
    for channels, side in ((3, 256), (64, 64)):
        inputs = [Fed((1, channels, side, side)), Fed((1, side, side, 2), -1, 1)]
        yield Case("GridSample", f"{channels} channels", inputs), "f4"
    for ratio in (0, 2):
        corners = np.random.default_rng(0).uniform(0, 24, (100, 4)) + np.array([0, 0, 25, 25])
        inputs = [Fed((1, 256, 50, 68)), corners.astype("f4"), indices((100,), 1)]
        bins = {"output_height": 7, "output_width": 7, "sampling_ratio": ratio}
        yield Case("RoiAlign", f"ratio {ratio}", inputs, bins, opset=16), "f4"
    for rows, width in ((65536, 1), (2048, 128)):
        inputs = [Fed((rows, width)), indices((rows, 1), rows), Fed((rows, width))]
        yield Case("ScatterND", f"add, rows of {width}", inputs, {"reduction": "add"}), "f4"
    yield Case("GatherND", "pairs", [Fed((256, 256)), indices((65536, 2), 256)]), "f4"
    inputs = [Fed((256, 256)), indices((256, 256), 256), Fed((256, 256))]
    yield Case("ScatterElements", "max", inputs, {"axis": 1, "reduction": "max"}), "f4"
    yield Case("BitwiseXor", "", [Fed((1 << 18,))] * 2), "i4"
    yield Case("BitShift", "", [Fed((1 << 18,), 0, 9)] * 2, {"direction": "LEFT"}), "u4"
    yield Case("Atan", "", [Fed((1 << 18,))]), "f4"
    for length, hop in ((20, 5), (400, 160), (512, 128)):
        inputs = [Fed((1, 16000, 1)), np.array(hop), np.hanning(length).astype("f4")]
        yield Case("STFT", f"frames of {length}", inputs), "f4"
    for shape in ((64, 1024, 2), (1, 65536, 2), (16, 1009, 2)):
        yield Case("DFT", f"{shape[0]} of {shape[1]}", [Fed(shape)]), "f4"
    # With no spread, the results can be compared.
    yield (
        Case("RandomNormalLike", "", [Fed((1 << 18,))], {"scale": 1e-9, "mean": 1.0}, opset=16),
        "f4",
    )
    yield (
        Case("RandomUniformLike", "", [Fed((1 << 18,))], {"low": 1.0, "high": 1.0001}, opset=16),
        "f4",
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--match", default="", help="a pattern for labels, like 'Resize uint8'")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    print(f"{describe_machine()}\n{'case':56}{'lite us':>10}{'peer us':>10}{'x peer':>8}")
    misses = 0
    with tempfile.TemporaryDirectory() as folder:
        for case, dtype in cases():
            label = f"{case.operator} {np.dtype(dtype)} {case.form}"
            if not re.search(arguments.match, label):
                continue
            times = measure(case, np.dtype(dtype), Path(folder), arguments.rounds)
            if isinstance(times, str):
                row, is_miss = f"  {times}", True
            else:
                speedup = times["peer"] / times["lite"]
                row = f"{times['lite'] * 1e6:10.0f}{times['peer'] * 1e6:10.0f}{speedup:8.2f}"
                is_miss = speedup < 1
            misses += is_miss
            print(f"{label:56}{row}", flush=True)
    return int(not verdict(f"{misses} cases differ or are slower than ONNX Runtime", not misses))


if __name__ == "__main__":
    sys.exit(main())
