"""Reading users' .npy and .npz files. Nothing is unpickled."""

import contextlib
import os
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from lite.compiler.nodes import Port
from lite.core.errors import LiteValueError

File = str | os.PathLike[str]


def _is_of_kind(path: File, magic: bytes, suffix: str) -> bool:
    with Path(path).open("rb") as file:
        return file.read(len(magic)) == magic or Path(path).suffix.lower() == suffix


def is_array_file(path: File) -> bool:
    return _is_of_kind(path, np.lib.format.MAGIC_PREFIX, ".npy")


def is_archive(path: File) -> bool:
    return _is_of_kind(path, b"PK\x03\x04", ".npz")


@contextlib.contextmanager
def _reading(path: File, kind: str) -> Iterator[None]:
    try:
        yield
    except (
        ValueError,
        TypeError,
        OverflowError,
        MemoryError,
        SyntaxError,
        EOFError,
        RuntimeError,
        tokenize.TokenError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise LiteValueError(f"cannot read {path} as a {kind} file: {error}") from None


def read_array(path: File) -> np.ndarray:
    with Path(path).open("rb") as file, _reading(path, ".npy"):
        return np.asarray(np.lib.format.read_array(file, allow_pickle=False))


def read_archive(path: File) -> dict[str, np.ndarray]:
    with _reading(path, ".npz"), zipfile.ZipFile(path) as archive:
        return {
            name.removesuffix(".npy"): np.lib.format.read_array(
                archive.open(name), allow_pickle=False
            )
            for name in archive.namelist()
        }


def as_declared(array: np.ndarray, port: Port) -> np.ndarray:
    """NumPy saves float64 and int64 unless it is told otherwise."""
    dtype = array.dtype if port.dtype is None else port.dtype
    if {array.dtype.kind, dtype.kind} not in ({"f"}, {"i"}, {"u"}, {"i", "u"}):
        return array
    with np.errstate(over="ignore"):
        converted = array.astype(dtype, copy=False)
    return converted if dtype.kind == "f" or np.array_equal(converted, array) else array
