"""Elementwise arithmetic that waits until its value is needed, and then becomes one fused step."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lite.core.errors import LiteValueError
from lite.core.graph import Shape, Tensor, emit
from lite.core.kinds import ELEMENTWISE_INPUTS, MAX_INSTRUCTIONS
from lite.core.lengths import Length, broadcast_length, hint, is_open, settled

_COMPARISONS = ("less", "less_equal", "equal", "not_equal")


@dataclass(eq=False)
class Expression:
    opcode: str
    operands: tuple["Operand", ...]
    shape: Shape
    dtype: np.dtype
    stored: Tensor | None = field(default=None, init=False)

    def __add__(self, other: "Operand") -> "Expression":
        return apply("add", self, other)

    def __sub__(self, other: "Operand") -> "Expression":
        return apply("subtract", self, other)

    def __mul__(self, other: "Operand") -> "Expression":
        return apply("multiply", self, other)

    def __truediv__(self, other: "Operand") -> "Expression":
        return apply("divide", self, other)

    def __neg__(self) -> "Expression":
        return apply("negative", self)


Value = Tensor | Expression
Operand = Tensor | Expression | float


def unwrapped(operand: Operand) -> Operand:
    """Without identities, and as a tensor if it has been stored."""
    if isinstance(operand, Expression):
        if operand.stored:
            return operand.stored
        if operand.opcode == "identity":
            return unwrapped(operand.operands[0])
    return operand


def _flatten(root: Expression) -> tuple[list[Tensor], list[tuple[Any, ...]]]:
    """The inputs and the instructions, each an opcode and the numbers of its operands."""
    inputs: list[Tensor] = []
    pending: list[Expression | float] = []

    def visit(node: Operand) -> None:
        if isinstance(node, Tensor):
            inputs.extend([] if node in inputs else [node])
        elif node not in pending:
            for operand in node.operands if isinstance(node, Expression) else ():
                visit(unwrapped(operand))
            pending.append(node)

    visit(root)
    values = [*inputs, *pending]
    return inputs, [
        (node.opcode, *(values.index(unwrapped(operand)) for operand in node.operands))
        if isinstance(node, Expression)
        else ("constant", node)
        for node in pending
    ]


def _fits_one_step(expression: Expression) -> bool:
    inputs, instructions = _flatten(expression)
    return len(inputs) <= len(ELEMENTWISE_INPUTS) and len(instructions) <= MAX_INSTRUCTIONS


def broadcast_shape(*shapes: Shape) -> Shape:
    result: list[Any] = [1] * max(map(len, shapes))
    for shape in shapes:
        for axis, length in enumerate(shape, len(result) - len(shape)):
            result[axis] = broadcast_length(result[axis], length)
            if result[axis] is None:
                raise LiteValueError(f"shapes {' and '.join(map(str, shapes))} do not broadcast")
    return tuple(result)


def tensor_of_lengths(values: Any, dtype: Any = np.int64) -> Tensor:
    """From a length or from lists or an array of them."""
    numbers = np.array(values, object)
    if not any(map(is_open, numbers.flat)):
        return Tensor.constant(numbers, dtype)
    result = Tensor.empty(numbers.shape, dtype)
    zero = Tensor.constant(0, np.int64)
    for index in np.ndindex(numbers.shape):
        code = [("constant", numbers[index]), ("add", 0, 1)]
        emit("elementwise", result[index], zero, arithmetic=zero.dtype, instructions=code)
    return result


def apply(opcode: str, *operands: Operand) -> Expression:
    """Operands broadcast, and but for a `where`'s condition they have one dtype."""
    values = [operand for operand in operands if isinstance(operand, Tensor | Expression)]
    operands = tuple(map(settled, operands))
    if Length in map(type, operands):
        numbers = (tensor_of_lengths(x, values[-1].dtype) if is_open(x) else x for x in operands)
        return apply(opcode, *numbers)
    shape = broadcast_shape(*(value.shape for value in values))
    dtype = np.dtype(bool) if opcode in _COMPARISONS else values[-1].dtype
    expression = Expression(opcode, operands, shape, dtype)
    for value in values:
        if _fits_one_step(expression):
            break
        stored(value)
    return expression


def lazy(value: Value) -> Expression:
    """Gives a tensor the arithmetic operators."""
    return apply("identity", value)


def arithmetic_for(dtypes: Sequence[np.dtype], instructions: Sequence[Any]) -> np.dtype | None:
    """The dtype to compute in, for views of these. None leaves it to NumPy's promotion.

    Beside booleans they may have one dtype, or fp32 and halves. Integers must hold the constants.
    """
    numbers = set(dtypes) - {np.dtype(bool)}
    constants = [operands[0] for opcode, *operands in instructions if opcode == "constant"]

    def holds_constants(least: int, most: int) -> bool:
        return all(isinstance(x, int) and least <= x <= most for x in constants)

    if not numbers and holds_constants(0, 1):
        return np.dtype(np.int8)
    if all(dtype.type.__name__ in ("float32", "float16", "bfloat16") for dtype in numbers):
        return np.dtype(np.float32)
    dtype, *others = numbers
    is_whole = dtype.kind in "iu"
    if others or (is_whole and not holds_constants(np.iinfo(dtype).min, np.iinfo(dtype).max)):
        return None
    return dtype


def assign(destination: Tensor, value: Value) -> Tensor:
    source = unwrapped(value)
    if isinstance(source, Tensor):
        kind = "copy" if source.dtype == destination.dtype else "cast"
        return emit(kind, destination, source.broadcast(destination.shape))
    assert isinstance(source, Expression)
    inputs, instructions = _flatten(source)
    views = (tensor.broadcast(destination.shape) for tensor in inputs)
    return emit(
        "elementwise",
        destination,
        **dict(zip(ELEMENTWISE_INPUTS, views, strict=False)),
        arithmetic=arithmetic_for([x.dtype for x in (destination, *inputs)], instructions),
        instructions=instructions,
    )


def order_like(tensors: Sequence[Tensor], shape: Shape) -> list[int]:
    """The order in memory of the largest of the tensors, preferring those that are not constant."""
    views = (tensor.broadcast(shape) for tensor in tensors)
    return max(views, key=lambda x: (hint(x.distinct_size), x.buffer.constant is None)).order


def stored(value: Value, *, like_operands: bool = True) -> Tensor:
    """The value in memory. An expression is computed there only once."""
    source = unwrapped(value)
    if isinstance(source, Expression):
        shape = source.shape
        order = order_like(_flatten(source)[0], shape) if like_operands else range(len(shape))
        source.stored = assign(Tensor.empty_in_order(shape, source.dtype, order), source)
        return source.stored
    assert isinstance(source, Tensor)
    return source


def dense(value: Value) -> Tensor:
    tensor = stored(value, like_operands=False)
    return tensor if tensor.is_dense else assign(Tensor.empty(tensor.shape, tensor.dtype), tensor)


def with_dense_rows(value: Value) -> Tensor:
    tensor = stored(value)
    return tensor if tensor.has_dense_rows else dense(tensor)


def reshape(value: Value, shape: Sequence[int]) -> Tensor:
    tensor = stored(value).view(*shape) or dense(value).view(*shape)
    assert tensor is not None
    return tensor


def cast(value: Value, dtype: Any) -> Value:
    if value.dtype == dtype:
        return value
    source = stored(value)
    return assign(Tensor.empty_in_order(source.shape, dtype, source.order), source)
