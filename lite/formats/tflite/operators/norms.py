"""Finds the layer norms that converters spell out, at their last ADD or MUL."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lite.formats.tflite.table import spelling
from lite.formats.tflite.translation import Translation


class _Moments(NamedTuple):
    x: str
    mean: str
    epsilon: float


def _pairs(t: Translation, name: str, operator: str) -> Iterator[tuple[str, str]]:
    """The operands that give this value, in either order."""
    if len(operands := t.operands(name, operator)) == 2:
        yield operands[0], operands[1]
        yield operands[1], operands[0]


def _averaged(t: Translation, mean: str) -> str:
    """What this is the mean of, along its last axis."""
    operands = t.operands(mean, "MEAN")
    if len(operands) != 2 or t.rank(mean) != t.rank(operands[0]):
        return ""
    return operands[0] if t.known(operands[1]) in ([-1], [t.rank(mean) - 1]) else ""


def _difference(t: Translation, squares: str) -> tuple[str, ...]:
    factors = {*t.operands(squares, "MUL"), *t.operands(squares, "SQUARE")}
    if len(factors) == 1:
        return t.operands(factors.pop(), "SUB")
    return t.operands(squares, "SQUARED_DIFFERENCE")


def _moments(t: Translation, factor: str) -> _Moments | None:
    """If the factor is 1 / sqrt(the variance of x + epsilon)."""
    for variance, small in _pairs(t, "".join(t.operands(factor, "RSQRT")[:1]), "ADD"):
        epsilon, operands = t.declared(small).value, _difference(t, _averaged(t, variance))
        if epsilon is not None and epsilon.size == 1 and len(operands) == 2:
            x, mean = operands
            if _averaged(t, mean) == x and epsilon.ndim <= t.rank(x):
                return _Moments(x, mean, float(epsilon.item()))
    return None


def _is_row(t: Translation, name: str, x: str) -> bool:
    return t.declared(name).shape == t.declared(x).shape[-1:] != (None,)


@spelling("ADD")
def add(t: Translation, a: str, b: str) -> str:
    """Keras has x * s + (beta - mean * s), where s is gamma times the factor."""
    for scaled, shift in (a, b), (b, a):
        beta, moved = t.operands(shift, "SUB") or ("", "")
        for x, s in _pairs(t, scaled, "MUL"):
            for factor, gamma in _pairs(t, s, "MUL"):
                found = _moments(t, factor)
                is_centred = found and found.x == x and (found.mean, s) in _pairs(t, moved, "MUL")
                if found and is_centred and _is_row(t, gamma, x) and _is_row(t, beta, x):
                    return t.add("LayerNormalization", x, gamma, beta, epsilon=found.epsilon)
    return t.add("Add", a, b)


@spelling("MUL")
def multiply(t: Translation, a: str, b: str) -> str:
    """PyTorch has (x - mean) times the factor."""
    for centred, factor in (a, b), (b, a):
        found = _moments(t, factor)
        if found and t.operands(centred, "SUB") == (found.x, found.mean):
            return t.add("LayerNormalization", found.x, np.float32(1), epsilon=found.epsilon)
    return t.add("Mul", a, b)
