"""Conversions between dtypes."""

import importlib
from dataclasses import replace
from typing import Any

import numpy as np

from lite.core.graph import Tensor
from lite.operators.element_types import dtype_of
from lite.operators.table import lowering
from lite.ops.checks import require
from lite.ops.elementwise import clamped
from lite.program.expressions import Value, cast


def _is_numpys_own(dtype: np.dtype) -> bool:
    return dtype.isbuiltin != 2


def saturated(x: Value, dtype: np.dtype) -> Value:
    """Clamped to the range of that dtype."""
    library: Any = np if _is_numpys_own(dtype) else importlib.import_module("ml_dtypes")
    limits = (library.iinfo if "int" in dtype.name else library.finfo)(dtype)
    return clamped(x, float(limits.min), float(limits.max))


def _converted(x: Tensor, dtype: np.dtype, saturate: int) -> Value:
    if x.dtype == dtype:
        return x
    if _is_numpys_own(x.dtype) and _is_numpys_own(dtype):
        require(not dtype.hasobject, "casts to strings are not supported")
        return cast(x, dtype)
    require(not dtype.hasobject and "e8m0" not in dtype.name, f"casts to {dtype} are not supported")
    wide = x if x.dtype.kind in "iu" or x.dtype == np.float64 else cast(x, np.float32)
    if saturate and dtype.name.startswith("float8"):
        wide = saturated(cast(wide, np.float64), dtype)
    return cast(wide, dtype)


@lowering("Cast")
def cast_to(x: Tensor, *, to: int, saturate: int = 1, round_mode: str = "up") -> Value:
    return _converted(x, dtype_of(to), saturate)


@lowering("CastLike")
def cast_like(x: Tensor, like: Tensor, *, saturate: int = 1, round_mode: str = "up") -> Value:
    return _converted(x, like.dtype, saturate)


@lowering("BitCast")
def bit_cast(x: Tensor, *, to: int) -> Value:
    dtype = dtype_of(to)
    are_whole_bytes = all(each.itemsize > 1 or each.kind in "biu" for each in (x.dtype, dtype))
    require(
        are_whole_bytes and dtype.itemsize == x.dtype.itemsize and not dtype.hasobject,
        f"cannot take the bits of {x.dtype} for {dtype}",
    )
    return replace(x, dtype=dtype)
