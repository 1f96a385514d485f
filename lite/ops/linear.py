"""Matrix products."""

import math

from lite.core.graph import Epilogue, Tensor, emit
from lite.core.lengths import provably
from lite.ops.checks import broadcast_shape, promoted, require, require_rank
from lite.ops.operator import Operator
from lite.program.expressions import Value, assign, dense, reshape, with_dense_rows


def product(a: Tensor, b: Tensor, bias: Tensor | None = None) -> Tensor:
    """[..., M, K] by [..., K, N], plus any bias [..., M, 1]. The leading axes broadcast."""
    batch = broadcast_shape(a.shape[:-2], b.shape[:-2])
    (m, k), n = a.shape[-2:], b.shape[-1]
    result = Tensor.empty((*batch, m, n), a.dtype)
    if not k:
        return assign(result, bias or Tensor.constant(0, a.dtype))
    a = with_dense_rows(a).broadcast((*batch, m, k))
    rows = math.prod(batch) * m
    if (
        provably(b.size == k * n) and not bias and (tall := a.view(rows, k))
    ):  # one B for all: a single taller product
        flat = reshape(result, (rows, n))
        emit("matmul", flat, tall, weights=reshape(b, (k, n)), epilogue=Epilogue())
        return result
    row_bias = dense(bias).broadcast((*batch, m, 1)) if bias else None
    weights = b.broadcast((*batch, k, n))
    return emit("matmul", result, a, weights=weights, row_bias=row_bias, epilogue=Epilogue())


@Operator
def matmul(a: Tensor, b: Tensor) -> Value:
    """NumPy's matmul: leading axes broadcast, and a vector counts as one row or column."""
    require_rank(a, 1, "a", or_more=True)
    require_rank(b, 1, "b", or_more=True)
    a, b = promoted(a, b, kinds="iuf")
    left, right = a[None] if a.ndim == 1 else a, b[:, None] if b.ndim == 1 else b
    require(
        left.shape[-1] == right.shape[-2],
        f"the columns of a {a.shape} must equal the rows of b {b.shape}",
    )
    return product(left, right)[
        ..., 0 if a.ndim == 1 else slice(None), 0 if b.ndim == 1 else slice(None)
    ]
