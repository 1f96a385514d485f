"""Matrix products, and the LSTM that is built on them."""

import math

from lite.core.graph import Tensor, emit
from lite.ops.checks import (
    as_number,
    broadcast_shape,
    promoted,
    require,
    require_rank,
    require_shape,
)
from lite.ops.operator import Operator
from lite.program.expressions import (
    Expression,
    Value,
    apply,
    assign,
    dense,
    lazy,
    reshape,
    with_dense_rows,
)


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
        b.size == k * n and not bias and (tall := a.view(rows, k))
    ):  # one B for all: a single taller product
        emit("matmul", reshape(result, (rows, n)), tall, reshape(b, (k, n)))
        return result
    biases = [dense(bias).broadcast((*batch, m, 1))] if bias else []
    return emit("matmul", result, a, b.broadcast((*batch, k, n)), *biases)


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


def _clipped(value: Expression, limit: float) -> Expression:
    return apply("minimum", apply("maximum", value, -limit), limit) if limit > 0 else value


@Operator
def lstm(
    x: Tensor,
    h0: Tensor,
    c0: Tensor,
    wx: Tensor,
    wh: Tensor,
    wc: Tensor,
    wp: Tensor,
    b: Tensor,
    peephole: bool = False,
    projection: bool = False,
    cell_clip: float = 0.0,
    projection_clip: float = 0.0,
    forget_bias: float = 0.0,
) -> tuple[Value, Value]:
    """(h, c) for every time step of x [T, B, I]. The gates are input, forget, candidate, output."""
    require_rank(x, 3)
    require_rank(c0, 2, "c0")
    require_rank(h0, 2, "h0")
    (steps, batch, inputs), units = x.shape, c0.shape[1]
    outputs = h0.shape[1] if projection else units
    shapes = {
        "h0": (batch, outputs),
        "c0": (batch, units),
        "wx": (inputs, 4 * units),
        "wh": (outputs, 4 * units),
        "wc": (3 * units,),
        "wp": (units, outputs),
        "b": (4 * units,),
    }
    for (name, shape), tensor in zip(shapes.items(), (h0, c0, wx, wh, wc, wp, b), strict=True):
        require_shape(tensor, shape, name)
    cell_clip, projection_clip = (
        as_number(cell_clip, "cell_clip"),
        as_number(projection_clip, "projection_clip"),
    )
    x, h, c, wx, wh, wc, wp, b = promoted(x, h0, c0, wx, wh, wc, wp, b)

    from_input, wh = dense(lazy(product(x, wx)) + b), dense(wh)
    hs, cs = (
        Tensor.empty((steps, batch, outputs), x.dtype),
        Tensor.empty((steps, batch, units), x.dtype),
    )
    blocks = [slice(gate * units, (gate + 1) * units) for gate in range(4)]
    for t in range(steps):
        from_state = product(h, wh)
        i, f, g, o = (lazy(from_input[t, :, block]) + from_state[:, block] for block in blocks)
        if peephole:
            i, f = (
                apply("multiply_add", c, wc[blocks[0]], i),
                apply("multiply_add", c, wc[blocks[1]], f),
            )
        kept = apply("sigmoid", f + as_number(forget_bias, "forget_bias")) * c
        c = assign(cs[t], _clipped(kept + apply("sigmoid", i) * apply("tanh", g), cell_clip))
        if peephole:
            o = apply("multiply_add", c, wc[blocks[2]], o)
        output = apply("sigmoid", o) * apply("tanh", c)
        if projection:
            output = _clipped(lazy(product(dense(output), wp)), projection_clip)
        h = assign(hs[t], output)
    return hs, cs
