"""A stream must give what a caller gets by feeding each run's outputs to the next."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from flow_models import floats, model_of
from numpy.testing import assert_allclose, assert_array_equal
from shared_data import model_path, oracle

import lite
from lite.compiler.states import stream_start
from lite.model import ExportedModel, parts_of

SUM = """g (float[B,2] x, float[S,2] total) => (float[B,2] y, float[R,2] next) {
    next = Add(total, x) y = Neg(next) }"""
CACHE = """g (float[B,2,T,3] x, float[b,2,P,D] past) => (float[B,2,T,3] y, float[b,2,L,D] present) {
    new = Relu(x) present = Concat<axis=2>(past, new) keys = Transpose<perm=[0,1,3,2]>(present)
    scores = MatMul(x, keys) weights = Softmax(scores) y = MatMul(weights, present) }"""
MASKED = """g (float[1,T] x, float[1,M] mask, float[1,P] past)
    => (float[1,1] y, float[1,L] present) {
    present = Concat<axis=1>(past, x) turned = Transpose(mask) y = MatMul(present, turned) }"""
WINDOW = """g (float[T] x, float[P] past) => (float[1] y, float[L] present)
    <int64[1] start = {-4}, int64[1] end = {1000000}> {
    all = Concat<axis=0>(past, x) present = Slice(all, start, end) y = ReduceSum(present) }"""
CARRY = {"present": "past"}
CACHE_RANGES = {"x": (range(1, 3), 2, range(1, 9), 3), "past": (range(1, 3), 2, range(65), 3)}


def saved(model, shapes, carry):
    return ExportedModel(model._exported(shapes, carry=carry))


def chunks(lengths, batch=2):
    rng = np.random.default_rng(0)
    return [rng.standard_normal((batch, 2, n, 3), np.float32) for n in lengths]


def by_hand(model, xs):
    past = np.zeros((len(xs[0]), 2, 0, 3), np.float32)
    for x in xs:
        y, past = model.run({"x": x, "past": past}).values()
        yield y


@pytest.fixture(params=["graph", "file", "file without carry"])
def cached(request):
    """A model with a cache, and what its streams must be told."""
    model = model_of(CACHE)
    if request.param == "graph":
        return model, CARRY
    if request.param == "file":
        return saved(model, CACHE_RANGES, CARRY), None
    return saved(model, {"x": (2, 2, range(1, 9), 3), "past": (2, 2, range(65), 3)}, None), CARRY


def test_a_cache_starts_empty_and_grows(cached):
    model, carry = cached
    stream, xs = model.stream(carry), chunks([5, 1, 1, 8, *[3] * 12])
    for _ in range(2):
        for x, expected in zip(xs, by_hand(model_of(CACHE), xs), strict=True):
            results = stream.run(x)
            assert list(results) == ["y"]
            assert_allclose(results["y"], expected, 1e-5, 1e-6)
        stream.reset()


def test_streams_of_one_model_run_at_once(cached):
    model, carry = cached

    def work(count):
        stream = model.stream(carry)
        return [stream.run({"x": x})["y"] for x in chunks([count] * 8)]

    with ThreadPoolExecutor(4) as threads:
        for count, ys in enumerate(threads.map(work, range(1, 9)), 1):
            assert_allclose(ys, list(by_hand(model_of(CACHE), chunks([count] * 8))), 1e-5, 1e-6)


def test_a_failed_run_leaves_the_state_and_a_fed_one_replaces_it(cached):
    model, carry = cached
    stream, xs = model.stream(carry), chunks([2, 3, 1])
    expected = list(by_hand(model_of(CACHE), xs))
    stream.run(xs[0])
    with pytest.raises(lite.LiteError):
        stream.run(chunks([3], batch=1)[0])
    assert_allclose(stream.run(xs[1])["y"], expected[1], 1e-5, 1e-6)
    for _ in range(2):
        again = stream.run({"x": xs[1], "past": np.maximum(xs[0], 0)})
        assert_allclose(again["y"], expected[1], 1e-5, 1e-6)
    assert_allclose(stream.run(xs[2])["y"], expected[2], 1e-5, 1e-6)


def test_the_past_is_not_copied_and_one_trace_serves_every_length():
    model = model_of(CACHE)
    stream = model.stream(CARRY)
    for x in chunks([4, 1, 1, 2]):
        stream.run(x)
    graph, session = parts_of(model)
    (compiled,) = stream_start(session, graph, ("x", "past"), CARRY).parts
    read = {view.buffer for step in compiled.part.plan.steps for view in step.views.values()}
    assert compiled.part.extensions == {"present": ("past", 2)}
    assert compiled.part.inputs["past"].buffer not in read


def test_a_file_says_when_its_state_outgrows_the_range():
    stream = saved(model_of(CACHE), CACHE_RANGES, CARRY).stream()
    with pytest.raises(lite.LiteError, match="axis 2 of input 'past' has length 72.* 0..64"):
        for x in chunks([8] * 10):
            stream.run(x)


@pytest.mark.parametrize("exports", [False, True])
def test_other_open_axes_follow_the_carried_output(exports):
    model, carry = model_of(SUM), {"next": "total"}
    stream = (saved(model, {"x": (range(1, 5), 2)}, carry) if exports else model).stream(carry)
    for batch in (3, 1):
        x = np.arange(2 * batch, dtype=np.float32).reshape(batch, 2)
        assert_array_equal([stream.run(x)["y"] for _ in range(3)], [-x, -2 * x, -3 * x])
        stream.reset()


@pytest.mark.parametrize("exports", [False, True])
def test_a_mask_may_tie_the_lengths_together(exports):
    model = model_of(MASKED)
    shapes = {"x": (1, range(1, 200)), "mask": (1, range(1, 400)), "past": (1, range(200))}
    stream, seen = (saved(model, shapes, CARRY) if exports else model).stream(CARRY), []
    for x in ([1, 2, 3], [4], [5, 6]):
        seen += x
        assert stream.run({"x": [x], "mask": [[1] * len(seen)]})["y"].item() == sum(seen)


@pytest.mark.parametrize("exports", [False, True])
def test_a_sliding_window_starts_empty(exports):
    model, shapes = model_of(WINDOW), {"x": (range(1, 9),), "past": (range(5),)}
    stream = (saved(model, shapes, CARRY) if exports else model).stream(CARRY)
    assert [stream.run(x)["y"].item() for x in ([1], [2, 3], [4, 5], [6])] == [1, 6, 14, 18]


def test_a_stream_goes_through_branches_and_host_nodes():
    text = """g (float[2] x, float[P] past) => (float[1] y, float[L] present) <float zero = {0}> {
        total = ReduceSum<keepdims=0>(x) low = Less(total, zero)
        new = If(low) <then_branch = a () => (float[U] p) { p = OPERATOR(x) },
                       else_branch = b () => (float[2] q) { q = Add(x, x) }>
        present = Concat<axis=0>(past, new) y = ReduceSum(present) }"""
    for operator, after in (("Neg", [6, 8, 12, 18]), ("Unique", [6, 5, 9, 6])):
        stream = model_of(text.replace("OPERATOR", operator)).stream(CARRY)
        xs = floats(1, 2), floats(-1, -1), floats(1, 1), floats(-3, -3)
        assert [stream.run(x)["y"].item() for x in xs] == after


@pytest.mark.parametrize(
    ("carry", "message"),
    [
        ({"z": "total"}, "no output 'z'"),
        ({"next": "z"}, "no input 'z'"),
        ({"next": "total", "y": "total"}, "two outputs"),
        (["next"], "must be a dict"),
    ],
)
def test_a_wrong_carry_is_named(carry, message):
    with pytest.raises(lite.LiteError, match=message):
        model_of(SUM).stream(carry)


def test_a_growing_state_needs_a_range_to_export():
    with pytest.raises(lite.LiteError, match="'past' grows; give its shape"):
        saved(model_of(CACHE), {"x": CACHE_RANGES["x"]}, CARRY)


@pytest.mark.parametrize("exports", [False, True])
def test_silero_vad_streams_at_either_rate(exports):
    path, carry = model_path("silero_vad"), {"stateN": "state"}
    model, session = lite.load(path), oracle(path)
    if exports:
        model = saved(model, {"input": (range(1, 3), range(288, 577, 288))}, carry)
    for batch, length, rate in ((1, 576, 16000), (2, 288, 8000)):
        stream, state = model.stream(carry), np.zeros((2, batch, 128), np.float32)
        for x in np.random.default_rng(0).standard_normal((4, batch, length), np.float32):
            feeds = {"input": x, "sr": np.array(rate)}
            expected, state = session.run(None, feeds | {"state": state})
            assert_allclose(stream.run(feeds)["output"], expected, 1e-3, 1e-5)
