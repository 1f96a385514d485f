"""Runs C's models in its instances. Operators, graphs and .lite files all end here."""

import hashlib
import os
from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

from lite.core.arguments import as_integer
from lite.core.context import KernelContext
from lite.core.errors import LiteValueError
from lite.core.graph import Buffer
from lite.core.native import address, check, create, ffi, lib, text

_CPU_COUNT = os.cpu_count() or 1
_NULL = ffi.NULL
arena_of = lib.lite_instance_arena
dense_pointer = ffi.from_buffer
"""To a C-contiguous array of one of NumPy's own dtypes."""


def pointer(array: np.ndarray, offset: int = 0) -> Any:
    """`offset` bytes before the array's first element."""
    if not offset and array.flags.c_contiguous and array.dtype.isbuiltin == 1:
        return dense_pointer(array)
    return ffi.cast("char *", address(array)) - offset


def bytes_at(start: Any, size: int) -> np.ndarray:
    """It does not keep the memory alive."""
    return np.frombuffer(ffi.buffer(start, size), np.uint8)


def run_empty_loops(context: KernelContext, count: int) -> None:
    check(lib.lite_context_run_empty_loops(context._handle, count))


class Weights:
    """The constants of programs that share them, and their packed forms.

    C knows a constant by its address, so each is kept for as long as this lives.
    """

    def __init__(self) -> None:
        self._handle = ffi.gc(lib.lite_weights_create(), lib.lite_weights_free)
        self._arrays: dict[int | bytes, np.ndarray] = {}

    def intern(self, buffer: Buffer) -> np.ndarray:
        """The one array that holds these bytes."""
        array = buffer.constant
        assert array is not None
        if buffer.is_weight:
            return self._arrays.setdefault(id(array), array)
        return self._arrays.setdefault(
            hashlib.sha256(array.reshape(-1).view(np.uint8).data).digest(), array
        )

    @property
    def packed_bytes(self) -> int:
        return int(lib.lite_weights_bytes(self._handle))


def random_source(seed: int | None) -> Any:
    """What all the programs of a model draw from. Without a seed, no two are alike."""
    if seed is None:
        return ffi.new("lite_random_source *", lib.lite_fresh_source())
    if not 0 <= (number := as_integer(seed, "seed")) < 2**64:
        raise LiteValueError(f"seed must be from 0 to 2**64 - 1, not {number}")
    return ffi.new("lite_random_source *", lib.lite_seeded_source(number))


def instance_pool() -> deque[Any]:
    """Keeps idle instances, as fresh pages are slow. More than one for each CPU seldom run."""
    return deque(maxlen=_CPU_COUNT)


class NativeVariant:
    """One program of a `lite_model`. Each concurrent run takes a `lite_instance` from the pool.

    `needs` is whatever must live as long as the model.
    """

    def __init__(self, model: Any, number: int, pool: deque[Any], needs: object) -> None:
        self._model, self._number, self._pool, self._needs = model, number, pool, needs
        self._program = lib.lite_model_program(model, number)
        info = lib.lite_model_variant(model, number)
        self._steps, self._output_count = range(info.step_count), info.output_count

    @property
    def kernels(self) -> list[str]:
        return [text(lib.lite_program_kernel(self._program, step)) for step in self._steps]

    def scratch_bytes(self, threads: int) -> int:
        return int(lib.lite_program_scratch_bytes(self._program, threads))

    def draw_from(self, source: Any) -> None:
        self._needs = self._needs, source
        lib.lite_model_share_random_source(self._model, source)

    def take_instance(self) -> Any:
        try:
            instance = self._pool.pop()
        except IndexError:
            instance = create("lite_instance", lib.lite_instance_create, self._model)
        if status := lib.lite_instance_assign(instance, self._model, self._number):
            check(status)
        return instance

    def give_back(self, instance: Any) -> None:
        self._pool.append(instance)

    def run_steps(
        self, instance: Any, pointers: Sequence[Any], steps: range, times: list[int] | None
    ) -> None:
        """`pointers` are the inputs' and the outputs'. Each step's nanoseconds go into `times`."""
        durations = _NULL if times is None else ffi.new("uint64_t[]", len(steps))
        if status := lib.lite_instance_run_steps(
            instance, self._number, pointers, steps.start, steps.stop, durations
        ):
            check(status)
        if times is not None:
            times.extend(durations)

    def run(
        self, pointers: Sequence[Any], times: list[int] | None = None, rows: list[int] | None = None
    ) -> None:
        """Runs all the steps. For a file, how much of each output is in use goes into `rows`."""
        instance = self.take_instance()
        self.run_steps(instance, pointers, self._steps, times)
        if rows is not None:
            outputs = ffi.new("lite_output[]", self._output_count)
            check(lib.lite_instance_count_rows(instance, self._number, outputs))
            rows.extend(output.rows for output in outputs)
        self._pool.append(instance)


_MAX_SHARED_INSTANCE_BYTES = 64 << 20
_shared_pool = instance_pool()
"""For all that Python compiles, as a process may hold thousands of programs."""


def load_program(
    context: KernelContext,
    encoded: bytes,
    input_count: int,
    constants: Sequence[np.ndarray],
    weights: Weights,
) -> NativeVariant:
    """`constants` are the program's last buffers, and must come from `weights`."""
    starts = ffi.new("void *[]", list(map(address, constants)))
    bound = [(len(constants), starts, weights._handle)]
    arguments = context._handle, encoded, len(encoded), input_count, bound
    model = create("lite_model", lib.lite_model_of_program, *arguments)
    size = lib.lite_model_variant(model, 0).arena_bytes
    size += lib.lite_program_scratch_bytes(lib.lite_model_program(model, 0), context.threads)
    pool = _shared_pool if size <= _MAX_SHARED_INSTANCE_BYTES else deque(maxlen=0)
    # Not the context itself, which keeps operators' programs and would never be freed at once.
    return NativeVariant(model, 0, pool, needs=(context._handle, weights))
