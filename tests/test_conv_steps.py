"""Convolution and matmul steps against their NumPy twins."""

import numpy as np
import pytest
from step_helpers import assert_like_twin
from test_window_steps import ACTIVATIONS, image, random_window

from lite.core.graph import Epilogue
from lite.program.program import Program

POINT = (1, 1, 1, 0, 0)
CHANNELS = [1, 2, 3, 4, 7, 8, 9, 16, 20, 24, 33, 40, 57]


@pytest.fixture
def kernels(monkeypatch):
    """The names of those that run."""
    names, run = [], Program.run
    monkeypatch.setattr(
        Program, "run", lambda self, *rest: (names.extend(self.kernels), run(self, *rest))
    )
    return names


def random_epilogue(rng):
    activation = str(rng.choice(ACTIVATIONS))
    high = np.inf if activation == "clamp" and rng.integers(2) else 0.5
    gain, offset = [(1.0, 0.0), (-0.75, 0.25), (1.5, -1.0)][rng.integers(3)]
    residual = str(rng.choice(["none", "none", "before", "after"]))
    return Epilogue(activation, 0.25, high, gain, offset, residual)


def random_weights(rng, groups, taps, inputs, outputs):
    """With their axes in any order in memory, but most often in that of ONNX."""
    shape = np.array([1, groups, taps, inputs, outputs])
    order = [0, 1, *([4, 3, 2] if rng.integers(2) else 2 + rng.permutation(3))]
    weights = rng.standard_normal(shape[order], "f4") / np.float32(np.sqrt(taps * inputs))
    return weights.transpose(np.argsort(order))


def check_conv(ctx, rng, x, result, window, groups=1, is_constant=None, atol=1e-5):
    taps = int(np.prod([axis[0] for axis in window]))
    weights = random_weights(rng, groups, taps, x.shape[-1] // groups, result[-1] // groups)
    bias, scales = rng.standard_normal((2, 1, 1, 1, 1, result[-1]), "f4")
    epilogue = random_epilogue(rng)
    residuals = [image(rng, result)] * (epilogue.residual != "none")
    sources = x, weights, bias.copy(), *residuals, *[scales.copy()] * rng.integers(2)
    constants = (1, 2, 3 + len(residuals)) if is_constant or rng.integers(3) else ()
    params = [*window, epilogue]
    assert_like_twin(
        ctx, "conv", image(rng, result), *sources, params=params, constants=constants, atol=atol
    )


def test_any_window(ctx):
    rng = np.random.default_rng(0)
    for _ in range(100):
        window, shape, result = random_window(rng)
        groups, (inputs, outputs) = rng.choice([1, 1, 1, 3]), rng.choice(CHANNELS, 2)
        x = image(rng, (*shape[:-1], groups * inputs))
        check_conv(ctx, rng, x, (*result[:-1], groups * outputs), window, groups, atol=1e-4)


def test_few_channels_in_planes(ctx):
    rng = np.random.default_rng(1)
    for _ in range(40):
        window, shape, result = random_window(rng)
        planes = rng.standard_normal((shape[0], rng.integers(1, 5), *shape[1:-1]), "f4")
        check_conv(
            ctx, rng, np.moveaxis(planes, 1, -1), (*result[:-1], rng.choice(CHANNELS)), window
        )


def test_every_height_and_width_of_tile(ctx):
    rng = np.random.default_rng(2)
    for rows in range(1, 18):
        for outputs in (3, 8, 12, 16, 20, 24, 32, 47):
            x = image(rng, (1, 1, 1, rows, rng.integers(1, 12)))
            check_conv(ctx, rng, x, (1, 1, 1, rows, outputs), [POINT] * 3)


def test_many_blocks_slices_and_sweeps(ctx):
    rng = np.random.default_rng(3)
    sizes = [(3, 500, 40, 200), (1, 70, 1100, 50), (1, 5, 700, 333), (2, 2500, 5, 3)]
    for height, width, inputs, outputs in sizes * 3:
        x = image(rng, (1, 1, height, width, inputs))
        check_conv(ctx, rng, x, (1, 1, height, width, outputs), [POINT] * 3, atol=3e-5)


def test_windows_that_see_only_padding(ctx):
    rng = np.random.default_rng(4)
    for size in (1, 2, 3):
        for outputs in (1, 20):
            axis, side = (size, 1, 1, 4, 4), 12 - size
            x = image(rng, (1, 1, 3, 3, 9))
            check_conv(ctx, rng, x, (1, 1, side, side, outputs), [POINT, axis, axis])


def test_long_kernels_on_one_channel(ctx):
    rng = np.random.default_rng(5)
    for size, stride, outputs in [(64, 2, 1), (45, 1, 2), (33, 7, 36)]:
        axis, count = (size, stride, 1, size - 1, 0), 299 // stride + 1
        x = rng.standard_normal((1, 1, 1, 300, 1), "f4")
        check_conv(ctx, rng, x, (1, 1, 1, count, outputs), [POINT, POINT, axis])
        check_conv(ctx, rng, x.swapaxes(2, 3), (1, 1, count, 1, outputs), [POINT, axis, POINT])


def test_infinity_reaches_only_the_windows_that_hold_it(ctx):
    rng = np.random.default_rng(6)
    for inputs, outputs in [(13, 1), (13, 5), (5, 21)]:
        x = image(rng, (1, 1, 1, 30, inputs))
        x[0, 0, 0, [3, 20], [-6 % inputs, -1]] = np.inf, np.nan
        weights = random_weights(rng, 1, 3, inputs, outputs)
        bias, result = np.zeros((1, 1, 1, 1, outputs), "f4"), image(rng, (1, 1, 1, 30, outputs))
        params = [POINT, POINT, (3, 1, 1, 1, 1), Epilogue("clamp", 0, np.inf)]
        assert_like_twin(ctx, "conv", result, x, weights, bias, params=params, constants=(1, 2))


@pytest.mark.parametrize(
    ("batch", "height", "width", "inputs", "outputs", "size"),
    [
        (2, 8, 31, 13, 20, 4),
        (1, 35, 41, 33, 9, 6),
        (3, 23, 24, 16, 40, 6),
        (1, 7, 8, 170, 200, 4),
    ],
)
def test_winograd(ctx, kernels, batch, height, width, inputs, outputs, size):
    rng = np.random.default_rng(height)
    for _ in range(4):
        pads = rng.integers(0, 3, (2, 2)).tolist() if height > 2 else [[1, 1]] * 2
        window = [POINT, *((3, 1, 1, *pad) for pad in pads)]
        x = image(rng, (batch, 1, height + 2 - sum(pads[0]), width + 2 - sum(pads[1]), inputs))
        result = (batch, 1, height, width, outputs)
        check_conv(ctx, rng, x, result, window, is_constant=True, atol=5e-4)
        assert kernels.pop().startswith(f"winograd_f{size}")


def test_matmul(ctx):
    rng = np.random.default_rng(7)
    for _ in range(60):
        batch, n = rng.integers(1, 4), rng.choice(CHANNELS)
        m, k = [(1, 50), (13, 3), (30, 600), (1300, 10)][rng.integers(4)]
        a, b = image(rng, (1, 1, batch, m, k))[0, 0], random_weights(rng, 1, batch, k, n)[0, 0]
        biases = [rng.standard_normal((batch, m, 1), "f4")] * rng.integers(2)
        assert_like_twin(ctx, "matmul", image(rng, (1, 1, batch, m, n))[0, 0], a, b, *biases)
