"""Runs C's models in its instances. Graphs and .lite files both end here."""

import itertools
from collections.abc import Sequence
from threading import get_ident, main_thread
from typing import Any

import numpy as np

from lite.core import _arrays
from lite.core.arrays import allocate
from lite.core.context import KernelContext
from lite.core.executor import dense_pointer, give_back, idle_pool, pointer, take_workspace
from lite.core.kinds import DTYPES, dtype_number
from lite.core.native import check, create, ffi, lib

try_repeat = _arrays.try_repeat

MAX_RANK: int = lib.LITE_FILE_MAX_RANK

_NULL, _start = ffi.NULL, lib.lite_instance_start
_START_ADDRESS = ffi.addressof(lib, "lite_instance_start")
_PAUSE_NS = 50_000_000
"""Python handles signals only between calls. Each pause may have to wait for the GIL."""

_other_tags = itertools.count(1 << 8)
_tags: dict[np.dtype, int] = {}
_dtypes = {number: np.dtype(name) for name, number in DTYPES.items() if name != "bfloat16"}

Form = tuple[tuple[int, ...], np.dtype] | None
"""An array's shape and dtype. None is for a value that C can only pass on, such as a sequence."""


def tag_of(dtype: np.dtype) -> int:
    """The number by which C tells it from other dtypes."""
    if dtype not in _tags:
        tag = dtype_number(dtype) or next(_other_tags)
        _dtypes[tag] = dtype
        _tags.setdefault(dtype, tag)
    return _tags[dtype]


def is_plain(value: Any) -> bool:
    return isinstance(value, np.ndarray) and not value.dtype.hasobject


def form_of(value: Any) -> Form:
    return (value.shape, value.dtype) if is_plain(value) and value.ndim <= MAX_RANK else None


Outcome = tuple[int, list[Any]]
"""The stage where a run has ended, or where no part suits it, and that stage's feeds.

Each is a new array, a feed of the run, or None if it was kept.
"""


class NativeModel:
    """A `lite_model`. `needs` is whatever must live as long as it does."""

    def __init__(
        self,
        handle: Any,
        feed_counts: Sequence[int],
        carried: Sequence[int],
        needs: object,
        instance_type: type["Instance"],
    ) -> None:
        self.handle, self.feed_counts, self.carried = handle, feed_counts, frozenset(carried)
        self._needs, self.idle, self.instance_type = needs, idle_pool(), instance_type

    @classmethod
    def linked(
        cls,
        context: KernelContext,
        parts: Sequence[Any],
        encoded: bytes,
        feed_counts: Sequence[int],
        carried: Sequence[int],
    ) -> "NativeModel":
        handles = [part.handle for part in parts]
        arguments = context._handle, handles, len(handles), encoded, len(encoded)
        model = create("lite_model", lib.lite_model_link, *arguments)
        return cls(model, feed_counts, carried, (context._handle, parts), Instance)

    def draw_from(self, source: Any) -> None:
        self._needs = self._needs, source
        lib.lite_model_share_random_source(self.handle, source)

    def take(self) -> "Instance":
        """For one run. An instance keeps its shapes, so the latest is the likeliest to suit."""
        try:
            return self.idle.pop()  # type: ignore[no-any-return]
        except IndexError:
            return self.instance_type(self)

    def give_back(self, instance: "Instance") -> None:
        self.idle.append(instance)


class Instance:
    """A `lite_instance`. It allocates results like the last ones, until C asks for others."""

    def __init__(self, model: NativeModel) -> None:
        # Not the model itself, whose idle instances would then make a cycle.
        self._feed_counts, self._carried = model.feed_counts, model.carried
        self._model, self._needs = model.handle, model._needs
        self.handle = create("lite_instance", lib.lite_instance_create, model.handle)
        self.forms: list[Form] | None = None
        self.stage = 0
        self._results: list[Form | int] = []
        """Of each, its form or the number of the feed that it is."""
        self._passes_feeds = False
        self.recipe: tuple[Any, ...] | None = None
        """For `try_repeat`, until it runs in any other way."""
        self._has_repeated_in_vain = False

    def set_forms(self, forms: list[Form]) -> None:
        inputs = lib.lite_instance_inputs(self.handle)
        for number, form in enumerate(forms):
            value, (shape, dtype) = inputs[number], form or ((), None)
            value.dtype = 0 if dtype is None else tag_of(dtype)
            value.element_bytes = 0 if dtype is None else dtype.itemsize
            value.rank = len(shape)
            value.shape[0 : len(shape)] = shape

    def _feed_count(self) -> tuple[int, bool]:
        """That of the stage, and whether it is the last."""
        return self._feed_counts[self.stage], self.stage == len(self._feed_counts) - 1

    def _read_results(self, carries: bool) -> None:
        self.stage = lib.lite_instance_result_stage(self.handle)
        count, is_last = self._feed_count()
        kept = self._carried if carries and is_last else ()
        results = lib.lite_instance_results(self.handle)[0:count]
        self._results = [
            None
            if number in kept
            else x.origin
            if x.origin >= 0
            else (tuple(x.shape[0 : x.rank]), _dtypes[x.dtype])
            for number, x in enumerate(results)
        ]
        self._passes_feeds = int in map(type, self._results)

    def _new_results(self, feeds: Sequence[Any], pointers: list[Any]) -> list[Any]:
        results: list[Any] = []
        for form in self._results:
            if type(form) is tuple:
                results.append(array := allocate(*form))
                pointers.append(dense_pointer(array) if form[1].isbuiltin == 1 else pointer(array))
            else:
                results.append(feeds[form] if type(form) is int else None)
                pointers.append(_NULL)
        return results

    def run(
        self,
        feeds: Sequence[Any],
        forms: list[Form],
        *,
        carries: bool = False,
        times: np.ndarray | None = None,
    ) -> Outcome:
        """Arrays are dense and aligned. If it `carries`, a carried input's feed may be None.

        `times` is of uint64, and gets the nanoseconds of each step, or 0 if that has not run.
        """
        pointers = [pointer(x) if form else _NULL for x, form in zip(feeds, forms, strict=True)]
        return self.run_at(pointers, feeds, forms, carries, times)

    def run_at(
        self,
        pointers: list[Any],
        feeds: Sequence[Any],
        forms: list[Form],
        carries: bool = False,
        times: np.ndarray | None = None,
    ) -> Outcome:
        """The same, for a caller that has the feeds' pointers."""
        self.recipe = None
        if forms is not self.forms and forms != self.forms:
            self.forms = None
            self.set_forms(forms)
            self.forms = forms
        results = self._new_results(feeds, pointers)
        pause = _PAUSE_NS if get_ident() == main_thread().ident else 0
        durations = _NULL if times is None else ffi.from_buffer("uint64_t[]", times)
        if status := _start(self.handle, pointers, carries, pause, durations):
            results = self._finish(status, feeds, results, carries)
        return self.stage, results

    def write_recipe(self, inputs: Sequence[str], outputs: Sequence[str]) -> None:
        """After a whole run, with the names of its feeds and results."""
        forms = [*(self.forms or ()), *self._results]
        arrays = [form for form in forms if type(form) is tuple and form[1].isbuiltin == 1]
        if self._has_repeated_in_vain or not len(forms) == len(arrays) == len(inputs) + len(
            outputs
        ):
            return
        likes = (np.broadcast_to(np.empty((), dtype), shape) for shape, dtype in arrays)
        ports = tuple(zip([*inputs, *outputs], likes, strict=True))
        addresses = (int(ffi.cast("uintptr_t", x)) for x in (_START_ADDRESS, self.handle))
        self.recipe = *addresses, _PAUSE_NS, ports[: len(inputs)], ports[len(inputs) :]

    def finish_repeat(self, status: int, feeds: Sequence[Any], results: list[Any]) -> Outcome:
        """A run that is long, or whose results change their shapes, gains nothing by a recipe."""
        self.recipe, self._has_repeated_in_vain = None, True
        results = self._finish(status, feeds, results, False)
        return self.stage, results

    def _finish(
        self, status: int, feeds: Sequence[Any], results: list[Any], carries: bool
    ) -> list[Any]:
        replaced = []  # C may have written to them already
        while status in (lib.LITE_PAUSED, lib.LITE_NEEDS_DESTINATIONS):
            destinations = _NULL
            if status == lib.LITE_NEEDS_DESTINATIONS:
                replaced.append(results)
                self._read_results(carries)
                results = self._new_results(feeds, destinations := [])
            status = lib.lite_instance_resume(self.handle, destinations)
        if status != lib.LITE_UNSUITED:
            check(status)
        return results

    def owned(self, results: list[Any]) -> list[Any]:
        """Those of the latest run, with copies for the ones that are its feeds."""
        if not self._passes_feeds:
            return results
        pairs = zip(results, self._results, strict=True)
        return [x.copy() if type(form) is int and is_plain(x) else x for x, form in pairs]

    def run_borrowing(
        self, feeds: Sequence[Any], forms: list[Form], times: np.ndarray | None
    ) -> Outcome:
        """In a shared workspace, so that the pieces of one graph do not each keep an arena."""
        workspace = take_workspace()
        lib.lite_instance_swap_workspace(self.handle, workspace)
        outcome = self.run(feeds, forms, times=times)
        lib.lite_instance_swap_workspace(self.handle, workspace)
        give_back(workspace)
        return outcome

    def symbols_of(self, part: int, count: int) -> list[int]:
        """As they were when the part last ran."""
        return list(lib.lite_instance_lengths(self.handle, part)[0:count])

    def reset(self) -> None:
        lib.lite_instance_reset(self.handle)
