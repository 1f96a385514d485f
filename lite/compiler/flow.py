"""The steps of a program while passes change them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from lite.core.graph import Buffer, Step, Tensor, steps_behind

_BETWEEN = 0.25
"""From a step's number to that of a copy beside it. Two such copies fit between two steps."""


class Flow:
    """Keeps track of which steps read and write each buffer."""

    def __init__(self, inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> None:
        self.outputs = list(outputs)
        self.external = {tensor.buffer for tensor in (*inputs, *outputs)}
        self.readers: dict[Buffer, dict[Step, None]] = defaultdict(dict)
        for step in self.steps():
            self._link_sources(step)

    def steps(self) -> list[Step]:
        return steps_behind(self.outputs)

    def replace_output(self, old: Tensor, new: Tensor) -> None:
        self.outputs[self.outputs.index(old)] = new
        self.external.add(new.buffer)

    def is_inner(self, buffer: Buffer) -> bool:
        return buffer not in self.external and buffer.constant is None

    def has(self, step: Step) -> bool:
        return bool(step.views)

    def only_writer(self, buffer: Buffer) -> Step | None:
        """The step whose result fills an inner buffer by itself."""
        if len(buffer.writers) != 1 or not self.is_inner(buffer):
            return None
        (step,) = buffer.writers
        return step if step.result.buffer is buffer and step.result.fills_buffer else None

    def uses(self, buffer: Buffer) -> Iterator[tuple[Step, str]]:
        """Each view of the buffer, as a step and a name in it."""
        for step in dict.fromkeys([*buffer.writers, *self.readers[buffer]]):
            yield from ((step, name) for name, view in step.views.items() if view.buffer is buffer)

    def _link_sources(self, step: Step) -> None:
        for view in step.sources:
            self.readers[view.buffer][step] = None

    def rewire(self, step: Step, views: Mapping[str, Tensor]) -> None:
        for view in step.sources:
            self.readers[view.buffer].pop(step, None)
        for view in step.results:
            view.buffer.writers.remove(step)
        step.views = dict(views)
        step.link_results()
        self._link_sources(step)

    def replace(self, step: Step, name: str, view: Tensor) -> None:
        self.rewire(step, step.views | {name: view})

    def remove(self, step: Step) -> None:
        self.rewire(step, {})

    def add_copy(self, result: Tensor, source: Tensor, step: Step, *, before: bool) -> None:
        """Just before the step, or just after it."""
        copy = Step("copy", {}, {}, step.number + (-_BETWEEN if before else _BETWEEN), step.nodes)
        self.rewire(copy, {"result": result, "input": source})

    def absorb(self, step: Step, others: Sequence[Step]) -> None:
        """Removes steps whose work `step` has taken over."""
        merged = sorted([step, *others], key=lambda each: each.number)
        step.nodes = tuple(dict.fromkeys(node for each in merged for node in each.nodes))
        for other in others:
            self.remove(other)
