"""Compiles a graph into the variants of a .lite file."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from lite.compiler.feeds import checked_feeds, describe_shape, port_named
from lite.compiler.half_constants import with_exact_halves
from lite.compiler.nodes import Graph, Port
from lite.compiler.parts import CompiledPart, Remainder
from lite.compiler.routine import Stages
from lite.compiler.session import Session
from lite.compiler.states import start_shapes
from lite.compiler.tracer import require_bearable
from lite.core.arguments import as_integer, as_integers
from lite.core.errors import LiteTypeError, LiteValueError
from lite.core.facts import LONGEST_AXIS, Evaluator, Facts, Source
from lite.core.lengths import is_open
from lite.core.model_file import MAX_PORTS, FilePort
from lite.formats.native.exploration import Exploration, Usage
from lite.formats.native.refusals import refusal, require_storable
from lite.formats.native.samples import RANK, Samples, at_entry, first_samples
from lite.formats.native.writer import StoredPart, VariantPlan, write
from lite.program.plan import Plan

Shapes = Mapping[str, Sequence[int | range]]
Ranges = dict[str, tuple[range, ...]]

MOST_CAPACITY = 1 << 20


def _as_range(length: Any, name: str) -> range:
    if not isinstance(length, range):
        (number,) = as_integers([length], f"the shape of {name!r}")
        length = range(number, number + 1)
    if length.start < 0:
        raise LiteValueError(f"the shape of {name!r} has a negative length: {length.start}")
    if length.step < 1 or not length.start < length.stop <= LONGEST_AXIS:
        raise LiteValueError(
            f"the shape of {name!r} has {length}, which must rise, and end by {LONGEST_AXIS}"
        )
    return length if len(length) > 1 else range(length.start, length.start + 1)


def _ranges_of(port: Port, given: Shapes) -> tuple[range, ...]:
    shape: Any = given.get(port.name, port.shape)
    if port.name not in given and port.dtype is not None and not _is_fixed(port):
        raise refusal(
            f"input {port.name!r} is declared as {describe_shape(port.shape)}; "
            "give its shape with `input_shapes` or --input_shape"
        )
    if not isinstance(shape, list | tuple):
        shape = as_integers(shape, f"the shape of {port.name!r}") if port.name in given else ()
    return tuple(_as_range(length, port.name) for length in shape)


def _is_fixed(port: Port) -> bool:
    return port.shape is not None and all(isinstance(length, int) for length in port.shape)


def _stand_ins(graph: Graph, ranges: Ranges, place: int) -> dict[str, np.ndarray]:
    """Arrays at one end of the ranges, which take no memory."""
    feeds: dict[str, Any] = {}
    for name, axes in ranges.items():
        shape, dtype = [lengths[place] for lengths in axes], graph.feedable[name].dtype
        require_storable("input", name, len(shape), dtype)
        require_bearable(shape, np.dtype(dtype))
        feeds[name] = np.broadcast_to(np.zeros((), dtype), shape)
    return checked_feeds(graph, feeds)


def _all_ranges(session: Session, graph: Graph, shapes: Shapes, carry: Mapping[str, str]) -> Ranges:
    """For each input, and each default that has a shape or is carried to."""
    given = {port_named(graph, name).name: shape for name, shape in shapes.items()}
    states = carry.values()
    ports = [*graph.inputs, *(x for x in graph.defaults if x.name in given or x.name in states)]
    inferred = [x for x in ports if x.name in states and x.name not in given and not _is_fixed(x)]
    ranges = {port.name: _ranges_of(port, given) for port in ports if port not in inferred}
    ends = [_stand_ins(graph, ranges, place) for place in (0, -1)]
    if inferred:
        least, most = (start_shapes(session, graph, feeds, carry) for feeds in ends)
    for port in inferred:
        if most[port.name].grows:
            raise refusal(f"the state {port.name!r} grows; give its shape, with a range from 0")
        pairs = zip(least[port.name].shape, most[port.name].shape, strict=True)
        ranges[port.name] = tuple(range(low, high + 1) for low, high in pairs)
    return {port.name: ranges[port.name] for port in ports}


class _Ends:
    """The samples that have come to the end of the model."""

    def __init__(self, batches: Sequence[Samples], symbols: Mapping[Source, Any]) -> None:
        self._batches, self._symbols = batches, symbols

    def column(self, source: Source) -> np.ndarray:
        return np.concatenate([batch.columns[source] for batch in self._batches])

    def ordinary_length(self, source: Source) -> int:
        return int(self.column(at_entry(source))[np.argmin(self.column(RANK))])

    def form(self, name: str) -> tuple[int, np.dtype]:
        forms = {batch.forms[name] for batch in self._batches}
        if len(forms) > 1:
            raise refusal(
                f"output {name!r} has one rank or dtype on one path, and another on another"
            )
        return forms.pop()

    def formula(self, source: Source, inputs: Sequence[str]) -> Any:
        """An output's length by those of the inputs, or None if they do not decide it."""
        lengths = self.column(source)
        if lengths.min() == lengths.max():
            return int(lengths[0])
        evaluator = Evaluator(lambda axis: self.column(at_entry(axis)))
        axes = (n for axis, n in self._symbols.items() if axis.name in inputs)
        composed = (batch.formulas.get(source, 0) for batch in self._batches)
        candidates = [*axes, *(composed if len(inputs) == len(self.inputs) else ())]
        return next((n for n in candidates if np.all(evaluator(n) == lengths)), None)

    @property
    def inputs(self) -> list[str]:
        return list(dict.fromkeys(source.name for source in self._symbols))

    def output(self, port: Port) -> FilePort:
        rank, dtype = self.form(port.name)
        require_storable("output", port.name, rank, dtype)
        axes = [Source("axis", port.name, axis) for axis in range(rank)]
        formulas = [self.formula(axis, self.inputs) for axis in axes]
        counted = [axis for axis, n in enumerate(formulas) if n is None]
        is_fixed = [n is not None and not is_open(n) for n in formulas]
        return FilePort(
            port.name,
            tuple(
                int(self.column(x).max()) if n is None else n
                for x, n in zip(axes, formulas, strict=True)
            ),
            dtype,
            counted_axis=min(counted, default=-1),
            open_axes=sum(1 << axis for axis in range(rank) if not is_fixed[axis]),
            scale=port.scale,
            zero_point=port.zero_point,
        )

    def start_shape(
        self, output: str, state: str, ranges: Sequence[range], fed: Sequence[str]
    ) -> Iterator[int]:
        """An axis that grows starts at its least, and any other is as the output has it."""
        if self.form(output)[0] != len(ranges):
            raise refusal(f"output {output!r} has another rank than the input {state!r}")
        for axis, lengths in enumerate(ranges):
            before = self.column(at_entry(Source("axis", state, axis)))
            after = Source("axis", output, axis)
            grows = np.any((self.column(after) > before) & (before != 1))  # a 1 may broadcast
            n = self.formula(after, fed) if len(lengths) > 1 and not grows else None
            yield lengths[0] if n is None else n


def _stored(compiled: CompiledPart, usage: Usage | None) -> StoredPart:
    """With `usage`, it is loaded for its largest run, so that an instance reserves for that."""
    part, plan = compiled.part, compiled.part.plan
    if (steps := with_exact_halves(plan.steps)) != list(plan.steps):
        part.plan = Plan.of(steps, plan.arguments, pipes=True)
    if not usage or not usage.largest:
        return StoredPart(part)
    rooms = {Source("room", name): length for name, length in usage.longest.items()}
    return StoredPart(part, Evaluator((usage.largest | rooms).__getitem__), usage.longest)


def _plan(
    session: Session, graph: Graph, start: Remainder, ranges: Ranges, capacity: int | None
) -> VariantPlan:
    axes = {Source("axis", name, i): x for name, each in ranges.items() for i, x in enumerate(each)}
    start.pattern = {source: lengths[0] for source, lengths in axes.items() if len(lengths) == 1}
    facts = Facts()
    symbols = {
        x: start.pattern[x] if x in start.pattern else facts.symbol(x, axes[x][-1]) for x in axes
    }
    ports = {name: graph.feedable[name] for name in ranges}
    forms = {name: (len(ranges[name]), np.dtype(port.dtype)) for name, port in ports.items()}
    most = MOST_CAPACITY if capacity is None else capacity
    exploration = Exploration(session, start, axes, most, is_bounded=capacity is not None)
    exploration.follow(first_samples(forms, axes, most, symbols))

    ends, stages = _Ends(exploration.ends, symbols), Stages(start, exploration.parts_at)
    inputs = [
        FilePort(
            name,
            tuple(ends.ordinary_length(x) for x in axes if x.name == name),
            forms[name][1],
            ranges[name],
            scale=port.scale,
            zero_point=port.zero_point,
        )
        for name, port in ports.items()
    ]
    declared = {port.name: port for port in graph.outputs}
    outputs = [ends.output(declared.get(name) or Port(name, None, None)) for name in start.wanted]
    fed = [name for name in ends.inputs if name not in start.carry.values()]
    starts = {
        name: tuple(ends.start_shape(x, name, ranges[name], fed)) for x, name in start.carry.items()
    }
    # What follows from the inputs' shapes alone is prepared when they are set, and takes no more.
    at_once = [] if start.carry else [x for x in stages.routes[start] if not x.reads_elements]
    parts = [_stored(x, None if x in at_once else exploration.usage.get(x)) for x in stages.parts]
    return VariantPlan(inputs, outputs, parts, stages.encoded(), starts)


def _as_list(input_shapes: Any) -> Sequence[Shapes]:
    sets = input_shapes if isinstance(input_shapes, list | tuple) else [input_shapes or {}]
    if not sets or not all(isinstance(shapes, Mapping) for shapes in sets):
        raise LiteTypeError("input_shapes must be a dict of name to shape, or a list of such dicts")
    return sets


def plan_variants(
    session: Session,
    graph: Graph,
    input_shapes: Shapes | Sequence[Shapes] | None,
    carry: Mapping[str, str] = {},
    capacity: int | None = None,
) -> list[VariantPlan]:
    """Inputs that are not named keep the shapes that the model declares. The session is new."""
    if capacity is not None and not 1 <= (capacity := as_integer(capacity, "capacity")) <= 1 << 31:
        raise LiteValueError(f"capacity must be from 1 to {1 << 31}, not {capacity}")
    all_ranges = [_all_ranges(session, graph, shapes, carry) for shapes in _as_list(input_shapes)]
    fed = tuple(all_ranges[0])
    if any(tuple(ranges) != fed for ranges in all_ranges):
        raise refusal("an input that has a default must have a shape in every variant or in none")
    wanted = tuple(dict.fromkeys([*(port.name for port in graph.outputs), *carry]))
    if not wanted or max(len(fed), len(wanted)) > MAX_PORTS:
        raise refusal(f"a file holds up to {MAX_PORTS} inputs and 1 to {MAX_PORTS} outputs")
    plans = []
    for ranges in {tuple(ranges.values()): ranges for ranges in all_ranges}.values():
        session.start_afresh()
        start = session.start_of(graph, fed, wanted, carry=carry)
        plans.append(_plan(session, graph, start, ranges, capacity))
    return plans


def exported(
    session: Session,
    graph: Graph,
    input_shapes: Shapes | Sequence[Shapes] | None,
    carry: Mapping[str, str],
    capacity: int | None,
) -> bytes:
    for name in carry.values():
        if name in graph.constants and graph.constants[name].any():
            raise refusal(f"the state {name!r} starts from other values than zeros")
    plans = plan_variants(session, graph, input_shapes, carry, capacity)
    inputs, outputs = ([port.name for port in ports] for ports in plans[0][:2])
    carried = [(outputs.index(x), inputs.index(name)) for x, name in carry.items()]
    return write(plans, graph.metadata, sorted(carried, key=lambda pair: pair[1]))
