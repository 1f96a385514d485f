"""`lite compare --model`."""

import dataclasses
import shlex
from typing import Any

from lite.bench.layout import make_context
from lite.cli.model_options import load_model, read_feeds
from lite.cli.options import flag, read_settings
from lite.cli.output import describe_nodes, joined, print_json, print_table, printable
from lite.core.errors import LiteValueError
from lite.model import ExportedModel, Model, load
from lite.verify.halves import HalfComparison, compare_halves
from lite.verify.layers import ModelComparison, compare_layers, compare_outputs
from lite.verify.outputs import (
    HALF_TOLERANCE,
    QUANTIZED_TOLERANCE,
    TOLERANCE,
    Agreement,
    default_tolerance,
)

_HELP = (
    f"A tensor's relative RMS error; by default {TOLERANCE}, "
    f"or {HALF_TOLERANCE} in fp16 and {QUANTIZED_TOLERANCE} in int8."
)
MAX_ERROR = flag(float, None, _HELP, least=0)


def read_tolerance(values: Any, model: Model) -> float:
    return default_tolerance(model) if values.max_error is None else float(values.max_error)


def agreement_cells(agreement: Agreement) -> dict[str, object]:
    return {
        "error": f"{agreement.error:.2g}",
        "max diff": f"{agreement.max_diff:.3g}",
        "check": "passed" if agreement.passed else "FAILED",
    }


def _compare(values: Any) -> tuple[ModelComparison | HalfComparison, float]:
    settings = read_settings(values)
    if len(settings.threads) > 1:
        raise LiteValueError("compare --model takes one thread count")
    with make_context(settings, settings.threads[0]) as ctx:
        model = (
            load(values.model, ctx=ctx) if values.source else load_model(values, values.model, ctx)
        )
        if isinstance(model, ExportedModel) and not values.source:
            raise LiteValueError("a .lite file has no graph; name its model with --source")
        source = load_model(values, values.source) if values.source else model
        feeds, tolerance = read_feeds(values, model), read_tolerance(values, source)
        if values.source:
            outputs = compare_outputs(model.run(feeds), source, feeds, tolerance)
            return ModelComparison(outputs, []), tolerance
        compare = compare_halves if values.precision == "fp16" else compare_layers
        return compare(model, feeds, tolerance), tolerance


def _print_tables(layers: list[dict[str, object]], outputs: dict[str, Agreement]) -> None:
    rows = [{"output": name} | agreement_cells(x) for name, x in outputs.items()]
    for table in filter(None, (layers, rows)):
        print_table(table)
        print()


def _print_halves(comparison: HalfComparison, tolerance: float) -> None:
    layers = [
        describe_nodes(layer.nodes, layer.operators)
        | {"error": f"{layer.error:.2g}", "own error": f"{layer.own_error:.2g}"}
        | {"headroom": f"{layer.headroom:.3g}x"}
        for layer in comparison.layers
    ]
    _print_tables(layers, comparison.outputs)
    share = f"{comparison.kept_share:.1%} of the multiply-adds in fp32"
    if comparison.passed:
        print(f"passed: the outputs are within {tolerance:g} of fp32's, with {share}")
        return
    cause = comparison.overflow or f"the outputs differ from fp32's by more than {tolerance:g}"
    print(printable(f"FAILED: {cause}"))
    print(f"They are within {tolerance:g} with this flag, which has {share}:")
    print(printable(f"--keep_float={shlex.quote(','.join(comparison.keep_float))}"))


def _print(comparison: ModelComparison, tolerance: float) -> None:
    layers = [
        describe_nodes(layer.nodes, layer.operators)
        | {"kernels": joined(layer.kernels, " ")}
        | agreement_cells(layer.agreement)
        for layer in comparison.layers
    ]
    _print_tables(layers, comparison.outputs)
    if first := comparison.first_difference:
        nodes = ", ".join(map("{} {!r}".format, first.operators, first.nodes))
        print(printable(f"FAILED: the first layer that differs is {nodes}, at {first.tensor!r}"))
    elif comparison.passed:
        counts = f"{len(layers)} layers and {len(comparison.outputs)} outputs"
        print(f"passed: {counts} are within {tolerance:g}")
    else:
        print(f"FAILED: the outputs differ by more than {tolerance:g}")


def compare_model(values: Any) -> bool:
    comparison, tolerance = _compare(values)
    verdict = {"passed": comparison.passed, "max_error": tolerance}
    if isinstance(comparison, HalfComparison):
        if values.json:
            print_json(verdict | dataclasses.asdict(comparison))
        else:
            _print_halves(comparison, tolerance)
    elif values.json:
        first = comparison.first_difference
        difference = {"first_difference": first and dataclasses.asdict(first)}
        print_json(verdict | difference | dataclasses.asdict(comparison))
    else:
        _print(comparison, tolerance)
    return comparison.passed
