"""Runs that each start from what the one before has left."""

import threading
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from lite.compiler.feeds import as_feed, checked_feeds
from lite.compiler.nodes import Graph
from lite.compiler.routine import Routine, Stop
from lite.compiler.session import Session
from lite.compiler.states import in_port_order, start_shapes, stream_start
from lite.core.errors import LiteValueError
from lite.core.float_mode import standard_floats
from lite.core.instances import Instance, form_of
from lite.core.model_file import ModelFile


class Stream:
    """Keeps some outputs of each run as inputs of the next. Its runs take turns.

    The state stays in an instance of C's where it can, and is then not copied.
    """

    def __init__(self, graph: Graph, carry: Mapping[str, str]) -> None:
        self._graph, self._carry, self._lock = graph, carry, threading.Lock()
        fed = tuple(port for port in graph.inputs if port.name not in carry.values())
        self._fed = [port.name for port in fed]
        self._instance: Instance | None = None
        self._states: dict[str, Any] | None = None
        """By input, once the stream has started. None stands for one that is in the instance."""

    def _first_states(self, feeds: Mapping[str, Any]) -> dict[str, Any]:
        raise NotImplementedError

    def _run(self, values: dict[str, Any]) -> dict[str, Any]:
        """All outputs, with None for those that the instance has kept."""
        raise NotImplementedError

    def run(self, feeds: Any = None) -> dict[str, Any]:
        """Returns the outputs that are not carried. A state that is fed takes that value.

        If the run fails, the state stays as it was.
        """
        if len(self._fed) == 1 and not (feeds is None or isinstance(feeds, Mapping)):
            feeds = {self._fed[0]: feeds}
        given = {name: as_feed(x) for name, x in checked_feeds(self._graph, feeds).items()}
        if unfed := [name for name in self._fed if name not in given]:
            raise LiteValueError(f"no value was fed for {', '.join(map(repr, unfed))}")
        with self._lock:
            states = self._first_states(given) if self._states is None else self._states
            results = self._run(in_port_order(self._graph, states | given))
            self._states = {name: results.pop(output) for output, name in self._carry.items()}
        return results

    def reset(self) -> None:
        """The next run is a first one."""
        with self._lock:
            self._states = None
            if self._instance:
                self._instance.reset()

    def _run_instance(self, values: Mapping[str, Any]) -> tuple[int, list[Any]]:
        assert self._instance
        feeds = list(values.values())
        stage, results = self._instance.run(feeds, list(map(form_of, feeds)), carries=True)
        return stage, self._instance.owned(results)


class GraphStream(Stream):
    def __init__(self, graph: Graph, carry: Mapping[str, str], session: Session) -> None:
        super().__init__(graph, carry)
        self._session = session
        self._routine: Routine | None = None

    @standard_floats()
    def _first_states(self, feeds: Mapping[str, Any]) -> dict[str, Any]:
        graph = self._graph
        states = {
            name: as_feed(graph.constants[name])
            for name in self._carry.values()
            if name in graph.constants
        }
        shapes = start_shapes(self._session, graph, {**states, **feeds}, self._carry)
        return states | {
            name: np.zeros(x.shape, graph.feedable[name].dtype) for name, x in shapes.items()
        }

    def _run(self, values: dict[str, Any]) -> dict[str, Any]:
        session, graph = self._session, self._graph
        if self._routine and self._routine.start.feeds != tuple(values):
            if any(x is None for x in values.values()):
                raise LiteValueError("a stream must be fed the same inputs until it is reset")
            self._instance = self._routine = None
        if not self._routine:
            start = stream_start(session, graph, values, self._carry)
            routine = session.routine_from(start)
            if not routine or routine.needs_python:
                with standard_floats():
                    return session.finish(graph, start, values)
            self._routine, self._instance = routine, Instance(routine.native)
        number, results = self._run_instance(values)
        if not self._routine.stages[number]:
            return dict(zip(self._routine.start.wanted, results, strict=True))
        # A part is missing. The state passes through Python once, and on to a routine that has it.
        reached = session.resume(graph, Stop(self._routine, number, results))
        self._instance = self._routine = None
        return reached


class FileStream(Stream):
    """For what a file was exported to carry."""

    def __init__(self, graph: Graph, file: ModelFile) -> None:
        super().__init__(graph, file.carry)
        self._instance = file.native.instance_type(file.native)

    def _first_states(self, feeds: Mapping[str, Any]) -> dict[str, Any]:
        return dict.fromkeys(self._carry.values())

    def _run(self, values: dict[str, Any]) -> dict[str, Any]:
        assert self._instance
        if any(values[name] is not None for name in self._carry.values()):
            self._instance.forms = None  # C has gone on to the shape of its own state
        names = (port.name for port in self._graph.outputs)
        return dict(zip(names, self._run_instance(values)[1], strict=True))


class PlainStream(Stream):
    """For what a file was not exported to carry. States start at the least of their ranges."""

    def __init__(
        self,
        graph: Graph,
        carry: Mapping[str, str],
        file: ModelFile,
        run: Callable[[Any], dict[str, Any]],
    ) -> None:
        super().__init__(graph, carry)
        self._variants, self._run_model = file.variants, run

    def _run(self, values: dict[str, Any]) -> dict[str, Any]:
        return self._run_model(values)

    def _first_states(self, feeds: Mapping[str, Any]) -> dict[str, Any]:
        fitting = (x for x in self._variants if x.takes({k: v.shape for k, v in feeds.items()}))
        return {
            port.name: np.zeros([lengths[0] for lengths in port.ranges], port.dtype)
            for port in next(fitting, self._variants[0]).inputs
            if port.name in self._carry.values()
        }
