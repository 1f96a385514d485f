"""Functions that are composed of other opcodes, in forms that neither cancel nor overflow."""

import math
from collections.abc import Callable

from lite.core.graph import Tensor
from lite.operators.table import register_each
from lite.ops.checks import require_kind
from lite.program.expressions import Expression, Value, apply, lazy

_HUGE = 1e9
"""Past this, the root of x * x + 1 or - 1 is x in every dtype."""


def _if_less(a: Value | float, b: Value | float, then: Value, otherwise: Value) -> Expression:
    return apply("where", apply("less", a, b), then, otherwise)


def _odd(x: Expression, of_magnitude: Expression) -> Expression:
    """Zeros keep their signs."""
    return _if_less(0, x, of_magnitude, _if_less(x, 0, apply("negative", of_magnitude), x))


def _log1p(x: Expression) -> Expression:
    """The quotient makes up for the rounding of the sum."""
    total = x + 1
    kept, log = total - 1, apply("log", total)
    corrected = apply("where", apply("equal", kept, x), log, log * (x / kept))
    return apply("where", apply("equal", total, 1), x, corrected)


def _expm1(x: Expression) -> Expression:
    tanh = apply("tanh", x * 0.5)
    near_zero = (tanh + tanh) / apply("subtract", 1, tanh)
    return _if_less(apply("abs", x), 0.5, near_zero, apply("exp", x) - 1)


def _asin(x: Expression) -> Expression:
    return apply("arctan", x / apply("sqrt", apply("subtract", 1, x) * (x + 1)))


def _acos(x: Expression) -> Expression:
    return apply("arctan", apply("sqrt", apply("subtract", 1, x) / (x + 1))) * 2


def _cosh(x: Expression) -> Expression:
    """exp(x) itself would overflow too early."""
    root = apply("exp", apply("abs", x) * 0.5)
    return root * 0.5 * root + apply("divide", 0.5, root * root)


def _sinh(x: Expression) -> Expression:
    return apply("tanh", x) * _cosh(x)


def _asinh(x: Expression) -> Expression:
    size = apply("abs", x)
    excess = size + size * size / (apply("sqrt", size * size + 1) + 1)
    return _odd(x, _if_less(_HUGE, size, apply("log", size) + math.log(2), _log1p(excess)))


def _acosh(x: Expression) -> Expression:
    excess = x - 1 + apply("sqrt", x - 1) * apply("sqrt", x + 1)
    return _if_less(_HUGE, x, apply("log", x) + math.log(2), _log1p(excess))


def _atanh(x: Expression) -> Expression:
    size = apply("abs", x)
    return _odd(x, _log1p((size + size) / apply("subtract", 1, size)) * 0.5)


def composed(function: Callable[[Expression], Expression], x: Tensor) -> Value:
    require_kind(x, "f")
    return function(lazy(x))


register_each(
    composed,
    {
        "Asin": _asin,
        "Acos": _acos,
        "Sinh": _sinh,
        "Cosh": _cosh,
        "Asinh": _asinh,
        "Acosh": _acosh,
        "Atanh": _atanh,
        "Expm1": _expm1,
        "Log1p": _log1p,
    },
)
