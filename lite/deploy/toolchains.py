"""The targets, and what CMake must be told to compile for each with zig, GNU or the NDK."""

import importlib.metadata
import importlib.util
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from lite.core.errors import LiteError, LiteValueError
from lite.deploy.tools import CROSS_EXTRA, call, find_tool

ANDROID_API = 21  # the first with 64-bit ARM
_OLDEST_GLIBC = "2.17"  # likewise
_NDK_TOOLCHAIN_FILE = "build/cmake/android.toolchain.cmake"


@dataclass(frozen=True)
class Target:
    name: str
    machines: tuple[str, ...]
    """What `uname -m` says on such a device."""
    gnu_triple: str
    android_abi: str
    qemu: str
    qemu_cpu: str
    zig_flags: tuple[str, ...] = ()


TARGETS = {
    target.name: target
    for target in (
        Target(
            name="aarch64",
            machines=("aarch64", "arm64"),
            gnu_triple="aarch64-linux-gnu",
            android_abi="arm64-v8a",
            qemu="qemu-aarch64",
            qemu_cpu="cortex-a53",
        ),
        # NEON is left to the NEON kernels' own flags, so that the rest runs on cores without it.
        Target(
            name="armv7",
            machines=("armv7l", "armv8l"),
            gnu_triple="arm-linux-gnueabihf",
            zig_flags=("-mcpu=generic+v7a+vfp3d16-neon-d32",),
            android_abi="armeabi-v7a",
            qemu="qemu-arm",
            qemu_cpu="cortex-a7",
        ),
        Target(
            name="x86_64",
            machines=("x86_64",),
            gnu_triple="x86_64-linux-gnu",
            android_abi="x86_64",
            qemu="qemu-x86_64",
            qemu_cpu="max",
        ),
    )
}


@dataclass(frozen=True)
class Toolchain:
    name: str
    version: str
    """Changes whenever the compiler does, so that cached builds are not reused."""
    variables: dict[str, str]
    """For CMake."""

    @property
    def is_ndk(self) -> bool:
        return "ANDROID_ABI" in self.variables


def zig_toolchain(target: Target, library: bool = False) -> Toolchain | None:
    """Static binaries are smallest with musl, but a library must suit the device's own libc."""
    package = importlib.util.find_spec("ziglang")
    if package is None or package.origin is None:
        return None
    zig = Path(package.origin).with_name("zig")
    gnu = target.gnu_triple
    triple = f"{gnu}.{_OLDEST_GLIBC}" if library else gnu.replace("gnu", "musl")
    variables = {
        "LITE_DEVICE_BINARIES" if library else "LITE_PACKAGE": "OFF",
        "CMAKE_SYSTEM_NAME": "Linux",
        "CMAKE_C_COMPILER": ";".join([str(zig), "cc", "-target", triple, *target.zig_flags]),
        # Stripping CMake's probes too saves zig from building its libc a second time.
        "CMAKE_C_FLAGS": "-s",
        "CMAKE_C_ARCHIVE_CREATE": f'"{zig}" ar qcs <TARGET> <OBJECTS>',
        "CMAKE_C_ARCHIVE_FINISH": "",
        "CMAKE_LINK_DEPENDS_USE_LINKER": "OFF",
        "LITE_ARMV7_NEON_FLAGS": "-mcpu=generic+v7a+neon",
        "LITE_AARCH64_BASE_FLAG": "-mcpu=generic",
        "LITE_AARCH64_FP16_NAME": "fullfp16",
    }
    return Toolchain("zig", importlib.metadata.version("ziglang"), variables)


def _gnu(compiler: str, target: Target) -> Toolchain:
    machine = call([compiler, "-dumpmachine"]).stdout.strip()
    if not machine.startswith(target.gnu_triple.split("-")[0]):
        raise LiteValueError(
            f"{compiler} compiles for {machine or 'nothing known'}, not {target.name}"
        )
    variables = {"CMAKE_SYSTEM_NAME": "Linux", "CMAKE_C_COMPILER": str(Path(compiler).absolute())}
    return Toolchain(Path(compiler).name, call([compiler, "--version"]).stdout, variables)


@dataclass(frozen=True)
class Ndk:
    folder: Path

    @property
    def _properties(self) -> str:
        path = self.folder / "source.properties"
        return path.read_text() if path.exists() else ""

    @property
    def release(self) -> int:
        """Such as 27."""
        if found := re.search(r"^Pkg\.Revision\s*=\s*(\d+)", self._properties, re.MULTILINE):
            return int(found[1])
        raise LiteValueError(f"{self.folder}/source.properties does not give the NDK's revision")

    def toolchain(self, target: Target) -> Toolchain:
        variables = {
            "CMAKE_TOOLCHAIN_FILE": str(self.folder.absolute() / _NDK_TOOLCHAIN_FILE),
            "ANDROID_ABI": target.android_abi,
            "ANDROID_PLATFORM": f"android-{ANDROID_API}",
        }
        return Toolchain(f"the NDK for {target.android_abi}", self._properties, variables)


def find_ndk(name: str | None) -> Ndk:
    if name and (Path(name).expanduser() / _NDK_TOOLCHAIN_FILE).is_file():
        return Ndk(Path(name).expanduser())
    raise LiteValueError(
        f"--toolchain must be the folder of an Android NDK, which holds {_NDK_TOOLCHAIN_FILE}"
    )


def _named_by_path(name: str, target: Target) -> Toolchain:
    path, gcc = Path(name).expanduser(), f"{target.gnu_triple}-gcc"
    if (path / _NDK_TOOLCHAIN_FILE).is_file():
        return Ndk(path).toolchain(target)
    vendor_names = sorted(path.glob(f"bin/{target.gnu_triple.split('-')[0]}-*-gcc"))
    for candidate in (path, f"{path}gcc", f"{path}-gcc", path / gcc, *vendor_names):
        if compiler := shutil.which(str(candidate)):
            return _gnu(compiler, target)
    raise LiteValueError(
        f"toolchain {name!r} is not zig, gnu, a GNU compiler (its path, prefix or folder) "
        "or the folder of an Android NDK"
    )


def find_toolchain(target: Target, name: str | None = None, *, library: bool = False) -> Toolchain:
    """The toolchain named, else zig, else a GNU cross compiler on PATH."""
    if name not in (None, "zig", "gnu"):
        return _named_by_path(str(name), target)
    if name != "gnu" and (zig := zig_toolchain(target, library)):
        return zig
    gcc = f"{target.gnu_triple}-gcc"
    if name != "zig" and (compiler := find_tool(gcc)):
        return _gnu(compiler, target)
    remedies = {"zig": CROSS_EXTRA, "gnu": f"put {gcc} on PATH"}
    remedy = remedies[name] if name else " or ".join(remedies.values())
    raise LiteError(f"no compiler for {target.name} was found; {remedy}")
