"""Finding and calling the programs that builds and devices need."""

import os
import shutil
import subprocess
import sysconfig
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lite.core.errors import LiteError

CROSS_EXTRA = "install lite's `cross` extra"

Command = Sequence[str | os.PathLike[str]]


def find_tool(name: str) -> str | None:
    """Looks on PATH, then among this Python's scripts, whose folder may not be on it."""
    return shutil.which(name) or shutil.which(name, path=sysconfig.get_path("scripts"))


def require_tool(name: str, remedy: str) -> str:
    if path := find_tool(name):
        return path
    raise LiteError(f"{name} was not found; {remedy}")


def call_for_bytes(
    command: Command,
    *,
    timeout: float | None = None,
    stdin: bytes = b"",
    env: dict[str, str] | None = None,
) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(command, input=stdin, capture_output=True, timeout=timeout, env=env)
    except subprocess.TimeoutExpired:
        raise LiteError(f"{Path(command[0]).name} timed out after {timeout:g} s") from None


def call(command: Command, **options: Any) -> subprocess.CompletedProcess[str]:
    done = call_for_bytes(command, **options)
    # Old adb daemons run commands in a terminal, which turns each newline into two characters.
    out, err = (
        data.decode(errors="replace").replace("\r\n", "\n") for data in (done.stdout, done.stderr)
    )
    return subprocess.CompletedProcess(done.args, done.returncode, out, err)


def last_lines(text: str, count: int = 25) -> str:
    return "\n".join(text.strip().splitlines()[-count:])
