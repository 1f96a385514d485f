import itertools

import numpy as np
import pytest
from helpers import assert_same_bits, random_bits, random_view

import lite
from lite.reference import layout as reference

LAYOUTS = ["NCHW", "NHWC", "NC4HW4", "NC8HW8", "NC16HW16"]


def test_blocked_known_values():
    x = np.arange(1, 11, dtype=np.int8).reshape(1, 5, 1, 2)
    expected = [[[[[1, 3, 5, 7], [2, 4, 6, 8]]], [[[9, 0, 0, 0], [10, 0, 0, 0]]]]]
    assert lite.convert_layout(x, "NCHW", "NC4HW4").tolist() == expected
    assert reference.convert_layout(x, "NCHW", "NC4HW4").tolist() == expected


@pytest.mark.parametrize("dtype", ["i1", "f4", "V3"])
@pytest.mark.parametrize(("src", "dst"), list(itertools.product(LAYOUTS, LAYOUTS)))
def test_every_pair(ctx, src, dst, dtype):
    rng = np.random.default_rng(1)
    for channels in (0, 1, 3, 4, 7, 12, 16, 21, 30):
        shape = reference.convert_layout(np.empty((2, channels, 5, 29)), "NCHW", src).shape
        x = random_bits(rng, shape, dtype)  # padding holds junk, which must not come through
        expected = reference.convert_layout(x, src, dst, channels)
        out = random_bits(rng, expected.shape, dtype)
        lite.convert_layout(x, src, dst, channels=channels, out=out, ctx=ctx)
        assert_same_bits(out, expected)


@pytest.mark.parametrize(
    ("src", "dst", "shape"),
    [
        ("HWC", "CHW", (9, 11, 3)),
        ("ncl", "NLC", (2, 17, 40)),
        ("NCDHW", "NDHWC", (2, 5, 3, 4, 6)),
        ("NDHWC", "NC8DHW8", (2, 3, 4, 6, 11)),
        ("C4HW4", "WHC", (3, 7, 9, 4)),
        ("NC4HW4", "NC8HW8", (2, 3, 7, 9, 4)),
    ],
)
def test_other_ranks_with_any_strides(ctx, src, dst, shape):
    rng = np.random.default_rng(2)
    for _ in range(8):
        x, _ = random_view(rng, shape, "f2")
        expected = reference.convert_layout(x, src, dst)
        assert_same_bits(lite.convert_layout(x, src, dst, ctx=ctx), expected)
        out, _ = random_view(rng, expected.shape, "f2")
        assert_same_bits(lite.convert_layout(x, src, dst, out=out, ctx=ctx), expected)


def test_blocked_out_may_overlap():
    memory = np.arange(8 * 36, dtype=np.float32)
    x = memory[-6 * 36 :].reshape(1, 6, 6, 6)[:, ::-1]
    expected = reference.convert_layout(x, "NCHW", "NC4HW4")
    out = memory.reshape(expected.shape)
    assert_same_bits(lite.convert_layout(x, "NCHW", "NC4HW4", out=out), expected)


@pytest.mark.parametrize(
    ("src", "dst", "shape", "channels", "message"),
    [
        ("NCHW", "NHW", (1, 2, 3, 4), None, "same letters"),
        ("NCHH", "NCHW", (1, 2, 3, 4), None, "unknown layout"),
        ("NCHW", "NC4HW8", (1, 2, 3, 4), None, "unknown layout"),
        ("NCHW", "NHWC", (2, 3, 4), None, "NCHW has 4 axes"),
        ("NC4HW4", "NCHW", (1, 2, 3, 4, 8), None, "last of length 4"),
        ("NC4HW4", "NCHW", (1, 2, 3, 4, 4), 9, "5 to 8 channels, not 9"),
        ("NC4HW4", "NCHW", (1, 2, 3, 4, 4), 4, "5 to 8 channels, not 4"),
        ("NCHW", "NHWC", (1, 2, 3, 4), 3, "holds 2 channels"),
        ("HW", "WH", (3, 4), 3, "no C axis"),
    ],
)
def test_bad_layouts(src, dst, shape, channels, message):
    with pytest.raises(lite.LiteError, match=message):
        lite.convert_layout(np.zeros(shape), src, dst, channels=channels)
