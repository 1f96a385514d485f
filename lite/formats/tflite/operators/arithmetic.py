"""Elementwise operators, and conversions between types."""

import math
from collections.abc import Sequence

import numpy as np

from lite.formats.tflite.table import raw_spelling, spell_each, spelling
from lite.formats.tflite.translation import Translation
from lite.ops.checks import require


def unary(operator: str, t: Translation, x: str) -> str:
    return t.add(operator, x)


def binary(operator: str, t: Translation, a: str, b: str) -> str:
    return t.add(operator, a, b)


def clamp(limits: tuple[int, int], t: Translation, x: str) -> str:
    return t.add("Clip", x, *map(np.float32, limits))


def extreme(operator: str, t: Translation, a: str, b: str) -> str:
    if t.keeps_grid(a, b):
        return t.add(operator, a, b)
    return t.result(t.add(operator, t.real(a), t.real(b)))


_SAME_NAMES = "Abs Ceil Cos Elu Exp Floor Log Neg Relu Round Sign Sin Sqrt Tanh"
spell_each(unary, is_raw=False, **{name.upper(): name for name in _SAME_NAMES.split()})
spell_each(unary, HARD_SWISH="HardSwish", LOGISTIC="Sigmoid", LOGICAL_NOT="Not")
spell_each(unary, QUANTIZE="Identity", DENSIFY="Identity")
spell_each(binary, SUB="Sub", DIV="Div", POW="Pow", PRELU="PRelu")
spell_each(binary, EQUAL="Equal", LESS="Less", LESS_EQUAL="LessOrEqual")
spell_each(binary, GREATER="Greater", GREATER_EQUAL="GreaterOrEqual")
spell_each(binary, LOGICAL_AND="And", LOGICAL_OR="Or", BITWISE_XOR="BitwiseXor")
spell_each(binary, STABLEHLO_ADD="Add", STABLEHLO_MULTIPLY="Mul")
spell_each(binary, STABLEHLO_MAXIMUM="Max", STABLEHLO_MINIMUM="Min")
spell_each(clamp, RELU6=(0, 6), RELU_N1_TO_1=(-1, 1), RELU_0_TO_1=(0, 1))
spell_each(extreme, is_raw=True, MAXIMUM="Max", MINIMUM="Min")


@spelling("ADD_N")
def add_all(t: Translation, *xs: str) -> str:
    return t.add("Sum", *xs)


@spelling("NOT_EQUAL")
def not_equal(t: Translation, a: str, b: str) -> str:
    return t.add("Not", t.add("Equal", a, b))


@spelling("SQUARE")
def square(t: Translation, x: str) -> str:
    return t.add("Mul", x, x)


@spelling("SQUARED_DIFFERENCE")
def squared_difference(t: Translation, a: str, b: str) -> str:
    return square(t, t.add("Sub", a, b))


@spelling("RSQRT")
def inverse_root(t: Translation, x: str) -> str:
    return t.add("Reciprocal", t.add("Sqrt", x))


@spelling("LEAKY_RELU")
def leaky_relu(t: Translation, x: str, *, alpha: float = 0.0) -> str:
    return t.add("LeakyRelu", x, alpha=alpha)


@spelling("GELU")
def gelu(t: Translation, x: str, *, approximate: bool = False) -> str:
    return t.add("Gelu", x, approximate="tanh" if approximate else "none")


@spelling("FLOOR_DIV")
def floor_divide(t: Translation, a: str, b: str) -> str:
    if t.dtype(a).kind == "f":
        return t.add("Floor", t.add("Div", a, b))
    return t.add("Div", t.add("Sub", a, t.add("Mod", a, b)), b)


@spelling("FLOOR_MOD")
def floor_modulo(t: Translation, a: str, b: str) -> str:
    if t.dtype(a).kind == "f":
        return t.add("Sub", a, t.add("Mul", floor_divide(t, a, b), b))
    return t.add("Mod", a, b)


@spelling("RIGHT_SHIFT")
def right_shift(t: Translation, x: str, places: str) -> str:
    limits = t.like(0, x), t.like(8 * t.dtype(x).itemsize - 1, x)
    return t.add("BitShift", x, t.add("Clip", places, *limits), direction="RIGHT")


@spelling("ATAN2")
def angle(t: Translation, y: str, x: str) -> str:
    zero = t.like(0, x)
    slope = t.add("Where", t.add("Equal", y, zero), zero, t.add("Div", y, x))
    turn = t.add("Where", t.add("Less", y, zero), t.like(-math.pi, x), t.like(math.pi, x))
    return t.add("Add", t.add("Atan", slope), t.add("Where", t.add("Less", x, zero), turn, zero))


@spelling("BUCKETIZE")
def bucketize(t: Translation, x: str, *, boundaries: Sequence[float] = ()) -> str:
    column = t.add("Unsqueeze", t.cast(x, np.float64), [-1])
    is_past = t.add("GreaterOrEqual", column, np.array(boundaries, np.float64))
    return t.add("ReduceSum", t.cast(is_past), [-1], keepdims=0)


@spelling("FAKE_QUANT")
def fake_quantize(
    t: Translation, x: str, *, min: float = 0.0, max: float = 0.0, num_bits: int = 0
) -> str:
    """The range moves until 0 is one of its levels."""
    require(min < max and 2 <= num_bits <= 16, f"{num_bits} bits cannot span {min} to {max}")
    steps = 2**num_bits - 1
    scale = np.float32(max - min) / np.float32(steps)
    zero = np.floor(np.clip(np.float32(-min) / scale, 0, steps) + 0.5)
    low, high = np.float32(-zero * scale), np.float32((steps - zero) * scale)
    above = t.add("Mul", t.add("Sub", t.add("Clip", x, low, high), low), np.float32(1 / scale))
    level = t.add("Floor", t.add("Add", above, np.float32(0.5)))
    return t.add("Add", t.add("Mul", level, scale), low)


@raw_spelling("CAST")
def cast(t: Translation, x: str) -> str:
    require(t.dtype(x).kind != "c", "a cast of complex numbers is unsupported")
    return t.cast(x)


@spelling("DEQUANTIZE")
def dequantize(t: Translation, x: str) -> str:
    return x if t.dtype(x) == np.float32 else t.cast(x)
