"""Spells lengths as the straight-line code that C evaluates."""

import functools
from typing import Any

from lite.core.facts import Atom, Source
from lite.core.kinds import LENGTH_OPERATIONS, SYMBOL_SOURCES
from lite.core.lengths import Length


class Formulas:
    """Symbols come first in C, so lengths have only *places* until all have been added.

    That of the n-th formula is n, and that of the n-th symbol is ~n.
    """

    def __init__(self) -> None:
        self.symbols: list[Source] = []
        self._formulas: dict[tuple[str, int, int], int] = {}
        self._places: dict[object, int] = {}

    def _formula(self, operation: str, a: int, b: int = 0) -> int:
        return self._formulas.setdefault((operation, a, b), len(self._formulas))

    def _add_atom(self, atom: Atom) -> None:
        if atom.operation == "symbol":
            self._places[atom] = ~len(self.symbols)
            self.symbols += atom.operands
        else:
            self._places[atom] = self._formula(atom.operation, *map(self.add, atom.operands))

    def _add_atoms(self, n: Length) -> None:
        """Operands first, and without recursion, as offsets rest on long chains of others."""
        atoms, missing, pending = n.facts.atoms, set(), [n]
        while pending:
            for number in (number for monomial, _ in pending.pop().terms for number in monomial):
                if number not in missing and atoms[number] not in self._places:
                    missing.add(number)
                    pending += (x for x in atoms[number].operands if type(x) is Length)
        for number in sorted(missing):
            self._add_atom(atoms[number])

    def add(self, n: Any) -> int:
        """Returns the place of the length as it is, without any equality that was learnt later."""
        if type(n) is not Length:
            return self._formula("constant", int(n))
        if n.terms not in self._places:
            self._add_atoms(n)
            terms = []
            for monomial, coefficient in n.terms:
                factors = [self._places[n.facts.atoms[number]] for number in monomial]
                factors += [self.add(coefficient)] * (coefficient != 1 or not factors)
                terms.append(functools.reduce(functools.partial(self._formula, "product"), factors))
            self._places[n.terms] = functools.reduce(functools.partial(self._formula, "sum"), terms)
        return self._places[n.terms]

    def number(self, place: int) -> int:
        return ~place if place < 0 else len(self.symbols) + place

    def words(self, inputs: list[str], outputs: list[str]) -> list[int]:
        """The names are those of the arrays that symbols come from."""
        words = [len(self.symbols)]
        for kind, name, place in self.symbols:
            words += (
                SYMBOL_SOURCES[kind],
                (outputs if kind == "room" else inputs).index(name),
                place,
            )
        words.append(len(self._formulas))
        for operation, a, b in self._formulas:
            operands = (a, b) if operation == "constant" else (self.number(a), self.number(b))
            words += LENGTH_OPERATIONS[operation], *operands
        return words
