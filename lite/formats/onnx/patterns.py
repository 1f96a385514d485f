"""Operators that exporters spell out, and that have a kernel of their own."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lite.compiler.nodes import Node
from lite.compiler.rules import Rule
from lite.formats.onnx.operators.normalization import normalised

_NORMALISED = Rule(normalised)


class _Matcher:
    def __init__(self, nodes: Sequence[Node], constants: Mapping[str, np.ndarray]) -> None:
        self.writers = {name: node for node in nodes for name in node.outputs}
        self.reads = Counter(name for node in nodes for name in node.reads)
        self.constants = constants

    def operands(self, name: str, operator: str, count: int = 2) -> tuple[str, ...]:
        """Empty names if another operator writes the value."""
        node = self.writers.get(name)
        if not name or not node or node.operator != operator or len(node.inputs) != count:
            return ("",) * count
        return node.inputs

    def constant_last(self, names: Sequence[str]) -> Sequence[str]:
        return sorted(names, key=self.constants.__contains__)

    def number(self, name: str) -> Any:
        value = self.constants.get(name)
        is_one = value is not None and value.shape in ((), (1,)) and value.dtype.kind in "if"
        return self.constants[name].item() if is_one else None

    def mean(self, name: str) -> tuple[str, Any]:
        """What it is the mean of, and along which axes."""
        node = self.writers.get(name)
        if not node or node.operator != "ReduceMean" or not node.attributes.get("keepdims", 1):
            return "", None
        x, *others = node.inputs or ("",)
        axes = np.asarray(self.constants.get(others[0]) if others else node.attributes.get("axes"))
        return (x, axes.tolist()) if axes.ndim == 1 and axes.size else ("", None)

    def layer_norm(self, node: Node) -> Node | None:
        """(x - mean) / sqrt(mean((x - mean) ** 2) + epsilon)."""
        centred, root = node.inputs
        x, centre = self.operands(centred, "Sub")
        variance, epsilon = self.constant_last(
            self.operands(self.operands(root, "Sqrt", 1)[0], "Add")
        )
        squares, axes = self.mean(variance)
        base, exponent = self.operands(squares, "Pow")
        is_square = base == centred and self.number(exponent) == 2
        if (
            not x
            or self.mean(centre) != (x, axes)
            or not (is_square or self.operands(squares, "Mul") == (centred, centred))
            or not isinstance(self.number(epsilon), float)
        ):
            return None
        attributes = {"axes": axes, "epsilon": self.number(epsilon)}
        return Node(node.name, "LayerNormalization", _NORMALISED, (x,), node.outputs, attributes)

    def with_factor(self, node: Node) -> Node | None:
        """Takes the Mul behind a spelled-out norm for its scale, and then the Add for its bias."""
        x, factor = self.constant_last(node.inputs)
        norm = self.writers.get(x)
        if not norm or norm.rule is not _NORMALISED or self.reads[x] > 1:
            return None
        if factor not in self.constants or len(norm.inputs) != (1 if node.operator == "Mul" else 2):
            return None
        return replace(norm, name=node.name, inputs=(*norm.inputs, factor), outputs=node.outputs)


def fuse_patterns(nodes: Sequence[Node], constants: Mapping[str, np.ndarray]) -> tuple[Node, ...]:
    """Only a pattern's last node is replaced. The others still run if their values are wanted."""
    matcher, fused = _Matcher(nodes, constants), []
    rewrites = {"Div": matcher.layer_norm, "Mul": matcher.with_factor, "Add": matcher.with_factor}
    for node in nodes:
        if node.operator in rewrites and len(node.inputs) == 2:
            node = matcher.writers[node.outputs[0]] = rewrites[node.operator](node) or node
        fused.append(node)
    return tuple(fused)
