"""Prints docs/operator_table.md from the importers' own tables."""

import textwrap
from collections.abc import Iterable

from lite.formats.onnx import contrib, expansion, opsets
from lite.formats.samediff import table as samediff
from lite.formats.tflite import table as tflite
from lite.formats.tflite.variables import STATEMENTS
from lite.operators import table


def section(title: str, text: str, names: Iterable[str]) -> str:
    listed = sorted(names, key=str.lower)
    paragraphs = text, " ".join(f"`{name}`" for name in listed)
    body = "\n\n".join(textwrap.fill(each, 120) for each in paragraphs)
    return f"## {title} ({len(listed)})\n\n{body}\n"


def page() -> str:
    rules, graph_rules = table.rules(), samediff.entries()
    on_host = {name for name, rule in rules.items() if rule.on_host}
    foreign = {name for name in rules if name.startswith(contrib.DOMAIN)} | contrib.OPERATORS
    sections = [
        "# Operator table\n\n"
        "`python docs/make_operator_table.py > docs/operator_table.md` writes this page.\n",
        section(
            "ONNX, compiled",
            f"Opsets {opsets.FIRST_OPSET} to {opsets.LAST_OPSET}; older ones are upgraded on load. "
            "These become C steps or fold away. "
            "A rare dtype or attribute may still need a host step; `lite inspect` tells.",
            {*rules, *opsets.RETIRED} - on_host - foreign,
        ),
        section(
            "ONNX, by their function bodies",
            "The installed `onnx` package expands these into other operators.",
            expansion.EXPANDED,
        ),
        section(
            "ONNX, on the host",
            "These run in Python and do not export, unless their inputs are constant or they are "
            "[loops that unroll](control_flow.md).",
            on_host,
        ),
        section(
            "com.microsoft",
            "ONNX Runtime's quantiser, optimiser and model builder write these. "
            "An option that is not implemented is refused by name.",
            [name.removeprefix(contrib.DOMAIN) for name in foreign],
        ),
        section(
            "TFLite",
            "Builtin operators, and two custom ones. [TFLite models](tflite.md) has the details.",
            [*tflite.entries(), *STATEMENTS],
        ),
        section("SameDiff", "By `opName`.", graph_rules),
    ]
    return "\n".join(sections)


if __name__ == "__main__":
    print(page(), end="")
