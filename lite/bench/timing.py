"""Laps on the monotonic clock."""

import time
from collections.abc import Callable


def time_laps(call: Callable[[], object], warmup: int, repeats: int) -> list[float]:
    """The milliseconds of each of `repeats` calls, after `warmup` untimed ones."""
    laps = []
    for _ in range(warmup + repeats):
        start = time.perf_counter_ns()
        call()
        laps.append((time.perf_counter_ns() - start) / 1e6)
    return laps[warmup:]
