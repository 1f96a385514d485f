"""Published TFLite models: against LiteRT, through the commands, and exported."""

import json

import numpy as np
import pytest
from helpers import need
from shared_data import shared
from tflite_models import Oracle, packed, run_lite, unpacked

import lite
from lite.compiler.views import transposes
from lite.formats.photos import Preprocessing, photo_tensor, read_photo
from lite.model import traced_run

FLOAT = ["resnet8", "basic_pitch", "mnist_lstm", "face_detection", "hand_landmark"]
FLOAT += ["selfie_segmentation"]
DYNAMIC_RANGE = ["kws_hybrid", "toycar_hybrid"]
INTEGER = ["vww_int8", "mobilenet_v2_int8", "mobilenet_v2_uint8", "movenet_int8"]
INTEGER += ["deeplabv3_uint8", "traffic_uint8"]
MODELS = FLOAT + DYNAMIC_RANGE + INTEGER


def path_of(name):
    return shared(f"tflite/{name}.tflite")


def arrays_for(model):
    photo, rng = read_photo(shared("photos/astronaut.png")), np.random.default_rng(0)
    shapes = ([n or 1 for n in port.shape] for port in model.inputs)
    return [
        photo_tensor(photo, port, Preprocessing())
        if shape[3:] == [3]
        else abs(rng.standard_normal(shape)).astype(port.dtype)
        for port, shape in zip(model.inputs, shapes, strict=True)
    ]


def before_choosing(data):
    """Ends the model before its last operator, which would turn small errors into large ones."""
    model = unpacked(data)
    subgraph = model.subgraphs[0]
    chosen_from = subgraph.operators.pop().inputs
    subgraph.outputs = chosen_from[: len(chosen_from) - 1]  # less the axis, or the anchors
    return packed(model)


def distance(a, b):
    return np.sqrt(np.mean(np.square(a.astype(np.float64) - b)))


@pytest.mark.parametrize("name", MODELS)
def test_results_are_litert_s(name):
    data = path_of(name).read_bytes()
    data = before_choosing(data) if name in ("deeplabv3_uint8", "traffic_uint8") else data
    model = lite.load(data)
    arrays = arrays_for(model)
    actual, expected = run_lite(model, arrays), Oracle(data, "xnnpack").run(arrays)
    others = expected if name in FLOAT else Oracle(data, "builtin").run(arrays)
    for ours, theirs, other in zip(actual, expected, others, strict=True):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        allowed = 1e-3 * distance(theirs, 0) if name in FLOAT else 2 * distance(theirs, other)
        assert distance(ours, theirs) <= allowed


def described(port):
    return port.name, port.shape, port.dtype, port.scale, port.zero_point


@pytest.mark.parametrize("name", MODELS)
def test_ports_steps_and_export(name, tmp_path):
    model, oracle = lite.load(path_of(name)), Oracle(path_of(name).read_bytes(), "xnnpack")
    details = oracle.interpreter.get_input_details() + oracle.interpreter.get_output_details()
    for port, theirs in zip(model.inputs + model.outputs, details, strict=True):
        shape = tuple(None if n < 0 else n for n in theirs["shape_signature"])
        grid = theirs["quantization"] if theirs["quantization"][0] else (None, None)
        assert described(port) == (theirs["name"], shape, theirs["dtype"], *grid)
    feeds = {port.name: x for port, x in zip(model.inputs, arrays_for(model), strict=True)}
    results, log = traced_run(model, feeds)
    [steps] = (part.plan.steps for part in log.parts)
    images = [step for step in steps if step.kind == "copy" and step.result.size > 1000]
    if name not in ("basic_pitch", "movenet_int8"):  # whose files have TRANSPOSE and UNPACK
        assert not [step for step in images if transposes(step.result, step.input)]
    if name in INTEGER:
        assert not {step.kind for step in steps} & {"conv", "depthwise", "matmul", "pool"}
    model.save(tmp_path / "m.lite", {key: x.shape for key, x in feeds.items()})
    exported = lite.load(tmp_path / "m.lite")
    for key, array in exported.run(feeds).items():
        assert np.array_equal(array, results[key])
    for ours, source in zip(
        exported.inputs + exported.outputs, model.inputs + model.outputs, strict=True
    ):
        assert described(ours)[2:] == described(source)[2:]


def test_commands(cli, tmp_path):
    model, photo = path_of("mobilenet_v2_int8"), f"--input={shared('photos/chelsea.png')}"
    assert cli("export", model, f"--output={tmp_path}/m.lite").status == 0
    for file in model, tmp_path / "m.lite":
        for flags in [], ["--mean=0.5", "--std=0.5"]:
            ran = cli("run", file, photo, *flags, "--top=1", "--json")
            assert ran.status == 0, ran
            assert json.loads(ran.out)["outputs"][0]["top"][0][0]["class"] in (
                282,
                283,
                286,
            )  # cats
    small = path_of("vww_int8")
    assert "pixels less 128" in cli("run", small, photo).err
    assert "zero point -128" in cli("inspect", small).out
    assert cli("compare", f"--model={small}", photo).status == 0
    assert cli("bench", f"--model={small}", "--repeats=2").status == 0
    cli("run", small, "--signature=other").assert_refused("no signature 'other'")


@pytest.mark.parametrize("name", ["vww_int8", "kws_hybrid", "mnist_lstm"])
def test_on_an_emulated_device(name, cli):
    need("qemu-aarch64")
    ran = cli("device", "run", path_of(name), "--runner=qemu", "--toolchain=gnu")
    assert ran.status == 0, ran
