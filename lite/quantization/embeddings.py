"""Finds the embeddings that are worth quantising."""

from collections.abc import Mapping

import numpy as np
import onnx

from lite.quantization.preparation import attributes_of

_LEAST_SHARE = 0.02
"""Of all weights. Smaller tables hold positions, angles or types, with more to lose than gain."""


def is_finite_matrix(x: np.ndarray) -> bool:
    is_matrix = x.ndim == 2 and x.size > 0 and x.dtype in (np.float32, np.float16)
    return is_matrix and bool(np.isfinite([x.min(), x.max()]).all())


class Embeddings:
    def __init__(self, constants: Mapping[str, np.ndarray]) -> None:
        least = _LEAST_SHARE * sum(x.size for x in constants.values())
        self._large = {name: x for name, x in constants.items() if x.size >= least}

    def table_of(self, node: onnx.NodeProto, source: str = "") -> np.ndarray | None:
        """`source` names the constant, if the node's input is only made from that."""
        if node.op_type != "Gather" or attributes_of(node).get("axis", 0) not in (0, -2):
            return None
        table = self._large.get(source or node.input[0])
        return table if table is not None and is_finite_matrix(table) else None
