"""Naive NumPy twins of the kernels. They import nothing that is optimised."""

import functools
import importlib
import pkgutil
from collections.abc import Callable


@functools.cache
def twin(kind: str) -> Callable[..., None]:
    """The function named like the kind of step, in a module whose name ends in `steps`."""
    names = (module.name for module in pkgutil.iter_modules(__path__))
    modules = (importlib.import_module(f"{__name__}.{n}") for n in names if n.endswith("steps"))
    function: Callable[..., None] = next(getattr(m, kind) for m in modules if hasattr(m, kind))
    return function
