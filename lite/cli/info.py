"""usage: lite info [--json]

Shows the usable cores by speed tier, their caches, the CPU's features, and the cores that each
power mode takes, in order.
"""

from typing import Any

from lite.bench.layout import describe_device
from lite.cli.options import Definition, refuse_arguments
from lite.cli.output import joined, print_device, print_json, print_table
from lite.core.device import PowerMode

FLAGS: dict[str, Definition] = {}


def run(values: Any, arguments: list[str]) -> int:
    refuse_arguments(arguments)
    device = describe_device()
    if values.json:
        print_json(device)
        return 0
    print_device(device)
    print()
    chosen = {mode: joined(device["modes"][mode.name]) for mode in PowerMode}
    chosen[PowerMode.NO_BIND] = f"any {len(device['modes']['NO_BIND'])}, unbound"
    print_table(
        {"power mode": f"{mode.value} {mode.name}", "cores": chosen[mode]} for mode in chosen
    )
    return 0
