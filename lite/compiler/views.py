"""Carries a view of one buffer over to another that holds the same values."""

from lite.core.graph import Tensor


class Relocation:
    """Given that `old` and `new` have equal elements, finds parts of `old` in `new`.

    An address in `old` is a number whose digits are positions along its axes. A view can be
    carried over if no step along it makes a digit overflow.
    """

    def __init__(self, old: Tensor, new: Tensor) -> None:
        self._old, self._new = old, new
        self._axes: list[tuple[int, int, int]] = []
        axes = zip(old.strides, old.shape, new.strides, strict=True)
        for stride, length, new_stride in sorted((a for a in axes if a[1] > 1), reverse=True):
            if self._axes and self._axes[-1][::2] == (stride * length, new_stride * length):
                length *= self._axes.pop()[1]
            self._axes.append((stride, length, new_stride))

    def _digits(self, distance: int) -> list[int] | None:
        digits = []
        for stride, _, _ in self._axes:
            if stride <= 0:
                return None
            digit, distance = divmod(distance, stride)
            digits.append(digit)
        return None if distance else digits

    def _distance(self, digits: list[int]) -> int:
        return sum(digit * axis[2] for digit, axis in zip(digits, self._axes, strict=True))

    def __call__(self, view: Tensor) -> Tensor | None:
        start = self._digits(view.offset - self._old.offset)
        if start is None or view.dtype != self._old.dtype:
            return None
        lowest, highest, strides = start.copy(), start.copy(), []
        for length, stride in zip(view.shape, view.strides, strict=True):
            if length == 1 or not stride:
                strides.append(0)
                continue
            if (digits := self._digits(abs(stride))) is None:
                return None
            sign, end = (1, highest) if stride > 0 else (-1, lowest)
            for place, digit in enumerate(digits):
                end[place] += sign * digit * (length - 1)
            strides.append(sign * self._distance(digits))
        ends = zip(lowest, highest, self._axes, strict=True)
        if any(low < 0 or high >= axis[1] for low, high, axis in ends):
            return None
        return self._new.restride(view.shape, strides, self._distance(start))


def inner_axis(view: Tensor) -> int | None:
    """The axis along which elements lie closest together."""
    moving = [axis for axis, n in enumerate(view.shape) if n > 1 and view.strides[axis]]
    return min(moving, key=lambda axis: abs(view.strides[axis]), default=None)


def transposes(result: Tensor, source: Tensor) -> bool:
    """Whether writing `result` in sequence reads `source` across its rows."""
    axis = inner_axis(result)
    return axis is not None and bool(source.strides[axis]) and inner_axis(source) != axis
