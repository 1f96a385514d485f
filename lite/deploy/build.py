"""Builds the binaries and libraries with CMake, cached by the content of all that goes in.

Each toolchain and set of options has a workspace, where the objects of its last build are kept.
"""

import fcntl
import hashlib
import os
import re
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path

from lite.core.errors import LiteError, LiteValueError
from lite.core.files import bundled
from lite.deploy.toolchains import Toolchain
from lite.deploy.tools import CROSS_EXTRA, call, find_tool, last_lines, require_tool

_SOURCE_SUFFIXES = (".c", ".h", ".S", ".inc", ".cmake")
# Flags meant for this machine's compiler must not reach a cross build or escape the cache key.
_HOST_VARIABLES = ("CC", "CFLAGS", "CPPFLAGS", "LDFLAGS", "CMAKE_TOOLCHAIN_FILE", "CMAKE_GENERATOR")
# A workspace is laid out like a checkout, so that a compiler cache sees the same relative paths.
_COPY, _OBJECTS = "arm_kernels", "build/device"
# These choose what is linked, so builds that differ only in them share their objects.
_LINK_OPTIONS = (
    "LITE_DEVICE_BINARIES",
    "LITE_PACKAGE",
    "LITE_JNI",
    "LITE_JNI_INCLUDES",
    "LITE_NEON_AS_PORTABLE",
    "LITE_HALVES",
    "LITE_FORMAT_1",
    "LITE_OMITTED_KINDS",
    "LITE_OMITTED_KERNELS",
)


def find_sources(folder: str | os.PathLike[str] | None) -> Path:
    """`folder` may be arm_kernels or a checkout. None is the copy that came with lite."""
    if folder is None:
        return bundled("arm_kernels")
    for candidate in (Path(folder), Path(folder, "arm_kernels")):
        if (candidate / "include/lite.h").is_file() and (candidate / "CMakeLists.txt").is_file():
            return candidate.resolve()
    raise LiteValueError(f"{folder} is neither lite's arm_kernels folder nor a checkout of lite")


def read_sources(folder: Path) -> dict[Path, bytes]:
    """The files that a build reads, by their paths in `folder`."""
    return {
        path.relative_to(folder): path.read_bytes()
        for path in sorted(folder.rglob("*"))
        if (path.suffix in _SOURCE_SUFFIXES or path.name == "CMakeLists.txt")
        and path.is_file()
        and "CMakeFiles" not in path.relative_to(folder).parts
    }


def _mirror(files: Mapping[Path, bytes], folder: Path) -> None:
    """Writes only what differs. Ninja goes by times, and those of the originals may go back."""
    present = read_sources(folder)
    for name in present.keys() - files.keys():
        (folder / name).unlink()
    for name, content in files.items():
        if present.get(name) != content:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)


def _fingerprint(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def _cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "lite", "builds")


def _compile(sources: Path, workspace: Path, variables: Mapping[str, str]) -> Path:
    """Builds the workspace's copy of `sources`, and returns the folder of the results."""
    cmake, ninja = require_tool("cmake", CROSS_EXTRA), find_tool("ninja")
    copy, objects, results = (workspace / name for name in (_COPY, _OBJECTS, "installed"))
    generator = ["-GNinja", f"-DCMAKE_MAKE_PROGRAM={ninja}"] if ninja else []
    definitions = [f"-D{name}={value}" for name, value in variables.items()]
    env = {name: value for name, value in os.environ.items() if name not in _HOST_VARIABLES}
    env["DESTDIR"] = ""
    # Of an earlier build only the objects are kept, not its settings or results.
    (objects / "CMakeCache.txt").unlink(missing_ok=True)
    shutil.rmtree(results, ignore_errors=True)
    for command in (
        [cmake, "-S", str(copy), "-B", str(objects), *generator, *definitions],
        [cmake, "--build", str(objects), "--parallel", str(os.cpu_count() or 1)],
        [cmake, "--install", str(objects), "--prefix", str(results)],
    ):
        done = call(command, env=env)
        if done.returncode:
            log = (done.stdout + done.stderr).replace(str(copy), str(sources))
            errors = re.search(r"^.*(error:|CMake Error).*(\n.*){0,12}", log, re.MULTILINE)
            raise LiteError(
                f"the build failed:\n{errors[0].strip() if errors else last_lines(log)}"
            )
    return results


def build(
    toolchain: Toolchain,
    sources: Path,
    options: Mapping[str, str] | None = None,
    announce: Callable[[str], object] = lambda message: None,
) -> Path:
    """Returns the cache folder with bin, include, lib and jni. `options` are CMake variables."""
    variables = {**toolchain.variables, **(options or {})}
    variables.setdefault("LITE_WERROR", os.environ.get("LITE_WERROR") or "OFF")
    files = read_sources(sources)
    if jni := variables.get("LITE_JNI"):
        files |= {"jni" / name: content for name, content in read_sources(Path(jni)).items()}
        variables["LITE_JNI"] = "jni"
    cached = _cache_folder() / _fingerprint(toolchain.version, variables, files)
    if cached.is_dir():
        return cached
    announce(f"building with {toolchain.name}; a toolchain's first build can take two minutes")
    compiling = {name: value for name, value in variables.items() if name not in _LINK_OPTIONS}
    workspace = _cache_folder() / f"workspace-{_fingerprint(toolchain.version, compiling)}"
    workspace.mkdir(parents=True, exist_ok=True)
    with (workspace / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not cached.is_dir():  # else another process was first
            _mirror(files, workspace / _COPY)
            _compile(sources, workspace, variables).rename(cached)
    return cached
