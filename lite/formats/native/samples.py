"""Imagined runs, by which an export finds every part that a model needs for its ranges.

A sample has the lengths of a stage's feeds, and those elements that earlier parts computed from
lengths. Any other element is *data*, and is made up when it is asked for.
"""

import itertools
import math
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lite.core.facts import Evaluator, Source

_MOST_LISTED = 8192
"""Ranges with no more shapes than this are tried whole."""
_DRAWN = 2048
_LEAST_SAMPLES = 512
_PAST_ANY_CAPACITY = 1 << 40

_LEVEL = Source("element", "\0level")
"""The place among the made-up values that all its data has, so that equal counts are equal."""
_SEED = Source("element", "\0seed")
"""If this is not 0, it picks a value for each element by itself."""
RANK = Source("element", "\0rank")
"""The lower, the more ordinary."""


def at_entry(source: Source) -> Source:
    """Under this key a sample remembers the length of an input of the model."""
    return source._replace(name=f"\0{source.name}")


@dataclass(frozen=True)
class Samples:
    forms: Mapping[str, tuple[int, np.dtype]]
    """Each feed's rank and dtype."""
    columns: Mapping[Source, np.ndarray]
    data: frozenset[Source]
    """The columns that were made up."""
    made_up: np.ndarray
    """The values that data takes."""
    formulas: Mapping[Source, Any]
    """Some columns as lengths over the model's inputs, on one of the paths that lead here."""

    def __len__(self) -> int:
        return len(self.columns[RANK])

    def __getitem__(self, rows: Any) -> "Samples":
        return replace(self, columns={key: x[rows] for key, x in self.columns.items()})

    @property
    def kind(self) -> tuple[Any, ...]:
        return *self.forms.items(), frozenset(self.columns), self.data

    def is_data(self, source: Source) -> bool:
        return source.kind == "element" and (source not in self.columns or source in self.data)

    def column(self, source: Source) -> np.ndarray:
        if source in self.columns:
            return self.columns[source]
        if source.kind == "room":
            return np.zeros(len(self), np.int64)
        seeds, dtype = self.columns[_SEED], self.forms[source.name][1]
        own = seeds * (zlib.crc32(repr(source).encode()) | 1) >> 16
        places = np.where(seeds, own, self.columns[_LEVEL])
        if dtype.kind not in "iu":
            return places % 2 if dtype.kind == "b" else places * 0
        limits = np.iinfo(dtype)
        values: np.ndarray = self.made_up[places % len(self.made_up)]
        return values.clip(limits.min, min(limits.max, 1 << 62))

    def evaluator(self) -> Evaluator:
        return Evaluator(self.column)

    def values_of(self, n: Any, evaluator: Evaluator) -> np.ndarray:
        return np.broadcast_to(evaluator(n), len(self))

    def with_column(self, source: Source, values: np.ndarray) -> "Samples":
        """At the model's entry, the memory of an axis changes with it."""
        changed = dict.fromkeys([source, *{at_entry(source)} & self.columns.keys()], values)
        data = self.data | {source} if self.is_data(source) else self.data
        return replace(self, columns={**self.columns, **changed}, data=data)

    def with_either_truth(self) -> "Samples":
        """Each twice, so that a condition that is data holds in one and fails in the other."""
        zeros = np.zeros(len(self), np.int64)
        columns = {key: x for key, x in self.columns.items() if key not in self.data}
        both = [columns | {_LEVEL: zeros + level, _SEED: zeros} for level in (0, 1)]
        return joined([replace(self, columns=each, data=frozenset()) for each in both])

    def remembered(self) -> dict[Source, np.ndarray]:
        """The columns that belong to no feed."""
        return {key: x for key, x in self.columns.items() if key.name.startswith("\0")}

    def stand_ins(self, row: int = 0) -> dict[str, np.ndarray]:
        """An array of the right form for each feed, which takes no memory."""
        return {
            name: np.broadcast_to(
                np.zeros((), dtype),
                [int(self.columns[Source("axis", name, axis)][row]) for axis in range(rank)],
            )
            for name, (rank, dtype) in self.forms.items()
        }


def joined(batches: Sequence[Samples], *, keeps_order: bool = False) -> Samples:
    """Of one stage. Unless it `keeps_order`, the most ordinary come first."""
    keys = {key for batch in batches for key in batch.columns}
    columns = {key: np.concatenate([batch.column(key) for batch in batches]) for key in keys}
    whole = replace(batches[0], columns=columns, data=frozenset().union(*(x.data for x in batches)))
    return whole if keeps_order else whole[np.argsort(columns[RANK], kind="stable")]


def _ordinary_place(lengths: range) -> int:
    """The geometric middle, and not 0 or 1 where there is a choice."""
    middle = max(math.isqrt(max(lengths[0], 1) * lengths[-1]), 2)
    return min(max(-((lengths[0] - middle) // lengths.step), 0), len(lengths) - 1)


def _shapes(ranges: Sequence[range], rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A few that are tried with all data, and then the rest. A row has a length for each range."""
    counts = np.array([len(each) for each in ranges], np.int64)
    firsts, steps = (
        np.array([getattr(x, field) for x in ranges], np.int64) for field in ("start", "step")
    )
    few = np.array([list(map(_ordinary_place, ranges)), counts - 1, counts * 0], np.int64)
    if math.prod(map(len, ranges)) <= _MOST_LISTED:
        places = np.array(list(itertools.product(*map(range, counts))), np.int64)
    else:
        # Alike ranges are often one length, so in some they move together. Ends are likely.
        groups = np.array([ranges.index(each) for each in ranges])
        shares = rng.random((_DRAWN, len(ranges))) * 1.5 - 0.25
        shares[::2] = shares[::2][:, groups]
        shares[1::8] = shares[1::8, :1]
        places = (shares.clip(0, 1) ** rng.choice([1, 3], (_DRAWN, 1)) * (counts - 1)).round()
    return firsts + steps * few, firsts + steps * places.astype(np.int64)


def first_samples(
    forms: Mapping[str, tuple[int, np.dtype]],
    ranges: Mapping[Source, range],
    capacity: int,
    formulas: Mapping[Source, Any],
) -> Samples:
    rng = np.random.default_rng(0)
    powers = (1 << n for n in range(2, capacity.bit_length()))
    small = [n for n in (3, 2, 1, 0, 7) if n <= capacity]
    made_up = np.array([*dict.fromkeys([*small, *powers, capacity, -1, _PAST_ANY_CAPACITY])])
    few, rest = _shapes(list(ranges.values()), rng)
    rest = np.tile(rest, (-(-_LEAST_SAMPLES // len(rest)), 1))
    shapes = np.concatenate([np.repeat(few, len(made_up), 0), rest])
    rows = np.arange(len(shapes))
    seeds = (
        rng.integers(1, 1 << 30, len(rows))
        * (rows >= len(shapes) - len(rest))
        * rng.integers(0, 2, len(rows))
    )
    columns = {RANK: rows, _LEVEL: rows % len(made_up), _SEED: seeds}
    for source, column in zip(ranges, shapes.T, strict=True):
        columns[source] = columns[at_entry(source)] = column
    return Samples(forms, columns, frozenset(), made_up, formulas)
