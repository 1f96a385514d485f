"""The elements round a mismatch."""

import numpy as np

from lite.verify.comparator import Comparison, errors

_REACH = 4


def neighbourhood(
    reference: np.ndarray,
    actual: np.ndarray,
    comparison: Comparison,
    source: np.ndarray | None = None,
) -> list[dict[str, str]]:
    """A row for the worst element and each neighbour. `source` is indexed like the results."""
    worst = comparison.worst_index
    centre = int(np.ravel_multi_index(worst, reference.shape)) if worst else 0
    rows = []
    for position in range(max(centre - _REACH, 0), min(centre + _REACH + 1, reference.size)):
        index = tuple(map(int, np.unravel_index(position, reference.shape)))
        expected, got = reference[index], actual[index]
        if reference.dtype.kind in "biufc":
            difference = f"{errors(np.array([expected]), np.array([got]))[0][0]:.6g}"
        else:
            difference = "0" if expected.tobytes() == got.tobytes() else "bits"
        rows.append(
            {"index": str(list(index))}
            | ({} if source is None else {"input": str(source[index])})
            | {"reference": str(expected), "result": str(got), "difference": difference}
            | {"": "<- worst" if position == centre else ""}
        )
    return rows
