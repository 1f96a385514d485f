"""Counts the cycles of AArch64 code on Cortex-A53 and A55, by their rules of issue.

llvm-mca lets two 128-bit products through in one cycle, which these cores do not. The rules below
are those that ncnn's developer guide and ONNX Runtime's kernels give, with round latencies. Every
load hits L1 and every branch is predicted.

1. Instructions issue in order, two a cycle at most, once their operands are ready. Results take
   4 cycles from the vector unit, 3 from a load or an insert, and 1 from the integer unit.
2. Arithmetic on 128 bits must be the first of its cycle, and no more of it can follow there.
3. A cycle has one load, store or prefetch. A load takes a cycle for each 64 bits, a store for each
   128, and one that is wider than 64 bits issues alone.
4. Nothing issues behind a branch in its cycle.
5. On the A53, a vector's load or insert issues neither beside arithmetic on vectors nor four cycles
   after it.
"""

import functools
import re
from collections.abc import Iterable
from typing import NamedTuple

PRODUCT = re.compile(r"(fmla|sdot)\s")
_REGISTER = re.compile(r"\b([vqdshbxw])(\d+)\b")
_BYTES = {"q": 16, "v": 16, "d": 8, "x": 8, "s": 4, "w": 4, "h": 2, "b": 1}
_BRANCH = re.compile(r"(b|bl|br|blr|ret|b\.\w+|[ct]bn?z)$")
_COMPARISONS = {"cmp", "cmn", "tst", "ccmp", "fcmp"}
_ACCUMULATING = {"fmla", "fmls", "sdot", "bsl", "bit", "bif", "movk"}
_VECTOR_LATENCY, _LOAD_LATENCY = 4, 3


class Instruction(NamedTuple):
    reads: tuple[str, ...]
    latencies: tuple[tuple[str, int], ...]
    """Of the registers that it writes."""
    unit: str
    """One of vector, memory, branch and other."""
    fills_vector: bool
    """As a load or an insert."""
    cycles_alone: int


@functools.cache
def decoded(line: str) -> Instruction:
    name, _, operands = line.partition("//")[0].replace("\t", " ").partition(" ")
    found = _REGISTER.findall(operands)
    registers = [f"{'x' if kind in 'xw' else 'v'}{number}" for kind, number in found]
    has_lane = bool(re.match(r"{? ?v\d+\.[bhsd]( })?\[", operands))
    if name.startswith(("ld", "st", "prf")):
        data, _, address = operands.rpartition(", [")
        count = len(_REGISTER.findall(data))
        size = 8 if has_lane or name == "ld1r" else sum(_BYTES[kind] for kind, _ in found[:count])
        loaded = registers[:count] if name.startswith("ld") else []
        cycles = size // (8 if loaded else 16) if size > 8 else 0
        latencies = [(register, _LOAD_LATENCY + max(cycles - 1, 0)) for register in loaded]
        if "], " in address or address.endswith("!"):
            latencies += [(base, 1) for base in registers[count : count + 1]]
        reads = registers if has_lane else registers[len(loaded) :]
        fills_vector = any(register[0] == "v" for register in loaded)
        return Instruction(tuple(reads), tuple(latencies), "memory", fills_vector, cycles)
    if _BRANCH.match(name) or name in _COMPARISONS or not registers:
        return Instruction(
            tuple(registers), (), "branch" if _BRANCH.match(name) else "other", False, 0
        )
    reads = registers if has_lane or name in _ACCUMULATING else registers[1:]
    if registers[0][0] == "x":
        return Instruction(tuple(reads), ((registers[0], 1),), "other", False, 0)
    unit, latency = ("other", _LOAD_LATENCY) if has_lane else ("vector", _VECTOR_LATENCY)
    return Instruction(tuple(reads), ((registers[0], latency),), unit, has_lane, 0)


def issue_cycles(lines: Iterable[str], core: str) -> list[int]:
    """The cycle in which each instruction issues. `core` is A53 or A55."""
    cycles: list[int] = []
    ready: dict[str, int] = {}
    arithmetic: set[int] = set()
    now, next_free, first = -1, 0, None  # `first` is alone in the cycle `now`, and may be joined
    for this in map(decoded, lines):
        may_join = (
            first is not None
            and not this.cycles_alone
            and this.unit != "vector"
            and not this.unit == first.unit == "memory"
        )
        cycle = max([now if may_join else next_free, *(ready.get(x, 0) for x in this.reads)])
        while core == "A53" and this.fills_vector and {cycle, cycle - 4} & arithmetic:
            cycle += 1
        if this.unit == "vector":
            arithmetic.add(cycle)
        first = this if cycle > now and not this.cycles_alone and this.unit != "branch" else None
        now, next_free = cycle, cycle + max(this.cycles_alone, 1)
        ready.update((register, cycle + latency) for register, latency in this.latencies)
        cycles.append(cycle)
    return cycles
