"""Lowers nodes one after another, and folds what is constant. The feeds' lengths may be open."""

import contextlib
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from lite.compiler.loops import END_OF_LOOP, HEAD_OF_LOOP, Cycle, Jump, cycle_of
from lite.compiler.nodes import Graph, Inline, Node, Repeat, Then, needed_for
from lite.compiler.pending import PendingNode, queued
from lite.compiler.rules import IDENTITY, Dead, Rule
from lite.compiler.shape_values import ShapeValues
from lite.compiler.symbols import FeedSymbols, Opaque
from lite.core.errors import LiteError, LiteMemoryError, LiteTypeError, LiteValueError
from lite.core.graph import Tensor, dense_strides, next_step_number, steps_behind
from lite.core.instances import is_plain
from lite.core.lengths import Condition, is_open, is_zero, settled
from lite.ops.shapes import joined
from lite.program.evaluation import fold
from lite.program.expressions import Expression, stored, tensor_of_lengths

MAX_TENSOR_BYTES = 4 << 30
MAX_UNROLLED_NODES = 1024
"""Of a loop and those inside it, over all their passes."""

_CHOSEN = replace(IDENTITY, foldable=False)
"""Passes on a result of a branch that another run may not take."""
_PAST_LIMIT = f"past the limit of {MAX_TENSOR_BYTES >> 30} GiB"


class _MustRunError(Exception):
    """A loop cannot be unrolled."""


def require_bearable(shape: Sequence[int], dtype: np.dtype) -> None:
    lengths = list(map(settled, shape))
    size = dtype.itemsize * math.prod(n if is_open(n) else n or 1 for n in lengths)
    fits: Any = size <= MAX_TENSOR_BYTES
    if isinstance(fits, Condition):
        fits = fits.length.facts.require(fits, f"a tensor is {_PAST_LIMIT}")
    if not fits or any(not is_open(n) and n < 0 for n in lengths):
        raise LiteMemoryError(f"a {dtype} tensor of shape {tuple(shape)} is {_PAST_LIMIT}")


@contextlib.contextmanager
def blaming(node: Node) -> Iterator[None]:
    """Names the node in errors.

    ValueError and OverflowError are how NumPy refuses shapes and values. Any other is a bug.
    """
    try:
        with np.errstate(all="ignore"):
            yield
    except LiteError as error:
        raise type(error)(f"{node}: {error}") from None
    except MemoryError:
        raise LiteMemoryError(f"{node}: out of memory") from None
    except (OverflowError, ValueError) as error:
        raise LiteValueError(f"{node} has inputs or attributes that do not fit: {error}") from error


def results_of(node: Node, returned: Any) -> dict[str, Any]:
    results = returned if type(returned) is tuple else (returned,)
    if any(node.outputs[len(results) :]):
        raise LiteValueError(f"it gives {len(results)} outputs, not {len(node.outputs)}")
    return {name: result for name, result in zip(node.outputs, results, strict=False) if name}


def adopt(arrays: Mapping[str, np.ndarray], constants: dict[str, Any]) -> None:
    for name, array in arrays.items():
        if name not in constants:
            constants[name] = Tensor.weight(array) if is_plain(array) else array


def _as_traced(value: Any) -> Any:
    return Tensor.constant(value) if isinstance(value, np.generic) or is_plain(value) else value


def _without_elements(shape: Sequence[int], dtype: np.dtype) -> Any:
    if not any(map(is_open, shape)):
        return np.empty(shape, dtype)
    return Tensor.constant([], dtype).restride(shape, dense_strides(shape, dtype.itemsize))


@dataclass
class Scope:
    """The values that nodes still need, but for the model's constants, which these hide."""

    fed: set[str]
    """Those that a run has before it starts the part."""
    values: dict[str, Any]
    """Each is a Tensor, an Opaque, or a constant that is not a plain array."""
    variables: set[str] = field(default_factory=set)
    """Those that change from pass to pass of a loop, and so are never taken for constants."""

    def __contains__(self, name: object) -> bool:
        return name in self.values or name in self.fed

    def release(self, names: Iterable[str]) -> None:
        for name in names:
            self.fed.discard(name)
            self.values.pop(name, None)


class Tracer:
    """`constants` holds for every run of the model, and gains what is folded from it alone."""

    def __init__(
        self, feeds: FeedSymbols, scope: Scope, constants: dict[str, Any], max_iterations: int
    ) -> None:
        self.feeds, self._constants = feeds, constants
        self.scope, self.max_iterations = scope, max_iterations
        self._unrolled_nodes = self._loop_depth = 0
        self._first: PendingNode | None = None
        self.shape_values = ShapeValues()

    def __getitem__(self, name: str) -> Any:
        if name in self.scope.values:
            return self.scope.values[name]
        return self.feeds[name] if name in self.scope.fed else self._constants[name]

    def _is_dead(self, name: str) -> bool:
        return (self.scope.values if name in self.scope else self._constants).get(name) is Dead

    def live(self, name: str) -> Any:
        if self._is_dead(name):
            raise LiteValueError(f"{name!r} has no value, as its branch is not taken")
        return self[name]

    def _arguments(self, node: Node) -> list[Any] | None:
        """None if the node needs a value that only running can give."""
        rule = node.rule
        if rule.on_host and not rule.foldable:
            return None
        arguments = [self[name] if name else None for name in node.inputs]
        if rule.calls_graphs:
            return arguments if all(x is None or isinstance(x, Tensor) for x in arguments) else None
        for position, x in enumerate(arguments):
            if isinstance(x, Tensor):
                if rule.needs_value(position):
                    arguments[position] = x.value
                    if x.value is None and not rule.on_host:
                        may_be_open = rule.takes_lengths(position)
                        arguments[position] = self.feeds.elements_of(x, may_be_open=may_be_open)
                    if arguments[position] is None:
                        return None
            elif node.inputs[position] and not rule.passes_on:
                if not rule.on_host:
                    raise LiteTypeError(f"input {position} must be a tensor of numbers")
                if isinstance(x, Opaque):
                    return None
        return arguments

    def _is_model_constant(self, node: Node) -> bool:
        return node.rule.foldable and not any(name in self.scope for name in node.reads)

    def _simplified(self, x: Tensor, node: Node) -> Tensor:
        """What comes from shapes alone is written by steps of its own, or is constant after all."""
        if not x.buffer.writers or (values := self.shape_values.of(x)) is None:
            return x
        if not any(map(is_open, values.flat)):
            return Tensor.constant(values.tolist(), x.dtype)
        if x.dtype.kind == "f":
            return x
        simplified = tensor_of_lengths(values, x.dtype)
        for step in steps_behind([simplified]):
            step.nodes = (node,)
        return simplified

    def _record(self, node: Node, results: dict[str, Any], first_step: int) -> None:
        for name, result in results.items():
            if hasattr(result, "shape"):
                require_bearable(result.shape, result.dtype)
                if any(map(is_zero, result.shape)):  # no step would write it
                    result = _without_elements(result.shape, result.dtype)
            results[name] = stored(result) if isinstance(result, Expression) else _as_traced(result)
        tensors = {name: x for name, x in results.items() if isinstance(x, Tensor)}
        steps = steps_behind(list(tensors.values()), since=first_step)
        for step in steps:
            require_bearable([step.result.buffer.size], np.dtype(np.uint8))
            step.nodes = step.nodes or (node,)
        fold(steps)
        if all(x.buffer.constant is not None for x in tensors.values()) and self._is_model_constant(
            node
        ):
            for tensor in tensors.values():
                tensor.buffer.is_weight = True
            self._constants.update(results)
        else:
            self.scope.values |= results
            self.scope.values |= {name: self._simplified(x, node) for name, x in tensors.items()}

    def _inline(self, pending: PendingNode, graph: Graph) -> PendingNode | None:
        """Puts the graph's nodes in the place of the pending one."""
        node = pending.node
        adopt(graph.constants, self._constants)
        rule = _CHOSEN if any(name in self.scope for name in node.inputs) else IDENTITY
        links = [
            Node(node.name, "Identity", rule, (port.name,), (name,))
            for name, port in results_of(node, tuple(graph.outputs)).items()
        ]
        wanted = set(node.outputs) - pending.last_uses - {""}
        inner = {name for each in (*graph.nodes, *links) for name in (*each.reads, *each.outputs)}
        at_hand = frozenset(name for name in inner if name in self.scope)

        def expand() -> tuple[PendingNode | None, set[str]]:
            nodes, missing = needed_for([*graph.nodes, *links], [*wanted, *graph.checks], at_hand)
            return queued(nodes, wanted | (at_hand - pending.last_uses), pending.next), missing

        first, missing = pending.expanded((graph, rule, at_hand), expand)
        self.scope.release(pending.last_uses - missing)
        return first

    def _bind(self, node: Node, values: Mapping[str, Any], first_step: int) -> None:
        """Gives names to values that the node has computed on its way."""
        self._record(replace(node, rule=_CHOSEN), dict(values), first_step)

    def _continue(self, pending: PendingNode, then: Then, first_step: int) -> PendingNode | None:
        node = pending.node
        names = tuple(
            f"{node.outputs}\0{then.function.__name__}{n}" for n in range(len(then.tensors))
        )
        self._record(node, dict(zip(names, then.tensors, strict=True)), first_step)
        self.scope.release(pending.last_uses)
        rule = Rule(then.function)
        rest = Node(node.name, node.operator, rule, names, node.outputs, then.attributes)
        kept = set(node.outputs) - pending.last_uses
        key = then.function, names, *then.attributes.items()
        return pending.expanded(key, lambda: queued([rest], kept, pending.next))

    def _enter_loop(self, pending: PendingNode) -> PendingNode:
        node, first_step = pending.node, next_step_number()
        assert node.rule.repeats
        arguments = [self[name] if name else None for name in node.inputs]
        loop: Repeat | None = node.rule.repeats(
            *arguments, **node.attributes, node=node, max_iterations=self.max_iterations
        )
        if loop is None:
            return pending
        for graph in (loop.head, loop.body, loop.exits):
            adopt(graph.constants, self._constants)
        self._bind(node, {**loop.variables, **loop.invariants}, first_step)
        self.scope.release(pending.last_uses.difference(node.captures))
        live = frozenset({*self.scope.fed, *self.scope.values})
        cycle = pending.expanded(live, lambda: cycle_of(loop, pending, live))
        return self._go_to_head(cycle)

    def _go_to_head(self, cycle: Cycle) -> PendingNode:
        self.scope.release({*self.scope.fed, *self.scope.values} - cycle.live)
        self.scope.variables = set(cycle.variables)
        self._first = None
        return cycle.head

    def _apply(self, node: Node) -> Any:
        """What the node's rule returns, or None if it must wait for a run."""
        if (arguments := self._arguments(node)) is None:
            return None
        try:
            returned = node.compute(arguments, self)
        except _MustRunError:
            return None
        return (None,) if returned is None else returned  # an empty optional

    def _lower(self, pending: PendingNode) -> PendingNode | None:
        """Returns the next node, or the same one if it must wait for a run."""
        node = pending.node
        is_done = all(name in self._constants for name in node.outputs if name)
        if node.rule is HEAD_OF_LOOP or node.rule is END_OF_LOOP:
            return pending.next if pending is self._first else pending
        if not node.rule.takes_dead and any(map(self._is_dead, node.reads)):
            self._record(node, dict.fromkeys(filter(None, node.outputs), Dead), next_step_number())
        elif not (is_done and self._is_model_constant(node)):
            if not self._loop_depth:
                self._unrolled_nodes = 0
            first_step = next_step_number()
            if (returned := self._apply(node)) is None:
                may_repeat = node.rule.repeats and not self._loop_depth
                return self._enter_loop(pending) if may_repeat else pending
            if isinstance(returned, Inline):
                return self._inline(pending, returned.graph)
            if isinstance(returned, Then):
                return self._continue(pending, returned, first_step)
            if isinstance(returned, Jump):
                self.scope.values |= zip(returned.cycle.variables, returned.values, strict=True)
                return self._go_to_head(returned.cycle)
            self._record(node, results_of(node, returned), first_step)
        self.scope.release(pending.last_uses)
        return pending.next

    def _trace(self, pending: PendingNode | None) -> PendingNode | None:
        while pending:
            self._unrolled_nodes += 1
            self.feeds.facts.blamed = pending.node
            with blaming(pending.node):
                following = self._lower(pending)
            if following is pending:
                break
            pending = following
        return pending

    def trace(self, first: PendingNode | None) -> PendingNode | None:
        """Returns the first node that must wait for a run."""
        self._first = first
        cut = self._trace(first)
        self.feeds.facts.blamed = None
        return cut

    def call(self, graph: Graph, inputs: Sequence[Any]) -> list[Any]:
        """One pass of an unrolled loop. With `known` and `stack`, it makes this a Runtime."""
        self._unrolled_nodes += 1
        if self._unrolled_nodes > MAX_UNROLLED_NODES:
            raise _MustRunError
        adopt(graph.constants, self._constants)
        wanted = [port.name for port in graph.outputs]
        values = {port.name: _as_traced(x) for port, x in zip(graph.inputs, inputs, strict=True)}
        nodes, missing = needed_for(graph.nodes, [*wanted, *graph.checks])
        values |= {name: self[name] for name in sorted(missing - {*values}) if name in self.scope}
        outer, self.scope = self.scope, Scope(set(), values)
        self._loop_depth += 1
        try:
            if self._trace(queued(nodes, {*wanted})):
                raise _MustRunError
            return list(map(self.live, wanted))
        finally:
            self.scope = outer
            self._loop_depth -= 1

    def known(self, value: Any) -> np.ndarray:
        traced = _as_traced(value)
        if not isinstance(traced, Tensor) or (elements := traced.value) is None:
            raise _MustRunError
        return elements

    def known_length(self, length: int) -> int:
        if is_open(length):
            raise _MustRunError
        return int(length)

    def stack(self, values: Sequence[Any], axis: int) -> Any:
        if not all(isinstance(x, Tensor) for x in values):
            raise _MustRunError
        return joined([x[None] for x in values], 0).move_axis(0, axis)
