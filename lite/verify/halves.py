"""What half precision does to each layer of a model, and which layers to keep in fp32."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lite.compiler.feeds import checked_feeds
from lite.compiler.half_constants import HALF, LARGEST_HALF, largest_finite
from lite.compiler.nodes import Node
from lite.compiler.parts import RunLog
from lite.compiler.precision import FP32, Precision
from lite.core.errors import LiteOverflowError
from lite.core.graph import Step
from lite.core.lengths import hint
from lite.model import Model, in_precision, parts_of, traced_run
from lite.verify.layers import kernels_and_fused, layer_ends, run_alone, working_nodes
from lite.verify.outputs import Agreement, judge


@dataclass(frozen=True)
class HalfLayer:
    """Errors are against fp32, and infinite after an overflow."""

    tensor: str
    nodes: tuple[str, ...]
    operators: tuple[str, ...]
    error: float
    own_error: float
    """When its inputs are those of fp32."""
    headroom: float
    """How many times its largest result fits in the largest half."""


@dataclass(frozen=True)
class HalfComparison:
    outputs: dict[str, Agreement]
    layers: list[HalfLayer]
    overflow: str | None
    """The error that the run failed with."""
    keep_float: list[str]
    """The model's own list, and as much more as its outputs need to pass."""
    kept_share: float
    """Of the multiply-adds, those that are in fp32 with that list."""

    @property
    def passed(self) -> bool:
        return not self.overflow and all(each.passed for each in self.outputs.values())


def _name_of(node: Node) -> str:
    return node.name or node.outputs[0]


def _steps_of(log: RunLog) -> list[Step]:
    return [step for part in log.parts for step in part.plan.steps]


def _multiply_adds(step: Step) -> int:
    result = step.result
    if step.kind == "attention":
        queries, keys = step.input, step.views["keys"]
        return int(hint((queries.size + result.size) * keys.shape[-2]))
    if not step.contract.takes_epilogue:
        return 0
    weights = step.views["weights"]
    terms = step.input.shape[-1] if "matmul" in step.kind else weights.size // result.shape[-1]
    return int(hint(result.size * terms))


def _computes_in_halves(step: Step) -> bool:
    return step.contract.takes_epilogue and step.result.dtype == HALF


def share_in_fp32(log: RunLog) -> float:
    """Of the multiply-adds of a run's products."""
    steps = _steps_of(log)
    in_fp32 = sum(_multiply_adds(step) for step in steps if not _computes_in_halves(step))
    return in_fp32 / max(sum(map(_multiply_adds, steps)), 1)


def _costliest_first(log: RunLog) -> list[str]:
    """A name for each layer."""
    costs: dict[str, int] = {}
    for step in _steps_of(log):
        if step.nodes:
            name = _name_of(step.nodes[0])
            costs[name] = costs.get(name, 0) + _multiply_adds(step)
    return sorted(costs, key=lambda name: -costs[name])


def _released(kept: set[str], names: Sequence[str], passes: Callable[[set[str]], bool]) -> set[str]:
    """Less those of the names that it can do without, tried together and then by halves."""
    if passes(rest := kept.difference(names)):
        return rest
    middle = len(names) // 2
    for part in (names[:middle], names[middle:]) if middle else ():
        kept = _released(kept, part, passes)
    return kept


def _headroom(x: Any) -> float:
    largest = largest_finite(x) if isinstance(x, np.ndarray) and x.dtype.kind == "f" else 0
    return LARGEST_HALF / largest if largest else math.inf


def _layers(model: Model, exact: Model, feeds: Any, log: RunLog) -> list[HalfLayer]:
    graph, session = parts_of(model)
    kernels, fused = kernels_and_fused(log.parts)
    ends = layer_ends(graph, kernels, fused)
    expected, known, layers = exact.run(feeds, ends), checked_feeds(graph, feeds), []
    actual: dict[str, Any] = dict(known)  # as far as no layer overflows

    def error_from(given: Mapping[str, Any], name: str) -> tuple[Any, float]:
        try:
            value = run_alone(session, graph, name, given)
        except LiteOverflowError:
            return None, math.inf
        return value, judge(expected[name], value).error

    for name in ends:
        nodes = working_nodes(graph, name, known, kernels)
        value, error = error_from(actual, name) if len(actual) == len(known) else (None, math.inf)
        own_error = error_from(known, name)[1]
        operators = tuple(node.operator for node in nodes)
        headroom = _headroom(expected[name])
        layers.append(
            HalfLayer(name, tuple(map(_name_of, nodes)), operators, error, own_error, headroom)
        )
        known[name] = expected[name]
        if value is not None:
            actual[name] = value
    return layers


def compare_halves(model: Model, feeds: Any, tolerance: float) -> HalfComparison:
    """The model is in fp16."""
    exact, given = in_precision(model, FP32), parts_of(model)[1].precision.keep_float
    expected, log = traced_run(exact, feeds)

    def keeping(names: set[str]) -> Model:
        return in_precision(model, Precision("fp16", given.union(names)))

    def agreements(candidate: Model) -> dict[str, Agreement]:
        results = candidate.run(feeds)
        return {name: judge(x, results[name], tolerance) for name, x in expected.items()}

    def passes(names: set[str]) -> bool:
        try:
            return all(each.passed for each in agreements(keeping(names)).values())
        except LiteOverflowError:
            return False

    try:
        outputs, overflow = agreements(model), None
    except LiteOverflowError as error:
        outputs, overflow = {}, str(error)
    names = _costliest_first(log)
    kept = _released(set(names), names, passes)
    in_order = dict.fromkeys(_name_of(step.nodes[0]) for step in _steps_of(log) if step.nodes)
    keep_float = [*sorted(given), *(name for name in in_order if name in kept - given)]
    share = share_in_fp32(traced_run(keeping(kept), feeds)[1])
    return HalfComparison(outputs, _layers(model, exact, feeds, log), overflow, keep_float, share)
