"""fp16 beside fp32 on this machine, on one thread: speed, error and sizes. Exits 1 on a miss."""

import argparse
import statistics
import sys

from harness import describe_machine, race, verdict
from model_cases import INPUT_SHAPES, find_model, make_feeds, worst_error

import lite
from lite.bench.model_plan import plan_of
from lite.model import traced_run
from lite.verify.halves import share_in_fp32
from lite.verify.outputs import HALF_TOLERANCE

ROUNDS, SECONDS = 15, 1.0
SIZES = ("constant_bytes", "packed_bytes", "arena_bytes")
LEAST_SPEED, MOST_SIZE, MOST_KEPT = 0.9, 0.55, 0.1


def measure(name: str) -> tuple[float, bool]:
    """The speed as a multiple of fp32's, and whether the other targets are met."""
    feeds = make_feeds(path := find_model(name), INPUT_SHAPES[name])
    exact, halves = (lite.load(path, precision=each) for each in ("fp32", "fp16"))
    results, log = traced_run(halves, feeds)
    error, kept = worst_error(results, exact.run(feeds)), share_in_fp32(log)
    plans = plan_of(exact, feeds), plan_of(halves, feeds)
    sizes = [getattr(plans[1], size) / getattr(plans[0], size) for size in SIZES]
    runs = {"fp32": lambda: exact.run(feeds), "fp16": lambda: halves.run(feeds)}
    times = race(runs, ROUNDS, SECONDS)
    speed = times["fp32"] / times["fp16"]
    text = (
        f"{name}: {times['fp16'] * 1e3:.2f} ms, {speed:.2f}x fp32's speed; error {error:.2g} with "
        f"{kept:.0%} in fp32; constants, packed and arena {', '.join(f'{x:.2f}' for x in sizes)}"
    )
    met = error <= HALF_TOLERANCE and kept <= MOST_KEPT and max(sizes) <= MOST_SIZE
    return speed, verdict(text, met)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=INPUT_SHAPES, default=list(INPUT_SHAPES))
    models = parser.parse_args().models
    print(f"{describe_machine()}. Targets: error {HALF_TOLERANCE}, sizes {MOST_SIZE} of fp32's.")
    speeds, met = zip(*map(measure, models), strict=True)
    mean = statistics.geometric_mean(speeds)
    is_fast = verdict(f"geometric mean {mean:.2f}x, target {LEAST_SPEED}x", mean >= LEAST_SPEED)
    return int(not (is_fast and all(met)))


if __name__ == "__main__":
    sys.exit(main())
