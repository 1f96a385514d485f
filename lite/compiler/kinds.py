"""Which views each kind of step can work on."""

from lite.compiler.views import inner_axis
from lite.core.graph import Step, Tensor

ARITHMETIC = {"elementwise", "quantize", "dequantize", "lookup", "qadd", "qmultiply"}
POINTWISE = {"copy", "cast", "gather", *ARITHMETIC}
"""Each element of the result comes from the same place in the sources, whatever their strides."""

ANY_PIXEL_STRIDE = {
    "conv": (0, 1),
    "depthwise": (0, 1),
    "pool": (0, 1),
    "matmul": (0, 1, 2),
    "qconv": (0, 1),
    "qpool": (0, 1),
}
"""For each kind, the views that only need a dense last axis."""

FEW_CHANNELS = 4
"""A convolution reads an image with no more than these in any layout."""

_SHORTEST_RUN = 8


def has_dense_rows(view: Tensor) -> bool:
    return view.shape[-1] == 1 or view.strides[-1] == view.dtype.itemsize


def suits(step: Step, position: int, view: Tensor) -> bool:
    """Whether the step would work as well with this view in place of the one at `position`."""
    old = step.views[position]
    if view.identity[4:] == old.identity[4:] or step.kind == "copy":
        return True
    if step.kind in POINTWISE:
        axis = inner_axis(old)
        if axis is None or view.strides[axis] not in (0, old.strides[axis]):
            return False
        return view.shape[axis] >= _SHORTEST_RUN
    if step.kind == "conv" and position == 1 and view.shape[-1] <= FEW_CHANNELS:
        return True
    return position in ANY_PIXEL_STRIDE.get(step.kind, ()) and has_dense_rows(view)
