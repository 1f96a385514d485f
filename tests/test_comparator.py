import numpy as np
import pytest

import lite
from lite.verify.comparator import compare_bits

NAN, INF = np.nan, np.inf


@pytest.mark.parametrize(
    ("reference", "actual", "passed"),
    [
        (1000, 1000.5, True),  # a large difference, but a small ratio
        (1e-5, 4e-4, True),  # a large ratio, but a small difference
        (1, 1.002, False),
        (NAN, NAN, True),
        (INF, INF, True),
        (0.0, -0.0, True),
        (1, NAN, False),
        (NAN, 1, False),
        (INF, -INF, False),
        (INF, 1e308, False),
        (INF, NAN, False),
        (1e308, -1e308, False),
        (complex(NAN, 1), complex(NAN, 2), False),
        (1 + 1j, 1 + 1.0001j, True),
    ],
)
def test_one_element(reference, actual, passed):
    result = lite.compare(np.array([reference]), np.array([actual]))
    assert (result.passed, bool(result), result.mismatches) == (passed, passed, int(not passed))


def test_nan_fails_whatever_the_tolerance():
    result = lite.compare([1.0], [NAN], max_diff=INF, max_ratio=INF)
    assert (result.passed, result.max_diff, result.max_ratio) == (False, INF, INF)


def test_a_near_zero_reference_hides_nothing():
    result = lite.compare([[0, 10], [1e6, 5]], [[1e-4, 12], [1e6 + 100, 5]])
    assert (result.passed, result.mismatches, result.worst_index) == (False, 1, (0, 1))
    assert (result.max_diff, result.max_ratio) == (100, pytest.approx(100))


@pytest.mark.parametrize(
    ("reference", "actual", "difference"),
    [
        (np.int8(-128), np.int8(127), 255),
        (np.uint8(0), np.uint8(1), 1),
        (np.int64(2**62), np.int64(2**62 + 1), 1),
        (np.int64(-(2**63)), np.int64(2**63 - 1), 2.0**64),
        (np.uint64(2**64 - 1), np.int64(-1), 2.0**64),
        (np.uint64(2**63), np.int64(2**63 - 3), 3),
        (np.True_, np.False_, 1),
    ],
)
def test_integers_never_wrap(reference, actual, difference):
    result = lite.compare(reference, actual, max_diff=0, max_ratio=0)
    assert (result.passed, result.max_diff, result.worst_index) == (False, difference, ())


def test_large_arrays_in_different_memory_orders():
    reference = np.random.default_rng(0).random((300, 700), np.float32)
    actual = np.asfortranarray(reference).astype(">f8")
    actual[3, 4] += 1
    actual[299, 17] += 2
    result = lite.compare(reference, actual)
    assert (result.mismatches, result.worst_index, result.max_diff) == (2, (299, 17), 2)


def test_empty_arrays_pass():
    result = lite.compare(np.zeros((0, 3)), np.zeros((0, 3)))
    assert (result.passed, result.worst_index) == (True, None)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"actual": np.zeros((1, 3))}, r"shapes differ: reference \(3,\), actual \(1, 3\)"),
        ({"actual": np.array(["a", "b", "c"])}, "no numbers"),
        ({"max_diff": -1}, "zero or more"),
        ({"max_ratio": NAN}, "zero or more"),
        ({"max_diff": "1"}, "must be a number"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(lite.LiteError, match=message):
        lite.compare(**{"reference": np.zeros(3), "actual": np.zeros(3), **arguments})


def test_bits_tell_apart_what_numbers_do_not():
    reference = np.array([0, 0x7FC00000, 5], np.uint32).view(np.float32)
    actual = np.array([0x80000000, 0x7FC00001, 5], np.uint32).view(np.float32)
    assert lite.compare(reference, actual).passed
    assert compare_bits(reference, actual).mismatches == 2
    assert compare_bits(reference, reference.copy()).passed
    assert compare_bits(np.array([b"abc", b"def"]), np.array([b"abc", b"dxf"])).worst_index == (1,)
