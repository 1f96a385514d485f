"""What --input and its fellow flags feed a model."""

from pathlib import Path

import numpy as np
import pytest
from helpers import PHOTO
from onnx_models import model, node, saved
from PIL import Image

with Image.open(PHOTO) as _photo:
    SMALL = _photo.convert("RGB").resize((24, 16))
RGB, GREY = np.asarray(SMALL), np.asarray(SMALL.convert("L"))
ANY_PHOTO = {"x": ["n", 3, "h", "w"]}
PAIR = {"a:0": (np.float32, ["n", 2]), "a": (np.int32, ["n", 2])}


@pytest.fixture
def fed(cli, tmp_path, monkeypatch):
    """Runs a model that returns its inputs."""
    monkeypatch.chdir(tmp_path)
    SMALL.save("photo.png")
    np.save("floats.npy", [[0.5, 1.5]])
    np.save("at 12:00.npy", [[7, 8]])

    def run(inputs, *flags, refusal=None):
        nodes = [node("Identity", [name], [f"{name} again"]) for name in inputs]
        saved(model(nodes, inputs, [each.output[0] for each in nodes]), tmp_path / "echo.onnx")
        ran = cli("run", "echo.onnx", "--output_dir=out", *flags)
        if refusal:
            return ran.assert_refused(refusal)
        assert ran.status == 0, ran.err
        arrays = [np.load(f"out/output_{number}.npy") for number in range(len(inputs))]
        return arrays if len(arrays) > 1 else arrays[0]

    return run


def test_a_photo_is_swapped_and_then_normalised(fed):
    flags = ["--swap_rb", "--scale=0.5", "--mean=1,2,3", "--std=2,4,8"]
    expected = (RGB[..., ::-1] * 0.5 - [1, 2, 3]) / [2, 4, 8]
    actual = fed(ANY_PHOTO, "--input=photo.png", *flags)
    np.testing.assert_allclose(actual, expected.transpose(2, 0, 1)[None], atol=1e-5)


@pytest.mark.parametrize(
    ("form", "expected"),
    [
        (["n", "h", "w", 3], RGB[None]),
        ([3, 16, 24], RGB.transpose(2, 0, 1)),
        ([1, 1, "h", "w"], GREY[None, None]),
        ([1, 16, 24, 1], GREY[None, ..., None]),
        (["n", 16, 24], GREY[None]),
        ([2, 16, 24, 3], np.stack([RGB, RGB])),
        ((np.uint8, [1, "h", "w", 3]), RGB[None]),
        ((np.float16, [1, "h", "w", 3]), RGB[None]),
    ],
)
def test_a_photo_takes_the_layout_and_dtype_of_the_input(fed, form, expected):
    assert np.array_equal(fed({"x": form}, "--input=photo.png", "--scale=1"), expected)


def _turned(path):
    exif = Image.Exif()
    exif[0x0112] = 6  # to be turned clockwise
    SMALL.transpose(Image.Transpose.ROTATE_90).save(path, exif=exif)


@pytest.mark.parametrize(
    ("file", "save", "expected"),
    [
        ("turned.png", _turned, RGB),
        ("alpha.png", SMALL.convert("RGBA").save, RGB),
        ("print.tiff", SMALL.convert("CMYK").save, RGB),
        ("palette.png", SMALL.quantize().save, np.asarray(SMALL.quantize().convert("RGB"))),
        ("grey.png", SMALL.convert("L").save, GREY[..., None]),
        ("deep.png", Image.fromarray(GREY.astype("u2") * 257).save, GREY[..., None]),
    ],
)
def test_photos_as_users_save_them(fed, file, save, expected):
    save(file)
    actual = fed({"x": [1, "h", "w", 3]}, f"--input={file}", "--scale=1")
    assert np.array_equal(actual[0], np.broadcast_to(expected, RGB.shape))


def test_the_size_of_a_photo(fed):
    assert fed(ANY_PHOTO, "--input=photo.png", "--resize=5,7").shape == (1, 3, 5, 7)
    assert fed(ANY_PHOTO, "--input=photo.png", "--input_shape=1,3,9,4").shape == (1, 3, 9, 4)
    assert fed({"x": [1, 3, 8, "w"]}, "--input=photo.png").shape == (1, 3, 8, 12)
    flags = ["--input=photo.png", "--scale=1"]
    assert np.array_equal(fed({"x": [16, 16, 3]}, *flags, "--fit=crop"), RGB[:, 4:20])
    boxed = fed({"x": [24, 24, 3]}, *flags, "--fit=letterbox")
    assert np.array_equal(boxed, np.pad(RGB, [(4, 4), (0, 0), (0, 0)]))


@pytest.mark.parametrize(
    "flags",
    [
        ["--input=floats.npy", "--input=at 12:00.npy"],
        ["--input=a:at 12:00.npy", "--input=a:0:floats.npy"],
        ["--input=at 12:00.npy", "--input=a:0:floats.npy"],
        ["--input=named.npz"],
        ["--input=ordered.npz"],
        ["--input=a:named.npz", "--input=floats.npy"],
        ["--input=floats.npy", "--constant=a:[[7,8]]"],
    ],
)
def test_arrays_find_their_inputs(fed, flags):
    np.savez_compressed("named.npz", **{"a": [[7, 8]], "a:0": [[0.5, 1.5]]})
    np.savez("ordered.npz", [[0.5, 1.5]], [[7, 8]])
    floats, integers = fed(PAIR, *flags)
    assert (floats.tolist(), floats.dtype) == ([[0.5, 1.5]], np.float32)
    assert (integers.tolist(), integers.dtype) == ([[7, 8]], np.int32)


def test_random_feeds(fed):
    assert [x.shape for x in fed(PAIR)] == [(1, 2), (1, 2)]
    floats, integers = fed(PAIR, "--input_shape=50x2", "--input_shape=a:40,2")
    assert (floats.shape, len(np.unique(floats))) == ((50, 2), 100)
    assert (integers.shape, np.unique(integers).tolist()) == ((40, 2), [0, 1])


@pytest.mark.parametrize(
    ("inputs", "flags", "message"),
    [
        (PAIR, "--input=floats.npy", "no value was fed for 'a'"),
        (PAIR, "--input=floats.npy --input=floats.npy", "must have dtype int32, not float64"),
        (PAIR, "--input=floats.npy --input=huge.npy", "must have dtype int32, not int64"),
        (PAIR, "--input=b:floats.npy", "has no input 'b'"),
        (PAIR, "--input=a:floats.npy --input=a:floats.npy", "gives 'a' twice"),
        (PAIR, "--input=a:photo.png", "takes no photo"),
        (PAIR, "--input=cut.npz", "cannot read cut.npz as a .npz file"),
        (PAIR, "--input=pickled.npz", "cannot read pickled.npz"),
        (PAIR, "--input=missing.npy", "No such file"),
        (PAIR, "--input_shape=1,-2", "'-2' is not like 224"),
        (PAIR, "--input_shape=1,2 --input_shape=2,2", "one shape for each input"),
        (PAIR, "--input_shape=99999999999,2", "past the limit"),
        (PAIR, "--input=floats.npy --input_shape=3,2", "but --input [1, 2]"),
        (PAIR, "--constant=a:seven", "is not a number"),
        ({"x": [1, 9, 9, 9]}, "--input=photo.png", "is not that of a photo"),
        ({"x": [1, 1, 9, 9]}, "--input=photo.png --mean=1,2,3", "is grey"),
        ({"x": [1, 1, 9, 9]}, "--input=photo.png --swap_rb", "swap_rb has no effect"),
        ({"x": (np.uint8, [9, 9, 3])}, "--input=photo.png --scale=2", "no scale"),
        (ANY_PHOTO, "--input=photo.png --fit=crop", "fit has no effect"),
        (ANY_PHOTO, "--input=photo.png --input=photo.png", "more arrays than"),
        (ANY_PHOTO, "--input=photo.png --resize=0,4", "a positive height and width"),
        (ANY_PHOTO, "--input=photo.png --resize=99999,99999", "past the limit"),
        (ANY_PHOTO, "--input=echo.onnx", "neither a photo nor"),
    ],
)
def test_bad_feeds_are_refused(fed, inputs, flags, message):
    np.save("huge.npy", [[1 << 40, 0]])
    np.savez("pickled.npz", a=np.array([None]))
    Path("cut.npz").write_bytes(Path("pickled.npz").read_bytes()[:60])
    fed(inputs, *flags.split(), refusal=message)
