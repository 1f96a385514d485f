"""Finds the steps that a device computes wrongly.

Asking a model for its inner tensors would undo fusions, and so perhaps hide the fault. A traced
plan has the very same steps, each followed by copies of its results into one more output. The
results within a pipeline never exist whole, so it is judged by its last.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lite.core.graph import Step, Tensor
from lite.formats.native.writer import aligned
from lite.program.evaluation import run_twin
from lite.program.part import Part
from lite.program.plan import Plan

_TRACE_NAME = "the results of all steps"


class StepResult(NamedTuple):
    step: Step
    """The last of a pipeline has the nodes of all its steps."""
    positions: range
    """Of the step or its pipeline in the traced plan."""
    expected: np.ndarray
    """From the step's twin, given the inputs that the step had on the device."""
    actual: np.ndarray


def _kept_results(plan: Plan, step: Step) -> list[Tensor]:
    return [x for x in step.results if not plan.is_piped(x.buffer)]


def _records(plan: Plan) -> tuple[Tensor, list[Tensor]]:
    """The trace, and the place of each written view in it."""
    kept = (x for step in plan.steps for x in _kept_results(plan, step))
    results = [Tensor.empty(x.shape, x.dtype) for x in kept]
    *offsets, size = itertools.accumulate((aligned(x.buffer.size) for x in results), initial=0)
    trace = Tensor.empty([size], np.uint8)
    return trace, [
        Tensor(trace.buffer, x.dtype, x.shape, x.strides, offset)
        for x, offset in zip(results, offsets, strict=True)
    ]


def traced(part: Part) -> Part:
    """The trace is the last output."""
    plan = part.plan
    trace, records = _records(plan)
    arena = len(plan.arguments)
    places = {
        buffer: (memory + (memory >= arena), offset)
        for buffer, (memory, offset) in plan.places.items()
    }
    steps: list[Step] = []
    for step in plan.steps:
        kept = _kept_results(plan, step)
        copies = (Step("copy", {"result": records.pop(0), "input": x}, {}) for x in kept)
        steps += step, *copies
    places[trace.buffer] = arena, 0
    plan = replace(plan, steps=steps, places=places, arguments=[*plan.arguments, trace.buffer])
    return replace(part, outputs={**part.outputs, _TRACE_NAME: trace}, plan=plan)


def replay(plan: Plan, inputs: Sequence[np.ndarray], trace: np.ndarray) -> Iterator[StepResult]:
    """Each step goes on from the device's results, so that rounding does not add up."""
    memories = [np.frombuffer(x.tobytes(), np.uint8) for x in inputs]
    memories += [
        np.zeros(n, np.uint8) for n in plan.memory_sizes[len(inputs) : len(plan.arguments) + 1]
    ]
    records, position = iter(_records(plan)[1]), 0
    pipeline: list[Step] = []
    expected: dict[str, np.ndarray] = {}
    for step in plan.steps:
        arrays = plan.arrays_of(step, memories) | (
            {"input": expected["result"]} if pipeline else {}
        )
        # Copies, as a result may lie where a source does.
        expected = {name: np.copy(x) for name, x in arrays.items() if name in step.contract.written}
        run_twin(step, arrays | expected)
        pipeline.append(step)
        if plan.is_piped(step.result.buffer):
            continue
        whole = replace(step, nodes=tuple(node for each in pipeline for node in each.nodes))
        positions = range(position, position + len(pipeline))
        for name in expected:
            arrays[name][...] = actual = next(records).within(trace)
            if not step.contract.draws:  # its twin knows no seed
                yield StepResult(whole, positions, expected[name], actual)
        position, pipeline = positions.stop + len(expected), []
