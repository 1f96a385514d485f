"""Convolution and matmul steps against their NumPy twins."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from onnx_models import loaded, model, node
from step_helpers import assert_like_twin, run_step
from test_window_steps import ACTIVATIONS, image, random_window

import lite
from lite.core.context import tune
from lite.core.executor import Weights
from lite.core.graph import Epilogue, Tensor, emit
from lite.ops.windows import WindowAxes, WindowAxis
from lite.program.program import Program

POINT = (1, 1, 1, 0, 0)
CHANNELS = [1, 2, 3, 4, 7, 8, 9, 16, 20, 24, 33, 40, 57]


@pytest.fixture
def kernels(monkeypatch):
    """The names of those that run."""
    names, run = [], Program.run
    monkeypatch.setattr(
        Program, "run", lambda self, *rest: (names.extend(self.native.kernels), run(self, *rest))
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


def window_of(*axes):
    return WindowAxes(*(WindowAxis(*axis) for axis in axes))


def check_conv(ctx, rng, x, result, window, groups=1, is_constant=None, atol=1e-5):
    taps = int(np.prod([axis[0] for axis in window]))
    weights = random_weights(rng, groups, taps, x.shape[-1] // groups, result[-1] // groups)
    bias, scales = rng.standard_normal((2, 1, 1, 1, 1, result[-1]), "f4")
    epilogue = random_epilogue(rng)
    named = {"weights": weights, "bias": bias.copy(), "window": window_of(*window)}
    if epilogue.residual != "none":
        named["residual"] = image(rng, result)
    if rng.integers(2):
        named["scales"] = scales.copy()
    constants = ("weights", "bias", "scales") if is_constant or rng.integers(3) else ()
    assert_like_twin(
        ctx, "conv", image(rng, result), x, constants, atol, epilogue=epilogue, **named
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


def test_few_outputs_in_quads_and_small_groups(ctx, kernels):
    rng = np.random.default_rng(7)
    for outputs in (4, 5, 8, 11, 16, 17, 20, 23, 24):
        for groups in (1, 1, 5):
            window, shape, result = random_window(rng)
            x = image(rng, (*shape[:-1], groups * rng.choice([4, 8, 44])))
            check_conv(ctx, rng, x, (*result[:-1], groups * outputs), window, groups, True, 1e-4)
        x = image(rng, (1, 1, 1, 15, 600))
        check_conv(ctx, rng, x, (1, 1, 1, 15, outputs), [POINT] * 3, 1, True, 1e-4)
        assert kernels.pop().startswith("quad") == ("avx512" in ctx.isa)


@pytest.mark.parametrize("stride", [1, 2])
def test_three_taps_on_planes(ctx, stride):
    rng, axis = np.random.default_rng(stride), (3, stride, 1, 1, 1)
    for outputs in (3, 8, 12, 16, 24, 32, 40, 64, 72, 130):
        height, width = rng.integers(1, 5), rng.integers(9, 30)
        planes = rng.standard_normal((2, rng.integers(1, 4), 1, height * stride, width * stride))
        x = np.moveaxis(planes.astype("f4"), 1, -1)
        check_conv(ctx, rng, x, (2, 1, height, width, outputs), [POINT, axis, axis])


def test_a_lone_row_meets_many_panels(ctx):
    rng = np.random.default_rng(8)
    for inputs, outputs in [(7, 256), (600, 330), (33, 600), (33, 75)] * 2:
        x = image(rng, (1, 1, 1, 1, inputs))
        check_conv(ctx, rng, x, (1, 1, 1, 1, outputs), [POINT] * 3, 1, True, 3e-5)


def test_caches_threads_and_the_search_change_no_bit(monkeypatch, isa):
    rng = np.random.default_rng(9)
    shapes = {"u": (272, 72, 1, 1), "v": (40, 272, 1, 1), "w": (40, 40, 3, 3)}
    constants = {name: rng.standard_normal(shape, "f4") for name, shape in shapes.items()}
    layers = [node("Conv", "x u", "a"), node("Conv", "a v", "b"), node("Conv", "b w", "c")]
    x = rng.standard_normal((1, 72, 19, 23), "f4")
    proto = model(layers, {"x": x}, "a b c", constants)
    expected = loaded(proto, ctx=lite.KernelContext()).run(x)
    for caches, threads in ("4,512", 1), ("16,64", 3), ("128,4096", 2):
        monkeypatch.setenv("LITE_CACHE_KIB", caches)
        net = loaded(proto, ctx=lite.KernelContext(threads=threads))
        for _ in range(8):
            np.testing.assert_equal(net.run(x), expected)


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
        views = {"weights": weights, "bias": bias}
        window, relu = window_of(POINT, POINT, (3, 1, 1, 1, 1)), Epilogue("clamp", 0, np.inf)
        assert_like_twin(ctx, "conv", result, x, list(views), **views, window=window, epilogue=relu)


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


def conv_3x3(ctx, x, weights, pad=1):
    """`x` is HWC, and the weights are [3, 3, inputs, outputs]."""
    axis, outputs = (3, 1, 1, pad, pad), weights.shape[-1]
    result = np.empty((1, 1, *(n + 2 * pad - 2 for n in x.shape[:2]), outputs), "f4")
    bias = np.zeros((1, 1, 1, 1, outputs), "f4")
    views = {"weights": weights.reshape(1, 1, 9, -1, outputs), "bias": bias}
    params = {"window": window_of(POINT, axis, axis), "epilogue": Epilogue()}
    return run_step(ctx, "conv", result, x[None, None], list(views), **views, **params)[0, 0]


def windows_of(x, pad=1):
    return sliding_window_view(np.pad(x, [(pad, pad), (pad, pad), (0, 0)]), (3, 3), (0, 1))


def assert_bounded_by_windows(result, x, weights, pad=1):
    """Each error is small beside the largest input of that result's own window."""
    windows = windows_of(x.astype("f8"), pad)
    expected = np.tensordot(windows, weights, ([3, 4, 2], [0, 1, 2]))
    norms = np.sqrt(np.square(weights, dtype="f8").sum((0, 1, 2)))
    bounds = 1e-4 * np.abs(windows).max((2, 3, 4))[..., None] * norms
    assert (np.abs(result - expected) <= bounds).all()


@pytest.mark.parametrize("value", [np.inf, -np.inf, np.nan])
def test_winograd_keeps_what_is_not_finite_to_its_windows(isa_context, kernels, value):
    x, weights = np.ones((12, 12, 16), "f4"), np.ones((3, 3, 16, 16), "f4")
    x[5, 6, 3] = value
    expected = windows_of(x).sum((2, 3, 4))[..., None].repeat(16, -1)
    np.testing.assert_allclose(conv_3x3(isa_context, x, weights), expected, 1e-5)
    assert kernels.pop().startswith("winograd")


@pytest.mark.parametrize("spike", [1e2, -1e3, 1e6, 1e30])
def test_winograd_keeps_a_spike_out_of_other_windows(isa_context, kernels, spike):
    rng = np.random.default_rng(8)
    x, weights = rng.standard_normal((58, 58, 16), "f4"), rng.standard_normal((3, 3, 16, 16), "f4")
    weights /= 12
    calm = conv_3x3(isa_context, x, weights)
    x[::11, ::13, 5] = spike  # at every place in a tile
    is_outside = ~windows_of(x == np.float32(spike)).any((2, 3, 4))
    assert np.abs(conv_3x3(isa_context, x, weights) - calm)[is_outside].max() < 1e-4
    assert kernels.pop().startswith("winograd")


def test_winograd_gives_zero_for_a_window_of_zeros(isa_context, kernels):
    x = np.zeros((58, 58, 16), "f4")
    x[7:17, 9:20] = 1
    result = conv_3x3(isa_context, x, np.ones((3, 3, 16, 16), "f4"))
    assert (np.count_nonzero(result, (0, 1)) == 156).all()
    assert kernels.pop().startswith("winograd")


def with_patches_of_other_sizes(rng, x, factors):
    """Scales a few rectangles, which may be single pixels or reach the edges."""
    scales = np.ones((*x.shape[-3:-1], 1), "f4")
    for factor in factors:
        (top, left), (height, width) = rng.integers(scales.shape[:2]), rng.choice([1, 3, 4, 9], 2)
        scales[top : top + height, left : left + width] = factor
    return x * scales


@pytest.mark.parametrize(
    ("height", "width", "inputs", "outputs"),
    [(9, 30, 13, 20), (35, 41, 33, 9), (13, 17, 90, 100), (11, 12, 170, 200)],
)
def test_winograd_errs_only_as_each_window_allows(
    isa_context, kernels, height, width, inputs, outputs
):
    rng = np.random.default_rng(height)
    weights = rng.standard_normal((3, 3, inputs, outputs), "f4")
    for pad, scale in [(0, 1), (1, 1), (2, 1), (1, 1e-22), (1, 1e24)]:
        x = rng.standard_normal((height + 2 - 2 * pad, width + 2 - 2 * pad, inputs), "f4") * scale
        x = with_patches_of_other_sizes(rng, x, [1e4, 10, 1e-3, 1e-6, 0, 0])
        assert_bounded_by_windows(conv_3x3(isa_context, x, weights, pad), x, weights, pad)
        assert kernels.pop().startswith("winograd")


def test_direct_tiles_have_the_epilogue(isa_context, kernels):
    rng = np.random.default_rng(9)
    for inputs, outputs in [(16, 24), (80, 20)] * 4:
        x = with_patches_of_other_sizes(rng, image(rng, (2, 1, 23, 22, inputs)), [0] * 6)
        window = [POINT, (3, 1, 1, 1, 1), (3, 1, 1, 1, 1)]
        check_conv(
            isa_context, rng, x, (2, 1, 23, 22, outputs), window, is_constant=True, atol=5e-4
        )
        assert kernels.pop().startswith("winograd")


@pytest.mark.parametrize(
    ("input_size", "weight_size"), [(3e38, 1e-6), (1e18, 1e18), (1e-6, 3e38), (0, 3e38)]
)
def test_winograd_overflows_only_where_the_result_does(isa_context, input_size, weight_size):
    rng = np.random.default_rng(10)
    x = np.float32(rng.uniform(-1, 1, (24, 24, 16)) * input_size)
    weights = np.float32(rng.uniform(-1, 1, (3, 3, 16, 16)) * weight_size)
    assert_bounded_by_windows(conv_3x3(isa_context, x, weights), x, weights)


@pytest.mark.parametrize("value", [np.inf, np.nan])
def test_a_weight_that_is_not_finite_acts_only_through_its_tap(isa_context, value):
    x, weights = np.ones((24, 24, 16), "f4"), np.ones((3, 3, 16, 16), "f4")
    weights[1, 1, 2, 5] = value
    expected = np.broadcast_to(weights.sum((0, 1, 2)), (22, 22, 16))
    np.testing.assert_allclose(conv_3x3(isa_context, x, weights, pad=0), expected, 1e-5)


def test_wide_padding_gives_zeros(isa_context):
    rng = np.random.default_rng(11)
    x, weights = rng.standard_normal((20, 20, 16), "f4"), rng.standard_normal((3, 3, 16, 16), "f4")
    assert_bounded_by_windows(conv_3x3(isa_context, x, weights, pad=4), x, weights, pad=4)


@pytest.mark.parametrize(("side", "channels"), [(40, 24), (10, 200)])
def test_winograd_gives_the_same_bits_on_any_threads(isa_context, side, channels):
    rng = np.random.default_rng(12)
    x = rng.standard_normal((side, side, channels), "f4")
    x = with_patches_of_other_sizes(rng, x, [1e4, 0, 0])
    weights = rng.standard_normal((3, 3, channels, channels), "f4")
    alone = conv_3x3(isa_context, x, weights)
    for threads in (2, 3, 5):
        with lite.KernelContext(threads=threads) as shared:
            tune(shared, parallel_floor=0)
            np.testing.assert_array_equal(conv_3x3(shared, x, weights), alone)


def test_matmul(ctx):
    rng = np.random.default_rng(7)
    for _ in range(150):
        batch, n = rng.integers(1, 4), rng.choice(CHANNELS)
        m, k = [(1, 50), (13, 3), (30, 600), (1300, 10)][rng.integers(4)]
        result, a, residual = (image(rng, (1, 1, batch, m, cols))[0, 0] for cols in (n, k, n))
        b = random_weights(rng, 1, rng.choice([1, batch]), k, n)[0, 0]
        views = {"weights": np.broadcast_to(b, (batch, k, n))}
        views |= [
            {},
            {"bias": rng.standard_normal(n, "f4")},
            {"row_bias": rng.standard_normal((batch, m, 1), "f4")},
        ][rng.integers(3)]
        if rng.integers(2):
            views["scales"] = rng.standard_normal(n, "f4")
        constants = [name for name in views if rng.integers(3)]
        epilogue = random_epilogue(rng)
        if epilogue.residual != "none":
            views["residual"] = residual
        assert_like_twin(ctx, "matmul", result, a, constants, epilogue=epilogue, **views)


def test_matmul_packs_a_constant_matrix_once_for_any_batch(isa_context):
    weights, matrix = Weights(), Tensor.weight(np.ones((40, 32), "f4"))
    for batch in [(), (3,), (2, 3)]:
        a, result = Tensor.empty((*batch, 5, 40), "f4"), Tensor.empty((*batch, 5, 32), "f4")
        emit("matmul", result, a, weights=matrix.broadcast((*batch, 40, 32)), epilogue=Epilogue())
        Program.computing(isa_context, [a], [result], [result], weights=weights)
        assert weights.packed_bytes == 40 * 32 * 4


def test_matmul_refuses_two_biases(isa_context):
    a, b, result = np.ones((3, 4, 4), "f4")
    views = {"weights": b, "bias": b[0], "row_bias": b[0, :, None]}
    with pytest.raises(ValueError, match="view 'row_bias' cannot go with a bias"):
        run_step(isa_context, "matmul", result, a, **views, epilogue=Epilogue())
