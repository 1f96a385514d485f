"""All that one trace knows of its lengths, and the checks under which it knows that."""

import math
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from lite.core import polynomials
from lite.core.lengths import OPERATIONS, RELATIONS, Condition, Length, example, hint, provably
from lite.core.polynomials import Terms

LONGEST_AXIS = 1 << 48
_MOST_PROOF_DEPTH = 3
_MOST_EXPANDED_DEGREE = 6

Reason = Literal["requires", "branches", "fixes", "broadcasts"]
"""A run that fails a requirement is wrong. One that fails any other check needs another trace."""


@dataclass(eq=False)
class Atom:
    """A symbol, or an operation that is no polynomial."""

    operation: str
    """One of OPERATIONS, or "symbol"."""
    operands: tuple[Any, ...]
    """A symbol has one: its Source."""
    example: int
    hint: int
    least: int
    most: int


class Source(NamedTuple):
    """Where a run finds a symbol."""

    kind: Literal["axis", "element", "room"]
    name: str
    """Of an input, or for the room that it has to grow in, of an output."""
    place: int = 0


class Check(NamedTuple):
    condition: Condition
    reason: Reason
    blamed: object
    """The node that was being lowered."""
    message: str = ""


class Facts:
    """An equality that has been checked replaces one of its atoms, where it can, from then on."""

    def __init__(self, *, broadcasts_openly: bool = False) -> None:
        self.atoms: list[Atom] = []
        self.checks: list[Check] = []
        self.blamed: object = None
        self.broadcasts_openly = broadcasts_openly
        """Whether to leave it to the run which of two open lengths is 1, which hinders fusing."""
        self._atom_numbers: dict[Hashable, int] = {}
        self._lengths: dict[Terms, Length] = {}
        self._replacements: dict[int, Terms] = {}
        self._checked: set[tuple[Terms, str]] = set()
        self._memo: dict[Hashable, Any] = {}

    # ---- Making lengths ----

    def length(self, terms: Terms) -> Any:
        if not terms or not terms[0][0]:
            return terms[0][1] if terms else 0
        if terms not in self._lengths:
            values = (
                sum(c * math.prod(getattr(self.atoms[n], which) for n in m) for m, c in terms)
                for which in ("example", "hint")
            )
            self._lengths[terms] = Length(self, terms, *values)
        return self._lengths[terms]

    def _atom(self, key: Hashable, make: Callable[[], Atom]) -> Any:
        if key not in self._atom_numbers:
            self.atoms.append(make())
            self._atom_numbers[key] = len(self.atoms) - 1
        return self.settled(self.length(polynomials.unknown(self._atom_numbers[key])))

    def symbol(self, source: Hashable, value: int, least: int = 0, most: int = LONGEST_AXIS) -> Any:
        likely = max(value, 2) if most == LONGEST_AXIS else value
        return self._atom(source, lambda: Atom("symbol", (source,), value, likely, least, most))

    def atom(self, operation: str, a: Any, b: Any) -> Any:
        def make() -> Atom:
            traced, likely = (OPERATIONS[operation](of(a), of(b)) for of in (example, hint))
            return Atom(operation, (a, b), traced, likely, *self._bounds_of(operation, a, b))

        return self._atom((operation, self.terms_of(a), self.terms_of(b)), make)

    @property
    def symbols(self) -> list[Source]:
        return [atom.operands[0] for atom in self.atoms if atom.operation == "symbol"]

    def terms_of(self, n: Any) -> Terms:
        n = self.settled(n)
        return n.terms if type(n) is Length else polynomials.constant(n)

    def settled(self, n: Any) -> Any:
        if type(n) is not Length or not self._replacements:
            return n
        if id(n) not in self._memo:
            self._memo[id(n)] = self.length(polynomials.substituted(n.terms, self._replacements))
        return self._memo[id(n)]

    # ---- Arithmetic ----

    def memoised(self, function: Callable[["Facts", Any, Any], Any], a: Length, b: Any) -> Any:
        key = function, id(a), (id(b),) if type(b) is Length else b
        if (result := self._memo.get(key)) is None:
            result = function(self, a, b)
            self._memo[key] = result
        return result

    def total(self, a: Any, b: Any, sign: int) -> Any:
        return self.length(polynomials.total(self.terms_of(a), self.terms_of(b), sign))

    def product(self, a: Any, b: Any) -> Any:
        return self.length(polynomials.product(self.terms_of(a), self.terms_of(b)))

    def quotient(self, a: Any, b: Any) -> Any:
        """Rounded down. Equal quotients get one form as far as that is easy."""
        a, b = self.settled(a), self.settled(b)
        if not b:
            raise ZeroDivisionError("a length is divided by 0")
        if type(b) is Length:
            quotient, remainder = polynomials.divided(self.terms_of(a), b.terms)
            return self.atom("quotient", a, b) if remainder else self.length(quotient)
        if type(a) is not Length or b < 0:
            return -a // -b
        # A term that does not divide stays whole, as its parts would not be known to be positive.
        whole = polynomials.collected((m, c // b) for m, c in a.terms if not m or c % b == 0)
        rest = polynomials.total(a.terms, whole, -b)
        common = math.gcd(b, *(c for m, c in rest if m))
        rest, b = polynomials.collected((m, c // common) for m, c in rest), b // common
        return self.length(whole) + self._irreducible_quotient(self.length(rest), b)

    def _irreducible_quotient(self, a: Any, b: int) -> Any:
        least, most = self.bounds(a)
        if least // b == most // b:
            return least // b
        (monomial, coefficient), *others = a.terms
        inner = self.atoms[monomial[0]]
        is_nested = inner.operation == "quotient" and type(inner.operands[1]) is int
        is_lone = (len(monomial), coefficient) == (1, 1) and not any(m for m, _ in others)
        if is_nested and is_lone:
            dividend, divisor = inner.operands
            return (dividend + self.length(tuple(others)) * divisor) // (divisor * b)
        return self.atom("quotient", a, b)

    def extreme(self, operation: str, a: Any, b: Any) -> Any:
        a, b = self.settled(a), self.settled(b)
        for low, high in ((a, b), (b, a)):
            if provably(low <= high):
                return low if operation == "minimum" else high
        return self.atom(operation, *sorted((a, b), key=self.terms_of))

    def broadcast(self, a: Any, b: Any) -> Any:
        """For two lengths that may differ, of which one at least is open."""
        if self.broadcasts_openly:
            fits = (a - b) * (a - 1) * (b - 1) == 0
            if not self.require(fits, "its inputs' shapes do not broadcast"):
                return None
            for one, other in ((a, b), (b, a)):
                if type(one) is int or self._is_broadcast_of(one, other):
                    return one
            return self.atom("broadcast", a, b)
        for condition, result in ((a == b, a), (b == 1, a), (a == 1, b)):
            if isinstance(condition, Condition) and condition.holds_in_example:
                self.assume(condition, "broadcasts")
                return result
        self.broadcasts_openly = True  # so that the failure is recorded as it always is
        return self.broadcast(a, b)

    def _is_broadcast_of(self, n: Any, part: Any) -> bool:
        return any(
            provably(operand == part) or self._is_broadcast_of(operand, part)
            for atom, coefficient in self._linear_atoms(self.terms_of(n))
            if atom.operation == "broadcast" and coefficient == len(n.terms) == 1
            for operand in atom.operands
        )

    # ---- Proofs ----

    def _linear_atoms(self, terms: Terms) -> Iterator[tuple[Atom, int]]:
        return ((self.atoms[m[0]], c) for m, c in terms if len(m) == 1)

    def _interval(self, terms: Terms) -> tuple[int, int]:
        least = most = 0
        for monomial, coefficient in terms:
            ends = [coefficient]
            for atom in map(self.atoms.__getitem__, monomial):
                products = [end * bound for end in ends for bound in (atom.least, atom.most)]
                ends = [min(products), max(products)]
            least, most = least + ends[0], most + ends[-1]
        return least, most

    def bounds(self, n: Any) -> tuple[int, int]:
        """Counting atoms from their least values shows that (a - 1) * (b - 1) is not negative."""
        terms = self.terms_of(n)
        least, most = self._interval(terms)
        if len(terms) > 1 and 1 < len(terms[0][0]) <= _MOST_EXPANDED_DEGREE:
            shifts = {
                number: polynomials.collected([((number,), 1), ((), self.atoms[number].least)])
                for monomial, _ in terms
                for number in monomial
            }
            shifted = dict(polynomials.substituted(terms, shifts))
            start = shifted.pop((), 0)
            least = max(least, start) if min(shifted.values()) > 0 else least
            most = min(most, start) if max(shifted.values()) < 0 else most
        return least, most

    def _bounds_of(self, operation: str, a: Any, b: Any) -> tuple[int, int]:
        firsts, seconds = self.bounds(a), self.bounds(b)
        if operation == "broadcast":
            return min(firsts[0], seconds[0]), max(firsts[1], seconds[1])
        if operation == "quotient" and seconds[0] <= 0 <= seconds[1]:
            reach = max(map(abs, firsts))
            return 0 if min(firsts[0], seconds[0]) >= 0 else -reach, reach
        if operation == "scaled":
            firsts = max(firsts[0], -(1 << 63)), min(firsts[1], 1 << 63)
        ends = [OPERATIONS[operation](x, y) for x in firsts for y in seconds]
        return min(ends), max(ends)

    def _is_never_negative(self, n: Any, depth: int = _MOST_PROOF_DEPTH) -> bool:
        terms = self.terms_of(n)
        if self.bounds(n)[0] >= 0 or (terms, ">=") in self._checked:
            return True
        for (number, *others), coefficient in (term for term in terms if term[0] and depth):
            atom = self.atoms[number]
            if not others and atom.operation == ("maximum" if coefficient > 0 else "minimum"):
                rest = n - coefficient * self.length(polynomials.unknown(number))
                lesser = (rest + coefficient * operand for operand in atom.operands)
                if any(self._is_never_negative(each, depth - 1) for each in lesser):
                    return True
        return False

    def compared(self, n: Any, relation: str) -> bool | Condition:
        """Whether n has this relation to 0."""
        if type(n := self.settled(n)) is not Length:
            return bool(RELATIONS[relation](n, 0))
        if relation == ">=":
            holds = n.example >= 0
            is_sure = self._is_never_negative(n if holds else -n - 1)
            return holds if is_sure else Condition(n, relation)
        n = n if n.terms[0][1] > 0 else -n
        if n.example:
            is_sure = (n.terms, "!=") in self._checked or self._is_never_negative(
                (n if n.example > 0 else -n) - 1
            )
        else:
            is_sure = (n.terms, "==") in self._checked or self.bounds(n) == (0, 0)
        return bool(RELATIONS[relation](n.example, 0)) if is_sure else Condition(n, relation)

    # ---- Checks ----

    def assume(self, condition: Condition, reason: Reason, message: str = "") -> bool:
        """Records that it is as in the example, and says whether it holds there."""
        n, relation, holds = condition.length, condition.relation, condition.holds_in_example
        if not holds:
            n = -n - 1 if relation == ">=" else n
            relation = {">=": ">=", "==": "!=", "!=": "=="}[relation]
        if isinstance(kept := self.compared(n, relation), Condition):
            self.checks.append(Check(kept, reason, self.blamed, message))
            self._learn(kept.length, relation)
            self._memo.clear()
        return holds

    def require(self, condition: bool | Condition, message: str) -> bool:
        if not isinstance(condition, Condition):
            return condition
        reason: Reason = "requires" if condition.holds_in_example else "branches"
        return self.assume(condition, reason, message)

    def _learn(self, n: Any, relation: str) -> None:
        self._checked.add((n.terms, relation))
        if relation == "==":
            self._replace_an_atom(n.terms)
        elif relation == ">=":
            self._tighten(n.terms)
        elif self.bounds(n)[0] == 0:
            self._learn(n - 1, ">=")

    def _tighten(self, terms: Terms) -> None:
        """Given that they are not negative."""
        rest = dict(terms)
        offset = rest.pop((), 0)
        if len(rest) > 1:
            return
        [(monomial, coefficient)] = rest.items()
        for atom in map(self.atoms.__getitem__, monomial):
            if len(monomial) > 1:
                atom.least += atom.least == 0 and coefficient > 0 > offset and self._are_sizes(rest)
            elif coefficient > 0:
                atom.least = max(atom.least, -(offset // coefficient))
            else:
                atom.most = min(atom.most, offset // -coefficient)

    def _are_sizes(self, monomials: Any) -> bool:
        return all(self.atoms[number].least >= 0 for each in monomials for number in each)

    def _replace_an_atom(self, terms: Terms) -> None:
        """Given that they are 0. Terms are sorted, so the latest atom that can go does."""
        for monomial, coefficient in terms:
            rest = [term for term in terms if term[0] != monomial]
            if len(monomial) == 1 and all(
                monomial[0] not in m and c % coefficient == 0 for m, c in rest
            ):
                new = {monomial[0]: polynomials.collected((m, -c // coefficient) for m, c in rest)}
                old = self._replacements.items()
                self._replacements = {n: polynomials.substituted(x, new) for n, x in old} | new
                return


class Evaluator:
    """Gives the lengths of one trace their values, as numbers, arrays of them or other Lengths.

    `find` gives that of a symbol from its source.
    """

    def __init__(self, find: Callable[[Any], Any]) -> None:
        self._find = find
        self._values: dict[Atom, Any] = {}

    def _atom(self, atom: Atom) -> Any:
        if atom not in self._values:
            if atom.operation == "symbol":
                self._values[atom] = self._find(*atom.operands)
            else:
                self._values[atom] = OPERATIONS[atom.operation](*map(self, atom.operands))
        return self._values[atom]

    def __call__(self, n: Any) -> Any:
        if type(n) is not Length:
            return n
        atoms = n.facts.atoms
        return sum(c * math.prod(self._atom(atoms[number]) for number in m) for m, c in n.terms)

    def holds(self, condition: Condition) -> Any:
        return RELATIONS[condition.relation](self(condition.length), 0)


def atoms_in(n: Any) -> list[Atom]:
    """At any depth."""
    found: dict[Atom, None] = {}
    pending = [n]
    while pending:
        if type(length := pending.pop()) is Length:
            for atom in (length.facts.atoms[i] for monomial, _ in length.terms for i in monomial):
                pending += () if atom in found else atom.operands
                found[atom] = None
    return list(found)


def symbols_in(n: Any) -> list[Source]:
    return [atom.operands[0] for atom in atoms_in(n) if atom.operation == "symbol"]
