"""Resize: its taps, above all where a place falls on or half way between pixels, and its blends."""

import itertools
import math
from fractions import Fraction
from functools import partial

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator
from onnx_models import model, node, one_node, run, run_oracle
from step_helpers import run_in_c, run_step

import lite
from lite.ops.resampling import Method, Scale
from lite.reference import twin

HALF = Fraction(1, 2)
ROI = 0.25, 1.125
PLACES = {
    "half_pixel": lambda x, n, size: (x + HALF) * n / size - HALF,
    "half_pixel_symmetric": lambda x, n, size: (x + HALF) * n / size - HALF,
    "pytorch_half_pixel": lambda x, n, size: (x + HALF) * n / size - HALF if size > 1 else 0,
    "align_corners": lambda x, n, size: Fraction(x * (n - 1), max(size - 1, 1)),
    "asymmetric": lambda x, n, size: Fraction(x * n, size),
    "tf_half_pixel_for_nn": lambda x, n, size: (x + HALF) * n / size,
    "tf_crop_and_resize": lambda x, n, size: (
        (Fraction(1, 4) + Fraction(7, 8) * (Fraction(x, size - 1) if size > 1 else HALF)) * (n - 1)
    ),
}
ROUNDINGS = {
    "round_prefer_floor": lambda place: math.ceil(place - HALF),
    "round_prefer_ceil": lambda place: math.floor(place + HALF),
    "floor": math.floor,
    "ceil": math.ceil,
}


def resized(length, scales=None, sizes=None, **attributes):
    x = np.arange(length, dtype="f4")
    return run(one_node("Resize", x, None, scales, sizes, **attributes), {"x": x})[0].tolist()


def many_resizes(cases, given, transformation, rounding):
    """A model that resizes a ramp for each (length, size or scale), and its feeds."""
    feeds = {f"x{n}": np.arange(n, dtype="f4") for n, _ in cases}
    constants = {f"to{i}": np.array([x]) for i, (_, x) in enumerate(cases)}
    attributes = {"coordinate_transformation_mode": transformation, "nearest_mode": rounding}
    skipped = ["no scales"] * (given == "sizes")
    nodes = [
        node(
            "Resize",
            [f"x{n}", "roi", *skipped, f"to{i}"],
            f"y{i}",
            extrapolation_value=-1.0,
            **attributes,
        )
        for i, (n, _) in enumerate(cases)
    ]
    opset = 11 if transformation == "tf_half_pixel_for_nn" else 19
    outputs = [each.output[0] for each in nodes]
    constants |= {"roi": np.float32(ROI), "no scales": np.float32([])}
    return model(nodes, feeds, outputs, constants, opset), feeds


def test_ties_are_exact_with_sizes_and_float32_with_scales():
    assert resized(22, sizes=[13])[6] == 10
    assert resized(28, sizes=[2], nearest_mode="round_prefer_ceil") == [7, 21]
    floored = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    assert resized(9, np.float32([1 / 3]), **floored) == [0, 3, 6]


@pytest.mark.parametrize("rounding", ROUNDINGS)
@pytest.mark.parametrize("transformation", PLACES)
def test_sizes_give_the_pixels_of_the_definition(transformation, rounding):
    cases = [(n, size) for n in (1, 14, 22, 28, 39) for size in (1, 2, 13, 15, 26, 41, 46)]
    results = run(*many_resizes(cases, "sizes", transformation, rounding))
    for (n, size), result in zip(cases, results, strict=True):
        places = [PLACES[transformation](x, n, size) for x in range(size) if n != size] or [0]
        expected = np.clip([ROUNDINGS[rounding](place) for place in places], 0, n - 1)
        if transformation == "tf_crop_and_resize":
            expected[[place > n - 1 for place in places]] = -1
        assert result.tolist() == expected.tolist(), (n, size)


@pytest.mark.parametrize("rounding", ROUNDINGS)
@pytest.mark.parametrize("transformation", PLACES)
def test_scales_give_the_pixels_of_onnx_runtime(transformation, rounding):
    scales = np.float32([1 / 3, 0.6, 0.7, 13 / 22, 1.2, 5 / 3, 7 / 3])
    cases = [(n, scale) for n in (9, 10, 22, 35) for scale in scales]
    proto, feeds = many_resizes(cases, "scales", transformation, rounding)
    for case, ours, theirs in zip(cases, run(proto, feeds), run_oracle(proto, feeds), strict=True):
        assert ours.tolist() == theirs.tolist(), case


@pytest.mark.parametrize(("policy", "sizes"), [("not_larger", [13, 99]), ("not_smaller", [13, 1])])
def test_a_kept_aspect_ratio_rounds_halves_up(policy, sizes):
    x = np.arange(22, dtype="f4")[:, None].repeat(11, 1)
    proto = one_node("Resize", x, None, None, sizes, keep_aspect_ratio_policy=policy, opset=18)
    [y] = run(proto, {"x": x})
    assert y.shape == (13, 7) and y[6, 0] == 10


def test_a_crop_that_ends_on_the_last_pixel_does_not_extrapolate():
    x, crop = (
        np.arange(1, 301, dtype="f4"),
        {"coordinate_transformation_mode": "tf_crop_and_resize"},
    )
    for start in (0.001, 0.1, 0.3, 0.7):
        roi = np.float32([start, 1])
        [y] = run(one_node("Resize", x, roi, None, [777], mode="linear", **crop), {"x": x})
        assert y[-1] == 300


@pytest.mark.parametrize("arithmetic", ["exact", "divided", "multiplied"])
@pytest.mark.parametrize("rule", PLACES)
def test_taps_from_c_are_those_that_are_folded(rule, arithmetic):
    ctx, rng = lite.KernelContext(), np.random.default_rng(0)
    for kind in [*ROUNDINGS, "linear", "cubic"] * 6:
        length, size = rng.choice([1, 2, 9, 22, 41, 82, 333], 2).tolist()
        given = Scale(float(np.float32((size + rng.choice([0, 0.4])) / length)))
        scale = given if arithmetic == "divided" else Scale(1.0, size, length)
        method = Method(rule, kind, arithmetic, -0.6, *rng.integers(0, 2, 2).tolist())
        shape, found = (method.tap_count(scale), size), []
        for compute in (partial(run_step, ctx, "resize_taps"), twin("resize_taps")):
            written = {"result": np.empty(shape, "i4"), "is_inside": np.empty(size, bool)}
            written |= {"weights": np.empty(shape, "f4")} if method.blends else {}
            compute(input=np.array(ROI), length=length, scale=scale, method=method, **written)
            found.append(written)
        for name, ours in found[0].items():
            np.testing.assert_allclose(ours, found[1][name], 0, 1e-7, err_msg=f"{scale} {method}")


@pytest.mark.parametrize("arithmetic", ["exact", "divided", "multiplied"])
@pytest.mark.parametrize(("length", "counts"), [(23, (1, 3, 4, 7, 41)), (1024, [2]), (9001, [2])])
def test_a_copy_stands_only_for_taps_that_repeat(length, counts, arithmetic):
    for rule, kind, count in itertools.product(PLACES, ROUNDINGS, counts):
        method, indices = Method(rule, kind, arithmetic), np.empty((1, length * count), "i4")
        if method.only_repeats(count, length):
            twin("resize_taps")(indices, np.array([0.0, 1.0]), length, Scale(float(count)), method)
            assert (indices == np.arange(length).repeat(count)).all(), (method, count)


@pytest.mark.parametrize("dtype", ["u1", "i1", "f4", "f8"])
@pytest.mark.parametrize("sizes", [(2, 3, 40, 67), (2, 3, 5, 9), (2, 7, 13, 3)])
def test_blending_in_c_along_and_across_rows(sizes, dtype):
    x = np.random.default_rng(0).integers(0, 256, (2, 3, 13, 29)).astype(dtype)
    proto = one_node("Resize", x, None, None, sizes, mode="linear")
    [expected] = ReferenceEvaluator(
        one_node("Resize", x.astype("f8"), None, None, sizes, mode="linear")
    ).run(None, {"x": x.astype("f8")})
    [y] = run_in_c(proto, {"x": x})
    assert y.dtype == dtype
    np.testing.assert_allclose(y, expected, 0, 1e-4 + 0.5 * (x.itemsize == 1))
