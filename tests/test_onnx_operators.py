"""Single ONNX nodes, against ONNX Runtime and against values worked out from the standard."""

import itertools
import pickle

import numpy as np
import pytest
from onnx_cases import MAKERS, random_case
from onnx_models import loaded, model, node, one_node, run, run_oracle

import lite

SEEDS = 40
CROP = {"coordinate_transformation_mode": "tf_crop_and_resize"}


def line(*values):
    return np.float32(values).reshape(1, 1, -1)


def result_of(operator, x, *constants, **settings):
    return run(one_node(operator, x, *constants, **settings), {"x": x})[0].ravel().tolist()


@pytest.mark.parametrize("operator", MAKERS)
def test_random_nodes_match_onnx_runtime(operator):
    for seed in range(SEEDS):
        proto, feeds = random_case(operator, seed)
        for actual, expected in zip(run(proto, feeds), run_oracle(proto, feeds), strict=True):
            text = f"seed {seed}: {proto.graph.node[0]}"
            assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype), text
            np.testing.assert_allclose(actual, expected, 1e-3, 2e-4, err_msg=text)


@pytest.mark.parametrize(("opset", "share"), [(7, 0.25), (11, 0.25), (13, 0.5), (23, 0.5)])
def test_softmax_flattens_before_opset_13(opset, share):
    assert result_of("Softmax", np.zeros((1, 2, 2), "f4"), axis=1, opset=opset) == [share] * 4


def test_a_mean_does_not_count_what_ceil_mode_adds():
    window = {"kernel_shape": [2], "strides": [2], "ceil_mode": 1, "count_include_pad": 1}
    assert result_of("AveragePool", line(1, 2, 3, 4, 5), **window) == [1.5, 3.5, 5]


@pytest.mark.parametrize(
    ("side", "expected"), [("SAME_UPPER", [3, 5, 7, 4]), ("SAME_LOWER", [1, 3, 5, 7])]
)
def test_the_odd_cell_of_same_padding(side, expected):
    assert result_of("Conv", line(1, 2, 3, 4), line(1, 1), auto_pad=side) == expected


@pytest.mark.parametrize("opset", range(10, 24))
@pytest.mark.parametrize("operator", ["MaxPool", "AveragePool"])
def test_no_window_starts_past_the_input(operator, opset):
    window = {"kernel_shape": [1], "strides": [2], "ceil_mode": 1}
    assert result_of(operator, line(1, 2, 3, 4), opset=opset, **window) == [1, 3]


@pytest.mark.parametrize(
    ("operator", "expected"),
    [("MaxPool", [2, 4, 5]), ("AveragePool", [1.5, 3.5, 5]), ("LpPool", [5**0.5, 5, 5])],
)
def test_ceil_mode_adds_a_window_to_valid_padding(operator, expected):
    window = {"kernel_shape": [2], "strides": [2], "auto_pad": "VALID", "ceil_mode": 1}
    assert result_of(operator, line(1, 2, 3, 4, 5), opset=19, **window) == pytest.approx(expected)


@pytest.mark.parametrize("side", ["SAME_UPPER", "SAME_LOWER"])
def test_padding_is_never_negative(side):
    x, window = line(*range(1, 9)), {"strides": [4], "auto_pad": side}
    assert result_of("Conv", x, line(1), **window) == [1, 5]
    for operator, ceil_mode in itertools.product(("MaxPool", "AveragePool"), (0, 1)):
        assert result_of(operator, x, kernel_shape=[1], ceil_mode=ceil_mode, **window) == [1, 5]


def test_batch_normalization_takes_a_vector_for_one_channel():
    x, statistics = np.float32([1, 3, 7]), np.float32([[2], [10], [3], [4]])
    [y] = run(one_node("BatchNormalization", x, *statistics, epsilon=0.0), {"x": x})
    assert y.tolist() == [8, 10, 14]


@pytest.mark.parametrize(
    ("pool", "expected"), [("MaxPool", [0, -1, 0]), ("AveragePool", [-1, -2, -5 / 3])]
)
def test_zeros_from_a_pad_count_in_a_pool(pool, expected):
    x, nodes = line(-1, -2, -3), [node("Pad", "x pads", "p"), node(pool, "p", kernel_shape=[3])]
    proto = model(nodes, {"x": x}, "y", {"pads": [0, 0, 1, 0, 0, 1]})
    assert run(proto, {"x": x})[0].ravel().tolist() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("operator", "others", "attributes", "message"),
    [
        ("Compress", [[False, False, True]], {"axis": 0}, "index 2 is out of range"),
        ("GatherND", [0], {"batch_dims": -1}, "batch_dims must not be negative"),
        ("Reshape", [[2, 1, 1, 0]], {}, "stands for an axis"),
        ("SplitToSequence", [[[1]]], {}, "a number or a vector"),
        ("DFT", [np.float32(2)], {}, "an integer dtype"),
        ("Resize", [np.float32([0, 0, 0, 1, 1, np.inf]), None, [1, 1, 4]], CROP, "must be finite"),
    ],
)
def test_malformed_nodes_are_refused(operator, others, attributes, message):
    with pytest.raises(lite.LiteError, match=message):
        result_of(operator, line(1, 2), *others, **attributes)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.int8])
def test_tensor_scatter_wraps_only_if_circular(dtype):
    cache, update = np.zeros((2, 3, 1), dtype), np.arange(1, 5, dtype=dtype).reshape(2, 2, 1)
    settings = {"opset": 24, "mode": "circular"}
    assert result_of("TensorScatter", cache, update, [2, 1], **settings) == [2, 0, 1, 0, 3, 4]
    assert result_of("TensorScatter", cache, update, [0, 1], opset=24) == [1, 2, 0, 0, 3, 4]
    with pytest.raises(lite.LiteError, match="index 3 is out of"):
        result_of("TensorScatter", cache, update, [2, 1], opset=24)


def test_a_model_pickles_before_and_after_it_runs():
    x = line(1, 2, 3)
    net = loaded(one_node("Conv", x, line(1, -2)))
    for _ in range(2):
        assert pickle.loads(pickle.dumps(net)).run(x)["y"].ravel().tolist() == [-3, -4]
        net.run(x)
