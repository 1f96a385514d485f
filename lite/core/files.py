"""Files that ship with lite, and writing files so that an interruption never leaves half of one."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from lite.core.errors import LiteValueError
from lite.core.native import EXTENSION_FILE


def bundled(name: str) -> Path:
    """The build installs these beside the extension, which an editable install keeps elsewhere."""
    return Path(EXTENSION_FILE).parent.parent / name


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A temporary file that takes the place of `path` once it is complete."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise LiteValueError(f"cannot write {path}: it is not a regular file")
    temporary = target.with_name(f".lite-{os.urandom(6).hex()}.tmp")
    try:
        with temporary.open("xb") as file:
            yield file
        temporary.replace(target)
    except OSError as error:
        raise LiteValueError(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()
