"""Reading users' photos, and making a model's input of one."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from lite.compiler.feeds import describe_shape
from lite.compiler.nodes import Port
from lite.compiler.tracer import require_bearable
from lite.core.errors import LiteTypeError, LiteValueError
from lite.layout.image import image_to_tensor
from lite.layout.normalization import PerChannel

FITS = ("stretch", "crop", "letterbox")

# By rank, in the order in which they are tried. Without C the photo is grey.
_LAYOUTS = {2: ("HW",), 3: ("CHW", "HWC", "NHW"), 4: ("NCHW", "NHWC")}


@dataclass(frozen=True)
class Preprocessing:
    """A float input gets (pixel * scale - mean) / std, and a uint8 input the pixels themselves."""

    scale: float = 1 / 255
    mean: PerChannel = None
    std: PerChannel = None
    swap_rb: bool = False
    size: Sequence[int] = ()
    """Height and width. By default the model's, and where that is open the photo's."""
    fit: str = "stretch"


def _pixels(photo: Image.Image) -> np.ndarray:
    if photo.mode == "F":
        raise ValueError("its pixels are floats; save them as .npy")
    if photo.mode.startswith("I"):  # Pillow's own conversion clips 16-bit grey to 255
        values = np.asarray(photo)
        if values.min() < 0 or values.max() > 0xFFFF:
            raise ValueError("its pixels have more than 16 bits; save them as .npy")
        return np.asarray(values >> 8, np.uint8)
    if photo.mode in ("1", "L", "LA"):
        return np.asarray(photo.convert("L"))
    photo.info.pop("transparency", None)
    return np.asarray(photo.convert("RGB"))


def read_photo(path: str | os.PathLike[str]) -> np.ndarray:
    """8-bit HW grey or HWC RGB pixels, turned as the EXIF data says. Alpha is dropped."""
    try:
        with Image.open(path) as photo:
            ImageOps.exif_transpose(photo, in_place=True)
            return _pixels(photo)
    except UnidentifiedImageError:
        raise LiteValueError(f"{path} is neither a photo nor a .npy file") from None
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise LiteValueError(f"cannot read the photo {path}: {error}") from None


def _layout(port: Port) -> tuple[str, dict[str, int]]:
    """The letter of each axis, and the lengths that the model fixes."""
    shape = (1, None, None, None) if port.shape is None else port.shape
    for channels in ((1, 3), (None,)):
        for layout in _LAYOUTS.get(len(shape), ()):
            fixed = {axis: n for axis, n in zip(layout, shape, strict=True) if isinstance(n, int)}
            if (fixed.get("C") if "C" in layout else 1) in channels and all(fixed.values()):
                return layout, fixed
    raise LiteValueError(
        f"input {port.name!r} has shape {describe_shape(port.shape)}, "
        "which is not that of a photo with 1 or 3 channels"
    )


def _size(photo: Image.Image, fixed: dict[str, int], asked: Sequence[int]) -> tuple[int, int]:
    """Height and width. Where the model fixes only one, the other keeps the photo's proportions."""
    if asked:
        if len(asked) != 2 or min(asked) < 1:
            raise LiteValueError(f"a photo's size is a positive height and width, not {asked}")
        return asked[0], asked[1]
    own = {"H": photo.height, "W": photo.width}
    zoom = next((fixed[axis] / own[axis] for axis in own if axis in fixed), 1)
    height, width = (fixed.get(axis) or max(round(own[axis] * zoom), 1) for axis in own)
    return height, width


def _resized(photo: Image.Image, width: int, height: int, fit: str) -> Image.Image:
    method = Image.Resampling.BILINEAR
    if fit == "letterbox":
        zoom = min(width / photo.width, height / photo.height)
        inner = max(round(photo.width * zoom), 1), max(round(photo.height * zoom), 1)
        canvas = Image.new(photo.mode, (width, height))
        canvas.paste(
            photo.resize(inner, method), ((width - inner[0]) // 2, (height - inner[1]) // 2)
        )
        return canvas
    if fit == "crop":
        return ImageOps.fit(photo, (width, height), method)
    return photo.resize((width, height), method)


def photo_tensor(pixels: np.ndarray, port: Port, how: Preprocessing) -> np.ndarray:
    """Takes what `read_photo` gives to the input's size, channels, layout and dtype."""
    if port.dtype is None or (port.dtype.kind != "f" and port.dtype != np.uint8):
        raise LiteTypeError(f"input {port.name!r} is not float or uint8, so it takes no photo")
    layout, fixed = _layout(port)
    channels = fixed.get("C", 3) if "C" in layout else 1
    photo = Image.fromarray(pixels).convert("L" if channels == 1 else "RGB")
    height, width = _size(photo, fixed, how.size)
    batch = fixed.get("N", 1)
    require_bearable((batch, height, width, channels), np.dtype(np.float32))
    image = np.atleast_3d(np.asarray(_resized(photo, width, height, how.fit)))
    if port.dtype == np.uint8:
        if how.mean is not None or how.std is not None:
            raise LiteValueError(f"input {port.name!r} takes uint8 pixels, with no mean or std")
        image = image[..., ::-1] if how.swap_rb else image
    else:
        if channels == 1 and any(np.array(x).size > 1 for x in (how.mean, how.std)):
            raise LiteValueError(f"input {port.name!r} is grey, so it takes one mean and one std")
        image = image_to_tensor(
            image, layout="HWC", scale=how.scale, mean=how.mean, std=how.std, swap_rb=how.swap_rb
        )
    images = np.broadcast_to(image, (batch, *image.shape))
    kept = images[tuple(slice(None) if axis in layout else 0 for axis in "NHWC")]
    letters = [axis for axis in "NHWC" if axis in layout]
    return np.array(kept.transpose([letters.index(axis) for axis in layout]), port.dtype, order="C")
