import shutil
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from exported_models import classifier, many_kinds, weights
from helpers import PHOTO, run_python
from onnx_models import model, node, one_node, run_oracle, saved
from shared_data import INPUT_SHAPES, assert_close, model_path, oracle, random_feeds, shared

import lite
from lite.bench.model_plan import plan_of
from lite.quantization.report import Baseline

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
def test_old_opsets_and_spelled_out_layers(name, monkeypatch):
    monkeypatch.setattr(Baseline, "try_layers", lambda *arguments: None)  # a trace for each layer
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
    assert "Finding ranges" in ran.err and "labels.txt" in ran.out and "._CAT" not in ran.out


def test_linked_folders_are_read_once(tmp_path):
    for name in ("samples", "elsewhere", "sibling"):
        Path(name).mkdir()
        np.save(f"{name}/x.npy", X[0])
    shutil.copy(PHOTO, "elsewhere/downloaded")
    links = {"samples/a": "elsewhere", "samples/b": "elsewhere", "samples/up": "."}
    for link, target in (links | {"elsewhere/back": "samples"}).items():
        Path(link).symlink_to(tmp_path / target)
    assert lite.quantize("m.onnx", "samples", "q.onnx").samples == 3


@pytest.mark.parametrize(
    ("suffix", "count", "contents", "message"),
    [
        (".HEIC", 30, b"\0\0\0\x18ftypheic\0\0\0\0mif1heic", "is a HEIC photo"),
        (".jxl", 1, b"\xff\x0a", "0.jxl"),
        (".npy", 1, b"", "0.npy"),
        (".bin", 30, bytes(64), "the 30 .bin files"),
        (".png", 1, None, "leads nowhere"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_no_sample_is_skipped(cli, suffix, count, contents, message):
    Path("samples").mkdir()
    shutil.copy(PHOTO, "samples/cat.png")
    for file in (Path(f"samples/{number}{suffix}") for number in range(count)):
        file.symlink_to("gone") if contents is None else file.write_bytes(contents)
    cli("quantize", "m.onnx", "--samples=samples", "--output=q.onnx").assert_refused(message)


def test_weights_in_a_cache_of_links_are_read_and_never_replaced(tmp_path):
    blobs, snapshot = tmp_path / "cache/blobs", tmp_path / "cache/snapshots/main"
    for folder in (blobs, snapshot):
        folder.mkdir(parents=True)
    where = {"location": "m.data", "size_threshold": 0}
    onnx.save(classifier(), blobs / "m.onnx", save_as_external_data=True, **where)
    for name in ("m.onnx", "m.data"):
        (snapshot / name).symlink_to((blobs / name).rename(blobs / name[2:]))
    Path("samples").mkdir()
    np.save("samples/x.npy", X[0])
    Path("hard").hardlink_to(blobs / "data")
    for output in (snapshot / "m.data", blobs / "onnx", "hard", "samples/x.npy"):
        with pytest.raises(lite.LiteError, match="would replace"):
            lite.quantize(snapshot / "m.onnx", "samples", output)
    lite.quantize(snapshot / "m.onnx", "samples", "q.onnx")
    assert_close(lite.load("q.onnx").run(X[0])["y"], lite.load("m.onnx").run(X[0])["y"], 0.02)


def test_the_old_output_outlives_a_result_that_does_not_load(monkeypatch):
    unknown = one_node("Unknown", X[0]).SerializeToString()
    monkeypatch.setattr("lite.quantization.serialized", lambda *parts: unknown)
    Path("q.onnx").write_text("old")
    with pytest.raises(lite.LiteError, match="Unknown"):
        lite.quantize("m.onnx", X[0], "q.onnx")
    assert Path("q.onnx").read_text() == "old"


@pytest.mark.parametrize(
    ("opset", "between"),
    [
        (4, node("Relu", "t", "u")),
        (6, node("Clip", "t", "u", min=0.0, max=1.0)),
        (6, node("Pad", "t", "u", pads=[0, 0, 1, 1] * 2, mode="reflect")),
        (7, node("Upsample", "t", "u", scales=[1.0, 1.0, 2.0, 2.0], mode="linear")),
        (9, node("Upsample", "t scales", "u")),
        (9, node("Upsample", "t scales", "u", mode="linear")),
        (10, node("Resize", "t scales", "u")),
        (10, node("Resize", "t shrunk", "u")),
        (10, node("Resize", "t scales", "u", mode="linear")),
        (11, node("Softmax", "t", "u")),
        (11, node("Hardmax", "t", "u")),
        (11, node("Dropout", "t", "u", ratio=0.5)),
        (17, node("Relu", "t", "u")),
    ],
    ids=lambda value: getattr(value, "op_type", value),
)
def test_old_opsets_that_list_their_initializers_as_inputs(opset, between):
    constants = {"a": weights(8, 3, 3, 3), "b": weights(4, 8, 1, 1)}
    constants |= {"scales": np.float32([1, 1, 1.5, 3]), "shrunk": np.float32([1, 1, 0.7, 0.4])}
    nodes = [node("Conv", "x a", "t"), between, node("Conv", "u b")]
    proto = model(nodes, {"x": X[0], **constants}, {"y": (1, 4, "h", "w")}, constants, opset)
    proto.ir_version = 3
    lite.quantize(saved(proto, Path("m.onnx")), X[0], "q.onnx")
    onnx.checker.check_model("q.onnx")
    expected = lite.load("m.onnx").run(X[0])["y"]
    assert_close(oracle("q.onnx").run(None, {"x": X[0]})[0], expected, 0.03)
    assert kinds_of({"x": X[0]}).count("qconv") == 2


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("count", [1, 8])
def test_memory_stays_below_three_times_the_weights(count):
    side = int((16e6 / count) ** 0.5)
    rng = np.random.default_rng(0)
    constants = {f"w{i}": rng.random((side, side), "f4") / side for i in range(count)}
    nodes = [node("MatMul", f"t{i} w{i}", f"t{i + 1}") for i in range(count)]
    saved(model(nodes, {"t0": (1, side)}, f"t{count}", constants, opset=11), Path("large.onnx"))
    growth = run_python(f"""
import pathlib, re, numpy, lite
def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
lite.quantize("m.onnx", numpy.ones((1, 3, 8, 8), "f4"), "q.onnx")
before = peak()
lite.quantize("large.onnx", numpy.ones((1, {side}), "f4"), "q.onnx")
print(1024 * (peak() - before))
""")
    assert int(growth) < 3 * Path("large.onnx").stat().st_size


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["m.onnx", "--samples="], "--samples needs a path"),
        (["m.onnx", "--samples=nowhere"], "no such file or folder"),
        (["m.onnx", "--samples=empty"], "holds no photos"),
        (["m.onnx", "--samples=flat.npy"], "sample flat.npy: "),
        (["m.onnx", f"--samples={PHOTO}", "--resize=1,1"], "cannot run sample"),
        (["m.onnx", "--samples=nan.npy"], "sample nan.npy makes 'x' infinite or NaN"),
        (["m.onnx", "--keep_float=stem,typo"], "no node or tensor named ['typo']"),
        (["m.onnx", "--keep_float=stem,head"], "no Conv, Gemm or MatMul"),
        (["m.onnx", "--output=m.onnx"], "would replace"),
        (["m.onnx", "--output=nowhere/q.onnx"], "no such folder"),
        *(
            (["m.onnx", f"--{flag}"], f"--{flag.split('=')[0]} has no effect")
            for flag in ("mean=1", "std=2", "scale=1", "swap_rb", "resize=8,8", "fit=crop")
        ),
        (["m.onnx", "--output=x.npy"], "would replace"),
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
