"""The pretrained models, graphs and photos that tests use, which are not in the repository."""

import os
from pathlib import Path

import numpy as np
import pytest

INPUT_SHAPES = {
    "ppocr_cls": (1, 3, 48, 192),
    "ppocr_v4_det": (1, 3, 320, 320),
    "ppocr_v4_rec": (1, 3, 48, 320),
    "yunet_n": (1, 3, 320, 320),
    "ultraface_rfb320": (1, 3, 240, 320),
    "fastestdet": (1, 3, 352, 352),
    "espcn_x3": (1, 1, 224, 224),
    "mobilenetv1_vww": (1, 3, 96, 96),
    "basic_pitch": (1, 43844, 1),
    "resnet18": (1, 3, 224, 224),
    "minilm": (1, 128),
}


def _file_in(variable, name):
    if not os.environ.get(variable):
        pytest.skip(f"{variable} does not name the folder that holds {name}")
    return Path(os.environ[variable], name)


def shared(name):
    return _file_in("LITE_TEST_DATA", name)


def model_path(name):
    """Those that must be downloaded are in LITE_TEST_MODELS, which .ci/fetch_models fills."""
    if name.startswith(("resnet18", "minilm", "silero", "piper")):
        return _file_in("LITE_TEST_MODELS", f"{name}.onnx")
    return shared(f"models/{name}.onnx")


def random_feeds(model, shape, seed=0):
    rng = np.random.default_rng(seed)
    return {
        port.name: rng.random(shape, np.float32)
        if port.dtype.kind == "f"
        else rng.integers(0, 9000 if port.name == "input_ids" else 2, shape)
        for port in model.inputs
    }


def oracle(model):
    """ONNX Runtime with its optimisations off, for a path or a serialised model."""
    runtime = pytest.importorskip("onnxruntime", reason="ONNX Runtime is not installed")
    options = runtime.SessionOptions()
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.add_session_config_entry("session.x64quantprecision", "1")
    return runtime.InferenceSession(model, options)


def assert_close(actual, expected, tolerance=1e-3):
    """By the RMS of the error, against that of the expected values."""
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    error, scale = (
        np.sqrt(np.mean(np.square(x, dtype="f8"))) for x in (actual - expected, expected)
    )
    assert error < tolerance * (scale + 1e-3)
