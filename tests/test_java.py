"""The Java API, from lite.jar, on a JVM that checks every JNI call."""

import re

import numpy as np
import pytest
from builds import HOST
from helpers import need, run_program
from java_programs import TESTS, prepare
from PIL import Image
from shared_data import model_path, shared

import lite

NAMES = [
    f"{path.stem}.{method}"
    for path in TESTS
    for method in re.findall(r"static void (test\w+)", path.read_text())
]
FACE = [178, 64, 271, 178]  # in astronaut.png, as YuNet finds it


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("java")


@pytest.fixture(scope="module")
def java(folder):
    need("java", "javac")
    class_path = prepare(folder, HOST)

    def run(program, *arguments, options=()):
        command = ["java", "-Xcheck:jni", *options, "-cp", class_path, f"lite.tests.{program}"]
        return run_program("env", "-C", folder, *command, *arguments)

    return run


def test_the_api(java):
    """-Xcheck:jni prints its warnings among the results, so there may be no other line."""
    ran = java("Checks", *(path.stem for path in TESTS))
    assert sorted(ran.out.splitlines()) == sorted(f"{name} passed" for name in NAMES), ran.err
    assert ran.status == 0


def test_a_jar_for_another_machine_says_so(java):
    ran = java("FindFaces", "faces.lite", 2, 2, 0, "x_8x8.bin", options=["-Dos.arch=riscv64"])
    assert "no library for Linux on riscv64" in ran.err


def nv21(rgb):
    full = np.asarray(Image.fromarray(rgb).convert("YCbCr"))
    return full[..., 0].tobytes() + full[::2, ::2, :0:-1].tobytes()


def test_the_android_example_finds_the_astronaut(java, folder):
    lite.load(model_path("ultraface_rfb320")).save(folder / "faces.lite")
    photo = np.asarray(Image.open(shared("photos/astronaut.png")).convert("RGB"))[:384]
    left, top, right, bottom = FACE
    for rotation, expected in {0: FACE, 90: [top, 512 - right, bottom, 512 - left]}.items():
        frame = np.rot90(photo, rotation // 90).copy()
        (folder / "frame.nv21").write_bytes(nv21(frame))
        ran = java("FindFaces", "faces.lite", *frame.shape[1::-1], rotation, "frame.nv21")
        assert ran.status == 0, ran.err
        np.testing.assert_allclose(list(map(float, ran.out.split())), expected, atol=12)
