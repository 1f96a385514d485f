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
    return build(
        toolchain(target or HOST, name), SOURCES, {"LITE_SANITIZE": sanitize} if sanitize else {}
    )


def native(sanitize=""):
    return installed(None, "gnu", sanitize) / "bin/lite_test"


def cross(target, name="gnu", sanitize=""):
    return installed(target, name, sanitize) / "bin/lite_test"
