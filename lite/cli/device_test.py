"""usage: lite device test --host=HOST | --runner=adb | --runner=qemu [FLAGS]

Builds lite_test, ships it, and times and checks kernels on the device. It takes the flags of
lite bench.
"""

import dataclasses
from typing import Any

from lite.bench.results import Report
from lite.bench.settings import Settings
from lite.cli.device_options import DEVICE_FLAGS, as_flags, find_binary, make_runner
from lite.cli.options import (
    SETTINGS_FLAGS,
    flag,
    read_settings,
    refuse_arguments,
    refuse_flags,
    switch,
)
from lite.cli.output import print_device, print_note
from lite.cli.verdict import BASELINE_FLAGS, conclude, read_baseline
from lite.core.errors import LiteValueError
from lite.deploy.runners import QemuRunner, Runner

FLAGS = {
    **SETTINGS_FLAGS,
    **BASELINE_FLAGS,
    **DEVICE_FLAGS,
    "each_tier": switch("Run on every tier of cores in turn."),
    "list_kernels": switch("List the kernels that the device can run."),
    "random_cases": flag(int, 0, "Check this many random cases of each kernel, untimed.", least=0),
}


def _measure(runner: Runner, program: str, arguments: list[str]) -> Report:
    report, warnings = runner.report_of(program, arguments, Report.from_json)
    if warnings:
        print_note(warnings)
    return report


def _on_each_tier(settings: Settings, device: dict[str, Any]) -> list[Settings]:
    counts = (0,) if settings.basic_test else settings.threads
    choices = (
        tuple(tier["cores"][: count or None]) for tier in device["tiers"] for count in counts
    )
    return [
        dataclasses.replace(settings, cores=cores, threads=Settings.threads)
        for cores in dict.fromkeys(choices)
    ]


def _relay(values: Any, runner: Runner, program: str, settings: Settings) -> int:
    """For the modes whose output needs nothing added."""
    modes = as_flags(values, ("list_kernels", "random_cases", "json"))
    done = runner.run(program, [*settings.as_flags(), *modes])
    print(done.stdout, end="")
    if done.returncode or done.stderr:
        print_note(done.stderr.rstrip())
    return done.returncode


def _refuse_unused_flags(values: Any) -> None:
    """lite_test would refuse most of them too, but only after a build."""
    unused = (*SETTINGS_FLAGS, "baseline", "each_tier")
    if values.list_kernels:
        refuse_flags(values, (*unused, "random_cases"), "with --list_kernels")
    if values.random_cases:
        unused_here = (name for name in unused if name not in ("seed", "power_mode"))
        refuse_flags(values, unused_here, "with --random_cases")
    if values.each_tier:
        refuse_flags(values, ["power_mode"], "with --each_tier")


def run(values: Any, arguments: list[str]) -> int:
    refuse_arguments(arguments)
    _refuse_unused_flags(values)
    settings, baseline = read_settings(values), read_baseline(values)
    if values.each_tier and settings.cores:
        raise LiteValueError("give either --each_tier or --cores, not both")
    runner = make_runner(values)
    with runner.installed(find_binary(values, runner, "lite_test")) as program:
        if values.list_kernels or values.random_cases:
            return _relay(values, runner, program, settings)
        device = _measure(runner, program, ["--info"]).device
        if isinstance(runner, QemuRunner):  # /proc/cpuinfo is the host's
            device["name"] = f"{runner.description} (emulated)"
            print_note("note: emulation checks results; its times say nothing about hardware")
        if baseline:
            baseline.require_like(device)
        runs = _on_each_tier(settings, device) if values.each_tier else [settings]
        reports = [_measure(runner, program, each.as_flags()) for each in runs]
    if not values.json:
        print_device(device)
        print()
    return conclude(
        values, Report(device, [r for report in reports for r in report.results]), baseline
    )
