"""Images, frames and photos as the uint8 and int8 that quantised models take."""

import numpy as np
import pytest
from PIL import Image

import lite
from lite.compiler.nodes import Port
from lite.formats.photos import Preprocessing, describe_preparation, photo_tensor

PIXELS = np.random.default_rng(0).integers(0, 256, (37, 45, 3), np.uint8)
NUMBERS = {"mean": (0.4, 0.5, 0.6), "std": 0.25}
DTYPES = pytest.mark.parametrize("dtype", [np.uint8, np.int8])


def assert_rounded(actual, floats, dtype, scale=1, zero=0):
    limits = np.iinfo(dtype)
    exact = np.clip(floats.astype(np.float64) / scale + zero, limits.min, limits.max)
    assert (actual.dtype, actual.shape) == (dtype, exact.shape)
    assert abs(actual - exact).max() <= 0.5001


@DTYPES
@pytest.mark.parametrize("layout", ["HWC", "CHW"])
def test_images(dtype, layout, isa):
    ordered = PIXELS.transpose(["HWC".index(axis) for axis in layout])
    plain = lite.image_to_tensor(PIXELS, layout=layout, dtype=dtype)
    assert np.array_equal(plain, ordered.astype(int) + np.iinfo(dtype).min)
    out = np.zeros_like(plain, shape=(*plain.shape[:2], 2 * plain.shape[2]))[..., ::2]
    lite.image_to_tensor(
        PIXELS, layout=layout, swap_rb=True, quantization=(0.01, 9), out=out, **NUMBERS
    )
    floats = lite.image_to_tensor(PIXELS, layout=layout, swap_rb=True, **NUMBERS)
    assert_rounded(out, floats, dtype, 0.01, 9)


@DTYPES
@pytest.mark.parametrize(("layout", "rotate"), [("NHWC", 0), ("NCHW", 0), ("NHWC", 90)])
def test_frames(dtype, layout, rotate, isa):
    def converted(**options):
        options |= {"layout": layout, "rotate": rotate, "pad": 114}
        return lite.frame_to_tensor(PIXELS[:36, :44, 0], "NV21", (50, 41), **options)[0]

    assert_rounded(converted(dtype=dtype), converted(scale=1), dtype, zero=np.iinfo(dtype).min)
    quantized = converted(dtype=dtype, quantization=(0.02, 5), **NUMBERS)
    assert_rounded(quantized, converted(**NUMBERS), dtype, 0.02, 5)


@pytest.mark.parametrize(
    "options",
    [
        {"dtype": np.int16},
        {"quantization": (0.1, 0)},
        {"dtype": "int8", "quantization": (0, 0)},
        {"dtype": "int8", "quantization": 0.1},
        {"dtype": "int8", "out": np.empty((1, 3, 37, 45), np.uint8)},
    ],
)
def test_settings_that_do_not_fit(options):
    with pytest.raises(lite.LiteError, match="dtype|quantization"):
        lite.image_to_tensor(PIXELS, **options)


@DTYPES
def test_photos(dtype):
    photo, plain = Image.fromarray(PIXELS), Port("x", (37, 45, 3), np.dtype(dtype))
    port, pixels = plain.on_grid(0.005, 7), PIXELS.astype(int) + np.iinfo(dtype).min
    for each in port, plain:
        assert np.array_equal(photo_tensor(photo, each, Preprocessing()), pixels)
        assert "pixels" in describe_preparation(photo, each, Preprocessing())
    for how, floats in (Preprocessing(1 / 255), 0), (Preprocessing(mean=0.5), -0.5):
        assert_rounded(photo_tensor(photo, port, how), PIXELS / 255 + floats, dtype, 0.005, 7)
        assert describe_preparation(photo, port, how).endswith("then quantised")
        with pytest.raises(lite.LiteError, match="not quantised"):
            photo_tensor(photo, plain, how)
