"""What can be told of a graph's scales, zero points and biases before it runs."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from lite.compiler.nodes import Node
from lite.core.graph import Shape
from lite.operators.element_types import ElementType
from lite.ops.quantized import BYTE_TYPES, Grid, whole_range

_BYTE_CODES = {ElementType.int8: np.int8, ElementType.uint8: np.uint8}
_LARGEST_BIAS = 2.0**64
"""The kernels hold their numbers below this."""


class Coded(NamedTuple):
    """A float value as the name of its integers. A grid with many scales runs along `axis`."""

    integers: str
    grid: Grid
    axis: int = 0


def level_of(value: float, grid: Grid) -> int:
    with np.errstate(over="ignore"):
        level = np.rint(np.float32(value) / grid.scale) + np.float64(grid.zero)
    return int(np.clip(level, *whole_range(grid.zero.dtype)))


class Facts:
    """It learns of each node in turn."""

    def __init__(self, constants: Mapping[str, np.ndarray]) -> None:
        self.constants = dict(constants)
        self.shapes: dict[str, Shape] = {name: x.shape for name, x in constants.items()}
        """Of constants, and of what is quantised or dequantised from them."""
        self.writers: dict[str, Node] = {}

    def _integer_type(self, name: str) -> np.dtype | None:
        """That of a constant, or of a QuantizeLinear's result."""
        writer = self.writers.get(name)
        is_quantized = writer is not None and writer.operator == "QuantizeLinear"
        like = self._zero(writer) if writer and is_quantized else self.constants.get(name)
        return None if like is None else like.dtype

    def _folded(self, node: Node) -> np.ndarray | None:
        """The result of a node by which exporters and importers make a zero point or a bias."""
        value = self.constants.get(next(iter(node.inputs), ""))
        if value is None or node.operator == "Identity":
            return value
        if node.operator == "Transpose":
            order = node.attributes.get("perm")
            return value.transpose(order) if sorted(order or [-1]) == [*range(value.ndim)] else None
        if node.operator == "Cast" and value.dtype == np.int32 and _is_row(value):
            is_to_fp32 = node.attributes["to"] == ElementType.float32
            return value.astype(np.float32) if is_to_fp32 else None
        if node.operator == "Cast" and value.dtype in BYTE_TYPES:
            code = _BYTE_CODES.get(node.attributes["to"])
            return None if code is None else value.astype(code)
        if node.operator == "CastLike" and value.dtype.kind in "iu" and not value.ndim:
            dtype = self._integer_type(node.inputs[1])
            return value.astype(dtype) if dtype in BYTE_TYPES else None
        if node.operator == "Mul" and (factor := self.constants.get(node.inputs[1])) is not None:
            are_rows = all(x.dtype == np.float32 and _is_row(x) for x in (value, factor))
            return np.asarray(value * factor) if are_rows else None
        return None

    def learn(self, node: Node) -> None:
        self.writers.update(dict.fromkeys(node.outputs, node))
        name, source, value = node.outputs[0], next(iter(node.inputs), ""), self._folded(node)
        if isinstance(value, np.ndarray):
            self.constants[name], self.shapes[name] = value, value.shape
        elif (
            node.operator in ("QuantizeLinear", "DequantizeLinear")
            and source in self.shapes
            and all(name in self.constants for name in node.inputs[1:])
        ):
            self.shapes[name] = self.shapes[source]

    def _zero(self, node: Node) -> np.ndarray | None:
        if len(node.inputs) > 2:
            return self.constants.get(node.inputs[2])
        if node.operator == "QuantizeLinear":
            dtype = _BYTE_CODES.get(node.attributes.get("output_dtype") or ElementType.uint8)
            return None if dtype is None else np.zeros((), dtype)
        like = self._integer_type(node.inputs[0])
        return None if like is None else np.zeros((), like)

    def grid(self, node: Node) -> Grid | None:
        """That of a QuantizeLinear or DequantizeLinear on fp32, if it is constant and positive."""
        scale, zero = self.constants.get(node.inputs[1]), self._zero(node)
        float_type = "precision" if node.operator == "QuantizeLinear" else "output_dtype"
        if (
            scale is None
            or zero is None
            or node.attributes.get("block_size")
            or node.attributes.get(float_type, 0) not in (0, ElementType.float32)
            or scale.dtype != np.float32
            or zero.dtype.kind not in "iu"
            or max(scale.ndim, zero.ndim) > 1
            or zero.size not in (1, scale.size)
            or not (scale.size and np.all((scale > 0) & np.isfinite(scale)))
        ):
            return None
        return Grid(scale.squeeze(), zero.squeeze())

    def floats(self, name: str) -> np.ndarray | None:
        """The exact values of a constant, or of a dequantised vector."""
        node = self.writers.get(name)
        if not node or node.operator != "DequantizeLinear":
            value = self.constants.get(name)
            return None if value is None or value.dtype.kind != "f" else value.astype(np.float64)
        integers, grid = self.constants.get(node.inputs[0]), self.grid(node)
        if integers is None or not grid or integers.dtype != grid.zero.dtype:
            return None
        if grid.scale.ndim and grid.scale.shape != integers.shape:
            return None
        return np.asarray((integers.astype(np.float64) - grid.zero) * grid.scale)

    def clamp(self, node: Node) -> tuple[float, float] | None:
        """The limits of a Relu, or of a Clip by constants."""
        if node.operator == "Relu":
            return 0, np.inf
        if node.operator != "Clip":
            return None
        limits = [-np.inf, np.inf]
        for side, name in enumerate(node.inputs[1:]):
            value = self.floats(name) if name else np.array(limits[side])
            if value is None or value.shape:
                return None
            limits[side] = float(value)
        low, high = limits
        return (low, high) if low <= high else None

    def bias(self, name: str) -> np.ndarray | None:
        """The values of a constant row, if the integer kernels can add them."""
        values = self.floats(name)
        if values is None or not _is_row(values) or not np.all(abs(values) < _LARGEST_BIAS):
            return None
        return values.ravel()


def _is_row(values: np.ndarray) -> bool:
    return values.shape[:-1] in ((), (1,))
