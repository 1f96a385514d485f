"""Half precision in .lite files, from C, and on the command line."""

import shlex

import numpy as np
import pytest
from builds import SOURCES, installed
from helpers import ROOT, assert_same_bits, run_program
from onnx_models import loaded, model, node, saved
from shared_data import assert_close, model_path, random_feeds
from test_fp16 import CLAMP, X, chain, in_halves, normal

import lite
from lite.deploy.toolchains import TARGETS

CPUS = [(None, None), ("aarch64", "cortex-a76"), ("aarch64", "cortex-a53"), ("armv7", "cortex-a7")]


@pytest.fixture(autouse=True)
def in_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("LITE_ISA", raising=False)


def emulator(target, cpu):
    return [TARGETS[target].qemu, "-cpu", cpu] if target else []


@pytest.mark.parametrize(("target", "cpu"), CPUS)
def test_one_file_serves_every_cpu(target, cpu):
    name, shape = "yunet_n", (1, 3, 64, 64)
    exact = lite.load(model_path(name))
    feeds = random_feeds(exact, shape)
    lite.load(model_path(name), precision="fp16").save("m.lite", dict.fromkeys(feeds, shape))
    np.save("x.npy", *feeds.values())
    flags = ["--model=m.lite", "--input=x.npy", "--output_dir=.", "--profile", "--json"]
    ran = run_program(*emulator(target, cpu), installed(target) / "bin/lite_run", *flags)
    kernels = {step["kernel"] for step in ran.json()["steps"]}
    assert ("gemm_fp16_fp16" in kernels) == (cpu == "cortex-a76") or not target
    for number, expected in enumerate(exact.run(feeds).values()):
        assert_close(np.load(f"output_{number}.npy"), expected, 1e-2)


@pytest.mark.parametrize(("target", "cpu"), [*CPUS, ("armv7", "cortex-a9")])
def test_overflow_from_c(target, cpu):
    in_halves(chain(10, 100, 1, between=CLAMP, size=3)).save("m.lite")
    large = X.copy()
    large[0, :, 8, 9] *= 1000
    X.tofile("fits")
    large.tofile("large")
    libraries = [installed(target) / "lib/liblite.a", "-pthread", "-lm", "-static"]
    compiler = f"{TARGETS[target].gnu_triple}-gcc" if target else "cc"
    source = ROOT / "tests/data/overflow.c"
    compiled = run_program(compiler, f"-I{SOURCES}/include", source, *libraries, "-o", "overflow")
    assert compiled.status == 0, compiled.err
    ran = run_program(*emulator(target, cpu), "./overflow", "m.lite", "fits", "large")
    assert ran.status == 0, ran.err
    assert "layer 'b + M' overflows" in ran.out and "keep_float" in ran.out


def test_a_file_is_half_the_size_and_gives_the_same_bits(tmp_path):
    proto = chain(1, 1, 1, 1, size=5)
    loaded(proto).save("full.lite")
    (net := in_halves(proto)).save("half.lite")
    assert (tmp_path / "half.lite").stat().st_size < 0.55 * (tmp_path / "full.lite").stat().st_size
    assert_same_bits(lite.load("half.lite").run(X)["D"], net.run(X)["D"])
    with pytest.raises(lite.LiteError, match="precision is fixed"):
        lite.load("full.lite", precision="fp16")


def test_float16_weights_stay_that_size(tmp_path, isa_context):
    """The arithmetic is still fp32's."""
    shapes = {"dense": (64, 16, 3, 3), "each": (64, 1, 5, 5), "grouped": (64, 32, 1, 1)}
    weights = {name: normal(*shape, scale=0.1) for name, shape in shapes.items()}
    weights |= {"matrix": normal(40, 64 * 90, scale=0.1), "scale": normal(64), "one": np.ones(64)}
    nodes = [
        node("Conv", "x dense", "a", pads=[1] * 4),
        node("BatchNormalization", "a scale one one one", "b"),
        node("Conv", "b each", "c", pads=[2] * 4, group=64),
        node("Conv", "c grouped", "d", group=2),
        node("Flatten", "d", "e"),
        node("Gemm", "e matrix", transB=1),
    ]
    halves, x = {name: w.astype(np.float16) for name, w in weights.items()}, X.astype(np.float16)
    net = loaded(model(nodes, {"x": x}, "y", halves), ctx=isa_context)
    net.save("m.lite")
    assert (tmp_path / "m.lite").stat().st_size < sum(w.nbytes for w in halves.values()) + 6000
    assert_same_bits(lite.load("m.lite", ctx=isa_context).run(x)["y"], net.run(x)["y"])


# ---- The command line ----


def test_commands_take_the_precision(cli, tmp_path):
    saved(chain(1, 1, 1), tmp_path / "m.onnx")
    np.save("x.npy", X)
    flags = ["--precision=fp16", "--keep_float=a", "--json"]
    expected = lite.load("m.onnx", precision="fp16", keep_float=["a"]).run(X)["C"]
    assert "gemm_fp16" in cli("inspect", "m.onnx", *flags).out
    assert "gemm_fp16" in cli("bench", "--model=m.onnx", "--repeats=1", "--profile", *flags).out
    assert "fp16" not in cli("bench", "--model=m.onnx", "--profile", "--precision=all").out
    cli("export", "m.onnx", "--output=m.lite", *flags).json()
    assert_same_bits(lite.load("m.lite").run(X)["C"], expected)
    cli("run", "m.onnx", "--input=x.npy", "--output=y.npy", *flags).json()
    assert_same_bits(np.load("y.npy"), expected)
    assert cli("compare", "--model=m.lite", "--source=m.onnx", *flags).json()["max_error"] == 1e-2
    cli("run", "m.onnx", "--keep_float=a").assert_refused("goes with the precision fp16")
    (result,) = cli("bench", "--precision=fp16", "--in_channel=3", "--json").json()["results"]
    assert result["precision"] == "fp16"


def test_compare_shows_errors_and_headroom(cli, tmp_path):
    saved(chain(1, 100, 0.01), tmp_path / "m.onnx")
    np.save("x.npy", X)
    report = cli("compare", "--model=m.onnx", "--input=x.npy", "--precision=fp16", "--json").json()
    assert report["passed"] and report["keep_float"] == [] and report["kept_share"] == 0
    values = lite.load("m.onnx").run(X, ["A", "B", "C"]).values()
    for layer, value in zip(report["layers"], values, strict=True):
        assert 1e-4 < layer["own_error"] <= layer["error"] < 3e-3
        assert layer["headroom"] == pytest.approx(65504 / np.abs(value).max())


@pytest.mark.parametrize(
    ("scales", "cause"), [((10, 1e4, 1e-4, 1), "overflows"), ((1, 1e-7, 1e4, 1e3), "differ")]
)
def test_compare_prints_a_list_that_passes(cli, tmp_path, scales, cause):
    saved(chain(*scales), tmp_path / "m.onnx")
    np.save("x.npy", X / (3 if cause == "differ" else 1))
    command = ["compare", "--model=m.onnx", "--input=x.npy", "--precision=fp16"]
    ran = cli(*command)
    assert ran.status == 1 and cause in ran.out and "headroom" in ran.out
    assert (flags := shlex.split(ran.out.splitlines()[-1])) == ["--keep_float=b"]
    assert cli(*command, *flags).status == 0
