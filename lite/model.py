"""Loading a model and running it."""

import importlib
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from lite.compiler.feeds import checked_feeds
from lite.compiler.nodes import Graph, Port
from lite.compiler.session import MAX_ITERATIONS, Lap, Session
from lite.core.context import KernelContext, as_context
from lite.core.errors import LiteTypeError, LiteValueError

_READERS = {".onnx": "onnx", ".fb": "samediff"}


class Model:
    """Any number of threads may run one model."""

    def __init__(
        self,
        graph: Graph,
        ctx: KernelContext | None = None,
        max_iterations: int = MAX_ITERATIONS,
        naive: bool = False,
    ) -> None:
        self._graph, self._settings = graph, (ctx, max_iterations, naive)
        self._session = Session(as_context(ctx), naive=naive, max_iterations=max_iterations)
        self._output_names = tuple(port.name for port in graph.outputs)
        self._names = {port.name for port in graph.inputs}.union(
            graph.constants, *(node.outputs for node in graph.nodes)
        ) - {""}

    @property
    def inputs(self) -> list[Port]:
        return list(self._graph.inputs)

    @property
    def outputs(self) -> list[Port]:
        return list(self._graph.outputs)

    def _run(
        self, feeds: Any, outputs: Iterable[str] | str | None, laps: list[Lap] | None
    ) -> dict[str, Any]:
        graph = self._graph
        arrays = checked_feeds(graph, feeds)
        if outputs is None:
            return self._session.run(graph, arrays, self._output_names, laps)
        if not isinstance(outputs, Iterable):
            raise LiteTypeError(f"outputs must be a list of names, not {type(outputs).__name__}")
        asked = [outputs] if isinstance(outputs, str) else list(outputs)
        for name in asked:
            if not isinstance(name, str) or graph.aliases.get(name, name) not in self._names:
                known = ", ".join(map(repr, self._output_names))
                raise LiteValueError(f"the model has no tensor {name!r}; its outputs are {known}")
        names = [graph.aliases.get(name, name) for name in asked]
        results = self._session.run(graph, arrays, names, laps)
        return {alias: results[name] for alias, name in zip(asked, names, strict=True)}

    def run(self, feeds: Any = None, outputs: Iterable[str] | None = None) -> dict[str, Any]:
        """Takes a dict of arrays, or the one input's array. Any tensor may be among `outputs`."""
        return self._run(feeds, outputs, None)

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self._graph, *self._settings)

    def __repr__(self) -> str:
        inputs = [port.name for port in self.inputs]
        return f"<lite model from {inputs} to {list(self._output_names)}>"


def traced_run(model: Model, feeds: Any) -> tuple[dict[str, Any], list[Lap]]:
    """For tools: the results, and each segment that ran with its times."""
    laps: list[Lap] = []
    return model._run(feeds, None, laps), laps


def naive_twin(model: Model) -> Model:
    """For tools: the same graph without fusion or planning, run by the NumPy twins."""
    return Model(model._graph, None, model._session.max_iterations, naive=True)


def with_constants(graph: Graph, constants: Mapping[str, Any] | None) -> Graph:
    """The graph with these inputs fixed."""
    if not constants:
        return graph
    fixed = {name: array.copy() for name, array in checked_feeds(graph, constants).items()}
    return replace(
        graph,
        inputs=tuple(port for port in graph.inputs if port.name not in fixed),
        defaults=tuple(port for port in graph.defaults if port.name not in fixed),
        constants={**graph.constants, **fixed},
    )


def load(
    path: str | os.PathLike[str],
    *,
    ctx: KernelContext | None = None,
    constants: Mapping[str, Any] | None = None,
    max_iterations: int = MAX_ITERATIONS,
) -> Model:
    """Opens an ONNX model or a SameDiff graph.

    `constants` fixes inputs. A loop that goes on past `max_iterations` is an error.
    """
    if not isinstance(path, str | os.PathLike):
        raise LiteTypeError(f"path must be a file name, not {type(path).__name__}")
    file = Path(path)
    if not file.is_file():
        raise LiteValueError(f"cannot read {file}: there is no such file")
    reader = importlib.import_module(f"lite.formats.{_READERS.get(file.suffix.lower(), 'onnx')}")
    return Model(with_constants(reader.read(file), constants), ctx, max_iterations)
