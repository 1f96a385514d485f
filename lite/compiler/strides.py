"""Which strides a step works well on, by its contract."""

from lite.compiler.views import inner_axis
from lite.core.graph import Step, Tensor
from lite.core.lengths import hint, is_open

_FEW_CHANNELS = 4
"""A step that only prefers an image's channels dense reads as many as these in any layout."""

_SHORTEST_RUN = 8


def suits(step: Step, name: str, view: Tensor) -> bool:
    """Whether the step would work as well with this view in place of the one of that name."""
    old, contract = step.views[name], step.contract
    if view.taken_strides == old.taken_strides or contract.moves_bytes:
        return True
    if contract.is_pointwise:
        axis = inner_axis(old)
        if axis is None or hint(view.strides[axis]) not in (0, hint(old.strides[axis])):
            return False
        return is_open(view.shape[axis]) or view.shape[axis] >= _SHORTEST_RUN
    if not (rule := contract.views.get(name)):
        return False
    if (
        rule.prefers_dense_rows
        and contract.has_channels_last
        and hint(view.shape[-1]) <= _FEW_CHANNELS
    ):
        return True
    return (rule.needs_dense_rows or rule.prefers_dense_rows) and view.has_dense_rows
