"""DFT and STFT in C, beside NumPy."""

import numpy as np
import pytest
from onnx_models import model, node, one_node
from step_helpers import run_in_c

import lite

LENGTHS = [1, 2, 3, 8, 12, 31, 37, 74, 400, 512, 1001, 2 * 3 * 5 * 7 * 11 * 13, 40009]


def as_complex(x):
    return x[..., 0] + 1j * x[..., 1] if x.shape[-1] == 2 else x[..., 0]


def assert_close(y, expected, dtype):
    assert y.dtype == dtype and as_complex(y).shape == expected.shape
    tolerance = (1e-13 if dtype == "f8" else 2e-7) * abs(expected).max()
    np.testing.assert_allclose(as_complex(y), expected, 0, tolerance)


@pytest.mark.parametrize("inverse", [0, 1])
@pytest.mark.parametrize("parts", [1, 2])
@pytest.mark.parametrize("length", LENGTHS)
def test_dft_of_any_length(length, parts, inverse):
    for lines, dtype in ((1, "f4"), (6, "f8")):
        x = np.random.default_rng(0).normal(size=(lines, length, parts)).astype(dtype)
        [y] = run_in_c(one_node("DFT", x, inverse=inverse), {"x": x})
        transform = np.fft.ifft if inverse else np.fft.fft
        assert_close(y, transform(as_complex(x.astype("f8"))), dtype)


@pytest.mark.parametrize("length", [1, 4, 9, 16, 37])
def test_one_sided_transforms_cut_or_pad_a_middle_axis(length):
    x = np.random.default_rng(0).normal(size=(2, 9, 3, 2))
    for given, inverse, transform in ((x[..., :1].copy(), 0, np.fft.rfft), (x, 1, np.fft.irfft)):
        proto = one_node("DFT", given, length, 1, inverse=inverse, onesided=1, opset=20)
        assert_close(*run_in_c(proto, {"x": given}), transform(as_complex(given), length, 1), "f8")


@pytest.mark.parametrize(("length", "hop"), [(20, 5), (400, 160), (7, 11)])
@pytest.mark.parametrize("parts", [1, 2])
def test_stft_with_a_fed_window(length, hop, parts):
    rng = np.random.default_rng(0)
    feeds = {"x": rng.normal(size=(2, 1500, parts)), "window": rng.random(length)}
    feeds = {name: x.astype("f4") for name, x in feeds.items()}
    only = node("STFT", "x hop window", onesided=int(parts == 1))
    [y] = run_in_c(model([only], feeds, constants={"hop": hop}), feeds)
    signal = as_complex(feeds["x"].astype("f8"))
    frames = np.lib.stride_tricks.sliding_window_view(signal, length, 1)[:, ::hop] * feeds["window"]
    assert_close(y, (np.fft.rfft if parts == 1 else np.fft.fft)(frames), "f4")


def test_a_frame_must_fit_in_the_signal():
    x = np.zeros((1, 10, 1), "f4")
    with pytest.raises(lite.LiteError, match="a frame of 16 does not fit in a signal of 10"):
        run_in_c(one_node("STFT", x, 4, None, 16), {"x": x})
