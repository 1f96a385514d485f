"""Constants of float32 as halves: whether they fit, and their copies."""

import weakref
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lite.core.graph import Buffer, Step, Tensor
from lite.core.lengths import is_one

HALF, FLOAT = np.dtype(np.float16), np.dtype(np.float32)
LARGEST_HALF = 65504.0
FEW_INPUTS = 4

_HALF_OF_LAST_PLACE = 2.0**-11
_MOST_TAPS = 4096
_SAMPLE = 64
_derived: weakref.WeakKeyDictionary[Buffer, dict[Hashable, Any]] = weakref.WeakKeyDictionary()


def _once(buffer: Buffer, key: Hashable, derive: Callable[[], Any]) -> Any:
    """A model's programs share what comes from its weights."""
    known = _derived.setdefault(buffer, {})
    if key not in known:
        with np.errstate(all="ignore"):
            known[key] = derive()
    return known[key]


def floats_of(buffer: Buffer) -> np.ndarray:
    assert buffer.constant is not None
    return np.frombuffer(buffer.constant.reshape(-1).view(np.uint8), FLOAT, buffer.size // 4)


def largest_finite(values: np.ndarray) -> float:
    """Of their magnitudes."""
    largest = np.maximum(values.max(initial=0), -values.min(initial=0))
    return float(largest) if np.isfinite(largest) else largest_finite(values[np.isfinite(values)])


def largest_in(buffer: Buffer) -> float:
    return float(_once(buffer, "largest", lambda: largest_finite(floats_of(buffer))))


def halved(view: Tensor, buffer: Buffer) -> Tensor:
    """The same view of a buffer that has a half for each float of its own."""
    return Tensor(buffer, HALF, view.shape, tuple(n // 2 for n in view.strides), view.offset // 2)


def _as_halves(values: np.ndarray, source: Buffer) -> Tensor:
    tensor = Tensor.weight(values.astype(HALF, order="C"))
    tensor.buffer.is_weight = source.is_weight
    return tensor


def half_constant(view: Tensor) -> Tensor:
    source = view.buffer
    return halved(view, _once(source, HALF, lambda: _as_halves(floats_of(source), source)).buffer)


def _rounded_together(taps: np.ndarray) -> np.ndarray:
    """Rounds each up or down so that the errors along the first axis cancel.

    Neighbouring inputs are alike, so a filter's response to their mean must stay as it was.
    """
    order = np.argsort(-np.abs(taps), axis=0, kind="stable")
    rounded, owed = np.take_along_axis(taps, order, 0), np.zeros(taps.shape[1:], FLOAT)
    for tap in rounded:
        reach = np.nan_to_num(np.abs(tap), posinf=0) * _HALF_OF_LAST_PLACE
        half = (tap + np.clip(owed, -reach, reach)).astype(HALF)
        half = np.where(np.isfinite(half), half, tap.astype(HALF))
        owed += np.nan_to_num(tap - half)
        tap[...] = half
    result = np.empty_like(taps)
    np.put_along_axis(result, order, rounded, 0)
    return result


def _tap_axis(step: Step) -> int | None:
    """Of weights whose errors do not average out over many channels."""
    shape = step.views["weights"].shape
    axis = 3 if step.kind == "depthwise" else 2
    has_few_inputs = step.kind == "depthwise" or (step.kind == "conv" and shape[3] <= FEW_INPUTS)
    return axis if has_few_inputs and 1 < shape[axis] <= _MOST_TAPS else None


def half_weights(step: Step) -> tuple[Tensor, float]:
    """Its constant weights times any scales, and the largest of those before they are rounded."""
    view, scales, tap_axis = step.views["weights"], step.views.get("scales"), _tap_axis(step)
    weights = view.distinct
    if weights.is_open or (scales is None and tap_axis is None):
        assert scales is None
        return half_constant(view), largest_in(view.buffer)
    factors = np.ones(view.shape[-1], FLOAT) if scales is None else scales.value
    assert factors is not None

    def derive() -> tuple[Tensor, float]:
        by_group = (-1, 1, 1) if step.kind == "conv" else ()
        assert weights.value is not None
        values = weights.value * factors.reshape(*by_group, view.shape[-1])
        largest = largest_finite(values)
        if tap_axis is not None:
            values = _rounded_together(values.swapaxes(0, tap_axis)).swapaxes(0, tap_axis)
        laid_out = _as_halves(values.transpose(weights.order), view.buffer)
        return laid_out.transpose(*np.argsort(weights.order)), largest

    halves, largest = _once(view.buffer, (weights.arrangement, factors.tobytes()), derive)
    return halves.broadcast(view.shape), largest


def _are_halves(buffer: Buffer) -> bool:
    parts = floats_of(buffer)[:_SAMPLE], floats_of(buffer)  # most weights fail at once
    return bool(
        _once(buffer, "exact", lambda: all(np.array_equal(x.astype(HALF), x) for x in parts))
    )


def _widens_at_load(step: Step, name: str) -> bool:
    """Whether C would pack this view then, and so can take it in halves."""
    view = step.views[name]
    if name != "weights" or view.dtype != FLOAT or not step.contract.takes_epilogue:
        return False
    companion = step.views.get("bias" if step.kind == "depthwise" else "scales", view)
    is_shared = step.kind != "matmul" or all(map(is_one, view.distinct.shape[:-2]))
    return is_shared and companion.buffer.constant is not None


def with_exact_halves(steps: Sequence[Step]) -> list[Step]:
    """For a file: weights that halves hold exactly, as in a float16 model, become halves."""
    views = [(step, name, view) for step in steps for name, view in step.views.items()]
    needed = {view.buffer for step, name, view in views if not _widens_at_load(step, name)}
    shrunk = {
        step: replace(step, views=step.views | {name: half_constant(view)}, is_narrowed=True)
        for step, name, view in views
        if view.buffer.constant is not None
        and view.buffer not in needed
        and _are_halves(view.buffer)
    }
    return [shrunk.get(step, step) for step in steps]
