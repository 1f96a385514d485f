"""Turns Concat(past, new) into a copy of the new elements alone, behind the past ones."""

from collections.abc import Callable

from lite.compiler.flow import Flow
from lite.compiler.views import Relocation
from lite.core.graph import Buffer, Step, Tensor, dense_strides
from lite.core.lengths import as_key, example


def _axis_of_growth(copy: Step, past: Tensor, whole: Tensor) -> int | None:
    """If the copy puts all of `past` at the start of `whole`, which is longer on one axis."""
    if copy.kind != "copy" or copy.input.identity != past.identity or past.ndim != whole.ndim:
        return None
    pairs = enumerate(zip(as_key(past.shape), as_key(whole.shape), strict=True))
    axes = [axis for axis, (a, b) in pairs if a != b]
    is_start = copy.result.identity == whole.restride(past.shape, whole.strides).identity
    return axes[0] if len(axes) == 1 and is_start else None


def _may_have(step: Step, name: str, view: Tensor) -> bool:
    old, rule = step.views[name], step.contract.views.get(name)
    if rule is None or (rule.needs_all_dense and not view.is_dense):
        return False
    return not view.ndim or view.has_dense_rows or not old.has_dense_rows


def append_in_place(
    flow: Flow, past: Tensor, whole: Tensor, room_for: Callable[[int], int]
) -> tuple[Tensor, int] | None:
    """For an input and an output. If it can, returns the output as it now lies, and its axis.

    `room_for` makes the symbol for the length that the strides allow for.
    No step uses `past` then.
    """
    found = ((step, _axis_of_growth(step, past, whole)) for step in whole.buffer.writers)
    copy, axis = next((pair for pair in found if pair[1] is not None), (None, None))
    if copy is None or axis is None:
        return None
    roomy = [room_for(example(n)) if a == axis else n for a, n in enumerate(whole.shape)]
    buffer = Buffer(Tensor.empty(roomy, whole.dtype).buffer.size)
    grown = Tensor(buffer, whole.dtype, whole.shape, dense_strides(roomy, whole.dtype.itemsize))
    moves = []
    for old in (whole, past):
        relocation = Relocation(old, grown.restride(old.shape, grown.strides))
        for step, name in flow.uses(old.buffer):
            view = relocation(step.views[name])
            if step is not copy:
                if view is None or not _may_have(step, name, view):
                    return None
                moves.append((step, name, view))
    flow.remove(copy)
    for step, name, view in moves:
        flow.replace(step, name, view)
    flow.replace_output(whole, grown)
    return grown, axis
