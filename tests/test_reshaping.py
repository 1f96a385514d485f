"""A program that C has brought to other lengths must equal one that was traced for those."""

import copy
import re
import warnings
from dataclasses import replace

import numpy as np
import pytest
from flow_models import compiled_parts, model_of
from graph_fuzzing import random_model
from onnx import numpy_helper
from onnx.backend.test.loader import load_model_tests
from onnx_models import loaded
from shared_data import assert_close, model_path, oracle, random_feeds

import lite
from lite.model import Model, exported_twin, naive_twin, parts_of

OPEN_SHAPES = {
    "ppocr_cls": (range(1, 3), 3, range(33, 65), range(16, 200)),
    "ppocr_v4_det": (range(1, 3), 3, range(32, 129, 32), range(32, 161, 32)),
    "ppocr_v4_rec": (range(1, 3), 3, 48, range(16, 200)),
    "yunet_n": (range(1, 3), 3, range(32, 129, 32), range(32, 161, 32)),
    "yunet_n_qdq_u8s8": (range(1, 3), 3, range(32, 129, 32), range(32, 161, 32)),
    "espcn_x3": (range(1, 3), 1, range(1, 40), range(1, 40)),
    "basic_pitch": (range(1, 3), 43844, 1),
    "resnet18": (range(1, 3), 3, 224, 224),
    "minilm": (range(1, 4), range(1, 60)),
    "minilm_int8": (range(1, 3), range(1, 40)),
}
NOT_COMPARABLE = re.compile(r"_expanded|random|bernoulli|training|multinomial")


def traces(model):
    return parts_of(model)[1].part_count


@pytest.mark.parametrize("name", OPEN_SHAPES)
def test_one_trace_and_one_file_serve_every_shape_of_a_shared_model(name):
    model, ranges, rng = lite.load(model_path(name)), OPEN_SHAPES[name], np.random.default_rng(0)
    in_file = exported_twin(model, {port.name: ranges for port in model.inputs})
    choices = [each if isinstance(each, range) else [each] for each in ranges]
    shapes = [[int(rng.choice(each)) for each in choices], [each[0] for each in choices]]
    for shape in [*shapes, [each[-1] for each in choices]]:
        feeds = random_feeds(model, shape)
        fixed = exported_twin(model, dict.fromkeys(feeds, shape)).run(feeds)
        for results in (model.run(feeds), in_file.run(feeds)):
            for output, expected in fixed.items():
                assert_close(results[output], expected)
    assert traces(model) == 1


def with_open_axes(proto):
    graph = parts_of(loaded(proto))[0]
    return Model(replace(graph, inputs=tuple(x._replace(shape=None) for x in graph.inputs)))


def with_other_lengths(feeds, rng):
    """Equal lengths stay equal, and short integer feeds stay as they are, as they may be shapes."""
    is_data = {name: x.dtype.kind not in "iu" or x.ndim > 1 for name, x in feeds.items()}
    lengths = sorted({n for name, x in feeds.items() if is_data[name] for n in x.shape})
    if not lengths:
        return feeds
    old = rng.choice(lengths)
    new = rng.choice([0, 1, 1, old + 1, old + 1, 2 * old, 2 * old + 3])
    return {
        name: np.resize(x, [new if n == old else n for n in x.shape]) if is_data[name] else x
        for name, x in feeds.items()
    }


def outcome(model, feeds):
    try:
        return list(model.run(feeds).values())
    except lite.LiteError:
        return None


def assert_like_a_fixed_trace(model, feeds, rng, label):
    """Returns how many shapes ran."""
    twin, ran = naive_twin(model), 0
    for each in (feeds, *(with_other_lengths(feeds, rng) for _ in range(3))):
        actual, expected = outcome(model, each), outcome(twin, each)
        shapes = label, [x.shape for x in each.values()]
        assert (actual is None) == (expected is None), shapes
        for a, b in zip(actual or (), expected or (), strict=True):
            if isinstance(b, np.ndarray) and b.dtype.kind in "biuf":
                assert (a.shape, a.dtype) == (b.shape, b.dtype), shapes
                finite = np.abs(b[np.isfinite(b)], dtype=float)
                room = (
                    1 if b.itemsize == 1 and b.dtype.kind != "b" else 2e-3 * finite.max(initial=1)
                )
                np.testing.assert_allclose(a.astype(float), b, 0, room, err_msg=str(shapes))
        ran += actual is not None
    return ran


@pytest.mark.parametrize("part", range(4))
def test_onnx_node_cases_at_other_lengths(part):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the cases overflow on purpose
        cases = [x for x in load_model_tests(kind="node") if not NOT_COMPARABLE.search(x.name)]
    rng, ran = np.random.default_rng(part), 0
    for case in cases[part::4]:
        given = [
            numpy_helper.to_array(x) if hasattr(x, "dims") else x for x in case.data_sets[0][0]
        ]
        if all(isinstance(x, np.ndarray | np.generic) for x in given):
            try:
                model = with_open_axes(copy.deepcopy(case.model))
            except lite.LiteError:
                continue
            feeds = {
                x.name: np.asarray(y) for x, y in zip(case.model.graph.input, given, strict=True)
            }
            ran += assert_like_a_fixed_trace(model, feeds, rng, case.name)
    assert ran > len(cases) // 2


@pytest.mark.parametrize("first", range(0, 120, 60))
def test_random_graphs_at_other_lengths(first):
    ran = 0
    for seed in range(first, first + 60):
        proto, feeds = random_model(seed)
        ran += assert_like_a_fixed_trace(
            with_open_axes(proto), feeds, np.random.default_rng(seed), seed
        )
    assert ran > 70


def test_lengths_of_0_and_1_need_no_trace_of_their_own():
    model = model_of("""g (float[B,T,4] x) => (float[B,4] y, float[B,T,2] z)
        <float[4,2] w = {1, 2, 3, 4, 5, 6, 7, 8}, int64[1] axes = {1}> {
        y = ReduceSum<keepdims=0>(x, axes) p = MatMul(x, w) z = Softmax(p) }""")
    for shape in [(1, 1, 4), (3, 5, 4), (0, 5, 4), (2, 0, 4), (1, 7, 4)]:
        x = np.random.default_rng(0).random(shape, np.float32)
        y, z = model.run(x).values()
        scores = np.exp(x @ np.arange(1, 9).reshape(4, 2))
        np.testing.assert_allclose(y, x.sum(1), 1e-5)
        np.testing.assert_allclose(z, scores / scores.sum(-1, keepdims=True), 1e-4, 1e-6)
    assert traces(model) == 1


def test_open_lengths_broadcast_whichever_is_1(tmp_path):
    model = model_of("g (float[N,M] a, float[N,M] b) => (float[N,M] y) { y = Add(a, b) }")
    in_file = exported_twin(model, dict.fromkeys("ab", (range(5), range(1, 5))))
    pairs = [(3, 4), (3, 4)], [(1, 4), (3, 1)], [(3, 1), (1, 4)], [(0, 2), (1, 2)], [(1, 1), (1, 1)]
    for shapes in pairs:
        a, b = (np.random.default_rng(0).random(shape, np.float32) for shape in shapes)
        for each in (model, in_file):
            np.testing.assert_array_equal(each.run({"a": a, "b": b})["y"], a + b, strict=True)
    assert traces(model) == 2
    for each in (model, in_file):
        with pytest.raises(lite.LiteError, match="Add node.*do not broadcast"):
            each.run({"a": np.zeros((2, 3), "f4"), "b": np.zeros((3, 3), "f4")})


def test_a_branch_on_a_length_is_traced_once_for_each_way():
    model = model_of("""g (float[N] x) => (float[N] y) <int64 few = {4}> {
        n = Size(x) small = Less(n, few)
        y = If(small) <then_branch = a () => (float[N] p) { p = Neg(x) },
                       else_branch = b () => (float[N] q) { q = Add(x, x) }> }""")
    in_file = exported_twin(model, {"x": (range(100000),)})
    for n in (9, 2, 3, 0, 4, 99999):
        x = np.arange(n, dtype=np.float32)
        for each in (model, in_file):
            np.testing.assert_array_equal(each.run(x)["y"], -x if n < 4 else 2 * x)
    assert traces(model) == 2
    (check,) = (x for x in compiled_parts(model, x)[0].checks if x.reason == "branches")
    assert check.blamed.operator == "If"


def test_lengths_that_pass_through_floats_stay_open():
    text = """g (float[1,1,N] x) => (float[1,1,M] y) <float[3] scale = {1, 1, 0.7}> {
        shape = Shape(x) real = Cast<to=1>(shape) product = Mul(real, scale) low = Floor(product)
        sizes = Cast<to=7>(low) y = Resize(x, "", "", sizes) }"""
    model = model_of(text)
    for n, expected in ((3, 2), (10, 7), (33, 23)):
        assert model.run(np.zeros((1, 1, n), "f4"))["y"].shape == (1, 1, expected)
    assert traces(model) == 1


def test_a_model_that_refuses_a_shape_still_runs_the_next():
    model, path = lite.load(model_path("ppocr_v4_det")), model_path("ppocr_v4_det")
    good = random_feeds(model, (1, 3, 32, 64))
    model.run(good)
    with pytest.raises(lite.LiteError, match=r"Add node.*\(1, 96, 7, 7\).*do not broadcast"):
        model.run(random_feeds(model, (1, 3, 100, 100)))
    assert_close(model.run(good).popitem()[1], oracle(path).run(None, good)[0])
