"""Models that compute in half precision. test_halves.py has those whose tensors are float16."""

import pickle

import numpy as np
import pytest
from graph_fuzzing import random_model
from helpers import assert_same_bits
from onnx_models import model, node, run_oracle
from shared_data import INPUT_SHAPES, assert_close, model_path, random_feeds, shared

import lite
from lite.bench.model_plan import plan_of
from lite.model import traced_run
from lite.verify.halves import share_in_fp32


def normal(*shape, scale=1.0, seed=0):
    return (np.random.default_rng([seed, *shape]).standard_normal(shape) * scale).astype(np.float32)


X = normal(1, 16, 9, 10)


def named(operator, inputs, name, **attributes):
    """Its output has its name too, in capitals."""
    made = node(operator, inputs, name.upper(), **attributes)
    made.name = name
    return made


def in_halves(proto, **settings):
    return lite.load(proto.SerializeToString(), precision="fp16", **settings)


def check(proto, feeds, tolerance=3e-3, **settings):
    """Returns each product's name, and whether it was in halves."""
    results, log = traced_run(in_halves(proto, **settings), feeds)
    for actual, expected in zip(results.values(), run_oracle(proto, feeds), strict=True):
        assert_close(actual, expected, tolerance)
    steps = [step for part in log.parts for step in part.plan.steps]
    assert not any("host" in part.kernels for part in log.parts)
    products = (step for step in steps if step.contract.takes_epilogue)
    return {step.nodes[0].name: step.result.dtype == np.float16 for step in products}


def chain(*scales, between=None, size=1):
    """Convolutions named a, b and so on. `between` is given b's output, and gives nodes for M."""
    nodes, constants, x = [], {"zero": np.float32(0), "six": np.float32(6)}, "x"
    for name, scale in zip("abcd", scales, strict=False):
        constants[f"w{name}"] = normal(16, 16, size, size, scale=scale / 4 / size, seed=ord(name))
        nodes.append(named("Conv", [x, f"w{name}"], name, pads=[size // 2] * 4))
        x = name.upper()
        if between and name == "b":
            nodes += between
            x = "M"
    return model(nodes, {"x": X}, x, constants)


# ---- Results ----

LARGER_WEIGHTS = {"basic_pitch": 0.81}
"""It keeps its spectrogram's filters in fp32."""


@pytest.mark.parametrize("name", INPUT_SHAPES)
def test_shared_models(name):
    exact, halves = (lite.load(model_path(name), precision=each) for each in ("fp32", "fp16"))
    feeds = random_feeds(exact, INPUT_SHAPES[name])
    results, log = traced_run(halves, feeds)
    for output, expected in exact.run(feeds).items():
        assert_close(results[output], expected, 1e-2)
    assert share_in_fp32(log) < 0.1
    before, after = plan_of(exact, feeds), plan_of(halves, feeds)
    assert not after.host_steps
    assert after.constant_bytes <= LARGER_WEIGHTS.get(name, 0.55) * before.constant_bytes
    assert after.packed_bytes <= LARGER_WEIGHTS.get(name, 0.55) * before.packed_bytes
    assert after.arena_bytes <= 0.55 * before.arena_bytes


@pytest.mark.parametrize(
    "name", ["face_detection", "selfie_segmentation", "mnist_lstm", "kws_hybrid", "toycar_hybrid"]
)
def test_tflite_models(name):
    """The products of a hybrid model have int8 weights, and stay as they are."""
    exact, halves = (
        lite.load(shared(f"tflite/{name}.tflite"), precision=x) for x in ("fp32", "fp16")
    )
    feeds = random_feeds(exact, [length or 1 for length in exact.inputs[0].shape])
    results = halves.run(feeds)
    for output, expected in exact.run(feeds).items():
        assert_close(results[output], expected, 5e-2 if "hybrid" in name else 1e-2)


@pytest.mark.parametrize("is_planar", [True, False])
def test_an_image_is_narrowed_by_its_first_layer(ctx, is_planar, tmp_path):
    """For any size, in a pipeline or not, and in lines of several strips."""
    turn = node("Transpose", "x", "t", perm=[0, 1, 2, 3] if is_planar else [0, 3, 1, 2])
    stem = named("Conv", "t w", "a", pads=[1, 2, 0, 1], strides=[2, 2])
    weights = {"w": normal(16, 3, 3, 5, scale=0.2), "v": normal(8, 16, 1, 1, scale=0.2)}

    def shaped(batch, *sides):
        return (batch, 3, *sides) if is_planar else (batch, *sides, 3)

    proto = model(
        [turn, stem, named("Conv", "A v", "b")], {"x": shaped("n", "h", "w")}, "B", weights
    )
    net = in_halves(proto, ctx=ctx)
    net.save(tmp_path / "m.lite", {"x": shaped(range(1, 3), range(3, 100), range(2, 1200))})
    for sides in [(2, 70, 90), (1, 3, 2), (1, 19, 1100)]:
        x = normal(*shaped(*sides))
        for each in (net, lite.load(tmp_path / "m.lite", ctx=ctx)):
            assert_close(each.run(x)["B"], run_oracle(proto, {"x": x})[0], 3e-3)
    assert plan_of(net, {"x": x}).steps[0].kind == "conv"
    x.flat[x.size // 2] = 1e5
    with pytest.raises(lite.LiteError, match="layer '.*a' overflows"):
        net.run(x)


@pytest.mark.parametrize("length", [1, 5, 70])
def test_attention_reads_halves_and_its_mask_is_no_overflow(ctx, length):
    heads = [named("MatMul", f"x w{name}", name) for name in "qkv"]
    scores = [
        node("Transpose", "K", "t", perm=[0, 1, 3, 2]),
        node("MatMul", "Q t", "s"),
        node("Add", "s mask", "masked"),
        node("Softmax", "masked", "shares", axis=-1),
        node("MatMul", "shares V", "mixed"),
    ]
    weights = {f"w{name}": normal(20, 20, scale=0.2, seed=ord(name)) for name in "qkvo"}
    mask = np.where(np.tri(length), 0, np.finfo(np.float32).min).astype(np.float32)
    feeds = {"x": normal(2, 3, length, 20), "mask": mask}
    proto = model([*heads, *scores, named("MatMul", "mixed wo", "o")], feeds, "O", weights)
    check(proto, feeds, 1e-2, ctx=ctx)
    steps = traced_run(in_halves(proto), feeds)[1].parts[0].plan.steps
    assert [step.input.dtype for step in steps if step.kind == "attention"] == [np.float16]


def test_an_overflow_leaves_a_streams_state_as_it_was():
    nodes = [named("Conv", "x w", "a"), node("Add", "A state", "s"), named("Conv", "s w", "b")]
    weights = {"w": normal(16, 16, 1, 1, scale=0.2)}
    proto = model([*nodes, node("Relu", "s")], {"x": X, "state": X}, "y B", weights)
    stream, state = in_halves(proto).stream(carry={"B": "state"}), np.zeros_like(X)
    for _ in range(3):
        expected, state = run_oracle(proto, {"x": X, "state": state})
        assert_close(stream.run({"x": X})["y"], expected, 3e-3)
        with pytest.raises(lite.LiteError, match="overflows"):
            stream.run({"x": X * 1e5})


@pytest.mark.parametrize("first", range(0, 300, 100))
def test_random_graphs(first):
    for seed in range(first, first + 100):
        proto, feeds = random_model(seed)
        results = in_halves(proto).run(feeds).values()
        for actual, expected in zip(results, run_oracle(proto, feeds), strict=True):
            assert_close(actual, expected, 2e-2)


def test_every_set_and_thread_count(ctx):
    proto = chain(1, 1, 1, size=3)
    assert check(proto, {"x": X}, 1e-2, ctx=ctx) == {"a": True, "b": True, "c": True}
    assert_same_bits(
        *(
            in_halves(proto, **each).run(X)["C"]
            for each in ({"ctx": ctx}, {"ctx": lite.KernelContext()})
        )
    )


def test_long_sums_are_added_in_fp32(isa_context):
    """In halves, 2048 + 1 is 2048. Nor may sums wait in the result, where they would overflow."""
    ones, swing = np.ones((6000, 20), np.float32), np.repeat(np.float32([100, -100]), 3000)
    proto = model([named("MatMul", "x w", "a")], {"x": (3, 6000)}, "A", {"w": ones})
    x = np.stack([np.ones(6000, np.float32), swing, -swing])
    result = in_halves(proto, ctx=isa_context).run(x)["A"]
    np.testing.assert_array_equal(result, np.broadcast_to([[6000], [0], [0]], (3, 20)))


def test_means_and_norms_are_fp32_inside(isa_context):
    x = 30_000 + normal(1, 16, 40, 40, scale=100)
    nodes = [
        named("Conv", "x w", "a"),
        node("GlobalAveragePool", "A", "mean"),
        node("AveragePool", "A", "pooled", kernel_shape=[20, 20], strides=[20, 20]),
        node("ReduceSumSquare", "A", "squares", axes=[2, 3]),
        node("ReduceMax", "A", "largest", axes=[1]),
    ]
    eye = np.eye(16, dtype=np.float32)[:, :, None, None]
    proto = model(nodes, {"x": x}, "mean pooled squares largest", {"w": eye})
    assert check(proto, {"x": x}, 1e-3, ctx=isa_context) == {"a": True}


def test_a_filter_keeps_its_response_to_the_mean():
    taps = normal(4, 1, 200)
    taps -= taps.mean(axis=2, keepdims=True)
    x = np.full((1, 1, 256), 100, np.float32)
    proto = model([named("Conv", "x w", "a")], {"x": x}, "A", {"w": taps})
    rounded_singly = np.abs(taps.astype(np.float16).sum(axis=2, dtype=float) * 100).max()
    (weights,) = (
        step.views["weights"].value
        for step in traced_run(in_halves(proto), x)[1].parts[0].plan.steps
        if step.kind == "conv"
    )
    assert np.abs(weights.sum(axis=2, dtype=float) * 100).max() < rounded_singly / 20
    np.testing.assert_allclose(weights[0, 0, :, 0].T, taps[:, 0], rtol=2**-9)


# ---- What stays in fp32 ----


def test_a_large_weight_keeps_its_layer_and_the_reader_of_its_result():
    assert check(chain(1, 1e6, 1e-6, 1), {"x": X}) == {"a": True, "b": False, "c": False, "d": True}


def test_tiny_weights_only_round():
    proto = chain(1, 1)
    weights = normal(16, 16, 1, 1, scale=0.25)
    weights[::2, ::2] = 1e-9
    next(x for x in proto.graph.initializer if x.name == "wb").raw_data = weights.tobytes()
    assert check(proto, {"x": X}) == {"a": True, "b": True}


@pytest.mark.parametrize(
    ("between", "number", "stays"),
    [
        (["Relu B R", "Add R k S", "Log S M"], 1e-10, True),
        (["Max B k S", "Log S M"], 1e-10, True),
        (["Abs B R", "Div R k S", "Log S M"], 1e-9, False),
        (["Mul B B R", "Add R k S", "Sqrt S T", "Div B T M"], 1e-12, False),
        (["Neg B R", "Mul R k S", "Exp S T", "Add T six U", "Div six U M"], 100, False),
    ],
    ids=["epsilon", "floor", "divisor", "norm", "exp in a sigmoid"],
)
def test_extreme_constants_and_inner_values(between, number, stays):
    nodes = [node(words[0], words[1:-1], words[-1]) for words in map(str.split, between)]
    proto = chain(1, 1, 1, between=nodes)
    proto.graph.node[0].input.append("bias")  # or the first two would be a spectrogram's filters
    proto.graph.initializer.extend(model([], constants={"bias": normal(16)}).graph.initializer)
    proto.graph.initializer.extend(model([], constants={"k": np.float32(number)}).graph.initializer)
    products = check(proto, {"x": X}, 5e-2)  # the functions are steep near 0
    assert products["a"] and products["b"] != stays


def test_the_filters_of_a_spectrogram_stay_in_fp32():
    """One tone is 80 dB below the other."""
    angles = np.outer(np.arange(1, 17), np.arange(64)) * 2 * np.pi / 64
    x = np.tile(np.cos(angles[2]) + 1e-4 * np.cos(angles).sum(0), (1, 1, 9)).astype(np.float32)
    nodes = [
        named("Conv", "x tones", "a", strides=[64]),
        node("Mul", "A A", "power"),
        node("Log", "power", "levels"),
        named("Conv", "levels w", "b"),
    ]
    weights = {"tones": np.cos(angles[:, None]).astype(np.float32), "w": normal(16, 16, 1)}
    assert check(model(nodes, {"x": x}, "B", weights), {"x": x}) == {"a": False, "b": True}


@pytest.mark.parametrize("lowest", [np.finfo(np.float32).min, -1e9, -65504, -np.inf, "fed"])
def test_masks(lowest):
    allowed = np.tril(np.ones((10, 10), bool))
    mask = np.where(allowed, 0, -1e9 if lowest == "fed" else lowest).astype(np.float32)
    nodes = [
        named("MatMul", "x w", "scores"),
        node("Add", "SCORES mask", "masked"),
        node("Softmax", "masked", "shares"),
        named("MatMul", "shares w", "mixed"),
    ]
    feeds, constants = {"x": normal(2, 10, 10, scale=8)}, {"w": normal(10, 10)}
    (feeds if lowest == "fed" else constants)["mask"] = mask
    assert check(model(nodes, feeds, "MIXED", constants), feeds, 1e-2)["mixed"]


def test_what_follows_the_last_product_is_in_fp32():
    """Boxes have areas past 65,504."""
    nodes = [named("Conv", "x w", "a"), node("Transpose", "A", "t"), node("Mul", "A A", "areas")]
    proto = model(nodes, {"x": X}, "t areas", {"w": normal(16, 16, 1, 1, scale=100)})
    assert check(proto, {"x": X}) == {"a": True}


@pytest.mark.parametrize("names", [["b"], ["B"], "b", ("b + r",), ["b,r"]])
def test_keep_float_takes_names_as_they_are_shown(names):
    proto = chain(1, 1, 1, 1, between=[named("Relu", "B", "r"), node("Identity", "R", "M")])
    assert check(proto, {"x": X}, keep_float=names) == {
        "a": True,
        "b": False,
        "c": False,
        "d": True,
    }


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"precision": "int8"}, "must be 'fp32' or 'fp16'"),
        ({"precision": "fp16", "keep_float": ["z"]}, "names 'z'"),
        ({"precision": "fp16", "keep_float": 3}, "list of names"),
        ({"keep_float": ["a"]}, "goes with the precision fp16"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(lite.LiteError, match=message):
        lite.load(chain(1).SerializeToString(), **settings)


def test_a_copy_keeps_its_precision():
    net = in_halves(chain(1, 1, 1), keep_float=["a"])
    assert_same_bits(pickle.loads(pickle.dumps(net)).run(X)["C"], net.run(X)["C"])


# ---- Overflow ----

CLAMP = [node("Clip", "B zero six", "M")]


@pytest.mark.parametrize("size", [1, 3])
@pytest.mark.parametrize("between", [None, CLAMP, [node("Sigmoid", "B", "M")]])
@pytest.mark.parametrize("place", [(0, 0), (8, 9)])
def test_an_overflow_names_its_layer(ctx, size, between, place):
    """One pixel is enough, whichever thread has it and whatever hides it."""
    proto, x = chain(10, 100, 1e-3 if between is None else 1, between=between, size=size), X.copy()
    net = in_halves(proto, ctx=ctx)
    before = net.run(x)["C"]
    x[0, :, place[0], place[1]] *= 300 * size
    with pytest.raises(lite.LiteError, match=r"layer 'b( \+ M)?' overflows.*keep_float"):
        net.run(x)
    assert_same_bits(net.run(X)["C"], before)
    check(proto, {"x": x}, 5e-2, ctx=ctx, keep_float=["b"])


def test_an_input_that_overflows_names_its_reader():
    proto = chain(1e-3, 1)
    with pytest.raises(lite.LiteError, match="layer 'a' overflows"):
        in_halves(proto).run(X * 1e5)
    check(proto, {"x": X * 1e5}, keep_float=["a"])


def test_arithmetic_that_overflows(isa_context):
    proto = chain(100, 5, 1e-3, between=[named("Mul", "A B", "m")])
    with pytest.raises(lite.LiteError, match="layer 'm' overflows"):
        in_halves(proto, ctx=isa_context).run(X)


def test_infinite_inputs_are_no_overflow():
    x = X.copy()
    x[0, 0, 0, :2] = np.inf, np.nan
    result = in_halves(chain(1)).run(x)["A"]
    assert np.isinf(result[0, :, 0, 0]).all() and np.isnan(result[0, :, 0, 1]).all()


def test_large_values_that_fit(ctx):
    """Winograd's transforms would overflow on these."""
    x = normal(1, 16, 24, 24, scale=8000)
    proto = chain(1, size=3)
    proto.graph.input[0].type.tensor_type.ClearField("shape")
    kernels = [step.kernel for step in plan_of(in_halves(proto, ctx=ctx), {"x": x}).steps]
    assert any(name.startswith("winograd_f4_fp16") for name in kernels)
    check(proto, {"x": x}, ctx=ctx)


@pytest.mark.parametrize("width", [5, 6, 7])
def test_pixels_past_a_row_cannot_overflow(isa_context, width):
    """Only the window after the last would have its large tap on the large pixel."""
    x = np.ones((1, 16, 3, width), np.float32)
    x[..., -1] = 3000
    taps = np.tile(np.float32([100, 1, 1]), (16, 1, 3, 1))
    conv = named("Conv", "x w", "a", group=16, pads=[1] * 4)
    check(model([conv, node("Relu", "A")], {"x": x}, "y", {"w": taps}), {"x": x}, ctx=isa_context)


def test_spare_lanes_of_arithmetic_cannot_overflow(isa_context):
    """0 in place of a value would give -1e6."""
    x, eye = 1000 + X[:, :3, :3, :3], np.eye(3, dtype=np.float32)[:, :, None, None]
    nodes = [
        named("Conv", "x w", "a"),
        node("MaxPool", "A", "p", kernel_shape=[1, 1]),
        node("Sub", "p k", "d"),
        node("Mul", "d k", "M"),
        named("Conv", "M w", "b"),
    ]
    proto = model(nodes, {"x": x}, "B", {"w": eye, "k": np.float32(1000)})
    check(proto, {"x": np.rint(x)}, ctx=isa_context)


def test_casts_to_float16_still_give_infinity():
    nodes = [named("Conv", "x w", "a"), node("Mul", "A A", "s"), node("Cast", "s", to=10)]
    proto = model(nodes, {"x": X}, "y", {"w": normal(16, 16, 1, 1, scale=100)})
    assert np.isinf(in_halves(proto).run(X)["y"]).any()
