import itertools

import numpy as np
import pytest
from helpers import assert_same_bits, random_bits, random_view

import lite
from lite.reference import layout as reference

MEAN, STD = (0.485, 0.456, 0.406, 0.5), (0.229, 0.224, 0.225, 2.0)


def assert_close(actual, expected):
    assert (actual.shape, actual.dtype) == (expected.shape, np.float32)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=2e-6)


def test_known_values():
    image = np.array([[[0, 51, 255], [255, 102, 0]]], np.uint8)
    tensor = lite.image_to_tensor(image, mean=[0.5, 0.2, 0], std=[0.5, 0.1, 2], swap_rb=True)
    assert_close(tensor, np.array([[[[1, -1]], [[0, 2]], [[0, 0.5]]]]))


@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
def test_matches_reference(ctx, channels, layout):
    rng = np.random.default_rng(1)
    sizes = [(1, 1, 1), (2, 3, 5), (1, 33, 31), (1, 32, 32), (2, 41, 53), (1, 2, 4500), (0, 4, 4)]
    for size, swap_rb in itertools.product(sizes, [False, True]):
        options = {"mean": MEAN[:channels], "std": STD[:channels], "swap_rb": swap_rb}
        image = random_bits(rng, (*size, channels), "u1")
        expected = reference.image_to_tensor(image, layout, **options)
        assert_close(lite.image_to_tensor(image, layout=layout, ctx=ctx, **options), expected)

        strided, out = (
            random_view(rng, image.shape, "u1")[0],
            random_view(rng, expected.shape, "f4")[0],
        )
        strided[...] = image
        assert lite.image_to_tensor(strided, layout=layout, out=out, ctx=ctx, **options) is out
        assert_close(out, expected)


def test_same_bits_on_every_instruction_set(isa):
    image = np.arange(259, dtype=np.uint16).astype(np.uint8).reshape(1, -1)
    gain, offset = np.float32(1 / 255 / 0.229), np.float32(-0.485 / 0.229)
    tensor = lite.image_to_tensor(image, mean=0.485, std=0.229, ctx=lite.KernelContext())
    assert_same_bits(tensor[0, 0], image.astype(np.float32) * gain + offset)


def test_single_images_and_three_value_statistics():
    rng = np.random.default_rng(2)
    grey, rgba = random_bits(rng, (9, 40), "u1"), random_bits(rng, (9, 40, 4), "u1")
    assert lite.image_to_tensor(grey).shape == (1, 1, 9, 40)
    assert lite.image_to_tensor(rgba, layout="CHW").shape == (4, 9, 40)
    assert_same_bits(lite.image_to_tensor(rgba, layout="HWC", scale=1), rgba.astype(np.float32))
    for image, rgb in ((grey, np.dstack([grey] * 3)), (rgba, rgba[..., :3].copy())):
        options = {"mean": MEAN[:3], "swap_rb": True}
        assert_same_bits(
            lite.image_to_tensor(image, **options), lite.image_to_tensor(rgb, **options)
        )
        assert_close(
            lite.image_to_tensor(image, **options), reference.image_to_tensor(image, **options)
        )


def test_out_may_overlap():
    memory = random_bits(np.random.default_rng(3), (4 * 3 * 3000,), "u1")
    image, out = memory[:9000].reshape(50, 60, 3), memory.view(np.float32).reshape(1, 3, 50, 60)
    expected = reference.image_to_tensor(image)
    assert_close(lite.image_to_tensor(image, out=out), expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"image": np.zeros((4, 5, 3))}, "uint8, not float64"),
        ({"image": np.zeros((3, 8, 9), np.uint8)}, "1, 3 or 4 channels"),
        ({"image": np.zeros((2, 4, 5, 3), np.uint8), "layout": "CHW"}, "batch of 2"),
        ({"layout": "NCWH"}, "layout must be"),
        ({"mean": [1, 2]}, "2 values for 3 channels"),
        ({"mean": "red"}, "mean must be a number"),
        ({"std": [1, 0, 1]}, "zero"),
        ({"scale": float("nan")}, "finite"),
        ({"out": np.zeros((1, 3, 4, 5))}, "dtype float32"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(lite.LiteError, match=message):
        lite.image_to_tensor(**{"image": np.zeros((4, 5, 3), np.uint8), **arguments})
