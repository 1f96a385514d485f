import warnings

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx.backend.test.loader import load_model_tests
from onnx_models import node, one_node

import lite

FEWEST_PASSES = 2000
CONTROL_FLOW = ("test_if", "test_loop", "test_scan", "test_sequence", "test_lstm", "test_gru")


def as_value(x):
    return numpy_helper.to_array(x) if isinstance(x, onnx.TensorProto) else x


def assert_conforms(actual, expected, case):
    if isinstance(expected, list | tuple):
        for pair in zip(actual, expected, strict=True):
            assert_conforms(*pair, case)
        return
    if expected is None:
        assert actual is None
        return
    expected = np.asarray(as_value(expected))
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    if expected.dtype.kind in "biuO":
        assert np.array_equal(actual, expected)
    else:
        rtol = max(case.rtol, 2**-6) if expected.dtype.name == "bfloat16" else case.rtol
        np.testing.assert_allclose(actual.astype("c16"), expected.astype("c16"), rtol, case.atol)


def test_each_node_case_passes_or_is_refused():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the cases overflow on purpose
        cases = load_model_tests(kind="node")
    passed, refused, wrong = [], [], {}
    for case in cases:
        try:
            prepared = lite.onnx_backend.prepare(case.model)
            for inputs, expected in case.data_sets:
                assert_conforms(prepared.run(list(map(as_value, inputs))), expected, case)
            passed.append(case.name)
        except lite.LiteError:
            refused.append(case.name)
        except AssertionError as error:
            wrong[case.name] = error
    print(f"{len(passed)} of {len(cases)} cases pass")
    assert not wrong
    assert len(passed) >= FEWEST_PASSES
    assert not [name for name in refused if name.startswith(CONTROL_FLOW)]


def test_the_interface():
    backend, x = lite.onnx_backend, np.float32([-1, 2])
    assert backend.run_model(one_node("Relu", x), x).y.tolist() == [0, 2]
    assert backend.run_node(node("Add", "a a"), [x, x])[0].tolist() == [-2, 4]
    assert not backend.is_compatible(one_node("Bernoulli", x))
    with pytest.raises(lite.LiteError, match="runs on the CPU"):
        backend.prepare(one_node("Relu", x), "CUDA")
