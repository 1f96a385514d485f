"""If, Loop and Scan."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from lite.compiler.control import IF, is_true, passes
from lite.compiler.loops import LoopSpeller, counted_pass
from lite.compiler.nodes import Graph, Inline, Node, Port, Repeat, Runtime
from lite.compiler.rules import Known, Lengths, Rule
from lite.core.facts import LONGEST_AXIS
from lite.core.graph import Tensor
from lite.core.lengths import is_zero
from lite.operators.table import register
from lite.ops.checks import as_axis, as_number, require, require_equal
from lite.ops.shapes import joined
from lite.program.expressions import tensor_of_lengths

register("If", IF)


def _no_items(port: Port, axis: int = 0) -> np.ndarray:
    """Only the body's declaration can tell what one would have been."""
    shape = [length if isinstance(length, int) else 0 for length in port.shape or ()]
    shape.insert(as_axis(axis, len(shape) + 1), 0)
    return np.empty(shape, port.dtype or np.float32)


def _stacked(items: Sequence[Any], port: Port, axis: int, runtime: Runtime) -> Any:
    if not items:
        return _no_items(port, axis)
    require(
        len({(item.shape, item.dtype) for item in items if hasattr(item, "shape")}) <= 1,
        f"the scan output {port.name!r} must have the same shape in every iteration",
    )
    return runtime.stack(items, as_axis(axis, getattr(items[0], "ndim", 0) + 1))


def _require_body(body: Graph, inputs: int, least_outputs: int) -> None:
    require(
        len(body.inputs) == inputs and len(body.outputs) >= least_outputs,
        f"the body must have {inputs} inputs and at least {least_outputs} outputs, "
        f"not {len(body.inputs)} and {len(body.outputs)}",
    )


def loop(
    trip_count: Any = None, condition: Any = None, *initial: Any, body: Graph, runtime: Runtime
) -> tuple[Any, ...]:
    count = len(initial)
    _require_body(body, 2 + count, 1 + count)
    trips = math.inf if trip_count is None else as_number(runtime.known(trip_count).item(), "M")
    goes_on = np.array(True) if condition is None else condition
    carried, numbers = list(initial), passes(runtime)
    rows: list[list[Any]] = []
    while len(rows) < trips and is_true(runtime.known(goes_on)):
        number = np.array(next(numbers), np.int64)
        goes_on, *results = runtime.call(body, [number, goes_on, *carried])
        carried = results[:count]
        rows.append(results[count:])
    ports = enumerate(body.outputs[1 + count :])
    return *carried, *(_stacked([row[i] for row in rows], port, 0, runtime) for i, port in ports)


def _require_one_length(sequences: Sequence[Any]) -> None:
    first, *others = lengths = [x.shape[0] for x in sequences]
    for length in others:
        require(length == first, f"the scan inputs must have one length, not {lengths}")


def scanned(
    states: Sequence[Any], sequences: Sequence[Any], body: Graph, runtime: Runtime
) -> tuple[Sequence[Any], list[list[Any]]]:
    """The last states, and the items of each scan output. Sequences run along their first axis."""
    _require_one_length(sequences)
    count = len(states)
    scans: list[list[Any]] = [[] for _ in body.outputs[count:]]
    for index in range(runtime.known_length(sequences[0].shape[0])):
        results = runtime.call(body, [*states, *(x[index, ...] for x in sequences)])
        states = results[:count]
        for items, item in zip(scans, results[count:], strict=True):
            items.append(item)
    return states, scans


def oriented(x: Any, axis: int, backwards: int) -> Any:
    first = as_axis(axis, x.ndim)
    moved = x.transpose(first, *(other for other in range(x.ndim) if other != first))
    return moved[::-1] if backwards else moved


def _scan_inputs(
    inputs: Sequence[Any], axes: Sequence[int] | None, reversals: Sequence[int] | None
) -> list[Any]:
    zeros = [0] * len(inputs)
    return [oriented(*way) for way in zip(inputs, axes or zeros, reversals or zeros, strict=True)]


def state_count(body: Graph, inputs: Sequence[Any], num_scan_inputs: int) -> int:
    """Of a scan, whose inputs are its states and then its sequences."""
    count = len(inputs) - num_scan_inputs
    require(num_scan_inputs > 0 and count >= 0, f"it lacks {num_scan_inputs} inputs to scan")
    _require_body(body, len(inputs), count)
    require(all(hasattr(x, "shape") for x in inputs), "its inputs must be tensors")
    return count


def scan(
    *inputs: Any,
    body: Graph,
    num_scan_inputs: int,
    scan_input_axes: Sequence[int] = (),
    scan_input_directions: Sequence[int] = (),
    scan_output_axes: Sequence[int] = (),
    scan_output_directions: Sequence[int] = (),
    runtime: Runtime,
) -> tuple[Any, ...]:
    count = state_count(body, inputs, num_scan_inputs)
    sequences = _scan_inputs(inputs[count:], scan_input_axes, scan_input_directions)
    states, scans = scanned(inputs[:count], sequences, body, runtime)
    zeros = [0] * len(scans)
    axes, reversals = scan_output_axes or zeros, scan_output_directions or zeros
    outputs = zip(scans, body.outputs[count:], axes, reversals, strict=True)
    return *states, *(
        _stacked(items[::-1] if backwards else items, port, axis, runtime)
        for items, port, axis, backwards in outputs
    )


# ---- As cycles, which C repeats ----


def _goes_on(
    count: Lengths,
    trips: Lengths | None = None,
    condition: Known | None = None,
    *,
    then_branch: Graph,
    else_branch: Graph,
) -> Inline:
    require(trips is None or trips.size == 1, "the trip count must be one number")
    has_trips = trips is None or count.item() < trips.item()
    return Inline(
        then_branch if has_trips and (condition is None or is_true(condition)) else else_branch
    )


def _appended(items: Tensor, item: Tensor, *, name: str) -> Tensor:
    if is_zero(items.shape[0]):
        return item[None]
    expectation = f"the scan output {name!r} must have the same shape in every iteration"
    require(items.dtype == item.dtype, expectation)
    require_equal(items.shape[1:], item.shape, expectation)
    return joined([items, item[None]], 0)


def _scan_output(items: Tensor, *, axis: int, backwards: int) -> Tensor:
    return (items[::-1] if backwards else items).move_axis(0, as_axis(axis, items.ndim))


def _item(sequence: Tensor, count: Lengths) -> Tensor:
    require(count.item() >= 0, "the count must not be negative")
    return sequence.narrow(0, count.item(), 1)[0]


def _repeated(
    spell: LoopSpeller, body: Graph, states: Sequence[Any], max_iterations: int, **around: Any
) -> Repeat:
    """The body gives the next states and then the items of the scan outputs."""
    count, next_count = spell.name("count"), spell.name("next count")
    names = [spell.name(number) for number in range(len(body.outputs))]
    results = [port.name for port in body.outputs]
    scans = list(enumerate(body.outputs))[len(states) :]
    appending = [
        spell.node(_appended, [names[n], port.name], spell.name(f"next {n}"), name=port.name)
        for n, port in scans
    ]
    results[len(states) :] = [node.outputs[0] for node in appending]
    counter = spell.node(counted_pass, [count], next_count, max_iterations=max_iterations)
    first_values = [*states, *(_no_items(port) for _, port in scans)]
    return Repeat(
        {count: np.int64(0)} | dict(zip(names, first_values, strict=True)),
        around["invariants"],
        Graph((), (), ()),
        spell.node(_goes_on, [count, *around["limits"]], ""),
        spell.graph(
            body,
            around["inputs"],
            [next_count, *results],
            before=[counter, *around.get("before", ())],
            after=appending,
        ),
        spell.graph(Graph((), (), ()), [], around["outputs"], after=around.get("after", ())),
    )


def _loop_repeated(
    trip_count: Any = None,
    condition: Any = None,
    *initial: Any,
    body: Graph,
    node: Node,
    max_iterations: int,
) -> Repeat:
    _require_body(body, 2 + len(initial), 1 + len(initial))
    spell = LoopSpeller(node)
    names = [spell.name(number) for number in range(len(body.outputs))]
    trips = "" if trip_count is None else spell.name("trips")
    return _repeated(
        spell,
        body,
        [np.bool_(True) if condition is None else condition, *initial],
        max_iterations,
        invariants={trips: trip_count} if trips else {},
        limits=[trips, names[0]],
        inputs=[spell.name("count"), *names[: 1 + len(initial)]],
        outputs=names[1:],
    )


def _scan_repeated(
    *inputs: Any, body: Graph, num_scan_inputs: int, node: Node, max_iterations: int, **ways: Any
) -> Repeat | None:
    if not all(isinstance(x, Tensor) for x in inputs):
        return None
    count, spell = state_count(body, inputs, num_scan_inputs), LoopSpeller(node)
    names = [spell.name(number) for number in range(len(body.outputs))]
    sequences = _scan_inputs(
        inputs[count:], ways.get("scan_input_axes"), ways.get("scan_input_directions")
    )
    _require_one_length(sequences)
    invariants = {spell.name(f"sequence {n}"): x for n, x in enumerate(sequences)}
    items = [spell.node(_item, [name, spell.name("count")], f"{name} item") for name in invariants]
    zeros = [0] * (len(names) - count)
    axes, reversals = (ways.get(f"scan_output_{each}") or zeros for each in ("axes", "directions"))
    outputs = [
        spell.node(_scan_output, [name], f"{name} output", axis=axis, backwards=backwards)
        for name, axis, backwards in zip(names[count:], axes, reversals, strict=True)
    ]
    return _repeated(
        spell,
        body,
        inputs[:count],
        LONGEST_AXIS,  # its inputs bound it
        invariants=invariants | {spell.name("trips"): tensor_of_lengths(sequences[0].shape[0])},
        limits=[spell.name("trips")],
        before=items,
        inputs=[*names[:count], *(item.outputs[0] for item in items)],
        after=outputs,
        outputs=[*names[:count], *(output.outputs[0] for output in outputs)],
    )


register("Loop", Rule(loop, on_host=True, repeats=_loop_repeated))
register("Scan", Rule(scan, on_host=True, repeats=_scan_repeated))
