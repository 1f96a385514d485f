"""What can be told of a graph's scales, zero points and biases before it runs."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from lite.compiler.nodes import Node
from lite.core.graph import Shape
from lite.formats.onnx.protos import pb
from lite.ops.quantized import BYTE_TYPES, Grid, whole_range

_BYTE_CODES = {pb.TensorProto.INT8: np.int8, pb.TensorProto.UINT8: np.uint8}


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

    def learn(self, node: Node) -> None:
        self.writers.update(dict.fromkeys(node.outputs, node))
        name, source = node.outputs[0], next(iter(node.inputs), "")
        value = self.constants.get(source)
        if node.operator == "Cast" and value is not None and value.dtype in BYTE_TYPES:
            dtype = _BYTE_CODES.get(node.attributes["to"])
            value = None if dtype is None else value.astype(dtype)
        elif node.operator == "Mul":  # the scale of a QGemm's bias
            factors = [self.constants.get(x) for x in node.inputs]
            are_scales = all(
                x is not None and x.dtype == np.float32 and x.ndim < 2 for x in factors
            )
            value = np.asarray(np.multiply(*factors)) if are_scales else None  # type: ignore[arg-type]
        elif node.operator != "Identity":
            value = None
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
            dtype = _BYTE_CODES.get(node.attributes.get("output_dtype") or pb.TensorProto.UINT8)
            return None if dtype is None else np.zeros((), dtype)
        writer = self.writers.get(node.inputs[0])
        is_quantized = writer is not None and writer.operator == "QuantizeLinear"
        like = self._zero(writer) if writer and is_quantized else self.constants.get(node.inputs[0])
        return None if like is None else np.zeros((), like.dtype)

    def grid(self, node: Node) -> Grid | None:
        """That of a QuantizeLinear or DequantizeLinear on fp32, if it is constant and positive."""
        scale, zero = self.constants.get(node.inputs[1]), self._zero(node)
        float_type = "precision" if node.operator == "QuantizeLinear" else "output_dtype"
        if (
            scale is None
            or zero is None
            or node.attributes.get("block_size")
            or node.attributes.get(float_type, 0) not in (0, pb.TensorProto.FLOAT)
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
        limits = [node.attributes.get("min", -np.inf), node.attributes.get("max", np.inf)]
        for side, name in enumerate(node.inputs[1:]):
            value = self.floats(name) if name else np.array(limits[side])
            if value is None or value.shape:
                return None
            limits[side] = float(value)
        return (limits[0], limits[1]) if limits[0] <= limits[1] else None

    def integer_bias(self, name: str, x: Grid, weight: Coded) -> np.ndarray | None:
        """A bias in units of the sums, if it is one row and no sum can overflow with it.

        Quantisers give a channel with tiny weights a bias that all but fills an int32. It is cut
        back to leave room for the sums, by less than half a step of any grid that reaches it.
        """
        bias, shape = self.floats(name), self.shapes.get(weight.integers)
        if bias is None or not shape or bias.shape[:-1] not in ((), (1,)):
            return None
        outputs = shape[weight.axis]
        if not outputs or bias.size not in (1, outputs):
            return None
        with np.errstate(all="ignore"):
            units = np.rint(bias.ravel() / (x.scale * weight.grid.scale))
        room = 2.0**31 - 1 - _reach(x) * np.prod(shape, dtype=float) / outputs * 255
        values = self.constants.get(weight.integers)
        if values is not None and not np.all(abs(units) <= room):
            rows = np.moveaxis(values, weight.axis, 0).reshape(outputs, -1).astype(np.int16)
            room = 2.0**31 - 1 - _reach(x) * abs(rows - weight.grid.zero.reshape(-1, 1)).sum(1)
        fits = np.all(abs(units) * (1 - 1 / 512) <= room)
        return np.asarray(np.clip(units, -room, room), np.int32) if fits else None


def _reach(grid: Grid) -> int:
    """How far an integer can lie from its zero point."""
    return max(abs(int(grid.zero) - bound) for bound in whole_range(grid.zero.dtype))
