"""Recurrent layers. Their states are variable tensors. Quantised ones compute in floats."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from tflite import ActivationFunctionType as Activation

from lite.formats.tflite.operators.products import real_bias
from lite.formats.tflite.table import raw_spelling
from lite.formats.tflite.translation import Translation, activated
from lite.operators.speller import Names, Speller
from lite.ops.checks import require

_NORM_EPSILON = 1e-8
_SWAP = (1, 0, 2)
"""Between batch first and time first."""

Gates = dict[str, str]
"""By the letters of the input, forget, cell and output gates. Those that are absent are empty."""


class _Lstm(NamedTuple):
    weights: Gates
    recurrent: Gates
    peepholes: Gates
    biases: Gates
    projection: str
    projection_bias: str
    norms: Gates
    activation: int
    cell_clip: float
    projection_clip: float

    @property
    def is_plain(self) -> bool:
        extras = self.projection, *self.peepholes.values(), *self.norms.values()
        return self.activation == Activation.TANH and bool(self.weights["i"]) and not any(extras)


def _floats(t: Translation, x: str) -> str:
    """Biases too have scales of their own here."""
    grid = t.declared(x).grid if x else None
    return t.dequantized(x, grid) if grid else x


def _lstm_of(t: Translation, inputs: Sequence[str], norms: Sequence[str] = ()) -> _Lstm:
    """From the 17 inputs that each direction has."""
    x, options = [_floats(t, name) for name in inputs], t.operator.options
    require(not options.get("diagonal_recurrent_tensors"), "diagonal weights are unsupported")
    require(all(x[i] for i in (1, 2, 3, 5, 6, 7, 12, 13, 14)), "it lacks weights or biases")
    return _Lstm(
        dict(zip("ifco", x[0:4], strict=True)),
        dict(zip("ifco", x[4:8], strict=True)),
        dict(zip("ifo", x[8:11], strict=True)),
        dict(zip("ifco", x[11:15], strict=True)),
        x[15],
        x[16],
        {gate: _floats(t, name) for gate, name in zip("ifco", norms, strict=False)},
        options.get("fused_activation_function", 0),
        options.get("cell_clip", 0.0),
        options.get("proj_clip", 0.0),
    )


def _clipped(s: Speller, x: str, limit: float) -> str:
    return s.add("Clip", x, np.float32(-limit), np.float32(limit)) if limit > 0 else x


def _lstm_step(layer: _Lstm, s: Speller, hidden: str, memory: str, x: str) -> Names:
    def total(gate: str, memory: str) -> str:
        recalled = s.add("Gemm", hidden, layer.recurrent[gate], transB=1)
        sums = s.add("Add", s.add("Gemm", x, layer.weights[gate], transB=1), recalled)
        if peephole := layer.peepholes.get(gate):
            sums = s.add("Add", sums, s.add("Mul", memory, peephole))
        if norm := layer.norms.get(gate):
            sums = s.add("LayerNormalization", sums, norm, epsilon=_NORM_EPSILON)
        return s.add("Add", sums, layer.biases[gate])

    kept = s.add("Sigmoid", total("f", memory))
    if layer.weights["i"]:
        admitted = s.add("Sigmoid", total("i", memory))
    else:
        admitted = s.add("Sub", np.float32(1), kept)
    news = s.add("Mul", admitted, activated(s, total("c", memory), layer.activation))
    memory = _clipped(s, s.add("Add", s.add("Mul", kept, memory), news), layer.cell_clip)
    shown = s.add("Sigmoid", total("o", memory))
    output = s.add("Mul", shown, activated(s, memory, layer.activation))
    if layer.projection:
        projected = s.add("Gemm", output, layer.projection, layer.projection_bias, transB=1)
        output = _clipped(s, projected, layer.projection_clip)
    return output, memory, output


def _starts(t: Translation, variables: Sequence[str], x: str) -> list[str]:
    """A file has states for one sequence even if it leaves the batch open."""
    batch = t.add("Concat", t.add("Shape", x, start=1, end=2), [1], axis=0)
    return [t.add("Expand", t.real(name), batch) for name in variables]


def _scanned(
    t: Translation, step: Callable[..., Names], x: str, variables: Sequence[str], backwards: bool
) -> str:
    """`step` takes the states and one time's input, and gives the next states and its output."""
    count, way = len(variables) + 1, [int(backwards)]
    attributes = {"scan_input_directions": way, "scan_output_directions": way}
    *lasts, outputs = t.add_node(
        "Scan",
        [*_starts(t, variables, x), x],
        {"body": t.body(step, count, count), "num_scan_inputs": 1, **attributes},
        count,
    )
    for variable, last in zip(variables, lasts, strict=True):
        t.update(variable, last)
    return outputs


def _lstm(
    t: Translation, layer: _Lstm, x: str, variables: Sequence[str], backwards: bool = False
) -> str:
    """x and the result have time first."""
    if not layer.is_plain:
        return _scanned(t, functools.partial(_lstm_step, layer), x, variables, backwards)
    weights, recurrent, biases = (
        t.add("Unsqueeze", t.add("Concat", *(gates[g] for g in "iofc"), axis=0), [0])
        for gates in (layer.weights, layer.recurrent, layer.biases)
    )
    zeros = t.add("Expand", np.float32(0), t.add("Shape", biases))
    starts = [t.add("Unsqueeze", state, [0]) for state in _starts(t, variables, x)]
    operands = x, weights, recurrent, t.add("Concat", biases, zeros, axis=1), "", *starts
    attributes = {"direction": "reverse" if backwards else "forward", "cell_clip": layer.cell_clip}
    outputs, *lasts = t.add_node("LSTM", operands, attributes, 3)
    for variable, last in zip(variables, lasts, strict=True):
        t.update(variable, t.add("Squeeze", last, [0]))
    return t.add("Squeeze", outputs, [1])


def _time_first(t: Translation, x: str, time_major: bool) -> str:
    return t.real(x, None if time_major else _SWAP)


def _results(t: Translation, outputs: Sequence[str], time_major: bool) -> Names:
    """One that is wanted for both directions has them side by side."""
    if len(t.outputs) < len(outputs):
        outputs = [t.add("Concat", *outputs, axis=-1)]
    ordered = (t.transposed(x, None if time_major else _SWAP) for x in outputs)
    return tuple(map(t.stored, ordered, t.outputs))


def _require_inputs(inputs: Sequence[str], *counts: int) -> None:
    require(len(inputs) in counts, f"it must have {counts[-1]} inputs, not {len(inputs)}")


@raw_spelling("UNIDIRECTIONAL_SEQUENCE_LSTM")
def sequence_lstm(t: Translation, *inputs: str, time_major: bool = False) -> Names:
    _require_inputs(inputs, 20, 24)
    layer, x = _lstm_of(t, inputs[1:18], inputs[20:]), _time_first(t, inputs[0], time_major)
    return _results(t, [_lstm(t, layer, x, inputs[18:20])], time_major)


@raw_spelling("LSTM")
def lstm_cell(t: Translation, *inputs: str, kernel_type: int = 0) -> str:
    require(not kernel_type, "the basic kernel is unsupported")
    _require_inputs(inputs, 20, 24)
    layer, x = _lstm_of(t, inputs[1:18], inputs[20:]), t.add("Unsqueeze", t.real(inputs[0]), [0])
    return t.stored(t.add("Squeeze", _lstm(t, layer, x, inputs[18:20]), [0]), t.outputs[0])


def _both_ways(t: Translation, x: str, auxiliary: Sequence[str], time_major: bool) -> list[str]:
    """The input of each direction. An auxiliary one without weights is that of the second."""
    require(not any(auxiliary[1:]), "weights for an auxiliary input are unsupported")
    return [_time_first(t, each, time_major) for each in (x, auxiliary[0] or x)]


@raw_spelling("BIDIRECTIONAL_SEQUENCE_LSTM")
def bidirectional_lstm(t: Translation, *inputs: str, time_major: bool = True) -> Names:
    _require_inputs(inputs, 48)
    ahead, back = _both_ways(t, inputs[0], inputs[39:], time_major)
    outputs = [
        _lstm(t, _lstm_of(t, inputs[1:18]), ahead, inputs[35:37]),
        _lstm(t, _lstm_of(t, inputs[18:35]), back, inputs[37:39], backwards=True),
    ]
    return _results(t, outputs, time_major)


def _rnn(t: Translation, x: str, inputs: Sequence[str], backwards: bool = False) -> str:
    weights, recurrent, bias = (_floats(t, name) for name in inputs[:3])
    activation = t.operator.options.get("fused_activation_function", 0)

    def step(s: Speller, hidden: str, x: str) -> Names:
        recalled = s.add("Gemm", hidden, recurrent, transB=1)
        sums = s.add("Add", s.add("Gemm", x, weights, bias, transB=1), recalled)
        return (activated(s, sums, activation),) * 2

    return _scanned(t, step, x, inputs[3:], backwards)


@raw_spelling("RNN")
def rnn_cell(t: Translation, *inputs: str) -> str:
    _require_inputs(inputs, 5)
    return t.add("Squeeze", _rnn(t, t.add("Unsqueeze", inputs[0], [0]), inputs[1:]), [0])


@raw_spelling("UNIDIRECTIONAL_SEQUENCE_RNN")
def sequence_rnn(t: Translation, *inputs: str, time_major: bool = False) -> Names:
    _require_inputs(inputs, 5)
    return _results(t, [_rnn(t, _time_first(t, inputs[0], time_major), inputs[1:])], time_major)


@raw_spelling("BIDIRECTIONAL_SEQUENCE_RNN")
def bidirectional_rnn(t: Translation, *inputs: str, time_major: bool = False) -> Names:
    _require_inputs(inputs, 12)
    ahead, back = _both_ways(t, inputs[0], inputs[9:], time_major)
    outputs = [_rnn(t, ahead, inputs[1:5]), _rnn(t, back, inputs[5:9], backwards=True)]
    return _results(t, outputs, time_major)


@raw_spelling("SVDF")
def svdf(
    t: Translation, x: str, features: str, times: str, bias: str, state: str, *, rank: int = 0
) -> str:
    """Each filter remembers its latest inputs, and `rank` of them add up to a unit."""
    filters, memory = t.fixed_shape(times, 2)
    require(rank > 0 and filters % rank == 0, f"rank {rank} does not divide {filters} filters")
    newest = t.add("Unsqueeze", t.add("Gemm", t.real(x), t.real(features), transB=1), [-1])
    past = t.add("Reshape", t.real(state), [-1, filters, memory])
    recent = t.add("Concat", t.add("Slice", past, [1], [memory], [2]), newest, axis=2)
    t.update(state, t.add("Flatten", recent))
    terms = t.add("Reshape", t.add("Mul", recent, t.real(times)), [0, -1, rank * memory])
    sums = t.add("ReduceSum", terms, [2], keepdims=0)
    return t.result(t.add("Add", sums, real_bias(t, bias, state, times)) if bias else sums)
