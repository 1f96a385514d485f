"""Operators that exporters spell out, and that have a kernel of their own."""

import itertools
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lite.compiler.nodes import Node, TakenNames
from lite.compiler.rules import Rule
from lite.operators.blocks import dequantized_product, dequantized_rows, tied_product, tied_table
from lite.operators.element_types import ElementType
from lite.operators.normalization import normalised
from lite.operators.table import rule_of
from lite.ops.blocks import LEAST_BLOCK, LEVEL_BITS
from lite.ops.quantized import BYTE_TYPES, dynamic_matrix_product
from lite.rewrite.attention import Stage, regrouped_values, weighted_values

_MOST_STAGES = 6
_SOFTMAXES = ("Softmax", "FlatSoftmax")
_NORMALISED = Rule(normalised)
_ATTENTION = Rule(weighted_values)
_REGROUPED = Rule(regrouped_values)
_DYNAMIC = Rule(dynamic_matrix_product)
_BLOCK_PRODUCT = Rule(dequantized_product)
_BLOCK_ROWS = Rule(dequantized_rows)
_TIED_PRODUCT = Rule(tied_product)
_TIED_TABLE = Rule(tied_table)


class _Matcher:
    def __init__(
        self, nodes: Sequence[Node], constants: Mapping[str, np.ndarray], outputs: Sequence[str]
    ) -> None:
        self.fused: list[Node] = []
        self.writers: dict[str, Node] = {}
        self.names = TakenNames(name for node in nodes for name in (*node.reads, *node.outputs))
        self.reads = Counter(name for node in nodes for name in node.reads)
        self.reads.update(outputs)
        self.shape_reads = Counter(node.inputs[0] for node in nodes if node.operator == "Shape")
        self.constants = constants
        self.gathered = {node.inputs[0] for node in nodes if node.operator == "Gather"}
        self.multiplied = {node.inputs[-1] for node in nodes if node.operator == "MatMul"}
        self.tables: dict[str, str] = {}
        """For an output layer's weights, the embedding that is their transpose."""

    def add(self, node: Node) -> None:
        self.fused.append(node)
        if not node.captures:  # a pattern would not come after those
            self.writers.update(dict.fromkeys(node.outputs, node))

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

    def reduced(self, name: str, operator: str) -> tuple[str, Any]:
        """What the operator reduces to give this value, and along which axes."""
        node = self.writers.get(name)
        if not node or node.operator != operator or not node.attributes.get("keepdims", 1):
            return "", None
        x, listed = self.operands(name, operator)
        axes = np.asarray(self.constants.get(listed))
        return (x, axes.tolist()) if axes.ndim == 1 and axes.size else ("", None)

    def softmax(self, node: Node) -> Node | None:
        """With s = x - max(x): exp(s) / sum(exp(s)), or its logarithm s - log(sum(exp(s)))."""
        is_log, (left, right) = node.operator == "Sub", node.inputs
        total = self.operands(right, "Log", 1)[0] if is_log else right
        powers, axes = self.reduced(total, "ReduceSum")
        [shifted] = self.operands(powers, "Exp", 1)
        x, largest = self.operands(shifted, "Sub")
        fits = x and left == (shifted if is_log else powers) and len(axes) == 1
        if not fits or self.reduced(largest, "ReduceMax") != (x, axes):
            return None
        name = "LogSoftmax" if is_log else "Softmax"
        return Node(node.name, name, rule_of(name), (x,), node.outputs, {"axis": axes[0]})

    def layer_norm(self, node: Node) -> Node | None:
        """(x - mean) / sqrt(mean((x - mean) ** 2) + epsilon)."""
        centred, root = node.inputs
        x, centre = self.operands(centred, "Sub")
        [total] = self.operands(root, "Sqrt", 1)
        variance, epsilon = self.constant_last(self.operands(total, "Add"))
        squares, axes = self.reduced(variance, "ReduceMean")
        base, exponent = self.operands(squares, "Pow")
        is_square = base == centred and self.number(exponent) == 2
        if (
            not x
            or self.reduced(centre, "ReduceMean") != (x, axes)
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

    def only_source(self, name: str, *operators: str) -> Node | None:
        """The node that writes a value whose elements have just one reader."""
        node, reads = self.writers.get(name), self.reads[name] - self.shape_reads[name]
        return node if node and node.operator in operators and reads == 1 else None

    def scores(self, name: str, most_stages: int) -> tuple[Node, list[Stage]] | None:
        """A product, and the nodes that scale and mask it to give this value."""
        if product := self.only_source(name, "MatMul"):
            return (product, []) if product.rule is rule_of("MatMul") else None
        if most_stages and (
            node := self.only_source(name, "Mul", "Div", "Add", "Where", "Reshape")
        ):
            for place, operand in enumerate(
                node.inputs[: 1 if node.operator == "Reshape" else None]
            ):
                if found := self.scores(operand, most_stages - 1):
                    product, stages = found
                    return product, [*stages, Stage(node, place)]
        return None

    def factors(self, name: str) -> tuple[str, ...]:
        product = self.only_source(name, "Mul")
        return product.inputs if product and product.rule is rule_of("Mul") else (name,)

    def take_place_of(self, old: Node, new: Node) -> bool:
        """Adds a node that gives the old one's value too. The readers of that move behind it."""
        place, later, behind = self.fused.index(old), {*old.outputs}, []
        for node in self.fused[place + 1 :]:
            if not later.isdisjoint(node.reads):
                later.update(node.outputs)
                behind.append(node)
        if not later.isdisjoint(new.reads):
            return False
        self.fused[place:] = [node for node in self.fused[place + 1 :] if node not in behind]
        self.add(new)
        self.fused += behind
        return True

    def attention(self, node: Node) -> Node | None:
        """softmax(queries @ keys, scaled and masked) @ values."""
        weights, values = node.inputs
        while source := self.operands(weights, "Reshape")[0]:
            weights = source
        softmax = self.writers.get(weights)
        if not softmax or softmax.operator not in _SOFTMAXES:
            return None
        if not (found := self.scores(softmax.inputs[0], _MOST_STAGES)):
            return None
        product, stages = found
        factors = list(map(self.factors, product.inputs))
        inputs = values, *itertools.chain(*factors, *(stage.others for stage in stages))
        attributes = {"factor_counts": [*map(len, factors)], "stages": stages, "softmax": softmax}
        whole = Node(node.name, "Attention", _ATTENTION, inputs, node.outputs, attributes)
        if self.only_source(node.inputs[0], *_SOFTMAXES):
            return whole
        weighted = self.names.fresh(node.outputs[0], "weighted")
        if not self.take_place_of(softmax, replace(whole, outputs=(weighted, weights))):
            return None
        return replace(node, rule=_REGROUPED, inputs=(*node.inputs, weighted))

    def dynamic_product(self, node: Node) -> Node | None:
        """Cast(MatMulInteger(levels, weights)) * (their scale * the weights' scales), where
        DynamicQuantizeLinear gives the levels."""
        for floats, factor in (node.inputs, node.inputs[::-1]):
            cast = self.only_source(floats, "Cast")
            product = cast and self.only_source(cast.inputs[0], "MatMulInteger")
            if cast and product and cast.attributes.get("to") == ElementType.float32:
                levels, weights, zero, weight_zeros, *_ = *product.inputs, "", ""
                scale, scales = self.constant_last(self.operands(factor, "Mul"))
                rounding = self.writers.get(levels)
                is_dynamic = rounding and rounding.operator == "DynamicQuantizeLinear"
                if rounding and is_dynamic and rounding.outputs == (levels, scale, zero):
                    inputs = (*rounding.inputs, weights, scales, weight_zeros)
                    if self.are_weights_by_column(*inputs[1:]):
                        return replace(
                            node,
                            operator="DynamicQuantizeMatMul",
                            rule=_DYNAMIC,
                            inputs=inputs,
                            attributes={"as_onnx": True},
                        )
        return None

    def are_weights_by_column(self, levels: str, scales: str, zeros: str) -> bool:
        """Whether they are a constant matrix of bytes, with one grid or one for each column."""
        matrix = self.constants.get(levels)
        if matrix is None or matrix.ndim != 2 or matrix.dtype not in BYTE_TYPES or not matrix.size:
            return False
        grid = {scales: np.float32} | ({zeros: matrix.dtype} if zeros else {})
        return all(
            (x := self.constants.get(name)) is not None
            and x.dtype == dtype
            and x.shape in ((), (1,), matrix.shape[1:])
            for name, dtype in grid.items()
        )

    def transposed(self, name: str) -> str:
        """The matrix whose transpose this is."""
        [x] = self.operands(name, "Transpose", 1)
        order = self.writers[name].attributes.get("perm") if x else None
        return (
            x if order == [1, 0] or (not order and np.ndim(self.constants.get(x, 0)) == 2) else ""
        )

    def is_constant(self, name: str) -> bool:
        """Or the float32 twin of one."""
        return name in self.constants or self.operands(name, "Cast", 1)[0] in self.constants

    def on_blocks(self, node: Node, rule: Rule, other: str, matrix: str, axis: int) -> Node | None:
        """The node on the levels of a matrix that is dequantised in blocks along this axis."""
        source = self.writers.get(matrix)
        if not source or source.operator != "DequantizeLinear":
            return None
        levels, size = self.constants.get(source.inputs[0]), source.attributes.get("block_size")
        if levels is None or levels.ndim != 2 or not levels.size or not size or size % LEAST_BLOCK:
            return None
        if (
            levels.dtype.name not in LEVEL_BITS
            or source.attributes.get("axis", 1) not in (axis, axis - 2)
            or not all(map(self.is_constant, source.reads))
        ):
            return None
        attributes = {"axis": axis, "block_size": size}
        return replace(node, rule=rule, inputs=(other, *source.inputs), attributes=attributes)

    def block_product(self, node: Node) -> Node | None:
        x, matrix = node.inputs
        flipped = self.transposed(matrix)
        return self.on_blocks(node, _BLOCK_PRODUCT, x, flipped or matrix, int(bool(flipped)))

    def block_rows(self, node: Node) -> Node | None:
        matrix, index = node.inputs
        picks_rows = node.attributes.get("axis", 0) in (0, -2)
        return self.on_blocks(node, _BLOCK_ROWS, index, matrix, 1) if picks_rows else None

    def tied_table(self, node: Node) -> Node | None:
        """An embedding that is the transpose of an output layer's weights."""
        [weights], [table] = node.inputs, node.outputs
        is_tied = table in self.gathered and weights in self.multiplied
        if not is_tied or node.attributes.get("perm") not in (None, [1, 0]):
            return None
        if np.ndim(self.constants.get(weights, 0)) != 2:
            return None
        self.tables[weights] = table
        return replace(node, rule=_TIED_TABLE, attributes={})

    def tied_product(self, node: Node) -> Node | None:
        """An output layer whose weights are also an embedding."""
        table = self.tables.get(node.inputs[1]) or self.transposed(node.inputs[1])
        is_quantized = table in self.writers and self.writers[table].operator == "DequantizeLinear"
        if table not in self.gathered or is_quantized:
            return None
        return replace(node, rule=_TIED_PRODUCT, inputs=(node.inputs[0], table))


_PATTERNS = {
    "Div": (_Matcher.layer_norm, _Matcher.softmax),
    "Sub": (_Matcher.softmax,),
    "Mul": (_Matcher.with_factor, _Matcher.dynamic_product),
    "Add": (_Matcher.with_factor,),
    "MatMul": (_Matcher.attention, _Matcher.block_product, _Matcher.tied_product),
    "Gather": (_Matcher.block_rows,),
    "Transpose": (_Matcher.tied_table,),
}
"""By their last operator."""


def fuse_patterns(
    nodes: Sequence[Node], constants: Mapping[str, np.ndarray], outputs: Sequence[str]
) -> tuple[Node, ...]:
    """Only a pattern's last node is replaced. The others still run if their values are wanted."""
    matcher = _Matcher(nodes, constants, outputs)
    for node in nodes:
        is_plain = len(node.inputs) == len(node.reads) == (1 if node.operator == "Transpose" else 2)
        patterns = _PATTERNS.get(node.operator, ()) if is_plain else ()
        matcher.add(next(filter(None, (pattern(matcher, node) for pattern in patterns)), node))
    return tuple(matcher.fused)
