"""Operators that exporters spell out, and that have a kernel of their own."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from lite.compiler.nodes import Node
from lite.compiler.rules import Rule
from lite.core.graph import Tensor
from lite.ops import reductions
from lite.ops.checks import as_axes
from lite.program.expressions import apply


def layer_norm(
    x: Tensor,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    *,
    axes: list[int],
    epsilon: float,
) -> Any:
    listed = as_axes(axes, x.ndim)
    order = [axis for axis in range(x.ndim) if axis not in listed] + listed
    rows = x.transpose(*order)
    shape = rows.shape[-len(listed) :]
    is_trailing = order == sorted(order)
    if weight and bias and is_trailing and weight.shape == bias.shape == shape:
        return reductions.layer_norm.lower(x, shape, weight, bias, epsilon)
    result: Any = reductions.layer_norm.lower(rows, shape, eps=epsilon)
    result = result.transpose(*map(order.index, range(x.ndim)))
    return apply("multiply_add", result, weight, bias) if weight and bias else result


class _Matcher:
    def __init__(self, nodes: tuple[Node, ...], constants: Mapping[str, np.ndarray]) -> None:
        self._writers = {name: node for node in nodes for name in node.outputs}
        self._constants = constants

    def constant(self, name: str) -> np.ndarray | None:
        writer = self._writers.get(name)
        is_node = writer is not None and writer.operator == "Constant"
        return writer.attributes.get("value") if writer and is_node else self._constants.get(name)

    def number(self, name: str) -> float | None:
        value = self.constant(name)
        is_number = value is not None and value.shape in ((), (1,)) and value.dtype.kind in "fi"
        return float(value.item()) if value is not None and is_number else None

    def operands(self, name: str, operator: str, count: int) -> tuple[str, ...]:
        """The inputs of the value's node, or empty names if it is another operator."""
        node = self._writers.get(name)
        return (
            node.inputs
            if node and (node.operator, len(node.inputs)) == (operator, count)
            else ("",) * count
        )

    def mean(self, name: str) -> tuple[str, list[int]]:
        """The input and the axes of a ReduceMean that keeps them."""
        node = self._writers.get(name)
        if not node or node.operator != "ReduceMean" or not node.attributes.get("keepdims", 1):
            return "", []
        axes = (
            self.constant(node.inputs[1]) if len(node.inputs) > 1 else node.attributes.get("axes")
        )
        return node.inputs[0], [] if axes is None else np.ravel(axes).tolist()

    def standardised(self, name: str) -> tuple[str, dict[str, Any]] | None:
        """Matches (x - mean(x)) / sqrt(mean((x - mean(x)) ** 2) + epsilon)."""
        centred, deviation = self.operands(name, "Div", 2)
        x, mean = self.operands(centred, "Sub", 2)
        variance, epsilon = self.operands(self.operands(deviation, "Sqrt", 1)[0], "Add", 2)
        squares, axes = self.mean(variance)
        base, exponent = self.operands(squares, "Pow", 2)
        is_square = (base, self.number(exponent)) == (centred, 2) or self.operands(
            squares, "Mul", 2
        ) == (centred, centred)
        if (
            x
            and axes
            and is_square
            and self.mean(mean) == (x, axes)
            and self.number(epsilon) is not None
        ):
            return x, {"axes": axes, "epsilon": self.number(epsilon)}
        return None

    def fused(self, node: Node) -> Node:
        name = node.outputs[0]
        parameters: tuple[str, ...] = ()
        scaled, bias = self.operands(name, "Add", 2)
        standard, weight = self.operands(scaled, "Mul", 2)
        if standard and self.constant(weight) is not None and self.constant(bias) is not None:
            name, parameters = standard, (weight, bias)
        if not (found := self.standardised(name)):
            return node
        x, attributes = found
        return replace(
            node,
            operator="LayerNormalization",
            rule=_LAYER_NORM,
            inputs=(x, *parameters),
            attributes=attributes,
        )


_LAYER_NORM = Rule(layer_norm)


def fuse_patterns(nodes: tuple[Node, ...], constants: Mapping[str, np.ndarray]) -> tuple[Node, ...]:
    """Only a pattern's last node is replaced. The others run if a caller asks for their values."""
    matcher = _Matcher(nodes, constants)
    return tuple(
        matcher.fused(node) if node.operator in ("Add", "Div") and node.outputs else node
        for node in nodes
    )
