"""Times operators and checks them against their steps' naive twins."""

import functools
import itertools
import math
import statistics
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from lite.bench.cases import require_memory
from lite.bench.layout import Outcome, aligned_empty, fill_randomly, make_context
from lite.bench.model_plan import product_operations
from lite.bench.operator_cases import POOL_LOOP, Indices, OperatorCase, select_cases
from lite.bench.results import Result
from lite.bench.settings import Settings
from lite.bench.timing import time_laps
from lite.core.context import KernelContext, shared_loops
from lite.core.executor import run_empty_loops
from lite.core.graph import Step
from lite.verify.comparator import Comparison, compare
from lite.verify.report import neighbourhood

_LOOPS_PER_LAP = 1000


def make_argument(description: Any, dtype: str, rng: np.random.Generator | None) -> Any:
    """Without `rng`, arrays have their shapes but no contents."""
    if isinstance(description, list):
        return [make_argument(item, dtype, rng) for item in description]
    if isinstance(description, Indices):
        rng = rng or np.random.default_rng(0)
        indices = rng.integers(0, description.limit, description.shape)
        return indices.astype(bool) if description.limit == 2 else indices
    if not isinstance(description, tuple):
        return description
    if rng is None:
        return np.broadcast_to(np.zeros((), dtype), description)
    return fill_randomly(aligned_empty(description, np.dtype(dtype)), rng)


def count_operations(steps: Sequence[Step]) -> int:
    """Two for each multiply-add of a product or convolution; without any, two for each result."""
    return sum(map(product_operations, steps)) or 2 * sum(step.result.size for step in steps[-1:])


class Bench:
    """One set of buffers for a case."""

    def __init__(self, case: OperatorCase, seed: int) -> None:
        rng = np.random.default_rng(seed)
        self._case = case
        self.arguments = [make_argument(argument, case.dtype, rng) for argument in case.arguments]
        self.compiled, self.inputs = case.operator.compile(*self.arguments, **case.keywords)
        self.outputs = self.inputs[:1]
        if not case.in_place:
            self.outputs = [aligned_empty(*result) for result in self.compiled.results]
            for output in self.outputs:
                output[...] = 1
        self.bytes_moved = sum(array.nbytes for array in self.inputs + self.outputs)

    def run(self, context: KernelContext | None = None) -> None:
        out = self.outputs if self.compiled.collection else self.outputs[0]
        self._case.operator(*self.arguments, **self._case.keywords, out=out, ctx=context)

    def check(self, context: KernelContext) -> tuple[Comparison, list[dict[str, str]]]:
        """The comparison of the output that fares worst."""
        case = self._case
        twin, inputs = case.operator.compile(*self.arguments, **case.keywords, naive=True)
        pairs = list(zip(twin.run_to_new(inputs), self.outputs, strict=True))
        for right, output in () if case.in_place else pairs:
            np.add(right, 1, out=output) if right.dtype != bool else np.invert(right, out=output)
        self.run(context)
        judged = [(compare(*pair), *pair) for pair in pairs]
        worst, right, output = max(judged, key=lambda each: (each[0].mismatches, each[0].max_diff))
        return worst, [] if worst.passed else neighbourhood(right, output, worst)


def _rotating(calls: Sequence[Callable[[], object]]) -> Callable[[], object]:
    turns = itertools.cycle(calls)
    return lambda: next(turns)()


def _time_memcpy(size: int, buffers: int, settings: Settings) -> float:
    copies = [functools.partial(np.copyto, *np.ones((2, size), np.uint8)) for _ in range(buffers)]
    return statistics.median(time_laps(_rotating(copies), settings.warmup, settings.repeats))


def _result(context: KernelContext, laps: list[float], **facts: Any) -> Result:
    facts |= {"threads": context.threads, "cores": list(context.cores)}
    return Result(shape=[], axes=[], threaded=shared_loops(context) > 0, laps_ms=laps, **facts)


def _time_case(case: OperatorCase, settings: Settings, buffers: int) -> Iterator[Outcome]:
    benches = [Bench(case, settings.seed + number) for number in range(buffers)]
    first = benches[0]
    memcpy_ms = _time_memcpy(first.bytes_moved // 2, buffers, settings)
    program = first.compiled.program
    kernels = [*program.native.kernels, *(f"host:{kind}" for kind in program.host_steps)]
    for threads in settings.threads:
        with make_context(settings, threads) as context:
            comparison, surroundings = first.check(context) if settings.check_result else (None, [])
            runs = _rotating([functools.partial(bench.run, context) for bench in benches])
            warmup = max(settings.warmup, 1)  # the first call compiles
            result = _result(
                context,
                time_laps(runs, warmup, settings.repeats),
                operation=case.label,
                precision=f"fp{8 * np.dtype(case.dtype).itemsize}",
                operations=count_operations(program.plan.steps),
                bytes_moved=first.bytes_moved,
                kernel="+".join(dict.fromkeys(kernels)),
                memcpy_ms=memcpy_ms,
            )
            yield Outcome(result.judged(comparison), comparison, surroundings)


def _time_pool(settings: Settings) -> Iterator[Outcome]:
    name = f"{POOL_LOOP} x{_LOOPS_PER_LAP}"
    no_work = {"precision": "", "operations": 0, "bytes_moved": 0, "memcpy_ms": 0}
    for threads in settings.threads:
        with make_context(settings, threads) as context:
            loops = functools.partial(run_empty_loops, context, _LOOPS_PER_LAP)
            laps = time_laps(loops, settings.warmup, settings.repeats)
            result = _result(context, laps, operation=name, kernel="pool", **no_work)
            yield Outcome(result, None, [])


def run_operator_cases(settings: Settings, suite: str | None, buffers: int) -> Iterator[Outcome]:
    cases = select_cases(suite, settings.op)
    for case in cases:
        arguments = [make_argument(argument, case.dtype, None) for argument in case.arguments]
        compiled, inputs = case.operator.compile(*arguments, **case.keywords)
        outputs = sum(math.prod(shape) * dtype.itemsize for shape, dtype in compiled.results)
        require_memory(case.label, 2 * buffers * (outputs + sum(array.nbytes for array in inputs)))
    for case in cases:
        yield from _time_case(case, settings, buffers)
    if settings.op == POOL_LOOP or (suite == "full" and not settings.op):
        yield from _time_pool(settings)
