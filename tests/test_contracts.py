"""The table of the kinds of step, as the loader applies it, and steps that write several views."""

import inspect

import numpy as np
import pytest
from exported_models import file_of
from onnx_models import loaded, model, node
from shared_data import oracle

import lite
from lite.core.executor import NativeProgram, Weights
from lite.core.graph import Epilogue, Step, Tensor
from lite.core.kinds import CONTRACTS
from lite.deploy.tracing import replay, traced
from lite.formats.native.writer import VariantPlan, write
from lite.model import ExportedModel, planned, planned_parts
from lite.ops.windows import WindowAxes, WindowAxis
from lite.program.encoding import has_kernel, packed, program_words
from lite.reference import twin


def empty(*shape, dtype="f4"):
    return Tensor.empty(shape, dtype)


def changed(kind, named, changes):
    """A change to None takes a view away."""
    named = {name: value for name, value in (named | changes).items() if value is not None}
    views = {name: value for name, value in named.items() if isinstance(value, Tensor)}
    return Step(kind, views, {name: named[name] for name in named.keys() - views})


def conv(**changes):
    named = {"result": empty(1, 1, 4, 4, 8), "input": empty(1, 1, 4, 4, 3)}
    named |= {"weights": empty(1, 1, 1, 3, 8), "bias": empty(1, 1, 1, 1, 8)}
    return changed("conv", named | {"window": WindowAxes(), "epilogue": Epilogue()}, changes)


def reduce(dtype="f4", **changes):
    named = {"result": empty(2, 1, 3, dtype=dtype), "input": empty(2, 5, 3, dtype=dtype)}
    return changed("reduce", named | {"fold": "sum"}, changes)


def add(**changes):
    named = {name: empty(4) for name in ("result", "input", "input_1")}
    named |= {"arithmetic": np.dtype("f4"), "instructions": [("add", 0, 1)]}
    return changed("elementwise", named, changes)


def nms(**changes):
    named = {"result": empty(2, 3, dtype="i8"), "input": empty(1, 5, 4), "scores": empty(1, 1, 5)}
    named |= {"iou_threshold": empty(), "score_threshold": empty(), "count": empty(dtype="i8")}
    return changed("nms", named | {"capacity": 2, "is_centred": False}, changes)


def load(step):
    buffers = [view.buffer for view in step.views.values()]
    places = {buffer: (number, 0) for number, buffer in enumerate(buffers)}
    encoded = packed(*program_words([step], places, [*(buffer.size for buffer in buffers), 0]))
    return NativeProgram(lite.KernelContext(), encoded, [], Weights())


@pytest.mark.parametrize("make", [conv, reduce, add, nms])
def test_a_step_that_keeps_its_contract_loads(make):
    assert has_kernel(make()) and len(load(make()).kernels) == 1


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (conv(bias=None), "view 'bias' is missing"),
        (conv(bias=empty(1, 1, 1, 1, 8, dtype="i4")), "view 'bias' cannot be int32"),
        (conv(bias=empty(1, 1, 1, 1, 8, dtype="V4")), "view 'bias' cannot be opaque"),
        (conv(bias=empty(8)), "view 'bias' has 1 axes, not 5"),
        (conv(bias=empty(1, 1, 1, 1, 7)), "view 'bias' has length 7 on axis 4, not 8"),
        (conv(bias=empty(1, 1, 1, 2, 8)), "view 'bias' has length 2 on axis 3, not 1"),
        (conv(bias=empty(1, 1, 1, 1, 16)[..., ::2]), "view 'bias' has stride 8 on axis 4"),
        (conv(input=empty(1, 1, 0, 4, 3)), "view 'input' has length 0 on axis 2"),
        (conv(weights=empty(1, 1, 9, 3, 8)), "view 'weights' has length 9 on axis 2, not 1"),
        (conv(residual=empty(1, 1, 4, 4, 8)), "view 'residual' is given, but .* is 'none'"),
        (conv(epilogue=Epilogue(residual="after")), "view 'residual' is missing, but .* 'after'"),
        (
            conv(window=WindowAxes(height=WindowAxis(stride=0))),
            "parameter 'window.height.stride' is 0, not from 1 to",
        ),
        (reduce("i1"), "parameter 'fold' has 'sum', which does not take int8"),
        (reduce(input=empty(2, 5, 3, dtype="i4")), "view 'input' is int32 .* 'result' is float32"),
        (add(input_1=empty(5)), "view 'input_1' has length 5 on axis 0, not 4"),
        (add(input_3=empty(4)), "view 'input_2' is missing"),
        (add(arithmetic=np.dtype("f2")), "parameter 'arithmetic' cannot be the dtype 10"),
        (add(instructions=[("fmod", 0, 1)]), "has 'fmod', which does not take float32"),
        (add(instructions=[("add", 0, 2)]), "'instructions' reads value 2 where there are 2"),
        (nms(count=None), "view 'count' is missing"),
        (nms(capacity=6), "parameter 'capacity' is 6, for 5 boxes"),
    ],
    ids=lambda value: value.kind if isinstance(value, Step) else value,
)
def test_an_error_names_the_view_or_parameter_and_its_value(step, message):
    with pytest.raises(lite.LiteError, match=rf"step 0 \({step.kind}\): .*{message}"):
        load(step)


def test_dtypes_and_codes_outside_the_contract_are_left_to_the_host():
    steps = reduce("i1"), reduce("f2"), reduce("c8"), reduce(">f4"), reduce(fold="median")
    assert not any(map(has_kernel, steps))
    assert has_kernel(reduce("i1", fold="max"))


@pytest.mark.parametrize("kind", CONTRACTS)
def test_a_twin_takes_the_names_of_its_row(kind):
    contract = CONTRACTS[kind]
    names = [*contract.views, *(rule.name for rule in contract.params)]
    inspect.signature(twin(kind)).bind(**dict.fromkeys(names))


@pytest.mark.parametrize(
    ("count_place", "message"),
    [
        ((0, 0), "view 'count' writes an input, number 0"),
        ((1, 8), "view 'result' overlaps view 'count'"),
        ((2, 0), "view 'count' overlaps view 'input'"),
    ],
)
def test_every_written_view_is_screened(count_place, message):
    step = nms()
    places = {view.buffer: (2, 0) for view in step.sources}
    places |= {step.result.buffer: (1, 0), step.views["count"].buffer: count_place}
    x, y = (Tensor.empty([6], "i8") for _ in "xy")
    with pytest.raises(lite.LiteError, match=message):
        ExportedModel(file_of([step], x, y, places, 128))


def lstm(outputs, is_constant=False):
    rng = np.random.default_rng(0)
    x, w, r = (rng.standard_normal(shape, "f4") for shape in [(5, 2, 3), (1, 16, 3), (1, 16, 4)])
    nodes = [node("LSTM", "x w r", "y h c", hidden_size=4), node("Concat", "c h", "both", axis=0)]
    feeds = {} if is_constant else {"x": x}
    constants = {"w": w, "r": r} | ({"x": x} if is_constant else {})
    return model(nodes, feeds, outputs, constants), feeds


@pytest.mark.parametrize("is_constant", [False, True])
@pytest.mark.parametrize("outputs", ["y", "c", "h y", "both", "both c y"])
def test_any_of_the_views_that_a_step_writes_may_be_used(outputs, is_constant, tmp_path):
    proto, feeds = lstm(outputs, is_constant)
    loaded(proto).save(tmp_path / "m.lite")
    expected = dict(
        zip(outputs.split(), oracle(proto.SerializeToString()).run(None, feeds), strict=True)
    )
    for net in (loaded(proto), lite.load(tmp_path / "m.lite")):
        for name, actual in net.run(feeds).items():
            np.testing.assert_allclose(actual, expected[name], 1e-5, 1e-6)


def test_last_states_are_written_where_they_are_wanted():
    plan = planned(loaded(lstm("both y")[0]), {})
    assert "copy" not in [step.kind for step in plan.steps]


def test_a_trace_holds_every_written_view():
    proto, feeds = lstm("both")
    (part,) = planned_parts(loaded(proto), {})
    *_, trace = ExportedModel(write([VariantPlan.of_part(traced(part))])).run(feeds).values()
    results = list(replay(part.plan, [feeds["x"]], trace))
    assert [result.step.kind for result in results].count("recurrence") == 3
    for step, (position,), expected, actual in results:
        assert traced(part).plan.steps[position].views == step.views
        np.testing.assert_allclose(actual, expected, 1e-5, 1e-6)
