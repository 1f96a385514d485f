"""Flags that several commands share. A group of flags is a dict from name to definition."""

import functools
from collections.abc import Callable, Container, Iterable
from typing import Any

from absl import flags

from lite.bench.settings import Settings
from lite.core.context import as_power_mode
from lite.core.errors import LiteValueError

Definition = Callable[..., object]
"""One of absl's DEFINE functions, which lacks only the name and `flag_values`."""

_MAX_REPEATS = 1_000_000
_MAX_ELEMENT_BYTES = 1 << 20
_MAX_SIZE = 2**63 - 1


class Parser(flags.ArgumentParser):  # type: ignore[misc]
    """Makes an absl flag type of a function from text to a value. Only paths have a `role`."""

    def __init__(self, convert: Callable[[str], Any], role: str = "") -> None:
        self._convert, self.role = convert, role

    def parse(self, argument: Any) -> Any:
        return self._convert(argument) if isinstance(argument, str) else argument


def flag(kind: Any, default: Any, text: str, least: Any = None, most: Any = None) -> Definition:
    """`kind` is a tuple of choices, or a function from text to a value, such as int."""

    def convert(argument: str) -> Any:
        value = kind(argument)
        if least is not None and value < least:
            raise ValueError(f"{value} is negative" if value < 0 else f"must be at least {least}")
        if most is not None and value > most:
            raise ValueError(f"must be at most {most}")
        return value

    parser = flags.EnumParser(kind) if isinstance(kind, tuple) else Parser(convert)
    choices = f"<{'|'.join(kind)}>: " if isinstance(kind, tuple) else ""
    return functools.partial(flags.DEFINE, parser, default=default, help=choices + text)


def switch(text: str, default: bool = False) -> Definition:
    return functools.partial(flags.DEFINE_bool, default=default, help=text)


def repeated(text: str) -> Definition:
    return functools.partial(flags.DEFINE_multi_string, default=[], help=f"{text}; repeatable.")


def numbers(text: str, kind: type = int, default: str = "", signed: bool = True) -> Definition:
    """A comma-separated list, parsed to a tuple."""

    def convert(argument: str) -> tuple[Any, ...]:
        given = tuple(map(kind, argument.split(","))) if argument else ()
        if not signed and min(given, default=0) < 0:
            raise ValueError(f"{min(given)} is negative")
        if default and not given:
            raise ValueError("the list is empty")
        return given

    return flag(convert, default, text)


_count = functools.partial(flag, int, least=0, most=_MAX_SIZE)
_MODES = "0 HIGH, 1 LOW, 2 FULL, 3 NO_BIND, 4 RAND_HIGH or 5 RAND_LOW; a number or a name."
CONTEXT_FLAGS = {
    "power_mode": flag(lambda name: int(as_power_mode(name)), Settings.power_mode, _MODES),
    "threads": flag(int, 1, "0 is all that the mode allows."),
}
PIXEL_FLAGS = {
    "mean": numbers("Subtracted after scaling; one, or one per channel.", float),
    "std": numbers("Divides the result; one, or one per channel.", float),
    "scale": flag(float, None, "Multiplies each pixel first; by default 1/255."),
    "swap_rb": switch("Exchange red and blue first."),
}
TIMING_FLAGS = {
    "warmup": _count(Settings.warmup, "Untimed runs before the timed ones.", most=_MAX_REPEATS),
    "repeats": _count(Settings.repeats, "Timed runs.", least=1, most=_MAX_REPEATS),
}
_SIZE_FLAGS = {
    "batch": _count(Settings.batch, "N."),
    "in_channel": _count(Settings.in_channel, "C."),
    "in_height": _count(Settings.in_height, "H."),
    "in_width": _count(Settings.in_width, "W."),
    "flag_nchw": switch("The input is NCHW; if false, NHWC.", Settings.flag_nchw),
}
LAYOUT_FLAGS = _SIZE_FLAGS | {
    "shape": numbers("Time a permute of this shape.", signed=False),
    "axes": numbers("The permutation; by default the axes are reversed."),
    "basic_test": switch("Sweep 1,536 small cases in place of one shape."),
    "precision": flag(
        ("fp32", "fp16", "int8", "all"),
        Settings.precision,
        "Types: all is fp32 and int8, or for a model fp32.",
    ),
    "element_bytes": _count(0, "Element width, in place of --precision.", most=_MAX_ELEMENT_BYTES),
    "sweep_plans": switch("Also time every candidate that the search for a plan chooses among."),
}
CASE_FLAGS = LAYOUT_FLAGS | {
    "op": flag(str, "", "Time this operator; on a device, this kind of step."),
    "seed": _count(Settings.seed, "Seed of the random input."),
    "check_result": switch("Compare with the naive reference, bit for bit.", Settings.check_result),
}
SETTINGS_FLAGS = {
    "power_mode": CONTEXT_FLAGS["power_mode"],
    "threads": numbers("Thread counts; 0 is all the mode allows.", default="1", signed=False),
    "cores": numbers("Run one thread on each of these cores.", signed=False),
    **TIMING_FLAGS,
    **CASE_FLAGS,
    "kernel": flag(str, "", "Run only this kernel, on the cases it can take."),
}
"""One for each field of Settings."""

_OVERRIDDEN_BY: dict[str, Iterable[str]] = {
    "op": LAYOUT_FLAGS,
    "basic_test": (*_SIZE_FLAGS, "shape", "axes", "threads", "sweep_plans"),
    "shape": _SIZE_FLAGS,
    "element_bytes": ("precision",),
    "cores": ("power_mode",),
}


def read_settings(values: Any) -> Settings:
    for name, overridden in _OVERRIDDEN_BY.items():
        if values[name].value:
            refuse_flags(values, overridden, f"with --{name}")
    return Settings(**{name: values[name].value for name in SETTINGS_FLAGS})


def refuse_flags(values: Any, names: Iterable[str], reason: str) -> None:
    """For flags that would be ignored. One that only repeats its default asks for nothing."""
    for name in names:
        if values[name].value != values[name].default:
            raise LiteValueError(f"--{name} has no effect {reason}")


def refuse_other_flags(values: Any, used: Container[str], reason: str) -> None:
    refuse_flags(values, (name for name in values if name not in used), reason)


def refuse_arguments(arguments: list[str]) -> None:
    if arguments:
        raise LiteValueError(f"unexpected argument {arguments[0]!r}; flags look like --name=value")
