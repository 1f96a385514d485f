import itertools
from collections import Counter

import numpy as np
import pytest
from graph_fuzzing import Builder, random_model
from shared_data import assert_close, oracle

import lite
from lite.bench.model_plan import count_transposes
from lite.compiler.min_cut import source_side
from lite.compiler.views import Relocation
from lite.core.graph import Tensor
from lite.model import traced_run


@pytest.fixture
def compiled(tmp_path):
    """Checks a model against ONNX Runtime, and returns its one part."""

    def check(proto, feeds):
        (tmp_path / "m.onnx").write_bytes(proto.SerializeToString())
        results, log = traced_run(lite.load(tmp_path / "m.onnx"), feeds)
        expected = oracle(proto.SerializeToString()).run(None, feeds)
        for actual, wanted in zip(results.values(), expected, strict=True):
            assert_close(actual, wanted, 1e-4)
        (part,) = log.parts
        return part

    return check


@pytest.fixture
def b():
    return Builder(0)


def kinds(part):
    return [step.kind for step in part.plan.steps]


@pytest.mark.parametrize("first", range(0, 400, 50))
def test_random_graphs_match_onnx_runtime(compiled, first):
    for seed in range(first, first + 50):
        part = compiled(*random_model(seed))
        program = part.plan
        assert "host" not in part.kernels
        assert program.live_bytes <= program.arena_bytes <= 1.2 * program.live_bytes


def test_relocated_views_hold_the_same_elements():
    rng, moved = np.random.default_rng(0), 0
    values = np.arange(2 * 4 * 6 * 3, dtype="f4").reshape(2, 4, 6, 3)
    items = [slice(None), slice(None, None, -1), slice(1, None, 2), slice(1, 3), -1]
    shapes = [(2, 4, 6, 3), (8, 6, 1, 3), (2, 2, 2, 18), (2, 4, 2, 9), (3, 4, 4, 3)]
    for _ in range(500):
        order = rng.permutation(4).tolist()
        old = Tensor.constant(values)
        new = Tensor.constant(values.transpose(order)).transpose(*np.argsort(order))
        view = old.view(*shapes[rng.integers(5)])[tuple(items[i] for i in rng.integers(0, 5, 4))]
        if relocated := Relocation(old, new)(view):
            np.testing.assert_array_equal(relocated.value, view.value)
            moved += 1
    assert moved > 200


def test_the_cut_is_the_cheapest():
    rng = np.random.default_rng(0)
    for _ in range(50):
        costs = {tuple(rng.choice(8, 2, replace=False)): rng.integers(9) for _ in range(14)}

        def cost(side, costs=costs):
            return sum(cost for (a, b), cost in costs.items() if (a in side) != (b in side))

        sides = ({0, *rest} for n in range(7) for rest in itertools.combinations(range(2, 8), n))
        assert cost(source_side(costs, 0, 1)) == min(map(cost, sides))


def hard_swish(b, x):
    gate = b.op("Clip", b.op("Add", x, b.constant(3)), b.constant(0), b.constant(6))
    return b.op("Div", b.op("Mul", x, gate), b.constant(6))


def gelu(b, x):
    curve = b.op("Add", b.op("Erf", b.op("Div", x, b.constant(2**0.5))), b.constant(1))
    return b.op("Mul", b.op("Mul", x, curve), b.constant(0.5))


ACTIVATIONS = {
    "clamp": lambda b, x: b.op("Relu", x),
    "hard_swish": hard_swish,
    "gelu": gelu,
    "swish": lambda b, x: b.op("Mul", x, b.op("Sigmoid", x)),
    "leaky": lambda b, x: b.op("LeakyRelu", x, alpha=0.1),
}


@pytest.mark.parametrize("groups", [1, 8])
@pytest.mark.parametrize("residual", ["before", "after"])
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_a_convolution_takes_in_what_follows(compiled, b, activation, residual, groups):
    skip = b.pool(b.feed((1, 8, 6, 6)))
    x = b.batch_norm(b.conv(skip, 8, 3, groups))
    x = ACTIVATIONS[activation](b, b.op("Add", x, skip) if residual == "before" else x)
    x = b.op("Add", skip, x) if residual == "after" else x
    part = compiled(b.model([x]), b.feeds)
    assert kinds(part) == ["copy", "pool", "conv" if groups == 1 else "depthwise", "copy"]
    epilogue = part.plan.steps[2].params["epilogue"]
    assert (epilogue.activation, epilogue.residual) == (activation, residual)


@pytest.mark.parametrize("residual", ["before", "after"])
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_a_matmul_takes_in_what_follows(compiled, b, activation, residual):
    skip = b.feed((2, 5, 24))
    x = b.op("Add", b.op("Mul", b.op("MatMul", skip, b.normal(24, 24)), b.normal(24)), b.normal(24))
    x = ACTIVATIONS[activation](b, b.op("Add", x, skip) if residual == "before" else x)
    x = b.op("Add", skip, x) if residual == "after" else x
    (step,) = compiled(b.model([x]), b.feeds).plan.steps
    assert (step.kind, step.params["epilogue"].activation) == ("matmul", activation)
    assert step.views.keys() == {"result", "input", "weights", "bias", "scales", "residual"}


def test_spelled_out_layer_norm_and_gelu_are_one_step_each(compiled, b):
    x = b.feed((2, 5, 24))
    centred = b.op("Sub", x, b.op("ReduceMean", x, axes=[-1]))
    variance = b.op("ReduceMean", b.op("Pow", centred, b.constant(2)), axes=[-1])
    standard = b.op("Div", centred, b.op("Sqrt", b.op("Add", variance, b.constant(1e-5))))
    normal = b.op("Add", b.op("Mul", standard, b.normal(24)), b.normal(24))
    assert kinds(compiled(b.model([gelu(b, normal)]), b.feeds)) == ["layer_norm", "elementwise"]
    compiled(b.model([normal, centred, b.op("Add", x, variance)]), b.feeds)


def test_a_converters_transposes_cancel(compiled, b):
    x = b.feed((1, 6, 7, 8))
    for _ in range(3):
        x = b.transpose(b.conv(b.transpose(x, (0, 3, 1, 2)), 8, 3, 1), (0, 2, 3, 1))
        x = b.op("Tanh", b.op("Add", x, b.normal(8)))
    part = compiled(b.model([x]), b.feeds)
    assert kinds(part) == ["conv", "elementwise"] * 3
    assert count_transposes(part.plan.steps) == (6, 0)


def test_the_cut_beats_following_the_first_operand(compiled, b):
    """Transposing the convolution's result saves transposing two inputs and an output."""
    x = b.conv(b.feed((1, 3, 8, 8)), 16, 3, 1)
    for _ in range(2):
        x = b.op("Mul", x, b.feed((1, 16, 8, 8)))
    assert count_transposes(compiled(b.model([x]), b.feeds).plan.steps)[1] == 1


def test_halves_that_meet_again_are_never_copied(compiled, b):
    x = b.conv(b.feed((1, 3, 8, 8)), 16, 3, 1)
    first, second = (
        b.op("Slice", x, *(b.constant([n], "i8") for n in (at, at + 8, 1)), shape=(1, 8, 8, 8))
        for at in (0, 8)
    )
    for parts, copies in ((first, second), 0), ((second, first), 2):
        joined = b.op("Concat", *parts, b.conv(second, 8, 3, 1), shape=(1, 24, 8, 8), axis=1)
        part = compiled(b.model([b.transpose(b.conv(joined, 8, 1, 1), (0, 2, 3, 1))]), b.feeds)
        assert kinds(part).count("copy") == copies


def test_concat_and_split_share_memory(compiled, b):
    x = b.conv(b.feed((1, 3, 8, 8)), 16, 3, 1)
    half = b.op("Slice", x, *(b.constant([n], "i8") for n in (8, 16, 1)), shape=(1, 8, 8, 8))
    joined = b.op("Concat", x, b.conv(half, 8, 3, 1), b.pool(half), shape=(1, 32, 8, 8), axis=1)
    part = compiled(b.model([b.transpose(b.conv(joined, 8, 1, 1), (0, 2, 3, 1))]), b.feeds)
    assert Counter(kinds(part)) == {"conv": 3, "pool": 1}
    assert part.plan.arena_bytes == 32 * 8 * 8 * 4
