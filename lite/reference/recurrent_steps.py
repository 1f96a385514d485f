"""The twin of the recurrence step."""

from typing import Any

import numpy as np


def _sigmoid(x: np.ndarray) -> np.ndarray:
    return np.asarray(1 / (1 + np.exp(-x)))


def recurrence(
    result: np.ndarray,
    input: np.ndarray,
    weights: np.ndarray,
    biases: np.ndarray,
    hidden: np.ndarray,
    last_hidden: np.ndarray,
    memory_limit: float,
    cell: str,
    backwards: bool,
    memory: Any = 0,
    last_memory: np.ndarray | None = None,
    lengths: Any = np.inf,
) -> None:
    times, ends = len(input), np.reshape(lengths, (-1, 1))
    h, c = hidden.astype(np.float64), np.asarray(memory, np.float64)
    for time in range(times)[:: -1 if backwards else 1]:
        given = np.stack(np.split(input[time], len(weights), 1)) + biases[0, :, None]
        recalled = h @ weights.transpose(0, 2, 1) + biases[1, :, None]
        totals, next_c = given + recalled, c
        gates = _sigmoid(totals)
        if cell == "rnn":
            next_h = np.tanh(totals[0])
        elif cell == "lstm":
            next_c = np.clip(
                gates[2] * c + gates[0] * np.tanh(totals[3]), -memory_limit, memory_limit
            )
            next_h = gates[1] * np.tanh(next_c)
        else:
            reset_first = (gates[1] * h) @ weights[2].T + biases[1, 2]
            old = reset_first if cell == "gru" else gates[1] * recalled[2]
            next_h = (1 - gates[0]) * np.tanh(given[2] + old) + gates[0] * h
        h, c = np.where(time < ends, next_h, h), np.where(time < ends, next_c, c)
        result[time] = np.where(time < ends, h, 0)
    last_hidden[...] = np.where(ends > 0, h, 0)
    if last_memory is not None:
        last_memory[...] = np.where(ends > 0, c, 0)
