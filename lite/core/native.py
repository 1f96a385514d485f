"""The one module that loads the cffi extension."""

import itertools
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from lite.core import _native
from lite.core.errors import LiteError, LiteMemoryError, LiteOverflowError, LiteValueError

ffi, lib, EXTENSION_FILE = _native.ffi, _native.lib, _native.__file__

_ERRORS = {
    lib.LITE_INVALID_ARGUMENT: LiteValueError,
    lib.LITE_BAD_FILE: LiteValueError,
    lib.LITE_OUT_OF_MEMORY: LiteMemoryError,
    lib.LITE_OVERFLOW: LiteOverflowError,
}


def text(string: Any) -> str:
    return str(ffi.string(string), "utf-8", "replace")


def last_error() -> str:
    return text(lib.lite_last_error())


def check(status: int) -> None:
    """Raises the error that a C status stands for. A failed bind is only a warning."""
    if status == lib.LITE_BIND_FAILED:
        warnings.warn(last_error(), RuntimeWarning, stacklevel=2)
    elif status:
        raise _ERRORS.get(status, LiteError)(last_error())


def create(kind: str, function: Any, *arguments: Any) -> Any:
    """Calls a function that ends with a `kind **`. `<kind>_free` runs when the result dies."""
    handle = ffi.new(f"{kind} **")
    check(function(*arguments, handle))
    return ffi.gc(handle[0], getattr(lib, f"{kind}_free"))


def entries(entry_at: Any, *arguments: Any) -> Iterator[Any]:
    """Calls a function that ends with an index, until it gives NULL."""
    return itertools.takewhile(bool, (entry_at(*arguments, i) for i in itertools.count()))


def address(array: np.ndarray) -> Any:
    """A pointer to the first element of an array with any strides. It does not keep the array."""
    return ffi.cast("void *", array.__array_interface__["data"][0])
