"""Folds what follows a convolution or product into it: scales, bias, activation and residual."""

from typing import Any, NamedTuple

import numpy as np

from lite.compiler.activations import Sum, Term, combine
from lite.compiler.chains import is_fp32_arithmetic
from lite.compiler.flow import Flow
from lite.compiler.views import Relocation
from lite.core.graph import Buffer, Epilogue, Step, Tensor
from lite.core.lengths import are_provably_equal, hint, whole_part
from lite.program.encoding import has_kernel

_LONGEST_CHAIN = 24


class _Derived(NamedTuple):
    """A value that comes from the convolution, and where its pixels and channels are."""

    term: Term
    matrix: Tensor


def _operand(view: Tensor | None, derived: dict[Buffer, _Derived]) -> Any:
    """What `combine` takes for a view of [pixels, channels], or None."""
    if view is None:
        return None
    if known := derived.get(view.buffer):
        return known.term if view.identity == known.matrix.identity else None
    if view.dtype != np.float32:
        return None
    if (values := view.distinct.value) is not None and len(values) == 1:
        return float(values[0, 0]) if values.size == 1 else values[0].astype(np.float64)
    return view if view.has_dense_rows else None


def _follow(step: Step, derived: dict[Buffer, _Derived]) -> _Derived | None:
    entry = next(view for view in step.sources if view.buffer in derived)
    if not is_fp32_arithmetic(step) or not entry.fills_buffer:
        return None
    views = step.result, *step.sources
    matrix, *sources = (Relocation(entry, x)(derived[entry.buffer].matrix) for x in views)
    values = [_operand(source, derived) for source in sources]
    for opcode, *operands in step.params["instructions"]:
        is_number = opcode == "constant"
        values.append(
            float(operands[0]) if is_number else combine(opcode, *(values[i] for i in operands))
        )
    return _Derived(values[-1], matrix) if matrix and values[-1] else None


def _longest_chain(
    flow: Flow, matrix: Tensor, may_scale: bool
) -> tuple[list[Step], _Derived] | None:
    """The most steps that amount to an epilogue, with only the last value used again."""
    derived = {matrix.buffer: _Derived(Term(Sum()), matrix)}
    waiting, best = set(flow.readers[matrix.buffer]), None
    chain: list[Step] = []
    while waiting and len(chain) < _LONGEST_CHAIN:
        waiting.remove(step := min(waiting, key=lambda each: each.number))
        buffer = step.result.buffer
        if flow.only_writer(buffer) is not step or not (value := _follow(step, derived)):
            break
        derived[buffer] = value
        chain.append(step)
        if not waiting and value.matrix.has_dense_rows and (found := value.term.as_epilogue()):
            total = found[0]
            if may_scale or (np.all(total.scale == 1) and not np.any(total.shift)):
                best = chain.copy(), value
        waiting.update(flow.readers[buffer])
    return best


def _folded_views(step: Step, total: Sum) -> dict[str, Tensor]:
    """The views that change. A step that takes scales applies them as it packs its weights."""
    weights = step.views["weights"]
    bias = step.views.get("bias") or Tensor.constant(np.zeros(weights.shape[-1]), weights.dtype)
    is_scaled, changed = not np.all(total.scale == 1), {}
    if is_scaled or np.any(total.shift):
        changed["bias"] = Tensor.constant(bias.value * total.scale + total.shift, bias.dtype)
    if is_scaled and "scales" in step.contract.views:
        changed["scales"] = Tensor.constant(np.broadcast_to(total.scale, bias.shape), bias.dtype)
    elif is_scaled:
        changed["weights"] = Tensor.constant(weights.value * total.scale, weights.dtype)
    return changed


def _is_layer(step: Step) -> bool:
    """A matmul's row bias leaves no room for another, and only one constant matrix is a layer."""
    weights = step.views["weights"]
    return step.kind != "matmul" or (
        "row_bias" not in step.views
        and weights.buffer.constant is not None
        and weights.distinct.value is not None
        and set(weights.distinct.shape[:-2]) <= {1}
    )


def _fuse(flow: Flow, buffer: Buffer) -> None:
    """A transposed convolution has several writers, and each gets the same epilogue."""
    writers = list(buffer.writers)
    first = writers[0].result
    if not first.ndim or not hint(first.shape[-1]):
        return
    channels, width = first.shape[-1], first.dtype.itemsize
    if not all(
        step.contract.takes_epilogue
        and has_kernel(step)
        and _is_layer(step)
        and step.params["epilogue"] == Epilogue()
        and "scales" not in step.views
        and are_provably_equal((step.result.shape[-1], buffer.shape[-1]), (channels, channels))
        for step in writers
    ):
        return
    matrix = Tensor(
        buffer,
        first.dtype,
        (whole_part(buffer.size, width * channels)[0], channels),
        (channels * width, width),
    )
    folded = (step.views.get(name) for step in writers for name in ("weights", "bias"))
    may_scale = all(view.distinct.value is not None for view in folded if view)
    if not (found := _longest_chain(flow, matrix, may_scale)):
        return
    chain, (term, target) = found
    parts = term.as_epilogue()
    assert parts
    total, epilogue, residual = parts
    places = {"result": target} | ({"residual": residual} if residual else {})
    moved = [
        {name: view for name, x in places.items() if (view := Relocation(matrix, x)(step.result))}
        for step in writers
    ]
    if any(views.keys() != places.keys() for views in moved):
        return
    for step, views in zip(writers, moved, strict=True):
        flow.rewire(step, step.views | _folded_views(step, total) | views)
        step.params["epilogue"] = epilogue
    last = chain[-1].number
    flow.absorb(writers[0], chain)
    for step in writers:
        step.nodes = writers[0].nodes
        if residual:  # which may be computed after the convolution was
            step.number = last


def fuse_epilogues(flow: Flow) -> None:
    """The later of two convolutions that are added takes in the earlier one's result."""
    for buffer in dict.fromkeys(step.result.buffer for step in reversed(flow.steps())):
        if buffer.writers and flow.is_inner(buffer):
            _fuse(flow, buffer)
