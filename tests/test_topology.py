import json
from pathlib import Path

import pytest

import lite
from lite import PowerMode
from lite.core.device import Topology

DATA = json.loads((Path(__file__).parent / "data" / "cpu_topologies.json").read_text())
DEVICES = {device["name"]: device for device in DATA["devices"]}
ONE_TIER_OF_TWO_CLUSTERS = "xiaomi-redmi-note-4"


def write_tree(root, device, midr_in_sysfs=False):
    files = {"present": device["present"], "online": device["online"]}
    cpuinfo = ""
    for cpu in device["cpus"]:
        facts = {
            "cpufreq/cpuinfo_max_freq": cpu.get("max_freq_khz"),
            "cpufreq/related_cpus": cpu.get("related_cpus"),
            "cpu_capacity": cpu.get("capacity"),
        }
        for index, cache in enumerate(cpu.get("caches", [])):
            facts |= {f"cache/index{index}/{key}": value for key, value in cache.items()}
        if "part" in cpu and midr_in_sysfs:
            midr = int(cpu["implementer"], 16) << 24 | 0x1F0002 | int(cpu["part"], 16) << 4
            facts["regs/identification/midr_el1"] = f"0x{midr:016x}"
        elif "part" in cpu:
            cpuinfo += (
                f"processor\t: {cpu['id']}\nBogoMIPS\t: 38.40\n"
                f"CPU implementer\t: {cpu['implementer']}\nCPU part\t: {cpu['part']}\n\n"
            )
        files |= {f"cpu{cpu['id']}/{name}": value for name, value in facts.items() if value}
    files = {f"sys/devices/system/cpu/{name}": value for name, value in files.items()}
    for name, value in (files | {"proc/cpuinfo": cpuinfo + "Hardware\t: Some Chip"}).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{value}\n")
    return root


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
