"""Exports a decoder with its cache, and runs the C example on it."""

import numpy as np
import pytest
from builds import installed, toolchain
from helpers import ROOT, need, run_program
from text_models import decoder, write_folder

import lite
from lite.deploy.toolchains import TARGETS

CONTEXT = 300
PROMPT = np.random.default_rng(1).integers(0, 256, 280).tolist()


@pytest.fixture(scope="module", params=[None, "aarch64", "armv7"])
def decode(request, tmp_path_factory):
    need("cmake")
    target, build = request.param, tmp_path_factory.mktemp("decode")
    options = [f"-Dlite_ROOT={installed(target)}", "-DCMAKE_C_FLAGS=-Wall -Wextra -Werror"]
    if target:
        options += (f"-D{key}={x}" for key, x in toolchain(target, "gnu").variables.items())
        options.append("-DCMAKE_EXE_LINKER_FLAGS=-static")
    for command in [
        ("-S", ROOT / "examples/decode", "-B", build, "-G", "Ninja", *options),
        ("--build", build),
    ]:
        ran = run_program("cmake", *command)
        assert ran.status == 0, ran
    emulator = [TARGETS[target].qemu] if target else []
    return lambda *arguments: run_program(*emulator, build / "decode", *arguments)


@pytest.mark.parametrize("weights", [None, "int4"])
def test_it_decodes_as_python_does(cli, decode, tmp_path, weights):
    folder, path = write_folder(tmp_path / "tiny", decoder(), weights), tmp_path / "tiny.lite"
    assert cli("export", folder, f"--output={path}", f"--context_length={CONTEXT}").status == 0
    generator = lite.Generator(folder)
    for prompt, most, count in ((PROMPT[:3], 16, 16), (PROMPT, 99, CONTEXT - len(PROMPT) + 1)):
        ran = decode(path, 2, most, *prompt)
        assert ran.status == 0, ran.err
        assert list(map(int, ran.out.split())) == list(generator.tokens(prompt, max_tokens=count))
    decode(path, 1, 1, *[1] * (CONTEXT + 1)).assert_refused("longer than the context")
    decode(path, 1, 1, 999).assert_refused("999 is out of range")


@pytest.mark.parametrize("weights", [None, "int4"])
def test_weights_outlive_the_pages_of_their_file(decode, tmp_path, weights):
    """Loading gives those back as it packs. The embedding is also the output layer."""
    generator = lite.Generator(write_folder(tmp_path, decoder(vocabulary=40_000), weights))
    generator.save(tmp_path / "wide.lite", 16)
    ran = decode(tmp_path / "wide.lite", 1, 6, 39_999, 20_000, 7)
    assert list(map(int, ran.out.split())) == list(generator.tokens([39_999, 20_000, 7], 6))
