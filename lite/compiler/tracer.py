"""Lowers nodes one after another for inputs of known shapes, and folds what is constant."""

import contextlib
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from lite.compiler.counted import Counted, keeps_rows
from lite.compiler.nodes import Inline, Node, needed_for
from lite.compiler.rules import IDENTITY
from lite.core.errors import LiteError, LiteMemoryError, LiteTypeError, LiteValueError
from lite.core.graph import Tensor, next_step_number, steps_behind
from lite.program.evaluation import evaluate, fold
from lite.program.expressions import stored

MAX_TENSOR_BYTES = 4 << 30
_MAX_KEY_ELEMENTS = 64


class Opaque(NamedTuple):
    """A feed that no program can hold: a sequence, an empty optional, or strings."""

    name: str


def is_plain(value: Any) -> bool:
    return isinstance(value, np.ndarray) and not value.dtype.hasobject


def require_bearable(shape: Sequence[int], dtype: np.dtype) -> None:
    size = dtype.itemsize
    for length in shape:
        size *= max(length, 1)
    if size > MAX_TENSOR_BYTES or min(shape, default=0) < 0:
        raise LiteMemoryError(
            f"a {dtype} tensor of shape {tuple(shape)} is past the limit of "
            f"{MAX_TENSOR_BYTES >> 30} GiB"
        )


@contextlib.contextmanager
def blaming(node: Node) -> Iterator[None]:
    """Names the node in errors. A damaged model can make a rule fail in any way."""
    try:
        with np.errstate(all="ignore"):
            yield
    except LiteError as error:
        raise type(error)(f"{node}: {error}") from None
    except MemoryError:
        raise LiteMemoryError(f"{node}: out of memory") from None
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise LiteValueError(f"{node} has inputs or attributes that do not fit: {error}") from error


def results_of(node: Node, returned: Any) -> dict[str, Any]:
    results = returned if type(returned) is tuple else (returned,)
    if any(node.outputs[len(results) :]):
        raise LiteValueError(f"it gives {len(results)} outputs, not {len(node.outputs)}")
    return {name: result for name, result in zip(node.outputs, results, strict=False) if name}


class Tracer:
    """`constants` holds for every run of the model, and gains what is folded from it alone.

    `known` holds the constants that earlier stages found for these shapes.
    """

    def __init__(
        self, feeds: Mapping[str, Any], known: Mapping[str, Any], constants: dict[str, Any]
    ) -> None:
        self._feeds, self._constants = feeds, constants
        self.inputs = {n: Tensor.empty(x.shape, x.dtype) for n, x in feeds.items() if is_plain(x)}
        self.values: dict[str, Any] = {**known, **{n: Opaque(n) for n in feeds}, **self.inputs}
        self.counters: dict[str, Tensor] = {}
        """For counted values, the number of rows in use."""
        self.keyed: set[str] = set()
        """The feeds whose values, and not only shapes, the steps depend on."""

    def __getitem__(self, name: str) -> Any:
        """A Tensor, an Opaque, or a constant that is not a plain array."""
        return self.values[name] if name in self.values else self._constants[name]

    def _key_value(self, tensor: Tensor) -> np.ndarray | None:
        """Computes a tensor now if it is a feed, or comes from a few whole numbers in the feeds."""
        steps = steps_behind([tensor])
        buffers = {tensor.buffer, *(view.buffer for step in steps for view in step.views)}
        used = {name: x for name, x in self.inputs.items() if x.buffer in buffers}
        if steps and any(
            x.dtype.kind not in "biu" or x.size > _MAX_KEY_ELEMENTS for x in used.values()
        ):
            return None
        self.keyed.update(used)
        given = {x.buffer: np.array(self._feeds[name], order="C") for name, x in used.items()}
        return evaluate(tensor, given)

    def _counters_of(self, node: Node) -> set[Tensor]:
        return {self.counters[name] for name in node.inputs if name in self.counters}

    def _arguments(self, node: Node) -> list[Any] | None:
        """None if the node needs a value that only running can give."""
        arguments = [self[name] if name else None for name in node.inputs]
        rule = node.rule
        if rule.on_host and (node.captures or not rule.foldable):
            return None
        if counters := self._counters_of(node):
            counted = [name in self.counters for name in node.inputs]
            if len(counters) > 1 or not keeps_rows(node, arguments, counted):
                return None
        for position, x in enumerate(arguments):
            if isinstance(x, Tensor):
                if rule.needs_value(position):
                    value = x.value
                    if value is None and (rule.on_host or (value := self._key_value(x)) is None):
                        return None
                    arguments[position] = value
            elif x is not None and rule != IDENTITY:
                if not rule.on_host:
                    raise LiteTypeError(f"input {position} must be a tensor of numbers")
                if isinstance(x, Opaque):
                    return None
        return arguments

    def _record(self, node: Node, results: dict[str, Any], first_step: int) -> None:
        inherited = self._counters_of(node)
        for name, result in results.items():
            self.counters.update((name, counter) for counter in inherited)
            if isinstance(result, Counted):
                result, self.counters[name] = result
            if hasattr(result, "shape"):
                require_bearable(result.shape, result.dtype)
            if isinstance(result, np.generic) or is_plain(result):
                results[name] = Tensor.constant(result)
            elif not node.rule.on_host and node.rule != IDENTITY:
                results[name] = stored(result)
        tensors = [x for x in results.values() if isinstance(x, Tensor)]
        steps = steps_behind(tensors, since=first_step)
        for step in steps:
            require_bearable([step.views[0].buffer.size], np.dtype(np.uint8))
            step.nodes = (node,)
        fold(steps)
        if all(x not in self.values for x in node.reads) and self.counters.keys().isdisjoint(
            results
        ):
            for tensor in tensors:
                tensor.buffer.is_weight = True
            self._constants.update(results)
        else:
            self.values.update(results)

    def _inline(self, node: Node, inline: Inline, pending: deque[Node]) -> None:
        graph = inline.graph
        adopt(graph.constants, self._constants)
        # They capture the condition, so that what a branch gives is not taken for a model constant.
        links = [
            Node(node.name, "Identity", IDENTITY, (port.name,), (name,), captures=node.inputs)
            for name, port in results_of(node, tuple(graph.outputs)).items()
        ]
        nodes = needed_for([*graph.nodes, *links], node.outputs)[0]
        pending.extendleft(reversed(nodes))

    def trace(self, nodes: Sequence[Node]) -> list[Node]:
        """Returns the nodes from the first on that must wait for a run."""
        pending = deque(nodes)
        while pending:
            node = pending[0]
            with blaming(node):
                if (arguments := self._arguments(node)) is None:
                    break
                pending.popleft()
                if all(
                    x in self._constants and x not in self.values
                    for x in (*node.reads, *filter(None, node.outputs))
                ):
                    continue
                first_step = next_step_number()
                returned = node.rule(
                    arguments, node.attributes, opset=node.opset, output_count=len(node.outputs)
                )
                if isinstance(returned, Inline):
                    self._inline(node, returned, pending)
                else:
                    self._record(node, results_of(node, returned), first_step)
        return list(pending)


def adopt(arrays: Mapping[str, np.ndarray], constants: dict[str, Any]) -> None:
    for name, array in arrays.items():
        if name not in constants:
            constants[name] = Tensor.weight(array) if is_plain(array) else array
