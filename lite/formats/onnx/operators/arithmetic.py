"""Elementwise operators."""

import functools
from typing import Any

import numpy as np
from onnx import helper

from lite.compiler.rules import Rule
from lite.core.graph import Tensor
from lite.formats.onnx.table import lowering, register
from lite.ops import elementwise
from lite.ops.checks import broadcast_shape, require
from lite.program.expressions import Expression, Value, apply, cast, lazy, stored

_UNARY = {
    "Neg": "negative",
    "Abs": "abs",
    "Floor": "floor",
    "Sqrt": "sqrt",
    "Exp": "exp",
    "Log": "log",
    "Tanh": "tanh",
    "Sigmoid": "sigmoid",
    "Erf": "erf",
}
_BINARY = {
    "Add": "add",
    "Sub": "subtract",
    "Mul": "multiply",
    "Equal": "equal",
    "Less": "less",
    "LessOrEqual": "less_equal",
}


def unary(opcode: str, x: Tensor) -> Value:
    return apply(opcode, x)


def binary(opcode: str, a: Tensor, b: Tensor) -> Expression:
    broadcast_shape(a.shape, b.shape)
    require(a.dtype == b.dtype, f"the inputs must have one dtype, not {a.dtype} and {b.dtype}")
    return apply(opcode, a, b)


for _name, _opcode in _UNARY.items():
    register(_name, Rule(functools.partial(unary, _opcode)))
for _name, _opcode in _BINARY.items():
    register(_name, Rule(functools.partial(binary, _opcode)))


@lowering("Div")
def divide(a: Tensor, b: Tensor) -> Value:
    """Integers are rounded toward zero."""
    if a.dtype.kind not in "iu":
        return binary("divide", a, b)
    return apply("floor_divide", lazy(a) - binary("fmod", a, b), b)


@lowering("Pow")
def power(x: Tensor, exponent: Tensor) -> Value:
    if exponent.size == 1 and exponent.ndim <= x.ndim and exponent.value == 2:
        return lazy(x) * x
    wide = x.dtype if x.dtype.kind == "f" else np.result_type(x.dtype, exponent.dtype)
    return cast(binary("power", stored(cast(x, wide)), stored(cast(exponent, wide))), x.dtype)


@lowering("Where")
def where(condition: Tensor, a: Tensor, b: Tensor) -> Any:
    return elementwise.where.lower(condition, a, b)


@lowering("Cast")
def cast_to(x: Tensor, *, to: int, saturate: int = 1, round_mode: str = "up") -> Value:
    return cast(x, helper.tensor_dtype_to_np_dtype(to))
