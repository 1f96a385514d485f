"""Judges a result against its reference, element by element."""

import dataclasses
import numbers
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from lite.core.arrays import as_array, has_numpy_dtype, is_tensor
from lite.core.errors import LiteTypeError, LiteValueError

MAX_DIFF = 5e-4
MAX_RATIO = 1e-3
_RATIO_FLOOR = 1e-6
_CHUNK = 1 << 16  # elements; bounds the temporaries

# Takes two chunks, their differences and their ratios, and says which elements fail.
_Judge = Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Comparison:
    passed: bool
    max_diff: float
    """The largest |reference - actual|; infinite where NaN or infinity meets something else."""
    max_ratio: float
    """The largest difference over |reference| + 1e-6, which may be at another element."""
    mismatches: int
    worst_index: tuple[int, ...] | None
    """The failing element that differs most, or of all if none fails. None for empty arrays."""

    def __bool__(self) -> bool:
        return self.passed


def _integer_difference(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Subtracts in two halves, so that nothing wraps and close 64-bit values stay apart."""
    a, b = (x if x.dtype.itemsize == 8 else x.astype(np.int64) for x in (a, b))
    high = (a >> 32).astype(np.int64) - (b >> 32).astype(np.int64)
    low = (a & 0xFFFFFFFF).astype(np.int64) - (b & 0xFFFFFFFF).astype(np.int64)
    return np.asarray(np.abs(high * 2.0**32 + low))


def _float_difference(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    if a.dtype.kind == "c":
        return np.asarray(np.hypot(*(_float_difference(f(a), f(b)) for f in (np.real, np.imag))))
    difference = np.abs(a - b)
    difference[np.isnan(difference)] = np.inf
    difference[(a == b) | (np.isnan(a) & np.isnan(b))] = 0
    return np.asarray(difference)


def errors(reference: np.ndarray, actual: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The difference and the ratio of each element of two 1-D arrays."""
    wide = np.result_type(reference.dtype, actual.dtype, np.float64)
    with np.errstate(all="ignore"):
        expected = reference.astype(wide)
        if reference.dtype.kind in "biu" and actual.dtype.kind in "biu":
            difference = _integer_difference(reference, actual)
        else:
            difference = _float_difference(expected, actual.astype(wide))
        ratio = difference / (np.abs(expected) + _RATIO_FLOOR)
    ratio[np.isnan(ratio)] = np.inf
    ratio[difference == 0] = 0
    return difference, ratio


def _compare(reference: np.ndarray, actual: np.ndarray, judge: _Judge) -> Comparison:
    if reference.shape != actual.shape:
        raise LiteValueError(f"shapes differ: reference {reference.shape}, actual {actual.shape}")
    max_diff = max_ratio = 0.0
    mismatches = start = 0
    worst_rank, worst_position = (False, -1.0), 0
    flags: Any = ["external_loop", "buffered", "zerosize_ok"]
    for expected, got in np.nditer([reference, actual], flags, order="C", buffersize=_CHUNK):
        difference, ratio = errors(expected, got)
        failing = judge(expected, got, difference, ratio)
        count = int(np.count_nonzero(failing))
        position = int(np.argmax(np.where(failing, difference, -1) if count else difference))
        rank = (count > 0, float(difference[position]))
        if rank > worst_rank:
            worst_rank, worst_position = rank, start + position
        max_diff = max(max_diff, float(difference.max()))
        max_ratio = max(max_ratio, float(ratio.max()))
        mismatches += count
        start += len(expected)
    worst = tuple(map(int, np.unravel_index(worst_position, reference.shape))) if start else None
    return Comparison(not mismatches, max_diff, max_ratio, mismatches, worst)


def _as_numbers(x: Any, name: str) -> np.ndarray:
    array = as_array(x, name)
    if is_tensor(x) and not has_numpy_dtype(x):
        array = as_array(x.cfloat() if x.is_complex() else x.float(), name)
    if array.dtype.kind not in "biufc":
        raise LiteTypeError(f"{name} has dtype {array.dtype}, which holds no numbers to compare")
    return array


def compare(
    reference: Any, actual: Any, *, max_diff: float = MAX_DIFF, max_ratio: float = MAX_RATIO
) -> Comparison:
    """An element fails if its difference exceeds `max_diff` and its ratio exceeds `max_ratio`.

    NaN or infinity passes only against the same. Unequal shapes are an error.
    """
    for name, limit in (("max_diff", max_diff), ("max_ratio", max_ratio)):
        if not isinstance(limit, numbers.Real):
            raise LiteTypeError(f"{name} must be a number, not {limit!r}")
        if not limit >= 0:
            raise LiteValueError(f"{name} must be zero or more, not {limit}")

    def judge(a: np.ndarray, b: np.ndarray, difference: np.ndarray, ratio: np.ndarray) -> Any:
        return np.isinf(difference) | ((difference > max_diff) & (ratio > max_ratio))

    return _compare(_as_numbers(reference, "reference"), _as_numbers(actual, "actual"), judge)


def as_bytes(array: np.ndarray) -> np.ndarray:
    """The array with one more axis, which runs through the bytes of an element."""
    return np.ascontiguousarray(array).view(np.uint8).reshape(*array.shape, array.itemsize)


def compare_bits(reference: np.ndarray, actual: np.ndarray) -> Comparison:
    """For kernels that only move data: any changed bit fails, even in a NaN or a zero."""
    if reference.dtype != actual.dtype:
        raise LiteTypeError(f"dtypes differ: reference {reference.dtype}, actual {actual.dtype}")

    def judge(a: np.ndarray, b: np.ndarray, difference: np.ndarray, ratio: np.ndarray) -> Any:
        changed = as_bytes(a) != as_bytes(b)
        return changed.any(axis=1) if changed.any() else changed[:, 0]

    if reference.dtype.kind in "biufc":
        return _compare(reference, actual, judge)
    result = _compare(as_bytes(reference), as_bytes(actual), judge)
    return dataclasses.replace(result, worst_index=result.worst_index and result.worst_index[:-1])
