"""Follows an AArch64 run under QEMU, and gives its loops to llvm-mca."""

import collections
import itertools
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from lite.deploy.build import build, find_sources
from lite.deploy.toolchains import TARGETS, find_toolchain

ENTRY_POINTS = ("lite_copy_run", "lite_program_run")
ITERATIONS = 200


def built_with_symbols(toolchain: str, source: str | None) -> Path:
    options = {"LITE_STRIP": "OFF", "CMAKE_C_FLAGS": ""}
    return build(find_toolchain(TARGETS["aarch64"], toolchain), find_sources(source), options)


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
    functions: dict[int, str]

    @classmethod
    def parse(cls, log: Iterable[str]) -> "Trace":
        """Of several calls of an entry point, it keeps the longest."""
        calls, lengths, functions = [[]], {}, {}
        listed, previous, caller = [], "", None
        for line in log:
            if line.startswith("0x"):
                listed.append(int(line.partition(":")[0], 16))
            elif line.startswith("Trace"):
                function = line.rpartition("]")[2].strip()
                if listed:
                    lengths[listed[0]], functions[listed[0]], listed = len(listed), function, []
                if caller is None and function in ENTRY_POINTS:
                    caller = previous
                    calls.append([])
                if function == caller:
                    caller = None
                if caller is not None:
                    calls[-1].append(int(line.split("/")[1], 16))
                previous = function
        return cls(max(calls, key=len), lengths, functions)

    def within(self, pattern: str) -> "Trace":
        """The part in the functions whose names match."""
        kept = {block for block, name in self.functions.items() if re.match(pattern, name)}
        return replace(self, blocks=[block for block in self.blocks if block in kept])

    def addresses(self, block: int) -> range:
        return range(block, block + 4 * self.lengths[block], 4)

    @property
    def path(self) -> tuple[int, ...]:
        return tuple(address for block in self.blocks for address in self.addresses(block))

    @property
    def instructions(self) -> int:
        return sum(self.lengths[block] for block in self.blocks)

    def inner_loop(self) -> tuple[tuple[int, ...], int]:
        """The commonest way from the hottest block round to it again, and how often it ran."""
        runs = collections.Counter(self.blocks)
        hottest = max(runs, key=lambda block: runs[block] * self.lengths[block])
        # Blocks overlap, as a loop's first pass starts in the code before it, so go by address.
        path = self.path
        visits = [i for i, address in enumerate(path) if address == hottest]
        ways = collections.Counter(path[a:b] for a, b in itertools.pairwise(visits))
        return max(ways, key=ways.get, default=tuple(self.addresses(hottest))), len(visits)


def run_traced(binary: Path, flags: list[str], *qemu_flags: str) -> tuple[str, Trace]:
    with tempfile.NamedTemporaryFile("r") as log:
        qemu = ["qemu-aarch64", "-cpu", "cortex-a76", "-d", "in_asm,exec,nochain", "-D", log.name]
        qemu += qemu_flags
        done = subprocess.run([*qemu, binary, *flags], capture_output=True, text=True)
        if done.returncode:
            sys.exit(done.stderr)
        return done.stdout, Trace.parse(log)


def assembly(binary: Path, addresses: tuple[int, ...]) -> str:
    span = [f"--start-address={min(addresses)}", f"--stop-address={max(addresses) + 4}"]
    command = [
        llvm_tool("llvm-objdump"),
        "-d",
        "--no-show-raw-insn",
        "--mattr=+dotprod,+fullfp16",
        *span,
        binary,
    ]
    listing = re.findall(
        r"^ *([0-9a-f]+):\s+(.*)$", subprocess.check_output(command, text=True), re.M
    )
    text = {int(address, 16): re.sub(r"0x\w+ <.*>", "top", line) for address, line in listing}
    return "top:\n" + "\n".join(text[address] for address in addresses) + "\n"


def _mca_figure(loop: str, cpu: str, label: str) -> float:
    target = ["-mtriple=aarch64", f"-mcpu={cpu}", "-mattr=+dotprod,+fullfp16"]
    command = [llvm_tool("llvm-mca"), *target, f"-iterations={ITERATIONS}"]
    report = subprocess.run(command, input=loop, capture_output=True, text=True, check=True).stdout
    return float(re.search(rf"{label}:\s+([\d.]+)", report)[1])


def modelled_cycles(loop: str, cpu: str) -> float:
    return _mca_figure(loop, cpu, "Total Cycles") / ITERATIONS


def least_cycles(loop: str, cpu: str, pattern: str) -> float:
    """What the instructions that match would take by themselves, if none waited for another."""
    kept = "\n".join(line for line in loop.splitlines() if re.match(pattern, line))
    return _mca_figure(kept, cpu, "Block RThroughput") if kept else 0
