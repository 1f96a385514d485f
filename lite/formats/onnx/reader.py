"""Turns a ModelProto into a Graph."""

import itertools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import helper, numpy_helper

from lite.compiler.nodes import Graph, Node, Port, in_order, needed_for
from lite.compiler.tracer import blaming
from lite.core.errors import LiteValueError
from lite.formats.onnx.patterns import fuse_patterns
from lite.formats.onnx.table import rules

FIRST_OPSET = 7


def _port(info: onnx.ValueInfoProto, name: str) -> Port:
    if not info.type.HasField("tensor_type") or not info.type.tensor_type.elem_type:
        return Port(name, None, None)
    tensor = info.type.tensor_type
    lengths = (
        dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else dim.dim_param or None
        for dim in tensor.shape.dim
    )
    shape = tuple(lengths) if tensor.HasField("shape") else None
    return Port(name, shape, np.dtype(helper.tensor_dtype_to_np_dtype(tensor.elem_type)))


class _Importer:
    def __init__(self, opset: int) -> None:
        self.opset = opset
        self.unsupported: set[str] = set()
        self._scopes = itertools.count(1)

    def attribute(self, proto: onnx.AttributeProto, scope: Mapping[str, str]) -> Any:
        value = helper.get_attribute_value(proto)
        if isinstance(value, onnx.GraphProto):
            return self.graph(value, scope, f"{next(self._scopes)}/")
        if isinstance(value, onnx.TensorProto):
            return numpy_helper.to_array(value)
        if proto.type == proto.STRINGS:
            return [text.decode() for text in value]
        return value.decode() if isinstance(value, bytes) else value

    def node(self, proto: onnx.NodeProto, scope: Mapping[str, str]) -> Node | None:
        is_standard = proto.domain in ("", "ai.onnx")
        if not is_standard or proto.op_type not in rules():
            self.unsupported.add(
                proto.op_type if is_standard else f"{proto.domain}.{proto.op_type}"
            )
            return None
        attributes = {each.name: self.attribute(each, scope) for each in proto.attribute}
        inputs, outputs = (
            [scope.get(name, name) for name in names] for names in (proto.input, proto.output)
        )
        while inputs and not inputs[-1]:
            inputs.pop()
        graphs = [value for value in attributes.values() if isinstance(value, Graph)]
        node = Node(
            proto.name or next(filter(None, outputs), ""),
            proto.op_type,
            rules()[proto.op_type],
            tuple(inputs),
            tuple(outputs),
            attributes,
            self.opset,
            tuple(sorted({name for graph in graphs for name in _captures(graph)})),
        )
        with blaming(node):
            node.rule.check(len(inputs), attributes)
        return node

    def graph(self, proto: onnx.GraphProto, outer: Mapping[str, str], prefix: str) -> Graph:
        """`prefix` sets the names of a nested graph apart from all others."""
        own = [each.name for each in (*proto.input, *proto.initializer)]
        own += [name for node in proto.node for name in node.output if name]
        scope = {**outer, **{name: prefix + name for name in own}}
        constants = {scope[each.name]: numpy_helper.to_array(each) for each in proto.initializer}
        ports = [_port(info, scope[info.name]) for info in proto.input]
        nodes = [node for each in proto.node if (node := self.node(each, scope))]
        given = [*outer.values(), *constants, *(port.name for port in ports)]
        return Graph(
            () if self.unsupported else fuse_patterns(in_order(nodes, given), constants),
            tuple(port for port in ports if port.name not in constants),
            tuple(_port(info, scope.get(info.name, info.name)) for info in proto.output),
            constants,
            tuple(port for port in ports if port.name in constants),
        )


def _captures(graph: Graph) -> set[str]:
    missing = needed_for(graph.nodes, [port.name for port in graph.outputs])[1]
    return missing.difference(graph.constants, (port.name for port in graph.inputs))


def from_proto(model: onnx.ModelProto) -> Graph:
    versions = [each.version for each in model.opset_import if each.domain in ("", "ai.onnx")]
    importer = _Importer(max(versions, default=FIRST_OPSET))
    graph = importer.graph(model.graph, {}, "")
    if importer.unsupported:
        raise LiteValueError(f"unsupported operators: {', '.join(sorted(importer.unsupported))}")
    return graph


def read(path: Path) -> Graph:
    try:
        return from_proto(onnx.load(path))
    except DecodeError as error:
        raise LiteValueError(f"{path} is not a whole ONNX model: {error}") from None
