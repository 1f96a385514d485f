"""Rounds a layer's weights to int8, with a scale for each output, and its bias to int32."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from lite.quantization.calibration import Statistics
from lite.quantization.placement import Layer

_LARGEST_WEIGHT = 127
"""Without -128, plain NEON can add two products in 16 bits."""
_LARGEST_BIAS = 2**30
"""It leaves half of an int32 for the sums."""
_CHUNK_SIZE = 1 << 18
"""Weights are rounded this many at a time, so that no copy of a large layer is made."""


class QuantizedLayer(NamedTuple):
    layer: Layer
    weights: np.ndarray
    scales: np.ndarray
    bias: np.ndarray | None
    bias_scales: np.ndarray


def quantized_layer(
    layer: Layer, constants: Mapping[str, np.ndarray], statistics: Statistics
) -> QuantizedLayer:
    """The bias makes up for the mean effect of the rounding, if the operator can have one."""
    node, axis = layer.node, layer.output_axis
    weights, *given = (constants[name] for name in node.input[1:] if name)
    integers = np.empty(weights.shape, np.int8)
    rows, levels = (np.moveaxis(x.reshape(*x.shape[:2], -1), axis, 0) for x in (weights, integers))
    bias = sum((each.ravel() for each in given), np.zeros(len(rows)))
    input_scale = statistics.grids[node.input[0]].scale
    peaks = np.maximum(rows.max((1, 2)), -rows.min((1, 2)))
    scales = np.maximum(peaks / _LARGEST_WEIGHT, abs(bias) / input_scale / _LARGEST_BIAS)
    scales = np.maximum(scales, 1e-30 / min(float(input_scale), 1)).astype(np.float32)
    group_means = statistics.input_means[node.name].reshape(-1, rows.shape[1])
    groups = np.arange(len(rows)) // (len(rows) // len(group_means))
    count = max(_CHUNK_SIZE // rows[0].size, 1)
    for chunk in (slice(start, start + count) for start in range(0, len(rows), count)):
        steps = scales[chunk, None, None]
        levels[chunk] = np.rint(rows[chunk] / steps)
        errors = (rows[chunk] - levels[chunk] * steps).sum(2)
        bias[chunk] += (errors * group_means[groups[chunk]]).sum(1)
    units = input_scale * scales
    whole_bias = None if node.op_type == "MatMul" else np.rint(bias / units).astype(np.int32)
    return QuantizedLayer(layer, integers, scales, whole_bias, units)


def quantized_rows(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An embedding's integers, and a column with the scale of each row."""
    peaks = np.maximum(table.max(1, keepdims=True), -table.min(1, keepdims=True))
    scales = np.maximum(peaks / _LARGEST_WEIGHT, 1e-30).astype(np.float32)
    integers, count = np.empty(table.shape, np.int8), max(_CHUNK_SIZE // table.shape[1], 1)
    for chunk in (slice(start, start + count) for start in range(0, len(table), count)):
        integers[chunk] = np.rint(table[chunk] / scales[chunk])
    return integers, scales
