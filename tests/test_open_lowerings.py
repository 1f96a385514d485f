"""Lowerings that need no table or loop over a length, and so leave it open."""

import numpy as np
import pytest

from lite.core.facts import Facts
from lite.core.graph import Tensor
from lite.core.lengths import example
from lite.operators.table import rule_of
from lite.program.expressions import stored


def floats(*shape):
    return Tensor.empty(shape, "f4")


def whole(*shape):
    return Tensor.empty(shape, "i8")


CASES = [
    (
        "Resize",
        lambda h, w: [floats(1, 3, h, w), None, np.float32([1, 1, 2, 2])],
        {},
        (1, 3, 20, 26),
    ),
    ("Resize", lambda h, w: [floats(h, w), None, np.float32([0.7, 1.5])], {}, (7, 19)),
    ("Resize", lambda h, w: [floats(h, w), None, np.float32([0.5, 2])], {"mode": "cubic"}, (5, 26)),
    (
        "Resize",
        lambda h, w: [floats(h, w), None, None, np.array([4, 20])],
        {"mode": "linear", "antialias": 1},
        (4, 20),
    ),
    (
        "ConvTranspose",
        lambda h, w: [floats(1, 2, h, w), Tensor.constant(np.ones((2, 3, 4, 4), "f4"))],
        {"strides": [2, 2], "pads": [1] * 4},
        (1, 3, 20, 26),
    ),
    ("GridSample", lambda h, w: [floats(1, 2, h, w), floats(1, w, h, 2)], {}, (1, 2, 13, 10)),
    ("RoiAlign", lambda h, w: [floats(1, 2, h, w), floats(h, 4), whole(h)], {}, (10, 2, 1, 1)),
    ("Gather", lambda h, w: [floats(h, w), Tensor.constant([-3, -2])], {"axis": 1}, (10, 2)),
    ("GatherElements", lambda h, w: [floats(h, w), whole(h, 3)], {"axis": 1}, (10, 3)),
    ("GatherND", lambda h, w: [floats(h, w, 2), whole(h, w, 1)], {"batch_dims": 1}, (10, 13, 2)),
    (
        "ScatterND",
        lambda h, w: [floats(h, w), whole(w, 2), floats(w)],
        {"reduction": "add"},
        (10, 13),
    ),
    (
        "ScatterElements",
        lambda h, w: [floats(h, w), whole(h, 2), floats(h, 2)],
        {"axis": 1},
        (10, 13),
    ),
    ("TensorScatter", lambda h, w: [floats(h, w, 2), floats(h, 1, 2), whole(h)], {}, (10, 13, 2)),
    ("Trilu", lambda h, w: [floats(h, w)], {}, (10, 13)),
    ("EyeLike", lambda h, w: [floats(h, w)], {}, (10, 13)),
    ("OneHot", lambda h, w: [whole(h, w), np.array(3), floats(2)], {}, (10, 13, 3)),
    ("ReverseSequence", lambda h, w: [floats(h, w), whole(w)], {}, (10, 13)),
    ("CumSum", lambda h, w: [floats(h, w), np.array(1)], {"exclusive": 1, "reverse": 1}, (10, 13)),
    ("DFT", lambda h, w: [floats(h, w, 1)], {"onesided": 1}, (10, 7, 2)),
    ("STFT", lambda h, w: [floats(h, w, 1), np.array(2), floats(4)], {}, (10, 5, 3, 2)),
    ("RandomNormalLike", lambda h, w: [floats(h, w)], {}, (10, 13)),
    ("Multinomial", lambda h, w: [floats(h, w)], {}, (10, 1)),
]


@pytest.mark.parametrize(("operator", "inputs", "attributes", "shape"), CASES)
def test_nothing_is_assumed(operator, inputs, attributes, shape):
    facts = Facts()
    height, width = facts.symbol("height", 10, least=2), facts.symbol("width", 13, least=2)
    result = stored(rule_of(operator)(inputs(height, width), attributes, {}))
    assert tuple(map(example, result.shape)) == shape
    assert {check.reason for check in facts.checks} <= {"requires"}
