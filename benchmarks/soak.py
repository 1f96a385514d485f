"""Mixed work from many threads. Exits 1 on a wrong result, or a leak of any kind."""

import argparse
import contextlib
import gc
import os
import pickle
import signal
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np
from harness import verdict
from model_cases import TOLERANCE, find_model, worst_error
from model_peers import Arrays, onnxruntime_peer

import lite

Random = np.random.Generator

SHAPES = {
    "ppocr_cls": [(1 + width // 4 % 2, 3, 48, width) for width in range(16, 336, 4)],
    "yunet_n": [(1, 3, height, width) for height in (32, 64, 96) for width in range(32, 256, 32)],
    "mobilenetv1_vww": [(1, 3, 96, 96)],
}
"""More than a model keeps programs for."""
THREADS = 8
ROUNDS = 60
FORK_SECONDS = 120


class Case(NamedTuple):
    path: Path
    model: object
    feeds: Arrays
    expected: Arrays


def make_cases() -> list[Case]:
    rng, cases = np.random.default_rng(0), []
    for name, shapes in SHAPES.items():
        model = lite.load(path := find_model(name), ctx=lite.KernelContext(threads=2))
        for shape in shapes:
            feeds = {model.inputs[0].name: rng.random(shape, np.float32)}
            cases.append(Case(path, model, feeds, onnxruntime_peer(path, feeds, 1, True)()))
    return cases


def random_context(rng: Random) -> lite.KernelContext:
    return lite.KernelContext(rng.choice(list(lite.PowerMode)), int(rng.integers(1, 4)))


def permute(rng: Random, case: Case) -> bool:
    rank = rng.integers(2, 6)
    shape, axes = rng.integers(1, 2 * 500_000 ** (1 / rank), rank), rng.permutation(rank).tolist()
    x = rng.integers(0, 100, shape, np.uint8).astype(rng.choice(["i1", "i2", "f4", "f8"]))
    with random_context(rng) as ctx:
        return np.array_equal(lite.permute(x, axes, ctx=ctx), x.transpose(axes))


def operators(rng: Random, case: Case) -> bool:
    """Small whole numbers make the sums exact. The context is left to the garbage collector."""
    m, k, n = rng.integers(1, 200, 3)
    a, b = (rng.integers(-4, 5, shape).astype("f4") for shape in ((m, k), (k, n)))
    product = lite.ops.relu(lite.ops.matmul(a, b, ctx=random_context(rng)))
    return np.array_equal(product, np.maximum(a.astype("i4") @ b.astype("i4"), 0))


def _is_right(model: object, case: Case) -> bool:
    return worst_error(model.run(case.feeds), case.expected) < TOLERANCE


def shared_model(rng: Random, case: Case) -> bool:
    return _is_right(case.model, case)


def new_model(rng: Random, case: Case) -> bool:
    with random_context(rng) as ctx:
        return _is_right(lite.load(case.path, ctx=ctx), case)


def exported_model(rng: Random, case: Case) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "m.lite")
        case.model.save(path, {name: x.shape for name, x in case.feeds.items()})
        return _is_right(pickle.loads(pickle.dumps(lite.load(path))), case)


def bad_input(rng: Random, case: Case) -> bool:
    (x,) = case.feeds.values()
    with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
        file.write(case.path.read_bytes()[: rng.integers(100, 20_000)])
        file.flush()
        mistakes = [
            lambda: case.model.run(x.transpose(0, 2, 3, 1)),
            lambda: case.model.run({"no such input": x}),
            lambda: lite.permute(x, (0, 1, 1, 2)),
            lambda: lite.ops.matmul(x, x[..., 1:, :1]),
            lambda: lite.KernelContext(cores=[10_000]),
            lambda: lite.load(file.name),
        ]
        with contextlib.suppress(lite.LiteError):
            mistakes[rng.integers(len(mistakes))]()
            return False
    return True


def fork(rng: Random, case: Case) -> bool:
    """The child uses a model and a pool that other threads were using."""
    if not (child := os.fork()):
        signal.alarm(FORK_SECONDS)
        status = 1
        try:
            status = int(not (shared_model(rng, case) and permute(rng, case)))
        finally:
            os._exit(status)
    return os.waitpid(child, 0)[1] == 0


JOBS = [permute, operators, shared_model, bad_input] * 4 + [new_model, exported_model, fork]


def work(seed: tuple[int, int], cases: list[Case], seconds: float) -> Counter:
    rng, done, end = np.random.default_rng(seed), Counter(), time.monotonic() + seconds
    while time.monotonic() < end:
        job = JOBS[rng.integers(len(JOBS))]
        done[job.__name__, job(rng, cases[rng.integers(len(cases))])] += 1
    return done


def resources() -> tuple[float, int, int]:
    """Resident MiB, threads and open files."""
    gc.collect()
    time.sleep(0.05)  # a joined thread is still listed for a moment
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    threads, files = (len(list(Path("/proc/self", name).iterdir())) for name in ("task", "fd"))
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20, threads, files


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=60)
    seconds = parser.parse_args().minutes * 60 / ROUNDS

    cases, done, samples = make_cases(), Counter(), []
    if not all(_is_right(case.model, case) for case in cases):  # this also starts their pools
        sys.exit("a model is wrong before the soak")
    for number in range(ROUNDS):
        with ThreadPoolExecutor(THREADS) as pool:
            shares = [pool.submit(work, (number, i), cases, seconds) for i in range(THREADS)]
        done = sum((share.result() for share in shares), done)
        samples.append(resources())
        print("{} jobs, {:.0f} MiB, {} threads, {} files".format(done.total(), *samples[-1]))

    print(", ".join(f"{count} {name}" for (name, _), count in sorted(done.items())))
    wrong = {name: count for (name, is_right), count in done.items() if not is_right}
    quarter = ROUNDS // 4  # the first fills the caches
    early, late = (median(x[0] for x in samples[i * quarter : (i + 1) * quarter]) for i in (1, 3))
    met = verdict(f"wrong results: {wrong or 'none'}", not wrong)
    met &= verdict(
        f"{early:.0f} MiB in the second quarter, {late:.0f} in the last", late < 1.05 * early
    )
    first, last = samples[0][1:], samples[-1][1:]
    met &= verdict(f"threads and files: {first} after one round, {last} at the end", last == first)
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
