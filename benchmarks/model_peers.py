"""lite and each peer, set up to run an ONNX model at its fastest in float32.

A factory returns a call from ready feeds to a dict of arrays. Each imports its own runtime, so
that a fresh process holds only one. Peers are timed on the files of model_forms.py.
"""

import contextlib
import ctypes
import hashlib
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

_MNN_CACHE = Path(__file__).resolve().parent.parent / "build" / "mnn"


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


def _converted_for_mnn(path: Path, version: str) -> Path:
    """The `mnnconvert` command would report its use and install a package, so it is not used."""
    target = _MNN_CACHE / f"{hashlib.sha256(path.read_bytes()).hexdigest()[:16]}-{version}.mnn"
    if not target.exists():
        _MNN_CACHE.mkdir(parents=True, exist_ok=True)
        code = "import sys, _tools; _tools.mnnconvert(sys.argv)"
        flags = ["-f", "ONNX", "--modelFile", path.resolve(), "--MNNModel", "m", "--bizCode", "x"]
        with tempfile.TemporaryDirectory(dir=_MNN_CACHE) as scratch:
            subprocess.run([sys.executable, "-c", code, *flags], cwd=scratch, capture_output=True)
            if not Path(scratch, "m").exists():
                raise RuntimeError("it does not convert")
            Path(scratch, "m").replace(target)
    return target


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


PEERS = {"ONNX Runtime": onnxruntime_peer, "OpenVINO": openvino_peer, "MNN": mnn_peer}
CONTENDERS = {"lite": lite_runner, **PEERS}
