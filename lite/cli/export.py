"""usage: lite export MODEL --output=FILE.lite [--input_shape=[NAME:]1,3,224,224]... [FLAGS]
       lite export FOLDER --output=FILE.lite [--context_length=N]

Compiles a model into a file that lite_run and the C library run without Python. A length may be
a range, such as 16..2048 or 32..960/32. Several shapes for one input make as many variants, which
share their weights. With --carry, an output is kept as an input of the next run.

A language model's folder becomes a file that takes token ids and keeps its cache.
"""

from pathlib import Path
from typing import Any

from lite.cli.model_options import (
    MODEL_FLAGS,
    as_ranges,
    load_model,
    model_argument,
    read_carry,
    read_shape_sets,
)
from lite.cli.options import flag, refuse_flags, repeated
from lite.cli.output import joined, print_json
from lite.cli.paths import output_path
from lite.core.errors import LiteValueError
from lite.model import describe_lengths

_FILE_FLAGS = MODEL_FLAGS | {
    "carry": repeated("OUTPUT:INPUT keeps an output as the next run's input"),
    "capacity": flag(int, None, "The most that a length from data is planned for.", least=1),
}
FLAGS = _FILE_FLAGS | {
    "output": output_path("The file to write."),
    "context_length": flag(int, None, "For a folder: the most tokens in the cache.", least=1),
}


def _export_decoder(values: Any, folder: str) -> None:
    from lite.text.generator import Generator  # it needs the extra `onnx`

    refuse_flags(values, _FILE_FLAGS, "on a language model's folder")
    Generator(folder).save(values.output, values.context_length)
    size = Path(values.output).stat().st_size
    if values.json:
        print_json({"output": values.output, "bytes": size})
    else:
        print(f"wrote {values.output}: {size:,} bytes, with its cache as state")


def run(values: Any, arguments: list[str]) -> int:
    source = model_argument(arguments, "export")
    if not values.output:
        raise LiteValueError("export needs --output")
    if Path(source).is_dir():
        _export_decoder(values, source)
        return 0
    refuse_flags(values, ["context_length"], "on a file; it is for a language model's folder")
    output, model = Path(values.output), load_model(values, source)
    sets = read_shape_sets(values, model.inputs)
    carry = read_carry(values, model) or None
    model.save(output, sets if values.input_shape else None, carry=carry, capacity=values.capacity)
    written = [
        {name: list(map(describe_lengths, as_ranges(x))) for name, x in each.items()}
        for each in sets
    ]
    size = output.stat().st_size
    if values.json:
        print_json({"output": values.output, "bytes": size, "input_shapes": written})
    else:
        shapes = "; ".join(" ".join(joined(s, "x") for s in each.values()) for each in written)
        print(
            f"wrote {values.output}: {size:,} bytes", f"for {shapes}" if shapes else "as declared"
        )
    return 0
