"""Matrix products."""

from typing import Any

from lite.core.graph import Tensor
from lite.formats.onnx.table import lowering
from lite.ops import linear
from lite.ops.checks import broadcast_shape, require, require_rank
from lite.program.expressions import Value, lazy


@lowering("MatMul")
def matmul(a: Tensor, b: Tensor) -> Any:
    return linear.matmul.lower(a, b)


@lowering("Gemm")
def gemm(
    a: Tensor,
    b: Tensor,
    c: Tensor | None = None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: int = 0,
    transB: int = 0,
) -> Value:
    require_rank(a, 2, "A")
    require_rank(b, 2, "B")
    product = lazy(matmul(a.transpose(1, 0) if transA else a, b.transpose(1, 0) if transB else b))
    scaled = product if alpha == 1 else product * alpha
    if c is None or beta == 0:
        return scaled
    require(broadcast_shape(c.shape, scaled.shape) == scaled.shape, f"C {c.shape} is too large")
    return scaled + (c if beta == 1 else lazy(c) * beta)
