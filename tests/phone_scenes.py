"""What happens to contexts on a phone. Each scene runs in a process that has fake_phone.c."""

import ctypes
import os
import warnings
from pathlib import Path

import numpy as np
from sysfs_trees import chip, core, write_tree

import lite
from lite import KernelContext, PowerMode
from lite.core.context import shared_loops, tune
from lite.core.native import lib

EVERY_CORE = set(range(8))
PHONE = ctypes.CDLL(None)
LARGE = np.arange(16 * 128 * 130, dtype=np.float32).reshape(1, 16, 128, 130)


def caches(l1, l2):
    first = {"level": 1, "type": "Data", "size": l1, "ways_of_associativity": 4}
    return [first | {"coherency_line_size": 128}, {"level": 2, "type": "Unified", "size": l2}]


def set_cores(online, cpuset=EVERY_CORE):
    """Four little cores and four big ones. Those that are offline tell nothing about themselves."""
    little = core("41:d05", capacity=400, caches=caches("32K", "128K"))
    big = core("41:d0b", capacity=1024, caches=caches("64K", "512K"))
    device = chip((4, little), (4, big), online=",".join(map(str, sorted(online))))
    device["cpus"] = [cpu for cpu in device["cpus"] if cpu["id"] in online]
    write_tree(Path(os.environ["PHONE"]), device)
    PHONE.phone_set_usable(ctypes.c_uint64(sum(1 << cpu for cpu in {*online} & {*cpuset})))


def thread_ids():
    return {int(path.name) for path in Path("/proc/self/task").iterdir()}


def run(ctx):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert np.array_equal(lite.nchw_to_nhwc(LARGE, ctx=ctx), LARGE.transpose(0, 2, 3, 1))
    return [str(warning.message) for warning in caught]


def cores_that_were_offline_are_taken_up():
    set_cores(range(2))
    high, unbound = KernelContext(PowerMode.HIGH, 3), KernelContext(threads=0)
    assert (high.cores, unbound.threads) == ((1, 0), 2)
    for online, cores in [(range(5), (4,)), (range(8), (7, 6, 5)), (range(6), (5, 4))]:
        set_cores(online)
        assert run(high) == run(unbound) == []
        assert (high.cores, high.threads) == (cores, len(cores))
        assert os.sched_getaffinity(0) == set(online)
    assert unbound.threads == 8


def a_loaded_file_uses_the_cores_that_come_later():
    from exported_models import classifier  # the other scenes do without ONNX
    from onnx_models import loaded

    set_cores(range(1))
    ctx = tune(KernelContext(PowerMode.FULL, 0), parallel_floor=0)
    source, path = loaded(classifier()), Path(os.environ["PHONE"]) / "m.lite"
    x = np.ones((1, 3, 16, 16), np.float32)
    source.save(path, {"x": x.shape})
    net = lite.load(path, ctx=ctx)
    before = net.run(x)
    set_cores(range(8))
    np.testing.assert_equal(net.run(x), before)
    assert ctx.threads == 8 and shared_loops(ctx)


def a_worker_that_was_reset_is_bound_again():
    set_cores(range(8))
    others = thread_ids()
    ctx = KernelContext(PowerMode.HIGH, 2)
    (worker,) = thread_ids() - others
    PHONE.phone_reset(worker)
    assert ctx.cores == (7,)
    assert run(ctx) == []
    assert (ctx.cores, os.sched_getaffinity(worker)) == ((7, 6), {6})


def a_listed_core_is_missed_once_and_taken_back():
    set_cores(range(8))
    ctx = KernelContext(cores=[0, 7])
    set_cores(range(7))
    assert "core 7" in run(ctx)[0]
    assert (run(ctx), ctx.cores) == ([], (0,))
    set_cores(range(8))
    assert (run(ctx), ctx.cores) == ([], (0, 7))


def the_caller_widens_with_its_cpuset():
    set_cores(range(8), cpuset=range(4))
    ctx = KernelContext(PowerMode.HIGH, 2)
    assert (run(ctx), ctx.cores) == ([], (3, 2))
    set_cores(range(8))
    assert os.sched_getaffinity(0) == EVERY_CORE
    assert (run(ctx), ctx.cores) == ([], (7, 6))


def a_pinned_caller_stays_pinned():
    set_cores(range(8), cpuset=range(4))
    os.sched_setaffinity(0, {1, 2})
    ctx = KernelContext(PowerMode.HIGH, 0)
    set_cores(range(8))
    assert (run(ctx), ctx.cores, os.sched_getaffinity(0)) == ([], (2, 1), {1, 2})


def caches_are_those_of_the_cores_in_use():
    set_cores(range(8))
    for mode, expected in [("HIGH", (64, 512)), ("FULL", (32, 128)), ("NO_BIND", (32, 128))]:
        ctx = KernelContext(mode, 0)
        found = lib.lite_context_caches(ctx._handle)
        assert (found.l1_bytes >> 10, found.l2_bytes >> 10) == expected
        assert (found.line_bytes, found.l1_ways) == (128, 4)


SCENES = [
    cores_that_were_offline_are_taken_up,
    a_loaded_file_uses_the_cores_that_come_later,
    a_worker_that_was_reset_is_bound_again,
    a_listed_core_is_missed_once_and_taken_back,
    the_caller_widens_with_its_cpuset,
    a_pinned_caller_stays_pinned,
    caches_are_those_of_the_cores_in_use,
]
