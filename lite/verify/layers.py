"""Finds the first layer at which an optimised model parts from its naive twin.

A layer is what was fused into one step or a few, so that the kernels under test are those that
really run. The twin computes each layer from the optimised model's own inputs to it, and so a
fault shows where it arises and not in all that follows.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from lite.compiler.feeds import checked_feeds
from lite.compiler.nodes import Graph, Node, needed_for
from lite.compiler.parts import LoggedPart, RunLog
from lite.compiler.session import Session
from lite.model import Model, naive_twin, parts_of, traced_run
from lite.verify.outputs import Agreement, judge


@dataclass(frozen=True)
class Layer:
    tensor: str
    nodes: tuple[str, ...]
    operators: tuple[str, ...]
    kernels: tuple[str, ...]
    agreement: Agreement


@dataclass(frozen=True)
class ModelComparison:
    outputs: dict[str, Agreement]
    """Of a run that is just as users get it."""
    layers: list[Layer]

    @property
    def first_difference(self) -> Layer | None:
        return next((layer for layer in self.layers if not layer.agreement.passed), None)

    @property
    def passed(self) -> bool:
        return all(each.passed for each in self.outputs.values()) and not self.first_difference


def kernels_and_fused(parts: Sequence[LoggedPart]) -> tuple[dict[Node, list[str]], set[Node]]:
    """The kernels of each node that has work to do, and the nodes that end in mid-step."""
    kernels: dict[Node, list[str]] = {}
    fused: set[Node] = set()
    for part in parts:
        for step, kernel in zip(part.plan.steps, part.kernels, strict=True):
            fused.update(step.nodes[:-1])
            for node in step.nodes:
                kernels.setdefault(node, []).append(kernel)
        if part.host_node:
            kernels.setdefault(part.host_node, []).append("host")
    return kernels, fused


def layer_ends(graph: Graph, kernels: Mapping[Node, Any], fused: set[Node]) -> list[str]:
    """A branch or a loop is one layer, as the tensors inside it cannot be fetched."""
    outputs = {port.name for port in graph.outputs}
    nodes = needed_for(graph.nodes, outputs)[0]
    read = {name for node in nodes for name in node.reads}
    return [
        name
        for node in nodes
        for name in node.outputs
        if name in outputs
        or (name in read and node not in fused and (node in kernels or node.captures))
    ]


def run_alone(
    session: Session, graph: Graph, name: str, known: Mapping[str, Any], log: RunLog | None = None
) -> Any:
    """A tensor, from the nearest of the known ones."""
    inputs = needed_for(graph.nodes, [name], known)[1]
    given = {each: known[each] for each in sorted(inputs) if each in known}
    return session.run(graph, given, [name], log)[name]


def working_nodes(
    graph: Graph, name: str, known: Mapping[str, Any], kernels: Mapping[Node, Any]
) -> list[Node]:
    """Those between the known tensors and this one."""
    nodes = needed_for(graph.nodes, [name], known)[0]
    return [node for node in nodes if node in kernels] or nodes[-1:]


def compare_outputs(
    results: Mapping[str, Any], source: Model, feeds: Any, tolerance: float
) -> dict[str, Agreement]:
    """Judges results, from wherever they come, by the naive twin of their model."""
    expected = naive_twin(source).run(feeds, list(results))
    return {name: judge(expected[name], actual, tolerance) for name, actual in results.items()}


def compare_layers(model: Model, feeds: Any, tolerance: float) -> ModelComparison:
    twin = naive_twin(model)
    graph, twin_session = parts_of(twin)
    results, log = traced_run(model, feeds)
    outputs = compare_outputs(results, model, feeds, tolerance)
    kernels, fused = kernels_and_fused(log.parts)
    ends = layer_ends(graph, kernels, fused)
    actual, known, layers = model.run(feeds, ends), checked_feeds(graph, feeds), []
    for name in ends:
        expected = run_alone(twin_session, graph, name, known)
        working = working_nodes(graph, name, known, kernels)
        layers.append(
            Layer(
                name,
                tuple(node.name or node.outputs[0] for node in working),
                tuple(node.operator for node in working),
                tuple(dict.fromkeys(each for node in working for each in kernels.get(node, ()))),
                judge(expected, actual[name], tolerance),
            )
        )
        known[name] = actual[name]
    comparison = ModelComparison(outputs, layers)
    if comparison.passed or comparison.first_difference:
        return comparison

    # Fetching every layer changes how memory is shared, which may hide a fault. So fetch singly.
    expected = twin.run(feeds, ends)
    for number, layer in enumerate(layers):
        alone = model.run(feeds, [layer.tensor])[layer.tensor]
        if not (agreement := judge(expected[layer.tensor], alone, tolerance)).passed:
            layers[number] = replace(layer, agreement=agreement)
            break
    return ModelComparison(outputs, layers)
