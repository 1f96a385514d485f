"""A plan for fixed lengths, loaded into C. NumPy runs the steps that C has no kernel for."""

import itertools
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lite.core.context import KernelContext
from lite.core.executor import (
    NativeProgram,
    Weights,
    arena_of,
    bytes_at,
    give_back,
    pointer,
    take_workspace,
)
from lite.core.float_mode import standard_floats
from lite.core.graph import Buffer, Step, Tensor, steps_behind
from lite.program.encoding import has_kernel, packed, program_words
from lite.program.evaluation import run_twin
from lite.program.expressions import Value, assign
from lite.program.plan import Plan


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


class Program:
    """With `naive`, every step runs as its NumPy twin. `offsets` are those of the arguments."""

    def __init__(
        self,
        context: KernelContext,
        plan: Plan,
        offsets: Sequence[int],
        *,
        naive: bool = False,
        weights: Weights | None = None,
    ) -> None:
        self.plan, self._offsets = plan, offsets
        in_c, self._schedule = _schedule(plan.steps, naive)
        self._native_steps = range(len(in_c))
        self.host_steps = [step.kind for step in self._schedule if isinstance(step, Step)]
        weights = weights or Weights()
        encoded = packed(*program_words(in_c, plan.places, plan.memory_sizes))
        constants = list(map(weights.intern, plan.constants))
        self.native = NativeProgram(context, encoded, constants, weights)

    @classmethod
    def computing(
        cls,
        context: KernelContext,
        inputs: Sequence[Tensor],
        results: Sequence[Value],
        outputs: Sequence[Tensor] = (),
        **options: Any,
    ) -> "Program":
        """From arrays laid out as `inputs`, into arrays laid out as `outputs` or else dense."""
        outputs = outputs or [Tensor.empty(value.shape, value.dtype) for value in results]
        arguments = list(inputs)
        for value, output in zip(results, outputs, strict=True):
            if _can_stand_for(value, output, {x.buffer for x in arguments}):
                assert isinstance(value, Tensor)
                arguments.append(replace(output, buffer=value.buffer))
            else:
                arguments.append(assign(output, value))
        plan = Plan.of(steps_behind(arguments[len(inputs) :]), [x.buffer for x in arguments])
        return cls(context, plan, [x.offset for x in arguments], **options)

    @property
    def step_kernels(self) -> list[str]:
        """For each step, its kernel or "host"."""
        kernels, names = self.native.kernels, []
        for work in self._schedule:
            names += kernels[work.start : work.stop] if isinstance(work, range) else ["host"]
        return names

    def run(self, arrays: Sequence[np.ndarray], times: list[int] | None = None) -> None:
        """`arrays` are the inputs and then the outputs, with the strides that were compiled for.

        Each step's nanoseconds are appended to `times`.
        """
        pointers, workspace = list(map(pointer, arrays, self._offsets)), take_workspace()
        if not self.host_steps:
            self.native.run_steps(workspace, pointers, self._native_steps, times)
            give_back(workspace)
            return
        self.native.run_steps(workspace, pointers, range(0), None)  # which sizes the arena
        memories = list(map(bytes_at, [*pointers, arena_of(workspace)], self.plan.memory_sizes))
        for work in self._schedule:
            if isinstance(work, range):
                self.native.run_steps(workspace, pointers, work, times)
            else:
                start = time.perf_counter_ns()
                with standard_floats():
                    run_twin(work, self.plan.arrays_of(work, memories))
                if times is not None:
                    times.append(time.perf_counter_ns() - start)
        give_back(workspace)
