"""Products and embeddings whose weights stay as small as their file has them."""

import math

from lite.core.graph import Tensor
from lite.operators.linear import matmul
from lite.operators.table import lowering
from lite.ops.blocks import Blocks
from lite.ops.checks import as_axis, refuse_options, require, require_rank
from lite.program.expressions import Value, cast, dense, reshape

_INT8_ACCURACY = 4


@lowering("com.microsoft.MatMulNBits")
def matmul_n_bits(
    a: Tensor,
    b: Tensor,
    scales: Tensor,
    zero_points: Tensor | None = None,
    g_idx: Tensor | None = None,
    bias: Tensor | None = None,
    *,
    K: int,
    N: int,
    block_size: int,
    bits: int = 4,
    accuracy_level: int = 0,
    weight_prepacked: int = 0,
) -> Tensor:
    refuse_options(g_idx=g_idx, weight_prepacked=weight_prepacked)
    require(min(K, N, block_size) > 0, "K, N and block_size must be positive")
    row_bytes = -(-K // block_size) * block_size * bits // 8
    require(b.size == N * row_bytes, f"B must have {N} x {row_bytes} bytes, not shape {b.shape}")
    blocks = Blocks.of_bytes(reshape(b, (N, row_bytes)), scales, zero_points, bits, block_size, K)
    return blocks.product(a, bias, rounds_input=accuracy_level == _INT8_ACCURACY)


@lowering("com.microsoft.GatherBlockQuantized")
def gather_block_quantized(
    data: Tensor,
    indices: Tensor,
    scales: Tensor,
    zero_points: Tensor | None = None,
    *,
    bits: int = 4,
    block_size: int = 128,
    gather_axis: int = 0,
    quantize_axis: int = 1,
) -> Value:
    require_rank(data, 2, "data")
    refuse_options(
        gather_axis=as_axis(gather_axis, 2), quantize_axis=as_axis(quantize_axis, 2) != 1
    )
    if data.dtype.name == "uint8":
        depth = data.shape[1] * 8 // max(bits, 1)
        blocks = Blocks.of_bytes(data, scales, zero_points, bits, block_size, depth)
    else:
        blocks = Blocks.of_levels(data, scales, zero_points, block_size)
    return cast(blocks.rows(indices), scales.dtype)


def _blocks(x: Tensor, scales: Tensor, zeros: Tensor | None, axis: int, size: int) -> Blocks:
    order = (1 - axis, axis)
    return Blocks.of_levels(
        x.transpose(*order), scales.transpose(*order), zeros and zeros.transpose(*order), size
    )


def dequantized_product(
    a: Tensor, x: Tensor, scales: Tensor, zeros: Tensor | None = None, *, axis: int, block_size: int
) -> Tensor:
    """Sums over the axis of the matrix x that has the blocks."""
    return _blocks(x, scales, zeros, axis, block_size).product(a)


def dequantized_rows(
    index: Tensor,
    x: Tensor,
    scales: Tensor,
    zeros: Tensor | None = None,
    *,
    axis: int,
    block_size: int,
) -> Tensor:
    """Picks along the other axis."""
    return _blocks(x, scales, zeros, axis, block_size).rows(index)


def tied_table(weights: Tensor) -> Tensor:
    """An embedding from an output layer's weights, whose place it takes in `tied_product`."""
    return dense(weights.transpose(1, 0))


def tied_product(a: Tensor, table: Tensor) -> Tensor:
    """a @ table.T. As the left operand the table is read where it lies, and not packed again."""
    require_rank(a, 1, "A", or_more=True)
    require_rank(table, 2, "B")
    rows = reshape(a, (math.prod(a.shape[:-1]), a.shape[-1]))
    columns = matmul(table, rows.transpose(1, 0))
    return reshape(columns.transpose(1, 0), (*a.shape[:-1], table.shape[0]))
