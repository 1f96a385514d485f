"""Published text and speech models beside ONNX Runtime. Exits 1 on a miss.

It downloads them from Hugging Face, and needs the package huggingface_hub.
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
from harness import describe_machine, race, verdict
from huggingface_hub import hf_hub_download
from model_cases import TOLERANCE, worst_error
from model_peers import Arrays, lite_runner, onnxruntime_peer
from onnx import numpy_helper
from onnxruntime.transformers.optimizer import optimize_model

import lite
from lite.bench.model_plan import HOST, plan_of

RNG = np.random.default_rng(0)


class Case(NamedTuple):
    name: str
    path: Path
    feeds: Arrays
    is_quantized: bool = False


def downloaded(repository: str, name: str) -> Path:
    return Path(hf_hub_download(repository, f"onnx/{name}.onnx"))


def noise(*shape: int) -> np.ndarray:
    return RNG.standard_normal(shape, np.float32)


def cases(folder: Path) -> Iterator[Case]:
    source, path = downloaded("Xenova/all-MiniLM-L6-v2", "model"), folder / "minilm.onnx"
    optimize_model(str(source), "bert", num_heads=12, hidden_size=384).save_model_to_file(str(path))
    ids = RNG.integers(1000, 20000, (1, 128))
    feeds = {"input_ids": ids, "attention_mask": ids // ids, "token_type_ids": ids * 0}
    yield Case("MiniLM, optimised", path, feeds)

    path = downloaded("Xenova/whisper-tiny", "encoder_model")
    yield Case("Whisper's encoder", path, {"input_features": noise(1, 80, 3000)})

    feeds = {
        f"past_key_values.{layer}.{side}.{part}": noise(1, 6, length, 64)
        for layer in range(4)
        for side, length in (("decoder", 20), ("encoder", 1500))
        for part in ("key", "value")
    }
    feeds |= {"input_ids": np.array([[50]]), "use_cache_branch": np.array([True])}
    feeds["encoder_hidden_states"] = noise(1, 1500, 384)
    yield Case(
        "Whisper's decoder", downloaded("Xenova/whisper-tiny", "decoder_model_merged"), feeds
    )

    # At this speed each phoneme takes one frame, so both runtimes make as much sound.
    path = downloaded("onnx-community/Kokoro-82M-v1.0-ONNX", "model_quantized")
    ids = np.array([[0, *RNG.integers(40, 160, 46), 0]])
    feeds = {"input_ids": ids, "style": noise(1, 256) / 10, "speed": np.float32([100])}
    yield Case("Kokoro in int8", path, feeds, is_quantized=True)


def error_of_outputs(case: Case) -> float:
    expected = onnxruntime_peer(case.path, case.feeds, 1, as_oracle=True)()
    filled = {name: x for name, x in expected.items() if x.size}
    return worst_error(lite.load(case.path).run(case.feeds), filled)


def error_of_layers(case: Case, folder: Path) -> float:
    """One level that rounds the other way soon changes all that follows. So each stretch between
    two roundings starts from ONNX Runtime's levels. Its LSTMs round within, and its sine source and
    the phases of its spectrum magnify the last bit, so their results are given too."""
    model = onnx.load(case.path)
    graph, path = model.graph, folder / "layers.onnx"
    for tensor in (x for x in graph.initializer if x.data_type == x.INT8):
        # Without VNNI, ONNX Runtime saturates on signed weights.
        unsigned = numpy_helper.to_array(tensor).view(np.uint8) ^ np.uint8(128)
        tensor.CopyFrom(numpy_helper.from_array(unsigned, tensor.name))
    roundings = [node for node in graph.node if node.op_type.startswith("DynamicQuantize")]
    cuts = roundings + [x for x in graph.node if "m_source" in x.name or x.op_type == "STFT"]
    given = [name for node in cuts for name in node.output if name]
    compared = [node.input[0] for node in roundings]
    compared = [
        name for name in dict.fromkeys([*compared, graph.output[0].name]) if name not in given
    ]
    graph.ClearField("value_info")
    graph.ClearField("output")
    graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, compared + given))
    onnx.save(model, path)
    expected = onnxruntime_peer(path, case.feeds, 1, as_oracle=True)()
    for node in cuts:
        graph.node.remove(node)
    graph.input.extend(map(onnx.helper.make_empty_tensor_value_info, given))
    feeds = case.feeds | {name: expected[name] for name in given}
    results = lite.load(model.SerializeToString()).run(feeds, compared)
    return worst_error(results, {name: expected[name] for name in compared})


def check(case: Case, folder: Path, thread_counts: list[int]) -> list[bool]:
    name, path, feeds, is_quantized = case
    error = error_of_layers(case, folder) if is_quantized else error_of_outputs(case)
    on_host = sum(step.kernel == HOST for step in plan_of(lite.load(path), feeds).steps)
    is_right = error < TOLERANCE and not on_host
    met = [verdict(f"{name} has an error of {error:.1g} and {on_host} host steps", is_right)]
    for threads in thread_counts:
        runs = {f: f(path, feeds, threads) for f in (lite_runner, onnxruntime_peer)}
        own, peer = race(runs, 30, seconds=2, threaded=threads > 1).values()
        times = f"{own * 1e3:.1f} against {peer * 1e3:.1f} ms, {peer / own:.2f}x"
        met.append(verdict(f"{name} on {threads} threads: {times}", peer >= 1.1 * own))
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--only", default="", help="a part of the names of the cases to run")
    given, met = parser.parse_args(), []
    print(describe_machine())
    with tempfile.TemporaryDirectory() as folder:
        for case in cases(Path(folder)):
            met += check(case, Path(folder), given.threads) if given.only in case.name else []
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
