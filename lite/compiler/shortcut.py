"""Repeats a run that was one C program, for feeds like that run's, without the general checks."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from lite.compiler.nodes import Graph
from lite.compiler.segments import Segment
from lite.core.context import KernelContext
from lite.core.executor import dense_pointer

_ndarray, _empty = np.ndarray, np.empty


def _is_ordinary(dtype: np.dtype) -> bool:
    return dtype.kind in "biuf" and dtype.isbuiltin == 1


class Shortcut:
    def __init__(self, context: KernelContext, segment: Segment, feeds: Mapping[str, Any]) -> None:
        assert segment.program
        self._context, self._run = context, segment.program.run_in_c
        keyed = segment.keyed
        self._inputs = [
            (name, x.shape, x.dtype, x.tobytes() if name in keyed else None)
            for name, x in feeds.items()
        ]
        self._outputs = [(name, *form) for name, form in segment.outputs.items()]
        # A caller may give such a scalar as a plain number.
        self._numbers = {name: feeds[name].copy() for name in keyed if not feeds[name].ndim}

    @classmethod
    def of(
        cls, context: KernelContext, graph: Graph, segment: Segment, feeds: Mapping[str, Any]
    ) -> "Shortcut | None":
        """None unless the segment's program is the whole model, from its inputs to its outputs."""
        is_whole = (
            segment.program
            and segment.program.is_all_c
            and not (segment.host or segment.next or segment.counters)
            and segment.inputs == tuple(feeds)
            and feeds.keys() == {port.name for port in graph.inputs}
            and list(segment.outputs) == [port.name for port in graph.outputs]
            and all(_is_ordinary(x.dtype) for x in feeds.values())
            and all(_is_ordinary(dtype) for _, dtype in segment.outputs.values())
        )
        return cls(context, segment, feeds) if is_whole else None

    def _as_array(self, name: str, number: Any) -> np.ndarray | None:
        known = self._numbers.get(name)
        is_same = known is not None and type(number) in (int, bool) and known.item() == number
        return known if is_same else None

    def __call__(self, feeds: Any) -> dict[str, np.ndarray] | None:
        """None if the feeds differ in any way that matters."""
        is_bare = type(feeds) is _ndarray
        if len(self._inputs) != (1 if is_bare else len(feeds) if type(feeds) is dict else -1):
            return None
        pointers, results = [], {}
        for name, shape, dtype, content in self._inputs:
            x = feeds if is_bare else feeds.get(name)
            if type(x) is not _ndarray and (x := self._as_array(name, x)) is None:
                return None
            flags = x.flags
            if not (x.shape == shape and x.dtype == dtype and flags.c_contiguous and flags.aligned):
                return None
            if content is not None and x.tobytes() != content:
                return None
            pointers.append(dense_pointer(x))
        for name, shape, dtype in self._outputs:
            results[name] = result = _empty(shape, dtype)
            pointers.append(dense_pointer(result))
        self._run(self._context, pointers)
        return results
