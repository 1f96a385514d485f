"""Carries a view of one buffer over to another that holds the same values."""

from typing import NamedTuple

from lite.core.graph import Tensor
from lite.core.lengths import are_provably_equal, hint, is_one, is_zero, provably, whole_part


class _Axis(NamedTuple):
    old_stride: int
    length: int
    new_stride: int


class Relocation:
    """Given that `old` and `new` have equal elements, finds parts of `old` in `new`.

    An address in `old` is a number whose digits are positions along its axes. A view can be
    carried over if no step along it makes a digit overflow.
    """

    def __init__(self, old: Tensor, new: Tensor) -> None:
        self._old, self._new = old, new
        self._axes: list[_Axis] = []
        axes = map(_Axis, old.strides, old.shape, new.strides)
        long_axes = (axis for axis in axes if not provably(axis.length <= 1))
        for axis in sorted(long_axes, key=lambda axis: tuple(map(hint, axis)), reverse=True):
            ends = axis.old_stride * axis.length, axis.new_stride * axis.length
            if self._axes and are_provably_equal(
                (self._axes[-1].old_stride, self._axes[-1].new_stride), ends
            ):
                axis = axis._replace(length=axis.length * self._axes.pop().length)
            self._axes.append(axis)

    def _digits(self, distance: int) -> list[int] | None:
        digits = []
        for axis in self._axes:
            if hint(axis.old_stride) <= 0:
                return None
            digit, rest = whole_part(distance, axis.old_stride)
            # Polynomials would divide `past` by `past + new` once, and leave `-new`.
            is_short = provably(distance >= 0) and not provably(rest >= 0)
            digit, distance = (0, distance) if is_short else (digit, rest)
            digits.append(digit)
        return digits if is_zero(distance) else None

    def _distance(self, digits: list[int]) -> int:
        return sum(digit * axis.new_stride for digit, axis in zip(digits, self._axes, strict=True))

    def __call__(self, view: Tensor) -> Tensor | None:
        start = self._digits(view.offset - self._old.offset)
        if start is None or view.dtype != self._old.dtype:
            return None
        lowest, highest, strides = start.copy(), start.copy(), []
        for length, stride in zip(view.shape, view.strides, strict=True):
            if is_one(length) or is_zero(stride):
                strides.append(0)
                continue
            sign, end = (1, highest) if hint(stride) >= 0 else (-1, lowest)
            digits = self._digits(sign * stride)
            if digits is None or not all(provably(digit >= 0) for digit in digits):
                return None
            for place, digit in enumerate(digits):
                end[place] += sign * digit * (length - 1)
            strides.append(sign * self._distance(digits))
        ends = zip(lowest, highest, self._axes, strict=True)
        if not all(provably(low >= 0) and provably(high < axis.length) for low, high, axis in ends):
            return None
        return self._new.restride(view.shape, strides, self._distance(start))


def inner_axis(view: Tensor) -> int | None:
    """The axis along which elements lie closest together."""
    moving = filter(view.moves_along, reversed(range(view.ndim)))
    return min(moving, key=lambda axis: abs(hint(view.strides[axis])), default=None)


def transposes(result: Tensor, source: Tensor) -> bool:
    """Whether writing `result` in sequence reads `source` across its rows."""
    axis = inner_axis(result)
    return axis is not None and not is_zero(source.strides[axis]) and inner_axis(source) != axis
