"""Tells the kinds of model file apart."""

from pathlib import Path

from lite.core.errors import LiteValueError
from lite.core.model_file import MAGIC
from lite.ops.checks import require

KINDS_READ = "lite reads ONNX (.onnx), TFLite (.tflite), SameDiff (.fb) and its own .lite files"
_BY_SUFFIX = {".lite": "lite", ".tflite": "tflite", ".fb": "samediff"}
_LFS_POINTER = b"version https://git-lfs"


def is_tflite(start: bytes) -> bool:
    return start[4:8] == b"TFL3"


def _start_of(path: Path) -> bytes:
    require(not path.is_dir(), f"{path} is a folder; give the model's own file")
    require(path.is_file(), f"cannot read {path}: there is no such file")
    try:
        with path.open("rb") as file:
            return file.read(len(_LFS_POINTER))
    except OSError as error:
        raise LiteValueError(f"cannot read {path}: {error.strerror}") from None


def format_of(source: Path | bytes) -> str:
    """By its first bytes, and otherwise by its suffix."""
    name, start = ("the data", source) if isinstance(source, bytes) else (source, _start_of(source))
    require(
        not start.startswith(_LFS_POINTER),
        f"{name} only points to a model in Git LFS; fetch it with `git lfs pull`",
    )
    if start.startswith(MAGIC):
        return "lite"
    if is_tflite(start):
        return "tflite"
    if isinstance(source, Path):
        return _BY_SUFFIX.get(source.suffix.lower(), "onnx")
    # FlatBuffers start with a small 32-bit offset. ONNX has a tag there, which is never 0.
    return "samediff" if start[2:4] == bytes(2) else "onnx"
