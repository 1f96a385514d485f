"""Start-up time and peak memory of one runtime on one model, in a fresh process. Linux only."""

import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from model_peers import CONTENDERS, Arrays

_RUNS = 3


def footprint(contender: str, path: Path, feeds: Arrays) -> dict[str, float]:
    """The seconds include importing the runtime. The bytes include Python and NumPy."""
    with tempfile.NamedTemporaryFile(suffix=".npz") as file:
        np.savez(file.name, **feeds)
        command = [sys.executable, __file__, contender, path, file.name]
        return json.loads(subprocess.check_output(command).splitlines()[-1])


def peak_bytes() -> int:
    """getrusage would count the parent's peak too, which outlives exec."""
    return int(re.search(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())[1]) * 1024


def main(contender: str, path: str, feeds_file: str) -> None:
    feeds = dict(np.load(feeds_file))
    start = time.perf_counter()
    run = CONTENDERS[contender](Path(path), feeds, 1)
    run()
    seconds = time.perf_counter() - start
    for _ in range(_RUNS):
        run()
    print(json.dumps({"start_seconds": seconds, "peak_bytes": peak_bytes()}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
