"""A model as importers give it: named values, and the nodes that compute them."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from lite.compiler.rules import Rule
from lite.core.errors import LiteValueError


class _PortFields(NamedTuple):
    name: str
    shape: tuple[int | str | None, ...] | None
    dtype: np.dtype | None


class Port(_PortFields):
    """An input or output. A length is a number, a symbol, or None if the model does not say.

    The shape is None if even the rank is open, and the dtype is None for what is not a tensor.
    Where it is quantised, an integer q stands for (q - zero_point) * scale.
    """

    scale: float | None = None
    zero_point: int | None = None

    def on_grid(self, scale: float | None, zero_point: int | None) -> "Port":
        port = Port(*self)
        port.scale, port.zero_point = scale, zero_point
        return port

    def _replace(self, **changes: Any) -> "Port":
        return super()._replace(**changes).on_grid(self.scale, self.zero_point)

    def __repr__(self) -> str:
        grid = f", scale={self.scale:g}, zero_point={self.zero_point}" if self.scale else ""
        return f"{super().__repr__()[:-1]}{grid})"


@dataclass(frozen=True, eq=False)
class Node:
    """An omitted input or output is the empty name."""

    name: str
    operator: str
    rule: Rule
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    attributes: Mapping[str, Any] = field(default_factory=dict)
    captures: tuple[str, ...] = ()
    """The outer values that graphs among the attributes read, and any that must come first."""

    @property
    def reads(self) -> tuple[str, ...]:
        return tuple(filter(None, self.inputs + self.captures))

    @property
    def graphs(self) -> list["Graph"]:
        return [value for value in self.attributes.values() if isinstance(value, Graph)]

    def compute(self, inputs: Sequence[Any], runtime: "Runtime | None" = None) -> Any:
        """What the rule returns for these inputs."""
        provided = {"node": self, "output_count": len(self.outputs), "runtime": runtime}
        return self.rule(inputs, self.attributes, provided)

    def __str__(self) -> str:
        return f"{self.operator} node {self.name!r}"


@dataclass(frozen=True, eq=False)
class Graph:
    """Nodes come after those that they read. A name means one value, in nested graphs too."""

    nodes: tuple[Node, ...]
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    constants: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Those that have the name of one of `defaults` give way to a feed."""
    defaults: tuple[Port, ...] = ()
    """Inputs that need no feed."""
    aliases: Mapping[str, str] = field(default_factory=dict)
    """Other names by which callers may feed and fetch values."""
    checks: tuple[str, ...] = ()
    """Values that are computed though nobody wants them, as their nodes may report an error."""
    metadata: Mapping[str, str] = field(default_factory=dict)
    state: Mapping[str, str] = field(default_factory=dict)
    """What every stream carries: for each such value, the one of `defaults` that it next is."""
    rewrite: Callable[[frozenset[str]], tuple[Node, ...]] | None = None
    """Where the nodes rely on the values of defaults: gives some that do not rely on these."""
    opened: frozenset[str] = frozenset()
    """The defaults on which they do not rely."""
    _variants: dict[frozenset[str], "Graph"] = field(default_factory=dict, init=False, repr=False)

    def for_feeds(self, fed: Iterable[str]) -> "Graph":
        """A graph that is right whatever values these inputs have."""
        opened = self.opened | {port.name for port in self.defaults}.intersection(fed)
        if not self.rewrite or opened == self.opened:
            return self
        if opened not in self._variants:
            self._variants[opened] = replace(self, nodes=self.rewrite(opened), opened=opened)
        return self._variants[opened]

    def checks_for(self, fed: Iterable[str]) -> list[str]:
        """The checks that need no other inputs than these."""
        lacking = {port.name for port in self.inputs}.difference(fed)
        for node in self.nodes if lacking and self.checks else ():
            if not lacking.isdisjoint(node.reads):
                lacking.update(node.outputs)
        return [name for name in self.checks if name not in lacking]

    @functools.cached_property
    def feedable(self) -> dict[str, Port]:
        """By name and by alias."""
        ports = {port.name: port for port in self.inputs + self.defaults}
        return ports | {alias: ports[name] for alias, name in self.aliases.items() if name in ports}


class Inline(NamedTuple):
    """What a lowering returns to have a graph without inputs take its node's place."""

    graph: Graph


class Then(NamedTuple):
    """What a lowering returns if it needs the value of a tensor that it has just computed.

    `function` is the lowering of the rest, and takes these tensors as a node's inputs.
    """

    function: Callable[..., Any]
    tensors: Sequence[Any]
    attributes: Mapping[str, Any] = {}


class Repeat(NamedTuple):
    """A loop that is not unrolled.

    `head` computes nothing but `branch`'s inputs from the variables. That is a lowering like If's,
    whose `then_branch` is `body` and whose `else_branch` is `exits`. Neither has inputs. The first
    gives the variables' next values, and the second the loop's results.
    """

    variables: Mapping[str, Any]
    """With their first values."""
    invariants: Mapping[str, Any]
    """Further values that the graphs read, besides what the node captures."""
    head: Graph
    branch: Node
    body: Graph
    exits: Graph


class Runtime(Protocol):
    """What a loop needs to work on arrays, and on Tensors too."""

    max_iterations: int

    def call(self, graph: Graph, inputs: Sequence[Any]) -> list[Any]:
        """The outputs of a graph among the node's attributes."""

    def known(self, value: Any) -> np.ndarray:
        """The elements of a value that decides what the loop does next."""

    def known_length(self, length: int) -> int:
        """A number of passes."""

    def stack(self, values: Sequence[Any], axis: int) -> Any: ...


class TakenNames(set[str]):
    def fresh(self, name: str, role: str) -> str:
        """Takes and returns a name for something that belongs to `name`."""
        while (name := f"{name}/{role}") in self:
            pass
        self.add(name)
        return name


def in_order(nodes: Sequence[Node], given: Iterable[str]) -> tuple[Node, ...]:
    """Puts each node after those that it reads, and otherwise keeps the order."""
    ready, producers = set(given), {}
    for node in nodes:
        for name in filter(None, node.outputs):
            if name in producers or name in ready:
                raise LiteValueError(f"{node} writes {name!r}, which already has a value")
            producers[name] = node
    ordered: dict[Node, None] = {}
    for last in nodes:
        path = {} if last in ordered else {last: iter(last.reads)}
        while path:
            node = next(reversed(path))
            missing = next((name for name in path[node] if name not in ready), None)
            if missing is None:
                ordered[node] = None
                ready.update(node.outputs)
                del path[node]
            elif missing not in producers:
                raise LiteValueError(f"{node} reads {missing!r}, which nothing computes")
            elif (producer := producers[missing]) in path:
                raise LiteValueError(f"the graph has a cycle through {node}")
            else:
                path[producer] = iter(producer.reads)
    return tuple(ordered)


def needed_for(
    nodes: Sequence[Node], wanted: Iterable[str], given: Iterable[str] = ()
) -> tuple[list[Node], set[str]]:
    """The nodes behind the wanted values, and the values that must come from elsewhere."""
    missing, at_hand, kept = set(wanted), set(given), []
    for node in reversed(nodes):
        if computed := missing.intersection(node.outputs) - at_hand:
            missing -= computed
            missing.update(node.reads)
            kept.append(node)
    return kept[::-1], missing


def captures_of(*graphs: Graph) -> tuple[str, ...]:
    """The values that the graphs read from around them."""
    outer: set[str] = set()
    for graph in graphs:
        wanted = [*(port.name for port in graph.outputs), *graph.checks]
        _, missing = needed_for(graph.nodes, wanted)
        outer |= missing.difference(graph.constants, (port.name for port in graph.inputs))
    return tuple(sorted(outer))


def with_graphs(node: Node, change: Callable[[Graph], Graph]) -> Node:
    """The node, with each graph among its attributes changed."""
    changed = {key: change(x) for key, x in node.attributes.items() if isinstance(x, Graph)}
    if not changed:
        return node
    captures = captures_of(*changed.values())
    return replace(node, attributes={**node.attributes, **changed}, captures=captures)
