"""What a session keeps: for each cut, the rest of the graph and the parts compiled from there."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from lite.compiler.loops import END_OF_LOOP, HEAD_OF_LOOP
from lite.compiler.nodes import Node
from lite.compiler.pending import PendingNode
from lite.compiler.symbols import Pattern, value_at
from lite.core.arrays import allocate
from lite.core.executor import NativeProgram
from lite.core.facts import Check, Evaluator, Facts
from lite.core.instances import is_plain
from lite.program.part import Part
from lite.program.plan import Plan
from lite.program.program import Program

if TYPE_CHECKING:
    from lite.compiler.routine import Routine


@dataclass(eq=False)
class Remainder:
    """What is left of a run, at its start or after a cut."""

    first: PendingNode | None
    wanted: tuple[str, ...]
    feeds: tuple[str, ...]
    """The values that a run has by then."""
    constants: dict[str, Any]
    """The model's, shared by all its remainders."""
    pattern: Pattern
    carry: Mapping[str, str]
    """For each wanted value that a stream keeps, the input of the graph that it next is."""
    extendable: frozenset[str]
    """The feeds that are states or variables, which are likely to be appended to."""
    known: dict[str, Any] = field(default_factory=dict)
    """The constants that earlier parts found for their shapes."""
    parts: list["CompiledPart"] = field(default_factory=list)
    """Those that begin it. A run takes the first that suits its feeds."""
    routine: "Routine | None" = None

    @property
    def is_loop_head(self) -> bool:
        return bool(self.first and self.first.node.rule is HEAD_OF_LOOP)


@dataclass(eq=False)
class CompiledPart:
    """The nodes up to the next cut as one program, and the host node that made the cut, if any."""

    part: Part
    handed_on: dict[str, int]
    """The values that a run has after the program, by their places among its feeds and outputs."""
    facts: Facts
    constants: dict[str, Any] = field(default_factory=dict)
    """Further values, which no program can give."""
    host_node: Node | None = None
    captured: tuple[str, ...] = ()
    """What the host node's graphs must be fed, as it is no constant of the model."""
    remainder: Remainder | None = None
    native: NativeProgram | None = None
    """Once it is loaded, if C can choose and run it."""
    program: Program | None = None
    """Otherwise. Its lengths are fixed."""
    error: Exception | None = None
    """In an export: what it stands for, as it only refuses the runs that come to it."""

    @property
    def reads_elements(self) -> bool:
        return any(source.kind == "element" for source in self.facts.symbols)

    @property
    def leaves_loop(self) -> bool:
        first = self.remainder and self.remainder.first
        return not first or first.node.rule is END_OF_LOOP

    @property
    def needs_python(self) -> bool:
        """After its program."""
        return bool(self.host_node or self.constants or self.error)

    def broken_check(self, values: Mapping[str, Any]) -> Check | bool:
        """The first that the values fail; or whether they differ in a dtype or a rank."""
        for name, expected in self.part.inputs.items():
            x = values[name]
            if ((x.ndim, x.dtype) if is_plain(x) else None) != (
                expected and (expected.ndim, expected.dtype)
            ):
                return True
        evaluator = Evaluator(lambda source: value_at(source, values))
        return next((x for x in self.part.checks if not evaluator.holds(x.condition)), False)

    def run_program(
        self, feeds: Sequence[str], values: Mapping[str, Any], times: list[int] | None
    ) -> dict[str, Any]:
        assert self.program
        outputs = [allocate(x.shape, x.dtype) for x in self.part.outputs.values()]
        inputs = (
            values[name] if x else allocate([0], bool) for name, x in self.part.inputs.items()
        )
        self.program.run([*inputs, *outputs], times)
        sources = [*map(values.__getitem__, feeds), *outputs]
        return {name: sources[place] for name, place in self.handed_on.items()}


@dataclass
class LoggedPart:
    plan: Plan
    """At the lengths of the run."""
    kernels: list[str]
    native: NativeProgram
    checks: Sequence[Check]
    host_node: Node | None


@dataclass
class RunLog:
    """For tools: what one run did. A part that a loop repeats is there once."""

    parts: list[LoggedPart] = field(default_factory=list)
    nanoseconds: list[int] = field(default_factory=list)
    """Of each step and host node, in their order."""
