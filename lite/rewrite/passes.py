"""The passes that lie between a graph as its file has it and the nodes that run."""

import functools
from collections.abc import Mapping, Set
from dataclasses import replace

from lite.compiler.nodes import Graph, Node, with_graphs
from lite.rewrite.halves import Half, Widening
from lite.rewrite.patterns import fuse_patterns


def _fused(graph: Graph, widening: Widening, fed: Set[str] = frozenset()) -> Graph:
    nodes = [with_graphs(node, lambda inner: _fused(inner, widening)) for node in graph.nodes]
    fixed = widening.with_twins({k: x for k, x in graph.constants.items() if k not in fed})
    fused = fuse_patterns(nodes, fixed, [port.name for port in graph.outputs])
    if any(node.operator == "DequantizeLinear" for node in fused):
        from lite.rewrite.regions import on_integers  # as slow to import as a small graph to load

        fused = on_integers(fused, fixed)
    return replace(graph, nodes=fused)


def _nodes(graph: Graph, sequences: Mapping[str, Half], fed: Set[str]) -> tuple[Node, ...]:
    widening = Widening(graph, sequences)
    return _fused(widening.graph, widening, fed).nodes + widening.roundings


def rewritten(graph: Graph, sequences: Mapping[str, Half] | None = None) -> Graph:
    """Every importer ends with this. `sequences` has the inputs of halves that are no tensors.

    Defaults count as constants, and a run that feeds some gets nodes of its own.
    """
    rewrite = functools.partial(_nodes, graph, sequences or {})
    return replace(graph, nodes=rewrite(frozenset()), rewrite=rewrite if graph.defaults else None)
