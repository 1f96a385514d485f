"""Cuts, cache keys and folded constants: whatever ran before, a run must give its own result."""

import array
import gc
import os
import signal
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from flow_models import assert_like_oracle, compiled_parts, floats, model_of, parsed
from numpy.testing import assert_array_equal

import lite
from lite.compiler import session
from lite.compiler.nodes import Graph, Node, Port
from lite.compiler.rules import IDENTITY, Rule
from lite.model import Model, naive_twin
from lite.program.expressions import lazy

X = np.arange(12, dtype=np.float32)
DOUBLE = "g (float[N] x) => (float[N] y) { y = Add(x, x) }"
ON_HOST = Rule(lambda x: x + 1, on_host=True)
TWICE = Rule(lambda x: lazy(x) + x)
TWICE_BY_LENGTH = Rule(lambda x: lazy(x.fixed()) + x)


def chain(*rules):
    nodes = (Node(f"n{i}", "Op", rule, (f"v{i}",), (f"v{i + 1}",)) for i, rule in enumerate(rules))
    first, last = (Port(f"v{i}", None, X.dtype) for i in (0, len(rules)))
    return Model(Graph(tuple(nodes), (first,), (last,)))


def test_a_fed_shape_needs_no_second_trace():
    text = "g (float[12] x, int64[2] s) => (float[A,B] y) { t = Add(s, s) y = Reshape(x, t) }"
    x = np.arange(24, dtype=np.float32)
    feeds = [{"x": x, "s": np.array(s)} for s in ([1, 6], [3, 2], [1, 6])]
    model = assert_like_oracle(parsed(text.replace("12", "24")), *feeds)
    assert len(compiled_parts(model, feeds[1])) == 1
    assert model._session.part_count == 1


def test_a_shape_that_comes_from_data_cuts_the_model():
    text = """g (float[12] x, float[2] s) => (float[A,B] y, float[12] z) {
        z = Neg(x) t = Cast<to=7>(s) r = Reshape(z, t) y = Add(r, r) }"""
    feeds = [{"x": X, "s": floats(*s)} for s in ([3, 4], [3.5, 4.5], [2, 6])]
    model = assert_like_oracle(parsed(text), *feeds)
    assert len(compiled_parts(model, feeds[0])) == 2
    assert model._session.part_count == 2


def test_a_fed_integer_needs_one_trace_for_each_branch():
    model = model_of("""g (float[12] x, int64 n) => (float[12] y) <int64 half = {50}> {
        low = Less(n, half)
        y = If(low) <then_branch = a () => (float[12] p) { p = Neg(x) },
                     else_branch = b () => (float[12] q) { q = Identity(x) }> }""")
    for n in range(100):
        assert_array_equal(model.run({"x": X, "n": n})["y"], -X if n < 50 else X)
    assert model._session.part_count == 2


def test_a_fed_default_is_not_folded_for_other_runs():
    model = model_of("""g (float[1] x, float[1] d) => (float[1] y) <float[1] d = {2}> {
        e = Mul(d, d) s = SequenceConstruct(x) f = Neg(e) c = ConcatFromSequence<axis=0>(s)
        y = Sub(c, f) }""")
    for d, expected in ((3, 10), (None, 5), (4, 17), (None, 5)):
        feeds = {"x": floats(1)} | ({} if d is None else {"d": floats(d)})
        assert model.run(feeds)["y"] == expected


def test_constants_from_shapes_and_branches_are_not_kept_for_other_runs():
    text = """g (float[N] x, float s) => (int64[1] n, float z) <float zero = {0}> {
        shape = Shape(x) c = Less(s, zero)
        k = If(c) <then_branch = a () => (float p) { p = Constant<value_float=1.0>() },
                   else_branch = b () => (float q) { q = Constant<value_float=2.0>() }>
        n = Add(shape, shape) z = Neg(k) }"""
    cases = [(3, -1), (3, 1), (5, 1), (5, -1), (3, -1)]
    assert_like_oracle(parsed(text), *({"x": X[:n], "s": floats(s).reshape(())} for n, s in cases))


@pytest.mark.parametrize("cut", ["", "s = SequenceConstruct(x) n = SequenceLength(s)"])
@pytest.mark.parametrize("naive", [False, True])
def test_every_result_is_an_array_of_its_own(cut, naive):
    model = model_of(f"""g (float[2] x) => (float[2] a) <float[2] w = {{1, 2}}> {{
        a = Neg(x) {cut} b = Identity(a) c = Identity(x) d = Neg(w) }}""")
    model, x = naive_twin(model) if naive else model, floats(3, 4)
    expected = {"x": [3, 4], "w": [1, 2], "a": [-3, -4], "b": [-3, -4], "c": [3, 4], "d": [-1, -2]}
    for _ in range(2):
        results = model.run(x, [*expected, "a", *(["n"] if cut else [])])
        for name, values in expected.items():
            assert results[name].tolist() == values
            results[name][:] = 0
    assert x.tolist() == [3, 4]


def test_empty_and_strided_feeds():
    model = model_of(DOUBLE)
    for x in (X[:0], X[::-2], X[:6], np.frombuffer(b"\0" + X.tobytes(), np.float32, offset=1)):
        assert_array_equal(model.run(x)["y"], 2 * x, strict=True)


def test_repeated_runs_notice_every_change_of_the_feeds():
    model = model_of("""g (float[N] x, int64 n) => (float[M] y) <int64 zero = {0}> {
        low = Less(n, zero)
        y = If(low) <then_branch = a () => (float[M] p) { p = Neg(x) },
                     else_branch = b () => (float[M] q) { q = Add(x, x) }> }""")
    unaligned = np.frombuffer(b"\0" + X.tobytes(), np.float32, offset=1)
    others = X + 1, X[:5], X[::-1], unaligned, X.astype(">f4"), X.tolist(), memoryview(X)
    for x, n in [(x, 1) for x in others] + [(X, n) for n in (1, -1, np.array(1), np.array(-1))]:
        first, _, earlier = (model.run({"x": X, "n": 1})["y"] for _ in range(3))
        assert model._session.latest_call.try_run({"n": 1, "x": X})
        assert_array_equal(model.run({"x": x, "n": n})["y"], np.array(x) * (2 if n > 0 else -1))
        assert_array_equal([first, earlier], [2 * X, 2 * X])
    wrong = {"x": X.view("i4"), "n": 1}, {"x": X, "m": 1}, {"x": X, "n": 1, "m": 1}, {"x": X}, X
    for feeds in wrong:
        model.run({"x": X, "n": 1})
        with pytest.raises(lite.LiteError):
            model.run(feeds)


class Exporter:
    def __init__(self, x):
        self.__dlpack__, self.__dlpack_device__ = x.__dlpack__, x.__dlpack_device__


def test_feeds_from_other_libraries():
    model = model_of(DOUBLE)
    for x in (array.array("f", X[::2]), memoryview(X)[::2], Exporter(X[::2])):
        assert_array_equal(model.run(x)["y"], 2 * X[::2], strict=True)


@pytest.mark.parametrize(
    ("declared", "feeds", "message"),
    [
        ("N,3,8,W", {"image": X}, r"no input 'image'; its inputs are \['x'\]"),
        ("N,3,8,W", {}, "no value was fed for 'x'"),
        ("N,3,8,W", np.zeros((1, 3, 8, 8)), "'x' must have dtype float32, not float64"),
        ("N,3,8,W", X, r"'x' must have shape \[N, 3, 8, W\], not \[12\]$"),
        ("N,3,8,W", np.zeros((3, 8, 5), "f4"), "add a batch axis"),
        ("N,3,8,W", np.zeros((1, 8, 5, 3), "f4"), "NHWC given for NCHW.*lite.nhwc_to_nchw"),
        ("N,3,H,W", np.zeros((8, 5, 3), "f4"), "NHWC given for NCHW, so add a batch axis"),
        ("N,8,W,3", np.zeros((1, 3, 8, 5), "f4"), "NCHW given for NHWC"),
    ],
)
def test_wrong_feeds_say_what_was_expected(declared, feeds, message):
    with pytest.raises(lite.LiteError, match=message):
        model_of(DOUBLE.replace("N", declared)).run(feeds)


def test_what_no_program_holds_passes_through():
    model = model_of("""g (seq(float[N]) s, string[1] t, optional(float[N]) o)
        => (seq(float[N]) a, string[1] b, optional(float[N]) c) {
        a = Identity(s) b = Identity(t) c = Identity(o) }""")
    for optional in (None, X):
        a, b, c = model.run({"s": (X, X[:2]), "t": ["hi"], "o": optional}).values()
        assert [x.size for x in a] == [12, 2] and not np.shares_memory(a[0], X)
        assert b.tolist() == ["hi"]
        assert_array_equal(c, optional)
    with pytest.raises(lite.LiteError, match="Neg node.*must be a tensor"):
        model_of("g (seq(float[N]) s) => (float[N] y) { y = Neg(s) }").run({"s": [X]})


def test_the_cache_is_bounded(monkeypatch):
    monkeypatch.setattr(session, "MAX_PARTS", 3)
    model = chain(TWICE_BY_LENGTH, ON_HOST, *[TWICE] * 8)
    for n in range(1, 13):
        assert_array_equal(model.run(X[:n])["v10"], (2 * X[:n] + 1) * 256)
        assert model._session.part_count <= 6
    for n in range(11):
        model.run(X, [f"v{n}"])
        assert len(model._session._remainders) <= 6


def test_programs_of_old_shapes_are_freed(monkeypatch):
    monkeypatch.setattr(session, "MAX_PARTS", 3)
    model, programs = chain(TWICE_BY_LENGTH), weakref.WeakSet()
    for n in range(1, 13):
        programs.update(compiled_parts(model, X[:n])[0].native for _ in range(2))
    gc.collect()
    assert 0 < len(programs) <= 3


def test_many_cuts_stay_cached_and_take_linear_time():
    def calls_to_compile(cuts):
        model, events = chain(*[ON_HOST, IDENTITY] * cuts), []
        sys.setprofile(lambda *_: events.append(None))
        try:
            (result,) = model.run(X).values()
        finally:
            sys.setprofile(None)
        assert_array_equal(result, X + cuts)
        count = model._session.part_count
        model.run(X)
        assert model._session.part_count == count
        return len(events)

    assert calls_to_compile(400) < 4.2 * calls_to_compile(100)


def test_paths_meet_again_after_a_branch():
    branches = " ".join(
        f"""c{i} = Gather(flags, k{i}) d{i} = Less(zero, c{i})
        v{i + 1} = If(d{i}) <then_branch = a () => (float p) {{ p = Add(v{i}, one) }},
                             else_branch = b () => (float q) {{ q = Identity(v{i}) }}>"""
        for i in range(6)
    )
    indices = ", ".join(f"int64 k{i} = {{{i}}}" for i in range(6))
    model = model_of(f"""g (float v0, float[6] flags) => (float v6)
        <float zero = {{0}}, float one = {{1}}, {indices}> {{ {branches} }}""")
    for bits in range(64):
        flags = floats(*(bits >> i & 1 for i in range(6)))
        assert model.run({"v0": 0, "flags": flags})["v6"] == flags.sum()
    assert model._session.part_count == 13


def test_threads_race_compiles_and_fresh_starts(monkeypatch):
    monkeypatch.setattr(session, "MAX_PARTS", 4)
    model = model_of("""g (float[N] x, int64[1] end) => (float[M] y)
        <float[1] w = {3}, int64[1] start = {0}> {
        v = Neg(w) a = Slice(x, start, end) s = SequenceConstruct(a)
        b = ConcatFromSequence<axis=0>(s) y = Mul(b, v) }""")

    def work(seed):
        for n, end in np.random.default_rng(seed).integers(1, 5, (40, 2)):
            assert_array_equal(model.run({"x": X[:n], "end": [int(end)]})["y"], -3 * X[:n][:end])

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, range(4)))
    finally:
        sys.setswitchinterval(interval)


@pytest.mark.native_only
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_fork_during_a_compile_leaves_a_usable_model():
    compiling = threading.Event()

    def slowly(x):
        compiling.set()
        threading.Event().wait(0.1)
        return lazy(x) + x

    model = chain(Rule(slowly))
    thread = threading.Thread(target=model.run, args=[X])
    thread.start()
    compiling.wait()
    if not (child := os.fork()):
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(20)
            os._exit(model.run(X[:3])["v1"].tolist() != [0, 2, 4])
        finally:
            os._exit(2)
    thread.join()
    assert os.waitpid(child, 0)[1] == 0
