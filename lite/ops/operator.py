"""Makes an eager, cached function of a lowering."""

import functools
import inspect
import typing
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lite.core.arrays import allocate, as_array, as_destination, has_numpy_dtype, in_kind, is_tensor
from lite.core.context import KernelContext, as_context, remember
from lite.core.copy import copy_view
from lite.core.errors import LiteError, LiteTypeError, LiteValueError
from lite.core.graph import Tensor
from lite.program.expressions import Value
from lite.program.program import Program

Lowering = Callable[..., Value | Sequence[Value]]

_PYTHON_NUMBERS = (bool, int, float)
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


def _as_inputs(given: dict[Any, Any]) -> dict[Any, np.ndarray]:
    """As in NumPy, a Python number takes the dtype of the arrays beside it if it can."""
    arrays = {
        key: _as_input(x, key[0]) for key, x in given.items() if type(x) not in _PYTHON_NUMBERS
    }
    if len(arrays) == len(given):
        return arrays
    numeric = [array.dtype for array in arrays.values() if array.dtype.kind in "iuf"]
    for key, number in given.items():
        if key not in arrays:
            beside = np.result_type(*numeric) if numeric and type(number) is not bool else None
            fits = beside is not None and (beside.kind == "f" or type(number) is int)
            try:
                with np.errstate(over="ignore"):
                    arrays[key] = _as_input(np.array(number, beside if fits else None), key[0])
            except OverflowError:
                raise LiteValueError(f"{key[0]}={number} does not fit {beside}") from None
    return {key: arrays[key] for key in given}


def _cache_key(attribute: Any) -> Any:
    """Tells apart what only compares equal, such as 1 and 1.0, or 0.0 and -0.0."""
    if type(attribute) in (int, str) or attribute is None:
        return attribute
    if isinstance(attribute, list | tuple | range):
        return tuple(map(_cache_key, attribute))
    if isinstance(attribute, np.ndarray):
        return attribute.dtype, attribute.shape, attribute.tobytes()
    return type(attribute), repr(attribute)


def _same_view(a: np.ndarray, b: np.ndarray) -> bool:
    return a is b or a.__array_interface__ == b.__array_interface__


@dataclass(frozen=True)
class Compiled:
    program: Program
    results: list[tuple[tuple[int, ...], np.dtype]]
    collection: type | None
    """list or tuple, if the operator has several results."""
    works_in_place: bool


def _plain_key(
    operator: object, arguments: tuple[Any, ...], keywords: dict[str, Any], out: Any
) -> tuple[Any, list[np.ndarray]]:
    """A cache key that takes no look at the signature, and the arrays; None for less plain calls."""
    key: list[Any] = [operator, tuple(keywords)]
    arrays = []
    for value in (*arguments, *keywords.values()):
        if type(value) is np.ndarray and value.flags.aligned:
            arrays.append(value)
            key.append((value.shape, value.strides, value.dtype))
        elif type(value) in (int, str) or value is None:
            key.append(value)
        else:
            return None, []
    return tuple(key) if out is None or type(out) is np.ndarray else None, arrays


def _repeat(compiled: Compiled, context: KernelContext, arrays: list[np.ndarray], out: Any) -> Any:
    """Runs a call like one already checked. Returns None, with nothing done, if `out` needs care."""
    shape, dtype = compiled.results[0]
    if out is None:
        out = allocate(shape, dtype)
    elif out.shape != shape or out.dtype is not dtype or not out.flags.carray:
        return None
    else:
        for array in arrays:
            if np.may_share_memory(array, out):
                return None
    compiled.program.run(context, [*arrays, out])
    return out


class Operator:
    """Calls take arrays for the lowering's tensor parameters, and `out=` and `ctx=` besides."""

    def __init__(self, lower: Lowering) -> None:
        functools.update_wrapper(self, lower)
        self.lower = lower
        self.name = lower.__name__
        self._signature = inspect.signature(lower)
        self._tensor_names = {
            name
            for name, parameter in self._signature.parameters.items()
            if parameter.annotation is Tensor or Tensor in typing.get_args(parameter.annotation)
        }
        keywords = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None)
            for name in ("out", "ctx")
        ]
        self.__signature__ = inspect.Signature([*self._signature.parameters.values(), *keywords])
        self._positional = [
            p.name for p in self._signature.parameters.values() if p.kind != p.KEYWORD_ONLY
        ]
        kinds = [parameter.kind for parameter in self._signature.parameters.values()]
        self._is_variadic = inspect.Parameter.VAR_POSITIONAL in kinds
        self._lists = {
            name
            for name, parameter in self._signature.parameters.items()
            if typing.get_origin(parameter.annotation) is Sequence and name in self._tensor_names
        }

    def __repr__(self) -> str:
        return f"<lite operator {self.name}>"

    def __reduce__(self) -> str:
        return self.name

    def _name_arguments(
        self, arguments: tuple[Any, ...], keywords: dict[str, Any]
    ) -> dict[str, Any]:
        if self._is_variadic:
            return {self._positional[0]: arguments, **keywords}
        named = dict(zip(self._positional, arguments, strict=False))
        if len(named) < len(arguments) or not named.keys().isdisjoint(keywords):
            raise LiteTypeError(
                f"too many or repeated arguments; expected ({', '.join(self._positional)})"
            )
        return named | keywords

    def _split(self, named: dict[str, Any]) -> tuple[dict[Any, Any], dict[str, Any]]:
        """The arrays, by parameter and place in a list, and the other arguments."""
        given: dict[Any, Any] = {}
        attributes: dict[str, Any] = {}
        for name, value in named.items():
            if name not in self._tensor_names or (
                value is None and self._signature.parameters[name].default is None
            ):
                attributes[name] = value
            elif self._is_variadic or name in self._lists:
                if not isinstance(value, list | tuple) or not value:
                    raise LiteValueError(f"{name} must be one or more arrays")
                given |= {(name, index): item for index, item in enumerate(value)}
            else:
                given[name, None] = value
        return given, attributes

    def _lower(
        self, tensors: dict[Any, Tensor], attributes: dict[str, Any]
    ) -> Value | Sequence[Value]:
        named = dict(attributes)
        for (name, index), tensor in tensors.items():
            named[name] = tensor if index is None else [*named.get(name, []), tensor]
        variadic = named.pop(self._positional[0]) if self._is_variadic else []
        try:
            self._signature.bind(*variadic, **named)
        except TypeError as error:
            raise LiteTypeError(str(error)) from None
        return self.lower(*variadic, **named)

    def _compile(
        self,
        context: KernelContext,
        arrays: dict[Any, np.ndarray],
        attributes: dict[str, Any],
        outs: Sequence[np.ndarray],
        naive: bool = False,
    ) -> Compiled:
        tensors = {key: Tensor.like(array) for key, array in arrays.items()}
        lowered = self._lower(tensors, attributes)
        values = list(lowered) if isinstance(lowered, Sequence) else [lowered]
        results = [(value.shape, value.dtype) for value in values]
        outputs = [Tensor.like(out) for out in outs] or [
            Tensor.empty(*result) for result in results
        ]
        program = Program(context, list(tensors.values()), values, outputs, naive=naive)
        in_place = [step.kind for step in program.steps] == ["elementwise"] and all(
            any(
                view.buffer is tensor.buffer
                and view.offset == tensor.offset
                and view.strides == tensor.broadcast(view.shape).strides
                for tensor in tensors.values()
            )
            or view.buffer.constant is not None
            for view in program.steps[0].views[1:]
        )
        return Compiled(
            program, results, type(lowered) if isinstance(lowered, Sequence) else None, in_place
        )

    def _compiled(self, context: KernelContext, key: tuple[Any, ...], *arguments: Any) -> Compiled:
        compiled: Compiled | None = context._plans.get(key)
        if compiled is None:
            remember(context, key, compiled := self._compile(context, *arguments))
        return compiled

    def _call(
        self,
        named: dict[str, Any],
        out: Any,
        context: KernelContext,
        plain_key: Any,
        plain_arrays: list[np.ndarray],
    ) -> Any:
        given, attributes = self._split(named)
        arrays = _as_inputs(given)
        inputs = list(arrays.values())
        key = (
            self,
            *[(place, array.shape, array.strides, array.dtype) for place, array in arrays.items()],
            *[(name, _cache_key(value)) for name, value in attributes.items()],
        )
        compiled = self._compiled(context, key, arrays, attributes, ())
        if (
            plain_key
            and not compiled.collection
            and list(map(id, inputs)) == list(map(id, plain_arrays))
        ):
            remember(context, plain_key, compiled)
        if out is None:
            results = [allocate(*result) for result in compiled.results]
            compiled.program.run(context, inputs + results)
            first = next(iter(given.values()), None)
            returned = [in_kind(result, first, same_dtype=False) for result in results]
            return compiled.collection(returned) if compiled.collection else returned[0]

        outs = _destinations(out, compiled)
        if not all(array.flags.aligned for array in outs) or any(
            np.may_share_memory(array, x) and not (compiled.works_in_place and _same_view(array, x))
            for array in outs
            for x in inputs
        ):
            results = [allocate(*result) for result in compiled.results]
            compiled.program.run(context, inputs + results)
            for result, array in zip(results, outs, strict=True):
                copy_view(context, result, array)
            return out
        if not all(array.flags.c_contiguous for array in outs):
            key += tuple(array.strides for array in outs)
            compiled = self._compiled(context, key, arrays, attributes, outs)
        compiled.program.run(context, inputs + outs)
        return out

    def __call__(
        self, *arguments: Any, out: Any = None, ctx: KernelContext | None = None, **keywords: Any
    ) -> Any:
        try:
            context = as_context(ctx)
            key, arrays = _plain_key(self, arguments, keywords, out)
            known = context._plans.get(key)
            if known and (result := _repeat(known, context, arrays, out)) is not None:
                return result
            return self._call(self._name_arguments(arguments, keywords), out, context, key, arrays)
        except LiteError as error:
            raise type(error)(f"{self.name}: {error}") from None

    def compile(
        self,
        *arguments: Any,
        ctx: KernelContext | None = None,
        naive: bool = False,
        **keywords: Any,
    ) -> tuple[Compiled, list[np.ndarray]]:
        """For tests and benchmarks: the program for these arguments, and its input arrays."""
        given, attributes = self._split(self._name_arguments(arguments, keywords))
        arrays = _as_inputs(given)
        return self._compile(as_context(ctx), arrays, attributes, (), naive), list(arrays.values())


def _destinations(out: Any, compiled: Compiled) -> list[np.ndarray]:
    outs = out if compiled.collection else [out]
    if not isinstance(outs, list | tuple) or len(outs) != len(compiled.results):
        raise LiteValueError(f"out must be a list of {len(compiled.results)} arrays")
    arrays = [
        as_destination(each, shape, dtype)
        for each, (shape, dtype) in zip(outs, compiled.results, strict=True)
    ]
    for array in arrays:
        if (
            0 in array.strides
            and any(
                n > 1 and not stride for n, stride in zip(array.shape, array.strides, strict=True)
            )
            and array.size
        ):
            raise LiteValueError("out is broadcast: one of its axes has stride 0")
    return arrays
