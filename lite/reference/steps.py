"""The naive twin of each kind of step, which also runs the dtypes that C has no kernel for.

Each takes the step's views and parameters by their names in arm_kernels/program/kinds.inc.
Floats are worked in float64.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

_CHUNK = 1 << 18  # elements; bounds the temporaries

_OPERATIONS: dict[str, Callable[..., Any]] = {
    "identity": lambda x: x,
    "sigmoid": lambda x: np.exp(-np.logaddexp(0, -x)),
    "erf": np.vectorize(math.erf, [np.float64]),
    "multiply_add": lambda a, b, c: a * b + c,
    "leaky": lambda x, slope: np.where(x < 0, x * slope, x),
    "quotient": lambda a, b: (a - np.fmod(a, b)) // b,
}

_ACTIVATIONS: dict[str, Callable[[np.ndarray, float, float], np.ndarray]] = {
    "none": lambda x, a, b: x,
    "clamp": lambda x, a, b: np.minimum(np.maximum(x, a), b),
    "leaky": lambda x, a, b: np.where(x < 0, x * a, x),
    "hard_swish": lambda x, a, b: x * np.clip(x * a + b, 0, 1),
    "sigmoid": lambda x, a, b: _OPERATIONS["sigmoid"](x),
    "swish": lambda x, a, b: x * _OPERATIONS["sigmoid"](x * a),
    "gelu": lambda x, a, b: x * (1 + _OPERATIONS["erf"](x / math.sqrt(2))) / 2,
}


def _wide(x: np.ndarray) -> np.ndarray:
    if x.dtype.name == "bfloat16":
        return x.astype(np.float64)
    return x.astype(np.promote_types(x.dtype, np.float64), copy=False) if x.dtype.kind == "f" else x


def copy(result: np.ndarray, input: np.ndarray) -> None:
    result[...] = input


cast = copy


def elementwise(
    result: np.ndarray, arithmetic: np.dtype | None, instructions: Any, **inputs: np.ndarray
) -> None:
    def rounded(x: Any) -> Any:
        is_fp32 = arithmetic is not None and arithmetic == np.float32
        return np.asarray(x).astype(np.float32, copy=False) if is_fp32 else x

    arrays = [result, *(inputs[name] for name in sorted(inputs))]
    access: Any = [["writeonly"]] + [["readonly"]] * len(inputs)
    with np.nditer(arrays, ["external_loop", "buffered"], access, buffersize=_CHUNK) as chunks:
        for target, *sources in chunks:
            values: list[Any] = [_wide(rounded(source)) for source in sources]
            for opcode, *operands in instructions:
                if opcode == "constant":
                    values.append(operands[0])
                else:
                    function = _OPERATIONS.get(opcode) or getattr(np, opcode)
                    values.append(function(*(values[number] for number in operands)))
            target[...] = rounded(values[-1])


narrowing = elementwise


def reduce(result: np.ndarray, input: np.ndarray, fold: str) -> None:
    if term := {"sum_of_squares": np.square, "sum_of_magnitudes": np.abs}.get(fold):
        input, fold = term(_wide(input)), "sum"
    result[...] = getattr(np, fold)(_wide(input), axis=1, keepdims=True)


def running(result: np.ndarray, input: np.ndarray, fold: str) -> None:
    result[...] = getattr(np, f"cum{fold}")(_wide(input), axis=1)


def arg_reduce(result: np.ndarray, input: np.ndarray, fold: str, takes_last: bool) -> None:
    lines = input[:, ::-1] if takes_last else input
    places = getattr(np, f"arg{fold}")(lines, axis=1, keepdims=True)
    result[...] = input.shape[1] - 1 - places if takes_last else places


def gather(result: np.ndarray, input: np.ndarray, index: np.ndarray) -> None:
    result[...] = np.take_along_axis(input, index[..., None], -1)[..., 0]


def _taps(window: Any, counts: Sequence[int]) -> Iterator[tuple[slice, ...]]:
    """For each tap, its place in every window, on an image that starts with its padding."""

    def places(axis: Any, count: int) -> list[slice]:
        starts = (tap * axis.dilation for tap in range(axis.size))
        return [slice(start, start + count * axis.stride, axis.stride) for start in starts]

    return itertools.product(*map(places, window, counts))


def tap_values(
    x: np.ndarray, window: Any, counts: Sequence[int], padding: float, beyond: float
) -> Iterator[np.ndarray]:
    pads = [(axis.before, axis.after) for axis in window]
    x = np.pad(_wide(x), [(0, 0), *pads, (0, 0)], constant_values=padding)
    x = np.pad(x, [(0, 0), *((0, axis.stride) for axis in window), (0, 0)], constant_values=beyond)
    return (x[(slice(None), *places)] for places in _taps(window, counts))


def finished(total: np.ndarray, residual: Any, epilogue: Any) -> Any:
    x = total + residual if epilogue.residual == "before" else total
    x = (
        _ACTIVATIONS[epilogue.activation](x, epilogue.a, epilogue.b) * epilogue.gain
        + epilogue.offset
    )
    return x + residual if epilogue.residual == "after" else x


def matmul(
    result: np.ndarray,
    input: np.ndarray,
    weights: np.ndarray,
    epilogue: Any,
    bias: Any = 0,
    residual: np.ndarray | None = None,
    scales: Any = 1,
    row_bias: Any = 0,
) -> None:
    total = _wide(input) @ _wide(weights) * scales + bias + row_bias
    is_whole = total.dtype.kind in "iu"  # an epilogue is in floats, and would round them
    result[...] = total if is_whole else finished(total, residual, epilogue)


def conv(
    result: np.ndarray,
    input: np.ndarray,
    weights: np.ndarray,
    bias: np.ndarray,
    window: Any,
    epilogue: Any,
    residual: np.ndarray | None = None,
    scales: Any = 1,
) -> None:
    _, groups, _, inputs, outputs = weights.shape
    total = np.zeros(result.shape)
    for tap, values in enumerate(tap_values(input, window, result.shape[1:4], 0, 0)):
        for g in range(groups):
            products = np.tensordot(
                values[..., g * inputs : (g + 1) * inputs], _wide(weights[0, g, tap]), 1
            )
            total[..., g * outputs : (g + 1) * outputs] += products
    result[...] = finished(total * scales + bias, residual, epilogue)


def depthwise(
    result: np.ndarray,
    input: np.ndarray,
    weights: np.ndarray,
    bias: np.ndarray,
    window: Any,
    epilogue: Any,
    residual: np.ndarray | None = None,
) -> None:
    taps = zip(tap_values(input, window, result.shape[1:4], 0, 0), weights[0, 0, 0], strict=True)
    total = sum(values * weight for values, weight in taps)
    result[...] = finished(total + bias, residual, epilogue)


def pool(result: np.ndarray, input: np.ndarray, window: Any, mode: str) -> None:
    counts = result.shape[1:4]
    if mode == "max":
        result[...] = np.max(list(tap_values(input, window, counts, -np.inf, -np.inf)), axis=0)
        return
    ones = np.ones((1, *input.shape[1:4], 1))
    divisor = sum(tap_values(ones, window, counts, mode == "mean_with_padding", 0))
    result[...] = sum(tap_values(input, window, counts, 0, 0)) / divisor


def col2im(result: np.ndarray, input: np.ndarray, window: Any) -> None:
    axes = list(zip(result.shape[1:], window, strict=True))
    padded = np.zeros(
        (len(result), *(axis.before + n + axis.after for n, axis in axes)), _wide(input[:0]).dtype
    )
    for tap, places in enumerate(_taps(window, input.shape[2:])):
        padded[(slice(None), *places)] += input[:, tap]
    result[...] = padded[(slice(None), *(slice(axis.before, axis.before + n) for n, axis in axes))]


def softmax(result: np.ndarray, input: np.ndarray) -> None:
    powers = np.exp(_wide(input) - input.max(axis=1, keepdims=True))
    result[...] = powers / powers.sum(axis=1, keepdims=True)


def log_softmax(result: np.ndarray, input: np.ndarray) -> None:
    shifted = _wide(input) - input.max(axis=1, keepdims=True)
    result[...] = shifted - np.logaddexp.reduce(shifted, axis=1, keepdims=True)


def layer_norm(
    result: np.ndarray, input: np.ndarray, weight: np.ndarray, bias: np.ndarray, epsilon: float
) -> None:
    centred = _wide(input) - _wide(input).mean(axis=1, keepdims=True)
    result[...] = (
        centred / np.sqrt((centred**2).mean(axis=1, keepdims=True) + epsilon) * weight + bias
    )


def firas_sparse(result: np.ndarray, input: np.ndarray, labels: tuple[int, ...]) -> None:
    result[...] = 0
    for row, cells in enumerate(input):
        for cell in cells[::2]:
            if cell <= -1:
                break
            if not np.isfinite(cell) or int(cell) not in labels:
                raise ValueError(f"the key {cell} in row {row} is not among the labels")
            result[row, labels.index(int(cell))] += cell
