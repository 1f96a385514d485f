"""`lite device build --for_model`."""

from pathlib import Path

import numpy as np
import pytest
from builds import HOST, SOURCES, installed
from exported_models import classifier, many_kinds, weights
from helpers import need, run_program
from onnx_models import loaded, model, node, run_oracle, saved
from shared_data import assert_close

import lite
from lite.core.kinds import CONTRACTS
from lite.deploy.build import read_sources
from lite.deploy.trimming import kinds_in, operations_in

SHAPE = (1, 3, 8, 8)
WHOLE = np.arange(40, dtype=np.int32)
EMULATOR = ("qemu-aarch64", "-cpu", "cortex-a76")


@pytest.fixture(autouse=True)
def models(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", weights(*SHAPE))
    loaded(classifier()).save("small.lite", {"x": SHAPE})
    lite.load(saved(classifier(), Path("half.onnx")), precision="fp16").save(
        "half.lite", {"x": SHAPE}
    )
    loaded(many_kinds()).save("many.lite", {"x": SHAPE})
    for name, x in {"whole.lite": WHOLE, "real.lite": WHOLE.astype(np.float32)}.items():
        loaded(model([node("Mul", "x x")], {"x": x})).save(name)


def build_for(cli, target, *names):
    flags = [f"--target={target}", "--toolchain=gnu", f"--source={SOURCES}", "--output=out"]
    ran = cli("device", "build", *flags, *(f"--for_model={name}" for name in names))
    assert ran.out == "out/lite_run\n", ran.err
    return Path("out/lite_run").read_bytes()


def run(name, *launcher):
    flags = [f"--model={name}", "--input=x.npy", "--output_dir=results"]
    return run_program(*launcher, "out/lite_run", *flags)


def require_right(name, source, *launcher, tolerance=1e-3):
    ran = run(name, *launcher)
    assert ran.status == 0, ran.err
    for number, expected in enumerate(run_oracle(source, {"x": np.load("x.npy")})):
        assert_close(np.load(f"results/output_{number}.npy"), expected, tolerance)


def test_only_what_a_model_reaches_is_built(cli):
    need(EMULATOR[0])
    binary = build_for(cli, "aarch64", "small.lite", "real.lite")
    require_right("small.lite", classifier(), *EMULATOR)
    assert b"gemm_fp32_neon" in binary
    for kernel in (b"gemm_fp32_portable", b"gemm_fp16", b"qgemm", b"attention", b"reduce_neon"):
        assert kernel not in binary
    assert len(binary) < (installed("aarch64") / "bin/lite_run").stat().st_size - 500_000
    run("many.lite", *EMULATOR).assert_refused("built for other models")
    run("half.lite", *EMULATOR).assert_refused("built for other models")
    run("whole.lite", *EMULATOR).assert_refused("int32, but this lite was built for other models")


def test_several_models_share_a_build(cli):
    old = Path(__file__).parent / "data/version_1/floats.lite"
    build_for(cli, HOST, "many.lite", "half.lite", "whole.lite", old)
    require_right("many.lite", many_kinds())
    require_right("half.lite", classifier(), tolerance=1e-2)
    assert run_program("out/lite_run", f"--model={old}", "--input=x.npy").status == 0
    np.save("x.npy", WHOLE)
    assert run("whole.lite").status == 0
    assert (np.load("results/output_0.npy") == WHOLE**2).all()


def test_every_kind_and_every_table_of_kernels_is_recognised():
    """One that is not would stay in every build."""
    files = read_sources(SOURCES)
    assert kinds_in(files) == CONTRACTS.keys()
    tables = {path for path, text in files.items() if b"_kernels)[] = {" in text}
    assert tables and operations_in(files).keys() == tables


def test_a_model_must_be_a_lite_file(cli):
    flags = ["device", "build", "--target=aarch64", "--output=out"]
    cli(*flags, "--for_model=x.npy").assert_refused("`lite export` makes one")
    cli(*flags, "--for_model=absent.lite").assert_refused("No such file")
