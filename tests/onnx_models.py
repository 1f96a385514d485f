"""Builds small ONNX models."""

import numpy as np
from onnx import helper, numpy_helper
from shared_data import oracle

from lite.formats.onnx.reader import from_proto
from lite.model import Model

IR_VERSION = 10


def _names(names):
    return names.split() if isinstance(names, str) else list(names)


def node(operator, inputs, outputs="y", **attributes):
    """Names are lists, or strings with spaces between them. Arrays become tensor attributes."""
    values = {
        key: numpy_helper.from_array(x) if isinstance(x, np.ndarray) else x
        for key, x in attributes.items()
    }
    return helper.make_node(operator, _names(inputs), _names(outputs), **values)


def port(name, form=None):
    """`form` is an array, a shape of float32, a (dtype, shape) pair, or None to say nothing."""
    if form is None:
        return helper.make_empty_tensor_value_info(name)
    if isinstance(form, np.ndarray | np.generic):
        form = form.dtype, form.shape
    has_dtype = len(form) == 2 and isinstance(form[0], type | np.dtype)
    dtype, shape = form if has_dtype else (np.float32, form)
    return helper.make_tensor_value_info(
        name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape
    )


def graph(nodes, inputs=(), outputs="y", constants=None):
    """Inputs and outputs are names, or dicts of name to what `port` takes."""
    inputs, outputs = (
        each if isinstance(each, dict) else dict.fromkeys(_names(each))
        for each in (inputs, outputs)
    )
    return helper.make_graph(
        nodes,
        "graph",
        [port(*item) for item in inputs.items()],
        [port(*item) for item in outputs.items()],
        [numpy_helper.from_array(np.asarray(x), name) for name, x in (constants or {}).items()],
    )


def model(nodes, inputs=(), outputs="y", constants=None, opset=17):
    return helper.make_model(
        graph(nodes, inputs, outputs, constants),
        opset_imports=[helper.make_opsetid("", opset)],
        ir_version=IR_VERSION,
    )


def one_node(operator, x, *constants, opset=17, outputs="y", **attributes):
    """A model with the input "x". Its node's other inputs are constants, or None if omitted."""
    names = ["" if value is None else f"c{i}" for i, value in enumerate(constants)]
    given = {name: value for name, value in zip(names, constants, strict=True) if name}
    only = node(operator, ["x", *names], outputs, **attributes)
    return model([only], {"x": x}, outputs, given, opset)


def fed(operator, *inputs, opset=18, **attributes):
    """A model of one node whose inputs are all fed, and its feeds."""
    feeds = {f"x{i}": np.asarray(x) for i, x in enumerate(inputs)}
    return model([node(operator, list(feeds), **attributes)], feeds, opset=opset), feeds


def loaded(proto, **settings):
    return Model(from_proto(proto), **settings)


def saved(proto, path):
    path.write_bytes(proto.SerializeToString())
    return path


def run(proto, feeds):
    return list(loaded(proto).run(feeds).values())


def run_oracle(proto, feeds):
    return oracle(proto.SerializeToString()).run(None, feeds)
