"""A model's chat template. It comes with the model, so it runs in Jinja's sandbox."""

import json
import re
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from lite.core.errors import LiteError, LiteValueError
from lite.text.folder import read_json, read_text

try:
    from jinja2 import TemplateError
    from jinja2.sandbox import ImmutableSandboxedEnvironment
except ImportError:
    raise LiteError("chat templates need an extra: pip install 'lite-runtime[text]'") from None

Message = dict[str, str]
"""A `role` and its `content`."""

_TRAINING_MARK = re.compile(r"(\{%[-+]?\s*(?:end)?)generation(\s*[-+]?%\})")
"""These tags only mark answers for training, so a block that does nothing takes their place."""


def _refuse(message: str) -> NoReturn:
    raise TemplateError(message)


def _to_json(value: Any, ensure_ascii: bool = False, **settings: Any) -> str:
    """Jinja's own filter escapes for HTML."""
    return json.dumps(value, ensure_ascii=ensure_ascii, **settings)


def _source(folder: Path, settings: dict[str, Any]) -> Any:
    if (path := folder / "chat_template.jinja").exists():
        return read_text(path)
    source = settings.get("chat_template")
    if isinstance(source, list):
        named = (x for x in source if isinstance(x, dict) and x.get("name") == "default")
        return next(named, {}).get("template")
    return source


class ChatTemplate:
    def __init__(self, folder: Path) -> None:
        path = folder / "tokenizer_config.json"
        settings = read_json(path) if path.exists() else {}
        self._source = _source(folder, settings)
        self._special_tokens = {
            name: token.get("content") if isinstance(token, dict) else token
            for name, token in settings.items()
            if name.endswith("_token") and token
        }

    @property
    def exists(self) -> bool:
        return bool(self._source)

    def render(self, messages: Sequence[Message]) -> str:
        """The conversation, and the start of the next answer."""
        sandbox = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        sandbox.filters["tojson"] = _to_json
        sandbox.globals.update(raise_exception=_refuse, strftime_now=time.strftime)
        try:
            template = sandbox.from_string(_TRAINING_MARK.sub(r"\1with\2", self._source))
            return template.render(
                self._special_tokens, messages=messages, add_generation_prompt=True
            )
        except Exception as error:  # a template is a program, and can fail in any way
            raise LiteValueError(f"the chat template failed: {error}") from None
