"""RNN, GRU and LSTM: one product for all inputs, then one step for each direction.

Layers that the step does not cover are unrolled, with a product and fused gates for each time.
"""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np

from lite.compiler.rules import attribute_types
from lite.core.graph import Tensor, emit
from lite.operators import activations as unary
from lite.operators.table import lowering
from lite.ops.checks import as_choice, promoted, require, require_kind, require_rank, require_shape
from lite.ops.linear import product
from lite.ops.recurrence import Activation, Activations, Cell, LstmCell, limited, unrolled, within
from lite.ops.shapes import equal_pieces
from lite.program.expressions import Value, apply, assign, cast, dense, lazy, reshape

MAX_UNROLLED_TIMES = 10_000
_TOO_LONG = (
    f"past {MAX_UNROLLED_TIMES} time steps, it must be float32 with the default activations, "
    "and without clip, peepholes and input_forget"
)


_ACTIVATIONS: dict[str, Callable[..., Any]] = {
    "relu": unary.relu,
    "tanh": lambda x: apply("tanh", x),
    "sigmoid": lambda x: apply("sigmoid", x),
    "affine": lambda x, alpha=1.0, beta=0.0: x * alpha + beta,
    "leakyrelu": unary.leaky_relu,
    "thresholdedrelu": unary.thresholded_relu,
    "scaledtanh": lambda x, alpha=1.0, beta=1.0: apply("tanh", x * beta) * alpha,
    "hardsigmoid": unary.hard_sigmoid,
    "elu": unary.elu,
    "softsign": unary.softsign,
    "softplus": unary.softplus,
}


def _activations(
    names: Sequence[str], alphas: Sequence[float], betas: Sequence[float]
) -> list[Activation]:
    """Only those that have an alpha or a beta use one up."""
    supplies = {"alpha": list(alphas), "beta": list(betas)}

    def bound(name: str) -> Activation:
        function = _ACTIVATIONS[as_choice(name.lower(), "activations", [*_ACTIVATIONS])]
        takes = inspect.signature(function).parameters
        numbers = {key: left.pop(0) for key, left in supplies.items() if left and key in takes}
        return functools.partial(function, **numbers)

    return list(map(bound, names))


def _clipping(given: Activations, clip: float | None) -> Activations:
    return given._replace(
        gate=lambda x: given.gate(limited(x, clip)),
        candidate=lambda x: given.candidate(limited(x, clip)),
    )


class _Direction(NamedTuple):
    number: int
    weights: Tensor
    """[hidden, gates * hidden]"""
    bias: Tensor
    """What is added to the product with `weights`."""
    activations: Activations


def _gates(x: Tensor, count: int) -> list[Tensor]:
    return equal_pieces(x, -1, count)


def _rnn_cell(way: _Direction, from_input: Tensor, h: Tensor) -> Value:
    return way.activations.gate(lazy(from_input) + product(h, way.weights))


def _gru_cell(resets_last: bool, way: _Direction, from_input: Tensor, h: Tensor) -> Value:
    update_in, reset_in, new_in = map(lazy, _gates(from_input, 3))
    split, gate = 2 * h.shape[-1], way.activations.gate
    if resets_last:
        update, reset, new = _gates(product(h, way.weights), 3)
        recalled = gate(reset_in + reset) * (lazy(new) + way.bias[split:])
    else:
        update, reset = _gates(product(h, way.weights[:, :split]), 2)
        recalled = lazy(product(dense(gate(reset_in + reset) * h), way.weights[:, split:]))
    kept = gate(update_in + update)
    return apply("subtract", 1, kept) * way.activations.candidate(new_in + recalled) + kept * h


class _Kind(NamedTuple):
    cell: Cell
    """It first takes a direction."""
    gates: int
    activations: tuple[str, ...]
    name: str | None
    """Of the cell in the recurrence step, if that has one."""
    late_gates: int = 0
    """This many, at the end, add their recurrent bias themselves."""
    memory_limit: float | None = None


def _projected(x: Tensor, weights: Tensor) -> Tensor:
    """All time steps at once."""
    steps, batch, inputs = x.shape
    rows = product(reshape(x, (steps * batch, inputs)), weights.transpose(1, 0))
    return reshape(rows, (steps, batch, weights.shape[0]))


def _biased(projected: Tensor, biases: Tensor, late: int) -> Tensor:
    """With both biases, but for the `late` last of the recurrent ones."""
    own, recurrent = _gates(biases, 2)
    bias, early = Tensor.empty(own.shape, own.dtype), own.size - late
    assign(bias[:early], lazy(own[:early]) + recurrent[:early])
    assign(bias[early:], own[early:])
    return dense(lazy(projected) + bias)


def _in_one_step(
    kind: _Kind,
    projected: Tensor,
    weights: Tensor,
    biases: Tensor,
    states: Sequence[Tensor],
    lengths: Value | None,
    backwards: bool,
) -> tuple[Tensor, list[Tensor]]:
    """The hidden state at each time, and the last states."""
    steps, (batch, units) = projected.shape[0], states[0].shape
    lasts = [Tensor.empty(state.shape, state.dtype) for state in states]
    each_time = emit(
        "recurrence",
        Tensor.empty((steps, batch, units), projected.dtype),
        projected,
        weights=reshape(weights, (kind.gates, units, units)),
        biases=reshape(dense(biases), (2, kind.gates, units)),
        lengths=reshape(dense(lengths), [batch]) if lengths else None,
        **dict(zip(("hidden", "memory"), states, strict=False)),
        **dict(zip(("last_hidden", "last_memory"), lasts, strict=False)),
        memory_limit=kind.memory_limit or np.inf,
        cell=kind.name,
        backwards=backwards,
    )
    return each_time, lasts


def _recurrence(
    kind: _Kind,
    inputs: Sequence[Any],
    initial: Sequence[Tensor | None],
    *,
    activation_alpha: Sequence[float] = (),
    activation_beta: Sequence[float] = (),
    activations: Sequence[str] = (),
    clip: float | None = None,
    direction: str = "forward",
    hidden_size: int | None = None,
    layout: int = 0,
) -> tuple[Tensor, ...]:
    """Every time step's hidden state, and then the last of each state."""
    x, w, r, b, sequence_lens = inputs
    require_rank(x, 3, "X")
    require_rank(r, 3, "R")
    as_choice(direction, "direction", ("forward", "reverse", "bidirectional"))
    count, units = 1 + (direction == "bidirectional"), hidden_size or r.shape[2]
    batch_first = (1, 0, 2) if layout else (0, 1, 2)
    x, w, r = promoted(x.transpose(*batch_first), w, r)
    (steps, batch, width), zero = x.shape, Tensor.constant(0, x.dtype)
    b = b or zero.broadcast((count, 2 * kind.gates * units))
    require_shape(w, (count, kind.gates * units, width), "W")
    require_shape(r, (count, kind.gates * units, units), "R")
    require_shape(b, (count, 2 * kind.gates * units), "B")
    starts = [
        s.transpose(*batch_first) if s else zero.broadcast((count, batch, units)) for s in initial
    ]
    for start in starts:
        require_shape(start, (count, batch, units), "an initial state")
    require(all(t.dtype == x.dtype for t in (b, *starts)), f"all inputs must be {x.dtype}")
    lengths = None
    if sequence_lens:
        require_kind(sequence_lens, "iu")
        require_shape(sequence_lens, [batch], "sequence_lens")
        lengths = cast(sequence_lens[:, None], np.float32)
    each = len(kind.activations)
    functions = _activations(
        activations or kind.activations * count, activation_alpha, activation_beta
    )
    require(len(functions) >= each * count, f"it needs {each * count} activations")

    y_order = (2, 0, 1, 3) if layout else range(4)
    y = Tensor.empty_in_order((steps, count, batch, units), x.dtype, y_order)
    finals = [Tensor.empty_in_order((count, batch, units), x.dtype, batch_first) for _ in starts]
    is_usual = [name.lower() for name in activations] in ([], [*kind.activations * count])
    has_step = kind.name and is_usual and clip is None and x.dtype == np.float32 and y.size
    for number in range(count):
        projected, backwards = _projected(x, w[number]), bool(number or direction == "reverse")
        states = [dense(start[number]) for start in starts]
        lasts: Sequence[Value]
        if has_step:
            rows, lasts = _in_one_step(
                kind, projected, r[number], b[number], states, lengths, backwards
            )
            assign(y[:, number], rows)
        else:
            require(steps <= MAX_UNROLLED_TIMES, _TOO_LONG)
            own = _clipping(Activations(*functions[each * number : each * (number + 1)]), clip)
            _, recurrent_bias = _gates(b[number], 2)
            way = _Direction(number, r[number].transpose(1, 0), recurrent_bias, own)
            cell = functools.partial(kind.cell, way)
            from_input = _biased(projected, b[number], kind.late_gates * units)
            written = [[Tensor.empty(s.shape, s.dtype) for s in states] for _ in range(steps)]
            kept = unrolled(cell, from_input, states, written, lengths, backwards)
            lasts = [within(lengths, 0, state, 0) for state in kept]  # zero for an empty sequence
            for time, (hidden, *_) in enumerate(written):
                assign(y[time, number], within(lengths, time, hidden, 0))
        for final, last in zip(finals, lasts, strict=True):
            assign(final[number], last)
    return y.transpose(*y_order), *(s.transpose(*batch_first) for s in finals)


_Layer = Annotated[Any, attribute_types(_recurrence)]


@lowering("RNN")
def rnn(
    x: Tensor,
    w: Tensor,
    r: Tensor,
    b: Tensor | None = None,
    sequence_lens: Tensor | None = None,
    initial_h: Tensor | None = None,
    **attributes: _Layer,
) -> tuple[Tensor, ...]:
    kind = _Kind(_rnn_cell, 1, ("tanh",), "rnn")
    return _recurrence(kind, (x, w, r, b, sequence_lens), [initial_h], **attributes)


@lowering("GRU")
def gru(
    x: Tensor,
    w: Tensor,
    r: Tensor,
    b: Tensor | None = None,
    sequence_lens: Tensor | None = None,
    initial_h: Tensor | None = None,
    *,
    linear_before_reset: int = 0,
    **attributes: _Layer,
) -> tuple[Tensor, ...]:
    resets_last = bool(linear_before_reset)
    cell, name = functools.partial(_gru_cell, resets_last), "gru" + "_reset_last" * resets_last
    kind = _Kind(cell, 3, ("sigmoid", "tanh"), name, resets_last)
    return _recurrence(kind, (x, w, r, b, sequence_lens), [initial_h], **attributes)


@lowering("LSTM")
def lstm(
    x: Tensor,
    w: Tensor,
    r: Tensor,
    b: Tensor | None = None,
    sequence_lens: Tensor | None = None,
    initial_h: Tensor | None = None,
    initial_c: Tensor | None = None,
    peepholes: Tensor | None = None,
    *,
    input_forget: int = 0,
    cell_clip: float = 0.0,
    **attributes: _Layer,
) -> tuple[Tensor, ...]:
    """`cell_clip` is TFLite's: if positive, it limits the memory."""
    limit = cell_clip if cell_clip > 0 else None
    if peepholes:
        require_rank(r, 3, "R")
        require_shape(peepholes, (r.shape[0], 3 * r.shape[-1]), "P")

    def cell(way: _Direction, *operands: Tensor) -> Value:
        own = peepholes and peepholes[way.number]
        whole = LstmCell(
            way.weights, way.activations, "iofc", own, bool(input_forget), memory_limit=limit
        )
        return whole.advance(*operands)

    name = None if peepholes or input_forget else "lstm"
    kind = _Kind(cell, 4, ("sigmoid", "tanh", "tanh"), name, memory_limit=limit)
    return _recurrence(kind, (x, w, r, b, sequence_lens), [initial_h, initial_c], **attributes)
