"""Reading users' arrays and photos."""

import tokenize
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from lite.core.errors import LiteValueError


def is_array_file(path: str) -> bool:
    with Path(path).open("rb") as file:
        magic = file.read(len(np.lib.format.MAGIC_PREFIX))
    return magic == np.lib.format.MAGIC_PREFIX or path.lower().endswith(".npy")


def read_array(path: str) -> np.ndarray:
    with Path(path).open("rb") as file:
        try:
            return np.asarray(np.lib.format.read_array(file, allow_pickle=False))
        except (
            ValueError,
            TypeError,
            OverflowError,
            MemoryError,
            SyntaxError,
            tokenize.TokenError,
        ) as error:
            raise LiteValueError(f"cannot read {path} as a .npy file: {error}") from None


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


def read_photo(path: str) -> np.ndarray:
    """8-bit HW grey or HWC RGB pixels, turned as the EXIF data says. Alpha is dropped."""
    try:
        with Image.open(path) as photo:
            ImageOps.exif_transpose(photo, in_place=True)
            return _pixels(photo)
    except UnidentifiedImageError:
        raise LiteValueError(f"{path} is neither a photo nor a .npy file") from None
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise LiteValueError(f"cannot read the photo {path}: {error}") from None
