"""Arithmetic, comparisons and activations."""

import math

import numpy as np

from lite.core.graph import Tensor
from lite.ops.checks import (
    as_choice,
    broadcast_shape,
    is_channels_last,
    promoted,
    require,
    require_kind,
    require_rank,
    require_shape,
)
from lite.ops.operator import Operator, named_operator
from lite.ops.reductions import reduced
from lite.program.expressions import Expression, Value, apply, assign, cast, lazy, stored


def _broadcasting(opcode: str, *operands: Tensor, kinds: str = "iuf") -> Expression:
    broadcast_shape(*(operand.shape for operand in operands))
    return apply(opcode, *promoted(*operands, kinds=kinds))


def _unary(name: str, opcode: str, kinds: str, summary: str) -> Operator:
    def lower(x: Tensor) -> Value:
        return _broadcasting(opcode, x, kinds=kinds)

    return named_operator(name, summary, lower)


def _binary(
    name: str, opcode: str, summary: str, *, kinds: str = "iuf", swapped: bool = False
) -> Operator:
    def lower(a: Tensor, b: Tensor) -> Value:
        return _broadcasting(opcode, *((b, a) if swapped else (a, b)), kinds=kinds)

    return named_operator(name, f"{summary}, with NumPy's broadcasting.", lower)


negative = _unary("negative", "negative", "iuf", "-x.")
absolute = _unary("absolute", "abs", "iuf", "|x|.")
floor = _unary("floor", "floor", "f", "Rounds toward minus infinity.")
sqrt = _unary("sqrt", "sqrt", "f", "The square root.")
exp = _unary("exp", "exp", "f", "e to the power x.")
log = _unary("log", "log", "f", "The natural logarithm.")
tanh = _unary("tanh", "tanh", "f", "The hyperbolic tangent.")
sigmoid = _unary("sigmoid", "sigmoid", "f", "1 / (1 + exp(-x)).")
erf = _unary("erf", "erf", "f", "The error function.")

add = _binary("add", "add", "a + b")
subtract = _binary("subtract", "subtract", "a - b")
multiply = _binary("multiply", "multiply", "a * b")
power = _binary("power", "power", "a to the power b")
maximum = _binary("maximum", "maximum", "The larger, or NaN if either is")
minimum = _binary("minimum", "minimum", "The smaller, or NaN if either is")
equal = _binary("equal", "equal", "a == b", kinds="biuf")
not_equal = _binary("not_equal", "not_equal", "a != b", kinds="biuf")
less = _binary("less", "less", "a < b")
less_equal = _binary("less_equal", "less_equal", "a <= b")
greater = _binary("greater", "less", "a > b", swapped=True)
greater_equal = _binary("greater_equal", "less_equal", "a >= b", swapped=True)


@Operator
def divide(a: Tensor, b: Tensor) -> Value:
    """a / b, with NumPy's broadcasting. Integers give float64."""
    a, b = promoted(a, b, kinds="iuf")
    dtype = a.dtype if a.dtype.kind == "f" else np.float64
    return _broadcasting("divide", stored(cast(a, dtype)), stored(cast(b, dtype)))


@Operator
def multiply_add(x: Tensor, scale: Tensor, shift: Tensor) -> Value:
    """x * scale + shift in one pass, with NumPy's broadcasting."""
    return _broadcasting("multiply_add", x, scale, shift)


@Operator
def where(condition: Tensor, a: Tensor, b: Tensor) -> Value:
    """a where the condition holds, else b."""
    require_kind(condition, "biuf")
    broadcast_shape(condition.shape, a.shape, b.shape)
    return apply("where", condition, *promoted(a, b, kinds="biuf"))


def clamped(x: Value, low: float, high: float) -> Expression:
    return apply("minimum", apply("maximum", x, low), high)


@Operator
def relu(x: Tensor) -> Value:
    """max(x, 0)."""
    require_kind(x, "iuf")
    return apply("maximum", x, 0)


@Operator
def relu6(x: Tensor) -> Value:
    """Clamps to 0..6."""
    require_kind(x, "iuf")
    return clamped(x, 0, 6)


def _with_gradient(x: Tensor, grad: Tensor) -> list[Tensor]:
    require_shape(grad, x.shape, "grad")
    return promoted(x, grad)


@Operator
def relu_grad(x: Tensor, grad: Tensor) -> Value:
    """`grad` where x > 0, else 0."""
    x, grad = _with_gradient(x, grad)
    return apply("where", apply("less", 0, x), grad, 0)


@Operator
def relu6_grad(x: Tensor, grad: Tensor) -> Value:
    """`grad` where 0 < x < 6, else 0."""
    x, grad = _with_gradient(x, grad)
    return apply("where", apply("less", x, 6), apply("where", apply("less", 0, x), grad, 0), 0)


@Operator
def gelu(x: Tensor, approximate: str = "none") -> Value:
    """x times the normal distribution function of x; `approximate` may be "tanh"."""
    require_kind(x, "f")
    if as_choice(approximate, "approximate", ("none", "tanh")) == "none":
        curve = apply("erf", lazy(x) * math.sqrt(0.5))
    else:
        slope = math.sqrt(2 / math.pi)
        curve = apply("tanh", apply("multiply_add", lazy(x) * x, 0.044715 * slope, slope) * x)
    return apply("multiply_add", curve, 0.5, 0.5) * x


def _channel_axis(x: Tensor, bias: Tensor, layout: str) -> int:
    require_rank(x, 2, or_more=True)
    axis = x.ndim - 1 if is_channels_last(layout) else 1
    require_shape(bias, [x.shape[axis]], "bias")
    return axis


@Operator
def bias_add(x: Tensor, bias: Tensor, layout: str = "NCHW") -> Value:
    """Adds `bias` along the channel axis. The result has the dtype of `bias`."""
    trailing = x.ndim - 1 - _channel_axis(x, bias, layout)
    return cast(_broadcasting("add", x, bias[(..., *[None] * trailing)]), bias.dtype)


@Operator
def bias_add_grad(
    x: Tensor, bias: Tensor, grad: Tensor, layout: str = "NCHW"
) -> tuple[Value, Value]:
    """(dx, dbias): `grad` itself, and its sum over all axes but the channels."""
    axis = _channel_axis(x, bias, layout)
    require_shape(grad, x.shape, "grad")
    require_kind(grad, "f")
    return grad, reduced("sum", grad, [other for other in range(x.ndim) if other != axis], False)


@Operator
def cross(a: Tensor, b: Tensor) -> Value:
    """The cross product along the last axis, which has length 3."""
    require(a.shape[-1:] == (3,), f"the last axis must have length 3, not shape {a.shape}")
    require_shape(b, a.shape, "b")
    a, b = promoted(a, b, kinds="iuf")
    result = Tensor.empty(a.shape, a.dtype)
    for i, j, k in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
        assign(result[..., i], lazy(a[..., j]) * b[..., k] - lazy(a[..., k]) * b[..., j])
    return result


def softplus(x: Value) -> Expression:
    """log(1 + exp(x)). It makes up for the bits of a small u that 1 + u loses."""
    u = apply("exp", -apply("abs", x))
    total = u + 1
    return apply("log", total) + (u - (total - 1)) / total + apply("maximum", x, 0)


@Operator
def weighted_cross_entropy_with_logits(targets: Tensor, logits: Tensor, weight: Tensor) -> Value:
    """Sigmoid cross entropy, with the positive term scaled by `weight`: one, or one per class."""
    require_shape(logits, targets.shape, "logits")
    require(
        weight.shape in ((), logits.shape[-1:]),
        f"weight must be a scalar or have shape {logits.shape[-1:]}, not {weight.shape}",
    )
    t, x, w = map(lazy, promoted(targets, logits, weight))
    return apply("subtract", 1, t) * x + ((w - 1) * t + 1) * softplus(-x)
