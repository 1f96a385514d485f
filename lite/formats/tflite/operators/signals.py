"""Complex numbers, the Fourier transform, and other readings of the same bytes."""

import numpy as np

from lite.compiler.rules import Rule
from lite.core.graph import Tensor
from lite.formats.tflite.table import raw_spelling, spell_each
from lite.formats.tflite.translation import Translation
from lite.ops.checks import require
from lite.program.expressions import dense


def _reinterpreted(x: Tensor, *, dtype: np.dtype) -> Tensor:
    """Narrower elements get a last axis, and wider ones use it up."""
    old, new = x.dtype.itemsize, dtype.itemsize
    if new > old:
        require(x.shape[-1:] == (new // old,), f"shape {x.shape} must end in {new // old}")
        x = dense(x)[..., 0]
    shape, strides = ((old // new,), (new,)) if new < old else ((), ())
    return Tensor(x.buffer, dtype, x.shape + shape, x.strides + strides, x.offset)


_REINTERPRETED = Rule(_reinterpreted, keeps_halves=True)


@raw_spelling("BITCAST")
def as_output_type(t: Translation, x: str) -> str:
    return t.add_own(_REINTERPRETED, x, dtype=t.dtype(t.outputs[0]))[0]


def part(index: int, t: Translation, z: str) -> str:
    return t.add("Gather", as_output_type(t, z), np.int64(index), axis=-1)


spell_each(part, REAL=0, IMAG=1)


@raw_spelling("COMPLEX_ABS")
def magnitude(t: Translation, z: str) -> str:
    squares = (t.add("Mul", x, x) for x in (part(0, t, z), part(1, t, z)))
    return t.add("Sqrt", t.add("Add", *squares))


@raw_spelling("RFFT2D")
def real_fourier(t: Translation, x: str, lengths: str) -> str:
    height, width = (t.add("Gather", t.listed(lengths), np.int64(i)) for i in (0, 1))
    rows = t.add("DFT", t.add("Unsqueeze", x, [-1]), width, np.int64(-2), onesided=1)
    if (t.known(lengths) or [])[:1] == [1]:  # as for every transform along one axis
        return as_output_type(t, t.add("Slice", rows, [0], [1], [-3]))
    return as_output_type(t, t.add("DFT", rows, height, np.int64(-3)))
