"""Conversion between named layouts, plain ("NCDHW") or with blocked channels ("NC4HW4")."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from lite.core.arguments import as_integer
from lite.core.arrays import allocate, as_array, as_destination, dtype_name, in_kind
from lite.core.context import KernelContext, as_context
from lite.core.copy import copy_view
from lite.core.errors import LiteTypeError, LiteValueError
from lite.layout.transpose import permute

_BLOCKED = re.compile(r"([A-Z]*C)(2|4|8|16|32|64)([A-Z]+)\2")


@dataclass(frozen=True)
class Layout:
    """A blocked layout has one more axis than letters: the last, which runs through a block."""

    name: str
    letters: str
    block: int | None

    @classmethod
    def parse(cls, name: str) -> "Layout":
        if not isinstance(name, str):
            raise LiteTypeError(f"a layout is a string such as 'NCHW', not {name!r}")
        upper = name.upper()
        blocked = _BLOCKED.fullmatch(upper)
        letters = blocked[1] + blocked[3] if blocked else upper
        if not re.fullmatch("[A-Z]+", letters) or len(set(letters)) != len(letters):
            raise LiteValueError(
                f"unknown layout {name!r}; give each axis its own letter, as in NCHW, HWC or "
                "NCDHW, or block the channels by a power of two, as in NC4HW4"
            )
        return cls(upper, letters, int(blocked[2]) if blocked else None)

    def check_shape(self, shape: tuple[int, ...]) -> None:
        rank = len(self.letters) + bool(self.block)
        if len(shape) != rank or (self.block and shape[-1] != self.block):
            ending = f", the last of length {self.block}" if self.block else ""
            raise LiteValueError(f"{self.name} has {rank} axes{ending}, but x has shape {shape}")

    def shape_for(self, sizes: dict[str, int]) -> tuple[int, ...]:
        if not self.block:
            return tuple(sizes[letter] for letter in self.letters)
        sizes = {**sizes, "C": -(-sizes["C"] // self.block)}
        return (*(sizes[letter] for letter in self.letters), self.block)

    def channels_last(self, array: np.ndarray, others: str) -> np.ndarray:
        """A view with the axes `others`, then the channels: one axis, or two if blocked."""
        order = [self.letters.index(letter) for letter in others + "C"]
        return array.transpose([*order, array.ndim - 1] if self.block else order)


def _channel_count(layout: Layout, shape: tuple[int, ...], channels: int | None) -> int:
    if "C" not in layout.letters:
        raise LiteValueError(f"channels was given, but {layout.name} has no C axis")
    block = layout.block or 1
    most = shape[layout.letters.index("C")] * block
    if channels is None:
        return most
    count, least = as_integer(channels, "channels"), max(most - block + 1, 0)
    if not least <= count <= most:
        held = f"{least} to {most}" if least < most else most
        raise LiteValueError(f"{layout.name} of shape {shape} holds {held} channels, not {count}")
    return count


def _pieces(channels: int, large: int, small: int) -> Iterator[tuple[int, tuple[int, int, int]]]:
    """Cuts the channels into boxes of (large blocks, small blocks, channels) with their starts.

    Each box is a strided view in both layouts. The last is the one that any padding follows.
    """
    whole, rest = divmod(channels, large)
    if whole:
        yield 0, (whole, large // small, small)
    if rest > small:
        yield whole * large, (1, (rest - 1) // small, small)
    if rest:
        last = (rest - 1) % small + 1
        yield channels - last, (1, 1, last)


def _box(view: np.ndarray, block: int | None, first: int, box: tuple[int, int, int]) -> np.ndarray:
    """The channels from `first` on, shaped as `box`. Axes are only split, so nothing is copied."""
    count = math.prod(box)
    if not block:
        return view[..., first : first + count].reshape(*view.shape[:-1], *box)
    index, lane = divmod(first, block)
    part = view[..., index : index - (-count // block), lane : lane + min(count, block)]
    return part.reshape(*view.shape[:-2], *box)


def convert_layout(
    x: Any,
    src: str,
    dst: str,
    *,
    channels: int | None = None,
    out: Any = None,
    ctx: KernelContext | None = None,
) -> Any:
    """Rearranges `x` from the layout named `src` to the one named `dst`.

    NC4HW4 has the shape (N, ceil(C / 4), H, W, 4), with zeros in the unused places. When `src` is
    blocked, `channels` says how many are real; by default all are kept.
    """
    context, array = as_context(ctx), as_array(x)
    before, after = Layout.parse(src), Layout.parse(dst)
    if sorted(before.letters) != sorted(after.letters):
        raise LiteValueError(f"layouts {before.name} and {after.name} must have the same letters")
    before.check_shape(array.shape)
    sizes = dict(zip(before.letters, array.shape, strict=False))
    if before.block or channels is not None:
        sizes["C"] = _channel_count(before, array.shape, channels)
    if not before.block and not after.block:
        return permute(x, tuple(map(before.letters.index, after.letters)), out=out, ctx=context)

    shape = after.shape_for(sizes)
    if out is None:
        result = allocate(shape, array.dtype)
    else:
        result = as_destination(out, shape, dtype_name(x, array))
        if np.may_share_memory(array, result):  # one piece could overwrite another's source
            array = permute(array, range(array.ndim), ctx=context)
    others = after.letters.replace("C", "")
    source, destination = before.channels_last(array, others), after.channels_last(result, others)
    count, blocks = sizes["C"], [block for block in (before.block, after.block) if block]
    for first, box in _pieces(count, max(blocks), min(blocks)):
        is_last = first + math.prod(box) == count
        padded = (box[0], box[1], box[2] + (-count % after.block if after.block and is_last else 0))
        piece = _box(source, before.block, first, box)
        copy_view(context, piece, _box(destination, after.block, first, padded))
    return in_kind(result, x) if out is None else out
