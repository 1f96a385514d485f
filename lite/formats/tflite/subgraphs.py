"""Turns subgraphs into nodes. One that is used twice is spelled twice, under new names."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from lite.compiler.nodes import Node
from lite.compiler.rules import IDENTITY
from lite.compiler.tracer import blaming, require_bearable
from lite.formats.tflite.schema import ABSENT, File, Operator, Subgraph, Tensor
from lite.formats.tflite.table import entries
from lite.formats.tflite.translation import Translation
from lite.formats.tflite.variables import STATEMENTS, Variables
from lite.operators.speller import Names, constant_node
from lite.ops.checks import require

MAX_DEPTH = 16
MAX_REPEATED_OPERATORS = 1 << 14
"""Nesting multiplies the uses of a subgraph."""


def reachable(file: File, first: int) -> Iterator[Subgraph]:
    pending, seen = [first], {first}
    while pending:
        index = pending.pop()
        require(0 <= index < len(file.subgraphs), f"there is no subgraph {index}")
        yield (subgraph := file.subgraphs[index])
        pending += (called := {i for x in subgraph.operators for i in x.subgraphs} - seen)
        seen |= called


def _widened(operator: Operator, tensors: Sequence[Tensor]) -> np.ndarray | None:
    """The result of an operator that only unpacks weights, which others want as a constant."""
    if len(operator.inputs) != 1 or len(operator.outputs) != 1:
        return None
    value = tensors[operator.inputs[0]].value
    if value is not None and operator.name == "DEQUANTIZE" and value.dtype.kind == "f":
        return value.astype(np.float32)
    return value if operator.name == "DENSIFY" else None


class Importer:
    def __init__(self, file: File) -> None:
        self._file, self._depth = file, 0
        own = sum(len(subgraph.operators) + 1 for subgraph in file.subgraphs)
        self._spellings_left = 2 * own + MAX_REPEATED_OPERATORS
        self._uses: Counter[str] = Counter()
        self.declared: dict[str, Tensor] = {}
        self.writers: dict[str, tuple[Operator, Names]] = {}
        """For each value, the operator that gives it and the names of its inputs."""
        self.variables = Variables(self)

    def fresh(self, name: str) -> str:
        """Names in a file may be empty, and need not differ."""
        stem = name = name or "tensor"
        while self._uses[name]:
            self._uses[stem] += 1
            name = f"{stem}#{self._uses[stem]}"
        self._uses[name] = 1
        return name

    def is_taken(self, name: str) -> bool:
        return name in self._uses

    def declare(self, tensor: Tensor, name: str | None = None) -> str:
        name = name or self.fresh(tensor.name)
        self.declared[name] = tensor
        return name

    def subgraph(self, index: int) -> Subgraph:
        return self._file.subgraphs[index]

    def _first_value(self, tensor: Tensor, nodes: list[Node]) -> str:
        """Of a tensor that no operator has written."""
        if tensor.is_variable:
            return self.variables.add(tensor)
        if tensor.value is None and 0 in tensor.shape and tensor.dtype:
            require_bearable(shape := [n or 0 for n in tensor.shape], tensor.dtype)
            tensor = replace(tensor, value=np.empty(shape, tensor.dtype))
        require(tensor.value is not None, f"nothing computes the tensor {tensor.name!r}")
        name = self.declare(tensor)
        nodes.append(constant_node(name, name, np.asarray(tensor.value)))
        return name

    def _spelled(self, t: Translation, inputs: Names) -> list[Node]:
        spelling, is_raw = entries()[t.operator.name]
        options = {key: x for key, x in t.operator.options.items() if spelling.takes(key)}
        results = t.spell(
            spelling, inputs if is_raw else tuple(x and t.real(x) for x in inputs), options
        )
        if not is_raw:
            results = tuple(map(t.result, results, range(len(t.outputs))))
        return t.finished(results)

    def spell(
        self, index: int, given: Sequence[str], named: Mapping[int, str] | None = None
    ) -> tuple[list[Node], Names]:
        """The nodes, and the names of the results. `named` has names for some of its tensors."""
        subgraph, named = self.subgraph(index), dict(named or {})
        self._spellings_left -= len(subgraph.operators) + 1
        require(self._depth < MAX_DEPTH, f"subgraphs may nest only {MAX_DEPTH} deep")
        require(self._spellings_left >= 0, "its subgraphs use each other too often")
        require(
            len(given) == len(subgraph.inputs) and all(given),
            f"subgraph {index} takes {len(subgraph.inputs)} inputs, not {len(given)}",
        )
        self._depth += 1
        tensors, nodes = list(subgraph.tensors), list[Node]()
        names = {ABSENT: "", **dict(zip(subgraph.inputs, given, strict=True))}

        def read(indices: Sequence[int]) -> Names:
            for i in indices:
                if i not in names:
                    names[i] = self._first_value(tensors[i], nodes)
            return tuple(names[i] for i in indices)

        for operator in subgraph.operators:
            if (value := _widened(operator, tensors)) is not None:
                [i] = operator.outputs
                tensors[i] = replace(tensors[i], value=value)
                continue
            inputs = read(operator.inputs)
            outputs = tuple(
                self.declare(replace(tensors[i], value=None), named.pop(i, None))
                for i in operator.outputs
            )
            with blaming(Node("".join(outputs[:1]), operator.name, IDENTITY, inputs, outputs)):
                if operator.name in STATEMENTS:
                    nodes += self.variables.execute(operator, inputs, outputs)
                else:
                    require(outputs, "it has no output")
                    nodes += self._spelled(t := Translation(self, operator, outputs), inputs)
                    for i, name in zip(operator.inputs, inputs, strict=True):
                        if name in t.updates and tensors[i].is_variable:
                            names[i] = self.variables.replace(name, t.updates[name])
            names.update(zip(operator.outputs, outputs, strict=True))
            self.writers.update(dict.fromkeys(outputs, (operator, inputs)))
        self._depth -= 1
        return nodes, read(subgraph.outputs)
