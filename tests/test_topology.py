from pathlib import Path

import pytest
from helpers import ROOT, need, run_program
from sysfs_trees import DEVICES, chip, core, write_files, write_tree

import lite
from lite import PowerMode
from lite.core.device import Topology
from lite.core.native import lib

ONE_TIER_OF_TWO_CLUSTERS = "xiaomi-redmi-note-4"


def online_cores(device):
    spans = ([int(end) for end in span.split("-")] for span in device["online"].split(","))
    return {core for span in spans for core in range(span[0], span[-1] + 1)}


def tier_cores(topology):
    return [list(tier.cores) for tier in topology.tiers]


def test_all_devices_are_covered():
    assert len(DEVICES) == 11


@pytest.mark.parametrize("midr_in_sysfs", [False, True])
@pytest.mark.parametrize("name", DEVICES)
def test_real_devices(tmp_path, name, midr_in_sysfs):
    device, online = DEVICES[name], online_cores(DEVICES[name])
    clusters = [sorted(online & set(cluster["cpus"])) for cluster in device["expected_clusters"]]
    expected = (
        [sorted(online)] if name == ONE_TIER_OF_TWO_CLUSTERS else list(filter(None, clusters))
    )
    topology = Topology(write_tree(tmp_path, device, midr_in_sysfs))
    assert tier_cores(topology) == expected
    for mode in PowerMode:
        for threads in (0, 1, 3, 256):
            for turn in range(0, 110, 10):
                cores = topology.choose(mode, threads, turn)
                assert cores and set(cores) <= online and len(set(cores)) == len(cores)


@pytest.mark.parametrize(
    ("name", "mode", "threads", "turn", "cores"),
    [
        ("pixel-8", "HIGH", 0, 0, (8, 7, 6, 5, 4)),
        ("pixel-8", "HIGH", 2, 50, (8, 7)),
        ("pixel-8", "LOW", 99, 0, (0, 1, 2, 3)),
        ("pixel-8", "FULL", 7, 0, (8, 7, 6, 5, 4, 0, 1)),
        ("pixel-8", "RAND_HIGH", 2, 9, (8, 7)),
        ("pixel-8", "RAND_HIGH", 2, 10, (7, 6)),
        ("pixel-8", "RAND_LOW", 2, 30, (3, 0)),
        ("moto-g-gen5", "HIGH", 0, 0, (3, 2, 1, 0)),
        ("nexus5x", "HIGH", 0, 0, (3, 2, 1, 0)),
        ("nexus5x", "FULL", 0, 0, (3, 2, 1, 0)),
        ("alcatel-revvl", "LOW", 1, 0, (4,)),
    ],
)
def test_power_modes(tmp_path, name, mode, threads, turn, cores):
    assert (
        Topology(write_tree(tmp_path, DEVICES[name])).choose(PowerMode[mode], threads, turn)
        == cores
    )


def test_only_allowed_cores_are_ranked(tmp_path):
    root = write_tree(tmp_path, DEVICES["pixel-8"])
    assert tier_cores(Topology(root, "1,5-6")) == [[5, 6], [1]]
    assert Topology(root, "4-5").choose(PowerMode.LOW) == (4, 5)
    with pytest.raises(lite.LiteError, match="no core is both online and allowed"):
        Topology(root, "12")


def test_capacity_outranks_type_and_clock(tmp_path):
    capacities = [1024, 300, 700, 300]
    cpus = [
        {
            "id": i,
            "capacity": capacity,
            "max_freq_khz": 3000000 - capacity,
            "implementer": "0x41",
            "part": "0xd03",
        }
        for i, capacity in enumerate(capacities)
    ]
    root = write_tree(tmp_path, {"present": "0-3", "online": "0-3", "cpus": cpus})
    assert tier_cores(Topology(root)) == [[0], [2], [1, 3]]


def test_names_and_caches(tmp_path):
    topology = Topology(write_tree(tmp_path, DEVICES["pixel-c"]))
    (tier,) = topology.tiers
    assert (topology.name, tier.core_type, tier.max_khz) == ("Some Chip", "Cortex-A57", 1912500)
    assert (tier.l1_bytes, tier.l2_bytes, tier.l3_bytes) == (32 << 10, 2048 << 10, 0)


def test_missing_tree(tmp_path):
    with pytest.raises(lite.LiteError, match="cpu/present"):
        Topology(tmp_path)


@pytest.mark.parametrize(
    ("slow", "fast", "is_little"),
    [
        (core("51:001", 3532800, capacity=792), core("51:001", 4320000, capacity=1024), False),
        (core("51:001", 3532800), core("51:001", 4320000), False),
        (core("41:d81", 2400000), core("41:d82", 3300000), False),
        (core(capacity=700), core(capacity=1024), False),
        (core(khz=4900000), core(khz=5100000), False),
        (core("41:d03", 1989000, capacity=590), core("41:d09", 1989000, capacity=1024), True),
        (core("41:d03", 1989000), core("41:d09", 1989000), True),
        (core("41:d0b", 1200000), core("41:d0b", 2800000), True),
        (core(khz=1800000), core(khz=2200000), True),
    ],
)
def test_a_core_near_the_fastest_is_not_little(tmp_path, slow, fast, is_little):
    topology = Topology(write_tree(tmp_path, chip((6, slow), (2, fast))))
    assert topology.choose(PowerMode.HIGH, 4) == ((7, 6) if is_little else (7, 6, 5, 4))
    assert topology.choose(PowerMode.LOW) == (0, 1, 2, 3, 4, 5)
    assert sorted(topology.choose(PowerMode.FULL)) == list(range(8))


@pytest.mark.parametrize("siblings", [["0-1", "0-1", "2-3", "2-3"], ["0,2", "1,3", "0,2", "1,3"]])
@pytest.mark.parametrize("mode", PowerMode)
def test_whole_cores_come_before_siblings(tmp_path, siblings, mode):
    root = write_tree(tmp_path, chip(*((1, core(siblings=each)) for each in siblings)))
    for topology in (Topology(root), Topology(root, "1-3")):
        for turn in range(0, 50, 10):
            assert len({siblings[cpu] for cpu in topology.choose(mode, 2, turn)}) == 2
    assert sorted(Topology(root).choose(mode)) == [0, 1, 2, 3]


def test_slower_whole_cores_come_before_faster_siblings(tmp_path):
    fast = [(2, core(capacity=1024, siblings=pair)) for pair in ("0-1", "2-3")]
    topology = Topology(write_tree(tmp_path, chip(*fast, (2, core(capacity=600)))))
    assert topology.choose(PowerMode.FULL) == (3, 1, 4, 5, 2, 0)
    assert topology.choose(PowerMode.HIGH) == (3, 1, 2, 0)


def version_1(folder, quota):
    return {f"{folder}/cpu.cfs_quota_us": quota, f"{folder}/cpu.cfs_period_us": 100000}


@pytest.mark.parametrize(
    ("groups", "limits", "threads"),
    [
        ("0::/", {"cpu.max": "200000 100000"}, 2),
        ("0::/", {"cpu.max": "max 100000"}, 8),
        ("0::/", {"cpu.max": "2500 1000"}, 3),
        ("0::/", {"cpu.max": "1000 100000"}, 1),
        ("0::/", {"cpu.max": "9223372036854775807 1"}, 8),
        ("0::/", {"cpu.max": "5 0"}, 8),
        ("0::/a/b", {"a/cpu.max": "300000 100000", "a/b/cpu.max": "500000 100000"}, 3),
        ("0::/a/b", {"a/b/cpu.max": "400000 100000", "c/cpu.max": "100000 100000"}, 4),
        ("3:cpuset:/c\n2:cpu,cpuacct:/a\n0::/", version_1("cpu,cpuacct/a", 200000), 2),
        ("2:cpu:/a\n1:cpuset:/c", version_1("cpu/a", -1) | version_1("cpu/c", 100000), 8),
        ("2:cpuacct,cpu:/docker/1f", version_1("cpu", 150000), 2),
    ],
)
def test_a_quota_limits_only_the_default_thread_count(tmp_path, groups, limits, threads):
    files = {f"sys/fs/cgroup/{name}": text for name, text in limits.items()}
    write_files(tmp_path, files | {"proc/self/cgroup": groups})
    topology = Topology(write_tree(tmp_path, chip((8, core()))))
    assert {len(topology.choose(mode)) for mode in PowerMode} == {threads}
    assert len(topology.choose(PowerMode.HIGH, 6)) == 6


A55 = core("41:d05", revision=1)


@pytest.mark.parametrize("midr_in_sysfs", [False, True])
@pytest.mark.parametrize(
    ("device", "expected"),
    [
        (DEVICES["huawei-mate-20"], True),
        (chip((4, core("51:805")), (4, core("51:804"))), True),
        (chip((4, A55), (2, core("41:d0a", revision=2)), (2, core("53:003"))), True),
        (chip((4, A55), (4, core("41:d0a", revision=1))), False),
        (chip((8, core("41:d05", revision=0))), False),
        (chip((4, core("51:803", revision=7)), (4, core("51:802", revision=6))), False),
        (chip((4, A55), (4, core("53:002"))), False),  # only the little cores have them
        (chip((4, A55), (4, core()), online="0-3"), False),
        (chip((8, A55), features="fp asimd asimddp"), False),  # then HWCAP is to be believed
        (DEVICES["oppo-r15"], False),
    ],
)
def test_dotprod_that_the_kernel_does_not_report(tmp_path, device, expected, midr_in_sysfs):
    root = write_tree(tmp_path, device, midr_in_sysfs)
    assert lib.lite_has_unreported_dotprod(bytes(root)) == expected


@pytest.fixture(scope="module")
def on_a_mac(tmp_path_factory):
    """The topology code, built as for macOS with a sysctl that answers from the environment."""
    need("cc")
    folder, sources = tmp_path_factory.mktemp("mac"), ROOT / "arm_kernels"
    declaration = "int sysctlbyname(const char *, void *, size_t *, void *, size_t);"
    write_files(folder, {"sys/sysctl.h": declaration})
    names = ["affinity", "core_choice", "core_types", "error", "sysctl", "topology"]
    files = [Path(__file__).parent / "data/fake_mac.c"]
    files += [sources / f"runtime/{name}.c" for name in names]
    flags = ["-U__linux__", "-D__APPLE__", f"-I{folder}", f"-I{sources}", f"-I{sources}/include"]
    compiled = run_program("cc", *flags, *files, "-o", folder / "mac")
    assert compiled.status == 0, compiled.err
    return lambda values: run_program(folder / "mac", **values).out.split()


@pytest.mark.parametrize(("name", "high"), [("Efficiency", "6"), ("Performance", "8")])
@pytest.mark.native_only
def test_performance_levels_of_a_mac(on_a_mac, name, high):
    levels = {"0.logicalcpu": "6", "0.l1dcachesize": "131072", "1.logicalcpu": "2", "1.name": name}
    values = {f"hw.perflevel{key}": value for key, value in levels.items()}
    assert on_a_mac(values | {"hw.nperflevels": "2"}) == ["2", high, "2", "131072"]


@pytest.mark.native_only
def test_a_mac_without_performance_levels(on_a_mac):
    assert on_a_mac({}) == ["1", "8", "8", "0"]
