"""What the loader of .lite files must refuse, and what it must not."""

import os
import struct

import numpy as np
import pytest
from builds import installed
from exported_models import classifier, file_of
from helpers import run_program
from onnx_models import loaded

import lite
from lite.core.graph import Buffer, Step, Tensor
from lite.core.model_file import seal
from lite.model import ExportedModel

FP32 = np.dtype("f4")
INPUT, OUTPUT, ARENA = (Buffer(64) for _ in range(3))


def crafted(*steps, arena_bytes=64):
    return file_of(steps, view(INPUT), view(OUTPUT), {ARENA: (2, 0)}, arena_bytes)


def view(buffer, length=16, stride=4, offset=0):
    return Tensor(buffer, FP32, (length,), (stride,), offset)


def copy(result, source):
    return Step("copy", {"result": result, "input": source}, {})


def softmax(result, source):
    return Step("softmax", {"result": result[None, :, None], "input": source[None, :, None]}, {})


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (copy(view(INPUT), view(ARENA)), "writes an input"),
        (copy(Tensor.constant(np.zeros(16, FP32)), view(INPUT)), "writes a constant"),
        (copy(view(OUTPUT, offset=1), view(INPUT)), "leaves its buffer"),
        (copy(view(OUTPUT), view(INPUT, stride=-4, offset=56)), "leaves its buffer"),
        (copy(view(OUTPUT, 5, 1 << 62), view(INPUT, 5)), "leaves its buffer"),
        (copy(view(OUTPUT), view(INPUT, 15)), "view 'input' has length 15 on axis 0, not 16"),
        (copy(view(ARENA, 15), view(ARENA, 15, offset=4)), "view 'result' overlaps view 'input'"),
        (softmax(view(OUTPUT, 15), view(INPUT, 15, offset=2)), "not aligned"),
        (copy(view(OUTPUT, 1 << 50, 0), view(INPUT, 1 << 50, 0)), "limit of .* operations"),
        (
            Step("teleport", {"result": view(OUTPUT), "input": view(INPUT)}, {}),
            "newer lite.*'teleport'",
        ),
    ],
)
def test_steps_that_are_refused(step, message):
    with pytest.raises(lite.LiteError, match=message):
        ExportedModel(crafted(step))


def test_views_of_one_buffer_are_refused_just_if_they_share_a_byte():
    rng, verdicts = np.random.default_rng(0), []
    for _ in range(1500):
        shape = tuple(rng.integers(1, 4, 3).tolist())
        strides = (12 * shape[1] * shape[2], 12 * shape[2], 12), rng.integers(-3, 4, 3) * 12
        result, source = (
            Tensor(ARENA, FP32, shape, tuple(map(int, each)), int(rng.integers(220, 260)))
            for each in strides
        )
        memory = np.zeros(600, np.uint8)
        shares = np.shares_memory(result.within(memory), source.within(memory))
        if result.identity != source.identity:
            try:
                ExportedModel(crafted(copy(result, source), arena_bytes=600))
            except lite.LiteError as error:
                assert shares and "overlaps" in str(error)
            else:
                assert not shares
            verdicts.append(shares)
    assert 0.2 < np.mean(verdicts) < 0.8


def test_nothing_of_the_process_comes_out():
    model = ExportedModel(crafted(copy(view(OUTPUT, 8, 8), view(ARENA, 8))))
    for _ in range(5):
        y = model.run(np.ones(16, FP32))["y"]
        assert not y.any()
        y[...] = 1  # for the next result to find
        del y


@pytest.fixture
def good(tmp_path):
    loaded(classifier()).save(tmp_path / "m.lite", {"x": (1, 3, 8, 8)})
    return (tmp_path / "m.lite").read_bytes()


def test_every_truncation_and_changed_byte_is_noticed(good):
    for at in range(len(good)):
        with pytest.raises(lite.LiteError, match=r"truncated|empty"):
            ExportedModel(good[:at])
        with pytest.raises(lite.LiteError):
            ExportedModel(good[:at] + bytes([good[at] ^ 1 << at % 8]) + good[at + 1 :])


@pytest.mark.parametrize(
    ("word", "number", "message"),
    [
        (4, 72, "the constants, at 72, are not aligned"),
        (6, 0, "the count of outputs is 0, not from 1 to 4096"),
        (10, 8, "'x' has the unknown dtype 8"),
        (18, -3, "the count of metadata is -3"),
        (20, 33, "a port's rank is 33, not from 0 to 32"),
        (23, 15, "an axis's most length is 15, not from 16"),
        (27, 8, "a formula's operation is 8, not from 0 to 7"),
        (31, 1, "a shape's formula is 1, not from 0 to 0"),
        (55, 60, "view 'result' at offset 0 leaves its buffer of 60 bytes"),
        (65, 13, "view 'result' is wrong: its rank is 13, not from 0 to 12"),
    ],
)
def test_a_wrong_word_is_named(word, number, message):
    file = bytearray(crafted(copy(view(OUTPUT), view(INPUT))))
    struct.pack_into("<q", file, 8 * word, number)
    seal(file)
    with pytest.raises(lite.LiteError, match=message):
        ExportedModel(bytes(file))


def test_the_checksum_is_xxh64():
    """The value is from libxxhash 0.8.1."""
    file = bytearray(range(256))
    seal(file)
    assert struct.unpack_from("<8s3Q", file) == (b"\x89LITE\r\n\x1a", 2, 256, 0x9B060CCFF0764591)


def test_damaged_files_under_a_memory_cap(good, tmp_path):
    def with_word(at, number):
        return good[: 8 * at] + struct.pack("<Q", number) + good[8 * at + 8 :]

    path, step = tmp_path / "m.lite", copy(view(OUTPUT), view(INPUT))
    capped = ["sh", "-c", 'ulimit -v 100000; exec "$@"', "sh", installed() / "bin/lite_run"]
    for data, size, message in [
        (good[:-64], None, "it is truncated"),
        (good + b"\n", None, "it is too long"),
        (with_word(20, 12345), None, "it is corrupt"),
        (good.replace(b"\r\n", b"\n"), None, "not a .lite file"),
        (with_word(1, 3), None, "format version 3"),
        (with_word(2, 1 << 40), None, "it is truncated"),
        (with_word(2, 1 << 33), 1 << 33, "more than the limit of 4096 MiB"),
        (with_word(2, 1 << 30), 1 << 30, "no memory for its 1073741824 bytes"),
        (crafted(step, arena_bytes=1 << 40), None, "more than the limit of 4096 MiB"),
        (crafted(step, arena_bytes=1 << 30), None, "no memory for an arena of 1073741824 bytes"),
    ]:
        path.write_bytes(data)
        os.truncate(path, size or len(data))
        run_program(*capped, f"--model={path}").assert_refused(message)
        if "no memory" not in message:
            with pytest.raises(lite.LiteError, match=message):
                lite.load(path)
    path.write_bytes(crafted(step, arena_bytes=3 << 20))
    run_program(*capped, f"--model={path}", "--memory_mib=2").assert_refused("limit of 2 MiB")
