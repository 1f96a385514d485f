"""Files for ranges of shapes, lengths that depend on data, and branches and loops on data."""

import numpy as np
import pytest
from flow_models import floats, model_of, parsed, stopped_by_ctrl_c
from numpy.testing import assert_allclose
from shared_data import assert_close, model_path, oracle

import lite
from lite.model import ExportedModel

X = np.arange(24, dtype=np.float32) - 7
NEGATE = "g (float[N,M] x) => (float[N,M] y) { y = Neg(x) }"
RANGE = (
    "g (TYPE n) => (TYPE[N] y) <TYPE start = {1}, TYPE step = {2}> { y = Range(start, n, step) }"
)
HALVING = """g (float[N] x) => (float[N] y, float[T] tops) <float one = {1}, float two = {2}> {
    top = ReduceMax<keepdims=0>(x) large = Greater(top, one)
    y, tops = Loop("", large, x) <body = b (int64 i, bool c, float[N] v)
        => (bool d, float[N] u, float t) {
        u = Div(v, two) t = ReduceMax<keepdims=0>(u) d = Greater(t, one) }> }"""
CASES = {
    "non-zero": (
        "g (float[N,M] x) => (int64[2,K] y) { r = Relu(x) y = NonZero(r) }",
        {"x": (range(5), range(1, 7))},
        [{"x": X.reshape(4, 6)}, {"x": -X[8:].reshape(4, 4)}, {"x": X[:0].reshape(0, 3)}],
    ),
    "compress": (
        """g (float[N,2] x) => (float[K,2] y, float[1,1] z) <float zero = {0}, int64 first = {0}> {
            column = Gather<axis=1>(x, first) kept = Greater(column, zero)
            y = Compress<axis=0>(x, kept) z = ReduceSum(y) }""",
        {"x": (range(1, 13), 2)},
        [{"x": X.reshape(12, 2)}, {"x": X[:4].reshape(2, 2)}],
    ),
    "whole range": (
        RANGE.replace("TYPE", "int64"),
        {},
        [{"n": np.array(n)} for n in (8, 1, -5, 9999)],
    ),
    "real range": (
        RANGE.replace("TYPE", "float"),
        {},
        [{"n": floats(n).reshape(())} for n in (7.5, 0, 300)],
    ),
    "slice at a fed offset": (
        """g (float[24] x, int64[1] at) => (float[K] y) <int64[1] width = {4}> {
            end = Add(at, width) y = Slice(x, at, end) }""",
        {},
        [{"x": X, "at": np.array([at])} for at in (3, 0, 22, 100, -8, -2)],
    ),
    "fed shape": (
        "g (float[24] x, int64[2] s) => (float[A,B] y) { r = Reshape(x, s) y = Transpose(r) }",
        {},
        [{"x": X, "s": np.array(s)} for s in ([4, 6], [-1, 2], [3, -1], [0, 1])],
    ),
    "branches of other lengths": (
        """g (float[N] x) => (float[M] y) <float zero = {0}> {
            total = ReduceSum<keepdims=0>(x) low = Less(total, zero)
            z = If(low) <then_branch = a () => (float[M] p) { p = Concat<axis=0>(x, x) },
                         else_branch = b () => (float[M] q) { q = Neg(x) }> y = Abs(z) }""",
        {"x": (range(1, 25),)},
        [{"x": X}, {"x": X[:3]}, {"x": -X}],
    ),
    "loop on data": (
        HALVING,
        {"x": (range(1, 25),)},
        [{"x": X}, {"x": X[:8]}, {"x": X[:9] * 1e30}],
    ),
    "scan of any length": (
        """g (float[2] s, float[T,2] x) => (float[2] last, float[T,2] all) {
            last, all = Scan(s, x) <num_scan_inputs=1, scan_output_directions=[1],
                body = b (float[2] v, float[2] p) => (float[2] u, float[2] m) {
                    u = Add(v, p) m = Mul(u, p) }> }""",
        {"x": (range(1, 5000), 2)},
        [{"s": X[:2], "x": np.resize(X / 8, (n, 2))} for n in (12, 1, 2, 4999)],
    ),
    "nested loops and a variable that grows": (
        """g (int64 n, float[1] x) => (float[M] y) {
            y = Loop(n, "", x) <body = a (int64 i, bool c, float[K] v) => (bool d, float[L] u) {
                d = Identity(c)
                u = Loop(i, "", v) <body = b (int64 j, bool e, float[K] w) => (bool f, float[L] z) {
                    f = Identity(e) top = ReduceMax(w) more = Add(top, x)
                    z = Concat<axis=0>(w, more) }> }> }""",
        {},
        [{"n": np.array(n), "x": floats(2)} for n in (4, 0, 1, 30)],
    ),
    "variables that swap": (
        """g (int64 n, float[2] a, float[2] b) => (float[2] p, float[2] q) {
            p, q = Loop(n, "", a, b) <body = f (int64 i, bool c, float[2] u, float[2] v)
                => (bool d, float[2] s, float[2] t) {
                d = Identity(c) s = Identity(v) t = Add(u, v) }> }""",
        {},
        [{"n": np.array(n), "a": X[7:9], "b": X[8:10]} for n in (20, 0, 1)],
    ),
}


def saved(model, shapes=None, **options):
    return ExportedModel(model._exported(shapes, **options))


@pytest.mark.parametrize("name", CASES)
def test_a_graph_and_its_file_match_onnx_runtime(name):
    text, shapes, all_feeds = CASES[name]
    model, session = model_of(text), oracle(parsed(text).SerializeToString())
    for each in (model, saved(model, shapes)):
        for feeds in all_feeds * 2:
            for pair in zip(each.run(feeds).values(), session.run(None, feeds), strict=True):
                assert_allclose(*pair, 1e-5, strict=True)


def test_ports_give_their_ranges_and_capacities():
    def only_output(name):
        text, shapes, _ = CASES[name]
        return saved(model_of(text), shapes).file.variants[0].outputs[-1]

    assert only_output("non-zero")[1::3][:2] == ((2, 24), 1)
    assert only_output("slice at a fed offset")[1::3][:2] == ((4,), 0)
    assert only_output("scan of any length").counted_axis == -1
    model = saved(model_of(NEGATE), {"x": (2, range(32, 961, 32))})
    assert model.inputs[0].shape == model.outputs[0].shape == (2, None)


def test_a_loop_on_data_has_room_for_all_its_passes():
    (_, tops) = saved(model_of(HALVING, max_iterations=500), {"x": (3,)}).file.variants[0].outputs
    assert (tops.shape, tops.counted_axis) == ((500,), 0)


def test_a_fed_range_of_floats_counts_as_onnx_runtime_does():
    text = """g (float limit, float step) => (float[N] y) <float start = {0}> {
        y = Range(start, limit, step) }"""
    model, session = saved(model_of(text)), oracle(parsed(text).SerializeToString())
    for step in (0.1, -0.3, 0.7, 1 / 3):
        for count in range(40):
            feeds = {"limit": np.array(count * step, "f4"), "step": np.array(step, "f4")}
            assert model.run(feeds)["y"].shape == session.run(None, feeds)[0].shape


def test_a_stated_capacity_sizes_the_output():
    text = CASES["whole range"][0]
    (port,) = saved(model_of(text), capacity=201).file.variants[0].outputs
    assert (port.shape, port.counted_axis) == ((100,), 0)


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ((2, 48), "axis 1 of input 'x' has length 48, but the model was exported for 32..960/32"),
        ((2, 992), "axis 1 of input 'x' has length 992"),
        ((3, 32), r"'x' must have shape \[2, \?\]"),
    ],
)
def test_a_shape_out_of_range_is_named(shape, message):
    model = saved(model_of(NEGATE), {"x": (2, range(32, 961, 32))})
    with pytest.raises(lite.LiteError, match=message):
        model.run(np.zeros(shape, np.float32))
    assert model.run(np.ones((2, 960), np.float32))["y"].sum() == -1920


@pytest.mark.parametrize("lengths", [range(0), range(9, 1, -1), range(-1, 4), range(1 << 62), 1.5])
def test_a_wrong_range_is_refused(lengths):
    with pytest.raises(lite.LiteError, match="the shape of 'x'"):
        saved(model_of(NEGATE), {"x": (2, lengths)})


def test_a_node_that_takes_only_fixed_lengths_is_named():
    text = """g (float[N] x) => (float[M] y) <int64[2] pads = {3000, 0}> {
        [wrap] y = Pad<mode="wrap">(x, pads) }"""
    model = model_of(text, 19)
    with pytest.raises(lite.LiteError, match="Pad node 'wrap' takes only fixed lengths"):
        saved(model, {"x": (range(2, 2000),)})
    for n in (2, 4):  # a few lengths can each have a program
        y = saved(model, {"x": (range(2, 5),)}).run(X[:n])["y"]
        assert_allclose(y, np.pad(X[:n], (3000, 0), "wrap"))


def test_a_range_in_which_no_shape_fits_gives_the_models_own_error():
    model = model_of(
        "g (float[N] x) => (float[3,M] y) <int64[2] s = {3, -1}> { y = Reshape(x, s) }"
    )
    with pytest.raises(lite.LiteError, match="Reshape node.*cannot give"):
        saved(model, {"x": (range(1, 99, 3),)})
    in_file = saved(model, {"x": (range(1, 99),)})
    assert in_file.run(X[:9])["y"].shape == (3, 3)
    with pytest.raises(lite.LiteError, match="Reshape node.*cannot give"):
        in_file.run(X[:10])


def test_a_loop_in_a_file_keeps_its_limit():
    in_file = saved(model_of(HALVING, max_iterations=10), {"x": (1,)})
    assert len(in_file.run([1024])["tops"]) == 10
    with pytest.raises(lite.LiteError, match="not ended after 10 iterations"):
        in_file.run([1025])


def test_ctrl_c_stops_a_file_within_a_run():
    text = """g (float[1] x, int64 n) => (float[1] y) {
        y = Loop(n, "", x) <body = b (int64 i, bool c, float[1] v) => (bool d, float[1] u) {
            d = Identity(c) u = Neg(v) }> }"""
    model = saved(model_of(text, max_iterations=10**15))
    with stopped_by_ctrl_c():
        model.run({"x": [1], "n": 10**14})
    assert model.run({"x": [1], "n": 3})["y"] == -1


def test_a_voice_speaks_sentences_of_any_length(tmp_path):
    path, shapes = model_path("piper"), {"input": (1, range(1, 401)), "input_lengths": (1,)}
    lite.load(path).save(tmp_path / "voice.lite", shapes | {"scales": (3,)})
    voice, session = lite.load(tmp_path / "voice.lite"), oracle(path)
    for length in (1, 23, 6):
        feeds = {
            "input": np.random.default_rng(length).integers(1, 100, (1, length)),
            "input_lengths": np.int64([length]),
            "scales": np.float32([0, 1, 0]),  # of noise, length and noise
        }
        assert_close(voice.run(feeds)["output"], session.run(None, feeds)[0])
