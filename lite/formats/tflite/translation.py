"""Spells one TFLite operator. Quantised ones go through floats, which `rewrite` then removes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from tflite import ActivationFunctionType as Activation

from lite.compiler.nodes import Graph, Node, Port
from lite.compiler.rules import Rule
from lite.core.errors import LiteValueError
from lite.formats.tflite.schema import Operator, Tensor
from lite.operators.element_types import ElementType
from lite.operators.speller import Input, Names, Speller, without_constants
from lite.ops.checks import require
from lite.ops.quantized import Grid

if TYPE_CHECKING:
    from lite.formats.tflite.subgraphs import Importer

_CLAMPS = {Activation.RELU6: (0, 6), Activation.RELU_N1_TO_1: (-1, 1)}
_CURVES = {Activation.RELU: "Relu", Activation.TANH: "Tanh"}


def activated(t: Speller, x: str, activation: int) -> str:
    if activation in _CLAMPS:
        return t.add("Clip", x, *map(np.float32, _CLAMPS[activation]))
    if activation in _CURVES:
        return t.add(_CURVES[activation], x)
    require(activation == Activation.NONE, f"the activation {activation} is unsupported")
    return x


def graph_of(nodes: Sequence[Node], inputs: Sequence[str], outputs: Sequence[str]) -> Graph:
    """For a branch or a loop's body."""
    others, constants = without_constants(nodes)
    ports = (tuple(Port(name, None, None) for name in names) for names in (inputs, outputs))
    return Graph(others, next(ports), next(ports), constants)


class Translation(Speller):
    def __init__(self, importer: "Importer", operator: Operator, outputs: Names) -> None:
        super().__init__(outputs[0], outputs)
        self.importer, self.operator = importer, operator
        self.updates: dict[str, str] = {}
        """The next value of each variable tensor among the inputs."""

    def declared(self, x: str) -> Tensor:
        """What the file says of an input or output, or of what `real` made of one."""
        require(x, "it lacks an input")
        return self.importer.declared[x]

    def dtype(self, x: str) -> np.dtype:
        tensor = self.declared(x)
        if tensor.dtype is None:
            raise LiteValueError(f"{x!r} must hold numbers, not {tensor.type}")
        return tensor.dtype

    def rank(self, x: str) -> int:
        return len(self.declared(x).shape)

    def fixed_shape(self, x: str, rank: int) -> tuple[int, ...]:
        shape = self.declared(x).shape
        lengths = tuple(n for n in shape if n)
        require(len(lengths) == len(shape) == rank, f"{x!r} needs {rank} fixed axes, not {shape}")
        return lengths

    def operands(self, x: str, operator: str) -> Names:
        """Its inputs, if that operator gives x and has no activation. What `real` made has none."""
        writer, inputs = self.importer.writers.get(x, (None, ()))
        is_plain = writer and not writer.options.get("fused_activation_function") and all(inputs)
        return inputs if writer and is_plain and writer.name == operator else ()

    def known(self, x: str) -> list[int] | None:
        """The integers in a constant."""
        value = self.declared(x).value
        return None if value is None else list(map(int, value.ravel()))

    def constant(self, x: str) -> list[int]:
        if (values := self.known(x)) is None:
            raise LiteValueError(f"{x!r} must be a constant")
        return values

    def integer(self, x: str) -> int:
        values = self.constant(x)
        require(len(values) == 1, f"{x!r} must be one number, not {len(values)}")
        return values[0]

    def listed(self, x: str) -> Input:
        """As an int64 vector."""
        known = self.known(x)
        return self.cast(self.add("Reshape", x, [-1]), np.int64) if known is None else known

    def like(self, number: Any, x: str) -> np.ndarray:
        return np.asarray(number).astype(self.dtype(x))

    def zero(self, x: str) -> np.ndarray:
        """The stored number that stands for 0."""
        grid = self.declared(x).grid
        return self.like(grid.zero.flat[0] if grid else 0, x)

    def cast(self, x: str, dtype: Any = None) -> str:
        """By default to the dtype of the first output."""
        to = self.dtype(self.outputs[0]) if dtype is None else np.dtype(dtype)
        return self.add("Cast", x, to=ElementType[to.name])

    def transposed(self, x: str, order: Sequence[int] | None) -> str:
        return self.add("Transpose", x, perm=list(order)) if order else x

    def add_own(self, rule: Rule, *inputs: Input, count: int = 1, **attributes: Any) -> Names:
        """For what the shared operators have no word for."""
        return self.add_node(self.operator.name, inputs, attributes, count, rule)

    def is_quantized(self, x: str) -> bool:
        """Wider integers with a scale are biases, or else indices that were given one."""
        return bool(x and self.declared(x).grid) and self.dtype(x).itemsize <= 2

    def dequantized(self, x: Input, grid: Grid, axis: int = 0, block_size: int = 0) -> str:
        return self.add("DequantizeLinear", x, *grid, axis=axis, block_size=block_size)

    def real(self, x: str, order: Sequence[int] | None = None) -> str:
        """The numbers that an input stands for, with its axes in this order."""
        tensor, moved = self.declared(x), self.transposed(x, order)
        if not tensor.grid or not self.is_quantized(x):
            return moved
        require(not (order and tensor.block_size), f"{x!r} cannot have scales in blocks here")
        axis = tensor.grid_axis
        floats = self.dequantized(
            moved, tensor.grid, order.index(axis) if order else axis, tensor.block_size
        )
        self.importer.declared[floats] = Tensor(floats, "FLOAT32", tensor.shape)
        return floats

    def stored(self, floats: str, like: str) -> str:
        """The inverse of `real`."""
        tensor = self.declared(like)
        if not tensor.grid or not self.is_quantized(like):
            return floats
        return self.add("QuantizeLinear", floats, *tensor.grid, axis=tensor.grid_axis)

    def result(self, x: str, number: int = 0) -> str:
        """Behind the fused activation, and as that output is stored."""
        activation = self.operator.options.get("fused_activation_function", Activation.NONE)
        return self.stored(activated(self, x, activation), self.outputs[number])

    def keeps_grid(self, *inputs: str) -> bool:
        """Whether these are stored as the first output is."""
        grids = [self.declared(x).grid for x in (self.outputs[0], *inputs)]
        return all(not grid or not grids[0] or grid.matches(grids[0]) for grid in grids)

    def update(self, variable: str, floats: str) -> None:
        tensor = self.declared(variable)
        name = self.updates[variable] = self.add("Identity", self.stored(floats, variable))
        self.importer.declared[name] = replace(tensor, value=None)

    def inline(self, nodes: Sequence[Node], results: Names) -> Names:
        """The results get names of their own, as graphs among the nodes may capture them."""
        self._nodes += nodes
        return tuple(self.add("Identity", name) for name in results)

    def body(self, spell: Callable[..., Names], inputs: int, outputs: int) -> Graph:
        """The graph that a function of a Speller and the inputs' names spells."""
        names = [self.importer.fresh(f"{self.name}/body") for _ in range(inputs + outputs)]
        inner = Speller(self.name, tuple(names[inputs:]))
        nodes = inner.finished(spell(inner, *names[:inputs]))
        return graph_of(nodes, names[:inputs], names[inputs:])
