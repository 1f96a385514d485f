"""How a node of a model is computed. Importers make a table of these."""

import functools
import inspect
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Annotated, Any

import numpy as np

from lite.core.errors import LiteTypeError, LiteValueError
from lite.core.graph import Tensor
from lite.ops.checks import require

Known = np.ndarray
"""Marks an input whose value decides what is traced. Another value needs another trace."""
Lengths = Annotated[np.ndarray, "may be open"]
"""Marks an input whose value decides only lengths. If any is open, it is an array of objects."""

PROVIDED = ("node", "output_count", "runtime")
"""Keyword parameters that are not attributes. Only rules on the host may ask for the last."""


class Dead:
    """The class itself is the value on the side of a switch that is not taken."""


def _fits(value: Any, annotation: Any) -> bool:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (types.UnionType, typing.Union):
        return any(_fits(value, choice) for choice in arguments)
    if origin in (list, Sequence):
        return isinstance(value, list) and (not value or _fits(value[0], arguments[0]))
    return annotation is Any or isinstance(
        value, int | float if annotation is float else annotation
    )


def _choices(annotation: Any) -> tuple[Any, ...]:
    is_union = typing.get_origin(annotation) in (types.UnionType, typing.Union)
    return typing.get_args(annotation) if is_union else ()


def require_type(name: str, value: Any, annotation: Any) -> None:
    require(_fits(value, annotation), f"attribute {name!r} has the wrong type")


_signature = functools.lru_cache(1024)(inspect.signature)


@functools.cache
def attribute_types(function: Callable[..., Any]) -> dict[str, Any]:
    """A `**` parameter lists those that it hands on as `Annotated[Any, {name: type}]`."""
    found: dict[str, Any] = {}
    for parameter in _signature(function).parameters.values():
        if parameter.kind is parameter.KEYWORD_ONLY and parameter.name not in PROVIDED:
            found[parameter.name] = parameter.annotation
        elif parameter.kind is parameter.VAR_KEYWORD:
            found.update(*typing.get_args(parameter.annotation)[1:])
    return found


@functools.lru_cache(4096)
def _require_binding(function: Callable[..., Any], input_count: int, *names: str) -> None:
    signature = _signature(function)
    keywords = dict.fromkeys([*names, *signature.parameters.keys() & PROVIDED])
    try:
        signature.bind(*[None] * input_count, **keywords)
    except TypeError as error:
        raise LiteValueError(f"its inputs and attributes do not fit: {error}") from None


@dataclass(frozen=True)
class Rule:
    """The function's positional parameters are a node's inputs, with None for omitted ones.

    Attributes go to the keywords of their names. It returns one result or a tuple of them.

    A lowering takes Tensors, but arrays where a parameter is annotated `Known` or `Lengths`. It
    records steps and returns Tensors, Expressions or constant arrays, or an `Inline` or a `Then`.
    A rule `on_host` takes and returns values at every run: arrays, lists of them, or None.
    If it asks for a `runtime`, it is first tried on Tensors, which unrolls a short loop. Failing
    that, `repeats` spells it as a `Repeat`, from the same arguments.
    """

    function: Callable[..., Any]
    on_host: bool = False
    foldable: bool = True
    """Whether constant inputs give constant results, and computing them has no other effect."""
    passes_on: bool = False
    """Whether a lowering only hands inputs on, and so takes sequences, optionals and strings."""
    takes_dead: bool = False
    """Whether it sees inputs that are `Dead`. Otherwise such an input makes all outputs dead."""
    keeps_halves: bool = False
    """Whether it must see 16-bit floats as they are, as no rewrite knows its results' dtypes."""
    repeats: Callable[..., Any] | None = None

    @functools.cached_property
    def _inputs(self) -> list[inspect.Parameter]:
        return [p for p in _signature(self.function).parameters.values() if p.kind < p.KEYWORD_ONLY]

    def _marked(self, mark: Any) -> set[str]:
        return {p.name for p in self._inputs if mark in (p.annotation, *_choices(p.annotation))}

    @functools.cached_property
    def _lengths(self) -> set[str]:
        return self._marked(Lengths)

    @functools.cached_property
    def _known(self) -> set[str]:
        return self._marked(Known) | self._lengths

    def __reduce__(self) -> tuple[Any, ...]:
        return Rule, tuple(getattr(self, each.name) for each in fields(self))

    def takes(self, keyword: str) -> bool:
        return keyword in _signature(self.function).parameters

    @property
    def calls_graphs(self) -> bool:
        return self.takes("runtime")

    def _input(self, position: int) -> inspect.Parameter:
        return self._inputs[min(position, len(self._inputs) - 1)]

    def needs_value(self, position: int) -> bool:
        return self.on_host or self._input(position).name in self._known

    def takes_lengths(self, position: int) -> bool:
        return self._input(position).name in self._lengths

    def check(
        self, inputs: Sequence[Any], attributes: Mapping[str, Any], *, hands_on: bool = False
    ) -> None:
        """Whether the function takes these. One that `hands_on` leaves some to another's check."""
        _require_binding(self.function, len(inputs), *attributes)
        for position, name in enumerate(inputs):
            require(name or not self._requires(position), f"it lacks input {position}")
        annotations = attribute_types(self.function)
        for name, value in attributes.items():
            require(hands_on or name in annotations, f"it has no attribute {name!r}")
            require_type(name, value, annotations.get(name, Any))

    def _requires(self, position: int) -> bool:
        """Whether the input must be a tensor, and so cannot be omitted."""
        parameter = self._input(position)
        return parameter.annotation in (Tensor, Known, Lengths) and parameter.default is not None

    def _check_array(self, position: int, x: Any) -> None:
        """For a parameter that is annotated as one."""
        if x is None and not self._requires(position):
            return
        if not isinstance(x, np.ndarray):
            raise LiteTypeError(f"input {position} must be a tensor")
        if x.dtype.kind == "c" and not self.on_host:
            raise LiteTypeError(f"input {position} must hold real numbers, not {x.dtype}")

    def __call__(
        self, inputs: Sequence[Any], attributes: Mapping[str, Any], provided: Mapping[str, Any]
    ) -> Any:
        for position, x in enumerate(inputs if self._known else ()):
            if self._input(position).name in self._known:
                self._check_array(position, x)
        keywords = {name: x for name, x in provided.items() if self.takes(name)}
        return self.function(*inputs, **attributes, **keywords)


def _same(x: Any) -> Any:
    return x


IDENTITY = Rule(_same, passes_on=True)
