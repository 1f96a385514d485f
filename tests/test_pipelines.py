"""Steps that pass their images on by lines give the bits of the same steps on whole images."""

from dataclasses import replace

import numpy as np
import pytest
from exported_models import OPEN_MODELS
from helpers import assert_same_bits
from onnx_models import loaded, model, node, run_oracle
from shared_data import assert_close, model_path

import lite
from lite.deploy.tracing import replay, traced
from lite.formats.native.writer import VariantPlan, write
from lite.model import ExportedModel, planned, planned_parts, traced_run
from lite.program import pipelines
from lite.program.encoding import PIPE


@pytest.fixture
def small_images_pipe(monkeypatch):
    monkeypatch.setattr(pipelines, "_LEAST_IMAGE_BYTES", 0)


def random_stack(rng):
    """Of any first layer, and then those that can read a pipe. Its tensors are t0, t1 and so on."""
    channels = first_channels = int(rng.choice([1, 3, 8]))
    nodes, constants, last = [], {}, "x"
    for number in range(rng.integers(2, 7)):
        kinds = ["depthwise", "pointwise", "MaxPool", "AveragePool"]
        kind = rng.choice(kinds if number else [*kinds, "dense", "dense", "dense"])
        size = [1, 1] if kind == "pointwise" else rng.choice([1, 2, 3, 3, 5, 7], 2).tolist()
        window = {"kernel_shape": size, "pads": [int(rng.integers(n)) for n in size * 2]}
        if kind != "pointwise":
            window["strides"] = rng.choice([1, 1, 1, 2, 3], 2).tolist()
        if "Pool" in kind:
            nodes.append(node(kind, last, f"t{number}", **window))
        else:
            groups = channels if kind == "depthwise" else 2 if channels % 4 == 0 else 1
            outputs = channels if kind == "depthwise" else int(rng.choice([2, 8, 18, 40, 72]))
            shape = outputs, channels // groups, *size
            constants[f"w{number}"] = rng.standard_normal(shape, "f4") / np.float32(shape[1] + 2)
            window["dilations"] = rng.choice([1, 1, 2], 2).tolist()
            nodes += (
                node("Conv", f"{last} w{number}", f"s{number}", group=groups, **window),
                node(rng.choice(["Relu", "Sigmoid", "HardSwish"]), f"s{number}", f"t{number}"),
            )
            channels = outputs
        last = f"t{number}"
    return model(nodes, {"x": ("n", first_channels, "h", "w")}, last, constants)


def pipe_count(plan):
    return sum(memory == PIPE for memory, _ in plan.places.values())


@pytest.mark.parametrize("caches", ["1,4", "32,64"])
@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_random_stacks(monkeypatch, isa, caches, precision):
    monkeypatch.setenv("LITE_CACHE_KIB", caches)
    rng, pipes = np.random.default_rng(list((isa + caches + precision).encode())), 0
    for _ in range(6):
        proto = random_stack(rng)
        ctx = lite.KernelContext(threads=int(rng.choice([1, 2, 5])))
        whole, piped = (
            lite.load(proto.SerializeToString(), ctx=ctx, precision=precision) for _ in range(2)
        )
        channels = whole.inputs[0].shape[1]
        for shape in (1, channels, 70, 210), (2, channels, *rng.integers(3, 100, 2)):
            x = rng.standard_normal(shape, "f4")
            monkeypatch.setattr(pipelines, "_LEAST_IMAGE_BYTES", np.inf)
            try:
                (expected,) = whole.run(x).values()
            except lite.LiteError:  # a window is larger than its image
                continue
            monkeypatch.setattr(pipelines, "_LEAST_IMAGE_BYTES", 0)
            results, log = traced_run(piped, {"x": x})
            assert_same_bits(*results.values(), expected)
            pipes += sum(pipe_count(part.plan) for part in log.parts)
            if expected.size and shape[0] == 1 and precision == "fp32":
                assert_close(expected, run_oracle(proto, {"x": x})[0], 1e-4)
    assert pipes >= 6


def test_a_mobile_network_needs_a_fraction_of_the_arena(monkeypatch):
    def arena_bytes():
        net = lite.load(model_path("ultraface_rfb320"))
        return planned(net, {"input": (1, 3, 240, 320)}).arena_bytes

    piped = arena_bytes()
    monkeypatch.setattr(pipelines, "_LEAST_IMAGE_BYTES", np.inf)
    assert piped < arena_bytes() / 3


@pytest.mark.parametrize("threads", [1, 3])
def test_an_overflow_names_its_own_layer(small_images_pipe, threads):
    constants = {name: np.full((8, 8, 1, 1), x, "f4") for name, x in (("u", 1), ("v", 1e-4))}
    layers = [node("Conv", "x u", "a"), node("Conv", "a u", "b"), node("Conv", "b v", "y")]
    proto = model(layers, {"x": (1, 8, 200, 200)}, "y", constants)
    net = lite.load(
        proto.SerializeToString(), precision="fp16", ctx=lite.KernelContext(threads=threads)
    )
    x = np.ones((1, 8, 200, 200), "f4")
    assert pipe_count(traced_run(net, {"x": x})[1].parts[0].plan) == 2
    x[0, :, -1, -1] = 2000
    with pytest.raises(lite.LiteError, match="layer 'b' overflows"):
        net.run(x)


@pytest.fixture
def part(small_images_pipe):
    (part,) = planned_parts(loaded(OPEN_MODELS["piping"].proto), {"x": (1, 2, 9, 8)})
    assert pipe_count(part.plan) == 3
    return part


def test_a_trace_judges_a_pipeline_by_its_last_result(part):
    x = np.random.default_rng(0).standard_normal((1, 2, 9, 8), "f4")
    *_, trace = ExportedModel(write([VariantPlan.of_part(traced(part))])).run(x).values()
    results = list(replay(part.plan, [x], trace))
    assert max(len(result.positions) for result in results) == 4
    for result in results:
        assert_close(result.actual, result.expected, 1e-5)


@pytest.mark.parametrize(
    ("dropped", "message"),
    [(0, "must be piped if the result before"), (2, "has length"), (3, "piped")],
)
def test_a_broken_pipeline_is_refused(part, dropped, message):
    gone = [step for step in part.plan.steps if step.contract.pipes][dropped]
    plan = replace(part.plan, steps=[step for step in part.plan.steps if step is not gone])
    with pytest.raises(lite.LiteError, match=message):
        ExportedModel(write([VariantPlan.of_part(replace(part, plan=plan))]))


@pytest.mark.parametrize("text", ["32", "0,256", "64,32", "32,256,1", "-1,-1", "big"])
def test_wrong_cache_sizes(monkeypatch, text):
    monkeypatch.setenv("LITE_CACHE_KIB", text)
    with pytest.raises(lite.LiteError, match=f"LITE_CACHE_KIB.*not {text}"):
        lite.KernelContext()
