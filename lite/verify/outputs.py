"""Judges a model's tensors as wholes, since sums in another order change every element a little."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from lite.core.errors import LiteValueError
from lite.model import Model, parts_of
from lite.verify.comparator import errors

TOLERANCE = 1e-3
HALF_TOLERANCE = 1e-2
QUANTIZED_TOLERANCE = 0.05
"""A sum that lies between two steps of int8 may round either way, and later layers follow it."""

_SCALE_FLOOR = 1e-3
_OUTLIER = 30  # times the tolerance; one wrong element hardly moves the RMS of a large tensor


@dataclass(frozen=True)
class Agreement:
    passed: bool
    error: float
    """The RMS of the differences, over that of the reference plus 1e-3."""
    max_diff: float


_EQUAL, _UNLIKE = Agreement(True, 0.0, 0.0), Agreement(False, math.inf, math.inf)


def default_tolerance(model: Model) -> float:
    graph, session = parts_of(model)
    if any("Quantize" in node.operator or "QLinear" in node.operator for node in graph.nodes):
        return QUANTIZED_TOLERANCE
    return HALF_TOLERANCE if session.precision.name == "fp16" else TOLERANCE


def _rms(x: np.ndarray) -> float:
    peak = float(x.max(initial=0))
    return peak * math.sqrt(np.mean(np.square(x / peak))) if 0 < peak < math.inf else peak


def judge(reference: Any, actual: Any, tolerance: float = TOLERANCE) -> Agreement:
    """Takes whatever a model can give. NaN or infinity passes only against the same."""
    if not tolerance >= 0:
        raise LiteValueError(f"the tolerance must be zero or more, not {tolerance}")
    if isinstance(reference, list) and isinstance(actual, list) and len(reference) == len(actual):
        items = [judge(a, b, tolerance) for a, b in zip(reference, actual, strict=True)]
        return max(items, key=lambda each: (not each.passed, each.error), default=_EQUAL)
    if not isinstance(reference, np.ndarray) or not isinstance(actual, np.ndarray):
        return _EQUAL if reference is actual else _UNLIKE
    if (reference.shape, reference.dtype) != (actual.shape, actual.dtype):
        return _UNLIKE
    if reference.dtype.kind in "OSU":
        return _EQUAL if np.array_equal(reference, actual) else _UNLIKE
    if reference.dtype.kind not in "biufc":  # bfloat16 and its like
        reference, actual = reference.astype(np.float32), actual.astype(np.float32)
    difference = errors(reference.ravel(), actual.ravel())[0]
    sizes = np.abs(reference.ravel().astype(np.result_type(reference, np.float64)))
    sizes[~np.isfinite(sizes)] = 0
    scale = _rms(sizes) + _SCALE_FLOOR
    error = _rms(difference) / scale
    has_outlier = np.any(difference / (sizes + scale) > _OUTLIER * tolerance)
    return Agreement(
        error <= tolerance and not has_outlier, error, float(difference.max(initial=0))
    )
