"""Inputs for a model that the user has not given."""

from collections.abc import Mapping

import numpy as np

from lite.compiler.feeds import describe_shape
from lite.compiler.nodes import Port
from lite.compiler.tracer import require_bearable
from lite.core.errors import LiteValueError
from lite.core.instances import form_of
from lite.core.model_file import FileInstance, ModelFile


def has_known_shape(port: Port) -> bool:
    """But for its batch."""
    return port.shape is not None and all(isinstance(length, int) for length in port.shape[1:])


def random_feed(port: Port, rng: np.random.Generator) -> np.ndarray:
    """An open batch is 1. Whole numbers wider than a byte may be indices, so they are 0 or 1."""
    if port.dtype is None or port.dtype.kind not in "biuf":
        raise LiteValueError(
            f"input {port.name!r} is not an array of real numbers; it needs a feed"
        )
    if port.shape is None or not has_known_shape(port):
        raise LiteValueError(
            f"input {port.name!r} is declared as {describe_shape(port.shape)}; "
            "give --input_shape or --input"
        )
    shape = [length if isinstance(length, int) else 1 for length in port.shape]
    require_bearable(shape, port.dtype)
    if port.dtype.kind == "f":
        return rng.random(shape, np.float32).astype(port.dtype, copy=False)
    is_byte = port.dtype.kind != "b" and port.dtype.itemsize == 1
    return rng.integers(0, 256 if is_byte else 2, shape, np.uint8).astype(port.dtype)


def start_states(file: ModelFile, feeds: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The carried inputs that are not fed, as a stream starts them."""
    instance = FileInstance(file.native)
    instance.set_forms([form_of(feeds.get(port.name)) for port in file.variants[0].inputs])
    unfed = (port for port in instance.variant.inputs if port.name not in feeds)
    return {port.name: np.zeros(port.shape, port.dtype) for port in unfed}
