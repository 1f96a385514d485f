"""The 33-case layout suite beside every peer. Exits 1 if a target is missed."""

import argparse
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from harness import aligned_empty, aligned_random, describe_machine, race, verdict
from layout_peers import PEERS, Axes

import lite

NCHW_SHAPES = [
    (1, 32, 112, 112),
    (1, 3, 224, 224),
    (1, 3, 1080, 1920),
    (1, 64, 56, 56),
    (1, 256, 64, 64),
    (3, 5, 20, 112),
    (32, 512, 7, 7),
    (32, 64, 56, 56),
]


def cases() -> Iterator[tuple[str, tuple[int, ...], Axes, type]]:
    for n, c, h, w in NCHW_SHAPES:
        for precision, dtype in (("fp32", np.float32), ("int8", np.int8)):
            name = f"{n}x{c}x{h}x{w} {precision}"
            yield f"{name} to NHWC", (n, c, h, w), (0, 2, 3, 1), dtype
            yield f"{name} to NCHW", (n, h, w, c), (0, 3, 1, 2), dtype
    yield "1x1x243x501 fp32 (0,3,2,1)", (1, 1, 243, 501), (0, 3, 2, 1), np.float32


def measure(shape: tuple[int, ...], axes: Axes, dtype: type, rounds: int) -> dict[str, float]:
    """Seconds for lite, memcpy and each peer that gives the right result."""
    x = aligned_random(shape, dtype)
    expected = x.transpose(axes)
    out = aligned_empty(expected.shape, dtype)
    peers = {name: factory(x, axes, out) for name, factory in PEERS.items()}
    contenders = {}
    for name, peer in {
        "lite": (lambda: lite.permute(x, axes, out=out), lambda: out),
        **peers,
    }.items():
        if peer is None:
            continue
        call, result = peer
        out[...] = 0
        call()
        if np.array_equal(result(), expected):
            contenders[name] = call
        elif name == "lite":
            sys.exit(f"lite is wrong on {shape} {axes}")
        else:
            print(f"{name} is wrong on {shape} {axes} and is left out")
    same_shape = out.reshape(shape)
    return race({**contenders, "memcpy": lambda: np.copyto(same_shape, x)}, rounds)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--json", type=Path, help="also write every time, in seconds, here")
    arguments = parser.parse_args()

    print(describe_machine())
    print(f"{'case':30}{'lite us':>9}{'of memcpy':>11}{'x best peer':>13}  best peer")
    results, speedups, shares = {}, [], []
    for name, shape, axes, dtype in cases():
        times = results[name] = measure(shape, axes, dtype, arguments.rounds)
        best = min(PEERS.keys() & times.keys(), key=times.get)
        speedups.append(times[best] / times["lite"])
        shares.append(times["memcpy"] / times["lite"])
        print(f"{name:30}{times['lite'] * 1e6:9.1f}{shares[-1]:11.2f}{speedups[-1]:13.2f}  {best}")
    if arguments.json:
        arguments.json.write_text(json.dumps({"machine": describe_machine(), "seconds": results}))

    mean, share = geometric_mean(speedups), geometric_mean(shares)
    met = verdict(f"geometric mean {mean:.2f}x the best peer, target 1.5x", mean >= 1.5)
    met &= verdict(f"worst case {min(speedups):.2f}x, target 0.95x", min(speedups) >= 0.95)
    met &= verdict(f"geometric mean {share:.2f} of memcpy's speed, target 0.8", share >= 0.8)
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
