"""Steps with their places in memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lite.core.graph import Buffer, Step, Tensor
from lite.program.encoding import PIPE, Places
from lite.program.memory import live_bytes, place
from lite.program.pipelines import piped_buffers


@dataclass(frozen=True)
class Plan:
    """Its memories are the arguments, the arena and the constants."""

    steps: Sequence[Step]
    places: Places
    arguments: Sequence[Buffer]
    arena_bytes: int
    constants: Sequence[Buffer] = ()

    @classmethod
    def of(
        cls, steps: Sequence[Step], arguments: Sequence[Buffer], *, pipes: bool = False
    ) -> "Plan":
        used = dict.fromkeys(view.buffer for step in steps for view in step.views.values())
        constants = [buffer for buffer in used if buffer.constant is not None]
        external = {*arguments, *constants}
        piped = piped_buffers(steps, external) if pipes else set()
        offsets, arena_bytes = place(steps, external, piped)
        arena = len(arguments)
        places = {buffer: (arena, offset) for buffer, offset in offsets.items()}
        places |= dict.fromkeys(piped, (PIPE, 0))
        places |= {buffer: (number, 0) for number, buffer in enumerate(arguments)}
        places |= {buffer: (number, 0) for number, buffer in enumerate(constants, arena + 1)}
        return cls(steps, places, arguments, arena_bytes, constants)

    @property
    def memory_sizes(self) -> list[int]:
        return [
            *(x.size for x in self.arguments),
            self.arena_bytes,
            *(x.size for x in self.constants),
        ]

    @property
    def live_bytes(self) -> int:
        """For fixed lengths: the most that is in use at once, which no arena can be less than."""
        piped = {buffer for buffer in self.places if self.is_piped(buffer)}
        return max(live_bytes(self.steps, {*self.arguments, *self.constants}, piped))

    def is_piped(self, buffer: Buffer) -> bool:
        return self.places[buffer][0] == PIPE

    def arrays_of(self, step: Step, memories: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
        """The elements of each of its views, given the bytes of the arguments and the arena.

        A piped view gets a new array.
        """
        arrays = {}
        for name, view in step.views.items():
            array = np.empty(view.shape, view.dtype) if self.is_piped(view.buffer) else view.value
            if array is None:
                memory, offset = self.places[view.buffer]
                array = view.within(memories[memory][offset:])
            arrays[name] = array
        return arrays

    def at(self, value_of: Callable[[int], int]) -> "Plan":
        """With numbers for its open lengths."""
        buffers = {
            x: replace(x, size=value_of(x.size), shape=tuple(map(value_of, x.shape)), writers=[])
            for x in self.places
        }

        def fixed(x: Any) -> Any:
            if isinstance(x, Tensor):
                return Tensor(buffers[x.buffer], x.dtype, *fixed((x.shape, x.strides, x.offset)))
            if isinstance(x, dict):
                return {name: fixed(item) for name, item in x.items()}
            if isinstance(x, list | tuple):
                return getattr(type(x), "_make", type(x))(map(fixed, x))
            return value_of(x)

        return Plan(
            [replace(x, views=fixed(x.views), params=fixed(x.params)) for x in self.steps],
            {buffers[x]: fixed(where) for x, where in self.places.items()},
            [buffers[x] for x in self.arguments],
            value_of(self.arena_bytes),
            [buffers[x] for x in self.constants],
        )
