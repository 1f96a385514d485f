import shutil

import numpy as np
import onnx
import pytest
from exported_models import classifier, many_kinds, weights
from helpers import PHOTO
from onnx_models import model, node, one_node, run_oracle, saved
from shared_data import INPUT_SHAPES, assert_close, model_path, oracle, random_feeds, shared

import lite
from lite.bench.model_plan import plan_of

X = np.random.default_rng(0).random((9, 1, 3, 8, 8), np.float32)


@pytest.fixture(autouse=True)
def in_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    saved(classifier(), tmp_path / "m.onnx")


def kinds_of(feeds):
    return [step.kind for step in plan_of(lite.load("q.onnx"), feeds).steps]


def check_result(source, feeds, loss):
    """It is valid ONNX, lite and ONNX Runtime agree on it, and it is close to its source."""
    onnx.checker.check_model("q.onnx")
    results = lite.load("q.onnx").run(feeds).values()
    others = (oracle(path).run(None, feeds) for path in ("q.onnx", source))
    for actual, theirs, exact in zip(results, *others, strict=True):
        assert_close(actual, theirs, loss)
        assert_close(actual, exact, loss)


def test_resnet18_from_photos(cli):
    pixels = "--mean=0.485,0.456,0.406", "--std=0.229,0.224,0.225", "--fit=crop"
    flags = f"--samples={shared('photos')}", "--output=q.onnx", *pixels, "--json"
    report = cli("quantize", model_path("resnet18"), *flags).json()
    assert report["samples"] == 5 and report["int8_bytes"] < 0.26 * report["float_bytes"]
    losses = list(report["layer_errors"].values())
    assert len(losses) == 21 and losses == sorted(losses, reverse=True)
    assert 0 < losses[0] < report["output_errors"]["logits"] < 0.03
    ran = cli("run", "q.onnx", f"--input={PHOTO}", *pixels, "--json").json()
    assert ran["outputs"][0]["top"][0][0]["class"] == 285
    kinds = kinds_of({"input": np.zeros(INPUT_SHAPES["resnet18"], "f4")})
    assert set(kinds) - {"copy"} == {"quantize", "qconv", "qadd", "qpool"}
    assert kinds.count("quantize") == 1


@pytest.mark.parametrize("name", ["ultraface_rfb320", "ppocr_cls", "fastestdet"])
def test_old_opsets_and_spelled_out_layers(name):
    feeds = random_feeds(lite.load(model_path(name)), INPUT_SHAPES[name])
    lite.quantize(model_path(name), [feeds], "q.onnx")
    check_result(model_path(name), feeds, 0.15)
    assert not {"conv", "depthwise", "host"} & {*kinds_of(feeds)}


def test_a_model_with_many_kinds_of_node(tmp_path):
    proto = many_kinds()
    del proto.graph.output[1:]
    proto.graph.output[0].CopyFrom(onnx.shape_inference.infer_shapes(proto).graph.output[0])
    lite.quantize(saved(proto, tmp_path / "m.onnx"), list(X), "q.onnx")
    actual = lite.load("q.onnx").run(X[0])["image"]
    assert_close(actual, run_oracle(proto, {"x": X[0]})[0], 0.05)


def test_the_report_finds_the_layer_that_keep_float_then_spares(tmp_path):
    """One huge weight on a dead input coarsens the second layer's others."""
    first, second = weights(8, 3, 1, 1), weights(8, 8, 1, 1)
    first[0], second[:, 0] = 0, 60
    nodes = [node("Conv", "x a", "t"), node("Conv", "t b", "u", name="weak"), node("Conv", "u c")]
    constants = {"a": first, "b": second, "c": weights(4, 8, 1, 1)}
    source = saved(model(nodes, {"x": X[0]}, {"y": (1, 4, 8, 8)}, constants), tmp_path / "m.onnx")
    before = lite.quantize(source, list(X), "q.onnx")
    assert next(iter(before.layer_errors)) == "weak"
    for name in ("weak", "u"):
        after = lite.quantize(source, list(X), "q.onnx", keep_float=[name])
        assert after.layer_errors.keys() == {"t", "y"}
        assert after.output_errors["y"] < before.output_errors["y"] / 5
        assert kinds_of({"x": X[0]}).count("conv") == 1
    check_result(source, {"x": X[0]}, 0.05)


def test_dead_channels_and_large_biases(tmp_path):
    w, bias = weights(4, 3, 3, 3), np.float32([0, 3, -3, 0.1])
    w[0], w[1], w[2] = 0, 0, 1e-25
    proto = one_node("Conv", X[0], w, bias)
    proto = onnx.shape_inference.infer_shapes(proto)
    lite.quantize(source := saved(proto, tmp_path / "m.onnx"), list(X), "q.onnx")
    check_result(source, {"x": X[0]}, 0.01)


def test_a_folder_as_users_fill_it(cli, tmp_path):
    (folder := tmp_path / "samples" / "cats").mkdir(parents=True)
    shutil.copy(PHOTO, folder / "CAT.PNG")
    np.save(folder / "doubles.npy", X[0].astype("f8"))
    np.savez(folder / "named.npz", x=X[1])
    np.savez(folder / "unnamed.npz", X[2])
    for name in ("labels.txt", "._CAT.PNG", "paper.pdf"):
        (folder / name).write_text("no sample")
    ran = cli("quantize", "m.onnx", "--samples=samples", "--output=q.onnx", "--resize=16,16")
    assert ran.status == 0 and "on 4 samples" in ran.out and "stem" in ran.out
    assert "Finding ranges" in ran.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["m.onnx", "--samples="], "needs --samples"),
        (["m.onnx", "--samples=nowhere"], "no such file or folder"),
        (["m.onnx", "--samples=empty"], "holds no photos"),
        (["m.onnx", "--samples=flat.npy"], "sample flat.npy: "),
        (["m.onnx", f"--samples={PHOTO}", "--resize=1,1"], "cannot run sample"),
        (["m.onnx", "--samples=nan.npy"], "sample nan.npy makes 'x' infinite or NaN"),
        (["m.onnx", "--keep_float=stem,typo"], "no node or tensor named ['typo']"),
        (["m.onnx", "--keep_float=stem,head"], "no Conv, Gemm or MatMul"),
        (["m.onnx", "--output=m.onnx"], "would replace"),
        (["m.onnx", "--output=nowhere/q.onnx"], "no such folder"),
        (["old.onnx"], "already quantised"),
        (["m.lite"], "only ONNX"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(cli, arguments, message, tmp_path):
    (tmp_path / "empty").mkdir()
    for name, x in {"x": X[0], "flat": X[0].ravel(), "nan": X[0] * np.nan}.items():
        np.save(name, x)
    lite.quantize("m.onnx", X[0], "old.onnx")
    lite.load("m.onnx").save("m.lite", {"x": X[0].shape})
    cli("quantize", "--samples=x.npy", "--output=q.onnx", *arguments).assert_refused(message)
    assert not (tmp_path / "q.onnx").exists()
