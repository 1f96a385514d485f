"""Lowers nodes one after another for inputs of known shapes, and folds what is constant."""

import contextlib
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from lite.compiler.counted import Count, Counted, lower_counted
from lite.compiler.nodes import Graph, Inline, Node, needed_for
from lite.compiler.pending import PendingNode, queued
from lite.compiler.rules import IDENTITY, Dead
from lite.core.errors import LiteError, LiteMemoryError, LiteTypeError, LiteValueError
from lite.core.graph import Tensor, next_step_number, steps_behind
from lite.ops.shapes import joined
from lite.program.evaluation import evaluate, fold
from lite.program.expressions import Expression, stored

MAX_TENSOR_BYTES = 4 << 30
MAX_UNROLLED_NODES = 1024
"""Of a loop and those inside it, over all their passes."""
MAX_KEY_ELEMENTS = 64

_CHOSEN = replace(IDENTITY, foldable=False)
"""Passes on a result of a branch that another run may not take."""


class _MustRunError(Exception):
    """A loop cannot be unrolled."""


class Opaque(NamedTuple):
    """A feed that no program can hold: a sequence, an empty optional, or strings."""

    name: str


def is_plain(value: Any) -> bool:
    return isinstance(value, np.ndarray) and not value.dtype.hasobject


def require_bearable(shape: Sequence[int], dtype: np.dtype) -> None:
    size = dtype.itemsize * math.prod(max(length, 1) for length in shape)
    if size > MAX_TENSOR_BYTES or min(shape, default=0) < 0:
        raise LiteMemoryError(
            f"a {dtype} tensor of shape {tuple(shape)} is past the limit of "
            f"{MAX_TENSOR_BYTES >> 30} GiB"
        )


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


@dataclass
class Scope:
    """The values that nodes still need, but for the model's constants, which these hide."""

    fed: set[str]
    """Those that a run has before it starts the part."""
    values: dict[str, Any]
    """Each is a Tensor, an Opaque, or a constant that is not a plain array."""
    counters: dict[str, Count]
    """For counted values, how much of their capacity is in use."""

    def __contains__(self, name: object) -> bool:
        return name in self.values or name in self.fed

    def release(self, names: Iterable[str]) -> None:
        for name in names:
            self.fed.discard(name)
            self.values.pop(name, None)
            self.counters.pop(name, None)


class Tracer:
    """`constants` holds for every run of the model, and gains what is folded from it alone.

    With `derives`, a needed value that comes from a few fed integers is computed while tracing.
    """

    def __init__(
        self,
        feeds: Mapping[str, Any],
        scope: Scope,
        constants: dict[str, Any],
        max_iterations: int,
        derives: bool,
    ) -> None:
        self._feeds, self._constants, self._derives = feeds, constants, derives
        self.scope, self.max_iterations = scope, max_iterations
        self._unrolled_nodes = self._loop_depth = 0
        self.read: dict[str, Tensor | Opaque] = {}
        """The feeds whose shapes the steps depend on."""
        self.keyed: set[str] = set()
        """The feeds whose values they depend on."""

    @property
    def inputs(self) -> dict[str, Tensor]:
        return {name: x for name, x in self.read.items() if isinstance(x, Tensor)}

    def __getitem__(self, name: str) -> Any:
        if name in self.scope.values:
            return self.scope.values[name]
        if name not in self.scope.fed:
            return self._constants[name]
        if name not in self.read:
            x = self._feeds[name]
            self.read[name] = Tensor.empty(x.shape, x.dtype) if is_plain(x) else Opaque(name)
        return self.read[name]

    def _is_dead(self, name: str) -> bool:
        return (self.scope.values if name in self.scope else self._constants).get(name) is Dead

    def live(self, name: str) -> Any:
        if self._is_dead(name):
            raise LiteValueError(f"{name!r} has no value, as its branch is not taken")
        return self[name]

    def _key_value(self, tensor: Tensor) -> np.ndarray | None:
        """Computes a tensor now if it is a feed, or comes from a few whole numbers in the feeds."""
        steps = steps_behind([tensor])
        if any(step.contract.draws for step in steps):
            return None
        buffers = {tensor.buffer, *(view.buffer for step in steps for view in step.views.values())}
        used = {name: x for name, x in self.inputs.items() if x.buffer in buffers}
        is_feed = not steps and all(x.size <= tensor.distinct_size for x in used.values())
        touched = [*used.values(), *(x for step in steps for x in step.results)]
        is_small = all(x.size <= MAX_KEY_ELEMENTS for x in touched)
        is_whole = all(x.dtype.kind in "biu" for x in used.values())
        if not (is_feed or (self._derives and is_small and is_whole)):
            return None
        self.keyed.update(used)
        given = {x.buffer: np.array(self._feeds[name], order="C") for name, x in used.items()}
        return evaluate(tensor, given)

    def _any_counted(self, names: Iterable[str]) -> bool:
        return any(name in self.scope.counters for name in names)

    def _arguments(self, node: Node) -> list[Any] | None:
        """None if the node needs a value that only running can give."""
        rule = node.rule
        if rule.on_host and not rule.foldable:
            return None
        arguments = [self[name] if name else None for name in node.inputs]
        if rule.calls_graphs:
            are_tensors = all(x is None or isinstance(x, Tensor) for x in arguments)
            return arguments if are_tensors and not self._any_counted(node.reads) else None
        for position, x in enumerate(arguments):
            if isinstance(x, Tensor):
                if rule.needs_value(position):
                    value = x.value
                    if value is None and (rule.on_host or (value := self._key_value(x)) is None):
                        return None
                    arguments[position] = value
            elif node.inputs[position] and not rule.passes_on:
                if not rule.on_host:
                    raise LiteTypeError(f"input {position} must be a tensor of numbers")
                if isinstance(x, Opaque):
                    return None
        return arguments

    def _is_model_constant(self, node: Node) -> bool:
        return node.rule.foldable and not any(name in self.scope for name in node.reads)

    def _record(self, node: Node, results: dict[str, Any], first_step: int) -> None:
        counted: dict[str, Count] = {}
        for name, result in results.items():
            if isinstance(result, Counted):
                result, counted[name] = result
            if hasattr(result, "shape"):
                require_bearable(result.shape, result.dtype)
                if not math.prod(result.shape) and name not in counted:  # no step would write it
                    result = np.empty(result.shape, result.dtype)
            results[name] = stored(result) if isinstance(result, Expression) else _as_traced(result)
        tensors = [x for x in results.values() if isinstance(x, Tensor)]
        tensors += [count.counter for count in counted.values()]
        steps = steps_behind(tensors, since=first_step)
        for step in steps:
            require_bearable([step.result.buffer.size], np.dtype(np.uint8))
            step.nodes = step.nodes or (node,)
        fold(steps)
        is_folded = not counted and all(x.buffer.constant is not None for x in tensors)
        if is_folded and self._is_model_constant(node):
            for tensor in tensors:
                tensor.buffer.is_weight = True
            self._constants.update(results)
        else:
            self.scope.values.update(results)
            self.scope.counters.update(counted)

    def _inline(self, pending: PendingNode, graph: Graph) -> PendingNode | None:
        """Puts the graph's nodes in the place of the pending one."""
        node = pending.node
        adopt(graph.constants, self._constants)
        is_fixed = not any(name in self.scope for name in node.inputs)
        links = [
            Node(node.name, "Identity", IDENTITY if is_fixed else _CHOSEN, (port.name,), (name,))
            for name, port in results_of(node, tuple(graph.outputs)).items()
        ]
        wanted = set(node.outputs) - pending.last_uses - {""}
        inner = {name for each in (*graph.nodes, *links) for name in (*each.reads, *each.outputs)}
        at_hand = {name for name in inner if name in self.scope}
        nodes, missing = needed_for([*graph.nodes, *links], wanted, at_hand)
        self.scope.release(pending.last_uses - missing)
        return queued(nodes, wanted | (at_hand - pending.last_uses), pending.next)

    def _apply(self, node: Node) -> Any:
        """What the node's rule returns, or None if it must wait for a run."""
        if self._any_counted(node.inputs):
            inputs = [self[name] if name else None for name in node.inputs]
            return lower_counted(node, inputs, list(map(self.scope.counters.get, node.inputs)))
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
        if not node.rule.takes_dead and any(map(self._is_dead, node.reads)):
            self._record(node, dict.fromkeys(filter(None, node.outputs), Dead), next_step_number())
        elif not (is_done and self._is_model_constant(node)):
            if not self._loop_depth:
                self._unrolled_nodes = 0
            first_step = next_step_number()
            if (returned := self._apply(node)) is None:
                return pending
            if isinstance(returned, Inline):
                return self._inline(pending, returned.graph)
            self._record(node, results_of(node, returned), first_step)
        self.scope.release(pending.last_uses)
        return pending.next

    def trace(self, pending: PendingNode | None) -> PendingNode | None:
        """Returns the first node that must wait for a run."""
        while pending:
            self._unrolled_nodes += 1
            with blaming(pending.node):
                following = self._lower(pending)
            if following is pending:
                break
            pending = following
        return pending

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
        outer, self.scope = self.scope, Scope(set(), values, {})
        self._loop_depth += 1
        try:
            if self.trace(queued(nodes, {*wanted})) or self._any_counted(wanted):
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

    def stack(self, values: Sequence[Any], axis: int) -> Any:
        if not all(isinstance(x, Tensor) for x in values):
            raise _MustRunError
        return joined([x[None] for x in values], 0).move_axis(0, axis)
