import gc
import os
import pickle
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from helpers import assert_same_bits, run_python
from phone_scenes import LARGE, SCENES, thread_ids

import lite
from lite import KernelContext, PowerMode
from lite.core.context import shared_loops


def run_large(ctx):
    assert_same_bits(lite.nchw_to_nhwc(LARGE, ctx=ctx), LARGE.transpose(0, 2, 3, 1))


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_defaults_and_numbers():
    ctx = KernelContext()
    assert (ctx.power_mode, ctx.threads, ctx.cores) == (PowerMode.NO_BIND, 1, ())
    names = ["HIGH", "LOW", "FULL", "NO_BIND", "RAND_HIGH", "RAND_LOW"]
    assert [PowerMode(number).name for number in range(6)] == names


def test_no_bind_grants_what_is_asked(allowed_cpus):
    before = thread_ids()
    with KernelContext(threads=256) as ctx:
        workers = thread_ids() - before
        assert (ctx.threads, len(workers)) == (256, 255)
        run_large(ctx)
        ctx.set_run_mode(PowerMode.NO_BIND, 0)
        assert ctx.threads == len(lite.device_info().modes["NO_BIND"]) <= len(allowed_cpus)
    eventually(lambda: not thread_ids() - before)


def test_dropping_a_context_stops_its_threads(allowed_cpus):
    before = thread_ids()
    KernelContext(threads=4)
    gc.collect()
    eventually(lambda: not thread_ids() - before)


@pytest.mark.parametrize("mode", [mode for mode in PowerMode if mode != PowerMode.NO_BIND])
def test_binding_modes(allowed_cpus, mode):
    before = thread_ids()
    with KernelContext(mode, 0) as ctx:
        run_large(ctx)
        assert ctx.cores == lite.device_info().modes[mode.name]
        assert ctx.threads == len(ctx.cores)
        masks = [os.sched_getaffinity(worker) for worker in thread_ids() - before]
        assert sorted(map(sorted, masks)) == [[core] for core in sorted(ctx.cores[1:])]
        assert os.sched_getaffinity(0) == allowed_cpus

        ctx.set_run_mode("no_bind", 2)
        assert ctx.cores == ()
        eventually(lambda: len(thread_ids() - before) == 1)
        assert [os.sched_getaffinity(worker) for worker in thread_ids() - before] == [allowed_cpus]


def test_rand_window_advances(allowed_cpus):
    tier = next(tier.cores for tier in lite.device_info().tiers if len(tier.cores) > 1)
    os.sched_setaffinity(0, tier[:2])
    ctx, seen = KernelContext(PowerMode.RAND_LOW), []
    for _ in range(21):
        seen += ctx.cores
        lite.nchw_to_nhwc(LARGE, ctx=ctx)
    assert seen == [tier[0]] * 10 + [tier[1]] * 10 + [tier[0]]


def test_explicit_cores(allowed_cpus):
    cores = sorted(allowed_cpus)[1::-1]
    ctx = KernelContext(cores=cores)
    run_large(ctx)
    assert (ctx.cores, ctx.threads) == (tuple(cores), 2)
    with pytest.raises(ValueError, match="listed twice"):
        KernelContext(cores=cores[:1] * 2)


def test_a_mode_follows_the_allowed_cpus(allowed_cpus):
    os.sched_setaffinity(0, {min(allowed_cpus)})
    ctx = KernelContext(PowerMode.FULL, 2)
    assert ctx.cores == (min(allowed_cpus),)
    os.sched_setaffinity(0, allowed_cpus)
    run_large(ctx)
    assert (ctx.threads, len(ctx.cores), shared_loops(ctx)) == (2, 2, 1)


def test_no_thread_leaves_the_allowed_cpus(allowed_cpus):
    first, second = sorted(allowed_cpus)[:2]
    before = thread_ids()
    ctx = KernelContext(cores=[first, second])
    os.sched_setaffinity(0, {first})
    assert KernelContext(PowerMode.FULL, 0).cores == (first,)
    with pytest.raises(ValueError, match=f"core {second} is absent, offline or not allowed"):
        KernelContext(cores=[second])
    with pytest.warns(RuntimeWarning, match=f"cannot bind a thread to core {second}"):
        run_large(ctx)
    run_large(ctx)  # reported once
    assert ctx.cores == (first,)
    assert [os.sched_getaffinity(worker) for worker in thread_ids() - before] == [{first}]


def preloadable(name, tmp_path_factory):
    library = tmp_path_factory.mktemp(name) / f"{name}.so"
    source = Path(__file__).parent / "data" / f"{name}.c"
    compiler = os.environ.get("CC", "cc")
    subprocess.run(
        [compiler, "-shared", "-fPIC", "-Wall", "-Werror", source, "-o", library], check=True
    )
    return str(library)


@pytest.fixture(scope="module")
def phone(tmp_path_factory):
    return preloadable("fake_phone", tmp_path_factory)


@pytest.mark.native_only
@pytest.mark.parametrize("scene", [scene.__name__ for scene in SCENES])
def test_on_a_phone(allowed_cpus, phone, tmp_path, scene):
    code = f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r})\n"
    code += f"import phone_scenes; phone_scenes.{scene}(); print('done')"
    assert run_python(code, LD_PRELOAD=phone, PHONE=str(tmp_path)).strip() == "done"


@pytest.fixture(scope="module")
def spy(tmp_path_factory):
    library = preloadable("affinity_spy", tmp_path_factory)

    def calls(setup, action, **environment):
        code = f"import lite, numpy\nx = numpy.zeros((1, 8, 256, 256), 'f4')\n{setup}\n"
        code += f"print('action', flush=True)\n{action}"
        return run_python(code, LD_PRELOAD=library, **environment).partition("action\n")[2]

    return calls


def test_no_bind_makes_no_affinity_call(allowed_cpus, spy):
    assert (
        spy("", "lite.nchw_to_nhwc(x, ctx=lite.KernelContext(threads=3)); lite.nchw_to_nhwc(x)")
        == ""
    )


def test_the_caller_is_bound_for_large_jobs_only(allowed_cpus, spy):
    action = "lite.nchw_to_nhwc(x[..., :2], ctx=ctx); lite.nchw_to_nhwc(x, ctx=ctx)"
    calls = spy("ctx = lite.KernelContext(0, 1)", action).split()
    assert calls.count("set:caller:1") == 1 and calls[-2] == "set:caller:1"


def with_model(name):
    """Code that loads one of OPEN_MODELS for the last of two cores."""
    return f"""
import os, sys
sys.path.insert(0, {str(Path(__file__).parent)!r})
from exported_models import OPEN_MODELS
*_, other, wanted = sorted(allowed := os.sched_getaffinity(0))
ctx = lite.KernelContext(cores=[wanted])
net = lite.load(OPEN_MODELS[{name!r}].proto.SerializeToString(), ctx=ctx)
"""


@pytest.mark.native_only
def test_even_a_small_model_moves_to_its_core(allowed_cpus, spy):
    """The system may move the caller there first, so it has several tries."""
    action = """
for _ in range(20):
    os.sched_setaffinity(0, {other})
    os.sched_setaffinity(0, allowed)
    net.run(numpy.ones((2, 3), 'f4'))
"""
    assert spy(with_model("branching"), action).split().count("set:caller:1") > 20


@pytest.mark.native_only
def test_a_run_binds_once_however_often_it_loops(allowed_cpus, spy):
    setup = (
        with_model("looping")
        + """
from lite.core.context import tune
tune(ctx, parallel_floor=0)
for _ in range(2):
    assert len(net.run(numpy.ones((2, 3), 'f4'))["rounds"]) == 7
"""
    )
    assert spy(setup, "net.run(numpy.ones((2, 3), 'f4'))").split().count("set:caller:1") == 1


def test_a_refused_bind_is_reported(allowed_cpus, spy):
    action = """
import warnings
with warnings.catch_warnings(record=True) as caught:
    ctx = lite.KernelContext(2, 2)
print(caught[0].message, ctx.cores, ctx.threads, lite.nchw_to_nhwc(x + 1, ctx=ctx).min())
"""
    assert "Operation not permitted () 2 1.0" in spy("", action, SPY_REFUSES="1")


def test_small_jobs_stay_on_the_calling_thread():
    ctx = KernelContext(threads=2)
    lite.nchw_to_nhwc(LARGE[:, :, :8], ctx=ctx)
    assert shared_loops(ctx) == 0
    run_large(ctx)
    assert shared_loops(ctx) == 1


def test_idle_workers_sleep_and_wake(allowed_cpus):
    before = thread_ids()
    ctx = KernelContext(threads=2)
    (worker,) = thread_ids() - before
    status = Path(f"/proc/self/task/{worker}/status")

    def sleeps():
        return int(status.read_text().partition("\nvoluntary_ctxt_switches:")[2].split()[0])

    for _ in range(3):
        eventually(lambda: "sleeping" in status.read_text())
        earlier = sleeps()
        run_large(ctx)
        eventually(lambda earlier=earlier: sleeps() > earlier)


@pytest.mark.parametrize("shared", [False, True])
def test_many_python_threads(shared):
    ctx = KernelContext(threads=3) if shared else None

    def work(number):
        if ctx and number % 6 == 0:
            ctx.set_run_mode(PowerMode.NO_BIND, 1 + number // 6)
        x = LARGE[..., number:] + number
        assert_same_bits(lite.nchw_to_nhwc(x, ctx=ctx), x.transpose(0, 2, 3, 1))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(24)))


@pytest.mark.native_only  # QEMU 7.2 can abort when a forked child starts threads
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("mode", [PowerMode.NO_BIND, PowerMode.FULL])
def test_works_and_closes_in_a_forked_child(allowed_cpus, mode):
    ctx, unused, stop = KernelContext(mode, 2), KernelContext(threads=2), threading.Event()

    def keep_busy():
        while not stop.is_set():
            lite.nchw_to_nhwc(LARGE, ctx=ctx)

    busy = threading.Thread(target=keep_busy)
    busy.start()
    try:
        for _ in range(3):
            if (child := os.fork()) == 0:
                try:
                    run_large(ctx)
                    loops = shared_loops(ctx)
                    # A new shape, as the search for the other may have chosen one thread.
                    lite.nhwc_to_nchw(LARGE, ctx=ctx)
                    threaded = shared_loops(ctx) > loops
                    ctx.close()
                    unused.close()
                    os._exit(0 if threaded else 2)
                finally:
                    os._exit(1)
            assert os.waitpid(child, 0)[1] == 0
    finally:
        stop.set()
        busy.join()
    run_large(ctx)


def test_pickles_as_its_settings(allowed_cpus):
    core = max(allowed_cpus)
    for ctx in (
        KernelContext(threads=3),
        KernelContext(PowerMode.LOW, 0),
        KernelContext(cores=[core]),
    ):
        code = f"import pickle; print(pickle.loads({pickle.dumps(ctx)!r}))"
        assert run_python(code).strip() == repr(ctx)


def test_closed_context_is_refused():
    ctx = KernelContext(threads=2)
    run_large(ctx)
    ctx.close()
    ctx.close()
    for action in (
        run_large,
        lambda c: lite.permute(b"a", (0,), ctx=c),
        lambda c: c.set_run_mode(3, 2),
    ):
        with pytest.raises(lite.LiteError, match="closed"):
            action(ctx)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"power_mode": 6}, "unknown power mode 6"),
        ({"power_mode": "fast"}, "unknown power mode 'fast'"),
        ({"threads": -1}, "0 to 256"),
        ({"threads": 257}, "0 to 256"),
        ({"threads": 2**70}, "0 to 256"),
        ({"threads": 1.5}, "integer"),
        ({"cores": []}, "1 to 256 cores"),
        ({"cores": [-1]}, "core -1"),
        ({"cores": [1023]}, "core 1023"),
        ({"cores": 0}, "sequence of integers"),
        ({"cores": [0], "threads": 2}, "runs 1 threads, not 2"),
    ],
)
def test_bad_settings(arguments, message):
    with pytest.raises(lite.LiteError, match=message):
        KernelContext(**arguments)


def test_isa_can_be_forced_but_not_invented(isa, monkeypatch):
    assert KernelContext().isa == isa
    absent = "avx2" if "neon" in lite.device_info().isas else "neon"
    monkeypatch.setenv("LITE_ISA", absent)
    with pytest.raises(lite.LiteError, match=f"LITE_ISA={absent} is not available"):
        KernelContext()
