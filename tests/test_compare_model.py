"""lite compare --model, and that it fails when it should."""

from collections import Counter

import numpy as np
import pytest
from onnx_models import model, node, saved
from shared_data import INPUT_SHAPES, model_path, random_feeds

import lite
from lite.bench.model_plan import plan_of
from lite.compiler.passes import optimise
from lite.verify.outputs import judge

RNG = np.random.default_rng(0)
CHAIN = model(
    [
        each
        for i, (x, y) in enumerate(["xa", "ab", "by"])
        for each in (
            node("Conv", [x, "w"], [f"sum{i}"], name=f"conv{i}", pads=[1] * 4),
            node("LeakyRelu", [f"sum{i}"], [y], name=f"leaky{i}", alpha=0.25),
        )
    ],
    {"x": [1, 8, 6, 6]},
    "y",
    {"w": RNG.standard_normal((8, 8, 3, 3), "f4")},
)


@pytest.fixture
def chain(tmp_path):
    return saved(CHAIN, tmp_path / "chain.onnx")


def plant_fault(monkeypatch, when=lambda outputs: True):
    """Spoils the second activation where it is fused, and leaves it right where it stands alone."""

    def spoiled(flow, precision):
        optimise(flow, precision)
        for step in flow.steps():
            is_fused = [each.name for each in step.nodes][:2] == ["conv1", "leaky1"]
            if is_fused and step.kind == "conv" and when(flow.outputs):
                step.params["epilogue"] = step.params["epilogue"]._replace(a=0.26)

    monkeypatch.setattr("lite.compiler.session.optimise", spoiled)


def test_a_sound_model_passes(cli, chain):
    report = cli("compare", f"--model={chain}", "--threads=2", "--json").json()
    assert (report["passed"], report["first_difference"]) == (True, None)
    assert [layer["operators"] for layer in report["layers"]] == [["Conv", "LeakyRelu"]] * 3
    assert 0 < report["outputs"]["y"]["error"] < 1e-5
    assert cli("compare", f"--model={chain}", "--max_error=0").status == 1


def test_a_fault_in_a_fused_step_is_named_and_not_its_consequences(cli, chain, monkeypatch):
    plant_fault(monkeypatch)
    report = cli("compare", f"--model={chain}", "--json").json(status=1)
    assert report["first_difference"]["nodes"] == ["conv1", "leaky1"]
    assert [layer["agreement"]["passed"] for layer in report["layers"]] == [True, False, True]
    assert "differs is Conv 'conv1', LeakyRelu 'leaky1'" in cli("compare", f"--model={chain}").out


def test_a_fault_that_hides_while_every_layer_is_fetched(cli, chain, monkeypatch):
    plant_fault(monkeypatch, when=lambda outputs: len(outputs) == 1)
    report = cli("compare", f"--model={chain}", "--json").json(status=1)
    assert report["first_difference"]["tensor"] == "b"


def test_an_exported_model_is_compared_with_its_source(cli, chain, tmp_path, monkeypatch):
    lite.load(chain).save(good := tmp_path / "good.lite")
    with monkeypatch.context() as patches:
        plant_fault(patches)
        lite.load(chain).save(bad := tmp_path / "bad.lite")
    assert cli("compare", f"--model={good}", f"--source={chain}").status == 0
    assert cli("compare", f"--model={bad}", f"--source={chain}").status == 1
    cli("compare", f"--model={good}").assert_refused("name its model with --source")


def test_the_layers_of_a_real_model_run_the_same_products(cli):
    path, shape = model_path("ppocr_cls"), INPUT_SHAPES["ppocr_cls"]
    flag = f"--input_shape={','.join(map(str, shape))}"
    layers = cli("compare", f"--model={path}", flag, "--json").json()["layers"]
    graph = lite.load(path)
    feeds = random_feeds(graph, shape)
    whole, fetched = (
        Counter((step.kernel, step.nodes) for step in plan.steps if step.operations)
        for plan in (plan_of(graph, feeds), plan_of(graph, feeds, [x["tensor"] for x in layers]))
    )
    assert whole == fetched
    assert len(layers) > whole.total() > 50


ONES = np.ones(1_000_000, "f4")


@pytest.mark.parametrize(
    ("reference", "actual", "passed"),
    [
        (ONES, ONES * 1.0005, True),
        (ONES, ONES * 1.002, False),
        (ONES, np.r_[ONES[1:], np.float32(1.5)], False),
        (np.array([np.nan, np.inf, 1]), np.array([np.nan, np.inf, 1]), True),
        (np.array([np.inf, 1]), np.array([np.inf, 2]), False),
        (np.array([1.0]), np.array([np.nan]), False),
        (np.array([1e300]), np.array([2e300]), False),
        (np.array([0], "u1"), np.array([255], "u1"), False),
        (ONES[:0], ONES[:0], True),
        (ONES[:2], ONES[:3], False),
        ([ONES[:2], ONES[:1]], [ONES[:2], -ONES[:1]], False),
        (np.array(["a"], object), np.array(["b"], object), False),
        (None, None, True),
    ],
)
def test_judging_a_tensor(reference, actual, passed):
    assert judge(reference, actual).passed is passed
