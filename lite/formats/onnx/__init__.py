"""Reads ONNX models."""

from lite.formats.onnx.reader import read

__all__ = ["read"]
