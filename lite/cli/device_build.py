"""usage: lite device build --target=aarch64|armv7 --output=DIR [FLAGS]

Cross-compiles static binaries that run on Linux and Android.
"""

from pathlib import Path
from typing import Any

from absl import flags

from lite.cli.device_options import build_binaries, define_build_flags
from lite.cli.options import define_json, refuse_arguments
from lite.cli.output import print_json
from lite.core.errors import LiteValueError
from lite.core.files import replacing
from lite.deploy.build import BINARIES
from lite.deploy.toolchains import TARGETS


def define_flags(values: Any) -> None:
    define_build_flags(values)
    flags.DEFINE_string("output", None, "The folder to put the binaries in.", values)
    define_json(values)


def run(values: Any, arguments: list[str]) -> int:
    refuse_arguments(arguments)
    if not values.target or not values.output:
        raise LiteValueError("device build needs --target and --output")
    built = build_binaries(values, TARGETS[values.target])
    Path(values.output).mkdir(parents=True, exist_ok=True)
    paths = [Path(values.output, name) for name in BINARIES]
    for path in paths:
        with replacing(path) as file:
            file.write((built / path.name).read_bytes())
            Path(file.name).chmod(0o755)
    if values.json:
        print_json({"target": values.target, "binaries": list(map(str, paths))})
    else:
        print(*paths, sep="\n")
    return 0
