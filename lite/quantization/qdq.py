"""Writes QuantizeLinear and DequantizeLinear into a graph. Tensors keep their names."""

import copy
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import onnx
from onnx import helper

from lite.ops.quantized import Grid
from lite.quantization.embeddings import Embeddings
from lite.quantization.placement import Placement
from lite.quantization.preparation import Folded
from lite.quantization.source import Parts
from lite.quantization.weights import QuantizedLayer, quantized_rows


class Quantized(NamedTuple):
    parts: Parts
    grids: Mapping[str, Grid]
    integers: Mapping[str, str]
    """For each int8 tensor, the name of its integers."""


class _Writer:
    def __init__(self, folded: Folded) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.integers: dict[str, str] = {}
        self._folded = folded

    def _add(self, operator: str, inputs: list[str], output: str, axis: int | None = None) -> str:
        self.nodes.append(helper.make_node(operator, inputs, [output], axis=axis))
        return output

    def _grid(self, near: str, grid: Grid) -> list[str]:
        return [self._folded.add_constant(near, *item) for item in grid._asdict().items()]

    def round_trip(self, name: str, source: str, result: str, grid: Grid) -> str:
        numbers = self._grid(name, grid)
        self.integers[name] = integers = self._folded.fresh(name, "int8")
        self._add("QuantizeLinear", [source, *numbers], integers)
        return self._add("DequantizeLinear", [integers, *numbers], result)

    def constant(self, near: str, integers: np.ndarray, scales: np.ndarray, axis: int) -> str:
        grid = Grid(scales, np.zeros(scales.shape, integers.dtype))
        inputs = [self._folded.add_constant(near, "values", integers), *self._grid(near, grid)]
        return self._add("DequantizeLinear", inputs, self._folded.fresh(near, "fp32"), axis)

    def embedding(self, gather: onnx.NodeProto, table: np.ndarray) -> None:
        """Rows are picked before they are scaled, so that the table never exists in floats."""
        (near, index), [result] = gather.input, gather.output
        arrays = dict(zip(("values", "scales"), quantized_rows(table), strict=True))
        integers, scales = (
            self._add(
                "Gather",
                [self._folded.add_constant(near, role, x), index],
                self._folded.fresh(result, role),
            )
            for role, x in arrays.items()
        )
        floats = self._folded.fresh(result, "unscaled")
        self.nodes.append(helper.make_node("Cast", [integers], [floats], to=onnx.TensorProto.FLOAT))
        self.nodes.append(helper.make_node("Mul", [floats, scales], [result], gather.name))


def with_qdq(
    folded: Folded,
    placement: Placement,
    grids: Mapping[str, Grid],
    layers: Sequence[QuantizedLayer],
) -> Quantized:
    writer, entered = _Writer(folded), {}
    by_name = {each.layer.node.name: each for each in layers}
    embeddings = Embeddings(folded.constants)
    for node in map(copy.deepcopy, folded.nodes):
        table = None if node.name in folded.kept else embeddings.table_of(node)
        if (
            table is not None
            and table.dtype == np.float32
            and node.input[1] not in folded.constants
        ):
            writer.embedding(node, table)
            continue
        if q := by_name.get(node.name):
            x = node.input[0]
            if x not in placement.computed and x not in entered:
                entered[x] = writer.round_trip(x, x, folded.fresh(x, "rounded"), grids[x])
            node.input[:] = [
                entered.get(x, x),
                writer.constant(f"{node.name}/w", q.weights, q.scales, q.layer.output_axis),
            ]
            if q.bias is not None:
                node.input.append(writer.constant(f"{node.name}/b", q.bias, q.bias_scales, 0))
        writer.nodes.append(node)
        for position, name in enumerate(node.output):
            if name in placement.computed and name in grids:
                node.output[position] = folded.fresh(name, "fp32")
                writer.round_trip(name, node.output[position], name, grids[name])
    return Quantized(folded.with_nodes(writer.nodes), grids, writer.integers)
