"""Moves a program to fp16, as half_choices.py decides. It comes last, so fusing is done in fp32."""

import numpy as np

from lite.compiler.flow import Flow
from lite.compiler.half_choices import FOLLOWERS, Choices, constants_fit, is_product, keeps_sizes
from lite.compiler.half_constants import (
    FEW_INPUTS,
    FLOAT,
    HALF,
    half_constant,
    half_weights,
    halved,
)
from lite.compiler.precision import Precision
from lite.compiler.views import inner_axis
from lite.core.graph import Buffer, Step, Tensor
from lite.core.kinds import CONTRACTS
from lite.core.lengths import hint, is_one, provably

_BESIDE = 0.25
"""From a step's number to that of a conversion before or after it."""
_SHORTEST_RUN = 8
_OPCODES = next(x.codes for x in CONTRACTS["narrowing"].params if x.type == "instructions")
_HALF_OPCODES = {name for name, code in _OPCODES.items() if code.dtypes.holds(HALF)}


def _become_conversion(step: Step) -> None:
    """One to halves fails if it overflows."""
    if step.result.dtype == HALF:
        step.kind = "narrowing"
        step.params = {"arithmetic": FLOAT, "instructions": (("identity", 0),)}
    else:
        step.kind, step.params = "cast", {}


def _copies_runs(copy: Step) -> bool:
    """If not, the copy engine is much faster than a cast."""
    axis = inner_axis(copy.result)
    return axis is None or (
        hint(copy.result.shape[axis]) >= _SHORTEST_RUN
        and all(hint(x.strides[axis]) in (0, x.dtype.itemsize) for x in copy.views.values())
    )


def _narrows_itself(conv: Step) -> bool:
    """Whether it can take its image in fp32, as kernels/convolution/narrowing.h describes."""
    image = conv.input
    _, depth, height, _, channels = image.shape
    if not (is_one(depth) and is_one(conv.result.shape[1])) or is_one(height):
        return False
    *_, pixel, channel = image.strides
    is_whole = provably(channel == FLOAT.itemsize) and provably(pixel == channels * channel)
    has_dense_lines = is_whole or provably(pixel == FLOAT.itemsize)
    return image.buffer.constant is None and has_dense_lines and provably(channels <= FEW_INPUTS)


def _laid_out_like(view: Tensor, dtype: np.dtype) -> Tensor:
    order = view.order
    if order and view.has_dense_rows:
        order.append(order.pop(order.index(view.ndim - 1)))
    return Tensor.empty_in_order(view.shape, dtype, order)


class _Narrowing:
    def __init__(self, flow: Flow, choices: Choices) -> None:
        self._flow, self._choices = flow, choices
        self._buffers = {old: Buffer(old.size // 2, old.shape) for old in choices.halves}
        self._converted: dict[object, Tensor] = {}

    def _stored(self, view: Tensor) -> Tensor:
        """The view as its buffer now holds it."""
        return halved(view, self._buffers[view.buffer]) if view.buffer in self._buffers else view

    def _convert(self, result: Tensor, source: Tensor, number: float, like: Step) -> None:
        step = Step("cast", {}, {}, number, like.nodes)
        self._flow.rewire(step, {"result": result, "input": source})
        _become_conversion(step)

    def _read_as(self, dtype: np.dtype, view: Tensor, step: Step) -> Tensor:
        if view.buffer.constant is not None:
            return half_constant(view)
        source = view.distinct
        if source.identity not in self._converted:
            self._converted[source.identity] = converted = _laid_out_like(source, dtype)
            # An error names the layer that made the value, since keeping that keeps its readers.
            makers = [writer for writer in view.buffer.writers if writer.nodes]
            self._convert(converted, source, step.number - _BESIDE, makers[-1] if makers else step)
        return self._converted[source.identity].broadcast(view.shape)

    def _with_channels_last(self, image: Tensor, step: Step) -> Tensor:
        """Halves come eight to a load, so a window's rows should be as long as can be."""
        dense = Tensor.empty(image.shape, HALF)
        copy = Step("copy", {}, {}, step.number - _BESIDE / 2, step.nodes)
        self._flow.rewire(copy, {"result": dense, "input": image})
        return dense

    def _written_as(self, dtype: np.dtype, view: Tensor, step: Step) -> Tensor:
        written = _laid_out_like(view, dtype)
        self._convert(view, written, step.number + _BESIDE, step)
        self._converted[view.identity] = written
        return written

    def _arithmetic(self, step: Step) -> np.dtype:
        """Of an elementwise step that gives halves."""
        opcodes = {opcode for opcode, *_ in step.params["instructions"]}
        are_halves = all(
            x.buffer in self._buffers or (x.dtype == FLOAT and x.buffer.constant is not None)
            for x in step.sources
        )
        is_plain = opcodes <= _HALF_OPCODES and keeps_sizes(step) and constants_fit(step)
        return HALF if are_halves and is_plain else FLOAT

    def _needs(self, step: Step, floats: list[str]) -> dict[str, np.dtype]:
        """The dtype of each view that cannot be as it is stored."""
        choices = self._choices
        gives_halves = step.result.buffer in self._buffers
        takes_halves = step.input.buffer in self._buffers
        if step.kind == "conv" and step in choices.products and _narrows_itself(step):
            return dict.fromkeys(set(floats) - {"input"}, HALF)
        if step.kind == "attention":
            operands = ("result", "input", "keys", "values")
            if all(step.views[name].buffer in self._buffers for name in operands):
                return dict.fromkeys(set(floats).difference(operands), FLOAT)
            return dict.fromkeys(floats, FLOAT)
        if step not in choices.free or is_product(step):
            return dict.fromkeys(floats, HALF if step in choices.products else FLOAT)
        if step.kind in FOLLOWERS:
            is_constant = step.input.buffer.constant is not None
            if step.kind == "copy" and not is_constant and _copies_runs(step):
                return {}
            is_half = takes_halves or (gives_halves and (is_constant or step.kind == "copy"))
            return dict.fromkeys(floats, HALF if is_half else FLOAT)
        if step.kind != "elementwise":
            return dict.fromkeys(set(floats) - {"result", "input"}, FLOAT)
        if gives_halves and self._arithmetic(step) == HALF:
            step.params["arithmetic"] = HALF
            return dict.fromkeys(floats, HALF)
        return {}

    def change(self, step: Step) -> None:
        floats = [name for name, view in step.views.items() if view.dtype == FLOAT]
        needs = self._needs(step, floats)
        gives_halves = step.result.buffer in self._buffers
        views = {name: self._stored(view) for name, view in step.views.items()}
        if step in self._choices.products and views["weights"].buffer.constant is not None:
            views.pop("scales", "")
            views["weights"] = half_weights(step)[0]
        for name, view in views.items():
            if name in needs and needs[name] != view.dtype:
                adapt = self._written_as if name in step.contract.written else self._read_as
                views[name] = adapt(needs[name], view, step)
        is_half_conv = step.kind == "conv" and views["input"].dtype == HALF
        if is_half_conv and not step.input.has_dense_rows:
            views["input"] = self._with_channels_last(views["input"], step)
        step.is_narrowed = any(views[name].dtype == HALF for name in floats if name in views)
        self._flow.rewire(step, views)
        copies_across = step.kind == "copy" and step.result.dtype != step.input.dtype
        if step.kind == "elementwise" and gives_halves:
            step.kind = "narrowing"
        elif (step.kind == "cast" and gives_halves) or copies_across:
            _become_conversion(step)


def narrow(flow: Flow, precision: Precision) -> None:
    steps = flow.steps()
    for number, step in enumerate(steps, 1):  # to leave room for conversions beside each
        step.number = number
    narrowing = _Narrowing(flow, Choices(flow, steps, precision))
    with np.errstate(all="ignore"):
        for step in steps:
            narrowing.change(step)
