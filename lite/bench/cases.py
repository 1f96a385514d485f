"""The permutes that a set of settings asks for."""

import itertools
import os
from typing import NamedTuple

import numpy as np

from lite.bench.settings import Settings
from lite.core.errors import LiteValueError
from lite.layout.transpose import TO_NCHW, TO_NHWC, as_permutation

SWEEP_SIZES = ((1, 3), (1, 3, 5, 32), (3, 16, 20, 32), (3, 4, 32, 112))
SWEEP_THREADS = (1, 2, 4)

_DTYPES: dict[str, np.dtype] = {
    "fp32": np.dtype("f4"),
    "fp16": np.dtype("f2"),
    "int8": np.dtype("i1"),
}
_MAX_RANK = 31  # NumPy 1 allows 32 axes, and comparing bytes takes one


class Case(NamedTuple):
    operation: str
    shape: tuple[int, ...]
    axes: tuple[int, ...]
    precision: str
    dtype: np.dtype


def _precisions(settings: Settings) -> dict[str, np.dtype]:
    if width := settings.element_bytes:
        return {f"x{8 * width}": np.dtype(f"u{width}" if width in (1, 2, 4, 8) else f"V{width}")}
    names = ("fp32", "int8") if settings.precision == "all" else (settings.precision,)
    return {name: _DTYPES[name] for name in names}


def _permutes(settings: Settings) -> list[tuple[str, tuple[int, ...], tuple[int, ...]]]:
    to_nhwc, to_nchw = ("nchw_to_nhwc", TO_NHWC), ("nhwc_to_nchw", TO_NCHW)
    if settings.basic_test:
        shapes = itertools.product(*SWEEP_SIZES)
        return [(name, shape, axes) for shape in shapes for name, axes in (to_nhwc, to_nchw)]
    n, c, h, w = settings.batch, settings.in_channel, settings.in_height, settings.in_width
    shape = settings.shape or ((n, c, h, w) if settings.flag_nchw else (n, h, w, c))
    if settings.shape or settings.axes:
        axes = as_permutation(settings.axes or range(len(shape))[::-1], len(shape))
        return [("permute", shape, axes)]
    name, axes = to_nhwc if settings.flag_nchw else to_nchw
    return [(name, shape, axes)]


def list_cases(settings: Settings) -> list[Case]:
    if len(settings.shape) > _MAX_RANK:
        raise LiteValueError(f"--shape has {len(settings.shape)} axes; the limit is {_MAX_RANK}")
    precisions = _precisions(settings).items()
    return [Case(*permute, *each) for permute in _permutes(settings) for each in precisions]


def require_memory(subject: str, needed: int) -> None:
    """Refuses at once what would otherwise end in swapping or in the system killing us."""
    usable = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") * 3 // 4
    if needed > usable:
        raise LiteValueError(
            f"{subject} needs {needed >> 20} MiB of memory, and {usable >> 20} MiB can be used"
        )
