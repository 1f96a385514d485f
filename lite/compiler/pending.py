"""The nodes that are still to run, as a linked list, so that paths through a graph share tails."""

from collections.abc import Callable, Container, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from lite.compiler.nodes import Node

_Made = TypeVar("_Made")


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class PendingNode:
    node: Node
    last_uses: frozenset[str]
    """Those of its inputs and outputs that nothing needs afterwards."""
    next: "PendingNode | None"
    _expansions: dict[Hashable, Any] = field(default_factory=dict, init=False)

    def expanded(self, key: Hashable, make: Callable[[], _Made]) -> _Made:
        """What takes the node's place is made once, so that paths can meet again within it."""
        if key not in self._expansions:
            self._expansions[key] = make()
        return self._expansions[key]  # type: ignore[no-any-return]


def queued(
    nodes: Sequence[Node], kept: Container[str], then: PendingNode | None = None
) -> PendingNode | None:
    """`kept` are the values that are still needed after these nodes."""
    used_later = {""}
    for node in reversed(nodes):
        last_uses = {*node.reads, *node.outputs} - used_later
        used_later |= last_uses
        then = PendingNode(node, frozenset(name for name in last_uses if name not in kept), then)
    return then
