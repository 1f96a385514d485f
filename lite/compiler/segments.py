"""A run is a chain of segments: each a program, and then perhaps a node that runs on the host."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from lite.compiler.nodes import Node
from lite.compiler.passes import Passes
from lite.compiler.tasks import Task
from lite.program.program import Program


@dataclass(eq=False)
class Stage:
    """What is left to do, with the segments that begin it for the feeds seen so far."""

    task: Task | None
    wanted: tuple[str, ...]
    feeds: tuple[str, ...]
    """The values that a run has by then."""
    constants: dict[str, Any]
    """The model's, shared by all its stages."""
    known: dict[str, Any] = field(default_factory=dict)
    """The constants that earlier stages found for their shapes."""
    is_entry: bool = False
    """Whether a model's run starts here."""
    derives: bool = True
    """Whether feeds may join the key for the sake of values that are computed from them."""
    read: tuple[str, ...] = ()
    """The feeds whose shapes are in the key. It only grows, so a key's length identifies it."""
    keyed: tuple[str, ...] = ()
    """The feeds whose values are in the key."""
    segments: dict[Any, "Segment"] = field(default_factory=dict)

    @property
    def nodes(self) -> list[Node]:
        return list(self.task or ())

    def key(self, values: Mapping[str, Any]) -> tuple[Any, ...]:
        key: list[Any] = []
        for name in self.read:
            x = values[name]
            key.append((x.shape, x.dtype) if type(x) is np.ndarray else None)
        for name in self.keyed:
            x = values[name]
            key.append((name, x.tobytes() if type(x) is np.ndarray else None))
        return tuple(key)


@dataclass(eq=False)
class Segment:
    program: Program | None
    passes: Passes | None
    inputs: tuple[str, ...]
    outputs: dict[str, tuple[tuple[int, ...], np.dtype]]
    counters: dict[str, tuple[str, int]]
    """For each counted output, the output that holds its count, and the counted axis."""
    renamed: dict[str, str]
    """Values that are feeds under another name."""
    constants: dict[str, Any]
    """For the host node, and results that the program does not give."""
    host: Node | None
    captured: tuple[str, ...]
    """What the host node's graphs must be fed, as it is no constant of the model."""
    released: tuple[str, ...]
    """The values that a run can drop afterwards."""
    next: Stage | None
    keyed: frozenset[str]
    """The feeds whose values it was compiled for."""


class Lap(NamedTuple):
    """One run of a segment, with the nanoseconds of its program's steps and of its host node."""

    segment: Segment
    step_times: list[int]
    host_time: int
