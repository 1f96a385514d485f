"""Builds the binaries and libraries with CMake, cached by the content of all that goes in."""

import fcntl
import hashlib
import os
import re
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

from lite.core.errors import LiteError, LiteValueError
from lite.core.files import bundled
from lite.deploy.toolchains import Toolchain
from lite.deploy.tools import CROSS_EXTRA, call, find_tool, last_lines, require_tool

_SOURCE_SUFFIXES = (".c", ".h", ".S", ".inc", ".cmake")
# Flags meant for this machine's compiler must not reach a cross build or escape the cache key.
_HOST_VARIABLES = ("CC", "CFLAGS", "CPPFLAGS", "LDFLAGS", "CMAKE_TOOLCHAIN_FILE", "CMAKE_GENERATOR")


def find_sources(folder: str | os.PathLike[str] | None) -> Path:
    """`folder` may be arm_kernels or a checkout. None is the copy that came with lite."""
    if folder is None:
        return bundled("arm_kernels")
    for candidate in (Path(folder), Path(folder, "arm_kernels")):
        if (candidate / "include/lite.h").is_file() and (candidate / "CMakeLists.txt").is_file():
            return candidate.resolve()
    raise LiteValueError(f"{folder} is neither lite's arm_kernels folder nor a checkout of lite")


def _fingerprint(sources: Path, settings: object) -> str:
    digest = hashlib.sha256(repr(settings).encode())
    for path in sorted(sources.rglob("*")):
        is_source = path.suffix in _SOURCE_SUFFIXES or path.name == "CMakeLists.txt"
        if is_source and path.is_file() and "CMakeFiles" not in path.relative_to(sources).parts:
            digest.update(repr((path.relative_to(sources), path.read_bytes())).encode())
    return digest.hexdigest()[:24]


def _cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "lite", "builds")


def _compile(sources: Path, folder: Path, variables: Mapping[str, str]) -> None:
    cmake, ninja = require_tool("cmake", CROSS_EXTRA), find_tool("ninja")
    generator = ["-GNinja", f"-DCMAKE_MAKE_PROGRAM={ninja}"] if ninja else []
    definitions = [f"-D{name}={value}" for name, value in variables.items()]
    env = {name: value for name, value in os.environ.items() if name not in _HOST_VARIABLES}
    env["DESTDIR"] = ""
    for command in (
        [cmake, "-S", str(sources), "-B", str(folder), *generator, *definitions],
        [cmake, "--build", str(folder), "--parallel", str(os.cpu_count() or 1)],
        [cmake, "--install", str(folder), "--prefix", str(folder / "installed")],
    ):
        done = call(command, env=env)
        if done.returncode:
            log = done.stdout + done.stderr
            errors = re.search(r"^.*(error:|CMake Error).*(\n.*){0,12}", log, re.MULTILINE)
            raise LiteError(
                f"the build failed:\n{errors[0].strip() if errors else last_lines(log)}"
            )


def build(
    toolchain: Toolchain,
    sources: Path,
    options: Mapping[str, str] | None = None,
    announce: Callable[[str], object] = lambda message: None,
) -> Path:
    """Returns the cache folder with bin, include and lib. `options` are more CMake variables."""
    variables = {**toolchain.variables, **(options or {})}
    cached = _cache_folder() / _fingerprint(sources, (toolchain.version, variables))
    if cached.is_dir():
        return cached
    announce(f"building with {toolchain.name}; a toolchain's first build can take two minutes")
    cached.parent.mkdir(parents=True, exist_ok=True)
    with cached.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not cached.is_dir():  # else another process was first
            with tempfile.TemporaryDirectory(dir=cached.parent) as folder:
                _compile(sources, Path(folder), variables)
                Path(folder, "installed").rename(cached)
    return cached
