"""Reads TFLite models."""

from lite.core.errors import LiteError

try:
    import tflite  # noqa: F401
except ImportError:
    raise LiteError(
        "reading TFLite models needs the extra `tflite`: install lite-runtime[tflite]"
    ) from None
