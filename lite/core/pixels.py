"""Calls the kernel that turns 8-bit pixels into normalised tensors."""

from collections.abc import Sequence

import numpy as np

from lite.core.arrays import allocate
from lite.core.context import KernelContext
from lite.core.copy import copy_view
from lite.core.native import address, check, lib

DTYPE_CODES = {"float32": lib.LITE_FLOAT32, "uint8": lib.LITE_UINT8, "int8": lib.LITE_INT8}


def normalize_pixels(
    context: KernelContext,
    pixels: np.ndarray,
    tensor: np.ndarray,
    gain: Sequence[float],
    offset: Sequence[float],
    swap_rb: bool,
) -> None:
    """Sets `tensor` to `pixels * gain + offset`. Both are NHWC views with any strides."""
    code = DTYPE_CODES[tensor.dtype.name]
    description = [(pixels.shape, pixels.strides, tensor.strides, swap_rb, gain, offset, code)]
    pointers = address(pixels), address(tensor)
    status = lib.lite_image_to_tensor(context._handle, description, *pointers)
    if status == lib.LITE_OVERLAP:
        saved = allocate(pixels.shape, pixels.dtype)
        copy_view(context, pixels, saved)
        normalize_pixels(context, saved, tensor, gain, offset, swap_rb)
    else:
        check(status)
