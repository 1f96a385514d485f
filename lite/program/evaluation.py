"""Runs steps in NumPy, without a program: for host steps, and to fold constants."""

from collections.abc import Mapping, Sequence

import numpy as np

from lite.core.arrays import allocate
from lite.core.errors import LiteValueError
from lite.core.graph import Buffer, Step, Tensor, steps_behind
from lite.core.lengths import is_zero
from lite.reference import twin


def run_twin(step: Step, arrays: Mapping[str, np.ndarray]) -> None:
    """`arrays` has the elements of each of its views."""
    try:
        with np.errstate(all="ignore"):
            twin(step.kind)(**arrays, **step.params)
    except (IndexError, ValueError) as error:
        raise LiteValueError(str(error)) from None


def evaluate(tensor: Tensor, given: Mapping[Buffer, np.ndarray]) -> np.ndarray:
    """The elements of a tensor that depends only on constants and on the `given` buffers."""
    memories = dict(given)

    def array_of(view: Tensor) -> np.ndarray:
        if (constant := view.value) is not None:
            return constant
        if view.buffer not in memories:
            memories[view.buffer] = allocate([view.buffer.size], np.uint8)
        return view.within(memories[view.buffer])

    for step in steps_behind([tensor]):
        run_twin(step, {name: array_of(view) for name, view in step.views.items()})
    return array_of(tensor)


def _depends_on_constants(buffer: Buffer) -> bool:
    """Or on its own earlier parts."""
    if any(writer.contract.draws for writer in buffer.writers):
        return False
    sources = (view.buffer for writer in buffer.writers for view in writer.sources)
    are_constant = all(x.constant is not None or x is buffer or is_zero(x.size) for x in sources)
    return are_constant and not any(writer.is_open for writer in buffer.writers)


def fold(steps: Sequence[Step]) -> list[Step]:
    """Makes constants of the buffers that depend on nothing else, and returns the other steps."""
    for step in steps:
        buffers = [view.buffer for view in step.results]
        if all(x.writers and x.writers[-1] is step and _depends_on_constants(x) for x in buffers):
            memories = {buffer: allocate([buffer.size], np.uint8) for buffer in buffers}
            evaluate(step.result, memories)
            for buffer, memory in memories.items():
                buffer.constant, buffer.writers = memory, []
    return [step for step in steps if step.result.buffer.constant is None]
