"""AArch64 instructions of one run in fp16, beside those of lite's fp32 and ncnn's fp16.

They are counted as arm_instructions.py counts them. Exits 1 unless fp16 needs at most 0.6 of
fp32's, with an error within 1e-2.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from arm_instructions import (
    CPU,
    MODELS,
    Emulator,
    add_common_arguments,
    count_lite,
    count_ncnn,
    find_lite_run,
    print_steps,
)
from harness import verdict
from model_cases import INPUT_SHAPES, find_model, make_feeds, worst_error

import lite
from lite.verify.outputs import HALF_TOLERANCE

MOST_SHARE = 0.6


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=INPUT_SHAPES, default=MODELS)
    add_common_arguments(parser)
    arguments, met = parser.parse_args(), True
    lite_run = find_lite_run(arguments)
    print(f"Instructions of one run on one thread, counted under QEMU as a {CPU}.")
    with tempfile.TemporaryDirectory() as folder:
        emulator = Emulator(Path(folder))
        for name in arguments.models:
            feeds = make_feeds(path := find_model(name), INPUT_SHAPES[name])
            expected = lite.load(path).run(feeds)
            exact = count_lite(emulator, lite_run, path, feeds)[0]
            ours, steps, results = count_lite(emulator, lite_run, path, feeds, "fp16")
            error, share = worst_error(results, expected), ours / exact
            text = f"{name}: {ours:,} with error {error:.2g}, {share:.2f} of fp32's {exact:,}"
            if not arguments.alone:
                theirs, their_error = count_ncnn(emulator, path, feeds, expected, "fp16")
                text += f"; ncnn {theirs:,} with error {their_error:.2g}"
            met &= verdict(text, share <= MOST_SHARE and error <= HALF_TOLERANCE)
            print_steps(ours, steps, arguments.steps)
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
