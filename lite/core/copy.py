"""Calls into the engine that copies one strided view into another."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from lite.core.arrays import allocate
from lite.core.context import KernelContext, default_context, remember
from lite.core.native import address, check, ffi, lib, text

_Permute = TypeVar("_Permute", bound=Callable[..., Any])

# Bound once, as each attribute lookup is a measurable part of a small permute.
_ndarray = np.ndarray
_empty = np.empty
_BYTES = ffi.typeof("char[]")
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
        description = ffi.new(
            "lite_copy_desc *", (view.ndim, shape, *strides, view.itemsize, padding)
        )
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
            cached_plan(context, source, temporary, self._axes).run(context, source, temporary)
            copy_view(context, temporary, destination)
        elif status:
            check(status)


def cached_plan(
    context: KernelContext,
    source: np.ndarray,
    destination: np.ndarray,
    axes: tuple[int, ...] | None = None,
) -> CopyPlan:
    key: tuple[Any, ...] = (source.shape, source.dtype, axes)
    if axes is None or not (source.flags.c_contiguous and destination.flags.c_contiguous):
        key += (source.strides, destination.shape, destination.strides)
    plan: CopyPlan | None = context._plans.get(key)
    if plan is None:
        remember(context, key, plan := CopyPlan(context, source, destination, axes))
    return plan


def copy_view(context: KernelContext, source: np.ndarray, destination: np.ndarray) -> None:
    cached_plan(context, source, destination).run(context, source, destination)


def with_shortcut(permute: _Permute) -> _Permute:
    """Lets contiguous arrays like ones already planned skip `permute` and its checks.

    Anything else, bad arguments included, falls through with nothing written.
    """
    default: Any = None

    def shortcut(x: Any, axes: Any, *, out: Any = None, ctx: Any = None) -> Any:
        nonlocal default
        context = ctx
        if context is None:
            context = default = default or default_context()
        if type(x) is not _ndarray:
            return permute(x, axes, out=out, ctx=ctx)
        try:
            dtype = x.dtype
            plan = context._plans[x.shape, dtype, tuple(axes) if type(axes) is list else axes]
            if out is None:
                result = _empty(plan.shape, dtype)
                status = _run(context._handle, plan._plan, _from_buffer(x), _from_buffer(result))
            elif type(out) is _ndarray and out.shape == plan.shape and out.dtype is dtype:
                result, writable = out, _from_buffer(_BYTES, out, True)
                status = _run(context._handle, plan._plan, _from_buffer(x), writable)
            else:
                status = None
        except (AttributeError, KeyError, MemoryError, TypeError, ValueError):
            status = None
        if status == 0:
            return result
        if status is None or status == _OVERLAP:
            return permute(x, axes, out=out, ctx=ctx)
        check(status)
        return result

    return cast(_Permute, functools.update_wrapper(shortcut, permute))
