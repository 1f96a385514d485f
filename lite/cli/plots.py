"""What `lite bench --plot` draws of its report, which is as --json has it."""

from collections import defaultdict
from typing import Any

from lite.bench.chart import Panel, draw
from lite.cli.output import printable


def _threads(result: dict[str, Any]) -> str:
    return f"{result['threads']} thread{'s' * (result['threads'] > 1)}"


def _case_panels(results: list[dict[str, Any]]) -> list[Panel]:
    bars: dict[str, dict[str, float]] = defaultdict(dict)
    for result in results:
        bars[result["name"]][_threads(result)] = result["memcpy_share"]
    return [Panel("Median speed", "times that of memcpy on as many bytes", bars, mark=1)]


def _model_panels(results: list[dict[str, Any]]) -> list[Panel]:
    latencies: dict[str, dict[str, float]] = defaultdict(dict)
    operators: dict[str, dict[str, float]] = defaultdict(dict)
    for result in results:
        for percentile, time in result["latency_ms"].items():
            latencies[percentile][_threads(result)] = time
        for row in result.get("operators", ()):
            operators[printable(row["operator"])][_threads(result)] = row["ms"]
    panels = [Panel("Latency", "ms", latencies), Panel("Time by operator", "ms", operators)]
    return [panel for panel in panels if panel.bars]


def plot_report(path: str, report: dict[str, Any]) -> None:
    device, results = report["device"], report["results"]
    title = f"{device['name']}, {device['isa']}"
    if len(counts := set(map(_threads, results))) == 1:
        title += f", {counts.pop()}"
    if "model" in report:
        draw(path, f"{printable(report['model'])} on {title}", _model_panels(results))
    else:
        draw(path, title, _case_panels(results))
