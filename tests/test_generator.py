"""lite.Generator and `lite generate`, on tiny decoders."""

import io
import json
import shutil

import numpy as np
import pytest
from text_models import (
    CONTEXT,
    END,
    SHORT_CONTEXT,
    TEMPLATE,
    decoder,
    greedy_by_oracle,
    write_folder,
)

import lite
from lite.text.sampling import Sampler
from lite.text.vocabulary import Vocabulary

PROMPT = [5, 200, 31, 77, 9]
START, USER, ASSISTANT, SYSTEM = 256, 258, 259, 260


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_folder(tmp_path_factory.mktemp("text"), decoder())


@pytest.fixture(scope="module")
def generator(folder):
    return lite.Generator(folder)


@pytest.fixture
def copy(folder, tmp_path):
    return shutil.copytree(folder, tmp_path / "copy")


def as_text(ids):
    return bytes(x for x in ids if x < 256).decode(errors="replace").rstrip("\ufffd")


@pytest.mark.parametrize("weights", [None, "int4"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"takes_positions": True},
        {"local_window_size": 6, "softcap": 3.0, "rotary_interleaved": 1},
        {"is_long": True},
        {"convolves": True},
    ],
)
def test_greedy_tokens_are_onnx_runtimes(tmp_path, options, weights):
    write_folder(tmp_path, decoder(**options), weights, ends=[])
    expected = greedy_by_oracle(tmp_path / "model.onnx", PROMPT, 24)
    assert len(set(expected)) > 4
    assert list(lite.Generator(tmp_path).tokens(PROMPT, max_tokens=24)) == expected


@pytest.mark.parametrize("weights", [None, "int4"])
def test_half_precision(cli, tmp_path, weights):
    """Only weights of fp32 become halves."""
    write_folder(tmp_path, decoder(), weights, ends=[])
    exact, halves = (lite.Generator(tmp_path, precision=each) for each in ("fp32", "fp16"))
    assert list(halves.tokens(PROMPT, 8)) == list(exact.tokens(PROMPT, 8))
    halves.save(tmp_path / "m.lite")
    assert ("gemm_fp16" in cli("inspect", tmp_path / "m.lite", "--json").out) == (not weights)
    ran = cli("generate", tmp_path, "--prompt=a", "--precision=fp16", "--keep_float=absent")
    ran.assert_refused("no such node")


def test_a_sliding_cache_gives_what_its_window_does(tmp_path):
    write_folder(tmp_path, decoder(local_window_size=6, sliding_window_cache=1), ends=[])
    expected = greedy_by_oracle(decoder(local_window_size=6).SerializeToString(), PROMPT, 12)
    assert list(lite.Generator(tmp_path).tokens(PROMPT, max_tokens=12)) == expected


def test_long_angles_hold_from_the_first_chunk_and_in_a_long_export(tmp_path):
    generator = lite.Generator(write_folder(tmp_path, decoder(is_long=True), ends=[]))
    prompt = np.random.default_rng(0).integers(0, 256, SHORT_CONTEXT + 4)
    expected = greedy_by_oracle(tmp_path / "model.onnx", prompt, 6)
    assert list(generator.tokens(prompt, 6)) == expected
    generator.save(tmp_path / "long.lite")
    stream = lite.load(tmp_path / "long.lite").stream()
    tokens = [stream.run(np.array([[x]]))["logits"].argmax() for x in [*prompt, *expected[:-1]]]
    assert tokens[-6:] == expected


def test_a_long_prompt_runs_in_chunks_until_the_context_is_full(folder):
    generator = lite.Generator(folder, ctx=lite.KernelContext(threads=2))
    generator.end_tokens.clear()
    prompt = np.random.default_rng(0).integers(0, 256, CONTEXT - 3)
    assert list(generator.tokens(prompt)) == greedy_by_oracle(folder / "model.onnx", prompt, 4)
    assert (generator.usage.prompt_tokens, generator.usage.ending) == (CONTEXT - 3, "context")


def test_the_cache_is_appended_to_in_place(generator):
    carry = generator._config.carry
    stream = generator._model.stream(carry=carry)
    stream.run(np.array([PROMPT]))
    (compiled,) = stream._routine.start.parts
    assert {name: x.input for name, x in compiled.part.extensions.items()} == carry


def test_calls_do_not_disturb_each_other(generator):
    alone = [list(generator.tokens(ids, max_tokens=6)) for ids in (PROMPT, [3])]
    in_turns = zip(*(generator.tokens(ids, max_tokens=6) for ids in (PROMPT, [3])), strict=True)
    assert list(map(list, zip(*in_turns, strict=True))) == alone


def test_any_end_token_ends_the_answer(generator, tmp_path):
    whole = list(generator.tokens(PROMPT, max_tokens=8))
    ended = lite.Generator(write_folder(tmp_path, decoder(), ends=[END, whole[5]]))
    assert list(ended.tokens(PROMPT, max_tokens=8)) == whole[: whole.index(whole[5])]
    assert ended.usage.ending == "end_token"


def test_a_seed_repeats_the_draws(generator):
    first, again, other, narrow = (
        list(generator.tokens(PROMPT, max_tokens=10, temperature=2, seed=seed, top_k=top_k))
        for seed, top_k in ((1, 0), (1, 0), (2, 0), (3, 1))
    )
    assert first == again != other
    assert narrow == list(generator.tokens(PROMPT, max_tokens=10))


@pytest.mark.parametrize(
    ("options", "weights"),
    [
        ({"temperature": 1}, [1, 4, 2, 3]),
        ({"temperature": 0.5}, [1, 16, 4, 9]),
        ({"temperature": 1, "top_k": 3}, [0, 4, 2, 3]),
        ({"temperature": 1, "top_p": 0.69}, [0, 4, 0, 3]),
        ({"temperature": 1, "top_k": 3, "top_p": 0.75}, [0, 4, 0, 3]),
        ({"temperature": 1e-320}, [0, 1, 0, 0]),
    ],
)
def test_draws_follow_their_probabilities(options, weights):
    sampler, logits = Sampler(**options, seed=0), np.log(np.float32([1, 4, 2, 3]))
    counts = np.bincount([sampler.pick(logits) for _ in range(2000)], minlength=4)
    np.testing.assert_allclose(counts / 2000, np.divide(weights, sum(weights)), 0.25)


def test_characters_are_never_split(folder):
    pieces = Vocabulary(folder).pieces([*"aé🙂日".encode(), USER, *"b本".encode()[:-1]])
    assert list(pieces) == ["a", "é", "🙂", "日", "b"]


def test_text_goes_through_the_template(generator):
    asked = [START, SYSTEM, *b"Be brief", END, USER, *b"Hi", END, ASSISTANT]
    expected = as_text(generator.tokens(asked, max_tokens=20))
    assert expected and "".join(generator.text("Hi", max_tokens=20, system="Be brief")) == expected
    raw = "".join(generator.text("Hi", max_tokens=20, raw=True))
    assert raw == as_text(generator.tokens(b"Hi", max_tokens=20)) != expected


def test_a_chat_keeps_its_cache(generator):
    chat, first = generator.chat(), [START, USER, *b"Hi", END, ASSISTANT]
    answer = list(generator.tokens(first, max_tokens=9))
    second = [END, USER, *b"More", END, ASSISTANT]
    expected = as_text(generator.tokens(first + answer + second, max_tokens=9))
    assert "".join(chat.reply("Hi", max_tokens=9)) == as_text(answer)
    with pytest.raises(lite.LiteError, match="with the chat so far"):
        chat.reply("long" * CONTEXT)
    assert "".join(chat.reply("More", max_tokens=9)) == expected
    assert generator.usage.prompt_tokens == 1 + len(second)
    assert [x["role"] for x in chat.messages] == ["user", "assistant"] * 2


def test_a_template_that_rewrites_earlier_turns_starts_afresh(copy):
    (copy / "chat_template.jinja").unlink()
    only_last = "{% generation %}{{ messages[-1].content }}{% endgeneration %}"
    settings = {"chat_template": [{"name": "default", "template": only_last}]}
    (copy / "tokenizer_config.json").write_text(json.dumps(settings))
    generator = lite.Generator(copy)
    chat = generator.chat()
    for turn in ("one", "two"):
        expected = as_text(generator.tokens(turn.encode(), max_tokens=9))
        assert "".join(chat.reply(turn, max_tokens=9)) == expected


@pytest.mark.parametrize(
    ("ids", "options", "cause"),
    [
        ([], {}, "empty"),
        (
            [1] * (CONTEXT + 1),
            {},
            f"has {CONTEXT + 1} tokens, but the model's context holds {CONTEXT}",
        ),
        ([1, -1], {}, "token -1"),
        ([261], {}, "token 261"),
        ("text", {}, "integers"),
        ([1], {"max_tokens": -1}, "max_tokens"),
        ([1], {"temperature": float("nan")}, "temperature"),
        ([1], {"top_p": 0}, "top_p"),
        ([1], {"top_k": 1.5}, "top_k"),
    ],
)
def test_bad_arguments_are_refused_at_once(generator, ids, options, cause):
    with pytest.raises(lite.LiteError, match=cause):
        generator.tokens(ids, **options)


def test_the_command_answers(cli, folder, generator):
    flags = "--prompt=Hi", "--max_tokens=12", "--temperature=0.7", "--seed=4", "--top_p=0.9"
    expected = "".join(generator.text("Hi", max_tokens=12, temperature=0.7, seed=4, top_p=0.9))
    ran = cli("generate", folder, *flags, "--threads=2")
    assert (ran.status, ran.out) == (0, expected + "\n")
    assert "prompt: 6 tokens" in ran.err and ran.err.count("tokens/s") == 2
    report = cli("generate", folder, *flags, "--json").json()
    assert report["text"] == expected and report["answer_tokens_per_second"] > 0


def test_the_command_chats(cli, folder, generator, monkeypatch):
    chat = generator.chat("Be brief")
    expected = "".join("".join(chat.reply(turn, max_tokens=7)) + "\n" for turn in ("one", "two"))
    monkeypatch.setattr("sys.stdin", io.StringIO("one\n\ntwo\r\n"))
    ran = cli("generate", folder, "--max_tokens=7", "--system=Be brief")
    assert (ran.status, ran.out) == (0, expected)


@pytest.mark.parametrize(
    ("name", "contents", "cause"),
    [
        ("genai_config.json", None, "has no genai_config.json"),
        ("genai_config.json", "{", "is not JSON"),
        (
            "genai_config.json",
            '{"model": {"decoder": []}}',
            "has no model.decoder.num_hidden_layers",
        ),
        ("model.onnx", None, "cannot read"),
        ("model.onnx.data", "short", "has 5 bytes"),
        ("tokenizer.json", "{}", "is not a tokenizer"),
        ("chat_template.jinja", "{% if %}", "the chat template failed"),
        ("chat_template.jinja", "{{ raise_exception('no users') }}", "no users"),
        ("chat_template.jinja", "{{ messages.pop() }}" + TEMPLATE, "unsafe"),
    ],
)
def test_a_damaged_folder_is_refused(cli, copy, name, contents, cause):
    (copy / name).unlink()
    if contents:
        (copy / name).write_text(contents)
    cli("generate", copy, "--prompt=Hi").assert_refused(cause)


def test_bad_usage(cli, folder):
    cli("generate", folder, "--prompt=" + "x" * CONTEXT).assert_refused("context holds")
    cli("generate", folder, "--prompt=\udcff").assert_refused("not valid Unicode")
    cli("generate", folder, "--prompt=x", "--raw", "--system=y").assert_refused("--system")
    cli("generate", folder, "--raw").assert_refused("give a --prompt")
    cli("generate", folder / "model.onnx", "--prompt=x").assert_refused("is not a folder")
