"""The reference cases: libnd4j's published values (Apache-2.0) and computed ones."""

import json
import math
from pathlib import Path

import numpy as np
import pytest

from lite import ops

CASES = json.loads((Path(__file__).parent / "data" / "operator_cases.json").read_text())
RUNS = [
    pytest.param(case, dtype, id=f"{case['name']}-{dtype}")
    for case in CASES
    for dtype in dict.fromkeys([*case["dtypes"], "float32"])
]


def build(tensor, case, dtype, order=None):
    shape, own = tensor["shape"], tensor.get("dtype", dtype)
    if "arange" in tensor:
        values = tensor["arange"][0] + tensor["arange"][1] * np.arange(math.prod(shape))
    else:
        values = tensor.get("values", np.full(math.prod(shape), tensor.get("fill", 0)))
    own = own if dtype in case["dtypes"] else dtype
    return np.array(np.reshape(values, shape), own, order=order or tensor.get("order", "C"))


def listed(results):
    return list(results) if isinstance(results, list | tuple) else [results]


def arguments(case, dtype, order=None):
    attributes = dict(case.get("attrs", {}))
    if case["op"] == "fill":
        attributes["value"] = np.dtype(dtype).type(attributes["value"])
    return [build(tensor, case, dtype, order) for tensor in case["inputs"]], attributes


def check(case, dtype, results):
    if "expected_shapes" in case:
        assert [list(result.shape) for result in results] == case["expected_shapes"]
        return
    slack = 0 if dtype in case["dtypes"] else 1e-6  # exact in float64 is not exact in float32
    for result, tensor in zip(results, case["expected"], strict=True):
        expected = build(tensor, case, dtype)
        assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
        np.testing.assert_allclose(result, expected, case["rtol"] + slack, case["atol"] + slack)


def test_all_cases_are_here():
    assert (len(CASES), len({case["op"] for case in CASES})) == (118, 26)


@pytest.mark.parametrize(("case", "dtype"), RUNS)
def test_case(case, dtype, isa_context):
    operator = getattr(ops, case["op"])
    for order in (None, "C", "F"):
        inputs, attributes = arguments(case, dtype, order)
        results = operator(*inputs, **attributes, ctx=isa_context)
        check(case, dtype, listed(results))
        assert all(result.flags.c_contiguous for result in listed(results))
        for out_order in "CF":
            outs = [
                np.full(result.shape, 77, result.dtype, out_order) for result in listed(results)
            ]
            out = outs if isinstance(results, list | tuple) else outs[0]
            assert operator(*inputs, **attributes, out=out, ctx=isa_context) is out
            check(case, dtype, outs)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_float32_needs_no_host_step(case):
    inputs, attributes = arguments(case | {"dtypes": []}, "float32")
    compiled, _ = getattr(ops, case["op"]).compile(*inputs, **attributes)
    assert compiled.program.host_steps == (["firas_sparse"] if case["op"] == "firas_sparse" else [])
