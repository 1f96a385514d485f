"""TFLite files: their ports, signatures, weights and state, and those that are damaged."""

import contextlib
import io
import pickle
import time
import zipfile

import numpy as np
import pytest
from shared_data import assert_close, shared
from tflite_cases import F32, FAMILIES, I8, I32, U8, Draw, cases, post_process
from tflite_models import (
    Oracle,
    Subgraph,
    T,
    fed,
    filled,
    fixed,
    model_of,
    op,
    packed,
    run_lite,
    schema,
    written,
)

import lite

X = Draw().floats(2, 8)


def dense_layer(weights, *before, x=None):
    layer = op("FULLY_CONNECTED", [x or fed(X), weights, None], T(F32, (2, 4)), "FullyConnected")
    return Subgraph([*before, layer])


def test_ports_are_the_files():
    a, b = fed(X.astype(U8), 0.5, 3, name="z:0"), fed(X, name="a")
    b.fields = {"shape_signature": [-1, 8]}
    low, wide = T(I8, (2, 8), 0.25, -7, name="low"), T(F32, (2, 8), name="")
    ops = [op("DEQUANTIZE", [a], wide), op("QUANTIZE", [b], low)]
    model = lite.load(written(Subgraph(ops, [a, b], [low, wide, b, low])))
    for each in model, pickle.loads(pickle.dumps(model)):
        assert each.inputs == [("z:0", (2, 8), U8), ("a", (None, 8), F32)]
        assert [port.name for port in each.outputs] == ["low", "tensor", "a", "low#2"]
        grids = [(port.scale, port.zero_point) for port in each.inputs + each.outputs[:1]]
        assert grids == [(0.5, 3), (None, None), (0.25, -7)]
    results = model.run({"z:0": np.full((2, 8), 5, U8), "a": np.ones((3, 8), F32)})
    assert [x.tolist() for x in results.values()] == [
        [[value] * 8] * rows for value, rows in [(-3, 3), (1, 2), (1, 3), (-3, 3)]
    ]


def test_open_axes_reach_shape_arithmetic():
    x = fed(X[None], fields={"shape_signature": [-1, -1, 8]})
    shape, time_, lengths = T(I32, (3,)), T(I32), T(I32, (3,))
    ops = [
        op("SHAPE", [x], shape, "Shape", out_type=2),
        op("STRIDED_SLICE", [shape, [1], [2], [1]], time_, "StridedSlice", shrink_axis_mask=1),
        op("PACK", [-1, 2, time_], lengths, "Pack", values_count=3),
        op("RESHAPE", [x, lengths], T(F32, (4, 2, 2), fields={"shape_signature": [-1, 2, -1]})),
    ]
    model = lite.load(written(Subgraph(ops)))
    for batch, times in (1, 2), (3, 5), (2, 1):
        array = Draw().floats(batch, times, 8)
        assert np.array_equal(run_lite(model, [array])[0], array.reshape(-1, 2, times))


def test_signatures():
    ops = [op(name, [fed(X, name=f"{name}_x:0")], T(F32, X.shape)) for name in ("NEG", "ABS")]
    model = model_of(*ops, op("SKIP_GRAM", [fed(X)], T()))
    model.signatureDefs = [
        filled(
            schema.SignatureDefT(),
            signature_key=key,
            subgraph_index=index,
            inputs=[filled(schema.TensorMapT(), name="x", tensor_index=0)],
            outputs=[filled(schema.TensorMapT(), name=result, tensor_index=1)],
        )
        for index, (key, result) in enumerate([("negate", "y"), ("measure", "x")])
    ]
    data = packed(model)
    first = lite.load(data)
    assert first.inputs[0].name == "NEG_x:0"
    assert np.array_equal(first.run({"x": X}, ["y"])["y"], -X)
    assert np.array_equal(lite.load(data, signature="negate").run({"x": X})["y"], -X)
    assert np.array_equal(lite.load(data, signature="measure").run({"ABS_x:0": X})["t1"], abs(X))
    with pytest.raises(lite.LiteError, match="no signature 'other'; it has 'negate', 'measure'"):
        lite.load(data, signature="other")
    with pytest.raises(lite.LiteError, match="only a TFLite model has signatures"):
        lite.load(shared("models/espcn_x3.onnx"), signature="negate")


def test_everything_unsupported_is_named_at_once():
    text = T("STRING", feed=X)
    branch = op("IF", [fed(True)], T(), "If", then_subgraph_index=1, else_subgraph_index=1)
    ops = [op("FlexErf", [fed(X)], T()), op("GATHER", [text, 0], T("STRING")), branch]
    listed = "FlexErf, GATHER on STRING, LSH_PROJECTION$"
    with pytest.raises(lite.LiteError, match=f"unsupported operators: {listed}"):
        lite.load(written(Subgraph(ops), op("LSH_PROJECTION", [], T())))


def test_buffers_behind_the_flatbuffer_and_a_zip_at_the_end(tmp_path):
    weights = Draw().floats(4, 8)
    model = model_of(dense_layer(fixed(weights)))
    filled(model.buffers[1], data=None, offset=4097, size=weights.nbytes)
    model.buffers.append(filled(schema.BufferT(), data=list(b"1.5.0\0\0\0")))
    model.metadata = [filled(schema.MetadataT(), name="min_runtime_version", buffer=2)]
    data = packed(model).ljust(4097, b"\0") + weights.tobytes()
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as labels:
        labels.writestr("labels.txt", "cat\ndog\n")
    (tmp_path / "any.name").write_bytes(data + archive.getvalue())
    loaded = lite.load(tmp_path / "any.name")
    assert_close(run_lite(loaded, [X])[0], X @ weights.T, 1e-6)
    assert loaded.metadata == {"min_runtime_version": "1.5.0"}
    with pytest.raises(lite.LiteError, match="cut short"):
        lite.load(data[:-1])


def sparse(matrix, block):
    """In blocks of one row, as the converter writes it."""
    blocks = matrix.reshape(len(matrix), -1, block)
    is_kept = blocks.any(2)
    rows = filled(schema.DimensionMetadataT(), dense_size=len(matrix))
    columns = filled(schema.DimensionMetadataT(), format=1, array_segments_type=1)
    columns.arraySegments = filled(schema.Int32VectorT(), values=[0, *is_kept.sum(1).cumsum()])
    columns.arrayIndicesType, indices = 3, np.nonzero(is_kept)[1].tolist()
    columns.arrayIndices = filled(schema.Uint8VectorT(), values=indices)
    inner = [filled(schema.DimensionMetadataT(), dense_size=block)] * (block > 1)
    levels = {"dim_metadata": [rows, columns, *inner], "block_map": [1] * len(inner)}
    order = list(range(2 + len(inner)))
    sparsity = filled(schema.SparsityParametersT(), traversal_order=order, **levels)
    return T(matrix.dtype, matrix.shape, value=blocks[is_kept], fields={"sparsity": sparsity})


def weight_forms():
    """Each is a layer, and the weights that it stands for."""
    d = Draw()
    weights = d.floats(4, 8) * np.repeat(d.floats(4, 2) > 0, 4, 1)
    halves, wide, narrow = weights.astype("f2"), T(F32, (4, 8)), T("FLOAT16", (4, 8))
    yield dense_layer(wide, op("DEQUANTIZE", [fixed(halves)], wide)), halves
    for block in 1, 4:
        yield dense_layer(sparse(weights, block)), weights
        ops = op("DENSIFY", [sparse(halves, block)], narrow), op("DEQUANTIZE", [narrow], wide)
        yield dense_layer(wide, *ops), halves
    levels, scales = d.ints(-8, 8, 4, 8, dtype=I8), np.float32([0.1, 0.2, 0.3, 0.4])
    nibbles = (levels[:, ::2] & 15 | levels[:, 1::2] << 4).astype(I8)
    for stored in fixed(levels, scales), T("INT4", (4, 8), scales, value=nibbles):
        yield dense_layer(wide, op("DEQUANTIZE", [stored], wide)), levels * scales[:, None]


def test_forms_of_weights():
    for layer, weights in weight_forms():
        expected = X @ weights.astype(F32).T
        assert_close(run_lite(lite.load(written(layer)), [X])[0], expected, 1e-6)


def test_weights_in_blocks():
    d = Draw()
    levels, scales = d.ints(-8, 8, 4, 64, dtype=I8), fixed(abs(d.floats(4, 2)).astype("f2"))
    weights = T("INT4", (4, 64), value=(levels[:, ::2] & 15 | levels[:, 1::2] << 4).astype(I8))
    layer = dense_layer(weights, x=fed(x := d.floats(2, 64)))
    layer.tensors.append(scales)
    blocks = {"scales": layer.tensors.index(scales), "zero_points": -1, "block_size": 32}
    details = {"details_type": 2, "details": filled(schema.BlockwiseQuantizationT(), **blocks)}
    weights.fields["quantization"] = filled(schema.QuantizationParametersT(), **details)
    [actual] = run_lite(lite.load(written(layer)), [x])
    assert_close(actual, x @ (levels * np.repeat(scales.value.astype(F32), 32, 1)).T, 1e-5)
    assert_close(actual, Oracle(written(layer), "xnnpack").run([x])[0], 0.02)  # it rounds x


def accumulator(dtype=F32):
    """Adds its input to a resource that starts at 5."""

    def handle():
        return op("VAR_HANDLE", [], T("RESOURCE"), "VarHandle", shared_name="total", container="")

    old, new, inner, outer = T(dtype, X.shape), T(dtype, X.shape), handle(), handle()
    start = op("ASSIGN_VARIABLE", [*inner.outputs, np.full_like(X, 5, dtype)], [])
    ops = [op("CALL_ONCE", [], [], "CallOnce", init_subgraph_index=1), outer]
    ops += [
        op("READ_VARIABLE", outer.outputs, old),
        op("ADD", [old, fed((X * 9).astype(dtype))], new, "Add"),
    ]
    ops.append(op("ASSIGN_VARIABLE", [*outer.outputs, new], []))
    return [Subgraph(ops, outputs=[new]), Subgraph([inner, start])]


def stateful_models():
    yield accumulator(I32)
    yield accumulator()
    yield from list(cases("recurrences"))[::2]


def test_each_run_starts_afresh():
    for subgraphs in stateful_models():
        data, arrays = written(*subgraphs), [x.feed for x in subgraphs[0].inputs]
        model, expected = lite.load(data), Oracle(data).run(arrays)[0]
        assert len(model.inputs) == len(arrays)
        for _ in range(2):
            assert_close(run_lite(model, arrays)[0], expected, 1e-5)


def test_a_stream_carries_the_variables(tmp_path):
    for number, subgraphs in enumerate(stateful_models()):
        data, arrays = written(*subgraphs), [x.feed for x in subgraphs[0].inputs]
        model, oracle = lite.load(data), Oracle(data)
        expected = [oracle.run(arrays)[0] for _ in range(3)]
        assert not np.allclose(expected[0], expected[1])
        feeds, models = {model.inputs[0].name: arrays[0]}, [model]
        if number % 4 == 0:
            model.save(tmp_path / "m.lite", carry={})
            models.append(lite.load(tmp_path / "m.lite"))
        for stream in (each.stream() for each in models):
            for wanted in [*expected, None, expected[0]]:
                if wanted is None:
                    stream.reset()
                else:
                    assert_close(stream.run(feeds)[model.outputs[0].name], wanted, 1e-4)


def test_subgraphs_that_never_end_are_refused():
    def calling(index, times):
        x, options = fed(X), {"name": "again", "decomposition_subgraph_index": index}
        calls = [op("STABLEHLO_COMPOSITE", [x], T(), "StableHLOComposite", **options)]
        return Subgraph(calls * times)

    with pytest.raises(lite.LiteError, match="nest only"):
        lite.load(written(calling(0, 1)))
    with pytest.raises(lite.LiteError, match="too often"):
        lite.load(written(*(calling(i + 1, 9) for i in range(12)), op("NEG", [fed(X)], T())))


@pytest.mark.parametrize("name", ["m.tflite", "m.h5", "m.task", "m"])
@pytest.mark.parametrize("data", [b"", b"PK\3\4" + bytes(40), b"\x89HDF\r\n\x1a\n", b"TFL3"])
def test_other_kinds_of_file_are_told_what_lite_reads(name, data, tmp_path):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(lite.LiteError, match="lite reads ONNX.*TFLite.*SameDiff"):
        lite.load(tmp_path / name)


def test_cut_files_are_refused_quickly():
    data = shared("tflite/kws_hybrid.tflite").read_bytes()
    started = time.process_time()
    for length in range(8, len(data) - 16, 997):
        with pytest.raises(lite.LiteError):
            lite.load(data[:length])
    assert time.process_time() - started < 10


def damaged(data, rng):
    copy = np.frombuffer(data, np.uint8).copy()
    for place in rng.choice(np.flatnonzero(copy), rng.integers(1, 4)) + rng.choice([0, 0, 1, 3]):
        place %= copy.size
        copy[place] = rng.choice([0, 255, rng.integers(256), copy[place] ^ 1, rng.integers(30)])
    return copy.tobytes()


def survivors_of_damage(seed, rounds):
    """Any error but a LiteError escapes."""
    rng, survivors = np.random.default_rng(seed), 0
    settings = {"max_detections": 4, "max_classes_per_detection": 1, "nms_score_threshold": 0.1}
    models = [case for name in FAMILIES for case in cases(name)]
    models += [accumulator(), [Subgraph([post_process(Draw(), U8, **settings)])]] * 10
    models += [[layer] for layer, _ in weight_forms()] * 3
    for _ in range(rounds):
        subgraphs = models[rng.integers(len(models))]
        with contextlib.suppress(lite.LiteError):
            model = lite.load(damaged(written(*subgraphs), rng), max_iterations=20)
            feeds = zip(model.inputs, subgraphs[0].inputs, strict=False)
            model.run({port.name: x.feed for port, x in feeds})
            survivors += 1
    return survivors


def test_damaged_files_run_or_are_refused():
    assert 0 < survivors_of_damage(seed=0, rounds=600) < 600
