import json
import math
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parent.parent
PHOTO = ROOT / "examples" / "chelsea.png"


def random_bits(rng, shape, dtype):
    """Every bit pattern is likely, signalling NaNs included."""
    dtype = np.dtype(dtype)
    return (
        rng.integers(0, 256, math.prod(shape) * dtype.itemsize, np.uint8).view(dtype).reshape(shape)
    )


def random_view(rng, shape, dtype):
    """An array of this shape with shuffled, gapped and reversed axes, and the array it is in."""
    order = rng.permutation(len(shape)) if rng.random() < 0.5 else np.arange(len(shape))
    steps = rng.choice([1, 1, 1, 1, 1, -1, 2, -3], len(shape))
    margins = rng.choice([0, 0, 0, 1, 5], len(shape))
    lengths = [int(n * abs(s) + m) for n, s, m in zip(shape, steps, margins, strict=True)]
    base = random_bits(rng, [lengths[axis] for axis in order], dtype)
    view = base.transpose(np.argsort(order))[(*(slice(None, None, int(s)) for s in steps), ...)]
    return view[(*(slice(n) for n in shape), ...)], base


def assert_same_bits(actual, expected):
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    if actual.tobytes() != expected.tobytes():
        a, b = (np.frombuffer(x.tobytes(), np.uint8) for x in (actual, expected))
        first = np.unravel_index(np.argmax(a != b) // actual.itemsize, actual.shape)
        raise AssertionError(f"{actual.dtype} {actual.shape} first differs at {first}")


def run_python(code, **environment):
    """Runs code in a fresh interpreter and returns what it printed."""
    ran = run_program(sys.executable, "-c", code, **environment)
    assert ran.status == 0, ran.err
    return ran.out


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    def json(self, status=0):
        assert self.status == status, self.err
        return json.loads(self.out, parse_constant=pytest.fail)

    def assert_refused(self, message):
        assert self.status == 2, self
        assert message in self.err


def run_program(*command, **environment):
    done = subprocess.run(
        list(map(str, command)),
        capture_output=True,
        text=True,
        timeout=600,
        env={**os.environ, **environment},
    )
    return Ran(done.returncode, done.stdout, done.stderr)


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")


def fp32_isa(isa):
    """Some sets only add int8 or fp16 tiles to another."""
    bases = {"avx512vnni": "avx512", "avxvnni": "avx2", "dotprod": "neon", "i8mm": "neon"}
    return "neon" if isa == "fp16" else bases.get(isa, isa)


def layout_isa(isa):
    """AVX-512 leaves to AVX2 all layout kernels but those for pixels and whole lines."""
    return "avx2" if fp32_isa(isa) == "avx512" else fp32_isa(isa)
