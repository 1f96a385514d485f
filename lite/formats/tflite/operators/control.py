"""Operators that call subgraphs."""

from lite.compiler.nodes import Graph
from lite.formats.tflite.table import raw_spelling
from lite.formats.tflite.translation import Translation, graph_of
from lite.operators.speller import Names, Speller
from lite.ops.checks import require


@raw_spelling("STABLEHLO_COMPOSITE")
def composite(t: Translation, *inputs: str, decomposition_subgraph_index: int) -> Names:
    return t.inline(*t.importer.spell(decomposition_subgraph_index, inputs))


def _branch(t: Translation, index: int, inputs: Names) -> Graph:
    with t.importer.variables.read_only():
        nodes, results = t.importer.spell(index, inputs)
    return graph_of(nodes, (), results)


@raw_spelling("IF")
def branch(
    t: Translation, condition: str, *inputs: str, then_subgraph_index: int, else_subgraph_index: int
) -> Names:
    taken, other = (_branch(t, i, inputs) for i in (then_subgraph_index, else_subgraph_index))
    return t.add_node("If", [condition], {"then_branch": taken, "else_branch": other})


@raw_spelling("WHILE")
def loop(
    t: Translation, *initial: str, cond_subgraph_index: int, body_subgraph_index: int
) -> Names:
    """The condition is spelled before the loop and at the end of its body.

    What the body only hands on, such as weights, is read from outside instead, and stays constant.
    """
    importer = t.importer
    tensors, taken, given, _ = importer.subgraph(body_subgraph_index)
    require(
        len(taken) == len(given) == len(initial),
        f"its body must take and give {len(initial)} values, not {len(taken)} and {len(given)}",
    )
    carried = [i for i in range(len(initial)) if taken[i] != given[i]]
    inputs = list(initial)
    for i in carried:
        inputs[i] = importer.declare(tensors[taken[i]])
    with importer.variables.read_only():
        [at_first] = t.inline(*importer.spell(cond_subgraph_index, initial))
        nodes, results = importer.spell(body_subgraph_index, inputs)
        checks, [goes_on] = importer.spell(cond_subgraph_index, results)
    number, condition, truth = (importer.fresh(f"{t.name}/loop") for _ in range(3))
    end = Speller(t.name, (truth,))
    body = graph_of(
        [*nodes, *checks, *end.finished((end.add("Reshape", goes_on, []),))],
        [number, condition, *(inputs[i] for i in carried)],
        [truth, *(results[i] for i in carried)],
    )
    starts = ["", t.add("Reshape", at_first, []), *(initial[i] for i in carried)]
    lasts = iter(t.add_node("Loop", starts, {"body": body}, len(carried)))
    return tuple(next(lasts) if i in carried else x for i, x in enumerate(initial))
