"""What spelled-out attention becomes. Only tracing shows whether its shapes and numbers fit."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lite.compiler.nodes import Node
from lite.core.graph import Tensor
from lite.core.lengths import is_one
from lite.operators.linear import matmul
from lite.ops.attention import attended
from lite.ops.checks import broadcast_shape
from lite.program.expressions import Value, apply, lazy, stored

_HIDES = -1e30
"""Adding less than this to a score is the same as replacing the score by it."""


class Stage(NamedTuple):
    """A node between the product and the softmax, and which of its inputs the scores are."""

    node: Node
    place: int

    @property
    def others(self) -> tuple[str, ...]:
        return self.node.inputs[: self.place] + self.node.inputs[self.place + 1 :]


class _Terms(NamedTuple):
    """The scores are the products times the scale, plus the bias."""

    scale: float = 1.0
    bias: Value | None = None

    def after(self, stage: Stage, others: Sequence[Tensor]) -> "_Terms | None":
        operator, last = stage.node.operator, others[-1]
        if last.dtype != np.float32:
            return None
        if operator == "Add":
            return self._replace(bias=lazy(self.bias) + last if self.bias else last)
        if not is_one(last.distinct_size) or (value := last.value) is None:
            return None
        number = float(value.flat[0])
        if operator == "Where":
            if not stage.place or not number < _HIDES or others[0].dtype != bool:
                return None
            choices = self.bias or Tensor.constant(0, last.dtype), last
            ordered = choices if stage.place == 1 else choices[::-1]
            return self._replace(bias=apply("where", others[0], *ordered))
        if self.bias or (operator == "Div" and (stage.place or not number)):
            return None
        return _Terms(self.scale * number if operator == "Mul" else self.scale / number)


def _suits_step(operands: Sequence[Tensor], others: Sequence[Tensor], softmax: Node) -> bool:
    queries, keys, values = operands
    rank = queries.ndim
    if not all(x.dtype == np.float32 and x.ndim == rank and x.size for x in operands):
        return False
    if rank not in (3, 4) or softmax.attributes.get("axis", -1) not in (-1, rank - 1):
        return False
    scores = (*queries.shape[:-1], keys.shape[-1])
    return queries.shape[:-2] == keys.shape[:-2] == values.shape[:-2] and (
        broadcast_shape(scores, *(x.shape for x in others)) == scores
    )


def weighted_values(
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    *others: Tensor,
    stages: Sequence[Stage],
    softmax: Node,
) -> Tensor:
    """softmax(stages(queries @ keys)) @ values. `others` are the stages' further inputs."""
    left = iter(others)
    given = [(stage, list(itertools.islice(left, len(stage.others)))) for stage in stages]
    terms = _Terms() if _suits_step((queries, keys, values), others, softmax) else None
    for stage, inputs in given:
        terms = terms and terms.after(stage, inputs)
    if terms:
        batch, rows = (None,) * (4 - queries.ndim), keys.move_axis(-1, -2)
        bias = stored(terms.bias) if terms.bias else None
        result = attended(queries[batch], rows[batch], values[batch], bias, scale=terms.scale)
        return result[0] if batch else result
    scores = stored(matmul(queries, keys))
    for (node, place), inputs in given:
        scores = stored(node.compute([*inputs[:place], scores, *inputs[place:]]))
    return stored(matmul(stored(softmax.compute([scores])), values))
