"""Takes an exported model from part to part as C does, so that a tool can run each by itself."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lite.compiler.symbols import value_at
from lite.core.errors import LiteValueError
from lite.core.facts import Evaluator, Source
from lite.core.graph import Step, Tensor
from lite.formats.native.writer import VariantPlan
from lite.program.part import Part

RunPart = Callable[[int, Part, list[np.ndarray]], Sequence[np.ndarray] | None]
"""Gives the outputs for a part's number, the part at the run's lengths, and its inputs."""


class _Route(NamedTuple):
    part: int
    next_stage: int
    inputs: list[int]
    sources: list[int]


def _stages(variant: VariantPlan) -> Iterator[list[_Route]]:
    """All but the last, from the words of the file."""
    words = iter(np.frombuffer(variant.stages, "<i8").tolist())

    def take(count: int) -> list[int]:
        return [next(words) for _ in range(count)]

    def route() -> _Route:
        number, stage = take(2)
        inputs = take(len(variant.parts[number].part.inputs))
        return _Route(number, stage, inputs, take(feed_counts[stage]))

    feed_counts = [len(variant.inputs), *take(next(words) - 2), len(variant.outputs)]
    for _ in feed_counts[:-1]:
        yield [route() for _ in range(next(words))]


def _evaluator(part: Part, inputs: Mapping[str, np.ndarray]) -> Evaluator:
    """An output that extends an input gets no spare room."""

    def find(source: Source) -> int:
        if source.kind != "room":
            return value_at(source, inputs)
        return int(evaluator(part.outputs[source.name].shape[part.extensions[source.name].axis]))

    evaluator = Evaluator(find)
    return evaluator


def _fits(part: Part, inputs: Mapping[str, np.ndarray]) -> bool:
    forms = ((x, inputs[name]) for name, x in part.inputs.items() if x)
    evaluator = _evaluator(part, inputs)
    return all((x.ndim, x.dtype) == (array.ndim, array.dtype) for x, array in forms) and all(
        evaluator.holds(check.condition) for check in part.checks
    )


def _as_rows(tensor: Tensor, axis: int, row_length: int) -> Tensor:
    """The start of a dense tensor at each place on the axes before this one."""
    shape = math.prod(tensor.shape[:axis]), row_length
    strides = math.prod(tensor.shape[axis:]) * tensor.dtype.itemsize, tensor.dtype.itemsize
    return Tensor(tensor.buffer, tensor.dtype, shape, strides, 0)


def _numbered(ports: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """A file could not hold all of the names that values have within a model."""
    return {str(number): x for number, x in enumerate(ports.values())}


def _fixed(part: Part, inputs: Mapping[str, np.ndarray]) -> Part:
    """At these inputs' lengths. An input that is extended is first copied to its output."""
    evaluator = _evaluator(part, inputs)
    plan = part.plan.at(evaluator)
    fed = {name: Tensor.empty(x.shape, x.dtype) for name, x in inputs.items()}
    outputs = {
        name: replace(Tensor.empty(list(map(evaluator, x.shape)), x.dtype), buffer=buffer)
        for (name, x), buffer in zip(part.outputs.items(), plan.arguments[len(fed) :], strict=True)
    }
    steps, places, arguments = list(plan.steps), dict(plan.places), list(plan.arguments)
    for name, (extended, axis) in part.extensions.items():
        start, number = fed[extended], list(fed).index(extended)
        arguments[number], places[start.buffer] = start.buffer, (number, 0)
        ends = (_as_rows(x, axis, math.prod(start.shape[axis:])) for x in (outputs[name], start))
        steps.insert(0, Step("copy", dict(zip(("result", "input"), ends, strict=True)), {}))
    steps = [step for step in steps if step.result.size]
    plan = replace(plan, steps=steps, places=places, arguments=arguments)
    return Part(_numbered(fed), _numbered(outputs), plan)


def walk(variant: VariantPlan, inputs: Sequence[np.ndarray], run_part: RunPart) -> None:
    """It ends early if `run_part` gives None."""
    stages, stage, feeds = list(_stages(variant)), 0, list(inputs)
    while stage < len(stages):
        for route in stages[stage]:
            part = variant.parts[route.part].part
            read = dict(zip(part.inputs, map(feeds.__getitem__, route.inputs), strict=True))
            if _fits(part, read):
                break
        else:
            raise LiteValueError("no part of the model takes the values that the device has given")
        if (outputs := run_part(route.part, _fixed(part, read), list(read.values()))) is None:
            return
        sources = [*feeds, *outputs]
        stage, feeds = route.next_stage, [sources[number] for number in route.sources]
