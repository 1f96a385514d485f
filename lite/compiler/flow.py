"""The steps of a program while passes change them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from lite.core.graph import Buffer, Step, Tensor, steps_behind


class Flow:
    """Keeps track of which steps read and write each buffer."""

    def __init__(self, inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> None:
        self._outputs = outputs
        self.external = {tensor.buffer for tensor in (*inputs, *outputs)}
        self.readers: dict[Buffer, dict[Step, None]] = defaultdict(dict)
        for step in self.steps():
            self._link_sources(step)

    def steps(self) -> list[Step]:
        return steps_behind(self._outputs)

    def is_inner(self, buffer: Buffer) -> bool:
        return buffer not in self.external and buffer.constant is None

    def has(self, step: Step) -> bool:
        return bool(step.views)

    def only_writer(self, buffer: Buffer) -> Step | None:
        """The step that fills an inner buffer by itself."""
        if len(buffer.writers) != 1 or not self.is_inner(buffer):
            return None
        return buffer.writers[0] if buffer.writers[0].views[0].fills_buffer else None

    def uses(self, buffer: Buffer) -> Iterator[tuple[Step, int]]:
        """Each view of the buffer, as a step and a position in it."""
        for step in dict.fromkeys([*buffer.writers, *self.readers[buffer]]):
            yield from ((step, i) for i, view in enumerate(step.views) if view.buffer is buffer)

    def _link_sources(self, step: Step) -> None:
        for view in step.views[1:]:
            self.readers[view.buffer][step] = None

    def rewire(self, step: Step, views: Sequence[Tensor]) -> None:
        """With no views, the step is gone."""
        for view in step.views[1:]:
            self.readers[view.buffer].pop(step, None)
        if step.views:
            step.views[0].buffer.writers.remove(step)
        step.views = tuple(views)
        if views:
            views[0].buffer.writers.append(step)
        self._link_sources(step)

    def replace(self, step: Step, position: int, view: Tensor) -> None:
        self.rewire(step, (*step.views[:position], view, *step.views[position + 1 :]))

    def add_copy(self, result: Tensor, source: Tensor, number: float, like: Step) -> None:
        self.rewire(Step("copy", (), (), number, like.nodes), (result, source))

    def absorb(self, step: Step, others: Sequence[Step]) -> None:
        """Removes steps whose work `step` has taken over."""
        merged = sorted([step, *others], key=lambda each: each.number)
        step.nodes = tuple(dict.fromkeys(node for each in merged for node in each.nodes))
        for other in others:
            self.rewire(other, ())
