"""The bitwise operators and BitShift in C, beside NumPy."""

import numpy as np
import pytest
from onnx_models import fed
from step_helpers import run_in_c

INTEGERS = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"]


def random_bits(shape, dtype):
    return np.random.default_rng(0).integers(0, 2**64, shape, np.uint64).astype(dtype)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_bitwise_operators_broadcast(dtype):
    a, b = random_bits((3, 70), dtype), random_bits((3, 1), dtype)
    for name, expected in {"And": a & b, "Or": a | b, "Xor": a ^ b}.items():
        np.testing.assert_array_equal(
            *run_in_c(*fed(f"Bitwise{name}", a, b)), expected, strict=True
        )
    np.testing.assert_array_equal(*run_in_c(*fed("BitwiseNot", a)), ~a, strict=True)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_shifts_by_any_number_of_places(dtype):
    x, places = random_bits((9, 1), dtype), np.arange(-2, 70).astype(dtype)
    for direction, expected in {"LEFT": x << places, "RIGHT": x >> places}.items():
        [y] = run_in_c(*fed("BitShift", x, places, direction=direction))
        np.testing.assert_array_equal(y, expected, strict=True)
