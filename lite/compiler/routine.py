"""The parts that can follow from a remainder, as stages that C goes through by itself."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from lite.compiler.parts import CompiledPart, LoggedPart, Remainder, RunLog
from lite.core.context import KernelContext
from lite.core.facts import Evaluator
from lite.core.instances import Instance, NativeModel, form_of
from lite.program.encoding import packed

Stage = Remainder | CompiledPart | None
"""A part stands for what Python must do after its program, and None for the end."""


def stage_after(part: CompiledPart) -> Stage:
    return part if part.needs_python else part.remainder


class Stages:
    """Each comes before those that it leads to, but for the heads of loops."""

    def __init__(self, start: Remainder, parts_at: Any) -> None:
        self.routes: dict[Stage, list[CompiledPart]] = {}
        finished: list[Stage] = []
        path: list[tuple[Stage, Iterator[CompiledPart]]] = []

        def enter(stage: Stage) -> None:
            self.routes[stage] = parts_at(stage) if isinstance(stage, Remainder) else []
            path.append((stage, reversed(self.routes[stage])))

        enter(start)
        self.routes[None] = []
        while path:
            if (part := next(path[-1][1], None)) is None:
                finished.append(path.pop()[0])
            elif (following := stage_after(part)) not in self.routes:
                enter(following)
        self.start, self.stages = start, [*reversed(finished), None]
        self.parts = [part for stage in self.stages for part in self.routes[stage]]

    def feeds_at(self, stage: Stage) -> Sequence[str]:
        if isinstance(stage, CompiledPart):
            return list(stage.handed_on)
        return stage.feeds if stage else self.start.wanted

    def carried(self) -> list[tuple[int, int]]:
        """The numbers of each output and its input, if the start is that of the whole graph."""
        feeds, wanted = self.start.feeds, self.start.wanted
        pairs = self.start.carry.items()
        found = [(wanted.index(x), feeds.index(name)) for x, name in pairs if name in feeds]
        return sorted(found, key=lambda pair: pair[1])

    def encoded(self) -> bytes:
        numbers = {stage: number for number, stage in enumerate(self.stages)}
        words = [len(self.stages), *(len(self.feeds_at(stage)) for stage in self.stages[1:-1])]
        part_numbers = itertools.count()
        for stage in self.stages[:-1]:
            words.append(len(self.routes[stage]))
            places = {name: place for place, name in enumerate(self.feeds_at(stage))}
            for part in self.routes[stage]:
                words += next(part_numbers), numbers[following := stage_after(part)]
                words += map(places.__getitem__, part.part.inputs)
                words += map(part.handed_on.__getitem__, self.feeds_at(following))
        return packed(*words)


def encoded_carries(pairs: Sequence[tuple[int, int]]) -> bytes:
    return packed(len(pairs), *itertools.chain(*pairs))


class Routine(Stages):
    """It has the parts that were loaded when it was made. Any number of threads may run it."""

    def __init__(self, start: Remainder, context: KernelContext) -> None:
        super().__init__(start, lambda rest: [part for part in rest.parts if part.native])
        carried = self.carried()
        encoded = packed(len(start.feeds), len(start.wanted)) + encoded_carries(carried)
        self.native = NativeModel.linked(
            context,
            [part.native for part in self.parts],
            encoded + self.encoded(),
            [len(self.feeds_at(stage)) for stage in self.stages],
            [output for output, _ in carried],
        )
        self.needs_python = any(part.needs_python for part in self.parts)

    def _log(self, instance: Instance, times: Any, stop: Stage, log: RunLog) -> None:
        first_step = 0
        for number, compiled in enumerate(self.parts):
            part, native = compiled.part, compiled.native
            spent = times[first_step : (first_step := first_step + len(part.plan.steps))].tolist()
            if native and (any(spent) or compiled is stop):
                values = instance.symbols_of(number, len(part.symbols))
                plan = part.plan.at(Evaluator(dict(zip(part.symbols, values, strict=True)).get))
                host_node = compiled.host_node
                log.parts.append(LoggedPart(plan, native.kernels, native, part.checks, host_node))
                log.nanoseconds += spent

    def run(self, values: Mapping[str, Any], log: RunLog | None) -> tuple[Stage, dict[str, Any]]:
        """The stage at which C has stopped, and its feeds."""
        feeds = [values[name] for name in self.start.feeds]
        steps = sum(len(part.part.plan.steps) for part in self.parts) if log else 0
        times = np.zeros(steps, np.uint64) if log else None
        instance, forms = self.native.take(), list(map(form_of, feeds))
        if self.needs_python:
            number, results = instance.run_borrowing(feeds, forms, times)
        else:
            number, results = instance.run(feeds, forms, times=times)
        stop = self.stages[number]
        if log:
            self._log(instance, times, stop, log)
        self.native.give_back(instance)
        return stop, dict(zip(self.feeds_at(stop), results, strict=True))


class Stop(NamedTuple):
    """Where C has come to a stage that has no part for its values."""

    routine: Routine
    stage: int
    values: list[Any]
