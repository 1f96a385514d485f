"""Image preprocessing, call overhead, allocation and threads. Exits 1 if a target is missed."""

import sys

import cv2
import numpy as np
import torch
from harness import aligned_empty, aligned_random, describe_machine, race, verdict

import lite

ROUNDS = 101
TO_NHWC, TO_NCHW = (0, 2, 3, 1), (0, 3, 1, 2)


def image_preprocessing() -> bool:
    image = aligned_random((1080, 1920, 3), np.uint8)
    mean = (0.485, 0.456, 0.406)
    contenders = {
        "lite": lambda: lite.image_to_tensor(image, mean=mean, swap_rb=True),
        "OpenCV": lambda: cv2.dnn.blobFromImage(
            image, 1 / 255, mean=[255 * value for value in mean], swapRB=True
        ),
    }
    if not lite.compare(contenders["OpenCV"](), contenders["lite"]()).passed:
        sys.exit("image_to_tensor and blobFromImage disagree")
    times = race(contenders, ROUNDS)
    ratio = times["OpenCV"] / times["lite"]
    return verdict(
        f"image_to_tensor on 1080p RGB: {times['lite'] * 1e3:.2f} ms, "
        f"{ratio:.1f}x blobFromImage, target 3x",
        ratio >= 3,
    )


def call_overhead() -> bool:
    x = aligned_random((2, 3, 4, 5), np.float32)
    times = race(
        {"lite": lambda: lite.permute(x, TO_NHWC), "NumPy": lambda: x.transpose(TO_NHWC).copy()},
        ROUNDS,
    )
    extra = (times["lite"] - times["NumPy"]) * 1e6
    return verdict(f"2x3x4x5 permute: {extra:.2f} us more than NumPy, target 2", extra <= 2)


def with_allocation(shape: tuple[int, ...], axes: tuple[int, ...]) -> None:
    x = torch.from_numpy(aligned_random(shape, np.float32))
    contenders = {
        "lite": lambda: lite.permute(x, axes),
        "PyTorch": lambda: x.permute(axes).contiguous(),
    }
    if not torch.equal(contenders["lite"](), contenders["PyTorch"]()):
        sys.exit(f"lite is wrong on {shape} {axes}")
    times = race(contenders, 7)
    print(
        f"        fp32 {shape} by {axes}, allocation included: {times['lite'] * 1e3:.2f} ms, "
        f"{times['PyTorch'] / times['lite']:.1f}x PyTorch"
    )


def two_threads_over_one(size: int, channels: int, dtype: type) -> float:
    pixels = size // (channels * np.dtype(dtype).itemsize)
    x = aligned_random((1, channels, 1, pixels), dtype)
    out = aligned_empty((1, 1, pixels, channels), dtype)
    with lite.KernelContext(threads=1) as one, lite.KernelContext(threads=2) as two:
        times = race(
            {
                "one": lambda: lite.permute(x, TO_NHWC, out=out, ctx=one),
                "two": lambda: lite.permute(x, TO_NHWC, out=out, ctx=two),
            },
            ROUNDS,
        )
    return times["two"] / times["one"]


def thread_scaling() -> bool:
    print("        two threads' time over one's: fp32 with 32 channels, int8 with 3")
    worst = 0.0
    for size in (1024 << shift for shift in range(17)):
        ratios = two_threads_over_one(size, 32, np.float32), two_threads_over_one(size, 3, np.int8)
        print(f"        {size // 1024:6} KiB  {ratios[0]:.2f}  {ratios[1]:.2f}")
        worst = max(worst, *ratios)
    return verdict(f"two threads take at most {worst:.2f}x one's time, target 1.05x", worst <= 1.05)


def main() -> int:
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    print(describe_machine())
    met = [image_preprocessing(), call_overhead()]
    with_allocation((32, 64, 56, 56), TO_NHWC)
    with_allocation((32, 56, 56, 64), TO_NCHW)
    with_allocation((1, 1080, 1920, 3), TO_NCHW)
    with_allocation((4096, 4096), (1, 0))
    return int(not all([*met, thread_scaling()]))


if __name__ == "__main__":
    sys.exit(main())
