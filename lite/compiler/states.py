"""Works out the shapes that a stream's states start with, where the model leaves them open."""

import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from lite.compiler.feeds import port_named
from lite.compiler.nodes import Graph
from lite.compiler.parts import Remainder
from lite.compiler.session import FAILURES_WITH_OPEN_LENGTHS, Session
from lite.compiler.symbols import FeedSymbols, value_at
from lite.core.errors import LiteError, LiteTypeError, LiteValueError
from lite.core.facts import Evaluator, Facts, Source, atoms_in, symbols_in
from lite.core.graph import Shape
from lite.core.lengths import Length, settled


class StartShape(NamedTuple):
    shape: Shape
    grows: bool


def checked_carry(graph: Graph, carry: Any) -> dict[str, str]:
    """With what the graph always carries, and with names for aliases."""
    if not isinstance(carry, Mapping):
        raise LiteTypeError(f"carry must be a dict of output to input, not {type(carry).__name__}")
    outputs, checked = {port.name: port for port in graph.outputs}, dict(graph.state)
    for given, name in carry.items():
        if (output := outputs.get(graph.aliases.get(given, given))) is None:
            raise LiteValueError(
                f"the model has no output {given!r}; its outputs are {list(outputs)}"
            )
        port = port_named(graph, name)
        if port.name in checked.values():
            raise LiteValueError(f"two outputs are carried to the input {port.name!r}")
        if port.dtype is None or port.dtype.hasobject or output.dtype not in (None, port.dtype):
            raise LiteTypeError(f"output {given!r} and input {name!r} must be tensors of one dtype")
        checked[output.name] = port.name
    return checked


def in_port_order(graph: Graph, feeds: Mapping[str, Any]) -> dict[str, Any]:
    return {x.name: feeds[x.name] for x in graph.inputs + graph.defaults if x.name in feeds}


def stream_start(session: Session, graph: Graph, fed: Any, carry: Mapping[str, str]) -> Remainder:
    wanted = tuple(dict.fromkeys([*(port.name for port in graph.outputs), *carry]))
    return session.start_of(graph, tuple(fed), wanted, carry=carry)


class _Guess:
    """Lengths for the states' open axes. Those with one name in the model share one."""

    def __init__(self, graph: Graph, feeds: Mapping[str, Any], states: list[str]) -> None:
        self._graph, self._feeds = graph, feeds
        self._ports = [graph.feedable[name] for name in states]
        self.groups: dict[Source, object] = {}
        self.lengths: dict[object, int] = {}
        named = {
            label: length
            for name, x in feeds.items()
            for label, length in zip(graph.feedable[name].shape or (), np.shape(x), strict=False)
        }
        for port in self._ports:
            if port.shape is None:
                raise LiteValueError(
                    f"the model gives no rank for {port.name!r}; feed its first value"
                )
            for axis, label in enumerate(port.shape):
                if not isinstance(label, int):
                    source, is_named = Source("axis", port.name, axis), label not in (None, "?")
                    group = self.groups[source] = (label, axis) if is_named else source
                    self.lengths[group] = named.get(label, 1) if is_named else 1

    def shape(self, name: str) -> Shape:
        declared = enumerate(self._graph.feedable[name].shape or ())
        return tuple(
            n if isinstance(n, int) else self.lengths[self.groups[Source("axis", name, axis)]]
            for axis, n in declared
        )

    def values(self) -> dict[str, Any]:
        states = {x.name: np.zeros(self.shape(x.name), x.dtype) for x in self._ports}
        return in_port_order(self._graph, {**self._feeds, **states})

    def meet(self, facts: Facts) -> bool:
        """Changes a length so that the equality at which a trace has failed holds."""
        failed = facts.checks[-1].condition if facts.checks else None
        if failed is None or failed.relation != "!=":
            return False
        values = self.values()
        for source in filter(self.groups.__contains__, symbols_in(failed.length)):
            longer = Evaluator(lambda x: value_at(x, values) + (x == source))  # noqa: B023
            if slope := longer(failed.length) - failed.length.example:
                self.lengths[self.groups[source]] -= failed.length.example // slope
                return self.lengths[self.groups[source]] >= 0
        return False


def _next_lengths(
    session: Session, graph: Graph, guess: _Guess, carry: Mapping[str, str]
) -> dict[Source, tuple[Any, int]]:
    """For a guess that the model takes: what each open axis becomes, as traced and as a number."""
    for _ in range(2 * len(guess.lengths) + 1):
        values = guess.values()
        start = stream_start(session, graph, values, carry)
        try:
            fitting = (x for x in start.parts if not x.broken_check(values))
            outputs = (next(fitting, None) or session.add_part(graph, start, values)).part.outputs
            if not outputs.keys() >= carry.keys():
                outputs = session.finish(graph, start, values)
            shapes = {name: outputs[output].shape for output, name in carry.items()}
            evaluator = Evaluator(functools.partial(value_at, feeds=values))
            axes = (x for x in guess.groups if x.place < len(shapes[x.name]))
            return {x: (n := settled(shapes[x.name][x.place]), evaluator(n)) for x in axes}
        except LiteError as error:
            failure, facts = error, Facts()
        try:
            session.trace(start, FeedSymbols(values, start.pattern, facts))
        except FAILURES_WITH_OPEN_LENGTHS:
            if guess.meet(facts):
                continue
        break
    raise type(failure)(f"{failure}; if the shape of a state is the cause, feed its first value")


def start_shapes(
    session: Session, graph: Graph, feeds: Mapping[str, Any], carry: Mapping[str, str]
) -> dict[str, StartShape]:
    """For the states that are not among the feeds. An axis that grows starts empty."""
    states = [name for name in carry.values() if name not in feeds]
    guess, growing = _Guess(graph, feeds, states), set()
    if guess.lengths:
        after = _next_lengths(session, graph, guess, carry)
        changed = {
            x: pair for x, pair in after.items() if pair[1] != guess.lengths[guess.groups[x]]
        }
        guess.lengths |= {guess.groups[source]: n for source, (_, n) in changed.items()}
        growing = {x for x, (traced, _) in changed.items() if _follows_a_state(traced, guess)}
        if any(type(traced) is not Length for traced, _ in changed.values()):
            again = _next_lengths(session, graph, guess, carry)  # as only another run can tell
            growing |= {x for x, (_, n) in changed.items() if again[x][1] != n}
        guess.lengths |= {guess.groups[source]: 0 for source in growing}
    grown = {source.name for source in growing}
    return {name: StartShape(guess.shape(name), name in grown) for name in states}


def _follows_a_state(n: Any, guess: _Guess) -> bool:
    """Other than by broadcasting it."""
    has_state = any(source in guess.groups for source in symbols_in(n))
    return has_state and all(atom.operation != "broadcast" for atom in atoms_in(n))
