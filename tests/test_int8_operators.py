"""Operators between DequantizeLinear and QuantizeLinear give what the model spells out."""

import numpy as np
import pytest
from onnx import numpy_helper
from onnx_cases import MAKERS, random_case
from onnx_models import loaded, model, run, run_oracle
from quantized_models import Builder

from lite.bench.model_plan import plan_of
from lite.rewrite.integer_rules import PRODUCTS
from lite.rewrite.regions import FUNCTIONS, MOVES

BYTES = [np.uint8, np.int8]
SEEDS = 16
STEP = 0.0537


def between_grids(proto, feeds, rng):
    """The node's floats are quantised, but for a third of the constants and a few of the results.

    Also says, for each output, how far a last bit of fp32 can move it.
    """
    [only], b = proto.graph.node, Builder(BYTES[rng.integers(2)])
    b.constants |= {x.name: numpy_helper.to_array(x) for x in proto.graph.initializer}

    def rounded(name, scale):
        return b.rounded(name, scale=scale, level=rng.integers(100, 156))

    for position, name in enumerate(only.input):
        is_setting = only.op_type == "Resize" and position
        is_float = name and (feeds | b.constants)[name].dtype == np.float32
        if is_float and not is_setting and (name in feeds or rng.integers(3)):
            only.input[position] = rounded(name, rng.uniform(0.02, 0.04))
    b.nodes.append(only)
    dtypes = [y.dtype for y in run_oracle(finished(b, feeds, only.output, proto), feeds)]
    steps = [STEP * (dtype == np.float32 and rng.integers(5) > 0) for dtype in dtypes]
    outputs = [rounded(y, step) if step else y for y, step in zip(only.output, steps, strict=True)]
    return finished(b, feeds, outputs, proto), steps


def finished(builder, feeds, outputs, like):
    return model(builder.nodes, feeds, outputs, builder.constants, like.opset_import[0].version)


def test_every_operator_that_moves_onto_integers_has_random_cases():
    assert {*FUNCTIONS, *MOVES, *PRODUCTS} <= MAKERS.keys()


@pytest.mark.parametrize("operator", sorted(MAKERS.keys() - {"Upsample"}))
def test_random_nodes_match_onnx_runtime(operator):
    for seed in range(SEEDS):
        plain, feeds = random_case(operator, seed, least_opset=10)
        proto, steps = between_grids(plain, feeds, np.random.default_rng(seed))
        text = f"seed {seed}: {plain.graph.node[0]}"
        results = zip(run(proto, feeds), run_oracle(proto, feeds), steps, strict=True)
        for actual, expected, step in results:
            assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype), text
            np.testing.assert_allclose(actual, expected, 1e-3, step + 2e-4, err_msg=text)
            assert not step or np.sum(actual != expected) <= 1 + actual.size // 200, text


def outcome(builder, x, y, ctx=None):
    """The result, and the kinds of step that gave it."""
    net = loaded(model(builder.nodes, {"x": x}, [y], builder.constants), ctx=ctx)
    return net.run(x)[y], {step.kind for step in plan_of(net, {"x": x}).steps}


@pytest.mark.parametrize("is_slope_quantised", [False, True])
@pytest.mark.parametrize("rank", range(5))
def test_one_slope_of_any_rank_makes_prelu_a_table(rank, is_slope_quantised):
    b, x = Builder(np.int8), np.float32([-1, 0, 1, 2]).reshape(1, 1, 2, 2)
    slope, grid = np.full([1] * rank, 0.25, "f4"), {"scale": 0.25, "level": 128}
    slope = b.rounded(slope, **grid) if is_slope_quantised else slope
    y, kinds = outcome(b, x, b.add("PRelu", b.rounded("x", **grid), slope, **grid))
    assert y.tolist() == [[[[-0.25, 0], [1, 2]]]] and "lookup" in kinds


@pytest.mark.parametrize(
    ("mode", "expected"), [("reflect", [2, 1, 2, 3, 2]), ("edge", [1, 1, 2, 3, 3])]
)
def test_a_pad_that_repeats_ignores_its_constant(mode, expected):
    b, x, grid = Builder(np.uint8), np.float32([1, 2, 3]), {"scale": 0.5, "level": 9}
    padded = b.add("Pad", b.rounded("x", **grid), [1, 1], np.float32(7), mode=mode, **grid)
    assert outcome(b, x, padded)[0].tolist() == expected


@pytest.mark.parametrize("operator", ["Gemm", "MatMul", "Conv"])
@pytest.mark.parametrize("is_result_quantised", [False, True])
@pytest.mark.parametrize("is_bias_quantised", [False, True])
def test_a_bias_is_not_rounded(operator, is_result_quantised, is_bias_quantised, isa_context):
    b, x, w = Builder(np.int8), np.int8([[2]]), np.int8([[2, 0]])
    if operator == "Conv":
        x, w = x[..., None], w.T[..., None]
    operands = [b.plain("DequantizeLinear", each, *b.grid(0.5, 128)) for each in ("x", w)]
    bias = np.float32([0.1, -0.1])
    if is_bias_quantised:
        bias = b.plain("DequantizeLinear", np.int32([10, -10]), np.float32(0.01))
    if operator == "MatMul":
        y = b.plain("Add", b.plain("MatMul", *operands), bias)
    else:
        y = b.plain(operator, *operands, bias)
    y, kinds = outcome(b, x, b.rounded(y, 0.01, 128) if is_result_quantised else y, isa_context)
    assert y.ravel().tolist() == pytest.approx([1.1, -0.1]) and "qconv" in kinds


@pytest.mark.parametrize(("groups", "size"), [(1, 1), (1, 3), (40, 3)])
def test_every_kind_of_convolution_adds_a_float_bias_in_one_step(groups, size, isa_context):
    """All numbers are multiples of 1/64, so fp32 is exact."""
    b, rng = Builder(np.int8), np.random.default_rng(0)
    x = rng.integers(-2, 3, (1, 40, 20, 20), np.int8)
    w = rng.integers(-1, 2, (40, 40 // groups, size, size), np.int8)
    operands = [b.plain("DequantizeLinear", each, *b.grid(0.5, 128)) for each in ("x", w)]
    sums = b.plain("Conv", *operands, np.float32(rng.integers(-99, 99, 40) / 64), group=groups)
    y = b.plain("QuantizeLinear", b.plain("Relu", sums), *b.grid(0.125, 20))
    actual, kinds = outcome(b, x, y, isa_context)
    [expected] = run_oracle(model(b.nodes, {"x": x}, [y], b.constants), {"x": x})
    assert np.array_equal(actual, expected) and kinds - {"copy"} == {"qconv"}


def test_a_bias_that_fills_an_int32_is_not_cut_back():
    b, x = Builder(np.uint8), np.full((1, 60), 255, np.uint8)
    w, one = np.full((60, 1), 255, np.uint8), b.grid(1, 0)
    operands = [b.plain("DequantizeLinear", each, *one) for each in ("x", w)]
    bias = b.plain("DequantizeLinear", np.int32([2**31 - 1]), np.float32(1))
    y, kinds = outcome(b, x, b.plain("Gemm", *operands, bias))
    assert y.item() == pytest.approx(2**31 + 60 * 255**2) and "qconv" in kinds


@pytest.mark.parametrize("operator", ["MatMul", "Conv"])
@pytest.mark.parametrize(("weight", "is_on_integers"), [(255, False), (200, True)])
def test_long_sums_do_not_wrap(operator, weight, is_on_integers):
    b, x = Builder(np.uint8), np.full((1, 40_000), 255, np.uint8)
    w = np.uint8([weight, 1]).repeat(40_000).reshape(2, -1)
    x, w = (x[..., None], w[..., None]) if operator == "Conv" else (x, w.T)
    operands = [b.plain("DequantizeLinear", each, *b.grid(1 / 255, 0)) for each in ("x", w)]
    clipped = b.plain("Clip", b.plain(operator, *operands), np.float32(2000))
    y, kinds = outcome(b, x, b.plain("QuantizeLinear", clipped, *b.grid(40_000 / 255, 0)))
    assert y.ravel().tolist() == [weight, 13] and ("qconv" in kinds) == is_on_integers


@pytest.mark.parametrize("operator", ["GlobalAveragePool", "ReduceMean", "AveragePool"])
def test_the_mean_of_a_large_photo_does_not_wrap(operator):
    b, x = Builder(np.uint8), np.full((1, 1, 3000, 3000), 255, np.uint8)
    attributes = {"ReduceMean": {"axes": [2, 3]}, "AveragePool": {"kernel_shape": [3000, 3000]}}
    floats = b.plain("DequantizeLinear", "x", *b.grid(1 / 255, 0))
    mean = b.plain(operator, floats, **attributes.get(operator, {}))
    assert outcome(b, x, b.plain("QuantizeLinear", mean, *b.grid(0.01, 0)))[0].item() == 100


@pytest.mark.parametrize("dtype", BYTES)
@pytest.mark.parametrize("scale", [0.05, 0.04])
def test_a_linear_resize_stays_on_integers_if_it_keeps_its_grid(dtype, scale):
    b, x = Builder(dtype), np.random.default_rng(0).standard_normal((1, 5, 6, 7), "f4")
    scales = np.float32([1, 1, 2, 1.7])
    y = b.add(
        "Resize", b.rounded("x", 0.05, 121), "", scales, mode="linear", scale=scale, level=121
    )
    net = loaded(proto := model(b.nodes, {"x": x}, [y], b.constants))
    np.testing.assert_allclose(net.run(x)[y], run_oracle(proto, {"x": x})[0], atol=scale * 1.001)
    kinds = [step.kind for step in plan_of(net, {"x": x}).steps]
    assert kinds.count("quantize") == (1 if scale == 0.05 else 2)
