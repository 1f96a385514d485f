"""A .lite file, as the C loader opens it."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lite.core.context import KernelContext
from lite.core.errors import LiteValueError
from lite.core.instances import Form, Instance, NativeModel
from lite.core.kinds import DTYPES
from lite.core.native import check, create, entries, ffi, lib, text

ALIGNMENT: int = lib.LITE_FILE_ALIGNMENT
MAX_PORTS: int = lib.LITE_FILE_MAX_PORTS

MAGIC = b"\x89LITE"
_DTYPES = {number: np.dtype(name) for name, number in DTYPES.items() if name != "bfloat16"}
DTYPE_NUMBERS = {dtype: number for number, dtype in _DTYPES.items()}


class FilePort(NamedTuple):
    """An input or output of one variant, at the shapes that an instance starts with."""

    name: str
    shape: tuple[int, ...]
    dtype: np.dtype
    ranges: tuple[range, ...] = ()
    """For each axis of an input, the lengths that it may have."""
    counted_axis: int = -1
    """The first axis of an output whose length is only a capacity, if any."""
    open_axes: int = 0
    """A bit for each axis whose length may differ among runs."""
    scale: float | None = None
    zero_point: int | None = None


class FileStep(NamedTuple):
    kind: str
    kernel: str
    layers: str
    operators: str
    uses_halves: bool


class Variant(NamedTuple):
    """The model for one set of input shapes or ranges."""

    number: int
    inputs: list[FilePort]
    outputs: list[FilePort]
    arena_bytes: int
    step_count: int

    def takes(self, shapes: Mapping[str, Sequence[int]]) -> bool:
        """Inputs that are not named do not count."""
        return all(
            len(shapes[port.name]) == len(port.ranges)
            and all(map(range.__contains__, port.ranges, shapes[port.name]))
            for port in self.inputs
            if port.name in shapes
        )


def has_magic(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(len(MAGIC)) == MAGIC
    except OSError as error:
        raise LiteValueError(f"cannot read {path}: {error.strerror}") from None


def format_version(path: Path) -> int:
    """Of a file that the loader has taken. It is the header's second word."""
    return int(np.fromfile(path, "<u8", count=2)[1])


def seal(file: bytearray) -> None:
    """Fills in the header."""
    lib.lite_file_seal(ffi.from_buffer(file), len(file))


def _port(port: Any) -> FilePort:
    ranges = port.ranges[0 : port.rank] if port.ranges else ()
    return FilePort(
        text(port.name),
        tuple(port.shape[0 : port.rank]),
        _DTYPES[port.dtype],
        tuple(range(each.least, each.most + 1, each.step) for each in ranges),
        port.counted_axis,
        port.open_axes,
        *((port.scale, port.zero_point) if port.scale else ()),
    )


def _ports(ports: Any, count: int) -> list[FilePort]:
    found = list(map(_port, ports[0:count]))
    if len({port.name for port in found}) < count:
        raise LiteValueError("the model is malformed: two inputs or two outputs have one name")
    return found


def _variant(info: Any) -> Variant:
    inputs, outputs = _ports(info.inputs, info.input_count), _ports(info.outputs, info.output_count)
    return Variant(info.number, inputs, outputs, info.arena_bytes, info.step_count)


class FileInstance(Instance):
    """C checks its shapes against the file's ranges, and picks the variant."""

    def set_forms(self, forms: list[Form]) -> None:
        lengths = [ffi.new("int64_t[]", [*form[0], 0]) if form else ffi.NULL for form in forms]
        shapes = [(len(each) - 1 if each else 0, each) for each in lengths]
        shaped = ffi.new("lite_variant **")
        check(lib.lite_instance_set_shapes(self.handle, shapes, len(shapes), shaped))
        self._shaped = shaped[0]

    def _feed_count(self) -> tuple[int, bool]:
        return self._shaped.output_count, True

    @property
    def variant(self) -> Variant:
        """At the shapes that are set."""
        return _variant(self._shaped)


class ModelFile:
    """Takes a path or a file's bytes."""

    def __init__(self, source: Path | bytes, context: KernelContext) -> None:
        if isinstance(source, bytes):
            where = ffi.NULL, source, len(source)
        else:
            where = os.fsencode(source), ffi.NULL, 0
        self._handle = create("lite_model", lib.lite_model_open, context._handle, *where, ffi.NULL)
        self.variants = list(map(_variant, entries(lib.lite_model_variant, self._handle)))
        pairs = entries(lib.lite_model_metadata, self._handle)
        self.metadata = {text(pair.key): text(pair.value) for pair in pairs}
        first = lib.lite_model_variant(self._handle, 0)
        carried = {text(port.name): port.carried for port in first.inputs[0 : first.input_count]}
        outputs = self.variants[0].outputs
        self.carry = {outputs[n].name: name for name, n in carried.items() if n >= 0}
        """For each output that a stream keeps, the input that it next is."""
        kept = [number for number in carried.values() if number >= 0]
        self.native = NativeModel(self._handle, (), kept, context, FileInstance)

    def steps(self, variant: Variant) -> list[FileStep]:
        found = lib.lite_model_variant(self._handle, variant.number)
        return [
            FileStep(
                text(step.kind),
                text(step.kernel),
                text(step.layers),
                text(step.operators),
                bool(step.uses_halves),
            )
            for step in found.steps[0 : found.step_count]
        ]

    def __bytes__(self) -> bytes:
        size = ffi.new("size_t *")
        start = lib.lite_model_file(self._handle, size)
        return bytes(ffi.buffer(start, size[0]))
