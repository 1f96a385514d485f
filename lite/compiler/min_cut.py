"""The cheapest way to split a network's vertices between two sides, by Dinic's algorithm."""

import itertools
from collections import deque
from collections.abc import Hashable, Mapping

Capacities = dict[Hashable, dict[Hashable, int]]


def _levels(spare: Capacities, source: Hashable) -> dict[Hashable, int]:
    levels, queue = {source: 0}, deque([source])
    while queue:
        vertex = queue.popleft()
        for neighbour, capacity in spare[vertex].items():
            if capacity and neighbour not in levels:
                levels[neighbour] = levels[vertex] + 1
                queue.append(neighbour)
    return levels


def _fill_shortest_paths(
    spare: Capacities, levels: Mapping[Hashable, int], source: Hashable, sink: Hashable
) -> None:
    onward = {a: [b for b in spare[a] if levels.get(b) == levels[a] + 1] for a in levels}
    path = [source]
    while path:
        vertex = path[-1]
        if vertex == sink:
            edges = list(itertools.pairwise(path))
            amount = min(spare[a][b] for a, b in edges)
            for a, b in edges:
                spare[a][b] -= amount
                spare[b][a] += amount
            path = [source]
        elif not onward[vertex]:
            path.pop()
            if path:
                onward[path[-1]].pop()
        elif spare[vertex][onward[vertex][-1]]:
            path.append(onward[vertex][-1])
        else:
            onward[vertex].pop()


def source_side(
    costs: Mapping[tuple[Hashable, Hashable], int], source: Hashable, sink: Hashable
) -> set[Hashable]:
    """`costs` is what it costs to put two vertices on different sides."""
    spare: Capacities = {source: {}, sink: {}}
    for (a, b), cost in costs.items():
        for start, end in ((a, b), (b, a)):
            edges = spare.setdefault(start, {})
            edges[end] = edges.get(end, 0) + cost
    while sink in (levels := _levels(spare, source)):
        _fill_shortest_paths(spare, levels, source, sink)
    return set(levels)
