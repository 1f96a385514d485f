"""The operators of transformers, mostly ONNX Runtime's own, against ONNX Runtime."""

import ml_dtypes
import numpy as np
import pytest
from onnx import helper
from onnx_models import loaded, model, node, run_oracle

import lite
from lite.bench.model_plan import plan_of
from lite.model import naive_twin, planned

MICROSOFT = "com.microsoft"


def floats(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def levels(dtype, *shape):
    limits = ml_dtypes.iinfo(dtype)
    drawn = np.random.default_rng(shape).integers(limits.min, limits.max + 1, shape)
    return drawn.astype(np.int16).astype(dtype)


def with_microsoft(nodes, feeds, outputs="y", constants=None):
    proto = model(nodes, feeds, outputs, constants, opset=21)
    proto.opset_import.append(helper.make_opsetid(MICROSOFT, 1))
    return proto


def one(operator, inputs, fed=(0,), outputs=("y",), domain=MICROSOFT, **attributes):
    """A model and its feeds. Of the inputs, None is omitted, and those not `fed` are constants."""
    names = ["" if x is None else f"x{i}" for i, x in enumerate(inputs)]
    given = {name: x for name, x in zip(names, inputs, strict=True) if name}
    feeds = {name: given.pop(name) for i, name in enumerate(names) if name and i in fed}
    only = node(operator, names, outputs, domain=domain, **attributes)
    return with_microsoft([only], feeds, list(filter(None, outputs)), given), feeds


def assert_as_onnx_runtime(proto, feeds, tolerance=2e-5, keep=lambda x: x):
    """With and without the kernels. Returns the kinds of the steps, none of which is the host's."""
    expected, ours = run_oracle(proto, feeds), loaded(proto)
    for each in (ours, naive_twin(ours)):
        for actual, wanted in zip(each.run(feeds).values(), expected, strict=True):
            assert (actual.shape, actual.dtype) == (wanted.shape, wanted.dtype)
            limit = tolerance * np.abs(wanted).max()
            np.testing.assert_allclose(keep(actual), keep(wanted), 0, limit)
    return [step.kind for step in planned(ours, {k: x.shape for k, x in feeds.items()}).steps]


def n_bits(rows, depth, outputs, bits, block_size, zeros=None, **attributes):
    blocks = -(-depth // block_size)
    zero_points = {
        None: None,
        "bytes": levels(np.uint8, outputs, -(-blocks * bits // 8)),
        "floats": floats(outputs, blocks) + 7,
    }[zeros]
    weights = levels(np.uint8, outputs, blocks, block_size * bits // 8)
    scales = floats(outputs * blocks)
    inputs = floats(rows, 1, depth), weights, scales, zero_points, None, floats(outputs)
    sizes = {"K": depth, "N": outputs, "bits": bits, "block_size": block_size}
    return one("MatMulNBits", inputs, **sizes, **attributes)


@pytest.mark.parametrize("zeros", [None, "bytes"])
@pytest.mark.parametrize("bits", [2, 4, 8])
@pytest.mark.parametrize(("depth", "block_size"), [(96, 32), (41, 16), (300, 128)])
def test_matmul_n_bits(depth, block_size, bits, zeros):
    assert assert_as_onnx_runtime(*n_bits(3, depth, 19, bits, block_size, zeros)) == [
        "block_matmul"
    ]


@pytest.mark.parametrize("rows", [1, 7, 160])
@pytest.mark.parametrize(("level", "tolerance"), [(0, 2e-5), (4, 1e-3)])
@pytest.mark.parametrize("bits", [4, 8])
def test_each_kernel_on_blocks(ctx, bits, level, tolerance, rows):
    proto, feeds = n_bits(rows, 600, 35, bits, 32, "bytes", accuracy_level=level)
    [expected] = run_oracle(proto, feeds)
    actual = loaded(proto, ctx=ctx).run(feeds)["y"]
    np.testing.assert_allclose(actual, expected, 0, tolerance * np.abs(expected).max())


def test_matmul_n_bits_takes_zero_points_as_floats():
    assert_as_onnx_runtime(*n_bits(3, 64, 19, 4, 32, "floats"))


@pytest.mark.parametrize("bits", [4, 8])
def test_only_accuracy_level_4_rounds_the_input(bits):
    exact, *others = (
        loaded(proto).run(feeds)["y"]
        for proto, feeds in (n_bits(5, 128, 32, bits, 32, accuracy_level=n) for n in range(5))
    )
    assert [np.array_equal(exact, y) for y in others] == [True, True, True, False]
    assert_as_onnx_runtime(*n_bits(5, 128, 32, bits, 32, accuracy_level=4), tolerance=1e-3)


@pytest.mark.parametrize("has_zeros", [False, True])
@pytest.mark.parametrize(
    ("dtype", "bits"), [(np.uint8, 4), (np.uint8, 8), (ml_dtypes.int4, 4), (ml_dtypes.uint4, 4)]
)
def test_gather_block_quantized(dtype, bits, has_zeros):
    per_element = 8 // bits if dtype == np.uint8 else 1
    zeros = levels(dtype, 21, 4 // per_element) if has_zeros else None
    inputs = (
        levels(dtype, 21, 112 // per_element),
        np.array([[20, 0], [-3, 7]]),
        floats(21, 4),
        zeros,
    )
    case = one("GatherBlockQuantized", inputs, fed=[1], bits=bits, block_size=32)
    assert assert_as_onnx_runtime(*case) == ["block_gather"]


@pytest.mark.parametrize("has_zeros", [False, True])
@pytest.mark.parametrize("dtype", [np.int8, np.uint8, ml_dtypes.int4, ml_dtypes.uint4])
def test_blocked_dequantize_linear_stays_packed(dtype, has_zeros):
    constants = {"table": levels(dtype, 21, 40), "table_scales": floats(21, 3)}
    constants |= {"w": levels(dtype, 21, 9), "w_scales": floats(1, 9)}
    constants |= {"table_zeros": levels(dtype, 21, 3), "w_zeros": levels(dtype, 1, 9)}
    table, w = (f"{x} {x}_scales" + f" {x}_zeros" * has_zeros for x in ("table", "w"))
    nodes = [
        node("DequantizeLinear", table, "embedding", axis=1, block_size=16),
        node("Gather", "embedding ids", "rows"),
        node("Transpose", "embedding", "tied", perm=[1, 0]),
        node("MatMul", "rows tied", "logits"),
        node("DequantizeLinear", w, "weights", axis=0, block_size=32),
        node("MatMul", "logits weights"),
    ]
    feeds = {"ids": np.array([[3, 20, 0]])}
    kinds = assert_as_onnx_runtime(with_microsoft(nodes, feeds, constants=constants), feeds)
    assert kinds == ["block_gather", "block_matmul", "block_matmul"]


@pytest.mark.parametrize(("given", "derived"), [("table", "tied"), ("tied", "table")])
def test_a_tied_embedding_is_held_once(tmp_path, given, derived):
    nodes = [
        node("Transpose", given, derived),
        node("Gather", "table ids", "rows"),
        node("MatMul", "rows tied"),
    ]
    table, feeds = floats(500, 64), {"ids": np.array([[3, 20, 0]])}
    proto = with_microsoft(nodes, feeds, constants={given: table if given == "table" else table.T})
    assert_as_onnx_runtime(proto, feeds)
    assert not plan_of(loaded(proto), feeds).packed_bytes
    loaded(proto).save(tmp_path / "tied.lite")
    assert (tmp_path / "tied.lite").stat().st_size < 1.05 * table.nbytes


def grouped(count, past, lengths=None, total=None, packed=True, more=None, pairs=8, **attributes):
    """Six heads of 32 share two. `more` has further inputs by their positions."""
    total = total or past + count
    lengths = np.array(lengths or [total], np.int32)
    batch = len(lengths)
    qkv = floats(batch, count, 10 * 32)
    angles = floats(400, pairs)
    inputs = [qkv, None, None] if packed else np.split(qkv, [6 * 32, 8 * 32], 2)
    inputs += [*floats(2, batch, 2, past, 32), lengths - 1, np.array(total, np.int32)]
    inputs += [np.cos(angles), np.sin(angles)] if attributes.get("do_rotary") else [None, None]
    inputs += map((more or {}).get, range(9, max(more or [0]) + 1))
    outputs = "y", "keys", "values"
    return one(
        "GroupQueryAttention", inputs, range(6), outputs, num_heads=6, kv_num_heads=2, **attributes
    )


@pytest.mark.parametrize(("count", "past"), [(1, 0), (1, 200), (70, 0), (9, 130)])
@pytest.mark.parametrize(
    "options",
    [
        {"do_rotary": 1, "pairs": 16},
        {"do_rotary": 1, "rotary_interleaved": 1, "packed": False},
        {"local_window_size": 5, "softcap": 2.0, "scale": 0.3},
        {"smooth_softmax": 1},
        {"more": {11: floats(6)}},
    ],
)
def test_group_query_attention(count, past, options):
    assert assert_as_onnx_runtime(*grouped(count, past, **options)).count("attention") == 1


def test_group_query_attention_takes_positions_and_a_bias():
    more = {9: np.array([[40, 2, 7]]), 10: floats(1, 6, 3, 8)}
    assert_as_onnx_runtime(*grouped(3, 5, more=more, do_rotary=1))


def test_padded_sequences_write_behind_their_own_past():
    def written(x):
        return x if x.ndim == 3 else np.concatenate([x[0, :, :4], x[1]], 1)

    assert_as_onnx_runtime(*grouped(1, 8, [4, 9], do_rotary=1), keep=written)


def test_a_padded_prompt():
    def unpadded(x):
        return np.concatenate([x[0, ..., :4, :], x[1]], -2)

    assert_as_onnx_runtime(*grouped(9, 0, [4, 9], do_rotary=1), keep=unpadded)


def test_a_cache_with_room_to_spare():
    proto, feeds = grouped(1, 12, total=5, do_rotary=1)
    assert_as_onnx_runtime(proto, feeds, keep=lambda x: x[..., :5, :])


@pytest.mark.parametrize(
    ("count", "total", "resident"), [(3, 3, 3), (11, 11, 7), (1, 8, 8), (1, 9, 5), (6, 22, 6)]
)
def test_a_cache_that_slides(count, total, resident):
    """It has room for 8 positions, and drops 4 at a time."""
    case = grouped(count, 8, total=total, do_rotary=1, local_window_size=5, sliding_window_cache=1)
    assert_as_onnx_runtime(*case, keep=lambda x: x if x.ndim == 3 else x[:, :, :resident])


@pytest.mark.parametrize("length", [0, 4, 10])
def test_a_length_that_disagrees_with_the_cache_is_refused(length):
    proto, feeds = grouped(1, 8, [length])
    with pytest.raises(lite.LiteError, match=f"9 positions.* counts {length}"):
        loaded(proto).run(feeds)


KEPT = np.array([[1, 1, 0, 1, 0, 1, 1], [1, 1, 1, 0, 0, 0, 0]], np.int32)
MASKS = [None, np.array([7, 3], np.int32), KEPT, np.stack([KEPT, KEPT[::-1]] * 4, 1)[:, :7]]


@pytest.mark.parametrize("unidirectional", [0, 1])
@pytest.mark.parametrize("mask", [*MASKS, np.array([7, 5, 0, 0], np.int32)])
def test_attention(mask, unidirectional):
    inputs = floats(2, 7, 10), floats(10, 60) / 3, floats(60), mask
    sizes = {"num_heads": 2, "qkv_hidden_sizes": [16, 16, 28]}
    assert_as_onnx_runtime(
        *one("Attention", inputs, (0, 3), **sizes, unidirectional=unidirectional)
    )


def test_attention_with_a_past():
    inputs = floats(2, 3, 16), floats(16, 48) / 3, floats(48), KEPT, floats(2, 2, 2, 4, 8)
    outputs = "y", "present"
    assert_as_onnx_runtime(
        *one("Attention", inputs, (0, 4), outputs, num_heads=2, unidirectional=1)
    )


@pytest.mark.parametrize("mask", MASKS)
def test_multi_head_attention(mask):
    inputs = *floats(2, 2, 7, 16), floats(2, 7, 24), floats(56), mask, floats(1, 2, 7, 7)
    assert_as_onnx_runtime(*one("MultiHeadAttention", inputs, range(3), num_heads=2, scale=0.2))


def test_multi_head_attention_with_cached_keys():
    inputs = *floats(3, 2, 3, 16), None, KEPT, None, *floats(2, 2, 2, 4, 8)
    outputs = "y", "keys", "values"
    settings = {"num_heads": 2, "unidirectional": 1}
    assert_as_onnx_runtime(*one("MultiHeadAttention", inputs, range(8), outputs, **settings))
    crossed = floats(2, 3, 16), *floats(2, 2, 2, 9, 8), floats(48)
    assert_as_onnx_runtime(*one("MultiHeadAttention", crossed, range(3), num_heads=2))


@pytest.mark.parametrize("interleaved", [0, 1])
@pytest.mark.parametrize("places", [np.array([4]), np.array([[0, 9, 2], [5, 5, 1]])])
@pytest.mark.parametrize(
    ("shape", "attributes"),
    [
        ((2, 3, 36), {}),
        ((2, 2, 3, 12), {}),
        ((2, 3, 36), {"num_heads": 2, "rotary_embedding_dim": 12}),
    ],
)
def test_rotary_embedding(shape, attributes, places, interleaved):
    inputs = floats(*shape), places, *floats(2, 10, 6)
    case = one("RotaryEmbedding", inputs, (0, 1), interleaved=interleaved, **attributes)
    assert "rotary" in assert_as_onnx_runtime(*case)


X, ROWS, IDS = floats(2, 5, 24), floats(3, 24), np.int32([[1, 0, 2, 2, 1], [0, 0, 1, 2, 2]])
SUMMED = {"outputs": ("y", "", "", "sum"), "fed": (0, 1)}
EMBEDDED = IDS, IDS % 2, ROWS, floats(9, 24), floats(2, 24), *ROWS[:2]
SMALL_WEIGHTS = levels(np.int8, 24, 72) // 2  # ONNX Runtime saturates on larger ones
GRID = floats(72) / 99, np.zeros(72, np.int8)
IMAGE = floats(1, 3, 6, 6), floats(4, 3, 3, 3), floats(4)
FUSED = [
    ("Gelu", [X], {}),
    ("BiasGelu", [X, ROWS[0]], {}),
    ("FastGelu", [X], {}),
    ("FastGelu", [X, ROWS[0]], {}),
    ("QuickGelu", [X], {}),
    ("QuickGelu", [X], {"alpha": 1.0}),
    ("SimplifiedLayerNormalization", [X, ROWS[0]], {"domain": "", "epsilon": 0.1}),
    ("SkipLayerNormalization", [X, X[::-1], *ROWS], SUMMED),
    ("SkipLayerNormalization", [X, X[0], ROWS[0]], {"epsilon": 0.1}),
    ("SkipSimplifiedLayerNormalization", [X, X[::-1], *ROWS[:2]], SUMMED),
    (
        "EmbedLayerNormalization",
        [*EMBEDDED, KEPT[:, :5]],
        {"outputs": ("y", "ends", "sum"), "fed": (0, 1, 7)},
    ),
    ("EmbedLayerNormalization", [*EMBEDDED, None, IDS[:1]], {"outputs": ("y", "ends")}),
    ("FusedMatMul", [X, X], {"transB": 1, "alpha": 0.5}),
    ("FusedMatMul", [X, floats(5, 2, 3)], {"transA": 1, "transBatchB": 1}),
    ("FusedMatMul", [floats(4, 2, 5), X], {"transBatchA": 1}),
    (
        "FusedGemm",
        [X[0], ROWS, floats(3)],
        {"transB": 1, "activation": "LeakyRelu", "activation_alpha": 0.2},
    ),
    ("FusedConv", IMAGE, {"activation": "Clip", "activation_params": [-1.0, 2.0], "pads": [1] * 4}),
    ("FusedConv", IMAGE, {"activation": "HardSigmoid", "activation_params": [0.3, 0.4]}),
    ("FusedConv", [*IMAGE, floats(1, 4, 4, 4)], {"activation": "Relu"}),
    ("CausalConvWithState", [X, floats(5, 1, 3)], {"outputs": ("y", "state")}),
    (
        "CausalConvWithState",
        [X[..., :2], floats(5, 1, 3), floats(5), floats(2, 5, 4)],
        {"outputs": ("y", "state"), "fed": (0, 3), "activation": "silu", "dilation": 2},
    ),
    ("DynamicQuantizeMatMul", [X, SMALL_WEIGHTS, *GRID, floats(72)], {}),
    (
        "MatMulIntegerToFloat",
        [levels(np.uint8, 5, 24), SMALL_WEIGHTS, np.float32(0.1), GRID[0], np.uint8(99), GRID[1]],
        {},
    ),
    (
        "QAttention",
        [
            levels(np.uint8, 2, 7, 24),
            SMALL_WEIGHTS,
            floats(72),
            np.float32(0.002),
            GRID[0],
            KEPT,
            np.uint8(99),
            GRID[1],
        ],
        {"num_heads": 3},
    ),
]


@pytest.mark.parametrize(("operator", "inputs", "settings"), FUSED, ids=[x[0] for x in FUSED])
def test_fused_operators(operator, inputs, settings):
    assert_as_onnx_runtime(*one(operator, inputs, **settings))


@pytest.mark.parametrize("grid_shape", [(), (72,)])
@pytest.mark.parametrize(("dtype", "most"), [(np.int8, 64), (np.int8, 65), (np.uint8, 255)])
def test_a_dynamic_product_is_one_step_and_rounds_as_onnx_does(ctx, dtype, most, grid_shape):
    """Inputs lie halfway between levels, where a product with the inverse scale rounds otherwise.
    The first row is at the top, to find sums that saturate."""
    scale = np.float32(7.3) / np.float32(255)
    x = (levels(np.uint8, 2, 20, 96) % 255 + np.float32(0.5)) * scale
    x[0, 0] = 7.3
    weights = np.where(levels(np.int8, 96, 72) > 0, most, max(-most, np.iinfo(dtype).min))
    zeros = levels(dtype, *grid_shape) * (dtype == np.uint8)
    scales = np.abs(np.asarray(floats(*grid_shape)))
    proto, feeds = one("DynamicQuantizeMatMul", [x, weights.astype(dtype), scales, zeros])
    ours = loaded(proto, ctx=ctx)
    expected = np.rint(x / scale).astype(np.int64) @ (weights - zeros) * scales * scale
    for each in (ours, naive_twin(ours)):
        np.testing.assert_allclose(each.run(feeds)["y"], expected, 1e-6)
    assert [step.kind for step in planned(ours, {"x0": x.shape}).steps] == ["dynamic_qconv"]


@pytest.mark.parametrize("grid_shape", [(2,), (2, 32)])
def test_dynamic_quantize_lstm(grid_shape):
    """ONNX Runtime rounds the activations too."""
    grid = np.abs(floats(*grid_shape)) / 200, np.zeros(grid_shape, np.int8)
    weights = levels(np.int8, 2, 24, 32) // 2, levels(np.int8, 2, 8, 32) // 2
    inputs = X, *weights, floats(2, 64), None, None, None, None, *grid, *grid
    settings = {"hidden_size": 8, "direction": "bidirectional"}
    case = one("DynamicQuantizeLSTM", inputs, outputs=("y", "h", "c"), **settings)
    assert "recurrence" in assert_as_onnx_runtime(*case, tolerance=0.03)


@pytest.mark.parametrize(
    ("case", "name"),
    [
        (n_bits(1, 32, 4, 4, 32, weight_prepacked=1), "weight_prepacked"),
        (n_bits(1, 32, 4, 4, 32, colour=1), "colour"),
        (grouped(1, 3, qk_output=1), "qk_output"),
        (grouped(1, 3, k_quant_type="PER_TENSOR"), "k_quant_type"),
        (grouped(1, 400, do_rotary=1), "only 400 positions"),
        (one("Attention", [X, floats(24, 72)], num_heads=2, do_rotary=1), "do_rotary"),
        (one("SkipLayerNormalization", [X, X, ROWS[0]], outputs=("y", "m")), "mean"),
        (one("FusedConv", IMAGE, activation="Mish"), "Mish"),
        (one("QuickGelu", [X], beta=1.0), "beta"),
    ],
)
def test_what_is_not_implemented_is_refused_by_name(case, name):
    proto, feeds = case
    with pytest.raises(lite.LiteError, match=name):
        loaded(proto).run(feeds)


def spelled_attention(batch, mask, axis=-1, values_batch=None):
    feeds = {"q": floats(*batch, 9, 8), "k": floats(*batch, 70, 8), "mask": mask}
    feeds["v"] = floats(*(values_batch or batch), 70, 5)
    order = [*range(len(batch)), len(batch) + 1, len(batch)]
    nodes = [
        node("Transpose", "k", "columns", perm=order),
        node("MatMul", "q columns", "products"),
        node("Div", "products root", "scores"),
        node("Add", "mask scores", "logits"),
        node("Softmax", "logits", "weights", axis=axis),
        node("MatMul", "weights v"),
    ]
    return with_microsoft(nodes, feeds, constants={"root": np.float32(3)}), feeds


@pytest.mark.parametrize("hidden", [-np.inf, np.finfo(np.float32).min])
@pytest.mark.parametrize("batch", [(3,), (2, 3)])
def test_spelled_out_attention_is_one_step(batch, hidden):
    """The first block of keys is all hidden from some queries."""
    mask = np.where(np.arange(70) < 60 + np.arange(9)[:, None], np.float32(hidden), floats(9, 70))
    assert assert_as_onnx_runtime(*spelled_attention(batch, mask)).count("attention") == 1


@pytest.mark.parametrize(("fill", "steps"), [(-np.inf, 1), (-3e38, 1), (-2.0, 0)])
@pytest.mark.parametrize("operands", ["mask scores fill", "hidden fill scores"])
def test_a_mask_that_replaces_scores(operands, fill, steps):
    """The scale comes from a shape, and the scores' shape is read too."""
    feeds = dict(zip("qkv", floats(3, 2, 9, 9), strict=True)) | {"kept": np.tri(9, dtype=bool)}
    nodes = [
        node("MatMul", "q k", "products"),
        node("Shape", "products", "shape"),
        node("Shape", "q", "depth", start=-1),
        node("Cast", "depth", "divisor", to=1),
        node("Div", "products divisor", "scores"),
        node("Expand", "kept shape", "mask"),
        node("Not", "mask", "hidden"),
        node("Where", operands, "logits"),
        node("Softmax", "logits", "weights"),
        node("MatMul", "weights v"),
    ]
    proto = with_microsoft(nodes, feeds, constants={"fill": np.float32(fill)})
    assert assert_as_onnx_runtime(proto, feeds).count("attention") == steps


def regrouped_attention(batch, queries, outputs, weights_shape=None):
    """As Whisper and BART spell it: heads lie in the batch, but for the mask and the weights."""
    shapes = {"q": (3 * batch, queries, 8), "k": (3 * batch, 8, 150), "v": (3 * batch, 150, 5)}
    feeds = {name: floats(*shape) for name, shape in shapes.items()}
    feeds["mask"] = floats(batch, 1, queries, 150)
    nodes = [
        node("Mul", "half q", "small_q"),
        node("Mul", "k half", "small_k"),
        node("MatMul", "small_q small_k", "products"),
        node("Reshape", "products apart", "by_head"),
        node("Add", "by_head mask", "masked"),
        node("Reshape", "masked together", "logits"),
        node("Softmax", "logits", "softmax"),
        node("Reshape", "softmax apart", "weights"),
        node("Reshape", "weights last", "shares"),
        node("Neg", "v", "values"),
        node("MatMul", "shares values"),
    ]
    constants = {"apart": np.array([-1, 3, queries, 150]), "together": np.array([-1, queries, 150])}
    constants |= {"last": np.array(weights_shape or constants["together"]), "half": np.float32(0.5)}
    return with_microsoft(nodes, feeds, outputs, constants), feeds


@pytest.mark.parametrize("outputs", ["y", "y weights"])
@pytest.mark.parametrize(("batch", "queries"), [(1, 1), (1, 53), (2, 9)])
def test_attention_between_reshapes_is_one_step(batch, queries, outputs):
    kinds = assert_as_onnx_runtime(*regrouped_attention(batch, queries, outputs))
    assert [kind for kind in kinds if kind != "copy"] == ["elementwise", "attention"]


def test_weights_that_nobody_asks_for_take_no_memory():
    proto, feeds = regrouped_attention(1, 200, "y weights")
    assert plan_of(loaded(proto), feeds, ["y"]).arena_bytes < feeds["mask"].nbytes


def test_weights_may_be_reshaped_across_their_heads():
    assert_as_onnx_runtime(*regrouped_attention(1, 4, "y weights", (4, 3, 1, 150)))


def test_a_row_that_is_all_masked_is_as_spelled():
    mask = np.full((2, 1, 70), np.finfo(np.float32).min)
    assert_as_onnx_runtime(*spelled_attention((2,), mask))


@pytest.mark.parametrize(
    "case",
    [
        spelled_attention((3,), floats(70), axis=1),
        spelled_attention((3,), floats(2, 1, 1, 70)),
        spelled_attention((2, 3), floats(70), values_batch=(3,)),
        spelled_attention((), floats(70)),
    ],
)
def test_what_only_resembles_attention_is_computed_as_spelled(case):
    assert "attention" not in assert_as_onnx_runtime(*case)
