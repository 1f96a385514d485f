"""Calls into the engine that copies one strided view into another."""

import numpy as np

from lite.core.arrays import allocate
from lite.core.context import KernelContext
from lite.core.native import address, check, ffi, lib, text

_from_buffer = ffi.from_buffer
_run = lib.lite_copy_run
_OVERLAP = lib.LITE_OVERLAP


class CopyPlan:
    """Copies between any arrays that have the strides of `source` and `destination`.

    The source is read in the order of `axes`. The destination's last axis may be longer than the
    source's; the rest of it is set to zero.
    """

    __slots__ = ("_axes", "_destination_pointer", "_plan", "_source_pointer", "kernel", "shape")

    def __init__(
        self,
        context: KernelContext,
        source: np.ndarray,
        destination: np.ndarray,
        axes: tuple[int, ...] | None = None,
    ) -> None:
        view = source.transpose(axes) if axes else source
        shape = ffi.new("size_t[]", view.shape)
        strides = [ffi.new("ptrdiff_t[]", array.strides) for array in (view, destination)]
        padding = destination.shape[-1] - view.shape[-1] if view.ndim else 0
        description = ffi.new("lite_copy_desc *", (view.ndim, shape, *strides, view.itemsize, padding))
        plan = ffi.new("lite_copy_plan **")
        check(lib.lite_copy_plan_create(context._handle, description, plan))
        self._plan = ffi.gc(plan[0], lib.lite_copy_plan_free)
        self._axes = axes
        # from_buffer is several times faster, but takes only contiguous arrays.
        self._source_pointer = _from_buffer if source.flags.c_contiguous else address
        self._destination_pointer = _from_buffer if destination.flags.c_contiguous else address
        self.shape: tuple[int, ...] = destination.shape
        self.kernel = text(lib.lite_copy_plan_kernel(self._plan))

    def run(self, context: KernelContext, source: np.ndarray, destination: np.ndarray) -> None:
        status = _run(
            context._handle,
            self._plan,
            self._source_pointer(source),
            self._destination_pointer(destination),
        )
        if status == _OVERLAP:
            temporary = allocate(self.shape, destination.dtype)
            CopyPlan(context, source, temporary, self._axes).run(context, source, temporary)
            copy_view(context, temporary, destination)
        elif status:
            check(status)


def copy_view(context: KernelContext, source: np.ndarray, destination: np.ndarray) -> None:
    """Plans and runs one copy."""
    CopyPlan(context, source, destination).run(context, source, destination)
