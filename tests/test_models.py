import pytest
from shared_data import INPUT_SHAPES, assert_close, model_path, oracle, random_feeds

import lite


@pytest.mark.parametrize("name", INPUT_SHAPES)
def test_shared_models_match_onnx_runtime(name):
    model = lite.load(model_path(name))
    feeds = random_feeds(model, INPUT_SHAPES[name])
    expected = oracle(model_path(name)).run(None, feeds)
    for actual, wanted in zip(model.run(feeds).values(), expected, strict=True):
        assert_close(actual, wanted)
