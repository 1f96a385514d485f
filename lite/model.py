"""Loading a model and running it."""

import importlib
import os
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from lite.compiler.direct_call import DirectCall
from lite.compiler.feeds import as_feed, checked_feeds, describe_shape
from lite.compiler.nodes import Graph, Port
from lite.compiler.parts import RunLog
from lite.compiler.precision import FP32, Precision, checked_precision
from lite.compiler.session import MAX_ITERATIONS, Session
from lite.compiler.states import checked_carry
from lite.core.context import KernelContext, as_context, default_context
from lite.core.errors import LiteTypeError, LiteValueError
from lite.core.files import refuse_overwriting, replacing
from lite.core.float_mode import standard_floats
from lite.core.model_file import FilePort, ModelFile, Variant
from lite.formats.detection import format_of
from lite.formats.native.export import Shapes, exported, plan_variants
from lite.formats.native.writer import VariantPlan
from lite.program.part import Part
from lite.program.plan import Plan
from lite.stream import FileStream, GraphStream, PlainStream, Stream

_ALREADY_COMPILED = "a .lite file's shapes and constants are fixed; export its source model again"


def as_path(path: Any) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise LiteTypeError(f"path must be a file name, not {type(path).__name__}")
    return Path(path)


class Model:
    """Any number of threads may run one model."""

    def __init__(
        self,
        graph: Graph,
        ctx: KernelContext | None = None,
        max_iterations: int = MAX_ITERATIONS,
        naive: bool = False,
        precision: Precision = FP32,
        seed: int | None = None,
        source: Path | None = None,
    ) -> None:
        self._source = source
        self._graph, self._settings = graph, (ctx, max_iterations, naive, precision, seed)
        self._seed = seed
        self._session = Session(
            as_context(ctx),
            naive=naive,
            max_iterations=max_iterations,
            precision=precision,
            seed=seed,
        )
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

    @property
    def metadata(self) -> dict[str, str]:
        """ONNX's `metadata_props` or TFLite's entries of text, which a .lite file keeps."""
        return dict(self._graph.metadata)

    def _asked(self, outputs: Iterable[str] | str, names: Container[str]) -> list[str]:
        if not isinstance(outputs, Iterable):
            raise LiteTypeError(f"outputs must be a list of names, not {type(outputs).__name__}")
        asked = [outputs] if isinstance(outputs, str) else list(outputs)
        for name in asked:
            if not isinstance(name, str) or self._graph.aliases.get(name, name) not in names:
                known = ", ".join(map(repr, self._output_names))
                raise LiteValueError(f"the model has no tensor {name!r}; its outputs are {known}")
        return asked

    def _run(
        self, feeds: Any, outputs: Iterable[str] | str | None, log: RunLog | None
    ) -> dict[str, Any]:
        graph = self._graph
        arrays = checked_feeds(graph, feeds)
        if outputs is None:
            return self._session.run(graph, arrays, self._output_names, log)
        asked = self._asked(outputs, self._names)
        names = [graph.aliases.get(name, name) for name in asked]
        results = self._session.run(graph, arrays, names, log)
        return {alias: results[name] for alias, name in zip(asked, names, strict=True)}

    def run(self, feeds: Any = None, outputs: Iterable[str] | None = None) -> dict[str, Any]:
        """Takes a dict of arrays, or the one input's array. Any tensor may be among `outputs`."""
        call = self._session.latest_call
        if call and outputs is None and (results := call.try_run(feeds)):
            return (
                results if isinstance(results, dict) else self._session.resume(self._graph, results)
            )
        return self._run(feeds, outputs, None)

    def stream(self, carry: Mapping[str, str] | None = None) -> Stream:
        """Runs that keep outputs as the next one's inputs. `carry` has the input for each output.

        Streams share the model's weights, and any number may run at once.
        """
        return GraphStream(self._graph, checked_carry(self._graph, carry or {}), self._session)

    def _new_session(self) -> Session:
        session = self._session
        return Session(
            default_context(), max_iterations=session.max_iterations, precision=session.precision
        )

    @standard_floats()
    def _exported(
        self, input_shapes: Any, constants: Any = None, carry: Any = None, capacity: Any = None
    ) -> bytes:
        graph = with_constants(self._graph, constants)
        carried = {} if carry is None else checked_carry(graph, carry)
        data = exported(self._new_session(), graph, input_shapes, carried, capacity)
        ModelFile(data, default_context())  # what the loader would refuse must not be written
        return data

    def save(
        self,
        path: str | os.PathLike[str],
        input_shapes: Shapes | Sequence[Shapes] | None = None,
        *,
        constants: Mapping[str, Any] | None = None,
        carry: Mapping[str, str] | None = None,
        capacity: int | None = None,
    ) -> None:
        """Writes a .lite file for a dict of input shapes, or for each of a list of them.

        A length may be a `range`. Inputs whose shapes the model fixes need not be named.
        `constants` fixes inputs' values, and `carry` is as for `stream`. `capacity` is the most
        that a length from data is planned for, where the shapes do not bound it.
        """
        target = as_path(path)
        if target.exists() and self._source and self._source.is_file():
            refuse_overwriting([target], files_read_by(self._source), "model")
        data = self._exported(input_shapes, constants, carry, capacity)
        with replacing(target) as file:
            file.write(data)

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self._graph, *self._settings)

    def __repr__(self) -> str:
        inputs = [port.name for port in self.inputs]
        return f"<lite model from {inputs} to {list(self._output_names)}>"


def _common_port(ports: Sequence[FilePort]) -> Port:
    """A length is None if it differs among the variants or among runs."""
    first = ports[0]
    shapes = [[None if x.open_axes >> i & 1 else n for i, n in enumerate(x.shape)] for x in ports]
    axes = zip(*shapes, strict=False)
    shape = tuple(axis[0] if len(set(axis)) == 1 else None for axis in axes)
    port = Port(first.name, shape if len(set(map(len, shapes))) == 1 else None, first.dtype)
    return port.on_grid(first.scale, first.zero_point)


def describe_lengths(lengths: range) -> int | str:
    """As --input_shape has them."""
    step = f"/{lengths.step}" * (lengths.step > 1)
    return lengths[0] if lengths[0] == lengths[-1] else f"{lengths[0]}..{lengths[-1]}{step}"


def describe_ranges(ranges: Sequence[range]) -> str:
    return describe_shape(list(map(describe_lengths, ranges)))


class ExportedModel(Model):
    """A .lite file. It has no nodes, and runs only the shapes that it was exported for."""

    def __init__(
        self, source: Path | bytes, ctx: KernelContext | None = None, seed: int | None = None
    ) -> None:
        self.file = ModelFile(source, as_context(ctx))
        variants = self.file.variants
        inputs, outputs = (
            tuple(map(_common_port, zip(*ports, strict=True)))
            for ports in ([v.inputs for v in variants], [v.outputs for v in variants])
        )
        super().__init__(Graph((), inputs, outputs, metadata=self.file.metadata), ctx, seed=seed)
        self.file.native.draw_from(self._session.random_source)

    def bind(self, feeds: Any) -> tuple[Variant, dict[str, Any]]:
        """The variant that takes the feeds, and its arrays in their order."""
        given = checked_feeds(self._graph, feeds)
        try:
            arrays = {port.name: as_feed(given[port.name]) for port in self._graph.inputs}
        except KeyError as error:
            raise LiteValueError(f"no value was fed for {error}") from None
        shapes, variants = {name: x.shape for name, x in arrays.items()}, self.file.variants
        variant = next((x for x in variants if x.takes(shapes)), None)
        if variant is None and len(variants) > 1:
            known = (" and ".join(describe_ranges(x.ranges) for x in v.inputs) for v in variants)
            fed = " and ".join(map(describe_shape, shapes.values()))
            raise LiteValueError(f"the model was exported for {', or '.join(known)}; not for {fed}")
        return variant or variants[0], arrays  # C says which axis is out of its range

    def _run(
        self, feeds: Any, outputs: Iterable[str] | str | None, log: RunLog | None
    ) -> dict[str, Any]:
        variant, arrays = self.bind(feeds)
        call = self._session.latest_call = DirectCall(self.file.native, arrays, self._output_names)
        times = np.zeros(variant.step_count, np.uint64) if log else None
        results = call.run(list(arrays.values()), times)
        assert isinstance(results, dict)
        if log and times is not None:
            log.nanoseconds += times.tolist()
        asked = self._output_names if outputs is None else self._asked(outputs, results)
        return {name: results[name] for name in asked}

    def stream(self, carry: Mapping[str, str] | None = None) -> Stream:
        """By default it carries what the file was exported to."""
        carried = self.file.carry if carry is None else checked_carry(self._graph, carry)
        if carried == self.file.carry:
            return FileStream(self._graph, self.file)
        return PlainStream(self._graph, carried, self.file, self.run)

    def _exported(
        self, input_shapes: Any, constants: Any = None, carry: Any = None, capacity: Any = None
    ) -> bytes:
        if input_shapes or constants or capacity or carry not in (None, self.file.carry):
            raise LiteValueError(_ALREADY_COMPILED)
        return bytes(self.file)

    def __reduce__(self) -> tuple[Any, ...]:
        return ExportedModel, (bytes(self.file), self._settings[0], self._seed)


def traced_run(
    model: Model, feeds: Any, outputs: Iterable[str] | None = None
) -> tuple[dict[str, Any], RunLog]:
    """For tools: the results, and what ran with its times."""
    log = RunLog()
    return model._run(feeds, outputs, log), log


def parts_of(model: Model) -> tuple[Graph, Session]:
    """For tools."""
    return model._graph, model._session


def _source_graph(model: Model) -> Graph:
    if isinstance(model, ExportedModel):
        raise LiteValueError(
            "a .lite file has no graph to run layer by layer; give its source model"
        )
    return model._graph


def naive_twin(model: Model) -> Model:
    """For tools: the same graph without fusion or planning, run by the NumPy twins."""
    return Model(
        _source_graph(model), None, model._session.max_iterations, naive=True, seed=model._seed
    )


def in_precision(model: Model, precision: Precision) -> Model:
    """For tools: the same graph, on the same context."""
    session = model._session
    return Model(
        _source_graph(model),
        session.context,
        session.max_iterations,
        precision=precision,
        seed=model._seed,
    )


def exported_twin(model: Model, input_shapes: Shapes) -> ExportedModel:
    """For tools: what `save` would write."""
    return ExportedModel(model._exported(input_shapes))


def planned_variant(model: Model, input_shapes: Shapes) -> VariantPlan:
    """For tools: the parts and routes that `save` would write."""
    (plan,) = plan_variants(model._new_session(), _source_graph(model), input_shapes)
    return plan


def planned_parts(model: Model, input_shapes: Shapes) -> list[Part]:
    """For tools: their steps and places."""
    return [stored.part for stored in planned_variant(model, input_shapes).parts]


def planned(model: Model, input_shapes: Shapes) -> Plan:
    """For tools: those of a model that is one part."""
    (part,) = planned_parts(model, input_shapes)
    return part.plan


def with_constants(graph: Graph, constants: Mapping[str, Any] | None) -> Graph:
    """The graph with these inputs fixed."""
    if not constants:
        return graph
    fixed = {name: array.copy() for name, array in checked_feeds(graph, constants).items()}
    return replace(
        graph.for_feeds(fixed),
        inputs=tuple(port for port in graph.inputs if port.name not in fixed),
        defaults=tuple(port for port in graph.defaults if port.name not in fixed),
        constants={**graph.constants, **fixed},
    )


def files_read_by(path: str | os.PathLike[str]) -> list[Path]:
    """For tools: the model's own file, and those of its external weights."""
    file = as_path(path)
    if format_of(file) != "onnx":
        return [file]
    from lite.formats.onnx.reader import weight_files  # it needs the extra

    return [file, *weight_files(file)]


@standard_floats()
def load(
    path: str | os.PathLike[str] | bytes | bytearray | memoryview,
    *,
    ctx: KernelContext | None = None,
    constants: Mapping[str, Any] | None = None,
    max_iterations: int = MAX_ITERATIONS,
    seed: int | None = None,
    signature: str | None = None,
    precision: str = "fp32",
    keep_float: Iterable[str] = (),
) -> Model:
    """Opens an ONNX, TFLite, SameDiff or .lite file, by its path or from its bytes.

    `constants` fixes inputs. A loop that goes on past `max_iterations` is an error. `signature`
    picks one of a TFLite model's. With the `precision` "fp16", only the layers in `keep_float` and
    those whose constants need it stay in fp32. A `seed` fixes the random numbers of each run.
    """
    source = bytes(path) if isinstance(path, bytes | bytearray | memoryview) else as_path(path)
    format_name = format_of(source)
    options = {} if signature is None else {"signature": signature}
    if options and format_name != "tflite":
        raise LiteValueError("only a TFLite model has signatures")
    if format_name == "lite":
        if constants:
            raise LiteValueError(_ALREADY_COMPILED)
        if precision != "fp32" or keep_float:
            raise LiteValueError("a .lite file's precision is fixed; export its source model again")
        return ExportedModel(source, ctx, seed)
    reader = importlib.import_module(f"lite.formats.{format_name}.reader")
    graph = (reader.from_bytes if isinstance(source, bytes) else reader.read)(source, **options)
    file = source.absolute() if isinstance(source, Path) else None
    chosen = checked_precision(graph, precision, keep_float)
    fixed = with_constants(graph, constants)
    return Model(fixed, ctx, max_iterations, precision=chosen, seed=seed, source=file)
