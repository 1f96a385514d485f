"""lite and each peer, set up to run an ONNX model at its fastest in float32.

A factory returns a call from ready feeds to a dict of arrays. Each imports its own runtime, so
that a fresh process holds only one. Peers are timed on the files of model_forms.py.
"""

import contextlib
import ctypes
import hashlib
import importlib.metadata
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

Arrays = dict[str, np.ndarray]
Run = Callable[[], Arrays]

_CONVERTED = Path(__file__).resolve().parent.parent / "build" / "converted"


def lite_runner(path: Path, feeds: Arrays, threads: int) -> Run:
    import lite

    model = lite.load(path, ctx=lite.KernelContext(threads=threads))
    return lambda: model.run(feeds)


def _onnxruntime_options(threads: int) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
    options.log_severity_level = 3
    return options


def onnxruntime_session(path: Path, threads: int, as_oracle: bool = False) -> Any:
    options = _onnxruntime_options(threads)
    import onnxruntime

    if as_oracle or path.suffix == ".ort":
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    if as_oracle:
        options.add_session_config_entry("session.x64quantprecision", "1")
    if path.suffix == ".ort":
        options.add_session_config_entry("session.use_memory_mapped_ort_model", "1")
        options.add_session_config_entry("session.use_ort_model_bytes_for_initializers", "1")
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])


def onnxruntime_peer(path: Path, feeds: Arrays, threads: int, as_oracle: bool = False) -> Run:
    session = onnxruntime_session(path, threads, as_oracle)
    inputs = {port.name: feeds[port.name] for port in session.get_inputs()}
    names = [output.name for output in session.get_outputs()]
    return lambda: dict(zip(names, session.run(names, inputs), strict=True))


def optimise_for_onnxruntime(path: Path, target: Path) -> None:
    """Writes a .ort file for this CPU, which needs no more work when it is loaded."""
    options = _onnxruntime_options(threads=1)
    import onnxruntime

    options.optimized_model_filepath = str(target)
    onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])


def openvino_peer(path: Path, feeds: Arrays, threads: int) -> Run:
    # Its converter, which is not needed, reports its own import. None makes an import fail.
    sys.modules["openvino.tools.ovc"] = sys.modules["openvino_telemetry"] = None
    import openvino

    core = openvino.Core()
    model = core.read_model(path)
    settings = {
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": "f32",
        "PERFORMANCE_HINT": "LATENCY",
        "ENABLE_CPU_PINNING": False,  # as for the others
    }
    request = core.compile_model(model, "CPU", settings).create_infer_request()
    for name, x in feeds.items():
        request.set_tensor(name, openvino.Tensor(x, shared_memory=True))
    names = [output.get_names() for output in model.outputs]

    def run() -> Arrays:
        results = request.infer(share_outputs=True).values()
        return {name: x for aliases, x in zip(names, results, strict=True) for name in aliases}

    return run


def _converted(path: Path, version: str, command: list[str], product: str) -> Path:
    """The `product` of a command that finds the file as m.onnx. Its folder is kept."""
    folder = _CONVERTED / f"{hashlib.sha256(path.read_bytes()).hexdigest()[:16]}-{version}"
    if not folder.exists():
        _CONVERTED.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=_CONVERTED) as scratch:
            Path(scratch, "m.onnx").symlink_to(path.resolve())
            subprocess.run(command, cwd=scratch, capture_output=True)
            Path(scratch).rename(folder)
    if not (folder / product).exists():
        raise RuntimeError("it does not convert")
    return folder / product


def _converted_for_mnn(path: Path, version: str) -> Path:
    """The `mnnconvert` command would report its use and install a package, so it is not used."""
    code = "import sys, _tools; _tools.mnnconvert(sys.argv)"
    flags = ["-f", "ONNX", "--modelFile", "m.onnx", "--MNNModel", "m.mnn", "--bizCode", "x"]
    return _converted(path, f"mnn-{version}", [sys.executable, "-c", code, *flags], "m.mnn")


def converted_for_ncnn(path: Path) -> Path:
    """The .param file, with its .bin beside it. Weights stay in fp32."""
    pnnx = importlib.metadata.distribution("pnnx")
    command = [str(pnnx.locate_file("pnnx/pnnx")), "m.onnx", "fp16=0"]
    return _converted(path, f"pnnx-{pnnx.version}", command, "m.ncnn.param")


@contextlib.contextmanager
def _without_chatter() -> Iterator[None]:
    """Drops what C prints on standard output."""
    sys.stdout.flush()
    kept = os.dup(1)
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 1)
    try:
        yield
    finally:
        ctypes.CDLL(None).fflush(None)
        os.dup2(kept, 1)
        os.close(kept)


@_without_chatter()
def mnn_peer(path: Path, feeds: Arrays, threads: int) -> Run:
    import MNN

    def on_host(x: np.ndarray, like: Any) -> Any:
        kind = MNN.Halide_Type_Float if x.dtype.kind == "f" else MNN.Halide_Type_Int
        is_nhwc = like.getDimensionType() == MNN.Tensor_DimensionType_Tensorflow
        order = MNN.Tensor_DimensionType_Tensorflow if is_nhwc else MNN.Tensor_DimensionType_Caffe
        return MNN.Tensor(x.shape, kind, x.astype(f"{x.dtype.kind}4"), order)

    interpreter = MNN.Interpreter(str(_converted_for_mnn(path, MNN.version())))
    session = interpreter.createSession({"numThread": threads, "precision": "high"})
    inputs = interpreter.getSessionInputAll(session)
    outputs = interpreter.getSessionOutputAll(session)
    sources = {name: on_host(x, inputs[name]) for name, x in feeds.items()}
    sinks = {name: on_host(np.zeros(x.getShape(), "f4"), x) for name, x in outputs.items()}

    def run() -> Arrays:
        for name, source in sources.items():
            inputs[name].copyFrom(source)
        interpreter.runSession(session)
        for name, sink in sinks.items():
            outputs[name].copyToHostTensor(sink)
        return {name: sink.getNumpyData() for name, sink in sinks.items()}

    return run


def ncnn_peer(path: Path, feeds: Arrays, threads: int) -> Run:
    import ncnn
    import onnx

    if any(x.dtype.kind != "f" for x in feeds.values()):
        raise RuntimeError("its converter takes only float inputs")
    net, param = ncnn.Net(), converted_for_ncnn(path)
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = False
    net.opt.use_bf16_storage = net.opt.use_vulkan_compute = False
    net.opt.num_threads = threads
    if net.load_param(str(param)) or net.load_model(str(param.with_suffix(".bin"))):
        raise RuntimeError("it has layers that ncnn lacks")
    inputs = [ncnn.Mat(x[0]).clone() for x in feeds.values()]
    names = [output.name for output in onnx.load(path).graph.output]

    def run() -> Arrays:
        with net.create_extractor() as extractor:
            for number, x in enumerate(inputs):
                extractor.input(f"in{number}", x)
            return {name: np.array(extractor.extract(f"out{n}")[1]) for n, name in enumerate(names)}

    return run


def litert_peer_of_onnx(path: Path, feeds: Arrays, threads: int) -> Run:
    """LiteRT with XNNPACK, on the shared .tflite file of the same name."""
    from tflite_peer import litert_peer

    stem = path.name.partition(".")[0]
    if not (file := Path(os.environ.get("LITE_TEST_DATA", "."), f"tflite/{stem}.tflite")).exists():
        raise RuntimeError("there is no .tflite file")
    invoke, results = litert_peer(file, feeds, threads)
    return lambda: invoke() or results()


PEERS = {
    "ONNX Runtime": onnxruntime_peer,
    "OpenVINO": openvino_peer,
    "MNN": mnn_peer,
    "ncnn": ncnn_peer,
    "LiteRT": litert_peer_of_onnx,
}
CONTENDERS = {"lite": lite_runner, **PEERS}
