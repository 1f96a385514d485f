import json
import re
import warnings
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx.backend.test.loader import load_model_tests
from onnx_models import node, one_node

import lite

REFUSALS = json.loads((Path(__file__).parent / "data" / "onnx_refusals.json").read_text())
"""The names of the cases that lite refuses, by words of its message."""
ROUNDED_ZEROS = {"test_dft_inverse", "test_dft_inverse_opset19"}
"""Where the exact result is 0, these expect the 1.9e-7 that NumPy's float32 FFT leaves."""
RANDOM = re.compile(r"test_(bernoulli.*|training_dropout(_default)?(_mask)?)")
"""These hold one draw of NumPy's generator, so only their shapes and dtypes bind."""
HALF_TOLERANCES = {"float16": 2**-9, "bfloat16": 2**-6}
"""Two last places: ONNX's reference rounds after every node, and lite only at the end."""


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
    if case.name in ROUNDED_ZEROS:
        expected = np.where(abs(expected) < 1e-6, 0, expected)
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    if RANDOM.fullmatch(case.name):
        return
    if expected.dtype.kind in "biuO":
        assert np.array_equal(actual, expected)
    else:
        rtol = max(case.rtol, HALF_TOLERANCES.get(expected.dtype.name, 0))
        np.testing.assert_allclose(actual.astype("c16"), expected.astype("c16"), rtol, case.atol)


def check_case(case):
    prepared = lite.onnx_backend.prepare(case.model)
    for inputs, expected in case.data_sets:
        assert_conforms(prepared.run(list(map(as_value, inputs))), expected, case)


def test_each_node_case_passes_or_is_a_listed_refusal():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the cases overflow on purpose
        cases = load_model_tests(kind="node")
    causes = {name: cause for cause, names in REFUSALS.items() for name in names}
    surprises = {}
    for case in cases:
        cause = causes.get(case.name.removeprefix("test_"))
        try:
            check_case(case)
        except (AssertionError, lite.LiteError) as error:
            if not (cause and isinstance(error, lite.LiteError) and cause in str(error)):
                surprises[case.name] = error
        else:
            if cause:
                surprises[case.name] = "it passes, and is listed as refused"
    assert cases
    assert not surprises


def test_the_interface():
    backend, x = lite.onnx_backend, np.float32([-1, 2])
    assert backend.run_model(one_node("Relu", x), x).y.tolist() == [0, 2]
    assert backend.run_node(node("Add", "a a"), [x, x])[0].tolist() == [-2, 4]
    assert not backend.is_compatible(one_node("StringSplit", x))
    with pytest.raises(lite.LiteError, match="runs on the CPU"):
        backend.prepare(one_node("Relu", x), "CUDA")
