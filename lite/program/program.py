"""A compiled graph: stretches of steps that C runs in one call, and host steps between them."""

import itertools
import threading
from collections.abc import Sequence
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from lite.core.arrays import allocate
from lite.core.context import KernelContext
from lite.core.errors import LiteValueError
from lite.core.executor import NativeProgram, pointer
from lite.core.graph import Buffer, Step, Tensor
from lite.program.encoding import encode, has_kernel
from lite.program.expressions import Value, assign
from lite.program.memory import ALIGNMENT, place
from lite.reference import steps as naive_steps

_KEPT_WORKSPACE_BYTES = 64 << 20
_thread = threading.local()


def _workspace(size: int) -> np.ndarray:
    """Aligned memory. Each thread keeps its own, as fresh pages cost more than many kernels."""
    kept: np.ndarray | None = getattr(_thread, "workspace", None)
    if kept is None or kept.size < size:
        memory = allocate([size + ALIGNMENT], np.uint8)
        kept = memory[-memory.ctypes.data % ALIGNMENT :]
        if size <= _KEPT_WORKSPACE_BYTES:
            _thread.workspace = kept
    return kept


def _can_stand_for(value: Value, output: Tensor, taken: set[Buffer]) -> bool:
    """Whether the value's buffer is laid out just as the output is, so that no copy is needed."""
    if not isinstance(value, Tensor) or value.buffer in taken or not value.buffer.writers:
        return False
    fills_buffer = value.buffer.size == value.size * value.dtype.itemsize == output.buffer.size
    axes = zip(value.shape, value.strides, output.strides, strict=True)
    return (
        fills_buffer and value.offset == output.offset and all(n == 1 or a == b for n, a, b in axes)
    )


def _steps_behind(tensors: Sequence[Tensor]) -> list[Step]:
    seen = {tensor.buffer for tensor in tensors}
    pending, steps = list(seen), []
    while pending:
        for step in pending.pop().writers:
            steps.append(step)
            pending += (fresh := {view.buffer for view in step.views} - seen)
            seen |= fresh
    return sorted(steps, key=lambda step: step.number)


class Program:
    """Computes `results` from arrays laid out as `inputs`, into arrays laid out as `outputs`.

    With `naive`, every step runs as its NumPy twin.
    """

    def __init__(
        self,
        context: KernelContext,
        inputs: Sequence[Tensor],
        results: Sequence[Value],
        outputs: Sequence[Tensor],
        *,
        naive: bool = False,
    ) -> None:
        self._arguments = list(inputs)
        for value, output in zip(results, outputs, strict=True):
            if _can_stand_for(value, output, {tensor.buffer for tensor in self._arguments}):
                assert isinstance(value, Tensor)
                self._arguments.append(replace(output, buffer=value.buffer))
            else:
                self._arguments.append(assign(output, value))
        self.steps = _steps_behind(self._arguments[len(inputs) :])

        used = dict.fromkeys(view.buffer for step in self.steps for view in step.views)
        constants = [buffer for buffer in used if buffer.constant is not None]
        self._constants: list[Any] = [buffer.constant for buffer in constants]
        external = [*(tensor.buffer for tensor in self._arguments), *constants]
        offsets, self.arena_bytes = place(self.steps, set(external))
        self._places = {buffer: (len(external), offset) for buffer, offset in offsets.items()}
        self._places |= {buffer: (number, 0) for number, buffer in enumerate(external)}
        self._offsets = [tensor.offset for tensor in self._arguments] + [0] * (len(constants) + 1)

        sizes = [*(buffer.size for buffer in external), self.arena_bytes]
        self._stretches: list[NativeProgram | Step] = []
        for in_c, group in itertools.groupby(
            self.steps, lambda step: not naive and has_kernel(step)
        ):
            steps = list(group)
            self._stretches += (
                [NativeProgram(context, encode(steps, self._places, sizes))] if in_c else steps
            )
        self._native = [part for part in self._stretches if isinstance(part, NativeProgram)]
        self._scratch_bytes: dict[int, int] = {}

    @property
    def host_steps(self) -> list[str]:
        return [part.kind for part in self._stretches if isinstance(part, Step)]

    @property
    def kernels(self) -> list[str]:
        return [name for part in self._native for name in part.kernels]

    def _run_on_host(self, step: Step, memories: Sequence[np.ndarray]) -> None:
        def array_of(view: Tensor) -> np.ndarray:
            number, offset = self._places[view.buffer]
            start = memories[number].__array_interface__["data"][0] - self._offsets[number]
            described = {"data": (start + offset + view.offset, False), "version": 3}
            described |= {"shape": view.shape, "strides": view.strides, "typestr": view.dtype.str}
            return np.asarray(SimpleNamespace(__array_interface__=described)).view(view.dtype)

        try:
            with np.errstate(all="ignore"):
                getattr(naive_steps, step.kind)(*map(array_of, step.views), *step.params)
        except (IndexError, ValueError) as error:
            raise LiteValueError(str(error)) from None

    def run(self, context: KernelContext, arrays: Sequence[np.ndarray]) -> None:
        """`arrays` are the inputs and then the outputs, with the strides that were compiled for."""
        threads = context.threads
        if (scratch_bytes := self._scratch_bytes.get(threads)) is None:
            sizes = (native.scratch_bytes(threads) for native in self._native)
            scratch_bytes = self._scratch_bytes[threads] = max(sizes, default=0)
        memories = [*arrays, *self._constants, _workspace(self.arena_bytes + scratch_bytes)]
        pointers = list(map(pointer, memories, self._offsets))
        for part in self._stretches:
            if isinstance(part, Step):
                self._run_on_host(part, memories)
            else:
                part.run(context, pointers, pointers[-1] + self.arena_bytes, scratch_bytes)
