"""ONNX's message classes, without the rest of its package.

Importing `onnx` takes longer than loading and running most models, as it sets up two dozen exotic
dtypes. So only its generated module runs here, and the package is imported where it is needed.
"""

import importlib.machinery
import importlib.util
from typing import TYPE_CHECKING, Any

from lite.core.errors import LiteError


def _generated_module() -> Any:
    package = importlib.util.find_spec("onnx")
    folders = package and package.submodule_search_locations
    spec = importlib.machinery.PathFinder.find_spec("onnx_ml_pb2", folders or [])
    if not spec or not spec.loader:
        raise LiteError("reading ONNX models needs the extra `onnx`: install lite-runtime[onnx]")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


if TYPE_CHECKING:
    import onnx as pb
else:
    pb = _generated_module()

__all__ = ["pb"]
