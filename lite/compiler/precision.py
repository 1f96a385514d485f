"""The precision that a model computes in."""

import re
from collections.abc import Container, Iterable, Iterator
from typing import Any, NamedTuple

from lite.compiler.nodes import Graph, Node
from lite.core.errors import LiteTypeError, LiteValueError

PRECISIONS = ("fp32", "fp16")


def _names_of(node: Node) -> tuple[str, ...]:
    return tuple(filter(None, (node.name, *node.outputs)))


def _names_in(graph: Graph) -> Iterator[str]:
    for node in graph.nodes:
        yield from _names_of(node)
        for inner in node.graphs:
            yield from _names_in(inner)


def _names_listed(entry: str, known: Container[str]) -> list[str]:
    """Flags have commas between names, and errors " + " between those of fused nodes."""
    return [entry] if entry in known else list(filter(None, re.split(r",| \+ ", entry)))


class Precision(NamedTuple):
    name: str = "fp32"
    keep_float: frozenset[str] = frozenset()
    """The nodes that stay in fp32, by their own names or those of their results."""

    def keeps(self, nodes: Iterable[Node]) -> bool:
        return any(not self.keep_float.isdisjoint(_names_of(node)) for node in nodes)


FP32 = Precision()


def checked_precision(graph: Graph, name: Any, keep_float: Any) -> Precision:
    if not isinstance(name, str) or name not in PRECISIONS:
        raise LiteValueError(f"precision must be 'fp32' or 'fp16', not {name!r}")
    is_list = isinstance(keep_float, Iterable) and not isinstance(keep_float, str)
    kept = list(keep_float) if is_list else [keep_float]
    if not all(isinstance(each, str) for each in kept):
        raise LiteTypeError(f"keep_float must be a list of names, not {keep_float!r}")
    if kept and name == "fp32":
        raise LiteValueError("keep_float goes with the precision fp16; in fp32 every layer is kept")
    known = set(_names_in(graph) if kept else ())
    names = {name for entry in kept for name in _names_listed(entry, known)}
    if unknown := sorted(names - known):
        raise LiteValueError(
            f"keep_float names {', '.join(map(repr, unknown))}, but the model has no such node; "
            "`lite inspect` lists its layers"
        )
    return Precision(name, frozenset(names))
