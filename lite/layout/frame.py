"""Turning camera frames into the tensors that models take."""

from typing import Any

import numpy as np

from lite.core.arguments import as_choice, as_integer, as_integers
from lite.core.arrays import allocate, as_array, as_destination, dtype_name, in_kind
from lite.core.context import KernelContext, as_context
from lite.core.copy import copy_view
from lite.core.errors import LiteTypeError, LiteValueError
from lite.core.frames import FITS, MAX_SIDE, Placement, convert_frame
from lite.core.pixels import DTYPE_CODES
from lite.layout.normalization import (
    LAYOUTS,
    PerChannel,
    Quantization,
    as_numbers,
    coefficients,
    for_channels,
    tensor_dtype,
)

_PLANES = {
    "NV21": ("Y", "VU"),
    "NV12": ("Y", "UV"),
    "I420": ("Y", "U", "V"),
    "YUV_420_888": ("Y", "U", "V"),
    "RGB": ("RGB",),
    "BGR": ("BGR",),
    "RGBA": ("RGBA",),
    "BGRA": ("BGRA",),
}
"""For each format, the channels that each plane interleaves."""

_CAMERA_FORMATS = ("NV21", "YUV_420_888")
"""Android's cameras fill these in full range. The others come from video decoders."""


def _is_full_range(format: str, asked: Any) -> bool:
    if asked not in (None, False, True):  # C's -1 would count as true
        raise LiteValueError(f"full_range must be True, False or None, not {asked!r}")
    return format in _CAMERA_FORMATS if asked is None else bool(asked)


def _as_plane(given: Any) -> np.ndarray:
    plane = as_array(given, "a plane")
    if plane.dtype != np.uint8:
        raise LiteTypeError(f"planes must have dtype uint8, not {dtype_name(given, plane)}")
    if plane.ndim not in (2, 3):
        raise LiteValueError(f"a plane must have rows and columns, not shape {plane.shape}")
    return plane


def _unstacked(image: np.ndarray, format: str) -> list[np.ndarray]:
    """The planes of a YUV frame that is one array, with the chroma below the luma."""
    if image.ndim != 2 or len(image) % 3 or image.shape[1] % 2:
        raise LiteValueError(
            f"an {format} frame in one array must have shape (height * 3 / 2, width), "
            f"with an even height and width, not {image.shape}"
        )
    height, width = len(image) // 3 * 2, image.shape[1]
    if len(_PLANES[format]) == 2:
        return [image[:height], image[height:]]
    return [image[:height], *image[height:].reshape(2, height // 2, width // 2)]


def _channels(planes: list[np.ndarray], format: str) -> dict[str, np.ndarray]:
    """A view of each channel, by its letter."""
    names = _PLANES[format]
    if len(planes) == 1 < len(names):
        planes = _unstacked(planes[0], format)
    if len(planes) != len(names):
        raise LiteValueError(f"{format} has the planes [{', '.join(names)}], not {len(planes)}")
    channels: dict[str, np.ndarray] = {}
    for plane, name in zip(planes, names, strict=True):
        is_chroma, step = "Y" in channels, len(name)
        rows, columns = ((n + is_chroma) >> is_chroma for n in planes[0].shape[:2])
        if plane.shape == (rows, columns, step):
            channels.update((letter, plane[..., i]) for i, letter in enumerate(name))
        elif plane.shape == (rows, columns * step):
            channels.update((letter, plane[:, i::step]) for i, letter in enumerate(name))
        else:
            shape = (rows, columns, step) if step > 1 else (rows, columns)
            raise LiteValueError(f"the {name} plane must have shape {shape}, not {plane.shape}")
    return channels


def frame_to_tensor(
    planes: Any,
    format: str,
    size: tuple[int, int],
    *,
    fit: str = "letterbox",
    rotate: int = 0,
    pad: PerChannel = 0,
    full_range: bool | None = None,
    layout: str = "NCHW",
    scale: float | None = None,
    mean: PerChannel = None,
    std: PerChannel = None,
    swap_rb: bool = False,
    dtype: Any = None,
    quantization: Quantization = None,
    out: Any = None,
    ctx: KernelContext | None = None,
) -> tuple[Any, Placement]:
    """An RGB tensor of `size` (height, width), and what maps boxes back to the frame.

    In one pass, the frame is turned clockwise by `rotate`, resized bilinearly and normalised as by
    `image_to_tensor`. `planes` is a list of uint8 arrays with any strides, or one array as OpenCV
    has it. A letterbox is centred, and its bars hold the pixel `pad`. With `swap_rb` the result is
    BGR. YUV is BT.601. Unless `full_range` says otherwise, NV21 and YUV_420_888 are in full range,
    and NV12 and I420 in video range.
    """
    context, format = as_context(ctx), as_choice(format, "format", _PLANES)
    layout, sides = as_choice(layout, "layout", LAYOUTS), as_integers(size, "size")
    if len(sides) != 2 or min(sides) < 1 or max(sides) > MAX_SIDE:
        raise LiteValueError(f"size must be a height and a width from 1 to {MAX_SIDE}, not {sides}")
    if as_integer(rotate, "rotate") not in (0, 90, 180, 270):
        raise LiteValueError(f"rotate must be 0, 90, 180 or 270, not {rotate}")
    given = planes if isinstance(planes, list | tuple) else [planes]
    channels = _channels([_as_plane(plane) for plane in given], format)
    dtype = tensor_dtype(dtype, out)
    gain, offset = coefficients(scale, mean, std, 3, dtype, quantization)
    height, width = sides
    target = {
        "height": height,
        "width": width,
        "rotate": int(rotate),
        "fit": FITS[as_choice(fit, "fit", FITS)],
        "channels_last": layout.endswith("C"),
        "swap_rb": bool(swap_rb),
        "gain": gain,
        "offset": offset,
        "pad": for_channels(as_numbers(pad, "pad", 0), "pad", 3),
        "dtype": DTYPE_CODES[dtype.name],
    }

    shape = [{"N": 1, "C": 3, "H": height, "W": width}[letter] for letter in layout]
    result = allocate(shape, dtype) if out is None else as_destination(out, shape, dtype)
    dense = result if result.flags.carray else allocate(shape, dtype)
    is_yuv = "Y" in channels
    ordered = [channels[letter] for letter in ("YUV" if is_yuv else "RGB")]
    placement = convert_frame(
        context, ordered, is_yuv, _is_full_range(format, full_range), target, dense
    )
    if dense is not result:
        copy_view(context, dense, result)
    return in_kind(result, given[0], same_dtype=False) if out is None else out, placement
