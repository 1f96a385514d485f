"""Camera frames to tensors, one whole image after another. Arguments are assumed valid."""

import numpy as np


def yuv_to_rgb(y: np.ndarray, u: np.ndarray, v: np.ndarray, full_range: bool) -> np.ndarray:
    """BT.601, not rounded. Video range has the three decimals that OpenCV uses."""
    u, v = (x.repeat(2, 0).repeat(2, 1)[: len(y), : y.shape[1]] - 128.0 for x in (u, v))
    if full_range:
        rgb = [y + 1.402 * v, y - 0.344136 * u - 0.714136 * v, y + 1.772 * u]
    else:
        luma = 1.164 * np.maximum(y - 16.0, 0)
        rgb = [luma + 1.596 * v, luma - 0.391 * u - 0.813 * v, luma + 2.018 * u]
    return np.asarray(np.stack(rgb, -1).clip(0, 255))


def _resized(image: np.ndarray, axis: int, length: int) -> np.ndarray:
    known = np.arange(image.shape[axis])
    wanted = (np.arange(length) + 0.5) * len(known) / length - 0.5
    return np.apply_along_axis(lambda line: np.interp(wanted, known, line), axis, image)


def fitted(rgb: np.ndarray, size: tuple[int, int], fit: str, rotate: int, pad: float) -> np.ndarray:
    """An HWC image, turned clockwise and then stretched or letterboxed."""
    image = np.rot90(rgb, -rotate // 90)
    (rows, columns), (height, width) = image.shape[:2], size
    if fit == "letterbox":
        height = min(size[0], max(1, int(rows * size[1] / columns + 0.5)))
        width = min(size[1], max(1, int(columns * size[0] / rows + 0.5)))
    result = np.full((*size, 3), pad, np.float64)
    top, left = (size[0] - height) // 2, (size[1] - width) // 2
    result[top : top + height, left : left + width] = _resized(_resized(image, 0, height), 1, width)
    return result
