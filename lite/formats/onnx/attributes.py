"""The values of attributes, and whether they are what a rule's parameters say."""

import functools
import inspect
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lite.formats.onnx.protos import pb
from lite.formats.onnx.tensors import array_of, array_of_sparse
from lite.ops.checks import require

_KINDS = pb.AttributeProto
_READERS: dict[int, Callable[[pb.AttributeProto, Path | None], Any]] = {
    _KINDS.FLOAT: lambda proto, _: proto.f,
    _KINDS.INT: lambda proto, _: proto.i,
    _KINDS.STRING: lambda proto, _: proto.s.decode(),
    _KINDS.FLOATS: lambda proto, _: list(proto.floats),
    _KINDS.INTS: lambda proto, _: list(proto.ints),
    _KINDS.STRINGS: lambda proto, _: [text.decode() for text in proto.strings],
    _KINDS.TENSOR: lambda proto, file: array_of(proto.t, file),
    _KINDS.SPARSE_TENSOR: lambda proto, file: array_of_sparse(proto.sparse_tensor, file),
    _KINDS.TYPE_PROTO: lambda proto, _: None,  # values carry their own types
}


def value_of(proto: pb.AttributeProto, model_file: Path | None) -> Any:
    """Of any attribute but a graph."""
    require(proto.type in _READERS, f"attribute {proto.name!r} has the unknown type {proto.type}")
    return _READERS[proto.type](proto, model_file)


def _fits(value: Any, annotation: Any) -> bool:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (types.UnionType, typing.Union):
        return any(_fits(value, choice) for choice in arguments)
    if origin in (list, Sequence):
        return isinstance(value, list) and (not value or _fits(value[0], arguments[0]))
    if annotation is np.ndarray:  # what later opsets take as an input
        return isinstance(value, int | float | list)
    return annotation is Any or isinstance(
        value, int | float if annotation is float else annotation
    )


@functools.cache
def _annotations(function: Callable[..., Any]) -> dict[str, Any]:
    return {name: p.annotation for name, p in inspect.signature(function).parameters.items()}


def check_types(function: Callable[..., Any], attributes: Mapping[str, Any]) -> None:
    annotations = _annotations(function)
    for name, value in attributes.items():
        require(_fits(value, annotations.get(name, Any)), f"attribute {name!r} has the wrong type")
