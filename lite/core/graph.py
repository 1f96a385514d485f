"""The graph that operators are lowered to: views of buffers, and the steps that write them.

Nothing here computes. A Tensor knows its shape, and its buffer knows the steps that fill it.
Lengths, strides and offsets may be open, and a property is true only if it is so in every run.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from lite.core import lengths
from lite.core.kinds import CONTRACTS, HOST_CONTRACT, Contract
from lite.core.lengths import as_key, hint, is_one, is_zero, provably

Shape = tuple[int, ...]

_step_numbers = itertools.count()
_ALL = slice(None)


def dense_strides(shape: Sequence[int], itemsize: int) -> Shape:
    return tuple(itemsize * math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def _from_start(place: int, length: int) -> Any:
    if type(length) is int and not lengths.is_open(place):
        return range(length)[place]
    return place + length * lengths.truth(place < 0)


def _span(item: slice, length: int) -> tuple[int, int, int]:
    """The first place, the count and the step."""
    if not any(map(lengths.is_open, (length, item.start, item.stop))):
        picked = range(length)[item]
        return picked.start, len(picked), picked.step
    step = 1 if item.step is None else int(item.step)
    first, end = (0, length) if step > 0 else (length - 1, -1)
    least, most = (first, end) if step > 0 else (end, first)
    start, stop = (
        default
        if place is None
        else lengths.clamped(place + length * lengths.truth(place < 0), least, most)
        for place, default in ((item.start, first), (item.stop, end))
    )
    distance = stop - start if step > 0 else start - stop
    return start, (lengths.maximum(distance, 0) + abs(step) - 1) // abs(step), step


@dataclass(eq=False)
class Buffer:
    size: int
    shape: Shape = ()
    """Its axes as they lie in memory, if it is dense."""
    constant: np.ndarray | None = None
    """C-contiguous, and never changed."""
    is_weight: bool = False
    """Whether the constant belongs to a model, and so is the same array in all its programs."""
    writers: list["Step"] = field(default_factory=list)
    """No byte is written twice, so a value may be read at any time after its step."""


@dataclass(frozen=True, eq=False)
class Tensor:
    """A strided view. Strides and the offset are in bytes."""

    buffer: Buffer
    dtype: np.dtype
    shape: Shape
    strides: Shape
    offset: int = 0

    @classmethod
    def empty(cls, shape: Sequence[int], dtype: Any) -> "Tensor":
        dtype = np.dtype(dtype)
        size = math.prod(shape) * dtype.itemsize
        return cls(
            Buffer(size, tuple(shape)), dtype, tuple(shape), dense_strides(shape, dtype.itemsize)
        )

    @classmethod
    def empty_in_order(cls, shape: Sequence[int], dtype: Any, order: Sequence[int]) -> "Tensor":
        """`order` lists the axes as they lie in memory, outermost first."""
        laid_out = cls.empty([shape[axis] for axis in order], dtype)
        return laid_out.transpose(*sorted(range(len(order)), key=order.__getitem__))

    @classmethod
    def like(cls, array: np.ndarray) -> "Tensor":
        """Has the array's strides, in a buffer that spans from its lowest byte to its highest."""
        if not array.size:
            return cls.empty(array.shape, array.dtype)
        reaches = [(n - 1) * stride for n, stride in zip(array.shape, array.strides, strict=True)]
        offset = -sum(reach for reach in reaches if reach < 0)
        size = sum(map(abs, reaches)) + array.itemsize
        return cls(Buffer(size), array.dtype, array.shape, array.strides, offset)

    @classmethod
    def constant(cls, values: Any, dtype: Any = None) -> "Tensor":
        array = np.array(values, dtype, order="C")
        tensor = cls.empty(array.shape, array.dtype)
        tensor.buffer.constant = array
        return tensor

    @classmethod
    def weight(cls, array: np.ndarray) -> "Tensor":
        """A constant that is not copied."""
        tensor = cls.empty(array.shape, array.dtype)
        tensor.buffer.constant = np.require(array, requirements=["C", "A"])
        tensor.buffer.is_weight = True
        return tensor

    def within(self, memory: np.ndarray) -> np.ndarray:
        """This view of an array that holds the buffer's bytes."""
        if not self.size:
            return np.empty(self.shape, self.dtype)
        return np.ndarray(self.shape, self.dtype, memory, self.offset, self.strides)

    @property
    def value(self) -> np.ndarray | None:
        """The elements, if they are constant. Do not write to them."""
        constant = self.buffer.constant
        return None if constant is None or self.is_open else self.within(constant)

    @property
    def is_open(self) -> bool:
        """Whether its shape or its place differs among runs."""
        return any(map(lengths.is_open, (*self.shape, *self.strides, self.offset)))

    @property
    def is_empty(self) -> bool:
        return any(map(is_zero, self.shape))

    def moves_along(self, axis: int) -> bool:
        """Whether the axis may hold different elements."""
        return hint(self.strides[axis]) != 0 and not provably(self.shape[axis] <= 1)

    @property
    def order(self) -> list[int]:
        """The axes as they lie in memory, outermost first. Those without a stride keep theirs."""
        placed = list(filter(self.moves_along, range(self.ndim)))
        by_stride = iter(sorted(placed, key=lambda axis: -abs(hint(self.strides[axis]))))
        return [next(by_stride) if axis in placed else axis for axis in range(self.ndim)]

    @property
    def distinct_size(self) -> int:
        """The size without what is only repeated."""
        axes = zip(self.shape, self.strides, strict=True)
        return math.prod(n for n, stride in axes if not is_zero(stride))

    @property
    def distinct(self) -> "Tensor":
        """With length 1 where it only repeats."""
        axes = zip(self.shape, self.strides, strict=True)
        shape = [1 if is_zero(stride) and not is_zero(n) else n for n, stride in axes]
        return self.restride(shape, self.strides)

    @property
    def repeats(self) -> bool:
        """Whether it is broadcast along an axis."""
        return not provably(self.distinct_size == self.size)

    @property
    def fills_buffer(self) -> bool:
        """Whether it has each element of its buffer once."""
        is_as_large = provably(self.size * self.dtype.itemsize == self.buffer.size)
        return is_as_large and self.transpose(*self.order).is_dense

    @property
    def taken_strides(self) -> Shape:
        """A key of those of the axes that may be longer than 1."""
        axes = zip(self.shape, self.strides, strict=True)
        return as_key(stride for n, stride in axes if not provably(n <= 1))

    @property
    def arrangement(self) -> tuple[Any, ...]:
        """Equal for views that lie alike in their buffers."""
        return self.dtype, as_key((*self.shape, self.offset)), self.taken_strides

    @property
    def identity(self) -> tuple[Any, ...]:
        """Equal for views of the same elements in the same order."""
        return self.buffer, self.arrangement

    @property
    def has_dense_rows(self) -> bool:
        return is_one(self.shape[-1]) or provably(self.strides[-1] == self.dtype.itemsize)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_dense(self) -> bool:
        dense = dense_strides(self.shape, self.dtype.itemsize)
        axes = zip(self.shape, self.strides, dense, strict=True)
        return all(is_one(n) or provably(a == b) for n, a, b in axes)

    def fixed(self) -> "Tensor":
        """With its lengths as they are in this trace, which becomes an assumption."""
        shape, strides = (tuple(map(int, each)) for each in (self.shape, self.strides))
        return Tensor(self.buffer, self.dtype, shape, strides, int(self.offset))

    def restride(self, shape: Sequence[int], strides: Sequence[int], shift: int = 0) -> "Tensor":
        return Tensor(self.buffer, self.dtype, tuple(shape), tuple(strides), self.offset + shift)

    def transpose(self, *axes: int) -> "Tensor":
        return self.restride([self.shape[a] for a in axes], [self.strides[a] for a in axes])

    def move_axis(self, source: int, destination: int) -> "Tensor":
        order = list(range(self.ndim))
        order.insert(destination % self.ndim, order.pop(source))
        return self.transpose(*order)

    def broadcast(self, shape: Sequence[int]) -> "Tensor":
        """The shape is known to suit."""
        added = len(shape) - self.ndim
        own = [
            0 if is_one(n) else stride if provably(n == wanted) else stride * lengths.truth(n != 1)
            for n, stride, wanted in zip(self.shape, self.strides, shape[added:], strict=True)
        ]
        return self.restride(shape, [0] * added + own)

    def view(self, *shape: int) -> "Tensor | None":
        """The same elements in another shape, or None if no strides can give that."""
        if self.is_dense or self.is_empty or any(map(is_zero, shape)):
            return self.restride(shape, dense_strides(shape, self.dtype.itemsize))
        axes = [axis for axis in zip(self.shape, self.strides, strict=True) if not is_one(axis[0])]
        strides: list[int] = []
        length, step = 1, 0  # of the evenly strided run that new axes are being cut from
        for wanted in reversed(shape):
            while not is_zero((parts := lengths.whole_part(length, wanted))[1]):
                if not axes:
                    return None
                n, stride = axes.pop()
                if not (is_one(length) or provably(stride == step * length)):
                    return None
                length, step = length * n, stride if is_one(length) else step
            strides.insert(0, step)
            length, step = parts[0], step * wanted
        return self.restride(shape, strides) if not axes and is_one(length) else None

    def narrow(self, axis: int, start: int, count: int, step: int = 1) -> "Tensor":
        """So many places along an axis, which are known to be in range."""
        shape, strides = list(self.shape), list(self.strides)
        shift = 0 if is_zero(count) else start * strides[axis]
        shape[axis], strides[axis] = count, strides[axis] * (1 if provably(count <= 1) else step)
        return self.restride(shape, strides, shift)

    def __getitem__(self, index: Any) -> "Tensor":
        """NumPy's basic indexing. Integers must be in range."""
        items = list(index) if isinstance(index, tuple) else [index]
        marks = [item if item is None or item is ... else 0 for item in items]
        place = marks.index(...) if ... in marks else len(items)
        items[place : place + 1] = [_ALL] * (self.ndim - marks.count(0))
        shape, strides, shift = [], [], 0
        axes = zip(self.shape, self.strides, strict=True)
        for item in items:
            length, stride = (1, 0) if item is None else next(axes)
            if item is None or isinstance(item, slice):
                start, count, step = _span(item or _ALL, length)
                shape.append(count)
                strides.append(stride if provably(count <= 1) else step * stride)
                shift += 0 if is_zero(count) else start * stride
            else:
                shift += _from_start(item, length) * stride
        return self.restride(shape, strides, shift)

    def along(self, axis: int, index: int | slice) -> "Tensor":
        return self[(slice(None),) * (axis % self.ndim) + (index,)]


def _has_open_length(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(_has_open_length, value))
    return lengths.is_open(value)


@dataclass(eq=False)
class Step:
    """The views and parameters have the names that its kind's contract gives them."""

    kind: str
    views: dict[str, Tensor]
    params: dict[str, Any]
    number: float = field(default_factory=_step_numbers.__next__)
    """Steps run in the order of these. A fraction fits one in between two others."""
    nodes: tuple[Any, ...] = ()
    """The nodes of a model whose work it does, in their order."""
    is_narrowed: bool = False
    """Whether it had a kernel, and then got halves where its contract says MAY_BE_HALF."""

    @property
    def contract(self) -> Contract:
        return CONTRACTS.get(self.kind, HOST_CONTRACT)

    @property
    def result(self) -> Tensor:
        return self.views["result"]

    @property
    def input(self) -> Tensor:
        return self.views["input"]

    @property
    def results(self) -> list[Tensor]:
        """All the views that it writes."""
        written = self.contract.written
        return [view for name, view in self.views.items() if name in written]

    @property
    def sources(self) -> list[Tensor]:
        """All the views that it reads."""
        written = self.contract.written
        return [view for name, view in self.views.items() if name not in written]

    @property
    def is_open(self) -> bool:
        """Whether any of its views or parameters differs among runs."""
        views = self.views.values()
        return _has_open_length([*self.params.values(), *(x.buffer.size for x in views)]) or any(
            x.is_open for x in views
        )

    def link_results(self) -> None:
        for view in self.results:
            view.buffer.writers.append(self)


class Epilogue(NamedTuple):
    """Of a sum x: activation(x + residual before) * gain + offset + residual after.

    arm_kernels/program/codes.inc describes the activations and their parameters a and b.
    """

    activation: str = "none"
    a: float = 0.0
    b: float = 0.0
    gain: float = 1.0
    offset: float = 0.0
    residual: str = "none"


def emit(kind: str, result: Tensor, input: Tensor, **named: Any) -> Tensor:
    """Records a step, unless its result is empty, and returns the result.

    Of the `named`, tensors are its further views, and None stands for one that is absent. The rest
    are its parameters.
    """
    if not result.is_empty and result.dtype.itemsize:
        step = Step(kind, {"result": result, "input": input}, {})
        for name, value in named.items():
            if isinstance(value, Tensor):
                step.views[name] = value
            elif name not in step.contract.views:
                step.params[name] = value
        step.link_results()
    return result


def steps_behind(tensors: Sequence[Tensor], since: int = 0) -> list[Step]:
    """In order, the steps that the tensors depend on, as far back as the one numbered `since`."""
    seen = {tensor.buffer for tensor in tensors}
    pending = list(seen)
    steps: dict[Step, None] = {}
    while pending:
        for step in pending.pop().writers:
            if step.number >= since:
                steps[step] = None
                pending += (fresh := {view.buffer for view in step.views.values()} - seen)
                seen |= fresh
    return sorted(steps, key=lambda step: step.number)


def next_step_number() -> int:
    """Steps that are recorded from now on have higher numbers."""
    return next(_step_numbers)
