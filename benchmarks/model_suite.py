"""fp32 models beside five other runtimes. Exits 1 if a target is missed."""

import argparse
import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from harness import describe_machine, verdict
from model_cases import ALL_SHAPES, INPUT_SHAPES, find_model, make_feeds
from model_footprint import footprint
from model_forms import write_static_form
from model_peers import Arrays, lite_runner
from model_race import ORT, Race, run_race
from zoo_names import TUNED, UNTUNED

import lite
from lite.bench.model_plan import plan_of

Results = dict[str, dict[str, Any]]

PEER_FLAGS = {"ort": ORT, "openvino": "OpenVINO", "mnn": "MNN", "ncnn": "ncnn", "litert": "LiteRT"}
GROUPS = {"shared": INPUT_SHAPES, "tuned": TUNED, "untuned": UNTUNED}
# Over the best peer, on one thread: the geometric mean, and the worst case.
TARGETS = {"shared": (1.6, 1.15), "tuned": (1.4, 1.0), "untuned": (1.4, 1.0)}
THREADED_TARGET = 1.5
ALONE = "lite on one thread"
NOT_VISION = ("basic_pitch", "minilm")


def footprints(path: Path, feeds: Arrays) -> dict[str, dict[str, float]]:
    """Both start from ONNX that has not been optimised."""
    with tempfile.TemporaryDirectory() as folder:
        files = {"lite": path, ORT: write_static_form(path, feeds, Path(folder))}
        return {name: footprint(name, file, feeds) for name, file in files.items()}


def measure(name: str, arguments: argparse.Namespace) -> dict[str, Any] | None:
    """None if lite fails or is wrong."""
    path, threads = find_model(name), arguments.threads
    try:
        feeds = make_feeds(path, ALL_SHAPES[name])
        plan = plan_of(lite.load(path), feeds)
    except lite.LiteError as error:
        print(f"lite cannot run {name}: {error}")
        return None
    setup = Race(path, feeds, arguments.peers, arguments.rounds, arguments.seconds, threads)
    times = run_race(setup, {ALONE: lite_runner(path, feeds, 1)} if threads > 1 else {})
    if "lite" not in times:
        return None
    result = {
        "seconds": times,
        "host_steps": len(plan.host_steps),
        "arena_over_live": plan.arena_bytes / plan.live_bytes,
    }
    if arguments.footprint:
        result["footprint"] = footprints(path, feeds)
    return result


def speedup(result: dict[str, Any], peers: list[str]) -> float | None:
    """Over the fastest of these peers that gave the right result."""
    times = [result["seconds"][name] for name in peers if name in result["seconds"]]
    return min(times) / result["seconds"]["lite"] if times else None


def cells(result: dict[str, Any], peers: list[str]) -> dict[str, str]:
    row = {
        f"{name} ms": f"{result['seconds'][name] * 1e3:.3f}" if name in result["seconds"] else "-"
        for name in ("lite", *peers)
    }
    row["x best"] = f"{ratio:.2f}" if (ratio := speedup(result, peers)) else "-"
    row["host steps"] = str(result["host_steps"])
    row["arena/live"] = f"{result['arena_over_live']:.2f}"
    for name, used in result.get("footprint", {}).items():
        short = "ORT" if name == ORT else name
        row[f"{short} MiB"] = f"{used['peak_bytes'] / 2**20:.0f}"
        row[f"{short} start s"] = f"{used['start_seconds']:.2f}"
    return row


def speed_targets(results: Results, arguments: argparse.Namespace) -> Iterator[tuple[str, bool]]:
    every = {name: speedup(result, arguments.peers) for name, result in results.items()}
    for group, names in GROUPS.items():
        if not (ratios := {name: every[name] for name in names if every.get(name)}):
            continue
        mean, least = TARGETS[group] if arguments.threads == 1 else (THREADED_TARGET, None)
        average, worst = geometric_mean(ratios.values()), min(ratios, key=ratios.get)
        yield f"{group}: geometric mean {average:.2f}x the best, target {mean}x", average >= mean
        if least:
            text = f"{group}: worst {ratios[worst]:.2f}x ({worst}), target {least}x"
            yield text, ratios[worst] >= least
    if arguments.threads > 1:
        gains = {name: speedup(result, [ALONE]) for name, result in results.items()}
        worst = min(gains, key=gains.get)
        yield f"at least {gains[worst]:.2f}x one thread ({worst}), target 1x", gains[worst] >= 1


def targets(results: Results, arguments: argparse.Namespace) -> Iterator[tuple[str, bool]]:
    failed = [name for name in arguments.models if name not in results]
    yield f"every model gives the right result{f', but not {failed}' if failed else ''}", not failed
    if not results:
        return
    yield from speed_targets(results, arguments)
    host_steps = sum(result["host_steps"] for result in results.values())
    yield f"{host_steps} host steps, target 0", not host_steps
    arena = max(result["arena_over_live"] for result in results.values())
    yield f"arena at most {arena:.2f}x the live bytes, target 1.2x", arena <= 1.2
    if arguments.footprint:
        used = {name: result["footprint"] for name, result in results.items()}
        memory = geometric_mean(
            x["lite"]["peak_bytes"] / x[ORT]["peak_bytes"] for x in used.values()
        )
        yield f"peak memory {memory:.2f}x {ORT}'s by geometric mean, target 1x", memory <= 1
        starts = [x["lite"]["start_seconds"] for name, x in used.items() if name not in NOT_VISION]
        slowest = max(starts, default=0)
        yield f"vision models load and run once within {slowest:.2f} s, target 1 s", slowest < 1


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=[*GROUPS, *ALL_SHAPES], default=["shared"])
    parser.add_argument("--peers", nargs="*", choices=PEER_FLAGS, default=list(PEER_FLAGS))
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=51, help="the most for one model")
    parser.add_argument("--seconds", type=float, default=3, help="the time to spend on one model")
    text = "also measure start-up and peak memory, in fresh processes"
    parser.add_argument("--footprint", action="store_true", help=text)
    parser.add_argument("--json", type=Path, help="also write every figure here")
    arguments = parser.parse_args()
    arguments.peers = [PEER_FLAGS[flag] for flag in arguments.peers]
    arguments.models = [name for x in arguments.models for name in GROUPS.get(x, [x])]
    return arguments


def main() -> int:
    arguments = parse_arguments()
    print(f"{describe_machine()}, threads={arguments.threads}")
    results: Results = {}
    for name in arguments.models:
        if result := measure(name, arguments):
            row = cells(result, arguments.peers)
            if not results:
                print(f"{'model':22}", *row, sep="  ")
            print(f"{name:22}", *(row[key].rjust(len(key)) for key in row), sep="  ", flush=True)
            results[name] = result
    if arguments.json:
        record = {"machine": describe_machine(), "threads": arguments.threads, "models": results}
        arguments.json.write_text(json.dumps(record, indent=1))
    verdicts = [verdict(text, met) for text, met in targets(results, arguments)]
    return int(not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
