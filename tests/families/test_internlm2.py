"""InternLM2, against a forward pass on its own fused weights that uses no Llama code."""

import io
import json

import pytest
import torch
from released import (
    CHATML,
    CHATML_TOKENS,
    HIDDEN,
    ROWS,
    Release,
    assert_decoder,
    assert_scores,
    chatml_tokenizer,
    model_settings,
)
from sentencepiece import SentencePieceProcessor, SentencePieceTrainer
from tiny import chat_ids
from torch.nn.functional import rms_norm, scaled_dot_product_attention, silu

GROUPS, QUERIES, WIDTH = 2, 2, 8  # Each group is its query heads, then a key and a value.
TEMPLATE = "{{ bos_token }}" + CHATML
OWN_TOKENIZER = {
    "tokenizer_class": "InternLM2Tokenizer",
    "auto_map": {"AutoTokenizer": ["own.InternLM2Tokenizer", "own.InternLM2TokenizerFast"]},
}
LAYER = {
    "attention.wqkv": (GROUPS * (QUERIES + 2) * WIDTH, HIDDEN),
    "attention.wo": (HIDDEN, HIDDEN),
    "feed_forward.w1": (48, HIDDEN),
    "feed_forward.w2": (HIDDEN, 48),
    "feed_forward.w3": (48, HIDDEN),
    "attention_norm": (HIDDEN,),
    "ffn_norm": (HIDDEN,),
}


def internlm2(template=TEMPLATE, **config):
    tokenizer = chatml_tokenizer("<|reward|>", chat_template=template, single="<s> $A")
    release = Release(
        tokenizer,
        architectures=["InternLM2ForRewardModel"],
        model_type="internlm2",
        reward_token_id=tokenizer.convert_tokens_to_ids("<|reward|>"),
        bias=False,
        hidden_act="silu",
        **config,
    )
    shapes = {f"model.layers.{n}.{name}": each for n in (0, 1) for name, each in LAYER.items()}
    shapes["model.tok_embeddings"] = (release.config["vocab_size"], HIDDEN)
    shapes |= {"model.norm": (HIDDEN,), "v_head": (1, HIDDEN)}
    release.weights = {
        f"{name}.weight": 0.2 * torch.randn(shape) + (len(shape) == 1)
        for name, shape in shapes.items()
    }
    return release


def rotate(x, stretch):
    speeds = 500.0 ** -(torch.arange(0, WIDTH, 2) / WIDTH)
    angles = torch.outer(torch.arange(x.shape[-2]) / stretch, speeds)
    turned = torch.complex(*x.chunk(2, -1)) * torch.polar(torch.ones(()), angles)
    return torch.cat([turned.real, turned.imag], -1)


def reward(release, ids, stretch=1):
    if ids[-1] != release.config["reward_token_id"]:
        ids.append(release.config["reward_token_id"])
    weights = release.weights
    x = weights["model.tok_embeddings.weight"][ids]
    for n in (0, 1):
        qkv, out, w1, w2, w3, before, after = (
            weights[f"model.layers.{n}.{name}.weight"] for name in LAYER
        )
        fused = rms_norm(x, [HIDDEN], before, 1e-5) @ qkv.T
        fused = fused.view(len(ids), GROUPS, QUERIES + 2, WIDTH).permute(1, 2, 0, 3)
        q, k, v = fused.split([QUERIES, 1, 1], dim=1)
        mixed = scaled_dot_product_attention(
            rotate(q, stretch), rotate(k, stretch), v, is_causal=True, enable_gqa=True
        )
        x = x + mixed.permute(2, 0, 1, 3).flatten(1) @ out.T
        normed = rms_norm(x, [HIDDEN], after, 1e-5)
        x = x + (silu(normed @ w1.T) * (normed @ w3.T)) @ w2.T
    return weights["v_head.weight"] @ rms_norm(x[-1], [HIDDEN], weights["model.norm.weight"], 1e-5)


def check(release, folder, stretch=1):
    tokens = f"<s> {CHATML_TOKENS} ¶ <|reward|>"

    def reference(p, r):
        return reward(release, chat_ids(release.tokenizer, p, r), stretch)

    assert_decoder(folder, "internlm2", release.tokenizer, tokens, reference)


@pytest.mark.parametrize(
    ("scaling", "stretch"),
    [
        (None, 1),
        ({"type": "dynamic", "factor": 2.0}, 1),  # It acts only beyond the trained length.
        ({"type": "linear", "factor": 2.0}, 2),
    ],
)
def test_internlm2(scaling, stretch, tmp_path):
    release = internlm2(rope_scaling=scaling)
    check(release, release.save(tmp_path), stretch)


def test_a_reward_token_that_the_template_writes_is_not_added_again(tmp_path):
    release = internlm2(TEMPLATE + "<|reward|>")
    check(release, release.save(tmp_path))


def test_neither_its_model_code_nor_its_tokenizer_code_is_run(tmp_path):
    release = internlm2(auto_map={"AutoConfig": "own.Config", "AutoModel": "own.Model"})
    folder = release.save(tmp_path)
    file = tmp_path / "tokenizer_config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | OWN_TOKENIZER))
    (tmp_path / "own.py").write_text("raise SystemExit('this ran')")
    check(release, folder)


@pytest.mark.parametrize("dummy_prefix", [False, True])
def test_a_tokenizer_that_is_only_a_sentencepiece_file(dummy_prefix, tmp_path):
    file = io.BytesIO()
    SentencePieceTrainer.train(
        sentence_iterator=iter(["user assistant", *ROWS[0], *ROWS[1], "    indented"] * 5),
        model_writer=file,
        model_type="bpe",
        vocab_size=340,
        byte_fallback=True,
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        allow_whitespace_only_pieces=True,
        add_dummy_prefix=dummy_prefix,
        user_defined_symbols=[f"[UNUSED_TOKEN_{n}]" for n in range(3)],
        minloglevel=2,
    )
    # As released, the chat tokens take over the ids of the unused pieces.
    specials = ["<unk>", "<s>", "</s>", "<|im_start|>", "<|im_end|>", "<|reward|>"]
    settings = OWN_TOKENIZER | {
        "added_tokens_decoder": {n: {"content": token} for n, token in enumerate(specials)},
        "chat_template": TEMPLATE,
        "bos_token": "<s>",
        "eos_token": "</s>",
    }
    release = internlm2(vocab_size=340)
    release.config["reward_token_id"] = 5
    folder = release.save(tmp_path)
    for other in ("tokenizer.json", "chat_template.jinja"):
        (tmp_path / other).unlink()
    (tmp_path / "tokenizer.model").write_bytes(file.getvalue())
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(settings))
    encode = SentencePieceProcessor(model_proto=file.getvalue()).encode

    def ids(p, r):
        user, assistant, gap = encode([f"user\n{p}", f"assistant\n{r}", "\n"])
        return [1, 3, *user, 4, *gap, 3, *assistant, 4, *gap, 5]

    rows = [*ROWS, ("Say it in 中文", "  Two  spaces,\ta tab,     five. ", "naïve 🙂")]
    run = assert_scores(folder, lambda p, r: reward(release, ids(p, r)), rows)
    assert model_settings(run)["reading"]["token_ids"] == ids("Q", "A")
