"""The installed package, from a C++ program."""

import json
import re
import subprocess

import numpy as np
import onnx
import pytest
from builds import installed
from exported_models import OPEN_MODELS, classifier
from flow_models import model_of
from helpers import ROOT, need, run_program
from onnx_models import run_oracle
from shared_data import INPUT_SHAPES, model_path, oracle

import lite
from lite.deploy.tools import find_tool


def built(source, folder, *options):
    options += f"-DCMAKE_PREFIX_PATH={installed()}", f"-DCMAKE_MAKE_PROGRAM={find_tool('ninja')}"
    for arguments in (
        ["-S", ROOT / source, "-B", folder, "-GNinja", *options],
        ["--build", folder],
    ):
        ran = run_program(find_tool("cmake"), *arguments)
        assert ran.status == 0, ran
    return folder


@pytest.fixture(scope="module")
def consumer(tmp_path_factory):
    need("c++")
    return built("tests/data/consumer", tmp_path_factory.mktemp("consumer"))


def exported(name, folder):
    model = lite.load(model_path(name))
    model.save(folder / "m.lite", {model.inputs[0].name: INPUT_SHAPES[name]})
    return folder / "m.lite"


@pytest.mark.parametrize("name", ["fastestdet", "ppocr_v4_rec"])
def test_runs_allocate_nothing(consumer, tmp_path, name):
    path, session = exported(name, tmp_path), oracle(model_path(name))
    feeds = {session.get_inputs()[0].name: np.full(INPUT_SHAPES[name], 0.5, "f4")}
    expected = [np.abs(y).sum(dtype="f8") for y in session.run(None, feeds)]
    modes = lite.PowerMode
    for kind, threads, mode in [("static", 1, modes.RAND_HIGH), ("shared", 2, modes.NO_BIND)]:
        ran = run_program(consumer / f"with_{kind}", "run", path, threads, int(mode))
        assert ran.status == 0, ran
        in_load, in_runs, is_timed, *sums = map(float, ran.out.split())
        assert in_load > 20 and in_runs == 0 and is_timed
        np.testing.assert_allclose(sums, expected, rtol=1e-4)


@pytest.mark.parametrize("threads", [1, 2])
def test_threads_run_one_model_in_their_own_instances(consumer, tmp_path, threads):
    path, mode = exported("fastestdet", tmp_path), int(lite.PowerMode.NO_BIND)
    ran = run_program(consumer / "with_shared", "instances", path, threads, mode)
    assert (ran.status, ran.out) == (0, "0 of 40\n")


def test_a_program_that_knows_no_ranges_gets_default_shapes_and_counted_rows(consumer, tmp_path):
    branching, mode = OPEN_MODELS["branching"], int(lite.PowerMode.NO_BIND)
    path = branching.save(tmp_path / "m.lite")
    x = np.full(lite.load(path).file.variants[0].inputs[0].shape, 0.5, "f4")
    _, in_runs, _, total = run_program(consumer / "with_static", "run", path, 1, mode).out.split()
    assert (int(in_runs), float(total)) == (0, run_oracle(branching.proto, {"x": x})[0].sum())


def runs_of(consumer, path, *runs):
    ran = run_program(consumer / "shapes", path, *runs)
    assert ran.status == 0, ran
    return list(map(json.loads, ran.out.splitlines()))


def fed(*shape):
    """As shapes.cpp feeds it."""
    return np.cos(np.arange(np.prod(shape))).astype("f4").reshape(shape)


def assert_is_output(actual, expected):
    assert actual["shape"] == list(expected.shape)
    assert np.all(np.greater_equal(actual["planned"], expected.shape))
    np.testing.assert_allclose(actual["values"], expected.ravel(), 1e-4, 1e-5)


@pytest.mark.parametrize(
    ("name", "shapes"),
    [
        ("ranged", [(1, 2, 2, 2), (3, 2, 12, 40), (2, 2, 6, 7), (1, 2, 2, 2)]),
        ("branching", [(1, 3), (2, 3), (40, 3), (39, 3)]),
        ("looping", [(1, 3), (40, 3), (7, 3)]),
        ("counting", [(0, 3), (1, 3), (40, 3), (7, 3)]),
    ],
)
def test_runs_of_any_shape_allocate_nothing(consumer, tmp_path, name, shapes):
    path = OPEN_MODELS[name].save(tmp_path / "m.lite")
    runs = runs_of(consumer, path, *(",".join(map(str, shape)) for shape in shapes))
    for run, shape in zip(runs, shapes, strict=True):
        assert run["allocations"] == 0
        expected = run_oracle(OPEN_MODELS[name].proto, {"x": fed(*shape)})
        for output, wanted in zip(run["outputs"], expected, strict=True):
            assert_is_output(output, wanted)
            assert name != "ranged" or output["planned"] == output["shape"]


def test_a_cache_grows_without_allocating_until_it_is_reset(consumer, tmp_path):
    caching, counts = OPEN_MODELS["caching"], [3, 1, *[8] * 24, 4, 1]
    texts = [f";2,{n},3" for n in counts]
    *runs, full, again = runs_of(
        consumer, caching.save(tmp_path / "m.lite"), *texts, texts[0], "reset", texts[0]
    )
    past = fed(2, 0, 3)
    for run, count in zip(runs, counts, strict=True):
        y, past = run_oracle(caching.proto, {"past": past, "x": fed(2, count, 3)})
        assert_is_output(run["outputs"][0], y)
        assert (run["allocations"], run["outputs"][1]["shape"]) == (0, list(past.shape))
    assert "axis 1 of input 'past' has length 201" in full["error"]
    assert again == runs[0]


def test_a_shape_out_of_range_is_named(consumer, tmp_path):
    path = OPEN_MODELS["ranged"].save(tmp_path / "m.lite")
    *refused, last = runs_of(
        consumer, path, "1,2,4,41", "1,2,5,8", "1,3,4,8", "1,2", "1;1", "1,2,4,8"
    )
    assert [run["error"] for run in refused] == [
        "axis 3 of input 'x' has length 41, but the model was exported for 2..40",
        "axis 2 of input 'x' has length 5, but the model was exported for 2..12/2",
        "axis 1 of input 'x' has length 3, but the model was exported for 2",
        "input 'x' has 2 axes, not 4",
        "the model needs 1 shapes, not 2",
    ]
    assert last["outputs"][0]["shape"] == [1, 8, 2]


def test_another_thread_cancels_a_run_and_the_state_stays(consumer, tmp_path):
    counts_in_steps_of_x = """g (float[1] x, float[1] total) => (float[1] y, float[1] next)
    <bool yes = {1}, float[1] ten = {10}> {
        goal = Add(total, ten)
        y = Loop ("", yes, total) <body = b (int64 i, bool go, float[1] v)
                => (bool more, float[1] w) {
            w = Add(v, x)
            short = Less(w, goal)
            more = Squeeze(short)
        }>
        next = Identity(y)
    }"""
    net = model_of(counts_in_steps_of_x, max_iterations=2**40)
    net.save(path := tmp_path / "m.lite", carry={"next": "total"})
    first, endless, second = runs_of(consumer, path, "1;", "!1;", "1;")
    assert endless == {"status": 8, "error": "the run was cancelled"}
    assert [run["outputs"][0]["values"] for run in (first, second)] == [[10], [20]]


def test_silero_streams_at_either_rate(cli, tmp_path):
    source, path = model_path("silero_vad"), tmp_path / "vad.lite"
    flags = "--input_shape=input:1,288..576/288", "--carry=stateN:state", f"--output={path}"
    assert cli("export", str(source), *flags).status == 0
    example = built("examples/stream", tmp_path, "-DCMAKE_C_FLAGS=-Wall -Wextra -Werror")
    session = oracle(source)
    for rate in (8000, 16000):
        size = rate * 32 // 1000
        time = np.arange(40 * size) / rate
        voice = sum(np.sin(2 * np.pi * k * (120 + 30 * time) * time) / k for k in range(1, 25))
        samples = (voice * np.sin(6 * time) ** 2 * 8000).astype("i2")
        command = [example / "hear_speech", path, str(rate)]
        printed = subprocess.check_output(command, input=samples.tobytes())
        audio, state = (
            np.pad(samples / np.float32(32768), (size // 8, 0)),
            np.zeros((2, 1, 128), "f4"),
        )
        expected = []
        for start in range(0, samples.size, size):
            chunk = audio[None, start : start + size + size // 8]
            speech, state = session.run(
                None, {"input": chunk, "state": state, "sr": np.array(rate)}
            )
            expected.append(speech.item())
        assert np.ptp(expected) > 0.05
        np.testing.assert_allclose(np.float64(printed.split()[1::2]), expected, atol=1e-4)


def test_a_file_keeps_its_metadata(consumer, tmp_path):
    proto, entries = classifier(), {"alphabet": "aé字", "empty": "", "author": "x" * 8}
    onnx.helper.set_model_props(proto, entries)
    lite.load(proto.SerializeToString()).save(path := tmp_path / "m.lite", {"x": (1, 3, 8, 8)})
    assert lite.load(path).metadata == entries
    ran = run_program(consumer / "with_shared", "instances", path, 1, int(lite.PowerMode.NO_BIND))
    assert ran.out.splitlines() == [*map("=".join, entries.items()), "0 of 40"]


def test_misuse_gives_a_status_and_a_message(consumer, tmp_path):
    ran = run_program(consumer / "with_shared", "errors", exported("mobilenetv1_vww", tmp_path))
    assert ran.status == 0, ran
    patterns = [
        "3 cannot load missing.lite: No such file",
        "1 .*NULL",
        "6 .*not a .lite file",
        "2 .*more than the limit of .* MiB",
        "6 .*more than the limit of 1000 operations",
        "1 the model is NULL",
        "1 the model has no variant 1",
        "1 the model needs 1 inputs and 1 outputs",
        "1 input 'input_1' needs 110592 bytes, not 110591",
        "1 output 'Identity' needs 8 bytes, not 7",
        "1 input 'input_1' is NULL",
        "4 output 'Identity' overlaps 'input_1'",
        *["1 .*NULL"] * 10,
        "1 axis 1 is out of range or repeated",
        "adbecf",
    ]
    for pattern, line in zip(patterns, ran.out.splitlines(), strict=True):
        assert re.match(pattern, line)


def test_the_shared_library_exports_the_header_and_no_more():
    assert [path.name for path in (installed() / "include").iterdir()] == ["lite.h"]
    declared = re.findall(r"^\w.*?(lite_\w+)\(", (installed() / "include/lite.h").read_text(), re.M)
    symbols = run_program("nm", "-D", "--defined-only", installed() / "lib/liblite.so").out
    assert sorted(symbols.split()[2::3]) == sorted(declared)
