"""AArch64 instructions of one run of TFLite models, beside LiteRT's with XNNPACK.

They are counted as arm_instructions.py counts them. Exits 1 unless lite needs fewer.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
from arm_instructions import (
    CPU,
    GETPPID,
    HERE,
    Emulator,
    add_common_arguments,
    arm64_python,
    count_lite,
    find_lite_run,
    print_steps,
)
from harness import verdict
from tflite_peer import Arrays
from tflite_suite import make_feeds, require_right, shared_models

import lite

MODELS = ["face_detection", "hand_landmark", "selfie_segmentation", "resnet8", "mnist_lstm"]
MODELS += ["vww_int8", "mobilenet_v2_int8", "mobilenet_v2_uint8", "movenet_int8", "deeplabv3_uint8"]
CALL_FROM_PYTHON = 20_000
"""More than LiteRT's `invoke` takes before and after the model."""


def count_litert(emulator: Emulator, path: Path, feeds: Arrays) -> int:
    np.savez(file := emulator.folder / "feeds.npz", **feeds)
    command = [*arm64_python("ai-edge-litert"), HERE / "tflite_peer.py", path, file]
    marks, _ = emulator.marks(command, GETPPID)
    return marks[-1] - marks[-2] - CALL_FROM_PYTHON


def main() -> int:
    parser, files = argparse.ArgumentParser(description=__doc__), shared_models()
    parser.add_argument("--models", nargs="+", choices=files, default=MODELS)
    add_common_arguments(parser)
    arguments, met = parser.parse_args(), True
    lite_run = find_lite_run(arguments)
    print(f"Instructions of one run on one thread, counted under QEMU as a {CPU}.")
    with tempfile.TemporaryDirectory() as folder:
        emulator = Emulator(Path(folder))
        for name in arguments.models:
            feeds = make_feeds(lite.load(path := files[name]))
            ours, steps, results = count_lite(emulator, lite_run, path, feeds)
            require_right(results, path, feeds)
            if arguments.alone:
                print(f"{name}: {ours:,}")
            else:
                theirs = count_litert(emulator, path, feeds)
                text = f"{name}: {ours:,}, {ours / theirs:.2f}x LiteRT's {theirs:,}"
                met &= verdict(f"{text}, target under 1x", ours < theirs)
            print_steps(ours, steps, arguments.steps)
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
