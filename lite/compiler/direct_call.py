"""From named feeds to named results, for a model that C runs from start to end."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from lite.compiler.routine import Routine, Stop
from lite.core.executor import dense_pointer, pointer
from lite.core.instances import Form, NativeModel


class DirectCall:
    """Takes only feeds like those of an earlier run, so it may be tried before any other check.

    A file's model has no `routine`, and always runs to its end.
    """

    def __init__(
        self,
        native: NativeModel,
        feeds: Mapping[str, np.ndarray],
        outputs: Sequence[str],
        routine: Routine | None = None,
    ) -> None:
        self._native, self._outputs, self._routine = native, outputs, routine
        self._inputs = [(name, x.shape, x.dtype) for name, x in feeds.items()]
        self._forms: list[Form] = [(x.shape, x.dtype) for x in feeds.values()]
        self._pointer = (
            dense_pointer if all(x.dtype.isbuiltin == 1 for x in feeds.values()) else pointer
        )
        self._scalars = {name: x.copy() for name, x in feeds.items() if not x.ndim}

    def _same_scalar(self, name: str, number: Any) -> np.ndarray | None:
        """A caller may give one as a plain number."""
        scalar = self._scalars.get(name)
        is_same = scalar is not None and type(number) in (int, bool) and scalar.item() == number
        return scalar if is_same else None

    def try_run(self, feeds: Any) -> dict[str, np.ndarray] | Stop | None:
        """None unless the feeds are like the earlier ones, and need no conversion."""
        is_bare = type(feeds) is np.ndarray
        if len(self._inputs) != (1 if is_bare else len(feeds) if type(feeds) is dict else -1):
            return None
        arrays = []
        for name, shape, dtype in self._inputs:
            x = feeds if is_bare else feeds.get(name)
            if type(x) is not np.ndarray and (x := self._same_scalar(name, x)) is None:
                return None
            flags = x.flags
            if not (x.shape == shape and x.dtype == dtype and flags.c_contiguous and flags.aligned):
                return None
            arrays.append(x)
        return self.run(arrays)

    def run(
        self, arrays: list[np.ndarray], times: np.ndarray | None = None
    ) -> dict[str, np.ndarray] | Stop:
        instance = self._native.take()
        stage, results = instance.run_at(
            [*map(self._pointer, arrays)], arrays, self._forms, False, times
        )
        results = instance.owned(results)
        self._native.give_back(instance)
        if self._routine and self._routine.stages[stage]:
            return Stop(self._routine, stage, results)
        return dict(zip(self._outputs, results, strict=False))
