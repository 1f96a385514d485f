"""Open lengths against Python's own integers: what is proved must hold wherever the checks do."""

import itertools
import operator
import random

import numpy as np
import pytest

from lite.core.facts import Evaluator, Facts
from lite.core.graph import Tensor
from lite.core.lengths import Condition, is_open, maximum, minimum, provably, scaled, truth

NAMES = "abc"
POINTS = [dict(zip(NAMES, x, strict=True)) for x in itertools.product((0, 1, 2, 5, 12), repeat=3)]
COMPARISONS = operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge


def random_formula(rng, depth=3):
    """A function of a dict of lengths."""
    if not depth or rng.random() < 0.15:
        leaf = rng.choice([*NAMES, *NAMES, -3, 1, 2, 6])
        return lambda lengths: lengths.get(leaf, leaf)
    a, b = random_formula(rng, depth - 1), random_formula(rng, depth - 1)
    divisor, compare = rng.choice([2, 3, 4, 8, -2]), rng.choice(COMPARISONS)
    combine = rng.choice(
        [
            *(operator.add, operator.sub, operator.mul, minimum, maximum),
            lambda x, _: x // divisor,
            lambda x, _: x % divisor,
            lambda x, y: x // (abs(y) + 1),
            lambda x, y: truth(compare(x, y)),
        ]
    )
    return lambda lengths: combine(a(lengths), b(lengths))


def symbols(example):
    facts = Facts()
    return facts, {name: facts.symbol(name, value) for name, value in example.items()}


def points_within(facts):
    for point in POINTS:
        evaluator = Evaluator(point.get)
        if all(evaluator.holds(check.condition) for check in facts.checks):
            yield point, evaluator


@pytest.mark.parametrize("first", range(0, 300, 100))
def test_lengths_and_branches_are_right_wherever_the_checks_hold(first):
    for seed in range(first, first + 100):
        rng = random.Random(seed)
        facts, lengths = symbols(example := rng.choice(POINTS))
        questions = [
            (rng.choice(COMPARISONS), random_formula(rng, 2), random_formula(rng, 1))
            for _ in range(3)
        ]
        answers = [bool(compare(a(lengths), b(lengths))) for compare, a, b in questions]
        formula = random_formula(rng)
        length, points = formula(lengths), list(points_within(facts))
        assert example in [point for point, _ in points]
        least, most = facts.bounds(length)
        for point, evaluator in points:
            assert least <= evaluator(length) == formula(point) <= most, seed
            assert answers == [compare(a(point), b(point)) for compare, a, b in questions], seed


def test_equal_lengths_have_one_form():
    facts, (b, t) = Facts(), (2, 7)
    b, t = facts.symbol("b", b), facts.symbol("t", t)
    assert b * t * 768 // (b * t * 64) == 12
    assert provably(((t + 1) // 2 + 1) // 2 == (t + 3) // 4)
    assert provably(minimum(t, 512) <= t) and provably((4 * t + 6) // 2 == 2 * t + 3)
    assert not provably(t // 2 * 2 == t)


def test_only_what_cannot_be_proved_is_assumed():
    facts, lengths = symbols({"a": 6, "b": 6})
    a, b = lengths.values()
    assert a + 1 > a and not a < 0 and not facts.checks
    assert isinstance(a == b, Condition) and not facts.checks
    assert a == b and provably(a * a == b * a) and is_open(b)
    assert len(range(a)) == 6 and not is_open(b)
    assert [check.reason for check in facts.checks] == ["branches", "fixes"]


def test_a_condition_compares_as_its_truth():
    _, lengths = symbols({"a": 6})
    assert [(lengths["a"] < 9) == truth for truth in (True, False)] == [True, False]


def test_a_scale_multiplies_in_float32():
    _, lengths = symbols({"a": 3})
    assert Evaluator({"a": 10}.get)(scaled(lengths["a"], 0.7)) == 7 == scaled(10, 0.7)


@pytest.mark.parametrize("step", [1, 2, -1, -3])
def test_slices_are_pythons(step):
    ends = None, 0, 1, -1, 4, -6, 2**63 - 1, -(2**63), "b", "-b"
    for start, stop in itertools.product(ends, repeat=2):
        facts, lengths = symbols({"a": 5, "b": 2})

        def item(lengths, start=start, stop=stop):
            named = {"b": lengths["b"], "-b": -lengths["b"]}
            return slice(named.get(start, start), named.get(stop, stop), step)

        view = Tensor.empty([lengths["a"]], np.uint8)[item(lengths)]
        assert not facts.checks
        for point in POINTS[::5]:
            evaluator, wanted = Evaluator(point.get), range(point["a"])[item(point)]
            first, count, stride = map(evaluator, (view.offset, *view.shape, *view.strides))
            assert [first + i * stride for i in range(count)] == list(wanted)
