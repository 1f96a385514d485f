"""LiteRT as a contender. As a program it is what tflite_instructions.py runs under QEMU."""

import os
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

Arrays = dict[str, np.ndarray]


def litert_peer(
    path: Path, feeds: Arrays, threads: int, kernels: str = "BUILTIN"
) -> tuple[Callable[[], object], Callable[[], Arrays]]:
    """What runs the model, and what fetches its results. BUILTIN has XNNPACK.

    This is its fastest form: a run neither copies inputs in nor results out.
    """
    resolver = OpResolverType[kernels]
    peer = Interpreter(str(path), num_threads=threads, experimental_op_resolver_type=resolver)
    peer.allocate_tensors()
    for port in peer.get_input_details():
        peer.set_tensor(port["index"], feeds[port["name"]])
    outputs = peer.get_output_details()
    return peer.invoke, lambda: {port["name"]: peer.get_tensor(port["index"]) for port in outputs}


if __name__ == "__main__":
    model, inputs = sys.argv[1:]
    run, _ = litert_peer(Path(model), dict(np.load(inputs)), threads=1)
    for _ in range(2):
        os.getppid()  # a system call that nothing else makes, to mark the log
        run()
        os.getppid()
