"""Builds that hold only what some models need.

The linker drops the code of a kind of step that has no row. It cannot drop kernels, which are
looked up by the name of their operation. So a first build has none, and those whose operation is
still named in what was linked are added, until no more are.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from lite.core.context import KernelContext
from lite.core.errors import LiteValueError
from lite.core.model_file import FileStep, ModelFile, format_version
from lite.deploy.build import read_sources

_KIND = re.compile(r"^KIND\((\w+),", re.MULTILINE)
_OPERATION = re.compile(rb'\bLITE_\w*KERNEL\(\s*"[^"]*",\s*"(\w+)"')


class Needs(NamedTuple):
    kinds: frozenset[str]
    halves: bool
    format_1: bool
    typed_arithmetic: bool
    """On integers or doubles."""


def _may_compute_in_other_types(step: FileStep) -> bool:
    """A step is named after its last kernel, and an empty one has chosen none yet."""
    if step.kind in ("elementwise", "narrowing"):
        return step.kernel.startswith(("typed_", "compare", "none"))
    return step.kind in ("scatter", "running")


def needs_of(models: Sequence[Path]) -> Needs:
    """Of every variant and branch of these .lite files."""
    with KernelContext() as context:
        files = (ModelFile(path, context) for path in models)
        steps = [step for file in files for each in file.variants for step in file.steps(each)]
    return Needs(
        # C has no empty table, and the copy engine is in every build anyway.
        kinds=frozenset({"copy", *(step.kind for step in steps)}),
        halves=any(step.uses_halves for step in steps),
        format_1=1 in map(format_version, models),
        typed_arithmetic=any(map(_may_compute_in_other_types, steps)),
    )


def kinds_in(files: Mapping[Path, bytes]) -> set[str]:
    return set(_KIND.findall(files[Path("program/kinds.inc")].decode()))


def operations_in(files: Mapping[Path, bytes]) -> dict[Path, list[bytes]]:
    """Of each source that has a table of kernels."""
    return {path: found for path, text in files.items() if (found := _OPERATION.findall(text))}


def _is_named(operations: list[bytes], built: Path) -> bool:
    """Only the end of a string is sure, as linkers let one be the tail of another."""
    linked = (path.read_bytes() for path in (*built.glob("bin/*"), *built.glob("*/*.so")))
    return any(name + b"\0" in binary for binary in linked for name in operations)


def build_trimmed(needs: Needs, sources: Path, build: Callable[[Mapping[str, str]], Path]) -> Path:
    """`build` takes more CMake variables, and returns the folder of its results."""
    files = read_sources(sources)
    kinds, omitted = kinds_in(files), operations_in(files)
    if missing := sorted(needs.kinds - kinds):
        raise LiteValueError(f"{sources} lacks the kinds of step {', '.join(missing)}")
    options = {
        "LITE_HALVES": "ON" if needs.halves else "OFF",
        "LITE_FORMAT_1": "ON" if needs.format_1 else "OFF",
        "LITE_OMITTED_KINDS": ";".join(sorted(kinds - needs.kinds)),
    }
    unwanted = [] if needs.typed_arithmetic else [b"typed_elementwise"]
    while True:
        built = build(options | {"LITE_OMITTED_KERNELS": ";".join(map(Path.as_posix, omitted))})
        unreached = {
            path: names
            for path, names in omitted.items()
            if names == unwanted or not _is_named(names, built)
        }
        if unreached == omitted:
            return built
        omitted = unreached
