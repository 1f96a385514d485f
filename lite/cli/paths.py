"""Flags that name files. No command may write a file that it reads."""

import functools
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from absl import flags

from lite.cli.options import Definition, Parser
from lite.cli.output import print_note
from lite.core.errors import LiteValueError
from lite.core.files import File, refuse_overwriting, replace_together, require_writable

_NUMBERED_OUTPUT = re.compile(r"output_(0|[1-9][0-9]*)\.npy")


def expand_home(path: str) -> str:
    """Shells leave the ~ alone in --flag=~/file, and so do flagfiles."""
    return os.path.expanduser(path)  # noqa: PTH111, as pathlib raises on a name such as ~old.npy


def _path(role: str, text: str) -> Definition:
    return functools.partial(flags.DEFINE, Parser(expand_home, role), default=None, help=text)


input_path = functools.partial(_path, "input")
"""A file or folder that the command reads."""
output_path = functools.partial(_path, "output")
output_folder = functools.partial(_path, "output folder")


def _paths(values: Any, *roles: str) -> dict[str, str]:
    """By flag."""
    named = (values[name] for name in values if getattr(values[name].parser, "role", "") in roles)
    return {flag.name: flag.value for flag in named if flag.value is not None}


def _numbered_outputs(folder: File) -> list[Path]:
    """The results of a model that are in the folder now."""
    files = sorted(Path(folder).glob("output_*.npy"))
    return [file for file in files if _NUMBERED_OUTPUT.fullmatch(file.name) and not file.is_dir()]


def write_numbered(folder: str, arrays: Sequence[np.ndarray]) -> list[Path]:
    """Numbers stand for the tensors' names, which a model could make into any path."""
    writers = {
        Path(folder, f"output_{number}.npy"): functools.partial(np.save, arr=x, allow_pickle=False)
        for number, x in enumerate(arrays)
    }
    stale = [file for file in _numbered_outputs(folder) if file not in writers]
    replace_together(writers, stale)
    if stale:
        print_note(f"note: removed what an earlier run left: {', '.join(map(str, stale))}")
    return list(writers)


def protect(values: Any, inputs: Iterable[File], kind: str = "input") -> None:
    """Refuses the command if it would write or remove one of these files."""
    outputs: list[File] = [*_paths(values, "output").values()]
    for folder in _paths(values, "output folder").values():
        outputs += _numbered_outputs(folder)
    refuse_overwriting(outputs, inputs, kind)


def check_paths(values: Any, flagfiles: Iterable[File]) -> None:
    """All that can be known from the command line, before any work is done."""
    for name, path in _paths(values, "input", "output", "output folder").items():
        if not path:
            raise LiteValueError(f"--{name} needs a path")
    protect(values, [*_paths(values, "input").values(), *flagfiles])
    writers: dict[Path, str] = {}
    for name, path in _paths(values, "output").items():
        if (first := writers.setdefault(require_writable(path), name)) != name:
            raise LiteValueError(f"--{first} and --{name} would both write {path}")
