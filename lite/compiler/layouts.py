"""Chooses for each buffer whether its channels come first or last, by a minimum cut.

Kernels that slide a window want them last, and the model declares its inputs and outputs. Pointwise
steps work either way, and cost a transposition of each source that differs from their result.
"""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from lite.compiler.flow import Flow
from lite.compiler.min_cut import source_side
from lite.compiler.views import Relocation
from lite.core.graph import Buffer, Step, Tensor, dense_strides
from lite.core.lengths import hint

FIRST, LAST = "channels first", "channels last"
_CHANNEL_AXIS = 4
"""Of an NDHWC image."""


class Channels(NamedTuple):
    """One axis of a dense buffer, with its likely stride and length."""

    axis: int
    stride: int
    length: int
    side: str

    def axis_in(self, view: Tensor) -> int | None:
        strides = {a: abs(hint(view.strides[a])) for a in range(view.ndim) if view.moves_along(a)}
        found = (a for a in strides if self.stride <= strides[a] < self.stride * self.length)
        return min(found, key=strides.__getitem__, default=None)


def _channels_along(view: Tensor, axis: int) -> Channels | None:
    """None unless that axis of the view runs along the second or last axis of an image."""
    shape = tuple(map(hint, view.buffer.shape))
    strides = dense_strides(shape, view.dtype.itemsize)
    for own, side in ((len(shape) - 1, LAST), (1, FIRST)) if len(shape) > 2 else ():
        is_along = strides[own] <= abs(hint(view.strides[axis])) < strides[own] * shape[own]
        if is_along and view.moves_along(axis) and math.prod(shape[1:]) > shape[own]:
            return Channels(own, strides[own], shape[own], side)
    return None


def images_of(steps: Iterable[Step]) -> list[Tensor]:
    """The views that must have their channels last."""
    windowed = (step for step in steps if step.contract.has_channels_last)
    return [image for step in windowed for image in (step.result, step.input)]


def _find_channels(flow: Flow, steps: list[Step]) -> dict[Buffer, Channels]:
    """Follows the channel axis outwards from the windowed steps."""
    found: dict[Buffer, Channels] = {}
    pending = [(image, _CHANNEL_AXIS) for image in images_of(steps)]
    while pending:
        view, axis = pending.pop()
        buffer = view.buffer
        is_open = buffer not in found and buffer.constant is None
        if not (is_open and (channels := _channels_along(view, axis))):
            continue
        found[buffer] = channels
        for step, name in flow.uses(buffer):
            along = channels.axis_in(step.views[name]) if step.contract.is_pointwise else None
            if along is not None and along < step.result.ndim:
                pending += ((other, along) for other in step.views.values())
    return found


class _Flip:
    """A buffer with its channels at the other end, and the uses that can and cannot move there."""

    def __init__(self, flow: Flow, buffer: Buffer, channels: Channels) -> None:
        dtype = buffer.writers[0].result.dtype
        self.old = Tensor(buffer, dtype, buffer.shape, dense_strides(buffer.shape, dtype.itemsize))
        order = list(range(self.old.ndim))
        order.insert(1 if channels.side == LAST else len(order), order.pop(channels.axis))
        self.new = Tensor.empty_in_order(buffer.shape, dtype, order)
        relocation = Relocation(self.old, self.new)
        self.moves: list[tuple[Step, str, Tensor]] = []
        self.stuck: list[Step] = []
        for step, name in flow.uses(buffer):
            if step.contract.is_pointwise and (view := relocation(step.views[name])):
                self.moves.append((step, name, view))
            else:
                self.stuck.append(step)
        self._last_writer = max(buffer.writers, key=lambda step: step.number)
        self.is_possible = all(step.number > self._last_writer.number for step in self.stuck)

    def apply(self, flow: Flow) -> None:
        for step, name, view in self.moves:
            flow.replace(step, name, view)
        if self.stuck:
            flow.add_copy(self.old, self.new, self._last_writer, before=False)


def _crossings(
    steps: list[Step], found: dict[Buffer, Channels]
) -> Iterator[tuple[Buffer, Buffer, int]]:
    """Pairs of buffers, and the bytes that are transposed if their layouts differ."""
    for step in steps:
        result = step.result
        if step.contract.is_pointwise and result.buffer in found:
            axis = found[result.buffer].axis_in(result)
            for source in step.sources if axis is not None else ():
                if source.buffer in found and found[source.buffer].axis_in(source) == axis:
                    size = (
                        min(hint(source.distinct_size), hint(result.size)) * source.dtype.itemsize
                    )
                    yield result.buffer, source.buffer, size


def choose_layouts(flow: Flow) -> None:
    steps = flow.steps()
    found = _find_channels(flow, steps)
    flips = {
        buffer: flip
        for buffer, channels in found.items()
        if flow.is_inner(buffer)
        and all(step.contract.is_pointwise for step in buffer.writers)
        and (flip := _Flip(flow, buffer, channels)).is_possible
    }
    costs: Counter[tuple[Hashable, Hashable]] = Counter()
    for *pair, size in _crossings(steps, found):
        a, b = (buffer if buffer in flips else found[buffer].side for buffer in pair)
        costs[a, b] += size * (len(flips) + 1)
    for buffer, flip in flips.items():  # the 1 settles ties in favour of leaving things as they are
        costs[buffer, found[buffer].side] += 1 + bool(flip.stuck) * hint(buffer.size) * (
            len(flips) + 1
        )
    last = source_side(costs, LAST, FIRST)
    for buffer, flip in flips.items():
        if (buffer in last) != (found[buffer].side == LAST):
            flip.apply(flow)
