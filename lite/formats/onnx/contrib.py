"""Spells out ONNX Runtime's own operators in standard ones: here, those between int8 grids."""

from typing import Any

import numpy as np

from lite.compiler.rules import require_type
from lite.formats.onnx.fused import SPELLINGS
from lite.formats.onnx.opsets import add_as_of
from lite.operators.element_types import ElementType
from lite.operators.speller import Names, Speller
from lite.ops.checks import require

_POOLS = ("AveragePool", "GlobalAveragePool")
_ONE_INPUT = ("Sigmoid", "LeakyRelu", "Softmax", "ReduceMean", *_POOLS)
_FLOAT_OPERATORS = {
    f"QLinear{name}": name for name in (*_ONE_INPUT, "Add", "Mul", "Concat", "Where")
}
"""Each is this operator between DequantizeLinear and QuantizeLinear."""
_STANDARD_TWINS = {"NhwcMaxPool": "MaxPool"} | {
    name: name for name in ("QuantizeLinear", "DequantizeLinear", "QLinearConv")
}
"""Each is this operator, but may have its channels last."""
DOMAIN = "com.microsoft."
OPERATORS = {DOMAIN + name for name in ("QGemm", *_FLOAT_OPERATORS, *_STANDARD_TWINS)} | {
    *SPELLINGS
}


def _dequantized(s: Speller, names: Names, axis: int = 1) -> Names:
    """Each quantised input is three names: its integers, its scale and its zero point."""
    return tuple(
        s.add("DequantizeLinear", *names[first : first + 3], axis=axis)
        for first in range(0, len(names), 3)
    )


def _gemm(s: Speller, inputs: Names, attributes: dict[str, Any]) -> str:
    """C is in the units of the sums, and the result is fp32 unless it has a whole grid."""
    require(len(inputs) >= 5, "it has too few inputs")
    _, a_scale, _, _, b_scale, _, bias, scale, zero, *_ = *inputs, "", "", "", ""
    floats = _dequantized(s, inputs[:6], axis=0 if attributes.get("transB") else 1)
    if bias:
        units = s.add("Cast", bias, to=ElementType.float32)
        floats += (s.add("Mul", units, s.add("Mul", a_scale, b_scale)),)
        if "alpha" in attributes:
            attributes["beta"] = attributes["alpha"]
    [product] = s.add_node("Gemm", floats, attributes, 1)
    return s.add("QuantizeLinear", product, scale, zero) if scale and zero else product


def _between_grids(
    opset: int, s: Speller, operator: str, inputs: Names, attributes: dict[str, Any]
) -> str:
    """The result has the type of the inputs, even if it has no zero point to say so."""
    condition, inputs = (inputs[:1], inputs[1:]) if operator == "Where" else ((), inputs)
    if operator == "Concat":
        grid, operands = inputs[:2], inputs[2:]
    else:
        count = 3 if operator in _ONE_INPUT else 6
        grid, operands = inputs[count:], inputs[:count]
    require(operands and any(grid[:1]), "it has too few inputs")
    if not any(grid[1:]):
        like = operands[2] if any(operands[2:3]) else operands[0]
        grid = grid[0], s.add("CastLike", np.int64(0), like)
    if operator == "Softmax":
        attributes.setdefault("axis", -1)
        opset = attributes.pop("opset", opset)
        require_type("opset", opset, int)
    value, *_ = add_as_of(opset, s, operator, condition + _dequantized(s, operands), attributes)
    return s.add("QuantizeLinear", value, *grid)


def add_in_standard_operators(
    opset: int, s: Speller, operator: str, inputs: Names, attributes: dict[str, Any]
) -> Names:
    if operator in SPELLINGS:
        return s.spell(SPELLINGS[operator], inputs, attributes)
    require(inputs and len(s.outputs) == 1, "it must have inputs and one output")
    name = operator.removeprefix(DOMAIN)
    has_channels_last = attributes.pop("channels_last", 0) or name == "NhwcMaxPool"
    if has_channels_last:  # unlike Transpose, Einsum does not need to know the rank
        inputs = s.add("Einsum", inputs[0], equation="n...c->nc..."), *inputs[1:]
    if name in _STANDARD_TWINS:
        [result] = s.add_node(_STANDARD_TWINS[name], inputs, attributes)
    elif name == "QGemm":
        result = _gemm(s, inputs, attributes)
    else:
        result = _between_grids(opset, s, _FLOAT_OPERATORS[name], inputs, attributes)
    return (s.add("Einsum", result, equation="nc...->n...c") if has_channels_last else result,)
