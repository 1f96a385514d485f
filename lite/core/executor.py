"""C's programs with their constants, and the workspaces that run a program by itself."""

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
from lite.core.native import address, check, create, entries, ffi, lib, text

_CPU_COUNT = os.cpu_count() or 1
_NULL = ffi.NULL
arena_of = lib.lite_workspace_arena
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


def random_source(seed: int | None) -> Any:
    """What all the programs of a model draw from. Without a seed, no two are alike."""
    if seed is None:
        return ffi.new("lite_random_source *", lib.lite_fresh_source())
    if not 0 <= (number := as_integer(seed, "seed")) < 2**64:
        raise LiteValueError(f"seed must be from 0 to 2**64 - 1, not {number}")
    return ffi.new("lite_random_source *", lib.lite_seeded_source(number))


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


def idle_pool() -> deque[Any]:
    """For what runs need, as fresh pages are slow. More than one for each CPU seldom run."""
    return deque(maxlen=_CPU_COUNT)


_MAX_SHARED_WORKSPACE_BYTES = 64 << 20
_workspaces = idle_pool()
"""For all that Python compiles, as a process may hold thousands of programs."""


def take_workspace() -> Any:
    try:
        return _workspaces.pop()
    except IndexError:
        return create("lite_workspace", lib.lite_workspace_create)


def give_back(workspace: Any) -> None:
    if lib.lite_workspace_bytes(workspace) <= _MAX_SHARED_WORKSPACE_BYTES:
        _workspaces.append(workspace)


class NativeProgram:
    """`constants` are its last buffers, and must come from `weights`.

    With `is_part`, the bytes are those of a part, and `handle` is that.
    """

    def __init__(
        self,
        context: KernelContext,
        encoded: bytes,
        constants: Sequence[np.ndarray],
        weights: Weights,
        *,
        is_part: bool = False,
    ) -> None:
        # Not the context itself, which keeps operators' programs and would never be freed at once.
        self._context, self._weights = context._handle, weights
        self.random_source = _NULL
        """For `run_steps`, if a step draws."""
        starts = ffi.new("void *[]", list(map(address, constants)))
        arguments = (
            self._context,
            encoded,
            len(encoded),
            [(len(constants), starts, weights._handle)],
        )
        if is_part:
            self.handle = create("lite_model_part", lib.lite_part_load, *arguments)
            self._program = lib.lite_part_program(self.handle)
        else:
            self._program = create("lite_program", lib.lite_program_load, *arguments)

    @property
    def kernels(self) -> list[str]:
        return list(map(text, entries(lib.lite_program_kernel, self._program)))

    def scratch_bytes(self, threads: int) -> int:
        return int(lib.lite_program_scratch_bytes(self._program, threads))

    def run_steps(
        self, workspace: Any, pointers: Sequence[Any], steps: range, times: list[int] | None
    ) -> None:
        """`pointers` are the inputs' and the outputs'. Each step's nanoseconds go into `times`."""
        durations = _NULL if times is None else ffi.new("uint64_t[]", steps.stop)
        if status := lib.lite_workspace_run(
            workspace,
            self._context,
            self._program,
            [*pointers, _NULL],
            steps.start,
            steps.stop,
            self.random_source,
            durations,
        ):
            check(status)
        if times is not None:
            times.extend(durations[steps.start : steps.stop])
