"""The operators by name. Each module of this package registers its own."""

import functools
import importlib
import pkgutil
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

from lite.compiler.rules import Rule

Function = TypeVar("Function", bound=Callable[..., Any])

_RULES: dict[str, Rule] = {}


def register(name: str, rule: Rule) -> None:
    _RULES[name] = rule


def register_each(function: Callable[..., Any], table: Mapping[str, Any], **kind: Any) -> None:
    """The function first takes what the table has for the operator."""
    for name, first in table.items():
        register(name, Rule(functools.partial(function, first), **kind))


def lowering(name: str, **kind: Any) -> Callable[[Function], Function]:
    def add(function: Function) -> Function:
        register(name, Rule(function, **kind))
        return function

    return add


on_host = functools.partial(lowering, on_host=True)


def importing(package: str) -> Iterator[object]:
    for module in pkgutil.iter_modules(importlib.import_module(package).__path__):
        yield importlib.import_module(f"{package}.{module.name}")


@functools.cache
def rules() -> dict[str, Rule]:
    list(importing("lite.operators"))
    return _RULES


def rule_of(name: str) -> Rule:
    """Imports no more families than it must, as all take longer than loading a small graph."""
    families = importing("lite.operators")
    while name not in _RULES and next(families, None):
        pass
    return _RULES[name]
