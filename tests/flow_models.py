"""Small ONNX models in ONNX's text syntax, and what ran for them."""

import contextlib
import signal

import numpy as np
import onnx
import pytest
from shared_data import oracle

from lite.formats.onnx.reader import from_proto
from lite.model import Model, traced_run


def parsed(text, opset=18):
    return onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": {opset}]> {text}')


def model_of(text, opset=18, **settings):
    return Model(from_proto(parsed(text, opset)), **settings)


def floats(*values):
    return np.array(values, np.float32)


def compiled_parts(model, feeds):
    return traced_run(model, feeds)[1].parts


def is_one_c_program(model, feeds):
    first, *others = compiled_parts(model, feeds)
    return not (others or first.host_node or "host" in first.kernels)


def assert_like_oracle(proto, *all_feeds):
    """One model takes the feeds in turn, so that what it has cached is tested too."""
    model, session = Model(from_proto(proto)), oracle(proto.SerializeToString())
    for feeds in all_feeds:
        results = model.run(feeds).values()
        for actual, expected in zip(results, session.run(None, feeds), strict=True):
            assert type(actual) is type(expected)
            pairs = (
                zip(actual, expected, strict=True) if type(actual) is list else [(actual, expected)]
            )
            for a, b in pairs:
                np.testing.assert_allclose(a, b, 1e-4, 1e-5, strict=True)
    return model


@contextlib.contextmanager
def stopped_by_ctrl_c():
    """An alarm stands in for SIGINT, which a shell's background jobs ignore."""
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.2)
            yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
