"""Removes copies: readers go to the source, or writers to the destination."""

import itertools
from collections.abc import Iterable

from lite.compiler.flow import Flow
from lite.compiler.strides import suits
from lite.compiler.views import Relocation, transposes
from lite.core.graph import Step, Tensor
from lite.core.lengths import as_key, hint


def _relocate(flow: Flow, copy: Step, old: Tensor, new: Tensor) -> bool:
    """Moves every other use of `old`'s buffer to `new` and drops the copy, if all can move."""
    relocation, moves = Relocation(old, new), []
    for step, name in flow.uses(old.buffer):
        if step is not copy:
            view = relocation(step.views[name])
            if view is None or not suits(step, name, view):
                return False
            moves.append((step, name, view))
    for step, name, view in moves:
        flow.replace(step, name, view)
    flow.remove(copy)
    return True


def _copies(flow: Flow, steps: Iterable[Step]) -> Iterable[Step]:
    return (step for step in steps if step.kind == "copy" and flow.has(step))


def read_from_sources(flow: Flow) -> None:
    """A copy that changes the layout merges into one reader, but not into each of several."""
    earlier: dict[object, Tensor] = {}
    for copy in _copies(flow, flow.steps()):
        result, source = copy.result, copy.input
        if flow.only_writer(result.buffer) is not copy:
            continue
        read = sum(
            step.views[name].size for step, name in flow.uses(result.buffer) if step is not copy
        )
        is_cheap = hint(read) <= hint(result.size) or not transposes(result, source)
        if is_cheap and _relocate(flow, copy, result, source):
            continue
        same = earlier.setdefault((source.identity, as_key(result.strides)), result)
        if same is not result:
            _relocate(flow, copy, result, same)


def _joined(first: Tensor, second: Tensor, axis: int) -> Tensor | None:
    """The two as one view, if the second goes on from the first along the axis."""
    length, stride = first.shape[axis], first.strides[axis]
    shape = (*first.shape[:axis], second.shape[axis], *first.shape[axis + 1 :])
    if first.restride(shape, first.strides, length * stride).identity != second.identity:
        return None
    whole = (*shape[:axis], length + second.shape[axis], *shape[axis + 1 :])
    return (
        first.restride(whole, first.strides)
        if as_key(first.strides) == as_key(second.strides)
        else None
    )


def _join_neighbours(flow: Flow) -> None:
    """The parts of a split that meet again in a concat become one copy, of all their source."""
    for first, second in itertools.pairwise(list(_copies(flow, flow.steps()))):
        if first.input.buffer is not second.input.buffer or first.input.ndim != second.input.ndim:
            continue
        for axis in range(first.input.ndim):
            views = {name: _joined(x, second.views[name], axis) for name, x in first.views.items()}
            if all(views.values()):
                flow.rewire(second, {name: view for name, view in views.items() if view})
                flow.absorb(second, [first])
                break


def write_to_destinations(flow: Flow) -> None:
    """Lets the inputs of a concat or a pad, and a program's results, be computed in place."""
    _join_neighbours(flow)
    for copy in _copies(flow, reversed(flow.steps())):
        result, source = copy.result, copy.input
        is_movable = flow.is_inner(source.buffer) and source.buffer is not result.buffer
        if is_movable and source.fills_buffer and _writers_suit(source, result):
            _relocate(flow, copy, source, result)


def _writers_suit(source: Tensor, result: Tensor) -> bool:
    """Several copies would each become a transposition, and their runs would be shorter.

    That does no harm if each would fill one unbroken part of the destination.
    """
    writers = source.buffer.writers
    if len(writers) == 1 or not transposes(result, source):
        return True
    relocation = Relocation(source, result)
    parts = (relocation(step.result) if step.kind == "copy" else None for step in writers)
    return all(part and part.transpose(*part.order).is_dense for part in parts)


def convert_across_layouts(flow: Flow) -> None:
    """Arithmetic reads across rows one element at a time, so the copy engine goes first."""
    converted: dict[object, Tensor] = {}
    for step in flow.steps():
        result = step.result
        for name, view in step.views.items() if step.contract.works_by_rows else ():
            is_whole = as_key(view.shape) == as_key(result.shape) and not view.repeats
            if is_whole and transposes(result, view):
                key = view.identity, *result.order
                if key not in converted:
                    converted[key] = Tensor.empty_in_order(view.shape, view.dtype, result.order)
                    flow.add_copy(converted[key], view, step, before=True)
                flow.replace(step, name, converted[key])
