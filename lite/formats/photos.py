"""Reading users' photos, and making a model's input of one."""

import contextlib
import os
import threading
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from lite.compiler.feeds import describe_shape
from lite.compiler.nodes import Port
from lite.compiler.tracer import require_bearable
from lite.core.errors import LiteTypeError, LiteValueError
from lite.formats.appearance import as_shown
from lite.layout.image import image_to_tensor
from lite.layout.normalization import PerChannel
from lite.ops.quantized import BYTE_TYPES

FITS = ("stretch", "crop", "letterbox")
MAX_PIXELS = 300_000_000

_HEIC_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
_CENTRE = 0.5 - 1e-9
"""Just short of it, so that an odd pixel of a letterbox's bars always goes behind."""
_PILLOW_SETTINGS = threading.Lock()
# By rank, in the order in which they are tried. Without C the photo is grey.
_LAYOUTS = {2: ("HW",), 3: ("CHW", "HWC", "NHW"), 4: ("NCHW", "NHWC")}


@dataclass(frozen=True)
class Preprocessing:
    """A float input gets (pixel * scale - mean) / std, where the scale is 1/255 by default.

    One of bytes gets that quantised if any of the three is given, and otherwise the pixels.
    """

    scale: float | None = None
    mean: PerChannel = None
    std: PerChannel = None
    swap_rb: bool = False
    size: Sequence[int] = ()
    """Height and width. By default the model's, and where that is open the photo's."""
    fit: str = "stretch"

    @property
    def changed(self) -> list[str]:
        """The settings that are not at their defaults, named as flags and arguments are."""
        return [
            "resize" if field.name == "size" else field.name
            for field in fields(self)
            if not np.array_equal(getattr(self, field.name), field.default)  # type: ignore[arg-type]
        ]


@contextlib.contextmanager
def _own_pixel_limit() -> Iterator[None]:
    """Pillow's limit is a global. It warns above that, and refuses above twice as much."""
    with _PILLOW_SETTINGS, warnings.catch_warnings():
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)
        before, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, MAX_PIXELS // 2
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = before


def _why_unknown(path: Path) -> str:
    with path.open("rb") as file:
        kind, brand = (start := file.read(12))[4:8], start[8:]
    if (kind == b"ftyp" and brand in _HEIC_BRANDS) or path.suffix.lower() in (".heic", ".heif"):
        return "is a HEIC photo, which lite cannot read; convert it to JPEG or PNG"
    return "is neither a photo nor a .npy file"


def read_photo(path: str | os.PathLike[str]) -> Image.Image:
    """As a viewer shows it, in mode L or RGB."""
    try:
        # Given a name, Pillow maps an uncompressed TIFF and scrambles it if it is to be turned.
        with _own_pixel_limit(), Path(path).open("rb") as file:
            return as_shown(Image.open(file))
    except UnidentifiedImageError:
        raise LiteValueError(f"{path} {_why_unknown(Path(path))}") from None
    except Image.DecompressionBombError:
        raise LiteValueError(
            f"the photo {path} is past the limit of {MAX_PIXELS // 10**6} megapixels"
        ) from None
    except (OSError, ValueError, SyntaxError, RuntimeError) as error:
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
        if min(photo.size) * zoom < 1:  # Pillow would round the short side to nothing
            inner = max(round(photo.width * zoom), 1), max(round(photo.height * zoom), 1)
            photo = photo.resize(inner, method)
        return ImageOps.pad(photo, (width, height), method, centering=(_CENTRE, _CENTRE))
    if fit == "crop":
        return ImageOps.fit(photo, (width, height), method)
    return photo.resize((width, height), method)


class _Form(NamedTuple):
    """What an input wants of a photo."""

    layout: str
    batch: int
    height: int
    width: int
    channels: int


def _takes_pixels(port: Port, how: Preprocessing) -> bool:
    is_normalised = port.scale and {"scale", "mean", "std"}.intersection(how.changed)
    return port.dtype in BYTE_TYPES and not is_normalised


def _form(photo: Image.Image, port: Port, how: Preprocessing) -> _Form:
    """Refuses the settings that this input would make void."""
    if port.dtype is None or (port.dtype.kind != "f" and port.dtype not in BYTE_TYPES):
        raise LiteTypeError(
            f"input {port.name!r} is not float, uint8 or int8, so it takes no photo"
        )
    layout, fixed = _layout(port)
    channels = fixed.get("C", 3) if "C" in layout else 1
    unused = {"mean", "std"} if how.scale == 1 else {"mean", "std", "scale"}
    if _takes_pixels(port, how) and unused.intersection(how.changed):
        raise LiteValueError(
            f"input {port.name!r} is not quantised: it takes {port.dtype} pixels, "
            "with no mean or std and no scale"
        )
    if channels == 1 and any(np.array(x).size > 1 for x in (how.mean, how.std)):
        raise LiteValueError(f"input {port.name!r} is grey, so it takes one mean and one std")
    if channels == 1 and how.swap_rb:
        raise LiteValueError(f"input {port.name!r} is grey, so swap_rb has no effect")
    if "fit" in how.changed and not how.size and not fixed.keys() >= {"H", "W"}:
        raise LiteValueError(
            f"input {port.name!r} keeps a photo's proportions, so fit has no effect without resize"
        )
    return _Form(layout, fixed.get("N", 1), *_size(photo, fixed, how.size), channels)


def photo_tensor(photo: Image.Image, port: Port, how: Preprocessing) -> np.ndarray:
    """Takes what `read_photo` gives to the input's size, channels, layout and dtype."""
    layout, batch, height, width, channels = _form(photo, port, how)
    require_bearable((batch, height, width, channels), np.dtype(np.float32))
    mode = "L" if channels == 1 else "RGB"
    photo = photo if photo.mode == mode else photo.convert(mode)
    image = np.atleast_3d(np.asarray(_resized(photo, width, height, how.fit)))
    numbers: dict[str, Any] = {"scale": how.scale, "mean": how.mean, "std": how.std}
    if _takes_pixels(port, how):
        numbers = {"dtype": port.dtype}
    elif port.dtype in BYTE_TYPES:
        numbers |= {"dtype": port.dtype, "quantization": (port.scale, port.zero_point)}
    image = image_to_tensor(image, layout="HWC", swap_rb=how.swap_rb, **numbers)
    images = np.broadcast_to(image, (batch, *image.shape))
    kept = images[tuple(slice(None) if axis in layout else 0 for axis in "NHWC")]
    letters = [axis for axis in "NHWC" if axis in layout]
    return np.array(kept.transpose([letters.index(axis) for axis in layout]), port.dtype, order="C")


def _listed(numbers: PerChannel, default: int) -> str:
    return ",".join(f"{x:g}" for x in np.ravel(default if numbers is None else numbers))


def describe_preparation(photo: Image.Image, port: Port, how: Preprocessing) -> str:
    """What `photo_tensor` does. Sizes are height x width."""
    form = _form(photo, port, how)
    size = f"{photo.height}x{photo.width}"
    if (form.height, form.width) != (photo.height, photo.width):
        size += f" resized to {form.height}x{form.width} ({how.fit})"
    colours = "grey" if form.channels == 1 else "BGR" if how.swap_rb else "RGB"
    scale = _listed(how.scale, 1) if "scale" in how.changed else "1/255"
    numbers = f"scale {scale}, mean {_listed(how.mean, 0)}, std {_listed(how.std, 1)}"
    values = f"{numbers}, then quantised" if port.dtype in BYTE_TYPES else numbers
    if _takes_pixels(port, how):
        values = "pixels from 0 to 255" if port.dtype == np.uint8 else "pixels less 128"
    return f"{size}, {colours}, {form.layout}, {port.dtype}, {values}"
