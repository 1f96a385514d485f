"""Turns a TFLite file, or one of its signatures, into a Graph."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from lite.compiler.nodes import Graph, Node, Port
from lite.compiler.rules import IDENTITY
from lite.core.errors import LiteValueError
from lite.formats.detection import KINDS_READ, is_tflite
from lite.formats.tflite.schema import File, Signature, Tensor, decode
from lite.formats.tflite.subgraphs import Importer, reachable
from lite.formats.tflite.table import entries
from lite.formats.tflite.variables import STATEMENTS
from lite.operators.speller import without_constants
from lite.ops.checks import require
from lite.rewrite.passes import rewritten


def _chosen(file: File, key: str | None) -> Signature:
    if key is None:
        first = (each for each in file.signatures.values() if each.subgraph == 0)
        return next(first, Signature(0, {}, {}))
    known = ", ".join(map(repr, file.signatures)) or "none"
    require(key in file.signatures, f"it has no signature {key!r}; it has {known}")
    return file.signatures[key]


def _unsupported(file: File, first: int) -> Iterator[str]:
    for tensors, _, _, operators in reachable(file, first):
        for operator in operators:
            if operator.name not in entries() and operator.name not in STATEMENTS:
                yield operator.name
                continue
            used = (tensors[i] for i in (*operator.inputs, *operator.outputs) if i >= 0)
            types = {x.type for x in used if x.dtype is None} - {"RESOURCE"}
            yield from (f"{operator.name} on {each}" for each in types)


def _port(name: str, tensor: Tensor, is_input: bool = False) -> Port:
    """Old files give a scalar the shape of a tensor whose rank is open."""
    require(tensor.dtype is not None, f"{name!r} must hold numbers, not {tensor.type}")
    port = Port(name, tensor.shape if tensor.has_rank or is_input else None, tensor.dtype)
    if tensor.grid and not tensor.grid.scale.ndim:
        return port.on_grid(float(tensor.grid.scale), int(tensor.grid.zero))
    return port


@np.errstate(all="ignore")
def from_bytes(data: bytes, signature: str | None = None) -> Graph:
    """Ports have their tensors' names or, if a signature is asked for, the names that it gives."""
    require(is_tflite(data), f"it is not a TFLite model, or is damaged; {KINDS_READ}")
    file = decode(data)
    index, input_keys, output_keys = _chosen(file, signature)
    unsupported = sorted(set(_unsupported(file, index)))
    require(not unsupported, f"unsupported operators: {', '.join(unsupported)}")
    importer, (tensors, fed, given, _) = Importer(file), file.subgraphs[index]
    require(given, "it has no outputs")
    require(len(set(fed)) == len(fed), "it lists an input twice")
    keys = [*input_keys.items(), *output_keys.items()]
    asked = {i: key for key, i in reversed(keys)} if signature is not None else {}
    names: dict[int, str] = {}
    for i in dict.fromkeys(fed + given):
        key = asked.get(i)
        names[i] = importer.fresh(key if key and not importer.is_taken(key) else tensors[i].name)
    inputs = [importer.declare(tensors[i], names[i]) for i in fed]
    nodes, results = importer.spell(index, inputs, {i: names[i] for i in given if i not in fed})
    outputs: dict[str, Tensor] = {}
    for i, result in zip(given, results, strict=True):
        name = importer.fresh(names[i]) if names[i] in outputs else names[i]
        outputs[name] = importer.declared[result]
        if name != result:
            require(name not in inputs, f"an operator writes the input {name!r}")
            nodes.append(Node(name, "Identity", IDENTITY, (result,), (name,)))
    others = [*keys, *((tensors[i].name, i) for i in names)]
    variables = importer.variables
    nodes, state = variables.carried(nodes)
    kept, constants = without_constants(nodes)
    graph = Graph(
        kept,
        tuple(_port(name, importer.declared[name], is_input=True) for name in inputs),
        tuple(_port(name, tensor) for name, tensor in outputs.items()),
        constants | variables.initial,
        tuple(_port(name, importer.declared[name]) for name in variables.initial),
        {key: names[i] for key, i in others[::-1] if i in names and not importer.is_taken(key)},
        metadata=file.metadata,
        state=state,
    )
    return rewritten(graph)


def read(path: Path, signature: str | None = None) -> Graph:
    try:
        return from_bytes(path.read_bytes(), signature)
    except (LiteValueError, OSError) as error:
        raise LiteValueError(f"cannot load the TFLite model {path}: {error}") from None
