"""Runs the manual's snippets, page by page, in a folder that has the models and photos they name.

A block marked `sh` or `python` runs, and one marked `c`, `cmake` or `java` is saved under the name
in its first line. Those marked `console` need hardware or take long, and .ci/run runs the README's
first.
"""

import os
import re
import runpy
import sys
from pathlib import Path

import pytest
from helpers import ROOT, need, run_program
from shared_data import model_path, shared

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
CHECKOUT = ["arm_kernels", "examples", "flags"]


def blocks_of(page):
    found = re.findall(r"^```(sh|python|c|cmake|java)\n(.*?)^```$", page.read_text(), re.M | re.S)
    return [(language, text) for language, text in found if not text.startswith("uv run")]


@pytest.fixture
def workshop(tmp_path, monkeypatch):
    need("qemu-aarch64", "cmake", "javac")
    files = [*shared("models").glob("*.onnx"), *shared("samediff").glob("*.fb")]
    files += shared("tflite").glob("*.tflite")
    files += [model_path("resnet18"), model_path("silero_vad"), shared("photos/astronaut.png")]
    for file in [*files, shared("photos"), *(ROOT / name for name in CHECKOUT)]:
        (tmp_path / file.name).symlink_to(file.resolve())
    (tmp_path / "labels.txt").write_text("".join(f"class {n}\n" for n in range(1000)))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


@pytest.mark.parametrize("page", list(filter(blocks_of, PAGES)), ids=lambda page: page.name)
def test_snippets(page, workshop):
    names = {}
    for language, text in blocks_of(page):
        if language == "python":
            exec(compile(text, page.name, "exec"), names)
        elif language == "sh":
            assert not re.search(r"--host|--serial|=adb|=ssh", text), "mark it as `console`"
            ran = run_program("bash", "-euo", "pipefail", "-c", text)
            assert ran.status == 0, (text, ran)
        else:
            Path(text.split()[1]).write_text(text)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        text = (page.parent / target if target else page).read_text()
        headings = re.findall(r"^#+ (.*)", text.lower(), re.M)
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", x).replace(" ", "-") for x in headings
        ]


def test_the_operator_table_is_current():
    page = runpy.run_path(ROOT / "docs/make_operator_table.py")["page"]
    assert (ROOT / "docs/operator_table.md").read_text() == page()
