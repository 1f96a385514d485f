"""Picks the command, parses its flags, and turns errors into messages and exit statuses."""

import importlib
import os
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from absl import flags

from lite.cli.flagfile import expand_flagfiles
from lite.cli.options import flag, switch
from lite.cli.output import print_note
from lite.cli.paths import check_paths, expand_home
from lite.core.errors import LiteError, LiteValueError

BAD_USAGE = 2
INTERRUPTED = 130
BROKEN_PIPE = 141

# Each is a module of this package with a dict of FLAGS and run(values, arguments).
COMMANDS = {
    "convert": "turn a photo or a .npy file into a tensor in another layout",
    "run": "run a model on arrays or a photo",
    "generate": "answer a prompt, or chat, with a language model",
    "inspect": "show a model's inputs, outputs, steps, layouts and memory",
    "export": "compile a model into a .lite file",
    "quantize": "write a model in int8, or its weights in int4",
    "bench": "time and check kernels, or time a model",
    "compare": "compare two .npy files, or a kernel or a model with its reference",
    "info": "show cores, caches, features and what each power mode chooses",
    "device build": "cross-compile static binaries for ARM",
    "device test": "build, ship, time and check kernels on a device or under QEMU",
    "device run": "export a model, run it on a device and check its results",
}

_COMMON_FLAGS = {
    "flagfile": flag(str, None, "Read more flags from this file."),
    "json": switch("Print the results alone, as JSON."),
}
_HELP_FLAGS = {"-h", "--help", "-help", "--helpfull"}


def _overview() -> str:
    lines = [f"  {name:14}{summary}" for name, summary in COMMANDS.items()]
    return "\n".join(["usage: lite COMMAND [--help] [FLAGS]", "", *lines])


def _describe(defined: Any) -> str:
    default = defined.default_unparsed
    shown = "" if default in (None, "", False, []) else f" [{default}]"
    return f"  --{defined.name:15}{defined.help}{shown}"


def _dispatch(argv: list[str]) -> int:
    name = next((name for name in COMMANDS if argv[: len(name.split())] == name.split()), None)
    if name is None:
        if argv == ["help"] or _HELP_FLAGS & set(argv):
            print(_overview())
            return 0
        cause = f"unknown command {' '.join(argv[:2])!r}" if argv else "no command given"
        raise LiteValueError(f"{cause}\n{_overview()}")
    command = importlib.import_module(f"lite.cli.{name.replace(' ', '_')}")
    values = flags.FlagValues()
    for flag_name, define in (command.FLAGS | _COMMON_FLAGS).items():
        define(flag_name, flag_values=values)
    if _HELP_FLAGS & set(argv):
        print(command.__doc__, *(_describe(values[each]) for each in values), sep="\n")
        return 0
    flagfiles: list[Path] = []
    words = list(expand_flagfiles(argv[len(name.split()) :], flagfiles))
    arguments = list(map(expand_home, values(["lite", *words])[1:]))
    check_paths(values, flagfiles)
    return int(command.run(values, arguments))


def _drop_unwritten_output() -> None:
    """Python would try to write it once more as it exits, and report that in its own way."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main(argv: Sequence[str] | None = None) -> int:
    """Returns 0 for success, 1 for a failed comparison and 2 for bad usage or input."""
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_: print_note(f"lite: warning: {message}")
        try:
            status = _dispatch(list(sys.argv[1:] if argv is None else argv))
            sys.stdout.flush()
            return status
        except BrokenPipeError:
            return BROKEN_PIPE
        except (LiteError, flags.Error, OSError, MemoryError) as error:
            print_note(f"lite: {str(error) or 'there is not enough memory'}")
            return BAD_USAGE
        except KeyboardInterrupt:
            return INTERRUPTED
        finally:
            _drop_unwritten_output()
