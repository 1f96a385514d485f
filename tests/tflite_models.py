"""Writes small TFLite models with LiteRT's own schema, and runs them in LiteRT."""

import re
from dataclasses import dataclass, field

import flatbuffers
import numpy as np
import pytest

_REASON = "LiteRT is not installed"
schema = pytest.importorskip("ai_edge_litert.schema_py_generated", reason=_REASON)
interpreter = pytest.importorskip("ai_edge_litert.interpreter", reason=_REASON)

KERNEL_SETS = {
    "reference": "BUILTIN_REF",
    "builtin": "BUILTIN_WITHOUT_DEFAULT_DELEGATES",
    "xnnpack": "BUILTIN",
}


@dataclass(eq=False)
class T:
    """A tensor. One with a `value` is a constant, and one with a `feed` is an input."""

    dtype: object = np.float32
    shape: tuple = ()
    scale: object = None
    zero: object = 0
    axis: int = 0
    value: np.ndarray | None = None
    feed: np.ndarray | None = None
    name: str | None = None
    fields: dict = field(default_factory=dict)
    """Any others of the schema's."""


def fed(array, scale=None, zero=0, **others):
    array = np.asarray(array)
    return T(array.dtype, array.shape, scale, zero, feed=array, **others)


def fixed(array, scale=None, zero=0, axis=0, **others):
    """Python's numbers become int32 or float32."""
    if not isinstance(array, np.ndarray | np.generic):
        array = np.array(array, np.float32 if np.any([isinstance(array, float)]) else np.int32)
    return T(array.dtype, array.shape, scale, zero, axis, np.asarray(array), **others)


def variable(*shape, dtype=np.float32, **others):
    return T(dtype, shape, fields={"isVariable": True}, **others)


def filled(table, **fields):
    for name, value in fields.items():
        name = re.sub("_(.)", lambda match: match[1].upper(), name)
        assert hasattr(table, name), name
        setattr(table, name, value)
    return table


@dataclass
class Op:
    """`options` is the name of their table less "Options", or a custom operator's bytes."""

    name: str
    inputs: list
    outputs: list
    options: str | bytes | None = None
    fields: dict = field(default_factory=dict)


def op(name, inputs, outputs, options=None, /, **fields):
    """An input may be None, or what `fixed` takes."""
    inputs = [x if x is None or isinstance(x, T) else fixed(x) for x in inputs]
    return Op(name, inputs, outputs if isinstance(outputs, list) else [outputs], options, fields)


@dataclass
class Subgraph:
    """By default the inputs are the tensors that have a feed, and the outputs the last op's."""

    ops: list
    inputs: list | None = None
    outputs: list | None = None

    def __post_init__(self):
        used = [x for each in self.ops for x in each.inputs + each.outputs if x]
        if self.inputs is None:
            self.inputs = [x for x in dict.fromkeys(used) if x.feed is not None]
        self.outputs = self.ops[-1].outputs if self.outputs is None else self.outputs
        self.tensors = list(dict.fromkeys([*self.inputs, *used, *self.outputs]))

    def indices(self, tensors):
        return [self.tensors.index(x) if x else -1 for x in tensors]


def _tensor(model, x, number):
    type_name = x.dtype if isinstance(x.dtype, str) else np.dtype(x.dtype).name.upper()
    name = f"t{number}" if x.name is None else x.name
    tensor = filled(schema.TensorT(), shape=list(x.shape), name=name)
    tensor.type = getattr(schema.TensorType, type_name)
    if x.value is not None:
        tensor.buffer = len(model.buffers)
        model.buffers.append(filled(schema.BufferT(), data=np.frombuffer(x.value.tobytes(), "u1")))
    if x.scale is not None:
        scale, zero = np.broadcast_arrays(np.ravel(x.scale), x.zero)
        grid = {"scale": scale.tolist(), "zero_point": zero.tolist(), "quantized_dimension": x.axis}
        tensor.quantization = filled(schema.QuantizationParametersT(), **grid)
    return filled(tensor, **x.fields)


def _operator(model, subgraph, given):
    number = getattr(schema.BuiltinOperator, given.name, schema.BuiltinOperator.CUSTOM)
    code = {"builtin_code": number, "deprecated_builtin_code": min(number, 127)}
    code["version"] = 2 if given.name == "BROADCAST_TO" else 1  # it has no first version
    is_custom = number == schema.BuiltinOperator.CUSTOM
    code["custom_code"] = given.name if is_custom else None
    operator = filled(schema.OperatorT(), opcode_index=len(model.operatorCodes))
    model.operatorCodes.append(filled(schema.OperatorCodeT(), **code))
    operator.inputs, operator.outputs = map(subgraph.indices, (given.inputs, given.outputs))
    if is_custom:
        operator.customOptions = list(given.options or b"")
    elif given.options:
        name = f"{given.options}Options"
        union = "builtinOptions" + "2" * hasattr(schema.BuiltinOptions2, name)
        setattr(operator, union, filled(getattr(schema, f"{name}T")(), **given.fields))
        kinds = getattr(schema, union.replace("b", "B", 1))
        setattr(operator, f"{union}Type", getattr(kinds, name))
    return operator


def model_of(*subgraphs):
    """Each is a Subgraph, or its one Op."""
    model = filled(schema.ModelT(), version=3, operator_codes=[], subgraphs=[])
    model.buffers = [schema.BufferT()]
    for given in (x if isinstance(x, Subgraph) else Subgraph([x]) for x in subgraphs):
        subgraph = schema.SubGraphT()
        subgraph.tensors = [_tensor(model, x, i) for i, x in enumerate(given.tensors)]
        subgraph.operators = [_operator(model, given, x) for x in given.ops]
        subgraph.inputs, subgraph.outputs = map(given.indices, (given.inputs, given.outputs))
        model.subgraphs.append(subgraph)
    return model


def packed(model):
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def written(*subgraphs):
    return packed(model_of(*subgraphs))


def unpacked(data):
    return schema.ModelT.InitFromPackedBuf(data)


class Oracle:
    """Its variables keep their values from run to run."""

    def __init__(self, data, kernels="reference"):
        resolver = getattr(interpreter.OpResolverType, KERNEL_SETS[kernels])
        self.interpreter = interpreter.Interpreter(
            model_content=data, num_threads=1, experimental_op_resolver_type=resolver
        )
        self.interpreter.allocate_tensors()

    def run(self, arrays):
        """Both are lists, in the file's order."""
        runner = self.interpreter
        for port, array in zip(runner.get_input_details(), arrays, strict=True):
            if tuple(port["shape"]) != array.shape:
                runner.resize_tensor_input(port["index"], array.shape)
                runner.allocate_tensors()
        for port, array in zip(runner.get_input_details(), arrays, strict=True):
            runner.set_tensor(port["index"], array)
        runner.invoke()
        return [
            runner.get_tensor(port["index"])
            if all(port["shape"])
            else np.empty(port["shape"], port["dtype"])
            for port in runner.get_output_details()
        ]


def run_lite(model, arrays):
    feeds = {port.name: x for port, x in zip(model.inputs, arrays, strict=True)}
    results = model.run(feeds)
    return [results[port.name] for port in model.outputs]
