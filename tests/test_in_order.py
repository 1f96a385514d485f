"""The tiles for Cortex-A53 and A55, under QEMU on a machine that claims to have such cores."""

import os
import re

import numpy as np
import pytest
from builds import installed
from helpers import assert_same_bits, run_program
from onnx_models import model, node
from sysfs_trees import chip, core, write_tree

import lite

A53, A55, A76 = core("41:d03"), core("41:d05", revision=2), core("41:d0b")
FIRST_A55 = core("41:d05", revision=0)
CPUS = sorted(os.sched_getaffinity(0))
# The A55's tile inserts half a vector behind a product, and the A53's behind a load.
ORDERS = {
    "A55": r"(fmla|sdot|\.byte) .*\n.* (?:ins|mov) +v\d+\.d\[1\], x",
    "A53": r"ldr +d.*\n.* (?:ins|mov) +v\d+\.d\[1\], x.*\n.* fmla ",
}


def emulator(root, *cores):
    """The first of them is the first CPU that this process may use, and the last all the others."""
    kinds = [cores[0 if number == CPUS[0] else -1] for number in range(os.cpu_count())]
    write_tree(root, chip(*((1, kind) for kind in kinds)), midr_in_sysfs=True)
    return ["qemu-aarch64", "-cpu", "cortex-a76", "-L", root]


def export(folder, precision):
    """Its sums are long enough for several turns and blocks, and leave every kind of remainder."""
    rng, is_int8 = np.random.default_rng(0), precision == "int8"

    def values(*shape):
        return (
            rng.integers(-128, 128, shape, np.int8)
            if is_int8
            else rng.normal(size=shape).astype("f4")
        )

    x, weights = values(1, 47, 9, 11), {"w": values(69, 47, 3, 3)}
    conv = node("ConvInteger" if is_int8 else "Conv", "x w", pads=[1] * 4, strides=[2, 1])
    proto = model([conv], {"x": x}, "y", weights).SerializeToString()
    lite.load(proto, precision="fp32" if is_int8 else precision).save(folder / "m.lite")
    np.save(folder / "x.npy", x)


def run(folder, cores, compiler="gnu", cpu=CPUS[0]):
    """The result, and the orders of the tiles that ran."""
    flags = [f"--model={folder}/m.lite", f"--input={folder}/x.npy", f"--output_dir={folder}"]
    qemu = ["taskset", "-c", cpu, *emulator(folder, *cores), "-d", "in_asm", "-D", folder / "log"]
    ran = run_program(*qemu, installed("aarch64", compiler) / "bin/lite_run", *flags, LITE_ISA="")
    assert ran.status == 0, ran.err
    log = (folder / "log").read_text()
    orders = {name for name, pattern in ORDERS.items() if len(re.findall(pattern, log)) >= 8}
    return np.load(folder / "output_0.npy"), orders


@pytest.mark.parametrize("compiler", ["gnu", "zig"])
@pytest.mark.parametrize("precision", ["fp32", "fp16", "int8"])
def test_each_core_gets_its_order_and_the_same_bits(tmp_path, compiler, precision):
    export(tmp_path, precision)
    expected, orders = run(tmp_path, [A76], compiler)
    assert not orders
    as_a53 = {"A53"} if precision == "fp32" else set()
    for kind, wanted in [(A55, {"A55"}), (A53, as_a53), (FIRST_A55, as_a53)]:
        result, orders = run(tmp_path, [kind], compiler)
        assert orders == wanted
        assert_same_bits(result, expected)


@pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")
def test_a_thread_goes_by_its_own_core(tmp_path):
    export(tmp_path, "fp32")
    assert [run(tmp_path, [A55, A76], cpu=cpu)[1] for cpu in CPUS[:2]] == [{"A55"}, set()]


@pytest.mark.parametrize("kind", [A53, A55], ids=["A53", "A55"])
def test_against_the_twins(tmp_path, kind):
    """Guard pages also catch a load for a turn that does not come."""
    command = [*emulator(tmp_path, kind), installed("aarch64") / "bin/lite_test"]
    ran = run_program(*command, "--random_cases=400", LITE_ISA="")
    assert ran.status == 0 and "400 passed" in ran.out, ran.err
