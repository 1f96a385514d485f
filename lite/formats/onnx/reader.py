"""Turns a file or a ModelProto into a Graph, or else into an error that names the cause."""

import contextlib
from dataclasses import replace
from pathlib import Path

import numpy as np

from lite.compiler.nodes import Graph
from lite.core.errors import LiteError, LiteValueError
from lite.core.float_mode import standard_floats
from lite.formats.detection import KINDS_READ
from lite.formats.onnx.importer import Importer, Weights
from lite.formats.onnx.opsets import FIRST_OPSET, LAST_OPSET
from lite.formats.onnx.protos import pb
from lite.formats.onnx.survey import check_operators, is_standard, opset_of
from lite.formats.onnx.tensors import array_of, file_of, is_external, tensors_in
from lite.ops.checks import require

_MAX_FILE_BYTES = (2 << 30) - 1
"""Protobuf's limit. Larger models keep their weights in other files."""


def _text(field: str | bytes) -> str:
    """Protobuf gives bytes for a string that is not UTF-8."""
    return field if isinstance(field, str) else field.decode(errors="replace")


def _upgraded(model: pb.ModelProto) -> pb.ModelProto:
    if not 0 < (opset := opset_of(model)) < FIRST_OPSET:
        return model
    from lite.formats.onnx.old_opsets import upgraded  # it imports all of onnx, which is slow

    return upgraded(model, opset)


@standard_floats()
def from_proto(
    model: pb.ModelProto, file: Path | None = None, weights: Weights | None = None
) -> Graph:
    """`file` is needed to find external weights. `weights` are more initializers, never copied."""
    try:
        require(model.graph.output, f"it has no graph, or one without outputs; {KINDS_READ}")
        model = _upgraded(model)
        check_operators(model)
        opset = opset_of(model)
        if not opset:  # what stands for the operators of other domains is right in any opset
            require(not any(map(is_standard, model.graph.node)), "the model does not say its opset")
            opset = LAST_OPSET
        graph = Importer(model.functions, file).main_graph(model.graph, opset, weights)
        return replace(graph, metadata={_text(x.key): _text(x.value) for x in model.metadata_props})
    except LiteError:
        raise
    except ValueError as error:  # as protobuf refuses text that is not UTF-8
        raise LiteValueError(f"the model is damaged: {error}") from error


def _contents(path: Path) -> bytes:
    try:
        require(path.stat().st_size <= _MAX_FILE_BYTES, f"{path} is past ONNX's limit of 2 GiB")
        return path.read_bytes()
    except OSError as error:
        raise LiteValueError(f"cannot read {path}: {error.strerror}") from None


def _parsed(source: Path | bytes) -> pb.ModelProto:
    from google.protobuf.message import DecodeError  # it comes with the extra

    name, data = ("the data", source) if isinstance(source, bytes) else (source, _contents(source))
    try:
        model: pb.ModelProto = pb.ModelProto.FromString(data)
    except (DecodeError, UnicodeDecodeError):
        raise LiteValueError(
            f"{name} is not an ONNX model, or is damaged or cut short; {KINDS_READ}"
        ) from None
    return model


def from_bytes(data: bytes) -> Graph:
    return from_proto(_parsed(data))


def read(path: Path) -> Graph:
    return from_proto(_parsed(path), path)


def read_with_weights(path: Path) -> tuple[pb.ModelProto, dict[str, np.ndarray]]:
    """A model that refers to no file, and apart from it the initializers of its main graph.

    Do not write to the arrays. `from_proto(model, weights=weights)` shares them.
    """
    from onnx import numpy_helper

    model = _upgraded(_parsed(path))
    weights = {each.name: array_of(each, path) for each in model.graph.initializer}
    model.graph.ClearField("initializer")
    for tensor in filter(is_external, tensors_in(model)):
        tensor.CopyFrom(numpy_helper.from_array(array_of(tensor, path), tensor.name))
    small = pb.ModelProto()  # a message keeps the memory of its cleared fields
    small.CopyFrom(model)
    return small, weights


def weight_files(path: Path) -> list[Path]:
    """The other files that loading the model reads."""
    files = set()
    for tensor in filter(is_external, tensors_in(_parsed(path))):
        with contextlib.suppress(LiteValueError):  # loading refuses these, and says why
            files.add(file_of(tensor, path))
    return sorted(files)
