"""Lengths that only a run gives, and the ways to ask about them.

A length is an `int` or a `Length`, and annotations say `int` for both. Sums, products and quotients
are Lengths again. A comparison is a `bool` if it is the same for every run, and else a `Condition`.

- `provably(a == b)` is for what must hold always: fusing, sharing memory, merging axes.
- `hint(a)` is a likely value, for choices that can cost only speed.
- `require(a == b, ...)` records a check that C makes.

Any other use, such as `if a > b` or `range(a)`, goes by the shapes that are being traced, and
records an *assumption*. A run that breaks one needs another trace, so such code is never wrong.
"""

import functools
import math
import numbers
import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from lite.core import polynomials
from lite.core.polynomials import Terms

if TYPE_CHECKING:
    from lite.core.facts import Facts

RELATIONS = {"==": operator.eq, "!=": operator.ne, ">=": operator.ge}


def _method(exact: Callable[["Facts", Any, Any], Any], plain: Callable[[Any, Any], Any]) -> Any:
    """With floats and arrays, a length has the value that it is traced with."""

    def method(self: "Length", other: Any) -> Any:
        if type(other) is int or type(other) is Length:
            return self.facts.memoised(exact, self, other)
        if isinstance(other, numbers.Integral):
            return method(self, int(other))
        is_number = isinstance(other, numbers.Number | np.ndarray | np.generic)
        return plain(int(self), other) if is_number else NotImplemented

    return method


def _both_ways(exact: Callable[["Facts", Any, Any], Any], plain: Any) -> tuple[Any, Any]:
    return _method(exact, plain), _method(lambda f, a, b: exact(f, b, a), lambda a, b: plain(b, a))


class Length:
    """A polynomial over the atoms of its `facts`, which make just one Length of each."""

    __slots__ = ("example", "facts", "hint", "terms")
    __array_ufunc__ = None  # so that NumPy leaves arithmetic to the methods

    def __init__(self, facts: "Facts", terms: Terms, example: int, hint: int) -> None:
        self.facts, self.terms, self.example, self.hint = facts, terms, example, hint

    __add__, __radd__ = _both_ways(lambda f, a, b: f.total(a, b, 1), operator.add)
    __sub__, __rsub__ = _both_ways(lambda f, a, b: f.total(a, b, -1), operator.sub)
    __mul__, __rmul__ = _both_ways(lambda f, a, b: f.product(a, b), operator.mul)
    __floordiv__, __rfloordiv__ = _both_ways(lambda f, a, b: f.quotient(a, b), operator.floordiv)
    __mod__, __rmod__ = _both_ways(lambda _, a, b: a - a // b * b, operator.mod)
    __divmod__, __rdivmod__ = _both_ways(lambda _, a, b: (a // b, a % b), divmod)
    __truediv__, __rtruediv__ = _both_ways(lambda _, a, b: int(a) / int(b), operator.truediv)
    __pow__ = _method(lambda _, a, b: math.prod([a] * b) if b >= 0 else int(a) ** b, operator.pow)
    __eq__ = _method(lambda f, a, b: f.compared(a - b, "=="), operator.eq)
    __ne__ = _method(lambda f, a, b: f.compared(a - b, "!="), operator.ne)
    __ge__, __le__ = _both_ways(lambda f, a, b: f.compared(a - b, ">="), operator.ge)
    __gt__, __lt__ = _both_ways(lambda f, a, b: f.compared(a - b - 1, ">="), operator.gt)

    def __neg__(self) -> Any:
        return self * -1

    def __abs__(self) -> Any:
        return maximum(self, -self)

    def __bool__(self) -> bool:
        return bool(self != 0)

    def __index__(self) -> int:
        if isinstance(condition := self == self.example, Condition):
            least, most = self.facts.bounds(self)
            self.facts.assume(condition, "fixes" if most - least > 1 else "branches")
        return self.example

    def __hash__(self) -> int:
        return hash(self.example)

    def __repr__(self) -> str:
        return "?"


@dataclass(frozen=True, eq=False)
class Condition:
    """That `length` has this relation to 0."""

    length: Length
    relation: str

    @property
    def holds_in_example(self) -> bool:
        return bool(RELATIONS[self.relation](self.length.example, 0))

    def __bool__(self) -> bool:
        return self.length.facts.assume(self, "branches")

    def __eq__(self, other: object) -> bool:
        return bool(self) == other

    def __hash__(self) -> int:
        return hash(bool(self))


def provably(condition: object) -> bool:
    return type(condition) is not Condition and bool(condition)


def are_provably_equal(a: Sequence[Any], b: Sequence[Any]) -> bool:
    return len(a) == len(b) and all(provably(m == n) for m, n in zip(a, b, strict=True))


def is_one(n: int) -> bool:
    """Whether it is 1 in every run."""
    return (n == 1) is True


def is_zero(n: int) -> bool:
    """Whether it is 0 in every run."""
    return (n == 0) is True


def settled(n: Any) -> Any:
    """In its simplest form, by all that has been assumed so far. That may be an int."""
    return n.facts.settled(n) if type(n) is Length else n


def is_open(n: Any) -> bool:
    return type(settled(n)) is Length


def hint(n: Any) -> int:
    """Open axes count as 2 or more here, as 0 and 1 would hide the order of strides."""
    n = settled(n)
    return n.hint if type(n) is Length else n


def example(n: Any) -> int:
    """Its value in the run that is being traced. Nothing may rely on that."""
    return n.example if type(n) is Length else n


def as_key(lengths: Iterable[Any]) -> tuple[Any, ...]:
    """Equal only for lengths that are provably equal. Comparing keys assumes nothing."""
    return tuple(n.terms if type(n) is Length else n for n in map(settled, lengths))


def _facts_of(*values: Any) -> "Facts | None":
    return next((n.facts for n in values if type(n) is Length), None)


def _extreme(operation: str, on_arrays: Any, on_numbers: Any, a: Any, b: Any) -> Any:
    if facts := _facts_of(a, b):
        return facts.extreme(operation, a, b)
    is_array = isinstance(a, np.ndarray) or isinstance(b, np.ndarray)
    return on_arrays(a, b) if is_array else on_numbers(a, b)


minimum = functools.partial(_extreme, "minimum", np.minimum, min)
maximum = functools.partial(_extreme, "maximum", np.maximum, max)


def clamped(n: int, least: int, most: int) -> int:
    return minimum(maximum(n, least), most)  # type: ignore[no-any-return]


def truth(condition: Any) -> Any:
    """1 if it holds and 0 if not, without assuming either."""
    if type(condition) is not Condition:
        return int(condition)
    length: Any = condition.length
    if condition.relation == ">=":
        return clamped(length + 1, 0, 1)
    differs = minimum(abs(length), 1)
    return differs if condition.relation == "!=" else 1 - differs


def scaled(n: Any, scale: float) -> Any:
    """The floor of a float32 product, in which 10 times 0.7 is 7."""
    if type(n := settled(n)) is Length:
        return n.facts.atom("scaled", n, int(np.float32(scale).view(np.int32)))
    floor = np.floor(np.float32(n) * np.float32(scale))
    return floor.astype(np.int64) if isinstance(n, np.ndarray) else int(floor)


def broadcast_length(a: Any, b: Any) -> Any:
    """None if the two do not broadcast."""
    if is_one(a) or is_one(b) or provably(a == b):
        return b if is_one(a) else a
    facts = _facts_of(a, b)
    return facts.broadcast(settled(a), settled(b)) if facts else None


def whole_part(distance: Any, stride: Any) -> tuple[Any, Any]:
    """Some q and r with distance = q * stride + r. If that is easy, r is below the stride."""
    distance, stride = settled(distance), settled(stride)
    if not (facts := _facts_of(distance, stride)):
        return distance // stride, distance % stride
    quotient, remainder = polynomials.divided(facts.terms_of(distance), facts.terms_of(stride))
    q, r = facts.length(quotient), facts.length(remainder)
    return (q - 1, r + stride) if hint(r) < 0 else (q, r)


def _either(a: Any, b: Any) -> Any:
    if facts := _facts_of(a, b):
        return facts.atom("broadcast", a, b)
    return np.where(a == 1, b, a) if np.ndim(a) or np.ndim(b) else b if a == 1 else a


def _quotient(a: Any, b: Any) -> Any:
    """Where the divisor is 0, a check has failed already."""
    return a // (b + (b == 0) if type(b) is not Length else b)


OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "quotient": _quotient,
    "minimum": minimum,
    "maximum": maximum,
    "scaled": lambda n, bits: scaled(n, float(np.int32(bits).view(np.float32))),
    "broadcast": _either,
}
"""What atoms do. Each takes numbers, arrays of them, and Lengths."""
