"""Printing tables and JSON. Nothing printed is read as markup."""

import json
import math
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

_UNLIMITED_WIDTH = 10_000
_NAME_WIDTH = 40
_OPERATORS_SHOWN = 3


def printable(text: object) -> str:
    """Names come from users' files, and may hold a terminal's control codes."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


def print_note(text: str) -> None:
    print(text, file=sys.stderr)


def print_table(rows: Iterable[Mapping[str, object]], *, to_stderr: bool = False) -> None:
    """The first row's keys are the headings. Cells are never cut, however narrow the terminal."""
    if not (rows := list(rows)):
        return
    table = Table(
        *rows[0], box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1)
    )
    for row in rows:
        table.add_row(*map(printable, row.values()))
    console = Console(
        stderr=to_stderr, markup=False, highlight=False, emoji=False, width=_UNLIMITED_WIDTH
    )
    console.print(table)


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def print_json(record: Any) -> None:
    """JSON has no infinity, so that is written as the string "inf"."""
    print(json.dumps(_finite(record), indent=1))


def joined(numbers: Iterable[object], separator: str = ",") -> str:
    return separator.join(map(str, numbers)) or "-"


def describe_bytes(count: int) -> str:
    return f"{count / (1 << 20):.1f} MiB" if count >= 1 << 20 else f"{count / 1024:.1f} KiB"


def describe_nodes(names: Sequence[str], operators: Sequence[str]) -> dict[str, object]:
    """Two cells for nodes that were fused: the end of the first name, and their operators."""
    name = names[0] if names else "-"
    more = f"+{extra} more" if (extra := len(operators) - _OPERATORS_SHOWN) > 1 else ""
    return {
        "node": name if len(name) <= _NAME_WIDTH else f"...{name[3 - _NAME_WIDTH :]}",
        "operators": joined(operators[:_OPERATORS_SHOWN] if more else operators, "+") + more,
    }


def _size(count: int) -> str:
    return f"{count >> 10} KiB" if count else "-"


def print_device(device: dict[str, Any]) -> None:
    print(f"cpu: {device['name']} ({device['machine']})")
    print(f"features: {joined(device['features'], ' ')}")
    print(f"instruction set: {device['isa']} (available: {joined(device['isas'], ' ')})")
    print(f"binding: {'available' if device['binding_available'] else 'unavailable'}\n")
    print_table(
        {
            "tier": number,
            "cores": joined(tier["cores"]),
            "type": tier["core_type"] or "-",
            "max MHz": tier["max_khz"] // 1000 or "-",
            **{f"L{level}": _size(tier[f"l{level}_bytes"]) for level in (1, 2, 3)},
        }
        for number, tier in enumerate(device["tiers"])
    )
