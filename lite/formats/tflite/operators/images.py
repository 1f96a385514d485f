"""Pools, resizes and the like. The shared operators see NHWC images as transposed views."""

import functools

from tflite import Padding

from lite.formats.tflite.table import raw_spelling, spell_each
from lite.formats.tflite.translation import Translation

TO_NCHW, TO_NHWC = (0, 3, 1, 2), (0, 2, 3, 1)


def auto_pad(padding: int) -> str:
    return "SAME_UPPER" if padding == Padding.SAME else "VALID"


def on_planes(t: Translation, operator: str, x: str, *inputs: str, **attributes: object) -> str:
    """For an operator that works on the stored numbers."""
    return t.transposed(t.add(operator, t.transposed(x, TO_NCHW), *inputs, **attributes), TO_NHWC)


def pool(
    kind: str,
    t: Translation,
    x: str,
    *,
    padding: int = 0,
    stride_h: int = 0,
    stride_w: int = 0,
    filter_height: int = 0,
    filter_width: int = 0,
) -> str:
    planes = t.real(x, TO_NCHW)
    window = functools.partial(
        t.add,
        kernel_shape=[filter_height, filter_width],
        strides=[stride_h, stride_w],
        auto_pad=auto_pad(padding),
    )
    if kind == "L2":
        pooled = t.add("Sqrt", window("AveragePool", t.add("Mul", planes, planes)))
    else:
        pooled = window(f"{kind}Pool", planes)
    return t.transposed(t.result(pooled), TO_NHWC)


spell_each(pool, is_raw=True, AVERAGE_POOL_2D="Average", MAX_POOL_2D="Max", L2_POOL_2D="L2")


def resize(
    mode: str,
    t: Translation,
    x: str,
    size: str,
    *,
    align_corners: bool = False,
    half_pixel_centers: bool = False,
) -> str:
    centred = "half_pixel" if mode == "linear" else "tf_half_pixel_for_nn"
    places = "align_corners" if align_corners else centred if half_pixel_centers else "asymmetric"
    return on_planes(
        t,
        "Resize",
        x,
        *("", "", size),
        mode=mode,
        multiplies_in_float32=int(mode == "nearest"),
        axes=[2, 3],
        coordinate_transformation_mode=places,
        nearest_mode="round_prefer_ceil" if align_corners else "floor",
    )


spell_each(resize, is_raw=True, RESIZE_BILINEAR="linear", RESIZE_NEAREST_NEIGHBOR="nearest")


def blocks(operator: str, t: Translation, x: str, *, block_size: int = 0) -> str:
    return on_planes(t, operator, x, blocksize=block_size)


spell_each(blocks, is_raw=True, DEPTH_TO_SPACE="DepthToSpace", SPACE_TO_DEPTH="SpaceToDepth")


@raw_spelling("LOCAL_RESPONSE_NORMALIZATION")
def local_response(
    t: Translation,
    x: str,
    *,
    radius: int = 0,
    bias: float = 0.0,
    alpha: float = 0.0,
    beta: float = 0.0,
) -> str:
    size = 2 * radius + 1
    return on_planes(t, "LRN", x, size=size, alpha=alpha * size, beta=beta, bias=bias)
