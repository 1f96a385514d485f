"""Casts, integer arithmetic and the search for extremes, against NumPy."""

import itertools

import numpy as np
import pytest
from helpers import random_bits, random_view
from step_helpers import run_step

import lite
from lite.core.graph import Step, Tensor
from lite.ops.extremes import arg_reduced
from lite.ops.operator import Operator
from lite.program.encoding import has_kernel

TYPES = [np.dtype(letter) for letter in "?bBhHiIqQefd"]
HALVES = np.arange(1 << 16, dtype="u2").view("f2")


def samples(rng, dtype):
    """Small values first, as those take the vector loops; then edges, and any bits."""
    if dtype.kind == "b":
        return rng.random(100) < 0.5
    edges = np.array(
        [2**n + d for n in range(64) for d in (-1, 0, 1, 2 ** max(n - 24, 0) + 1)], "u8"
    )
    small, edges = rng.uniform(-1, 1, 100) * 120, np.concatenate([edges, -edges]).view("i8")
    with np.errstate(all="ignore"):
        first = (abs(small) if dtype.kind == "u" else small).astype(dtype)
        return np.concatenate([first, edges.astype(dtype), random_bits(rng, [300], dtype)])


def test_casts_between_all_types(ctx):
    rng = np.random.default_rng(0)
    for source, target in itertools.permutations(TYPES, 2):
        x = samples(rng, source)
        actual = run_step(ctx, "cast", np.empty(x.shape, target), x)
        defined = np.ones(x.shape, bool)
        if source.kind == "f" and target.kind in "iu":
            limits = np.iinfo(target)
            defined = np.array([limits.min - 1 < value < limits.max + 1 for value in x.tolist()])
        with np.errstate(all="ignore"):
            expected = x[defined].astype(target)
        np.testing.assert_array_equal(actual[defined], expected, f"{source} to {target}")


def test_every_half_and_every_tie_between_two():
    ctx = lite.KernelContext()
    wide = run_step(ctx, "cast", np.empty(HALVES.shape, "f8"), HALVES)
    np.testing.assert_array_equal(wide, HALVES)
    finite = np.append(wide[:0x7C00], 65536)
    ties = (finite[1:] + finite[:-1]) / 2
    x = np.concatenate([finite, ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf)])
    x = np.concatenate([x, -x])
    with np.errstate(over="ignore"):
        expected = x.astype("f2")
    assert run_step(ctx, "cast", np.empty_like(expected), x).tobytes() == expected.tobytes()


def test_floats_out_of_range_give_the_same_everywhere(ctx):
    x = np.tile(np.array([np.nan, np.inf, -np.inf, 2.0**32 + 512, -1.5], "f4"), 20)
    wide = np.tile(np.array([0, 2**63 - 1, -(2**63), 2**32 + 512, -1]), 20)
    for dtype in ("i8", "i4", "u1"):
        actual = run_step(ctx, "cast", np.empty(x.shape, dtype), x)
        np.testing.assert_array_equal(actual, wide.astype(dtype))


def test_strided_casts(ctx):
    rng = np.random.default_rng(1)
    for _ in range(40):
        shape = [*rng.integers(1, 5, rng.integers(0, 3)), rng.choice([1, 7, 70, 9000])]
        x, result = random_view(rng, shape, "i4")[0], random_view(rng, shape, "f4")[0]
        np.testing.assert_array_equal(run_step(ctx, "cast", result, x), x.astype("f4"))


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8"])
def test_integer_instructions(dtype):
    rng, limits = np.random.default_rng(2), np.iinfo(dtype)
    edges = np.array([limits.min, limits.max, 0, 1, -1, 2, -2, 7, -7]).astype(dtype)
    values = np.concatenate([edges, random_bits(rng, [12], dtype)])
    a, b = np.broadcast_arrays(values[:, None], values)
    ctx = lite.KernelContext()
    names = """negative abs logical_not add subtract multiply maximum minimum less less_equal equal
    not_equal logical_and logical_or logical_xor floor_divide fmod remainder"""
    for name in names.split():
        function = getattr(np, name)
        with np.errstate(all="ignore"):
            expected = function(*(a, b)[: function.nin])
        code = [(name, *range(function.nin))]
        actual = run_step(ctx, "elementwise", np.empty_like(expected), a, b, params=code)
        np.testing.assert_array_equal(actual, expected, name)
    # Inner values wrap round too.
    top = int(limits.max)
    code = [("multiply_add", 0, 1, 0), ("less", 2, 1), ("constant", top), ("where", 3, 4, 2)]
    actual = run_step(ctx, "elementwise", np.empty(a.shape, dtype), a, b, params=code)
    np.testing.assert_array_equal(actual, np.where(a * b + a < b, edges[1], a * b + a))


def test_logic_on_booleans(ctx):
    a, b = np.random.default_rng(3).random((2, 99)) < 0.5
    code = [("logical_not", 0), ("logical_and", 2, 1), ("logical_or", 0, 1), ("logical_xor", 3, 4)]
    actual = run_step(ctx, "elementwise", np.empty(99, bool), a, b, params=code)
    np.testing.assert_array_equal(actual, (~a & b) ^ (a | b))


@pytest.mark.parametrize(
    ("dtypes", "code"),
    [
        ("u8 u8", [("less", 0, 0)]),
        ("i8 i4", [("identity", 0)]),
        ("i4 i4", [("power", 0, 0)]),
        ("f4 f4", [("fmod", 0, 0)]),
        ("? i1", [("constant", 300), ("less", 0, 1)]),
        ("? i4", [("constant", 0.5), ("less", 0, 1)]),
    ],
)
def test_what_c_would_get_wrong_stays_on_the_host(dtypes, code):
    views = tuple(Tensor.empty([4], dtype) for dtype in dtypes.split())
    assert not has_kernel(Step("elementwise", views, tuple(code)))


@Operator
def arg_extreme(x: Tensor, fold: str, axis: int, takes_last: bool) -> Tensor:
    return arg_reduced(fold, x, axis, False, takes_last)


@pytest.mark.parametrize("dtype", TYPES, ids=str)
def test_extremes(dtype):
    rng = np.random.default_rng(4)
    pool = samples(rng, dtype)
    x = rng.choice(pool[np.isfinite(pool)], (3, 300, 4))
    if dtype.kind == "f":
        x[0, [5, 280], 0], x[1, :, 1] = np.nan, rng.choice([0.0, -0.0], 300)
    for fold, axis in itertools.product(["max", "min"], [0, 1, -1]):
        search = getattr(np, f"arg{fold}")
        np.testing.assert_array_equal(arg_extreme(x, fold, axis, False), search(x, axis))
        last = x.shape[axis] - 1 - search(np.flip(x, axis), axis)
        np.testing.assert_array_equal(arg_extreme(x, fold, axis, True), last)
    assert not arg_extreme.compile(x, "max", 1, False)[0].program.host_steps
