"""Runs a graph as a chain of programs and host nodes, each compiled once for its input shapes."""

import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from lite.compiler.nodes import Graph, Node, needed_for
from lite.compiler.passes import Passes
from lite.compiler.tracer import Opaque, Tracer, adopt, blaming, results_of
from lite.core.arrays import allocate
from lite.core.context import KernelContext
from lite.core.errors import LiteValueError
from lite.core.executor import Weights
from lite.core.graph import Tensor
from lite.program.program import Program

MAX_SEGMENTS = 64
"""A session that has compiled this many starts afresh."""
MAX_ITERATIONS = 1_000_000


@dataclass(eq=False)
class Stage:
    """What is left to do, with the segments that begin it for the feeds seen so far."""

    nodes: list[Node]
    wanted: tuple[str, ...]
    known: dict[str, Any]
    feeds: tuple[str, ...]
    keyed: tuple[str, ...] = ()
    segments: dict[Any, "Segment"] = field(default_factory=dict)

    def key(self, values: Mapping[str, Any]) -> tuple[Any, ...]:
        arrays = map(values.__getitem__, self.feeds)
        forms = [(x.shape, x.dtype) if type(x) is np.ndarray else None for x in arrays]
        return (*forms, *[(name, values[name].tobytes()) for name in self.keyed])


@dataclass(eq=False)
class Segment:
    """A program, and then perhaps a node that runs on the host."""

    program: Program | None
    passes: Passes | None
    inputs: tuple[str, ...]
    outputs: dict[str, tuple[tuple[int, ...], np.dtype]]
    counters: dict[str, str]
    """For each counted output, the output that holds its count."""
    renamed: dict[str, str]
    """Values that are feeds under another name."""
    constants: dict[str, Any]
    """For the host node, and results that no program can hold."""
    host: Node | None
    next: Stage | None


class Lap(NamedTuple):
    """One run of a segment, with the nanoseconds of its program's steps and of its host node."""

    segment: Segment
    step_times: list[int]
    host_time: int


def as_feed(value: Any) -> Any:
    """Programs take aligned, C-contiguous arrays."""
    if type(value) is np.ndarray:
        flags = value.flags
        return value if flags.c_contiguous and flags.aligned else np.array(value, order="C")
    return np.array(value) if isinstance(value, np.generic | np.ndarray) else value


def _owned(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_owned, value))
    return np.array(value, order="C") if isinstance(value, np.ndarray) else value


class Session:
    """Any number of threads may run one. With `naive`, nothing is fused and twins run every step.

    Rules on the host that ask for `runtime` get the session, to run their graphs with.
    """

    def __init__(
        self, context: KernelContext, *, naive: bool = False, max_iterations: int = MAX_ITERATIONS
    ) -> None:
        self.context, self.naive, self.max_iterations = context, naive, max_iterations
        self._compiling = threading.RLock()
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._stages: dict[Any, Stage] = {}
        self._constants: dict[Graph, dict[str, Any]] = {}
        self.weights = Weights()
        self.segment_count = 0

    def first_stage(self, graph: Graph, fed: tuple[str, ...], wanted: tuple[str, ...]) -> Stage:
        key = graph, fed, wanted
        if (stage := self._stages.get(key)) is None:
            nodes, missing = needed_for(graph.nodes, wanted, fed)
            if unfed := sorted(missing.difference(fed, graph.constants)):
                raise LiteValueError(f"no value was fed for {', '.join(map(repr, unfed))}")
            feeds = tuple(name for name in fed if name in missing)
            stage = self._stages[key] = Stage(nodes, wanted, {}, feeds)
        return stage

    def compile(self, graph: Graph, stage: Stage, values: Mapping[str, Any]) -> Segment:
        """Reads the elements only of those values that decide a shape."""
        with self._compiling:
            if self.segment_count >= MAX_SEGMENTS:
                self._start_afresh()
            self.segment_count += 1
            constants = self._constants.setdefault(graph, {})
            adopt(graph.constants, constants)
            tracer = Tracer({name: values[name] for name in stage.feeds}, stage.known, constants)
            segment = self._segment(tracer, tracer.trace(stage.nodes), stage)
            stage.keyed = tuple(sorted(tracer.keyed.union(stage.keyed)))
            stage.segments[stage.key(values)] = segment
            return segment

    def _segment(self, tracer: Tracer, rest: list[Node], stage: Stage) -> Segment:
        rest, live = needed_for(rest, stage.wanted)
        host = rest[0] if rest and rest[0].rule.on_host else None
        if host:
            rest = rest[1:]
        later = needed_for(rest, stage.wanted)[1]

        results, renamed, constants, known = {}, {}, {}, {}
        for name in sorted(live.difference(stage.feeds)):
            value = tracer[name]
            if isinstance(value, Opaque):
                renamed[name] = value.name
            elif not isinstance(value, Tensor):
                constants[name] = value
            elif value.value is None or not (host or rest) or name in tracer.counters:
                results[name] = value
            else:
                known[name] = value
                constants[name] = value.value

        counters = {name: f"{name}\0count" for name in results if name in tracer.counters}
        results |= {counter: tracer.counters[name] for name, counter in counters.items()}

        program = passes = None
        if results:
            passes = None if self.naive else Passes()
            program = Program(
                self.context,
                list(tracer.inputs.values()),
                list(results.values()),
                [Tensor.empty(x.shape, x.dtype) for x in results.values()],
                naive=self.naive,
                optimise=passes,
                weights=self.weights,
            )
        feeds = tuple(sorted(later.difference(known)))
        return Segment(
            program,
            passes,
            tuple(tracer.inputs),
            {name: (x.shape, x.dtype) for name, x in results.items()},
            counters,
            renamed,
            constants,
            host,
            Stage(rest, stage.wanted, known, feeds) if rest else None,
        )

    def _run_on_host(self, node: Node, values: dict[str, Any]) -> None:
        with blaming(node):
            returned = node.rule(
                [values[name] if name else None for name in node.inputs],
                node.attributes,
                opset=node.opset,
                output_count=len(node.outputs),
                captured={name: values[name] for name in node.captures},
                runtime=self,
            )
            values.update((name, as_feed(x)) for name, x in results_of(node, returned).items())

    def run(
        self,
        graph: Graph,
        feeds: Mapping[str, Any],
        wanted: Sequence[str],
        laps: list[Lap] | None = None,
    ) -> dict[str, Any]:
        """The wanted values, which the caller owns. Each segment that runs adds one to `laps`."""
        values = {name: as_feed(value) for name, value in feeds.items()}
        stage: Stage | None = self.first_stage(graph, tuple(values), tuple(wanted))
        fresh: dict[str, Any] = {}
        while stage:
            segment = stage.segments.get(stage.key(values)) or self.compile(graph, stage, values)
            times: list[int] | None = None if laps is None else []
            if segment.program:
                results = [allocate(*form) for form in segment.outputs.values()]
                segment.program.run(
                    self.context, [*map(values.__getitem__, segment.inputs), *results], times
                )
                fresh.update(zip(segment.outputs, results, strict=True))
                for name, counter in segment.counters.items():
                    fresh[name] = fresh[name][: fresh[counter].item()]
                values.update(fresh)
            values.update(segment.constants)
            for name, source in segment.renamed.items():
                values[name] = values[source]
            start = time.perf_counter_ns()
            if segment.host:
                self._run_on_host(segment.host, values)
            if laps is not None:
                laps.append(Lap(segment, times or [], time.perf_counter_ns() - start))
            stage = segment.next
        return {name: fresh[name] if name in fresh else _owned(values[name]) for name in wanted}
