"""GridSample and RoiAlign in C, beside PyTorch's definitions as ONNX Runtime has them."""

import numpy as np
import pytest
from onnx_models import fed, loaded, run_oracle
from step_helpers import run_in_c

import lite
from lite.model import naive_twin


def assert_agree(proto, feeds, expected, atol=2e-5):
    np.testing.assert_allclose(run_in_c(proto, feeds)[0], expected, 0, atol)
    np.testing.assert_allclose(naive_twin(loaded(proto)).run(feeds)["y"], expected, 0, atol)


@pytest.mark.parametrize("align_corners", [0, 1])
@pytest.mark.parametrize("padding_mode", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("mode", ["nearest", "linear"])
@pytest.mark.parametrize("size", [(9, 21), (4, 5, 6)])
def test_grid_sample(size, mode, padding_mode, align_corners):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2, 5, *size)).astype("f4")
    grid = rng.uniform(-2.5, 2.5, (2, *size[::-1], len(size))).astype("f4")
    how = {"mode": mode, "padding_mode": padding_mode, "align_corners": align_corners}
    case = fed("GridSample", x, grid, opset=20, **how)
    assert_agree(*case, run_oracle(*case)[0])


@pytest.mark.parametrize("transformation", ["half_pixel", "output_half_pixel"])
@pytest.mark.parametrize("sampling_ratio", [0, 1, 3])
@pytest.mark.parametrize("mode", ["avg", "max"])
def test_roi_align(mode, sampling_ratio, transformation):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2, 75, 14, 19)).astype("f4")
    corners = rng.uniform(-10, 60, (12, 2))
    rois = np.hstack([corners, corners + rng.uniform(0.1, 70, (12, 2))]).astype("f4")
    how = {"output_height": 3, "output_width": 4, "spatial_scale": 0.25, "mode": mode}
    how |= {"sampling_ratio": sampling_ratio, "coordinate_transformation_mode": transformation}
    case = fed("RoiAlign", x, rois, rng.integers(0, 2, 12), opset=16, **how)
    assert_agree(*case, run_oracle(*case)[0])


def test_a_region_far_larger_than_its_image_takes_no_longer():
    x, rois = np.ones((1, 1, 7, 7), "f4"), np.float32([[-1e7, -1e7, 1e7, 1e7]]) + 0.5
    [y] = run_in_c(*fed("RoiAlign", x, rois, [0], opset=16))
    np.testing.assert_allclose(y.item(), (8 / 2e7) ** 2, 0.3)


@pytest.mark.parametrize(
    ("corner", "image", "message"),
    [(1, 2, "batch index 2 is out of range"), (1, -1, "index -1"), (np.nan, 0, "corner at nan")],
)
def test_regions_are_checked(corner, image, message):
    x, rois = np.ones((2, 1, 3, 3), "f4"), np.float32([[0, 0, corner, 1]])
    with pytest.raises(lite.LiteError, match=message):
        run_in_c(*fed("RoiAlign", x, rois, [image], opset=16))
