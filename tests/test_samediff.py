"""SameDiff's sample graphs, its control flow, and damaged files."""

import contextlib
import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
from flow_models import floats, is_one_c_program, stopped_by_ctrl_c
from numpy.testing import assert_allclose, assert_array_equal
from samediff_graphs import Writer
from shared_data import shared

import lite
from lite.formats.samediff.reader import from_bytes
from lite.model import Model, naive_twin, planned


def entry_and_feeds(number):
    entry, feeds = json.loads(shared("samediff/expected.json").read_text())[number], {}
    for name, spec in entry.get("feeds", {}).items():
        start, step = spec.get("arange", (spec.get("fill"), 0))
        values = spec.get("values") or start + step * np.arange(np.prod(spec["shape"]))
        feeds[name] = np.array(values, np.float32).reshape(spec["shape"])
    return entry, feeds


def assert_expected(actual, entry):
    expected = np.array(entry["values"], entry["dtype"]).reshape(entry["shape"])
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    assert_allclose(actual, expected, entry["rtol"], entry["atol"])


@pytest.mark.parametrize("number", range(28))
def test_samples_by_name_and_by_id(number, tmp_path):
    entry, feeds = entry_and_feeds(number)
    model, name = lite.load(shared(f"samediff/{entry['file']}")), entry["name"]
    pair, by_id = (
        f"{entry['node']}:{entry['index']}",
        {f"{i + 1}:0": x for i, x in enumerate(feeds.values())},
    )
    assert name in [port.name for port in model.outputs]
    for each in (model, naive_twin(model), pickle.loads(pickle.dumps(model))):
        assert_expected(each.run(feeds)[name], entry)
        assert_expected(each.run(by_id, [pair])[pair], entry)
    model.save(tmp_path / "graph.lite")
    exported = lite.load(tmp_path / "graph.lite")
    assert_expected(exported.run({x.name: feeds[x.name] for x in exported.inputs})[name], entry)


def test_a_feed_replaces_a_placeholders_stored_value():
    model = lite.load(shared("samediff/non2d_0A.fb"))
    assert model.run({"scalarA": 1, "4:0": 2})["output"].shape == (3, 8)
    assert model.run()["output"].shape == (9, 4)


@pytest.mark.parametrize("file", ["assertsomething.fb", "scalar_float32.fb"])
def test_a_failed_assertion_gives_its_node_and_message(file):
    data = shared(f"samediff/{file}").read_bytes()
    value = np.array(4 if file.startswith("assert") else 1, ">f4").tobytes()
    model = Model(from_bytes(data.replace(value, np.array(7, ">f4").tobytes(), 1)))
    with pytest.raises(lite.LiteError, match="AssertGuard/Assert'.* failed: Condition x == y did"):
        model.run(outputs=["Add"])


def test_an_assertion_runs_whenever_its_inputs_are_fed():
    w = Writer()
    w.node("positive", "Assert", w.node("c", "less", 0.0, w.placeholder("x"), gives=["?"]))
    w.node("y", "neg", w.placeholder("z"))
    model = w.model()
    assert model.run({"z": 2})["y"] == model.run({"x": 1, "z": 2})["y"] == -2
    with pytest.raises(lite.LiteError, match="Assert node 'positive'"):
        model.run({"x": -1, "z": 2})


def test_only_the_taken_branch_runs():
    w = Writer()
    no, yes = w.switch("s", w.placeholder("x"), w.placeholder("p", "?"))
    w.node("y", "merge", w.node("a", "reshape", no, [2, 2], ints=[]), w.node("b", "neg", yes))
    model = w.model()
    assert [port.name for port in model.outputs] == ["y"]
    for _ in range(2):
        assert model.run({"x": floats(1, 2, 3), "p": True})["y"].tolist() == [-1, -2, -3]
        assert model.run({"x": floats(1, 2, 3, 4), "p": False})["y"].tolist() == [[1, 2], [3, 4]]
    assert model.run({"x": floats(1), "p": True}, ["b"])["b"] == -1
    with pytest.raises(lite.LiteError, match="'a' has no value, as its branch is not taken"):
        model.run({"x": floats(1), "p": True}, ["a"])


def test_a_condition_on_a_shape_folds(tmp_path):
    w = Writer()
    size = w.node("n", "size", w.placeholder("x"), gives=["i8"])
    no, yes = w.switch("s", "x", w.node("few", "less", size, 3, gives=["?"]))
    w.node("y", "merge", w.node("a", "square", no), w.node("b", "neg", yes))
    model = w.model()
    assert is_one_c_program(model, floats(1, 2))
    model.save(tmp_path / "y.lite", [{"x": [2]}, {"x": [3]}])
    for each in (model, lite.load(tmp_path / "y.lite")):
        assert each.run(floats(1, 2))["y"].tolist() == [-1, -2]
        assert each.run(floats(1, 2, 3))["y"].tolist() == [1, 4, 9]


def test_a_spelled_out_softmax_is_one_step():
    w, x = Writer(), np.arange(12, dtype="f4").reshape(3, 4) / 4
    row = {"axes": [1], "bools": [1]}
    shifted = w.node("s", "subtract", "x", w.node("m", "reduce_max", w.placeholder("x"), **row))
    w.node("y", "divide", w.node("e", "exp", shifted), w.node("t", "reduce_sum", "e", **row))
    model = w.model()
    assert [step.kind for step in planned(model, {"x": x.shape}).steps] == ["softmax"]
    assert_allclose(model.run(x)["y"], np.exp(x) / np.exp(x).sum(1, keepdims=True), 1e-6)


def test_halves_are_widened_but_reach_branches_and_loops_as_they_are():
    w, half, x = Writer(), {"gives": ["f2"]}, np.float16([300, 500])
    squared = w.node("squared", "square", w.placeholder("x", "f2"), **half)  # past 65,504
    back = w.node("back", "sqrt", squared, **half)
    no, yes = w.switch("s", back, w.placeholder("p", "?"))
    w.node("merged", "merge", no, w.node("sum", "add", yes, back, **half), **half)
    _, doubled = w.loop(
        "loop",
        1,
        [0.0, back],
        lambda i, _: w.node("c", "less", i, 2.0, gives=["?"]),
        lambda i, y: (w.node("i", "add", i, 1.0), w.node("twice", "add", y, y, **half)),
    )
    model = w.model()
    for is_taken in (False, True):
        results = model.run({"x": x, "p": is_taken}, ["back", "merged", doubled])
        for actual, factor in zip(results.values(), (1, 1 + is_taken, 4), strict=True):
            assert_array_equal(actual, x * factor, strict=True)


def test_graphs_need_no_onnx():
    code = f"""import sys; sys.modules.update(onnx=None, google=None, ml_dtypes=None)
import lite; print(*lite.load({str(shared("samediff/avg_pooling3d.fb"))!r}).run())"""
    assert subprocess.check_output([sys.executable, "-c", code]).strip()


def collatz(w, start, limit=1e9):
    """Counts the steps to 1: a branch and an assertion inside a loop."""

    def body(n, steps):
        half = w.node("half", "div_scalar", n, scalar=2)
        is_even = w.node("even", "equals", w.node("floor", "floor", half), half, gives=["?"])
        w.node("bounded", "Assert", w.node("low", "less", n, limit, gives=["?"]))
        tripled = w.node("tripled", "multiply", w.switch("odd", n, is_even)[0], 3.0)
        sides = w.node("grown", "add", tripled, 1.0), w.switch("halved", half, is_even)[1]
        return w.node("n", "merge", *sides), w.node("steps", "add", steps, 1.0)

    return w.loop(
        "loop", 7, [start, 0.0], lambda n, _: w.node("c", "less", 1.0, n, gives=["?"]), body
    )


@pytest.mark.parametrize("is_fed", [False, True])
def test_branches_and_assertions_in_a_loop(is_fed):
    def run(limit, **settings):
        w = Writer()
        steps = collatz(w, w.placeholder("x") if is_fed else 7.0, limit)[1]
        return w.model(**settings).run({"x": 7} if is_fed else None)[steps]

    assert run(53.0) == run(53.0, max_iterations=16) == 16
    with pytest.raises(lite.LiteError, match="Assert node 'bounded'"):
        run(52.0)
    with pytest.raises(lite.LiteError, match="'loop/cond'.*after 15 iterations.*max_iterations"):
        run(53.0, max_iterations=15)


def test_a_loop_in_a_branch():
    w = Writer()
    no, yes = w.switch("s", w.placeholder("x"), w.placeholder("p", "?"))
    w.node("y", "merge", no, collatz(w, yes)[1])
    model = w.model()
    assert [model.run({"x": 27, "p": p}, ["y"])["y"] for p in (True, False, True)] == [111, 27, 111]


@pytest.mark.native_only
def test_ctrl_c_stops_a_loop():
    model = lite.load(shared("samediff/simplewhile_1.fb"), max_iterations=sys.maxsize)
    feeds = {"input_0": np.full((2, 2), -1e30, np.float32), "input_1": 1}
    with stopped_by_ctrl_c():
        model.run(feeds)
    entry, feeds = entry_and_feeds(19)
    assert_expected(model.run(feeds)["output"], entry)


def test_tensor_arrays_in_a_loop():
    w = Writer()
    x, count = w.placeholder("x"), w.placeholder("count", "i8")
    for name in ("source", "sums"):
        w.node(name, "tensorarrayv3", 1, gives=["?", "f4"])
    rows = w.node("rows", "range", 0, count, 1, gives=["i8"])
    filled = w.node("filled", "tensorarrayscatterv3", "source", rows, x, "source:1")
    for name in ("source", "sums", filled, count):
        w.node(f"inner/{name}", "enter", name, ints=[1])

    def body(i, total, flow):
        item = w.node("item", "tensorarrayreadv3", "inner/source", i, "inner/filled")
        total = w.node("total", "add", total, item)
        flow = w.node("flow", "tensorarraywritev3", "inner/sums", i, total, flow)
        return w.node("i", "add", i, 1, gives=["i8"]), total, flow

    def condition(i, *_):
        return w.node("c", "less", i, "inner/count", gives=["?"])

    flow = w.loop("loop", 1, [0, 0.0, "sums:1"], condition, body)[2]
    w.node("stacked", "tensorarraygatherv3", "sums", rows, flow)
    w.node("joined", "tensorarrayconcatv3", "sums", flow, gives=["f4", "i8"])
    w.node("size", "tensorarraysizev3", "sums", flow, gives=["i4"])
    w.node("beyond", "tensorarrayreadv3", "sums", count, flow)
    model = w.model()
    for n in (20, 3):
        feeds = {"x": np.arange(2 * n, dtype="f4").reshape(n, 2), "count": n}
        results = model.run(feeds, ["stacked", "joined", "joined:1", "size"])
        assert_array_equal(results["stacked"], feeds["x"].cumsum(0), strict=True)
        assert_array_equal(results["joined"], results["stacked"].ravel(), strict=True)
        assert results["joined:1"].tolist() == [2] * n
        assert_array_equal(results["size"], np.array(n, "i4"), strict=True)
    with pytest.raises(lite.LiteError, match="'beyond'.*item 3 was not written"):
        model.run(feeds)


@pytest.mark.parametrize("dtype", ["<f4", ">f4"])
@pytest.mark.parametrize("order", "CF")
def test_stored_tensors_in_every_order(dtype, order):
    w, x = Writer(), np.arange(24).reshape(2, 3, 4)
    w.node("y", "identity", x.astype(dtype, order))
    assert_array_equal(w.model().run()["y"], x.astype("f4"), strict=True)


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([("a", "svd", 1.0), ("b", "cholesky", "a")], "unsupported operators: cholesky, svd"),
        ([("a", "neg", "b"), ("b", "neg", "a")], "cycle"),
        ([("a", "neg", "nowhere")], "nothing has the id"),
        ([("a", "neg", 1.0), ("a", "neg", 2.0)], "two variables"),
        ([("a", "exit", 1.0)], "in no loop"),
        ([("a", "switch", 1.0)], "switch node 'a'.*predicate"),
        ([("a", "merge", 1.0, "b"), ("b", "next_iteration", "a")], "never enters"),
        (
            [("t", "tensorarrayv3", 1)]
            + [(name, "tensorarraywritev3", "t", 0, 1.0, "t") for name in "ab"],
            "must form a chain",
        ),
    ],
)
def test_graphs_that_are_refused_at_load(nodes, message):
    w = Writer()
    for node in nodes:
        w.node(*node)
    with pytest.raises(lite.LiteError, match=message):
        w.model()


@pytest.mark.parametrize("data", [b"", b"SDNB" + bytes(99), b"not a graph\n" * 9, bytes(99)])
def test_other_files_are_refused(data, tmp_path):
    (tmp_path / "other.fb").write_bytes(data)
    with pytest.raises(lite.LiteError, match="other.fb"):
        lite.load(tmp_path / "other.fb")


def damaged(data, rng):
    if rng.random() < 0.1:
        return data[: rng.integers(len(data))]
    copy = np.frombuffer(data, np.uint8).copy()
    used = np.flatnonzero(copy)  # most other bytes are padding
    for place in rng.choice(used, rng.integers(1, 4)) + rng.choice([0, 0, 0, -1, 1, 3]):
        place %= copy.size
        copy[place] = rng.choice(
            [0, 255, 128, rng.integers(256), copy[place] ^ 1, rng.integers(30)]
        )
    return copy.tobytes()


def survivors_of_damage(seed, rounds):
    """Any error but a LiteError escapes."""
    rng, survivors = np.random.default_rng(seed), 0
    for number in range(28):
        entry, feeds = entry_and_feeds(number)
        data = shared(f"samediff/{entry['file']}").read_bytes()
        for _ in range(rounds):
            with contextlib.suppress(lite.LiteError):
                Model(from_bytes(damaged(data, rng)), max_iterations=20).run(feeds)
                survivors += 1
    return survivors


def test_damaged_files_run_or_are_refused():
    assert 0 < survivors_of_damage(seed=0, rounds=15) < 28 * 15
