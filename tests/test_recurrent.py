"""RNN, GRU and LSTM with random attributes, and Silero VAD, beside ONNX Runtime."""

import sys
import wave

import numpy as np
import pytest
from flow_models import assert_like_oracle, compiled_parts, is_one_c_program
from helpers import ROOT, run_program
from onnx import helper, numpy_helper
from shared_data import model_path, oracle

import lite
from lite.core.context import tune
from lite.formats.onnx.reader import from_proto
from lite.model import Model, naive_twin

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
RESETS_LAST = "linear_before_reset", 1
FUNCTIONS = {"RNN": 1, "GRU": 2, "LSTM": 3}
PARAMETERS = {"Relu": 0, "Tanh": 0, "Sigmoid": 0, "Softsign": 0, "Softplus": 0, "Elu": 1}
PARAMETERS |= {"LeakyRelu": 1, "ThresholdedRelu": 1, "Affine": 2, "ScaledTanh": 2, "HardSigmoid": 2}


def random_attributes(operator, rng):
    attributes = {"direction": str(rng.choice(["forward", "reverse", "bidirectional"]))}
    count = 1 + (attributes["direction"] == "bidirectional")
    if rng.random() < 0.5:
        # Against the standard, ONNX Runtime's RNN gives every activation an alpha and a beta.
        choices = [
            name for name, n in PARAMETERS.items() if operator != "RNN" or count == 1 or n == 2
        ]
        names = attributes["activations"] = rng.choice(
            choices, count * FUNCTIONS[operator]
        ).tolist()
        for place, key in enumerate(["activation_alpha", "activation_beta"]):
            if used := sum(PARAMETERS[name] > place for name in names):
                attributes[key] = rng.uniform(0.1, 0.6, used).tolist()
    if rng.random() < 0.3:
        attributes["clip"] = 0.4
    if flag := {"GRU": "linear_before_reset", "LSTM": "input_forget"}.get(operator):
        attributes[flag] = int(rng.integers(2))
    return attributes, count


def random_case(operator, seed):
    rng = np.random.default_rng(seed)
    attributes, count = random_attributes(operator, rng)
    steps, batch, width, units = map(int, rng.integers(1, [5, 4, 7, 20]))
    rows, state = GATES[operator] * units, (count, batch, units)
    shapes = {"x": (steps, batch, width), "w": (count, rows, width), "r": (count, rows, units)}
    shapes |= {"b": (count, 2 * rows), "lens": (), "h": state}
    if operator == "LSTM":
        shapes |= {"c": state, "p": (count, 3 * units)}
    arrays = {name: rng.uniform(-0.5, 0.5, shape).astype("f4") for name, shape in shapes.items()}
    arrays["lens"] = rng.integers(0, steps + 1, batch, np.int32)
    names = [name if name in "xwr" or rng.random() < 0.7 else "" for name in arrays]
    return (
        names,
        {name: arrays[name] for name in names if name},
        {**attributes, "hidden_size": units},
    )


def built(operator, names, arrays, attributes):
    feeds = {name: x for name, x in arrays.items() if name in ("x", "lens", "h", "c")}
    outputs = ["y", "y_h", "y_c"][: 2 + (operator == "LSTM")]
    graph = helper.make_graph(
        [helper.make_node(operator, names, outputs, **attributes)],
        "g",
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in feeds.items()
        ],
        [helper.make_tensor_value_info(name, 1, None) for name in outputs],
        [numpy_helper.from_array(x, name) for name, x in arrays.items() if name not in feeds],
    )
    return helper.make_model(
        graph, ir_version=9, opset_imports=[helper.make_opsetid("", 18)]
    ), feeds


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.parametrize("operator", GATES)
def test_random_layers_in_both_layouts(operator, seed):
    names, arrays, attributes = random_case(operator, seed)
    proto, feeds = built(operator, names, arrays, attributes)
    model = assert_like_oracle(proto, feeds)
    assert is_one_c_program(model, feeds)

    arrays |= {name: arrays[name].transpose(1, 0, 2) for name in "xhc" if name in arrays}
    proto, batch_first = built(operator, names, arrays, {**attributes, "layout": 1})
    for name, actual in Model(from_proto(proto)).run(batch_first).items():
        expected = np.moveaxis(model.run(feeds)[name], -2, 0)
        np.testing.assert_allclose(actual, expected, 1e-5, 1e-6, strict=True)


@pytest.mark.parametrize("operator", GATES)
def test_layers_export(operator, tmp_path):
    for seed in range(4):
        proto, feeds = built(operator, *random_case(operator, seed))
        model = Model(from_proto(proto))
        model.save(tmp_path / "layer.lite")
        for name, actual in lite.load(tmp_path / "layer.lite").run(feeds).items():
            np.testing.assert_array_equal(actual, model.run(feeds)[name], strict=True)


@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize(("operator", "flag"), [("RNN", 0), ("GRU", 0), ("GRU", 1), ("LSTM", 0)])
def test_usual_layers_take_few_steps_at_any_length(operator, flag, direction):
    rng, count, rows = np.random.default_rng(0), 1 + direction.startswith("b"), GATES[operator] * 37
    shapes = {
        "x": (300, 6, 5),
        "w": (count, rows, 5),
        "r": (count, rows, 37),
        "b": (count, 2 * rows),
    }
    shapes |= {"lens": (), "h": (count, 6, 37)} | ({"c": (count, 6, 37)} if rows > 111 else {})
    arrays = {name: rng.uniform(-0.2, 0.2, shape).astype("f4") for name, shape in shapes.items()}
    arrays["lens"] = np.array([300, 0, 1, 150, 299, 300], np.int32)
    attributes = {"hidden_size": 37, "direction": direction}
    proto, feeds = built(operator, [*arrays], arrays, attributes | dict([RESETS_LAST] * flag))
    model = assert_like_oracle(proto, feeds)
    assert len(compiled_parts(model, feeds)[0].plan.steps) < 15
    threaded = Model(from_proto(proto), tune(lite.KernelContext(threads=2), parallel_floor=1))
    for other in (naive_twin(model), threaded):
        for name, actual in other.run(feeds).items():
            np.testing.assert_allclose(actual, model.run(feeds)[name], 1e-4, 1e-5, strict=True)


def test_weights_of_the_wrong_shape_are_named():
    names, arrays, attributes = random_case("GRU", 0)
    proto, feeds = built("GRU", names, arrays | {"r": arrays["r"][:, 1:]}, attributes)
    with pytest.raises(lite.LiteError, match="GRU node.*R must have shape"):
        Model(from_proto(proto)).run(feeds)


def voice(rate, chunks, size):
    """Gliding vowels: the harmonics of a pitch, shaped by three formants."""
    time = np.arange(chunks * size) / rate
    pitch = 130 + 25 * np.sin(5 * time)
    phase = 2 * np.pi * np.cumsum(pitch) / rate
    formants = 500 + 220 * np.sin(19 * time), 1500 + 600 * np.cos(13 * time), 2600
    harmonics = (
        np.sin(k * phase) / k / (1 + ((k * pitch - formant) / 90) ** 2)
        for k in range(1, 25)
        for formant in formants
    )
    loudness = 0.06 + 0.3 * np.sin(12 * time) ** 2
    return (loudness * sum(harmonics)).astype(np.float32).reshape(chunks, size)


@pytest.mark.parametrize(("rate", "size"), [(16000, 576), (8000, 288)])
def test_silero_vad_chunk_by_chunk(rate, size):
    path = model_path("silero_vad")
    model, fixed, session = lite.load(path), lite.load(path, constants={"sr": rate}), oracle(path)
    state = expected_state = np.zeros((2, 1, 128), np.float32)
    for chunk in voice(rate, 30, size):
        feeds = {"input": chunk[None], "state": state}
        speech, state = model.run({**feeds, "sr": rate}).values()
        expected, expected_state = session.run(
            None, {**feeds, "state": expected_state, "sr": np.array(rate)}
        )
        np.testing.assert_allclose(speech, expected, atol=1e-4, strict=True)
        np.testing.assert_allclose(state, expected_state, 1e-3, 1e-3, strict=True)
    assert is_one_c_program(model, {**feeds, "sr": rate}) and is_one_c_program(fixed, feeds)
    assert np.array_equal(fixed.run(feeds)["output"], speech)


def test_silero_vad_exports_with_a_fixed_rate(tmp_path):
    model, shapes = lite.load(model_path("silero_vad")), {"input": (1, 576), "state": (2, 1, 128)}
    model.save(tmp_path / "vad.lite", shapes, constants={"sr": 16000})
    feeds = {"input": voice(16000, 9, 576)[8:], "state": np.full(shapes["state"], 0.1, np.float32)}
    for name, actual in lite.load(tmp_path / "vad.lite").run(feeds).items():
        np.testing.assert_array_equal(actual, model.run({**feeds, "sr": 16000})[name], strict=True)


def test_the_example_finds_a_second_of_speech(tmp_path):
    samples = np.pad(voice(16000, 1, 16000)[0], 16000)
    with wave.open(str(tmp_path / "talk.wav"), "wb") as file:
        file.setparams((2, 2, 16000, 0, "NONE", ""))
        file.writeframes((samples * 32767).astype(np.int16).repeat(2).tobytes())
    example = ROOT / "examples/speech.py"
    ran = run_program(sys.executable, example, model_path("silero_vad"), tmp_path / "talk.wav")
    start, _, _, end, _ = ran.out.split()
    assert (float(start), float(end)) == pytest.approx((1, 2), abs=0.1)


def test_silero_vad_as_a_sequence():
    path, zeros = model_path("silero_vad_16k_sequence"), np.zeros((1, 1, 128), np.float32)
    model, feeds = lite.load(path), {"input": voice(16000, 20, 576), "h": zeros, "c": zeros}
    for actual, expected in zip(
        model.run(feeds).values(), oracle(path).run(None, feeds), strict=True
    ):
        np.testing.assert_allclose(actual, expected, 1e-3, 1e-4, strict=True)
    assert is_one_c_program(model, feeds)
