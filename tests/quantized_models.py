"""QDQ models for the tests of int8."""

import numpy as np
from exported_models import weights
from onnx_models import model, node


class Builder:
    """Every value that `add` returns has been quantised and dequantised."""

    def __init__(self, dtype):
        self.nodes, self.constants, self.dtype = [], {}, np.dtype(dtype)

    def constant(self, value):
        self.constants[name := f"c{len(self.constants)}"] = value
        return name

    def plain(self, operator, *inputs, **attributes):
        names = [x if isinstance(x, str) else self.constant(x) for x in inputs]
        self.nodes.append(node(operator, names, result := f"t{len(self.nodes)}", **attributes))
        return result

    def grid(self, scale, level):
        return np.float32(scale), self.dtype.type(np.iinfo(self.dtype).min + level)

    def rounded(self, value, scale, level):
        grid = self.grid(scale, level)
        return self.plain("DequantizeLinear", self.plain("QuantizeLinear", value, *grid), *grid)

    def add(self, operator, *inputs, scale=0.05, level=120, **attributes):
        return self.rounded(self.plain(operator, *inputs, **attributes), scale, level)

    def weight(self, *shape, axis=0, zero_spread=5):
        """With a scale and a zero point for each output, and many values at the limits."""
        lowest, outputs = np.iinfo(self.dtype).min, np.arange(shape[axis])
        values = (np.clip(weights(*shape) * 300 + 128, 0, 255).round() + lowest).astype(self.dtype)
        scales = np.float32((1 + outputs % 3) / 200 / np.sqrt(values.size / shape[axis]))
        zeros = (lowest + 126 + outputs % zero_spread).astype(self.dtype)
        return self.plain("DequantizeLinear", values, scales, zeros, axis=axis)


def region(dtype):
    """From integers to integers, through every kind of quantised step."""
    b, same = Builder(dtype), {"pads": [1] * 4}
    x = b.plain("DequantizeLinear", "x", *b.grid(0.02, 3))
    stem = b.add("Relu", b.plain("Conv", x, b.weight(24, 3, 3, 3), weights(24), **same), level=9)
    wide = b.add("Conv", stem, b.weight(24, 24, 3, 3), **same)
    filtered = b.add("Conv", wide, b.weight(24, 1, 3, 3), group=24, level=200, **same)
    active = b.add("Mul", filtered, b.plain("HardSigmoid", filtered), scale=0.01, level=40)
    total = b.add("Add", b.add("Conv", active, b.weight(24, 24, 1, 1)), stem)
    gate = b.add("Sigmoid", b.add("GlobalAveragePool", total), scale=1 / 255, level=0)
    gated, halving = b.add("Mul", total, gate), {"kernel_shape": [3, 3], "strides": [2, 2], **same}
    pools = b.add("MaxPool", gated, **halving), b.add("AveragePool", gated, scale=0.02, **halving)
    grown = b.add("Resize", b.add("Concat", *pools, axis=1), "", np.float32([1, 1, 2, 2]))
    last = b.add("Transpose", grown, perm=[0, 2, 3, 1])
    product = b.plain("MatMul", last, b.weight(48, 19, axis=1))
    y = b.plain("QuantizeLinear", product, *b.grid(0.03, 128))
    return model(b.nodes, {"x": (b.dtype, (1, 3, 18, 18))}, [y], b.constants)


def images(dtype):
    """Random, at the limits, and all at each limit."""
    rng, limits = np.random.default_rng(0), np.iinfo(dtype)
    shape, ends = (1, 3, 18, 18), [limits.min, limits.max]
    values = rng.integers(*ends, shape, endpoint=True), rng.choice(ends, shape)
    return [x.astype(dtype) for x in (*values, *(np.full(shape, end) for end in ends))]
