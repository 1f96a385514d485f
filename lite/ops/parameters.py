"""Sorts a call's arguments into arrays and attributes, by a lowering's signature."""

import inspect
import typing
from collections.abc import Sequence
from typing import Any

import numpy as np

from lite.core.arrays import as_array, has_numpy_dtype, is_tensor
from lite.core.errors import LiteTypeError, LiteValueError
from lite.core.graph import Tensor

Place = tuple[str, int | None]
"""A parameter's name, and an array's position if the parameter takes several."""

_PYTHON_NUMBERS = (bool, int, float)
_SELECTORS = ("index", "condition")  # their dtypes have no bearing on the other arguments
_FLOAT32 = np.dtype(np.float32)


def _as_input(x: Any, name: str) -> np.ndarray:
    """Kernels need aligned elements in this machine's byte order."""
    if type(x) is np.ndarray and x.dtype is _FLOAT32 and x.flags.aligned:
        return x
    if is_tensor(x) and not has_numpy_dtype(x):
        raise LiteTypeError(
            f"{name} has dtype {x.dtype}, which operators do not take; use .float()"
        )
    array = as_array(x, name)
    if array.flags.aligned and array.dtype.isnative:
        return array
    return array.astype(array.dtype.newbyteorder("="))


def as_inputs(given: dict[Place, Any]) -> dict[Place, np.ndarray]:
    """As in NumPy, a Python number takes the dtype of the arrays beside it if it can."""
    arrays = {
        key: _as_input(x, key[0]) for key, x in given.items() if type(x) not in _PYTHON_NUMBERS
    }
    if len(arrays) == len(given):
        return arrays
    numeric = [
        x.dtype for key, x in arrays.items() if x.dtype.kind in "iuf" and key[0] not in _SELECTORS
    ]
    for key, number in given.items():
        if key not in arrays:
            adapts = numeric and type(number) is not bool and key[0] not in _SELECTORS
            beside = np.result_type(*numeric) if adapts else None
            fits = beside is not None and (beside.kind == "f" or type(number) is int)
            try:
                with np.errstate(over="ignore"):
                    arrays[key] = _as_input(np.array(number, beside if fits else None), key[0])
            except OverflowError:
                raise LiteValueError(f"{key[0]}={number} does not fit {beside}") from None
    return {key: arrays[key] for key in given}


class Parameters:
    """Those annotated with Tensor take arrays."""

    def __init__(self, signature: inspect.Signature) -> None:
        self._signature = signature
        listed = signature.parameters.values()
        self._positional = [p.name for p in listed if p.kind != p.KEYWORD_ONLY]
        self._variadic = next((p.name for p in listed if p.kind == p.VAR_POSITIONAL), None)
        arrays = [p for p in listed if Tensor in (p.annotation, *typing.get_args(p.annotation))]
        self._arrays = {p.name for p in arrays}
        self._optional = {p.name for p in arrays if p.default is None}
        self._lists = {p.name for p in arrays if typing.get_origin(p.annotation) is Sequence}

    def _named(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> dict[str, Any]:
        if self._variadic:
            return {self._variadic: arguments, **keywords}
        named = dict(zip(self._positional, arguments, strict=False))
        if len(named) < len(arguments) or not named.keys().isdisjoint(keywords):
            raise LiteTypeError(
                f"too many or repeated arguments; expected ({', '.join(self._positional)})"
            )
        return named | keywords

    def split(
        self, arguments: tuple[Any, ...], keywords: dict[str, Any]
    ) -> tuple[dict[Place, Any], dict[str, Any]]:
        given: dict[Place, Any] = {}
        attributes: dict[str, Any] = {}
        for name, value in self._named(arguments, keywords).items():
            if name not in self._arrays or (value is None and name in self._optional):
                attributes[name] = value
            elif name == self._variadic or name in self._lists:
                if not isinstance(value, list | tuple) or not value:
                    raise LiteValueError(f"{name} must be one or more arrays")
                given |= {(name, index): item for index, item in enumerate(value)}
            else:
                given[name, None] = value
        return given, attributes

    def join(
        self, tensors: dict[Place, Tensor], attributes: dict[str, Any]
    ) -> inspect.BoundArguments:
        """The reverse of `split`, with tensors where the arrays were."""
        named = dict(attributes)
        for (name, index), tensor in tensors.items():
            named[name] = tensor if index is None else [*named.get(name, []), tensor]
        variadic = named.pop(self._variadic) if self._variadic else []
        try:
            return self._signature.bind(*variadic, **named)
        except TypeError as error:
            raise LiteTypeError(str(error)) from None
