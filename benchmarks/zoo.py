"""Exports architectures that lite was not built around, with seeded weights, as ONNX files.

uv run --no-project --with timm --with onnx benchmarks/zoo.py $LITE_TEST_MODELS
"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import timm
import torch
import torchvision
from timm.layers import ConvNormAct
from torch import nn
from torch.nn.functional import interpolate, max_pool2d
from zoo_names import ZOO_SHAPES

swish_layer = partial(ConvNormAct, act_layer="silu")


class CrossStage(nn.Module):
    """Half of the channels pass through residual pairs, and every pair's result is kept."""

    def __init__(self, inputs: int, outputs: int, pairs: int = 1) -> None:
        super().__init__()
        half = outputs // 2
        self.first = swish_layer(inputs, outputs, 1)
        self.pairs = nn.ModuleList(
            nn.Sequential(swish_layer(half, half, 3), swish_layer(half, half, 3))
            for _ in range(pairs)
        )
        self.last = swish_layer((2 + pairs) * half, outputs, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        kept = list(self.first(x).chunk(2, 1))
        for pair in self.pairs:
            kept.append(kept[-1] + pair(kept[-1]))
        return self.last(torch.cat(kept, 1))


class Detector(nn.Module):
    """Like a nano YOLO: cross stages, pyramid pooling, a two-way neck and three heads."""

    def __init__(self, scores: int = 84) -> None:
        super().__init__()
        self.stem = swish_layer(3, 16, 3, stride=2)
        self.stages = nn.ModuleList(
            nn.Sequential(swish_layer(width // 2, width, 3, 2), CrossStage(width, width, pairs))
            for width, pairs in ((32, 1), (64, 2), (128, 2), (256, 1))
        )
        self.before_pools, self.after_pools = swish_layer(256, 128, 1), swish_layer(512, 256, 1)
        self.ups = nn.ModuleList(CrossStage(3 * width, width) for width in (128, 64))
        self.shrinks = nn.ModuleList(swish_layer(width, width, 3, 2) for width in (64, 128))
        self.downs = nn.ModuleList(CrossStage(3 * width, 2 * width) for width in (64, 128))
        self.heads = nn.ModuleList(
            nn.Sequential(
                swish_layer(width, 80, 3), swish_layer(80, 80, 3), nn.Conv2d(80, scores, 1)
            )
            for width in (64, 128, 256)
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x, features = self.stem(x), []
        for stage in self.stages:
            features.append(x := stage(x))
        pools = [self.before_pools(x)]
        for _ in range(3):
            pools.append(max_pool2d(pools[-1], 5, 1, 2))
        rising = [self.after_pools(torch.cat(pools, 1))]
        for up, skip in zip(self.ups, (features[2], features[1]), strict=True):
            rising.append(up(torch.cat([interpolate(rising[-1], scale_factor=2), skip], 1)))
        falling = [rising.pop()]
        for shrink, down in zip(self.shrinks, self.downs, strict=True):
            falling.append(down(torch.cat([shrink(falling[-1]), rising.pop()], 1)))
        heads = [head(x).flatten(2) for head, x in zip(self.heads, falling, strict=True)]
        return torch.cat(heads, 2).sigmoid()


class UNet(nn.Module):
    """Max pooling on the way down, and bilinear resizing on the way up."""

    def __init__(self, widths: tuple[int, ...] = (16, 32, 64, 128, 256), classes: int = 2) -> None:
        super().__init__()

        def pair(inputs: int, outputs: int) -> nn.Module:
            return nn.Sequential(ConvNormAct(inputs, outputs, 3), ConvNormAct(outputs, outputs, 3))

        self.downs = nn.ModuleList(map(pair, (3, *widths), widths))
        self.ups = nn.ModuleList(pair(3 * width, width) for width in widths[-2::-1])
        self.head = nn.Conv2d(widths[0], classes, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        skips = []
        for down in self.downs:
            skips.append(down(max_pool2d(skips[-1], 2) if skips else x))
        x = skips.pop()
        for up in self.ups:
            x = up(torch.cat([interpolate(x, scale_factor=2, mode="bilinear"), skips.pop()], 1))
        return self.head(x)


OUTSIDE_TIMM: dict[str, Callable[[], nn.Module]] = {
    "shufflenet_v2_x1_0": torchvision.models.shufflenet_v2_x1_0,
    "yolo_like": Detector,
    "unet": UNet,
}


@torch.no_grad()
def seeded(name: str, photo: torch.Tensor) -> nn.Module:
    """As if trained: no gain or bias is left at 0 or 1, and batch norms know their inputs."""
    model = OUTSIDE_TIMM.get(name, partial(timm.create_model, name))()
    for label, vector in model.named_parameters():
        if vector.ndim == 1:
            vector.uniform_(*((-0.2, 0.2) if label.endswith("bias") else (0.5, 1)))
    for module in model.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = 1
    model.train()(torch.cat([photo * torch.rand(1, 3, 1, 1) * 2 for _ in range(8)]))
    return model.eval()


def main(folder: Path) -> None:
    for name, shape in ZOO_SHAPES.items():
        torch.manual_seed(0)
        photo = torch.rand(shape)
        ports = {"input_names": ["photo"], "output_names": ["result"]}
        path = folder / f"{name}.onnx"
        torch.onnx.export(seeded(name, photo), photo, path, opset_version=17, dynamo=False, **ports)
        print(path)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
