"""Models on shapes that they have never seen, beside ONNX Runtime, on one thread.

It also times a change of shape and a repeated one, and weighs many shapes. It finds its models
as the model suite does. Exits 1 if a target is missed.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import numpy as np
from harness import describe_machine, race, verdict
from model_cases import find_model
from model_footprint import peak_bytes
from model_peers import onnxruntime_session

import lite
from lite.model import exported_twin


class Job(NamedTuple):
    ranges: tuple[range | int, ...]
    first: tuple[int, ...]
    count: int
    """Of shapes that are timed."""


JOBS = {
    "ppocr_v4_rec": Job((1, 3, 48, range(32, 1057)), (1, 3, 48, 320), 100),
    "ppocr_v4_det": Job((1, 3, range(96, 641, 32), range(96, 641, 32)), (1, 3, 320, 320), 30),
    "minilm": Job((1, range(4, 129)), (1, 32), 60),
    "minilm_int8": Job((1, range(4, 129)), (1, 32), 60),
}
WEIGHED_SHAPES = 1000


def unseen_shapes(job: Job, count: int) -> list[tuple[int, ...]]:
    """All different, as far as the ranges allow."""
    axes = [each if isinstance(each, range) else [each] for each in job.ranges]
    every = [tuple(map(int, x)) for x in np.stack(np.meshgrid(*axes), -1).reshape(-1, len(axes))]
    every.remove(job.first)
    order = np.random.default_rng(0).permutation(len(every))
    return [every[place] for place in np.resize(order, count)]


def feeds_for(model: lite.Model, shape: tuple[int, ...]) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(0)
    values = {"input_ids": rng.integers(1000, 9000, shape), "attention_mask": np.ones(shape, int)}
    return {
        port.name: rng.random(shape, np.float32)
        if port.dtype.kind == "f"
        else values.get(port.name, np.zeros(shape, int))
        for port in model.inputs
    }


def seconds_of(call: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - start


def time_job(path: Path, job: Job) -> dict[str, float]:
    model, peer = lite.load(path, ctx=lite.KernelContext(threads=1)), onnxruntime_session(path, 1)
    first = feeds_for(model, job.first)
    model.run(first)
    peer.run(None, first)
    in_file = exported_twin(model, dict.fromkeys(first, job.ranges))
    instance, ours, theirs, changes = in_file.file.native.take(), [], [], []
    for shape in unseen_shapes(job, job.count):
        feeds = feeds_for(model, shape)
        ours.append(seconds_of(model.run, feeds))
        theirs.append(seconds_of(peer.run, None, feeds))
        changes.append(seconds_of(instance.set_forms, [(shape, x.dtype) for x in feeds.values()]))
    fixed = exported_twin(model, dict.fromkeys(first, job.first))
    same = race({"open": lambda: model.run(first), "fixed": lambda: fixed.run(first)}, 60, 3)
    return {
        "speed": sum(theirs) / sum(ours),
        "run": statistics.median(ours),
        "change": statistics.median(changes),
        "repeated": same["open"] / same["fixed"],
    }


def peak_after(path: Path, shapes: list[tuple[int, ...]]) -> int:
    model = lite.load(path, ctx=lite.KernelContext(threads=1))
    for shape in shapes:
        model.run(feeds_for(model, shape))
    return peak_bytes()


def memory_ratio(path: Path, job: Job) -> float:
    shapes = unseen_shapes(job, WEIGHED_SHAPES)
    peaks = []
    for each in (shapes, [max(shapes, key=np.prod)]):
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            peaks.append(process.submit(peak_after, path, each).result())
    return peaks[0] / peaks[1]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=JOBS, action="append")
    parser.add_argument("--without_memory", action="store_true")
    options, met = parser.parse_args(), []
    print(describe_machine())
    for name in options.only or JOBS:
        found = time_job(find_model(name), JOBS[name])
        speed, run, change, repeated = found.values()
        quick = change < max(2e-3, run / 10)
        met += [
            verdict(f"{name}: unseen shapes at {speed:.2f}x ONNX Runtime's speed", speed >= 1.2),
            verdict(f"{name}: a change takes {change * 1e3:.2f} ms, a run {run * 1e3:.1f}", quick),
            verdict(f"{name}: a repeat takes {repeated:.3f}x a fixed file's time", repeated < 1.03),
        ]
    if not options.without_memory:
        ratio = memory_ratio(find_model("ppocr_v4_rec"), JOBS["ppocr_v4_rec"])
        text = f"{WEIGHED_SHAPES} shapes take {ratio:.3f}x the memory of the largest alone"
        met.append(verdict(text, ratio <= 1.1))
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
