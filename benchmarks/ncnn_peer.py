"""What half_instructions.py runs under QEMU: ncnn in fp16 on FOLDER's m.ncnn.* and x.npy."""

import os
import sys
from pathlib import Path

import ncnn
import numpy as np

if __name__ == "__main__":
    folder, net = Path(sys.argv[1]), ncnn.Net()
    net.opt.num_threads, net.opt.use_vulkan_compute = 1, False
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = True
    net.load_param(str(folder / "m.ncnn.param"))
    net.load_model(str(folder / "m.ncnn.bin"))
    x, names = ncnn.Mat(np.load(folder / "x.npy")[0]).clone(), sorted(net.output_names())
    names.sort(key=len)  # out0, out1 and so on, as the model has them
    for _ in range(2):
        os.getppid()  # a system call that nothing else makes, to mark the log
        extractor = net.create_extractor()
        extractor.input("in0", x)
        outputs = [extractor.extract(name)[1] for name in names]
        os.getppid()
    np.savez(folder / "results.npz", *map(np.array, outputs))
