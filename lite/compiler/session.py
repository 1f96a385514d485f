"""Runs a graph, compiling what it has not yet met.

Most graphs compile to one program for each set of input shapes. A graph is *cut* where a node needs
what only a run can give: a host node, or a computed value that decides a shape or a branch. The
nodes between two cuts are a *part*. A feed reaches a kernel like this:

1. `Session.run` finds the `Remainder` that is the whole graph, and asks it for the `CompiledPart`
   that suits the feeds.
2. If there is none, `Session.compile` has a `Tracer` lower nodes to steps until the next cut, and
   `part_up_to` makes a `Program` of them, which C loads as a model and picks kernels for.
3. `CompiledPart.run_program` allocates the results, and C runs the program in an instance.
4. The part's host node runs, if it has one, and then the remainder after the cut, as from 1.
"""

import functools
import os
import threading
import time
import weakref
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lite.compiler.cuts import elements_of, part_up_to
from lite.compiler.direct_call import DirectCall
from lite.compiler.feeds import as_feed
from lite.compiler.nodes import Graph, Node, needed_for
from lite.compiler.parts import CompiledPart, Remainder, RunLog
from lite.compiler.passes import optimise
from lite.compiler.pending import queued
from lite.compiler.precision import FP32, Precision
from lite.compiler.tracer import MAX_KEY_ELEMENTS, Scope, Tracer, adopt, blaming, results_of
from lite.core.context import KernelContext
from lite.core.errors import LiteValueError
from lite.core.executor import Weights, random_source
from lite.core.float_mode import standard_floats
from lite.core.graph import Tensor
from lite.core.model_file import FixedPort
from lite.program.program import Program

MAX_PARTS = 64
"""A session starts afresh when it has compiled this many from one place in a model."""
MAX_ITERATIONS = 1_000_000
_MAX_PARTS_FOR_DERIVED_VALUES = 8
"""After this many, the values in a remainder's key are taken for data, such as a loop's counter."""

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
    if isinstance(constant, Tensor) and constant.size <= MAX_KEY_ELEMENTS:
        return constant.shape, constant.dtype, elements_of(constant).tobytes()
    return id(constant)


def _direct_call(
    graph: Graph, part: CompiledPart, feeds: Mapping[str, Any], fixed: set[str]
) -> DirectCall | None:
    """None unless C alone goes from the graph's own inputs to its own outputs."""
    if not part.program or part.program.host_steps or part.host_node or part.remainder:
        return None
    inputs = [FixedPort(name, feeds[name].shape, feeds[name].dtype) for name in part.inputs]
    is_direct = (
        set(part.inputs) == feeds.keys() == {port.name for port in graph.inputs}
        and [port.name for port in part.outputs] == [port.name for port in graph.outputs]
        and all(port.counted_axis < 0 for port in part.outputs)
        and all(x.dtype.kind in "biuf" and x.dtype.isbuiltin == 1 for x in inputs + part.outputs)
    )
    values = {name: feeds[name] for name in fixed}
    return DirectCall(part.program.native, inputs, part.outputs, values) if is_direct else None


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
        self._start_afresh()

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
        start = self.start_of(graph, tuple(values), tuple(wanted))
        fresh = self.run_from(graph, start, values, log)
        return {name: fresh[name] if name in fresh else _owned(values[name]) for name in wanted}

    def run_from(
        self, graph: Graph, rest: Remainder | None, values: dict[str, Any], log: RunLog | None
    ) -> dict[str, Any]:
        """Adds the wanted values to `values`. Returns the arrays that programs have just filled."""
        fresh: dict[str, Any] = {}
        times = log.nanoseconds if log else None
        while rest:
            part = rest.parts.get(rest.key(values)) or self.compile(graph, rest, values)
            if part.direct_call:
                self.latest_call = part.direct_call
            if log:
                log.parts.append(part)
            results = part.run_program(values, times)
            fresh |= results
            values |= results
            values |= part.constants
            for name, source in part.renamed.items():
                values[name] = values[source]
            if part.host_node:
                start = time.perf_counter_ns()
                captured = {name: as_feed(values[name]) for name in part.captured}
                runtime = _HostRuntime(self, rest.constants, captured, self.max_iterations)
                _run_on_host(part.host_node, values, runtime)
                if times is not None:
                    times.append(time.perf_counter_ns() - start)
            for name in part.released:
                del values[name]
                fresh.pop(name, None)
            rest = part.remainder
        return fresh

    # ---- Compiling ----

    def start_of(
        self,
        graph: Graph,
        fed: tuple[str, ...],
        wanted: tuple[str, ...],
        outer: dict[str, Any] | None = None,
    ) -> Remainder:
        """All that a run must do. For a nested graph, `outer` holds the constants of its model."""
        key = graph, fed, wanted, id(outer)
        if start := self._remainders.get(key):
            return start
        with _compiling:
            graph = graph.for_feeds(fed)
            constants = self._constants.setdefault(graph, {}) if outer is None else outer
            adopt(graph.constants, constants)
            nodes, missing = needed_for(graph.nodes, [*wanted, *graph.checks_for(fed)], fed)
            if unfed := sorted(name for name in missing.difference(fed) if name not in constants):
                raise LiteValueError(f"no value was fed for {', '.join(map(repr, unfed))}")
            feeds = tuple(name for name in fed if name in missing)
            first = queued(nodes, {*wanted})
            start = Remainder(first, wanted, feeds, constants, is_whole_model=outer is None)
            self._make_room_at(graph)
            return self._remainders.setdefault(key, start)

    @standard_floats()
    def compile(self, graph: Graph, rest: Remainder, values: Mapping[str, Any]) -> CompiledPart:
        """The first part of `rest`. Reads the elements only of those values that decide a shape."""
        with _compiling:
            if part := rest.parts.get(rest.key(values)):  # another thread was first
                return part
            self._make_room_at((graph, rest.first and rest.first.node.outputs))
            self.part_count += 1
            has_many = len(rest.parts) >= _MAX_PARTS_FOR_DERIVED_VALUES
            if has_many and rest.derives_values and rest.values_in_key:
                rest.derives_values, rest.values_in_key, rest.parts = False, (), {}

            scope = Scope({*rest.feeds}, dict(rest.known), {})
            tracer = Tracer(values, scope, rest.constants, self.max_iterations, rest.derives_values)
            for name in rest.feeds if rest.is_whole_model else ():
                tracer[name]  # a model's program takes its inputs in their order
            try:
                cut = tracer.trace(rest.first)
                part = part_up_to(cut, rest, tracer, self._load)
            finally:  # export wants to know which values a failure may come from
                rest.shapes_in_key = tuple(dict.fromkeys([*rest.shapes_in_key, *tracer.read]))
                rest.values_in_key = tuple(sorted(tracer.keyed.union(rest.values_in_key)))

            if part.remainder:
                part.remainder = self._shared(part.remainder)
            if rest.is_whole_model:
                part.direct_call = _direct_call(graph, part, values, tracer.keyed)
            rest.parts[rest.key(values)] = part
            return part

    def _load(self, inputs: Sequence[Tensor], results: Sequence[Tensor]) -> Program:
        passes = functools.partial(optimise, precision=self.precision)
        how: dict[str, Any] = {"naive": True} if self.naive else {"optimise": passes}
        program = Program(self.context, inputs, results, weights=self.weights, **how)
        program.native.draw_from(self.random_source)
        return program

    def _shared(self, rest: Remainder) -> Remainder:
        """Paths that parted at a branch meet again here, so that they do not multiply."""
        known = frozenset((name, _identity(x)) for name, x in rest.known.items())
        return self._remainders.setdefault((rest.first, rest.feeds, known), rest)

    # ---- Bounding what is kept ----

    def _make_room_at(self, place: Any) -> None:
        if self._compiled_at[place] >= MAX_PARTS:
            self._start_afresh()
        self._compiled_at[place] += 1

    def _start_afresh(self) -> None:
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
        start = self.session.start_of(graph, tuple(values), wanted, self.constants)
        self.session.run_from(graph, start, values, None)
        return [values[name] for name in wanted]

    def known(self, value: Any) -> np.ndarray:
        return np.asarray(value)

    def stack(self, values: Sequence[Any], axis: int) -> Any:
        return np.stack(values, axis)


def _run_on_host(node: Node, values: dict[str, Any], runtime: _HostRuntime) -> None:
    with blaming(node):
        returned = node.compute([values[name] if name else None for name in node.inputs], runtime)
        for name, result in results_of(node, returned).items():
            values[name] = as_feed(result)
