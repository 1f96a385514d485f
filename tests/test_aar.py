"""lite.aar, against what Android documents. GNU compilers stand in for the NDK's."""

import io
import json
import re
import zipfile
from xml.etree import ElementTree

import pytest
from builds import HOST
from helpers import ROOT, need, run_program

from lite.cli.main import main
from lite.deploy.java import jni_includes
from lite.deploy.toolchains import TARGETS

MACHINES = {"arm64-v8a": "AArch64", "armeabi-v7a": "ARM", "x86_64": "Advanced Micro Devices X86-64"}
MODULE = "prefab/modules/static"
PAGE = 16 << 10


@pytest.fixture(scope="module")
def ndk(tmp_path_factory):
    need("javac", "readelf", *(f"{target.gnu_triple}-gcc" for target in TARGETS.values()))
    folder = tmp_path_factory.mktemp("ndk")
    (folder / "source.properties").write_text("Pkg.Desc = Android NDK\nPkg.Revision = 27.2.1\n")
    lines = [
        *(f"set(gcc_for_{x.android_abi} {x.gnu_triple}-gcc)" for x in TARGETS.values()),
        "set(CMAKE_SYSTEM_NAME Linux)",
        "set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES ANDROID_ABI)",
        "set(CMAKE_C_COMPILER ${gcc_for_${ANDROID_ABI}})",
        f'set(LITE_JNI_INCLUDES "{";".join(map(str, jni_includes()))}" CACHE STRING "")',
    ]
    (folder / "build/cmake").mkdir(parents=True)
    (folder / "build/cmake/android.toolchain.cmake").write_text("\n".join(lines))
    return folder


@pytest.fixture(scope="module")
def aar(ndk, tmp_path_factory):
    """The folder that it is unpacked in."""
    folder = tmp_path_factory.mktemp("aar")
    assert main(["device", "build", "--aar", f"--toolchain={ndk}", f"--output={folder}"]) == 0
    with zipfile.ZipFile(folder / "lite.aar") as archive:
        archive.extractall(folder / "unpacked")
    return folder / "unpacked"


def test_layout(aar):
    expected = {"AndroidManifest.xml", "classes.jar", "R.txt", "proguard.txt", "prefab/prefab.json"}
    expected |= {f"{MODULE}/module.json", f"{MODULE}/include/lite.h"}
    for abi in MACHINES:
        prefab = f"{MODULE}/libs/android.{abi}"
        expected |= {f"jni/{abi}/liblite_jni.so", f"{prefab}/abi.json", f"{prefab}/liblite.a"}
    assert {str(path.relative_to(aar)) for path in aar.rglob("*.*") if path.is_file()} == expected
    manifest = ElementTree.parse(aar / "AndroidManifest.xml").getroot()
    assert manifest.get("package") == "lite.runtime"
    assert [*manifest.find("uses-sdk").attrib.values()] == ["21"]


def test_classes_are_java_8_and_keep_what_jni_names(aar):
    with zipfile.ZipFile(io.BytesIO((aar / "classes.jar").read_bytes())) as jar:
        assert {int.from_bytes(jar.read(name)[6:8], "big") for name in jar.namelist()} == {52}
        assert "lite/runtime/Model.class" in jar.namelist()
    jni, rules = (ROOT / "java/jni/lite_jni.c").read_text(), (aar / "proguard.txt").read_text()
    classes = re.findall(r'"(lite/runtime/\w+)"', jni)
    members = re.findall(r'ID\(env, (?:region|java\.\w+), "([\w<>]+)"', jni)
    assert len(classes) == 3 and len(members) == 6
    assert all(f"-keep class {name.replace('/', '.')} " in rules for name in classes)
    assert all(re.search(f" {name}[(;]", rules) for name in members)


@pytest.mark.parametrize("abi", MACHINES)
def test_native_library(aar, abi):
    elf = run_program("readelf", "-Whl", "--dyn-syms", aar / f"jni/{abi}/liblite_jni.so").out
    assert re.search(r"Machine: +(.*)", elf)[1] == MACHINES[abi]
    alignments = re.findall(r"^ +LOAD .* (0x\w+)$", elf, re.M)
    assert alignments and all(int(x, 16) % PAGE == 0 for x in alignments)
    declared = re.findall(
        r" native \S+ (\w+)\(", (ROOT / "java/src/lite/runtime/Native.java").read_text()
    )
    exported = re.findall(r"(?:GLOBAL|WEAK) +\w+ +\d+ (\S+)", elf)
    assert {*exported} == {"JNI_OnLoad", *(f"Java_lite_runtime_Native_{x}" for x in declared)}


def test_prefab_serves_a_program_in_cpp(aar, tmp_path):
    need("g++")
    package = json.loads((aar / "prefab/prefab.json").read_text())
    assert re.fullmatch(r"\d+(\.\d+){0,3}", package.pop("version"))
    assert package == {"schema_version": 2, "name": "lite", "dependencies": []}
    for abi in MACHINES:
        described = json.loads((aar / f"{MODULE}/libs/android.{abi}/abi.json").read_text())
        assert described == {"abi": abi, "api": 21, "ndk": 27, "stl": "none", "static": True}
    module = json.loads((aar / f"{MODULE}/module.json").read_text())
    library = aar / f"{MODULE}/libs/android.{TARGETS[HOST].android_abi}/{module['library_name']}.a"
    source, program = tmp_path / "app.cpp", tmp_path / "app"
    source.write_text(
        "#include <lite.h>\nint main() { lite_context *c; return lite_context_create(&c); }"
    )
    flags = [f"-I{aar / MODULE}/include", *module["export_libraries"], "-o", program]
    assert run_program("g++", source, library, *flags) == (0, "", "")
    assert run_program(program).status == 0


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--aar"], "folder of an Android NDK"),
        (["--aar", "--toolchain=gnu"], "folder of an Android NDK"),
        (["--aar", "--jar"], "--jar and --aar need a command each"),
        (["--jar"], "needs --target"),
        (["--jar", "--target=aarch64", "--toolchain=NDK"], "use --aar"),
    ],
)
def test_refusals(cli, ndk, tmp_path, flags, message):
    flags = [flag.replace("NDK", str(ndk)) for flag in flags]
    cli("device", "build", f"--output={tmp_path}", *flags).assert_refused(message)


def test_a_missing_jdk_is_named(cli, ndk, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("JAVA_HOME", raising=False)
    ran = cli("device", "build", "--aar", f"--toolchain={ndk}", f"--output={tmp_path}")
    ran.assert_refused("install a JDK")
