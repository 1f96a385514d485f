"""Turns steps into the bytes that C loads. docs/format.md describes them."""

import itertools
import operator
import struct
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from lite.core.errors import LiteMemoryError
from lite.core.graph import Buffer, Step, Tensor
from lite.core.kinds import (
    CONTRACTS,
    KIND_NAME_BYTES,
    MAX_RANK,
    PROGRAM_MAGIC,
    ParamRule,
    dtype_number,
)
from lite.core.lengths import is_open

Places = Mapping[Buffer, tuple[int, int]]
"""For each buffer, the number of the memory that holds it and its offset there."""

PIPE = -1
"""The memory of a buffer that has none, as it only passes from one step to the next."""

WORD = 8
_OPERAND_WORDS = 3


def _value(step: Step, rule: ParamRule) -> Any:
    param = step.params[rule.name]
    return operator.attrgetter(rule.field)(param) if rule.field else param


def _takes(step: Step, rule: ParamRule) -> bool:
    if rule.type in ("integer", "real"):
        return True
    value = _value(step, rule)
    if rule.type == "dtype":
        return value is not None and rule.dtypes.holds(value)
    names = [opcode for opcode, *_ in value] if rule.type == "instructions" else [value]
    dtype = step.params.get("arithmetic", step.input.dtype)
    return all(name in rule.codes and rule.codes[name].dtypes.holds(dtype) for name in names)


def has_kernel(step: Step) -> bool:
    """Whether C can run the step. If not, it is a host step."""
    if not (contract := CONTRACTS.get(step.kind)):
        return False
    if step.is_narrowed:
        return True
    return all(
        view.ndim <= MAX_RANK and contract.views[name].dtypes.holds(view.dtype)
        for name, view in step.views.items()
    ) and all(_takes(step, rule) for rule in contract.params)


def double_bits(value: float) -> int:
    return int(struct.unpack("<q", struct.pack("<d", value))[0])


def _instruction_words(step: Step, rule: ParamRule) -> Iterator[int]:
    is_real = step.params["arithmetic"].kind == "f"
    for opcode, *words in _value(step, rule):
        if opcode == "constant" and (is_real or not is_open(words[0])):
            words = [double_bits(words[0]) if is_real else (int(words[0]) + 2**63) % 2**64 - 2**63]
        yield from (rule.codes[opcode].number, *words, *[0] * (_OPERAND_WORDS - len(words)))


def _param_words(step: Step) -> Iterator[int]:
    for rule in step.contract.params:
        match rule.type:
            case "integer":
                yield _value(step, rule)
            case "real":
                yield double_bits(_value(step, rule))
            case "code":
                yield rule.codes[_value(step, rule)].number
            case "dtype":
                yield dtype_number(_value(step, rule))
            case "instructions":
                yield from _instruction_words(step, rule)


def _view_words(view: Tensor, places: Places) -> tuple[int, ...]:
    memory, offset = places[view.buffer]
    start = 0 if view.is_empty else offset + view.offset
    axes = itertools.chain(*zip(view.shape, view.strides, strict=True))
    return memory, start, dtype_number(view.dtype), view.dtype.itemsize, view.ndim, *axes


def program_words(steps: Sequence[Step], places: Places, memory_sizes: Sequence[int]) -> list[int]:
    words = [PROGRAM_MAGIC, len(memory_sizes), *memory_sizes, len(steps)]
    for step in steps:
        kind = step.kind.encode().ljust(KIND_NAME_BYTES, b"\0")
        slots = {slot: name for slot, name in enumerate(step.contract.views) if name in step.views}
        words += *struct.unpack(f"<{len(kind) // WORD}q", kind), sum(1 << slot for slot in slots)
        for name in slots.values():
            words += _view_words(step.views[name], places)
        params = list(_param_words(step))
        words += len(params), *params
    return words


def packed(*words: int) -> bytes:
    try:
        return struct.pack(f"<{len(words)}q", *words)
    except struct.error:
        raise LiteMemoryError("its arrays are larger than any memory") from None


def listed(*words: int) -> bytes:
    return packed(len(words), *words)


def packed_text(text: str) -> bytes:
    data = text.encode(errors="replace").replace(b"\0", b"?")
    return packed(len(data) // WORD + 1) + data + bytes(WORD - len(data) % WORD)
