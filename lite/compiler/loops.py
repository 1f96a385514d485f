"""Loops that are not unrolled, as pending nodes that lead back to their head.

A part ends at the head, so each pass is a run of the same parts, and C can take them in turn.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from lite.compiler.nodes import Graph, Node, Port, Repeat, captures_of
from lite.compiler.pending import PendingNode, queued
from lite.compiler.rules import IDENTITY, Lengths, Rule
from lite.core.graph import Tensor
from lite.ops.checks import require
from lite.program.expressions import tensor_of_lengths

HEAD_OF_LOOP, END_OF_LOOP = Rule(lambda: ()), Rule(lambda: ())
"""Each ends a part, unless it is the first node."""

_LINK = replace(IDENTITY, foldable=False)


@dataclass(eq=False)
class Cycle:
    variables: tuple[str, ...]
    live: frozenset[str]
    """All the values that there are at its head."""
    head: PendingNode = None  # type: ignore[assignment]


class Jump(NamedTuple):
    cycle: Cycle
    values: Sequence[Any]


def _jump(*values: Any, cycle: Cycle) -> Jump:
    return Jump(cycle, values)


def cycle_of(loop: Repeat, pending: PendingNode, live: frozenset[str]) -> Cycle:
    node, cycle = pending.node, Cycle(tuple(loop.variables), live)
    invariants = (*node.captures, *loop.invariants)
    next_values = tuple(port.name for port in loop.body.outputs)
    never = f"{node.outputs}\0jump"
    rule = Rule(_jump, foldable=False, passes_on=True)
    jump = Node(node.name, node.operator, rule, next_values, (never,), {"cycle": cycle}, invariants)
    body = replace(
        loop.body,
        nodes=(*loop.body.nodes, jump),
        outputs=(Port(never, None, None),) * len(node.outputs),
        checks=(*loop.body.checks, never),
    )
    branch = replace(
        loop.branch,
        outputs=node.outputs,
        attributes={**loop.branch.attributes, "then_branch": body, "else_branch": loop.exits},
        captures=captures_of(body, loop.exits),
    )
    head, end = (Node(node.name, node.operator, x, (), ()) for x in (HEAD_OF_LOOP, END_OF_LOOP))
    kept = {*node.captures, *node.outputs} - pending.last_uses
    # All ways out share what follows the loop.
    rest = pending.next and PendingNode(end, frozenset(), pending.next)
    cycle.head = PendingNode(head, frozenset(), queued([*loop.head.nodes, branch], kept, rest))
    return cycle


# ---- For those who spell a Repeat ----


def endless_loop(max_iterations: int) -> str:
    limit = "the limit that max_iterations sets"
    return f"the loop has not ended after {max_iterations} iterations, {limit}"


def counted_pass(count: Lengths, *, max_iterations: int) -> Tensor:
    require(count.item() < max_iterations, endless_loop(max_iterations))
    return tensor_of_lengths(count.item() + 1)


class LoopSpeller:
    """Makes the nodes and graphs that take the place of a loop's node."""

    def __init__(self, node: Node) -> None:
        self._node = node

    def name(self, role: object) -> str:
        return f"{self._node.outputs}\0{role}"

    def node(self, rule: Any, inputs: Sequence[str], output: str, **attributes: Any) -> Node:
        rule = rule if isinstance(rule, Rule) else Rule(rule, foldable=False)
        node = self._node
        return Node(node.name, node.operator, rule, tuple(inputs), (output,), attributes)

    def graph(
        self,
        inner: Graph,
        inputs: Sequence[str],
        outputs: Sequence[str] | None = None,
        *,
        before: Sequence[Node] = (),
        after: Sequence[Node] = (),
    ) -> Graph:
        """The inner graph with these values for its inputs, between further nodes."""
        pairs = zip(inputs, inner.inputs, strict=True)
        links = [self.node(_LINK, [name], port.name) for name, port in pairs if name != port.name]
        nodes = (*before, *links, *inner.nodes, *after)
        ports = inner.outputs if outputs is None else [Port(name, None, None) for name in outputs]
        return replace(inner, nodes=nodes, inputs=(), outputs=tuple(ports))
