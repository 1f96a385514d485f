"""The contract of each kind of step, read from C's table. lite_kinds.h explains the terms."""

import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from lite.core.native import entries, ffi, lib, text

PROGRAM_MAGIC: int = lib.LITE_PROGRAM_MAGIC
KIND_NAME_BYTES: int = lib.LITE_STEP_NAME_BYTES
MAX_RANK: int = lib.LITE_STEP_MAX_RANK
MAX_PIPELINE_STEPS: int = lib.LITE_PIPELINE_MAX_STEPS
MAX_INSTRUCTIONS: int = lib.LITE_STEP_MAX_INSTRUCTIONS

DTYPES = {text(lib.lite_dtype_name(n)): n for n in ffi.typeof("lite_dtype").elements}


@functools.cache
def dtype_number(dtype: np.dtype) -> int:
    """Its lite_dtype, or LITE_OPAQUE if C can only move its elements."""
    number = DTYPES.get(dtype.name) if dtype.isnative else None
    return int(lib.LITE_OPAQUE if number is None else number)


class DtypeSet(NamedTuple):
    bits: int

    def holds(self, dtype: np.dtype) -> bool:
        return bool(self.bits >> dtype_number(dtype) & 1) and not dtype.hasobject


class ViewRule(NamedTuple):
    dtypes: DtypeSet
    needs_all_dense: bool
    needs_dense_rows: bool
    """And no other stride."""
    prefers_dense_rows: bool


class Code(NamedTuple):
    number: int
    dtypes: DtypeSet


class ParamRule(NamedTuple):
    name: str
    field: str
    """The path to one number within the parameter, such as "height.stride", or nothing."""
    type: str
    """One of integer, real, code, dtype and instructions."""
    codes: Mapping[str, Code]
    dtypes: DtypeSet


class Contract(NamedTuple):
    """The defaults are for the kinds that C does not have."""

    views: Mapping[str, ViewRule] = {}
    params: tuple[ParamRule, ...] = ()
    written: frozenset[str] = frozenset({"result"})
    is_pointwise: bool = False
    works_by_rows: bool = False
    moves_bytes: bool = False
    works_in_place: bool = False
    has_channels_last: bool = False
    draws: bool = False
    pipes: bool = False

    @property
    def takes_epilogue(self) -> bool:
        return any(rule.name == "epilogue" for rule in self.params)


def _view_rule(rule: Any) -> ViewRule:
    return ViewRule(
        DtypeSet(rule.dtypes),
        needs_all_dense=bool(rule.flags & lib.LITE_VIEW_DENSE),
        needs_dense_rows=bool(rule.flags & lib.LITE_VIEW_DENSE_ROWS),
        prefers_dense_rows=bool(rule.flags & lib.LITE_VIEW_PREFERS_DENSE_ROWS),
    )


def _param_rule(rule: Any) -> ParamRule:
    name, _, field = text(rule.name).partition(".")
    enumerator = ffi.typeof("lite_param_type").elements[rule.type]
    listed = enumerate(rule.codes[0 : rule.most + 1] if rule.codes else ())
    codes = {text(code.name): Code(n, DtypeSet(code.dtypes)) for n, code in listed if code.name}
    type_name = enumerator.removeprefix("LITE_PARAM_").lower()
    return ParamRule(name, field, type_name, codes, DtypeSet(rule.dtypes))


def _contract(row: Any) -> Contract:
    views = {text(rule.name): rule for rule in row.views[0 : row.view_count]}
    return Contract(
        {name: _view_rule(rule) for name, rule in views.items()},
        tuple(map(_param_rule, row.params[0 : row.param_count])),
        frozenset(name for name, rule in views.items() if rule.flags & lib.LITE_VIEW_WRITTEN),
        is_pointwise=bool(row.traits & lib.LITE_KIND_POINTWISE),
        works_by_rows=bool(row.traits & lib.LITE_KIND_BY_ROWS),
        moves_bytes=bool(row.traits & lib.LITE_KIND_MOVES_BYTES),
        works_in_place=bool(row.traits & lib.LITE_KIND_IN_PLACE),
        has_channels_last=bool(row.traits & lib.LITE_KIND_CHANNELS_LAST),
        draws=bool(row.traits & lib.LITE_KIND_DRAWS),
        pipes=bool(row.traits & lib.LITE_KIND_PIPES),
    )


CONTRACTS = {text(row.name): _contract(row) for row in entries(lib.lite_step_kind_at)}
HOST_CONTRACT = Contract()

ELEMENTWISE_INPUTS = tuple(name for name in CONTRACTS["elementwise"].views if name != "result")
"""The views that instructions know as 0, 1 and so on."""


def _enumerators(enum: str, prefix: str) -> dict[str, int]:
    return {name.removeprefix(prefix).lower(): n for name, n in ffi.typeof(enum).relements.items()}


SYMBOL_SOURCES = _enumerators("lite_symbol_source", "LITE_SYMBOL_")
LENGTH_OPERATIONS = _enumerators("lite_length_operation", "LITE_LENGTH_")
RELATION_CODES = {
    "==": lib.LITE_IS_ZERO,
    "!=": lib.LITE_IS_NOT_ZERO,
    ">=": lib.LITE_IS_NOT_NEGATIVE,
}
