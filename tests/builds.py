"""Builds of lite_test for the tests. Each is skipped if its tools are missing."""

import functools
import platform

import pytest
from helpers import ROOT, need

from lite.core.errors import LiteError
from lite.deploy.build import build
from lite.deploy.toolchains import TARGETS, Toolchain, find_toolchain
from lite.deploy.tools import call

SOURCES = ROOT / "arm_kernels"
HOST = next(name for name, target in TARGETS.items() if platform.machine() in target.machines)
HOST_COMPILER = Toolchain("cc", call(["cc", "--version"]).stdout)


def toolchain(target, name):
    try:
        return find_toolchain(TARGETS[target], name)
    except LiteError as error:
        pytest.skip(str(error))


@functools.cache
def native(sanitize=""):
    return (
        build(HOST_COMPILER, SOURCES, {"LITE_WERROR": "ON", "LITE_SANITIZE": sanitize})
        / "lite_test"
    )


@functools.cache
def cross(target, name="gnu", sanitize=""):
    need(TARGETS[target].qemu)
    options = {"LITE_WERROR": "ON", "LITE_SANITIZE": sanitize}
    return build(toolchain(target, name), SOURCES, options) / "lite_test"
