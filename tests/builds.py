"""Builds of the C code for the tests. Each is skipped if its tools are missing."""

import functools
import platform

import pytest
from helpers import ROOT, need

from lite.core.errors import LiteError
from lite.deploy.build import build
from lite.deploy.toolchains import TARGETS, find_toolchain

SOURCES = ROOT / "arm_kernels"
HOST = next(name for name, target in TARGETS.items() if platform.machine() in target.machines)
BASIC_ISA = "avx2" if HOST == "x86_64" else "neon"
# For zig builds that check a toolchain or a system rather than the kernels.
QUICK = {
    "LITE_HALVES": "OFF",
    "LITE_NEON_AS_PORTABLE": "ON",
    "CMAKE_BUILD_TYPE": "Debug",
    "CMAKE_C_FLAGS_DEBUG": "-fno-sanitize=undefined -DLITE_PLAIN_LOOPS",
}


def toolchain(target, name):
    try:
        return find_toolchain(TARGETS[target], name)
    except LiteError as error:
        pytest.skip(str(error))


@functools.cache
def installed(target=None, name="gnu", sanitize=""):
    """The folder with bin, include and lib. Without a target, it is for this machine."""
    if target:
        need(TARGETS[target].qemu)
    options = {"LITE_SANITIZE": sanitize, "LITE_PACKAGE": "OFF"} if sanitize else {}
    if sanitize == "thread":  # the sets differ in their tiles, not in how they share out work
        options["LITE_ISAS"] = BASIC_ISA
    elif sanitize and not target:  # so that one build, on any CPU, runs the tiles of every set
        options["LITE_EMULATE_AVX512"] = "ON"
    return build(toolchain(target or HOST, name), SOURCES, options)


def native(sanitize=""):
    return installed(None, "gnu", sanitize) / "bin/lite_test"


def cross(target, name="gnu", sanitize=""):
    return installed(target, name, sanitize) / "bin/lite_test"
