"""Rounds only a model's weights, in blocks, and writes ONNX Runtime's operators for them."""

import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import helper

from lite.core.files import refuse_overwriting, replacing, require_writable
from lite.core.float_mode import standard_floats
from lite.model import as_path, files_read_by
from lite.ops.blocks import LEAST_BLOCK, packed_levels
from lite.ops.checks import as_choice, require
from lite.quantization.embeddings import Embeddings, is_finite_matrix
from lite.quantization.preparation import Folded, attributes_of, reads_of
from lite.quantization.samples import Progress
from lite.quantization.serialization import serialized
from lite.quantization.source import Parts, read_float_model, require_one_file

BLOCK_SIZE = 32
_BLOCK_SIZES = (16, 32, 64, 128, 256)
"""Those for which ONNX Runtime has kernels."""
BITS = {"int4": 4, "int8": 8}
_PEAK_LEVELS = {4: (7, 7.5, 8, 8.5, 9), 8: (127,)}
"""Where a block's largest weight may land. The one that leaves the least error is taken."""
_CHUNK_SIZE = 1 << 17
_DOMAIN = "com.microsoft"
_INT8_ACCURACY = 4


@dataclass(frozen=True)
class WeightReport:
    float_bytes: int
    quantized_bytes: int
    weight_errors: dict[str, float]
    """By node, largest first: the RMS of what rounding changes, over that of the weights."""


class _Rounded(NamedTuple):
    levels: np.ndarray
    scales: np.ndarray
    error: float


def _shortened(scales: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """To the digits of bfloat16, in which kernels then hold them."""
    nearest = (scales.view(np.uint32) + np.uint32(0x8000)) & np.uint32(0xFFFF0000)
    return nearest.view(np.float32).astype(dtype).astype(np.float32)


def _levels(blocks: np.ndarray, scales: np.ndarray, bits: int) -> np.ndarray:
    quotients = blocks / np.where(scales == 0, np.float32(1), scales)
    return np.asarray(np.rint(quotients).clip(-(1 << bits - 1), (1 << bits - 1) - 1))


def _rounded(matrix: np.ndarray, bits: int, size: int) -> _Rounded:
    """The sign of a scale turns its block's peak to the negative side, which has one more level."""
    outputs, count = len(matrix), -(-matrix.shape[1] // size)
    levels = np.empty((outputs, count * size * bits // 8), np.uint8)
    scales, lost, whole = np.empty((outputs, count), matrix.dtype), 0.0, 0.0
    step = max(_CHUNK_SIZE // (count * size), 1)
    for rows in (slice(first, first + step) for first in range(0, outputs, step)):
        padded = np.pad(matrix[rows].astype(np.float32), [(0, 0), (0, -matrix.shape[1] % size)])
        blocks = padded.reshape(-1, size)
        peaks = np.take_along_axis(blocks, np.abs(blocks).argmax(1)[:, None], 1)
        tried = [_shortened(peaks / np.float32(-n), matrix.dtype) for n in _PEAK_LEVELS[bits]]
        misses = (_levels(blocks, scale, bits) * scale - blocks for scale in tried)
        errors = np.array([np.einsum("ij,ij->i", x, x) for x in misses])
        best = np.choose(errors.argmin(0)[:, None], tried)
        signed = _levels(blocks, best, bits).astype(np.int8).reshape(padded.shape)
        levels[rows], scales[rows] = packed_levels(signed, bits), best.reshape(-1, count)
        lost += float(errors.min(0).sum())
        whole += float(np.square(blocks).sum())
    return _Rounded(levels.reshape(outputs, count, -1), scales, math.sqrt(lost / (whole or 1)))


class _Matrix(NamedTuple):
    """A constant that is taken as [outputs, inputs]."""

    name: str
    is_transposed: bool


def _graphs_of(node: onnx.NodeProto) -> list[onnx.GraphProto]:
    return [each.g for each in node.attribute if each.type == each.GRAPH]


def _all_nodes(nodes: Iterable[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
    for node in nodes:
        yield node
        for graph in _graphs_of(node):
            yield from _all_nodes(graph.node)


class _Rewriter:
    def __init__(self, folded: Folded, bits: int, block_size: int, keep_float: set[str]) -> None:
        self._folded, self._bits, self._block_size = folded, bits, block_size
        self._keep_float, self._embeddings = keep_float, Embeddings(folded.constants)
        self._transposed = {
            node.output[0]: node.input[0]
            for node in _all_nodes(folded.nodes)
            if node.op_type == "Transpose" and attributes_of(node).get("perm", [1, 0]) == [1, 0]
        }
        self._stored: dict[tuple[_Matrix, int], tuple[list[str], float]] = {}
        self.errors: dict[str, float] = {}

    def _rows(self, matrix: _Matrix) -> np.ndarray:
        x = self._folded.constants[matrix.name]
        return x.T if matrix.is_transposed else x

    def _store(self, node: onnx.NodeProto, matrix: _Matrix, size: int) -> list[str]:
        """The names of the levels and the scales, which an embedding and an output layer share."""
        if (matrix, size) not in self._stored:
            levels, scales, error = _rounded(self._rows(matrix), self._bits, size)
            arrays = {"levels": levels, "scales": scales}
            names = [self._folded.add_constant(matrix.name, *item) for item in arrays.items()]
            self._stored[matrix, size] = names, error
        names, self.errors[node.name or node.output[0]] = self._stored[matrix, size]
        return names

    def _product(self, node: onnx.NodeProto) -> list[onnx.NodeProto]:
        settings, (x, name, *bias) = attributes_of(node), filter(None, node.input)
        flips = settings.get("transB", 0) + (name in self._transposed)
        matrix = _Matrix(self._transposed.get(name, name), flips % 2 == 0)
        is_plain = settings.get("alpha", 1) == settings.get("beta", 1) == 1
        constant = self._folded.constants.get(matrix.name, np.zeros(0))
        if not is_plain or settings.get("transA") or not is_finite_matrix(constant):
            return []
        outputs, inputs = self._rows(matrix).shape
        if inputs < LEAST_BLOCK:
            return []
        product = self._folded.fresh(node.output[0], "product") if bias else node.output[0]
        sizes: dict[str, Any] = {"K": inputs, "N": outputs, "block_size": self._block_size}
        sizes |= {"bits": self._bits, "accuracy_level": _INT8_ACCURACY, "domain": _DOMAIN}
        operands = [x, *self._store(node, matrix, self._block_size)]
        nodes = [helper.make_node("MatMulNBits", operands, [product], node.name, **sizes)]
        return nodes + [helper.make_node("Add", [product, each], node.output) for each in bias]

    def _embedding(self, node: onnx.NodeProto) -> list[onnx.NodeProto]:
        name = node.input[0]
        matrix = _Matrix(self._transposed.get(name, name), name in self._transposed)
        if self._embeddings.table_of(node, matrix.name) is None:
            return []
        table = self._rows(matrix)
        size = math.gcd(table.shape[1], self._block_size)
        if size < LEAST_BLOCK:
            return []
        levels, scales = self._store(node, matrix, size)
        shape = self._folded.add_constant(levels, "shape", np.array([len(table), -1], np.int64))
        rows = self._folded.fresh(levels, "rows")
        settings: dict[str, Any] = {"bits": self._bits, "block_size": size, "domain": _DOMAIN}
        inputs = [rows, node.input[1], scales]
        return [
            helper.make_node("Reshape", [levels, shape], [rows]),
            helper.make_node("GatherBlockQuantized", inputs, node.output, node.name, **settings),
        ]

    def _replaced(self, node: onnx.NodeProto) -> list[onnx.NodeProto]:
        for graph in _graphs_of(node):
            inner = self.rewritten(graph.node, [port.name for port in graph.output])
            graph.ClearField("node")
            graph.node.extend(inner)
        if node.domain not in ("", "ai.onnx") or self._keep_float & {node.name, *node.output}:
            return [node]
        if node.op_type == "Gather":
            return self._embedding(node) or [node]
        return (self._product(node) if node.op_type in ("MatMul", "Gemm") else []) or [node]

    def rewritten(
        self, nodes: Iterable[onnx.NodeProto], outputs: list[str]
    ) -> list[onnx.NodeProto]:
        """Without the transpositions that nothing reads any more."""
        new = [each for node in nodes for each in self._replaced(node)]
        read = {*outputs, *(name for node in new for name in reads_of(node))}
        return [x for x in new if x.output[0] in read or x.output[0] not in self._transposed]


def _in_blocks(
    parts: Parts, bits: int, block_size: int, keep_float: set[str], progress: Progress
) -> tuple[Parts, dict[str, float]]:
    folded = Folded(parts.proto, list(parts.proto.graph.node), parts.weights, set())
    known = {name for node in _all_nodes(folded.nodes) for name in (node.name, *node.output)}
    unknown = sorted(keep_float - known)
    require(not unknown, f"keep_float: the model has no node or tensor named {unknown}")
    rewriter = _Rewriter(folded, bits, block_size, keep_float)
    nodes = rewriter.rewritten(progress(folded.nodes, "rounding weights"), folded.outputs)
    require(rewriter.errors, "the model has no MatMul, Gemm or embedding with weights to quantise")
    result = folded.with_nodes(nodes)
    if all(each.domain != _DOMAIN for each in result.proto.opset_import):
        result.proto.opset_import.append(helper.make_opsetid(_DOMAIN, 1))
    return result, dict(sorted(rewriter.errors.items(), key=lambda item: -item[1]))


@standard_floats()
def quantize_weights(
    path: str | os.PathLike[str],
    output: str | os.PathLike[str],
    weights: str = "int4",
    *,
    block_size: int = BLOCK_SIZE,
    keep_float: Iterable[str] = (),
    progress: Progress = lambda items, task: items,
) -> WeightReport:
    """Writes an ONNX model with its matrices and embeddings in "int4" or "int8". Needs no samples.

    `keep_float` names nodes or their outputs. `progress` is as for `quantize`.
    """
    bits = BITS[as_choice(weights, "weights", list(BITS))]
    require(
        block_size in _BLOCK_SIZES, f"block_size must be one of {_BLOCK_SIZES}, not {block_size}"
    )
    source, target = as_path(path), as_path(output)
    model_files = files_read_by(source)
    require_writable(output)
    refuse_overwriting([target], model_files, "model")
    kept = {keep_float} if isinstance(keep_float, str) else set(keep_float)
    parts = read_float_model(source)
    parts.loaded()  # a damaged model gets the importer's message
    parts, errors = _in_blocks(parts, bits, block_size, kept, progress)
    require_one_file(parts)
    with replacing(target) as file:
        size = file.write(serialized(*parts))
    return WeightReport(sum(each.stat().st_size for each in model_files), size, errors)
