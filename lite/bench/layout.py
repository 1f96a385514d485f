"""Times permutes and checks them against the naive reference."""

import dataclasses
import functools
import math
import statistics
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from lite.bench.cases import SWEEP_THREADS, Case, list_cases, require_memory
from lite.bench.results import Result
from lite.bench.settings import Settings
from lite.bench.timing import time_laps
from lite.core.arrays import allocate
from lite.core.context import KernelContext, shared_loops, tune
from lite.core.copy import SEARCH_CALLS, CopyPlan
from lite.core.device import device_info
from lite.core.errors import LiteValueError
from lite.reference import layout as reference
from lite.verify.comparator import Comparison, as_bytes, compare_bits
from lite.verify.report import neighbourhood

_CACHE_LINE = 64


class Outcome(NamedTuple):
    result: Result
    comparison: Comparison | None
    surroundings: list[dict[str, str]]
    """The elements round the worst one, if the check failed."""


def describe_device() -> dict[str, Any]:
    return dataclasses.asdict(device_info()) | {"isa": KernelContext().isa}


def aligned_empty(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """An array that starts on a cache line."""
    size = math.prod(shape) * dtype.itemsize
    memory = allocate([size + _CACHE_LINE], np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return memory[start : start + size].view(dtype).reshape(shape)


def fill_randomly(array: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    if array.dtype.kind == "f" and array.itemsize >= 4:
        rng.random(dtype=array.dtype, out=array)
        array -= 0.5
    else:
        as_bytes(array)[...] = rng.integers(0, 256, (*array.shape, array.itemsize), np.uint8)
    return array


def make_context(settings: Settings, threads: int) -> KernelContext:
    if settings.cores and settings.basic_test:
        context = KernelContext(cores=settings.cores[:threads])
    else:
        context = KernelContext(settings.power_mode, threads, settings.cores or None)
    floor = 0 if settings.basic_test else None
    return tune(context, parallel_floor=floor, kernel=settings.kernel or None)


def _measure(
    case: Case, settings: Settings, context: KernelContext, plan: CopyPlan
) -> Iterator[Outcome]:
    """The plan as a caller would run it, and then with `sweep_plans` each of its candidates."""
    x, y = plan.source.transpose(np.argsort(case.axes)), plan.destination
    fill_randomly(x, np.random.default_rng(settings.seed))
    expected = reference.permute(x, case.axes) if settings.check_result else None
    memcpy = functools.partial(np.copyto, as_bytes(y).reshape(-1), as_bytes(x).reshape(-1))
    for _ in range(SEARCH_CALLS * settings.sweep_plans):
        plan.run()
    for swept in (None, *(plan.candidates() if settings.sweep_plans else ())):
        if expected is None:
            as_bytes(y)[...] = 0
        else:  # any element that the kernel leaves alone is then wrong
            np.invert(as_bytes(expected), out=as_bytes(y))
        loops_before = shared_loops(context)
        run = functools.partial(plan.run_candidate, swept.number) if swept else plan.run
        laps = time_laps(run, settings.warmup, settings.repeats)
        candidate = swept or plan.choice()
        check, surroundings = None, []
        if expected is not None and not (check := compare_bits(expected, y)).passed:
            surroundings = neighbourhood(expected, y, check, plan.source)
        result = Result(
            operation=case.operation,
            precision=case.precision,
            shape=list(case.shape),
            axes=list(case.axes),
            operations=2 * x.size,
            bytes_moved=2 * x.nbytes,
            kernel=candidate.kernel,
            schedule=candidate.schedule,
            swept=swept is not None,
            threads=context.threads,
            cores=list(context.cores),
            threaded=shared_loops(context) > loops_before,
            laps_ms=laps,
            memcpy_ms=statistics.median(time_laps(memcpy, settings.warmup, settings.repeats)),
        )
        yield Outcome(result.judged(check), check, surroundings)


def run_layout_cases(settings: Settings) -> Iterator[Outcome]:
    """Runs every case. With `settings.kernel`, those that the kernel cannot take are left out."""
    cases = list_cases(settings)
    for case in cases:
        needed = math.prod(case.shape) * case.dtype.itemsize * (2 + settings.check_result)
        require_memory(f"shape {case.shape} in {case.precision}", needed)
    refusals, thread_counts = [], SWEEP_THREADS if settings.basic_test else settings.threads
    for threads in thread_counts:
        with make_context(settings, threads) as context:
            for case in cases:
                x = aligned_empty(case.shape, case.dtype).transpose(case.axes)
                try:
                    plan = CopyPlan(context, x, aligned_empty(x.shape, case.dtype))
                except LiteValueError as refusal:
                    refusals.append(refusal)
                else:
                    yield from _measure(case, settings, context, plan)
    if len(refusals) == len(cases) * len(thread_counts):
        raise refusals[0]
