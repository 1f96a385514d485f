"""Layout changes, written to be obviously right. Arguments are assumed valid."""

import re
from collections.abc import Sequence

import numpy as np


def permute(x: np.ndarray, axes: Sequence[int]) -> np.ndarray:
    return x.transpose(tuple(axes)).copy()


def convert_layout(x: np.ndarray, src: str, dst: str, channels: int | None = None) -> np.ndarray:
    src_letters, dst_letters = (re.sub(r"\d", "", name).upper() for name in (src, dst))
    if src[-1].isdigit():
        axis = src_letters.index("C")
        x = np.moveaxis(x, -1, axis + 1)
        x = x.reshape(*x.shape[:axis], x.shape[axis] * x.shape[axis + 1], *x.shape[axis + 2 :])
        x = x.take(range(x.shape[axis] if channels is None else channels), axis)
    x = x.transpose([src_letters.index(letter) for letter in dst_letters])
    if dst[-1].isdigit():
        axis, block = dst_letters.index("C"), int(re.findall(r"\d+", dst)[-1])
        before, count, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
        zeros = np.zeros((*before, -count % block, *after), x.dtype)
        x = np.concatenate([x, zeros], axis, dtype=x.dtype)
        x = np.moveaxis(x.reshape(*before, x.shape[axis] // block, block, *after), axis + 1, -1)
    return x.copy()


def image_to_tensor(
    image: np.ndarray,
    layout: str = "NCHW",
    scale: float = 1 / 255,
    mean: Sequence[float] | None = None,
    std: Sequence[float] | None = None,
    swap_rb: bool = False,
) -> np.ndarray:
    pixels = image[..., None] if image.ndim == 2 else image
    pixels = pixels[None] if pixels.ndim == 3 else pixels
    means = np.asarray(0 if mean is None else mean, np.float32)
    stds = np.asarray(1 if std is None else std, np.float32)
    if 3 in (means.size, stds.size):
        pixels = pixels[..., :3]
    if swap_rb and pixels.shape[3] > 1:
        pixels = pixels[..., [2, 1, 0, 3][: pixels.shape[3]]]
    tensor = (pixels.astype(np.float32) * np.float32(scale) - means) / stds
    if "N" in layout:
        return convert_layout(tensor, "NHWC", layout)
    return convert_layout(tensor[0], "HWC", layout)
