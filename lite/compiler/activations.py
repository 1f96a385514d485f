"""Recognises an epilogue in elementwise arithmetic, however a model spells it.

Each value is a Term, a constant (a number, or one for each channel), or some other Tensor.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lite.core.graph import Epilogue, Tensor


@dataclass(frozen=True, eq=False)
class Sum:
    """A convolution's result * scale + shift + residual."""

    scale: Any = 1.0
    shift: Any = 0.0
    residual: Tensor | None = None


@dataclass(frozen=True)
class Term:
    """function(sum * slope + intercept) * gain + offset + residual.

    Without a function, the slope and the intercept say it all.
    """

    sum: Sum
    slope: float = 1.0
    intercept: float = 0.0
    function: str = "none"
    a: float = 0.0
    b: float = 0.0
    gain: float = 1.0
    offset: float = 0.0
    residual: Tensor | None = None

    @property
    def is_linear(self) -> bool:
        return self.function == "none"

    def merged_sum(self) -> Sum | None:
        """The sum with the slope and the intercept in it."""
        if self.sum.residual and self.slope != 1:
            return None
        return Sum(
            self.sum.scale * self.slope,
            self.sum.shift * self.slope + self.intercept,
            self.sum.residual,
        )

    def as_epilogue(self) -> tuple[Sum, Epilogue, Tensor | None] | None:
        total = self.merged_sum()
        if (
            not total
            or self.function in ("erf", "is_negative")
            or (total.residual and self.residual)
        ):
            return None
        numbers = (total.scale, total.shift, self.gain, self.offset)
        if not all(np.all(np.abs(number) < 1e18) for number in numbers):
            return None
        place = "before" if total.residual else "after" if self.residual else "none"
        epilogue = Epilogue(self.function, self.a, self.b, self.gain, self.offset, place)
        return total, epilogue, total.residual or self.residual


def _affine(x: Term, factor: Any, addend: Any) -> Term | None:
    if isinstance(factor, float) and isinstance(addend, float):
        if x.is_linear:
            return replace(x, slope=x.slope * factor, intercept=x.intercept * factor + addend)
        if x.residual is None or factor == 1:
            return replace(x, gain=x.gain * factor, offset=x.offset * factor + addend)
    elif x.is_linear and (total := x.merged_sum()) and not total.residual:
        return Term(Sum(total.scale * factor, total.shift * factor + addend))
    return None


def _plus_tensor(x: Term, other: Tensor) -> Term | None:
    if not x.is_linear:
        return None if x.residual else replace(x, residual=other)
    total = x.merged_sum()
    return Term(replace(total, residual=other)) if total and not total.residual else None


def _clamped(x: Term, low: float, high: float) -> Term | None:
    if x.is_linear:
        return replace(x, function="clamp", a=low, b=high)
    if (x.function, x.gain, x.offset, x.residual) == ("clamp", 1, 0, None):
        return replace(x, a=min(max(x.a, low), high), b=min(max(x.b, low), high))
    return None


def _gated(x: Term, gate: Term) -> Term | None:
    """x times a function of itself."""
    if not x.is_linear or gate.sum is not x.sum or gate.residual or not x.slope:
        return None
    slope = gate.slope / x.slope  # the function is of x * slope + intercept
    intercept, span = gate.intercept - slope * x.intercept, gate.b - gate.a
    if gate.function == "clamp" and 0 < span < math.inf and gate.a * gate.gain + gate.offset == 0:
        a, b = slope / span, (intercept - gate.a) / span
        return replace(x, function="hard_swish", a=a, b=b, gain=gate.gain * span)
    if abs(intercept) > 1e-12:
        return None
    if gate.function == "sigmoid" and not gate.offset:
        return replace(x, function="swish", a=slope, gain=gate.gain)
    if gate.function == "erf" and gate.gain == gate.offset and slope:
        stretch = 1.0 if math.isclose(slope, math.sqrt(0.5), rel_tol=2e-7) else slope * math.sqrt(2)
        return Term(
            x.sum, x.slope * stretch, x.intercept * stretch, "gelu", gain=2 * gate.gain / stretch
        )
    return None


def _leaky(condition: Term, below: Term, x: Term) -> Term | None:
    if not all(isinstance(each, Term) for each in (condition, below, x)) or not x.slope:
        return None
    slope = below.slope / x.slope
    fits = condition == replace(x, function="is_negative") and x.is_linear and below.is_linear
    if fits and below.sum is x.sum and math.isclose(below.intercept, x.intercept * slope):
        return replace(x, function="leaky", a=slope)
    return None


def _is_constant(value: Any) -> bool:
    return isinstance(value, float | np.ndarray)


def _commutative(opcode: str, x: Term, y: Any) -> Term | None:
    if opcode == "add":
        if isinstance(y, Tensor):
            return _plus_tensor(x, y)
        return _affine(x, 1.0, y) if _is_constant(y) else None
    if opcode == "multiply":
        if isinstance(y, Term):
            return _gated(x, y) or _gated(y, x)
        return _affine(x, y, 0.0) if _is_constant(y) else None
    if not isinstance(y, float) or math.isnan(y):
        return None
    return _clamped(x, y, math.inf) if opcode == "maximum" else _clamped(x, -math.inf, y)


def combine(opcode: str, *operands: Any) -> Term | None:
    """The result of one instruction, or None if it has no place in an epilogue."""
    x, y = (*operands, None)[:2]
    if opcode in ("add", "multiply", "maximum", "minimum"):
        x, y = (x, y) if isinstance(x, Term) else (y, x)
        return _commutative(opcode, x, y) if isinstance(x, Term) else None
    if opcode == "multiply_add":
        return combine("add", combine("multiply", x, y), operands[2])
    if opcode == "subtract":
        return combine("add", x, -y if _is_constant(y) else combine("negative", y))
    if opcode == "where":
        return _leaky(*operands)
    if not isinstance(x, Term):
        return None
    if opcode == "negative":
        return _affine(x, -1.0, 0.0)
    if opcode == "divide" and _is_constant(y) and np.all(y):
        return _affine(x, 1 / y, 0.0)
    if opcode in ("sigmoid", "erf") and x.is_linear:
        return replace(x, function=opcode)
    if opcode == "less" and x.is_linear and isinstance(y, float) and y == 0:
        return replace(x, function="is_negative")
    return None
