"""lite run, inspect and bench --model."""

import json

import numpy as np
import pytest
from helpers import PHOTO
from onnx_models import model, node, one_node, run_oracle, saved
from shared_data import assert_close, model_path

import lite

RNG = np.random.default_rng(0)
X = RNG.random((1, 4, 8, 8), np.float32)
IMAGENET = ["--fit=crop", "--mean=0.485,0.456,0.406", "--std=0.229,0.224,0.225"]
NET = model(
    [
        node("Conv", "x w", "sum", pads=[1] * 4, name="[bold]first\x1b[2J"),
        node("Relu", "sum", "inner", name="relu"),
        node("Conv", "inner v", "mixed", name="second"),
        node("Transpose", "mixed", "../y", perm=[0, 2, 3, 1]),
    ],
    {"x": ["n", 4, "h", "w"]},
    ["../y"],
    {"w": RNG.standard_normal((8, 4, 3, 3), "f4"), "v": RNG.standard_normal((6, 8, 1, 1), "f4")},
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (work := tmp_path / "work").mkdir()
    monkeypatch.chdir(work)
    np.save("x.npy", X)
    saved(NET, work / "net.onnx")
    return work


@pytest.fixture
def exported():
    lite.load("net.onnx").save("net.lite", [{"x": X.shape}, {"x": (1, 4, 5, 5)}])
    return "net.lite"


def test_run_writes_outputs_by_number_and_never_by_name(cli, folder, exported):
    (expected,) = run_oracle(NET, {"x": X})
    for path in ("net.onnx", exported):
        (output,) = cli("run", path, "--input=x.npy", "--output_dir=out", "--json").json()[
            "outputs"
        ]
        assert (output["name"], output["shape"]) == ("../y", [1, 8, 8, 6])
        assert output["mean"] == pytest.approx(expected.mean(), abs=1e-5)
        assert_close(np.load("out/output_0.npy"), expected)
    written = {path.name for path in folder.parent.rglob("*.npy")}
    assert written == {"x.npy", "output_0.npy"}


def test_run_fetches_an_inner_tensor(cli):
    assert cli("run", "net.onnx", "--input=x.npy", "--fetch=inner", "--output=i.npy").status == 0
    inner = np.load("i.npy")
    assert (inner.shape, inner.min()) == ((1, 8, 8, 8), 0)


def test_run_names_the_cat(cli, folder):
    names = [f"class {number}" for number in range(1000)]
    names[285], names[3] = "[red]chat égyptien", ""
    (folder / "labels.txt").write_text("\r\n".join(names) + "\r\n\r\n", "utf-8-sig")
    ran = cli("run", model_path("resnet18"), f"--input={PHOTO}", "--labels=labels.txt", *IMAGENET)
    assert ran.out.splitlines()[-5].split()[:3] == ["285", "[red]chat", "égyptien"]


def test_top_classes_of_each_item(cli, folder):
    scores = np.log(np.array([[1, 3], [4, 1]], "f4"))
    np.save("scores.npy", scores)
    saved(one_node("Identity", scores), folder / "same.onnx")
    run = ["run", "same.onnx", "--input=scores.npy", "--top=1"]
    (first,), (second,) = cli(*run, "--json").json()["outputs"][0]["top"]
    assert (first["class"], second["class"]) == (1, 0)
    assert (first["softmax"], second["softmax"]) == pytest.approx((0.75, 0.8))
    (folder / "labels.txt").write_text("a\nb\nc\n")
    cli(*run, "--labels=labels.txt").assert_refused("names 3 classes, but the model scores 2")
    cli(*run, "--labels=x.npy").assert_refused("is not UTF-8 text")


def test_run_gives_the_items_of_a_sequence_and_empty_tensors(cli, folder):
    nodes = [node("SequenceConstruct", "x x", "y"), node("Identity", "nothing", "z")]
    saved(model(nodes, {"x": X}, "y z", {"nothing": X[:0]}), folder / "list.onnx")
    assert cli("run", "list.onnx", "--input=x.npy", "--output_dir=out").status == 0
    shapes = [np.load(f"out/output_{number}.npy").shape for number in range(3)]
    assert shapes == [X.shape, X.shape, X[:0].shape]


def test_inspect_shows_the_plan(cli):
    plan = cli("inspect", "net.onnx", "--input_shape=1,4,8,8", "--json").json()
    assert plan["inputs"][0]["declared"] == ["n", 4, "h", "w"]
    assert plan["outputs"][0]["shape"] == [1, 8, 8, 6]
    first, second = (step for step in plan["steps"] if step["operations"])
    assert (first["operators"], first["operations"]) == (["Conv", "Relu"], 2 * 64 * 8 * 36)
    assert (first["shapes"], second["layout"]) == ("1x8x8x4 > 1x8x8x8 k3x3", "NHWC")
    assert (plan["transposes_before"], plan["transposes_after"], plan["host_steps"]) == (5, 0, 0)
    assert plan["arena_bytes"] >= plan["live_bytes"] >= 64 * 8 * 4
    text = cli("inspect", "net.onnx", "--input=x.npy").out
    assert "[bold]first\\x1b[2J" in text
    assert "transposes: 5 before planning, 0 after" in text


def test_inspect_without_shapes_shows_the_ports(cli):
    ran = cli("inspect", "net.onnx")
    assert (ran.status, "[n, 4, h, w]" in ran.out, "give --input_shape" in ran.out) == (0, 1, 1)


def test_inspect_lists_host_steps(cli, folder):
    saved(one_node("Exp", np.ones(3)), folder / "double.onnx")
    assert "host steps: 1 (Exp)" in cli("inspect", "double.onnx").out


def test_inspect_an_exported_model(cli, exported):
    plan = cli("inspect", exported, "--json").json()
    assert plan["variants"] == [{"x": [1, 4, 8, 8]}, {"x": [1, 4, 5, 5]}]
    assert ["Conv", "Relu"] in [step["operators"] for step in plan["steps"]]
    assert "[1, 5, 5, 6]" in cli("inspect", exported, "--input_shape=1,4,5,5").out


@pytest.mark.parametrize("path", ["net.onnx", "net.lite"])
def test_bench_profiles_and_traces(cli, folder, exported, path):
    bench = ["bench", f"--model={path}", "--input=x.npy", "--repeats=7", "--profile"]
    (result,) = cli(*bench, "--trace=trace.json", "--json").json()["results"]
    latency, laps = result["latency_ms"], sorted(result["laps_ms"])
    assert (latency["min"], latency["p50"], latency["max"]) == (laps[0], laps[3], laps[6])
    assert min(result["load_ms"], result["first_run_ms"]) > 0
    assert 10 << 20 < result["peak_memory_bytes"] < 100 << 30
    assert (result["operators"][0]["operator"], result["operators"][0]["steps"]) == ("Conv", 2)
    events = json.loads((folder / "trace.json").read_text())["traceEvents"]
    assert [event["name"] for event in events[:1]] == ["Conv+Relu"]
    for table in ("nodes", "operators", "kernels"):
        total = sum(row["ms"] for row in result[table])
        assert total * 1e3 == pytest.approx(events[-1]["ts"] + events[-1]["dur"])
    assert cli(*bench, "--threads=1,2").out.count("Conv+Relu") == 2


@pytest.mark.parametrize(
    "flags",
    [
        ["--model=net.onnx", "--input=x.npy", "--profile"],
        ["--model=net.onnx", "--input=x.npy", "--threads=1,2"],
        ["--in_height=8", "--in_width=8"],
    ],
)
def test_bench_plots_with_the_cpu_named(cli, folder, flags):
    pytest.importorskip("matplotlib", reason="Matplotlib is not installed")
    assert cli("bench", *flags, "--repeats=3", "--plot=chart.svg").status == 0
    assert lite.device_info().name in (folder / "chart.svg").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run", "takes one model file"),
        ("run missing.onnx", "no such file"),
        ("run net.onnx", "is declared as [n, 4, h, w]; give --input_shape or --input"),
        ("run net.onnx --input=x.npy --output=net.onnx", "would replace the model"),
        (
            "run net.onnx --input=x.npy --fetch=sum --fetch=inner --output=y.npy",
            "one tensor, not 2",
        ),
        ("run net.onnx --input=x.npy --fetch=nothing", "has no tensor 'nothing'"),
        ("run net.onnx --input=x.npy --output_dir=x.npy", "File exists"),
        ("inspect x.npy", "x.npy"),
        ("bench --profile", "go with --model"),
        ("bench --model=net.onnx --suite=light", "does not go with"),
        ("bench --model=net.onnx --threads=1,2 --trace=t.json", "one thread count"),
        ("bench --plot=chart.txt", "must end in"),
        ("bench --plot=chart.svg --basic_test", "too many"),
    ],
)
def test_bad_usage(cli, arguments, message):
    cli(*arguments.split()).assert_refused(message)
