"""Works out, as lengths, what a few small steps would compute from shapes and fed integers.

Operators on shapes need no rules of their own for this, as it goes by the steps that they record.
"""

import functools
import itertools
import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from lite.core.graph import Buffer, Step, Tensor
from lite.core.lengths import (
    Length,
    example,
    is_open,
    maximum,
    minimum,
    provably,
    scaled,
    settled,
    truth,
)

MAX_ELEMENTS = 64
_MAX_DEPTH = 64
_MAX_TERMS = 32
_MAX_DEGREE = 8
_EXACT_IN_FLOAT32 = 1 << 24


class _UnknownError(Exception):
    """Only a run can compute it."""


class _Real(NamedTuple):
    """A float that is a length times `factor`, or over a whole `divisor`, rounded once."""

    length: Any
    factor: float = 1.0
    divisor: int = 1

    def floor(self) -> Any:
        return self.length // self.divisor if self.factor == 1 else scaled(self.length, self.factor)

    def ceil(self) -> Any:
        return -self._replace(length=-self.length).floor()


def _whole(x: Any) -> Any:
    """A float that is a whole number, as that."""
    if isinstance(x, _Real) and x.factor == x.divisor == 1:
        return x.length
    if isinstance(x, float) and x.is_integer():
        return int(x)
    raise _UnknownError


def _exact_real(n: Any) -> _Real:
    if abs(example(n)) > _EXACT_IN_FLOAT32 or not -_EXACT_IN_FLOAT32 <= n <= _EXACT_IN_FLOAT32:
        raise _UnknownError
    return _Real(n)


def _truncated(a: Any, b: Any) -> Any:
    if not b:
        raise _UnknownError
    return (a + (abs(b) - 1) * truth(a < 0)) // abs(b) * (1 if b > 0 else -1)


def _chosen(condition: Any, a: Any, b: Any) -> Any:
    return b + truth(condition != 0) * (a - b)


_ON_INTEGERS: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "negative": operator.neg,
    "abs": abs,
    "minimum": minimum,
    "maximum": maximum,
    "quotient": _truncated,
    "fmod": lambda a, b: a - _truncated(a, b) * b,
    "remainder": lambda a, b: a % b if b else _truncated(a, b),
    "less": lambda a, b: truth(a < b),
    "less_equal": lambda a, b: truth(a <= b),
    "equal": lambda a, b: truth(a == b),
    "not_equal": lambda a, b: truth(a != b),
    "logical_not": lambda a: truth(a == 0),
    "logical_and": lambda a, b: minimum(truth(a != 0), truth(b != 0)),
    "logical_or": lambda a, b: maximum(truth(a != 0), truth(b != 0)),
    "where": _chosen,
}
_EXACT_ON_WHOLE_FLOATS = ("add", "subtract", "multiply", "negative", "minimum", "maximum")
_FOLDS: dict[str, Callable[[Any, Any], Any]] = {
    "sum": operator.add,
    "prod": operator.mul,
    "max": maximum,
    "min": minimum,
}


def _on_floats(opcode: str, *operands: Any) -> Any:
    a, b = operands[0], operands[-1]
    if all(isinstance(x, float) for x in operands):  # an element beside those that are open
        if opcode not in (*_EXACT_ON_WHOLE_FLOATS, "divide", "floor", "ceil"):
            raise _UnknownError
        return float(getattr(np, opcode)(*map(np.float32, operands)))
    if opcode in ("floor", "ceil"):
        return _exact_real(getattr(a, opcode)())
    if opcode == "multiply" and float in (type(a), type(b)):
        length, factor = (b, a) if isinstance(a, float) else (a, b)
        if not factor.is_integer() and math.isfinite(factor):
            return _Real(_whole(length), factor)
    if opcode == "divide" and isinstance(b, float) and _whole(b) > 0:
        return _Real(_whole(a), divisor=int(b))
    if opcode not in _EXACT_ON_WHOLE_FLOATS:
        raise _UnknownError
    return _exact_real(_ON_INTEGERS[opcode](*map(_whole, operands)))


def _held_by(n: Any, dtype: np.dtype) -> Any:
    """Lengths do not wrap round, so they must stay in range. C checks int64 by itself."""
    if dtype.kind == "b":
        return truth(n != 0)
    if type(n) is Length and (len(n.terms) > _MAX_TERMS or len(n.terms[0][0]) > _MAX_DEGREE):
        raise _UnknownError
    limits = np.iinfo(dtype)
    least, most = limits.min, min(limits.max, np.iinfo(np.int64).max)
    if least <= example(n) <= most and (dtype == np.int64 or least <= n <= most):
        return n
    raise _UnknownError


def _converted(x: Any, dtype: np.dtype) -> Any:
    if dtype == np.float32:
        if isinstance(x, _Real) or is_open(x):
            return x if isinstance(x, _Real) else _exact_real(x)
        return float(np.float32(settled(x)))
    if dtype.kind not in "biu":
        raise _UnknownError
    if isinstance(x, _Real | float) and dtype.kind == "b":
        x = _whole(x)
    elif isinstance(x, _Real):
        x = x.floor() if x.length * (1 if x.factor > 0 else -1) >= 0 else x.ceil()
    elif isinstance(x, float):
        x = int(x) if math.isfinite(x) else _whole(x)
    return _held_by(x, dtype)


def _compute(step: Step, *inputs: Any) -> Any:
    arithmetic, values = step.params["arithmetic"], list(inputs)
    if arithmetic is None:
        raise _UnknownError
    values = [_converted(x, arithmetic) for x in values]
    for opcode, *operands in step.params["instructions"]:
        if opcode == "constant":
            value = operands[0]
        elif arithmetic.kind == "f":
            value = _on_floats(opcode, *(values[number] for number in operands))
        elif opcode in _ON_INTEGERS:
            value = _ON_INTEGERS[opcode](*(values[number] for number in operands))
        else:
            raise _UnknownError
        values.append(_converted(value, arithmetic))
    return values[-1]


def _offsets(view: Tensor) -> list[int]:
    if view.is_open or view.size > MAX_ELEMENTS:
        raise _UnknownError
    axes = ([i * int(s) for i in range(n)] for n, s in zip(view.shape, view.strides, strict=True))
    return [int(view.offset) + sum(parts) for parts in itertools.product(*axes)]


def _in_groups(items: list[Any], size: int) -> list[list[Any]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


class ShapeValues:
    """`read_feed` gives an element of a buffer that no step writes, or None if a run must."""

    def __init__(self, read_feed: Callable[[Buffer, int, np.dtype], Any] = lambda *_: None) -> None:
        self._read_feed = read_feed
        self._memories: dict[Buffer, dict[int, Any] | None] = {}

    def _read(self, view: Tensor, depth: int) -> list[Any]:
        buffer, offsets = view.buffer, _offsets(view)
        if view.dtype.kind not in "biu" and view.dtype != np.float32:
            raise _UnknownError
        if (constant := view.value) is not None:
            return [x if isinstance(x, float) else int(x) for x in constant.reshape(-1).tolist()]
        if buffer.writers:
            memory = self._memory(buffer, view.dtype, depth)
            values = [memory.get(offset) for offset in offsets]
        else:
            values = [self._read_feed(buffer, offset, view.dtype) for offset in offsets]
        if any(x is None for x in values):
            raise _UnknownError
        return values

    def _results(self, step: Step, depth: int) -> list[Any]:
        if step.kind in ("copy", "cast"):
            return self._read(step.input, depth)
        if step.kind == "elementwise":
            columns = [self._read(view, depth) for view in step.sources]
            return [_compute(step, *inputs) for inputs in zip(*columns, strict=True)]
        if step.kind == "gather":
            rows = _in_groups(self._read(step.input, depth), int(step.input.shape[-1]))
            places = self._read(step.views["index"], depth)
            if all(
                provably(-len(rows[0]) <= n) and provably(n < len(rows[0])) and not is_open(n)
                for n in places
            ):
                return [row[place] for row, place in zip(rows, places, strict=True)]
        if step.kind == "reduce" and step.params["fold"] in _FOLDS and step.input.dtype.kind != "f":
            terms, fold = (
                self._read(step.input.move_axis(1, -1), depth),
                _FOLDS[step.params["fold"]],
            )
            if terms:
                rows = _in_groups(terms, int(step.input.shape[1]))
                return [functools.reduce(fold, row) for row in rows]
        raise _UnknownError

    def _memory(self, buffer: Buffer, dtype: np.dtype, depth: int) -> dict[int, Any]:
        if buffer not in self._memories:
            written: dict[int, Any] = {}
            self._memories[buffer] = written
            try:
                for step in buffer.writers:
                    if depth > _MAX_DEPTH or step.result.dtype != dtype:
                        raise _UnknownError
                    offsets = _offsets(step.result)
                    values = (_converted(x, dtype) for x in self._results(step, depth + 1))
                    written.update(zip(offsets, values, strict=True))
            except _UnknownError:
                self._memories[buffer] = None
        if (memory := self._memories[buffer]) is None:
            raise _UnknownError
        return memory

    def of(self, tensor: Tensor) -> np.ndarray | None:
        """An array of objects: lengths, and floats that are constant or whole. Or else None."""
        try:
            values = self._read(tensor, 0)
            values = [settled(_whole(x) if isinstance(x, _Real) else x) for x in values]
        except _UnknownError:
            return None
        array = np.empty(len(values), object)
        array[:] = values
        return array.reshape(tuple(map(int, tensor.shape)))
