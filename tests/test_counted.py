"""What follows a NonMaxSuppression, in Python and through a .lite file, against ONNX Runtime."""

import numpy as np
import onnx_models as om
import pytest
from helpers import assert_same_bits
from onnx import TensorProto
from onnx_models import node

import lite

N, CLASSES = 30, 2
INPUTS = {"boxes": (1, N, 4), "scores": (1, CLASSES, N), "bar": (1,)}
CONSTANTS = {
    **{f"_{n}": np.int64(n) for n in (0, 1, 2, N)},
    **{f"[{n}]": [n] for n in (-2, -1, 0, 1, 2, 3, 4, 5)},
    "[0,2]": [0, 2],
    "[-1,1]": [-1, 1],
    "[-1,4]": [-1, 4],
    "[0,-1]": [0, -1],
    "[1,-1,2,2]": [1, -1, 2, 2],
    "huge": [2**63 - 1],
    "iou": np.float32([0.3]),
    "gains": np.float32([2, 4, 8, 16]),
}
HEAD = [
    node("NonMaxSuppression", "boxes scores huge iou bar", "selected"),
    node("Gather", "selected _2", "kept", axis=1),
    node("Gather", "selected _1", "labels", axis=1),
    node("Squeeze", "boxes [0]", "all"),
    node("Gather", "all kept", "found"),
]

EXPORTED = {
    "indices": [node("Identity", "selected")],
    "torchvision": [
        node("Gather", "selected [2]", "column", axis=1),
        node("Squeeze", "column [1]", "keep"),
        node("Slice", "keep [0] [5]", "best"),
        node("Gather", "all best"),
    ],
    "tensorflow": [
        node("Slice", "selected [2] [3] [1]", "column"),
        node("Reshape", "column [-1]", "keep"),
        node("Cast", "keep", "narrow", to=TensorProto.INT32),
        node("Gather", "all narrow"),
    ],
    "table": [
        node("Gather", "selected [0,2]", "pairs", axis=1),
        node("GatherND", "boxes pairs", "corners"),
        node("Mul", "corners gains", "scaled"),
        node("GatherND", "scores selected", "score"),
        node("Unsqueeze", "score [-1]", "column"),
        node("Cast", "labels", "floats", to=TensorProto.FLOAT),
        node("Reshape", "floats [-1,1]", "label"),
        node("Concat", "scaled column label", "rows", axis=1),
        node("Unsqueeze", "rows [0]"),
    ],
    "torch indexing": [
        node("Mul", f"labels _{N}", "start"),
        node("Add", "start kept", "flat"),
        node("Flatten", "scores", "column", axis=3),
        node("Gather", "column flat", "picked"),
        node("Shape", "flat", "length"),
        node("Concat", "length [1] [-1]", "shape", axis=0),
        node("Reshape", "picked shape", "deep"),
        node("Flatten", "deep"),
    ],
    "batch axis": [node("Gather", "boxes kept", axis=1)],
    "batch axis removed": [
        node("Gather", "boxes kept", "wide", axis=1),
        node("Squeeze", "wide [0]"),
    ],
    "equal slices": [
        node("Slice", "found [0] [4]", "a"),
        node("Slice", "found [0] [4]", "b"),
        node("Concat", "a b", axis=-1),
    ],
    "other axes": [
        node("Reshape", "found [1,-1,2,2]", "pairs"),
        node("Transpose", "pairs", "turned", perm=[2, 0, 3, 1]),
        node("ReduceMax", "turned", "most", axes=[0, 2], keepdims=0),
        node("Transpose", "most", "column"),
        node("TopK", "column [1]", "y places"),
    ],
    "shape": [node("Shape", "found")],
    "no rows": [node("Slice", "found [0] [0]")],
}
MIXING = {
    "sum": [node("ReduceSum", "selected [0]")],
    "last": [node("Slice", "found [-2] huge")],
    "all but last": [node("Slice", "found [0] [-1]")],
    "stack": [node("Concat", "found all", axis=0)],
    "flat": [node("Reshape", "found [-1]")],
    "unequal slices": [
        node("Slice", "found [0] [1]", "first"),
        node("Sub", "found first"),
    ],
    "pairs": [node("Unsqueeze", "kept [1]", "column"), node("Sub", "column kept")],
    "columns": [node("Transpose", "found")],
}


def feeds_that_select(count):
    rng = np.random.default_rng(5)
    scores = rng.permutation(CLASSES * N).reshape(INPUTS["scores"]).astype("f4")
    boxes = rng.random(INPUTS["boxes"], "f4")
    return {"boxes": boxes, "scores": scores, "bar": np.float32([CLASSES * N - 0.5 - count])}


def assert_like_oracle(model, proto, counts=(0, 1, 3, 60)):
    for feeds in map(feeds_that_select, counts):
        actual = model.run(feeds)["y"]
        assert actual.flags.c_contiguous
        assert_same_bits(actual, om.run_oracle(proto, feeds)[0])


def detector(tail):
    return om.model(HEAD + tail, INPUTS, "y", CONSTANTS)


@pytest.mark.parametrize("name", EXPORTED)
def test_usual_tails_export(name, tmp_path):
    proto = detector(EXPORTED[name])
    counts = (1, 3, 60) if name == "torch indexing" else (0, 1, 3, 60)  # -1 beside 0 is ambiguous
    assert_like_oracle(model := om.loaded(proto), proto, counts)
    model.save(tmp_path / "m.lite")
    assert_like_oracle(lite.load(tmp_path / "m.lite"), proto, counts)


@pytest.mark.parametrize("name", MIXING)
def test_tails_that_mix_rows_export(name, tmp_path):
    proto = detector(MIXING[name])
    assert_like_oracle(model := om.loaded(proto), proto)
    model.save(tmp_path / "m.lite")
    assert_like_oracle(lite.load(tmp_path / "m.lite"), proto)


def test_an_output_whose_rank_depends_on_the_count_runs_but_does_not_export(tmp_path):
    proto = detector([node("Squeeze", "kept")])
    assert_like_oracle(model := om.loaded(proto), proto)
    with pytest.raises(lite.LiteError, match="'y' has one rank or dtype on one path"):
        model.save(tmp_path / "m.lite")


def test_unused_rows_index_nothing():
    """Only class 1 is selected, and class 0 would be out of range."""
    tail = [
        node("Sub", "labels _1", "less"),
        node("Mul", "less far", "index"),
        node("Gather", "gains index"),
    ]
    feeds = feeds_that_select(60)
    feeds["scores"][0, 0] = -1
    proto = om.model(HEAD + tail, INPUTS, "y", CONSTANTS | {"far": [99]})
    assert_same_bits(om.run(proto, feeds)[0], om.run_oracle(proto, feeds)[0])


def test_a_fed_threshold_is_checked():
    proto = om.model([node("NonMaxSuppression", "boxes scores huge bar")], INPUTS, "y", CONSTANTS)
    with pytest.raises(lite.LiteError, match="iou_threshold must be from 0 to 1, not 56.5"):
        om.run(proto, feeds_that_select(3))


def test_a_file_says_which_length_varies(tmp_path):
    om.loaded(detector(EXPORTED["batch axis"])).save(tmp_path / "m.lite")
    assert lite.load(tmp_path / "m.lite").outputs[0].shape == (1, None, 4)
