"""What arm_instructions.py runs under QEMU: ncnn on PARAM PRECISION FEED.npy RESULTS.npz."""

import os
import sys
from pathlib import Path

import ncnn
import numpy as np

if __name__ == "__main__":
    param, precision, feed, results = sys.argv[1:]
    net, halves = ncnn.Net(), precision == "fp16"
    net.opt.num_threads, net.opt.use_vulkan_compute, net.opt.use_bf16_storage = 1, False, False
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = halves
    if net.load_param(param) or net.load_model(str(Path(param).with_suffix(".bin"))):
        sys.exit("the model has layers that ncnn lacks")
    arrays = np.load(feed)[0], np.zeros(1, np.float32)  # a Mat does not keep its array alive
    x, tiny = (ncnn.Mat(each).clone() for each in arrays)
    names = sorted(net.output_names())
    names.sort(key=len)  # out0, out1 and so on, as the model has them
    # The last pass computes nothing, and so shows what the calls from Python cost.
    for given, wanted in [(x, names), (x, names), (tiny, ["in0"] * len(names))]:
        os.getppid()  # a system call that nothing else makes, to mark the log
        extractor = net.create_extractor()
        extractor.input("in0", given)
        outputs = [extractor.extract(name)[1] for name in wanted]
        os.getppid()
        if given is x:
            np.savez(results, *map(np.array, outputs))
