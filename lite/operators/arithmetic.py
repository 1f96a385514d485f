"""Elementwise arithmetic, comparisons and logic."""

import functools
import math

import numpy as np

from lite.core.graph import Tensor
from lite.operators.table import lowering, register_each
from lite.ops.checks import as_choice, broadcast_shape, require, require_kind
from lite.program.expressions import Expression, Value, apply, cast, lazy, stored

_ON_NUMBERS = {"Neg": "negative", "Abs": "abs", "Erf": "erf"}
_ON_FLOATS = {
    name: name.lower()
    for name in ["Floor", "Ceil", "Sqrt", "Exp", "Log", "Sin", "Cos", "Tanh", "Sigmoid"]
}
_BINARY = {
    "Add": "add",
    "Sub": "subtract",
    "Mul": "multiply",
    "Equal": "equal",
    "Less": "less",
    "LessOrEqual": "less_equal",
    "And": "logical_and",
    "Or": "logical_or",
    "Xor": "logical_xor",
}
_BITWISE = {"BitwiseAnd": "and", "BitwiseOr": "or", "BitwiseXor": "xor"}


def require_one_dtype(*values: Value | np.ndarray | None) -> None:
    dtypes = list(dict.fromkeys(x.dtype for x in values if x is not None))
    if len(dtypes) > 1:
        require(False, f"the inputs must have one dtype, not {' and '.join(map(str, dtypes))}")


def as_element(number: Tensor, x: Tensor, name: str) -> Tensor:
    """A float32 serves any dtype, so that an importer need not know that of x."""
    require(number.size == 1, f"{name} must be one number, not of shape {number.shape}")
    fits = number.dtype in (x.dtype, np.float32)
    require(fits, f"{name} must have dtype {x.dtype}, not {number.dtype}")
    return stored(cast(number.restride((), ()), x.dtype))


def unary(kinds: str, opcode: str, x: Tensor) -> Value:
    require_kind(x, kinds)
    return apply(opcode, x)


def binary(opcode: str, a: Tensor, b: Tensor) -> Expression:
    broadcast_shape(a.shape, b.shape)
    require_one_dtype(a, b)
    require_kind(a, "biuf")
    return apply(opcode, a, b)


def swapped(opcode: str, a: Tensor, b: Tensor) -> Value:
    return binary(opcode, b, a)


def variadic(opcode: str, first: Tensor, *others: Tensor) -> Value:
    require_one_dtype(first, *others)
    broadcast_shape(first.shape, *(x.shape for x in others))
    require_kind(first, "biuf")
    return functools.reduce(functools.partial(apply, opcode), others, lazy(first))


def bitwise(operation: str, a: Tensor, b: Tensor) -> Value:
    if a.dtype == bool:
        return binary(f"logical_{operation}", a, b)
    require_kind(a, "iu")
    return binary(f"bitwise_{operation}", a, b)


register_each(functools.partial(unary, "f"), {**_ON_FLOATS, "Round": "rint", "Atan": "arctan"})
register_each(functools.partial(unary, "iuf"), _ON_NUMBERS)
register_each(functools.partial(unary, "biuf"), {"Not": "logical_not"})
register_each(binary, _BINARY)
register_each(swapped, {"Greater": "less", "GreaterOrEqual": "less_equal"})
register_each(variadic, {"Sum": "add", "Max": "maximum", "Min": "minimum"})
register_each(bitwise, _BITWISE)


@lowering("BitwiseNot")
def invert(x: Tensor) -> Value:
    return bitwise("xor", x, Tensor.constant(np.array(-1).astype(x.dtype)))


@lowering("BitShift")
def bit_shift(x: Tensor, places: Tensor, *, direction: str) -> Value:
    require_kind(x, "iu")
    side = as_choice(direction, "direction", ("LEFT", "RIGHT")).lower()
    return binary(f"{side}_shift", x, places)


@lowering("Div")
def divide(a: Tensor, b: Tensor) -> Value:
    """Integers are rounded toward zero."""
    return binary("quotient" if a.dtype.kind in "iu" else "divide", a, b)


@lowering("Mod")
def modulo(a: Tensor, b: Tensor, *, fmod: int = 0) -> Value:
    return binary("fmod" if fmod else "remainder", a, b)


@lowering("Mean")
def mean(first: Tensor, *others: Tensor) -> Value:
    require_kind(first, "f")
    return lazy(variadic("add", first, *others)) / (1 + len(others))


def raised(x: Value, exponent: float) -> Value:
    """The exponents that models favour need no logarithm."""
    if exponent in (1, 2, 3, 4):
        return functools.reduce(lambda power, _: power * x, range(1, int(exponent)), lazy(x))
    return apply("sqrt", x) if exponent == 0.5 else apply("power", x, exponent)


@lowering("Pow")
def power(x: Tensor, exponent: Tensor) -> Value:
    require_kind(x, "iuf")
    known = exponent.value
    is_one_number = known is not None and known.size == 1 and known.ndim <= x.ndim
    if known is not None and is_one_number and (x.dtype.kind == "f" or known.item() in (2, 3)):
        return raised(x, known.item())
    wide = x.dtype if x.dtype.kind == "f" else np.result_type(x.dtype, exponent.dtype)
    return cast(binary("power", stored(cast(x, wide)), stored(cast(exponent, wide))), x.dtype)


@lowering("Reciprocal")
def reciprocal(x: Tensor) -> Value:
    require_kind(x, "f")
    return apply("divide", 1, x)


@lowering("Tan")
def tangent(x: Tensor) -> Value:
    require_kind(x, "f")
    return apply("sin", x) / apply("cos", x)


@lowering("Sign")
def sign(x: Tensor) -> Value:
    if x.dtype.kind in "iu":
        return apply("minimum", x if x.dtype.kind == "u" else apply("maximum", x, -1), 1)
    return apply("where", apply("less", 0, x), 1, apply("where", apply("less", x, 0), -1, x))


def _as_float(x: Tensor) -> Value:
    return x if x.dtype == np.float64 else cast(x, np.float32)


@lowering("IsNaN")
def is_nan(x: Tensor) -> Value:
    wide = _as_float(x)
    return apply("not_equal", wide, wide)


@lowering("IsInf")
def is_infinite(x: Tensor, *, detect_negative: int = 1, detect_positive: int = 1) -> Value:
    wide = _as_float(x)
    if detect_negative and detect_positive:
        return apply("equal", apply("abs", wide), math.inf)
    if detect_negative or detect_positive:
        return apply("equal", wide, math.inf if detect_positive else -math.inf)
    return Tensor.constant(False).broadcast(x.shape)


@lowering("Where")
def where(condition: Tensor, a: Tensor, b: Tensor) -> Value:
    require(condition.dtype == bool, f"the condition must be boolean, not {condition.dtype}")
    require_one_dtype(a, b)
    broadcast_shape(condition.shape, a.shape, b.shape)
    return apply("where", condition, a, b)
