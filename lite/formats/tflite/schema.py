"""Decodes a file's tables into plain values. Nothing in them is trusted."""

import functools
import math
import re
import struct
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import tflite
from flatbuffers.number_types import Int32Flags

from lite.core.errors import LiteError, LiteValueError
from lite.formats.tflite.sparsity import Level, Sparsity, densified
from lite.ops.checks import require
from lite.ops.quantized import Grid

MAX_RANK = 32
ABSENT = -1
"""The index of an optional input that is left out."""
_STORED_AS = {"INT4": "int8", "BFLOAT16": "float32"}
"""Constants of these types are widened as they are read."""
_NUMPY_TYPES = re.compile(r"BOOL|U?INT(8|16|32|64)|FLOAT(16|32|64)|COMPLEX(64|128)")
_IN_BLOCKS = 2
"""The kind of QuantizationDetails that names the tensors of scales and zero points, and a size."""
_BYTES_PER_ITEM, _READS_PER_BYTE = 16, 4
"""Tables may share their parts, so a small file could otherwise take any time to read."""


@functools.cache
def _names_in(enumeration: type) -> dict[int, str]:
    return {code: name for name, code in vars(enumeration).items() if not name.startswith("_")}


@dataclass(frozen=True, eq=False)
class Tensor:
    name: str
    type: str
    """The schema's name for it."""
    shape: tuple[int | None, ...]
    """With None for open axes. Files that do not know the rank give no axes."""
    has_rank: bool = True
    grid: Grid | None = None
    grid_axis: int = 0
    """Where there are several scales."""
    block_size: int = 0
    """If not 0, it is a matrix, and each row has a scale for every so many elements."""
    is_variable: bool = False
    value: np.ndarray | None = None

    @property
    def dtype(self) -> np.dtype | None:
        """None for what is not an array of numbers."""
        return _dtype_of(self.type)


class Operator(NamedTuple):
    name: str
    """A builtin one's, or a custom one's own."""
    inputs: list[int]
    outputs: list[int]
    options: dict[str, Any]
    """By the schema's names. A custom operator's bytes are `custom_options`."""

    @property
    def subgraphs(self) -> list[int]:
        return [x for name, x in self.options.items() if name.endswith("subgraph_index")]


class Subgraph(NamedTuple):
    tensors: list[Tensor]
    inputs: list[int]
    outputs: list[int]
    operators: list[Operator]


class Signature(NamedTuple):
    subgraph: int
    inputs: dict[str, int]
    outputs: dict[str, int]


class File(NamedTuple):
    subgraphs: list[Subgraph]
    signatures: dict[str, Signature]
    metadata: dict[str, str]


@functools.cache
def _dtype_of(type_name: str) -> np.dtype | None:
    if type_name in _STORED_AS or _NUMPY_TYPES.fullmatch(type_name):
        return np.dtype(_STORED_AS.get(type_name, type_name.lower()))
    return None


def type_named(code: int) -> str:
    return _names_in(tflite.TensorType).get(code, f"type {code}")


@functools.cache
def _getters(options: type) -> dict[str, str]:
    """The generated class's method for each field. A vector's ends in AsNumpy."""
    helpers = re.compile(r"_.*|Init|GetRootAs.*|.*(HasIdentifier|Length|IsNone)")
    methods = sorted(name for name in vars(options) if not helpers.fullmatch(name))
    words = re.compile(r"(?<!^)(?=[A-Z])")
    return {words.sub("_", name.removesuffix("AsNumpy")).lower(): name for name in methods}


def _member(table: Any, kinds: type, kind: int) -> Any:
    """The object that a union holds, or None."""
    if table is None or not kind or kind not in _names_in(kinds):
        return None
    member = getattr(tflite, _names_in(kinds)[kind])()
    member.Init(table.Bytes, table.Pos)
    return member


def _elements(stored: np.ndarray, type_name: str) -> np.ndarray:
    if type_name == "INT4":  # the first of a pair is in the low bits
        pairs = stored.view(np.int8)
        return np.stack([pairs << 4 >> 4, pairs >> 4], -1).ravel()
    if type_name == "BFLOAT16":
        return (stored.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
    return stored != 0 if type_name == "BOOL" else stored.view(type_name.lower())


def _in_blocks(tensor: Tensor, quantization: Any, tensors: Sequence[Tensor]) -> Tensor:
    """The package `tflite` is older than this table, so it is read by its slots."""
    if not quantization or quantization.DetailsType() != _IN_BLOCKS:
        return tensor
    details, levels = quantization.Details(), tensor.value
    scales, zeros, size = (details.GetSlot(4 + 2 * i, 0, Int32Flags) for i in range(3))
    scale = tensors[scales].value
    if levels is None or scale is None or levels.ndim != 2 or size < 1:
        raise LiteValueError(f"only a constant matrix can be in blocks, unlike {tensor.name!r}")
    scale = scale.astype(np.float32).reshape(len(levels), -1)
    given = tensors[zeros].value if zeros >= 0 else None
    zero = np.zeros(scale.shape, levels.dtype) if given is None else given.astype(levels.dtype)
    grid = Grid(scale, zero.reshape(scale.shape))
    return replace(tensor, grid=grid, grid_axis=1, block_size=size)


class _Decoder:
    def __init__(self, data: bytes) -> None:
        self._data, self._allowance = data, _READS_PER_BYTE * len(data)
        model = tflite.Model.GetRootAs(data)
        require(model.Version() == 3, f"its schema has version {model.Version()}, not 3")
        self._buffers = list(map(self._contents, self._tables(model, "Buffers")))
        self._operators = list(map(self._operator_name, self._tables(model, "OperatorCodes")))
        self._values: dict[tuple[int, str], np.ndarray] = {}
        subgraphs = list(map(self._subgraph, self._tables(model, "Subgraphs")))
        require(subgraphs, "it has no subgraph")
        signatures = {
            self._text(x.SignatureKey()): self._signature(x, subgraphs)
            for x in self._tables(model, "SignatureDefs")
        }
        self.file = File(subgraphs, signatures, dict(self._metadata(model)))

    def _spend(self, size: int) -> None:
        self._allowance -= size
        require(self._allowance >= 0, "it is damaged: its tables hold more than its bytes can")

    def _tables(self, owner: Any, field: str) -> Iterator[Any]:
        count = getattr(owner, f"{field}Length")()
        self._spend(count * _BYTES_PER_ITEM)
        return map(getattr(owner, field), range(count))

    def _vector(self, getter: Callable[[], Any]) -> np.ndarray:
        items = getter()
        if not isinstance(items, np.ndarray):  # an absent one is 0
            return np.empty(0, np.int32)
        self._spend(items.nbytes)
        return items

    def _list(self, getter: Callable[[], Any]) -> list[Any]:
        return self._vector(getter).tolist()  # type: ignore[no-any-return]

    def _text(self, text: bytes | None) -> str:
        self._spend(len(text or b""))
        return (text or b"").decode(errors="replace").replace("\0", "")

    def _stored(self, inner: Any, offset: int, size: int) -> np.ndarray:
        """Bytes that are a vector, or lie behind the flatbuffer. The offset 1 is a stand-in."""
        if offset <= 1:
            return inner if isinstance(inner, np.ndarray) else np.empty(0, np.uint8)
        require(
            offset + size <= len(self._data),
            f"it is cut short: it has {len(self._data)} bytes, and data up to {offset + size}",
        )
        return np.frombuffer(self._data, np.uint8, size, offset)

    def _contents(self, buffer: Any) -> np.ndarray:
        return self._stored(buffer.DataAsNumpy(), buffer.Offset(), buffer.Size())

    def _operator_name(self, code: Any) -> str:
        number = max(code.BuiltinCode(), code.DeprecatedBuiltinCode())
        if number == tflite.BuiltinOperator.CUSTOM:
            return self._text(code.CustomCode())
        return _names_in(tflite.BuiltinOperator).get(number, f"builtin {number}")

    def _level(self, level: Any) -> Level:
        if level.Format() == tflite.DimensionType.DENSE:
            return Level(level.DenseSize(), None, None)
        segments, indices = (
            self._vector(_member(table, tflite.SparseIndexVector, kind).ValuesAsNumpy)
            for table, kind in (
                (level.ArraySegments(), level.ArraySegmentsType()),
                (level.ArrayIndices(), level.ArrayIndicesType()),
            )
        )
        return Level(0, segments, indices)

    def _value(self, tensor: Any, type_name: str, shape: Sequence[int]) -> np.ndarray | None:
        number, size, sparsity = tensor.Buffer(), math.prod(shape), tensor.Sparsity()
        require(number < max(len(self._buffers), 1), f"there is no buffer {number}")
        if _dtype_of(type_name) is None or not self._buffers:
            return None
        if not self._buffers[number].size and not sparsity:
            return None
        if (number, type_name) not in self._values:
            self._values[number, type_name] = _elements(self._buffers[number], type_name)
        values = self._values[number, type_name]
        if sparsity:
            levels = list(map(self._level, self._tables(sparsity, "DimMetadata")))
            order, blocked = map(
                self._list, (sparsity.TraversalOrderAsNumpy, sparsity.BlockMapAsNumpy)
            )
            values = densified(values, shape, Sparsity(order, blocked, levels))
        require(values.size >= size, f"{values.size} values are too few for the shape {shape}")
        return values[:size].reshape(shape)

    def _grid(self, given: Any, dtype: np.dtype | None) -> Grid | None:
        """Old files give ranges alone, or a scale of 0, to tensors that are not quantised."""
        if given is None or dtype is None or dtype.kind not in "iu":
            return None
        require(given.DetailsType() in (0, _IN_BLOCKS), "its kind of quantisation is unsupported")
        scale, zero = self._vector(given.ScaleAsNumpy), self._vector(given.ZeroPointAsNumpy)
        if not scale.any():
            return None
        zero = zero if zero.any() else np.zeros(1, np.int64)
        require(np.all((scale >= 0) & (scale < np.inf)), "its scales must be positive and finite")
        require(zero.size in (1, scale.size), f"{scale.size} scales have {zero.size} zero points")
        narrow = np.broadcast_to(zero, scale.shape).astype(dtype)
        require(np.all(narrow == zero), f"its zero points do not fit {dtype}")
        return Grid(scale.squeeze(), narrow.squeeze())

    def _tensor(self, tensor: Any) -> Tensor:
        name, type_name = self._text(tensor.Name()), type_named(tensor.Type())
        shape, signature = map(self._list, (tensor.ShapeAsNumpy, tensor.ShapeSignatureAsNumpy))
        try:
            require(max(len(shape), len(signature)) <= MAX_RANK, f"it has over {MAX_RANK} axes")
            value = self._value(tensor, type_name, shape) if min(shape, default=0) >= 0 else None
            grid = self._grid(quantization := tensor.Quantization(), _dtype_of(type_name))
        except ValueError as error:
            raise LiteValueError(f"tensor {name!r}: {error}") from None
        lengths = signature if signature and value is None else shape
        return Tensor(
            name,
            type_name,
            tuple(None if n < 0 else n for n in lengths),
            bool(lengths or tensor.HasRank()),
            grid,
            quantization.QuantizedDimension() if grid else 0,
            is_variable=tensor.IsVariable(),
            value=value,
        )

    def _options(self, operator: Any) -> Iterator[tuple[str, Any]]:
        options = _member(
            operator.BuiltinOptions(), tflite.BuiltinOptions, operator.BuiltinOptionsType()
        ) or _member(
            operator.BuiltinOptions2(), tflite.BuiltinOptions2, operator.BuiltinOptions2Type()
        )
        for field, method in _getters(options.__class__).items() if options else ():
            getter = getattr(options, method)
            value = self._list(getter) if method.endswith("AsNumpy") else getter()
            yield field, self._text(value) if isinstance(value, bytes | None) else value
        if not options:
            place = operator.LargeCustomOptionsOffset(), operator.LargeCustomOptionsSize()
            yield "custom_options", self._stored(operator.CustomOptionsAsNumpy(), *place)

    def _indices(self, getter: Callable[[], Any], count: int, least: int = 0) -> list[int]:
        indices = self._list(getter)
        for index in indices:
            require(least <= index < count, f"it is damaged: there is no tensor {index}")
        return indices

    def _operator(self, operator: Any, tensor_count: int) -> Operator:
        code = operator.OpcodeIndex()
        require(code < len(self._operators), f"it is damaged: there is no operator code {code}")
        return Operator(
            self._operators[code],
            self._indices(operator.InputsAsNumpy, tensor_count, ABSENT),
            self._indices(operator.OutputsAsNumpy, tensor_count),
            dict(self._options(operator)),
        )

    def _subgraph(self, subgraph: Any) -> Subgraph:
        tables = list(self._tables(subgraph, "Tensors"))
        tensors = list(map(self._tensor, tables))
        tensors = [
            _in_blocks(x, table.Quantization(), tensors)
            for x, table in zip(tensors, tables, strict=True)
        ]
        return Subgraph(
            tensors,
            self._indices(subgraph.InputsAsNumpy, len(tensors)),
            self._indices(subgraph.OutputsAsNumpy, len(tensors)),
            [self._operator(x, len(tensors)) for x in self._tables(subgraph, "Operators")],
        )

    def _signature(self, signature: Any, subgraphs: Sequence[Subgraph]) -> Signature:
        index = signature.SubgraphIndex()
        require(index < len(subgraphs), f"it is damaged: there is no subgraph {index}")
        inputs, outputs = (
            {self._text(x.Name()): x.TensorIndex() for x in self._tables(signature, side)}
            for side in ("Inputs", "Outputs")
        )
        return Signature(index, inputs, outputs)

    def _metadata(self, model: Any) -> Iterator[tuple[str, str]]:
        """Only the entries that are text."""
        if description := self._text(model.Description()):
            yield "description", description
        buffers: Mapping[int, np.ndarray] = dict(enumerate(self._buffers))
        for entry in self._tables(model, "Metadata"):
            stored = buffers.get(entry.Buffer(), np.empty(0)).tobytes().rstrip(b"\0")
            self._spend(len(stored))
            if re.fullmatch(rb"[\t\n\r -~]+", stored):
                yield self._text(entry.Name()), stored.decode()


def decode(data: bytes) -> File:
    try:
        return _Decoder(data).file
    except LiteError:
        raise
    # The ways in which the generated classes fail on offsets that lead astray.
    except (struct.error, ValueError, TypeError, IndexError, AttributeError, OverflowError):
        raise LiteValueError("it is damaged or cut short") from None
