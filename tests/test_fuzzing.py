"""Short seeded runs of lite_fuzz. docs/format.md says how to make long ones."""

import re

import pytest
from builds import installed
from exported_models import OPEN_MODELS, many_kinds
from helpers import ROOT, run_program
from onnx_models import loaded

from lite.core.kinds import CONTRACTS
from lite.deploy.toolchains import TARGETS
from lite.program import pipelines

SANITIZERS = "address,undefined"
MODELS = ["m.lite", *map(str, sorted(ROOT.glob("tests/data/version_1/*.lite")))]


@pytest.fixture(autouse=True)
def model(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(pipelines, "_LEAST_IMAGE_BYTES", 0)
    loaded(many_kinds()).save("m.lite", {"x": (1, 3, 8, 8)})


def fuzz(*command, **environment):
    ran = run_program(*command, **environment)
    assert ran.status == 0, ran.err
    counts = re.findall(r"(.+): (\d+) tried, (\d+) accepted", ran.out)
    return {name: int(accepted) / int(tried) for name, tried, accepted in counts}


def test_the_loader():
    fuzzer = installed(sanitize=SANITIZERS) / "bin/lite_fuzz"
    accepted = fuzz(fuzzer, "--cases=9000", *(f"--model={path}" for path in MODELS))
    assert accepted.keys() >= CONTRACTS.keys() | set(MODELS)
    assert all(0.02 < share < 0.9 for share in accepted.values()), accepted


def open_models():
    return [
        "--only_models",
        *(f"--model={x.save(f'{name}.lite')}" for name, x in OPEN_MODELS.items()),
    ]


def test_formulas_routes_and_states():
    accepted = fuzz(
        installed(sanitize=SANITIZERS) / "bin/lite_fuzz", "--cases=6000", *open_models()
    )
    assert len(accepted) == len(OPEN_MODELS)
    assert all(0.1 < share < 0.9 for share in accepted.values()), accepted


def test_the_npy_reader():
    fuzzer = installed(sanitize=SANITIZERS) / "bin/lite_fuzz"
    assert 0.02 < fuzz(fuzzer, "--npy", "--cases=30000")["npy"] < 0.9


@pytest.mark.parametrize("flags", [lambda: ["--model=m.lite"], lambda: ["--npy"], open_models])
def test_with_32_bit_sizes(flags):
    target, fuzzer = TARGETS["armv7"], installed("armv7", sanitize=SANITIZERS) / "bin/lite_fuzz"
    qemu = [target.qemu, "-L", f"/usr/{target.gnu_triple}"]
    assert any(fuzz(*qemu, fuzzer, *flags(), "--cases=500", ASAN_OPTIONS="detect_leaks=0").values())
