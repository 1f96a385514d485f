"""usage: lite export MODEL --output=FILE.lite [--input_shape=[NAME:]1,3,224,224]... [FLAGS]

Compiles a model into a file that lite_run and the C library run without Python. Several shapes
for one input make as many variants, which share their weights.
"""

import json
from pathlib import Path
from typing import Any

from absl import flags

from lite.cli.inputs import read_array
from lite.cli.options import define_json
from lite.cli.output import joined, print_json
from lite.compiler.nodes import Port
from lite.core.errors import LiteValueError
from lite.model import load


def define_constant_flag(values: Any) -> None:
    text = "NAME:VALUE fixes an input to a number, a list such as 1,2 or a .npy file; repeatable."
    flags.DEFINE_multi_string("constant", [], text, values)


def define_flags(values: Any) -> None:
    text = "[NAME:]LENGTHS, such as 1,3,224,224; repeatable."
    flags.DEFINE_multi_string("input_shape", [], text, values)
    define_constant_flag(values)
    flags.DEFINE_string("output", None, "The file to write.", values)
    define_json(values)


def _constant(text: str) -> Any:
    if text.lower().endswith(".npy"):
        return read_array(text)
    try:
        return json.loads(f"[{text}]" if "," in text and text[0] != "[" else text.lower())
    except (ValueError, RecursionError):
        raise LiteValueError(
            f"--constant: {text!r} is not a number, true, false, a list or a .npy file"
        ) from None


def read_constants(values: Any) -> dict[str, Any]:
    constants = {}
    for argument in values.constant:
        name, _, text = argument.rpartition(":")
        if not name:
            raise LiteValueError(f"--constant={argument} must look like NAME:VALUE")
        constants[name] = _constant(text)
    return constants


def _shape_sets(arguments: list[str], inputs: list[Port]) -> list[dict[str, tuple[int, ...]]]:
    """The nth shape of each input goes in the nth set, and an input's only shape in all."""
    shapes: dict[str, list[tuple[int, ...]]] = {}
    for argument in arguments:
        name, _, lengths = argument.rpartition(":")
        if not name and len(inputs) != 1:
            raise LiteValueError(
                f"--input_shape needs NAME:LENGTHS, as the inputs are {[x.name for x in inputs]}"
            )
        try:
            shape = tuple(map(int, lengths.split(","))) if lengths else ()
        except ValueError:
            raise LiteValueError(f"--input_shape: {lengths!r} is not like 1,3,224,224") from None
        shapes.setdefault(name or inputs[0].name, []).append(shape)
    count = max(map(len, shapes.values()), default=1)
    for name, given in shapes.items():
        if len(given) not in (1, count):
            raise LiteValueError(
                f"--input_shape: {name!r} needs 1 or {count} shapes, not {len(given)}"
            )
    return [{name: given[i % len(given)] for name, given in shapes.items()} for i in range(count)]


def run(values: Any, arguments: list[str]) -> int:
    if len(arguments) != 1 or not values.output:
        raise LiteValueError("export needs one model and --output")
    output = Path(values.output)
    model = load(arguments[0], constants=read_constants(values))
    if output.exists() and output.samefile(arguments[0]):
        raise LiteValueError(f"--output would replace the model {arguments[0]} itself")
    sets = _shape_sets(values.input_shape, model.inputs)
    model.save(output, sets if values.input_shape else None)
    size = output.stat().st_size
    if values.json:
        print_json({"output": values.output, "bytes": size, "input_shapes": sets})
    else:
        shapes = "; ".join(" ".join(joined(s, "x") for s in each.values()) for each in sets)
        print(
            f"wrote {values.output}: {size:,} bytes", f"for {shapes}" if shapes else "as declared"
        )
    return 0
