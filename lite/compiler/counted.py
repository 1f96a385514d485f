"""Results whose first axis has a capacity, and a count of the rows in use that only a run gives."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from lite.compiler.nodes import Node
from lite.core.graph import Tensor


class Counted(NamedTuple):
    """What a lowering returns for such a result. The rows past the count are zero."""

    rows: Tensor
    counter: Tensor
    """One int64."""


def keeps_rows(node: Node, inputs: Sequence[Any], counted: Sequence[bool]) -> bool:
    """Whether row i of each output comes from no other row of the counted inputs."""
    return node.operator == "Identity"
