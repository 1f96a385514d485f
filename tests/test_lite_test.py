"""The C test binary, natively and under QEMU."""

import re
import signal
import struct

import pytest
from builds import BASIC_ISA, HOST, QUICK, SOURCES, cross, native, toolchain
from helpers import ROOT, fp32_isa, layout_isa, run_program

import lite
from lite.core.kinds import CONTRACTS
from lite.deploy.build import build
from lite.deploy.toolchains import TARGETS, Toolchain

X86_ISAS = ["avx512vnni", "avx512", "avxvnni", "avx2", "portable"]
FAMILIES = [
    f"{family}_x{bits}"
    for family in ("interleave", "deinterleave", "transpose")
    for bits in (8, 32)
]


def check_sweep(command, isa, **environment):
    if fp32_isa(isa) != isa:  # which has the same layout kernels
        return
    report = run_program(
        *command, f"--flagfile={ROOT}/flags/sweep.flags", "--json", **environment
    ).json()
    assert (report["device"]["isa"], report["runs"], report["failures"]) == (isa, 1536, 0)
    threaded = {result["kernel"] for result in report["results"] if result["threaded"]}
    widest = {name for name in threaded if name.endswith("_avx512")}
    assert bool(widest) == isa.startswith("avx512")
    isa = layout_isa(isa)
    vector = set() if isa == "portable" else {f"{family}_{isa}" for family in FAMILIES}
    expected = vector | {f"runs_{isa}", "strided_portable"}
    # AVX-512 may take over all of a kernel's cases.
    assert expected - {name.replace("avx512", "avx2") for name in widest} <= threaded
    assert threaded - widest <= expected


def check_random_cases(command, isa, count, **environment):
    ran = run_program(*command, f"--random_cases={count}", **environment)
    assert ran.status == 0, ran.err
    assert f"{count} runs, {count} passed, 0 failed" in ran.out
    assert f"_{isa} " in ran.out
    return ran.out


def check_every_kernel(command, isa, count, **environment):
    counts = check_random_cases(command, isa, count, **environment)
    used = f"{isa}|fp16" if isa in ("dotprod", "i8mm") else isa
    assert not re.findall(rf"\w+_(?:{used}) +0 runs", counts)


def test_native(isa):
    check_sweep([native()], isa)
    check_every_kernel([native()], isa, 3000)


@pytest.mark.parametrize("name", X86_ISAS if HOST == "x86_64" else lite.device_info().isas)
def test_native_with_sanitizers(name):
    check_sweep([native("address,undefined")], name, LITE_ISA=name)
    check_every_kernel([native("address,undefined")], name, 3000, LITE_ISA=name)


@pytest.mark.parametrize("target", ["aarch64", "armv7"])
def test_a_row_for_each_kind_of_step(target):
    command = [TARGETS[target].qemu, cross(target), "--op=all", "--json"]
    results = run_program(*command, LITE_ISA="").json()["results"]
    assert all(result["passed"] for result in results)
    assert {result["operation"].removeprefix("half_") for result in results} == CONTRACTS.keys() - {
        "copy"
    } | {
        "comparison",
        "int_elementwise",
        "fp_elementwise",
    }
    assert not [result for result in results if result["kernel"].endswith("_portable")]


def test_pool_has_no_races():
    # ThreadSanitizer needs addresses that are not randomised as widely as new kernels do it.
    command = ["setarch", "-R", native("thread"), "--random_cases=500", "--power_mode=2"]
    ran = run_program(*command, LITE_ISA="")
    assert (ran.status, ran.err) == (0, "")
    assert set(re.findall(r"_([a-z0-9]+) +\d+ runs", ran.out)) == {BASIC_ISA, "portable"}


@pytest.mark.parametrize(
    ("target", "compiler", "cpu", "features"),
    [
        ("aarch64", "gnu", "cortex-a53", "neon"),
        ("aarch64", "zig", "cortex-a76", "neon fp16 dotprod"),
        ("aarch64", "gnu", "max", "neon fp16 dotprod sve i8mm"),
        ("armv7", "gnu", "cortex-a7", "neon vfpv4"),
        ("armv7", "gnu", "cortex-a9,neon=off", ""),
        ("armv7", "zig", "cortex-a9", "neon"),
        ("armv7", "zig", "cortex-a9,neon=off", ""),
    ],
)
def test_emulated(target, compiler, cpu, features):
    command = [TARGETS[target].qemu, "-cpu", cpu, cross(target, compiler)]
    isa = next((name for name in ("i8mm", "dotprod", "neon") if name in features), "portable")
    device = run_program(*command, "--shape=9,9", "--json", LITE_ISA="").json()["device"]
    assert (device["isa"], device["features"]) == (isa, features.split())
    if cpu != "max" and (features or compiler == "gnu"):
        check_sweep(command, fp32_isa(isa), LITE_ISA=fp32_isa(isa))
    if features:
        check_every_kernel(command, isa, 1500, LITE_ISA="")
    else:  # the host tries every portable kernel; this CPU traps on a stray NEON instruction
        check_random_cases(command, isa, 400, LITE_ISA="")
        run_program(*command, LITE_ISA="neon").assert_refused("not available")


@pytest.mark.parametrize("target", ["aarch64", "armv7"])
def test_emulated_with_sanitizers(target):
    binary = cross(target, sanitize="address,undefined")
    command = [TARGETS[target].qemu, "-L", f"/usr/{TARGETS[target].gnu_triple}", binary]
    best = "i8mm" if target == "aarch64" else "neon"
    check_random_cases(command, best, 700, ASAN_OPTIONS="detect_leaks=0", LITE_ISA="")


@pytest.mark.parametrize("compiler", ["gnu", "zig"])
@pytest.mark.parametrize("target", ["aarch64", "armv7"])
def test_binaries_suit_android(target, compiler):
    image = cross(target, compiler).read_bytes()
    wide = image[4] == 2
    (table,) = struct.unpack_from("<Q" if wide else "<I", image, 32 if wide else 28)
    size, count = struct.unpack_from("<HH", image, 54 if wide else 42)
    headers = [
        struct.unpack_from("<II6Q" if wide else "<8I", image, table + i * size)
        for i in range(count)
    ]
    load, dynamic, interpreter = 1, 2, 3
    assert not {dynamic, interpreter} & {header[0] for header in headers}
    assert min(header[-1] for header in headers if header[0] == load) >= 16384
    # Android has no /tmp. The sources that assertions name may lie there.
    assert b"/tmp" not in re.sub(rb"/var/tmp|/tmp/[\w./-]+\.[ch]\0", b"", image)


def test_compiles_for_macos_without_binding():
    zig = toolchain("aarch64", "zig")
    variables = {
        name: value.replace("aarch64-linux-musl", "aarch64-macos")
        for name, value in zig.variables.items()
    }
    options = {"CMAKE_SYSTEM_NAME": "Darwin", "CMAKE_INSTALL_NAME_TOOL": "true", **QUICK}
    image = (
        build(Toolchain("zig", zig.version, variables), SOURCES, options) / "bin/lite_test"
    ).read_bytes()
    assert image[:4] == b"\xcf\xfa\xed\xfe"
    assert b"transpose_x32_neon" in image and b"sched_setaffinity" not in image


def test_reports_unavailable_binding(tmp_path):
    """Built as for a system other than Linux, and run here."""
    sources = [path for path in SOURCES.glob("runtime/*.c") if path.name != "isa.c"]
    (main := tmp_path / "main.c").write_text(
        '#include "runtime/isa.h"\n#include <stdio.h>\n'
        "const lite_isa *lite_isa_at(size_t i) { static lite_isa isa; return i ? 0 : &isa; }\n"
        "bool lite_cpu_has(const char *features) { return false; }\n"
        "lite_status lite_isa_choose(size_t *i) { *i = 0; return LITE_OK; }\n"
        "int main(void) { lite_context *c; lite_context_create(&c);\n"
        "  int failed = lite_context_set_run_mode(c, LITE_POWER_HIGH, 1) == LITE_BIND_FAILED;\n"
        '  printf("%d %d %s", lite_binding_available(), failed, lite_last_error()); }\n'
    )
    flags = ["-U__linux__", "-D_GNU_SOURCE", "-pthread", f"-I{SOURCES}", f"-I{SOURCES}/include"]
    compiled = run_program("cc", *flags, main, *sources, "-lm", "-o", tmp_path / "main")
    assert compiled.status == 0, compiled.err
    said = run_program(tmp_path / "main").out
    assert said.startswith("0 1 ") and said.endswith("binding is unavailable on this system")


@pytest.mark.parametrize("fault", ["skip_last", "flip_bit", "nan"])
def test_a_wrong_kernel_fails(fault):
    ran = run_program(native(), f"--fault={fault}", "--json")
    assert ran.json(status=1)["failures"] == 2 and "<- worst" in ran.err


@pytest.mark.parametrize("fault", ["over_read", "under_write"])
def test_guard_pages_catch_a_stray_kernel(fault):
    assert run_program(native(), f"--fault={fault}", "--shape=3,5").status == -signal.SIGSEGV


def without_times(report):
    timed = ("_ms", "gops", "gb_per_s", "memcpy_share")
    results = [{k: v for k, v in r.items() if not k.endswith(timed)} for r in report["results"]]
    return report | {"results": results, "keys": [sorted(result) for result in report["results"]]}


@pytest.mark.parametrize(
    "flags",
    [
        [],
        ["--noflag_nchw", "--in_channel", "5", "-batch=3", "--precision=int8", "--threads=1,3"],
        ["--shape=9,8,7", "--axes=-1,0,1", "--element_bytes=3", "--check_result=false"],
        ["--shape=90,80", "--kernel=strided_portable", "--power_mode=low", "--threads=0"],
        ["--batch=0"],
    ],
)
def test_same_flags_and_json_as_lite_bench(cli, flags):
    ours = cli("bench", *flags, "--json").json()
    assert without_times(run_program(native(), *flags, "--json").json()) == without_times(ours)


@pytest.fixture(params=["lite bench", "lite_test"])
def either(request, cli):
    return (
        lambda *flags: cli("bench", *flags)
        if request.param == "lite bench"
        else run_program(native(), *flags)
    )


def test_flagfiles_as_people_save_them(either, tmp_path):
    (inner := tmp_path / "a b.flags").write_bytes(
        b"\xef\xbb\xbf--batch=2\r\n\r\n  // two\r\n--in_width=3 "
    )
    (outer := tmp_path / "outer").write_text(
        f"# note\n--batch=9\n--flagfile={inner}\n\t--in_height=4\n"
    )
    (empty := tmp_path / "empty").touch()
    report = either("--flagfile", outer, f"--flagfile={empty}", "--in_channel=5", "--json").json()
    assert report["results"][0]["shape"] == [2, 5, 4, 3]
    outer.write_text(f"--flagfile={outer}")
    either(f"--flagfile={outer}").assert_refused("includes itself")
    outer.write_text("--batch=2", encoding="utf-16")
    either(f"--flagfile={outer}").assert_refused("not UTF-8")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--batch=-1"], "-1 is negative"),
        (["--shape=3,-4"], "-4 is negative"),
        (["--batch=1.5"], "--batch"),
        (["--repeats=0"], "--repeats"),
        (["--threads=300"], "threads"),
        (["--threads="], "empty"),
        (["--power_mode=7"], "unknown power mode"),
        (["--precision=fp64"], "fp64"),
        (["--batch=1000000000"], "memory"),
        (["--shape=4294967296,4294967296,4294967296"], "memory"),
        (["--shape=2,3", "--axes=0,0"], "axes once"),
        (["--cores=999"], "core 999"),
        (["--kernel=fastest"], "no kernel named 'fastest'"),
        (["--kernel=runs_portable"], "kernel runs_portable cannot move this"),
        (["--flagfile=missing"], "cannot read flagfile missing"),
        (["--colour=red"], "colour"),
        (["stray"], "unexpected argument"),
    ],
)
def test_bad_usage(either, flags, message):
    either(*flags).assert_refused(message)
