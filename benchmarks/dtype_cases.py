"""One-node models: every exportable ONNX operator, in its usual forms, for any dtype.

The largest array of a case has at least the number of bytes asked for.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx
from onnx import helper

OPSET = 24
DTYPES = [
    np.dtype(helper.tensor_dtype_to_np_dtype(getattr(onnx.TensorProto, name)))
    for name in (
        *("BOOL", "INT8", "UINT8", "INT16", "UINT16", "INT32", "UINT32", "INT64", "UINT64"),
        *("FLOAT16", "BFLOAT16", "FLOAT", "DOUBLE"),
    )
]
COLUMNS, SIDE, CHANNELS = 512, 32, 64

UNARY = """Abs Ceil Celu Cos Dropout Elu Erf Exp Floor Gelu HardSigmoid HardSwish Identity IsInf
IsNaN LeakyRelu Mish Neg Not Relu Round Selu Shrink Sigmoid Sign Sin Softplus Softsign Swish Tan
Tanh ThresholdedRelu"""
BINARY = """Add And Div Equal Greater GreaterOrEqual Less LessOrEqual Max Mean Min Mod Mul Or Pow
PRelu Sub Sum Xor"""
REDUCTIONS = "L1 L2 LogSum LogSumExp Max Mean Min Prod Sum SumSquare"


@dataclass(frozen=True)
class Fed:
    """Random values from `low` up to `high`, in the case's dtype unless it names one."""

    shape: tuple[int, ...]
    low: float = -4
    high: float = 4
    dtype: Any = None
    is_constant: bool = False


@dataclass(frozen=True)
class Case:
    operator: str
    form: str
    inputs: list[Fed | np.ndarray | None]
    attributes: dict[str, Any] = field(default_factory=dict)
    outputs: int = 1
    opset: int | None = None


def _weight(*shape: int, low: float = -1, high: float = 1, dtype: Any = None) -> Fed:
    return Fed(shape, low, high, dtype, is_constant=True)


def _longs(*values: int) -> np.ndarray:
    return np.array(values, np.int64)


def _elementwise(rows: int, dtype: np.dtype) -> Iterator[Case]:
    matrix = (rows, COLUMNS)
    pairs = {
        "dense": (matrix, matrix),
        "scalar": (matrix, ()),
        "row": (matrix, (COLUMNS,)),
        "column": (matrix, (rows, 1)),
        "outer": ((rows, 1), (COLUMNS,)),
        "short row": ((rows * COLUMNS // 4, 4), (4,)),
        "short column": ((rows * COLUMNS // 4, 4), (rows * COLUMNS // 4, 1)),
    }
    for name in UNARY.split():
        yield Case(name, "dense", [Fed(matrix)])
    for name in ("Log", "Reciprocal", "Sqrt"):
        yield Case(name, "dense", [Fed(matrix, 1)])
    yield Case("Clip", "dense", [Fed(matrix), np.array(1, dtype), np.array(2, dtype)])
    yield Case("Pow", "square", [Fed(matrix), np.array(2, dtype)])
    for form, (a, b) in pairs.items():
        for name in BINARY.split():
            options = {"fmod": int(dtype.kind not in "iu")} if name == "Mod" else {}
            first = Fed(a, 1) if name == "Pow" else Fed(a, -100, 100)
            second = Fed(b, 1) if name in ("Div", "Mod", "Pow") else Fed(b, -100, 100)
            if name != "PRelu" or a != (rows, 1):
                yield Case(name, form, [first, second], options)
        yield Case("Where", form, [Fed(a, dtype=bool), Fed(a), Fed(b)])
        if a == matrix != b:
            yield Case("Where", f"{form} mask", [Fed(b, dtype=bool), Fed(a), Fed(a)])
    for target in DTYPES:
        if target != dtype:
            shape = (rows * dtype.itemsize // max(dtype.itemsize, target.itemsize), COLUMNS)
            to = helper.np_dtype_to_tensor_dtype(target)
            yield Case("Cast", f"to {target}", [Fed(shape, 0, 100)], {"to": to})
    yield Case("CastLike", "to float32", [Fed(matrix), np.zeros(1, np.float32)])


def _along_axes(rows: int) -> Iterator[Case]:
    count = rows * COLUMNS
    forms = {
        "rows": ((rows, COLUMNS), 1),
        "columns": ((rows, COLUMNS), 0),
        "short rows": ((count // 4, 4), 1),
        "short columns": ((4, count // 4), 0),
        "all": ((count,), 0),
    }
    for form, (shape, axis) in forms.items():
        x = Fed(shape)
        for name in REDUCTIONS.split():
            values = {"Prod": Fed(shape, 1, 1.00001), "LogSum": Fed(shape, 1)}.get(name, x)
            yield Case(f"Reduce{name}", form, [values, _longs(axis)])
        for name in ("ArgMax", "ArgMin"):
            yield Case(name, form, [Fed(shape, -100, 100)], {"axis": axis})
        for name in ("Hardmax", "LogSoftmax", "LpNormalization", "Softmax"):
            yield Case(name, form, [x], {"axis": axis})
        yield Case("CumSum", form, [x, np.array(axis)])
        yield Case("CumProd", form, [Fed(shape, 1, 1.00001), np.array(axis)])
        yield Case("TopK", form, [Fed(shape, -100, 100), _longs(3)], {"axis": axis}, outputs=2)


def _moves(rows: int, dtype: np.dtype) -> Iterator[Case]:
    matrix, count = (rows, COLUMNS), rows * COLUMNS
    x, image = Fed(matrix), Fed((count // CHANNELS // SIDE**2, CHANNELS, SIDE, SIDE))
    for axis, form in enumerate(("rows", "columns")):
        along, length = {"axis": axis}, matrix[axis]
        places = Fed(matrix, 0, length, np.int64)
        yield Case("Concat", form, [x, x], along)
        yield Case("Split", form, [x], along | {"num_outputs": 2}, outputs=2)
        yield Case("Gather", form, [x, Fed((length,), 0, length, np.int64)], along)
        yield Case("GatherElements", form, [x, places], along)
        yield Case("ScatterElements", form, [x, np.indices(matrix)[axis, ::-1, ::-1], x], along)
        for name, step in (("every other of", 2), ("reversed", -1)):
            ends = (_longs(0), _longs(length))[:: step // abs(step)]
            yield Case("Slice", f"{name} {form}", [x, *ends, _longs(axis), _longs(step)])
        yield Case("Tile", form, [x, _longs(2 - axis, 1 + axis)])
        yield Case("Expand", form, [Fed((rows, 1) if axis else (COLUMNS,)), _longs(*matrix)])
    yield Case("Gather", "table", [Fed((100,)), Fed(matrix, 0, 100, np.int64)])
    yield Case("GatherND", "rows", [x, Fed((rows, 1), 0, rows, np.int64)])
    yield Case("GatherND", "elements", [x, Fed((count, 2), 0, min(matrix), np.int64)])
    yield Case("ScatterND", "rows", [x, np.arange(rows)[::-2, None], Fed((rows // 2, COLUMNS))])
    cache, update = Fed((1, rows, COLUMNS)), Fed((1, 1, COLUMNS))
    yield Case("TensorScatter", "row", [cache, update, Fed((1,), 0, rows, np.int64)])
    yield Case("ReverseSequence", "rows", [Fed((rows // 4, 4, COLUMNS)), _longs(9, 1, 5, 30)])
    labels = Fed((rows,), 0, COLUMNS, np.int64)
    yield Case("OneHot", "rows", [labels, np.array(COLUMNS), np.array([0, 1], dtype)])
    for mode in ("constant", "reflect", "edge"):
        yield Case("Pad", mode, [image, _longs(0, 0, 1, 1, 0, 0, 1, 1)], {"mode": mode})
    yield Case("Trilu", "upper", [x])
    yield Case("Transpose", "matrix", [x])
    yield Case("Transpose", "to NHWC", [image], {"perm": [0, 2, 3, 1]})
    yield Case("DepthToSpace", "by 2", [image], {"blocksize": 2})
    yield Case("SpaceToDepth", "by 2", [image], {"blocksize": 2})
    yield Case("Reshape", "dense", [x, _longs(-1)])
    yield Case("Flatten", "dense", [image])
    yield Case("Squeeze", "dense", [cache, _longs(0)])
    yield Case("Unsqueeze", "dense", [x, _longs(0)])
    for mode in ("nearest", "linear"):
        yield Case("Resize", mode, [image, None, np.float32([1, 1, 2, 2])], {"mode": mode})


def _layers(rows: int) -> Iterator[Case]:
    batch = rows * COLUMNS // CHANNELS // SIDE**2
    x, image = Fed((rows, COLUMNS)), Fed((batch, CHANNELS, SIDE, SIDE))
    per_channel, per_column = _weight(CHANNELS, low=1, high=2), _weight(COLUMNS)
    window = {"kernel_shape": [2, 2], "strides": [2, 2]}
    for name in ("AveragePool", "LpPool", "MaxPool"):
        yield Case(name, "2x2", [image], window)
    for name in ("GlobalAveragePool", "GlobalLpPool", "GlobalMaxPool", "MeanVarianceNormalization"):
        yield Case(name, "image", [image])
    yield Case("BatchNormalization", "image", [image, *[per_channel] * 4])
    yield Case("InstanceNormalization", "image", [image, per_channel, per_channel])
    yield Case("GroupNormalization", "image", [image, per_channel, per_channel], {"num_groups": 8})
    yield Case("LRN", "image", [image], {"size": 5})
    yield Case("LayerNormalization", "rows", [x, per_column, per_column])
    yield Case("RMSNormalization", "rows", [x, per_column])
    yield Case("Conv", "3x3", [image, _weight(16, CHANNELS, 3, 3)])
    yield Case("ConvTranspose", "2x2", [image, _weight(CHANNELS, 16, 2, 2)], window)
    offsets = Fed((batch, 2, SIDE, SIDE), -1, 1)
    yield Case("DeformConv", "1x1", [image, _weight(16, CHANNELS, 1, 1), offsets])
    yield Case("GridSample", "linear", [image, Fed((batch, SIDE, SIDE, 2), -1, 1)])
    patches = Fed((batch, CHANNELS, SIDE**2))
    yield Case("Col2Im", "2x2", [patches, _longs(SIDE + 1, SIDE + 1), _longs(2, 2)])
    for name in ("MatMul", "Gemm"):
        yield Case(name, "weights", [x, _weight(COLUMNS, 64)])
    yield Case("Einsum", "product", [x, _weight(COLUMNS, 64)], {"equation": "ij,jk->ik"})
    for name, gates in (("RNN", 1), ("GRU", 3), ("LSTM", 4)):
        weights = [_weight(1, gates * 32, n, low=-0.1, high=0.1) for n in (COLUMNS, 32)]
        yield Case(name, "batch 4", [Fed((rows // 4, 4, COLUMNS)), *weights], {"hidden_size": 32})


def _quantized(rows: int, dtype: np.dtype) -> Iterator[Case]:
    x, image = (
        Fed((rows, COLUMNS)),
        Fed((rows * COLUMNS // CHANNELS // SIDE**2, CHANNELS, SIDE, SIDE)),
    )
    scale, zero, scales = np.float32(0.25), np.array(0, dtype), np.full(rows, 0.25, np.float32)
    matrix, filters = (
        _weight(COLUMNS, 64, dtype=np.int8),
        _weight(16, CHANNELS, 3, 3, dtype=np.int8),
    )
    yield Case("DequantizeLinear", "tensor", [x, scale, zero])
    yield Case("DequantizeLinear", "rows", [x, scales], {"axis": 0})
    for target in ("int8", "uint8", "int16", "uint16"):
        yield Case(
            "QuantizeLinear", f"to {target}", [x, np.array(0.25, dtype), np.array(0, target)]
        )
    yield Case("DynamicQuantizeLinear", "dense", [x], outputs=3)
    yield Case("MatMulInteger", "weights", [x, matrix])
    yield Case("ConvInteger", "3x3", [image, filters])
    for name, a, b in (("QLinearMatMul", x, matrix), ("QLinearConv", image, filters)):
        yield Case(name, "weights", [a, scale, zero, b, scale, np.int8(0), scale * 4, zero])


def opset_of(operator: str) -> int:
    return OPSET if onnx.defs.has(operator, OPSET) else onnx.defs.get_schema(operator).since_version


def _takes(operator: str, dtype: np.dtype) -> bool:
    schema = onnx.defs.get_schema(operator, opset_of(operator))
    typed = schema.inputs[{"Where": 1, "OneHot": 2}.get(operator, 0)]
    name = onnx.TensorProto.DataType.Name(helper.np_dtype_to_tensor_dtype(dtype))
    return f"tensor({name.lower()})" in typed.types


def cases(dtype: np.dtype, size: int) -> list[Case]:
    """Those that ONNX defines for the dtype. `size` is in bytes, and a multiple of 1 MiB."""
    rows = size // dtype.itemsize // COLUMNS
    every = [
        *_elementwise(rows, dtype),
        *_along_axes(rows),
        *_moves(rows, dtype),
        *_layers(rows),
        *_quantized(rows, dtype),
    ]
    return [case for case in every if _takes(case.operator, dtype)]


def _values(fed: Fed, dtype: np.dtype, rng: np.random.Generator) -> np.ndarray:
    dtype = np.dtype(fed.dtype or dtype)
    low, high = (0, 2) if dtype.kind == "b" else (fed.low, fed.high)
    low = max(low, 0) if dtype.kind == "u" else low
    values = low + (high - low) * rng.random(fed.shape, np.float32)
    return np.asarray(np.floor(values) if dtype.kind in "biu" else values).astype(dtype)


def build(case: Case, dtype: np.dtype) -> tuple[onnx.ModelProto, dict[str, np.ndarray]]:
    """The model, with fixed shapes and typed outputs, and its feeds."""
    rng, feeds, constants = np.random.default_rng(0), {}, []
    names = ["" if x is None else f"x{i}" for i, x in enumerate(case.inputs)]
    for name, x in zip(names, case.inputs, strict=True):
        if isinstance(x, Fed) and not x.is_constant:
            feeds[name] = _values(x, dtype, rng)
        elif x is not None:
            values = _values(x, dtype, rng) if isinstance(x, Fed) else np.asarray(x)
            constants.append(onnx.numpy_helper.from_array(values, name))
    results = [f"y{i}" for i in range(case.outputs)]
    graph = helper.make_graph(
        [helper.make_node(case.operator, names, results, **case.attributes)],
        case.operator,
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in feeds.items()
        ],
        [helper.make_empty_tensor_value_info(name) for name in results],
        constants,
    )
    opsets = [helper.make_opsetid("", case.opset or opset_of(case.operator))]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=11)
    return onnx.shape_inference.infer_shapes(model), feeds
