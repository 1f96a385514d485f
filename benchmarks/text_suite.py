"""A language model beside onnxruntime-genai: speed, accuracy and memory. Exits 1 on a miss.

The folders are one model, as ONNX Runtime's model builder writes it with -p int4 and -p fp32.
"""

import argparse
import ctypes
import functools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnxruntime_genai as genai
from harness import aligned_empty, describe_machine, load_yardsticks, race, verdict
from model_peers import lite_runner, onnxruntime_peer

import lite
from lite.deploy.build import build
from lite.deploy.toolchains import TARGETS, find_toolchain
from lite.text.folder import read_config
from lite.text.vocabulary import Vocabulary

ROOT = Path(__file__).resolve().parent.parent
PROMPTS = [
    "The capital of France is",
    "def fibonacci(n):",
    "Once upon a time, in a village by the sea,",
    "Three reasons to learn a second language:\n1.",
    "Water boils at a lower temperature on a mountain because",
]
ANSWER, GREEDY_TOKENS, LONG_PROMPT = 32, 64, 512
PASTS = (32, 1000)


def genai_model(folder: Path, threads: int) -> genai.Model:
    config, options = genai.Config(str(folder)), {"intra_op_num_threads": threads}
    config.overlay(json.dumps({"model": {"decoder": {"session_options": options}}}))
    return genai.Model(config)


def genai_tokens(model: genai.Model, ids: list[int], count: int) -> Iterator[int]:
    settings = genai.GeneratorParams(model)
    settings.set_search_options(max_length=len(ids) + count + 1, do_sample=False)
    generator = genai.Generator(model, settings)
    generator.append_tokens(np.array(ids, np.int32))
    for _ in range(count):
        generator.generate_next_token()
        if generator.is_done():
            return
        yield int(generator.get_next_tokens()[0])


def endless_prompt(folder: Path, length: int) -> list[int]:
    """A count, which no model ends."""
    text = ", ".join(map(str, range(length)))
    return Vocabulary(folder).tokens(text, adds_special=True)[:length]


def laps(tokens: Iterator[int]) -> tuple[float, float]:
    """The seconds to the first token, and the median of the others'."""
    time.sleep(0.2)  # until the other runtime's threads stop spinning
    prompt, *answer = np.diff([time.perf_counter(), *(time.perf_counter() for _ in tokens)])
    return prompt, statistics.median(answer)


def read_bandwidth(size: int, threads: int) -> float:
    """In bytes a second, for so many that are read over and over."""
    data, read = aligned_empty([size], np.uint8), load_yardsticks().read_vectors
    read.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_size_t, ctypes.c_size_t
    ways = (1, 0), (1, 1024), (1, 4096), (4, 1024), (8, 512)
    reads = {x: functools.partial(read, data.ctypes.data, size, threads, *x) for x in ways}
    return size / min(race(reads, 7).values())


def cache_bytes(folder: Path, tokens: int) -> int:
    config = read_config(folder)
    return len(config.cache) * config.key_heads * config.head_size * 4 * tokens


def check_speed(folder: Path, threads: int, rounds: int) -> list[bool]:
    ours, theirs = (
        lite.Generator(folder, lite.KernelContext(threads=threads)),
        genai_model(folder, threads),
    )
    weights, met = sum(x.stat().st_size for x in folder.glob("*.onnx*")), []
    for length in (*PASTS, LONG_PROMPT):
        ids, times = endless_prompt(folder, length), []
        for _ in range(rounds):
            times.append([laps(ours.tokens(ids, ANSWER)), laps(genai_tokens(theirs, ids, ANSWER))])
        prompts, tokens = np.min(times, 0).T
        own, peer = length / prompts if length == LONG_PROMPT else 1 / tokens
        speeds = f"on {threads} threads: {own:.0f} against {peer:.0f} tokens/s, {own / peer:.2f}x"
        if length == LONG_PROMPT:
            met.append(verdict(f"a prompt of {length} {speeds}", own >= 1.2 * peer))
            continue
        size = weights + cache_bytes(folder, length + ANSWER // 2)
        bandwidth = read_bandwidth(size, threads)
        share = size * own / bandwidth
        reads = f"the file and the cache at {share:.0%} of {bandwidth / 1e9:.1f} GB/s"
        is_met = own >= 1.3 * peer or share >= 0.85
        met.append(verdict(f"decoding after {length} {speeds}; {reads}", is_met))
    return met


def check_accuracy(int4: Path, fp32: Path) -> list[bool]:
    prompts = [Vocabulary(fp32).tokens(text, adds_special=True) for text in PROMPTS]
    ours, theirs = lite.Generator(fp32), genai_model(fp32, 1)
    answers = [list(genai_tokens(theirs, ids, GREEDY_TOKENS)) for ids in prompts]
    same = [list(ours.tokens(x, GREEDY_TOKENS)) == y for x, y in zip(prompts, answers, strict=True)]
    del ours, theirs

    config, ids = read_config(fp32), np.array([[x for answer in answers for x in answer]])
    empty = np.zeros((1, config.key_heads, 0, config.head_size), np.float32)
    feeds = {"input_ids": ids, "attention_mask": np.ones_like(ids)}
    feeds |= dict.fromkeys(config.carry.values(), empty)
    exact = onnxruntime_peer(config.model_file, feeds, 1)()["logits"]
    own, peer = (
        np.std(runner(read_config(int4).model_file, feeds, 1)()["logits"] - exact)
        for runner in (lite_runner, onnxruntime_peer)
    )
    return [
        verdict(f"greedy fp32 tokens are ONNX Runtime's on {sum(same)} of {len(same)}", all(same)),
        verdict(f"int4 logits are {own:.4f} from fp32's, {own / peer:.3f}x", own <= 1.1 * peer),
    ]


def built_example(work: Path) -> Path:
    host = next(x for x in TARGETS.values() if os.uname().machine in x.machines)
    library = build(find_toolchain(host, "gnu"), ROOT / "arm_kernels")
    configure = ["-S", ROOT / "examples/decode", "-B", work, f"-Dlite_ROOT={library}"]
    for arguments in (configure, ["--build", work]):
        subprocess.run(["cmake", *arguments], check=True, stdout=subprocess.DEVNULL)
    return work / "decode"


def peak_bytes(command: list[object]) -> int:
    """Read while it runs, as getrusage would count this process too. Linux only."""
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE) as process:
        for _ in range(ANSWER):
            process.stdout.readline()
        status = Path(f"/proc/{process.pid}/status").read_text()
        process.kill()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024


def check_memory(folders: list[Path]) -> Iterator[bool]:
    with tempfile.TemporaryDirectory() as work:
        decode, path = built_example(Path(work)), Path(work, "model.lite")
        for folder in folders:
            lite.Generator(folder).save(path)
            size = path.stat().st_size
            for length in PASTS:
                peak = peak_bytes([decode, path, 1, 2 * ANSWER, *endless_prompt(folder, length)])
                ratio = (peak - cache_bytes(folder, length + ANSWER)) / size
                sizes = (
                    f"{peak / 1e6:.1f} MB: {ratio:.3f}x its file of {size / 1e6:.1f}, and the cache"
                )
                yield verdict(f"C peaks on {folder.name} after {length} at {sizes}", ratio <= 1.15)


def main() -> int:
    parser, parts = argparse.ArgumentParser(description=__doc__), ["speed", "accuracy", "memory"]
    parser.add_argument("int4", type=Path)
    parser.add_argument("fp32", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--rounds", type=int, default=2)
    given, met = parser.parse_args(), []
    print(describe_machine())
    for threads in given.threads if "speed" in given.only else ():
        met += check_speed(given.int4, threads, given.rounds)
    if "accuracy" in given.only:
        met += check_accuracy(given.int4, given.fp32)
    if "memory" in given.only:
        met += check_memory([given.int4, given.fp32])
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
