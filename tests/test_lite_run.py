import io
from pathlib import Path

import numpy as np
import pytest
from builds import installed
from exported_models import OPEN_MODELS, classifier, detector, passing_through, weights
from helpers import assert_same_bits, run_program
from onnx_models import loaded, model, node, run_oracle
from shared_data import INPUT_SHAPES, assert_close, model_path, oracle, random_feeds

import lite
from lite.deploy.toolchains import TARGETS

SMALL_SHAPES = {
    "mobilenetv1_vww": (1, 3, 96, 96),
    "ppocr_cls": (1, 3, 48, 64),
    "ppocr_v4_det": (1, 3, 32, 32),
    "yunet_n": (1, 3, 64, 64),
}


@pytest.fixture(autouse=True)
def in_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("LITE_ISA", raising=False)


def lite_run(*flags, target=None, sanitize=""):
    emulator = [TARGETS[target].qemu, "-cpu", TARGETS[target].qemu_cpu] if target else []
    binary = installed(target, sanitize=sanitize) / "bin/lite_run"
    return run_program(*emulator, binary, "--model=m.lite", "--output_dir=new/out", *flags)


def outputs_of(*flags, **options):
    ran = lite_run(*flags, **options)
    assert ran.status == 0, ran.err
    count = len(list(Path("new/out").iterdir()))
    return [np.load(f"new/out/output_{i}.npy") for i in range(count)]


def as_flags(arrays):
    for number, array in enumerate(arrays):
        np.save(f"{number}.npy", array)
        yield f"--input={number}.npy"


def check_shared_model(name, shape, targets):
    net = lite.load(model_path(name))
    feeds = random_feeds(net, shape)
    net.save("m.lite", dict.fromkeys(feeds, shape))
    expected = oracle(model_path(name)).run(None, feeds)
    for target in targets:
        results = outputs_of(*as_flags(feeds.values()), target=target)
        for actual, wanted in zip(results, expected, strict=True):
            assert_close(actual, wanted)


@pytest.mark.parametrize("name", INPUT_SHAPES)
def test_shared_models(name):
    check_shared_model(name, INPUT_SHAPES[name], [None])


@pytest.mark.parametrize("name", SMALL_SHAPES)
def test_small_models_on_arm(name):
    check_shared_model(name, SMALL_SHAPES[name], ["aarch64", "armv7"])


@pytest.mark.parametrize("words", [2**16, 50_000])
def test_an_embedding_whose_choices_pass_32_bits(words):
    table, x = weights(words + 1, 16), np.arange(4096) * 12
    nodes = [node("Slice", "table one end", "rest"), node("Gather", "rest x")]
    loaded(model(nodes, {"x": x}, "y", {"table": table, "one": [1], "end": [2**30]})).save("m.lite")
    assert_same_bits(*outputs_of(*as_flags([x]), target="armv7"), table[1:][x])


def test_the_input_chooses_the_variant_and_steps_are_timed():
    proto, x = classifier(), weights(1, 3, 6, 4)
    proto.graph.node[0].name = 'a "name"\\\x1b[2J%s'
    loaded(proto).save("m.lite", [{"x": (1, 3, 8, 8)}, {"x": x.shape}])
    flags = [*as_flags([x]), "--threads=2", "--power_mode=no_bind", "--warmup=2", "--repeats=3"]
    (y,) = outputs_of(*flags, sanitize="address,undefined")
    assert_close(y, run_oracle(proto, {"x": x})[0])
    report = lite_run(*flags, "--profile", "--json").json()
    assert report["threads"] == 2 and len(report["laps_ms"]) == 3
    assert f"{proto.graph.node[0].name} + relu" in [step["layers"] for step in report["steps"]]
    assert 0 < sum(step["mean_ms"] for step in report["steps"]) <= np.mean(report["laps_ms"])
    assert 'a "name"\\?[2J%s + relu' in lite_run(*flags, "--profile").out


@pytest.mark.parametrize("count", [0, 2])
def test_counted_outputs(count):
    loaded(detector()).save("m.lite")
    scores = np.float32([[[0.9, 0.8][:count] + [0] * (6 - count)]])
    assert_same_bits(*outputs_of(*as_flags([scores])), np.array([[0, 0, 0], [0, 0, 1]])[:count])


def test_one_file_reads_text_lines_of_any_width_on_arm():
    path = model_path("ppocr_v4_rec")
    lite.load(path).save("m.lite", {"x": (1, 3, 48, range(16, 2049))})
    lines, session = [weights(1, 3, 48, width) for width in (16, 41, 23)], oracle(path)
    results = outputs_of("--stream", *as_flags(lines), target="aarch64")
    for actual, x in zip(results, lines, strict=True):
        assert_close(actual, session.run(None, {"x": x})[0])


@pytest.mark.parametrize("target", [None, "armv7"])
@pytest.mark.parametrize("name", ["branching", "looping", "counting"])
def test_outputs_have_the_shapes_that_each_run_gave(name, target):
    OPEN_MODELS[name].save("m.lite")
    arrays = [weights(7, 3) + 0.3, -abs(weights(40, 3)), weights(1, 3) + 5]
    expected = [y for x in arrays for y in run_oracle(OPEN_MODELS[name].proto, {"x": x})]
    options = {"target": target} if target else {"sanitize": "address,undefined"}
    results = outputs_of("--stream", *as_flags(arrays), **options)
    for actual, wanted in zip(results, expected, strict=True):
        np.testing.assert_allclose(actual, wanted, 1e-4, 1e-5, strict=True)


def test_only_the_steps_that_ran_are_listed():
    OPEN_MODELS["branching"].save("m.lite")
    for x, has_exp in [(np.ones((2, 3), "f4"), False), (-np.ones((2, 3), "f4"), True)]:
        steps = lite_run(*as_flags([x]), "--profile", "--json").json()["steps"]
        assert ("Exp" in [step["operators"] for step in steps]) == has_exp


def test_a_shape_out_of_range_is_refused_with_the_ranges():
    OPEN_MODELS["ranged"].save("m.lite")
    ran = lite_run(*as_flags([weights(1, 2, 4, 41)]))
    assert ran.status == 2 and "x float32 [1..3, 2, 2..12/2, 2..40]" in ran.err
    assert "axis 3 of input 'x' has length 41, but the model was exported for 2..40" in ran.err


@pytest.mark.parametrize("start", [0, 5])
def test_a_stream_carries_its_state(start):
    caching, past = OPEN_MODELS["caching"], weights(2, start, 3)
    caching.save("m.lite")
    np.save("past.npy", past)
    chunks = [weights(2, count, 3, seed=count) for count in (3, 1, 8)]
    flags = [*["--input=past:past.npy"] * bool(start), "--repeats=2", *as_flags(chunks)]
    first = run_oracle(caching.proto, {"past": past, "x": chunks[0]})
    for actual, wanted in zip(outputs_of(*flags[:-2]), first, strict=True):
        assert_close(actual, wanted)
    results = outputs_of("--stream", "--profile", *flags, sanitize="address,undefined")
    for actual, x in zip(results, chunks, strict=True):
        y, past = run_oracle(caching.proto, {"past": past, "x": x})
        assert_close(actual, y)
    lite_run(*flags).assert_refused("or add --stream")
    lite_run("--stream", *flags, *["--input=past:past.npy"] * 2).assert_refused("at most")


def test_a_seed_gives_the_numbers_that_it_gives_in_python():
    x = weights(50)
    loaded(model([node("RandomUniformLike", "x")], {"x": x})).save("m.lite")
    (y,) = outputs_of(*as_flags([x]), "--seed=7", "--repeats=2")
    assert_same_bits(y, lite.load("m.lite", seed=7).run(x)["y"])
    assert not np.array_equal(y, *outputs_of(*as_flags([x]), "--seed=8"))


def npy(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def test_npy_files_as_users_save_them():
    x, n = (
        np.float32([6e-8, np.inf, *range(-11, 11)]).astype("f2").astype("f4").reshape(2, 3, 4),
        np.array([-5, 7]),
    )
    by_hand = b'{"shape":(2L,3L,4L),"fortran_order":False,"descr":"=f4"}\n'
    files = [
        *((npy(x, (version, 0)), x) for version in (1, 2, 3)),
        *((npy(x.astype(dtype, order)), x) for dtype in ("f2", ">f4", ">f8") for order in "CF"),
        (b"\x93NUMPY\1\0" + bytes([len(by_hand), 0]) + by_hand + x.tobytes(), x),
        *((npy(n.astype(dtype)), n) for dtype in ("i1", ">i2", "i4")),
        (npy(np.array([0, 255])), np.uint8([0, 255])),
        *((npy(a), a) for a in (np.array(True), np.zeros((0, 2), "f2"), np.uint64([2**64 - 1]))),
    ]
    loaded(passing_through(**{f"in:{i}": a for i, (_, a) in enumerate(files)})).save("m.lite")
    for number, (data, _) in enumerate(files):
        Path(f"{number}.npy").write_bytes(data)
    flags = [*(f"--input={i}.npy" for i in range(len(files)) if i != 1), "--input=in:1:1.npy"]
    results = outputs_of(*flags, sanitize="address,undefined")
    for actual, (_, expected) in zip(results, files, strict=True):
        assert_same_bits(actual, expected)


@pytest.mark.parametrize(
    ("data", "flags", "message"),
    [
        (b"", [], "x.npy: it is not a .npy file"),
        (npy(np.uint8([1, 2]))[:-1], [], "x.npy: it is truncated"),
        (npy(np.uint8([1, 2]))[:40], [], "header is truncated"),
        (npy(np.uint8([1, 2, 3])), [], "axis 0 of input 'x' has length 3, but"),
        (npy(np.array([1, 256])), [], "must have dtype uint8, not int64"),
        (npy(np.int8([1, -1])), [], "must have dtype uint8, not int8"),
        (npy(np.ones(2)), [], "must have dtype uint8, not float64"),
        (npy(np.array([None, 1])), [], "real numbers"),
        (npy(np.uint8([1, 2])).replace(b"(2,)", b"(%d,)" % 2**70), [], "larger than any memory"),
        (b"", ["--input=x.npy"], "one --input for each input"),
        (b"", ["--model=x.npy"], "cannot load x.npy: it is empty"),
        (b"", ["--model=."], "not a regular file"),
        (b"", ["--model="], "usage"),
        (b"", ["--power_mode=9"], "unknown power mode"),
        (npy(np.uint8([1, 2])), ["--output_dir=x.npy/y"], "cannot make x.npy/y"),
        (npy(np.uint8([1, 2])), ["--output_dir=x.npy"], "cannot write x.npy/output_0.npy"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(data, flags, message):
    loaded(passing_through(x=np.uint8([0, 0]))).save("m.lite")
    Path("x.npy").write_bytes(data)
    lite_run("--input=x.npy", *flags).assert_refused(message)
