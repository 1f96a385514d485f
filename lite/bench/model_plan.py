"""What a model runs for given feeds: its steps, their kernels and their memory."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from lite.compiler.layouts import images_of
from lite.compiler.nodes import Graph, Node
from lite.compiler.parts import LoggedPart
from lite.compiler.views import inner_axis, transposes
from lite.core.graph import Step, Tensor
from lite.core.model_file import FileStep
from lite.model import ExportedModel, Model, parts_of, traced_run

HOST = "host"

_PRODUCTS = ("Conv", "MatMul", "Gemm")
_CAUSES = {
    "fixes": "it takes a length or a value as fixed",
    "broadcasts": "it takes two open lengths to be equal, or one of them to be 1",
    "branches": "it branches on lengths or values",
}


@dataclass(frozen=True)
class StepInfo:
    """A .lite file keeps only the first four."""

    kind: str
    kernel: str
    nodes: tuple[str, ...]
    operators: tuple[str, ...]
    shapes: str = ""
    layout: str = ""
    operations: int = 0
    """Two for each multiply-add of a product's definition, whatever the algorithm."""
    bytes_moved: int = 0

    @property
    def operator(self) -> str:
        """The one that is charged for the step, of those that were fused into it."""
        products = (name for name in self.operators if any(part in name for part in _PRODUCTS))
        return next(products, self.operators[0] if self.operators else f"({self.kind})")


@dataclass(frozen=True)
class Retrace:
    """A node for which other feeds may need another trace."""

    node: str
    operator: str
    reason: str
    why: str


@dataclass(frozen=True)
class Plan:
    """None stands for what a .lite file does not keep."""

    steps: list[StepInfo]
    arena_bytes: int
    live_bytes: int | None = None
    scratch_bytes: int | None = None
    constant_bytes: int | None = None
    packed_bytes: int | None = None
    transposes_before: int | None = None
    transposes_after: int | None = None
    retraces: list[Retrace] = field(default_factory=list)

    @property
    def host_steps(self) -> list[StepInfo]:
        return [step for step in self.steps if step.kernel == HOST]


def _dims(lengths: Sequence[int]) -> str:
    return "x".join(map(str, lengths)) or "scalar"


def _image_layout(image: Tensor) -> str:
    return "NHWC" if image.shape[-1] == 1 or inner_axis(image) == image.ndim - 1 else "NCHW"


def _is_transpose(step: Step) -> bool:
    return step.kind == "copy" and transposes(step.result, step.input)


def _shapes_and_layout(step: Step) -> tuple[str, str]:
    result = step.result
    if step.contract.has_channels_last:
        flat = int(result.shape[1] == step.input.shape[1] == 1)
        images = step.input, result
        shapes = " > ".join(_dims(x.shape[:1] + x.shape[1 + flat :]) for x in images)
        for letter, name in (("k", "size"), ("s", "stride"), ("d", "dilation")):
            lengths = [getattr(axis, name) for axis in step.params["window"][flat:]]
            shapes += f" {letter}{_dims(lengths)}" if letter == "k" or max(lengths) > 1 else ""
        return shapes, " > ".join(dict.fromkeys(map(_image_layout, images)))
    if step.kind == "block_matmul":
        matrix = step.input.shape[-1], result.shape[-1]
        return f"{_dims(step.input.shape)} @ {_dims(matrix)} in {step.params['bits']} bits", ""
    if step.kind == "attention":
        return f"{_dims(step.input.shape)} on {_dims(step.views['keys'].shape)}", ""
    if "matmul" in step.kind:
        return " @ ".join(_dims(x.shape) for x in (step.input, step.views["weights"])), ""
    changed = [step.input.shape] * (step.input.shape != result.shape)
    return " > ".join(map(_dims, [*changed, result.shape])), "transposes" * _is_transpose(step)


def product_operations(step: Step) -> int:
    result = step.result
    if "matmul" in step.kind:
        return 2 * result.size * step.input.shape[-1]
    if step.kind == "attention":
        return 2 * (step.input.size + result.size) * step.views["keys"].shape[2]
    if "conv" in step.kind or "depthwise" in step.kind:
        return 2 * result.size // result.shape[-1] * step.views["weights"].size
    return 0


def _describe(step: Step, kernel: str) -> StepInfo:
    return StepInfo(
        step.kind,
        kernel,
        tuple(node.name or node.outputs[0] for node in step.nodes),
        tuple(node.operator for node in step.nodes),
        *_shapes_and_layout(step),
        product_operations(step),
        sum(min(x.distinct_size * x.dtype.itemsize, x.buffer.size) for x in step.views.values()),
    )


def _describe_stored(step: FileStep) -> StepInfo:
    texts = step.layers, step.operators
    nodes, operators = (tuple(text.split(" + ")) if text else () for text in texts)
    return StepInfo(step.kind, step.kernel, nodes, operators)


def _steps_of(part: LoggedPart) -> Iterator[StepInfo]:
    yield from map(_describe, part.plan.steps, part.kernels)
    if node := part.host_node:
        yield StepInfo(HOST, HOST, (node.name or node.outputs[0],), (node.operator,))


def count_transposes(steps: Sequence[Step]) -> tuple[int, int]:
    """Those into and out of NHWC kernels if every tensor were kept in NCHW, and the real ones."""
    in_nchw = sum(x.shape[-1] > 1 and math.prod(x.shape[1:-1]) > 1 for x in images_of(steps))
    return in_nchw, sum(map(_is_transpose, steps))


def _own_transposes(graph: Graph) -> int:
    """Those of constants and shapes do not count, as any runtime folds them."""
    varying, count = {port.name for port in graph.inputs}, 0
    for node in graph.nodes:
        if node.operator not in ("Shape", "Size") and varying.intersection(node.reads):
            varying.update(node.outputs)
            count += node.operator.lower() in ("transpose", "permute")
    return count


def _retraces(parts: Sequence[LoggedPart]) -> list[Retrace]:
    found = (
        Retrace(node.name or node.outputs[0], node.operator, check.reason, _CAUSES[check.reason])
        for part in parts
        for check in part.checks
        if check.reason != "requires" and isinstance(node := check.blamed, Node)
    )
    return list(dict.fromkeys(found))


def step_nanoseconds(model: Model, feeds: Mapping[str, Any]) -> list[int]:
    """For each step of `plan_of`, in one more run. A file's steps that do not run have 0."""
    times = traced_run(model, feeds)[1].nanoseconds
    return list(filter(None, times)) if isinstance(model, ExportedModel) else times


def plan_of(model: Model, feeds: Mapping[str, Any], outputs: Sequence[str] | None = None) -> Plan:
    """Runs the model, since its data may decide which steps there are."""
    if isinstance(model, ExportedModel):
        variant = model.bind(feeds)[0]
        ran = itertools.compress(model.file.steps(variant), traced_run(model, feeds)[1].nanoseconds)
        return Plan(list(map(_describe_stored, ran)), variant.arena_bytes)
    parts = traced_run(model, feeds, outputs)[1].parts
    graph, session = parts_of(model)
    programs = [part.plan for part in parts]
    before, after = count_transposes([step for each in programs for step in each.steps])
    constants = {id(session.weights.intern(x)): x.size for each in programs for x in each.constants}
    return Plan(
        [step for part in parts for step in _steps_of(part)],
        max((each.arena_bytes for each in programs), default=0),
        max((each.live_bytes for each in programs), default=0),
        max((part.native.scratch_bytes(session.context.threads) for part in parts), default=0),
        sum(constants.values()),
        session.weights.packed_bytes,
        _own_transposes(graph) + before,
        after,
        _retraces(parts),
    )
