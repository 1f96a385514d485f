"""Graphs and .lite files run in C's instances. Workspaces are shared where they may be."""

import weakref
from collections import deque
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from exported_models import classifier, weights
from flow_models import compiled_parts, model_of
from numpy.testing import assert_allclose, assert_array_equal
from onnx_models import loaded, run_oracle
from shared_data import assert_close

import lite
from lite import ops
from lite.core import executor
from lite.core.context import shared_loops

SHAPES = [(1, 3, 8, 8), (1, 3, 96, 64)]
AROUND_A_HOST_NODE = "g (float[N] x) => (float[1] y) { a = Neg(x) b = Unique(a) y = ReduceMax(b) }"


@pytest.fixture
def pool(monkeypatch):
    monkeypatch.setattr(executor, "_workspaces", idle := deque(maxlen=4))
    return idle


@pytest.fixture
def exported(tmp_path):
    loaded(classifier(64)).save(tmp_path / "m.lite", [{"x": shape} for shape in SHAPES])
    return tmp_path / "m.lite"


def test_one_workspace_serves_operators_and_the_pieces_between_host_nodes(pool):
    model = model_of(AROUND_A_HOST_NODE)
    for length in (100, 5000, 100):
        x = weights(length)
        assert_close(model.run(x)["y"], np.max(np.unique(-x), keepdims=True))
        assert_array_equal(ops.add(x, x, ctx=lite.KernelContext()), 2 * x)
    assert len(pool) == 1


def test_a_large_workspace_is_not_kept(pool, monkeypatch):
    monkeypatch.setattr(executor, "_MAX_SHARED_WORKSPACE_BYTES", 1 << 16)
    ops.conv2d(weights(*SHAPES[1]), weights(8, 3, 3, 3))
    assert not pool
    ops.conv2d(weights(*SHAPES[0]), weights(8, 3, 3, 3))
    assert len(pool) == 1


def test_a_file_shares_no_memory_with_other_models(exported, pool):
    lite.load(exported).run(weights(*SHAPES[0]))
    assert not pool


def test_host_steps_and_kernels_share_an_arena():
    model = model_of("""g (double[N] x) => (double[N] y) {
        a = ReduceSum(x) b = Exp(a) c = Concat<axis=0>(b, x) d = ReduceMax(c) y = Sin(d) }""")
    x = np.linspace(-1, 1.1, 7)
    kernels = compiled_parts(model, x)[0].kernels
    assert [name == "host" for name in kernels] == [False, True, False, False, True]
    assert_allclose(model.run(x)["y"], [np.sin(np.exp(x.sum()))], rtol=1e-12)


def test_threads_run_the_variants_of_a_file_at_once(exported):
    model, proto = lite.load(exported), classifier(64)
    feeds = [weights(*SHAPES[seed % 2], seed=seed) for seed in range(6)]
    expected = [run_oracle(proto, {"x": x})[0] for x in feeds]

    def work(number):
        for _ in range(20):
            assert_close(model.run(feeds[number])["y"], expected[number])

    with ThreadPoolExecutor(len(feeds)) as threads:
        list(threads.map(work, range(len(feeds))))


def test_an_instance_follows_its_context_to_more_threads(exported):
    ctx, x = lite.KernelContext(), weights(*SHAPES[1])
    model = lite.load(exported, ctx=ctx)
    alone = model.run(x)["y"]
    ctx.set_run_mode("NO_BIND", 3)
    assert_array_equal(model.run(x)["y"], alone)
    assert shared_loops(ctx) > 0


def test_cached_programs_do_not_keep_their_context():
    ctx = lite.KernelContext()
    ops.add(weights(4), weights(4), ctx=ctx)
    remains = weakref.ref(ctx)
    del ctx
    assert remains() is None
