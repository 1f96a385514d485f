"""From text to tokens and back, by the package `tokenizers`."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from lite.core.errors import LiteError, LiteTypeError, LiteValueError
from lite.text.folder import read_json

try:
    from tokenizers import Tokenizer
except ImportError:
    raise LiteError("text needs an extra: pip install 'lite-runtime[text]'") from None

_UNFINISHED = "\N{REPLACEMENT CHARACTER}"


def require_text(text: object, name: str) -> None:
    if not isinstance(text, str):
        raise LiteTypeError(f"{name} must be a str, not {type(text).__name__}")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise LiteValueError(f"{name} is not valid Unicode at character {error.start}") from None


class Vocabulary:
    def __init__(self, folder: Path) -> None:
        path = folder / "tokenizer.json"
        description = read_json(path) | {"padding": None, "truncation": None}
        try:
            loaded: Any = Tokenizer.from_str(json.dumps(description))
            # transformers, which the model builder needs, still wants a version before 1.0.
            self._tokenizer = loaded.compile() if hasattr(loaded, "compile") else loaded
        except Exception as error:  # those versions raise no narrower class
            raise LiteValueError(f"{path} is not a tokenizer: {error}") from None

    def tokens(self, text: str, *, adds_special: bool) -> list[int]:
        """A chat template spells out its special tokens. Other text needs them added."""
        return list(self._tokenizer.encode(text, add_special_tokens=adds_special).ids)

    def _text_after(self, before: list[int], tokens: list[int]) -> str:
        """Whether a word has a space in front may depend on what comes before it."""
        head, whole = (
            self._tokenizer.decode(each, skip_special_tokens=True)
            for each in (before, before + tokens)
        )
        return str(whole[len(head) :])

    def pieces(self, tokens: Iterable[int], before: Sequence[int] = ()) -> Iterator[str]:
        """Whole characters, as soon as they are known. One that the end cuts short is left out."""
        context = list(before)
        waiting: list[int] = []
        for token in tokens:
            waiting.append(token)
            if (piece := self._text_after(context, waiting)) and not piece.endswith(_UNFINISHED):
                context, waiting = waiting, []
                yield piece
        if rest := self._text_after(context, waiting).rstrip(_UNFINISHED):
            yield rest
