"""Products per cycle on Cortex-A53 and A55, counted by issue_rules.py. Exits 1 on a miss.

QEMU runs one layer on a machine that claims to have such cores, and then on one that does not. The
counts are for the instructions that ran: the hottest loop, and all that the tiles do.
"""

import argparse
import itertools
import os
import sys
import tempfile
from pathlib import Path

from harness import verdict
from issue_rules import PRODUCT, issue_cycles
from neon_bounds import export
from neon_trace import assembly, built_with_symbols, run_traced

MIDRS = {"A53": 0x410FD034, "A55": 0x412FD050, "A76": 0x414FD0B1}
CASES = [("A55", "fp32", "f4"), ("A55", "sdot", "i1"), ("A55", "fp16", "f2"), ("A53", "fp32", "f4")]
IMAGE, WEIGHTS = (256, 10), (64, 256, 1, 1)
TARGET, PASSES = 0.85, 4


def claim_cores(root: Path, core: str) -> None:
    for number in range(os.cpu_count() or 1):
        folder = root / f"sys/devices/system/cpu/cpu{number}/regs/identification"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "midr_el1").write_text(f"{MIDRS[core]:#x}\n")


def executed(binary: Path, folder: Path, core: str) -> tuple[list[str], list[str]]:
    """The instructions of the hottest loop, and of all the tiles."""
    claim_cores(folder, core)
    flags = [f"--model={folder}/m.lite", f"--input={folder}/x.npy"]
    trace = run_traced(binary, flags, "-L", str(folder))[1].within("tiles_|multiply")
    loop, whole = (
        assembly(binary, x).splitlines()[1:] for x in (trace.inner_loop()[0], trace.path)
    )
    return loop, whole


def steady_pass(loop: list[str], core: str) -> tuple[list[int], int]:
    """When each instruction issues in a later pass of the loop, and how long that pass takes."""
    cycles = issue_cycles(loop * (PASSES + 1), core)
    *last, following = cycles[len(loop) * (PASSES - 1) : len(loop) * PASSES + 1]
    return [cycle - last[0] for cycle in last], following - last[0]


def products_in(lines: list[str]) -> int:
    return sum(bool(PRODUCT.match(line)) for line in lines)


def describe(loop: list[str], whole: list[str], core: str) -> tuple[float, str]:
    products, cycles = products_in(loop), steady_pass(loop, core)[1]
    overall = products_in(whole) / (issue_cycles(whole, core)[-1] + 1)
    share = products / cycles
    return (
        share,
        f"{products} in {cycles} cycles, {share:.0%}, or {overall:.0%} with starts and ends",
    )


def show_working(loop: list[str], core: str) -> None:
    timed = zip(steady_pass(loop, core)[0], loop, strict=True)
    for cycle, pair in itertools.groupby(timed, key=lambda each: each[0]):
        print(
            f"  {cycle:3}  " + "".join(f"{' '.join(line.split()):40}" for _, line in pair).rstrip()
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--toolchain", action="append", help="by default gnu and zig")
    parser.add_argument("--source", help="edited sources to build")
    parser.add_argument("--show_loop", action="store_true", help="print what issues in each cycle")
    arguments, met = parser.parse_args(), True
    for toolchain in arguments.toolchain or ("gnu", "zig"):
        binary = built_with_symbols(toolchain, arguments.source) / "bin/lite_run"
        for core, name, dtype in CASES:
            with tempfile.TemporaryDirectory() as folder:
                export(IMAGE, WEIGHTS, dtype, Path(folder))
                own, other = (executed(binary, Path(folder), each) for each in (core, "A76"))
            share, text = describe(*own, core)
            before = describe(*other, core)[1]
            text = f"{toolchain} {name} on {core}: {text}; other cores' tile {before}"
            if core == "A55":
                met &= verdict(f"{text}; target {TARGET:.0%}", share >= TARGET)
            else:
                print(text)
            if arguments.show_loop:
                show_working(own[0], core)
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
