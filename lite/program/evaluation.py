"""Runs steps in NumPy, without a program: for host steps, and to fold constants."""

from collections.abc import Mapping, Sequence

import numpy as np

from lite.core.arrays import allocate
from lite.core.errors import LiteValueError
from lite.core.graph import Buffer, Step, Tensor, steps_behind
from lite.reference import twin


def run_twin(step: Step, arrays: Sequence[np.ndarray]) -> None:
    try:
        with np.errstate(all="ignore"):
            twin(step.kind)(*arrays, *step.params)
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
        run_twin(step, list(map(array_of, step.views)))
    return array_of(tensor)


def fold(steps: Sequence[Step]) -> list[Step]:
    """Makes constants of the buffers that depend on nothing else, and returns the other steps."""
    for step in steps:
        buffer = step.views[0].buffer
        if buffer.writers and buffer.writers[-1] is step:
            sources = (view.buffer for writer in buffer.writers for view in writer.views[1:])
            if all(
                source.constant is not None or source is buffer or not source.size
                for source in sources
            ):
                memory = allocate([buffer.size], np.uint8)
                evaluate(step.views[0], {buffer: memory})
                buffer.constant, buffer.writers = memory, []
    return [step for step in steps if step.views[0].buffer.constant is None]
