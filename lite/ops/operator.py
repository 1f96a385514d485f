"""Makes an eager, cached function of a lowering."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from lite.core.arrays import in_kind
from lite.core.context import KernelContext, as_context, remember
from lite.core.copy import copy_view
from lite.core.errors import LiteError
from lite.core.float_mode import standard_floats
from lite.core.graph import Tensor
from lite.ops.compiled import Compiled
from lite.ops.parameters import Parameters, Place, as_inputs
from lite.program.expressions import Value


def _cache_key(attribute: Any) -> Any:
    """Tells apart what only compares equal, such as 1 and 1.0, or 0.0 and -0.0."""
    if type(attribute) in (int, str) or attribute is None:
        return attribute
    if isinstance(attribute, list | tuple | range):
        return tuple(map(_cache_key, attribute))
    if isinstance(attribute, np.ndarray):
        return attribute.dtype, attribute.shape, attribute.tobytes()
    return type(attribute), repr(attribute)


def _plain_key(
    operator: object, arguments: tuple[Any, ...], keywords: dict[str, Any]
) -> tuple[Any, list[np.ndarray]]:
    """For plain arguments, a cache key that needs no look at the signature, and their arrays."""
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
    return tuple(key), arrays


def _repeat(compiled: Compiled, inputs: list[np.ndarray], out: Any) -> Any:
    """Runs a call like one already checked, or returns None if `out` needs more care."""
    if out is None:
        return compiled.run_to_new(inputs)[0]
    shape, dtype = compiled.results[0]
    fits = type(out) is np.ndarray and out.shape == shape and out.dtype is dtype
    if not (fits and out.flags.carray and compiled.may_write(out, inputs)):
        return None
    compiled.program.run([*inputs, out])
    return out


class Operator:
    """Calls take arrays for the lowering's tensor parameters, and `out=` and `ctx=` besides."""

    def __init__(self, lower: Callable[..., Value | Sequence[Value]]) -> None:
        functools.update_wrapper(self, lower)
        self.lower: Callable[..., Any] = lower
        self.name = lower.__name__
        signature = inspect.signature(lower)
        self._parameters = Parameters(signature)
        keywords = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None)
            for name in ("out", "ctx")
        ]
        self.__signature__ = inspect.Signature([*signature.parameters.values(), *keywords])

    def __repr__(self) -> str:
        return f"<lite operator {self.name}>"

    def __reduce__(self) -> str:
        return self.name

    @standard_floats()
    def _compile(
        self,
        context: KernelContext,
        arrays: dict[Place, np.ndarray],
        attributes: dict[str, Any],
        outs: Sequence[np.ndarray] = (),
        naive: bool = False,
    ) -> Compiled:
        tensors = {place: Tensor.like(array) for place, array in arrays.items()}
        bound = self._parameters.join(tensors, attributes)
        lowered = self.lower(*bound.args, **bound.kwargs)
        return Compiled(context, list(tensors.values()), lowered, outs, naive)

    def _cached(
        self,
        context: KernelContext,
        arrays: dict[Place, np.ndarray],
        attributes: dict[str, Any],
        outs: Sequence[np.ndarray] = (),
    ) -> Compiled:
        key = (
            self,
            *[(place, array.shape, array.strides, array.dtype) for place, array in arrays.items()],
            *[(name, _cache_key(value)) for name, value in attributes.items()],
            tuple(out.strides for out in outs),
        )
        compiled: Compiled | None = context._plans.get(key)
        if compiled is None:
            remember(context, key, compiled := self._compile(context, arrays, attributes, outs))
        return compiled

    def _call(
        self, context: KernelContext, arguments: tuple[Any, ...], keywords: dict[str, Any], out: Any
    ) -> Any:
        plain_key, plain_arrays = _plain_key(self, arguments, keywords)
        known = context._plans.get(plain_key)
        if known and (result := _repeat(known, plain_arrays, out)) is not None:
            return result

        given, attributes = self._parameters.split(arguments, keywords)
        arrays = as_inputs(given)
        inputs, compiled = list(arrays.values()), self._cached(context, arrays, attributes)
        if plain_key and not compiled.collection and [*map(id, inputs)] == [*map(id, plain_arrays)]:
            remember(context, plain_key, compiled)
        if out is None:
            first = next(iter(given.values()), None)
            results = [in_kind(x, first, same_dtype=False) for x in compiled.run_to_new(inputs)]
            return compiled.collection(results) if compiled.collection else results[0]

        outs = compiled.destinations(out)
        if not all(compiled.may_write(array, inputs) for array in outs):
            for result, array in zip(compiled.run_to_new(inputs), outs, strict=True):
                copy_view(context, result, array)
        elif all(array.flags.c_contiguous for array in outs):
            compiled.program.run(inputs + outs)
        else:
            self._cached(context, arrays, attributes, outs).program.run(inputs + outs)
        return out

    def __call__(
        self, *arguments: Any, out: Any = None, ctx: KernelContext | None = None, **keywords: Any
    ) -> Any:
        try:
            return self._call(as_context(ctx), arguments, keywords, out)
        except LiteError as error:
            raise type(error)(f"{self.name}: {error}") from None

    def compile(
        self, *arguments: Any, naive: bool = False, **keywords: Any
    ) -> tuple[Compiled, list[np.ndarray]]:
        """For tests and benchmarks: the program for these arguments, and its input arrays."""
        given, attributes = self._parameters.split(arguments, keywords)
        arrays = as_inputs(given)
        compiled = self._compile(as_context(None), arrays, attributes, naive=naive)
        return compiled, list(arrays.values())


def named_operator(name: str, summary: str, lower: Callable[..., Value]) -> Operator:
    """For one of a family, whose lowerings come from one function."""
    lower.__name__ = lower.__qualname__ = name
    lower.__doc__ = summary
    return Operator(lower)
