"""Load plus first run of .lite files, beside ONNX Runtime's. Exits 1 if the target is missed.

Each sample has a fresh process, so that no memory is warm. Imports are not timed, and the files
are in the page cache.
"""

import argparse
import importlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np
from harness import describe_machine, verdict
from model_cases import INPUT_SHAPES, TOLERANCE, find_model, make_feeds, worst_error
from model_peers import onnxruntime_peer

import lite

TARGET = 3


def sample(path: str, feeds_file: str) -> None:
    """Prints the seconds of the load and of the first run."""
    feeds, is_lite = dict(np.load(feeds_file)), path.endswith(".lite")
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    importlib.import_module("lite.model" if is_lite else "onnxruntime")
    start = time.perf_counter()
    model = lite.load(path) if is_lite else onnxruntime_peer(Path(path), feeds, 1)
    loaded = time.perf_counter()
    model.run(feeds) if is_lite else model()
    print(loaded - start, time.perf_counter() - loaded)


def measure(name: str, rounds: int, folder: Path) -> list[list[float]]:
    """For lite and then ONNX Runtime, the median seconds of the load, the run and both."""
    source, exported, feeds_file = find_model(name), folder / "m.lite", folder / "feeds.npz"
    feeds = make_feeds(source, INPUT_SHAPES[name])
    np.savez(feeds_file, **feeds)
    lite.load(source).save(exported, {key: x.shape for key, x in feeds.items()})
    expected = onnxruntime_peer(source, feeds, 1, as_oracle=True)()
    if worst_error(lite.load(exported).run(feeds), expected) >= TOLERANCE:
        sys.exit(f"the exported {name} gives a wrong result")
    samples = {exported: [], source: []}
    for _ in range(rounds):
        for path, found in samples.items():
            command = [sys.executable, __file__, "--sample", path, feeds_file]
            load, run = map(float, subprocess.check_output(command).split())
            found.append((load, run, load + run))
    return [list(map(median, zip(*found, strict=True))) for found in samples.values()]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=INPUT_SHAPES, default=list(INPUT_SHAPES))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--sample", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.sample:
        sample(*arguments.sample)
        return 0
    print(f"{describe_machine()}, one thread, ms")
    headings = "lite load", "first run", "both", "ORT create", "first run", "both", "ratio"
    print(f"{'model':17}", *(f"{heading:>10}" for heading in headings))
    ratios = []
    for name in arguments.models:
        with tempfile.TemporaryDirectory() as folder:
            ours, theirs = measure(name, arguments.rounds, Path(folder))
        ratios.append(theirs[-1] / ours[-1])
        times = (f"{seconds * 1e3:10.2f}" for seconds in ours + theirs)
        print(f"{name:17}", *times, f"{ratios[-1]:10.2f}", flush=True)
    mean = geometric_mean(ratios)
    return int(not verdict(f"geometric mean {mean:.2f}x, target {TARGET}x", mean >= TARGET))


if __name__ == "__main__":
    sys.exit(main())
