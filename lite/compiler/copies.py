"""Removes copies: readers go to the source, or writers to the destination."""

from collections.abc import Iterable

from lite.compiler.flow import Flow
from lite.compiler.kinds import ARITHMETIC, suits
from lite.compiler.views import Relocation, transposes
from lite.core.graph import Step, Tensor


def _relocate(flow: Flow, copy: Step, old: Tensor, new: Tensor) -> bool:
    """Moves every other use of `old`'s buffer to `new` and drops the copy, if all can move."""
    relocation, moves = Relocation(old, new), []
    for step, position in flow.uses(old.buffer):
        if step is not copy:
            view = relocation(step.views[position])
            if view is None or not suits(step, position, view):
                return False
            moves.append((step, position, view))
    for step, position, view in moves:
        flow.replace(step, position, view)
    flow.rewire(copy, ())
    return True


def _copies(flow: Flow, steps: Iterable[Step]) -> Iterable[Step]:
    return (step for step in steps if step.kind == "copy" and flow.has(step))


def read_from_sources(flow: Flow) -> None:
    """A copy that changes the layout merges into one reader, but not into each of several."""
    earlier: dict[object, Tensor] = {}
    for copy in _copies(flow, flow.steps()):
        result, source = copy.views
        if flow.only_writer(result.buffer) is not copy:
            continue
        read = sum(step.views[i].size for step, i in flow.uses(result.buffer) if i)
        if (read <= result.size or not transposes(result, source)) and _relocate(
            flow, copy, result, source
        ):
            continue
        same = earlier.setdefault((source.identity, result.strides), result)
        if same is not result:
            _relocate(flow, copy, result, same)


def write_to_destinations(flow: Flow) -> None:
    """Lets the inputs of a concat or a pad, and a program's results, be computed in place."""
    for copy in _copies(flow, reversed(flow.steps())):
        result, source = copy.views
        if (
            flow.is_inner(source.buffer)
            and source.fills_buffer
            and source.buffer is not result.buffer
        ):
            writers = source.buffer.writers
            # Several copies would each become a transposition, and their runs would be shorter.
            if (
                len(writers) == 1
                or not transposes(result, source)
                or _are_planes(writers, source, result)
            ):
                _relocate(flow, copy, source, result)


def _are_planes(writers: list[Step], source: Tensor, result: Tensor) -> bool:
    """Whether all are copies, each of which would fill one unbroken part of the destination."""
    relocation = Relocation(source, result)
    parts = (relocation(step.views[0]) if step.kind == "copy" else None for step in writers)
    return all(part and part.transpose(*part.order).is_dense for part in parts)


def convert_across_layouts(flow: Flow) -> None:
    """Arithmetic reads across rows one element at a time, so the copy engine goes first."""
    converted: dict[object, Tensor] = {}
    for step in flow.steps():
        for position, view in enumerate(step.views if step.kind in ARITHMETIC else ()):
            result = step.views[0]
            is_whole = view.shape == result.shape and view.distinct_size == view.size
            if position and is_whole and transposes(result, view):
                key = view.identity, *result.order
                if key not in converted:
                    converted[key] = Tensor.empty_in_order(view.shape, view.dtype, result.order)
                    flow.add_copy(converted[key], view, step.number - 0.25, step)
                flow.replace(step, position, converted[key])
