"""Fits a decoder's graph to generation: new tokens go in, and the next one's logits come out."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lite.compiler.nodes import Graph, Node, Port, TakenNames
from lite.compiler.rules import Rule
from lite.core.graph import Tensor
from lite.operators.indexing import positions
from lite.ops.checks import require, require_rank
from lite.program.expressions import Value, cast
from lite.text.folder import CONFIG, Config

_PRODUCTS = ("MatMul", "com.microsoft.MatMulNBits")
_TOTAL_LENGTH = 6
"""The input of GroupQueryAttention that could say that a cache has room to spare."""
_POINTWISE = ("Add", "Cast", "Div", "Identity", "Mul", "Tanh")
"""What may lie between the output layer and the logits, such as a bias or a soft cap."""


def _ones(ids: Tensor, past: Tensor, *, dtype: np.dtype) -> Tensor:
    return Tensor.constant(1, dtype).broadcast((1, past.shape[2] + ids.shape[1]))


def _places(ids: Tensor, past: Tensor, *, dtype: np.dtype) -> Value:
    first, count = past.shape[2], ids.shape[1]
    return cast(positions(first + count, 1, 2).narrow(1, first, count), dtype)


def _last_position(x: Tensor) -> Tensor:
    require_rank(x, 3, "what the logits come from")
    return x.narrow(1, x.shape[1] - 1, 1)


_DERIVED_INPUTS = {"attention_mask": Rule(_ones), "position_ids": Rule(_places)}
_LAST_POSITION = Rule(_last_position)


def _output_layer(graph: Graph, logits: str) -> Node | None:
    writers = {name: node for node in graph.nodes for name in node.outputs}

    def is_constant(name: str) -> bool:
        """Or the float32 twin of one."""
        cast_from = (
            writers[name].inputs if name in writers and writers[name].operator == "Cast" else ()
        )
        return not graph.constants.keys().isdisjoint([name, *cast_from])

    node = writers.get(logits)
    while node and node.operator in _POINTWISE:
        varying = [name for name in node.inputs if not is_constant(name)]
        node = writers.get(varying[0]) if len(varying) == 1 else None
    return node if node and node.operator in _PRODUCTS else None


def _with_last_logits(graph: Graph, logits: str) -> list[Node]:
    """The output layer is the largest, and only its last position is needed."""
    layer, nodes = _output_layer(graph, logits), list(graph.nodes)
    if layer:
        hidden, *weights = layer.inputs
        last = TakenNames(name for node in nodes for name in node.outputs).fresh(hidden, "last")
        place = nodes.index(layer)
        nodes[place : place + 1] = [
            Node(layer.name, "Slice", _LAST_POSITION, (hidden,), (last,)),
            replace(layer, inputs=(last, *weights)),
        ]
    return nodes


def _with_whole_cache(node: Node) -> Node:
    """A cache that only grows is appended to in place. The window still limits what is read."""
    if node.operator != "com.microsoft.GroupQueryAttention":
        return node
    inputs = tuple("" if i == _TOTAL_LENGTH else name for i, name in enumerate(node.inputs))
    return replace(node, inputs=inputs, attributes={**node.attributes, "sliding_window_cache": 0})


class LongContext(NamedTuple):
    """Some models have other rotary angles for a sequence of more than so many tokens. Those hold
    for its earlier tokens too, so the graph cannot choose by the length that it has seen."""

    threshold: int
    condition: str
    """The value that says whether the sequence is longer."""

    def fed(self, graph: Graph) -> Graph:
        port = Port(self.condition, (), np.dtype(bool))
        return replace(self._without_test(graph), inputs=(*graph.inputs, port))

    def fixed(self, graph: Graph, length: int) -> Graph:
        constants = {**graph.constants, self.condition: np.array(length > self.threshold)}
        return replace(self._without_test(graph), constants=constants)

    def _without_test(self, graph: Graph) -> Graph:
        return replace(
            graph, nodes=tuple(x for x in graph.nodes if self.condition not in x.outputs)
        )


def long_context_of(graph: Graph) -> LongContext | None:
    writers = {name: node for node in graph.nodes for name in node.outputs}
    for node in graph.nodes:
        test = writers.get(node.inputs[0]) if node.operator == "If" else None
        if test and test.operator == "Greater" and not node.captures:
            threshold = graph.constants.get(test.inputs[1])
            if threshold is not None and threshold.shape == () and threshold.dtype.kind == "i":
                return LongContext(int(threshold), node.inputs[0])
    return None


def for_generation(graph: Graph, config: Config) -> Graph:
    """Its inputs are the tokens of one sequence and the cache. Its first output has the logits."""
    inputs, outputs = ({port.name: port for port in x} for x in (graph.inputs, graph.outputs))
    ids, logits, carry = config.ports["input_ids"], config.ports["logits"], config.carry
    pasts, keys_and_values = list(carry.values()), {*config.cache, *config.cache.values()}
    require(keys_and_values, f"{CONFIG} lists no layer with attention")
    lacking = [x for x in (ids, *pasts) if x not in inputs]
    lacking += [x for x in (logits, *carry) if x not in outputs]
    require(not lacking, f"{config.model_file} lacks {lacking[:2]}, which its {CONFIG} implies")
    derived = [
        Node(name, "Expand", rule, (ids, pasts[0]), (name,), {"dtype": inputs[name].dtype})
        for key, rule in _DERIVED_INPUTS.items()
        if (name := config.ports[key]) in inputs
    ]
    others = sorted(inputs.keys() - {ids, *pasts, *(node.name for node in derived)})
    require(not others, f"{config.model_file} has inputs that text does not give: {others[:2]}")

    def cache(port: Port, length: str) -> Port:
        if port.name not in keys_and_values:
            return port._replace(shape=port.shape and (1, *port.shape[1:]))
        shape = 1, config.key_heads, length, config.head_size
        if port.shape and len(port.shape) == len(shape):  # a layer may have sizes of its own
            stated = zip(port.shape, shape, strict=True)
            return port._replace(
                shape=tuple(n if type(n) is type(usual) is int else usual for n, usual in stated)
            )
        return port._replace(shape=shape)

    return replace(
        graph,
        nodes=(*derived, *map(_with_whole_cache, _with_last_logits(graph, logits))),
        inputs=(inputs[ids]._replace(shape=(1, "new")), *(cache(inputs[x], "past") for x in pasts)),
        outputs=(outputs[logits]._replace(shape=None), *(cache(outputs[x], "all") for x in carry)),
        defaults=(),
        rewrite=None,
    )
