"""Operators whose results have a shape that depends on the elements."""

from typing import Any

import numpy as np

from lite.compiler.nodes import Then
from lite.compiler.rules import Lengths
from lite.core.graph import Tensor
from lite.core.lengths import clamped
from lite.operators.table import lowering, on_host
from lite.ops.checks import as_axis, require_rank
from lite.ops.selection import taken, true_positions
from lite.program.expressions import reshape


def rows_in_use(rows: Tensor, count: Lengths) -> Tensor:
    """If there is no room for any, no step has written the count."""
    return rows.narrow(0, 0, clamped(count.item(), 0, rows.shape[0]))


def _by_axis(positions: Tensor, count: Lengths) -> Tensor:
    return rows_in_use(positions, count).transpose(1, 0)


def _selected(x: Tensor, positions: Tensor, count: Lengths, *, axis: int) -> Tensor:
    return taken(x, axis, rows_in_use(positions, count)[:, 0])


def _counted_positions(x: Tensor) -> tuple[Tensor, Tensor]:
    positions, count = true_positions(x)
    return positions, Tensor.constant(0, np.int64) if x.is_empty else count


@lowering("NonZero")
def non_zero(x: Tensor) -> Then:
    return Then(_by_axis, _counted_positions(x))


@lowering("Compress")
def compress(x: Tensor, condition: Tensor, *, axis: int | None = None) -> Then:
    require_rank(condition, 1, "the condition")
    x = reshape(x, [x.size]) if axis is None else x
    return Then(
        _selected, [x, *_counted_positions(condition)], {"axis": as_axis(axis or 0, x.ndim)}
    )


@on_host("Unique")
def unique(x: np.ndarray, *, axis: int | None = None, sorted: int = 1) -> tuple[Any, ...]:
    values, firsts, inverse, counts = np.unique(x, True, True, True, axis)
    inverse = inverse.reshape(-1)
    if not sorted:
        order = np.argsort(firsts)
        values, firsts, counts = values.take(order, axis), firsts[order], counts[order]
        inverse = np.argsort(order)[inverse]
    return values, *(each.astype(np.int64) for each in (firsts, inverse, counts))
