"""Decides which steps and buffers of a program go to fp16.

Products do, unless they are *kept*: by name, for a constant that no half holds, because they read a
value that comes from such a step and so may be out of range, or because they make a spectrogram.
Other values are halves if they are made from halves by arithmetic that keeps their size, or if only
products read them. So what is made from a model's inputs, its masks, and all that follows its last
product stay in fp32.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from lite.compiler.flow import Flow
from lite.compiler.half_constants import (
    FLOAT,
    LARGEST_HALF,
    floats_of,
    half_weights,
    largest_finite,
    largest_in,
)
from lite.compiler.precision import Precision
from lite.core.graph import Buffer, Step, Tensor
from lite.program.encoding import has_kernel

FOLLOWERS = {"copy", "gather", "pool"}
"""Their result has the dtype of their input."""
GIVE_EITHER = {"elementwise", "cast", "blend", "softmax", "log_softmax", "layer_norm"}
TAKE_EITHER = GIVE_EITHER | {"reduce", "arg_reduce", "top_k"}
"""The input may have halves whatever the result has. So may all those of an elementwise step."""

_NORMALISE = {"softmax", "layer_norm", "rms_norm", "attention"}
_COMPARISONS = {"less", "less_equal", "equal", "not_equal"}
_SELECTING = _COMPARISONS | {"maximum", "minimum"}
_KEEP_SIZES = _SELECTING | {
    *("constant", "identity", "negative", "abs", "where", "add", "subtract", "multiply_add"),
    *("multiply", "divide", "sigmoid", "tanh", "erf", "sin", "cos", "leaky"),
}
_LARGEST_TERM = LARGEST_HALF / 2
"""A mask of -65,504 fits, but not its sum with a score."""
_LEAST_EXACT = 2.0**-17
"""A half holds any smaller number with an error of over 0.4%."""


def is_product(step: Step) -> bool:
    """Of floats. Those with quantised weights have no form in halves."""
    return (
        step.contract.takes_epilogue and step.result.dtype == step.views["weights"].dtype == FLOAT
    )


def _is_constant(view: Tensor) -> bool:
    return view.dtype == FLOAT and view.buffer.constant is not None


def variables_of(step: Step) -> list[Tensor]:
    """The floats that its result is made from, without constants and coefficients."""
    views = step.sources if step.kind == "elementwise" or is_product(step) else [step.input]
    return [view for view in views if view.dtype == FLOAT and not _is_constant(view)]


def _is_tiny(size: float) -> bool:
    return 0 < size < _LEAST_EXACT


def _misfits(size: float) -> bool:
    return _is_tiny(size) or LARGEST_HALF < size < np.inf


# ---- Elementwise steps ----


class _Use(NamedTuple):
    """A constant that an instruction reads."""

    opcode: str
    size: float
    """Its largest magnitude, or that of its inverse if it divides."""


def _instructions(step: Step) -> Iterator[tuple[str, list[Any]]]:
    """Each operand is the elements of a constant, or else the number of a value."""
    values: list[Any] = [
        floats_of(view.buffer) if _is_constant(view) else number
        for number, view in enumerate(step.sources)
    ]
    for opcode, *operands in step.params["instructions"]:
        if opcode != "constant":
            yield opcode, [values[number] for number in operands]
        values.append(np.array(operands, float) if opcode == "constant" else len(values))


def _constant_uses(step: Step) -> Iterator[_Use]:
    for opcode, operands in _instructions(step):
        for place, values in enumerate(operands):
            if isinstance(values, np.ndarray):
                divides = opcode == "divide" and place == 1
                yield _Use(opcode, largest_finite(1 / values.astype(float) if divides else values))


def constants_fit(step: Step) -> bool:
    return not any(_misfits(use.size) for use in _constant_uses(step))


def keeps_sizes(step: Step) -> bool:
    """Squares, quotients, powers and epsilons would soon leave the range of halves."""
    for opcode, operands in _instructions(step):
        variables = [x for x in operands[:2] if isinstance(x, int)]
        squares = opcode.startswith("multiply") and len(variables) > len(set(variables))
        divides = opcode == "divide" and isinstance(operands[1], int)
        if opcode not in _KEEP_SIZES or squares or divides:
            return False
    return not any(_is_tiny(use.size) for use in _constant_uses(step))


# ---- What is kept ----


def _product_fits(step: Step, may_have_epsilon: bool) -> bool:
    constants = {name: view for name, view in step.views.items() if _is_constant(view)}
    if "scales" in step.views and not {"weights", "scales"} <= constants.keys():
        return False
    sizes = [
        largest_in(constants[name].buffer) for name in constants.keys() - {"weights", "scales"}
    ]
    if "weights" in constants:
        sizes.append(half_weights(step)[1])
    epilogue = step.params["epilogue"]
    factors, terms = [epilogue.gain, epilogue.a, epilogue.b], [epilogue.offset]
    if epilogue.activation == "clamp":  # bounds that no half reaches are as good as none
        del factors[1:]
        terms += max(epilogue.a, -LARGEST_HALF), min(epilogue.b, LARGEST_HALF)
    if "bias" in constants and np.ptp(floats_of(constants["bias"].buffer)) == 0:
        terms.append(largest_in(constants["bias"].buffer))
    numbers = [abs(x) for x in factors + terms if np.isfinite(x)]
    is_tiny = any(_is_tiny(abs(x)) for x in factors + terms * may_have_epsilon)
    return max(sizes + numbers) <= LARGEST_HALF and not is_tiny


def _magnified(steps: Sequence[Step]) -> set[Buffer]:
    """Those in which a tiny term may matter, as a quotient or a logarithm follows."""
    found: set[Buffer] = set()
    for step in reversed(steps):
        magnifies = step.kind == "elementwise" and not keeps_sizes(step)
        if magnifies or (not is_product(step) and step.result.buffer in found):
            found.update(view.buffer for view in step.sources)
    return found


def _has_unfit_constant(step: Step, magnified: set[Buffer]) -> bool:
    if is_product(step):
        return not _product_fits(step, step.result.buffer in magnified)
    if step.kind == "elementwise":
        uses = _constant_uses(step)
        return any(use.size > _LARGEST_TERM and use.opcode not in _SELECTING for use in uses)
    moves_constant = step.kind in FOLLOWERS and _is_constant(step.input)
    return moves_constant and largest_in(step.input.buffer) > _LARGEST_TERM


def _is_filter(step: Step) -> bool:
    bias = step.views.get("bias")
    has_bias = bias is not None and (not _is_constant(bias) or largest_in(bias.buffer) > 0)
    is_linear = not has_bias and step.params["epilogue"].activation == "none"
    return is_linear and _is_constant(step.views["weights"])


def _filters_before_logarithms(steps: Sequence[Step]) -> set[Step]:
    """Those that make a spectrogram, whose quiet parts would drown in the rounding of loud ones."""
    learned: set[Buffer] = set()
    for step in steps:
        is_layer = step.contract.takes_epilogue and not (is_product(step) and _is_filter(step))
        if is_layer or any(view.buffer in learned for view in step.sources):
            learned.update(view.buffer for view in step.results)
    logged: set[Buffer] = set()
    for step in reversed(steps):
        takes_log = step.kind == "elementwise" and any(x == "log" for x, _ in _instructions(step))
        if step.result.buffer in logged or (takes_log and step.result.buffer not in learned):
            logged.update(view.buffer for view in step.sources)
    return {step for step in steps if is_product(step) and step.result.buffer in logged}


def _kept(steps: Sequence[Step], precision: Precision) -> set[Step]:
    kept = _filters_before_logarithms(steps)
    unbounded: set[Buffer] = set()
    magnified = _magnified(steps)
    for step in steps:
        is_cause = precision.keeps(step.nodes) or _has_unfit_constant(step, magnified)
        is_reached = any(view.buffer in unbounded for view in step.sources)
        if is_cause or (is_reached and step.kind not in _NORMALISE):
            kept.add(step)
            if step.kind not in _NORMALISE and (is_cause or not is_product(step)):
                unbounded.update(view.buffer for view in step.results if view.dtype == FLOAT)
    return kept


# ---- Buffers ----


class Choices:
    """`free` has the steps that may meet halves, and `halves` the buffers that hold them."""

    def __init__(self, flow: Flow, steps: Sequence[Step], precision: Precision) -> None:
        self._flow = flow
        with np.errstate(all="ignore"):
            self.kept = _kept(steps, precision)
            self.free = {step for step in steps if self._is_free(step)}
            self.products = {step for step in self.free - self.kept if is_product(step)}
            self._feed_products = self._buffers_before_products(steps)
            self.halves: set[Buffer] = set()
            for step in steps:
                buffer = step.result.buffer
                is_last = all(writer.number <= step.number for writer in buffer.writers)
                if is_last and self._may_be_half(buffer) and self._should_be_half(buffer):
                    self.halves.add(buffer)

    @staticmethod
    def _is_free(step: Step) -> bool:
        is_known = is_product(step) or step.kind in FOLLOWERS | TAKE_EITHER | {"attention"}
        return is_known and has_kernel(step) and step.params.get("arithmetic", FLOAT) == FLOAT

    def _buffers_before_products(self, steps: Sequence[Step]) -> set[Buffer]:
        found: set[Buffer] = set()
        for step in reversed(steps):
            if step in self.products or (step in self.free and step.result.buffer in found):
                found.update(view.buffer for view in variables_of(step))
        return found

    def _may_be_half(self, buffer: Buffer) -> bool:
        return (
            self._flow.is_inner(buffer)
            and all(step.views[name].dtype == FLOAT for step, name in self._flow.uses(buffer))
            and all(step in self.free and step not in self.kept for step in buffer.writers)
            and all(step.kind != "reduce" for step in buffer.writers)
        )

    def _should_be_half(self, buffer: Buffer) -> bool:
        readers = self._flow.readers[buffer].keys() - buffer.writers
        is_wanted = bool(readers) and readers <= self.products
        return is_wanted or all(map(self._gives_halves, buffer.writers))

    def _gives_halves(self, step: Step) -> bool:
        if step in self.products:
            return True
        buffer, variables = step.result.buffer, variables_of(step)
        feeds_product = buffer in self._feed_products
        if not variables:  # the rows of an embedding, or the padding beside other writers' values
            is_padding = any(
                x.buffer is not buffer for s in buffer.writers for x in variables_of(s)
            )
            is_used = feeds_product and (is_padding or step.kind == "gather")
            return step.kind in FOLLOWERS and is_used
        if not all(view.buffer in self.halves or view.buffer is buffer for view in variables):
            return False
        if step.kind == "elementwise":
            return feeds_product and keeps_sizes(step)
        return step.kind in FOLLOWERS or (feeds_product and step.kind in ("blend", "layer_norm"))
