"""Polynomials with whole coefficients, over unknowns that have numbers."""

from collections import Counter
from collections.abc import Iterable, Mapping

Monomial = tuple[int, ...]
"""The numbers of its unknowns, sorted, and repeated for powers."""
Terms = tuple[tuple[Monomial, int], ...]
"""Monomials with coefficients other than 0. The first leads: it has the highest degree."""

ONE: Terms = (((), 1),)


def constant(value: int) -> Terms:
    return (((), value),) if value else ()


def unknown(number: int) -> Terms:
    return (((number,), 1),)


def collected(terms: Iterable[tuple[Monomial, int]]) -> Terms:
    sums: dict[Monomial, int] = {}
    for monomial, coefficient in terms:
        sums[monomial] = sums.get(monomial, 0) + coefficient
    kept = (term for term in sums.items() if term[1])
    return tuple(sorted(kept, key=lambda term: (len(term[0]), term[0][::-1]), reverse=True))


def total(a: Terms, b: Terms, factor: int = 1) -> Terms:
    """a + factor * b."""
    return collected([*a, *((monomial, factor * coefficient) for monomial, coefficient in b)])


def product(a: Terms, b: Terms) -> Terms:
    return collected((tuple(sorted(m + n)), c * d) for m, c in a for n, d in b)


def substituted(terms: Terms, replacements: Mapping[int, Terms]) -> Terms:
    parts: list[tuple[Monomial, int]] = []
    for monomial, coefficient in terms:
        part: Terms = ((tuple(n for n in monomial if n not in replacements), coefficient),)
        for number in monomial:
            if number in replacements:
                part = product(part, replacements[number])
        parts += part
    return collected(parts)


def divided(dividend: Terms, divisor: Terms) -> tuple[Terms, Terms]:
    """A quotient and a remainder. Coefficients are divided toward zero."""
    (lead, lead_coefficient), *_ = divisor
    quotient: Terms = ()
    remainder: Terms = ()
    while dividend:
        monomial, coefficient = dividend[0]
        rest = tuple(sorted((Counter(monomial) - Counter(lead)).elements()))
        times = abs(coefficient) // abs(lead_coefficient)
        if times and len(rest) == len(monomial) - len(lead):
            part = ((rest, times if coefficient * lead_coefficient > 0 else -times),)
            quotient, dividend = total(quotient, part), total(dividend, product(part, divisor), -1)
        else:
            remainder, dividend = (*remainder, dividend[0]), dividend[1:]
    return quotient, remainder
