"""Seeded models of one TFLite operator, over its options. A function yields a family."""

import itertools
import struct

import numpy as np
from flatbuffers import flexbuffers
from tflite_models import Subgraph, T, fed, fixed, op, variable

F32, I8, U8, I16, I32, I64 = map(np.dtype, ["f4", "i1", "u1", "i2", "i4", "i8"])
SAME, VALID = 0, 1
NONE, RELU, RELU_N1_TO_1, RELU6, TANH = range(5)
FAMILIES = {}


def family(function):
    FAMILIES[function.__name__] = function
    return function


class Draw:
    """Random tensors. For an integer `dtype` they are quantised."""

    def __init__(self, seed=0):
        self.rng = np.random.default_rng(seed)

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def floats(self, *shape, size=1.0):
        return (self.rng.standard_normal(shape) * size).astype(F32)

    def ints(self, low, high, *shape, dtype=I32):
        return self.rng.integers(low, high, shape).astype(dtype)

    def grid(self, dtype, reach=4.0):
        """A scale and a zero point for about -reach to reach."""
        if dtype == F32:
            return None, 0
        scale = reach * self.rng.uniform(0.8, 1.2) / (2 ** (8 * dtype.itemsize - 1))
        return scale, 0 if dtype == I16 else self.rng.integers(-20, 20) + 128 * (dtype == U8)

    def x(self, dtype, *shape, make=fed):
        if dtype == F32:
            return make(self.floats(*shape, size=2))
        limits = np.iinfo(dtype)
        return make(self.ints(limits.min, limits.max + 1, *shape, dtype=dtype), *self.grid(dtype))

    def y(self, dtype, reach=4.0):
        return T(dtype, (), *self.grid(dtype, reach))

    def weights(self, dtype, *shape, axis=0, by_channel=True):
        if dtype == F32:
            return fixed(self.floats(*shape, size=0.3))
        if dtype == U8:
            return fixed(self.ints(0, 256, *shape, dtype=U8), *self.grid(U8, 0.4))
        scale = self.rng.uniform(0.001, 0.004, shape[axis] if by_channel else 1).astype(F32)
        return fixed(self.ints(-127, 128, *shape, dtype=I8), scale, 0, axis)

    def bias(self, x, weights, count):
        if x.scale is None:
            return fixed(self.floats(count))
        dtype = I64 if x.dtype == I16 else I32
        scale = np.float32(x.scale) * np.float32(weights.scale)
        return fixed(self.ints(-3000, 3000, count, dtype=dtype), scale)


def like(x):
    return T(x.dtype, (), x.scale, x.zero)


@family
def unary(d):
    names = "ABS CEIL COS ELU EXP FLOOR HARD_SWISH LOGISTIC NEG RELU RELU6 RELU_N1_TO_1 RELU_0_TO_1"
    for name in [*names.split(), "ROUND", "SIGN", "SIN", "SQUARE", "TANH", "ZEROS_LIKE"]:
        yield op(name, [d.x(F32, 2, 19)], T())
    for name in "LOG", "SQRT", "RSQRT":
        yield op(name, [fed(abs(d.floats(40)) + 0.01)], T())
    for name in "ABS", "ELU", "EXP", "HARD_SWISH", "RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1":
        yield op(name, [d.x(I8, 300)], d.y(I8))
    for dtype in F32, I8:
        yield op("LEAKY_RELU", [d.x(dtype, 300)], d.y(dtype), "LeakyRelu", alpha=0.3)
        for approximate in False, True:
            yield op("GELU", [d.x(dtype, 300)], d.y(dtype), "Gelu", approximate=approximate)
    for dtype, middle in (I8, 0), (U8, 128):
        yield op("LOGISTIC", [d.x(dtype, 300)], T(dtype, (), 1 / 256, middle - 128))
        yield op("TANH", [d.x(dtype, 300)], T(dtype, (), 1 / 128, middle))
    yield op("RSQRT", [fed(d.ints(-120, 128, 99, dtype=I8), 0.02, -128)], T(I8, (), 0.01, -128))
    yield op("LOGICAL_NOT", [fed(d.floats(9) > 0)], T(bool))
    yield op("NEG", [fed(d.ints(-9, 9, 9))], T(I32))
    yield op("BUCKETIZE", [d.x(F32, 3, 9)], T(I32), "Bucketize", boundaries=[-1.0, 0.0, 2.5])
    yield op("FAKE_QUANT", [d.x(F32, 99)], T(), "FakeQuant", min=-1.3, max=3.0, num_bits=8)


@family
def conversions(d):
    for source, target in itertools.permutations([F32, I32, I64, U8, np.dtype(bool)], 2):
        yield op("CAST", [fed(abs(d.floats(20, size=9)).astype(source))], T(target), "Cast")
    for dtype in I8, U8, I16:
        yield op("QUANTIZE", [d.x(F32, 99)], d.y(dtype))
        yield op("DEQUANTIZE", [d.x(dtype, 99)], T())
    for source, target in (I8, U8), (U8, I8), (I8, I8), (I16, I8), (I8, I16):
        yield op("QUANTIZE", [d.x(source, 99)], d.y(target))
    yield op("DEQUANTIZE", [fed(d.floats(9).astype("f2"))], T())
    yield op("DEQUANTIZE", [fed(d.ints(-99, 99, 2, 3, 4, dtype=I8), [1, 2, 3.0], axis=1)], T())
    for shape, source, target in ((3,), I32, F32), ((3,), I32, U8), ((3, 2), I16, I32):
        yield op("BITCAST", [fed(d.ints(0, 999, *shape, dtype=source))], T(target))


@family
def binary(d):
    shapes = [((2, 5, 7),) * 2, ((2, 1, 7), (5, 1)), ((1, 3, 3, 20), (20,)), ((), (6,))]
    for name, dtype in itertools.product(["Add", "Sub", "Mul"], [F32, I8, U8]):
        for (a, b), activation in zip(shapes, [NONE, RELU, RELU6, RELU_N1_TO_1], strict=True):
            inputs = [d.x(dtype, *a), d.x(dtype, *b, make=d.pick(fed, fixed))]
            yield op(
                name.upper(), inputs, d.y(dtype, 8), name, fused_activation_function=activation
            )
    yield op("ADD", [d.x(I16, 30), d.x(I16, 30)], d.y(I16, 8), "Add", pot_scale_int16=False)
    for dtype in F32, I32, I64:
        a = fed(d.floats(3, 8, size=20).astype(dtype))
        b = fed((d.ints(2, 9, 8) * d.pick(-1.1, 1.1) * (-1) ** np.arange(8)).astype(dtype))
        for name in "ADD", "SUB", "MUL", "MAXIMUM", "MINIMUM", "FLOOR_MOD":
            yield op(name, [a, b], T(dtype), name.title() if len(name) == 3 else None)
        for name in ("FLOOR_DIV", "SQUARED_DIFFERENCE", "DIV") if dtype != I64 else ():
            yield op(name, [a, b], T(dtype), "Div" if name == "DIV" else None)
        for name in "EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL":
            yield op(name, [fed(d.ints(0, 3, 4, 9, dtype=dtype)), np.ones(9, dtype)], T(bool))
    x = d.x(I8, 4, 9)
    for name in "MAXIMUM", "MINIMUM":
        yield op(name, [x, fed(x.feed[0], x.scale, x.zero)], like(x))
    yield op("LESS", [x, d.x(I8, 9)], T(bool))
    yield op("SQUARED_DIFFERENCE", [x, d.x(I8, 9)], d.y(I8, 30))
    for dtype in F32, I8:
        yield op("PRELU", [d.x(dtype, 1, 3, 3, 5), d.x(dtype, 1, 1, 5, make=fixed)], d.y(dtype, 9))
    for name in "LOGICAL_AND", "LOGICAL_OR":
        yield op(name, [fed(d.floats(3, 9) > 0), fed(d.floats(9) > 0)], T(bool))
    for name in "BITWISE_XOR", "RIGHT_SHIFT":
        yield op(name, [fed(d.ints(-999, 999, 20)), fed(d.ints(0, 9, 20))], T(I32))
    for name in "ADD", "MULTIPLY", "MAXIMUM", "MINIMUM":
        yield op(f"STABLEHLO_{name}", [d.x(F32, 2, 3), d.x(F32, 2, 3)], T())
    yield op("POW", [fed(abs(d.floats(9))), d.x(F32, 9)], T())
    yield op("POW", [d.x(F32, 9), 3.0], T())
    yield op("ATAN2", [fed(d.ints(-2, 3, 60, dtype=F32)), fed(d.ints(-2, 3, 60, dtype=F32))], T())
    yield op("ADD_N", [d.x(F32, 2, 3) for _ in range(3)], T())


@family
def reductions(d):
    names = ["MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD"]
    for name, axes in itertools.product(names, [[1, 2], [-1], 0, [3, -1, 0], []]):
        for dtype in (F32,) if name == "REDUCE_PROD" or axes == [] else (F32, I8):
            x = d.x(dtype, 2, 3, 4, 5)
            y = like(x) if name.startswith("REDUCE") else d.y(dtype, 20 if name == "SUM" else 3)
            yield op(name, [x, axes], y, "Reducer", keep_dims=d.pick(False, True))
    yield op("MEAN", [d.x(U8, 1, 7, 7, 20), [1, 2]], d.y(U8, 2), "Reducer", keep_dims=True)
    yield op("SUM", [fed(d.ints(-9, 9, 3, 4)), fed(np.int32([1]))], T(I32), "Reducer")
    for name in "REDUCE_ANY", "REDUCE_ALL":
        yield op(name, [fed(d.floats(9, 2) > 0), [1]], T(bool), "Reducer")
    for name, dtype, axis in itertools.product(["Max", "Min"], [F32, U8], [1, [-1]]):
        result, code = d.pick((I32, 2), (I64, 4))
        inputs = [d.x(dtype, 2, 9, 40), axis]
        yield op(f"ARG_{name.upper()}", inputs, T(result), f"Arg{name}", output_type=code)
    for exclusive, reverse in itertools.product([False, True], repeat=2):
        yield op(
            "CUMSUM", [d.x(F32, 3, 5), -1], T(), "Cumsum", exclusive=exclusive, reverse=reverse
        )
    yield op("TOPK_V2", [d.x(F32, 3, 20), 4], [T(), T(I32)])
    yield op("TOPK_V2", [x := d.x(U8, 300), 40], [like(x), T(I32)])
    for beta in 1.0, 0.4:
        yield op("SOFTMAX", [d.x(F32, 2, 3, 11)], T(), "Softmax", beta=beta)
        yield op("SOFTMAX", [d.x(I8, 9, 5)], T(I8, (), 1 / 256, -128), "Softmax", beta=beta)
        yield op("SOFTMAX", [d.x(U8, 9, 5)], T(U8, (), 1 / 256, 0), "Softmax", beta=beta)
    yield op("LOG_SOFTMAX", [d.x(F32, 3, 11)], T())
    yield op("LOG_SOFTMAX", [d.x(I8, 3, 11)], T(I8, (), 1 / 16, 127))
    yield op("L2_NORMALIZATION", [fed(d.floats(3, 9) * np.float32([[1], [0], [9]]))], T(), "L2Norm")
    yield op("L2_NORMALIZATION", [d.x(I8, 3, 9)], T(I8, (), 1 / 128), "L2Norm")


@family
def shapes(d):
    for dtype in F32, I8:
        x = d.x(dtype, 2, 4, 6, 4)
        y, other = like(x), fed(x.feed[::-1].copy(), x.scale, x.zero)
        yield op("RESHAPE", [x, [8, -1]], y)
        yield op("RESHAPE", [x], y, "Reshape", new_shape=[-1, 3])
        yield op("RESHAPE", [x, fed(np.int32([4, 48]))], y)
        yield op("TRANSPOSE", [x, [2, 0, -1, 1]], y)
        yield op("TRANSPOSE", [x, fed(np.int32([3, 0, 2, 1]))], y)
        yield op("SLICE", [x, [0, 1, 2, 0], [-1, 2, -1, 3]], like(x))
        yield op("SLICE", [x, fed(np.int64([1, 1, 2, 0])), fed(np.int64([-1, 2, -1, 3]))], like(x))
        yield op("TILE", [x, [1, 2, 1, 3]], y)
        yield op("REVERSE_V2", [x, [1, 2]], y)
        yield op("BROADCAST_TO", [x, [3, 2, 4, 6, 4]], y)
        for axis in 0, 2, -1:
            yield op("CONCATENATION", [x, other, x], y, "Concatenation", axis=axis)
            yield op("PACK", [x, other], y, "Pack", values_count=2, axis=axis)
            yield op("EXPAND_DIMS", [x, axis], y)
            yield op("SPLIT", [axis, x], [y, like(x)], "Split", num_splits=2)
        yield op("UNPACK", [x], [like(x) for _ in range(4)], "Unpack", num=4, axis=-3)
        for sizes in [1, 2, 3], [1, -1, 2]:
            yield op("SPLIT_V", [x, sizes, 2], [y, like(x), like(x)], "SplitV", num_splits=3)
        widths = [[0, 1], [2, 0], [1, 3], [0, 2]]
        yield op("PAD", [x, widths], y)
        yield op("PADV2", [x, widths, fixed(dtype.type(7), x.scale, x.zero)], y)
        for mode in 0, 1:
            yield op("MIRROR_PAD", [x, widths], y, "MirrorPad", mode=mode)
        yield op("SPACE_TO_DEPTH", [x], y, "SpaceToDepth", block_size=2)
        yield op(
            "DEPTH_TO_SPACE", [z := d.x(dtype, 1, 2, 3, 8)], like(z), "DepthToSpace", block_size=2
        )
        yield op("SPACE_TO_BATCH_ND", [x, [3, 2], [[1, 1], [2, 0]]], y)
        z = d.x(dtype, 12, 2, 3, 2)
        yield op("BATCH_TO_SPACE_ND", [z, [3, 2], [[1, 2], [0, 1]]], like(z))
    yield op("SPACE_TO_BATCH_ND", [d.x(F32, 2, 7, 3), [4], [[1, 0]]], T())
    yield op("BATCH_TO_SPACE_ND", [d.x(F32, 8, 2, 3), [4], [[1, 0]]], T())
    yield op("CONCATENATION", [d.x(U8, 3, 20), d.x(U8, 3, 5)], d.y(U8), "Concatenation", axis=1)
    for axes in [], [-1], [0, 2]:
        yield op("SQUEEZE", [d.x(F32, 1, 3, 1, 1)], T(), "Squeeze", squeeze_dims=axes)
    yield op("RESHAPE", [d.x(F32, 1, 1)], T(), "Reshape", new_shape=[0])
    yield op("RESHAPE", [d.x(F32, 1, 1), []], T())
    yield op("SHAPE", [d.x(F32, 2, 3)], T(I32), "Shape", out_type=2)
    yield op("RANK", [d.x(F32, 2, 3)], T(I32))
    yield op("FILL", [[2, 3], d.x(F32)], T())
    yield op("RANGE", [9, fed(np.int32(-2)), -3], T(I32))
    yield op("RANGE", [0.5, fed(np.float32(3)), 0.4], T())
    yield op("BROADCAST_ARGS", [fed(np.int32([3, 1, 2])), [5, 1]], T(I32))


@family
def strided_slices(d):
    for _ in range(80):
        x, count = d.x(F32, 4, 5, 6, 4), d.pick(1, 2, 3, 4)
        begin, end = d.ints(-4, 4, count), d.ints(-6, 7, count)
        strides = np.int32([d.pick(1, 1, 2, -1, -2) for _ in range(count)])
        masks = {f"{name}_mask": int(d.ints(0, 1 << count)) for name in ("begin", "end")}
        special = 1 << int(d.ints(0, count))
        masks[d.pick("ellipsis_mask", "new_axis_mask", "shrink_axis_mask")] = special
        masks["shrink_axis_mask"] = shrunk = int(d.ints(0, 1 << count)) & d.pick(0, ~special)
        strides[[i for i in range(count) if shrunk >> i & 1]] = 1
        make = d.pick(fixed, fixed, fed)
        yield op(
            "STRIDED_SLICE", [x, make(begin), make(end), strides], T(), "StridedSlice", **masks
        )
    inputs = [d.x(F32, 5, 6), [1, 2], [2, 3], [1, 1]]
    yield op("STRIDED_SLICE", inputs, T(), "StridedSlice", offset=True)


@family
def indexing(d):
    x = d.x(I8, 2, 3, 4, 5)
    for axis, batch, shape in (0, 0, ()), (-1, 0, (2, 3)), (1, 1, (2, 6)), (3, 1, (2, 2, 7)):
        inputs = [x, fed(d.ints(0, 2, *shape, dtype=d.pick(I32, I64)))]
        yield op("GATHER", inputs, like(x), "Gather", axis=axis, batch_dims=batch)
    yield op("GATHER", [x, fed(d.ints(0, 4, 2, 3))], like(x), "Gather", axis=2, batch_dims=2)
    yield op("GATHER_ND", [x, fed(d.ints(0, 2, 4, 3, 2))], like(x))
    for dtype, by_row in (F32, False), (I8, False), (I8, True):
        table = d.weights(dtype, 9, 6, by_channel=by_row)
        yield op("EMBEDDING_LOOKUP", [fed(d.ints(0, 9, 5)), table], T())
    a, b = d.x(F32, 3, 4, 3), d.x(F32, 3, 4, 3)
    yield op("SELECT", [fed(d.floats(3, 4, 3) > 0), a, b], T())
    yield op("SELECT", [fed(np.array([True, False, True])), a, b], T())
    yield op("SELECT_V2", [fed(np.array([True, False, True])), a, 1.5], T())
    yield op("WHERE", [fed(d.floats(4, 5) > 0)], T(I64))
    yield op("UNIQUE", [fed(d.ints(0, 9, 20))], [T(I32), T(I32)], "Unique")
    for axis in -1, 0, 1:
        yield op("ONE_HOT", [fed(d.ints(-2, 7, 3, 4)), 5, 2.0, -1.0], T(), "OneHot", axis=axis)
    inputs = [a, fed(np.int32([0, 4, 2]))]
    yield op("REVERSE_SEQUENCE", inputs, T(), "ReverseSequence", seq_dim=1, batch_dim=2)
    yield op("SCATTER_ND", [fed(d.ints(0, 3, 7, 2)), d.x(F32, 7, 2), [3, 4, 2]], T())
    inputs = [fed(np.int32([[0, 1], [2, 0]])), [3, 2], d.x(F32, 2), 9.0]
    yield op("SPARSE_TO_DENSE", inputs, T(), "SparseToDense")
    yield op("SPARSE_TO_DENSE", [fed(np.int32([1, 3])), [5], 2.0, 9.0], T(), "SparseToDense")
    for shape in (3, 1, 3), (2, 2, 2), (3, 4, 3):
        yield op("DYNAMIC_UPDATE_SLICE", [a, d.x(F32, *shape), fed(d.ints(-1, 5, 3))], T())
    yield op("MATRIX_DIAG", [a], T())
    yield op("MATRIX_SET_DIAG", [a, d.x(F32, 3, 3)], T())
    yield op("MATRIX_SET_DIAG", [d.x(F32, 2, 5), d.x(F32, 2)], T())
    yield op("SEGMENT_SUM", [a, fed(np.int32([0, 0, 1]))], T())
    for fold in "SUM", "PROD", "MAX", "MIN":
        yield op(f"UNSORTED_SEGMENT_{fold}", [a, fed(d.ints(-1, 3, 3, 4)), 4], T())


@family
def signals(d):
    for lengths in [1, 16], [4, 8], [8, 32]:
        z = T(np.complex64)
        transform = op("RFFT2D", [d.x(F32, 2, 5, 12), lengths], z)
        for name in "REAL", "IMAG", "COMPLEX_ABS":
            flat = T(np.complex64)
            yield Subgraph([transform, op("RESHAPE", [z, [2, -1]], flat), op(name, [flat], T())])


def _window(d):
    strides = {"stride_h": d.pick(1, 1, 2, 3), "stride_w": d.pick(1, 2)}
    activation = d.pick(NONE, RELU, RELU6, RELU_N1_TO_1)
    return {"padding": d.pick(SAME, VALID), "fused_activation_function": activation, **strides}


@family
def convolutions(d):
    for dtype in [F32, I8, U8] * 8 + [I16]:
        kernel, channels = (d.pick(1, 2, 3, 3, 5), d.pick(1, 3, 3, 5)), d.pick(1, 3, 8, 20)
        x, gap = d.x(dtype, d.pick(1, 2), d.pick(9, 10), d.pick(9, 12), channels), d.pick(1, 1, 2)
        options = _window(d) | {"dilation_h_factor": gap, "dilation_w_factor": d.pick(1, gap)}
        groups = 2 if channels % 2 == 0 and d.pick(0, 1) else 1
        w = d.weights(dtype, outputs := d.pick(2, 18), *kernel, channels // groups)
        yield op("CONV_2D", [x, w, d.bias(x, w, outputs)], d.y(dtype), "Conv2D", **options)
        times = options["depth_multiplier"] = d.pick(1, 1, 2)
        w = d.weights(dtype, 1, *kernel, channels * times, axis=3)
        inputs = [x, w, d.bias(x, w, channels * times)]
        yield op("DEPTHWISE_CONV_2D", inputs, d.y(dtype), "DepthwiseConv2D", **options)
    for kernel in 3, 9:  # along time, as sound models have it
        x, w = d.x(I8, 2, 30, 1, 24), d.weights(I8, 1, kernel, 1, 24, axis=3)
        options = _window(d) | {"stride_w": 1, "depth_multiplier": 1}
        yield op(
            "DEPTHWISE_CONV_2D", [x, w, d.bias(x, w, 24)], d.y(I8), "DepthwiseConv2D", **options
        )
    for dtype in F32, I8:
        x, w = d.x(dtype, 1, 6, 7, 3), d.weights(dtype, 4, 3, 3, 3)
        wide = T(dtype, (1, 9, 8, 3), x.scale, x.zero)
        pad = op("PAD", [x, [[0, 0], [1, 2], [0, 1], [0, 0]]], wide)
        options = _window(d) | {"padding": VALID}
        yield Subgraph(
            [pad, op("CONV_2D", [wide, w, d.bias(x, w, 4)], d.y(dtype), "Conv2D", **options)]
        )
    for padding in SAME, VALID:
        options = _window(d) | {"stride_d": 2, "padding": padding}
        inputs = [d.x(F32, 1, 5, 6, 7, 3), d.floats(2, 3, 3, 3, 4), d.floats(4)]
        yield op("CONV_3D", inputs, T(), "Conv3D", **options, dilation_w_factor=2)


def _grown(d, lengths, kernel, strides, padding):
    """Any size whose convolution has these lengths."""
    for n, k, stride in zip(lengths, kernel, strides, strict=True):
        yield (n - 1) * stride + (1 if padding == SAME else k) + int(d.ints(0, stride))


@family
def transposed_convolutions(d):
    for dtype in [F32, I8, U8] * 10:
        x, options, kernel = d.x(dtype, 2, 4, 5, 6), _window(d), d.ints(1, 6, 2)
        strides = options["stride_h"], options["stride_w"]
        shape = np.int32([2, *_grown(d, (4, 5), kernel, strides, options["padding"]), 3])
        w = d.weights(dtype, 3, *kernel, 6)
        inputs = [d.pick(fixed, fixed, fed)(shape), w, x, d.bias(x, w, 3)][: d.pick(3, 4)]
        yield op("TRANSPOSE_CONV", inputs, d.y(dtype), "TransposeConv", **options)
    for padding in SAME, VALID:
        shape = [1, *_grown(d, (3, 4, 2), (2, 3, 3), (2, 1, 2), padding), 5]
        inputs = [shape, d.floats(2, 3, 3, 5, 4), d.x(F32, 1, 3, 4, 2, 4), d.floats(5)]
        strides = {"stride_d": 2, "stride_h": 1, "stride_w": 2}
        yield op("CONV_3D_TRANSPOSE", inputs, T(), "Conv3D", padding=padding, **strides)


@family
def mediapipe(d):
    for padding, kernel, size in (1, 2, (8, 12)), (2, 3, (9, 13)), (1, 4, (8, 12)):
        inputs = [d.x(F32, 1, 4, 6, 5), d.floats(3, kernel, kernel, 5), d.floats(3)]
        options = struct.pack("<3i", padding, 2, 2)
        yield op("Convolution2DTransposeBias", inputs, T(F32, (1, *size, 3)), options)


@family
def products(d):
    for dtype, keeps in itertools.product([F32, I8, U8, I16], [False, True]):
        x, w = d.x(dtype, 2, 3, 20), d.weights(dtype, 7, 20 if keeps else 30, by_channel=keeps)
        options = {"keep_num_dims": keeps, "fused_activation_function": d.pick(NONE, RELU, RELU6)}
        inputs = [x, w, d.pick(d.bias(x, w, 7), None)]
        yield op("FULLY_CONNECTED", inputs, d.y(dtype), "FullyConnected", **options)
    yield op("FULLY_CONNECTED", [d.x(F32, 3, 8), d.x(F32, 5, 8)], T(), "FullyConnected")
    for dtype, adj_x, adj_y in itertools.product([F32, I8], [False, True], [False, True]):
        a = d.x(dtype, 2, 1, *(4, 6)[:: -1 if adj_x else 1])
        b = d.x(dtype, *d.pick((), (3,)), *(6, 5)[:: -1 if adj_y else 1], make=d.pick(fed, fixed))
        yield op("BATCH_MATMUL", [a, b], d.y(dtype, 30), "BatchMatMul", adj_x=adj_x, adj_y=adj_y)


@family
def dynamic_range(d):
    """Rows and images differ in size, as each has a grid of its own."""

    def uneven(*shape):
        sizes = 10.0 ** np.arange(shape[0]).reshape(-1, *[1] * (len(shape) - 1))
        return fed(((d.floats(*shape) + 1) * sizes).astype(F32))

    options = {"asymmetric_quantize_inputs": True}
    for rows, by_channel in itertools.product([1, 3], [False, True]):
        w = d.weights(I8, 37, 50, by_channel=by_channel)
        inputs = [uneven(rows, 50), w, d.floats(37)]
        yield op(
            "FULLY_CONNECTED",
            inputs,
            T(),
            "FullyConnected",
            **options,
            fused_activation_function=RELU,
        )
        inputs = [uneven(rows, 7, 6, 5), d.weights(I8, 9, 3, 3, 5), d.floats(9)]
        yield op("CONV_2D", inputs, T(), "Conv2D", **_window(d))
    for adj_y in False, True:
        inputs = [uneven(2, 3, 8), d.weights(I8, 8, 8, by_channel=False)]
        yield op("BATCH_MATMUL", inputs, T(), "BatchMatMul", adj_y=adj_y, **options)


@family
def images(d):
    for kind, dtype in [*itertools.product(["AVERAGE", "MAX"], [F32, I8, U8] * 3), ("L2", F32)]:
        x, size = d.x(dtype, 2, 8, 9, 19), {"filter_height": d.pick(2, 3), "filter_width": 3}
        yield op(f"{kind}_POOL_2D", [x], like(x), "Pool2D", **size, **_window(d))
    options = {"radius": 2, "bias": 1.5, "alpha": 0.2, "beta": 0.6}
    inputs = [d.x(F32, 1, 2, 3, 9)]
    yield op("LOCAL_RESPONSE_NORMALIZATION", inputs, T(), "LocalResponseNormalization", **options)


@family
def resizes(d):
    conventions = [{}, {"align_corners": True}, {"half_pixel_centers": True}]
    kinds = {
        "RESIZE_BILINEAR": "ResizeBilinear",
        "RESIZE_NEAREST_NEIGHBOR": "ResizeNearestNeighbor",
    }
    for name, options, dtype in itertools.product(kinds, conventions, [F32, I8, U8]):
        for size in [12, 8], [3, 1], d.ints(2, 30, 2):
            yield op(name, [x := d.x(dtype, 1, 6, 4, 5), size], like(x), kinds[name], **options)


def _lstm_inputs(d, width, units, *, couples=False, peeps=False, projects=0):
    def gates(*shape, count=4):
        return [None if couples and not i else d.floats(*shape, size=0.5) for i in range(count)]

    peepholes = gates(units, count=3) if peeps else [None] * 3
    projection = [d.floats(projects, units), d.floats(projects)] if projects else [None] * 2
    recurrent = gates(units, projects or units)
    return [*gates(units, width), *recurrent, *peepholes, *gates(units), *projection]


@family
def recurrences(d):
    kinds = [{}, {}, {}, {"couples": True}, {"peeps": True}, {"projects": 3}, {"peeps": True}]
    for number, kind in enumerate(kinds):
        options = {"fused_activation_function": RELU6 if number == 2 else TANH}
        options |= {"cell_clip": 0.7 * (number % 2), "proj_clip": 0.9}
        layer, outputs = _lstm_inputs(d, 5, 6, **kind), kind.get("projects", 6)
        norms = [d.floats(6) for _ in range(4)] if number == 6 else [None] * d.pick(0, 4)
        rest = [*layer, variable(2, outputs), variable(2, 6), *norms]
        time_major = d.pick(False, True)
        x = d.x(F32, *(7, 2)[:: 1 if time_major else -1], 5)
        yield op("LSTM", [d.x(F32, 2, 5), *rest], T(), "LSTM", **options)
        options["time_major"] = time_major
        table = "UnidirectionalSequenceLSTM"
        yield op("UNIDIRECTIONAL_SEQUENCE_LSTM", [x, *rest], T(), table, **options)
        states = [variable(2, n) for n in (outputs, 6) * 2]
        inputs = [x, *layer, *_lstm_inputs(d, 5, 6, **kind), *states, *[None] * 9]
        merges = options["merge_outputs"] = time_major  # else LiteRT steps past its states
        results = [T()] if merges else [T(), T()]
        yield op(
            "BIDIRECTIONAL_SEQUENCE_LSTM", inputs, results, "BidirectionalSequenceLSTM", **options
        )

    def cell():
        return [d.floats(4, 5), d.floats(4, 4, size=0.3), d.floats(4), variable(3, 4)]

    for activation, time_major in (TANH, False), (RELU, True):
        options = {"fused_activation_function": activation}
        yield op("RNN", [d.x(F32, 3, 5), *cell()], T(), "RNN", **options)
        inputs = [d.x(F32, 3, 5), d.floats(8, 5), d.floats(8, 3), d.floats(4), variable(3, 24)]
        yield op("SVDF", inputs, T(), "SVDF", rank=2, **options)
        options["time_major"], x = time_major, d.x(F32, 3, 3, 5)
        yield op("UNIDIRECTIONAL_SEQUENCE_RNN", [x, *cell()], T(), "SequenceRNN", **options)
        inputs, table = [x, *cell(), *cell(), None, None, None], "BidirectionalSequenceRNN"
        yield op("BIDIRECTIONAL_SEQUENCE_RNN", inputs, [T(), T()], table, **options)


def _boxes(d, count):
    return np.hstack([d.rng.uniform(0, 1, (count, 2)), d.rng.uniform(0.2, 0.6, (count, 2))])


def post_process(d, dtype, **settings):
    scales = {"y_scale": 10.0, "x_scale": 9.0, "h_scale": 5.0, "w_scale": 4.0}
    settings = {"num_classes": 3, "nms_iou_threshold": 0.4, **scales, **settings}
    levels = d.rng.permutation(256)[: 50 * 4].reshape(1, 50, 4).astype(U8)  # none are tied
    scores = fed(levels, 1 / 256) if dtype == U8 else fed(levels.astype(F32) / 256)
    anchors = _boxes(d, 50).astype(F32)
    anchors = fixed((anchors * 255).astype(U8), 1 / 255) if dtype == U8 else anchors
    inputs, options = [d.x(dtype, 1, 50, 4), scores, anchors], bytes(flexbuffers.Dumps(settings))
    return op("TFLite_Detection_PostProcess", inputs, [T() for _ in range(4)], options)


@family
def suppressions(d):
    corners = _boxes(d, 30).astype(F32)
    corners[:, 2:] += corners[:, :2]
    for most in 5, 40:
        inputs = [fed(corners), d.x(F32, 30), most, 0.3, -0.5]
        yield op("NON_MAX_SUPPRESSION_V4", inputs, [T(I32), T(I32)])
        yield op("NON_MAX_SUPPRESSION_V5", [*inputs, 0.0], [T(I32), T(), T(I32)])


@family
def control_flow(d):
    def pair():
        return T(I32), T(F32, (2, 3)), T(F32, (3,))

    count, x, step = pair()
    is_short = Subgraph([op("LESS", [count, 4], T(bool))], [count, x, step])
    count, x, step = pair()
    body = [op("ADD", [count, 1], T(I32), "Add"), op("MUL", [x, step], T(F32, (2, 3)), "Mul")]
    body = Subgraph(body, [count, x, step], [*body[0].outputs, *body[1].outputs, step])
    for first in fixed(0), fed(np.int32(1)), fed(np.int32(9)):
        inputs, indices = [first, d.x(F32, 2, 3), d.floats(3)], {"body_subgraph_index": 2}
        yield (
            op("WHILE", inputs, [*pair()], "While", cond_subgraph_index=1, **indices),
            is_short,
            body,
        )
    x = d.x(F32, 4)
    branches = [op(name, [d.x(F32, 4)], T(F32, (4,))) for name in ("EXP", "NEG")]
    for truth in fed(np.array([True])), fed(np.array([False])), fixed(np.array(True)):
        indices = {"then_subgraph_index": 1, "else_subgraph_index": 2}
        yield op("IF", [truth, x], T(), "If", **indices), *branches
    options = {"name": "a.b", "decomposition_subgraph_index": 1}
    options["composite_attributes"] = list(flexbuffers.Dumps({}))
    call = op("STABLEHLO_COMPOSITE", [x], T(F32, (4,)), "StableHLOComposite", **options)
    again = op("STABLEHLO_COMPOSITE", call.outputs, T(F32, (4,)), "StableHLOComposite", **options)
    yield Subgraph([call, again]), op("SIN", [d.x(F32, 4)], T(F32, (4,)))


def cases(name):
    """Each is the subgraphs of a model."""
    for case in FAMILIES[name](Draw()):
        first, *others = case if isinstance(case, tuple) else [case]
        yield [first if isinstance(first, Subgraph) else Subgraph([first]), *others]
