"""What `lite device build` makes. Each product is the contents of some files, by their paths."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from lite.core.errors import LiteValueError
from lite.deploy import java
from lite.deploy.build import build
from lite.deploy.toolchains import Target, Toolchain, find_ndk, find_toolchain
from lite.deploy.trimming import Needs, build_trimmed

Files = dict[Path, bytes]

_LIBRARY_OPTIONS = {"LITE_DEVICE_BINARIES": "OFF", "LITE_NEON_AS_PORTABLE": "ON"}


def _read(root: Path, *patterns: str) -> Files:
    files = sorted(path for pattern in patterns for path in root.glob(pattern))
    return {file.relative_to(root): file.read_bytes() for file in files}


@dataclass(frozen=True)
class Products:
    sources: Path
    toolchain_name: str | None = None
    needs: Needs | None = None
    """Of the models to build for, or None for all."""
    announce: Callable[[str], object] = lambda message: None

    def _build(self, toolchain: Toolchain, options: Mapping[str, str]) -> Path:
        announce = functools.cache(self.announce)  # once, however many builds trimming takes

        def build_with(more: Mapping[str, str]) -> Path:
            return build(toolchain, self.sources, {**options, **more}, announce)

        return build_trimmed(self.needs, self.sources, build_with) if self.needs else build_with({})

    def binaries(self, target: Target) -> Files:
        options = {"LITE_PACKAGE": "OFF", "LITE_NEON_AS_PORTABLE": "ON"} if self.needs else {}
        return _read(self._build(find_toolchain(target, self.toolchain_name), options) / "bin", "*")

    def library(self, target: Target) -> Files:
        toolchain = find_toolchain(target, self.toolchain_name, library=True)
        return _read(self._build(toolchain, _LIBRARY_OPTIONS), "include/*", "lib/**/*.*")

    def jar(self, target: Target) -> Files:
        toolchain = find_toolchain(target, self.toolchain_name, library=True)
        if toolchain.is_ndk:
            raise LiteValueError("--jar is for Linux; with an NDK, use --aar")
        folder = java.find_java_sources(self.sources)
        classes = java.compile_classes(folder)
        options = _LIBRARY_OPTIONS | {
            "LITE_PACKAGE": "OFF",
            "LITE_JNI": str(folder / "jni"),
            "LITE_JNI_INCLUDES": ";".join(map(str, java.jni_includes())),
        }
        return {Path("lite.jar"): java.make_jar(classes, target, self._build(toolchain, options))}

    def aar(self, *targets: Target) -> Files:
        ndk = find_ndk(self.toolchain_name)
        release, folder = ndk.release, java.find_java_sources(self.sources)
        classes = java.compile_classes(folder)
        options = _LIBRARY_OPTIONS | {"LITE_JNI": str(folder / "jni")}
        builds = {target: self._build(ndk.toolchain(target), options) for target in targets}
        return {Path("lite.aar"): java.make_aar(classes, builds, folder, release)}
