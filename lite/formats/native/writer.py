"""Lays out the bytes of a .lite file."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from lite.compiler.routine import encoded_carries
from lite.core.graph import Buffer, Shape
from lite.core.lengths import example
from lite.core.model_file import ALIGNMENT, DTYPE_NUMBERS, FilePort, seal
from lite.program.encoding import WORD, double_bits, packed, packed_text
from lite.program.formulas import Formulas
from lite.program.part import Part

_HEADER_BYTES = 32


class StoredPart(NamedTuple):
    part: Part
    value_of: Callable[[int], int] = example
    """Gives the lengths that it is prepared for at load."""
    least_rooms: Mapping[str, int] = {}
    """For each output that extends an input, the length that it has room for at once."""


class VariantPlan(NamedTuple):
    """The lengths in an output's shape, and in `start_shapes`, may be open by the inputs' axes."""

    inputs: Sequence[FilePort]
    outputs: Sequence[FilePort]
    parts: Sequence[StoredPart]
    stages: bytes
    start_shapes: Mapping[str, Shape] = {}
    """Of the states of carried inputs."""

    @classmethod
    def of_part(cls, part: Part) -> "VariantPlan":
        """Its lengths are fixed, and it is the whole model."""
        inputs = [
            FilePort(name, x.shape, x.dtype, tuple(range(n, n + 1) for n in x.shape))
            for name, x in part.inputs.items()
            if x
        ]
        outputs = [FilePort(name, x.shape, x.dtype) for name, x in part.outputs.items()]
        two_stages_and_a_route = packed(2, 1, 0, 1, *range(len(inputs) + len(outputs)))
        return cls(inputs, outputs, [StoredPart(part)], two_stages_and_a_route)


def aligned(size: int) -> int:
    return size + -size % ALIGNMENT


class _Constants:
    """Holds equal constants once."""

    def __init__(self, buffers: Iterable[Buffer]) -> None:
        self.size = 0
        self.offsets: dict[Buffer, int] = {}
        self.parts: list[memoryview | bytes] = []
        by_digest: dict[bytes, int] = {}
        for buffer in dict.fromkeys(buffers):
            assert buffer.constant is not None
            data = buffer.constant.reshape(-1).view(np.uint8).data
            digest = hashlib.sha256(data).digest()
            if digest not in by_digest:
                by_digest[digest] = self.size
                self.parts += data, bytes(-len(data) % ALIGNMENT)
                self.size += aligned(len(data))
            self.offsets[buffer] = by_digest[digest]


def _shape_words(plan: VariantPlan) -> list[int]:
    words: list[int] = []
    for port in plan.inputs:
        words += len(port.shape), *port.shape
        words += (n for lengths in port.ranges for n in (lengths[0], lengths[-1], lengths.step))
    formulas = Formulas()
    starts = [plan.start_shapes[x.name] for x in plan.inputs if x.name in plan.start_shapes]
    shapes = [list(map(formulas.add, x)) for x in (*starts, *(x.shape for x in plan.outputs))]
    words += formulas.words([port.name for port in plan.inputs], [])
    for shape, output in zip(shapes, [*[None] * len(starts), *plan.outputs], strict=True):
        words += len(shape), *map(formulas.number, shape)
        words += (output.counted_axis, output.open_axes) if output else ()
    return words


def _variant(plan: VariantPlan, constants: _Constants) -> bytes:
    parts = (
        part.encoded([constants.offsets[x] for x in part.plan.constants], value_of, least_rooms)
        for part, value_of, least_rooms in plan.parts
    )
    return b"".join([packed(*_shape_words(plan), len(plan.parts)), *parts, plan.stages])


def _port(port: FilePort) -> bytes:
    grid = double_bits(port.scale or 0), port.zero_point or 0
    return packed_text(port.name) + packed(DTYPE_NUMBERS[port.dtype], *grid)


def write(
    plans: Sequence[VariantPlan],
    metadata: Mapping[str, str] = {},
    carried: Sequence[tuple[int, int]] = (),
) -> bytes:
    """The plans have the same names and dtypes. `carried` has numbers of outputs and inputs."""
    parts = (stored.part for plan in plans for stored in plan.parts)
    constants = _Constants(buffer for part in parts for buffer in part.plan.constants)
    inputs, outputs = plans[0].inputs, plans[0].outputs
    table = b"".join(
        [
            packed(len(inputs), len(outputs), len(plans)),
            *map(_port, [*inputs, *outputs]),
            packed(len(metadata)),
            *(packed_text(key) + packed_text(value) for key, value in metadata.items()),
            encoded_carries(carried),
            *(_variant(plan, constants) for plan in plans),
        ]
    )
    start = aligned(_HEADER_BYTES + WORD + len(table))
    head = (bytes(_HEADER_BYTES) + packed(start) + table).ljust(start, b"\0")
    file = bytearray().join([head, *constants.parts])
    seal(file)
    return bytes(file)
