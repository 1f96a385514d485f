"""What a folder's genai_config.json says about its model."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lite.core.errors import LiteValueError
from lite.ops.checks import require

CONFIG = "genai_config.json"
_PORTS = {
    "input_ids": "input_ids",
    "attention_mask": "attention_mask",
    "position_ids": "position_ids",
    "past_key_names": "past_key_values.%d.key",
    "past_value_names": "past_key_values.%d.value",
    "past_conv_names": "past.%d.conv",
    "logits": "logits",
    "present_key_names": "present.%d.key",
    "present_value_names": "present.%d.value",
    "present_conv_names": "present.%d.conv",
}
"""The names that inputs and outputs have unless the file gives others."""


def read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise LiteValueError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise LiteValueError(f"{path} is not UTF-8 text") from None


def read_json(path: Path) -> dict[str, Any]:
    try:
        contents = json.loads(read_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise LiteValueError(f"{path} is not JSON: {error}") from None
    require(isinstance(contents, dict), f"{path} must hold a JSON object")
    return dict(contents)


@dataclass(frozen=True)
class Config:
    model_file: Path
    ports: dict[str, str]
    """By the keys of the file's `inputs` and `outputs`."""
    layers: int
    convolving_layers: frozenset[int]
    """Those that keep their latest inputs, and no keys or values."""
    key_heads: int
    head_size: int
    vocabulary_size: int
    context_length: int
    end_tokens: frozenset[int]

    def _states(self, layers: Iterable[int], *parts: str) -> dict[str, str]:
        def port(time: str, part: str, layer: int) -> str:
            return self.ports[f"{time}_{part}_names"].replace("%d", str(layer))

        return {port("present", x, i): port("past", x, i) for i in layers for x in parts}

    @property
    def cache(self) -> dict[str, str]:
        """For each output of keys or values, the input that it goes to."""
        attending = (i for i in range(self.layers) if i not in self.convolving_layers)
        return self._states(attending, "key", "value")

    @property
    def carry(self) -> dict[str, str]:
        """The cache, and then the states of convolutions."""
        return self.cache | self._states(sorted(self.convolving_layers), "conv")


def read_config(folder: Path) -> Config:
    path = folder / CONFIG
    require(folder.is_dir(), f"{folder} is not a folder; give the one that holds {CONFIG}")
    require(path.exists(), f"{folder} has no {CONFIG}, which ONNX Runtime's model builder writes")
    contents = read_json(path)

    def entry(keys: str, kind: Any, default: Any = None) -> Any:
        value: Any = contents
        for key in keys.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        value = default if value is None else value
        require(value is not None, f"{path} has no {keys}")
        is_right = isinstance(value, kind) and (kind is not int or 0 < value < 1 << 31)
        require(is_right, f"{path}: {keys} cannot be {value!r}")
        return value

    ends = entry("model.eos_token_id", int | list, [])
    ends = ends if isinstance(ends, list) else [ends]
    require(all(type(x) is int for x in ends), f"{path}: model.eos_token_id must hold integers")
    ports = {
        key: entry(
            f"model.decoder.inputs.{key}", str, entry(f"model.decoder.outputs.{key}", str, name)
        )
        for key, name in _PORTS.items()
    }
    kinds = entry("model.decoder.layer_types", list, [])
    return Config(
        model_file=folder / entry("model.decoder.filename", str, "model.onnx"),
        ports=ports,
        layers=entry("model.decoder.num_hidden_layers", int),
        convolving_layers=frozenset(i for i, kind in enumerate(kinds) if kind == "conv"),
        key_heads=entry("model.decoder.num_key_value_heads", int),
        head_size=entry("model.decoder.head_size", int),
        vocabulary_size=entry("model.vocab_size", int),
        context_length=entry("model.context_length", int),
        end_tokens=frozenset(ends),
    )
