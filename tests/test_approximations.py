"""The error bounds that docs/operators.md states."""

import math

import numpy as np
import pytest
from flow_models import is_one_c_program
from onnx_models import loaded, one_node
from step_helpers import run_instructions

from lite import ops

erf = np.vectorize(math.erf)
SPECIAL = [0.0, np.inf, np.nan, 3.4e38, 1e-45, 1.2e-38, 88.72, 88.73, 103.9, 0.625, 1, 4, 1e10]
SPECIAL += [0.5, 1.5, 2.5, 2**23 - 0.5, *(np.arange(2700) * np.pi / 2)]
EVERY_MAGNITUDE = np.arange(0, 0x7F800000, 49999, np.uint32).view(np.float32)
POSITIVE = np.concatenate([SPECIAL, EVERY_MAGNITUDE, np.linspace(0, 12, 40000)], dtype=np.float32)
X = np.concatenate([POSITIVE, -POSITIVE])
COMPOSED = {"Sinh": np.sinh, "Cosh": np.cosh, "Expm1": np.expm1, "Log1p": np.log1p} | {
    f"A{name}": getattr(np, f"arc{name}") for name in ("sin", "cos", "sinh", "cosh", "tanh")
}


def exactly(function, *arguments):
    with np.errstate(all="ignore"):
        exact = function(*(x.astype(np.float64) for x in arguments))
        return exact, exact.astype(np.float32)


def assert_same_specials(actual, rounded):
    special = ~np.isfinite(rounded)
    np.testing.assert_array_equal(actual[special], rounded[special])
    numbers = ~np.isnan(rounded)
    np.testing.assert_array_equal(np.signbit(actual[numbers]), np.signbit(rounded[numbers]))


@pytest.mark.parametrize(
    ("name", "function", "ulps"),
    [
        ("exp", np.exp, 1.5),
        ("log", np.log, 1.5),
        ("tanh", np.tanh, 2),
        ("sigmoid", lambda x: 1 / (1 + np.exp(-x)), 3),
        ("erf", erf, 2),
        ("sqrt", np.sqrt, 0.5),
        ("arctan", np.arctan, 2),
        ("sin", np.sin, 2.5),
        ("cos", np.cos, 2.5),
        *((name, getattr(np, name), 0) for name in ("floor", "ceil", "rint", "trunc")),
    ],
)
def test_units_in_the_last_place(isa_context, name, function, ulps):
    actual = run_instructions(isa_context, np.empty_like(X), X, code=[(name, 0)])
    exact, rounded = exactly(function, X)
    assert_same_specials(actual, rounded)
    finite = np.isfinite(rounded)
    assert (
        np.abs(actual[finite] - exact[finite]) / np.spacing(np.abs(rounded[finite]))
    ).max() <= ulps


@pytest.mark.parametrize("name", COMPOSED)
def test_composed_functions(isa_context, name):
    near_one = np.float32(1 + np.arange(-300, 300) * 2.0**-24)
    x = np.concatenate([X, near_one, -near_one, np.float32([89.4, 89.5])])
    x = x[(x == 0) | ~(np.abs(x) < 1e-37)]
    net = loaded(one_node(name, x), ctx=isa_context)
    actual, (exact, rounded) = net.run(x)["y"], exactly(COMPOSED[name], x)
    assert is_one_c_program(net, x)
    assert_same_specials(actual, rounded)
    finite = np.isfinite(rounded)
    assert (np.abs(actual[finite] - exact[finite]) / np.spacing(np.abs(rounded[finite]))).max() <= 6


@pytest.mark.parametrize(
    ("approximate", "curve"),
    [
        ("none", lambda x: erf(x / 2**0.5)),
        ("tanh", lambda x: np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3))),
    ],
)
def test_gelu(isa_context, approximate, curve):
    actual = ops.gelu(X, approximate, ctx=isa_context)
    exact, rounded = exactly(lambda x: x * (0.5 + 0.5 * curve(x)), X)
    assert_same_specials(actual, rounded)
    finite = np.isfinite(rounded)
    assert (
        np.abs(actual[finite] - exact[finite]) <= 2e-7 * np.abs(X[finite].astype("f8")) + 2e-45
    ).all()


def test_power(isa_context):
    values = np.array(
        [0, 1e-3, 0.5, 1, 1.5, 2, 3, 7.25, 100, 2**24 - 1, 1e30, np.inf, np.nan], np.float32
    )
    x, y = (grid.ravel() for grid in np.meshgrid(*[np.concatenate([values, -values])] * 2))
    actual, (exact, rounded) = ops.power(x, y, ctx=isa_context), exactly(np.power, x, y)
    assert_same_specials(actual, rounded)
    finite = np.isfinite(rounded)
    actual, exact = actual[finite], exact[finite]
    bound = 2e-7 * (1 + np.abs(np.log(np.abs(exact) + 1e-300))) * np.abs(exact) + 2e-45
    assert (np.abs(actual - exact) <= bound).all()
