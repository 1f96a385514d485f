"""No command loses a file, or ignores a flag."""

import contextlib
import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx_models import model, node, saved
from PIL import Image

import lite

X = np.random.default_rng(0).random((1, 3, 20, 20), np.float32)
NET = model(
    [node("GlobalAveragePool", "x", "means"), node("Mul", "x w", "y")],
    {"x": X},
    "means y",
    {"w": X + 1},
)
SMALL = "--in_height=4 --in_width=4"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", X)
    Image.new("RGB", (50, 30), "red").save("photo.png")
    onnx.save(
        onnx.load(saved(NET, tmp_path / "m.onnx")),
        "m.onnx",
        save_as_external_data=True,
        location="m.data",
    )


def everything():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@contextlib.contextmanager
def files_of_at_most(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


WRITERS = [
    ("convert photo.png --output=y.npy", "y.npy"),
    ("run m.onnx --input=x.npy --fetch=y --output=y.npy", "y.npy"),
    ("run m.onnx --input=x.npy --output_dir=out", "out/output_1.npy"),
    ("export m.onnx --output=m.lite", "m.lite"),
]


@pytest.mark.parametrize(("command", "file"), WRITERS)
def test_a_failure_in_the_last_byte_changes_nothing(cli, command, file):
    empty = everything()
    assert cli(*command.split()).status == 0
    size = Path(file).stat().st_size
    for written in everything().keys() - empty.keys():
        if written.is_file():
            written.write_text("old")
    before = everything()
    with files_of_at_most(size - 1):
        ran = cli(*command.split())
    ran.assert_refused(f"cannot write {file}: File too large")
    assert everything() == before


@pytest.mark.parametrize("flag", ["--trace=t.json", "--plot=t.svg", "--plot=t.png", "--plot=t.pdf"])
def test_a_failed_report_keeps_the_old_one(cli, flag):
    """Their sizes vary with the times, so the limit is not at the last byte."""
    pytest.importorskip("matplotlib", reason="Matplotlib is not installed")
    command = ["bench", "--model=m.onnx", "--input=x.npy", "--repeats=2", flag]
    assert cli(*command).status == 0
    before = everything()
    with files_of_at_most(len(before[Path(flag.partition("=")[2])]) * 3 // 4):
        ran = cli(*command)
    assert (ran.status, everything()) == (2, before)


@pytest.mark.parametrize("flags", [["--json"], [], ["--help"]])
def test_results_that_cannot_be_printed_are_a_failure(flags):
    with Path("printed").open("wb") as file, files_of_at_most(50):
        command = [sys.executable, "-B", "-m", "lite", "info", *flags]
        done = subprocess.run(command, stdout=file, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (2, "lite: [Errno 27] File too large\n")


@pytest.mark.parametrize(("command", "file"), WRITERS)
def test_a_replaced_file_keeps_its_mode_and_its_links(cli, command, file):
    assert cli(*command.split()).status == 0
    assert Path(file).stat().st_mode == Path("x.npy").stat().st_mode
    real = Path(file).rename("real")
    Path(file).symlink_to(real.absolute())
    for mode in (0o600, 0o664):
        real.write_text("old")
        real.chmod(mode)
        assert cli(*command.split()).status == 0
        assert real.stat().st_mode & 0o777 == mode and real.read_bytes() != b"old"


@pytest.mark.parametrize("alias", [None, os.symlink, os.link])
@pytest.mark.parametrize(
    ("command", "victim"),
    [
        ("convert photo.png --output=", "photo.png"),
        ("convert x.npy --flagfile=f.flags --axes=3,2,1,0 --output=", "f.flags"),
        ("export m.onnx --output=", "m.onnx"),
        ("export m.onnx --output=", "m.data"),
        ("export m.onnx --constant=x:x.npy --output=", "x.npy"),
        ("run m.onnx --fetch=y --output=", "m.data"),
        ("run m.onnx --fetch=y --input=x:x.npy --output=", "x.npy"),
        ("run m.onnx --fetch=means --labels=labels.txt --output=", "labels.txt"),
        ("bench --model=m.onnx --profile --trace=", "m.onnx"),
        ("bench --model=m.onnx --trace=", "m.data"),
        ("bench --model=m.onnx --input=photo.png --plot=", "photo.png"),
        ("bench --baseline=old.svg --plot=", "old.svg"),
    ],
)
def test_no_output_replaces_an_input(cli, command, victim, alias):
    for name, text in {"f.flags": "--json", "labels.txt": "a\nb\nc", "old.svg": "{}"}.items():
        Path(name).write_text(text)
    if alias:
        alias(victim, victim := f"other_{victim}")
    before = everything()
    cli(*f"{command}./{victim}".split()).assert_refused("would replace")
    assert everything() == before


def test_an_output_folder_holds_one_whole_run(cli):
    run = ["run", "m.onnx", "--output_dir=out"]
    assert cli(*run).status == 0
    for name in ("output_07.npy", "output_notes.npy", "output_12.npy"):
        shutil.copy("x.npy", f"out/{name}")
    before = everything()
    for name in ("output_1.npy", "output_12.npy"):
        cli(*run, f"--input=out/{name}").assert_refused("would replace")
    assert everything() == before

    assert "out/output_1.npy, out/output_12.npy" in cli(*run, "--fetch=y").err
    left = {path.name for path in Path("out").iterdir()}
    assert left == {"output_0.npy", "output_07.npy", "output_notes.npy"}

    Path("out/output_1.npy").mkdir()
    before = everything()
    cli(*run).assert_refused("not a regular file")
    with files_of_at_most(1000):
        ran = cli("run", "m.onnx", "--output_dir=new/deep")
    assert (ran.status, everything()) == (2, before)


@pytest.mark.parametrize("failing", range(5))
def test_an_interruption_among_the_renames_is_undone(cli, monkeypatch, failing):
    Path("out").mkdir()
    for number in range(3):
        Path(f"out/output_{number}.npy").write_text("old")
    before, replace, calls = everything(), Path.replace, iter(range(99))

    def interrupted(source, target):
        if next(calls) == failing:
            raise KeyboardInterrupt
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", interrupted)
    assert (cli("run", "m.onnx", "--output_dir=out").status, everything()) == (130, before)


def test_every_path_may_start_at_home(cli, tmp_path, monkeypatch):
    Path("labels.txt").write_text("a\nb\nc")
    Path("f.flags").write_text("--output_dir=~/out")
    Path("old.json").write_text(cli("bench", *SMALL.split(), "--json").out)
    Path("elsewhere").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir("elsewhere")
    for command in (
        "convert ~/photo.png --output=~/y.npy",
        "compare ~/y.npy ~/y.npy",
        "run ~/m.onnx --input=x:~/x.npy --labels=~/labels.txt --flagfile=~/f.flags",
        "run ~/m.onnx --constant=x:~/x.npy --fetch=y --output=~/y.npy",
        "export ~/m.onnx --output=~/m.lite",
        "compare --model=~/m.lite --source=~/m.onnx --input=~/x.npy",
        "bench --model=~/m.onnx --repeats=1 --trace=~/t.json",
        f"bench {SMALL} --baseline=~/old.json --tolerance=1e9",
    ):
        ran = cli(*command.split())
        assert ran.status == 0, ran
    assert not everything()
    assert (tmp_path / "out/output_1.npy").exists() and (tmp_path / "t.json").exists()
    cli("run", "--flagfile=~nobody_at_all/f").assert_refused("cannot read flagfile")


@pytest.mark.parametrize(
    ("command", "flags"),
    [
        (
            "run m.onnx --input=x.npy",
            "--mean=1 --std=2 --scale=1 --swap_rb --resize=4,4 --fit=crop",
        ),
        ("run m.onnx", "--mean=1"),
        ("run m.onnx --fetch=y", "--top=2"),
        ("run m.onnx --top=0", "--labels=labels.txt"),
        ("run m.lite", "--max_iterations=5"),
        ("inspect m.onnx --input=x.npy", "--scale=1"),
        ("convert photo.png --output=y.npy", "--channels=2"),
        ("convert x.npy --axes=3,2,1,0 --output=y.npy", "--channels=2"),
        ("bench --model=m.onnx", "--precision=int8 --batch=2 --buffers=2 --mean=1"),
        ("bench", "--mean=1 --input_shape=2 --constant=a:1 --tolerance=0.5"),
        ("bench --list_kernels", "--model=m.onnx --plot=a.svg --repeats=3"),
        ("bench --suite=light", "--precision=int8 --basic_test --shape=2,2"),
        ("bench --op=parallel_loop", "--buffers=2"),
        ("compare x.npy x.npy", "--threads=2 --max_error=1 --mean=1 --op=relu"),
        ("compare", "--max_diff=1 --max_error=1 --repeats=2 --nocheck_result --swap_rb"),
        ("compare --model=m.onnx", "--max_ratio=1 --batch=2 --warmup=1"),
        ("device run m.onnx --runner=qemu --cores=0", "--power_mode=high"),
        ("device test --runner=qemu --list_kernels", "--batch=2 --random_cases=2 --each_tier"),
        ("device test --runner=qemu --random_cases=2", "--op=all --repeats=2 --threads=2"),
        ("device test --runner=qemu --each_tier", "--power_mode=low"),
    ],
)
def test_a_flag_without_effect_is_an_error(cli, command, flags):
    lite.load("m.onnx").save("m.lite")
    before = everything()
    for flag in flags.split():
        name = flag.partition("=")[0].replace("--no", "--")
        cli(*command.split(), flag).assert_refused(f"{name} has no effect")
    assert everything() == before


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run m.onnx --output=", "--output needs a path"),
        ("run m.onnx --fetch=y --output=new/", "not a regular file"),
        ("run m.onnx --input_shape=x:1,3,20,20 --input_shape=2,2", "has no effect"),
        ("bench --model=m.onnx --trace=a.svg --plot=./a.svg", "would both write"),
        ("bench --model=m.onnx --cores=0 --threads=2", "runs 1 threads, not 2"),
    ],
)
def test_flags_that_contradict_themselves(cli, command, message):
    cli(*command.split()).assert_refused(message)


def test_run_says_how_it_prepared_a_photo(cli):
    ran = cli("run", "m.onnx", "--input=photo.png")
    assert "30x50 resized to 20x20 (stretch), RGB, NCHW, float32, scale 1/255, mean 0" in ran.err
    flags = ["--fit=crop", "--swap_rb", "--scale=1", "--mean=1,2,3.5", "--std=2", "--json"]
    ran = cli("run", "m.onnx", "--input=photo.png", *flags)
    assert "(crop), BGR, NCHW, float32, scale 1, mean 1,2,3.5, std 2" in ran.err
    assert ran.json()["outputs"][0]["first"] == pytest.approx([-0.5, -1, 125.75])
