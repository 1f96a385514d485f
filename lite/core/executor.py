"""Loads encoded programs into C and runs them."""

import hashlib
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from lite.core.context import KernelContext
from lite.core.graph import Buffer
from lite.core.native import address, check, ffi, lib, text

MAGIC: int = lib.LITE_PROGRAM_MAGIC
MAX_RANK: int = lib.LITE_STEP_MAX_RANK
MAX_VIEWS: int = lib.LITE_STEP_MAX_VIEWS
MAX_INSTRUCTIONS: int = lib.LITE_STEP_MAX_INSTRUCTIONS
STEP_NAME_BYTES: int = lib.LITE_STEP_NAME_BYTES
STEP_KINDS = frozenset(
    map(text, itertools.takewhile(bool, map(lib.lite_step_kind_at, itertools.count())))
)


def code(family: str, name: str) -> int:
    """The value of one of the header's enumerators, such as LITE_OP_ADD."""
    return int(getattr(lib, f"LITE_{family}_{name}".upper()))


dense_pointer = ffi.from_buffer
"""To a C-contiguous array of one of NumPy's own dtypes."""


def pointer(array: np.ndarray, offset: int = 0) -> Any:
    """`offset` bytes before the array's first element."""
    if not offset and array.flags.c_contiguous and array.dtype.isbuiltin == 1:
        return dense_pointer(array)
    return ffi.cast("char *", address(array)) - offset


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


class NativeProgram:
    """`constants` are the program's last buffers, and must come from `weights`."""

    def __init__(
        self,
        context: KernelContext,
        encoded: bytes,
        constants: Sequence[np.ndarray] = (),
        weights: Weights | None = None,
    ) -> None:
        self._weights = weights or Weights()
        starts = ffi.new("void *[]", [ffi.cast("void *", address(array)) for array in constants])
        bound = ffi.new("lite_constants *", (len(constants), starts, self._weights._handle))
        handle = ffi.new("lite_program **")
        check(lib.lite_program_load(context._handle, encoded, len(encoded), bound, handle))
        self._handle = ffi.gc(handle[0], lib.lite_program_free)

    @property
    def kernels(self) -> list[str]:
        names: list[str] = []
        while name := lib.lite_program_kernel(self._handle, len(names)):
            names.append(text(name))
        return names

    def scratch_bytes(self, threads: int) -> int:
        return int(lib.lite_program_scratch_bytes(self._handle, threads))

    def run(self, context: KernelContext, buffers: Sequence[Any], scratch: Any, size: int) -> None:
        check(lib.lite_program_run(context._handle, self._handle, buffers, scratch, size, ffi.NULL))

    def time(
        self, context: KernelContext, buffers: Sequence[Any], scratch: Any, size: int
    ) -> list[int]:
        """Runs, and returns each step's nanoseconds."""
        times = ffi.new("uint64_t[]", len(self.kernels))
        check(lib.lite_program_run(context._handle, self._handle, buffers, scratch, size, times))
        return list(times)
