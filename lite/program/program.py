"""Steps with their places in memory, loaded into C. NumPy runs those that C has no kernel for."""

import itertools
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from lite.core.arrays import allocate
from lite.core.context import KernelContext
from lite.core.executor import Weights, arena_of, bytes_at, load_program, pointer
from lite.core.float_mode import standard_floats
from lite.core.graph import Buffer, Step, Tensor, steps_behind
from lite.program.encoding import Places, encode, has_kernel
from lite.program.evaluation import run_twin
from lite.program.expressions import Value, assign
from lite.program.memory import place


def _can_stand_for(value: Value, output: Tensor, taken: set[Buffer]) -> bool:
    """Whether the value's buffer is laid out just as the output is, so that no copy is needed."""
    if not isinstance(value, Tensor) or value.buffer in taken or not value.buffer.writers:
        return False
    fills_buffer = value.buffer.size == value.size * value.dtype.itemsize == output.buffer.size
    lies_alike = (value.offset, value.taken_strides) == (output.offset, output.taken_strides)
    return fills_buffer and lies_alike


def _schedule(steps: Sequence[Step], naive: bool) -> tuple[list[Step], list[range | Step]]:
    """The steps that C runs; and in order, ranges of those and the host steps between them."""

    def runs_in_c(step: Step) -> bool:
        return step.contract.draws or (not naive and has_kernel(step))

    in_c: list[Step] = []
    order: list[range | Step] = []
    for is_native, group in itertools.groupby(steps, runs_in_c):
        if is_native:
            first = len(in_c)
            in_c += group
            order.append(range(first, len(in_c)))
        else:
            order += group
    return in_c, order


def arrays_of(step: Step, places: Places, memories: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
    """The elements of each of its views, given the bytes of each memory."""
    arrays = {}
    for name, view in step.views.items():
        if (array := view.value) is None:
            memory, offset = places[view.buffer]
            array = view.within(memories[memory][offset:])
        arrays[name] = array
    return arrays


Optimiser = Callable[[Sequence[Tensor], Sequence[Tensor]], list[Step]]
"""Given a program's inputs and outputs, returns the steps that are to compute the outputs."""


class Program:
    """Computes `results` from arrays laid out as `inputs`, into arrays laid out as `outputs`.

    By default the outputs are dense. With `naive`, every step runs as its NumPy twin.
    """

    def __init__(
        self,
        context: KernelContext,
        inputs: Sequence[Tensor],
        results: Sequence[Value],
        outputs: Sequence[Tensor] = (),
        *,
        naive: bool = False,
        optimise: Optimiser | None = None,
        weights: Weights | None = None,
    ) -> None:
        self.results = [(value.shape, value.dtype) for value in results]
        outputs = outputs or [Tensor.empty(*result) for result in self.results]
        arguments = list(inputs)
        for value, output in zip(results, outputs, strict=True):
            if not optimise and _can_stand_for(value, output, {x.buffer for x in arguments}):
                assert isinstance(value, Tensor)
                arguments.append(replace(output, buffer=value.buffer))
            else:
                arguments.append(assign(output, value))
        written = arguments[len(inputs) :]
        self.steps = optimise(inputs, written) if optimise else steps_behind(written)
        self._offsets = [tensor.offset for tensor in arguments]

        used = dict.fromkeys(view.buffer for step in self.steps for view in step.views.values())
        constants = [buffer for buffer in used if buffer.constant is not None]
        weights = weights or Weights()
        self.constants = [weights.intern(buffer) for buffer in constants]
        given = [tensor.buffer for tensor in arguments]
        offsets, self.arena_bytes, self.live_bytes = place(self.steps, {*given, *constants})
        # The memories are the arguments, the arena and the constants.
        arena = len(given)
        self.places = {buffer: (arena, offset) for buffer, offset in offsets.items()}
        self.places |= {buffer: (number, 0) for number, buffer in enumerate(given)}
        self.places |= {buffer: (number, 0) for number, buffer in enumerate(constants, arena + 1)}
        self._memory_sizes = [*(b.size for b in given), self.arena_bytes]

        in_c, self._schedule = _schedule(self.steps, naive)
        self.host_steps = [step.kind for step in self._schedule if isinstance(step, Step)]
        encoded = encode(in_c, self.places, self._memory_sizes + [b.size for b in constants])
        self.native = load_program(context, encoded, len(inputs), self.constants, weights)

    @property
    def step_kernels(self) -> list[str]:
        """For each step, its kernel or "host"."""
        kernels, names = self.native.kernels, []
        for work in self._schedule:
            names += kernels[work.start : work.stop] if isinstance(work, range) else ["host"]
        return names

    def run_to_new(
        self, inputs: list[np.ndarray], times: list[int] | None = None
    ) -> list[np.ndarray]:
        """For dense outputs."""
        results = [allocate(*result) for result in self.results]
        self.run(inputs + results, times)
        return results

    def run(self, arrays: Sequence[np.ndarray], times: list[int] | None = None) -> None:
        """`arrays` are the inputs and then the outputs, with the strides that were compiled for.

        Each step's nanoseconds are appended to `times`.
        """
        pointers = list(map(pointer, arrays, self._offsets))
        if not self.host_steps:
            self.native.run(pointers, times)
            return
        instance = self.native.take_instance()
        memories = list(map(bytes_at, [*pointers, arena_of(instance)], self._memory_sizes))
        for work in self._schedule:
            if isinstance(work, range):
                self.native.run_steps(instance, pointers, work, times)
            else:
                start = time.perf_counter_ns()
                with standard_floats():
                    run_twin(work, arrays_of(work, self.places, memories))
                if times is not None:
                    times.append(time.perf_counter_ns() - start)
        self.native.give_back(instance)
