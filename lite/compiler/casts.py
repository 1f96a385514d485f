"""Lets float32 arithmetic do the casts before and after it, a tile at a time."""

import numpy as np

from lite.compiler.chains import is_fp32_arithmetic
from lite.compiler.flow import Flow
from lite.compiler.views import Relocation, transposes
from lite.core.graph import Step, Tensor
from lite.program.encoding import has_kernel


def _is_absorbable(step: Step) -> bool:
    dtypes = [view.dtype for view in step.views.values()]
    is_cast = step.kind == "cast" and np.float32 in dtypes and np.float64 not in dtypes
    return is_cast and has_kernel(step)


def _absorb(flow: Flow, step: Step, cast: Step, inner: Tensor, outer: Tensor) -> None:
    """Puts the cast's `outer` side in the place of its `inner` one, if all views can move."""
    relocation = Relocation(inner, outer)
    moved = {name: relocation(x) for name, x in step.views.items() if x.buffer is inner.buffer}
    if all(moved.values()) and not transposes(cast.result, cast.input):
        flow.rewire(step, step.views | {name: view for name, view in moved.items() if view})
        flow.absorb(step, [cast])


def _absorb_cast_before(flow: Flow, step: Step, view: Tensor) -> None:
    cast = flow.only_writer(view.buffer)
    is_read_once = len(flow.readers[view.buffer]) == 1 and not view.repeats
    if cast and _is_absorbable(cast) and is_read_once and view.dtype == np.float32:
        _absorb(flow, step, cast, inner=cast.result, outer=cast.input)


def _absorb_cast_after(flow: Flow, step: Step) -> None:
    result = step.result
    if flow.only_writer(result.buffer) is not step or len(flow.readers[result.buffer]) != 1:
        return
    (cast,) = flow.readers[result.buffer]
    is_of_floats = result.dtype == cast.input.dtype == np.float32
    if _is_absorbable(cast) and is_of_floats and cast.input.fills_buffer:
        _absorb(flow, step, cast, inner=cast.input, outer=cast.result)


def absorb_casts(flow: Flow) -> None:
    for step in flow.steps():
        if flow.has(step) and is_fp32_arithmetic(step) and has_kernel(step):
            for view in step.sources:
                _absorb_cast_before(flow, step, view)
            _absorb_cast_after(flow, step)
