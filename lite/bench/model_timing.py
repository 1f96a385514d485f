"""A model's latency, and where its time goes."""

import itertools
import resource
import sys
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lite.bench.model_plan import StepInfo, plan_of, step_nanoseconds
from lite.core.errors import LiteValueError
from lite.model import Model

PERCENTILES = {"min": 0, "p50": 50, "p90": 90, "p99": 99, "max": 100}


def percentiles(laps_ms: Sequence[float]) -> dict[str, float]:
    return {name: float(np.percentile(laps_ms, share)) for name, share in PERCENTILES.items()}


def peak_memory_bytes() -> int:
    """Of the whole process, with Python and its libraries."""
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


@dataclass(frozen=True)
class Profile:
    steps: list[StepInfo]
    median_ms: list[float]

    def _totals(self, key: Callable[[StepInfo], Hashable]) -> list[tuple[StepInfo, dict[str, Any]]]:
        """For each group of steps, in the order in which they start: its first, and its sums."""
        groups: dict[Hashable, list[tuple[StepInfo, float]]] = {}
        for step, time in zip(self.steps, self.median_ms, strict=True):
            groups.setdefault(key(step), []).append((step, time))
        totals, whole = [], sum(self.median_ms)
        for group in groups.values():
            time = sum(time for _, time in group)
            per_nanosecond = 1e-6 / time if time else 0.0
            sums = {
                "steps": len(group),
                "ms": time,
                "share": time / whole if whole else 0.0,
                "gflops": sum(step.operations for step, _ in group) * per_nanosecond,
                "gb_per_s": sum(step.bytes_moved for step, _ in group) * per_nanosecond,
            }
            totals.append((group[0][0], sums))
        return totals

    def by_node(self) -> list[dict[str, Any]]:
        """Nodes that were fused share a row. A node has one for each kernel and shape it takes."""
        fields = ("nodes", "operators", "kernel", "shapes")
        return [
            {field: getattr(first, field) for field in fields} | sums
            for first, sums in self._totals(lambda step: step)
        ]

    def by(self, field: str) -> list[dict[str, Any]]:
        """By "operator" or "kernel", the slowest first."""
        totals = self._totals(lambda step: getattr(step, field))
        rows = [{field: getattr(first, field)} | sums for first, sums in totals]
        return sorted(rows, key=lambda row: -row["ms"])

    def chrome_trace(self) -> dict[str, Any]:
        """The steps end to end, each for its median time, in the Trace Event format."""
        starts = itertools.accumulate(self.median_ms, initial=0.0)
        events = [
            {
                "name": "+".join(step.operators) or step.kind,
                "cat": step.kernel,
                "ph": "X",
                "ts": start * 1e3,
                "dur": time * 1e3,
                "pid": 0,
                "tid": 0,
                "args": {"nodes": step.nodes, "kernel": step.kernel, "shapes": step.shapes},
            }
            for step, start, time in zip(self.steps, starts, self.median_ms, strict=False)
        ]
        return {"traceEvents": events, "displayTimeUnit": "ms"}


def profile(model: Model, feeds: Mapping[str, Any], repeats: int) -> Profile:
    steps = plan_of(model, feeds).steps
    runs = [step_nanoseconds(model, feeds) for _ in range(repeats)]
    if any(len(times) != len(steps) for times in runs):
        raise LiteValueError("cannot profile a model whose steps differ from run to run")
    return Profile(steps, (np.median(runs, axis=0) / 1e6).tolist())
