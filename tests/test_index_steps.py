"""Ranges, NonZero, and gathers and scatters at fed indices, all without a host step."""

import numpy as np
import pytest
from onnx_models import fed, run_oracle
from step_helpers import run_in_c, run_lowering

import lite
from lite.ops.selection import arange, true_positions

FOLDS = {"add": np.add, "mul": np.multiply, "max": np.maximum, "min": np.minimum}


@pytest.mark.parametrize("dtype", ["i4", "i8", "u8", "f4", "f8"])
def test_arange_with_a_fed_start_and_delta(dtype):
    start, delta = np.array(7.5).astype(dtype), np.array(3.1).astype(dtype)
    for count in (1, 15, 16, 100):
        [y] = run_lowering(lambda a, b, n=count: [arange(n, a, b, dtype)], start, delta)
        expected = [start.item() + i * delta.item() for i in range(count)]
        np.testing.assert_array_equal(y, np.array(expected, dtype), strict=True)


@pytest.mark.parametrize("shape", [(), (1,), (200,), (70, 1), (9, 65), (3, 1, 5, 2, 7)])
@pytest.mark.parametrize("share", [0, 0.03, 0.5, 1])
def test_true_positions(shape, share):
    rng = np.random.default_rng(0)
    x = np.where(rng.random(shape) < share, rng.choice([-1, 0.25, np.nan], shape), -0.0)
    rows, count = run_lowering(true_positions, x.astype("f4"))
    np.testing.assert_array_equal(rows[:count], np.argwhere(x), strict=True)


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i4", "u8", "f4", "f8"])
@pytest.mark.parametrize("reduction", FOLDS)
def test_scatter_nd_folds_repeated_indices(reduction, dtype):
    rng = np.random.default_rng(1)
    for width in (1, 3, 70):
        x, updates = (rng.integers(-4, 5, (*n, width)).astype(dtype) for n in [(3, 4), (2, 9)])
        indices, expected = rng.integers(-3, 3, (2, 9, 2)), x.copy()
        FOLDS[reduction].at(expected, (indices[..., 0], indices[..., 1]), updates)
        [y] = run_in_c(*fed("ScatterND", x, indices, updates, reduction=reduction))
        np.testing.assert_array_equal(y, expected, strict=True)


@pytest.mark.parametrize("reduction", ["none", *FOLDS])
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_scatter_elements_with_fewer_indices_than_elements(axis, reduction):
    rng = np.random.default_rng(2)
    x, updates = rng.normal(size=(4, 5, 6)).astype("f4"), rng.normal(size=(3, 4, 2)).astype("f4")
    indices = rng.integers(-4, 4, updates.shape).astype("i4")
    case = fed("ScatterElements", x, indices, updates, axis=axis, reduction=reduction)
    np.testing.assert_array_equal(run_in_c(*case), run_oracle(*case))


def test_the_mean_of_scattered_integers_does_not_overflow():
    large = np.iinfo(np.int64).max
    x, updates = np.array([large, -3, 5]), np.array([large, large - 4, 0])
    [y] = run_in_c(*fed("ScatterND", x, [[0], [0], [1]], updates, reduction="mean", opset=29))
    assert y.tolist() == [large - 2, -2, 5]


@pytest.mark.parametrize("index", [[0, 4], [0, -5], [3, 0]])
def test_each_index_of_a_tuple_is_checked_against_its_own_axis(index):
    x = np.zeros((3, 4), "f4")
    for case in (fed("GatherND", x, [index]), fed("ScatterND", x, [index], np.float32([1]))):
        with pytest.raises(lite.LiteError, match=f"index {sum(index)} is out of range"):
            run_in_c(*case)


def test_only_a_circular_cache_takes_a_negative_write_index():
    inputs = np.zeros((1, 4, 1), "f4"), np.float32([[[1], [2]]]), [-1]
    [y] = run_in_c(*fed("TensorScatter", *inputs, mode="circular", opset=24))
    assert y.ravel().tolist() == [2, 0, 0, 1]
    with pytest.raises(lite.LiteError, match="index -1 is out of range for an axis of length 4"):
        run_in_c(*fed("TensorScatter", *inputs, opset=24))
