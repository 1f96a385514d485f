"""The passes over a segment's steps, in their order."""

from collections.abc import Sequence

from lite.core.graph import Step, Tensor, steps_behind


class Passes:
    """An Optimiser that keeps a record of what it did."""

    transposes_before = 0
    transposes_after = 0

    def __call__(self, inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> list[Step]:
        return steps_behind(outputs)
