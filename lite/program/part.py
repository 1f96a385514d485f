"""A program for open lengths, with all that C needs to choose it and to bring it to a run's."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from lite.core.facts import Check, Source
from lite.core.graph import Step, Tensor
from lite.core.instances import tag_of
from lite.core.kinds import RELATION_CODES
from lite.core.lengths import Length, example, settled
from lite.program.encoding import listed, packed, packed_text, program_words
from lite.program.formulas import Formulas
from lite.program.plan import Plan


class Extension(NamedTuple):
    """An output starts with the elements of this input, and grows in its memory along an axis."""

    input: str
    axis: int


def layers_of(step: Step) -> str:
    return " + ".join(node.name or node.outputs[0] for node in step.nodes)


def operators_of(step: Step) -> str:
    return " + ".join(node.operator for node in step.nodes)


def describe_check(check: Check) -> str:
    what = check.message or "it was traced for other lengths"
    return f"{check.blamed}: {what}" if check.blamed else what


@dataclass(eq=False)
class Part:
    """The plan's arguments are the inputs and then the outputs."""

    inputs: Mapping[str, Tensor | None]
    """None stands for a value that is no array."""
    outputs: Mapping[str, Tensor]
    plan: Plan
    checks: Sequence[Check] = ()
    extensions: Mapping[str, Extension] = field(default_factory=dict)
    symbols: Sequence[Source] = field(default=(), init=False)
    """In the order that C has them, once it is encoded."""

    def _port_words(self, formulas: Formulas, least_rooms: Mapping[str, int]) -> list[int]:
        words = [len(self.inputs), len(self.outputs)]
        for x in self.inputs.values():
            words += (tag_of(x.dtype), x.dtype.itemsize, x.ndim) if x else (0, 0, 0)
        for name, x in self.outputs.items():
            words += tag_of(x.dtype), x.dtype.itemsize, x.ndim
            words += (formulas.number(formulas.add(settled(n))) for n in x.shape)
            if extension := self.extensions.get(name):
                place = list(self.inputs).index(extension.input)
                words += place, extension.axis, least_rooms.get(name, 0)
            else:
                words.append(-1)
        return words

    def encoded(
        self,
        constant_offsets: Sequence[int] = (),
        value_of: Callable[[int], int] = example,
        least_rooms: Mapping[str, int] = {},
    ) -> bytes:
        """`value_of` gives the lengths that C prepares it for at load. See docs/format.md."""
        plan, formulas = self.plan, Formulas()
        program = list(map(settled, program_words(plan.steps, plan.places, plan.memory_sizes)))
        # Checks come first, since later formulas may be meaningless where one of those fails.
        checked = [formulas.add(check.condition.length) for check in self.checks]
        patches = {word: formulas.add(n) for word, n in enumerate(program) if type(n) is Length}
        for n in (n for x in self.outputs.values() for n in x.shape):
            formulas.add(settled(n))
        self.symbols = formulas.symbols
        checks = (
            packed(formulas.number(place), RELATION_CODES[check.condition.relation])
            + packed(check.reason == "requires")
            + packed_text(describe_check(check))
            for place, check in zip(checked, self.checks, strict=True)
        )
        patch_words = (n for word, place in patches.items() for n in (word, formulas.number(place)))
        return b"".join(
            [
                packed(*formulas.words(list(self.inputs), list(self.outputs)), len(checked)),
                *checks,
                packed(*self._port_words(formulas, least_rooms)),
                listed(*map(value_of, program)),
                packed(len(patches), *patch_words),
                listed(*constant_offsets),
                *(packed_text(layers_of(x)) + packed_text(operators_of(x)) for x in plan.steps),
            ]
        )
