"""Non-maximum suppression. Results have a fixed number of rows, with zeros behind those in use."""

import struct
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from flatbuffers import flexbuffers

from lite.compiler.rules import Known, Rule
from lite.core.errors import LiteValueError
from lite.core.graph import Tensor
from lite.formats.tflite.operators.indexing import counting
from lite.formats.tflite.table import raw_spelling
from lite.formats.tflite.translation import Translation
from lite.operators.speller import Input, Names
from lite.ops.checks import require
from lite.ops.ranking import suppressed
from lite.ops.shapes import padded

MAX_DETECTIONS = 1 << 20


def _selected(
    boxes: Tensor, scores: Tensor, most: Known, overlap: Tensor, least_score: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Scores are [classes, boxes]. Gives classes, boxes and a count, with `most` rows a class."""
    limit = int(most.item())
    require(scores.ndim == 2, "the scores must be a vector")
    require(0 <= limit <= MAX_DETECTIONS, f"it can keep 0 to {MAX_DETECTIONS} boxes, not {limit}")
    rows, count = suppressed(boxes[None], scores[None], limit, overlap, least_score, False)
    rows = padded(rows, [(0, scores.shape[0] * limit - rows.shape[0]), (0, 0)])
    return rows[:, 1], rows[:, 2], count


def _select(t: Translation, boxes: str, scores: str, *limits: Input) -> Names:
    return t.add_own(Rule(_selected), boxes, scores, *limits, count=3)


def _is_in_use(t: Translation, rows: str, count: str) -> str:
    return t.add("Less", counting(t, t.add("Size", rows)), count)


@raw_spelling("NON_MAX_SUPPRESSION_V4", "NON_MAX_SUPPRESSION_V5")
def suppress(
    t: Translation, boxes: str, scores: str, most: str, overlap: str, least: str, sigma: str = ""
) -> Names:
    softness = t.declared(sigma).value if sigma else np.zeros(())
    require(softness is not None and not softness.any(), "soft suppression is unsupported")
    _, kept, count = _select(t, boxes, t.add("Unsqueeze", scores, [0]), most, overlap, least)
    best = t.add("Where", _is_in_use(t, kept, count), t.add("Gather", scores, kept), np.float32(0))
    return t.cast(kept), *[best] * bool(sigma), t.cast(count)


class _Settings(NamedTuple):
    max_detections: int
    max_classes_per_detection: int
    num_classes: int
    nms_score_threshold: float
    nms_iou_threshold: float
    y_scale: float
    x_scale: float
    h_scale: float
    w_scale: float
    use_regular_nms: int = 0
    detections_per_class: int = 100

    def limits(self, most: int) -> tuple[np.generic, ...]:
        """A score that equals the threshold is kept."""
        below = np.nextafter(np.float32(self.nms_score_threshold), np.float32(-np.inf))
        return np.int64(most), np.float32(self.nms_iou_threshold), below


def _settings(options: np.ndarray) -> _Settings:
    values: dict[str, Any] = {}
    try:
        given = flexbuffers.GetRoot(options.tobytes()).AsMap
        for key, kind in _Settings.__annotations__.items():
            try:
                values[key] = given[key].AsInt if kind is int else given[key].AsFloat
            except KeyError:
                continue
        settings = _Settings(**values)
    except (struct.error, ValueError, TypeError, IndexError, KeyError):
        raise LiteValueError("its options are damaged or incomplete") from None
    counts = settings.max_detections, settings.max_classes_per_detection, settings.num_classes
    require(
        min(*counts, settings.detections_per_class) > 0 and counts[0] * counts[1] <= MAX_DETECTIONS,
        f"it must have classes, and from 1 to {MAX_DETECTIONS} detections",
    )
    return settings


def _corners(t: Translation, encodings: str, anchors: str, how: _Settings) -> str:
    """Both hold y, x, height and width. Keypoints may follow those in the encodings."""
    shift, growth, centre, size = (
        t.add("Slice", x, [start], [start + 2], [1])
        for x in (t.add("Squeeze", t.real(encodings), [0]), t.real(anchors))
        for start in (0, 2)
    )
    shift = t.add("Div", shift, np.array([how.y_scale, how.x_scale], np.float32))
    growth = t.add("Div", growth, np.array([how.h_scale, how.w_scale], np.float32))
    middle = t.add("Add", t.add("Mul", shift, size), centre)
    half = t.add("Mul", t.add("Exp", growth), t.add("Mul", size, np.float32(0.5)))
    return t.add("Concat", t.add("Sub", middle, half), t.add("Add", middle, half), axis=1)


def _real_like(t: Translation, stored: str, like: str) -> str:
    grid = t.declared(like).grid
    return t.dequantized(stored, grid) if grid else stored


def _by_best_class(t: Translation, corners: str, stored: str, like: str, how: _Settings) -> Names:
    best = _real_like(t, t.add("ReduceMax", stored, [1], keepdims=0), like)
    limits = how.limits(how.max_detections)
    _, boxes, count = _select(t, corners, t.add("Unsqueeze", best, [0]), *limits)
    each = np.int64(min(how.max_classes_per_detection, how.num_classes))
    scores, classes = t.add_node("TopK", [t.add("Gather", stored, boxes), each], {}, 2)
    return boxes, classes, _real_like(t, scores, like), count


def _by_each_class(t: Translation, corners: str, stored: str, like: str, how: _Settings) -> Names:
    by_class = _real_like(t, t.transposed(stored, (1, 0)), like)
    limits = how.limits(min(how.detections_per_class, how.max_detections))
    classes, boxes, count = _select(t, corners, by_class, *limits)
    pairs = t.add("Concat", *(t.add("Unsqueeze", x, [1]) for x in (classes, boxes)), axis=1)
    scores = t.add("GatherND", by_class, pairs)
    scores = t.add("Where", _is_in_use(t, boxes, count), scores, np.float32(-np.inf))
    most = np.int64(min(how.max_detections, how.num_classes * int(limits[0])))
    best, order = t.add_node("TopK", [scores, most], {}, 2)
    columns = (t.add("Unsqueeze", x, [1]) for x in (t.add("Gather", classes, order), best))
    return t.add("Gather", boxes, order), *columns, t.add("Min", count, most)


@raw_spelling("TFLite_Detection_PostProcess")
def post_process(
    t: Translation, encodings: str, scores: str, anchors: str, *, custom_options: np.ndarray
) -> Names:
    """Boxes, classes, scores and their count. The scores may start with the background's."""
    how = _settings(custom_options)
    corners = _corners(t, encodings, anchors, how)
    stored = t.add("Slice", t.add("Squeeze", scores, [0]), [-how.num_classes], [1 << 62], [1])
    choose = _by_each_class if how.use_regular_nms else _by_best_class
    boxes, classes, best, count = choose(t, corners, stored, scores, how)
    is_in_use = t.add("Unsqueeze", _is_in_use(t, boxes, count), [1, 2])
    rows = how.max_detections * how.max_classes_per_detection
    each = 1 if how.use_regular_nms else how.max_classes_per_detection

    def laid_out(x: str, *last: int) -> str:
        """From [detections, classes of each, numbers] to all the rows."""
        shape = t.add("Concat", t.add("Shape", classes), [1], axis=0)
        used = t.add("Where", is_in_use, t.add("Expand", x, shape), np.float32(0))
        wide = t.add("Pad", used, [0, each - min(each, how.num_classes)], "", [1])
        flat = t.add("Reshape", wide, [1, -1, *last])
        lacking = t.add("Sub", [rows], t.add("Shape", flat, start=1, end=2))
        return t.add("Pad", flat, t.add("Concat", [0], lacking, axis=0), "", [1])

    for name, shape in zip(t.outputs, [(1, rows, 4), (1, rows), (1, rows), (1,)], strict=True):
        known = replace(t.declared(name), type="FLOAT32", shape=shape, has_rank=True, grid=None)
        t.importer.declared[name] = known
    return (
        laid_out(t.add("Unsqueeze", t.add("Gather", corners, boxes), [1]), 4),
        laid_out(t.add("Unsqueeze", t.cast(classes), [2])),
        laid_out(t.add("Unsqueeze", best, [2])),
        t.add("Unsqueeze", t.cast(count), [0]),
    )
