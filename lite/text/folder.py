"""What a folder's genai_config.json says about its model."""

import json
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
    "logits": "logits",
    "present_key_names": "present.%d.key",
    "present_value_names": "present.%d.value",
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
    key_heads: int
    head_size: int
    vocabulary_size: int
    context_length: int
    end_tokens: frozenset[int]

    @property
    def carry(self) -> dict[str, str]:
        """For each output of the cache, the input that it goes to."""
        return {
            self.ports[f"present_{part}_names"].replace("%d", str(layer)): self.ports[
                f"past_{part}_names"
            ].replace("%d", str(layer))
            for layer in range(self.layers)
            for part in ("key", "value")
        }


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
    return Config(
        model_file=folder / entry("model.decoder.filename", str, "model.onnx"),
        ports=ports,
        layers=entry("model.decoder.num_hidden_layers", int),
        key_heads=entry("model.decoder.num_key_value_heads", int),
        head_size=entry("model.decoder.head_size", int),
        vocabulary_size=entry("model.vocab_size", int),
        context_length=entry("model.context_length", int),
        end_tokens=frozenset(ends),
    )
