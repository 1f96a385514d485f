"""The flags that say how to load a model and what to feed it."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lite.bench.feeds import random_feed, start_states
from lite.cli.options import CASE_FLAGS, PIXEL_FLAGS, flag, numbers, refuse_flags, repeated
from lite.cli.output import print_note, printable
from lite.cli.paths import expand_home, protect
from lite.compiler.feeds import describe_shape
from lite.compiler.nodes import Port
from lite.compiler.precision import PRECISIONS
from lite.compiler.session import MAX_ITERATIONS
from lite.core.context import KernelContext
from lite.core.errors import LiteValueError
from lite.formats.arrays import as_declared, is_archive, is_array_file, read_archive, read_array
from lite.formats.photos import FITS, Preprocessing, describe_preparation, photo_tensor, read_photo
from lite.model import ExportedModel, Model, describe_ranges, files_read_by, load

Shape = tuple[int | range, ...]
Shapes = dict[str, Shape]

_LENGTHS = re.compile(r"\s*(\d{1,19})(?:\.\.(\d{1,19})(?:/(\d{1,19}))?)?\s*")

MODEL_FLAGS = {
    "input_shape": repeated(
        "[NAME:]LENGTHS, such as 1,3,224,224. To export, a length may be a range: "
        "16..2048, or 32..960/32 with a step"
    ),
    "constant": repeated(
        "NAME:VALUE fixes an input to a number, a list such as 1,2 or a .npy file"
    ),
    "signature": flag(str, None, "Which of a TFLite model's signatures to load."),
    "precision": flag(PRECISIONS, PRECISIONS[0], "What the model computes in."),
    "keep_float": repeated(
        "With fp16, leave these nodes in fp32, by their names or their outputs'"
    ),
    "max_iterations": flag(int, MAX_ITERATIONS, "A loop that runs longer is an error.", least=0),
}
"""For `load_model` and `read_shape_sets`."""
PHOTO_FLAGS = PIXEL_FLAGS | {
    "resize": numbers("HEIGHT,WIDTH of a photo, if the model leaves them open."),
    "fit": flag(FITS, FITS[0], "How a photo is brought to its size."),
}
"""For `read_preprocessing`."""
FEED_FLAGS = {
    "input": repeated("[NAME:]FILE: a .npy, a .npz or a photo (by default, random values)"),
    "seed": flag(
        int,
        None,
        "Fixes the model's random numbers, and picks random inputs.",
        least=0,
        most=2**63 - 1,
    ),
    **MODEL_FLAGS,
    **PHOTO_FLAGS,
}
"""For `read_feeds`."""
MODEL_ONLY_FLAGS = {name: each for name, each in FEED_FLAGS.items() if name not in CASE_FLAGS}
KERNEL_ONLY_FLAGS = [name for name in CASE_FLAGS if name not in FEED_FLAGS]
"""For the commands that take a model or a kernel's case, and --precision and --seed with either."""


def model_argument(arguments: list[str], command: str) -> str:
    if len(arguments) != 1:
        raise LiteValueError(f"{command} takes one model file; flags look like --name=value")
    return arguments[0]


def _constant(values: Any, text: str) -> Any:
    if text.lower().endswith(".npy"):
        protect(values, [file := expand_home(text)])
        return read_array(file)
    try:
        return json.loads(f"[{text}]".lower() if "," in text and text[0] != "[" else text.lower())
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
        constants[name] = _constant(values, text)
    return constants


def load_model(values: Any, path: str, ctx: KernelContext | None = None) -> Model:
    if values.precision == "int8":
        raise LiteValueError("--precision has no effect with int8; lite quantize makes such models")
    constants = read_constants(values) or None
    model = load(
        path,
        ctx=ctx,
        constants=constants,
        max_iterations=values.max_iterations,
        seed=values.seed if "seed" in values else None,
        signature=values.signature,
        precision=PRECISIONS[0] if values.precision == "all" else values.precision,
        keep_float=values.keep_float,
    )
    if isinstance(model, ExportedModel):
        refuse_flags(values, ["max_iterations"], "on a .lite file")
    protect(values, files_read_by(path), "model")
    return model


def _length(text: str) -> int | range:
    if not (match := _LENGTHS.fullmatch(text)):
        raise LiteValueError(f"--input_shape: {text!r} is not like 224, 16..2048 or 32..960/32")
    least, most, step = int(match[1]), int(match[2] or match[1]), int(match[3] or 1)
    if most < least or not step:
        raise LiteValueError(f"--input_shape: the range {text.strip()} must rise")
    return range(least, most + 1, step) if most - least >= step else least


def as_ranges(shape: Shape) -> list[range]:
    return [n if isinstance(n, range) else range(n, n + 1) for n in shape]


def _takers(shape: Shape, inputs: Sequence[Port]) -> list[str]:
    """A shape without a name is for the only input, or for all of its rank that are open."""
    names = [
        port.name
        for port in inputs
        if len(inputs) == 1
        or port.shape is None
        or (len(port.shape) == len(shape) and not all(isinstance(n, int) for n in port.shape))
    ]
    if not names:
        known = [port.name for port in inputs]
        raise LiteValueError(f"--input_shape needs NAME:LENGTHS, as the inputs are {known}")
    return names


def read_shape_sets(values: Any, inputs: Sequence[Port]) -> list[Shapes]:
    """The nth shape of each input goes in the nth set, and an input's only shape in all."""
    named: dict[str, list[Shape]] = {}
    unnamed: dict[str, list[Shape]] = {}
    for argument in values.input_shape:
        name, _, text = argument.rpartition(":")
        shape = tuple(map(_length, text.replace("x", ",").split(",") if text else []))
        for taker in [name] if name else _takers(shape, inputs):
            (named if name else unnamed).setdefault(taker, []).append(shape)
    if unnamed and unnamed.keys() <= named.keys():
        raise LiteValueError("an --input_shape without a name has no effect beside the named ones")
    shapes = unnamed | named
    count = max(map(len, shapes.values()), default=1)
    for name, given in shapes.items():
        if len(given) not in (1, count):
            raise LiteValueError(
                f"--input_shape: {name!r} needs 1 or {count} shapes, not {len(given)}"
            )
    return [{name: given[i % len(given)] for name, given in shapes.items()} for i in range(count)]


def read_carry(values: Any, model: Model) -> dict[str, str]:
    """Both names may hold colons, so it is split where they are an output and an input."""
    outputs, inputs = ({port.name for port in ports} for ports in (model.outputs, model.inputs))
    carry = {}
    for argument in values.carry:
        pairs = [(argument[:i], argument[i + 1 :]) for i, x in enumerate(argument) if x == ":"]
        if not pairs:
            raise LiteValueError(f"--carry={argument} must look like OUTPUT:INPUT")
        output, name = max(pairs, key=lambda pair: (pair[0] in outputs) + (pair[1] in inputs))
        if output in carry:
            raise LiteValueError(f"--carry gives {output!r} twice")
        carry[output] = name
    return carry


def read_preprocessing(values: Any) -> Preprocessing:
    return Preprocessing(
        values.scale,
        values.mean or None,
        values.std or None,
        values.swap_rb,
        values.resize,
        values.fit,
    )


def _name_and_file(argument: str, names: Sequence[str]) -> tuple[str, str]:
    """Both may hold colons: TensorFlow's names end in ":0"."""
    if matches := [name for name in names if argument.startswith(f"{name}:")]:
        name = max(matches, key=len)
        return name, expand_home(argument[len(name) + 1 :])
    name, _, file = argument.rpartition(":")
    whole = expand_home(argument)
    return ("", whole) if Path(whole).exists() else (name, expand_home(file))


def _read_files(
    values: Any, ports: dict[str, Port], carried: Sequence[str], quiet: bool
) -> dict[str, np.ndarray]:
    """What has no name goes to the inputs that are left, in their order; carried ones last."""
    given: list[tuple[str, np.ndarray | str]] = []
    for name, file in (_name_and_file(argument, list(ports)) for argument in values.input):
        protect(values, [file])
        if is_archive(file):
            arrays = read_archive(file)
            if name and name not in arrays and len(arrays) != 1:
                raise LiteValueError(f"{file} has no array {name!r}, only {list(arrays)}")
            if name or len(arrays) == len(ports) == 1:
                given.append((name, arrays[name if name in arrays else next(iter(arrays))]))
            else:  # np.savez calls those without a name arr_0, arr_1 and so on
                given += [("" if key.startswith("arr_") else key, x) for key, x in arrays.items()]
        else:
            given.append((name, read_array(file) if is_array_file(file) else file))
    if all(isinstance(source, np.ndarray) for _, source in given):
        refuse_flags(values, PHOTO_FLAGS, "here: it prepares photos, and no --input is one")
    in_turn = sorted(ports, key=carried.__contains__)
    left = (name for name in in_turn if all(name != taken for taken, _ in given))
    feeds = {}
    for name, source in given:
        if not (name := name or next(left, "")):
            raise LiteValueError(f"--input gives more arrays than the inputs {list(ports)}")
        if name in feeds:
            raise LiteValueError(f"--input gives {name!r} twice")
        if isinstance(source, np.ndarray):
            feeds[name] = as_declared(source, ports[name]) if name in ports else source
        else:
            photo, port, how = read_photo(source), _port(name, ports), read_preprocessing(values)
            feeds[name] = photo_tensor(photo, port, how)
            if not quiet:
                steps = describe_preparation(photo, port, how)
                print_note(printable(f"note: prepared {source} for {name!r}: {steps}"))
    return feeds


def _port(name: str, ports: dict[str, Port]) -> Port:
    if name not in ports:
        raise LiteValueError(f"the model has no input {name!r}; its inputs are {list(ports)}")
    return ports[name]


def default_ports(model: Model, shapes: Shapes | None = None) -> list[Port]:
    """The inputs. Those of a .lite file are as in its first variant that takes these shapes."""
    least = {name: [x[0] for x in as_ranges(shape)] for name, shape in (shapes or {}).items()}
    for variant in model.file.variants if isinstance(model, ExportedModel) else ():
        if variant.takes(least):
            return [
                port._replace(shape=stored.shape)
                for port, stored in zip(model.inputs, variant.inputs, strict=True)
            ]
    return model.inputs


def _with_open_axes(model: Model, ports: dict[str, Port]) -> dict[str, Port]:
    """A photo keeps its own size along the axes for which a .lite file has ranges."""
    opened = dict(ports)
    for stored in model.file.variants[0].inputs if isinstance(model, ExportedModel) else ():
        port = ports[stored.name]
        if stored.open_axes and port.shape == stored.shape:
            lengths = (x[0] if len(x) == 1 else None for x in stored.ranges)
            opened[stored.name] = port._replace(shape=tuple(lengths))
    return opened


def _check_fed_shapes(shapes: Shapes, feeds: dict[str, np.ndarray]) -> None:
    for name, shape in shapes.items():
        ranges, fed = as_ranges(shape), feeds[name].shape if name in feeds else None
        if fed is None and range in map(type, shape):
            raise LiteValueError(f"--input_shape gives {name!r} a range, so it needs an --input")
        if fed is not None and not (
            len(fed) == len(ranges) and all(map(range.__contains__, ranges, fed))
        ):
            raise LiteValueError(
                f"--input_shape gives {name!r} the shape {describe_ranges(ranges)}, "
                f"but --input {describe_shape(fed)}"
            )


def read_feeds(
    values: Any, model: Model, *, quiet: bool = False, takes_ranges: bool = False
) -> dict[str, np.ndarray]:
    """Without --input every input is random, and with it those that have only an --input_shape.

    What a .lite file carries starts as it does in a stream, once any shape or file is given.
    """
    shapes, *others = read_shape_sets(values, model.inputs)
    if others:
        raise LiteValueError("--input_shape takes one shape for each input here")
    for name, shape in shapes.items():
        if range in map(type, shape) and not takes_ranges:
            raise LiteValueError(
                f"--input_shape gives {name!r} the ranges {describe_ranges(as_ranges(shape))}, "
                "but a run has one shape; ranges are for exporting"
            )
    ports = {port.name: port for port in default_ports(model, shapes)}
    given = {
        name: _port(name, ports)._replace(shape=tuple(n if isinstance(n, int) else None for n in x))
        for name, x in shapes.items()
    }
    carried = list(model.file.carry.values()) if isinstance(model, ExportedModel) else []
    feeds = _read_files(values, _with_open_axes(model, ports) | given, carried, quiet)
    _check_fed_shapes(shapes, feeds)
    started = carried if values.input or shapes else []
    unfed = [
        name
        for name in ports
        if name not in feeds and (name in shapes or not (values.input or name in started))
    ]
    rng = np.random.default_rng(values.seed or 0)
    feeds |= {name: random_feed((ports | given)[name], rng) for name in unfed}
    if unfed and not quiet:
        print_note(f"note: feeding random values to {', '.join(map(repr, unfed))}")
    if isinstance(model, ExportedModel) and feeds.keys() < ports.keys() <= {*feeds, *started}:
        feeds |= start_states(model.file, feeds)
    return feeds
