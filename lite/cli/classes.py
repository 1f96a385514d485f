"""A classifier's best scores, and the file that names its classes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lite.core.errors import LiteValueError

Ranking = list[dict[str, Any]]

_MOST_ITEMS = 16


def read_labels(path: str) -> list[str]:
    """A blank line between others still stands for a class."""
    try:
        text = Path(path).read_text(encoding="utf-8-sig").rstrip()
    except UnicodeError:
        text = ""
    if not text or "\0" in text:
        raise LiteValueError(f"{path} is not UTF-8 text with one class a line")
    return [line.strip() for line in text.split("\n")]


def _as_scores(array: np.ndarray) -> np.ndarray | None:
    """[items, classes], if the array is [classes] or [items, classes] but for axes of length 1."""
    batched = array if array.ndim > 1 else array.reshape(1, -1)
    is_list = sum(length != 1 for length in batched.shape[1:]) == 1
    holds_scores = array.dtype.kind == "f" or array.dtype in (np.int8, np.uint8)
    if not (array.size and is_list and holds_scores):
        return None
    return batched.reshape(len(batched), -1)


def _ranking(scores: np.ndarray, count: int, labels: Sequence[str] | None) -> Ranking:
    """Float scores that are not yet probabilities are taken for logits."""
    wide = scores.astype(np.float64)
    columns = {"score": wide}
    with np.errstate(all="ignore"):
        if scores.dtype.kind == "f" and not (wide.min() >= 0 and wide.max() <= 1):
            powers = np.exp(wide - wide.max())
            columns["softmax"] = powers / powers.sum()
    return [
        {"class": int(index)}
        | ({"label": labels[index]} if labels else {})
        | {name: float(column[index]) for name, column in columns.items()}
        for index in np.argsort(-wide, kind="stable")[:count]
    ]


def top_classes(
    arrays: Sequence[np.ndarray], count: int, labels: Sequence[str] | None
) -> dict[int, list[Ranking]]:
    """By the number of each array that holds scores, a ranking for its first items."""
    found = {n: scores for n, x in enumerate(arrays) if (scores := _as_scores(x)) is not None}
    if labels:
        counts = [str(scores.shape[1]) for scores in found.values()]
        found = {n: scores for n, scores in found.items() if scores.shape[1] == len(labels)}
        if not found:
            raise LiteValueError(
                f"--labels names {len(labels)} classes, "
                f"but the model scores {' or '.join(counts) or 'none'}"
            )
    return {
        number: [_ranking(item, count, labels) for item in scores[:_MOST_ITEMS]]
        for number, scores in found.items()
    }
