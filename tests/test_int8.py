import itertools

import numpy as np
import pytest
from builds import installed
from helpers import assert_same_bits, run_program
from numpy.lib.stride_tricks import sliding_window_view
from onnx_models import loaded, model, node, one_node, run_oracle
from quantized_models import Builder, images, region
from shared_data import INPUT_SHAPES, assert_close, model_path, oracle, random_feeds

import lite
from lite.bench.model_plan import plan_of
from lite.deploy.toolchains import TARGETS
from lite.model import naive_twin, traced_run
from lite.program import pipelines
from lite.program.encoding import PIPE

BYTES = [np.uint8, np.int8]
FLOAT_MODELS = {"resnet18_qdq_s8s8": "resnet18", "yunet_n_qdq_u8s8": "yunet_n"}


def result_of(ctx, operator, x, *constants, **settings):
    return loaded(one_node(operator, x, *constants, **settings), ctx=ctx).run(x)["y"]


def test_sums_do_not_saturate(isa_context):
    a, b = np.full((1, 4), 255, np.uint8), np.full((4, 1), 127, np.int8)
    assert result_of(isa_context, "MatMulInteger", a, b).item() == 129540


@pytest.mark.parametrize(("left", "right"), list(itertools.product(BYTES, BYTES)))
def test_products_at_every_limit(left, right, isa_context):
    ends = [(np.iinfo(dtype).min, np.iinfo(dtype).max) for dtype in (left, right)]
    for x, w, x_zero, w_zero in itertools.product(*ends, *ends):
        a, b = np.full((9, 301), x, left), np.full((301, 35), w, right)
        sums = result_of(isa_context, "MatMulInteger", a, b, left(x_zero), right(w_zero))
        assert_same_bits(sums, np.full((9, 35), 301 * (x - x_zero) * (w - w_zero), np.int32))


def test_ties_go_to_even_before_the_zero_point_is_added(isa_context):
    x = np.float32([0.5, 1.5, 2.5, -0.5, -2.5] * 9)
    for zero in (0, 1):
        y = result_of(isa_context, "QuantizeLinear", x, np.float32(1), np.int8(zero))
        assert (y - zero).tolist() == [0, 2, 2, 0, -2] * 9
    one, zero, a = np.float32(1), np.int8(0), (x * 2).astype(np.int8)[:, None]
    operands = one, zero, np.int8([[1]]), one, zero, np.float32(2), np.int8(1)
    y = result_of(isa_context, "QLinearMatMul", a, *operands)
    assert (y.ravel() - 1).tolist() == [0, 2, 2, 0, -2] * 9


def test_quantize_divides(isa_context):
    scale = np.float32(0.3)
    x = (np.arange(-127, 127, dtype="f4") + 0.5) * scale
    expected = np.rint(x / scale)
    assert (expected != np.rint(x * (1 / scale))).any()
    y = result_of(isa_context, "QuantizeLinear", x, scale, np.int8(0))
    assert y.tolist() == expected.tolist()


def test_padding_stands_for_the_zero_point(isa_context):
    x, w = np.full((1, 1, 1, 3), 11, np.uint8), np.ones((1, 1, 3, 3), np.uint8)
    sums = result_of(isa_context, "ConvInteger", x, w, np.uint8(10), pads=[1] * 4)
    assert sums.ravel().tolist() == [2, 3, 2]
    grid = {"s": np.float32(1), "z": np.uint8(10), "pads": [0, 0, 0, 1, 0, 0, 0, 1]}
    window = {"kernel_shape": [1, 2], "pads": [0, 1, 0, 1], "count_include_pad": 1}
    for middle, expected in [
        (node("Pad", "f pads", "g"), [10, 30, 30, 30, 10]),
        (node("AveragePool", "f", "g", **window), [20, 30, 30, 20]),
    ]:
        nodes = [node("DequantizeLinear", "x s z", "f"), middle, node("QuantizeLinear", "g s z")]
        net = loaded(model(nodes, {"x": x}, "y", grid), ctx=isa_context)
        assert net.run(x + 19)["y"].ravel().tolist() == expected


# Either side of the sums that Winograd's large and small squares can give back.
@pytest.mark.parametrize(
    ("size", "weight", "inputs"),
    [(18, 127, 115), (18, 127, 116), (18, 227, 64), (18, 228, 64), (9, 255, 917), (9, 255, 918)],
)
@pytest.mark.parametrize("sign", [1, -1])
def test_the_largest_sums_of_a_3x3_convolution_are_exact(size, weight, inputs, sign, isa_context):
    x = np.full((1, inputs, size, size), 255 * (sign > 0), np.uint8)
    w, one = np.full((16, inputs, 3, 3), weight, np.uint8), np.float32(1)
    bias = np.int32(np.arange(16) - sign * 9 * inputs * weight * 255)
    operands = one, np.uint8(255 * (sign < 0)), w, one, np.uint8(0), one, np.uint8(3), bias
    y = result_of(isa_context, "QLinearConv", x, *operands)
    assert (y == 3 + np.arange(16)[:, None, None]).all()


def test_a_last_band_of_one_row_has_all_its_windows(monkeypatch, isa):
    monkeypatch.setenv("LITE_CACHE_KIB", "1,4")
    rng, one, zero = np.random.default_rng(0), np.float32(1), np.uint8(0)
    w = rng.integers(0, 256, (32, 32, 3, 3), np.uint8)  # too wide for the tiles on bytes
    for height in 19, 27, 35:
        x = rng.integers(0, 4, (1, 32, height, 66), np.uint8)
        y = result_of(
            lite.KernelContext(), "QLinearConv", x, one, zero, w, one, zero, one * 512, zero
        )
        sums = np.einsum("ihwyx,oiyx->ohw", sliding_window_view(x[0], (3, 3), (1, 2)), np.int64(w))
        assert_same_bits(y[0], np.rint(sums / 512).astype(np.uint8))


def test_random_convolutions_give_the_bits_of_the_definition(ctx):
    rng = np.random.default_rng(0)

    def integers(dtype, *shape):
        return rng.integers(0, 256, shape, np.uint8).view(dtype)

    for case in range(40):
        x_type, w_type, y_type = (BYTES[i] for i in rng.integers(0, 2, 3))
        size, stride, pad = map(int, (rng.choice([1, 3, 3, 5]), rng.integers(1, 3), case % 2))
        many, some = map(int, rng.integers(1, 70, 2))
        groups, inputs, outputs = [(1, many, some), (many, 1, 1), (2, some, 5)][case % 3]
        x = integers(x_type, 1, groups * inputs, *rng.integers(5, 24, 2))
        w, count = integers(w_type, groups * outputs, inputs, size, size), groups * outputs
        x_zero, y_zero = integers(x_type), integers(y_type)
        w_zero = integers(w_type, count) * w_type(case % 5 == 0)
        w_scale = np.float32(rng.uniform(1, 4, count) / 300 / np.sqrt(w[0].size))
        bias, scales = rng.integers(-9000, 9000, count, np.int32), np.float32([0.11, 0.13])
        y = result_of(
            *(
                ctx,
                "QLinearConv",
                x,
                scales[0],
                x_zero,
                w,
                w_scale,
                w_zero,
                scales[1],
                y_zero,
                bias,
            ),
            group=groups,
            strides=[stride] * 2,
            pads=[pad] * 4,
        )

        padded = np.pad(x[0] - np.int64(x_zero), [(0, 0), (pad, pad), (pad, pad)])
        windows = sliding_window_view(padded, (size, size), (1, 2))[:, ::stride, ::stride]
        centred = w - w_zero.astype(np.int64).reshape(-1, 1, 1, 1)
        by_group = (a.reshape(groups, -1, *a.shape[1:]) for a in (windows, centred))
        sums = np.einsum("gihwyx,goiyx->hwgo", *by_group).reshape(*y.shape[2:], count) + bias
        levels = np.rint(sums.astype("f4") * (scales[0] * w_scale / scales[1])) + int(y_zero)
        expected = np.clip(levels, np.iinfo(y_type).min, np.iinfo(y_type).max).astype(y_type)
        assert_same_bits(y[0], expected.transpose(2, 0, 1))


@pytest.mark.parametrize("dtype", BYTES)
def test_a_region_stays_in_integers_and_gives_the_references_bits(dtype, ctx):
    net = loaded(proto := region(dtype), ctx=ctx)
    for x in images(dtype):
        [y], [expected] = net.run(x).values(), naive_twin(net).run(x).values()
        assert_same_bits(y, expected)
        steps_off = np.abs(y - run_oracle(proto, {"x": x})[0].astype(int))
        assert steps_off.max() <= 3 and steps_off.mean() < 0.1 and len(np.unique(y)) > 20
    kinds = {step.kind for step in plan_of(net, {"x": x}).steps}
    assert kinds - {"copy", "gather"} == {"qconv", "qpool", "qadd", "qmultiply", "lookup"}


def lite_run(folder, target, cpu, isa=""):
    emulator = [TARGETS[target].qemu, "-cpu", cpu] if target else []
    flags = f"--model={folder}/m.lite", f"--input={folder}/x.npy", f"--output_dir={folder}"
    command = *emulator, installed(target) / "bin/lite_run", *flags, "--profile", "--json"
    return {step["kernel"] for step in run_program(*command, LITE_ISA=isa).json()["steps"]}


@pytest.mark.parametrize(
    ("target", "cpu", "isa"),
    [
        ("aarch64", "cortex-a53", "neon"),
        ("aarch64", "cortex-a76", "dotprod"),
        ("aarch64", "max", "i8mm"),
        ("armv7", "cortex-a7", "neon"),
        ("armv7", "cortex-a9,neon=off", "portable"),
    ],
)
@pytest.mark.parametrize("dtype", BYTES)
def test_arm_gives_the_same_bits(dtype, target, cpu, isa, tmp_path):
    net = loaded(region(dtype))
    net.save(tmp_path / "m.lite")
    for x in images(dtype):
        np.save(tmp_path / "x.npy", x)
        kernels = lite_run(tmp_path, target, cpu)
        assert any(name.startswith("qgemm") and name.endswith(isa) for name in kernels)
        assert_same_bits(np.load(tmp_path / "output_0.npy"), *naive_twin(net).run(x).values())


@pytest.mark.parametrize("name", FLOAT_MODELS)
def test_shared_models(name, tmp_path):
    net, shape = lite.load(model_path(name)), INPUT_SHAPES[FLOAT_MODELS[name]]
    feeds = random_feeds(net, shape)
    results = list(net.run(feeds).values())
    for actual, expected in zip(results, oracle(model_path(name)).run(None, feeds), strict=True):
        assert_close(actual, expected, 0.05)
    kinds = [step.kind for step in plan_of(net, feeds).steps]
    assert kinds.count("quantize") == 1 and not {"conv", "depthwise", "host"} & {*kinds}

    net.save(tmp_path / "m.lite", dict.fromkeys(feeds, shape))
    np.save(tmp_path / "x.npy", *feeds.values())
    for isa in lite.device_info().isas:
        lite_run(tmp_path, None, None, isa)
        for number, expected in enumerate(results):
            assert_same_bits(np.load(tmp_path / f"output_{number}.npy"), expected)


def test_an_exported_model_is_a_quarter_of_the_size(tmp_path):
    sizes = []
    for name in ("resnet18_qdq_s8s8", "resnet18"):
        lite.load(model_path(name)).save(tmp_path / name, {"input": INPUT_SHAPES["resnet18"]})
        sizes.append((tmp_path / name).stat().st_size)
    assert sizes[0] < 0.26 * sizes[1]


def random_stack(rng, dtype):
    """Quantised convolutions of every kind, one behind the other."""
    b, channels = Builder(dtype), 3
    last = b.plain("DequantizeLinear", "x", *b.grid(0.05, 100))
    for _ in range(4):
        outputs, parts = int(rng.choice([8, 24, 80, 120])), 4 if channels % 4 == 0 else 1
        kinds = [(channels, channels)] * 3 + [
            (1, outputs),
            (parts, outputs),
            (channels, 2 * channels),
        ]
        groups, outputs = kinds[rng.integers(len(kinds))]
        size = [int(rng.choice([1, 3, 3, 5]))] * 2
        window = {"pads": [int(rng.integers(n)) for n in size * 2], "group": groups}
        window[rng.choice(["strides", "dilations"])] = rng.choice([1, 1, 2], 2).tolist()
        weight = b.weight(outputs, channels // groups, *size, zero_spread=int(rng.choice([1, 5])))
        last, channels = b.add("Conv", last, weight, **window), outputs
    return model(b.nodes, {"x": (b.dtype, ("n", 3, "h", "w"))}, [last], b.constants)


@pytest.mark.parametrize("caches", ["1,4", "32,256"])
def test_bands_and_pipelines_of_any_size_give_the_references_bits(monkeypatch, isa, caches):
    monkeypatch.setenv("LITE_CACHE_KIB", caches)
    monkeypatch.setattr(pipelines, "_LEAST_IMAGE_BYTES", 0)
    rng, pipes = np.random.default_rng(list((isa + caches).encode())), 0
    for dtype in BYTES * 2:
        net = loaded(
            random_stack(rng, dtype), ctx=lite.KernelContext(threads=int(rng.integers(1, 4)))
        )
        for shape in (1, 3, 36, 230), (2, 3, 41, 37):
            x = rng.integers(0, 256, shape, np.uint8).view(dtype)
            results, log = traced_run(net, {"x": x})
            assert_same_bits(*results.values(), *naive_twin(net).run(x).values())
            pipes += sum(memory == PIPE for memory, _ in log.parts[0].plan.places.values())
    assert pipes >= 4
