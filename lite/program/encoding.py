"""Turns steps into the bytes that C loads. docs/architecture.md describes them."""

import struct
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from lite.core.errors import LiteMemoryError
from lite.core.executor import MAGIC, MAX_RANK, STEP_KINDS, STEP_NAME_BYTES, code
from lite.core.graph import Buffer, Epilogue, Step

Places = Mapping[Buffer, tuple[int, int]]
"""For each buffer, the number of the memory that holds it and its offset there."""

_FP32, _FP64, _BOOL = np.dtype(np.float32), np.dtype(np.float64), np.dtype(bool)
_NAMED_PARAMS = {"reduce": "fold", "arg_reduce": "fold", "top_k": "fold", "pool": "pool"}
_NAMED_PARAMS |= {"recurrence": "cell", "qpool": "pool"}
_TYPED_VIEWS = {"cast", "quantize", "dequantize", "lookup", "qadd", "qmultiply", "qconv", "qpool"}
_FP32_ONLY = {"reduce", "matmul", "conv", "depthwise", "pool", "softmax", "layer_norm"}
_NUMBERS = {np.dtype(letter) for letter in "?bBhHiIqQefd"}
_ANY_TYPE_OPCODES = {
    *("constant", "identity", "negative", "abs", "add", "subtract", "multiply", "multiply_add"),
    *("maximum", "minimum", "less", "less_equal", "equal", "not_equal", "where"),
    *("logical_not", "logical_and", "logical_or", "logical_xor"),
}
_INTEGER_OPCODES = _ANY_TYPE_OPCODES | {"floor_divide", "fmod", "remainder"}
_FP32_OPCODES = _ANY_TYPE_OPCODES | {
    *("divide", "power", "sqrt", "exp", "log", "tanh", "sigmoid", "erf", "sin", "cos"),
    *("floor", "ceil", "rint", "trunc"),
}


def _is_on_integers(step: Step) -> bool:
    return step.kind == "elementwise" and any(view.dtype.kind in "iu" for view in step.views)


def _has_elementwise_kernel(step: Step, dtypes: set[np.dtype]) -> bool:
    """Beside booleans it may have one dtype: fp32, or an integer type that int64 holds."""
    opcodes = {instruction[0] for instruction in step.params}
    dtype, *others = dtypes - {_BOOL} or {_FP32}
    if others or not dtype.isnative:
        return False
    if dtype.kind not in "iu":
        return dtype == _FP32 and opcodes <= _FP32_OPCODES
    limits = np.iinfo(dtype)
    constants = (operands[0] for opcode, *operands in step.params if opcode == "constant")
    return (
        dtype != np.uint64
        and opcodes <= _INTEGER_OPCODES
        and all(isinstance(x, int) and limits.min <= x <= limits.max for x in constants)
    )


def has_kernel(step: Step) -> bool:
    """Whether C can run the step. If not, it is a host step.

    Kinds that are not named here are only ever recorded with dtypes that their kernels take.
    """
    dtypes = {view.dtype for view in step.views}
    if max(view.ndim for view in step.views) > MAX_RANK or step.kind not in STEP_KINDS:
        return False
    if step.kind == "elementwise":
        return _has_elementwise_kernel(step, dtypes)
    if step.kind in ("cast", "arg_reduce", "top_k"):
        return dtypes <= _NUMBERS
    if step.kind == "col2im":
        return dtypes in ({_FP32}, {_FP64})
    return dtypes == {_FP32} or step.kind not in _FP32_ONLY


def _bits(value: float) -> int:
    return int(struct.unpack("<q", struct.pack("<d", value))[0])


def _params(step: Step) -> Iterator[int]:
    on_integers = _is_on_integers(step)
    if on_integers or step.kind in _TYPED_VIEWS:
        yield from (code("number", view.dtype.name) for view in step.views)
    elif step.kind in ("arg_reduce", "top_k"):
        yield code("number", step.views[1].dtype.name)
    param: Any
    for param in step.params:
        if step.kind == "elementwise":
            opcode, *operands = param
            words = [_bits(operands[0])] if opcode == "constant" and not on_integers else operands
            yield from (code("op", opcode), *words, *[0] * (3 - len(words)))
        elif isinstance(param, str):
            yield code(_NAMED_PARAMS[step.kind], param)
        elif isinstance(param, Epilogue):
            numbers = map(_bits, (param.a, param.b, param.gain, param.offset))
            yield from (code("activation", param.activation), *numbers)
            yield code("residual", param.residual)
        else:
            items = param if isinstance(param, tuple) else [param]
            yield from (_bits(item) if isinstance(item, float) else item for item in items)


def encode(steps: Sequence[Step], places: Places, memory_sizes: Sequence[int]) -> bytes:
    words = [MAGIC, len(memory_sizes), *memory_sizes, len(steps)]
    for step in steps:
        kind = "int_elementwise" if _is_on_integers(step) else step.kind
        name = kind.encode().ljust(STEP_NAME_BYTES, b"\0")
        words += *struct.unpack(f"<{STEP_NAME_BYTES // 8}q", name), len(step.views)
        for view in step.views:
            memory, offset = places[view.buffer]
            words += (
                memory,
                offset + view.offset if view.size else 0,
                view.dtype.itemsize,
                view.ndim,
            )
            for length, stride in zip(view.shape, view.strides, strict=True):
                words += length, stride
        params = list(_params(step))
        words += len(params), *params
    try:
        return struct.pack(f"<{len(words)}q", *words)
    except struct.error:
        raise LiteMemoryError("its arrays are larger than any memory") from None
