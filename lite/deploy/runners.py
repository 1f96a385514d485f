"""Ways to run a device binary: under QEMU, over ssh or over adb."""

import contextlib
import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

from lite.core.errors import LiteError, LiteValueError
from lite.deploy.toolchains import TARGETS, Target
from lite.deploy.tools import call, call_for_bytes, last_lines, require_tool

Parsed = TypeVar("Parsed")
Finished = subprocess.CompletedProcess[str]
"""Its status is as a shell gives it: 128 plus the number of a fatal signal."""

# The binary's own alarm ends a run, as a dropped connection would leave it running. This much
# later, the connection is given up too.
_GRACE_SECONDS = 10
_SIGNALLED = 128
_LINUX_SIGNALS = {
    4: "SIGILL; the CPU lacks an instruction that this build uses",
    6: "SIGABRT",
    7: "SIGBUS",
    8: "SIGFPE",
    9: "SIGKILL; it may have run out of memory",
    11: "SIGSEGV",
    15: "SIGTERM",
}


def _new_mark() -> str:
    return f"lite-{os.urandom(8).hex()}"


class Runner:
    """Talks to a POSIX shell on the device. Every word that it sends is quoted."""

    _shell_command: list[str]
    """The local command that takes one line for the device's shell as its last argument."""
    _machine_query = "uname -m"

    def __init__(
        self, description: str, timeout: int, folder: str, launcher: Sequence[str]
    ) -> None:
        self.description, self.timeout, self._launcher = description, timeout, launcher
        folder = folder.removeprefix("~/")  # a relative path starts at the home folder anyway
        self._folder = folder if folder.startswith("/") else f"./{folder}"

    def _shell(self, script: str, *, stdin: bytes = b"", grace: int = 0) -> Finished:
        # Status and standard error come back between marks on standard output, because old adb
        # daemons carry neither, and a login may print a greeting.
        mark = _new_mark()
        framed = (
            f"printf {mark}; {{ e=$({{ {script}; }} 2>&1 1>&3); s=$?; }} 3>&1; "
            f'printf "{mark}%s{mark}%s{mark}" "$s" "$e"'
        )
        line = shlex.join(["sh", "-c", framed])
        done = call([*self._shell_command, line], stdin=stdin, timeout=self.timeout + grace)
        parts = done.stdout.split(mark)
        if len(parts) != 5:
            cause = last_lines(done.stderr or done.stdout.replace(mark, ""), 5) or "no reason given"
            problem = "lost the connection to" if mark in done.stdout else "cannot reach"
            raise LiteError(f"{problem} {self.description}: {cause}")
        return Finished(script, int(parts[2]), parts[1], parts[3])

    def _require(self, script: str, *, stdin: bytes = b"") -> str:
        done = self._shell(script, stdin=stdin)
        if done.returncode:
            raise LiteError(f"{self.description}: {last_lines(done.stderr) or f'{script} failed'}")
        return done.stdout.strip()

    def detect_target(self) -> Target:
        answer = self._require(self._machine_query)
        for target in TARGETS.values():
            if answer in (*target.machines, target.android_abi):
                return target
        raise LiteError(f"{self.description} is {answer!r}; lite builds for {', '.join(TARGETS)}")

    @contextlib.contextmanager
    def installed(self, binary: Path) -> Iterator[str]:
        """The path of a copy of `binary` on the device. Its folder lasts as long as the block."""
        folder = f"{self._folder}/run-{os.urandom(6).hex()}"  # runs may share a device
        program = f"{folder}/{binary.name}"
        self._require(f"umask 077 && mkdir -p {shlex.quote(folder)}")
        try:
            self.push(binary, program)
            self._require(shlex.join(["chmod", "755", program]))
            yield program
        finally:
            with contextlib.suppress(LiteError):
                self._shell(shlex.join(["rm", "-r", folder]))

    def push(self, local: Path, remote: str) -> None:
        self._require(f"cat > {shlex.quote(remote)}", stdin=local.read_bytes())

    def pull(self, remote: str, local: Path) -> None:
        mark = _new_mark()
        line = shlex.join(["sh", "-c", f"printf {mark}; cat {shlex.quote(remote)}"])
        done = call_for_bytes([*self._shell_command, line], timeout=self.timeout)
        if done.returncode:
            cause = last_lines(done.stderr.decode(errors="replace"), 5)
            raise LiteError(f"cannot pull from {self.description}: {cause}")
        local.write_bytes(done.stdout.partition(mark.encode())[2])

    def run(self, program: str, arguments: Sequence[str]) -> Finished:
        """Raises an error for any end but success or a failed comparison."""
        isa = f"LITE_ISA={shlex.quote(os.environ.get('LITE_ISA', ''))}"
        command = shlex.join([*self._launcher, program, f"--timeout={self.timeout}", *arguments])
        done = self._shell(f"{isa} {command}", grace=_GRACE_SECONDS)
        if done.returncode in (0, 1):
            return done
        number = done.returncode - _SIGNALLED
        if number == signal.SIGALRM:
            raise LiteError(f"{self.description}: timed out after {self.timeout} s; see --timeout")
        if number > 0:
            cause = f"killed by {_LINUX_SIGNALS.get(number, f'signal {number}')}"
        elif done.returncode in (126, 127):
            cause = (
                "could not be started; is the target right, and may programs run from its folder?"
            )
        else:
            cause = f"ended with status {done.returncode}"
        raise LiteError(
            f"{self.description}: {Path(program).name} {cause}\n{last_lines(done.stderr)}".strip()
        )

    def report_of(
        self, program: str, arguments: Sequence[str], parse: Callable[[Any], Parsed]
    ) -> tuple[Parsed, str]:
        """What the program prints with --json, and its warnings."""
        done = self.run(program, [*arguments, "--json"])
        try:
            return parse(json.loads(done.stdout)), done.stderr.rstrip()
        except (KeyError, TypeError, ValueError):
            name, said = Path(program).name, last_lines(done.stderr or done.stdout, 5)
            raise LiteError(f"{self.description}: {name} gave no results\n{said}") from None


class QemuRunner(Runner):
    """The device is this machine's own shell, with the emulator as its launcher."""

    def __init__(self, target: Target, cpu: str | None, timeout: int) -> None:
        self._target, cpu = target, cpu or target.qemu_cpu
        launcher = [require_tool(target.qemu, "install qemu-user"), "-cpu", cpu]
        super().__init__(f"QEMU {cpu}", timeout, tempfile.gettempdir(), launcher)
        self._shell_command = ["sh", "-c"]

    def detect_target(self) -> Target:
        return self._target


class SshRunner(Runner):
    def __init__(
        self,
        host: str,
        options: Sequence[str],
        timeout: int,
        folder: str | None,
        launcher: Sequence[str],
    ) -> None:
        if host.startswith("-"):
            raise LiteValueError(f"{host!r} is not a host name")
        super().__init__(host, timeout, folder or ".cache/lite", launcher)
        # For each option ssh takes the first value it is given, so the user's come first.
        defaults = ["ConnectTimeout=15", *([] if sys.stdin.isatty() else ["BatchMode=yes"])]
        ssh = require_tool("ssh", "install an OpenSSH client")
        self._shell_command = [ssh, "-T", *(f"-o{x}" for x in (*options, *defaults)), "--", host]


class AdbRunner(Runner):
    _machine_query = "getprop ro.product.cpu.abi"

    def __init__(
        self, serial: str | None, timeout: int, folder: str | None, launcher: Sequence[str]
    ) -> None:
        description = f"Android device {serial}" if serial else "the Android device"
        super().__init__(description, timeout, folder or "/data/local/tmp/lite", launcher)
        adb = require_tool("adb", "install the Android platform tools")
        self._adb = [adb, "-s", serial] if serial else [adb]
        self._shell_command = [*self._adb, "shell"]

    def _transfer(self, action: str, *arguments: str | Path) -> None:
        done = call([*self._adb, *arguments], timeout=self.timeout)
        if done.returncode:
            cause = last_lines(done.stderr or done.stdout)
            raise LiteError(f"cannot {action} {self.description}: {cause}")

    def push(self, local: Path, remote: str) -> None:
        self._transfer("push to", "push", local, remote)

    def pull(self, remote: str, local: Path) -> None:
        self._transfer("pull from", "pull", remote, local)
