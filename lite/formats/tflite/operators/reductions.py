"""Operators along axes."""

import numpy as np

from lite.formats.tflite.table import raw_spelling, spell_each, spelling
from lite.formats.tflite.translation import Translation
from lite.operators.speller import Names

_LEAST_NORM = np.float32(1e-6)


def reduce(operator: str, t: Translation, x: str, axes: str, *, keep_dims: bool = False) -> str:
    """Axes may repeat."""
    known, rank = t.known(axes), t.rank(x)
    listed = t.listed(axes) if known is None else sorted({a + rank * (a < 0) for a in known})
    return t.add(operator, x, listed, keepdims=int(keep_dims), noop_with_empty_axes=1)


def extreme(operator: str, t: Translation, x: str, axes: str, *, keep_dims: bool = False) -> str:
    if t.keeps_grid(x):
        return reduce(operator, t, x, axes, keep_dims=keep_dims)
    return t.result(reduce(operator, t, t.real(x), axes, keep_dims=keep_dims))


def place(operator: str, t: Translation, x: str, axis: str) -> str:
    return t.cast(t.add(operator, x, axis=t.integer(axis), keepdims=0))


spell_each(reduce, MEAN="ReduceMean", SUM="ReduceSum", REDUCE_PROD="ReduceProd")
spell_each(reduce, REDUCE_ANY="ReduceMax", REDUCE_ALL="ReduceMin")
spell_each(extreme, is_raw=True, REDUCE_MAX="ReduceMax", REDUCE_MIN="ReduceMin")
spell_each(place, is_raw=True, ARG_MAX="ArgMax", ARG_MIN="ArgMin")


@spelling("CUMSUM")
def running_sum(
    t: Translation, x: str, axis: str, *, exclusive: bool = False, reverse: bool = False
) -> str:
    return t.add("CumSum", x, axis, exclusive=int(exclusive), reverse=int(reverse))


@raw_spelling("TOPK_V2")
def top_k(t: Translation, x: str, k: str) -> Names:
    values, places = t.add_node("TopK", (x, k), {}, 2)
    return values, t.cast(places, t.dtype(t.outputs[-1]))


@spelling("SOFTMAX")
def softmax(t: Translation, x: str, *, beta: float = 0.0) -> str:
    return t.add("Softmax", x if beta == 1 else t.add("Mul", x, t.like(beta, x)))


@spelling("LOG_SOFTMAX")
def log_softmax(t: Translation, x: str) -> str:
    return t.add("LogSoftmax", x)


@spelling("L2_NORMALIZATION")
def l2_normalization(t: Translation, x: str) -> str:
    return t.add("Div", x, t.add("Max", t.add("ReduceL2", x, [-1]), _LEAST_NORM))
