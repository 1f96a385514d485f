"""Reads ONNX models."""

from lite.core.errors import LiteError

try:
    import onnx  # noqa: F401
except ImportError:
    raise LiteError(
        "reading ONNX models needs the extra `onnx`: install lite-runtime[onnx]"
    ) from None

from lite.formats.onnx.reader import read

__all__ = ["read"]
