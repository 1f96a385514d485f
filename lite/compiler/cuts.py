"""Makes a part of what a tracer has lowered, by deciding how each live value crosses the cut."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from lite.compiler.appending import append_in_place
from lite.compiler.flow import Flow
from lite.compiler.parts import CompiledPart, Remainder
from lite.compiler.pending import PendingNode
from lite.compiler.symbols import Opaque, Pattern
from lite.compiler.tracer import Tracer
from lite.core.facts import Source
from lite.core.graph import Buffer, Tensor
from lite.core.lengths import is_open
from lite.program.expressions import assign
from lite.program.part import Extension, Part
from lite.program.plan import Plan


class _LiveValues(NamedTuple):
    computed: dict[str, Tensor]
    """By the part's program."""
    passed: dict[str, str]
    """Feeds, perhaps under another name."""
    known: dict[str, Any]
    """Constants, for these shapes."""


def elements_of(constant: Any) -> Any:
    return constant.value if isinstance(constant, Tensor) else constant


def _sort_values(tracer: Tracer, names: Mapping[str, bool]) -> _LiveValues:
    """`names` says of each whether a run must have it, even if it is constant."""
    live = _LiveValues({}, {}, {})
    feed_names = {x: name for name, x in tracer.feeds.read.items()}
    for name, must_exist in names.items():
        if name in tracer.scope.fed and name not in tracer.scope.values:
            live.passed[name] = name
        elif isinstance(value := tracer[name], Opaque | Tensor) and value in feed_names:
            live.passed[name] = feed_names[value]
        elif isinstance(value, Tensor) and (must_exist or value.value is None):
            live.computed[name] = value
        else:
            live.known[name] = value
    return live


def _pattern_after(tracer: Tracer, live: _LiveValues, start: Remainder) -> Pattern:
    """What this trace has as numbers is likely to stay so."""
    passed = {old: new for new, old in live.passed.items()}
    pattern = {
        source._replace(name=passed[source.name]): value
        for source, value in start.pattern.items()
        if source.name in passed
    }
    for name, x in live.computed.items():
        values = None if name in tracer.scope.variables else tracer.shape_values.of(x)
        elements = () if values is None or x.dtype.kind == "f" else values.flat
        pattern |= {
            Source("axis", name, i): int(n) for i, n in enumerate(x.shape) if not is_open(n)
        }
        pattern |= {
            Source("element", name, i): int(n) for i, n in enumerate(elements) if not is_open(n)
        }
    return pattern


def _part_of(
    tracer: Tracer,
    start: Remainder,
    computed: dict[str, Tensor],
    improve: Callable[[Flow], None] | None,
) -> Part:
    read, facts = tracer.feeds.read, tracer.feeds.facts
    inputs = {name: read[name] for name in start.feeds if name in read}
    tensors = {name: x for name, x in inputs.items() if isinstance(x, Tensor)}
    outputs = {name: assign(Tensor.empty(x.shape, x.dtype), x) for name, x in computed.items()}
    flow = Flow(list(tensors.values()), list(outputs.values()))
    if improve:
        improve(flow)
    pasts = {name: x for name, x in tensors.items() if name in start.extendable and x.is_open}
    extensions = {}
    for name, whole in outputs.items() if pasts else ():
        copied = {step.input.buffer for step in whole.buffer.writers}
        for past in [past for past, x in pasts.items() if x.buffer in copied]:
            room = functools.partial(facts.symbol, Source("room", name))
            if found := append_in_place(flow, pasts[past], whole, room):
                outputs[name], extensions[name] = found[0], Extension(past, found[1])
                del pasts[past], tensors[past]
                break
    buffers = [tensors[name].buffer if name in tensors else Buffer(0) for name in inputs]
    buffers += (x.buffer for x in outputs.values())
    plan = Plan.of(flow.steps(), buffers, pipes=bool(improve))
    ports = {name: x if isinstance(x, Tensor) else None for name, x in inputs.items()}
    return Part(ports, outputs, plan, facts.checks, extensions)


def part_up_to(
    cut: PendingNode | None,
    start: Remainder,
    tracer: Tracer,
    improve: Callable[[Flow], None] | None,
) -> CompiledPart:
    """The tracer has lowered all from `start` up to `cut`, which must wait for a run."""
    scope = tracer.scope
    node = cut.node if cut and cut.node.rule.on_host else None
    following = cut.next if cut and node else cut
    if cut:
        names = {name: name in scope.variables for name in sorted({*scope.fed, *scope.values})}
    else:
        names = {name: tracer.live(name) is not None for name in start.wanted}
    live = _sort_values(tracer, names)
    pattern = _pattern_after(tracer, live, start) if following else {}
    part = _part_of(tracer, start, live.computed, improve)
    places = {name: place for place, name in enumerate(start.feeds)}
    sources = {name: places[old] for name, old in live.passed.items()}
    sources |= {name: place for place, name in enumerate(live.computed, len(start.feeds))}
    compiled = CompiledPart(
        part, {name: sources[name] for name in names if name in sources}, tracer.feeds.facts
    )

    feeds = list(compiled.handed_on)
    known = {name: x for name, x in live.known.items() if name not in scope.variables}
    needed = [name for name in live.known if name in scope.variables]
    feeds += needed
    if cut and node:
        compiled.host_node = node
        compiled.captured = tuple(name for name in node.captures if name in scope)
        needed += [
            name for name in (*node.inputs, *compiled.captured) if name and name not in feeds
        ]
        feeds = [x for x in dict.fromkeys([*feeds, *node.outputs]) if x and x not in cut.last_uses]
        known = {n: x for n, x in known.items() if n not in cut.last_uses and n not in feeds}
    if following:
        extendable = frozenset(start.extendable | scope.variables).intersection(feeds)
        compiled.remainder = Remainder(
            following,
            start.wanted,
            tuple(feeds),
            start.constants,
            pattern,
            start.carry,
            extendable,
            known,
        )
    else:
        needed += [name for name in start.wanted if name not in feeds]
    compiled.constants = {name: elements_of(tracer.live(name)) for name in needed}
    return compiled
