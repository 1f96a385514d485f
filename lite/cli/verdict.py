"""The end of a benchmark: its report, any comparison with a baseline, and the exit status."""

import collections
import dataclasses
import math
from typing import Any

from lite.bench.baseline import Baseline, Change
from lite.bench.results import Report, Result
from lite.cli.options import flag, refuse_flags
from lite.cli.output import joined, print_json, print_note, print_table
from lite.cli.paths import input_path
from lite.core.errors import LiteValueError

_FEW_LAPS = 5
_MOST_ROWS = 1000
"""A longer list is a sweep, of which only the failures are of interest."""

BASELINE_FLAGS = {
    "baseline": input_path("Earlier --json output to compare with."),
    "tolerance": flag(float, 0.05, "The slowdown to allow.", least=0),
}


def read_baseline(values: Any) -> Baseline | None:
    if not math.isfinite(values.tolerance):
        raise LiteValueError(f"--tolerance must be finite, not {values.tolerance}")
    if values.baseline:
        if values.sweep_plans:
            raise LiteValueError("--sweep_plans does not go with --baseline")
        return Baseline(values.baseline)
    refuse_flags(values, ["tolerance"], "without --baseline")
    return None


def _row(result: Result) -> dict[str, object]:
    checked = result.passed is not None
    return {
        "case": result.name,
        "kernel": result.kernel,
        "threads": result.threads,
        "cores": joined(result.cores),
        "mean ms": f"{result.mean_ms:.4f}",
        "min ms": f"{result.min_ms:.4f}",
        "median ms": f"{result.median_ms:.4f}",
        "spread ms": f"{result.spread_ms:.4f}",
        "GOPS": f"{result.gops:.2f}",
        "GB/s": f"{result.gb_per_s:.2f}",
        "of memcpy": f"{result.memcpy_share:.2f}",
        "max diff": f"{result.max_diff:.3g}" if checked else "-",
        "max ratio": f"{result.max_ratio:.3g}" if checked else "-",
        "check": ("passed" if result.passed else "FAILED") if checked else "-",
        "schedule": result.schedule or "-",
    }


def _print_results(report: Report) -> None:
    results, failures = report.results, report.failures
    is_sweep = len(results) > _MOST_ROWS
    if shown := failures[:_MOST_ROWS] if is_sweep else results:
        print_table(map(_row, shown))
    if is_sweep:
        runs = collections.Counter(result.kernel for result in results)
        threaded = collections.Counter(result.kernel for result in results if result.threaded)
        print_table(
            {"kernel": name, "runs": runs[name], "threaded": threaded[name]}
            for name in sorted(runs)
        )
    passed = sum(result.passed is True for result in results)
    device = f"{report.device['name']}, {report.device['isa']}"
    print(f"{len(results)} runs, {passed} passed, {len(failures)} failed ({device})")


def _print_changes(changes: list[Change], cases: int) -> None:
    print()
    print_table(
        {
            "case": change.name,
            "threads": change.threads,
            "cores": joined(change.cores),
            "baseline ms": f"{change.baseline_ms:.4f}",
            "median ms": f"{change.median_ms:.4f}",
            "ratio": f"{change.ratio:.2f}",
            "spread ms": f"{change.spread_ms:.4f}",
            "": "SLOWER" if change.slower else "",
        }
        for change in changes
    )
    slower = sum(change.slower for change in changes)
    print(f"{slower} slower, {cases - len(changes)} not in the baseline")


def conclude(values: Any, report: Report, baseline: Baseline | None) -> int:
    changes = baseline.changes(report, values.tolerance) if baseline else []
    if values.json:
        compared = {"baseline": list(map(dataclasses.asdict, changes))} if changes else {}
        print_json(report.to_json() | compared)
    else:
        _print_results(report)
        if changes:
            _print_changes(changes, len(report.results))
    if changes and values.repeats < _FEW_LAPS:
        print_note("note: so few laps give no spread; add --flagfile=flags/stable.flags")
    return int(bool(report.failures) or any(change.slower for change in changes))
