"""Operators that exporters spell out, and that have a kernel of their own."""

from collections.abc import Mapping

import numpy as np

from lite.compiler.nodes import Node


def fuse_patterns(nodes: tuple[Node, ...], constants: Mapping[str, np.ndarray]) -> tuple[Node, ...]:
    return nodes
