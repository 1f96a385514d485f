"""Resize."""

import math

import numpy as np

from lite.compiler.rules import Known
from lite.core.graph import Tensor
from lite.formats.onnx.table import lowering
from lite.ops.checks import require
from lite.program.expressions import assign, reshape


def repeated(x: Tensor, factors: list[int]) -> Tensor:
    """Repeats each element along each axis, in one copy."""
    shape = [n * factor for n, factor in zip(x.shape, factors, strict=True)]
    result = Tensor.empty_in_order(shape, x.dtype, x.order)
    paired = [n for pair in zip(x.shape, factors, strict=True) for n in pair]
    assign(reshape(result, paired), x[(slice(None), None) * x.ndim])
    return result


@lowering("Resize")
def resize(
    x: Tensor,
    roi: Known | None = None,
    scales: Known | None = None,
    sizes: Known | None = None,
    *,
    mode: str = "nearest",
    coordinate_transformation_mode: str = "half_pixel",
    nearest_mode: str = "round_prefer_floor",
    cubic_coeff_a: float = -0.75,
) -> Tensor:
    factors = scales if sizes is None else sizes / np.array(x.shape)
    require(
        (mode, coordinate_transformation_mode, nearest_mode) == ("nearest", "asymmetric", "floor")
        and factors is not None
        and all(factor == math.floor(factor) for factor in factors),
        "only nearest neighbours at whole scales are supported",
    )
    assert factors is not None
    return repeated(x, [int(factor) for factor in factors])
