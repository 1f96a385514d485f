"""Quantising weights alone, and embeddings."""

import numpy as np
import onnx
import pytest
from onnx_models import graph, model, node, run, run_oracle, saved

import lite

FEEDS = {"ids": np.array([3, 99, 0, 41])}


def weights(*shape, dtype=np.float32):
    return (np.random.default_rng(shape).standard_normal(shape) / shape[-1] ** 0.5).astype(dtype)


def tied_model(dtype=np.float32):
    nodes = [
        node("Gather", "table ids", "rows", name="embed"),
        node("MatMul", "rows up", "wide", name="widen"),
        node("Gemm", "wide down bias", "narrow", transB=1),
        node("Transpose", "table", "tied"),
        node("MatMul", "narrow tied"),
    ]
    shapes = {"table": (100, 64), "up": (64, 70), "down": (64, 70), "bias": (64,)}
    constants = {name: weights(*shape, dtype=dtype) for name, shape in shapes.items()}
    return model(nodes, FEEDS, {"y": (dtype, (4, 100))}, constants)


def error_of(actual, expected):
    return np.linalg.norm(np.float64(actual) - expected) / np.linalg.norm(np.float64(expected))


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize(("kind", "most_error"), [("int4", 0.2), ("int8", 0.02)])
def test_weights_need_no_samples(tmp_path, kind, most_error, dtype):
    source, output = tied_model(dtype), tmp_path / "q.onnx"
    report = lite.quantize_weights(saved(source, tmp_path / "m.onnx"), output, kind)
    result, [expected] = onnx.load(output), run(source, FEEDS)
    for [y] in (run(result, FEEDS), run_oracle(result, FEEDS)):
        assert y.dtype == dtype and error_of(y, expected) < most_error
    assert len(report.weight_errors) == 4 and max(report.weight_errors.values()) < most_error / 2
    assert report.quantized_bytes == output.stat().st_size
    shapes = [tuple(x.dims) for x in result.graph.initializer if x.data_type == x.UINT8]
    assert [shape[:2] for shape in shapes] == [(100, 2), (70, 2), (64, 3)]


def test_an_embedding_may_be_the_transpose_of_the_output_layer(tmp_path):
    nodes = [
        node("Transpose", "tied", "table"),
        node("Gather", "table ids", "rows"),
        node("MatMul", "rows tied"),
    ]
    source, output = model(nodes, FEEDS, "y", {"tied": weights(64, 500)}), tmp_path / "q.onnx"
    report = lite.quantize_weights(saved(source, tmp_path / "m.onnx"), output, "int8")
    assert report.quantized_bytes < 0.3 * report.float_bytes
    assert error_of(*run_oracle(onnx.load(output), FEEDS), *run(source, FEEDS)) < 0.02


def test_the_search_beats_scaling_by_the_peak(tmp_path):
    report = lite.quantize_weights(saved(tied_model(), tmp_path / "m.onnx"), tmp_path / "q.onnx")
    blocks = weights(100, 64).reshape(-1, 32)
    scales = np.take_along_axis(blocks, np.abs(blocks).argmax(1)[:, None], 1) / -8
    plain = np.rint(blocks / scales).clip(-8, 7) * scales
    assert report.weight_errors["embed"] < 0.97 * error_of(plain, blocks)


def test_layers_in_branches(tmp_path):
    branches = {
        f"{name}_branch": graph([node("MatMul", "x w", name)], outputs={name: (1, 8)})
        for name in ("then", "else")
    }
    feeds = {"x": weights(1, 32), "c": np.array(True)}
    source = model([node("If", "c", **branches)], feeds, constants={"w": weights(32, 8)})
    lite.quantize_weights(saved(source, tmp_path / "m.onnx"), tmp_path / "q.onnx", "int8")
    result = onnx.load(tmp_path / "q.onnx")
    assert "w" not in [x.name for x in result.graph.initializer]
    for [y] in (run(result, feeds), run_oracle(result, feeds)):
        assert error_of(y, *run(source, feeds)) < 0.02


def test_the_command(cli, tmp_path):
    path, output = saved(tied_model(), tmp_path / "m.onnx"), tmp_path / "q.onnx"
    command = "quantize", path, f"--output={output}"
    ran = cli(*command, "--weights=int4", "--block_size=16", "--keep_float=widen", "--json")
    assert sorted(ran.json()["weight_errors"]) == ["embed", "narrow", "y"]
    assert "wrote" in cli(*command, "--weights=int8").out
    for flags, cause in {
        "--weights=int3": "int4|int8",
        "--weights=int4 --block_size=24": "block_size must be one of",
        "--weights=int4 --keep_float=nobody": "nobody",
        f"--weights=int4 --samples={tmp_path}": "--samples has no effect",
        f"--block_size=16 --samples={tmp_path}": "--block_size has no effect",
    }.items():
        ran = cli(*command, *flags.split())
        assert ran.status == 2 and cause in ran.err
    with pytest.raises(lite.LiteError, match="already quantised"):
        lite.quantize_weights(output, tmp_path / "again.onnx")


def test_samples_cover_embeddings_too(tmp_path):
    source, output = tied_model(), tmp_path / "q.onnx"
    samples = [{"ids": ids} for ids in np.arange(100).reshape(-1, 4)]
    lite.quantize(saved(source, tmp_path / "m.onnx"), samples, output)
    result = onnx.load(output)
    assert max(np.prod(x.dims) for x in result.graph.initializer if x.data_type == x.FLOAT) <= 100
    for [y] in (run(result, FEEDS), run_oracle(result, FEEDS)):
        assert error_of(y, *run(source, FEEDS)) < 0.05
