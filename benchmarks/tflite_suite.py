"""TFLite models beside LiteRT with XNNPACK. Exits 1 if a result is wrong or a target is missed.

The models are those in the folder `tflite` of LITE_TEST_DATA, unless files are named.
"""

import argparse
import os
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from harness import describe_machine, race, verdict
from tflite_peer import Arrays, litert_peer

import lite
from lite.bench.feeds import random_feed
from lite.formats.photos import Preprocessing, photo_tensor, read_photo

PHOTO = Path(__file__).resolve().parent.parent / "examples" / "chelsea.png"
TARGETS = {"float": (1.3, 0.95), "integer": (1.2, 0.9)}
"""The geometric mean, and the least."""
WARM_CALLS = 10
DETECTION = b"TFLite_Detection_PostProcess"


def shared_models() -> dict[str, Path]:
    folder = Path(os.environ.get("LITE_TEST_DATA", "../shared"), "tflite")
    return {path.stem: path for path in sorted(folder.glob("*.tflite"))}


def make_feeds(model: lite.Model) -> Arrays:
    rng = np.random.default_rng(0)
    return {
        port.name: photo_tensor(read_photo(PHOTO), port, Preprocessing())
        if len(port.shape) == 4 and port.shape[3] == 3 and None not in port.shape[1:]
        else random_feed(port, rng)
        for port in model.inputs
    }


def _distance(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(a.astype(np.float64) - b))))


def _results(path: Path, feeds: Arrays, kernels: str) -> Arrays:
    run, fetch = litert_peer(path, feeds, 1, kernels)
    run()
    return fetch()


def require_right(results: Arrays, path: Path, feeds: Arrays) -> None:
    """Within 1e-3 of XNNPACK's, or within twice the distance from those to the builtin kernels'."""
    expected = _results(path, feeds, "BUILTIN")
    for name, theirs in expected.items():
        error = _distance(results[name], theirs)
        if error > 1e-3 * _distance(theirs, np.zeros(1)):
            plain = _results(path, feeds, "BUILTIN_WITHOUT_DEFAULT_DELEGATES")[name]
            if error > 2 * _distance(plain, theirs):
                sys.exit(f"lite is wrong on {path.stem}: the error of {name!r} is {error:.2g}")


def _before_detecting(path: Path, folder: Path) -> Path:
    """A detector is checked on its scores and boxes, as one step can reorder its detections."""
    model = schema.ModelT.InitFromPackedBuf(path.read_bytes(), 0)
    main = model.subgraphs[0]
    if model.operatorCodes[main.operators[-1].opcodeIndex].customCode != DETECTION:
        return path
    main.outputs, builder = main.operators.pop().inputs[:2], flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    (cut := folder / path.name).write_bytes(builder.Output())
    return cut


def speedup(path: Path, threads: int, seconds: float) -> tuple[str, float]:
    """The kind of model, which its inputs tell, and how many times as fast lite is."""
    model = lite.load(path, ctx=lite.KernelContext(threads=threads))
    feeds = make_feeds(model)
    with tempfile.TemporaryDirectory() as folder:
        checked = _before_detecting(path, Path(folder))
        require_right((model if checked is path else lite.load(checked)).run(feeds), checked, feeds)
    contenders = {"lite": lambda: model.run(feeds), "LiteRT": litert_peer(path, feeds, threads)[0]}
    for run in list(contenders.values()) * WARM_CALLS:
        run()
    times = race(contenders, 101, seconds, threaded=threads > 1)
    ratio = times["LiteRT"] / times["lite"]
    figures = "".join(f"{time * 1e3:10.3f}" for time in times.values())
    print(f"{path.stem:24}{threads:8}{figures}{ratio:8.2f}x", flush=True)
    return "float" if model.inputs[0].dtype.kind == "f" else "integer", ratio


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, default=list(shared_models().values()))
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--seconds", type=float, default=2, help="the time to spend on one model")
    arguments, ratios, verdicts = parser.parse_args(), defaultdict(list), []
    print(f"{describe_machine()}\n{'model':24} threads   lite ms LiteRT ms")
    for threads in arguments.threads:
        for path in arguments.files:
            kind, ratio = speedup(path, threads, arguments.seconds)
            ratios[kind, threads].append(ratio)
    for (kind, threads), each in ratios.items():
        mean, (target, floor) = geometric_mean(each), TARGETS[kind]
        text = f"{kind} models, threads={threads}: geometric mean {mean:.2f}x, target {target}x"
        verdicts.append(verdict(text, mean >= target))
        verdicts.append(
            verdict(f"  the least {min(each):.2f}x, target {floor}x", min(each) >= floor)
        )
    return int(not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
