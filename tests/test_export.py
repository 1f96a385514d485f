"""model.save, `lite export`, and lite.load of what they write."""

import pickle
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from exported_models import classifier, detector, weights
from helpers import assert_same_bits, run_program, run_python
from onnx_models import graph, loaded, model, node, run_oracle, saved
from shared_data import assert_close, model_path

import lite

SHAPES = [(1, 3, 8, 8), (1, 3, 12, 10)]
WAYS = {
    "then_branch": graph([node("Neg", "x", "a")], (), "a"),
    "else_branch": graph([node("Abs", "x", "b")], (), "b"),
}


@pytest.fixture(autouse=True)
def in_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def round_trip(proto, *arguments, **options):
    loaded(proto).save("m.lite", *arguments, **options)
    return lite.load("m.lite")


def test_shapes_share_their_weights(cli):
    proto = classifier(256)
    saved(proto, Path("m.onnx"))
    flags = [f"--input_shape={','.join(map(str, shape))}" for shape in SHAPES]
    one = cli("export", "m.onnx", flags[0], "--output=one.lite", "--json").json()["bytes"]
    assert cli("export", "m.onnx", *flags, "--output=two.lite").status == 0
    assert one > 256 * 256 * 4 and 0 < Path("two.lite").stat().st_size - one < 4096
    exported = lite.load("two.lite")
    assert exported.inputs == [("x", (1, 3, None, None), np.float32)]
    for shape in SHAPES:
        x = weights(*shape)
        assert_close(exported.run(x)["y"], run_oracle(proto, {"x": x})[0])
    with pytest.raises(lite.LiteError, match=r"for \[1, 3, 8, 8\], or .*; not for \[1, 3, 8, 10\]"):
        exported.run(weights(1, 3, 8, 10))


def test_the_bytes_depend_on_no_cpu_thread_count_or_process(monkeypatch):
    path, shapes = model_path("fastestdet"), {"input.1": (1, 3, 352, 352)}
    run_python(f"import lite; lite.load({str(path)!r}).save('first.lite', {shapes})")
    for threads, isa in enumerate(lite.device_info().isas, 2):
        monkeypatch.setenv("LITE_ISA", isa)
        lite.load(path, ctx=lite.KernelContext(threads=threads)).save("m.lite", shapes)
        assert Path("m.lite").read_bytes() == Path("first.lite").read_bytes()


def test_loading_needs_no_extra():
    round_trip(classifier(), {"x": SHAPES[0]})
    code = """import sys; sys.modules.update(onnx=None, flatbuffers=None, google=None)
import lite, numpy
print(lite.load("m.lite").run(numpy.ones((1, 3, 8, 8), "f4"))["y"].sum().round(3))"""
    assert run_python(code) == "16.0\n"


def test_an_exported_model_is_a_model():
    exported, x = round_trip(classifier(), {"x": SHAPES[0]}), weights(*SHAPES[0])
    expected = [exported.run(x * n)["y"] for n in range(40)]
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda n: exported.run(np.asfortranarray(x * n))["y"], range(40))
        assert all(map(np.array_equal, results, expected))
    assert_same_bits(pickle.loads(pickle.dumps(exported)).run(x)["y"], expected[1])
    exported.save("without a suffix")
    assert_same_bits(lite.load("without a suffix").run({"x": x}, ["y"])["y"], expected[1])
    for call, message in [
        (lambda: exported.run(x, ["logits"]), "no tensor 'logits'"),
        (lambda: exported.run({}), "no value was fed for 'x'"),
        (lambda: exported.run(x.astype("f8")), "must have dtype float32"),
        (lambda: exported.save("m.lite", {"x": SHAPES[1]}), "export its source model again"),
    ]:
        with pytest.raises(lite.LiteError, match=message):
            call()


@pytest.mark.parametrize("count", [0, 2, 6])
def test_counted_outputs(count):
    scores = np.float32([[[0.9 - 0.01 * i if i < count else 0 for i in range(6)]]])
    found = round_trip(detector()).run(scores)["y"]
    assert found.shape == (min(count, 5), 3) and list(found[:, 2]) == list(range(min(count, 5)))


def test_outputs_that_no_step_computes():
    nodes = [node("Shape", "x", "shape"), node("Identity", "x", "same"), node("Neg", "none", "y")]
    feeds = {"x": weights(2, 3), "none": weights(0, 4), "unused": np.array(True)}
    results = round_trip(model(nodes, feeds, "shape same x y c", {"c": np.float16(2)})).run(feeds)
    expected = [np.array([2, 3]), feeds["x"], feeds["x"], feeds["none"], np.array(2, "f2")]
    for actual, wanted in zip(results.values(), expected, strict=True):
        assert_same_bits(actual, wanted)


def test_constants_remove_branches(cli):
    nodes = [node("If", "flip", "z", **WAYS), node("Add", "z a:0")]
    saved(model(nodes, {"x": ("n",), "a:0": ("n",), "flip": (bool, ())}), Path("m.onnx"))
    flags = ["export", "m.onnx", "--input_shape=x:2", "--input_shape=a:0:2", "--output=m.lite"]
    assert cli(*flags).status == 0
    assert list(lite.load("m.lite").run({"x": [1, -2], "a:0": [10, 20], "flip": True})["y"]) == [
        9,
        22,
    ]
    assert cli(*flags, "--constant=flip:true").status == 0
    assert list(lite.load("m.lite").run({"x": [1, -2], "a:0": [10, 20]})["y"]) == [9, 22]


@pytest.mark.parametrize(
    ("nodes", "inputs", "message"),
    [
        ([node("Exp", "x", name="wide")], {"x": (np.float64, [3])}, "host steps.*wide.*float64"),
        ([node("Unique", "x", name="few")], {"x": [3]}, "few.* a host step"),
        ([node("ReduceSum", "x s")], {"x": [6, 2], "s": (np.int64, [1])}, "values of 's'"),
        ([node("Neg", "x")], {"x": ["n"]}, r"'x' is declared as \[n\]"),
        ([node("Identity", "x")], {"x": (np.complex64, [1])}, "complex64"),
    ],
)
def test_refusals_name_their_cause(nodes, inputs, message):
    with pytest.raises(lite.LiteError, match=message):
        loaded(model(nodes, inputs)).save("m.lite")
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--input_shape=1,3,8,8"], "needs --output"),
        (["--input_shape=1,3,8,8", "--output=m.onnx"], "would replace the model"),
        (["--input_shape=1,3,8,8", "--output=no/m.lite"], "cannot write no/m.lite"),
        (["--input_shape=1,8,8,3", "--output=m.lite"], "must have shape"),
        (["--input_shape=z:1,3,8,8", "--output=m.lite"], "no input 'z'"),
        (["--input_shape=1,3,20000,20000", "--output=m.lite"], "limit"),
    ],
)
def test_bad_usage(cli, flags, message):
    saved(classifier(), Path("m.onnx"))
    cli("export", "m.onnx", *flags).assert_refused(message)


@pytest.mark.parametrize("action", ["SIG_DFL", "SIG_IGN"])
def test_an_interrupted_export_leaves_the_old_file(action):
    """A cap on file sizes kills the process in the middle of its write, or fails the write."""
    saved(classifier(), Path("m.onnx"))
    Path("m.lite").write_bytes(b"old")
    code = f"""import resource, signal, sys
from lite.cli.main import main
signal.signal(signal.SIGXFSZ, signal.{action})
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
sys.exit(main("export m.onnx --input_shape=1,3,8,8 --output=m.lite".split()))"""
    ran = run_program(sys.executable, "-B", "-c", code)
    assert Path("m.lite").read_bytes() == b"old"
    if action == "SIG_DFL":
        assert ran.status == -signal.SIGXFSZ
    else:
        ran.assert_refused("cannot write m.lite")
        assert sorted(map(str, Path().iterdir())) == ["m.lite", "m.onnx"]
