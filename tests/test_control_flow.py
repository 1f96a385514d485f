"""If, Loop, Scan and sequences, beside ONNX Runtime."""

import numpy as np
import pytest
from flow_models import (
    assert_like_oracle,
    compiled_parts,
    floats,
    is_one_c_program,
    model_of,
    parsed,
    stopped_by_ctrl_c,
)

import lite
from lite.compiler import tracer

X = np.random.default_rng(0).standard_normal((4, 3), np.float32)

LOOP = """g (float[N,3] x, float[3] s {inputs}) => (float[3] last, float[K,3] all)
    <float[3,3] w = {{1, 0, 2, 0, 1, 0, -1, 0, 1}} {constants}> {{
    scale = Neg(s)
    last, all = Loop(n, "", s) <body = b (int64 i, bool c, float[3] v)
        => (bool d, float[3] u, float[3] o) {{
        d = Identity(c) row = Gather(x, i) p = MatMul(v, w) u = Add(p, row)
        o = Mul(u, scale) }}> }}"""
ENDLESS = """g (float x) => (float y) <bool go = {1}> {
    y = Loop("", go, x) <body = b (int64 i, bool c, float v) => (bool d, float u) {
        d = Identity(c) u = Neg(v) }> }"""


@pytest.fixture(params=["unrolled", "on the host"])
def unrolls(request, monkeypatch):
    if request.param == "on the host":
        monkeypatch.setattr(tracer, "MAX_UNROLLED_NODES", 0)
    return request.param == "unrolled"


def test_a_branch_that_is_not_taken_does_not_run():
    model = model_of("""g (float[4,3] x, bool c) => (float[4,3] y) <int64[1] bad = {5}> {
        y = If(c) <then_branch = a () => (float[4,3] p) { p = Neg(x) },
                   else_branch = b () => (float[4,3] q) { q = Reshape(x, bad) }> }""")
    assert np.array_equal(model.run({"x": X, "c": True})["y"], -X)
    with pytest.raises(lite.LiteError, match="Reshape node"):
        model.run({"x": X, "c": False})


def test_a_condition_from_shapes_is_folded():
    text = """g (float[N,3] x) => (float[N,3] y) <int64[1] two = {2}> {
        n = Shape<end=1>(x) few = Less(n, two) e = Exp(x)
        z = If(few) <then_branch = a () => (float[N,3] p) { p = Neg(x) },
                     else_branch = b () => (float[N,3] q) { q = Mul(e, x) }>
        y = Add(z, x) }"""
    model = assert_like_oracle(parsed(text), {"x": X}, {"x": X[:1]})
    assert is_one_c_program(model, X) and is_one_c_program(model, X[:1])


def test_nested_branches_read_every_outer_scope():
    text = """g (float[1] x, float[1] t) => (float[1] y, float[1] z) {
        e = Exp(x) c = Less(x, t)
        k, z = If(c) <then_branch = a () => (float[1] p, float[1] r) {
            m = Neg(e) d = Less(m, x) r = Add(m, t)
            p = If(d) <then_branch = aa () => (float[1] u) { u = Mul(m, t) },
                       else_branch = ab () => (float[1] u) { u = Sub(e, x) }> },
          else_branch = b () => (float[1] p, float[1] r) { p = Identity(e) r = Identity(t) }>
        y = Add(k, e) }"""
    cases = [(1, 2), (-3, 2), (3, 2), (-2, 5), (1, 2)]
    assert_like_oracle(parsed(text), *({"x": floats(x), "t": floats(t)} for x, t in cases))


def test_a_loop_with_a_fed_trip_count_needs_no_trace_for_other_counts():
    text = LOOP.format(inputs=", int64 n", constants="")
    feeds = [{"x": X, "s": X[0], "n": np.array(n)} for n in (4, 1, 0, 3)]
    model = assert_like_oracle(parsed(text), *feeds[::2])
    count = model._session.part_count
    assert all(len(model.run(each)["all"]) == each["n"] for each in feeds)
    assert model._session.part_count == count


def test_a_loop_with_a_constant_trip_count(unrolls):
    text, feeds = LOOP.format(inputs="", constants=", int64 n = {4}"), {"x": X, "s": X[0]}
    model = assert_like_oracle(parsed(text), feeds, {"x": -X, "s": X[1]})
    assert is_one_c_program(model, feeds) == unrolls


def test_nested_loops_that_end_by_their_data_and_grow(unrolls):
    text = """g (float[1] x, float[1] limit) => (float[N] y) <bool go = {1}, int64 n = {3}> {
        y, z = Loop(n, go, x, limit) <body = b (int64 i, bool c, float[M] v, float[1] l)
            => (bool d, float[K] u, float[1] m) {
            d = Identity(c) m = Add(l, l)
            grown = Loop("", go, x) <body = bb (int64 j, bool e, float[1] a)
                => (bool[1] f, float[1] b) { b = Add(a, x) f = Less(b, l) }>
            u = Concat<axis=0>(v, grown) }> }"""
    assert_like_oracle(parsed(text), *({"x": floats(x), "limit": floats(5)} for x in (2, 0.75)))


def test_a_loop_stops_at_the_iteration_limit(unrolls):
    with pytest.raises(lite.LiteError, match="Loop node 'y'.* 20 iterations.*max_iterations"):
        model_of(ENDLESS, max_iterations=20).run({"x": 1})
    text = LOOP.format(inputs="", constants=", int64 n = {4}")
    assert model_of(text, max_iterations=4).run({"x": X, "s": X[0]})["all"].shape == (4, 3)


def test_ctrl_c_stops_a_loop():
    model = model_of(ENDLESS, max_iterations=10**15)
    with stopped_by_ctrl_c():
        model.run({"x": 1})


def test_scan_axes_and_directions(unrolls):
    text = """g (float[4] s, float[4,T] x, float[T,4] z)
        => (float[4] last, float[4,T] a, float[T,4] b) {
        last, a, b = Scan(s, x, z) <num_scan_inputs=2, scan_input_axes=[-1, 0],
            scan_input_directions=[0, 1], scan_output_axes=[1, 0], scan_output_directions=[1, 0],
            body = b (float[4] v, float[4] p, float[4] q) => (float[4] u, float[4] m, float[4] n) {
                m = Mul(v, p) u = Add(m, q) n = Sub(u, s) }> }"""
    feeds = {"s": X[:, 0], "x": X, "z": X.T * 2}
    fixed = assert_like_oracle(parsed(text.replace("T", "3")), feeds)
    assert is_one_c_program(fixed, feeds) == unrolls
    assert_like_oracle(parsed(text), feeds, {"s": X[:, 0], "x": X[:, :1], "z": X.T[:1]})


@pytest.mark.parametrize("direction", [0, 1])
def test_scan_of_opset_8_takes_lengths(direction):
    text = f"""g (int64[2] n, float[2,2] s, float[2,3,2] x) => (float[2,2] last, float[2,3,2] y) {{
        last, y = Scan(n, s, x) <num_scan_inputs=1, directions=[{direction}],
            body = b (float[2] v, float[2] p) => (float[2] u, float[2] o) {{
                u = Add(v, p) o = Neg(u) }}> }}"""
    assert_like_oracle(
        parsed(text, 8), {"n": np.array([3, 2]), "s": X[:2, :2], "x": X.reshape(2, 3, 2)}
    )


def test_sequences():
    text = """g (float[4,3] x, int64 p)
        => (seq(float[A,3]) s, float[B,3] y, float[C,3] z, int64 n) <int64 three = {3}> {
        a = SplitToSequence(x, three) e = Neg(x)
        b = SequenceInsert(a, e, p) c = SequenceInsert(b, x)
        s = SequenceErase(c, p) y = ConcatFromSequence<axis=0>(b) z = SequenceAt(b, p)
        n = SequenceLength(s) }"""
    model = assert_like_oracle(parsed(text), *({"x": X, "p": np.array(p)} for p in (0, 2, -1, -2)))
    with pytest.raises(lite.LiteError, match="SequenceInsert.*2 items have no position 3"):
        model.run({"x": X, "p": 3})


def test_a_loop_builds_a_sequence():
    text = """g (float[4,3] x) => (float[3,4] y) <int64 n = {4}> {
        e = SequenceEmpty()
        s = Loop(n, "", e) <body = b (int64 i, bool c, seq(float[3]) v)
            => (bool d, seq(float[3]) u) {
            d = Identity(c) row = Gather(x, i) u = SequenceInsert(v, row) }>
        y = ConcatFromSequence<axis=1, new_axis=1>(s) }"""
    model = assert_like_oracle(parsed(text), {"x": X}, {"x": -X})
    on_host = {part.host_node.operator for part in compiled_parts(model, X) if part.host_node}
    assert on_host == {"SequenceInsert", "ConcatFromSequence"}
