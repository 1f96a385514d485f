"""Resizing, one axis at a time: one step finds the taps, and another picks or blends them."""

import math
import numbers
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from lite.core.graph import Tensor, emit
from lite.core.lengths import hint, is_one, is_open, is_zero, maximum, provably, whole_part
from lite.ops.checks import (
    as_choice,
    as_number,
    as_sizes,
    is_channels_last,
    require,
    require_kind,
    require_rank,
)
from lite.ops.operator import Operator
from lite.ops.selection import along_last, taken
from lite.ops.shapes import repeated
from lite.program.expressions import Value

MAX_TAPS = 1 << 24
"""Along one axis, over all its results."""


_HALF_PIXEL_RULES = ("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel")
_WHOLE_AXIS = 0.0, 1.0
_LONGEST_CLEAR_OF_TIES = 1024
"""When a longer axis doubles between its corners, float32 may round a place onto a half."""


class Scale(NamedTuple):
    """A number that is given, or a ratio of lengths."""

    factor: float = 1.0
    numerator: int = 1
    denominator: int = 1

    @property
    def hint(self) -> float:
        return self.factor * hint(self.numerator) / max(hint(self.denominator), 1)

    @property
    def whole(self) -> int | None:
        """Its value, if that is one whole number whatever the lengths are."""
        ratio, rest = whole_part(self.numerator, self.denominator)
        is_whole = is_zero(rest) and not is_open(ratio) and self.factor.is_integer()
        return ratio * int(self.factor) if is_whole else None


class Sampling(NamedTuple):
    """Of one axis."""

    size: int
    scale: Scale
    crop: tuple[float, float] = _WHOLE_AXIS


class Method(NamedTuple):
    """arm_kernels/program/codes.inc lists the first three."""

    rule: str
    filter: str
    arithmetic: str
    cubic_a: float = -0.75
    antialias: bool = False
    excludes_outside: bool = False

    @property
    def blends(self) -> bool:
        return self.filter in ("linear", "cubic")

    def tap_count(self, scale: Scale) -> int:
        if not self.blends:
            return 1
        reach = 2 if self.filter == "cubic" else 1
        if self.antialias:
            stretched = math.ceil(reach / scale.factor) * scale.denominator
            reach = maximum(-(-stretched // scale.numerator), reach)
        return 2 * reach

    def only_repeats(self, count: int, length: int) -> bool:
        """Whether at this scale, result i is element i // count."""
        if count == 1:
            return True
        if self.filter.startswith("round"):
            ties_go_back = self.rule == "asymmetric" and self.filter == "round_prefer_floor"
            is_sure = self.arithmetic == "exact" or provably(length <= _LONGEST_CLEAR_OF_TIES)
            suits_doubling = ties_go_back or (self.rule == "align_corners" and is_sure)
            return self.rule in _HALF_PIXEL_RULES or (count == 2 and suits_doubling)
        falls_short = self.arithmetic == "multiplied" and float(np.float32(1 / count)) * count < 1
        is_asymmetric = self.rule == "asymmetric" and not falls_short
        return self.filter == "floor" and (is_asymmetric or self.rule == "tf_half_pixel_for_nn")


def _taps(length: int, sampling: Sampling, method: Method, **written: Tensor) -> Tensor:
    """The indices [taps, size]."""
    count = method.tap_count(sampling.scale)
    require(count * sampling.size <= MAX_TAPS, f"an axis may have {MAX_TAPS} taps in all")
    indices, crop = Tensor.empty((count, sampling.size), np.int32), Tensor.constant(sampling.crop)
    named = {"length": length, "scale": sampling.scale, "method": method, **written}
    return emit("resize_taps", indices, crop, **named)


def lies_inside(length: int, sampling: Sampling, method: Method) -> Tensor:
    """For each result, whether its place is within the input."""
    is_inside = Tensor.empty([sampling.size], bool)
    _taps(length, sampling, method._replace(filter="floor"), is_inside=is_inside)
    return is_inside


def blended(x: Tensor, axis: int, indices: Tensor, weights: Tensor, dtype: np.dtype) -> Tensor:
    """The tables have their taps first, and then broadcast to the result, which lies as x does."""
    source = along_last(x, axis, [indices.shape[axis - x.ndim]])
    result = Tensor.empty_in_order(source.shape[:-1], dtype, x.order)
    shape = (*result.shape, indices.shape[0])
    indices, weights = (table.move_axis(0, -1).broadcast(shape) for table in (indices, weights))
    return emit("blend", result, source, index=indices, weights=weights)


def _filtered(x: Tensor, axis: int, sampling: Sampling, method: Method, dtype: np.dtype) -> Tensor:
    table_shape = method.tap_count(sampling.scale), sampling.size
    weights = Tensor.empty(table_shape, np.promote_types(x.dtype, np.float32))
    indices = _taps(x.shape[axis], sampling, method, weights=weights)
    by_result = (..., *[None] * (x.ndim - 1 - axis))
    return blended(x, axis, indices[by_result], weights[by_result], dtype)


def resampled(x: Tensor, axes: Mapping[int, Sampling], method: Method) -> Tensor:
    """Of integers, only bytes can be blended. They are rounded once, at the end."""
    repeats, pending, dtype = [1] * x.ndim, [], x.dtype
    for axis, sampling in axes.items():
        count = sampling.scale.whole
        if is_one(x.shape[axis]) and sampling.crop == _WHOLE_AXIS:
            repeats[axis] = sampling.size
        elif count and sampling.crop == _WHOLE_AXIS and method.only_repeats(count, x.shape[axis]):
            repeats[axis] = count
        else:
            pending.append(axis)
    # Axes that shrink go first. Of those that grow, the dearer inner ones see the fewer rows.
    pending.sort(key=lambda a: a - x.ndim if axes[a].scale.hint < 1 else x.ndim - a)
    for axis in pending:
        if method.blends:
            wanted = dtype if axis == pending[-1] else np.promote_types(dtype, np.float32)
            x = _filtered(x, axis, axes[axis], method, wanted)
        else:
            x = taken(x, axis, _taps(x.shape[axis], axes[axis], method)[0], like_input=True)
    return repeated(x, repeats, each_element=True)


@Operator
def resize(
    x: Tensor,
    size: int | Sequence[int] | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    layout: str = "NCHW",
) -> Value:
    """PyTorch's interpolate for images, with the modes nearest and bilinear."""
    require_rank(x, 4)
    require((size is None) != (scale_factor is None), "give either size or scale_factor")
    if as_choice(mode, "mode", ("nearest", "bilinear")) == "bilinear":
        require_kind(x, "f")
    axes = (1, 2) if is_channels_last(layout) else (2, 3)
    lengths = [x.shape[axis] for axis in axes]
    if size is None:
        is_single = isinstance(scale_factor, numbers.Real)
        given = [scale_factor] * 2 if is_single else np.ravel(scale_factor or []).tolist()
        factors = [as_number(factor, "scale_factor") for factor in given]
        require(
            len(factors) == 2 and all(0 < f < math.inf for f in factors),
            f"scale_factor must be one or two positive numbers, not {scale_factor}",
        )
        size = [math.floor(n * factor) for n, factor in zip(lengths, factors, strict=True)]
    sizes = as_sizes(size, "size", 2, least=1)
    require(all(lengths), f"x must have a height and a width, not shape {x.shape}")
    samplings = {}
    for i, (axis, n, wanted) in enumerate(zip(axes, lengths, sizes, strict=True)):
        if wanted != n:
            scale = Scale(1.0, wanted, n) if scale_factor is None else Scale(factors[i])
            samplings[axis] = Sampling(wanted, scale)
    if mode == "nearest":  # PyTorch multiplies in float32, which decides the close cases
        return resampled(x, samplings, Method("asymmetric", "floor", "multiplied"))
    rule = "align_corners" if align_corners else "half_pixel"
    return resampled(x, samplings, Method(rule, "linear", "exact"))
