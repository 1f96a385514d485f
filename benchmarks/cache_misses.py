"""Misses of one warm run in a phone's caches, with and without pipelines, simulated by Cachegrind.

Exits 1 unless pipelines halve MobileNetV2's misses in L2. Prefetches are not simulated, so a line
counts once however it arrives.
"""

import argparse
import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
from harness import verdict
from model_cases import ALL_SHAPES, find_model, make_feeds

import lite
from lite.deploy.build import build
from lite.deploy.toolchains import TARGETS, find_toolchain
from lite.program import pipelines

L1_KIB, L2_KIB = 32, 256
JUDGED = "mobilenetv2_100"
SOURCES = Path(__file__).resolve().parent.parent / "arm_kernels"


def total_misses(command: list[str | Path], folder: Path) -> np.ndarray:
    """Of data, in L1 and in L2."""
    caches = f"--D1={L1_KIB << 10},4,64", f"--LL={L2_KIB << 10},8,64", "--cache-sim=yes"
    subprocess.run(
        ["valgrind", "--tool=cachegrind", *caches, "--cachegrind-out-file=counts", *command],
        cwd=folder,
        env=os.environ | {"LITE_CACHE_KIB": f"{L1_KIB},{L2_KIB}", "LITE_TUNE": "0"},
        check=True,
        capture_output=True,
    )
    lines = dict(x.split(":", 1) for x in (folder / "counts").read_text().splitlines() if ":" in x)
    counts = dict(zip(lines["events"].split(), map(int, lines["summary"].split()), strict=True))
    return np.array([counts[f"{cache}mr"] + counts[f"{cache}mw"] for cache in ("D1", "DL")])


def misses_of_a_run(lite_run: Path, name: str) -> np.ndarray:
    feeds = make_feeds(path := find_model(name), ALL_SHAPES[name])
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        lite.load(path).save(folder / "m.lite", {port: x.shape for port, x in feeds.items()})
        np.save(folder / "x.npy", *feeds.values())
        command = [lite_run, "--model=m.lite", "--input=x.npy", "--warmup=0"]
        one, two = (total_misses([*command, f"--repeats={n}"], folder) for n in (1, 2))
    return two - one


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=ALL_SHAPES, default=[JUDGED, "yunet_n"])
    lite_run = build(find_toolchain(TARGETS["x86_64"], "gnu"), SOURCES, {}) / "bin/lite_run"
    is_met = True
    for name in parser.parse_args().models:
        piped = misses_of_a_run(lite_run, name)
        with mock.patch.object(pipelines, "_LEAST_IMAGE_BYTES", math.inf):
            whole = misses_of_a_run(lite_run, name)
        for cache, before, after in zip(("L1", "L2"), whole, piped, strict=True):
            print(f"{name} {cache}: {before:,} whole, {after:,} piped, {after / before:.2f}")
        if name == JUDGED:
            is_met = verdict("pipelines halve the misses in L2", 2 * piped[1] <= whole[1])
    return int(not is_met)


if __name__ == "__main__":
    sys.exit(main())
