"""Rounds a layer's weights to int8, with a scale for each output, and its bias to int32."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from lite.ops.quantized import Grid
from lite.quantization.calibration import Statistics
from lite.quantization.placement import Layer

_LARGEST_WEIGHT = 127
"""Without -128, plain NEON can add two products in 16 bits."""
_LARGEST_BIAS = 2**30
"""It leaves half of an int32 for the sums."""


class QuantizedLayer(NamedTuple):
    layer: Layer
    weights: np.ndarray
    scales: np.ndarray
    bias: np.ndarray | None
    bias_scales: np.ndarray

    @property
    def float_weights(self) -> np.ndarray:
        axis = self.layer.output_axis
        return np.moveaxis(np.moveaxis(self.weights, axis, -1) * self.scales, -1, axis)


def rounded_to(x: np.ndarray, grid: Grid) -> np.ndarray:
    """What is left of x after QuantizeLinear and DequantizeLinear."""
    zero = int(grid.zero)
    return np.asarray(np.clip(np.rint(x / grid.scale), -128 - zero, 127 - zero) * grid.scale)


def _mean_shift(errors: np.ndarray, input_means: np.ndarray) -> np.ndarray:
    """What weights of [outputs, inputs of a group, taps] make of the average input."""
    means = input_means.reshape(-1, errors.shape[1])
    by_group = errors.sum(2).reshape(len(means), -1, errors.shape[1])
    return np.asarray(np.einsum("goi,gi->go", by_group, means)).ravel()


def quantized_layer(
    layer: Layer, constants: Mapping[str, np.ndarray], statistics: Statistics
) -> QuantizedLayer:
    """The bias makes up for the mean effect of the rounding, if the operator can have one."""
    node, axis = layer.node, layer.output_axis
    weights, *given = (constants[name] for name in node.input[1:] if name)
    by_output = np.moveaxis(weights, axis, 0)
    rows = by_output.reshape(*by_output.shape[:2], -1)
    bias = sum((each.ravel() for each in given), np.zeros(len(rows)))
    input_scale = statistics.grids[node.input[0]].scale
    scales = np.maximum(
        abs(rows).max((1, 2)) / _LARGEST_WEIGHT, abs(bias) / input_scale / _LARGEST_BIAS
    )
    scales = np.maximum(scales, 1e-30 / min(float(input_scale), 1)).astype(np.float32)
    levels = np.rint(rows / scales[:, None, None])
    bias += _mean_shift(rows - levels * scales[:, None, None], statistics.input_means[node.name])
    return QuantizedLayer(
        layer,
        np.moveaxis(levels.astype(np.int8).reshape(by_output.shape), 0, axis),
        scales,
        None if node.op_type == "MatMul" else np.rint(bias / (input_scale * scales)).astype("i4"),
        input_scale * scales,
    )
