"""lite: memory layouts at memory speed, on the cores you choose."""

import importlib
from typing import Any

from lite import ops
from lite.core.context import KernelContext
from lite.core.device import PowerMode, device_info
from lite.core.errors import LiteError
from lite.layout.convert import convert_layout
from lite.layout.frame import frame_to_tensor
from lite.layout.image import image_to_tensor
from lite.layout.planned import NCHWToNHWC, NHWCToNCHW
from lite.layout.transpose import nchw_to_nhwc, nhwc_to_nchw, permute
from lite.model import Model, load
from lite.verify.comparator import compare

__all__ = [
    "KernelContext",
    "LiteError",
    "Model",
    "NCHWToNHWC",
    "NHWCToNCHW",
    "PowerMode",
    "compare",
    "convert_layout",
    "device_info",
    "frame_to_tensor",
    "image_to_tensor",
    "load",
    "nchw_to_nhwc",
    "nhwc_to_nchw",
    "ops",
    "permute",
]


def __getattr__(name: str) -> Any:
    """These need the extra `onnx`, so they are imported on first use."""
    if name == "onnx_backend":
        return importlib.import_module("lite.onnx_backend")
    if name == "Generator":
        return importlib.import_module("lite.text.generator").Generator
    if name in ("quantize", "quantize_weights"):
        return getattr(importlib.import_module("lite.quantization"), name)
    raise AttributeError(f"module 'lite' has no attribute {name!r}")
