"""Finds the steps that can pass their images on a few lines at a time, and should.

A file serves every CPU, so the rule asks only what suits the least L2 cache of a phone. C then
chooses the strips for its own. arm_kernels/program/pipeline.h says how they run.
"""

import itertools
from collections import Counter
from collections.abc import Collection, Sequence

from lite.core.graph import Buffer, Step, Tensor
from lite.core.kinds import MAX_PIPELINE_STEPS
from lite.core.lengths import hint, is_one, is_open, is_zero
from lite.program.encoding import has_kernel

_MOST_WEIGHT_BYTES = 128 << 10
"""Every strip reads them all again."""
_LEAST_IMAGE_BYTES = 32 << 10
"""Halves count as floats, so that a model's arena halves with them."""
_MOST_OVERLAPS = 3
"""Windows that overlap hold lines back, and threads compute those at their edges twice."""
_MOST_HELD_BYTES = 96 << 10
"""In the rings of several such windows, for the least strip that C makes."""
_LEAST_STRIP_PIXELS = 24
_FEWEST_CHANNELS_FOR_WINOGRAD = 4


def _parameters(step: Step) -> list[Tensor]:
    return [
        view for name, view in step.views.items() if name not in ("result", "input", "residual")
    ]


def _weight_bytes(step: Step) -> int:
    return sum(hint(view.distinct_size) * view.dtype.itemsize for view in _parameters(step))


def _may_join(step: Step) -> bool:
    if not step.contract.pipes or not has_kernel(step):
        return False
    _, height, width = window = step.params["window"]
    suits_winograd = (
        "conv" in step.kind
        and height[:3] == width[:3] == (3, 1, 1)
        and step.views["weights"].shape[-4] == 1
        and hint(step.input.shape[-1]) >= _FEWEST_CHANNELS_FOR_WINOGRAD
    )
    return (
        not suits_winograd
        and is_one(step.input.shape[1])
        and is_one(step.result.shape[1])
        and not any(is_open(axis.size) for axis in window)
        and all(view.value is not None for view in _parameters(step))
    )


def _reads_lines(step: Step) -> bool:
    """A product of floats reads its taps at fixed distances, which a ring does not keep."""
    return step.kind != "conv" or all(
        axis.size == axis.stride == 1 and is_zero(axis.before) and is_zero(axis.after)
        for axis in step.params["window"]
    )


def _may_pipe(writer: Step, reader: Step) -> bool:
    image = writer.result
    return (
        _may_join(writer)
        and _may_join(reader)
        and _reads_lines(reader)
        and reader.input.identity == image.identity
        and image.is_dense
        and image.fills_buffer
        and hint(image.buffer.size) * (2 if image.dtype == "float16" else 1) >= _LEAST_IMAGE_BYTES
    )


def _held_bytes(steps: Sequence[Step]) -> int:
    held, lines, pixels = 0, 1, _LEAST_STRIP_PIXELS
    for step in reversed(steps[1:]):
        _, height, width = step.params["window"]
        pixels = pixels * hint(width.stride)
        pixel_bytes = hint(step.input.shape[-1]) * step.input.dtype.itemsize
        held += hint((lines - 1) * height.stride + height.size) * pixels * pixel_bytes
        lines *= hint(height.stride)
    return held


def _is_within_limits(steps: Sequence[Step]) -> bool:
    windows = (step.params["window"][1] for step in steps[1:])
    overlaps = sum(hint(axis.size) > hint(axis.stride) for axis in windows)
    return len(steps) == 1 or (
        sum(map(_weight_bytes, steps)) <= _MOST_WEIGHT_BYTES
        and (
            overlaps <= 1 or (overlaps <= _MOST_OVERLAPS and _held_bytes(steps) <= _MOST_HELD_BYTES)
        )
    )


def _best_pipes(steps: Sequence[Step]) -> list[Buffer]:
    """Cuts a run of steps into pipelines, so that the fewest bytes pass through memory."""
    best: list[tuple[int, list[Buffer]]] = [(0, [])]
    for end in range(1, len(steps) + 1):
        starts = range(max(end - MAX_PIPELINE_STEPS, 0), end)
        start = min(
            (x for x in starts if _is_within_limits(steps[x:end])), key=lambda x: best[x][0]
        )
        spilled, pipes = best[start]
        *inner, last = (step.result.buffer for step in steps[start:end])
        best.append((spilled + hint(last.size), pipes + inner))
    return best[-1][1]


def piped_buffers(steps: Sequence[Step], external: Collection[Buffer]) -> set[Buffer]:
    uses = Counter(view.buffer for step in steps for view in step.views.values())
    runs = [[step] for step in steps[:1]]
    for writer, reader in itertools.pairwise(steps):
        buffer = writer.result.buffer
        if not (uses[buffer] == 2 and buffer not in external and _may_pipe(writer, reader)):
            runs.append([])
        runs[-1].append(reader)
    return {buffer for run in runs if len(run) > 1 for buffer in _best_pipes(run)}
