"""The Java API: its classes, and the archives that hold them with the JNI library."""

import importlib.metadata
import io
import json
import os
import re
import tempfile
import zipfile
from collections.abc import Mapping
from pathlib import Path

from lite.core.errors import LiteError
from lite.core.files import bundled
from lite.deploy.toolchains import ANDROID_API, Target
from lite.deploy.tools import call, last_lines, require_tool

_LIBRARY = "liblite_jni.so"
_JAVA_RELEASE = "8"  # which every Android toolchain reads
_MANIFEST = f"""<?xml version="1.0" encoding="utf-8"?>
<manifest xmlns:android="http://schemas.android.com/apk/res/android" package="lite.runtime">
    <uses-sdk android:minSdkVersion="{ANDROID_API}" />
</manifest>
"""


def find_java_sources(sources: Path) -> Path:
    """Those of the checkout that `sources` is in, or else those that came with lite."""
    beside = sources.parent / "java"
    return beside if (beside / "jni/lite_jni.c").is_file() else bundled("java")


def _javac() -> str:
    chosen = Path(os.environ.get("JAVA_HOME", ""), "bin/javac")
    if chosen.is_absolute() and chosen.is_file():
        return str(chosen)
    return require_tool("javac", "install a JDK, of version 11 or later, or set JAVA_HOME")


def jni_includes() -> list[Path]:
    """The JDK's headers, which suit every target. The javac on PATH may be only a wrapper."""
    settings = call([_javac(), "-J-XshowSettings:properties", "-version"]).stderr
    home = re.search(r"java\.home = (.*)", settings)
    found = sorted(Path(home[1]).glob("include/*/jni_md.h")) if home else []
    if not found:
        raise LiteError(f"the JDK of {_javac()} has no jni.h")
    return [found[0].parent.parent, found[0].parent]


def compile_classes(java: Path) -> dict[str, bytes]:
    """By their names in a jar."""
    with tempfile.TemporaryDirectory() as folder:
        options = ["--release", _JAVA_RELEASE, "-encoding", "UTF-8", "-g", "-parameters"]
        done = call([_javac(), *options, "-d", folder, *sorted(java.glob("src/**/*.java"))])
        if done.returncode:
            raise LiteError(f"javac failed:\n{last_lines(done.stderr)}")
        classes = sorted(Path(folder).rglob("*.class"))
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in classes}


def _zip(files: Mapping[str, bytes | str]) -> bytes:
    """Without times, so that the same files give the same bytes."""
    result = io.BytesIO()
    with zipfile.ZipFile(result, "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return result.getvalue()


def make_jar(classes: Mapping[str, bytes], target: Target, built: Path) -> bytes:
    """NativeLibrary.java unpacks the library."""
    library = {
        f"lite/runtime/native/{target.name}/{_LIBRARY}": (built / "jni" / _LIBRARY).read_bytes()
    }
    manifest = "Manifest-Version: 1.0\r\nAutomatic-Module-Name: lite.runtime\r\n\r\n"
    return _zip({"META-INF/MANIFEST.MF": manifest, **classes, **library})


def _prefab(builds: Mapping[Target, Path], ndk_release: int) -> dict[str, bytes | str]:
    """The C API, as lite::static. It is static so that an app ships only what it calls."""
    release = importlib.metadata.version("lite-runtime")
    version = ".".join(re.findall(r"\d+", release)[:3])  # CMake takes only numbers
    package = {"schema_version": 2, "name": "lite", "version": version, "dependencies": []}
    module = "prefab/modules/static"
    files: dict[str, bytes | str] = {
        "prefab/prefab.json": json.dumps(package),
        f"{module}/module.json": json.dumps(
            {"export_libraries": ["-lm"], "library_name": "liblite"}
        ),
    }
    for target, built in builds.items():
        folder = f"{module}/libs/android.{target.android_abi}"
        abi = {"abi": target.android_abi, "api": ANDROID_API, "ndk": ndk_release}
        files[f"{folder}/abi.json"] = json.dumps(abi | {"stl": "none", "static": True})
        files[f"{folder}/liblite.a"] = (built / "lib/liblite.a").read_bytes()
        files[f"{module}/include/lite.h"] = (built / "include/lite.h").read_bytes()
    return files


def make_aar(
    classes: Mapping[str, bytes], builds: Mapping[Target, Path], java: Path, ndk_release: int
) -> bytes:
    libraries = {
        f"jni/{target.android_abi}/{_LIBRARY}": (built / "jni" / _LIBRARY).read_bytes()
        for target, built in builds.items()
    }
    return _zip(
        {
            "AndroidManifest.xml": _MANIFEST,
            "classes.jar": _zip(classes),
            "R.txt": "",
            "proguard.txt": (java / "proguard.txt").read_bytes(),
            **libraries,
            **_prefab(builds, ndk_release),
        }
    )
