"""TFLite's operators, one at a time, against LiteRT."""

import numpy as np
import pytest
from shared_data import assert_close
from tflite_cases import F32, FAMILIES, I8, I32, U8, Draw, cases, post_process
from tflite_models import Oracle, Subgraph, T, op, run_lite, written

import lite
from lite.formats.tflite.table import entries
from lite.model import traced_run

_ON_INTEGERS = {
    *("CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV", "FULLY_CONNECTED", "BATCH_MATMUL", "MEAN"),
    *("AVERAGE_POOL_2D", "MAX_POOL_2D", "ADD", "SUB", "MUL", "CONCATENATION", "LOGISTIC"),
    *("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"),
}
_RANDOM = ["RANDOM_UNIFORM", "RANDOM_STANDARD_NORMAL", "MULTINOMIAL"]
_KERNELS = {"mediapipe": "xnnpack", "images": "builtin", "resizes": "xnnpack"}
"""The reference kernels lack the first, have a short window in LRN, and resize int8 coarsely."""


def assert_agrees(actual, expected, is_quantized=False):
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    if expected.dtype.kind == "f" and expected.size:
        assert_close(actual, expected, 1e-5)
    else:
        assert abs(actual.astype(float) - expected).max(initial=0) <= is_quantized


def step_kinds(model, arrays):
    feeds = {port.name: x for port, x in zip(model.inputs, arrays, strict=True)}
    return {step.kind for part in traced_run(model, feeds)[1].parts for step in part.plan.steps}


def check(subgraphs, kernels):
    main = subgraphs[0]
    arrays = [x.feed for x in main.inputs]
    if not main.outputs[0].shape:  # converters declare it, and XNNPACK needs it
        for output, array in zip(
            main.outputs, Oracle(written(*subgraphs)).run(arrays), strict=True
        ):
            output.shape = array.shape
    data = written(*subgraphs)
    model, expected = lite.load(data), Oracle(data, kernels).run(arrays)
    for actual, wanted, output in zip(run_lite(model, arrays), expected, main.outputs, strict=True):
        assert_agrees(actual, wanted, output.scale is not None)
    if main.ops[-1].name in _ON_INTEGERS and main.outputs[0].dtype in (I8, U8):
        assert not step_kinds(model, arrays) & {"quantize", "dequantize", "cast"}


@pytest.mark.parametrize("family", FAMILIES)
def test_operators_agree_with_litert(family):
    for number, subgraphs in enumerate(cases(family)):
        last = subgraphs[0].ops[-1]
        try:
            check(subgraphs, _KERNELS.get(family, "reference"))
        except Exception as error:
            shapes = [x and (str(x.dtype), x.shape) for x in last.inputs]
            raise AssertionError(f"case {number}: {last.name} {last.fields} {shapes}") from error


def test_every_operator_has_a_case():
    tested = {op.name for name in FAMILIES for main, *_ in cases(name) for op in main.ops}
    assert entries().keys() - tested == {*_RANDOM, "DENSIFY", "TFLite_Detection_PostProcess"}
    assert len(entries()) > 130


@pytest.mark.parametrize("axis", [-1, 1])
@pytest.mark.parametrize("converter", ["keras", "pytorch"])
def test_a_layer_norm_is_one_step(converter, axis):
    d, ops = Draw(), []
    x = d.x(F32, 2, 6, 6)

    def add(name, *inputs):
        options = {"keep_dims": True} if name == "MEAN" else {}
        table = "Reducer" if options else name.title() if len(name) == 3 else None
        ops.append(op(name, inputs, T(F32, (2, 6, 1) if options else x.shape), table, **options))
        return ops[-1].outputs[0]

    mean = add("MEAN", x, [axis])
    centred = add("SUB", x, mean)
    squares = (
        add("SQUARED_DIFFERENCE", x, mean) if converter == "keras" else add("MUL", centred, centred)
    )
    factor = add("RSQRT", add("ADD", add("MEAN", squares, [axis]), 0.1))
    if converter == "keras":
        s = add("MUL", factor, d.floats(6))
        add("ADD", add("MUL", x, s), add("SUB", d.floats(6), add("MUL", mean, s)))
    else:
        add("MUL", centred, factor)
    check([Subgraph(ops)], "reference")
    kinds = step_kinds(lite.load(written(Subgraph(ops))), [x.feed])
    assert (kinds == {"layer_norm"}) == (axis == -1)


def test_functions_of_one_integer_tensor_are_one_table():
    d = Draw()
    x, gate = d.x(I8, 300), T(I8, (300,), 1 / 256, -128)
    swish = Subgraph([op("LOGISTIC", [x], gate), op("MUL", [x, gate], d.y(I8), "Mul")])
    check([swish], "reference")
    assert step_kinds(lite.load(written(swish)), [x.feed]) == {"lookup"}


@pytest.mark.parametrize("dtype", [F32, U8])
@pytest.mark.parametrize("is_regular", [False, True])
@pytest.mark.parametrize(("most", "each", "least"), [(8, 1, 0.1), (60, 1, 0.75), (6, 2, 0.5)])
def test_detection_post_process(dtype, is_regular, most, each, least):
    settings = {"max_detections": most, "max_classes_per_detection": each}
    settings |= {"use_regular_nms": is_regular, "detections_per_class": 5}
    main = Subgraph([post_process(Draw(), dtype, nms_score_threshold=least, **settings)])
    data, arrays = written(main), [x.feed for x in main.inputs]
    model, (*expected, count) = lite.load(data), Oracle(data).run(arrays)
    *actual, used = run_lite(model, arrays)
    assert used == count > 0
    rows = int(count[0]) * (1 if is_regular else each)  # LiteRT leaves the others unwritten
    for ours, theirs, port in zip(actual, expected, model.outputs, strict=False):
        assert ours.shape == theirs.shape == port.shape
        assert_agrees(ours[:, :rows], theirs[:, :rows])
        assert not ours[:, rows:].any()


def test_nearest_places_are_rounded_as_in_float32():
    """41 times the float32 nearest to 1/41 is just short of 1."""
    resize = op(
        "RESIZE_NEAREST_NEIGHBOR",
        [Draw().x(F32, 1, 2, 3, 1), [82, 141]],
        T(),
        "ResizeNearestNeighbor",
    )
    check([Subgraph([resize])], "reference")


def test_random_operators():
    ops = [op(name, [[40, 50]], T(), "Random") for name in _RANDOM[:2]]
    ops.append(op("MULTINOMIAL", [np.log(np.float32([[0.2, 0.8]])), 2000], T(I32), "Random"))
    model = lite.load(written(Subgraph(ops, outputs=[x.outputs[0] for x in ops])), seed=0)
    uniform, normal, chosen = run_lite(model, [])
    assert (uniform.shape, normal.shape, chosen.shape) == ((40, 50), (40, 50), (1, 2000))
    moments = [uniform.mean(), uniform.max(), normal.mean(), normal.std(), chosen.mean()]
    assert np.allclose(moments, [0.5, 1, 0, 1, 0.8], atol=0.06)
    assert not np.array_equal(run_lite(model, [])[0], uniform)
