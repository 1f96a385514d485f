"""Nodes as a linked list, so that the stages of a run can share what is left to do."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass

from lite.compiler.nodes import Node


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Task:
    node: Node
    last_uses: frozenset[str]
    """Those of its inputs and outputs that nothing needs afterwards."""
    next: "Task | None"

    def __iter__(self) -> Iterator[Node]:
        task: Task | None = self
        while task:
            yield task.node
            task = task.next


def chained(nodes: Sequence[Node], kept: Container[str], then: Task | None = None) -> Task | None:
    """`kept` are the values that are still needed after these nodes."""
    used_later = {""}
    for node in reversed(nodes):
        last_uses = {*node.reads, *node.outputs} - used_later
        used_later |= last_uses
        then = Task(node, frozenset(name for name in last_uses if name not in kept), then)
    return then
