"""Flags that the device commands share: what to build and where to run it."""

import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from lite.cli.options import flag, repeated
from lite.cli.output import print_note
from lite.cli.paths import input_path
from lite.core.errors import LiteValueError
from lite.deploy.build import build, find_sources
from lite.deploy.runners import AdbRunner, QemuRunner, Runner, SshRunner
from lite.deploy.toolchains import TARGETS, find_toolchain

_RUNNER_FLAGS = {
    "qemu": ("cpu",),
    "ssh": ("host", "ssh_option", "remote_dir", "launcher"),
    "adb": ("serial", "remote_dir", "launcher"),
}
_DAY = 24 * 60 * 60

BUILD_FLAGS = {
    "target": flag(tuple(TARGETS), None, "The architecture."),
    "toolchain": input_path("zig, gnu, a GNU compiler's path or prefix, or an Android NDK folder."),
    "source": input_path("Build these edited sources, not the bundled ones."),
}
DEVICE_FLAGS = BUILD_FLAGS | {
    "runner": flag(tuple(_RUNNER_FLAGS), None, "Implied by --host or --serial."),
    "cpu": flag(str, None, "The CPU that QEMU emulates, such as cortex-a76."),
    "host": flag(str, None, "[user@]host, an ssh:// URL or an ssh config name."),
    "ssh_option": repeated("For ssh -o, such as Port=2222"),
    "serial": flag(str, None, "The adb device, if there are several."),
    "remote_dir": flag(str, None, "A folder on the device where programs may run."),
    "launcher": flag(str, "", "A command on the device to run the binary with."),
    "timeout": flag(int, 600, "Seconds for each run.", least=1, most=_DAY),
}


def find_binary(values: Any, runner: Runner, name: str) -> Path:
    target = TARGETS[values.target] if values.target else runner.detect_target()
    toolchain = find_toolchain(target, values.toolchain)
    return build(toolchain, find_sources(values.source), announce=print_note) / "bin" / name


def as_flags(values: Any, names: Iterable[str]) -> list[str]:
    return [f"--{name}={values[name].value}" for name in names]


def make_runner(values: Any) -> Runner:
    kind = values.runner or ("ssh" if values.host else "adb" if values.serial else None)
    if kind is None:
        raise LiteValueError("say where to run: --runner=qemu, --host=HOST or --runner=adb")
    for names in _RUNNER_FLAGS.values():
        for name in names:
            if values[name].value and name not in _RUNNER_FLAGS[kind]:
                raise LiteValueError(f"--{name} does not go with --runner={kind}")
    if kind == "qemu":
        return QemuRunner(TARGETS[values.target or "aarch64"], values.cpu, values.timeout)
    try:
        launcher = shlex.split(values.launcher)
    except ValueError as error:
        raise LiteValueError(f"--launcher: {error}") from None
    if kind == "adb":
        return AdbRunner(values.serial, values.timeout, values.remote_dir, launcher)
    if not values.host:
        raise LiteValueError("--runner=ssh needs --host")
    return SshRunner(values.host, values.ssh_option, values.timeout, values.remote_dir, launcher)
