"""Turns a file or a ModelProto into a Graph, or else into an error that names the cause."""

from pathlib import Path

from lite.compiler.nodes import Graph
from lite.core.errors import LiteError, LiteValueError
from lite.formats.onnx.importer import Importer
from lite.formats.onnx.protos import pb
from lite.formats.onnx.survey import check_operators, opset_of
from lite.ops.checks import require

_MAX_FILE_BYTES = (2 << 30) - 1
"""Protobuf's limit. Larger models keep their weights in other files."""


def from_proto(model: pb.ModelProto, file: Path | None = None) -> Graph:
    """`file` is needed to find external weights."""
    try:
        require(model.graph.output, "the model has no graph, or its graph has no outputs")
        check_operators(model)
        opset = opset_of(model)
        require(
            opset or not model.graph.node or model.functions, "the model does not say its opset"
        )
        return Importer(model.functions, file).main_graph(model.graph, opset)
    except LiteError:
        raise
    except (LookupError, TypeError, ValueError) as error:
        raise LiteValueError(f"the model is damaged: {error}") from error


def _parsed(path: Path) -> pb.ModelProto:
    from google.protobuf.message import DecodeError  # it comes with the extra

    require(path.stat().st_size <= _MAX_FILE_BYTES, f"{path} is past ONNX's limit of 2 GiB")
    data = path.read_bytes()
    require(
        not data.startswith(b"version https://git-lfs"),
        f"{path} only points to a model in Git LFS; fetch it with `git lfs pull`",
    )
    try:
        model: pb.ModelProto = pb.ModelProto.FromString(data)
    except (DecodeError, UnicodeDecodeError):
        raise LiteValueError(f"{path} is not an ONNX model, or is damaged or cut short") from None
    return model


def read(path: Path) -> Graph:
    try:
        return from_proto(_parsed(path), path)
    except OSError as error:
        raise LiteValueError(f"cannot read {path}: {error.strerror}") from None
