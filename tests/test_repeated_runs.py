"""Runs on feeds like the last ones, which C checks and starts by itself."""

import weakref

import numpy as np
import pytest
from onnx_models import loaded, model, node

import lite
from lite.compiler import direct_call

X = np.arange(6, dtype="f4").reshape(2, 3)


@pytest.fixture
def repeats(monkeypatch):
    """What became of each attempt."""
    outcomes, try_repeat = [], direct_call.try_repeat

    def watched(*arguments):
        outcomes.append(type(outcome := try_repeat(*arguments)))
        return outcome

    monkeypatch.setattr(direct_call, "try_repeat", watched)
    return outcomes


def warmed(net, feeds):
    for _ in range(10):
        net.run(feeds)
    return net


@pytest.mark.parametrize("is_exported", [False, True])
def test_only_like_feeds_are_taken(repeats, is_exported, tmp_path):
    nodes = [node("Sub", "a b", "y"), node("Less", "a b", "z")]
    net = loaded(model(nodes, {"a": ("n", 3), "b": ("n", 3)}, ["y", "z"]))
    if is_exported:
        net.save(tmp_path / "m.lite", dict.fromkeys("ab", (range(1, 5), 3)))
        net = lite.load(tmp_path / "m.lite")
    unlike = X[:1], np.asfortranarray(X), X.astype(">f4"), X[::-1]
    for a in X + 1, *unlike:
        warmed(net, {"a": X, "b": X})
        b = np.full(a.shape, 2, "f4")
        results = net.run({"b": b, "a": a})
        assert (repeats[-1] is dict) == all(a is not x for x in unlike)
        assert list(results) == ["y", "z"]
        assert np.array_equal(results["y"], a - b) and np.array_equal(results["z"], a < b)
        watched = weakref.ref(results["y"]), weakref.ref(b)
        del results, b
        assert repeats[-1] is not dict or [x() for x in watched] == [None, None]
    for wrong in X, {"a": X}, {"a": X, "c": X}, {"a": X, "b": X, "c": X}:
        with pytest.raises(lite.LiteError):
            warmed(net, {"a": X, "b": X}).run(wrong)


def test_results_may_change_their_shape(repeats):
    net = warmed(loaded(model([node("NonZero", "x", "y")], {"x": X}, ["y"])), X)
    for x in X, X - 1 > 2, X:
        assert np.array_equal(net.run(x.astype("f4"))["y"], np.nonzero(x))
    assert repeats[-2:] == [dict, tuple]
