"""The twin of the Fourier transform."""

from typing import Any

import numpy as np


def fourier(
    result: np.ndarray, input: np.ndarray, length: int, is_inverse: bool, window: Any = 1
) -> None:
    parts = input.astype(np.float64)
    terms = (parts[..., 0] + 1j * (parts[..., 1] if parts.shape[-1] == 2 else 0)) * window
    bins: Any
    if result.shape[-1] == 1:
        bins = (np.fft.irfft if is_inverse else np.fft.hfft)(terms, length)
    else:
        bins = (np.fft.ifft if is_inverse else np.fft.fft)(terms, length)
    result[...] = np.stack([bins.real, bins.imag], -1)[:, :, : result.shape[2], : result.shape[3]]
