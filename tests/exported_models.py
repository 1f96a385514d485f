"""Small models for the tests of .lite files."""

import numpy as np
from onnx_models import model, node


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
    boxes = np.array([[[i, 0, i + 1, 1] for i in range(6)]], "f4")
    constants = {
        "boxes": boxes,
        "most": [5],
        "overlap": np.float32([0.5]),
        "least": np.float32([0.5]),
    }
    only = node("NonMaxSuppression", "boxes x most overlap least")
    return model([only], {"x": (1, 1, 6)}, "y", constants)


def passing_through(**inputs):
    """Its outputs are its inputs."""
    return model(
        [node("Identity", [name], [f"{name}'"]) for name in inputs],
        inputs,
        [f"{name}'" for name in inputs],
    )
