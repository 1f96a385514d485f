"""usage: lite inspect MODEL [--input_shape=[NAME:]1,3,224,224]... [FLAGS]

Shows a model's inputs and outputs and, once their shapes are known, its steps with their kernels
and layouts, its transposes before and after planning, its host steps and its memory. It
names each node for which other inputs may need another trace. For a .lite file, it shows the
ranges, what is carried, and the steps that ran.
"""

import dataclasses
from collections.abc import Sequence
from typing import Any

from lite.bench.feeds import has_known_shape
from lite.bench.model_plan import Plan, plan_of
from lite.cli.model_options import (
    FEED_FLAGS,
    PHOTO_FLAGS,
    default_ports,
    load_model,
    model_argument,
    read_feeds,
)
from lite.cli.options import CONTEXT_FLAGS, refuse_flags
from lite.cli.output import describe_bytes, describe_nodes, print_json, print_table, printable
from lite.compiler.feeds import describe_shape
from lite.compiler.nodes import Port
from lite.core.context import KernelContext
from lite.core.model_file import ModelFile
from lite.model import ExportedModel, describe_ranges

_MEMORY = {
    "arena": "arena_bytes",
    "most live at once": "live_bytes",
    "scratch": "scratch_bytes",
    "constants": "constant_bytes",
    "packed weights": "packed_bytes",
}

FLAGS = FEED_FLAGS | CONTEXT_FLAGS


def _ports(ports: Sequence[Port], arrays: dict[str, Any]) -> list[dict[str, Any]]:
    return [
        {
            "name": port.name,
            "dtype": None if port.dtype is None else str(port.dtype),
            "declared": port.shape,
            "shape": getattr(arrays.get(port.name), "shape", None),
        }
        | ({"scale": port.scale, "zero_point": port.zero_point} if port.scale else {})
        for port in ports
    ]


def _describe_dtype(port: dict[str, Any]) -> str:
    if "scale" in port:
        return f"{port['dtype']} (scale {port['scale']:g}, zero point {port['zero_point']})"
    return port["dtype"] or "-"


def _print_ports(record: dict[str, Any]) -> None:
    print_table(
        {
            "": role,
            "name": port["name"],
            "dtype": _describe_dtype(port),
            "declared": describe_shape(port["declared"]),
            "shape": "-" if port["shape"] is None else describe_shape(port["shape"]),
        }
        for role in ("input", "output")
        for port in record[f"{role}s"]
    )


def _print_file(file: ModelFile) -> None:
    for variant in file.variants:
        print(f"exported for {' and '.join(describe_ranges(x.ranges) for x in variant.inputs)}")
    for output, name in file.carry.items():
        print(printable(f"carries {output!r} to {name!r}"))


def _file_record(file: ModelFile) -> dict[str, Any]:
    def axis(lengths: range) -> dict[str, int]:
        return {"least": lengths[0], "most": lengths[-1], "step": lengths.step}

    return {
        "variants": [{x.name: x.shape for x in v.inputs} for v in file.variants],
        "ranges": [{x.name: list(map(axis, x.ranges)) for x in v.inputs} for v in file.variants],
        "carry": file.carry,
    }


def _print_plan(plan: Plan) -> None:
    print_table(
        {"step": number}
        | describe_nodes(step.nodes, step.operators)
        | {"kind": step.kind, "kernel": step.kernel}
        | {"layout": step.layout or "-", "shapes": step.shapes or "-"}
        for number, step in enumerate(plan.steps)
    )
    print(f"\nsteps: {len(plan.steps)}")
    if plan.transposes_before is not None:
        print(
            f"transposes: {plan.transposes_before} before planning, {plan.transposes_after} after"
        )
    on_host = dict.fromkeys(step.operator for step in plan.host_steps)
    names = f" ({', '.join(on_host)})" if on_host else ""
    print(printable(f"host steps: {len(plan.host_steps)}{names}"))
    sizes = {label: getattr(plan, field) for label, field in _MEMORY.items()}
    known = (f"{label} {describe_bytes(size)}" for label, size in sizes.items() if size is not None)
    print(f"memory: {', '.join(known)}")
    for each in plan.retraces:
        print(printable(f"may be traced again at {each.node} ({each.operator}): {each.why}"))


def run(values: Any, arguments: list[str]) -> int:
    with KernelContext(values.power_mode, values.threads) as ctx:
        model = load_model(values, model_argument(arguments, "inspect"), ctx)
        feeds, results, plan = {}, {}, None
        if values.input or values.input_shape or all(map(has_known_shape, default_ports(model))):
            feeds = read_feeds(values, model, quiet=True)
            results, plan = model.run(feeds), plan_of(model, feeds)
        else:
            unused = (*PHOTO_FLAGS, *CONTEXT_FLAGS, "max_iterations", "seed")
            refuse_flags(values, unused, "without --input_shape or --input")
    record: dict[str, Any] = {
        "inputs": _ports(model.inputs, feeds),
        "outputs": _ports(model.outputs, results),
    }
    if isinstance(model, ExportedModel):
        record |= _file_record(model.file)
    if values.json:
        planned = plan and dataclasses.asdict(plan) | {"host_steps": len(plan.host_steps)}
        print_json(record | (planned or {}))
        return 0
    _print_ports(record)
    if isinstance(model, ExportedModel):
        _print_file(model.file)
    print()
    if plan:
        _print_plan(plan)
    else:
        print("to see the steps, give --input_shape or --input")
    return 0
