"""Checks, warms and times lite and its peers on one model."""

import dataclasses
import os
import pickle
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import race
from model_cases import TOLERANCE, worst_error
from model_forms import write_static_form
from model_peers import PEERS, Arrays, Run, lite_runner, onnxruntime_peer

import lite

WARM_CALLS, WARM_SECONDS = 40, 0.3
ORT, OPENVINO = "ONNX Runtime", "OpenVINO"
# Static shapes lead it to other fusions, which on some models are slower.
ORT_AS_GIVEN = f"{ORT} on the original file"

Seconds = dict[str, float]


@dataclasses.dataclass(frozen=True)
class Race:
    path: Path
    feeds: Arrays
    peers: list[str]
    rounds: int
    seconds: float
    threads: int = 1
    tolerance: float = TOLERANCE


def _correct_contenders(setup: Race) -> dict[str, Run]:
    """Those that agree with unoptimised ONNX Runtime on the original file."""
    path, feeds, contenders = setup.path, setup.feeds, {}
    expected = onnxruntime_peer(path, feeds, 1, as_oracle=True)()
    with tempfile.TemporaryDirectory() as folder:
        static = write_static_form(path, feeds, Path(folder))
        entries = {"lite": (lite_runner, path)}
        entries |= {name: (PEERS[name], static) for name in setup.peers}
        if ORT in setup.peers:
            entries[ORT_AS_GIVEN] = onnxruntime_peer, path
        for name, (factory, file) in entries.items():
            try:
                run = factory(file, feeds, setup.threads)
                if (error := worst_error(run(), expected)) >= setup.tolerance:
                    raise RuntimeError(f"its error is {error:.2g}")
                contenders[name] = run
            except (RuntimeError, lite.LiteError) as cause:
                print(f"{name} is left out on {path.stem}: {str(cause).strip()}")
    return contenders


def _keep_better(times: Seconds, name: str, seconds: float) -> None:
    times[name] = min(times.get(name, seconds), seconds)


def _race_here(setup: Race, others: dict[str, Run]) -> Seconds:
    contenders = _correct_contenders(setup) | others
    for run in contenders.values():
        deadline = time.perf_counter() + WARM_SECONDS
        for _ in range(WARM_CALLS):
            if time.perf_counter() < deadline:
                run()
    times = race(contenders, setup.rounds, setup.seconds, threaded=setup.threads > 1)
    if ORT_AS_GIVEN in times:
        _keep_better(times, ORT, times.pop(ORT_AS_GIVEN))
    return times


def _has_amx() -> bool:
    cpuinfo = Path("/proc/cpuinfo")
    return cpuinfo.exists() and "amx_tile" in cpuinfo.read_text()


def _race_without_amx(setup: Race) -> Seconds:
    """oneDNN reads its limit only once, so this takes a process of its own."""
    environment = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX512_CORE_VNNI"}
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "race")
        file.write_bytes(pickle.dumps(dataclasses.replace(setup, peers=[OPENVINO])))
        subprocess.check_call([sys.executable, __file__, file], env=environment)
        return pickle.loads(file.read_bytes())


def run_race(setup: Race, others: dict[str, Run] | None = None) -> Seconds:
    """The median call of each contender that is right, and of `others`, which are not checked.

    AMX can slow OpenVINO down, so where there is AMX it has the better of two times.
    """
    times = _race_here(setup, others or {})
    if OPENVINO in setup.peers and "lite" in times and _has_amx():
        apart = _race_without_amx(setup)
        if OPENVINO in apart:
            # Only ratios carry over from one process to another.
            limited = apart[OPENVINO] / apart["lite"] * times["lite"]
            print(f"{OPENVINO} without AMX takes {limited * 1e3:.3f} ms on {setup.path.stem}")
            _keep_better(times, OPENVINO, limited)
    return times


if __name__ == "__main__":
    exchange = Path(sys.argv[1])
    exchange.write_bytes(pickle.dumps(_race_here(pickle.loads(exchange.read_bytes()), {})))
