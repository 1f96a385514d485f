"""The geometry of a window that slides over an image."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from lite.core.graph import Shape, Tensor
from lite.core.lengths import maximum, truth
from lite.ops.checks import as_choice, as_sizes, require

Sizes = int | Sequence[int]
Padding = int | Sequence[int] | str

_MAX_TAPS = 1 << 24
_MAX_REACH = 1 << 28


class WindowAxis(NamedTuple):
    size: int = 1
    stride: int = 1
    dilation: int = 1
    before: int = 0
    after: int = 0


class WindowAxes(NamedTuple):
    """A window as steps take it."""

    depth: WindowAxis = WindowAxis()
    height: WindowAxis = WindowAxis()
    width: WindowAxis = WindowAxis()


@dataclass(frozen=True)
class Window:
    axes: tuple[WindowAxis, ...]
    counts: Shape
    """The number of windows along each axis."""

    @classmethod
    def over(
        cls,
        image: Shape,
        kernel: Sizes,
        stride: Sizes,
        padding: Padding,
        dilation: Sizes,
        ceil_mode: bool = False,
        after: Sizes | None = None,
    ) -> "Window":
        """Padding may be "valid", or "same": ceil(n / stride) windows, with any odd cell behind.

        "same_lower" puts that cell in front. `after` is the padding behind, where it differs.
        """
        rank = len(image)
        named = padding.lower() if isinstance(padding, str) else None
        if named is not None:
            as_choice(named, "padding", ("same", "same_lower", "valid"))
        sizes = as_sizes(kernel, "kernel", rank, least=1)
        strides = as_sizes(stride, "stride", rank, least=1)
        dilations = as_sizes(dilation, "dilation", rank, least=1)
        pads = as_sizes(0 if named else padding, "padding", rank)
        ends = pads if after is None or named else as_sizes(after, "padding", rank)
        require(math.prod(sizes) <= _MAX_TAPS, f"the kernel {sizes} has more than {_MAX_TAPS} taps")
        axes, counts = [], []
        each_axis = zip(image, sizes, strides, dilations, pads, ends, strict=True)
        for n, size, step, gap, before, behind in each_axis:
            require(n > 0, f"the image must not be empty, but its size is {image}")
            reach, total = (size - 1) * gap + 1, before + behind
            if named and named != "valid":
                total = maximum(((n + step - 1) // step - 1) * step + reach - n, 0)
                before = (total + (named == "same_lower")) // 2
            for length in (n + total, step, gap):
                require(
                    length <= _MAX_REACH, f"sizes, strides and padding are limited to {_MAX_REACH}"
                )
            slack = n + total - reach
            count = (slack + (step - 1) * ceil_mode) // step + 1
            if named and named != "valid":
                count = (n + step - 1) // step
            elif ceil_mode:  # none starts behind the image
                count -= truth((count - 1) * step >= n + before)
            require(
                count > 0,
                f"a window that reaches over {reach} does not fit the padded length {n + total}",
            )
            axes.append(WindowAxis(size, step, gap, before, total - before))
            counts.append(count)
        return cls(tuple(axes), tuple(counts))

    @property
    def taps(self) -> int:
        return math.prod(axis.size for axis in self.axes)

    @property
    def in_3d(self) -> WindowAxes:
        return WindowAxes(*[WindowAxis()] * (3 - len(self.axes)), *self.axes)


def with_depth(image: Tensor) -> Tensor:
    """NWC or NHWC as NDHWC."""
    require(3 <= image.ndim <= 5, f"windows have one to three axes, not {image.ndim - 2}")
    return image[(slice(None), *[None] * (5 - image.ndim))]
