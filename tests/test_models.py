import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import assert_same_bits
from shared_data import INPUT_SHAPES, assert_close, model_path, oracle, random_feeds

import lite
from lite.bench.model_plan import plan_of


@pytest.mark.parametrize("name", INPUT_SHAPES)
def test_shared_models_match_onnx_runtime(name):
    model = lite.load(model_path(name))
    feeds = random_feeds(model, INPUT_SHAPES[name])
    expected = oracle(model_path(name)).run(None, feeds)
    for actual, wanted in zip(model.run(feeds).values(), expected, strict=True):
        assert_close(actual, wanted)
    plan = plan_of(model, feeds)
    assert not plan.host_steps and plan.arena_bytes <= 1.2 * plan.live_bytes


@pytest.mark.parametrize("name", ["ppocr_v4_det", "fastestdet", "resnet18"])
def test_every_set_and_thread_count(name, ctx):
    model = lite.load(model_path(name), ctx=ctx)
    feeds = random_feeds(model, (2, 3, 64, 96) if name == "ppocr_v4_det" else INPUT_SHAPES[name])
    expected = oracle(model_path(name)).run(None, feeds)
    for actual, wanted in zip(model.run(feeds).values(), expected, strict=True):
        assert_close(actual, wanted)


def test_results_depend_on_no_other_run():
    model = lite.load(model_path("ppocr_v4_rec"))
    feeds = [random_feeds(model, (1, 3, 48, width), width) for width in (32, 64, 32)]
    results = [model.run(each).popitem()[1] for each in feeds]
    copies = [result.copy() for result in results]
    assert_same_bits(results[0], results[2])
    with ThreadPoolExecutor(4) as threads:
        later = [each.popitem()[1] for each in threads.map(model.run, feeds * 8)]
    later += [pickle.loads(pickle.dumps(model)).run(feeds[0]).popitem()[1]]
    for number, result in enumerate(results + later):
        assert_same_bits(result, copies[number % 3])
