"""Branches and loops, for all formats."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from lite.compiler.loops import LoopSpeller, counted_pass, endless_loop
from lite.compiler.nodes import Graph, Inline, Node, Repeat, Runtime
from lite.compiler.rules import Dead, Known, Rule
from lite.core.errors import LiteValueError
from lite.ops.checks import require


def is_true(condition: np.ndarray) -> bool:
    require(condition.size == 1, f"a condition must be one value, not of shape {condition.shape}")
    return bool(condition.item())


def passes(runtime: Runtime) -> Iterator[int]:
    """Numbers a loop's passes. Ask for a number only when the pass is due."""
    yield from range(runtime.max_iterations)
    raise LiteValueError(endless_loop(runtime.max_iterations))


def _branch(condition: Known, *, then_branch: Graph, else_branch: Graph) -> Inline:
    return Inline(then_branch if is_true(condition) else else_branch)


def _switch(x: Any, predicate: Known) -> tuple[Any, Any]:
    return (Dead, x) if is_true(predicate) else (x, Dead)


def _merge(*values: Any) -> tuple[Any, Any]:
    """The last live value, and its position."""
    live = [(x, np.int32(position)) for position, x in enumerate(values) if x is not Dead]
    return live[-1] if live else (Dead, Dead)


def _while(
    *initial: Any, condition: Graph, body: Graph, exits: Graph, runtime: Runtime
) -> tuple[Any, ...]:
    """All three graphs take the loop's variables."""
    variables, numbers = list(initial), passes(runtime)
    while is_true(runtime.known(runtime.call(condition, variables)[0])):
        next(numbers)
        variables = runtime.call(body, variables)
    return tuple(runtime.call(exits, variables))


def _while_repeated(
    *initial: Any, condition: Graph, body: Graph, exits: Graph, node: Node, max_iterations: int
) -> Repeat:
    spell = LoopSpeller(node)
    count, next_count = spell.name("count"), spell.name("next count")
    names = [spell.name(number) for number in range(len(initial))]
    counter = spell.node(counted_pass, [count], next_count, max_iterations=max_iterations)
    results = [next_count, *(port.name for port in body.outputs)]
    return Repeat(
        {count: np.int64(0)} | dict(zip(names, initial, strict=True)),
        {},
        spell.graph(condition, names),
        spell.node(_branch, [condition.outputs[0].name], ""),
        spell.graph(body, names, results, before=[counter]),
        spell.graph(exits, names),
    )


IF = Rule(_branch)
SWITCH = Rule(_switch, passes_on=True)
MERGE = Rule(_merge, passes_on=True, takes_dead=True)
WHILE = Rule(_while, on_host=True, keeps_halves=True, repeats=_while_repeated)
