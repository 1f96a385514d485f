"""The random operators: their distributions, and what a seed promises."""

import math
import pickle
import zlib

import numpy as np
import pytest
from onnx_models import fed, graph, loaded, model, node, one_node
from step_helpers import exported

import lite
from lite.core.native import check, create, ffi, lib
from lite.model import naive_twin
from lite.reference.random_steps import threefry

COUNT = 200_000
X = np.zeros(1003, "f4")


def noise(**attributes):
    return model([node("RandomNormalLike", "x", **attributes)], {"x": ["n"]})


def runs(loaded_model, lengths=(1003, 1003, 7, 1003)):
    return [loaded_model.run(X[:n])["y"].tobytes() for n in lengths]


def drawn(operator, *inputs, **attributes):
    proto, feeds = fed(operator, *inputs, **attributes)
    return exported(proto, seed=1).run(feeds)["y"]


def assert_distributed(values, cumulative):
    """By the test of Kolmogorov and Smirnov, and with no link between near or far neighbours."""
    shares = cumulative(np.sort(values.ravel()))
    assert abs(shares - (np.arange(COUNT) + 0.5) / COUNT).max() < 1.95 / math.sqrt(COUNT)
    for terms in (values.ravel(), abs(values - values.mean()).ravel()):
        for lag in (1, 16, 32):
            assert abs(np.corrcoef(terms[lag:], terms[:-lag])[0, 1]) < 4 / math.sqrt(COUNT)


def test_the_twin_gives_the_published_answers_of_threefry():
    for key, counter, expected in [
        (0, 0, (0x6B200159, 0x99BA4EFE)),
        (2**64 - 1, 2**64 - 1, (0x1CB996FC, 0xBB002BE7)),
        (0x03707344_13198A2E, 0x85A308D3_243F6A88, (0xC4923A9C, 0x483DF7A0)),
    ]:
        assert tuple(np.hstack(threefry(key, np.uint64([counter])))) == expected


def test_uniform():
    y = drawn("RandomUniform", shape=[2, COUNT // 2], low=-2.0, high=6.0, dtype=11)
    assert (y.shape, y.dtype) == ((2, COUNT // 2), "f8") and y.min() >= -2 and y.max() < 6
    assert_distributed(y, lambda x: (x + 2) / 8)
    assert drawn("RandomUniformLike", np.zeros((2, 3), "i8"), dtype=10).dtype == "f2"


def test_normal():
    y = drawn("RandomNormal", shape=[COUNT], mean=3.0, scale=2.0)
    assert_distributed(y, np.vectorize(lambda x: math.erfc((3 - x) / 2 / math.sqrt(2)) / 2))
    assert drawn("RandomNormalLike", np.zeros((), "f2")).dtype == "f2"


def test_bernoulli():
    chances = np.float32([0, 0.1, 0.5, 1])
    y = drawn("Bernoulli", np.tile(chances, (COUNT // 4, 1)), dtype=9)
    assert y.dtype == bool and not y[:, 0].any() and y[:, 3].all()
    np.testing.assert_allclose(y.mean(0), chances, 0, 0.01)


def test_multinomial():
    shares = np.float32([[0.1, 0, 0.6, 0.3, 0], [0, 0.25, 0.25, 0.25, 0.25]])
    with np.errstate(divide="ignore"):
        y = drawn("Multinomial", np.log(shares) + 200, sample_size=COUNT)
    found = np.array([np.bincount(row, minlength=5) for row in y]) / COUNT
    assert y.dtype == "i4" and not found[shares == 0].any()
    np.testing.assert_allclose(found, shares, 0, 0.005)


def test_dropout_in_training():
    x = np.arange(1, COUNT + 1, dtype="f4")
    proto = one_node("Dropout", x, np.float32(0.75), True, outputs="y mask")
    y, mask = exported(proto, seed=1).run(x).values()
    assert abs(mask.mean() - 0.25) < 0.005
    np.testing.assert_array_equal(y, x * mask * 4)


def test_a_seed_gives_one_sequence_of_different_runs():
    first = runs(loaded(noise(), seed=5))
    assert len({each[:28] for each in first}) == len(first)
    assert runs(pickle.loads(pickle.dumps(loaded(noise(), seed=5)))) == first
    assert not {*runs(loaded(noise(), seed=6))} & {*first}
    fixed = one_node("RandomNormalLike", X)
    assert runs(exported(fixed, seed=5), [1003, 1003]) == first[:2]
    naive = naive_twin(loaded(noise(), seed=5)).run(X)["y"]
    np.testing.assert_allclose(naive, np.frombuffer(first[0], "f4"), 0, 2e-6)


def test_every_instruction_set_and_thread_count_gives_the_same_bits(isa):
    proto = model([node("RandomNormal", [], shape=[COUNT + 5], mean=0.3, scale=0.7)])
    for threads in (1, 2):
        y = loaded(proto, ctx=lite.KernelContext(threads=threads), seed=0).run({})["y"]
        assert zlib.crc32(y.tobytes()) == 1218377328


def test_c_seeds_a_model_and_each_instance(tmp_path):
    loaded(one_node("RandomNormalLike", X)).save(path := tmp_path / "noise.lite")
    expected, ctx, y = runs(lite.load(path, seed=5), [X.size] * 2), lite.KernelContext(), X.copy()
    opened = create("lite_model", lib.lite_model_load, ctx._handle, bytes(path), ffi.NULL)
    instance = create("lite_instance", lib.lite_instance_create, opened)
    source = ffi.new("lite_input *", (ffi.from_buffer(X), X.nbytes))
    target = ffi.new("lite_output *", (ffi.from_buffer(y), y.nbytes))
    for runner, seed, run in [
        (opened, lib.lite_model_seed, lib.lite_model_run),
        *[(instance, lib.lite_instance_seed, lib.lite_instance_run)] * 2,
    ]:
        check(seed(runner, 5))
        for numbers in expected:
            check(run(runner, 0, source, 1, target, 1))
            assert y.tobytes() == numbers


def test_only_a_seed_makes_loads_alike():
    assert runs(loaded(noise())) != runs(loaded(noise()))
    own = runs(loaded(noise(seed=0.0)))
    assert own == runs(loaded(noise(seed=0.0))) and own[0] != own[1]
    assert own != runs(loaded(noise(seed=1.0))) and own != runs(loaded(noise(seed=0.0), seed=1))
    for bad in (-1, 2**64, 1.5):
        with pytest.raises(lite.LiteError, match="seed must be"):
            loaded(noise(), seed=bad)


@pytest.mark.parametrize("is_fed", [False, True])
def test_each_pass_of_a_loop_draws_afresh(is_fed):
    steps = [node("Identity", "going", "goes"), node("RandomUniform", [], "u", shape=[2], seed=3.0)]
    body = graph(steps, {"i": np.int64(0), "going": np.bool_(True)}, "goes u")
    count = {"count": np.int64(5)}
    proto = model(
        [node("Loop", ["count", ""], body=body)], *((count,) if is_fed else ((), "y", count))
    )
    looping = loaded(proto)
    assert len(np.unique([looping.run(count if is_fed else {})["y"] for _ in range(2)])) == 20


def test_a_random_number_may_decide_a_shape():
    nodes = [
        node("RandomUniform", [], "u", shape=[1], low=1.0, high=9.0),
        node("Cast", "u", "n", to=7),
        node("ConstantOfShape", "n"),
    ]
    sized = loaded(model(nodes, outputs="y n"), seed=0)
    results = [sized.run({}) for _ in range(12)]
    assert all(each["y"].size == each["n"] for each in results)
    assert len({each["y"].size for each in results}) > 2
