"""The large cases of `lite bench --suite=full` beside NumPy and PyTorch, on one thread.

Exits 1 if a target is missed. Peers write into existing memory where they can.
"""

import argparse
import ctypes
import itertools
import os
import re
import sys
import warnings
from statistics import geometric_mean

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import torch
from harness import Call, describe_machine, load_yardsticks, race, verdict
from torch.nn import functional

import lite
from lite.bench.operator_cases import OperatorCase, large_cases
from lite.bench.operators import Bench, count_operations
from lite.core.executor import run_empty_loops

PEAK_ROUNDS = 200_000
LOOPS = 1000


def fold_by_slices(columns: object, out: object, kernel: int, dilation: int) -> object:
    """col2im or col2vol as one slice addition per tap, for an array or a tensor."""
    rank, count = out.ndim - 2, out.shape[-1] - (kernel - 1) * dilation
    patches = columns.reshape(*out.shape[:2], *[kernel] * rank, *[count] * rank)
    out[...] = 0
    for tap in itertools.product(range(kernel), repeat=rank):
        places = (slice(i * dilation, i * dilation + count) for i in tap)
        out[(..., *places)] += patches[(slice(None), slice(None), *tap)]
    return out


def torch_conv(
    x: torch.Tensor, weight: torch.Tensor, *bias: torch.Tensor, layout: str, **options: object
) -> Call:
    if layout == "NCHW":
        return lambda: functional.conv2d(x, weight, *bias, **options)
    planes, weight = x.permute(0, 3, 1, 2), weight.contiguous(memory_format=torch.channels_last)
    return lambda: functional.conv2d(planes, weight, *bias, **options).permute(0, 2, 3, 1)


def peers(case: OperatorCase, arguments: list, out: np.ndarray) -> dict[str, Call]:
    """Each call returns its result."""
    name, keywords = case.operator.name, case.keywords
    if name == "bias_add" and keywords["layout"] == "NCHW":
        arguments = [arguments[0], arguments[1][:, None, None]]
    arrays = arguments[0] if name == "concat" else arguments
    tensors = [torch.from_numpy(x) if isinstance(x, np.ndarray) else x for x in arrays]
    target = torch.from_numpy(out)
    if name in ("bias_add", "multiply", "tanh", "matmul"):
        name = name.removeprefix("bias_")
        return {
            "NumPy": lambda: getattr(np, name)(*arrays, out=out),
            "PyTorch": lambda: getattr(torch, name)(*tensors, out=target),
        }
    if name == "conv2d":
        return {"PyTorch": torch_conv(*tensors, **keywords)}
    if name in ("col2im", "col2vol"):
        native = (
            {"PyTorch fold": lambda: functional.fold(*tensors, **keywords)}
            if name == "col2im"
            else {}
        )
        return native | {
            "NumPy": lambda: fold_by_slices(arrays[0], out, arrays[2], **keywords),
            "PyTorch": lambda: fold_by_slices(tensors[0], target, arrays[2], **keywords),
        }
    calls = {
        "relu_grad": (
            lambda: np.multiply(arrays[0] > 0, arrays[1], out=out),
            lambda: torch.ops.aten.threshold_backward(tensors[1], tensors[0], 0, grad_input=target),
        ),
        "concat": (
            lambda: np.concatenate(arrays, **keywords, out=out),
            lambda: torch.cat(tensors, keywords["axis"], out=target),
        ),
        "multiply_add": (
            lambda: np.add(np.multiply(out, arrays[1], out=out), arrays[2], out=out),
            lambda: torch.add(torch.tensor(arrays[2]), target, alpha=arrays[1], out=target),
        ),
        "sum": (lambda: arrays[0].sum(), lambda: tensors[0].sum()),
    }
    return dict(zip(("NumPy", "PyTorch"), calls[name], strict=True))


def checked_contenders(case: OperatorCase, bench: Bench) -> dict[str, Call]:
    out = bench.outputs[0]
    before = out.copy() if case.in_place else 0
    bench.run()
    sample = (slice(None, None, max(len(out) // 4096, 1)), ...) if out.ndim else ...
    ours = out[sample][:2].copy() if out.nbytes > 1 << 30 else out[sample].copy()
    contenders = peers(case, bench.arguments, out)
    for name, call in contenders.items():
        out[...] = before
        theirs = np.asarray(call())[sample]
        if not lite.compare(theirs[: len(ours)] if ours.ndim else theirs, ours).passed:
            sys.exit(f"lite and {name} disagree on {case.label}")
    return {"lite": bench.run, **contenders}


def time_pool(yardsticks: ctypes.CDLL) -> None:
    """One after the other, as each keeps its idle threads spinning."""
    with lite.KernelContext(threads=2) as context:
        ours = race({"": lambda: run_empty_loops(context, LOOPS)}, 31)[""]
    theirs = race({"": lambda: yardsticks.run_empty_loops(LOOPS, 2)}, 31)[""]
    print(
        f"one parallel loop on two threads: {ours / LOOPS * 1e6:.2f} us; "
        f"OpenMP {theirs / LOOPS * 1e6:.2f} us"
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=11)
    parser.add_argument("--match", default="", help="a regular expression for the cases to run")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    warnings.filterwarnings("ignore", "Using padding=.same.")
    yardsticks = load_yardsticks()

    def peak() -> float:
        return yardsticks.multiply_add(PEAK_ROUNDS, 0.5, ctypes.c_float())

    print(describe_machine())
    print(f"{'case':76}{'lite ms':>9}{'x peer':>8}  share of")
    speedups, of_memcpy, of_peak, every_speedup = [], [], [], []
    for case in (case for case in large_cases() if re.search(arguments.match, case.label)):
        bench = Bench(case, seed=0)
        steps = bench.compiled.program.plan.steps
        computes = any(step.kind in ("matmul", "conv") for step in steps)
        contenders = checked_contenders(case, bench)
        halves = np.ones((2, 0 if computes else bench.bytes_moved // 2), np.uint8)
        yardstick = peak if computes else lambda halves=halves: np.copyto(*halves)
        rounds = 3 if bench.bytes_moved > 1 << 30 else arguments.rounds
        times = race(contenders | {"yardstick": yardstick}, rounds)
        ours, share = times.pop("lite"), times.pop("yardstick")
        share *= (count_operations(steps) / peak() if computes else 1) / ours
        best = min(times, key=times.get)
        every_speedup.append(speedup := times[best] / ours)
        (of_peak if computes else of_memcpy).append(share)
        speedups += [] if computes else [speedup]
        print(
            f"{case.label:76}{ours * 1e3:9.3f}{speedup:8.2f}  "
            f"{'peak  ' if computes else 'memcpy'} {share:.2f}  {best}",
            flush=True,
        )

    time_pool(yardsticks)
    met = verdict(
        f"worst case {min(every_speedup):.2f}x the faster peer, target 0.9x",
        min(every_speedup) >= 0.9,
    )
    if speedups:
        mean, share = geometric_mean(speedups), geometric_mean(of_memcpy)
        met &= verdict(
            f"memory-bound: {mean:.2f}x the faster peer, {share:.2f} of memcpy; target 1.5x or 0.8",
            mean >= 1.5 or share >= 0.8,
        )
    if of_peak:
        reached = sum(share >= 0.8 for share in of_peak)
        met &= verdict(
            f"products: {geometric_mean(of_peak):.2f} of the FMA peak, worst {min(of_peak):.2f}; "
            f"{reached} of {len(of_peak)} at the target 0.8",
            reached == len(of_peak),
        )
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
