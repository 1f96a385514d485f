"""Reads the float model, with its weights apart from it, and brings it to an opset for int8."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper, version_converter

from lite.core.model_file import has_magic
from lite.formats.onnx.reader import from_proto, read_with_weights
from lite.formats.onnx.schemas import onnx_refusals
from lite.formats.onnx.survey import opset_of
from lite.formats.onnx.tensors import array_of
from lite.model import Model
from lite.ops.checks import require

OPSET, IR_VERSION = 13, 7
"""The first with a scale for each channel."""
_MAX_WEIGHT_BYTES = 3 << 29
"""The whole model must fit one protobuf."""
_MAX_SETTING_SIZE = 64
"""Of the constants that may be shapes, axes or scales, whose values the converter reads."""


class Parts(NamedTuple):
    """A model without initializers, and the arrays that stand for them."""

    proto: onnx.ModelProto
    weights: dict[str, np.ndarray]

    def loaded(self) -> Model:
        """It shares the arrays."""
        return Model(from_proto(self.proto, weights=self.weights))


def _without_constant_nodes(proto: onnx.ModelProto, weights: dict[str, np.ndarray]) -> Parts:
    """Some exporters keep all weights in them."""
    nodes = proto.graph.node
    for position in reversed(range(len(nodes))):
        node = nodes[position]
        is_tensor = [each.name for each in node.attribute] == ["value"] and len(node.output) == 1
        if node.op_type == "Constant" and is_tensor and node.output[0] not in weights:
            weights[node.output[0]] = array_of(node.attribute[0].t)
            del nodes[position]
    return Parts(proto, weights)


def require_one_file(parts: Parts) -> None:
    size = sum(x.nbytes for x in parts.weights.values())
    require(size < _MAX_WEIGHT_BYTES, "its weights are past the quantiser's limit of 1.5 GiB")


def read_float_model(path: Path) -> Parts:
    require(path.suffix.lower() != ".fb" and not has_magic(path), "only ONNX can be quantised")
    proto, weights = _without_constant_nodes(*read_with_weights(path))
    operators = {node.op_type for node in proto.graph.node}
    require(
        not any(mark in name for name in operators for mark in ("Quantize", "QLinear", "NBits")),
        f"{path} is already quantised",
    )
    # Parsed afresh, it lets go of the memory of the nodes that were removed.
    return Parts(onnx.ModelProto.FromString(proto.SerializeToString()), weights)


def _keep_old_sampling(resize: onnx.NodeProto, weights: dict[str, np.ndarray]) -> None:
    """Before opset 11, Resize sampled in one way, which the converter does not always spell out."""
    scales = weights.get(resize.input[2], np.ones(1))
    is_nearest = all(each.s == b"nearest" for each in resize.attribute if each.name == "mode")
    settings = {
        "mode": "nearest" if is_nearest else "linear",
        "coordinate_transformation_mode": "asymmetric",
        "nearest_mode": "ceil" if np.any(scales < 1) else "floor",
    }
    resize.ClearField("attribute")
    resize.attribute.extend(helper.make_attribute(*item) for item in settings.items())


def _with_flat_hardmax(node: onnx.NodeProto) -> list[onnx.NodeProto]:
    """Older converters leave Hardmax as it is, and only on a matrix does it mean the same."""
    if node.op_type != "Hardmax":
        return [node]
    [x], [y], axis = node.input, node.output, next((each.i for each in node.attribute), 1)
    return [
        helper.make_node("Shape", [x], [f"{y}/shape"]),
        helper.make_node("Flatten", [x], [f"{y}/rows"], axis=axis),
        helper.make_node("Hardmax", [f"{y}/rows"], [f"{y}/marks"], node.name, axis=1),
        helper.make_node("Reshape", [f"{y}/marks", f"{y}/shape"], [y]),
    ]


def at_new_opset(parts: Parts) -> Parts:
    """The converter copies a model several times, so it is told only the shapes of the weights."""
    if opset_of(parts.proto) >= OPSET:
        return parts
    old = onnx.ModelProto()
    old.CopyFrom(parts.proto)
    old.ir_version = max(old.ir_version, IR_VERSION)
    inputs = [port for port in parts.proto.graph.input if port.name not in parts.weights]
    for name, x in parts.weights.items():
        kind = helper.np_dtype_to_tensor_dtype(x.dtype)
        inputs.append(helper.make_tensor_value_info(name, kind, x.shape))
        if x.size <= _MAX_SETTING_SIZE:
            old.graph.initializer.append(numpy_helper.from_array(x, name))
    old.graph.ClearField("input")
    old.graph.input.extend(inputs)
    old.graph.ClearField("node")
    old.graph.node.extend(x for node in parts.proto.graph.node for x in _with_flat_hardmax(node))
    with onnx_refusals(f"cannot bring the model to opset {OPSET}"):
        new = version_converter.convert_version(old, OPSET)
    parts.weights.update({each.name: array_of(each) for each in new.graph.initializer})
    new.graph.ClearField("initializer")
    for node in new.graph.node:
        if node.op_type == "Resize" and opset_of(old) < 11:
            _keep_old_sampling(node, parts.weights)
    return Parts(new, parts.weights)
