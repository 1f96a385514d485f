"""The pretrained models that benchmarks run, their feeds, and the check of their results."""

import os
import sys
from pathlib import Path

import numpy as np
from model_peers import Arrays
from zoo_names import ZOO_SHAPES

import lite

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
ALL_SHAPES = INPUT_SHAPES | ZOO_SHAPES
TOLERANCE = 1e-3

_VOCABULARY = 30_000


def find_model(name: str) -> Path:
    """Where the tests find it."""
    folders = [
        Path(os.environ.get("LITE_TEST_DATA", "."), "models"),
        Path(os.environ.get("LITE_TEST_MODELS", ".")),
    ]
    for folder in folders:
        if (path := folder / f"{name}.onnx").is_file():
            return path
    sys.exit(f"{name}.onnx is in neither $LITE_TEST_DATA/models nor $LITE_TEST_MODELS")


def make_feeds(path: Path, shape: tuple[int, ...]) -> Arrays:
    """Seeded. A text model gets one sentence without padding."""
    rng = np.random.default_rng(0)
    tokens = {"input_ids": rng.integers(1, _VOCABULARY, shape), "attention_mask": np.ones(shape)}
    return {
        port.name: rng.random(shape, np.float32)
        if port.dtype.kind == "f"
        else tokens.get(port.name, np.zeros(shape)).astype(port.dtype)
        for port in lite.load(path).inputs
    }


def worst_error(results: Arrays, expected: Arrays) -> float:
    """Among the outputs, of the RMS of the error over that of the expected values plus 1e-3."""

    def error(name: str) -> float:
        wanted = expected[name].astype(np.float64).squeeze()  # ncnn has no batch axis
        if name not in results or (got := results[name].squeeze()).shape != wanted.shape:
            return np.inf
        wrong, scale = (np.sqrt(np.mean(np.square(x))) for x in (got - wanted, wanted))
        return float(np.nan_to_num(wrong / (scale + 1e-3), nan=np.inf))

    return max(map(error, expected))
