"""Places a program's inner buffers in one arena.

Where sizes are open, likely ones decide which buffer lies above which, and the offsets follow.
"""

import functools
import itertools
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from lite.core.graph import Buffer, Step
from lite.core.lengths import hint, is_open, maximum, provably

ALIGNMENT = 64
_MOST_ALIVE_IN_A_RUN = 16


class Placement(NamedTuple):
    offsets: dict[Buffer, int]
    arena_bytes: int


@dataclass(eq=False)
class _Block:
    """Memory for one buffer, or for several that overwrite each other."""

    exact_size: int
    size: int
    """The likely one."""
    first: int
    last: int
    buffers: list[Buffer] = field(default_factory=list)


def _overwritable(step: Step, last_uses: dict[Buffer, Step]) -> Buffer | None:
    """An input that dies here, and each element of which the step reads just where it writes."""
    result, sources = step.result, step.sources
    if not step.contract.works_in_place or not result.fills_buffer:
        return None
    for buffer in (view.buffer for view in sources):
        views = (view for view in sources if view.buffer is buffer)
        is_free = last_uses.get(buffer) is step and provably(buffer.size == result.buffer.size)
        if is_free and all(view.arrangement == result.arrangement for view in views):
            return buffer
    return None


def _blocks(
    steps: Sequence[Step], external: Collection[Buffer], piped: Collection[Buffer]
) -> list[_Block]:
    """The steps of a pipeline all run at the time of its first."""
    last_uses = {view.buffer: step for step in steps for view in step.views.values()}
    last_uses = {x: step for x, step in last_uses.items() if x not in external and x not in piped}
    blocks: dict[Buffer, _Block] = {}
    time = 0
    for number, step in enumerate(steps):
        if not (step.contract.pipes and step.input.buffer in piped):
            time = number
        for view in (*reversed(step.sources), *step.results):
            buffer = view.buffer
            if buffer in last_uses and buffer not in blocks:
                taken = _overwritable(step, last_uses) if view is step.result else None
                size = (buffer.size + ALIGNMENT - 1) // ALIGNMENT * ALIGNMENT
                blocks[buffer] = (
                    blocks[taken]
                    if taken
                    else _Block(size, max(hint(size), is_open(size)), time, time)
                )
                blocks[buffer].buffers.append(buffer)
            if buffer in blocks:
                blocks[buffer].last = time
    return list(dict.fromkeys(blocks.values()))


class _Occupancy:
    """The bytes that are taken at each time, as a binary tree over the times.

    A node has the spans of the blocks that live through all its times, and of those that live at
    any. Spans are kept as sorted edges and merge where they touch, so the lists stay short however
    many blocks are alive at once.
    """

    def __init__(self, step_count: int) -> None:
        self._leaves = 1 << step_count.bit_length()
        self._throughout: dict[int, list[int]] = defaultdict(list)
        self._at_any: dict[int, list[int]] = defaultdict(list)

    def _nodes(self, block: _Block) -> tuple[list[int], set[int]]:
        """Those that make up its life, and those that hold its first or its last time."""
        low, high = self._leaves + block.first, self._leaves + block.last + 1
        above = {leaf >> n for leaf in (low, high - 1) for n in range(self._leaves.bit_length())}
        within = []
        while low < high:
            within += [low] * (low % 2) + [high - 1] * (high % 2)
            low, high = (low + 1) // 2, high // 2
        return within, above

    def take_lowest_gap(self, block: _Block) -> int:
        within, above = self._nodes(block)
        taken = [self._at_any[n] for n in within] + [self._throughout[n] for n in above]
        offset = 0
        spans = (
            span for edges in taken if edges for span in zip(edges[::2], edges[1::2], strict=True)
        )
        for start, end in sorted(spans):
            if start - offset >= block.size:
                break
            offset = max(offset, end)
        changed = [self._throughout[n] for n in within] + [
            self._at_any[n] for n in {*within, *above}
        ]
        for edges in changed if block.size else ():
            first, last = bisect_left(edges, offset), bisect_right(edges, offset + block.size)
            edges[first:last] = (offset, offset + block.size)[first % 2 : 2 - last % 2]
        return offset


def _first_fit(blocks: Sequence[_Block], step_count: int) -> tuple[int, dict[_Block, int]]:
    """Each goes in the lowest gap among those that are alive at the same time."""
    occupancy = _Occupancy(step_count)
    offsets = {block: occupancy.take_lowest_gap(block) for block in blocks}
    return max(offset + block.size for block, offset in offsets.items()), offsets


def _from_both_ends(blocks: Sequence[_Block], size: int) -> Iterator[tuple[int, dict[_Block, int]]]:
    """Suits a plain run of layers, whose results can take turns at the two ends of the arena."""
    offsets: dict[_Block, int] = {}
    alive: list[_Block] = []
    for block in blocks:
        alive = [other for other in alive if other.last >= block.first]
        spans = sorted((offsets[other], offsets[other] + other.size) for other in alive)
        edges = [0, *itertools.chain(*spans), size]
        gaps = [(a, b) for a, b in zip(edges[::2], edges[1::2], strict=True) if b - a >= block.size]
        if not gaps or len(alive) > _MOST_ALIVE_IN_A_RUN:
            return
        lowest, highest = gaps[0][0], gaps[-1][1]
        offsets[block] = lowest if lowest <= size - highest else highest - block.size
        alive.append(block)
    yield size, offsets


def _stacked(likely: dict[_Block, int]) -> tuple[int, dict[_Block, int]]:
    """Puts each block just above the ones that are ever next below it, whatever their sizes."""
    ranks = {block: rank for rank, block in enumerate(sorted(likely, key=likely.__getitem__))}
    below: dict[_Block, list[_Block]] = {block: [] for block in ranks}
    starts = [(block.first, False, block) for block in ranks]
    ends = [(block.last, True, block) for block in ranks]
    alive: list[_Block] = []
    for _, is_end, block in sorted(starts + ends, key=lambda event: event[:2]):
        at = bisect_left(alive, ranks[block], key=ranks.__getitem__)
        if is_end:
            del alive[at]
            continue
        below[block] += alive[max(at - 1, 0) : at]
        for above in alive[at : at + 1]:
            below[above].append(block)
        alive.insert(at, block)
    offsets: dict[_Block, int] = {}

    def top_of(blocks: Iterable[_Block]) -> int:
        return functools.reduce(maximum, (offsets[x] + x.exact_size for x in blocks), 0)

    for block, others in below.items():
        offsets[block] = top_of(others)
    covered = {block for others in below.values() for block in others}
    return top_of(block for block in ranks if block not in covered), offsets


def _live_bytes(blocks: Iterable[_Block], step_count: int) -> list[int]:
    changes = [0] * (step_count + 1)
    for block in blocks:
        changes[block.first] += block.size
        changes[block.last + 1] -= block.size
    return list(itertools.accumulate(changes))


def live_bytes(
    steps: Sequence[Step], external: Collection[Buffer], piped: Collection[Buffer] = ()
) -> list[int]:
    """At each step."""
    return _live_bytes(_blocks(steps, external, piped), len(steps))


def place(
    steps: Sequence[Step], external: Collection[Buffer], piped: Collection[Buffer] = ()
) -> Placement:
    """Tries the blocks in several orders, until one leaves next to no gaps."""
    blocks = _blocks(steps, external, piped)
    if not blocks:  # as in most operators' programs, which should compile quickly
        return Placement({}, 0)
    live = _live_bytes(blocks, len(steps))
    orders: list[Callable[[_Block], tuple[int, ...]]] = [
        lambda block: (-block.size,),
        lambda block: (-max(live[block.first : block.last + 1]), -block.size),
        lambda block: (-max(live[block.first : block.last + 1]), block.first),
        lambda block: (-block.size * (block.last - block.first + 1),),
        lambda block: (-block.last,),
    ]
    tried = []
    for order in orders:
        tried.append(_first_fit(sorted(blocks, key=order), len(steps)))
        if tried[-1][0] <= 1.05 * max(live):
            break
    else:
        tried += _from_both_ends(blocks, max(live))
    size, offsets = min(tried, key=lambda fit: fit[0])
    if any(is_open(block.exact_size) for block in blocks):
        size, offsets = _stacked(offsets)
    return Placement({buffer: offsets[block] for block in blocks for buffer in block.buffers}, size)
