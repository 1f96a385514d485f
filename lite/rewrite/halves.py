"""Makes a float16 or bfloat16 graph compute in float32 from its inputs to its outputs.

Such a value is *narrow* under its own name, and has a *wide* twin in float32. Inputs, constants and
the results of casts are born narrow, and stay so while they are only moved. All others are born
wide, and are rounded only for whoever asks for them by name.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from lite.compiler.nodes import Graph, Node, Port, TakenNames, with_graphs
from lite.compiler.rules import Rule
from lite.core.graph import Tensor
from lite.operators.element_types import ElementType, dtype_of
from lite.program.expressions import cast

HALF_CODES = (ElementType.float16, ElementType.bfloat16)
_FLOAT32 = np.dtype(np.float32)

_MOVES = {
    *("Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Slice", "Split"),
    *("Gather", "GatherElements", "GatherND", "Expand", "Tile", "Concat", "Where", "Trilu"),
    *("DepthToSpace", "SpaceToDepth", "Shape", "Size", "Cast", "CastLike", "ReverseSequence"),
    *("ScatterElements", "ScatterND", "TensorScatter"),
}
"""Without a `reduction` they do no arithmetic, and so take narrow values as they are."""
_TYPED_LIKE: dict[str, tuple[int | None, ...]] = {
    **dict.fromkeys(("CastLike", "DequantizeLinear", "RMSNormalization", "Where"), (1,)),
    "Attention": (0, 1, 2),
    "BatchNormalization": (0, 3, 3),
    "com.microsoft.GatherBlockQuantized": (2,),
    "LayerNormalization": (0, None, None),
    "LinearAttention": (0, 3, 3),
    "OneHot": (2,),
}
"""For each output, the input whose type it has. Any other output has that of the first input."""
_TYPE_ATTRIBUTES = ("to", "dtype", "output_dtype", "output_datatype")
_GIVE_NARROW = {
    *("BitCast", "Cast", "CastLike", "ConstantOfShape", "EyeLike"),
    *("BlackmanWindow", "HammingWindow", "HannWindow"),  # their bodies end in a Cast
}
_GIVE_SEQUENCES = {
    *("SequenceConstruct", "SequenceEmpty", "SequenceInsert", "SequenceMap", "SplitToSequence"),
    "Optional",
}
_GIVE_TENSORS = {"ConcatFromSequence", "SequenceAt", "SequenceLength", "OptionalHasElement"}


class Half(NamedTuple):
    """The type that a value has in the model if it holds floats. Nothing happens to any other."""

    code: int
    is_tensor: bool = True
    """Otherwise it may be a sequence or an optional."""


def half_of(dtype: np.dtype | None) -> Half | None:
    if dtype is None or dtype.itemsize != 2:
        return None
    code = {"float16": ElementType.float16, "bfloat16": ElementType.bfloat16}.get(dtype.name)
    return None if code is None else Half(code)


def _converted(x: Any, *, source: np.dtype, to: int) -> Any:
    """Only what has the dtype `source` changes."""
    if isinstance(x, list):
        return [_converted(item, source=source, to=to) for item in x]
    if x is None or x.dtype != source:
        return x
    return cast(x, dtype_of(to)) if isinstance(x, Tensor) else x.astype(dtype_of(to))


_CONVERT = {True: Rule(_converted), False: Rule(_converted, on_host=True)}
"""By `is_tensor`."""


def _names_in(graph: Graph) -> Iterator[str]:
    yield from (*graph.constants, *(port.name for port in graph.inputs))
    for node in graph.nodes:
        yield from node.inputs + node.outputs
        for inner in node.graphs:
            yield from _names_in(inner)


def _read_by_name(node: Node) -> tuple[str, ...]:
    """The values whose twins are of no use to the node."""
    if node.rule.keeps_halves:
        return node.reads
    return () if node.graphs else node.captures


def _asked_type(node: Node) -> int | None:
    """The element type that an attribute gives to the node's results."""
    attributes = node.attributes
    if node.operator == "ConstantOfShape":
        half = half_of(attributes["value"].dtype) if "value" in attributes else None
        return half.code if half else ElementType.float32
    return next(filter(None, map(attributes.get, _TYPE_ATTRIBUTES)), None)


class Widening:
    """`sequences` gives the type of each input that holds halves and is no tensor."""

    def __init__(self, graph: Graph, sequences: Mapping[str, Half]) -> None:
        self._taken = TakenNames(_names_in(graph))
        self._narrow: dict[str, Half] = {}
        self._wide: dict[str, Half] = {}
        self._twins: dict[str, str] = {}
        self._read_by_name = {name for node in graph.nodes for name in _read_by_name(node)}
        inputs = {x.name: sequences.get(x.name) or half_of(x.dtype) for x in graph.inputs}
        self.graph = replace(graph, nodes=(*self._born_narrow(inputs), *self._nodes(graph)))
        names = (name for node in graph.nodes for name in node.outputs if name in self._wide)
        self.roundings = tuple(self._rounding(x, x) for x in names if x not in self._read_by_name)
        """The nodes that give the graph's other wide values under their own names."""

    def with_twins(self, constants: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Adds those of numbers and vectors, which is all that patterns look at."""
        return dict(constants) | {
            self._twins[name]: x.astype(np.float32)
            for name, x in constants.items()
            if name in self._narrow and x.size == max(x.shape, default=1)
        }

    def _half(self, name: str) -> Half | None:
        return self._narrow.get(name) or self._wide.get(name)

    def _twin(self, name: str) -> str:
        return self._twins.get(name, name)

    def _born_wide(self, name: str, half: Half | None) -> str:
        if name and half:
            self._wide[name], self._twins[name] = half, self._taken.fresh(name, "float32")
        return self._twin(name)

    def _born_narrow(self, halves: Mapping[str, Half | None]) -> Iterator[Node]:
        """The nodes that give their twins."""
        for name, half in halves.items():
            if name and half:
                self._narrow[name], self._twins[name] = half, self._taken.fresh(name, "float32")
                attributes = {"source": dtype_of(half.code), "to": ElementType.float32}
                rule = _CONVERT[half.is_tensor]
                yield Node(name, "Cast", rule, (name,), (self._twins[name],), attributes)

    def _rounding(self, name: str, result: str) -> Node:
        half = self._wide[name]
        attributes = {"source": _FLOAT32, "to": half.code}
        rule = _CONVERT[half.is_tensor]
        return Node(name, "Cast", rule, (self._twins[name],), (result,), attributes)

    def _nodes(self, graph: Graph) -> Iterator[Node]:
        yield from self._born_narrow({k: half_of(x.dtype) for k, x in graph.constants.items()})
        for node in graph.nodes:
            if node.rule.keeps_halves:
                yield node
                continue
            yield from self._with_graphs(node) if node.graphs else self._plain(node)
            wanted = (x for x in node.outputs if x in self._wide and x in self._read_by_name)
            yield from (self._rounding(name, name) for name in wanted)

    def _result_type(self, node: Node, output: int) -> Half | None:
        sources = _TYPED_LIKE.get(node.operator, ())
        source = sources[output] if output < len(sources) else 0
        if code := _asked_type(node):
            half = Half(code) if code in HALF_CODES else None
        elif source is None or not node.inputs:
            half = None
        else:
            half = self._half("".join(node.inputs[source : source + 1]) or node.inputs[0])
        if half and (node.operator in _GIVE_SEQUENCES or node.operator in _GIVE_TENSORS):
            return Half(half.code, node.operator in _GIVE_TENSORS)
        return half

    def _plain(self, node: Node) -> Iterator[Node]:
        results = {name: self._result_type(node, i) for i, name in enumerate(node.outputs)}
        gives_halves = any(results.values())
        if not gives_halves and not any(map(self._half, node.inputs)):
            yield node
            return
        only_moves = node.operator in _MOVES and node.attributes.get("reduction", "none") == "none"
        is_move = only_moves and self._wide.keys().isdisjoint(node.inputs)
        inputs = list(node.inputs if is_move else map(self._twin, node.inputs))
        if node.operator in ("BitCast", "CastLike"):  # their last input must have its own dtype
            inputs[-1] = name = node.inputs[-1]
            if name in self._wide:
                inputs[-1] = self._taken.fresh(name, "rounded")
                yield self._rounding(name, inputs[-1])
        if is_move or node.operator in _GIVE_NARROW:
            yield replace(node, inputs=tuple(inputs))
            yield from self._born_narrow(results)
            return
        if gives_halves:
            asked = {key: ElementType.float32 for key in _TYPE_ATTRIBUTES if key in node.attributes}
            node = replace(node, attributes={**node.attributes, **asked})
        outputs = tuple(self._born_wide(x, results[x]) for x in node.outputs)
        yield replace(node, inputs=tuple(inputs), outputs=outputs)

    def _inner(self, graph: Graph, given: Sequence[Half | None]) -> Graph:
        """It takes and gives wide values."""
        inputs = tuple(
            port._replace(name=self._born_wide(port.name, half))
            for port, half in zip(graph.inputs, [*given, *[None] * len(graph.inputs)], strict=False)
        )
        nodes = tuple(self._nodes(graph))
        outputs = tuple(
            Port(self._twin(name), shape, _FLOAT32 if half_of(dtype) else dtype)
            for name, shape, dtype in graph.outputs
        )
        return replace(graph, nodes=nodes, inputs=inputs, outputs=outputs)

    def _with_graphs(self, node: Node) -> Iterator[Node]:
        is_map = node.operator == "SequenceMap"
        given = list(map(self._half, node.inputs))
        given = [half and Half(half.code) for half in given] if is_map else given
        wide = with_graphs(node, lambda graph: self._inner(graph, given))
        results: dict[str, Half] = {}
        for graph in node.graphs:
            ports = graph.outputs[node.operator == "Loop" :]
            for name, port in zip(node.outputs, ports, strict=False):
                if half := self._half(port.name):
                    results[name] = Half(half.code, half.is_tensor and not is_map)
        outputs = tuple(self._born_wide(name, results.get(name)) for name in node.outputs)
        yield replace(wide, inputs=tuple(map(self._twin, node.inputs)), outputs=outputs)
