"""An operator's program for one set of shapes and strides, and where it may write."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lite.core.arrays import allocate, as_destination
from lite.core.context import KernelContext
from lite.core.errors import LiteValueError
from lite.core.graph import Step, Tensor
from lite.program.expressions import Value
from lite.program.program import Program


def _works_in_place(steps: Sequence[Step], inputs: Sequence[Tensor]) -> bool:
    """Whether each element of the result needs only the inputs' elements at the same place."""
    if len(steps) != 1 or not steps[0].contract.works_in_place:
        return False
    result, views = steps[0].result, steps[0].sources
    whole = {x.buffer: (x.offset, x.broadcast(result.shape).strides) for x in inputs}
    return all(whole.get(view.buffer) in (None, (view.offset, view.strides)) for view in views)


def _same_view(a: np.ndarray, b: np.ndarray) -> bool:
    return a is b or a.__array_interface__ == b.__array_interface__


class Compiled:
    """`outs` gives the strides of the results, which are otherwise contiguous."""

    def __init__(
        self,
        context: KernelContext,
        inputs: Sequence[Tensor],
        lowered: Value | Sequence[Value],
        outs: Sequence[np.ndarray] = (),
        naive: bool = False,
    ) -> None:
        values = list(lowered) if isinstance(lowered, Sequence) else [lowered]
        self.collection: Any = type(lowered) if isinstance(lowered, Sequence) else None
        self.program = Program.computing(
            context, inputs, values, list(map(Tensor.like, outs)), naive=naive
        )
        self.results = [(value.shape, value.dtype) for value in values]
        self._in_place = _works_in_place(self.program.plan.steps, inputs)

    def run_to_new(self, inputs: list[np.ndarray]) -> list[np.ndarray]:
        results = [allocate(*result) for result in self.results]
        self.program.run(inputs + results)
        return results

    def destinations(self, out: Any) -> list[np.ndarray]:
        outs = out if self.collection else [out]
        if not isinstance(outs, list | tuple) or len(outs) != len(self.results):
            raise LiteValueError(f"out must be a list of {len(self.results)} arrays")
        arrays = [as_destination(x, *result) for x, result in zip(outs, self.results, strict=True)]
        for x in arrays:
            if 0 in x.strides and x.size and 0 in x.squeeze().strides:
                raise LiteValueError("out is broadcast: one of its axes has stride 0")
        return arrays

    def may_write(self, out: np.ndarray, inputs: list[np.ndarray]) -> bool:
        """Whether the program can write there directly, with no temporary."""
        for x in inputs:
            if np.may_share_memory(out, x) and not (self._in_place and _same_view(out, x)):
                return False
        return bool(out.flags.aligned)
