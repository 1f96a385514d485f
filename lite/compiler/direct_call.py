"""From named feeds to named results, for a model that C runs from start to end."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from lite.compiler.routine import Routine, Stop
from lite.core.executor import dense_pointer, pointer
from lite.core.instances import Form, Instance, NativeModel, try_repeat

_RUNS_BEFORE_RECIPE = 8
"""Writing one costs about as much as so many repeats save."""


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
        self._runs = 0

    def _same_scalar(self, name: str, number: Any) -> np.ndarray | None:
        """A caller may give one as a plain number."""
        scalar = self._scalars.get(name)
        is_same = scalar is not None and type(number) in (int, bool) and scalar.item() == number
        return scalar if is_same else None

    def try_run(self, feeds: Any) -> dict[str, np.ndarray] | Stop | None:
        """None unless the feeds are like the earlier ones, and need no conversion."""
        idle = self._native.idle
        try:
            instance = idle.pop()
        except IndexError:
            return self._try_in_python(feeds)
        outcome = try_repeat(instance.recipe, feeds) if instance.recipe else None
        if type(outcome) is tuple:
            status, arrays = outcome
            fed, results = arrays[: len(self._inputs)], list(arrays[len(self._inputs) :])
            return self._named(instance, *instance.finish_repeat(status, fed, results))
        idle.append(instance)
        return outcome if type(outcome) is dict else self._try_in_python(feeds)

    def _try_in_python(self, feeds: Any) -> dict[str, np.ndarray] | Stop | None:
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
        self._runs += 1
        if self._runs % _RUNS_BEFORE_RECIPE == 0 and not self._stops_at(stage):
            instance.write_recipe([name for name, _, _ in self._inputs], self._outputs)
        return self._named(instance, stage, results)

    def _stops_at(self, stage: int) -> bool:
        return bool(self._routine and self._routine.stages[stage])

    def _named(
        self, instance: Instance, stage: int, results: list[Any]
    ) -> dict[str, np.ndarray] | Stop:
        results = instance.owned(results)
        self._native.give_back(instance)
        if self._routine and self._stops_at(stage):
            return Stop(self._routine, stage, results)
        return dict(zip(self._outputs, results, strict=False))
