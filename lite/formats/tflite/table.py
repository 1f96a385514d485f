"""The TFLite operators that lite has. The modules of `operators` register their spellings.

A spelling takes a Translation and the names of the inputs, and options by the schema's names.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from lite.compiler.rules import Rule
from lite.operators.table import Function, importing


class Entry(NamedTuple):
    spelling: Rule
    is_raw: bool
    """Whether it takes and gives tensors as they are stored.

    Any other gets quantised inputs as floats, and its results go through `Translation.result`.
    """


_ENTRIES: dict[str, Entry] = {}


def spelling(*names: str, is_raw: bool = False) -> Callable[[Function], Function]:
    def add(function: Function) -> Function:
        _ENTRIES.update(dict.fromkeys(names, Entry(Rule(function), is_raw)))
        return function

    return add


raw_spelling = functools.partial(spelling, is_raw=True)


def spell_each(function: Callable[..., Any], *, is_raw: bool = False, **table: Any) -> None:
    """The function first takes what the table has for the operator."""
    for name, first in table.items():
        spelling(name, is_raw=is_raw)(functools.partial(function, first))


@functools.cache
def entries() -> dict[str, Entry]:
    list(importing("lite.formats.tflite.operators"))
    return _ENTRIES
