"""Expands a sparse tensor. Each of its levels is an axis, or an axis of its blocks."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lite.ops.checks import require

_MOST_ZEROS_PER_VALUE, _MOST_FURTHER_ZEROS = 1000, 1 << 22
"""A small file must not take much memory."""


class Level(NamedTuple):
    """A dense one has only its length. Any other lists the indices below each of the last's."""

    length: int
    segments: np.ndarray | None
    indices: np.ndarray | None


class Sparsity(NamedTuple):
    order: Sequence[int]
    """The axis of each level. Those of the blocks are numbered behind the tensor's own."""
    blocked_axes: Sequence[int]
    levels: Sequence[Level]


def _coordinates(levels: Sequence[Level], most: int) -> list[np.ndarray]:
    """For each level, the index of each stored value."""
    coordinates: list[np.ndarray] = []
    count = 1
    for length, segments, indices in levels:
        if segments is None or indices is None:
            require(0 <= count * length <= most, "its dense levels are larger than it is")
            children, indices = np.full(count, length), np.tile(np.arange(length), count)
        else:
            children = np.diff(segments.astype(np.int64))
            require(
                children.size == count and np.all(children >= 0) and children.sum() == indices.size,
                "its segments do not fit its indices",
            )
        coordinates = [*(np.repeat(x, children) for x in coordinates), indices.astype(np.int64)]
        count = indices.size
    return coordinates


def densified(values: np.ndarray, shape: Sequence[int], sparsity: Sparsity) -> np.ndarray:
    order, blocked_axes, levels = sparsity
    rank, size = len(shape), math.prod(shape)
    require(
        size <= values.size * _MOST_ZEROS_PER_VALUE + _MOST_FURTHER_ZEROS,
        f"{values.size} values are too few for the shape {tuple(shape)}",
    )
    require(
        sorted(order) == list(range(len(levels)))
        and 0 < len(levels) == rank + len(blocked_axes) <= 2 * rank
        and all(0 <= axis < rank for axis in blocked_axes),
        "its levels do not fit its axes",
    )
    by_axis = dict(zip(order, _coordinates(levels, size), strict=True))
    for inner, axis in enumerate(blocked_axes, rank):
        by_axis[axis] = by_axis[axis] * levels[order.index(inner)].length + by_axis[inner]
    places = np.ravel_multi_index([by_axis[axis] for axis in range(rank)], shape)
    require(places.size == values.size, f"it has {values.size} values for {places.size} places")
    dense = np.zeros(size, values.dtype)
    dense[places] = values
    return dense
