"""What stands in the way of an export."""

from collections.abc import Sequence

import numpy as np

from lite.compiler.parts import CompiledPart
from lite.core.errors import LiteValueError
from lite.core.facts import Check
from lite.core.graph import Step
from lite.core.instances import MAX_RANK
from lite.core.model_file import DTYPE_NUMBERS
from lite.program.encoding import has_kernel

_NAMES_SHOWN = 8
_FIX = "fix {} with `constants` or --constant"


def refusal(cause: str) -> LiteValueError:
    return LiteValueError(f"cannot export: {cause}")


def require_storable(role: str, name: str, rank: int, dtype: np.dtype | None) -> None:
    if dtype not in DTYPE_NUMBERS:
        what = "is not a tensor" if dtype is None else f"has dtype {dtype}"
        raise refusal(f"{role} {name!r} {what}, which a .lite file cannot hold")
    if rank > MAX_RANK:
        raise refusal(f"{role} {name!r} has more than {MAX_RANK} axes")
    if "\0" in name:
        raise refusal(f"the name of {role} {name!r} has a zero byte")


def fixed_data(check: Check, inputs: Sequence[str]) -> LiteValueError:
    """For a node that needs a value while it is traced. `inputs` are those that decide it."""
    if not inputs:
        return refusal(f"{check.blamed} needs a value that only a run gives")
    names = ", ".join(map(repr, dict.fromkeys(inputs)))
    return refusal(f"{check.blamed} depends on the values of {names}; {_FIX.format('them')}")


def _describe(step: Step) -> str:
    dtypes = " and ".join(sorted({str(view.dtype) for view in step.views.values()}))
    return f"{', '.join(map(str, step.nodes)) or 'an output'} ({step.kind} of {dtypes})"


def require_no_python(compiled: CompiledPart) -> None:
    if compiled.host_node:
        hint = _FIX.format("the inputs that decide it")
        raise refusal(
            f"{compiled.host_node} is a host step, which needs Python; if you can, {hint}"
        )
    steps = compiled.part.plan.steps
    host_steps = dict.fromkeys(_describe(step) for step in steps if not has_kernel(step))
    if names := "; ".join(list(host_steps)[:_NAMES_SHOWN]):
        more = f"; and {extra} more" if (extra := len(host_steps) - _NAMES_SHOWN) > 0 else ""
        raise refusal(f"these are host steps, which need Python: {names}{more}")
    role = "the value" if compiled.remainder else "output"
    for name in compiled.constants:
        require_storable(role, name, 0, None)
    for name, x in compiled.part.outputs.items():
        if not compiled.remainder or x.ndim > MAX_RANK:
            require_storable(role, name, x.ndim, x.dtype)
