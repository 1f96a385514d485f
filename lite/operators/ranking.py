"""Operators that pick the best few."""

import numpy as np

from lite.compiler.nodes import Then
from lite.compiler.rules import Lengths
from lite.core.graph import Tensor
from lite.operators.data_dependent import rows_in_use
from lite.operators.shapes import integers
from lite.operators.table import lowering
from lite.ops.checks import require
from lite.ops.ranking import ranked, suppressed
from lite.program.expressions import Value


def _one_integer(values: Lengths, name: str) -> int:
    require(values.size == 1, f"{name} must be one number, not of shape {values.shape}")
    return integers(values)[0]


@lowering("TopK")
def top_k(
    x: Tensor, k: Lengths, *, axis: int = -1, largest: int = 1, sorted: int = 1
) -> tuple[Value, Tensor]:
    """The result is sorted even if it need not be."""
    return ranked(x, _one_integer(k, "k"), axis, bool(largest))


@lowering("NonMaxSuppression")
def non_max_suppression(
    boxes: Tensor,
    scores: Tensor,
    max_per_class: Lengths | None = None,
    iou_threshold: Tensor | None = None,
    score_threshold: Tensor | None = None,
    *,
    center_point_box: int = 0,
) -> Then | Tensor:
    require(center_point_box in (0, 1), f"center_point_box must be 0 or 1, not {center_point_box}")
    rows, count = suppressed(
        boxes,
        scores,
        0 if max_per_class is None else _one_integer(max_per_class, "max_output_boxes_per_class"),
        iou_threshold or Tensor.constant(0, np.float32),
        score_threshold or Tensor.constant(-np.inf, np.float32),
        bool(center_point_box),
    )
    return rows if rows.is_empty else Then(rows_in_use, [rows, count])
