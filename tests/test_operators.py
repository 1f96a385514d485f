"""Operators beside NumPy and PyTorch, which share no code with their lowerings or kernels."""

import itertools
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import assert_same_bits, random_view

import lite
from lite import ops


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def floats(rng, *shape, dtype="f4"):
    """Random values, often with shuffled, gapped or reversed axes."""
    x = random_view(rng, shape, dtype)[0] if rng.random() < 0.5 else np.empty(shape, dtype)
    x[...] = rng.standard_normal(shape)
    return x


def assert_close(actual, expected, tolerance=2e-5):
    expected = np.asarray(expected)
    assert actual.shape == expected.shape and actual.flags.c_contiguous
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)


def in_both_layouts(operator, x, *arguments, **keywords):
    first = operator(x, *arguments, **keywords)
    last = operator(np.moveaxis(x, 1, -1).copy(), *arguments, **keywords, layout="NHWC")
    assert first.dtype == last.dtype == x.dtype
    assert_close(np.moveaxis(last, -1, 1).copy(), first)
    return first


def tensors(torch, *arrays):
    return [None if x is None else torch.from_numpy(x.copy()).double() for x in arrays]


BINARY = "add subtract multiply divide maximum minimum equal not_equal less less_equal greater"
BINARY += " greater_equal"


@pytest.mark.parametrize("name", BINARY.split())
def test_broadcasting(ctx, rng, name):
    for _ in range(25):
        shape = [int(rng.choice([1, 2, 3, 7, 49, 300, 1100])) for _ in range(rng.integers(0, 4))]
        while np.prod(shape) > 40000:
            shape[int(np.argmax(shape))] = 5
        a, b = (
            floats(rng, *[n if rng.random() < 0.7 else 1 for n in shape][rng.integers(0, 2) :])
            for _ in range(2)
        )
        a[...], b[...] = np.round(a) + 0.5, np.round(b) + 0.5
        expected = np.asarray(getattr(np, name)(a, b))
        assert_same_bits(getattr(ops, name)(a, b, ctx=ctx), expected)
        out = random_view(rng, expected.shape, expected.dtype)[0]
        assert_same_bits(getattr(ops, name)(a, b, out=out, ctx=ctx), expected)


def test_where_and_special_values(isa_context, rng):
    x = np.array([np.nan, -np.inf, -1, -0.0, 0, 3, 6, 7, np.inf] * 5, np.float32)
    grad, condition = x[::-1], rng.random(45) < 0.5
    with np.errstate(invalid="ignore"):
        for actual, expected in [
            (ops.relu(x, ctx=isa_context), np.maximum(x, 0)),
            (ops.relu6(x, ctx=isa_context), np.clip(x, 0, 6)),
            (ops.maximum(grad, x, ctx=isa_context), np.maximum(grad, x)),
            (ops.minimum(grad, x, ctx=isa_context), np.minimum(grad, x)),
            (ops.not_equal(x, x, ctx=isa_context), x != x),
            (ops.relu_grad(x, grad, ctx=isa_context), np.where(x > 0, grad, 0)),
            (ops.relu6_grad(x, grad, ctx=isa_context), np.where((x > 0) & (x < 6), grad, 0)),
            (ops.where(condition, x, grad, ctx=isa_context), np.where(condition, x, grad)),
            (ops.triu(x, 1, ctx=isa_context), np.triu(x, 1)),
        ]:
            np.testing.assert_array_equal(actual, expected)


def test_dtypes():
    small, large = np.array([1, 2], np.int8), np.array([2**62 + 1, 3])
    for actual, expected in [
        (ops.add(np.ones(2, "f4"), 0.5), np.full(2, 1.5, "f4")),
        (ops.add(np.ones(2, ">f4"), np.ones(2, "f8")), np.full(2, 2.0)),
        (ops.multiply(small, 3), np.array([3, 6], "i1")),
        (ops.multiply(small, 0.5), np.array([0.5, 1])),
        (ops.divide(small, small), np.ones(2)),
        (ops.add(large, 1), large + 1),
        (ops.sum(np.full(300, 100, "i1")), np.array(30000)),
        (ops.mean(np.full(9000, 100, "f2")), np.array(100, "f2")),
        (ops.matmul(large, small), np.array(2**62 + 7)),
        (ops.bias_add(np.ones((1, 2), "f8"), np.ones(2, "f4")), np.full((1, 2), 2, "f4")),
        (ops.index_select(np.ones(2, "f4"), 0, 1), np.array(1, "f4")),
        (ops.where(large, np.ones(2, "f4"), 0.5), np.ones(2, "f4")),
        (ops.triu(large), np.triu(large)),
        (ops.concat([np.array(["a"]), np.array(["bc"])]), np.array(["a", "bc"])),
        (ops.tanh(np.frombuffer(bytes(9), "f4", offset=1)), np.zeros(2, "f4")),
    ]:
        assert_same_bits(actual, expected)


@pytest.mark.parametrize("name", ["sum", "mean", "prod", "max", "min"])
def test_reductions(ctx, rng, name):
    shapes = [(), (5,), (3, 1, 70), (4, 9, 2, 33), (20001,), (9000, 3), (1100, 21), (2, 3, 2100)]
    for shape, _ in itertools.product(shapes, range(4)):
        x = floats(rng, *shape)
        x[...] = 1 + x / 1000 if name == "prod" else x
        axes, keep = (
            tuple(a for a in range(len(shape)) if rng.random() < 0.6),
            bool(rng.integers(2)),
        )
        expected = getattr(np, name)(x.astype("f8"), axes, keepdims=keep)
        assert_close(getattr(ops, name)(x, axes, keep, ctx=ctx), expected, 2e-4)
    x = np.ones((40, 50), "f4")
    x[17, 31] = np.nan
    for axis in (0, 1, None):
        np.testing.assert_array_equal(
            getattr(ops, name)(x, axis, ctx=ctx), getattr(np, name)(x, axis)
        )


def test_long_and_empty_sums():
    tenths = np.full(3_000_000, 0.1, "f4")
    assert ops.sum(tenths) == pytest.approx(300_000, rel=5e-6)
    assert ops.sum(tenths.reshape(-1, 3), 0) == pytest.approx([100_000] * 3, rel=5e-6)
    assert_same_bits(ops.sum(tenths, ctx=lite.KernelContext(threads=3)), ops.sum(tenths))
    assert ops.sum(np.zeros((2, 0), "f4"), 1).tolist() == [0, 0]
    assert ops.prod(np.zeros((0, 2), "f4"), 0).tolist() == [1, 1]


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_matmul(ctx, rng, dtype):
    sizes = [1, 2, 5, 6, 7, 8, 15, 16, 17, 33, 70]
    shapes = [((m, k), (k, n)) for m, k, n in rng.choice(sizes, (40, 3)).tolist()]
    shapes += [
        ((1300, 9), (9, 40)),
        ((13, 900), (900, 50)),
        ((2, 1, 7, 9), (3, 9, 20)),
        ((4, 7, 9), (9, 20)),
    ]
    shapes += [
        ((9,), (9,)),
        ((9,), (2, 9, 4)),
        ((2, 4, 9), (9,)),
        ((3, 0), (0, 4)),
        ((0, 3), (3, 4)),
    ]
    for left, right in shapes:
        a, b = floats(rng, *left, dtype=dtype), floats(rng, *right, dtype=dtype)
        assert_close(ops.matmul(a, b, ctx=ctx), a.astype("f8") @ b, 1e-4)


CONV_OPTIONS = [
    {},
    {"stride": 2},
    {"stride": (1, 3), "padding": (2, 1)},
    {"padding": "same"},
    {"padding": "valid"},
    {"dilation": (2, 3), "padding": 4},
    {"groups": 2},
    {"groups": 12, "padding": 1},
    {"groups": 12, "stride": 2, "dilation": 2, "padding": 3},
]


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("options", CONV_OPTIONS, ids=str)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_conv2d(torch, ctx, rng, options, dtype):
    for outputs, kernel in ((12, (3, 3)), (36, (1, 1)), (24, (2, 4)), (12, (1, 1))):
        x = floats(rng, 2, 12, 11, 14, dtype=dtype)
        weight = floats(rng, outputs, 12 // options.get("groups", 1), *kernel, dtype=dtype)
        bias = floats(rng, outputs, dtype=dtype) if outputs != 24 else None
        expected = torch.nn.functional.conv2d(*tensors(torch, x, weight, bias), **options)
        assert_close(in_both_layouts(ops.conv2d, x, weight, bias, **options, ctx=ctx), expected)


def test_conv2d_in_several_blocks(torch, ctx, rng):
    x, weight = floats(rng, 1, 150, 19, 17) / 10, floats(rng, 21, 150, 3, 3) / 10
    expected = torch.nn.functional.conv2d(*tensors(torch, x, weight), padding=1)
    assert_close(in_both_layouts(ops.conv2d, x, weight, padding=1, ctx=ctx), expected)


def test_same_padding_goes_behind_and_is_never_negative():
    row = np.arange(1, 9, dtype="f4").reshape(1, 1, 1, 8)
    assert ops.conv2d(
        row[..., :4], np.ones((1, 1, 1, 2), "f4"), padding="same"
    ).ravel().tolist() == [3, 5, 7, 4]
    assert ops.conv2d(row, np.ones((1, 1, 1, 1), "f4"), None, 4, "SAME").ravel().tolist() == [1, 5]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"stride": 2},
        {"stride": (3, 2), "padding": (1, 2), "output_padding": 1},
        {"groups": 2},
        {"dilation": 2, "output_padding": 1},
    ],
    ids=str,
)
def test_conv_transpose2d(torch, ctx, rng, options):
    x, weight, bias = (
        floats(rng, 2, 6, 5, 7),
        floats(rng, 6, 5, 3, 2),
        floats(rng, 5 * options.get("groups", 1)),
    )
    expected = torch.nn.functional.conv_transpose2d(*tensors(torch, x, weight, bias), **options)
    assert_close(
        in_both_layouts(ops.conv_transpose2d, x, weight, bias, **options, ctx=ctx), expected
    )


POOL_OPTIONS = [{}, {"stride": 1}, {"stride": 2, "padding": 1}]
ROUNDED_UP = [{"ceil_mode": True}, {"stride": 4, "padding": 1, "ceil_mode": True}]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *(("max_pool2d", options) for options in [*POOL_OPTIONS, *ROUNDED_UP, {"dilation": 2}]),
        *(
            ("avg_pool2d", options)
            for options in [*POOL_OPTIONS, {"padding": 1, "count_include_pad": False}]
        ),
        *(
            ("avg_pool3d", options)
            for options in [*POOL_OPTIONS, *ROUNDED_UP, {"padding": 1, "count_include_pad": False}]
        ),
    ],
    ids=str,
)
def test_pooling(torch, ctx, rng, name, options):
    for channels, dtype in ((3, "f4"), (43, "f4"), (2, "f8")):
        x = floats(rng, 2, channels, *(7, 10, 23)[-int(name[-2]) :], dtype=dtype)
        x[0, 1, 2, 3] = np.nan
        expected = getattr(torch.nn.functional, name)(*tensors(torch, x), 3, **options)
        assert_close(in_both_layouts(getattr(ops, name), x, 3, **options, ctx=ctx), expected)


@pytest.mark.parametrize(
    "options", [{}, {"dilation": 2}, {"padding": (1, 3), "stride": (2, 1)}, {"stride": 3}], ids=str
)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_patch_matrices(torch, ctx, rng, options, dtype):
    x = floats(rng, 2, 3, 9, 13, dtype=dtype)
    columns = ops.im2col(x, (2, 3), **options, ctx=ctx)
    assert_close(columns, torch.nn.functional.unfold(*tensors(torch, x), (2, 3), **options), 0)
    assert_same_bits(ops.im2col(np.moveaxis(x, 1, 3), (2, 3), **options, layout="NHWC"), columns)
    expected = torch.nn.functional.fold(*tensors(torch, columns), (9, 13), (2, 3), **options)
    assert_close(ops.col2im(columns, (9, 13), (2, 3), **options, ctx=ctx), expected)
    assert_close(
        ops.col2im(columns, (9, 13), (2, 3), **options, layout="NHWC"), expected.permute(0, 2, 3, 1)
    )


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_volume_patch_matrices(torch, ctx, rng, dtype):
    x, options = (
        floats(rng, 2, 3, 5, 6, 9, dtype=dtype),
        {"dilation": (2, 1, 2), "padding": 1, "stride": (1, 2, 1)},
    )
    picker = torch.eye(24).double().reshape(24, 3, 2, 2, 2)
    patches = torch.nn.functional.conv3d(*tensors(torch, x), picker, **options)
    columns = ops.vol2col(x, 2, **options, ctx=ctx)
    assert_close(columns, patches.flatten(2), 0)
    expected = torch.nn.functional.conv_transpose3d(patches, picker, **options)
    assert_close(ops.col2vol(columns, (5, 6, 9), 2, **options, ctx=ctx), expected)
    for operator, arguments in [(ops.vol2col, (x, 2)), (ops.col2vol, (columns, (5, 6, 9), 2))]:
        assert not operator.compile(*arguments, **options)[0].program.host_steps


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_softmax_and_layer_norm(torch, ctx, rng, dtype):
    for shape in [(3, 1), (2, 5, 7), (4, 3, 64), (2, 2, 2500)]:
        x, weight, bias = (floats(rng, *s, dtype=dtype) for s in (shape, shape[1:], shape[1:]))
        for axis in range(len(shape)):
            assert_close(
                ops.softmax(x * 30, axis, ctx=ctx), tensors(torch, x * 30)[0].softmax(axis)
            )
        x += 1000  # must not swamp the variance
        wide, *affine = tensors(torch, x, weight, bias)
        assert_close(
            ops.layer_norm(x, shape[1:], weight, bias, ctx=ctx),
            torch.layer_norm(wide, shape[1:], *affine),
        )
        assert_close(
            ops.layer_norm(x, shape[-1], eps=0.1, ctx=ctx),
            torch.layer_norm(wide, shape[-1:], eps=0.1),
        )
    rows = np.array([[1e30, 0, -np.inf], [np.inf, 0, 0], [np.nan, 0, 0], [-np.inf] * 3], dtype)
    assert_close(ops.softmax(rows, ctx=ctx), tensors(torch, rows)[0].softmax(1))


@pytest.mark.parametrize("mode", ["constant", "reflect", "replicate", "circular"])
def test_pad(torch, ctx, rng, mode):
    for amounts in [(1, 2, 3, 0), (0, 0, 2, 4), (4, 4, 1, 1), (-1, 2, 2, -2), (0, 0, 0, 0)]:
        x, value = floats(rng, 2, 3, 6, 40), {"value": 1.5} if mode == "constant" else {}
        expected = torch.nn.functional.pad(*tensors(torch, x), amounts, mode, **value)
        assert_close(ops.pad(x, amounts, mode, **value, ctx=ctx), expected, 0)


@pytest.mark.parametrize(
    "options",
    [
        {"size": (11, 4)},
        {"size": 1},
        {"scale_factor": 2},
        {"scale_factor": (0.7, 1.9)},
        {"size": (7, 27)},
    ],
    ids=str,
)
@pytest.mark.parametrize(
    "mode",
    [{"mode": "nearest"}, {"mode": "bilinear"}, {"mode": "bilinear", "align_corners": True}],
    ids=str,
)
def test_resize(torch, isa_context, rng, options, mode):
    x = floats(rng, 2, 3, 7, 9)
    expected = torch.nn.functional.interpolate(torch.from_numpy(x.copy()), **options, **mode)
    assert_close(in_both_layouts(ops.resize, x, **options, **mode, ctx=isa_context), expected)


@pytest.mark.parametrize("dtype", ["f4", "i2", "c16"])
def test_concat_and_gather(ctx, rng, dtype):
    for axis, index_type in itertools.product(range(3), ["i8", "i4", "i1"]):
        x = random_view(rng, (4, 5, 33), dtype)[0]
        assert_same_bits(
            ops.concat([x, x[::-1], x], axis, ctx=ctx), np.concatenate([x, x[::-1], x], axis)
        )
        index = rng.integers(-4, 4, (2, 3)).astype(index_type)
        assert_same_bits(ops.index_select(x, axis, index, ctx=ctx), np.take(x, index, axis))
        index = rng.integers(-4, 4, x.shape).astype(index_type)
        assert_same_bits(ops.gather(x, axis, index, ctx=ctx), np.take_along_axis(x, index, axis))


def test_wide_lrn_is_split_into_steps(torch, rng):
    x = floats(rng, 2, 3, 2, 70)
    expected = torch.nn.functional.local_response_norm(
        tensors(torch, x)[0].permute(0, 3, 1, 2), 41, 0.5 * 41, 0.75, 2
    )
    assert_close(ops.lrn(x, 20, 2, 0.5, 0.75), expected.permute(0, 2, 3, 1))


def test_out_may_be_an_input_or_overlap_one(ctx, rng):
    memory = rng.standard_normal(3000).astype("f4")
    x, later = memory[:2500], memory[500:]
    for operator, arguments, out in [
        (ops.add, (x, 1.0), x),
        (ops.gelu, (x,), x),
        (ops.add, (x, later), later),
        (ops.subtract, (x, x[:1]), x),
        (ops.negative, (x[::-1],), x),
        (ops.matmul, [x.reshape(50, 50)] * 2, x.reshape(50, 50)),
        (ops.strided_slice, (x, [0], [0], [-1], 1, 0, 1), x),
    ]:
        expected = operator(*arguments, ctx=ctx)
        assert_same_bits(operator(*arguments, out=out, ctx=ctx), expected)


def test_in_place_arithmetic_needs_no_temporary():
    x = np.ones(1 << 20, "f4")
    tracemalloc.start()
    ops.multiply_add(x, 2, 3, out=x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 8 and (x == 5).all()


def test_cached_programs_read_new_weights_from_many_threads(rng):
    x = floats(rng, 30, 40)

    def work(number):
        weight = np.full((40, 20), number, "f4")
        assert_close(ops.matmul(x, weight), x.astype("f8") @ weight, 1e-3)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(40)))


def test_tensors_and_pickling(torch):
    assert torch.equal(ops.relu(torch.tensor([-1.0, 2.0])), torch.tensor([0.0, 2.0]))
    with pytest.raises(TypeError, match="bfloat16"):
        ops.relu(torch.ones(2).bfloat16())
    assert pickle.loads(pickle.dumps(ops.add)) is ops.add


IMAGE, MATRIX = np.zeros((1, 4, 6, 6), "f4"), np.zeros((2, 3), "f4")


@pytest.mark.parametrize(
    ("name", "arguments", "keywords", "message"),
    [
        ("add", (MATRIX, MATRIX.T), {}, r"shapes \(2, 3\) and \(3, 2\) do not broadcast"),
        ("add", (MATRIX,), {}, "missing a required argument: 'b'"),
        ("add", (MATRIX, MATRIX, MATRIX), {}, "too many"),
        ("add", (MATRIX, 1), {"alpha": 2}, "alpha"),
        ("add", (MATRIX, None), {}, "Python objects"),
        ("add", (MATRIX, 1), {"out": MATRIX.T}, r"out must have shape \(2, 3\)"),
        ("tanh", (np.arange(3),), {}, "expected a floating-point dtype, not int64"),
        ("softmax", (MATRIX, 2), {}, "axis 2 is out of range for 2 axes"),
        ("sum", (MATRIX, (0, -2)), {}, "twice"),
        ("max", (MATRIX[:0],), {}, "no elements"),
        ("matmul", (MATRIX, MATRIX), {}, "must equal the rows"),
        ("conv2d", (IMAGE, np.zeros((2, 3, 1, 1), "f4")), {}, "needs 3 channels"),
        ("conv2d", (IMAGE, np.zeros((2, 4, 7, 7), "f4")), {}, "does not fit"),
        (
            "conv2d",
            (IMAGE, np.zeros((2, 4, 1, 1), "f4")),
            {"stride": 0},
            "stride must be at least 1",
        ),
        (
            "conv2d",
            (IMAGE, np.zeros((2, 4, 1, 1), "f4"), MATRIX),
            {},
            r"bias must have shape \(2,\)",
        ),
        ("max_pool2d", (MATRIX, 2), {}, "must have 4 axes"),
        ("avg_pool2d", (IMAGE, 2), {"layout": "HWC"}, "layout must be one of"),
        ("avg_pool2d", (IMAGE, 2, 1, 10**12), {}, "limited"),
        ("bias_add", (IMAGE, MATRIX[0]), {}, r"bias must have shape \(4,\)"),
        ("concat", ([MATRIX, MATRIX.T],), {}, "input 1 must have shape"),
        ("concat", ([],), {}, "one or more"),
        ("split", (MATRIX, 2, 1), {}, "must divide"),
        ("split", (MATRIX, 2), {"out": MATRIX}, "list of 2"),
        ("pad", (MATRIX, (3, 0), "reflect"), {}, "at most 2"),
        (
            "gather",
            (MATRIX, 1, np.array([[3]])),
            {},
            "index 3 is out of range for an axis of length 3",
        ),
        ("index_select", (MATRIX, 0, np.array([0.5])), {}, "integer"),
        ("strided_slice", (MATRIX, [0], [1], [0]), {}, "cannot be zero"),
        ("triu", (np.float32(1),), {}, "at least 1 axes"),
        ("firas_sparse", (MATRIX, [4]), {}, "not among the labels"),
        ("fill", ((2**40, 2**40), 0.0), {}, "memory"),
        ("resize", (IMAGE,), {}, "either size or scale_factor"),
    ],
)
def test_errors_name_the_operator(name, arguments, keywords, message):
    with pytest.raises(lite.LiteError, match=f"^{name}: .*{message}"):
        getattr(ops, name)(*arguments, **keywords)


def test_a_repeated_call_still_checks_out():
    x, out = np.ones((3, 4), "f4"), np.zeros((3, 4), "f4")
    for _ in range(2):
        assert ops.negative(x, out=out) is out
    assert_same_bits(ops.negative(x, out=np.zeros((4, 3), "f4").T), -x)
    assert_same_bits(ops.softmax(x, 0), x / 3)
    assert_same_bits(ops.softmax(x, 1), x / 4)
    out.flags.writeable = False
    for wrong in (out, np.zeros((3, 4)), np.zeros((4, 3), "f4")):
        with pytest.raises(lite.LiteError, match="negative: out"):
            ops.negative(x, out=wrong)
