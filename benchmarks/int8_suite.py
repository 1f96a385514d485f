"""Quantised models on one thread, beside the peers and fp32. Exits 1 if a target is missed.

zoo.py's models are quantised by ONNX Runtime, to the uint8 activations that the peers like best.
LiteRT and OpenVINO race on the .tflite files. LITE_ISA=avx2 with --alone shows a CPU without VNNI.
"""

import argparse
import logging
import sys
from pathlib import Path
from statistics import geometric_mean
from types import SimpleNamespace

import tflite_suite
from harness import describe_machine, race, verdict
from model_cases import ALL_SHAPES, find_model, make_feeds
from model_forms import write_static_form
from model_peers import Arrays, lite_runner, openvino_peer
from model_race import OPENVINO, ORT, Race, Seconds, run_race
from onnxruntime.quantization import QuantType, quantize_static
from tflite_peer import litert_peer

import lite

SHARED = {"resnet18": "resnet18_qdq_s8s8", "yunet_n": "yunet_n_qdq_u8s8"}
TUNED = ["mobilenetv2_100", "mobilenetv3_large_100", "regnety_004", "yolo_like"]
UNTUNED = ["mobilenetv4_conv_small", "efficientnet_lite0", "unet"]
TFLITE = ["vww_int8", "mobilenet_v2_int8"]
QUANTIZED = Path(__file__).resolve().parent.parent / "build" / "quantized"
OWN_FLOAT = "lite fp32"
# Peers round in their own ways, which seeded weights magnify. Only gross errors rule one out.
TOLERANCE = 0.2


def quantized(name: str, feeds: Arrays) -> Path:
    if name in SHARED:
        return find_model(SHARED[name])
    if not (path := QUANTIZED / f"{name}.onnx").exists():
        QUANTIZED.mkdir(parents=True, exist_ok=True)
        logging.disable(logging.WARNING)
        static = write_static_form(find_model(name), feeds, QUANTIZED)
        samples = SimpleNamespace(get_next=iter([feeds, None]).__next__)
        quantize_static(static, path, samples, per_channel=True, activation_type=QuantType.QUInt8)
        static.unlink()
    return path


def race_onnx(name: str, seconds: float, alone: bool) -> Seconds:
    feeds = make_feeds(source := find_model(name), ALL_SHAPES[name])
    peers = [] if alone else [ORT, OPENVINO]
    setup = Race(quantized(name, feeds), feeds, peers, 101, seconds, tolerance=TOLERANCE)
    return run_race(setup, {OWN_FLOAT: lite_runner(source, feeds, 1)})


def race_tflite(name: str, seconds: float) -> Seconds:
    path = tflite_suite.shared_models()[name]
    feeds = tflite_suite.make_feeds(lite.load(path))
    ours, theirs = lite_runner(path, feeds, 1), litert_peer(path, feeds, 1)[0]
    tflite_suite.require_right(ours(), path, feeds)
    return race(
        {"lite": ours, "LiteRT": theirs, OPENVINO: openvino_peer(path, feeds, 1)}, 101, seconds
    )


def main() -> int:
    parser, names = (
        argparse.ArgumentParser(description=__doc__),
        [*SHARED, *TUNED, *UNTUNED, *TFLITE],
    )
    parser.add_argument("--models", nargs="+", choices=names, default=names)
    parser.add_argument("--seconds", type=float, default=5, help="the time to spend on one model")
    parser.add_argument("--alone", action="store_true", help="race only lite's own fp32")
    arguments, ratios, gains = parser.parse_args(), [], []
    print(describe_machine())
    for name in arguments.models:
        if name not in TFLITE:
            times = race_onnx(name, arguments.seconds, arguments.alone)
        elif arguments.alone:
            continue
        else:
            times = race_tflite(name, arguments.seconds)
        text = ", ".join(f"{key} {time * 1e3:.3f} ms" for key, time in times.items())
        if not (ours := times.pop("lite", None)):
            return 1
        if OWN_FLOAT in times:
            gains.append(times.pop(OWN_FLOAT) / ours)
            text += f"; {gains[-1]:.2f}x fp32"
        if times:
            ratios.append(min(times.values()) / ours)
            text += f"; {ratios[-1]:.2f}x the best peer"
        print(f"{name}: {text}", flush=True)
    verdicts = []
    if ratios:
        mean, least = geometric_mean(ratios), min(ratios)
        verdicts.append(
            verdict(f"geometric mean {mean:.2f}x the best peer, target 1.6x", mean >= 1.6)
        )
        verdicts.append(verdict(f"  the least {least:.2f}x, target 1x", least >= 1))
    if gains:
        verdicts.append(
            verdict(f"at least {min(gains):.2f}x lite's fp32, target 1x", min(gains) > 1)
        )
    return int(not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
