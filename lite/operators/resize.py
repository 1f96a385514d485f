"""Resize: the sizes and scales that its inputs and attributes stand for."""

import math

import numpy as np

from lite.compiler.rules import Known, Lengths
from lite.core.graph import Tensor
from lite.core.lengths import is_zero, minimum, scaled
from lite.operators.shapes import integers, listed_axes
from lite.operators.table import lowering
from lite.ops.checks import as_choice, as_sizes, require
from lite.ops.elementwise import clamped
from lite.ops.resampling import Method, Sampling, Scale, lies_inside, resampled
from lite.program.expressions import Value, apply, cast, stored

_RULES = (
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
    "tf_half_pixel_for_nn",
    "tf_crop_and_resize",
)
_ROUNDINGS = ("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")


def _resampled(x: Tensor, axes: dict[int, Sampling], method: Method) -> Tensor:
    """Integers that are wider than bytes are blended as floats."""
    if not method.blends or x.dtype.kind not in "iu" or x.dtype.itemsize == 1:
        return resampled(x, axes, method)
    wide = stored(cast(x, np.float32 if x.dtype.itemsize < 4 else np.float64))
    limits, rounded = np.iinfo(x.dtype), apply("rint", resampled(wide, axes, method))
    return stored(cast(clamped(rounded, limits.min, limits.max), x.dtype))


def _by_scales(lengths: list[int], scales: Known) -> list[Sampling]:
    require(scales.size == len(lengths), f"scales must hold {len(lengths)} numbers")
    factors = scales.reshape(-1).astype(np.float32)
    require(np.all((factors > 0) & (factors < np.inf)), f"scales {factors} must be positive")
    pairs = zip(lengths, factors.tolist(), strict=True)
    return [Sampling(n * int(f) if f.is_integer() else scaled(n, f), Scale(f)) for n, f in pairs]


def _by_sizes(lengths: list[int], sizes: Lengths, policy: str) -> list[Sampling]:
    require(sizes.size == len(lengths), f"sizes must hold {len(lengths)} numbers")
    pairs = zip(lengths, as_sizes(integers(sizes), "sizes"), strict=True)
    scales = [Scale(1.0, size, 1 if is_zero(n) else n) for n, size in pairs]
    policies = ("stretch", "not_larger", "not_smaller")
    if as_choice(policy, "keep_aspect_ratio_policy", policies) == "stretch":
        return [Sampling(scale.numerator, scale) for scale in scales]
    kept = scales[0]
    for scale in scales[1:]:
        is_less = scale.numerator * kept.denominator < kept.numerator * scale.denominator
        kept = scale if is_less == (policy == "not_larger") else kept
    halves = (2 * n * kept.numerator + kept.denominator for n in lengths)
    return [Sampling(each // (2 * kept.denominator), kept) for each in halves]


def _cropped(axes: list[Sampling], roi: Known) -> list[Sampling]:
    require(roi.size == 2 * len(axes), f"roi must hold {2 * len(axes)} numbers")
    require(np.isfinite(roi.astype(np.float32)).all(), f"roi {roi} must be finite")
    bounds = zip(axes, *roi.astype(np.float64).reshape(2, -1).tolist(), strict=True)
    return [axis._replace(crop=(start, end)) for axis, start, end in bounds]


@lowering("Resize")
def resize(
    x: Tensor,
    roi: Known | None = None,
    scales: Known | None = None,
    sizes: Lengths | None = None,
    *,
    mode: str = "nearest",
    coordinate_transformation_mode: str = "half_pixel",
    nearest_mode: str = "round_prefer_floor",
    cubic_coeff_a: float = -0.75,
    antialias: int = 0,
    exclude_outside: int = 0,
    extrapolation_value: float = 0.0,
    axes: list[int] | None = None,
    keep_aspect_ratio_policy: str = "stretch",
    multiplies_in_float32: int = 0,
) -> Value:
    """Places are exact with sizes. A scale such as 1/3 is rounded already, and only float32 gives
    the places that were meant. TensorFlow `multiplies_in_float32` by the inverse of the scale.
    """
    as_choice(mode, "mode", ("nearest", "linear", "cubic"))
    as_choice(nearest_mode, "nearest_mode", _ROUNDINGS)
    rule = as_choice(coordinate_transformation_mode, "coordinate_transformation_mode", _RULES)
    require(mode == "nearest" or x.dtype.kind != "b", f"mode {mode} cannot blend booleans")
    listed = listed_axes(axes, x.ndim)
    lengths = [x.shape[axis] for axis in listed]
    scales, sizes = (np.empty(0) if each is None else each for each in (scales, sizes))
    require(bool(scales.size) != bool(sizes.size), "it needs either scales or sizes")
    policy = keep_aspect_ratio_policy
    found = _by_sizes(lengths, sizes, policy) if sizes.size else _by_scales(lengths, scales)
    if rule == "tf_crop_and_resize" and roi is not None and roi.size:
        found = _cropped(found, roi)
    by_axis = dict(zip(listed, found, strict=True))
    shape = [by_axis[a].size if a in by_axis else n for a, n in enumerate(x.shape)]
    if any(map(is_zero, shape)):
        return Tensor.empty(shape, x.dtype)
    require(x.size >= minimum(math.prod(shape), 1), f"cannot resize the empty shape {x.shape}")

    method = Method(
        rule,
        nearest_mode if mode == "nearest" else mode,
        "multiplied" if multiplies_in_float32 else "exact" if sizes.size else "divided",
        cubic_coeff_a,
        bool(antialias),
        bool(exclude_outside),
    )
    if method.blends and x.dtype.kind in "iu":
        limits = np.iinfo(x.dtype)
        extrapolation_value = np.clip(np.rint(extrapolation_value), limits.min, limits.max)
    result: Value = _resampled(x, by_axis, method)
    for axis, sampling in by_axis.items():
        start, end = sampling.crop
        # Rounding can carry the last place of a crop past the end.
        is_safe = 0 <= start <= 1 and 0 <= end <= 1 and (sizes.size or (start, end) == (0, 1))
        if not is_safe:
            is_inside = lies_inside(x.shape[axis], sampling, method)
            column = is_inside[(..., *[None] * (x.ndim - 1 - axis))]
            result = apply("where", column, result, Tensor.constant(extrapolation_value, x.dtype))
    return result
