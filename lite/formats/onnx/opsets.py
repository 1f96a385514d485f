"""Spells the older versions of ONNX's operators in the newest, which is all that lite has."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from lite.compiler.nodes import Graph, Runtime
from lite.compiler.rules import Rule, require_type
from lite.operators.control import oriented, scanned, state_count
from lite.operators.element_types import ElementType
from lite.operators.normalization import ALONG_AXIS, along_later_axes
from lite.operators.shapes import integers
from lite.operators.speller import Names, Speller
from lite.operators.table import Function, rules
from lite.ops.checks import as_choice, require

FIRST_OPSET, LAST_OPSET = 7, 29
RETIRED = ("Scatter", "Upsample")

_FORMER_ATTRIBUTES: dict[str, dict[str, type]] = {
    **{name: {"axes": np.int64} for name in rules() if name.startswith("Reduce")},
    "Clip": {"min": np.float32, "max": np.float32},
    "DFT": {"dft_length": np.int64, "axis": np.int64},
    "Dropout": {"ratio": np.float32},
    "Pad": {"pads": np.int64, "value": np.float32},
    "Slice": {"starts": np.int64, "ends": np.int64, "axes": np.int64},
    "Split": {"split": np.int64},
    "Squeeze": {"axes": np.int64},
    "TopK": {"k": np.int64},
    "Unsqueeze": {"axes": np.int64},
    "Upsample": {"scales": np.float32},
}
"""The inputs from the second on, which older opsets may give as attributes."""


class _OldForm(NamedTuple):
    spelling: Rule
    last_opset: int


_OLD_FORMS: dict[str, _OldForm] = {}


def _until(last_opset: int, operator: str) -> Callable[[Function], Function]:
    def add(spelling: Function) -> Function:
        _OLD_FORMS[operator] = _OldForm(Rule(spelling), last_opset)
        return spelling

    return add


def has_old_form(operator: str) -> bool:
    return operator in _OLD_FORMS or operator in _FORMER_ATTRIBUTES


def add_as_of(
    opset: int, speller: Speller, operator: str, inputs: Names, attributes: Mapping[str, Any]
) -> Names:
    """Adds what a node means in this opset, and returns the names of its results."""
    attributes = dict(attributes)
    for position, (name, dtype) in enumerate(_FORMER_ATTRIBUTES.get(operator, {}).items(), 1):
        if name in attributes:
            require_type(name, attributes[name], float | list[float])
            require(0 < len(inputs) <= position, f"attribute {name!r} does not fit its inputs")
            value = speller.named(np.array(attributes.pop(name), dtype))
            inputs = (*inputs, *[""] * (position - len(inputs)), value)
    if (old := _OLD_FORMS.get(operator)) and opset <= old.last_opset:
        return speller.spell(old.spelling, inputs, attributes)
    return speller.add_node(operator, inputs, attributes)


def _over_later_axes(operator: str, s: Speller, x: str, *, axis: int = 1) -> str:
    """All axes from `axis` on count as one."""
    if axis == -1:
        return s.add(operator, x)
    rule = Rule(functools.partial(along_later_axes, ALONG_AXIS[operator]))
    return s.add_node(f"Flat{operator}", [x], {"axis": axis}, 1, rule)[0]


for _name in ALONG_AXIS:
    _until(12, _name)(functools.partial(_over_later_axes, _name))


@_until(8, "BatchNormalization")
def _batch_norm(s: Speller, x: str, *factors: str, spatial: int = 1, **attributes: Any) -> Names:
    """Unless it is spatial, each element of an image is a channel."""
    if spatial:
        return s.add_node("BatchNormalization", [x, *factors], attributes)
    flat = [s.add("Flatten", x), *(s.add("Reshape", each, [-1]) for each in factors)]
    [result] = s.add_node("BatchNormalization", flat, attributes, 1)
    return (s.add("Reshape", result, s.add("Shape", x), allowzero=1),)


@_until(19, "DFT")
def _dft(s: Speller, x: str, length: str = "", axis: str = "", **attributes: Any) -> Names:
    return s.add_node("DFT", [x, length, axis or np.int64(1)], attributes)


@_until(9, "Dropout")
def _dropout(s: Speller, x: str, ratio: str = "") -> Names:
    """The mask has the dtype of x."""
    result, *masks = s.add_node("Dropout", [x], {})
    return result, *(mask and s.add("CastLike", mask, x) for mask in masks)


@_until(LAST_OPSET, "GridSample")
def _grid_sample(s: Speller, *inputs: str, mode: str = "linear", **attributes: Any) -> Names:
    """Exporters keep writing "bilinear" and "bicubic"."""
    return s.add_node("GridSample", inputs, {**attributes, "mode": mode.removeprefix("bi")})


@_until(20, "GroupNormalization")
def _group_norm(s: Speller, x: str, *factors: str, num_groups: int, **attributes: Any) -> Names:
    """There is one scale and bias for each group."""
    members = s.add("Div", s.add("Shape", x, start=1, end=2), [max(num_groups, 1)])
    columns = (s.add("Reshape", each, [num_groups, 1]) for each in factors)
    spread = [s.add("Reshape", s.add("Expand", each, members), [-1]) for each in columns]
    return s.add_node("GroupNormalization", [x, *spread], {**attributes, "num_groups": num_groups})


@_until(10, "OneHot")
def _one_hot(s: Speller, indices: str, *others: str, **attributes: Any) -> Names:
    """A negative index marks nothing."""
    whole = s.add("Cast", indices, to=ElementType.int64)
    beyond = np.int64(np.iinfo(np.int64).max)
    marks = s.add("Where", s.add("Less", whole, np.int64(0)), beyond, whole)
    return s.add_node("OneHot", [marks, *others], attributes)


@_until(15, "RoiAlign")
def _roi_align(s: Speller, *inputs: str, **attributes: Any) -> Names:
    attributes.setdefault("coordinate_transformation_mode", "output_half_pixel")
    return s.add_node("RoiAlign", inputs, attributes)


@_until(LAST_OPSET, "Scatter")
def _scatter(s: Speller, *inputs: str, **attributes: Any) -> Names:
    return s.add_node("ScatterElements", inputs, attributes)


@_until(LAST_OPSET, "Upsample")
@_until(10, "Resize")
def _upsample(s: Speller, x: str, scales: str, *, mode: str = "nearest") -> str:
    """The nearest pixel is the next one where an axis shrinks, and otherwise the one before."""

    def resized(image: str, factors: str, **method: str) -> str:
        method["coordinate_transformation_mode"] = "asymmetric"
        return s.add("Resize", image, "", factors, **method)

    if as_choice(mode, "mode", ("nearest", "linear", "bilinear")) != "nearest":
        return resized(x, scales, mode="linear")
    one = s.add("CastLike", np.float32(1), scales)
    shrunk = resized(x, s.add("Min", scales, one), nearest_mode="ceil")
    return resized(shrunk, s.add("Max", scales, one), nearest_mode="floor")


def _scan_each_row(
    *inputs: Any,
    body: Graph,
    num_scan_inputs: int,
    has_lengths: bool,
    directions: Sequence[int] = (),
    runtime: Runtime,
) -> tuple[Any, ...]:
    """The first axis is a batch, and a last input may shorten its sequences."""
    tensors = inputs[:-1] if has_lengths else inputs
    count = state_count(body, tensors, num_scan_inputs)
    require(tensors[count].ndim >= 2, "the scan inputs must have a batch axis and one to scan")
    batch, longest = tensors[count].shape[:2]
    require(
        all(x.shape[:1] == (batch,) for x in tensors)
        and all(x.shape[:2] == (batch, longest) for x in tensors[count:]),
        f"the inputs must have a batch of {batch}, and those to scan the length {longest}",
    )
    lengths = integers(runtime.known(inputs[-1])) if has_lengths else [longest] * batch
    require(
        len(lengths) == batch and all(0 < length <= longest for length in lengths),
        f"sequence_lens must be {batch} numbers from 1 to {longest}, not {lengths}",
    )
    rows = []
    for row, length in enumerate(lengths):
        pairs = zip(tensors[count:], directions or [0] * num_scan_inputs, strict=True)
        sequences = [oriented(x[row, :length], 0, backwards) for x, backwards in pairs]
        states, scans = scanned([x[row, ...] for x in tensors[:count]], sequences, body, runtime)
        for items in scans if length < longest else ():
            items += [np.zeros(items[0].shape, items[0].dtype)] * (longest - length)
        rows.append([*states, *(runtime.stack(items, 0) for items in scans)])
    return tuple(runtime.stack(column, 0) for column in zip(*rows, strict=True))


@_until(8, "Scan")
def _scan(s: Speller, lengths: str, *inputs: str, **attributes: Any) -> Names:
    """No later operator scans the rows of a batch to lengths of their own."""
    attributes["has_lengths"] = bool(lengths)
    rule = Rule(_scan_each_row, on_host=True)
    return s.add_node("BatchedScan", [*inputs, lengths], attributes, rule=rule)
