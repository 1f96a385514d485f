"""The feeds of a part as tensors, whose lengths and elements are symbols."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from lite.compiler.shape_values import ShapeValues
from lite.core.facts import Facts, Source
from lite.core.graph import Buffer, Tensor
from lite.core.instances import is_plain
from lite.core.lengths import Length, settled

_INT64 = np.iinfo(np.int64)


class Opaque(NamedTuple):
    """A feed that no program can hold: a sequence, an empty optional, or strings."""

    name: str


Pattern = dict[Source, int]
"""The axes and elements of feeds that are expected to stay as they are. The others are open."""


def element_of(array: np.ndarray, place: int) -> int:
    """As C reads it: an integer, or the bits of anything else."""
    element = array.flat[place : place + 1]
    if array.dtype.kind in "bi":
        return int(element[0])
    return int.from_bytes(element.tobytes(), "little", signed=array.itemsize == _INT64.bits // 8)


def value_at(source: Source, feeds: Mapping[str, Any]) -> int:
    array = feeds[source.name]
    return array.shape[source.place] if source.kind == "axis" else element_of(array, source.place)


class FeedSymbols:
    """With `fixes_all`, every length and element that is read is fixed to what the feeds have.

    What the feeds have otherwise than the `pattern` is dropped from that, and stays open. Where
    the feeds only stand in for real ones, `find` gives the value of each symbol.
    """

    def __init__(
        self,
        feeds: Mapping[str, Any],
        pattern: Pattern,
        facts: Facts,
        *,
        fixes_all: bool = False,
        find: Callable[[Source], int] | None = None,
    ) -> None:
        self._feeds, self._pattern, self.facts, self._fixes_all = feeds, pattern, facts, fixes_all
        self._find = find or functools.partial(value_at, feeds=feeds)
        self.read: dict[str, Tensor | Opaque] = {}
        self._names: dict[Buffer, str] = {}
        self._values = ShapeValues(self._integer_at)

    def _symbol(self, source: Source, *bounds: int) -> int:
        value = self._find(source)
        symbol = self.facts.symbol(source, value, *bounds)
        if self._pattern.get(source, value) != value:
            del self._pattern[source]
        if (self._fixes_all or source in self._pattern) and type(symbol) is Length:
            blamed, self.facts.blamed = self.facts.blamed, None
            self.facts.assume(symbol == value, "branches", f"the shape of {source.name!r} differs")
            self.facts.blamed = blamed
        return settled(symbol)  # type: ignore[no-any-return]

    def __getitem__(self, name: str) -> Tensor | Opaque:
        if name not in self.read and not is_plain(self._feeds[name]):
            self.read[name] = Opaque(name)
        elif name not in self.read:
            array = self._feeds[name]
            shape = [self._symbol(Source("axis", name, axis)) for axis in range(array.ndim)]
            tensor = self.read[name] = Tensor.empty(shape, array.dtype)
            self._names[tensor.buffer] = name
        return self.read[name]

    def _integer_at(self, buffer: Buffer, offset: int, dtype: np.dtype) -> int | None:
        name = self._names.get(buffer)
        if (
            name is None
            or dtype != self._feeds[name].dtype
            or dtype.kind == "f"
            or dtype == np.uint64
        ):
            return None
        least, most = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        return self._symbol(Source("element", name, offset // dtype.itemsize), least, most)

    def _fixed_feed(self, tensor: Tensor) -> np.ndarray | None:
        """The elements of a view of a whole feed, which must be the same in every run."""
        name = self._names.get(tensor.buffer)
        if name is None or self._feeds[name].size > int(tensor.distinct_size):
            return None
        array = np.array(self._feeds[name], order="C")
        for place in range(array.size if array.itemsize <= _INT64.bits // 8 else 0):
            int(self._symbol(Source("element", name, place), _INT64.min, _INT64.max))
        return tensor.within(array)

    def elements_of(self, tensor: Tensor, *, may_be_open: bool) -> np.ndarray | None:
        """None if only a run gives them. If some are open, it is an array of objects."""
        if tensor.buffer in self._names or tensor.buffer.constant is not None:
            tensor = tensor.fixed()
        if (constant := tensor.value) is not None:
            return constant
        if (values := self._values.of(tensor)) is None:
            return self._fixed_feed(tensor)
        if may_be_open and Length in map(type, values.flat):
            return values
        numbers = [int(x) if type(x) is Length else x for x in values.flat]
        return np.array(numbers, tensor.dtype).reshape(values.shape)
