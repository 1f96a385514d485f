"""Random ONNX graphs of the operators that the compiler fuses, moves and removes."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper


class Builder:
    """Keeps each value's shape. Every operator's method returns a new value, or None."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.nodes, self.weights, self.shapes, self.feeds = [], [], {}, {}

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def feed(self, shape):
        name = f"x{len(self.feeds)}"
        self.feeds[name] = self.rng.standard_normal(shape, np.float32)
        self.shapes[name] = tuple(shape)
        return name

    def constant(self, values, dtype="f4"):
        name = f"c{len(self.weights)}"
        self.weights.append(numpy_helper.from_array(np.array(values, dtype), name))
        return name

    def normal(self, *shape, scale=1):
        return self.constant(self.rng.standard_normal(shape) * scale)

    def op(self, operator, *inputs, shape=None, **attributes):
        name = f"{operator}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        self.shapes[name] = tuple(shape or next(self.shapes[x] for x in inputs if x in self.shapes))
        return name

    def model(self, outputs):
        def port(name):
            return helper.make_tensor_value_info(name, TensorProto.FLOAT, self.shapes[name])

        graph = helper.make_graph(
            self.nodes, "g", map(port, self.feeds), map(port, outputs), self.weights
        )
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)

    def conv(self, x, outputs=None, kernel=None, groups=None):
        n, c, h, w = self.shapes[x]
        groups, kernel = groups or self.pick([1, 1, c]), kernel or self.pick([1, 3])
        outputs = outputs or (c if groups > 1 else self.pick([c, c, 1, 4, 8, 12]))
        weight = self.normal(
            outputs, c // groups, kernel, kernel, scale=(groups / c) ** 0.5 / kernel
        )
        return self.op(
            "Conv",
            x,
            weight,
            self.normal(outputs),
            shape=(n, outputs, h, w),
            group=groups,
            pads=[kernel // 2] * 4,
        )

    def deconv(self, x):
        n, c, h, w = self.shapes[x]
        kernel = self.pick([1, 2, 3])
        shape = (n, 4, 2 * h + kernel - 2, 2 * w + kernel - 2)
        return h * w < 100 and self.op(
            "ConvTranspose",
            x,
            self.normal(c, 4, kernel, kernel, scale=0.3),
            shape=shape,
            strides=[2, 2],
        )

    def product(self, x):
        *leading, depth = self.shapes[x]
        width = self.pick([depth, 8])
        return self.op(
            "MatMul", x, self.normal(depth, width, scale=depth**-0.5), shape=(*leading, width)
        )

    def pool(self, x):
        return self.op(self.pick(["MaxPool", "AveragePool"]), x, kernel_shape=[3, 3], pads=[1] * 4)

    def batch_norm(self, x):
        c = self.shapes[x][1]
        return self.op(
            "BatchNormalization",
            x,
            *(self.normal(c) for _ in "123"),
            self.constant(1 + self.rng.random(c)),
        )

    def affine(self, x):
        shape = [n if self.rng.random() < 0.25 else 1 for n in self.shapes[x]]
        values = self.constant(self.pick([-1, 1]) * (0.5 + self.rng.random(shape)))
        operator = self.pick(["Add", "Mul", "Sub", "Div"])
        return self.op(
            operator, *([x, values] if operator == "Div" else self.rng.permutation([x, values]))
        )

    def clip(self, x):
        low, high = self.pick([(0, 6), (-1, 1), (0.5, 2), (-2, -1)])
        return self.op("Clip", x, self.constant(low), self.constant(high))

    def unary(self, x):
        return self.op(
            self.pick(["Relu", "Relu", "Sigmoid", "Neg", "Erf", "HardSigmoid", "Tanh"]), x
        )

    def gate(self, x):
        """Hard swish, swish and GELU, and things that only look like them."""
        inner = self.pick([lambda v: v, self.affine])(x)
        curve = self.pick(
            [self.clip, self.unary, lambda v: self.op("Add", self.op("Erf", v), self.constant(1))]
        )(inner)
        return self.op("Mul", self.pick([lambda v: v, self.affine])(x), curve)

    def leaky(self, x):
        below = self.op("Less", x, self.constant(self.pick([0, 0, 0.5])))
        chosen = self.op("Where", below, self.affine(x), x)
        del self.shapes[below]
        return chosen

    def binary(self, x):
        like = [name for name, shape in self.shapes.items() if shape == self.shapes[x]]
        other = self.pick(like) if self.rng.random() < 0.8 else self.feed(self.shapes[x])
        return self.op(self.pick(["Add", "Add", "Add", "Sub"]), *self.rng.permutation([x, other]))

    def excite(self, x):
        means = self.op("GlobalAveragePool", x, shape=(*self.shapes[x][:2], 1, 1))
        return self.op("Mul", x, self.op("HardSigmoid", self.conv(means, self.shapes[x][1], 1, 1)))

    def transpose(self, x, order=None):
        order = order or self.pick([(0, 2, 3, 1), (0, 3, 1, 2), (0, 1, 3, 2), (1, 0, 2, 3)])
        return self.op("Transpose", x, shape=[self.shapes[x][a] for a in order], perm=order)

    def reshape(self, x, shape=None):
        n, c, h, w = (*self.shapes[x], 1)[:4]
        shape = shape or self.pick([(n, c, w, h), (n, c, 1, h * w), (n, h, c, w), (1, n * c, h, w)])
        return self.op("Reshape", x, self.constant(shape, "i8"), shape=shape)

    def concat(self, x):
        axis, shape = self.pick([1, 1, 1, 2, 3]), list(self.shapes[x])
        like = [
            name
            for name, other in self.shapes.items()
            if np.array_equal(np.delete(other, axis), np.delete(shape, axis))
        ]
        parts = [x, *(self.pick(like) for _ in range(self.pick([1, 2])))]
        shape[axis] = sum(self.shapes[part][axis] for part in parts)
        return shape[axis] < 50 and self.op(
            "Concat", *self.rng.permutation(parts), shape=shape, axis=axis
        )

    def slice(self, x):
        axis, shape = self.pick([1, 1, 2, 3]), list(self.shapes[x])
        start, end, step = self.pick(
            [(0, shape[axis] // 2, 1), (1, 99, 1), (0, 99, 2), (-1, -99, -1)]
        )
        shape[axis] = len(range(shape[axis])[start:end:step])
        bounds = (self.constant([value], "i8") for value in (start, end, axis, step))
        return shape[axis] and self.op("Slice", x, *bounds, shape=shape)

    def gather(self, x):
        axis = self.pick([1, 2, 3])
        return self.op(
            "Gather", x, self.constant(self.rng.permutation(self.shapes[x][axis]), "i8"), axis=axis
        )

    def pad(self, x):
        n, c, h, w = self.shapes[x]
        mode = self.pick(["constant", "edge", "reflect"] if min(h, w) > 1 else ["constant"])
        return self.op(
            "Pad",
            x,
            self.constant([0, 0, 1, 1, 0, 0, 1, 0], "i8"),
            shape=(n, c, h + 2, w + 1),
            mode=mode,
        )

    def softmax(self, x):
        return self.op("Softmax", x, axis=self.pick([1, -1]))


def random_model(seed):
    """A model and its feeds."""
    b = Builder(seed)
    x = b.feed((b.pick([1, 1, 2]), b.pick([1, 3, 8, 9]), b.pick([1, 4, 9]), b.pick([3, 8])))
    kernels = [b.conv] * 6 + [b.deconv, b.product, b.pool, b.softmax, b.excite]
    arithmetic = [b.batch_norm, b.affine, b.clip, b.unary, b.gate, b.leaky, b.binary, b.binary] * 2
    moves = [b.transpose, b.reshape, b.concat, b.concat, b.slice, b.gather, b.pad]
    for _ in range(b.pick([3, 8, 16])):
        source = x if b.rng.random() < 0.85 else b.pick(list(b.shapes))
        x = b.pick(kernels + arithmetic + moves)(source) or x
    computed = [name for name in b.shapes if name not in b.feeds] or [b.unary(x)]
    return b.model(
        sorted({computed[-1], *(b.pick(computed) for _ in range(b.pick([0, 0, 2])))})
    ), b.feeds
