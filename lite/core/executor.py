"""Loads encoded programs into C and runs them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lite.core.context import KernelContext
from lite.core.native import address, check, ffi, lib, text

MAGIC: int = lib.LITE_PROGRAM_MAGIC
MAX_RANK: int = lib.LITE_STEP_MAX_RANK
MAX_VIEWS: int = lib.LITE_STEP_MAX_VIEWS
MAX_INSTRUCTIONS: int = lib.LITE_STEP_MAX_INSTRUCTIONS


def code(family: str, name: str) -> int:
    """The value of one of the header's enumerators, such as LITE_OP_ADD."""
    return int(getattr(lib, f"LITE_{family}_{name}".upper()))


def pointer(array: np.ndarray, offset: int = 0) -> Any:
    """`offset` bytes before the array's first element."""
    if not offset and array.flags.c_contiguous:
        return ffi.from_buffer(array)
    return ffi.cast("char *", address(array)) - offset


def run_empty_loops(context: KernelContext, count: int) -> None:
    check(lib.lite_context_run_empty_loops(context._handle, count))


class NativeProgram:
    def __init__(self, context: KernelContext, encoded: bytes) -> None:
        handle = ffi.new("lite_program **")
        check(lib.lite_program_load(context._handle, encoded, len(encoded), handle))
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
        check(lib.lite_program_run(context._handle, self._handle, buffers, scratch, size))
