"""200 seeded random permutes beside every peer. Exits 1 if the target is missed."""

import argparse
import json
import math
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from harness import describe_machine, verdict
from layout_peers import PEERS, Axes
from layout_suite import measure

DTYPES = [np.int8, np.int16, np.float32, np.float64]
SMALLEST, LARGEST = 4 << 10, 64 << 20


def cases(seed: int, count: int) -> Iterator[tuple[str, tuple[int, ...], Axes, type]]:
    """Sizes are even on a log scale, and each is shared out at random among 2 to 6 axes."""
    rng = np.random.default_rng(seed)
    while count:
        rank, dtype = rng.integers(2, 7), DTYPES[rng.integers(len(DTYPES))]
        width = np.dtype(dtype).itemsize
        elements = SMALLEST * (LARGEST / SMALLEST) ** rng.random() / width
        shape = tuple(max(round(elements**share), 2) for share in rng.dirichlet([2] * rank))
        axes = tuple(rng.permutation(rank).tolist())
        if list(axes) != sorted(axes) and SMALLEST <= math.prod(shape) * width <= LARGEST:
            count -= 1
            yield f"{'x'.join(map(str, shape))} {np.dtype(dtype)} {axes}", shape, axes, dtype


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--json", type=Path, help="also write every time, in seconds, here")
    arguments = parser.parse_args()

    print(describe_machine())
    results, rows = {}, []
    for name, shape, axes, dtype in cases(arguments.seed, arguments.count):
        times = results[name] = measure(shape, axes, dtype, arguments.rounds)
        best = min(PEERS.keys() & times.keys(), key=times.get)
        rows.append((times[best] / times["lite"], times["memcpy"] / times["lite"], name, best))
    if arguments.json:
        arguments.json.write_text(json.dumps({"machine": describe_machine(), "seconds": results}))

    print(f"{'the five worst':50}{'of memcpy':>11}{'x best peer':>13}  best peer")
    for speedup, share, name, best in sorted(rows)[:5]:
        print(f"{name:50}{share:11.2f}{speedup:13.2f}  {best}")
    mean, share = (geometric_mean(row[column] for row in rows) for column in (0, 1))
    print(f"geometric mean: {share:.2f} of memcpy's speed")
    return int(not verdict(f"geometric mean {mean:.2f}x the best peer, target 1.5x", mean >= 1.5))


if __name__ == "__main__":
    sys.exit(main())
