"""Matrices of 4-bit or 8-bit levels, with a scale for each block of a row. They stay that small."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from lite.core.graph import Buffer, Epilogue, Tensor, emit
from lite.ops.checks import require, require_kind, require_rank, require_shape
from lite.program.expressions import cast, dense, reshape, with_dense_rows

LEAST_BLOCK = 16
LEVEL_BITS = {"int4": 4, "uint4": 4, "int8": 8, "uint8": 8}
"""By the names of the dtypes that hold one level in each element."""

_converted: WeakKeyDictionary[Buffer, dict[Any, Tensor]] = WeakKeyDictionary()


def _once(convert: Callable[..., np.ndarray], x: Tensor, *arguments: Any) -> Tensor:
    """Kernels share a packed weight by its address, so every trace must get the same array."""
    known, key = _converted.setdefault(x.buffer, {}), (convert, x.arrangement, arguments)
    if key not in known:
        known[key] = Tensor.weight(convert(x.value, *arguments))
    return known[key]


def packed_levels(levels: np.ndarray, bits: int, multiple: int = 1) -> np.ndarray:
    """Rows of bytes, padded to a multiple of so many levels. Signed levels move up by half."""
    shift = 1 << (bits - 1) if levels.dtype.name.startswith("int") else 0
    unsigned = levels.astype(np.int8).view(np.uint8) + np.uint8(shift) if shift else levels
    padding = -levels.shape[1] % max(multiple, 8 // bits)
    rows = np.pad(unsigned.astype(np.uint8), [(0, 0), (0, padding)])
    return rows if bits == 8 else rows[:, ::2] | rows[:, 1::2] << 4


def _repacked(data: np.ndarray, bits: int, count: int, multiple: int) -> np.ndarray:
    """The first `count` levels of each row of bytes, in no fewer than 4 bits each."""
    levels = data[..., None] >> np.arange(0, 8, bits, dtype=np.uint8) & np.uint8(2**bits - 1)
    return packed_levels(levels.reshape(len(data), -1)[:, :count], max(bits, 4), multiple)


def _zero_levels(scales: np.ndarray, level: int, bits: int) -> np.ndarray:
    return packed_levels(np.full(scales.shape, level, np.uint8), bits)


def _floats(x: Tensor) -> Tensor:
    is_ready = x.dtype == np.float32 and x.is_dense
    return x if is_ready else _once(np.ascontiguousarray, x, np.float32)


def _count_blocks(depth: int, block_size: int, *constants: Tensor | None) -> int:
    require(
        block_size > 0 and block_size % LEAST_BLOCK == 0,
        f"block_size must be a multiple of {LEAST_BLOCK}, not {block_size}",
    )
    require(
        all(x.value is not None and x.size for x in constants if x),
        "the weights, their scales and their zero points must be constants, and not empty",
    )
    return -(-depth // block_size)


def _as_rows(x: Tensor, rows: int, length: int, name: str) -> Tensor:
    require(x.size == rows * length, f"{name} must have {rows} x {length} elements, not {x.shape}")
    return reshape(x, (rows, length))


class Blocks(NamedTuple):
    """A matrix [outputs, depth], in the views that block_matmul has in kinds.inc."""

    levels: Tensor
    scales: Tensor
    zeros: Tensor | None
    bits: int
    depth: int

    @classmethod
    def of_bytes(
        cls,
        data: Tensor,
        scales: Tensor,
        zeros: Tensor | None,
        bits: int,
        block_size: int,
        depth: int,
    ) -> "Blocks":
        """ONNX Runtime's form. `data` has a row of bytes for each output."""
        require(bits in (2, 4, 8), f"bits must be 2, 4 or 8, not {bits}")
        require(data.dtype == np.uint8, f"the weights must be uint8, not {data.dtype}")
        blocks, outputs = _count_blocks(depth, block_size, data, scales, zeros), data.shape[0]
        scales = _floats(_as_rows(scales, outputs, blocks, "the scales"))
        if zeros and zeros.dtype == np.uint8:
            zeros = _as_rows(zeros, outputs, -(-blocks * bits // 8), "the zero points")
            zeros = _once(_repacked, zeros, bits, blocks, 1) if bits == 2 else zeros
        elif zeros:
            zeros = _floats(_as_rows(zeros, outputs, blocks, "the zero points"))
        elif bits == 2:
            zeros = _once(_zero_levels, scales, 2, 4)
        if bits == 2 or data.shape[1] * 8 != blocks * block_size * bits:
            data, bits = _once(_repacked, data, bits, depth, block_size), max(bits, 4)
        levels = reshape(data, (outputs, blocks, block_size * bits // 8))
        return cls(dense(levels), scales, zeros and dense(zeros), bits, depth)

    @classmethod
    def of_levels(
        cls, x: Tensor, scales: Tensor, zeros: Tensor | None, block_size: int
    ) -> "Blocks":
        """DequantizeLinear's form, with blocks along the second of two axes."""
        require(x.dtype.name in LEVEL_BITS, f"weights of {x.dtype} are not implemented")
        (outputs, depth), bits = x.shape, LEVEL_BITS[x.dtype.name]
        blocks = _count_blocks(depth, block_size, x, scales, zeros)
        require_shape(scales, (outputs, blocks), "the scales")
        if zeros:
            require(zeros.dtype == x.dtype, f"the zero points must be {x.dtype}, not {zeros.dtype}")
            require_shape(zeros, scales.shape, "the zero points")
            zeros = _once(packed_levels, zeros, bits)
        elif x.dtype.name.startswith("u"):
            zeros = _once(_zero_levels, scales, 0, bits)
        levels = _once(packed_levels, x, bits, block_size)
        shape = (outputs, blocks, block_size * bits // 8)
        return cls(reshape(levels, shape), _floats(scales), zeros, bits, depth)

    @property
    def _step_arguments(self) -> dict[str, Any]:
        views = {"weights": self.levels, "block_scales": self.scales, "block_zeros": self.zeros}
        return {**views, "bits": self.bits}

    def product(self, x: Tensor, bias: Tensor | None = None, rounds_input: bool = False) -> Tensor:
        """[..., depth] to [..., outputs]."""
        require_rank(x, 1, "the input", or_more=True)
        require_kind(x, "f")
        require_shape(x, (*x.shape[:-1], self.depth), "the input")
        rows, outputs = math.prod(x.shape[:-1]), self.levels.shape[0]
        bias = bias or Tensor.constant(0, x.dtype).broadcast((outputs,))
        require_shape(bias, (outputs,), "the bias")
        result = Tensor.empty((*x.shape[:-1], outputs), x.dtype)
        emit(
            "block_matmul",
            reshape(result, (rows, outputs)),
            with_dense_rows(reshape(x, (rows, self.depth))),
            **self._step_arguments,
            bias=bias,
            rounds_input=rounds_input,
            epilogue=Epilogue(),
        )
        return result

    def rows(self, index: Tensor) -> Tensor:
        """[...] to [..., depth]."""
        require_kind(index, "i")
        listed = dense(index if index.dtype == np.int32 else cast(index, np.int64))
        result = Tensor.empty((*index.shape, self.depth), np.float32)
        flat = reshape(result, (index.size, self.depth))
        emit("block_gather", flat, reshape(listed, (index.size,)), **self._step_arguments)
        return result
