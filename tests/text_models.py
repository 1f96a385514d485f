"""Tiny seeded decoders, in folders like those of ONNX Runtime's model builder."""

import json

import numpy as np
import onnx
from onnx import helper
from onnx_models import graph, model, node
from shared_data import oracle

import lite

WIDTH, HEADS, KEY_HEADS, DEPTH, LAYERS, CONTEXT = 64, 4, 2, 16, 2, 320
SPECIAL = ["<s>", "</s>", "<|user|>", "<|assistant|>", "<|system|>"]
VOCABULARY = 256 + len(SPECIAL)
END = 256 + SPECIAL.index("</s>")
TEMPLATE = (
    "{{ bos_token }}{% for m in messages %}<|{{ m.role }}|>{{ m.content }}{{ eos_token }}"
    "{% endfor %}{% if add_generation_prompt %}<|assistant|>{% endif %}"
)
PASTS = [f"past_key_values.{i}.{part}" for i in range(LAYERS) for part in ("key", "value")]
PRESENTS = [name.replace("past_key_values", "present") for name in PASTS]
PAST_CONV, PRESENT_CONV = f"past.{LAYERS}.conv", f"present.{LAYERS}.conv"
SHORT_CONTEXT = 16


def _tokenizer():
    """Each byte is the token of its value. One that does not print has a stand-in from 256 on."""
    hidden = [*range(33), *range(127, 161), 173]
    letters = [chr(256 + hidden.index(byte) if byte in hidden else byte) for byte in range(256)]
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    by_bytes = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False}
    return {
        "version": "1.0",
        "added_tokens": [
            {"id": 256 + i, "content": text, "special": True, **flags}
            for i, text in enumerate(SPECIAL)
        ],
        "pre_tokenizer": by_bytes,
        "decoder": by_bytes,
        "model": {"type": "BPE", "vocab": {x: i for i, x in enumerate(letters)}, "merges": []},
    }


def _fused(operator, inputs, outputs, **attributes):
    return node(operator, inputs, outputs, domain="com.microsoft", **attributes)


def _layer(i, takes_positions, attention):
    """Adds to the hidden state `i`. The names of its values end in that number."""

    def own(names):
        return [name.replace("#", str(i)) for name in names.split(",")]

    inputs = f"qkv#,,,{PASTS[2 * i]},{PASTS[2 * i + 1]},last_keys,total,cos,sin"
    return [
        node("SimplifiedLayerNormalization", own("hidden#,gain"), own("normed#")),
        node("MatMul", own("normed#,qkv_weights#"), own("qkv#")),
        _fused(
            "GroupQueryAttention",
            own(inputs + ",position_ids" * takes_positions),
            [f"heads{i}", *PRESENTS[2 * i : 2 * i + 2]],
            num_heads=HEADS,
            kv_num_heads=KEY_HEADS,
            do_rotary=1,
            **attention,
        ),
        node("MatMul", own("heads#,out_weights#"), own("out#")),
        _fused("SkipSimplifiedLayerNormalization", own("hidden#,out#,gain"), own("x#,,,sum#")),
        node("MatMul", own("x#,up_weights#"), own("up#")),
        _fused("QuickGelu", own("up#"), own("active#"), alpha=1.0),
        node("Add", own("active#,sum#"), f"hidden{i + 1}"),
    ]


def _chosen_angles(angles):
    """As in Phi-3, whose positions turn more slowly in a long sequence."""

    def branch(name, turns):
        tables = {f"{name}_cos": np.cos(turns), f"{name}_sin": np.sin(turns)}
        constants = [node("Constant", [], k, value=np.float32(x)) for k, x in tables.items()]
        return graph(constants, outputs=dict.fromkeys(tables, turns.shape))

    branches = {"then_branch": branch("long", angles / 4), "else_branch": branch("short", angles)}
    return [
        node("Constant", [], "threshold", value=np.array(SHORT_CONTEXT)),
        node("Greater", "wide_total threshold", "is_long"),
        node("If", "is_long", "cos sin", **branches),
    ]


def _convolution():
    """As in LFM2. It lies before the layers that attend, but has the number after theirs."""
    return [
        node("Transpose", "embedded", "channels", perm=[0, 2, 1]),
        _fused("CausalConvWithState", ["channels", "taps", "", PAST_CONV], ["mixed", PRESENT_CONV]),
        node("Transpose", "mixed", "hidden0", perm=[0, 2, 1]),
    ]


def decoder(
    takes_positions=False, vocabulary=VOCABULARY, is_long=False, convolves=False, **attention
):
    """Its output layer is its embedding, under a soft cap."""
    rng = np.random.default_rng(0)
    angles = np.arange(CONTEXT)[:, None] / 100 ** np.linspace(0, 1, DEPTH // 2)
    floats = {"cos": np.cos(angles), "sin": np.sin(angles), "gain": rng.normal(1, 0.5, WIDTH)}
    floats |= {"table": rng.normal(0, 0.05, (vocabulary, WIDTH)), "cap": 9}
    nodes = [
        node("ReduceSum", "attention_mask axis", "counts", keepdims=0),
        node("Sub", "counts one", "wide_last_keys"),
        node("Cast", "wide_last_keys", "last_keys", to=onnx.TensorProto.INT32),
        node("Shape", "attention_mask", "mask_shape"),
        node("Gather", "mask_shape one", "wide_total"),
        node("Cast", "wide_total", "total", to=onnx.TensorProto.INT32),
        node("Gather", "table input_ids", "embedded" if convolves else "hidden0"),
    ]
    if is_long:
        nodes += _chosen_angles(angles)
        del floats["cos"], floats["sin"]
    if convolves:
        nodes += _convolution()
        floats["taps"] = rng.normal(0, 1, (WIDTH, 1, 3))
    for i in range(LAYERS):
        nodes += _layer(i, takes_positions, attention)
        widths = {"qkv": (HEADS + 2 * KEY_HEADS) * DEPTH, "out": WIDTH, "up": WIDTH}
        floats |= {f"{x}_weights{i}": rng.normal(0, 0.2, (WIDTH, n)) for x, n in widths.items()}
    nodes += [
        node("Transpose", "table", "tied", perm=[1, 0]),
        node("MatMul", f"hidden{LAYERS} tied", "scores"),
        node("Div", "scores cap", "shares"),
        node("Tanh", "shares", "squashed"),
        node("Mul", "squashed cap", "logits"),
    ]
    inputs = dict.fromkeys(
        ["input_ids"] + ["position_ids"] * takes_positions, (np.int64, ("b", "s"))
    )
    inputs |= {"attention_mask": (np.int64, ("b", "t"))}
    inputs |= dict.fromkeys(PASTS, ("b", KEY_HEADS, "p", "d"))
    outputs = {"logits": ("b", "s", vocabulary)} | dict.fromkeys(
        PRESENTS, ("b", KEY_HEADS, "t", "d")
    )
    if convolves:
        inputs[PAST_CONV] = outputs[PRESENT_CONV] = ("b", WIDTH, 2)
    constants = {name: np.float32(x) for name, x in floats.items()}
    proto = model(nodes, inputs, outputs, constants | {"axis": np.int64([1]), "one": np.int64(1)})
    proto.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    return proto


def write_folder(folder, proto, weights=None, ends=END, template=TEMPLATE):
    """`weights` is None, "int4" or "int8"."""
    folder.mkdir(exist_ok=True)
    path, vocabulary = folder / "model.onnx", proto.graph.output[0].type.tensor_type.shape.dim[2]
    if weights:
        lite.quantize_weights(_saved(proto, folder / "float.onnx"), path, weights)
    _saved(onnx.load(path) if weights else proto, path)
    sizes = {"head_size": DEPTH, "num_hidden_layers": LAYERS, "num_key_value_heads": KEY_HEADS}
    if proto.graph.input[-1].name == PAST_CONV:
        kinds = ["full_attention"] * LAYERS + ["conv"]
        sizes |= {"num_hidden_layers": len(kinds), "layer_types": kinds}
    described = {
        "context_length": CONTEXT,
        "vocab_size": vocabulary.dim_value,
        "eos_token_id": ends,
    }
    files = {
        "genai_config.json": {"model": {**described, "decoder": sizes}},
        "tokenizer.json": _tokenizer(),
        "tokenizer_config.json": {"bos_token": "<s>", "eos_token": {"content": "</s>"}},
    }
    for name, contents in files.items():
        (folder / name).write_text(json.dumps(contents))
    if template:
        (folder / "chat_template.jinja").write_text(template)
    return folder


def _saved(proto, path):
    """With its weights in a second file."""
    copy = onnx.ModelProto.FromString(proto.SerializeToString())
    onnx.save(copy, path, save_as_external_data=True, location=f"{path.name}.data")
    return path


def greedy_by_oracle(model_source, prompt, count):
    """Each token comes from a run over all those before it, with an empty cache."""
    session, ids = oracle(model_source), list(prompt)
    for _ in range(count):
        feeds = dict.fromkeys(PASTS, np.zeros((1, KEY_HEADS, 0, DEPTH), np.float32))
        feeds |= {"input_ids": np.array([ids]), "attention_mask": np.ones((1, len(ids)), np.int64)}
        feeds[PAST_CONV] = np.zeros((1, WIDTH, 2), np.float32)
        feeds["position_ids"] = np.arange(len(ids))[None]
        [logits] = session.run(["logits"], {x.name: feeds[x.name] for x in session.get_inputs()})
        ids.append(int(logits[0, -1].argmax()))
    return ids[len(prompt) :]
