"""Compiles a graph into the variants of a .lite file, or says what stands in the way."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from lite.compiler.feeds import checked_feeds, describe_shape, port_named
from lite.compiler.half_constants import with_exact_halves
from lite.compiler.nodes import Graph, Port
from lite.compiler.parts import CompiledPart, Remainder
from lite.compiler.precision import FP32, Precision
from lite.compiler.session import Session
from lite.compiler.tracer import require_bearable
from lite.core.arguments import as_integers
from lite.core.context import default_context
from lite.core.errors import LiteTypeError, LiteValueError
from lite.core.graph import Step
from lite.core.model_file import DTYPE_NUMBERS, MAX_PORTS, MAX_RANK, FixedPort
from lite.formats.native.writer import Plan, aligned
from lite.program.encoding import has_kernel

Shapes = Mapping[str, Sequence[int]]

_COUNT_BYTES = 8
_NAMES_SHOWN = 8
_FIX = "fix {} with `constants` or --constant"


def _refusal(cause: str) -> LiteValueError:
    return LiteValueError(f"cannot export: {cause}")


def _require_storable(role: str, name: str, shape: Sequence[int], dtype: np.dtype | None) -> None:
    if dtype not in DTYPE_NUMBERS:
        what = "is not a tensor" if dtype is None else f"has dtype {dtype}"
        raise _refusal(f"{role} {name!r} {what}, which a .lite file cannot hold")
    if len(shape) > MAX_RANK:
        raise _refusal(f"{role} {name!r} has more than {MAX_RANK} axes")
    if "\0" in name:
        raise _refusal(f"the name of {role} {name!r} has a zero byte")


def _shape_of(port: Port, given: Shapes) -> tuple[int, ...]:
    if port.name in given:
        shape = as_integers(given[port.name], f"the shape of {port.name!r}")
        if min(shape, default=0) < 0:
            raise LiteValueError(f"the shape of {port.name!r} has a negative length: {shape}")
        return shape
    fixed = tuple(length for length in port.shape or () if isinstance(length, int))
    if port.dtype is not None and fixed != port.shape:
        raise _refusal(
            f"input {port.name!r} is declared as {describe_shape(port.shape)}; "
            "give its shape with `input_shapes` or --input_shape"
        )
    return fixed


def _stand_ins(graph: Graph, shapes: Shapes) -> dict[str, np.ndarray]:
    """An array of the right form for each input, which takes no memory."""
    given = {port_named(graph, name).name: shape for name, shape in shapes.items()}
    ports = [*graph.inputs, *(port for port in graph.defaults if port.name in given)]
    feeds: dict[str, Any] = {}
    for port in ports:
        shape = _shape_of(port, given)
        _require_storable("input", port.name, shape, port.dtype)
        require_bearable(shape, np.dtype(port.dtype))
        feeds[port.name] = np.broadcast_to(np.zeros((), port.dtype), shape)
    return checked_feeds(graph, feeds)


def _describe(step: Step) -> str:
    dtypes = " and ".join(sorted({str(view.dtype) for view in step.views.values()}))
    return f"{', '.join(map(str, step.nodes)) or 'an output'} ({step.kind} of {dtypes})"


def _compiled(
    session: Session, graph: Graph, start: Remainder, feeds: Mapping[str, Any]
) -> CompiledPart:
    """If the stand-ins' zeros were read, that is the cause of whatever else went wrong."""
    try:
        return session.compile(graph, start, feeds)
    finally:
        if names := ", ".join(map(repr, start.values_in_key)):
            remedy = _FIX.format("them")
            raise _refusal(
                f"shapes or branches depend on the values of {names}; {remedy}"
            ) from None


def _require_one_program(part: CompiledPart) -> None:
    if part.host_node:
        hint = _FIX.format("the inputs that decide it")
        raise _refusal(f"{part.host_node} is a host step, which needs Python; if you can, {hint}")
    if cut := part.remainder and part.remainder.first:
        raise _refusal(
            f"{cut.node} needs a value or a size that only a run gives, which takes a host step"
        )
    steps = part.program.steps if part.program else []
    host_steps = dict.fromkeys(_describe(step) for step in steps if not has_kernel(step))
    if names := "; ".join(list(host_steps)[:_NAMES_SHOWN]):
        more = f"; and {extra} more" if (extra := len(host_steps) - _NAMES_SHOWN) > 0 else ""
        raise _refusal(f"these are host steps, which need Python: {names}{more}")


def _require_storable_outputs(part: CompiledPart, wanted: Sequence[str]) -> None:
    ports = {port.name: port for port in part.outputs}
    for name in wanted:
        port = ports.get(name)
        _require_storable("output", name, port.shape if port else (), port.dtype if port else None)
    for port in part.outputs:
        before_count = port.shape[: max(port.counted_axis, 0)]
        if any(length != 1 for length in before_count):
            raise _refusal(
                f"only a run gives the length of axis {port.counted_axis} of the output "
                f"{port.name!r}, so the axes before it must have length 1, not {before_count}"
            )


def _plan(part: CompiledPart, feeds: Mapping[str, np.ndarray]) -> Plan:
    """Renumbers the program's memories as the file has them, with the counts in the arena."""
    inputs = [FixedPort(name, x.shape, x.dtype) for name, x in feeds.items()]
    program, outputs = part.program, part.outputs
    assert program
    arena = len(inputs) + len(outputs)
    counts = {
        name: aligned(program.arena_bytes) + number * _COUNT_BYTES
        for number, name in enumerate(port.name for port in outputs if port.counted_axis >= 0)
    }
    input_numbers = {name: number for number, name in enumerate(feeds)}
    moved = [
        *((input_numbers[name], 0) for name in part.inputs),
        *((number, 0) for number in range(len(inputs), arena)),
        *((arena, offset) for offset in counts.values()),
        (arena, 0),
    ]
    places = {
        buffer: (moved[memory][0], moved[memory][1] + offset)
        for buffer, (memory, offset) in program.places.items()
        if buffer.constant is None
    }
    arena_bytes = aligned(program.arena_bytes) + len(counts) * _COUNT_BYTES
    return Plan(inputs, outputs, counts, arena_bytes, with_exact_halves(program.steps), places)


def _as_list(input_shapes: Any) -> Sequence[Shapes]:
    sets = input_shapes if isinstance(input_shapes, list | tuple) else [input_shapes or {}]
    if not sets or not all(isinstance(shapes, Mapping) for shapes in sets):
        raise LiteTypeError("input_shapes must be a dict of name to shape, or a list of such dicts")
    return sets


def plan_variants(
    graph: Graph, input_shapes: Shapes | Sequence[Shapes] | None, precision: Precision = FP32
) -> list[Plan]:
    """Inputs that are not named keep the shapes that the model declares."""
    all_feeds = [_stand_ins(graph, shapes) for shapes in _as_list(input_shapes)]
    fed = tuple(all_feeds[0])
    if any(tuple(feeds) != fed for feeds in all_feeds):
        raise _refusal("an input that has a default must have a shape in every variant or in none")
    if not graph.outputs or max(len(fed), len(graph.outputs)) > MAX_PORTS:
        raise _refusal(f"a file holds up to {MAX_PORTS} inputs and 1 to {MAX_PORTS} outputs")
    wanted = tuple(port.name for port in graph.outputs)
    session, plans = Session(default_context(), precision=precision), []
    for feeds in {tuple(x.shape for x in feeds.values()): feeds for feeds in all_feeds}.values():
        part = _compiled(session, graph, session.start_of(graph, fed, wanted), feeds)
        _require_one_program(part)
        _require_storable_outputs(part, wanted)
        plans.append(_plan(part, feeds))
    return plans
