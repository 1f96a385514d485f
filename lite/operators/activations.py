"""Activations, as expressions that fuse with their neighbours."""

from typing import Any

import numpy as np

from lite.core.graph import Tensor
from lite.core.lengths import provably
from lite.operators.arithmetic import as_element
from lite.operators.table import lowering
from lite.ops import elementwise
from lite.ops.checks import broadcast_shape, require
from lite.ops.elementwise import clamped
from lite.program.expressions import Expression, Operand, Value, apply, lazy


def _below_zero(x: Tensor, negative: Operand) -> Expression:
    return apply("where", apply("less", x, 0), negative, x)


@lowering("Relu")
def relu(x: Tensor) -> Value:
    return apply("maximum", x, 0)


@lowering("Clip")
def clip(x: Tensor, min: Tensor | None = None, max: Tensor | None = None) -> Value:
    above = x if min is None else apply("maximum", x, as_element(min, x, "min"))
    return above if max is None else apply("minimum", above, as_element(max, x, "max"))


@lowering("LeakyRelu")
def leaky_relu(x: Tensor, *, alpha: float = 0.01) -> Value:
    return _below_zero(x, lazy(x) * alpha)


@lowering("PRelu")
def parametric_relu(x: Tensor, slope: Tensor) -> Value:
    require(broadcast_shape(x.shape, slope.shape) == x.shape, f"slope {slope.shape} is too large")
    require(slope.dtype == x.dtype, f"slope must have dtype {x.dtype}, not {slope.dtype}")
    if x.dtype == np.float32 and provably(slope.size > 1):  # which no epilogue would take in
        return apply("leaky", x, slope)
    return _below_zero(x, lazy(x) * slope)


@lowering("ThresholdedRelu")
def thresholded_relu(x: Tensor, *, alpha: float = 1.0) -> Value:
    return apply("where", apply("less", alpha, x), x, 0)


@lowering("HardSigmoid")
def hard_sigmoid(x: Tensor, *, alpha: float = 0.2, beta: float = 0.5) -> Expression:
    return clamped(apply("multiply_add", x, alpha, beta), 0, 1)


@lowering("HardSwish")
def hard_swish(x: Tensor) -> Value:
    return hard_sigmoid(x, alpha=1 / 6) * x


@lowering("Swish")
def swish(x: Tensor, *, alpha: float = 1.0) -> Value:
    return apply("sigmoid", x if alpha == 1 else lazy(x) * alpha) * x


@lowering("Gelu")
def gelu(x: Tensor, *, approximate: str = "none") -> Any:
    return elementwise.gelu.lower(x, approximate)


@lowering("Elu")
def elu(x: Tensor, *, alpha: float = 1.0) -> Expression:
    return _below_zero(x, (apply("exp", x) - 1) * alpha)


@lowering("Selu")
def selu(
    x: Tensor, *, alpha: float = 1.6732631921768188, gamma: float = 1.0507010221481323
) -> Value:
    return elu(x, alpha=alpha) * gamma


@lowering("Celu")
def celu(x: Tensor, *, alpha: float = 1.0) -> Value:
    curve = (apply("exp", lazy(x) / alpha) - 1) * alpha
    return apply("maximum", x, 0) + apply("minimum", curve, 0)


@lowering("Softplus")
def softplus(x: Tensor) -> Expression:
    return elementwise.softplus(x)


@lowering("Mish")
def mish(x: Tensor) -> Value:
    """tanh(log(1 + e)) is n / (n + 2) with n = e * (e + 2), and is 1 long before e overflows."""
    power = apply("exp", apply("minimum", x, 20))
    n = power * (power + 2)
    return n / (n + 2) * x


@lowering("Softsign")
def softsign(x: Tensor) -> Value:
    return lazy(x) / (apply("abs", x) + 1)


@lowering("Shrink")
def shrink(x: Tensor, *, bias: float = 0.0, lambd: float = 0.5) -> Value:
    above = apply("where", apply("less", lambd, x), lazy(x) - bias, 0)
    return apply("where", apply("less", x, -lambd), lazy(x) + bias, above)
