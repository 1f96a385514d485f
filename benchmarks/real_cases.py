"""A meaningful input for each shared model, and the answer that a user reads from its results."""

import itertools
import os
import runpy
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from model_cases import INPUT_SHAPES, find_model, make_feeds
from model_peers import Arrays
from PIL import Image, ImageDraw, ImageFont

_FACES = runpy.run_path(str(Path(__file__).resolve().parent.parent / "examples/faces.py"))
_LINES = ["Half the bytes, 2026", "Twice the lanes", "No silent overflow"]
_SAMPLE_RATE = 22_050


def _photo(name: str) -> Image.Image:
    return Image.open(Path(os.environ.get("LITE_TEST_DATA", "."), "photos", name)).convert("RGB")


def _page(width: int, height: int) -> Image.Image:
    page = Image.new("RGB", (width, height), "white")
    for number, line in enumerate(_LINES):
        ImageDraw.Draw(page).text((8, 6 + 100 * number), line, "black", ImageFont.load_default(30))
    return page


def _planes(image: Image.Image, shape: tuple[int, ...]) -> np.ndarray:
    """From 0 to 1."""
    image = image.resize(shape[:1:-1], Image.Resampling.BICUBIC)
    pixels = np.atleast_3d(image.convert("L") if shape[1] == 1 else image)
    return pixels.transpose(2, 0, 1)[None] / 255


def _chord(shape: tuple[int, ...]) -> np.ndarray:
    """C, E and G, plucked one after another, over a little hiss."""
    time = np.arange(shape[1]) / _SAMPLE_RATE
    sound = np.random.default_rng(0).normal(0, 1e-3, shape[1])
    for (number, pitch), overtone in itertools.product(enumerate((60, 64, 67)), (1, 2, 3)):
        age, hertz = np.maximum(time - number / 2, 0), overtone * 440 * 2 ** ((pitch - 69) / 12)
        sound += 0.2 / overtone * np.exp(-age) * np.sin(2 * np.pi * hertz * age)
    return sound.reshape(shape)


def _top_class(results: Arrays) -> np.ndarray:
    return next(iter(results.values())).argmax(-1).ravel()


def _text(results: Arrays) -> np.ndarray:
    return np.array([code for code, _ in itertools.groupby(_top_class(results)) if code])


def _notes(results: Arrays) -> np.ndarray:
    return np.flatnonzero(results["StatefulPartitionedCall:1"][0].max(0) > 0.5)


def _text_boxes(results: Arrays) -> np.ndarray:
    is_text = next(iter(results.values()))[0, 0] > 0.3
    edges = np.flatnonzero(np.diff(is_text.any(1), prepend=False, append=False)).reshape(-1, 2)
    return np.array([[*np.flatnonzero(is_text[a:b].any(0))[[0, -1]], a, b] for a, b in edges])


def _best_boxes(corners_and_scores: np.ndarray) -> np.ndarray:
    likely = corners_and_scores[corners_and_scores[:, 4] > _FACES["LEAST_SCORE"]]
    return _FACES["without_repeats"](likely)[:, :4]


def _yunet_boxes(results: Arrays) -> np.ndarray:
    return _best_boxes(np.vstack([_FACES["decode"](results, each) for each in _FACES["STRIDES"]]))


def _ultraface_boxes(results: Arrays) -> np.ndarray:
    corners = results["boxes"][0] * [320, 240, 320, 240]
    return _best_boxes(np.hstack([corners, results["scores"][0, :, 1:]]))


def _fastestdet_boxes(results: Arrays) -> np.ndarray:
    cells = next(iter(results.values()))[0].reshape(85, -1).T
    rows, columns = np.divmod(np.arange(len(cells)), 22)
    centres = (np.stack([columns, rows], 1) + np.tanh(cells[:, 1:3])) * 16
    halves = 176 / (1 + np.exp(-cells[:, 3:5]))
    scores = cells[:, :1] ** 0.6 * cells[:, 5:].max(1, keepdims=True) ** 0.4
    return _best_boxes(np.hstack([centres - halves, centres + halves, scores]))


class Case(NamedTuple):
    make_input: Callable[[tuple[int, ...]], np.ndarray] | None
    answer: Callable[[Arrays], np.ndarray] | None = None
    slack: float = 0
    """In pixels, for the corners of boxes."""


def _printed(shape: tuple[int, ...]) -> np.ndarray:
    return 2 * _planes(_page(320, shape[2]).crop((0, 0, shape[3], shape[2])), shape) - 1


def _seen(name: str, mean: object = 0, deviation: object = 1) -> Callable[..., np.ndarray]:
    shift, scale = (np.reshape(each, (-1, 1, 1)) for each in (mean, deviation))
    return lambda shape: (_planes(_photo(name), shape) - shift) / scale


_PERSON = "astronaut.png"
CASES = {
    "ppocr_cls": Case(_printed, _top_class),
    "ppocr_v4_det": Case(_printed, _text_boxes, 1),
    "ppocr_v4_rec": Case(_printed, _text),
    "yunet_n": Case(lambda shape: 255 * _seen(_PERSON)(shape)[:, ::-1], _yunet_boxes, 1),
    "ultraface_rfb320": Case(_seen(_PERSON, 0.5, 0.5), _ultraface_boxes, 1),
    "fastestdet": Case(lambda shape: _seen(_PERSON)(shape)[:, ::-1], _fastestdet_boxes, 1),
    "espcn_x3": Case(_seen("chelsea.png")),
    "mobilenetv1_vww": Case(_seen(_PERSON), _top_class),
    "basic_pitch": Case(_chord, _notes),
    "resnet18": Case(
        _seen("chelsea.png", (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)), _top_class
    ),
    "minilm": Case(None),
}


def real_feeds(name: str) -> Arrays:
    """A text model keeps its seeded tokens."""
    feeds, make = make_feeds(find_model(name), INPUT_SHAPES[name]), CASES[name].make_input
    return {
        key: np.ascontiguousarray(make(x.shape), x.dtype) if make else x for key, x in feeds.items()
    }


def has_same_answer(name: str, results: Arrays, expected: Arrays) -> bool:
    _, answer, slack = CASES[name]
    if not answer:
        return True
    given, wanted = answer(results), answer(expected)
    assert wanted.size, "the input should give the model something to find"
    return given.shape == wanted.shape and np.abs(given - wanted).max() <= slack
