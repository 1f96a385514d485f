import json
import math

import numpy as np
import pytest
from helpers import ROOT

import lite
from lite.cli.main import COMMANDS
from lite.core.copy import CopyPlan

SMALL = ["--in_channel=9", "--in_height=7", "--in_width=8"]


@pytest.fixture
def lazy_kernel(monkeypatch):
    """Leaves one element as it was."""
    run = CopyPlan.run

    def all_but_one(self):
        kept = self.destination[0, 1, 2, 3]
        run(self)
        self.destination[0, 1, 2, 3] = kept

    monkeypatch.setattr(CopyPlan, "run", all_but_one)


def test_defaults(cli):
    results = cli("bench", "--json").json()["results"]
    assert [result["name"] for result in results] == [
        f"nchw_to_nhwc {p} 1x32x112x112" for p in ("fp32", "int8")
    ]
    for result, width in zip(results, (4, 1), strict=True):
        assert (result["threads"], result["cores"], result["passed"]) == (1, [], True)
        (lap,) = result["laps_ms"]
        assert result["gops"] == pytest.approx(2 * 32 * 112 * 112 / lap / 1e6)
        assert result["gb_per_s"] == pytest.approx(result["gops"] * width)
    table = cli("bench").out
    assert all(
        word in table for word in ("mean ms", "min ms", "GOPS", "GB/s", "of memcpy", "max ratio")
    )


def test_sweep(cli, isa):
    report = cli("bench", "--basic_test", "--json").json()
    results = report["results"]
    assert (report["runs"], report["failures"]) == (1536, 0)
    assert (
        len({(result["name"], result["threads"]) for result in results if result["passed"]}) == 1536
    )
    assert {r["shape"][3] for r in results if r["operation"] == "nhwc_to_nchw"} == {3, 4, 32, 112}
    threaded = {result["kernel"] for result in results if result["threaded"]}
    assert threaded == {result["kernel"] for result in results}
    families = {name.rpartition("_")[0].replace("_lines", "") for name in threaded}
    assert len(families) == (2 if isa == "portable" else 8)


def test_shape_flags_keep_their_meaning(cli):
    (result,) = cli("bench", *SMALL, "--noflag_nchw", "--precision=int8", "--json").json()[
        "results"
    ]
    assert result["name"] == "nhwc_to_nchw int8 1x7x8x9"


def test_kernel_authors_flags(cli):
    kernels = cli("bench", "--list_kernels", "--json").json()
    assert {
        "name": "strided_portable",
        "operation": "permute",
        "precision": "any",
        "layout": "any",
        "isa": "portable",
    } in kernels
    flags = ["--shape=40,5,33", "--axes=2,1,0", "--element_bytes=3", "--threads=1,4", "--json"]
    results = cli("bench", *flags).json()["results"]
    assert [(r["name"], r["threads"]) for r in results] == [
        ("permute x24 40x5x33 by 2,1,0", n) for n in (1, 4)
    ]
    forced = cli("bench", "--kernel=strided_portable", "--json").json()["results"]
    assert [result["kernel"] for result in forced] == ["strided_portable"] * 2


def test_cores(cli, allowed_cpus):
    core = max(allowed_cpus)
    assert cli("bench", f"--cores={core}", "--json").json()["results"][0]["cores"] == [core]


def test_a_wrong_kernel_fails(cli, lazy_kernel):
    assert cli("bench", *SMALL, "--json").json(status=1)["failures"] == 2
    assert cli("bench", *SMALL, "--nocheck_result", "--json").json()["results"][0]["passed"] is None
    ran = cli("compare", *SMALL)
    assert ran.status == 1
    assert all(word in ran.out for word in ("input", "reference", "result", "difference"))
    assert "[0, 1, 2, 3]" in next(line for line in ran.out.splitlines() if "worst" in line)


def test_compare_kernels_and_files(cli, tmp_path):
    assert cli("compare", *SMALL, "--json").json()["passed"]
    a, b, c, d = (tmp_path / f"{name}.npy" for name in "abcd")
    for path, values in {a: [1.0, 2.0], b: [1.0, 2.1], c: [1.0, math.nan], d: [1.0]}.items():
        np.save(path, values)
    assert cli("compare", a, a).status == cli("compare", a, b, "--max_diff=0.2").status == 0
    assert cli("compare", a, b, "--json").json(status=1)["worst_index"] == [1]
    assert cli("compare", a, c, "--json").json(status=1)["max_diff"] == "inf"
    assert "2.1" in cli("compare", a, b).out
    cli("compare", a, d).assert_refused("shapes differ")
    cli("compare", a).assert_refused("two .npy files")


@pytest.mark.parametrize("preset", sorted(ROOT.glob("flags/*.flags")), ids=lambda path: path.name)
def test_presets_work_outside_the_checkout(cli, preset, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cli("bench", f"--flagfile=flags/{preset.name}", *SMALL, "--nobasic_test").status == 0


def test_info_and_help(cli):
    info = cli("info", "--json").json()
    assert info["isa"] == lite.KernelContext().isa and set(info["modes"]) == set(
        lite.PowerMode.__members__
    )
    assert all(word in cli("info").out for word in ("tier", "L2", "features", "RAND_LOW"))
    for command in COMMANDS:
        assert command in cli("--help").out
        assert f"usage: lite {command}" in cli(*command.split(), "--help").out
    cli().assert_refused("no command")
    cli("frobnicate").assert_refused("unknown command")


@pytest.fixture
def against(cli, tmp_path, monkeypatch):
    """Benchmarks with the given laps against a baseline with the laps 1.0, 1.0 and 1.0."""

    def run(laps, *flags, edit=lambda report: None):
        monkeypatch.setattr("lite.bench.layout.time_laps", lambda call, *_: (call(), [1.0] * 3)[1])
        report = cli("bench", *SMALL, "--json").json()
        edit(report)
        (tmp_path / "old.json").write_text(json.dumps(report))
        monkeypatch.setattr("lite.bench.layout.time_laps", lambda call, *_: (call(), laps)[1])
        return cli("bench", *SMALL, f"--baseline={tmp_path / 'old.json'}", *flags)

    return run


@pytest.mark.parametrize(
    ("laps", "flags", "status"),
    [
        ([0.5] * 3, [], 0),
        ([1.04] * 3, [], 0),
        ([1.2] * 3, [], 1),
        ([1.2] * 3, ["--tolerance=0.25"], 0),
        ([0.8, 0.9, 1.2, 1.5, 1.6], [], 0),  # within the spread
    ],
)
def test_baseline(against, laps, flags, status):
    changes = against(laps, *flags, "--json").json(status)["baseline"]
    assert [change["ratio"] for change in changes] == [np.median(laps)] * 2
    assert ("SLOWER" in against(laps, *flags).out) == bool(status)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda report: report["device"].update(name="Other"), "unlike device"),
        (lambda report: report["device"]["tiers"][0].update(max_khz=1), "unlike device"),
        (lambda report: report.pop("results"), "lacks 'results'"),
        (lambda report: report["results"][0].update(laps_ms=[]), "not the --json output"),
        (lambda report: report["results"].clear(), "none of these cases"),
    ],
)
def test_bad_baselines(against, edit, message):
    against([1.0], edit=edit).assert_refused(message)


def test_light_suite_checks_every_operator_in_c(cli):
    results = cli("bench", "--suite=light", "--threads=1,3", "--repeats=2", "--json").json()[
        "results"
    ]
    assert {result["name"].split()[0] for result in results if result["passed"]} == set(
        lite.ops.__all__
    )
    assert {result["name"].split()[0] for result in results if "host" in result["kernel"]} == {
        "firas_sparse"
    }


def test_one_operator(cli):
    ran = cli("bench", "--op=tanh", "--buffers=3", "--suite=light")
    assert ran.status == 0 and all(
        word in ran.out for word in ("tanh 128x768", "median ms", "spread ms")
    )
    results = cli("bench", "--op=parallel_loop", "--threads=1,2", "--json").json()["results"]
    assert [(result["threaded"], len(result["laps_ms"])) for result in results] == [
        (False, 9),
        (True, 9),
    ]
    cli("bench", "--op=frobnicate").assert_refused("unknown operator 'frobnicate'")
    cli("bench", "--op=relu_grad", "--buffers=999").assert_refused("memory")


def test_a_wrong_operator_kernel_fails(cli, monkeypatch):
    monkeypatch.setattr("lite.core.executor.NativeProgram.run_steps", lambda *arguments: None)
    assert cli("bench", "--op=floor", "--json").json(status=1)["failures"] == 1
    assert cli("compare", "--op=less").status == 1
