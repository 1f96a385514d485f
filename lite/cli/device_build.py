"""usage: lite device build --target=aarch64|armv7|x86_64 --output=DIR [--library|--jar] [FLAGS]
       lite device build --aar --toolchain=NDK_FOLDER --output=DIR [FLAGS]

Cross-compiles lite_run and lite_test, static binaries that run on Linux and Android, or a library.
"""

import functools
from pathlib import Path
from typing import Any, BinaryIO

from lite.cli.device_options import BUILD_FLAGS
from lite.cli.options import refuse_arguments, repeated, switch
from lite.cli.output import print_json, print_note
from lite.cli.paths import expand_home, output_folder
from lite.core.errors import LiteValueError
from lite.core.files import refuse_overwriting, replace_together
from lite.deploy.build import find_sources
from lite.deploy.products import Products
from lite.deploy.toolchains import TARGETS
from lite.deploy.trimming import needs_of

FLAGS = BUILD_FLAGS | {
    "output": output_folder("The folder to put the files in."),
    "library": switch("Make lite.h, liblite.a, liblite.so and their CMake package instead."),
    "jar": switch("Make lite.jar, the Java API for Linux, instead."),
    "aar": switch("Make lite.aar, for Android, instead. Without --target it has every ABI."),
    "for_model": repeated("Leave out the kinds of step that this .lite file does not use"),
}


def _chosen_product(values: Any) -> str:
    """The name of a method of Products."""
    chosen = [name for name in ("library", "jar", "aar") if values[name].value]
    if len(chosen) > 1:
        raise LiteValueError(f"--{chosen[0]} and --{chosen[1]} need a command each")
    return chosen[0] if chosen else "binaries"


def _write(content: bytes, file: BinaryIO) -> None:
    file.write(content)


def _make_executable(path: Path) -> None:
    """For those who may read it."""
    mode = path.stat().st_mode
    path.chmod(mode | (mode & 0o444) >> 2)


def run(values: Any, arguments: list[str]) -> int:
    refuse_arguments(arguments)
    product = _chosen_product(values)
    if not values.output or not (values.target or values.aar):
        raise LiteValueError(f"device build needs {'' if values.aar else '--target and '}--output")
    sources = find_sources(values.source)
    models = [Path(expand_home(path)) for path in values.for_model]
    products = Products(sources, values.toolchain, needs_of(models) if models else None, print_note)
    targets = [TARGETS[values.target]] if values.target else TARGETS.values()
    made = getattr(products, product)(*targets)
    files = {Path(values.output, name): content for name, content in made.items()}
    refuse_overwriting(files, [*models, *sources.rglob("*")])
    replace_together({path: functools.partial(_write, data) for path, data in files.items()})
    for path in files if product == "binaries" else ():
        _make_executable(path)
    if values.json:
        print_json({"target": values.target, "files": list(map(str, files))})
    else:
        print(*files, sep="\n")
    return 0
