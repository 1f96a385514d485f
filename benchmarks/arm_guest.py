"""What arm_instructions.py runs under QEMU: ONNX Runtime on MODEL FEEDS.npz RESULTS.npz."""

import os
import sys
from pathlib import Path

import numpy as np
from model_peers import onnxruntime_peer

if __name__ == "__main__":
    model, feeds, results = sys.argv[1:]
    run = onnxruntime_peer(Path(model), dict(np.load(feeds)), threads=1)
    for _ in range(3):  # its memory plan is made in the first run and allocated in the second
        os.getppid()  # a system call that nothing else makes, to mark the log
        outputs = run()
        os.getppid()
    np.savez(results, **outputs)
