"""Downloads one of timm's ImageNet classifiers from Hugging Face, and writes it as ONNX.

uv run --no-project --with timm --with onnx examples/download_classifier.py resnet18.a1_in1k
"""

import argparse
from pathlib import Path

import timm
import torch
from timm.data import ImageNetInfo


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="such as resnet18.a1_in1k or mobilenetv3_large_100.ra_in1k")
    name = parser.parse_args().name

    model = timm.create_model(name, pretrained=True).eval()
    settings, path = model.pretrained_cfg, name.split(".")[0] + ".onnx"
    photo = torch.zeros(1, *settings["input_size"])
    ports = {"input_names": ["input"], "output_names": ["logits"]}
    torch.onnx.export(model, photo, path, opset_version=17, dynamo=False, **ports)
    Path("labels.txt").write_text("\n".join(ImageNetInfo().label_descriptions()) + "\n", "utf-8")
    mean, std = (",".join(map(str, settings[key])) for key in ("mean", "std"))
    print(f"wrote {path} and labels.txt; the model takes --mean={mean} --std={std}")


if __name__ == "__main__":
    main()
