"""Small models for the tests of .lite files."""

from typing import NamedTuple

import numpy as np
from flow_models import parsed
from onnx_models import loaded, model, node

from lite.formats.native.writer import VariantPlan, write
from lite.program.part import Part
from lite.program.plan import Plan

SUPPRESSION = {
    "boxes": np.float32([[[i, 0, i + 1, 1] for i in range(6)]]),
    "most": [5],
    "overlap": np.float32([0.5]),
    "least": np.float32([0.5]),
}


def weights(*shape, seed=0):
    """Not from a random generator, whose numbers may change with NumPy's version."""
    angles = np.arange(np.prod(shape), dtype="f8") ** 2 * 0.37 + seed
    return (np.sin(angles).reshape(shape) / 2).astype("f4")


def classifier(channels=8):
    """Takes images of any size."""
    nodes = [
        node("Conv", "x w b", "features", pads=[1] * 4, name="stem"),
        node("Relu", "features", "active", name="relu"),
        node("MaxPool", "active", "pooled", kernel_shape=[2, 2], strides=[2, 2], name="pool"),
        node("Conv", "pooled w2", "logits", name="head"),
        node("Softmax", "logits", "y", axis=1, name="softmax"),
    ]
    constants = {
        "w": weights(channels, 3, 3, 3),
        "b": weights(channels),
        "w2": weights(channels, channels, 1, 1) / channels,
    }
    return model(nodes, {"x": (1, 3, "h", "w")}, "y", constants)


def detector():
    """Gives at most 5 of 6 boxes, those that score over a half."""
    only = node("NonMaxSuppression", "boxes x most overlap least")
    return model([only], {"x": (1, 1, 6)}, "y", SUPPRESSION)


def passing_through(**inputs):
    """Its outputs are its inputs."""
    return model(
        [node("Identity", [name], [f"{name}'"]) for name in inputs],
        inputs,
        [f"{name}'" for name in inputs],
    )


def many_kinds():
    """Takes square images. It needs most kinds of step, a concatenation and a counted output."""
    nodes = [
        node("Conv", "x w b", "stem", pads=[1] * 4),
        node("HardSwish", "stem", "active"),
        node("Conv", "active depthwise", "filtered", group=8, pads=[1] * 4),
        node("Conv", "filtered pointwise", "mixed"),
        node("Add", "mixed active", "sum"),
        node("MaxPool", "sum", "largest", kernel_shape=[2, 2], strides=[2, 2]),
        node("AveragePool", "sum", "mean", kernel_shape=[2, 2], strides=[2, 2]),
        node("Concat", "largest mean", "both", axis=1),
        node("ConvTranspose", "both up", "grown", strides=[2, 2]),
        node("Resize", ["grown", "", "scales"], "resized", mode="linear"),
        node("Erf", "resized", "image"),
        node("ReduceMean", "both", "vector", axes=[2, 3], keepdims=0),
        node("LayerNormalization", "vector gain", "normal"),
        node("MatMul", "normal dense", "logits"),
        node("Softmax", "logits", "shares"),
        node("TopK", "shares two", "best classes"),
        node("ArgMax", "logits", "winner", axis=1),
        node("Add", "classes winner", "rows"),
        node("Gather", "table rows", "found"),
        node("Cast", "rows", "small", to=6),
        node("Unsqueeze", "shares first", "scores"),
        node("NonMaxSuppression", "boxes scores most overlap least", "kept"),
    ]
    constants = {
        "w": weights(8, 3, 3, 3),
        "b": weights(8),
        "depthwise": weights(8, 1, 3, 3),
        "pointwise": weights(8, 8, 1, 1),
        "up": weights(16, 2, 3, 3) / 4,
        "scales": np.float32([1, 1, 1.5, 1.5]),
        "gain": weights(16) + 1,
        "dense": weights(16, 6),
        "two": [2],
        "first": [0],
        "table": weights(12, 3),
        **SUPPRESSION,
        "least": np.float32([0.1]),
    }
    return model(nodes, {"x": (1, 3, "n", "n")}, "image best found small kept", constants)


def file_of(steps, x, y, places, arena_bytes):
    """With just these steps from x to y. `places` has where the other buffers lie."""
    constants = [v.buffer for s in steps for v in s.views.values() if v.buffer.constant is not None]
    places = {x.buffer: (0, 0), y.buffer: (1, 0)} | places
    places |= {buffer: (number, 0) for number, buffer in enumerate(constants, 3)}
    plan = Plan(steps, places, [x.buffer, y.buffer], arena_bytes, constants)
    return write([VariantPlan.of_part(Part({"x": x}, {"y": y}, plan))])


# ---- Models whose lengths and paths are open, with what to export them for ----


class Open(NamedTuple):
    text: str
    shapes: dict
    carry: dict | None = None

    @property
    def proto(self):
        return parsed(self.text)

    def save(self, path):
        loaded(self.proto, max_iterations=50).save(path, self.shapes, carry=self.carry)
        return path


OPEN_MODELS = {
    "ranged": Open(
        """g (float[n,2,h,w] x) => (float[n,k,2] y)
        <float[2,2,1,3] c = {1, 2, 3, 4, 5, 6, -1, -2, 3, -4, 5, -6}, int64[3] flat = {0, 2, -1},
         float[2,2] m = {0.5, -0.25, 0.125, 1}> {
            a = Conv <pads = [0, 1, 0, 1]> (x, c)
            b = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (a)
            d = Reshape(b, flat)
            e = Transpose <perm = [0, 2, 1]> (d)
            f = MatMul(e, m)
            y = Softmax(f)
        }""",
        {"x": (range(1, 4), 2, range(2, 13, 2), range(2, 41))},
    ),
    "piping": Open(
        """g (float[n,2,h,w] x) => (float[n,3,a,b] y)
        <float[2,2,1,2] c = {1, 2, 3, 4, 5, 6, -1, -2}, float[2,1,3,1] d = {1, 2, 3, -1, 5, -2},
         float[3,2,1,1] p = {0.5, -0.25, 0.125, 1, 2, -1}> {
            e = Conv (x, c)
            f = Conv <group = 2, pads = [1, 0, 1, 0]> (e, d)
            g = MaxPool <kernel_shape = [3, 2], strides = [2, 1], pads = [1, 1, 1, 0]> (f)
            y = Conv (g, p)
        }""",
        {"x": (range(1, 3), 2, range(1, 91), range(2, 91))},
    ),
    "branching": Open(
        """g (float[n,3] x) => (float[k,3] y) <float zero = {0}> {
            total = ReduceSum <keepdims = 0> (x)
            is_positive = Greater(total, zero)
            y = If (is_positive) <
                then_branch = a () => (float[k,3] twice) { twice = Concat <axis = 0> (x, x) },
                else_branch = b () => (float[k,3] grown) { grown = Exp(x) }>
        }""",
        {"x": (range(1, 41), 3)},
    ),
    "looping": Open(
        """g (float[n,3] x) => (float[n,3] y, float[k,n,3] rounds)
        <bool yes = {1}, float most = {100}, int64 trips = {40}> {
            y, rounds = Loop (trips, yes, x) <body = b (int64 i, bool go, float[n,3] v)
                    => (bool more, float[n,3] doubled, float[n,3] root) {
                doubled = Add(v, v)
                root = Tanh(v)
                largest = ReduceMax <keepdims = 0> (doubled)
                more = Less(largest, most)
            }>
        }""",
        {"x": (range(1, 41), 3)},
    ),
    "counting": Open(
        """g (float[n,3] x) => (int64[2,k] places, float[k] y) {
            positive = Relu(x)
            places = NonZero(positive)
            rows = Transpose(places)
            picked = GatherND(x, rows)
            y = Sqrt(picked)
        }""",
        {"x": (range(41), 3)},
    ),
    "caching": Open(
        """g (float[2,p,3] past, float[2,n,3] x) => (float[2,n,3] y, float[2,k,3] present) {
            present = Concat <axis = 1> (past, x)
            keys = Transpose <perm = [0, 2, 1]> (present)
            scores = MatMul(x, keys)
            shares = Softmax(scores)
            y = MatMul(shares, present)
        }""",
        {"past": (2, range(201), 3), "x": (2, range(1, 9), 3)},
        {"present": "past"},
    ),
}
