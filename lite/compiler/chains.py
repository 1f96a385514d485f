"""Joins elementwise steps into one where nothing else reads the values between them."""

import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from lite.compiler.flow import Flow
from lite.compiler.views import Relocation, transposes
from lite.core.graph import Step, Tensor
from lite.core.kinds import ELEMENTWISE_INPUTS, MAX_INSTRUCTIONS
from lite.core.lengths import is_one

_FP32 = np.dtype(np.float32)
_Reference = tuple[str, int]


def is_fp32_arithmetic(step: Step) -> bool:
    dtypes = {view.dtype for view in step.views.values()}
    return step.kind == "elementwise" and _FP32 in dtypes and dtypes <= {_FP32, np.dtype(bool)}


class _Formula:
    """The inputs and instructions of a step that is being put together, each of them once."""

    def __init__(self) -> None:
        self._inputs: dict[object, tuple[_Reference, Tensor]] = {}
        self._instructions: dict[tuple[Any, ...], _Reference] = {}

    def _instruction(self, opcode: str, *operands: Any) -> _Reference:
        return self._instructions.setdefault(
            (opcode, *operands), ("result", len(self._instructions))
        )

    def _constant(self, value: float) -> _Reference:
        return self._instruction("constant", struct.pack("d", value))  # -0.0 is not 0.0

    def read(self, view: Tensor) -> _Reference:
        if (
            view.dtype == _FP32
            and is_one(view.distinct_size)
            and (value := view.distinct.value) is not None
        ):
            return self._constant(float(value.flat[0]))
        return self._inputs.setdefault(view.identity, (("input", len(self._inputs)), view))[0]

    def compute(self, operands: Sequence[_Reference], step: Step) -> _Reference:
        """Does the step's instructions on these operands."""
        values = list(operands)
        for opcode, *numbers in step.params["instructions"]:
            if opcode == "constant":
                values.append(self._constant(numbers[0]))
            else:
                values.append(self._instruction(opcode, *(values[number] for number in numbers)))
        return values[-1]

    def become(self, flow: Flow, step: Step, result: _Reference) -> bool:
        """Makes it the step's formula, if it fits one."""
        inputs = [view for _, view in self._inputs.values()]
        fits = (
            0 < len(inputs) <= len(ELEMENTWISE_INPUTS)
            and len(self._instructions) <= MAX_INSTRUCTIONS
        )
        is_last = result == ("result", len(self._instructions) - 1)
        if not (fits and is_last and any(view.dtype == _FP32 for view in (step.result, *inputs))):
            return False
        first = {"input": 0, "result": len(self._inputs)}
        step.params["instructions"] = tuple(
            (opcode, *struct.unpack("d", operands[0]))
            if opcode == "constant"
            else (opcode, *(first[group] + number for group, number in operands))
            for opcode, *operands in self._instructions
        )
        flow.rewire(step, dict(zip(ELEMENTWISE_INPUTS, inputs, strict=False), result=step.result))
        return True


def _sources_of(flow: Flow, step: Step, view: Tensor) -> list[Tensor] | None:
    """If the step could compute the view itself, what it would read for that."""
    writer = flow.only_writer(view.buffer)
    if not writer or not is_fp32_arithmetic(writer) or len(flow.readers[view.buffer]) > 1:
        return None
    is_read_once = all(
        x.identity == view.identity for x in step.views.values() if x.buffer is view.buffer
    )
    if not is_read_once or view.repeats or transposes(step.result, view):
        return None
    sources = [Relocation(writer.result, source)(view) for source in writer.sources]
    return None if None in sources else list(filter(None, sources))


def _take_in_writer(flow: Flow, step: Step, view: Tensor) -> bool:
    if (sources := _sources_of(flow, step, view)) is None:
        return False
    formula, writer = _Formula(), view.buffer.writers[0]
    value = formula.compute(list(map(formula.read, sources)), writer)
    operands = [value if x.buffer is view.buffer else formula.read(x) for x in step.sources]
    if joined := formula.become(flow, step, formula.compute(operands, step)):
        flow.absorb(step, [writer])
    return joined


def join_chains(flow: Flow) -> None:
    """Goes backwards, so that both branches of a diamond are joined before their source is."""
    for step in reversed(flow.steps()):
        if flow.has(step) and is_fp32_arithmetic(step):
            formula = _Formula()
            formula.become(flow, step, formula.compute(list(map(formula.read, step.sources)), step))
            while any(_take_in_writer(flow, step, view) for view in step.sources):
                pass
