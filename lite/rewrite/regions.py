"""Finds what lies between DequantizeLinear and QuantizeLinear, and computes it on the integers.

Only the last node of such a stretch is replaced. The others run if something else needs them.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from lite.compiler.nodes import Node, TakenNames
from lite.compiler.rules import IDENTITY, Rule
from lite.compiler.tracer import blaming
from lite.operators.speller import constant_node
from lite.operators.table import rule_of
from lite.ops.quantized import BYTE_TYPES, Grid, all_bytes, whole_range
from lite.rewrite import integer_rules
from lite.rewrite.grids import Coded, Facts, level_of

MOVES = {
    *("Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Slice", "Split"),
    *("Gather", "Expand", "Tile", "DepthToSpace", "SpaceToDepth", "Pad", "Resize", "MaxPool"),
}
"""Each element of their results is one of their first input's, but see `only_moves`."""
FUNCTIONS = {
    *("Relu", "Clip", "LeakyRelu", "PRelu", "Elu", "Selu", "Celu", "ThresholdedRelu", "Gelu"),
    *("Sigmoid", "HardSigmoid", "HardSwish", "Swish", "Mish", "Softplus", "Softsign", "Tanh"),
    *("Erf", "Exp", "Log", "Sqrt", "Reciprocal", "Abs", "Neg", "Sin", "Cos"),
    *("Add", "Sub", "Mul", "Div", "Pow", "Max", "Min"),
}
"""Pointwise operators. Any tangle of them on one tensor and on numbers becomes a table."""
_SHAPED_BY_FIRST = ("PRelu", "Clip")
"""Their other inputs may not be larger than the first, so only that can be a table."""
_ARITHMETIC = {"Add": "add", "Sub": "subtract", "Mul": "multiply"}


def only_moves(operator: str, attributes: Mapping[str, Any]) -> bool:
    if operator == "Resize":
        may_extrapolate = attributes.get("coordinate_transformation_mode") == "tf_crop_and_resize"
        return attributes.get("mode", "nearest") == "nearest" and not may_extrapolate
    return operator in MOVES


def _interpolates(node: Node) -> bool:
    """Its weights sum to 1, so it serves the integers as they are."""
    is_linear = node.operator == "Resize" and node.attributes.get("mode") == "linear"
    return is_linear and only_moves("Resize", {**node.attributes, "mode": "nearest"})


class _Tabled(NamedTuple):
    """A value that is a function of one tensor's integers, and the name of its 256 results."""

    source: Coded
    table: str
    rank: int = 0


class _Rewriter:
    def __init__(self, nodes: Sequence[Node], constants: Mapping[str, np.ndarray]) -> None:
        self.nodes: list[Node] = []
        self._facts = Facts(constants)
        self._names = TakenNames(name for node in nodes for name in node.reads + node.outputs)
        self._names.update(constants)
        self._coded: dict[str, Coded] = {}
        self._tabled: dict[str, _Tabled] = {}
        self._lookups: dict[str, _Tabled] = {}
        """For integers that come from a table, that table of integers."""
        self._products: dict[str, Node] = {}
        self._dequantizers: dict[str, Node] = {}

    def _add_copy(self, node: Node, role: str, inputs: Sequence[str]) -> tuple[str, ...]:
        """The same operator on other inputs. Returns the names of its results."""
        outputs = tuple(name and self._names.fresh(name, role) for name in node.outputs)
        self.nodes.append(replace(node, inputs=tuple(inputs), outputs=outputs))
        return outputs

    def _add_constant(self, near: Node, value: np.ndarray) -> str:
        name = self._names.fresh(near.outputs[0], "constant")
        self.nodes.append(constant_node(near.name, name, value))
        return name

    def _per_tensor(self, name: str) -> Coded | None:
        coded = self._coded.get(name)
        return coded if coded and not coded.grid.scale.ndim else None

    def _dequantize(self, node: Node) -> None:
        grid, name = self._facts.grid(node), node.outputs[0]
        self.nodes.append(node)
        if grid and grid.zero.dtype in BYTE_TYPES:
            self._coded[name] = Coded(node.inputs[0], grid, node.attributes.get("axis", 1))
            self._dequantizers[name] = node

    def _table_of(self, name: str) -> _Tabled | None:
        if name not in self._tabled and (coded := self._per_tensor(name)):
            node = self._dequantizers[name]
            levels = self._lookups.get(coded.integers) or _Tabled(
                coded, self._add_constant(node, all_bytes(coded.grid.zero.dtype))
            )
            (table,) = self._add_copy(node, "table", (levels.table, *node.inputs[1:]))
            self._tabled[name] = levels._replace(table=table)
        return self._tabled.get(name)

    def _move(self, node: Node, source: Coded) -> bool:
        """Moves the integers instead, and dequantises behind that."""
        inputs = [source.integers, *node.inputs[1:]]
        if node.operator == "MaxPool" and any(node.outputs[1:]):
            return False
        if node.operator == "Pad":
            value = self._facts.floats(inputs[2]) if any(inputs[2:3]) else np.zeros(1)
            is_used = node.attributes.get("mode", "constant") == "constant"
            if is_used and (value is None or value.any()):
                return False
            inputs[2:3] = [self._add_constant(node, source.grid.zero)]
        before = self._dequantizers[node.inputs[0]]
        for name, moved in zip(node.outputs, self._add_copy(node, "int8", inputs), strict=True):
            if name:
                after = replace(before, inputs=(moved, *before.inputs[1:]), outputs=(name,))
                self.nodes.append(after)
                self._coded[name], self._dequantizers[name] = Coded(moved, source.grid), after
        return True

    def _add_scalar(self, near: Node, name: str) -> str:
        """A value with one element, without the axes that a table does not have."""
        if not self._facts.shapes[name]:
            return name
        scalar = self._names.fresh(name, "scalar")
        self.nodes.append(Node(near.name, "Squeeze", rule_of("Squeeze"), (name,), (scalar,)))
        return scalar

    def _tabulate(self, node: Node) -> None:
        shapes = self._facts.shapes
        numbers = [name for name in node.inputs if math.prod(shapes.get(name, [0])) == 1]
        others = [name for name in node.inputs if name and name not in numbers]
        if node.operator in _SHAPED_BY_FIRST and others != [node.inputs[0]]:
            return
        found = [tabled for name in others if (tabled := self._table_of(name))]
        if len(found) == len(others) and len({each.source.integers for each in found}) == 1:
            stand_ins = {name: each.table for name, each in zip(others, found, strict=True)}
            stand_ins |= {name: self._add_scalar(node, name) for name in numbers}
            (table,) = self._add_copy(node, "table", [stand_ins.get(x, x) for x in node.inputs])
            rank = max([each.rank for each in found] + [len(shapes[name]) for name in numbers])
            self._tabled[node.outputs[0]] = _Tabled(found[0].source, table, rank)

    def _integer_product(self, node: Node) -> Node | None:
        """With an fp32 result, which a QuantizeLinear may take over."""
        x, weight = self._per_tensor(node.inputs[0]), self._coded.get(node.inputs[1])
        attributes = dict(node.attributes)
        if not x or not weight or {attributes.pop(name, 1) for name in ("alpha", "beta")} != {1}:
            return None
        rank = len(self._facts.shapes.get(weight.integers, ()))
        axis = 0 if node.operator == "Conv" or attributes.get("transB") else rank - 1
        if weight.grid.scale.ndim and (rank < 2 or weight.axis not in (axis, axis - rank)):
            return None
        bias = None
        if len(node.inputs) > 2:
            bias = self._facts.bias(node.inputs[2])
            if bias is None:
                return None
        attributes["product"] = integer_rules.Product(x.grid, weight.grid, bias)
        rule = integer_rules.PRODUCTS[node.operator]
        return replace(node, rule=rule, inputs=(x.integers, weight.integers), attributes=attributes)

    def _mean_attributes(self, node: Node) -> dict[str, Any] | None:
        if node.operator != "ReduceMean":
            return {} if node.operator == "GlobalAveragePool" else None
        axes = self._facts.constants.get(node.inputs[1]) if len(node.inputs) > 1 else None
        if axes is None or not np.size(axes):
            return None
        return {"axes": np.ravel(axes).tolist(), "keepdims": node.attributes.get("keepdims", 1)}

    def _integer_node(self, name: str, grid: Grid) -> Node | None:
        """One that computes the value on the grid. Its outputs are yet to be named."""
        node, limits = self._facts.writers.get(name), (-np.inf, np.inf)
        if node and (clamp := self._facts.clamp(node)):
            node, limits = self._facts.writers.get(node.inputs[0]), clamp
        if not node:
            return None
        bounds = tuple(level_of(limit, grid) for limit in limits)
        if product := self._products.get(node.outputs[0]):
            finished = product.attributes["product"]._replace(result=grid, bounds=bounds)
            return replace(product, attributes={**product.attributes, "product": finished})
        operands = node.inputs if node.operator in _ARITHMETIC else node.inputs[:1]
        sources = [coded for x in operands if (coded := self._per_tensor(x))]
        if len(sources) < len(operands):
            return None
        if (
            _interpolates(node)
            and sources[0].grid.matches(grid)
            and bounds == whole_range(grid.zero.dtype)
        ):
            return replace(node, inputs=(sources[0].integers, *node.inputs[1:]))

        def on_integers(rule: Rule, **attributes: Any) -> Node:
            grids = zip(("source", "other"), (each.grid for each in sources), strict=False)
            attributes.update(grids, result=grid)
            inputs = tuple(source.integers for source in sources)
            return replace(node, rule=rule, inputs=inputs, attributes=attributes)

        if node.operator in _ARITHMETIC:
            return on_integers(
                integer_rules.ARITHMETIC, operator=_ARITHMETIC[node.operator], bounds=bounds
            )
        if node.operator == "AveragePool":
            return on_integers(integer_rules.AVERAGE_POOL, bounds=bounds, **node.attributes)
        mean = self._mean_attributes(node)
        return None if mean is None else on_integers(integer_rules.MEAN, bounds=bounds, **mean)

    def _quantize(self, node: Node, grid: Grid, may_split: bool = True) -> None:
        name, outputs = node.inputs[0], node.outputs
        coded, writer = self._per_tensor(name), self._facts.writers.get(name)
        if coded and coded.grid.matches(grid):
            self.nodes.append(Node(node.name, "Identity", IDENTITY, (coded.integers,), outputs))
        elif tabled := self._table_of(name):
            (table,) = self._add_copy(node, "table", (tabled.table, *node.inputs[1:]))
            attributes = {"source": tabled.source.grid, "rank": tabled.rank}
            inputs = tabled.source.integers, table
            self._lookups[outputs[0]] = tabled._replace(table=table)
            like = writer if writer and writer.operator in FUNCTIONS else node
            self.nodes.append(
                Node(like.name, like.operator, integer_rules.LOOKUP, inputs, outputs, attributes)
            )
        elif integer := self._integer_node(name, grid):
            self.nodes.append(replace(integer, outputs=outputs))
        elif may_split and writer and writer.operator == "Concat":
            parts = tuple(self._names.fresh(part, "int8") for part in writer.inputs)
            for source, part in zip(writer.inputs, parts, strict=True):
                each = replace(node, inputs=(source, *node.inputs[1:]), outputs=(part,))
                self._quantize(each, grid, may_split=False)
            self.nodes.append(replace(writer, inputs=parts, outputs=outputs))
        else:
            self.nodes.append(node)

    def rewrite(self, node: Node) -> None:
        if not any(node.outputs[:1]):
            return self.nodes.append(node)
        self._facts.learn(node)
        if node.operator == "DequantizeLinear":
            return self._dequantize(node)
        if node.operator == "QuantizeLinear":
            grid = self._facts.grid(node)
            if grid and grid.zero.dtype in BYTE_TYPES and not grid.scale.ndim:
                return self._quantize(node, grid)
        elif node.operator in integer_rules.PRODUCTS and (product := self._integer_product(node)):
            node = self._products[node.outputs[0]] = product
        elif node.operator in FUNCTIONS and len(node.outputs) == 1:
            self._tabulate(node)
        elif only_moves(node.operator, node.attributes):
            source = self._per_tensor(node.inputs[0])
            if source and self._move(node, source):
                return
        self.nodes.append(node)


def on_integers(nodes: tuple[Node, ...], constants: Mapping[str, np.ndarray]) -> tuple[Node, ...]:
    """`constants` are those that no feed can override."""
    rewriter = _Rewriter(nodes, constants)
    for node in nodes:
        with blaming(node):
            rewriter.rewrite(node)
    return tuple(rewriter.nodes)
