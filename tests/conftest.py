import gc
import os

import pytest
from helpers import Ran, fp32_isa

import lite
from lite.cli.main import main
from lite.core.context import tune

os.environ["LITE_WERROR"] = "ON"  # so that tests and commands share their builds

# These run no int8 product, which is all that VNNI, dotprod and i8mm add to another set's kernels.
WITHOUT_INT8_PRODUCTS = {
    "test_conv_steps",
    "test_convert_layout",
    "test_frames",
    "test_image",
    "test_operator_cases",
    "test_operators",
    "test_permute",
    "test_window_steps",
}


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail tests that would be skipped")


def repeats_another(item):
    if item.path.stem not in WITHOUT_INT8_PRODUCTS or "isa" not in item.fixturenames:
        return False
    isa = item.callspec.params["isa"]
    return fp32_isa(isa) != isa


def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if not repeats_another(item)]
    gc.freeze()  # or each full collection would walk through all the tests and their imports


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome = "failed"
    return report


@pytest.fixture(params=lite.device_info().isas)
def isa(request, monkeypatch):
    """Makes new contexts use each instruction set in turn."""
    monkeypatch.setenv("LITE_ISA", request.param)
    return request.param


@pytest.fixture(params=["plain", "threaded", "streamed"])
def ctx(request, isa):
    """With floors lifted, small arrays take the paths of large ones."""
    with lite.KernelContext(threads=1 if request.param == "plain" else 3) as context:
        if request.param != "plain":
            tune(context, parallel_floor=0, stream_floor=0 if request.param == "streamed" else None)
        yield context


@pytest.fixture
def torch():
    return pytest.importorskip("torch", reason="PyTorch is not installed")


@pytest.fixture
def allowed_cpus():
    if not hasattr(os, "sched_getaffinity") or len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs Linux and two CPUs")
    before = os.sched_getaffinity(0)
    yield before
    os.sched_setaffinity(0, before)


@pytest.fixture
def cli(capfd):
    """Runs the `lite` command in this process."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return Ran(status, *capfd.readouterr())

    return run


@pytest.fixture
def isa_context(isa):
    return lite.KernelContext()
