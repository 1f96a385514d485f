"""State: variable tensors, and the resources that VAR_HANDLE names.

Each is an input with a default, and has a new name after every assignment.
"""

import contextlib
import dataclasses
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from lite.compiler.nodes import Node
from lite.compiler.rules import IDENTITY
from lite.compiler.tracer import require_bearable
from lite.formats.tflite.schema import Operator, Tensor
from lite.operators.speller import Names, Speller
from lite.ops.checks import require

if TYPE_CHECKING:
    from lite.formats.tflite.subgraphs import Importer

STATEMENTS = ("VAR_HANDLE", "READ_VARIABLE", "ASSIGN_VARIABLE", "CALL_ONCE")


def _zeros(tensor: Tensor) -> np.ndarray:
    require(tensor.dtype is not None, f"the variable {tensor.name!r} must hold numbers")
    shape = [1 if n is None else n for n in tensor.shape]
    require_bearable(shape, np.dtype(tensor.dtype))
    zero = tensor.grid.zero.flat[0] if tensor.grid else 0
    return np.broadcast_to(np.array(zero, tensor.dtype), shape)


class Variables:
    def __init__(self, importer: "Importer") -> None:
        self._importer, self._is_conditional, self._is_initialising = importer, False, False
        self.initial: dict[str, np.ndarray] = {}
        self.origins: dict[str, str] = {}
        """For the latest value of each variable, the name of its first."""
        self.handles: dict[str, str] = {}
        self._resources: dict[str, str] = {}
        """The latest value of each, by the name that handles hold."""

    @contextlib.contextmanager
    def read_only(self) -> Iterator[None]:
        """For the subgraphs of a branch or a loop."""
        before, self._is_conditional = self._is_conditional, True
        yield
        self._is_conditional = before

    def add(self, tensor: Tensor) -> str:
        name = self._importer.declare(dataclasses.replace(tensor, value=None))
        self.initial[name] = _zeros(tensor) if tensor.value is None else tensor.value
        self.origins[name] = name
        return name

    def replace(self, old: str, new: str) -> str:
        require(not self._is_conditional, "a variable cannot change inside a branch or a loop")
        self.origins[new] = self.origins.pop(old)
        return new

    def _resource(self, handle: str, like: Tensor) -> str:
        """One that has had no value starts as `like`."""
        require(handle in self.handles, f"{handle!r} does not come from a VAR_HANDLE")
        if (key := self.handles[handle]) not in self._resources:
            self._resources[key] = self.add(dataclasses.replace(like, name=key))
        return key

    def _assign(self, handle: str, value: str) -> list[Node]:
        tensor = self._importer.declared[value]
        if self._is_initialising:
            require(tensor.value is not None, "a variable must start as a constant")
            self._resource(handle, tensor)
            return []
        key = self._resource(handle, dataclasses.replace(tensor, value=None))
        name = self._importer.fresh(f"{key}/next")
        self._resources[key] = self.replace(self._resources[key], name)
        return [Node(name, "Identity", IDENTITY, (value,), (name,))]

    def carried(self, nodes: list[Node]) -> tuple[list[Node], dict[str, str]]:
        """The nodes, and the next value of each state.

        A .lite file starts its states from zeros, so integers are carried XOR their first value.
        """
        state = {}
        for last, first in self.origins.items():
            start = self.initial[first]
            if last != first and start.dtype.kind in "iu" and start.any():
                opening, closing = Speller(first, (first,)), Speller(last, (f"{last}/flipped",))
                tensor = dataclasses.replace(self._importer.declared[first], grid=None)
                del self.initial[first]
                first = self._importer.declare(tensor)
                self.initial[first] = np.zeros_like(start)
                nodes = opening.finished((opening.add("BitwiseXor", first, start),)) + nodes
                nodes += closing.finished((closing.add("BitwiseXor", last, start),))
                [last] = closing.outputs
            if last != first:
                state[last] = first
        return nodes, state

    def execute(self, operator: Operator, inputs: Names, outputs: Names) -> list[Node]:
        require(all(inputs), "it lacks an input")
        options = operator.options
        if operator.name == "ASSIGN_VARIABLE":
            handle, value = inputs
            return self._assign(handle, value)
        if operator.name == "CALL_ONCE":
            self._is_initialising = True
            self._importer.spell(options.get("init_subgraph_index", 0), ())
            self._is_initialising = False
            return []
        [name] = outputs
        if operator.name == "VAR_HANDLE":
            parts = options.get("container"), options.get("shared_name")
            self.handles[name] = "/".join(filter(None, parts)) or "variable"
            return []
        [handle] = inputs
        latest = self._resources[self._resource(handle, self._importer.declared[name])]
        return [Node(name, "Identity", IDENTITY, (latest,), outputs)]
