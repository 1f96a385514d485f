"""The twins of the steps that make, check and scatter by indices."""

import numpy as np

_FOLDS = {"add": np.add, "mul": np.multiply, "max": np.maximum, "min": np.minimum}


def scatter(
    result: np.ndarray, input: np.ndarray, index: np.ndarray, updates: np.ndarray, reduction: str
) -> None:
    """Each row of the updates replaces the row at its place, or is folded into it."""
    result[...] = input
    if reduction == "none":
        result[index] = updates
    else:
        _FOLDS[reduction].at(result, index, updates)


def flat_index(
    result: np.ndarray, input: np.ndarray, outer: np.ndarray, length: int, may_count_back: bool
) -> None:
    for index in (input.min(), input.max()):
        if not -length * may_count_back <= int(index) < length:
            raise IndexError(f"index {index} is out of range for an axis of length {length}")
    result[...] = outer * length + input.astype(np.int64) % length


def arange(result: np.ndarray, input: np.ndarray, delta: np.ndarray) -> None:
    wide = np.int64 if result.dtype.kind in "iu" else np.float64
    result[...] = input.astype(wide) + np.arange(result.size) * delta.astype(wide)


def nonzero(result: np.ndarray, input: np.ndarray, count: np.ndarray) -> None:
    positions = np.argwhere(input)
    result.reshape(-1, input.ndim)[: len(positions)] = positions
    count[...] = len(positions)
