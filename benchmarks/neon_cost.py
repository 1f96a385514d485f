"""What a kernel costs on AArch64, without hardware: counted instructions and modelled cycles.

Any other flags go to lite_test and choose the kernel and the shape. With none, it makes the table
in docs/performance.md and exits 1 if a target is missed. Needs qemu-user and LLVM's tools.
"""

import argparse
import collections
import itertools
import json
import math
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from lite.deploy.build import build, find_sources
from lite.deploy.toolchains import TARGETS, find_toolchain

CPUS = ("cortex-a53", "cortex-a55", "neoverse-n1")
ENTRY_POINTS = ("lite_copy_run", "lite_program_run")
ITERATIONS = 200
WITH_SYMBOLS = {"LITE_STRIP": "OFF", "CMAKE_C_FLAGS": ""}
# Instructions per element, by channels, side and precision.
LIMITS = {
    (32, 112, "fp32"): 1.25,
    (32, 112, "int8"): 0.55,
    (3, 224, "fp32"): 0.8,
    (3, 224, "int8"): 0.25,
}


def llvm_tool(name: str) -> str:
    versions = (shutil.which(f"{name}-{version}") for version in range(30, 16, -1))
    return (
        next(filter(None, versions), None) or shutil.which(name) or sys.exit(f"{name} is missing")
    )


@dataclass
class Trace:
    """One planned run, as QEMU's straight-line blocks in the order in which they ran."""

    blocks: list[int]
    lengths: dict[int, int]

    @classmethod
    def parse(cls, log: Iterable[str]) -> "Trace":
        blocks, lengths = [], {}
        listed, previous, caller = [], "", None
        for line in log:
            if line.startswith("0x"):
                listed.append(int(line.partition(":")[0], 16))
            elif line.startswith("Trace"):
                if listed:
                    lengths[listed[0]], listed = len(listed), []
                function = line.rpartition("]")[2].strip()
                if caller is None and function in ENTRY_POINTS:
                    caller = previous
                if function == caller:
                    break
                if caller is not None:
                    blocks.append(int(line.split("/")[1], 16))
                previous = function
        return cls(blocks, lengths)

    def addresses(self, block: int) -> range:
        return range(block, block + 4 * self.lengths[block], 4)

    @property
    def instructions(self) -> int:
        return sum(self.lengths[block] for block in self.blocks)

    def inner_loop(self) -> tuple[tuple[int, ...], int]:
        """The commonest way from the hottest block round to it again, and how often it ran."""
        runs = collections.Counter(self.blocks)
        hottest = max(runs, key=lambda block: runs[block] * self.lengths[block])
        # Blocks overlap, as a loop's first pass starts in the code before it, so go by address.
        path = [address for block in self.blocks for address in self.addresses(block)]
        visits = [i for i, address in enumerate(path) if address == hottest]
        ways = collections.Counter(tuple(path[a:b]) for a, b in itertools.pairwise(visits))
        return max(ways, key=ways.get, default=tuple(self.addresses(hottest))), len(visits)


def run_traced(binary: Path, flags: list[str]) -> tuple[dict, Trace]:
    with tempfile.NamedTemporaryFile("r") as log:
        qemu = ["qemu-aarch64", "-cpu", "cortex-a76", "-d", "in_asm,exec,nochain", "-D", log.name]
        once = ["--threads=1", "--warmup=0", "--repeats=1", "--check_result=false", "--json"]
        done = subprocess.run([*qemu, binary, *flags, *once], capture_output=True, text=True)
        if done.returncode:
            sys.exit(done.stderr)
        return json.loads(done.stdout)["results"][0], Trace.parse(log)


def assembly(binary: Path, addresses: tuple[int, ...]) -> str:
    span = [f"--start-address={min(addresses)}", f"--stop-address={max(addresses) + 4}"]
    command = [llvm_tool("llvm-objdump"), "-d", "--no-show-raw-insn", *span, binary]
    listing = re.findall(
        r"^ *([0-9a-f]+):\s+(.*)$", subprocess.check_output(command, text=True), re.M
    )
    text = {int(address, 16): re.sub(r"0x\w+ <.*>", "top", line) for address, line in listing}
    return "top:\n" + "\n".join(text[address] for address in addresses) + "\n"


def modelled_cycles(loop: str, cpu: str) -> float:
    command = [
        llvm_tool("llvm-mca"),
        "-mtriple=aarch64",
        f"-mcpu={cpu}",
        f"-iterations={ITERATIONS}",
    ]
    report = subprocess.run(command, input=loop, capture_output=True, text=True, check=True).stdout
    return int(re.search(r"Total Cycles:\s+(\d+)", report)[1]) / ITERATIONS


def print_cost(binary: Path, compiler: str, flags: list[str], show_loop: bool) -> float:
    result, trace = run_traced(binary, flags)
    elements = result["operations"] / 2  # or multiply-adds, for products
    addresses, passes = trace.inner_loop()
    loop = assembly(binary, addresses)
    cycles = (f"{modelled_cycles(loop, cpu) * passes / elements:.4f}" for cpu in CPUS)
    per_element = trace.instructions / elements
    print(
        "",
        result["name"],
        result["kernel"],
        compiler,
        f"{per_element:.3f}",
        *cycles,
        "",
        sep=" | ",
        flush=True,
    )
    if show_loop:
        print(loop)
    return per_element


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--toolchain", action="append", help="by default gnu and zig")
    parser.add_argument("--source", help="edited sources to build")
    parser.add_argument("--show_loop", action="store_true", help="print each inner loop")
    arguments, flags = parser.parse_known_args()
    if not flags:
        cases = [
            (
                [
                    f"--in_channel={c}",
                    f"--in_height={side}",
                    f"--in_width={side}",
                    f"--precision={precision}",
                    f"--flag_nchw={nchw}",
                ],
                limit,
            )
            for (c, side, precision), limit in LIMITS.items()
            for nchw in (True, False)
        ]
    elif any(
        flag.startswith(("--precision", "--element_bytes", "--kernel", "--op")) for flag in flags
    ):
        cases = [(flags, math.inf)]
    else:
        cases = [([*flags, f"--precision={precision}"], math.inf) for precision in ("fp32", "int8")]

    sources = find_sources(arguments.source)
    binaries = {
        name: build(find_toolchain(TARGETS["aarch64"], name), sources, WITH_SYMBOLS)
        for name in arguments.toolchain or ("gnu", "zig")
    }
    print("Per element: instructions counted under QEMU; inner-loop cycles modelled by llvm-mca.")
    print("", "case", "kernel", "toolchain", "instructions", *CPUS, "", sep=" | ")
    missed = sum(
        print_cost(folder / "bin/lite_test", name, case, arguments.show_loop) > limit
        for case, limit in cases
        for name, folder in binaries.items()
    )
    if not flags:
        print(f"{missed} of the instruction targets missed")
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
