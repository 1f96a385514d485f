"""`lite device`, against QEMU, an sshd of our own on 127.0.0.1, and a fake adb."""

import getpass
import json
import os
import shlex
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from builds import SOURCES, toolchain
from exported_models import OPEN_MODELS, classifier, weights
from flow_models import parsed
from helpers import need, run_program
from onnx_models import run_oracle, saved
from shared_data import assert_close

from lite.bench.settings import Settings
from lite.cli.device_test import _on_each_tier
from lite.core.errors import LiteError
from lite.core.model_file import seal
from lite.deploy import toolchains
from lite.deploy.runners import QemuRunner
from lite.deploy.toolchains import TARGETS, find_toolchain

SMALL = ["--toolchain=gnu", "--in_height=8", "--in_width=9"]
EMULATE = "--launcher=qemu-aarch64 -cpu cortex-a53"
AWKWARD = "a b'\"$(touch injected);`touch injected`*"


@pytest.fixture(autouse=True)
def cross_tools(monkeypatch, tmp_path):
    need("qemu-aarch64")
    toolchain("aarch64", "gnu")
    monkeypatch.delenv("LITE_ISA", raising=False)
    monkeypatch.chdir(tmp_path)


def write_script(path, body):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


def test_build_is_cached_by_content(cli, tmp_path):
    flags = ["device", "build", "--target=aarch64", "--toolchain=gnu", "--output=new/out"]
    assert cli(*flags).out == "new/out/lite_run\nnew/out/lite_test\n"
    assert "passed" in run_program("qemu-aarch64", "new/out/lite_test", "--shape=9,9").out

    edited = Path(shutil.copytree(SOURCES, tmp_path / "my sources"))
    assert cli(*flags, f"--source={edited}").err == ""
    with (edited / "runtime/affinity.c").open("a") as file:
        file.write("#error my edit\n")
    cli(*flags, f"--source={edited}").assert_refused("error: #error my edit")
    assert Path("new/out/lite_test").is_file()


def test_toolchain_choice(monkeypatch, tmp_path):
    target = TARGETS["aarch64"]
    assert toolchain("aarch64", "zig") == find_toolchain(target)
    gcc = shutil.which("aarch64-linux-gnu-gcc")
    for name in ("gnu", gcc, "aarch64-linux-gnu-", "aarch64-linux-gnu", str(Path(gcc).parent)):
        assert find_toolchain(target, name).variables["CMAKE_C_COMPILER"] == gcc
    with pytest.raises(LiteError, match="compiles for aarch64-linux-gnu, not armv7"):
        find_toolchain(TARGETS["armv7"], gcc)
    monkeypatch.setattr(toolchains, "zig_toolchain", lambda *arguments: None)
    assert find_toolchain(target).variables["CMAKE_C_COMPILER"] == gcc
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(LiteError, match="`cross` extra or put aarch64-linux-gnu-gcc on PATH"):
        find_toolchain(target)


def test_an_ndk_is_driven_through_its_toolchain_file(cli, tmp_path):
    (folder := tmp_path / "ndk/build/cmake").mkdir(parents=True)
    (folder / "android.toolchain.cmake").write_text(
        'message(FATAL_ERROR "${ANDROID_ABI} ${ANDROID_PLATFORM}")'
    )
    for target, abi in (("aarch64", "arm64-v8a"), ("armv7", "armeabi-v7a")):
        ran = cli("device", "build", f"--target={target}", "--toolchain=ndk", "--output=out")
        ran.assert_refused(f"{abi} android-21")


def test_qemu(cli, tmp_path):
    flags = ["device", "test", "--runner=qemu", *SMALL, "--repeats=5"]
    table = cli(*flags, "--cpu=cortex-a76")
    assert table.status == 0 and "nothing about hardware" in table.err
    assert all(word in table.out for word in ("(emulated)", "dotprod", "transpose_x8_neon", "GOPS"))

    report = cli(*flags, "--json").json()
    assert [len(result["laps_ms"]) for result in report["results"]] == [5, 5]
    for lap, status in ((1e6, 0), (1e-9, 1)):
        for result in report["results"]:
            result["laps_ms"] = [lap] * 5
        Path("old.json").write_text(json.dumps(report))
        assert cli(*flags, "--repeats=1", "--baseline=old.json").status == status
    cli(*flags, "--cpu=max", "--baseline=old.json").assert_refused("unlike device")
    cli("bench", "--baseline=old.json").assert_refused("unlike device")

    unsized = ["device", "test", "--runner=qemu", "--toolchain=gnu"]
    assert "transpose_x64_neon" in cli(*unsized, "--list_kernels").out
    assert cli(*unsized, "--random_cases=20", "--json").json()["runs"] == 20


def test_each_tier(cli):
    report = cli(
        "device", "test", "--runner=qemu", *SMALL, "--each_tier", "--threads=0", "--json"
    ).json()
    tiers = [tier["cores"] for tier in report["device"]["tiers"]]
    assert [result["cores"] for result in report["results"][::2]] == tiers
    device = {"tiers": [{"cores": [8]}, {"cores": [4, 5, 6]}, {"cores": [0, 1]}]}
    runs = _on_each_tier(Settings(threads=(1, 2)), device)
    assert [run.cores for run in runs] == [(8,), (4,), (4, 5), (0,), (0, 1)]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "say where to run"),
        (["--runner=ssh"], "needs --host"),
        (["--runner=qemu", "--serial=x"], "--serial does not go with --runner=qemu"),
        (["--runner=qemu", "--cpu=z80"], "z80"),
        (["--runner=qemu", "--toolchain=/nowhere"], "is not zig, gnu"),
        (["--runner=qemu", "--source=."], "neither lite's arm_kernels"),
        (["--runner=qemu", "--batch=2000000000"], "memory"),
        (["--runner=qemu", "--batch=99", "--warmup=1000000", "--timeout=1"], "timed out after 1 s"),
    ],
)
def test_failures(cli, flags, message):
    cli("device", "test", *SMALL, *flags).assert_refused(message)


@pytest.fixture
def sshd(tmp_path):
    """Flags that reach a server whose `uname -m` says aarch64."""
    need("/usr/sbin/sshd", "ssh", "ssh-keygen")
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    write_script(tmp_path / "bin/uname", "echo aarch64")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    Path("config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {tmp_path}/host\nPidFile {tmp_path}/pid\n"
        f"AuthorizedKeysFile {tmp_path}/user.pub\nStrictModes no\nPasswordAuthentication no\n"
        f"ForceCommand echo Welcome; cd {tmp_path}; PATH={tmp_path}/bin:$PATH; "
        'eval "$SSH_ORIGINAL_COMMAND"\n'
    )
    Path("known").write_text(f"[127.0.0.1]:{port} {Path('host.pub').read_text()}")
    with subprocess.Popen(["/usr/sbin/sshd", "-D", "-f", tmp_path / "config"]) as server:
        while not Path("pid").exists():
            assert server.poll() is None
            time.sleep(0.02)
        options = [
            f"IdentityFile={tmp_path}/user",
            f"UserKnownHostsFile={tmp_path}/known",
            "BatchMode=yes",
        ]
        yield [
            f"--host=ssh://{getpass.getuser()}@127.0.0.1:{port}",
            *(f"--ssh_option={o}" for o in options),
        ]
        server.terminate()


@pytest.fixture
def adb(tmp_path, monkeypatch):
    fake = Path(__file__).parent / "data" / "fake_adb.py"
    write_script(tmp_path / "bin/adb", f'exec {shlex.join([sys.executable, str(fake)])} "$@"')
    write_script(
        tmp_path / "bin/getprop", '[ "$1" = ro.product.cpu.abi ] && echo "${ABI:-arm64-v8a}"'
    )
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    monkeypatch.setenv("FAKE_ADB_LOG", str(tmp_path / "calls"))
    return ["--serial=phone 1"]


@pytest.fixture(params=["sshd", "adb"])
def remote(request, cli):
    flags = request.getfixturevalue(request.param)
    return lambda *more: cli(
        "device", "test", *SMALL, *flags, EMULATE, f"--remote_dir={AWKWARD}", *more
    )


def test_remote_run_detects_the_target_and_cleans_up(remote):
    report = remote("--json").json()
    assert report["device"]["machine"] == "aarch64"
    assert [(r["kernel"], r["passed"]) for r in report["results"]] == [
        (f"transpose_x{n}_neon", True) for n in (32, 8)
    ]
    remote(f"--kernel={AWKWARD}").assert_refused(f"no kernel named '{AWKWARD}'")
    assert not list(Path(AWKWARD).iterdir()) and not Path("injected").exists()


def test_remote_failures(remote):
    remote("--launcher=sh -c 'kill -ILL $$'").assert_refused("lite_test killed by SIGILL")
    remote("--launcher=/nowhere").assert_refused("could not be started")
    remote("--remote_dir=/dev/null/x").assert_refused("Not a directory")
    spoil = 'case "$*" in *--info*) ;; *) set -- "$@" --fault=flip_bit ;; esac; qemu-aarch64 "$@"'
    spoiled = f"--launcher=sh -c '{spoil}' sh"
    assert remote(spoiled, "--json").json(status=1)["failures"] == 2


def test_ssh_refusal(cli, sshd):
    Path("user.pub").write_text("")
    cli("device", "test", *SMALL, *sshd).assert_refused("Permission denied")
    cli("device", "test", "--host=-oProxyCommand=true").assert_refused("not a host name")


def test_adb_calls_and_troubles(cli, adb, monkeypatch):
    flags = ["device", "test", *SMALL, *adb, EMULATE, "--remote_dir=phone"]
    assert cli(*flags).status == 0
    calls = [json.loads(line) for line in Path("calls").read_text().splitlines()]
    assert {(*call[:3], len(call)) for call in calls} == {
        ("-s", "phone 1", "shell", 4),
        ("-s", "phone 1", "push", 5),
    }
    cli(*flags, "--serial=other").assert_refused("device 'other' not found")
    cli(*flags, "--batch=99", "--warmup=1000000", "--timeout=2").assert_refused(
        "timed out after 2 s"
    )
    for trouble, message in {
        "full": "No space left",
        "unplugged": "lost the connection",
        "hangs": "adb timed out",
    }.items():
        monkeypatch.setenv("FAKE_ADB_TROUBLE", trouble)
        cli(*flags, "--timeout=2").assert_refused(message)
    monkeypatch.delenv("FAKE_ADB_TROUBLE")
    monkeypatch.setenv("ABI", "riscv64")
    cli(*flags).assert_refused("is 'riscv64'")


def test_library(cli):
    flags = ["--target=aarch64", "--toolchain=gnu", "--library", "--output=out", "--json"]
    assert {"out/include/lite.h", "out/lib/liblite.a", "out/lib/liblite.so"} < {
        *cli("device", "build", *flags).json()["files"]
    }
    Path("main.c").write_text(
        "#include <lite.h>\n#include <stdio.h>\n"
        "int main(void) { lite_context *c; puts(lite_dtype_name(1)); "
        "return lite_context_create(&c); }"
    )
    run_program("aarch64-linux-gnu-gcc", "main.c", "-Iout/include", "-Lout/lib", "-llite")
    qemu = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-E", "LD_LIBRARY_PATH=out/lib"]
    assert run_program(*qemu, "a.out")[:2] == (0, "float32\n")


@pytest.fixture
def run_model(cli):
    saved(classifier(), Path("m.onnx"))
    np.save("x.npy", weights(1, 3, 8, 6))
    return lambda *flags, model="m.onnx": cli(
        "device", "run", model, "--input=x.npy", "--toolchain=gnu", *flags
    )


@pytest.mark.parametrize("runner", ["sshd", "adb"])
def test_a_model_runs_remotely(run_model, request, runner):
    flags = [*request.getfixturevalue(runner), EMULATE, f"--remote_dir={AWKWARD}"]
    report = run_model(*flags, "--output_dir=out", "--repeats=2", "--json").json()
    assert report["passed"] and report["isa"] == "neon" and len(report["laps_ms"]) == 2
    assert_close(np.load("out/output_0.npy"), run_oracle(classifier(), {"x": np.load("x.npy")})[0])
    assert not list(Path(AWKWARD).iterdir()) and not Path("injected").exists()


def test_a_model_runs_under_qemu(run_model, cli):
    ran = run_model("--runner=qemu", "--layers", "--profile", "--threads=2")
    assert ran.status == 0 and "no layer differs" in ran.out and "stem + relu" in ran.out
    cli("export", "m.onnx", "--input_shape=1,3,8,6", "--output=m.lite")
    assert "passed" in run_model("--runner=qemu", model="m.lite").out
    run_model("--runner=qemu", "--layers", model="m.lite").assert_refused("give its source model")


@pytest.mark.parametrize("name", OPEN_MODELS)
def test_layers_takes_ranges_and_several_parts(run_model, name):
    shapes = {
        "ranged": ((3, 2, 6, 7), "--input_shape=1..3,2,2..12/2,2..40"),
        "piping": ((2, 2, 70, 80), "--input_shape=1..2,2,1..90,2..90"),
        "caching": (
            (2, 4, 3),
            "--input_shape=x:2,1..8,3",
            "--input_shape=past:2,5,3",
            "--input=past:past.npy",
        ),
    }
    shape, *flags = shapes.get(name, ((5, 3), "--input_shape=1..40,3"))
    saved(OPEN_MODELS[name].proto, Path("m.onnx"))
    np.save("x.npy", weights(*shape))
    np.save("past.npy", weights(2, 5, 3))
    ran = run_model("--runner=qemu", "--layers", *flags)
    assert ran.status == 0 and "no layer differs" in ran.out, ran
    OPEN_MODELS[name].save("m.lite")
    assert run_model("--runner=qemu", "--json", model="m.lite").json()["passed"]


def test_layers_finds_a_fault_after_a_branch(run_model, monkeypatch):
    text = OPEN_MODELS["branching"].text.replace("Exp(x)", "Mul(x, factor)")
    saved(
        parsed(text.replace("<float zero", "<float[3] factor = {7, 1, 2}, float zero")),
        Path("m.onnx"),
    )
    spoil_weight(monkeypatch, np.float32(7).tobytes())
    for sign, status, verdict in [(1, 0, "no layer differs"), (-1, 1, "(Mul), by elementwise")]:
        np.save("x.npy", sign * abs(weights(5, 3)))
        ran = run_model("--runner=qemu", "--layers", "--input_shape=1..40,3")
        assert ran.status == status and verdict in ran.out, ran


def spoil_weight(monkeypatch, weight):
    """The device goes wrong in one layer, as it gets another weight for it."""

    def push_spoiled(self, local, remote):
        data = bytearray(local.read_bytes())
        if remote.endswith(".lite"):
            seal(data := data.replace(weight, np.float32(3).tobytes()))
        Path(remote).write_bytes(data)

    monkeypatch.setattr(QemuRunner, "push", push_spoiled)


def test_layers_names_the_first_that_differs(run_model, monkeypatch):
    head = next(x.raw_data for x in classifier().graph.initializer if x.name == "w2")
    spoil_weight(monkeypatch, np.frombuffer(head, "f4").max().tobytes())
    ran = run_model("--runner=qemu")
    assert ran.status == 1 and "FAILED" in ran.out and "--layers" in ran.err
    ran = run_model("--runner=qemu", "--layers")
    assert ran.status == 1 and "first layer that differs is head (Conv), by " in ran.out
