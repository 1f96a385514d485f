"""Spells out the operators into which ONNX Runtime's optimiser fuses standard ones."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from lite.compiler.rules import Rule
from lite.core.graph import Tensor
from lite.operators.attention import self_attention
from lite.operators.element_types import ElementType
from lite.operators.speller import Names, Speller
from lite.ops.checks import refuse_options, require, require_rank
from lite.program.expressions import Value, cast, lazy

_SKIP_EPSILON = 1e-12
_SELF_ATTENTION = Rule(self_attention)
_ACTIVATION_PARAMETERS = {
    **dict.fromkeys(("Relu", "Sigmoid", "Tanh", "HardSwish", "Softplus", "Softsign"), ()),
    **dict.fromkeys(("LeakyRelu", "Elu", "ThresholdedRelu"), ("alpha",)),
    "HardSigmoid": ("alpha", "beta"),
    "Selu": ("alpha", "gamma"),
    "Clip": ("min", "max"),
}


def _plus(s: Speller, x: str, other: str) -> str:
    return s.add("Add", x, other) if other else x


def _times(s: Speller, x: str, factor: float) -> str:
    return x if factor == 1 else s.add("Mul", x, s.add("CastLike", np.float32(factor), x))


def _asks_for(s: Speller, output: int) -> bool:
    return any(s.outputs[output : output + 1])


def _gelu(s: Speller, x: str, bias: str = "") -> str:
    return s.add("Gelu", _plus(s, x, bias))


def _fast_gelu(s: Speller, x: str, bias: str = "") -> str:
    return s.add("Gelu", _plus(s, x, bias), approximate="tanh")


def _quick_gelu(s: Speller, x: str, *, alpha: float = 1.702) -> str:
    return s.add("Mul", x, s.add("Sigmoid", _times(s, x, alpha)))


def _simplified_norm(s: Speller, x: str, scale: str, **attributes: Any) -> str:
    refuse_options(inv_std_var=_asks_for(s, 1))
    return s.add("RMSNormalization", x, scale, **attributes)


def _skip_norm(
    s: Speller,
    x: str,
    skip: str,
    gamma: str,
    beta: str = "",
    bias: str = "",
    *,
    epsilon: float = _SKIP_EPSILON,
) -> Names:
    refuse_options(mean=_asks_for(s, 1), inv_std_var=_asks_for(s, 2))
    total = s.add("Add", _plus(s, x, bias), skip)
    return s.add("LayerNormalization", total, gamma, beta, epsilon=epsilon), "", "", total


def _skip_simplified_norm(
    s: Speller, x: str, skip: str, gamma: str, bias: str = "", *, epsilon: float = _SKIP_EPSILON
) -> Names:
    refuse_options(mean=_asks_for(s, 1), inv_std_var=_asks_for(s, 2))
    total = s.add("Add", _plus(s, x, bias), skip)
    return s.add("RMSNormalization", total, gamma, epsilon=epsilon), "", "", total


def _embed_norm(
    s: Speller,
    input_ids: str,
    segment_ids: str,
    word_embedding: str,
    position_embedding: str,
    segment_embedding: str,
    gamma: str,
    beta: str,
    mask: str = "",
    position_ids: str = "",
    *,
    epsilon: float = _SKIP_EPSILON,
    mask_index_type: int = 1,
) -> Names:
    if position_ids:
        places = s.add("Gather", position_embedding, position_ids)
    else:
        places = s.add("Slice", position_embedding, [0], s.add("Shape", input_ids, start=1))
    total = s.add("Add", s.add("Gather", word_embedding, input_ids), places)
    if segment_ids:
        total = s.add("Add", total, s.add("Gather", segment_embedding, segment_ids))
    ones = s.add("Equal", mask, np.int32(1)) if mask else s.add("Less", input_ids, input_ids)
    lengths = s.add("ReduceSum", s.add("Cast", ones, to=ElementType.int32), [1], keepdims=0)
    return s.add("LayerNormalization", total, gamma, beta, epsilon=epsilon), lengths, total


def _transposed(x: Tensor, *, batch: int, matrix: int) -> Tensor:
    """With `batch`, the first axis holds the rows."""
    if batch:
        require_rank(x, 3, "an input whose batch is transposed", or_more=True)
        x = x.move_axis(0, -2)
    return x.move_axis(-1, -2) if matrix and x.ndim > 1 else x


_TRANSPOSED = Rule(_transposed)


def _fused_matmul(
    s: Speller,
    a: str,
    b: str,
    *,
    alpha: float = 1.0,
    transA: int = 0,
    transB: int = 0,
    transBatchA: int = 0,
    transBatchB: int = 0,
) -> str:
    left, right = (
        s.add_node("Transpose", [x], {"batch": batch, "matrix": matrix}, 1, _TRANSPOSED)[0]
        if batch or matrix
        else x
        for x, batch, matrix in ((a, transBatchA, transA), (b, transBatchB, transB))
    )
    return _times(s, s.add("MatMul", left, right), alpha)


def _activated(s: Speller, x: str, name: str, parameters: Sequence[float | None]) -> str:
    if not name:
        return x
    require(name in _ACTIVATION_PARAMETERS, f"the activation {name!r} is not implemented")
    named = dict(zip(_ACTIVATION_PARAMETERS[name], parameters, strict=False))
    if name == "Clip":
        return s.add(
            name, x, *(s.add("CastLike", np.float32(limit), x) for limit in named.values())
        )
    return s.add(name, x, **{key: value for key, value in named.items() if value is not None})


def _fused_conv(
    s: Speller,
    x: str,
    weight: str,
    bias: str = "",
    addend: str = "",
    *,
    activation: str = "",
    activation_params: Sequence[float] = (),
    **attributes: Any,
) -> str:
    total = _plus(s, s.add("Conv", x, weight, bias, **attributes), addend)
    return _activated(s, total, activation, activation_params)


def _fused_gemm(
    s: Speller,
    *inputs: str,
    activation: str = "",
    activation_alpha: float | None = None,
    activation_beta: float | None = None,
    activation_gamma: float | None = None,
    **attributes: Any,
) -> str:
    second = activation_gamma if activation == "Selu" else activation_beta
    return _activated(
        s, s.add("Gemm", *inputs, **attributes), activation, [activation_alpha, second]
    )


def _integers_to_float(
    s: Speller,
    a: str,
    b: str,
    a_scale: str,
    b_scale: str,
    a_zero: str = "",
    b_zero: str = "",
    bias: str = "",
) -> str:
    sums = s.add("Cast", s.add("MatMulInteger", a, b, a_zero, b_zero), to=ElementType.float32)
    return _plus(s, s.add("Mul", sums, s.add("Mul", a_scale, b_scale)), bias)


def _dynamic_matmul(
    s: Speller, a: str, b: str, b_scale: str, b_zero: str = "", bias: str = ""
) -> str:
    levels, scale, zero = s.add_node("DynamicQuantizeLinear", [a], {}, 3)
    return _integers_to_float(s, levels, b, scale, b_scale, zero, b_zero, bias)


def _lstm_weights(levels: Tensor, scale: Tensor, zero: Tensor) -> Value:
    """They come with their gates last, and a grid for each direction or for each gate's unit."""
    require_rank(levels, 3, "each weight")
    x, scale, zero = (
        each.move_axis(1, 2) if each is levels else each[(..., *[None] * (3 - each.ndim))]
        for each in (levels, scale, zero)
    )
    return (lazy(cast(x, np.float32)) - cast(zero, np.float32)) * scale


_LSTM_WEIGHTS = Rule(_lstm_weights)


def _dynamic_lstm(s: Speller, x: str, w: str, r: str, *others: str, **attributes: Any) -> Names:
    """The weights become floats, and the activations are not rounded."""
    require(len(others) == 9, "it must have a scale and a zero point for W and for R")
    *optional, w_scale, w_zero, r_scale, r_zero = others
    weights = [
        s.add_node("DequantizeLinear", inputs, {}, 1, _LSTM_WEIGHTS)[0]
        for inputs in ((w, w_scale, w_zero), (r, r_scale, r_zero))
    ]
    return s.add_node("LSTM", (x, *weights, *optional), attributes)


def _attention(
    s: Speller, x: str, weights: str, bias: str = "", *others: str, **attributes: Any
) -> Names:
    projected = _plus(s, s.add("MatMul", x, weights), bias)
    return s.add_node("Attention", (projected, *others), attributes, rule=_SELF_ATTENTION)


def _quantized_attention(
    s: Speller,
    x: str,
    weights: str,
    bias: str,
    x_scale: str,
    weight_scale: str,
    mask_index: str = "",
    x_zero: str = "",
    weight_zero: str = "",
    past: str = "",
    **attributes: Any,
) -> Names:
    projected = _integers_to_float(s, x, weights, x_scale, weight_scale, x_zero, weight_zero, bias)
    return s.add_node("Attention", (projected, mask_index, past), attributes, rule=_SELF_ATTENTION)


_FUNCTIONS: dict[str, Callable[..., str | Names]] = {
    "Attention": _attention,
    "BiasGelu": _gelu,
    "DynamicQuantizeLSTM": _dynamic_lstm,
    "DynamicQuantizeMatMul": _dynamic_matmul,
    "EmbedLayerNormalization": _embed_norm,
    "FastGelu": _fast_gelu,
    "FusedConv": _fused_conv,
    "FusedGemm": _fused_gemm,
    "FusedMatMul": _fused_matmul,
    "Gelu": _gelu,
    "MatMulIntegerToFloat": _integers_to_float,
    "QAttention": _quantized_attention,
    "QuickGelu": _quick_gelu,
    "SkipLayerNormalization": _skip_norm,
    "SkipSimplifiedLayerNormalization": _skip_simplified_norm,
}
SPELLINGS = {f"com.microsoft.{name}": Rule(function) for name, function in _FUNCTIONS.items()} | {
    "SimplifiedLayerNormalization": Rule(
        _simplified_norm
    )  # which ONNX Runtime puts in ONNX's domain
}
