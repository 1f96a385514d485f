"""Finds all the parts that runs within given ranges may need, by sending samples through them.

A sample that no part takes is traced, which gives another part, or else one that only refuses.
"""

import contextlib
import functools
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from lite.compiler.parts import CompiledPart, Remainder
from lite.compiler.session import FAILURES_WITH_OPEN_LENGTHS, Session
from lite.compiler.shape_values import ShapeValues
from lite.compiler.symbols import FeedSymbols
from lite.core.errors import LiteValueError
from lite.core.facts import Check, Evaluator, Facts, Source, atoms_in, symbols_in
from lite.core.graph import Buffer, Tensor
from lite.core.lengths import Condition, settled
from lite.formats.native.refusals import fixed_data, refusal, require_no_python
from lite.formats.native.samples import RANK, Samples, joined
from lite.program.part import Part
from lite.program.plan import Plan

MAX_ALTERNATIVES = 16
"""Parts at one stage."""
MAX_PARTS = 1024
_MAX_FAILURES = 48
"""At one stage. Past this, what is left of the samples is taken for wrong too."""
_MOST_BYTES = 1 << 30
"""Of a part's arena and outputs, where it is for the export to choose a capacity."""
_REPAIRED = 16
_FAR = 1 << 61
_ROUNDS = 4
"""Of a loop, before samples leap ahead."""
_ALWAYS_FAILS: Any = 1


@dataclass
class Usage:
    """What the samples that a part has taken needed of it."""

    most_bytes: int = -1
    largest: dict[Source, int] = field(default_factory=dict)
    """The symbols of the one that needed the most memory."""
    longest: dict[str, int] = field(default_factory=dict)
    """For each output that extends an input, along its growing axis."""


def _verdicts(part: Part, samples: Samples) -> tuple[np.ndarray, np.ndarray]:
    """Which samples it takes, and which it leaves to another part. It refuses the rest."""
    fits, differs = np.ones(len(samples), bool), np.zeros(len(samples), bool)
    if any(samples.forms[name] != (x.ndim, x.dtype) for name, x in part.inputs.items() if x):
        return differs, fits
    evaluator = samples.evaluator()
    for check in part.checks:
        holds = np.broadcast_to(evaluator.holds(check.condition), len(samples))
        if check.reason != "requires":
            differs |= fits & ~holds
        fits &= holds
    return fits, differs


def _refusing_part(feeds: FeedSymbols, rest: Remainder, error: Exception) -> CompiledPart:
    inputs = {name: x for name in rest.feeds if isinstance(x := feeds.read.get(name), Tensor)}
    failure = Check(Condition(_ALWAYS_FAILS, "=="), "requires", None, str(error))
    plan = Plan.of([], [Buffer(0) for _ in inputs])
    return CompiledPart(
        Part(inputs, {}, plan, [*feeds.facts.checks, failure]), {}, feeds.facts, error=error
    )


class Exploration:
    """With `is_bounded`, the capacity is stated. Otherwise memory bounds what data may ask for."""

    def __init__(
        self,
        session: Session,
        start: Remainder,
        ranges: Mapping[Source, range],
        capacity: int,
        is_bounded: bool,
    ) -> None:
        self._session, self._start, self._ranges = session, start, ranges
        self._capacity, self._is_bounded = capacity, is_bounded
        self.parts: dict[Remainder, list[CompiledPart]] = defaultdict(list)
        self.usage: dict[CompiledPart, Usage] = defaultdict(Usage)
        self.ends: list[Samples] = []
        self._waiting: dict[tuple[Any, ...], list[Samples]] = defaultdict(list)
        self._last_seen: dict[Remainder, Samples] = {}

    def parts_at(self, rest: Remainder) -> list[CompiledPart]:
        """Those that only refuse come last, as no run that is right needs them."""
        return sorted(self.parts[rest], key=lambda part: part.error is not None)

    # ---- Tracing ----

    def _feeds(self, rest: Remainder, sample: Samples, facts: Facts, **how: bool) -> FeedSymbols:
        pattern = {} if how else rest.pattern
        find = lambda source: int(sample.column(source)[0])  # noqa: E731
        return FeedSymbols(sample.stand_ins(), pattern, facts, find=find, **how)

    def _is_wrong(self, rest: Remainder, sample: Samples) -> bool:
        try:
            self._session.trace(rest, self._feeds(rest, sample, Facts(), fixes_all=True))
        except FAILURES_WITH_OPEN_LENGTHS:
            return True
        return False

    def _traced(self, rest: Remainder, samples: Samples) -> CompiledPart:
        """For the first of them."""
        sample = samples[:1]
        evaluator = sample.evaluator()
        broken = (
            next((x for x in each.part.checks if not np.all(evaluator.holds(x.condition))), None)
            for each in self.parts[rest]
            if all(
                sample.forms[name] == (x.ndim, x.dtype) for name, x in each.part.inputs.items() if x
            )
        )
        facts = Facts(broadcasts_openly=any(x and x.reason == "broadcasts" for x in broken))
        feeds = self._feeds(rest, sample, facts)
        try:
            compiled = self._session.trace(rest, feeds)
        except FAILURES_WITH_OPEN_LENGTHS as error:
            self._require_open(facts, samples)
            if not self._is_wrong(rest, sample):
                raise refusal(f"{facts.blamed} takes only fixed lengths, not a range") from error
            return _refusing_part(feeds, rest, error)
        self._require_open(facts, samples)
        require_no_python(compiled)
        return compiled

    def _require_open(self, facts: Facts, samples: Samples) -> None:
        """A node that fixes a length needs a part for each that it may get."""
        for check in (x for x in facts.checks if x.reason == "fixes"):
            symbols = symbols_in(check.condition.length)
            if data := [source.name for source in symbols if samples.is_data(source)]:
                raise fixed_data(check, [name for name in data if name in self._start.feeds])
            values = samples.values_of(check.condition.length, samples.evaluator())
            if len(np.unique(values)) > MAX_ALTERNATIVES:
                raise refusal(f"{check.blamed} takes only fixed lengths, not a range")

    # ---- More samples ----

    def _choices(self, source: Source, samples: Samples, rest: Remainder) -> range:
        """The values that a symbol is free to take."""
        if not samples.is_data(source):
            return self._ranges.get(source, range(0)) if rest is self._start else range(0)
        if (dtype := samples.forms[source.name][1]).kind not in "iu":
            return range(2)
        return range(max(np.iinfo(dtype).min, -_FAR), min(np.iinfo(dtype).max, _FAR) + 1)

    def _solved(self, n: Any, samples: Samples, rest: Remainder, target: int) -> Samples | None:
        """With one symbol changed, in those where that makes the length the target."""
        for source in symbols_in(n):
            if len(choices := self._choices(source, samples, rest)) < 2:
                continue
            old = samples.column(source)
            here, above = (
                x.values_of(n, x.evaluator())
                for x in (samples, samples.with_column(source, old + 1))
            )
            slope = np.where(above == here, 1, above - here)
            new = (old + (target - here) // slope).clip(choices[0], choices[-1])
            changed = samples.with_column(source, new - (new - choices[0]) % choices.step)
            if (is_met := changed.values_of(n, changed.evaluator()) == target).any():
                return samples.with_column(source, np.where(is_met, changed.column(source), old))
        return None

    def _near_checks(
        self, compiled: CompiledPart, samples: Samples, rest: Remainder
    ) -> Iterator[Samples]:
        """Samples that meet its equalities, and some on either side of each of its assumptions."""
        checks, repaired = compiled.part.checks, samples
        for check in checks:
            is_cause = compiled.error and check is checks[max(len(checks) - 2, 0)]
            if check.condition.relation == "==" or is_cause:
                repaired = self._solved(check.condition.length, repaired, rest, 0) or repaired
        if repaired is not samples:
            yield repaired
        few = repaired[:: -(-len(repaired) // _REPAIRED)]
        for check in (x for x in checks if x.reason != "requires"):
            inner = (x for atom in atoms_in(check.condition.length) for x in atom.operands)
            for n in (check.condition.length, *inner):
                yield from filter(
                    None, (self._solved(n, few, rest, target) for target in (0, -1, 1))
                )

    def _leaps(self, rest: Remainder, before: Samples, samples: Samples) -> Samples:
        """At a loop's head: the last pass and its end, if all goes on as it has since `before`."""
        pairs = np.intersect1d(before.columns[RANK], samples.columns[RANK], return_indices=True)
        before, samples = before[pairs[1]], samples[pairs[2]]
        taken = [x.part for x in self.parts[rest] if x in self.usage and not x.leaves_loop]

        def ahead(passes: np.ndarray) -> Samples:
            change = {key: (x - before.columns[key]) * passes for key, x in samples.columns.items()}
            return replace(samples, columns={k: x + change[k] for k, x in samples.columns.items()})

        def goes_on(passes: np.ndarray) -> np.ndarray:
            further = ahead(passes)
            fitting = (_verdicts(x, further)[0] & self._is_small(x, further) for x in taken)
            return functools.reduce(np.logical_or, fitting, np.zeros(len(samples), bool))

        most = max(min(self._capacity, self._session.max_iterations) - _ROUNDS - 1, 0)
        passes = np.zeros(len(samples), np.int64)
        for bit in reversed(range(most.bit_length())):
            tried = np.minimum(passes + (1 << bit), most)
            passes = np.where(goes_on(tried), tried, passes)
        return joined([ahead(passes), ahead(passes + goes_on(passes))]).with_either_truth()

    def _round_of_loop(self, rest: Remainder, samples: Samples) -> Samples:
        """Each sample goes round a few times, leaps ahead, and goes round once more."""
        counter = Source("element", f"\0rounds of {id(rest)}")
        rounds = samples.columns.get(counter, np.zeros(len(samples), np.int64))
        samples = samples.with_column(counter, rounds + 1)
        samples = replace(samples, data=samples.data - {counter})
        before, self._last_seen[rest] = self._last_seen.get(rest), samples
        batches = [samples[rounds <= _ROUNDS + 1]]
        if before and before.kind == samples.kind and (rounds == _ROUNDS).any():
            leaps = self._leaps(rest, before, samples[rounds == _ROUNDS])
            batches.append(
                replace(leaps, columns={**leaps.columns, counter: np.full(len(leaps), _ROUNDS + 1)})
            )
        return joined(batches)

    # ---- Following samples ----

    def _bytes(self, part: Part, samples: Samples) -> np.ndarray:
        """As floats, which do not wrap round."""
        evaluator = samples.evaluator()
        total = samples.values_of(settled(part.plan.arena_bytes), evaluator).astype(float)
        for x in part.outputs.values():
            lengths = (samples.values_of(settled(n), evaluator).astype(float) for n in x.shape)
            total = total + math.prod(lengths) * x.dtype.itemsize
        return total

    def _is_small(self, part: Part, samples: Samples) -> np.ndarray:
        return self._bytes(part, samples) <= (np.inf if self._is_bounded else _MOST_BYTES)

    def _note_usage(self, compiled: CompiledPart, samples: Samples) -> None:
        part, usage, evaluator = compiled.part, self.usage[compiled], samples.evaluator()
        sizes = self._bytes(part, samples)
        row = int(np.argmax(np.where(sizes <= _MOST_BYTES, sizes, -sizes)))
        if usage.most_bytes < sizes[row] <= _MOST_BYTES:
            sources = compiled.facts.symbols
            usage.largest = {source: int(samples.column(source)[row]) for source in sources}
            usage.most_bytes = int(sizes[row])
        for name, (_, axis) in part.extensions.items():
            longest = samples.values_of(settled(part.outputs[name].shape[axis]), evaluator).max()
            usage.longest[name] = max(usage.longest.get(name, 0), int(longest))

    def _after(self, compiled: CompiledPart, rest: Remainder, samples: Samples) -> Samples:
        outputs, evaluator = list(compiled.part.outputs.values()), samples.evaluator()
        composer, shape_values = Evaluator(samples.formulas.__getitem__), ShapeValues()
        forms, columns, data = {}, samples.remembered(), set()
        formulas: dict[Source, Any] = {}
        for name, place in compiled.handed_on.items():
            if place < len(rest.feeds):
                old = rest.feeds[place]
                forms[name] = samples.forms[old]
                renamed = {
                    key: key._replace(name=name) for key in samples.columns if key.name == old
                }
                columns |= {new: samples.columns[key] for key, new in renamed.items()}
                formulas |= {
                    new: samples.formulas[key]
                    for key, new in renamed.items()
                    if key in samples.formulas
                }
                data |= {new for key, new in renamed.items() if key in samples.data}
                continue
            x = outputs[place - len(rest.feeds)]
            forms[name] = x.ndim, x.dtype
            lengths = {Source("axis", name, axis): n for axis, n in enumerate(x.shape)}
            if x.dtype.kind != "f" and (elements := shape_values.of(x)) is not None:
                lengths |= {Source("element", name, i): n for i, n in enumerate(elements.flat)}
            for source, n in lengths.items():
                columns[source] = samples.values_of(settled(n), evaluator)
                with contextlib.suppress(KeyError, ZeroDivisionError):
                    formulas[source] = composer(settled(n))
        return Samples(forms, columns, frozenset(data), samples.made_up, formulas)

    def _take(self, compiled: CompiledPart, rest: Remainder, samples: Samples) -> Samples:
        """Sends on those that the part takes, and returns those that it leaves to another."""
        fits, differs = _verdicts(compiled.part, samples)
        if fits.any() and (rest is not self._start or compiled.reads_elements):
            small = fits & self._is_small(compiled.part, samples)
            fits = small if small.any() or compiled in self.usage else fits
        if fits.any():
            self._note_usage(compiled, samples[fits])
            following = self._after(compiled, rest, samples[fits])
            if compiled.remainder:
                self._waiting[compiled.remainder, following.kind].append(following)
            else:
                self.ends.append(following)
        return samples[differs]

    def _visit(self, rest: Remainder, samples: Samples) -> None:
        parts, seen = self.parts[rest], 0
        while len(samples):
            if seen == len(parts):
                failures = sum(x.error is not None for x in parts)
                if failures >= _MAX_FAILURES:
                    return
                compiled = self._traced(rest, samples)
                if not compiled.error and (
                    len(parts) - failures == MAX_ALTERNATIVES or len(self.usage) > MAX_PARTS
                ):
                    raise refusal(
                        f"{_cause_of(parts[0], samples)} needs too many different programs"
                    )
                parts.append(compiled)
                more = list(self._near_checks(compiled, samples, rest))
                seen = 0 if more else seen
                # What a failure suggests is the likeliest to work.
                batches = [*more, samples] if compiled.error else [samples, *more]
                samples = joined(batches, keeps_order=True)
            samples = self._take(parts[seen], rest, samples)
            seen += 1

    def follow(self, samples: Samples) -> None:
        self._waiting[self._start, samples.kind].append(samples)
        while self._waiting:
            key = next(iter(self._waiting))
            rest, samples = key[0], joined(self._waiting.pop(key))
            if rest.is_loop_head:
                samples = self._round_of_loop(rest, samples)
            self._visit(rest, samples)
        if not self.ends:
            errors = (x.error for parts in self.parts.values() for x in parts if x.error)
            raise next(errors, LiteValueError("cannot export: no run comes to an end"))


def _cause_of(compiled: CompiledPart, samples: Samples) -> object:
    evaluator = samples[:1].evaluator()
    broken = (
        x for x in compiled.part.checks if x.blamed and not np.all(evaluator.holds(x.condition))
    )
    return next((check.blamed for check in broken), "the model")
