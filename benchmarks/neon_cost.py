"""What a kernel costs on AArch64, without hardware: counted instructions and modelled cycles.

Any other flags go to lite_test and choose the kernel and the shape. With none, it makes the table
in docs/performance.md and exits 1 if a target is missed. Needs qemu-user and LLVM's tools.
"""

import argparse
import json
import math
import sys
from pathlib import Path

from neon_trace import assembly, built_with_symbols, modelled_cycles, run_traced

CPUS = ("cortex-a53", "cortex-a55", "neoverse-n1")
ONCE = ["--threads=1", "--warmup=0", "--repeats=1", "--check_result=false", "--json"]
# Instructions per element, by channels, side and precision.
LIMITS = {
    (32, 112, "fp32"): 1.25,
    (32, 112, "int8"): 0.55,
    (3, 224, "fp32"): 0.8,
    (3, 224, "int8"): 0.25,
}


def print_cost(binary: Path, compiler: str, flags: list[str], show_loop: bool) -> float:
    printed, trace = run_traced(binary, [*flags, *ONCE])
    result = json.loads(printed)["results"][0]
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

    binaries = {
        name: built_with_symbols(name, arguments.source)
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
