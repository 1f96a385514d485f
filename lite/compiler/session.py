"""Runs a graph, compiling what it has not yet met.

Most graphs compile to one program, whatever the lengths of their inputs. A graph is *cut* where a
node needs what only a run can give: a host node, or a computed value that decides a length or a
branch. The nodes between two cuts are a *part*. A feed reaches a kernel like this:

1. `Session.run` finds the `Remainder` that is the whole graph, and has C run its `Routine`: all the
   parts that have been compiled from there on.
2. At each cut C takes the first part whose checks hold, brings its steps to the run's lengths, and
   runs them. It comes back at the end, for a host node, or if no part suits.
3. In that case `Session.compile` has a `Tracer` lower nodes to steps until the next cut, and
   `part_up_to` makes a `Part` of them, which C loads and picks kernels for. Then on, as from 1.
"""

import os
import threading
import time
import weakref
from collections import Counter
from collections.abc import Mapping, MutableMapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lite.compiler.cuts import elements_of, part_up_to
from lite.compiler.direct_call import DirectCall
from lite.compiler.feeds import as_feed
from lite.compiler.nodes import Graph, Node, needed_for
from lite.compiler.parts import CompiledPart, LoggedPart, Remainder, RunLog
from lite.compiler.passes import optimise
from lite.compiler.pending import queued
from lite.compiler.precision import FP32, Precision
from lite.compiler.routine import Routine, Stage, Stop
from lite.compiler.shape_values import MAX_ELEMENTS
from lite.compiler.symbols import FeedSymbols, Pattern
from lite.compiler.tracer import Scope, Tracer, adopt, blaming, results_of
from lite.core.context import KernelContext
from lite.core.errors import LiteError, LiteValueError
from lite.core.executor import NativeProgram, Weights, random_source
from lite.core.facts import Check, Facts, Source
from lite.core.float_mode import standard_floats
from lite.core.graph import Tensor
from lite.core.instances import MAX_RANK, form_of
from lite.program.encoding import has_kernel
from lite.program.program import Program

MAX_PARTS = 64
"""A session starts afresh when it has compiled this many from one place in a model."""
MAX_ITERATIONS = 1_000_000

FAILURES_WITH_OPEN_LENGTHS = (LiteError, TypeError, ZeroDivisionError, RecursionError)
"""The second is how NumPy refuses a Length. The third comes of dividing by one that is now 0."""

# A fork waits for it, so that the child has no half-packed weights and no lock that stays held.
_compiling = threading.RLock()
os.register_at_fork(
    before=_compiling.acquire, after_in_parent=_compiling.release, after_in_child=_compiling.release
)


def _owned(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_owned, value))
    return np.array(value, order="C") if isinstance(value, np.ndarray) else value


def _identity(constant: Any) -> Any:
    """Equal only for equal constants, as long as they live."""
    if isinstance(constant, Tensor) and constant.size <= MAX_ELEMENTS:
        elements = elements_of(constant)
        return elements.shape, elements.dtype, elements.tobytes()
    return id(constant)


def _declared_lengths(graph: Graph) -> Pattern:
    """Those of a nested graph are not checked, and need not hold."""
    return {
        Source("axis", port.name, axis): length
        for port in graph.inputs + graph.defaults
        for axis, length in enumerate(port.shape or ())
        if isinstance(length, int)
    }


class Session:
    """Any number of threads may run one.

    With `naive`, nothing is fused and twins run every step.
    """

    latest_call: DirectCall | None
    """The next feeds are likely to suit it, so `Model.run` tries it before it looks anything up."""

    def __init__(
        self,
        context: KernelContext,
        *,
        naive: bool = False,
        max_iterations: int = MAX_ITERATIONS,
        precision: Precision = FP32,
        seed: int | None = None,
    ) -> None:
        self.random_source = random_source(seed)
        self.precision = precision
        self.context, self.naive, self.max_iterations = context, naive, max_iterations
        self._constants: weakref.WeakKeyDictionary[Graph, dict[str, Any]]
        self._constants = weakref.WeakKeyDictionary()
        self.start_afresh()

    # ---- Running ----

    @standard_floats()
    def run(
        self,
        graph: Graph,
        feeds: Mapping[str, Any],
        wanted: Sequence[str],
        log: RunLog | None = None,
    ) -> dict[str, Any]:
        """The wanted values, which the caller owns."""
        values = {name: as_feed(value) for name, value in feeds.items()}
        start = self.start_of(graph, tuple(values), tuple(dict.fromkeys(wanted)))
        results = self.finish(graph, start, values, log)
        routine = start.routine
        is_whole = start.wanted == tuple(port.name for port in graph.outputs)
        if routine and is_whole and not routine.needs_python and all(map(form_of, values.values())):
            self.latest_call = DirectCall(routine.native, values, start.wanted, routine)
        return results

    def finish(
        self, graph: Graph, rest: Remainder, values: dict[str, Any], log: RunLog | None = None
    ) -> dict[str, Any]:
        """The wanted values, which the caller owns."""
        fresh: weakref.WeakValueDictionary[int, np.ndarray] = weakref.WeakValueDictionary()
        results = self.run_from(graph, rest, values, log, fresh)
        return {
            name: x if fresh.pop(id(x := results[name]), None) is not None else _owned(x)
            for name in rest.wanted
        }

    @standard_floats()
    def resume(self, graph: Graph, stop: Stop) -> dict[str, Any]:
        """For a run that C has taken up to a part that was missing."""
        routine, rest = stop.routine, stop.routine.stages[stop.stage]
        assert isinstance(rest, Remainder)
        routine.start.routine = self.latest_call = None
        return self.finish(graph, rest, dict(zip(rest.feeds, stop.values, strict=True)))

    def _run_parts(
        self, graph: Graph, rest: Remainder, values: dict[str, Any], log: RunLog | None
    ) -> tuple[Stage, dict[str, Any]]:
        """As far as C gets, or for one part that Python must run."""
        added: list[CompiledPart] = []
        while True:
            if part := next(
                (x for x in rest.parts if x.program and not x.broken_check(values)), None
            ):
                assert part.program
                if log:
                    program = part.program
                    kernels, checks = program.step_kernels, part.part.checks
                    log.parts.append(
                        LoggedPart(program.plan, kernels, program.native, checks, part.host_node)
                    )
                return part, part.run_program(rest.feeds, values, log.nanoseconds if log else None)
            routine = self.routine_from(rest)
            stop, reached = routine.run(values, log) if routine else (rest, values)
            if not isinstance(stop, Remainder):
                return stop, reached
            rest.routine = None  # it lacks a part
            if stop is not rest or any(reached[x] is not values[x] for x in rest.feeds):
                stop.routine = None
                return stop, reached
            if not routine or routine.routes[rest] == [x for x in rest.parts if x.native]:
                added.append(self.add_part(graph, rest, values, attempt=len(added)))

    def run_from(
        self,
        graph: Graph,
        rest: Remainder | None,
        values: dict[str, Any],
        log: RunLog | None,
        fresh: MutableMapping[int, np.ndarray],
    ) -> dict[str, Any]:
        """Returns the wanted values, among others. `fresh` gets the arrays that programs fill."""
        while rest:
            constants = rest.constants
            given = set(map(id, values.values()))
            stop, reached = self._run_parts(graph, rest, values, log)
            fresh.update({id(x): x for x in reached.values() if id(x) not in given})
            values, rest = reached, stop.remainder if isinstance(stop, CompiledPart) else stop
            if isinstance(stop, CompiledPart):
                values |= stop.constants
                if stop.host_node:
                    start = time.perf_counter_ns()
                    captured = {name: as_feed(values[name]) for name in stop.captured}
                    _run_on_host(
                        stop.host_node,
                        values,
                        _HostRuntime(self, constants, captured, self.max_iterations),
                    )
                    if log:
                        log.nanoseconds.append(time.perf_counter_ns() - start)
                if rest:
                    values = {name: as_feed(values[name]) for name in rest.feeds}
        return values

    # ---- Compiling ----

    def start_of(
        self,
        graph: Graph,
        fed: tuple[str, ...],
        wanted: tuple[str, ...],
        outer: dict[str, Any] | None = None,
        carry: Mapping[str, str] = {},
    ) -> Remainder:
        """All that a run must do. For a nested graph, `outer` holds the constants of its model."""
        key = graph, fed, wanted, id(outer), *carry.items()
        if start := self._remainders.get(key):
            return start
        with _compiling:
            graph = graph.for_feeds(fed)
            constants = self._constants.setdefault(graph, {}) if outer is None else outer
            adopt(graph.constants, constants)
            nodes, missing = needed_for(graph.nodes, [*wanted, *graph.checks_for(fed)], fed)
            if unfed := sorted(name for name in missing.difference(fed) if name not in constants):
                raise LiteValueError(f"no value was fed for {', '.join(map(repr, unfed))}")
            first, pattern = queued(nodes, {*wanted}), _declared_lengths(graph)
            states = frozenset(carry.values())
            start = Remainder(first, wanted, fed, constants, pattern, dict(carry), states)
            self._make_room_at(graph)
            return self._remainders.setdefault(key, start)

    def routine_from(self, rest: Remainder) -> Routine | None:
        if (routine := rest.routine) or not any(part.native for part in rest.parts):
            return routine
        routine = Routine(rest, self.context)
        routine.native.draw_from(self.random_source)
        for stage in routine.stages:  # their instances would keep memory that this one has too
            if isinstance(stage, Remainder):
                stage.routine = None
        rest.routine = routine
        return routine

    def trace(self, rest: Remainder, feeds: FeedSymbols) -> CompiledPart:
        """The first part of `rest`. It is not yet loaded, nor among those of `rest`."""
        scope = Scope({*rest.feeds}, dict(rest.known))
        tracer = Tracer(feeds, scope, rest.constants, self.max_iterations)
        improve = None if self.naive else lambda flow: optimise(flow, self.precision)
        part = part_up_to(tracer.trace(rest.first), rest, tracer, improve)
        if part.remainder:
            part.remainder = self._shared(part.remainder)
        return part

    def _load(self, compiled: CompiledPart) -> bool:
        """Gives it to C, if that can run all of it."""
        part = compiled.part
        arrays = [x for x in (*part.inputs.values(), *part.outputs.values()) if x]
        if (
            self.naive
            or not all(map(has_kernel, part.plan.steps))
            or any(x.ndim > MAX_RANK for x in arrays)
        ):
            return False
        constants = list(map(self.weights.intern, part.plan.constants))
        compiled.native = NativeProgram(
            self.context, part.encoded(), constants, self.weights, is_part=True
        )
        return True

    def _open_part(self, rest: Remainder, values: Mapping[str, Any]) -> CompiledPart | None:
        """None if it takes fixed lengths, whether to run the feeds or to say what is wrong."""
        broken = (part.broken_check(values) for part in rest.parts)
        differs = any(isinstance(check, Check) and check.reason == "broadcasts" for check in broken)
        try:
            part = self.trace(
                rest, FeedSymbols(values, rest.pattern, Facts(broadcasts_openly=differs))
            )
            return part if self._load(part) else None
        except FAILURES_WITH_OPEN_LENGTHS:
            return None

    def _fixed_part(self, rest: Remainder, values: Mapping[str, Any]) -> CompiledPart:
        part = self.trace(rest, FeedSymbols(values, {}, Facts(), fixes_all=True))
        if not self._load(part):
            plan = part.part.plan
            offsets = [0] * len(plan.arguments)
            part.program = Program(
                self.context, plan, offsets, naive=self.naive, weights=self.weights
            )
            part.program.native.random_source = self.random_source
        return part

    @standard_floats()
    def add_part(
        self, graph: Graph, rest: Remainder, values: Mapping[str, Any], attempt: int = 0
    ) -> CompiledPart:
        """A part that C has just refused for these very feeds is followed by a fixed one."""
        if attempt > 1:
            raise LiteError("C refuses the program that was traced for these very feeds")
        with _compiling:
            self._make_room_at((graph, rest.first and rest.first.node.outputs))
            self.part_count += 1
            if not (attempt or self.naive) and (part := self._open_part(rest, values)):
                rest.parts = [*rest.parts, part]
            else:
                rest.parts = [part := self._fixed_part(rest, values), *rest.parts]
            return part

    def _shared(self, rest: Remainder) -> Remainder:
        """Paths that parted at a branch meet again here, so that they do not multiply."""
        known = frozenset((name, _identity(x)) for name, x in rest.known.items())
        return self._remainders.setdefault((rest.first, rest.feeds, known), rest)

    # ---- Bounding what is kept ----

    def _make_room_at(self, place: Any) -> None:
        if self._compiled_at[place] >= MAX_PARTS:
            self.start_afresh()
        self._compiled_at[place] += 1

    def start_afresh(self) -> None:
        """Runs that are under way keep their remainders."""
        self._remainders: dict[Any, Remainder] = {}
        self._compiled_at: Counter[Any] = Counter()
        self.latest_call = None
        self.weights = Weights()
        self.part_count = 0


@dataclass
class _HostRuntime:
    """The Runtime of a loop that is not unrolled. Nothing changes a value, so none is copied."""

    session: Session
    constants: dict[str, Any]
    captured: dict[str, Any]
    max_iterations: int

    def call(self, graph: Graph, inputs: Sequence[Any]) -> list[Any]:
        values = {port.name: as_feed(x) for port, x in zip(graph.inputs, inputs, strict=True)}
        values.update(self.captured)
        wanted = tuple(port.name for port in graph.outputs)
        start = self.session.start_of(
            graph, tuple(values), tuple(dict.fromkeys(wanted)), self.constants
        )
        values = self.session.run_from(graph, start, values, None, {})
        return [values[name] for name in wanted]

    def known(self, value: Any) -> np.ndarray:
        return np.asarray(value)

    def known_length(self, length: int) -> int:
        return length

    def stack(self, values: Sequence[Any], axis: int) -> Any:
        return np.stack(values, axis)


def _run_on_host(node: Node, values: dict[str, Any], runtime: _HostRuntime) -> None:
    with blaming(node):
        returned = node.compute([values[name] if name else None for name in node.inputs], runtime)
        for name, result in results_of(node, returned).items():
            values[name] = as_feed(result)
