"""Operators that pick the best few: TopK and non-maximum suppression."""

import math

import numpy as np

from lite.core.arguments import as_integer
from lite.core.graph import Tensor, emit
from lite.core.lengths import minimum
from lite.ops.checks import as_axis, as_number, require, require_equal, require_kind, require_rank
from lite.ops.operator import Operator
from lite.ops.selection import gather
from lite.program.expressions import Value, cast, dense, reshape


def ranked(x: Tensor, k: int, axis: int, largest: bool) -> tuple[Value, Tensor]:
    axis = as_axis(axis, x.ndim)
    lines = dense(x.move_axis(axis, -1))
    *outer, length = lines.shape
    for fits in (k >= 0, k <= length):
        require(fits, f"k must be from 0 to {length}, the length of axis {axis}, not {k}")
    rows = reshape(lines, (math.prod(outer), length))
    places = Tensor.empty((rows.shape[0], k), np.int64)
    emit("top_k", places, rows, fold="max" if largest else "min")
    indices = reshape(places, (*outer, k)).move_axis(-1, axis)
    return gather.lower(x, axis, indices), indices


@Operator
def top_k(x: Tensor, k: int, axis: int = -1, largest: bool = True) -> tuple[Value, Tensor]:
    """The k largest or smallest values along `axis`, best first, and their int64 indices.

    Of equal values the earlier comes first. NaN is larger than every number.
    """
    require_kind(x, "biuf")
    return ranked(x, as_integer(k, "k"), axis, bool(largest))


def suppressed(
    boxes: Tensor,
    scores: Tensor,
    max_per_class: int,
    iou_threshold: Tensor,
    score_threshold: Tensor,
    is_centred: bool,
) -> tuple[Tensor, Tensor]:
    """Rows of (image, class, box), as many as could be selected, and the number in use."""
    require_rank(scores, 3, "scores")
    images, classes, count = scores.shape
    require_equal(
        boxes.shape,
        (images, count, 4),
        f"for scores {scores.shape}, boxes must have shape {(images, count, 4)}, not {boxes.shape}",
    )
    require(iou_threshold.size == score_threshold.size == 1, "a threshold must be one number")
    capacity = minimum(max_per_class, count)
    if max_per_class <= 0 or scores.is_empty:
        return Tensor.empty((0, 3), np.int64), Tensor.constant(0, np.int64)
    used = Tensor.empty((), np.int64)
    rows = emit(
        "nms",
        Tensor.empty((images * classes * capacity, 3), np.int64),
        dense(cast(boxes, np.float32)),
        scores=dense(cast(scores, np.float32)),
        iou_threshold=reshape(cast(iou_threshold, np.float32), ()),
        score_threshold=reshape(cast(score_threshold, np.float32), ()),
        count=used,
        capacity=capacity,
        is_centred=is_centred,
    )
    return rows, used


@Operator
def nms(
    boxes: Tensor,
    scores: Tensor,
    iou_threshold: float = 0.5,
    score_threshold: float | None = None,
    max_per_class: int | None = None,
    center_point_box: bool = False,
) -> tuple[Tensor, Tensor]:
    """Non-maximum suppression. Returns (selected, count); past `count`, `selected` is zero.

    For boxes [n, 4] and scores [n], `selected` holds box numbers, best first. For ONNX's boxes
    [images, n, 4] and scores [images, classes, n], its rows are (image, class, box). Its length is
    min(max_per_class, n) for each class of each image. A box is two opposite corners, or with
    `center_point_box` a centre and a size. One is dropped unless its score is above
    `score_threshold` and its IoU with each better one that was kept is at most `iou_threshold`.
    """
    require_kind(boxes, "iuf")
    require_kind(scores, "iuf")
    overlap = as_number(iou_threshold, "iou_threshold")
    require(0 <= overlap <= 1, f"iou_threshold must be from 0 to 1, not {overlap}")
    bar = -math.inf if score_threshold is None else as_number(score_threshold, "score_threshold")
    limit = scores.size if max_per_class is None else as_integer(max_per_class, "max_per_class")
    require(limit >= 0, f"max_per_class must be at least 0, not {limit}")
    if is_single := scores.ndim == 1:
        require(
            boxes.shape == (scores.size, 4),
            f"boxes must have shape {(scores.size, 4)}, not {boxes.shape}",
        )
        boxes, scores = boxes[None], scores[None, None]
    with np.errstate(over="ignore"):
        thresholds = Tensor.constant(overlap, np.float32), Tensor.constant(bar, np.float32)
    rows, count = suppressed(boxes, scores, limit, *thresholds, bool(center_point_box))
    return rows[:, 2] if is_single else rows, count
