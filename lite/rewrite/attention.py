"""What spelled-out attention becomes. Only tracing shows whether its shapes and numbers fit."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lite.compiler.nodes import Node
from lite.core.graph import Shape, Tensor
from lite.core.lengths import is_one
from lite.operators.linear import matmul
from lite.operators.table import rule_of
from lite.ops.attention import attended
from lite.ops.checks import broadcast_shape
from lite.program.expressions import Value, apply, lazy, reshape, stored

_RANKS = (3, 4)
_HIDES = -1e30
"""Adding less than this to a score is the same as replacing the score by it."""


class Stage(NamedTuple):
    """A node between the product and the softmax, and which of its inputs the scores are."""

    node: Node
    place: int

    @property
    def others(self) -> tuple[str, ...]:
        """A Reshape lends its result, whose shape is all that is read."""
        if self.node.operator == "Reshape":
            return self.node.outputs
        return self.node.inputs[: self.place] + self.node.inputs[self.place + 1 :]

    def compute(self, scores: Tensor, others: Sequence[Tensor]) -> Tensor:
        if self.node.operator == "Reshape":
            return reshape(scores, others[0].shape)
        return stored(self.node.compute([*others[: self.place], scores, *others[self.place :]]))


def _number(x: Tensor) -> float | None:
    value = x.value if x.dtype == np.float32 and is_one(x.distinct_size) else None
    return None if value is None else float(value.flat[0])


def _without_factor(factors: Sequence[Tensor]) -> tuple[Tensor, float]:
    """Queries or keys may be the product of two factors, of which the step can take in a number."""
    if len(factors) == 1:
        return factors[0], 1.0
    for x, factor in (factors, factors[::-1]):
        is_scalar = factor.ndim <= x.ndim and is_one(factor.size) and factor.dtype == x.dtype
        if is_scalar and (number := _number(factor)) and math.isfinite(number):
            return x, number
    return stored(rule_of("Mul").function(*factors)), 1.0


class _Terms(NamedTuple):
    """The scores are the products times the scale, plus the bias."""

    shape: Shape
    step_shape: Shape
    """The shape that they had when they got the bias, and so the one that it broadcasts to."""
    scale: float
    bias: Value | None = None

    def after(self, stage: Stage, others: Sequence[Tensor]) -> "_Terms | None":
        operator, last = stage.node.operator, others[-1]
        if operator == "Reshape":
            if last.ndim not in _RANKS or last.shape[-2:] != self.shape[-2:]:
                return None
            step_shape = self.step_shape if self.bias else last.shape
            return self._replace(shape=last.shape, step_shape=step_shape)
        shapes = self.shape, *(x.shape for x in others)
        if self.shape != self.step_shape or broadcast_shape(*shapes) != self.shape:
            return None
        if last.dtype != np.float32:
            return None
        if operator == "Add":
            return self._replace(bias=lazy(self.bias) + last if self.bias else last)
        if (number := _number(last)) is None:
            return None
        if operator == "Where":
            if not stage.place or not number < _HIDES or others[0].dtype != bool:
                return None
            choices = self.bias or Tensor.constant(0, last.dtype), last
            ordered = choices if stage.place == 1 else choices[::-1]
            return self._replace(bias=apply("where", others[0], *ordered))
        if self.bias or (operator == "Div" and (stage.place or not number)):
            return None
        return self._replace(scale=self.scale * (number if operator == "Mul" else 1 / number))


def _first_terms(queries: Tensor, keys: Tensor, scale: float) -> _Terms | None:
    if not all(x.dtype == np.float32 and x.ndim in _RANKS and x.size for x in (queries, keys)):
        return None
    shape = (*queries.shape[:-1], keys.shape[-1])
    return _Terms(shape, shape, scale) if queries.shape[:-2] == keys.shape[:-2] else None


def _suits_step(terms: _Terms, values: Tensor, softmax: Node, is_regrouped: bool) -> bool:
    if values.dtype != np.float32 or values.ndim not in _RANKS or not values.size:
        return False
    if softmax.attributes.get("axis", -1) not in (-1, len(terms.shape) - 1):
        return False
    batch, own_batch = terms.shape[:-2], values.shape[:-2]
    fits = math.prod(batch) == math.prod(own_batch) if is_regrouped else batch == own_batch
    return bool(fits and values.shape[-2] == terms.shape[-1])


def _in_one_step(
    operands: Sequence[Tensor], terms: _Terms, gives_weights: bool
) -> tuple[Tensor, Tensor | None]:
    batch = (1, *terms.step_shape[:-2])[-2:]
    queries, keys, values = (reshape(x, (*batch, *x.shape[-2:])) for x in operands)
    weights = Tensor.empty((*batch, *terms.shape[-2:]), np.float32) if gives_weights else None
    bias = stored(terms.bias) if terms.bias else None
    result = attended(queries, keys, values, bias, scale=terms.scale, probabilities=weights)
    result = reshape(result, (*terms.shape[:-1], values.shape[-1]))
    return result, weights and reshape(weights, terms.shape)


def weighted_values(
    *inputs: Tensor,
    factor_counts: Sequence[int],
    stages: Sequence[Stage],
    softmax: Node,
    output_count: int,
) -> tuple[Tensor, Tensor | None]:
    """weights @ values, and the weights, which are softmax(stages(queries @ keys)).

    The inputs are the values, the factors of the queries and of the keys, and the stages' others.
    If the weights are asked for, the first result is only for `regrouped_values`.
    """
    left, gives_weights = iter(inputs), output_count > 1
    values = next(left)
    factors = [list(itertools.islice(left, count)) for count in factor_counts]
    given = [(stage, list(itertools.islice(left, len(stage.others)))) for stage in stages]
    (queries, query_scale), (keys, key_scale) = map(_without_factor, factors)
    terms = _first_terms(queries, keys, query_scale * key_scale)
    for stage, others in given:
        terms = terms and terms.after(stage, others)
    if terms and _suits_step(terms, values, softmax, gives_weights):
        return _in_one_step((queries, keys.move_axis(-1, -2), values), terms, gives_weights)
    scaled = ((queries, query_scale), (keys, key_scale))
    scores = stored(matmul(*(x if scale == 1 else stored(lazy(x) * scale) for x, scale in scaled)))
    for stage, others in given:
        scores = stage.compute(scores, others)
    weights = stored(softmax.compute([scores]))
    if gives_weights:
        return Tensor.constant(0, np.float32), weights
    return stored(matmul(weights, values)), None


def regrouped_values(weights: Tensor, values: Tensor, weighted: Tensor) -> Tensor:
    """weights @ values. Attention has computed that, unless it gave a scalar, or more than the
    heads of its weights have been reshaped since."""
    if weighted.ndim and weights.shape == (
        *values.shape[:-2],
        weighted.shape[-2],
        values.shape[-2],
    ):
        return reshape(weighted, (*weights.shape[:-1], values.shape[-1]))
    return stored(matmul(weights, values))
