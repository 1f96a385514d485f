"""Places a program's inner buffers in one arena."""

from collections.abc import Collection, Sequence

from lite.core.graph import Buffer, Step

ALIGNMENT = 64


def place(steps: Sequence[Step], external: Collection[Buffer]) -> tuple[dict[Buffer, int], int]:
    """Each inner buffer's offset, and the arena's size.

    Largest first, each goes in the lowest gap among those that are alive at the same time.
    """
    lives: dict[Buffer, tuple[int, int]] = {}
    for time, step in enumerate(steps):
        for view in step.views:
            if view.buffer not in external:
                lives[view.buffer] = (lives.get(view.buffer, (time,))[0], time)

    offsets: dict[Buffer, int] = {}
    alive_at: list[list[tuple[int, int]]] = [[] for _ in steps]
    for buffer in sorted(lives, key=lambda buffer: -buffer.size):
        times = alive_at[lives[buffer][0] : lives[buffer][1] + 1]
        size, offset = -(-buffer.size // ALIGNMENT) * ALIGNMENT, 0
        for start, end in sorted({span for spans in times for span in spans}):
            if start - offset >= size:
                break
            offset = max(offset, end)
        offsets[buffer] = offset
        for spans in times:
            spans.append((offset, offset + size))
    return offsets, max((end for spans in alive_at for _, end in spans), default=0)
