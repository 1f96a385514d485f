"""lite: memory layouts at memory speed, on the cores you choose."""

from lite import ops
from lite.core.context import KernelContext
from lite.core.device import PowerMode, device_info
from lite.core.errors import LiteError
from lite.layout.convert import convert_layout
from lite.layout.image import image_to_tensor
from lite.layout.planned import NCHWToNHWC, NHWCToNCHW
from lite.layout.transpose import nchw_to_nhwc, nhwc_to_nchw, permute
from lite.verify.comparator import compare

__all__ = [
    "KernelContext",
    "LiteError",
    "NCHWToNHWC",
    "NHWCToNCHW",
    "PowerMode",
    "compare",
    "convert_layout",
    "device_info",
    "image_to_tensor",
    "nchw_to_nhwc",
    "nhwc_to_nchw",
    "ops",
    "permute",
]
