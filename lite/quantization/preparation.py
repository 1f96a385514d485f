"""Brings a model to the form in which its weights are final: one constant for each layer."""

import copy
import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper, version_converter

from lite.core.errors import LiteValueError
from lite.core.model_file import has_magic
from lite.formats.onnx.reader import from_proto
from lite.formats.onnx.survey import opset_of
from lite.model import Model, load, parts_of
from lite.ops.checks import require

_OPSET, _IR_VERSION = 13, 7
"""The first with a scale for each channel."""
_MAX_WEIGHT_BYTES = 3 << 29
"""The whole model must fit one protobuf."""
_FOLDED = ("Identity", "Reshape", "Transpose", "Squeeze", "Unsqueeze", "Cast")


def attributes_of(node: onnx.NodeProto) -> dict[str, Any]:
    return {each.name: helper.get_attribute_value(each) for each in node.attribute}


def reads_of(node: onnx.NodeProto) -> Iterator[str]:
    yield from filter(None, node.input)
    for graph in (each.g for each in node.attribute if each.type == each.GRAPH):
        yield from (port.name for port in graph.output)
        for inner in graph.node:
            yield from reads_of(inner)


@dataclass
class Folded:
    """The nodes and constants take the place of those in `source`. Nodes are in order."""

    source: onnx.ModelProto
    nodes: list[onnx.NodeProto]
    constants: dict[str, np.ndarray]
    kept: set[str]
    """The names of the nodes that stay in float32."""

    def __post_init__(self) -> None:
        self.outputs = [port.name for port in self.source.graph.output]
        self._added: dict[object, str] = {}
        self._taken = {*self.constants, *(port.name for port in self.source.graph.input)}
        self._taken.update(name for node in self.nodes for name in (node.name, *node.output))

    def fresh(self, name: str, role: str) -> str:
        while (name := f"{name}/{role}") in self._taken:
            pass
        self._taken.add(name)
        return name

    def add_constant(self, near: str, role: str, value: np.ndarray) -> str:
        """Equal values are stored once."""
        key = value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest()
        if key not in self._added:
            self._added[key] = name = self.fresh(near, role)
            self.constants[name] = value
        return self._added[key]

    def reads(self) -> Counter[str]:
        return Counter([*self.outputs, *(name for node in self.nodes for name in reads_of(node))])

    def with_nodes(self, nodes: Sequence[onnx.NodeProto]) -> onnx.ModelProto:
        source, graph = self.source, self.source.graph
        read = {*self.outputs, *(name for node in nodes for name in reads_of(node))}
        constants = [numpy_helper.from_array(x, k) for k, x in self.constants.items() if k in read]
        inputs = [port for port in graph.input if port.name not in self.constants]
        model = helper.make_model(
            helper.make_graph(nodes, graph.name or "graph", inputs, graph.output, constants),
            opset_imports=source.opset_import,
            functions=source.functions,
            ir_version=max(source.ir_version, _IR_VERSION),
            producer_name="lite",
        )
        model.metadata_props.extend(source.metadata_props)
        model.graph.sparse_initializer.extend(graph.sparse_initializer)
        return model

    @property
    def proto(self) -> onnx.ModelProto:
        return self.with_nodes(self.nodes)


def read_float_model(path: Path) -> tuple[Model, onnx.ModelProto]:
    """lite reads it first, and so refuses what is damaged or reaches outside its folder."""
    model = load(path)
    require(path.suffix.lower() != ".fb" and not has_magic(path), "only ONNX can be quantised")
    weights = sum(x.nbytes for x in parts_of(model)[0].constants.values())
    require(weights < _MAX_WEIGHT_BYTES, "its weights are past the quantiser's limit of 1.5 GiB")
    try:
        proto = onnx.load(path, format="protobuf")
    except onnx.checker.ValidationError as error:
        raise LiteValueError(f"cannot read {path}: {error}") from None
    operators = {node.op_type for node in proto.graph.node}
    require(
        not any("Quantize" in name or name.startswith("QLinear") for name in operators),
        f"{path} is already quantised",
    )
    return model, proto


def _at_new_opset(proto: onnx.ModelProto) -> onnx.ModelProto:
    if opset_of(proto) >= _OPSET:
        return proto
    try:
        return version_converter.convert_version(proto, _OPSET)
    except (RuntimeError, version_converter.ConvertError, onnx.shape_inference.InferenceError) as e:
        raise LiteValueError(f"cannot bring the model to opset {_OPSET}: {e}") from None


def _fold_constants(folded: Folded) -> None:
    known, computed = set(folded.constants), []
    for node in folded.nodes:
        if node.op_type in ("Constant", *_FOLDED) and known.issuperset(node.input):
            known.update(node.output)
            computed += node.output
    if computed:
        folded.constants |= Model(from_proto(folded.proto)).run({}, computed)
    folded.nodes = [node for node in folded.nodes if known.isdisjoint(node.output)]


def _per_channel(value: np.ndarray | None, weight: np.ndarray) -> np.ndarray | None:
    """The values, if they broadcast along the channels of a convolution's result."""
    if value is None or value.ndim > weight.ndim:
        return None
    shape = (1,) * (weight.ndim - value.ndim) + value.shape
    return value.ravel() if value.size == shape[1] and shape[1] in (1, len(weight)) else None


def _affine(
    node: onnx.NodeProto, x: str, weight: np.ndarray, constants: dict[str, np.ndarray]
) -> tuple[Any, Any] | None:
    """The gain and offset of each channel, if that is all that the node does to x."""
    others = [constants.get(name) for name in node.input if name != x]
    if node.op_type in ("Mul", "Add") and len(others) == 1:
        if (value := _per_channel(others[0], weight)) is not None:
            return (value, 0) if node.op_type == "Mul" else (1, value)
    elif node.op_type == "BatchNormalization" and len(node.output) == 1:
        values = [each for each in others if each is not None and each.shape == weight.shape[:1]]
        if len(values) == 4:
            gain, offset, mean, variance = (each.astype(np.float64) for each in values)
            gain = gain / np.sqrt(variance + attributes_of(node).get("epsilon", 1e-5))
            return gain, offset - mean * gain
    return None


def _fold_into_convolutions(folded: Folded) -> None:
    constants, reads, convolutions, nodes = folded.constants, folded.reads(), {}, []
    for node in folded.nodes:
        if node.op_type == "Conv" and all(name in constants for name in node.input[1:] if name):
            convolutions[node.output[0]] = node
        elif x := next((name for name in node.input if name in convolutions), ""):
            conv = convolutions[x]
            weight, *bias = (constants[name] for name in conv.input[1:] if name)
            if reads[x] == 1 and (affine := _affine(node, x, weight, constants)):
                gain, offset = affine
                values = {
                    "weight": (weight.T * gain).T,
                    "bias": sum(bias, np.zeros(len(weight))) * gain + offset,
                }
                conv.input[1:] = [
                    folded.add_constant(conv.name, role, value.astype(weight.dtype))
                    for role, value in values.items()
                ]
                conv.output[0], convolutions[node.output[0]] = node.output[0], conv
                folded.kept.update([conv.name] * (node.name in folded.kept))
                continue
        nodes.append(node)
    folded.nodes = nodes


def _in_order(proto: onnx.ModelProto) -> list[onnx.NodeProto]:
    """Copies of the nodes, each after those that it reads."""
    nodes = [copy.deepcopy(node) for node in proto.graph.node]
    writers = {name: i for i, node in enumerate(nodes) for name in node.output}
    reads = {i: [writers[x] for x in reads_of(n) if x in writers] for i, n in enumerate(nodes)}
    is_sorted = all(max(sources, default=-1) < i for i, sources in reads.items())
    return nodes if is_sorted else [nodes[i] for i in TopologicalSorter(reads).static_order()]


def prepared(proto: onnx.ModelProto, keep_float: Sequence[str]) -> Folded:
    source = _at_new_opset(proto)
    constants = {each.name: numpy_helper.to_array(each) for each in source.graph.initializer}
    folded = Folded(source, _in_order(source), constants, set())
    unknown, names = set(keep_float), set()
    for node in folded.nodes:
        given = {node.name, *node.output}
        name = node.name or next(filter(None, node.output))
        node.name = folded.fresh(name, "again") if name in names else name
        names.add(node.name)
        folded.kept.update([node.name] * (not given.isdisjoint(keep_float)))
        unknown -= given
    require(not unknown, f"keep_float: the model has no node or tensor named {sorted(unknown)}")
    _fold_constants(folded)
    _fold_into_convolutions(folded)
    return folded
