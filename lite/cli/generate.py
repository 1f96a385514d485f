"""usage: lite generate FOLDER [--prompt=TEXT] [--max_tokens=N] [--temperature=T] [FLAGS]

Streams a language model's answer. FOLDER is as ONNX Runtime's model builder writes it. Without
--prompt, each line of standard input is a turn of a chat, until that ends (Ctrl-D). Speeds go to
standard error.
"""

import dataclasses
import sys
from collections.abc import Iterator
from typing import Any

from lite.cli.model_options import MODEL_FLAGS
from lite.cli.options import CONTEXT_FLAGS, flag, refuse_flags, switch
from lite.cli.output import print_json, print_note, printable
from lite.core.context import KernelContext
from lite.core.errors import LiteValueError
from lite.text.generator import Generator

_SAMPLING_FLAGS = {
    "max_tokens": flag(int, None, "End an answer after so many tokens.", least=0),
    "temperature": flag(float, 0, "0 takes the likeliest token; more than 0 draws one.", least=0),
    "top_k": flag(int, 0, "Draw among so many of the likeliest; 0 is all.", least=0),
    "top_p": flag(float, 1, "Draw among the likeliest that have this much probability.", 0, 1),
    "seed": flag(int, None, "Makes the draws repeatable.", least=0),
}
FLAGS = {
    "prompt": flag(str, None, "The text to answer."),
    "system": flag(str, None, "A system message, in place of the template's own."),
    "raw": switch("Continue the prompt as it is, without the chat template."),
    **_SAMPLING_FLAGS,
    **{name: MODEL_FLAGS[name] for name in ("precision", "keep_float")},
    **CONTEXT_FLAGS,
}


def _shown(piece: str) -> str:
    """A model must not drive the terminal, and the terminal may lack some characters."""
    if sys.stdout.isatty():
        piece = "".join(printable(c) if c < "\xa0" and c not in "\n\t" else c for c in piece)
    encoding = sys.stdout.encoding or "utf-8"
    return piece.encode(encoding, "replace").decode(encoding)


def _print_answer(generator: Generator, pieces: Iterator[str], as_json: bool) -> None:
    usage = generator.usage
    if as_json:
        text = "".join(pieces)
        speeds = {
            "prompt_tokens_per_second": usage.prompt_tokens_per_second,
            "answer_tokens_per_second": usage.answer_tokens_per_second,
        }
        print_json({"text": text, **dataclasses.asdict(usage), **speeds})
        return
    for piece in pieces:
        print(_shown(piece), end="", flush=True)
    print(flush=True)
    print_note(
        f"prompt: {usage.prompt_tokens} tokens, {usage.prompt_tokens_per_second:.1f} tokens/s; "
        f"answer: {usage.answer_tokens} tokens, {usage.answer_tokens_per_second:.1f} tokens/s"
        + "; the context is full"
        * (usage.ending == "context")
    )


def _turns() -> Iterator[str]:
    while True:
        if sys.stdin.isatty():
            print("> ", end="", file=sys.stderr, flush=True)
        try:
            line = sys.stdin.readline()
        except UnicodeDecodeError as error:
            raise LiteValueError(f"standard input is not {error.encoding} text") from None
        if not line:
            return
        if line.strip():
            yield line.rstrip("\r\n")


def run(values: Any, arguments: list[str]) -> int:
    if len(arguments) != 1:
        raise LiteValueError('generate takes one folder; the text goes in --prompt="..."')
    if values.raw:
        refuse_flags(values, ["system"], "with --raw")
    if values.prompt is None:
        refuse_flags(values, ["raw", "json"], "in a chat; give a --prompt")
    ctx = KernelContext(values.power_mode, values.threads)
    generator = Generator(
        arguments[0], ctx, precision=values.precision, keep_float=values.keep_float
    )
    sampling = {name: values[name].value for name in _SAMPLING_FLAGS}
    if values.prompt is not None:
        pieces = generator.text(values.prompt, system=values.system, raw=values.raw, **sampling)
        _print_answer(generator, pieces, values.json)
        return 0
    chat = generator.chat(values.system)
    for turn in _turns():
        _print_answer(generator, chat.reply(turn, **sampling), as_json=False)
    return 0
