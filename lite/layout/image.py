"""Turning 8-bit images into normalised tensors."""

from typing import Any

import numpy as np

from lite.core.arguments import as_choice
from lite.core.arrays import allocate, as_array, as_destination, dtype_name, in_kind
from lite.core.context import KernelContext, as_context
from lite.core.errors import LiteTypeError, LiteValueError
from lite.core.pixels import normalize_pixels
from lite.layout.normalization import (
    LAYOUTS,
    PerChannel,
    Quantization,
    as_numbers,
    coefficients,
    tensor_dtype,
)


def _as_nhwc(image: Any) -> np.ndarray:
    pixels = as_array(image, "image")
    if pixels.dtype != np.uint8:
        raise LiteTypeError(f"image must have dtype uint8, not {dtype_name(image, pixels)}")
    if pixels.ndim == 2:
        return pixels[None, :, :, None]
    if pixels.ndim not in (3, 4) or pixels.shape[-1] not in (1, 3, 4):
        raise LiteValueError(
            f"image must be HW, HWC or NHWC with 1, 3 or 4 channels, not of shape {pixels.shape}"
        )
    return pixels[None] if pixels.ndim == 3 else pixels


def image_to_tensor(
    image: Any,
    *,
    layout: str = "NCHW",
    scale: float | None = None,
    mean: PerChannel = None,
    std: PerChannel = None,
    swap_rb: bool = False,
    dtype: Any = None,
    quantization: Quantization = None,
    out: Any = None,
    ctx: KernelContext | None = None,
) -> Any:
    """`(image * scale - mean) / std` as float32, in one pass over a uint8 HW, HWC or NHWC image.

    `mean` and `std` are in the result's channel order, after `swap_rb`. The result has the image's
    channels, unless they have three values: then grey is repeated and alpha is dropped. A single
    image gets a batch axis of length 1, except in the layouts "CHW" and "HWC".

    `scale` is 1/255 by default. With the `dtype` uint8 the result is the pixels, and with int8 the
    pixels less 128. But if a scale, mean, std or `quantization` (a scale and a zero point) is
    given, they are normalised and then quantised.
    """
    context, pixels = as_context(ctx), _as_nhwc(image)
    layout = as_choice(layout, "layout", LAYOUTS)
    if "N" not in layout and len(pixels) != 1:
        raise LiteValueError(f"layout {layout} has no axis for a batch of {len(pixels)} images")
    given = {"scale": scale, "mean": mean, "std": std}
    if any(len(as_numbers(x, name, 1)) == 3 for name, x in given.items()):
        pixels = np.broadcast_to(pixels[..., :3], (*pixels.shape[:3], 3))
    channels = pixels.shape[3]
    dtype = tensor_dtype(dtype, out)
    gain, offset = coefficients(scale, mean, std, channels, dtype, quantization)

    shape = [pixels.shape["NHWC".index(letter)] for letter in layout]
    result = allocate(shape, dtype) if out is None else as_destination(out, shape, dtype)
    batched, letters = (result, layout) if "N" in layout else (result[None], "N" + layout)
    tensor = batched.transpose([letters.index(letter) for letter in "NHWC"])
    normalize_pixels(context, pixels, tensor, gain, offset, bool(swap_rb) and channels > 1)
    return in_kind(result, image, same_dtype=False) if out is None else out
