"""Generating tokens and text."""

import functools
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from lite.compiler.precision import checked_precision
from lite.core.arguments import as_integer, as_integers
from lite.core.context import KernelContext
from lite.core.float_mode import standard_floats
from lite.formats.onnx.reader import read
from lite.model import Model, as_path
from lite.ops.checks import require
from lite.text.decoder import for_generation, long_context_of
from lite.text.folder import read_config
from lite.text.sampling import Sampler

if TYPE_CHECKING:
    from lite.text.template import ChatTemplate, Message
    from lite.text.vocabulary import Vocabulary

EXPORTED_CONTEXT = 4096
_PROMPT_CHUNK = 256
"""A prompt runs so many tokens at a time, which bounds the memory of its activations."""


@dataclass
class Usage:
    """Of one answer, so far. The time that the caller takes between tokens is left out."""

    prompt_tokens: int = 0
    prompt_seconds: float = 0.0
    answer_tokens: int = 0
    answer_runs: int = 0
    """The first token comes with the prompt, and finding that the answer ends takes a run."""
    answer_seconds: float = 0.0
    ending: str = ""
    """Once it is over: "end_token", "max_tokens" or "context"."""

    @property
    def prompt_tokens_per_second(self) -> float:
        return self.prompt_tokens / self.prompt_seconds if self.prompt_seconds else 0.0

    @property
    def answer_tokens_per_second(self) -> float:
        return self.answer_runs / self.answer_seconds if self.answer_runs else 0.0


class _Sequence:
    """Some tokens, and the cache of those that have run."""

    def __init__(self, generator: "Generator") -> None:
        self._generator, self._config = generator, generator._config
        self._stream = generator._ready_model.stream(carry=self._config.carry)
        self._tokens: list[int] = []
        self._cached, self._is_long = 0, False

    def _next_logits(self) -> np.ndarray:
        name, long_context = self._config.ports["logits"], self._generator._long_context
        if long_context and not self._is_long and len(self._tokens) > long_context.threshold:
            self._stream.reset()
            self._cached, self._is_long = 0, True
        while True:
            chunk = self._tokens[self._cached : self._cached + _PROMPT_CHUNK]
            results = self._stream.run(self._generator._feeds(chunk, self._is_long))
            self._cached += len(chunk)
            if self._cached == len(self._tokens):
                return np.asarray(results[name][0, -1])

    def answer(
        self, prompt: Sequence[int], max_tokens: int | None, sampler: Sampler
    ) -> Iterator[int]:
        """Checks now, and computes as tokens are asked for. The prompt follows what came before."""
        size, context = self._config.vocabulary_size, self._config.context_length
        length = len(self._tokens) + len(prompt)
        require(prompt, "the prompt is empty")
        require(
            length <= context,
            f"the prompt has {length} tokens{', with the chat so far' * bool(self._tokens)}, "
            f"but the model's context holds {context}",
        )
        for token in (min(prompt), max(prompt)):
            require(0 <= token < size, f"token {token} is not in the vocabulary of {size}")
        most = context if max_tokens is None else as_integer(max_tokens, "max_tokens")
        require(most >= 0, f"max_tokens must be 0 or more, not {most}")
        self._tokens += prompt
        usage = self._generator.usage = Usage(prompt_tokens=length - self._cached)
        return self._decoded(most, sampler, usage)

    def _decoded(self, most: int, sampler: Sampler, usage: Usage) -> Iterator[int]:
        while usage.answer_tokens < most and len(self._tokens) <= self._config.context_length:
            start = time.perf_counter()
            token = sampler.pick(self._next_logits())
            if usage.answer_tokens:
                usage.answer_runs += 1
                usage.answer_seconds += time.perf_counter() - start
            else:
                usage.prompt_seconds = time.perf_counter() - start
            if token in self._generator.end_tokens:
                usage.ending = "end_token"
                return
            self._tokens.append(token)
            usage.answer_tokens += 1
            yield token
        usage.ending = "max_tokens" if usage.answer_tokens == most else "context"


class Chat:
    """A conversation, which keeps its cache from turn to turn."""

    def __init__(self, generator: "Generator", system: str | None) -> None:
        from lite.text.vocabulary import require_text

        self._generator = generator
        self.messages: list[Message] = []
        if system is not None:
            require_text(system, "system")
            self.messages.append({"role": "system", "content": system})
        self._sequence, self._text = _Sequence(generator), ""

    def reply(self, prompt: str, max_tokens: int | None = None, **sampling: Any) -> Iterator[str]:
        """Yields pieces of the answer, which joins `messages`. Options are as for `tokens`."""
        from lite.text.vocabulary import require_text

        require_text(prompt, "prompt")
        generator, question = self._generator, {"role": "user", "content": prompt}
        text = generator._template.render([*self.messages, question])
        goes_on = text.startswith(self._text)  # a template may rewrite earlier turns
        sequence = self._sequence if goes_on else _Sequence(generator)
        new = generator._vocabulary.tokens(text[len(self._text) * goes_on :], adds_special=False)
        tokens = sequence.answer(new, max_tokens, Sampler(**sampling))
        answer = {"role": "assistant", "content": ""}
        self._sequence, self._text = sequence, text
        self.messages += question, answer
        return self._recorded(generator._vocabulary.pieces(tokens), answer)

    def _recorded(self, pieces: Iterator[str], answer: "Message") -> Iterator[str]:
        """An answer that is left unfinished ends when the next one begins."""
        while self.messages[-1] is answer and (piece := next(pieces, "")):
            answer["content"] += piece
            self._text += piece
            yield piece


class Generator:
    """A language model, from a folder as ONNX Runtime's model builder writes it."""

    @standard_floats()
    def __init__(
        self,
        folder: str | os.PathLike[str],
        ctx: KernelContext | None = None,
        *,
        precision: str = "fp32",
        keep_float: Iterable[str] = (),
    ) -> None:
        self._folder = as_path(folder)
        self._config = config = read_config(self._folder)
        self._graph = for_generation(read(config.model_file), config)
        self._long_context = long_context = long_context_of(self._graph)
        graph = long_context.fed(self._graph) if long_context else self._graph
        self._precision = checked_precision(graph, precision, keep_float)
        self._model = Model(graph, ctx, precision=self._precision)
        self.end_tokens = set(config.end_tokens)
        """Each of these ends an answer, and is not part of it."""
        self.usage = Usage()
        """Of the latest answer."""

    @property
    def context_length(self) -> int:
        """The most tokens that the model can look back on."""
        return self._config.context_length

    def _feeds(self, tokens: Sequence[int], is_long: bool) -> dict[str, np.ndarray]:
        port = self._graph.inputs[0]
        feeds = {port.name: np.array([tokens], port.dtype)}
        if self._long_context:
            feeds[self._long_context.condition] = np.array(is_long)
        return feeds

    @functools.cached_property
    def _ready_model(self) -> Model:
        """Compiled, and with its weights packed, so that a prompt's time is its own."""
        self._model.stream(carry=self._config.carry).run(self._feeds([0], is_long=False))
        return self._model

    @functools.cached_property
    def _vocabulary(self) -> "Vocabulary":
        from lite.text.vocabulary import Vocabulary  # it needs the extra

        return Vocabulary(self._folder)

    @functools.cached_property
    def _template(self) -> "ChatTemplate":
        from lite.text.template import ChatTemplate

        return ChatTemplate(self._folder)

    def tokens(
        self,
        ids: Iterable[int],
        max_tokens: int | None = None,
        *,
        temperature: float = 0,
        top_k: int = 0,
        top_p: float = 1,
        seed: int | None = None,
    ) -> Iterator[int]:
        """Yields the ids that follow these. Each call starts afresh.

        A `temperature` of 0 takes the likeliest. Otherwise the draw is among the `top_k` likeliest,
        unless that is 0, and then among the fewest whose probabilities add up to `top_p`.
        """
        prompt = as_integers(ids, "ids")
        return _Sequence(self).answer(prompt, max_tokens, Sampler(temperature, top_k, top_p, seed))

    def text(
        self,
        prompt: str,
        max_tokens: int | None = None,
        *,
        system: str | None = None,
        raw: bool = False,
        **sampling: Any,
    ) -> Iterator[str]:
        """Yields pieces of the answer, in whole characters. Other options are as for `tokens`.

        With `raw`, or if the model has no chat template, the prompt is continued as it is.
        """
        from lite.text.vocabulary import require_text

        if not raw and self._template.exists:
            return self.chat(system).reply(prompt, max_tokens, **sampling)
        require(system is None, "a system message needs a chat template, and so no raw prompt")
        require_text(prompt, "prompt")
        ids = self._vocabulary.tokens(prompt, adds_special=True)
        return self._vocabulary.pieces(self.tokens(ids, max_tokens, **sampling), before=ids)

    def chat(self, system: str | None = None) -> Chat:
        require(self._template.exists, f"{self._folder} has no chat template")
        return Chat(self, system)

    def save(self, path: str | os.PathLike[str], context_length: int | None = None) -> None:
        """Writes a .lite file that takes token ids, keeps its cache and gives the next logits.

        The cache has room for `context_length` tokens: by default the model's, up to 4,096.
        """
        limit = self.context_length
        length = min(limit, EXPORTED_CONTEXT) if context_length is None else context_length
        require(
            0 < as_integer(length, "context_length") <= limit,
            f"context_length must be from 1 to the model's {limit}, not {length}",
        )
        ranges = {"new": range(1, min(_PROMPT_CHUNK, length) + 1), "past": range(length + 1)}
        shapes: dict[str, Any] = {
            port.name: [ranges.get(str(n), n) for n in port.shape or ()]
            for port in self._graph.inputs
        }
        ends = " ".join(map(str, sorted(self.end_tokens)))
        metadata = {**self._graph.metadata, "end_tokens": ends, "context_length": str(length)}
        graph = self._long_context.fixed(self._graph, length) if self._long_context else self._graph
        model = Model(
            replace(graph, metadata=metadata),
            precision=self._precision,
            source=self._config.model_file,
        )
        model.save(path, shapes, carry=self._config.carry)

    def __repr__(self) -> str:
        return f"<lite generator from {self._folder}>"
