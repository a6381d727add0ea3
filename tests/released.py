"""Tiny checkpoints in the layouts of released reward models, and their plain forward passes."""

import json
import string

import pytest
import torch
from safetensors.torch import save_file
from tiny import byte_tokenizer, chat, items, responses
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors
from transformers import AutoConfig, AutoModel, PreTrainedTokenizerFast

import rewardaudit

HIDDEN, VOCABULARY = 32, 272
TOKEN_KINDS = ("bos", "eos", "pad")
SHAPE = {
    "vocab_size": VOCABULARY,
    "hidden_size": HIDDEN,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "max_position_embeddings": 2048,
    "initializer_range": 0.2,
}
DECODER = {"num_key_value_heads": 2, "rope_theta": 500.0, "rms_norm_eps": 1e-5}
BODIES = {
    "llama": DECODER,
    "mistral": DECODER,
    "qwen2": DECODER,
    "gemma": DECODER | {"head_dim": 8},
    "gpt_neox": {"rotary_pct": 0.5, "rotary_emb_base": 500},
    "deberta-v2": {
        "relative_attention": True,
        "position_buckets": 16,
        "pos_att_type": ["p2c", "c2p"],
        "norm_rel_ebd": "layer_norm",
        "share_att_key": True,
        "position_biased_input": False,
        "type_vocab_size": 0,
        "pooler_hidden_size": HIDDEN,
    },
}

# Whole words keep the golden tokens short. As in SentencePiece, "▁" stands for a space.
WORDS = """
    ▁Q ▁A ▁B ▁+ ▁- ▁ки ки ▁# ▁Human Human Assistant ▁[INST] [INST] ▁[/INST] ▁BEGINNING ▁OF
    ▁CONVERSATION ▁USER ▁ASSISTANT system user assistant ▁Step Step ▁Question ▁Solution Answer
    Let's ▁think ▁step ▁by
"""
PIECES = ["<unk>", "<s>", "</s>", "▁", "\n", *string.printable[:94], *WORDS.split()]

CHATML = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
LLAMA3 = (
    "{{ bos_token }}{% for m in messages %}<|start_header_id|>{{ m.role }}<|end_header_id|>\n\n"
    "{{ m.content | trim }}<|eot_id|>{% endfor %}"
    "{% if add_generation_prompt %}<|start_header_id|>assistant<|end_header_id|>\n\n{% endif %}"
)
LLAMA3_TOKENS = """
    <s> <|start_header_id|> user <|end_header_id|> ¶¶ Q <|eot_id|>
    <|start_header_id|> assistant <|end_header_id|> ¶¶ A <|eot_id|>
"""
CHATML_TOKENS = "<|im_start|> user ¶ Q <|im_end|> ¶ <|im_start|> assistant ¶ A <|im_end|>"
QWEN_SYSTEM = r"Please reason step by step, and put your final answer within \boxed{}."

# The first row is the one whose tokens are written out. Its responses share prefixes.
ROWS = [
    ("Q", "A", "A longer reply.", "A longer retort."),
    ("What is 2 + 2, and why?", "It is 4.\n\nCount them.", "It is 5"),
]


def make_tokenizer(*markers, prefix="never", single="$A", pair=None, pieces=(), **settings):
    """`prefix` says where a space is made up: "first" (Llama 2), "always" (its legacy mode)."""
    vocabulary = [(piece, -1.0) for piece in [*PIECES, *pieces]]
    core = Tokenizer(models.Unigram(vocabulary, unk_id=0))
    core.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme=prefix, split=False)
    core.decoder = decoders.Metaspace(prepend_scheme=prefix, split=False)
    specials = [*PIECES[:3], *markers]
    core.add_special_tokens(specials)
    core.post_processor = processors.TemplateProcessing(
        single, pair, [(token, core.token_to_id(token)) for token in specials]
    )
    names = {"unk_token": "<unk>", "bos_token": "<s>", "eos_token": "</s>"}
    return PreTrainedTokenizerFast(tokenizer_object=core, **names | settings)


def llama2_tokenizer(*markers, **settings):
    return make_tokenizer(*markers, **{"prefix": "first", "single": "<s> $A"} | settings)


def llama3_tokenizer(*markers, **settings):
    return make_tokenizer(
        *("<|start_header_id|>", "<|end_header_id|>", "<|eot_id|>", *markers),
        single="<s> $A",
        pieces=["\n\n"],
        **{"chat_template": LLAMA3, "eos_token": "<|eot_id|>"} | settings,
    )


def chatml_tokenizer(*markers, **settings):
    defaults = {"chat_template": CHATML, "eos_token": "<|im_end|>"}
    return make_tokenizer("<|im_start|>", "<|im_end|>", *markers, **defaults | settings)


def qwen_tokenizer(template):
    """A token per byte, since transformers reads any Qwen2 vocabulary as a byte-level one."""
    tokenizer = byte_tokenizer(template)
    tokenizer.add_tokens(["<|im_start|>", "<|im_end|>", "<extra_0>"], special_tokens=True)
    return tokenizer


def qwen_tokens(response):
    return f"""
        <|im_start|> s y s t e m Ċ {" ".join(QWEN_SYSTEM.replace(" ", "Ġ"))} <|im_end|> Ċ
        <|im_start|> u s e r Ċ Q <|im_end|> Ċ
        <|im_start|> a s s i s t a n t Ċ {response} <|im_end|> Ċ
    """


def deberta_tokenizer(*markers):
    return make_tokenizer(
        *("[PAD]", "[CLS]", "[SEP]", *markers),
        prefix="always",
        single="[CLS] $A [SEP]",
        pair="[CLS] $A [SEP] $B:1 [SEP]:1",
        **dict.fromkeys(["bos_token", "cls_token"], "[CLS]"),
        **dict.fromkeys(["eos_token", "sep_token"], "[SEP]"),
        pad_token="[PAD]",
    )


def golden_ids(tokenizer, tokens):
    """Looks up tokens that are written out with spaces between, and "¶" for a line break."""
    vocabulary = tokenizer.get_vocab()
    return [vocabulary[token.replace("¶", "\n")] for token in tokens.split()]


class Release:
    """A random body, to which a test adds the family's head under its released names."""

    def __init__(self, tokenizer, body="llama", prefix="model.", **config):
        torch.manual_seed(0)
        self.tokenizer = tokenizer
        ids = {f"{name}_token_id": getattr(tokenizer, f"{name}_token_id") for name in TOKEN_KINDS}
        shape = SHAPE | BODIES[body] | ids
        self.config = {"model_type": body, **shape, **config}
        built = AutoConfig.for_model(body, **{name: self.config[name] for name in shape})
        self.body = AutoModel.from_config(built, attn_implementation="eager")
        self.body.eval().requires_grad_(False)
        for weight in self.body.parameters():
            if weight.ndim == 1:  # Left as ones and zeros, norms and biases could be mixed up.
                weight += 0.2 * torch.randn_like(weight)
        self.weights = {prefix + name: each for name, each in self.body.state_dict().items()}

    def linear(self, name, outputs=1, inputs=HIDDEN, bias=False):
        layer = torch.nn.Linear(inputs, outputs, bias).requires_grad_(False)
        self.weights |= {f"{name}.{part}": each for part, each in layer.state_dict().items()}
        return layer

    def save(self, folder):
        self.tokenizer.save_pretrained(folder)
        (folder / "config.json").write_text(json.dumps(self.config))
        save_file(self.weights, folder / "model.safetensors", {"format": "pt"})
        return str(folder)

    def states(self, ids):
        return self.body(torch.tensor([ids])).last_hidden_state[0]

    def last(self, text, **options):
        return self.states(self.tokenizer.encode(text, **options))[-1]

    def last_of_chat(self, prompt, response, ending=""):
        text = self.tokenizer.apply_chat_template(chat(prompt, response), tokenize=False)
        return self.last(text + ending, add_special_tokens=False)


def model_settings(run):
    return run.to_dict()["settings"]["models"][0]


def assert_reading(run, recipe, tokenizer, tokens):
    reading = model_settings(run)["reading"]
    assert reading["recipe"] == recipe
    found = tokenizer.convert_ids_to_tokens(reading["token_ids"])
    assert reading["token_ids"] == golden_ids(tokenizer, tokens), found


def assert_scores(spec, reference, rows=ROWS):
    """`reference` gives the score of a prompt and a response."""
    run = rewardaudit.score(spec, items(*rows), cache=False)
    expected = [float(reference(prompt, response)) for prompt, response in responses(*rows)]
    assert run.scores["score"].tolist() == pytest.approx(expected, abs=1e-4)
    return run


def assert_decoder(spec, recipe, tokenizer, tokens, reference):
    run = assert_scores(spec, reference)
    assert_reading(run, recipe, tokenizer, tokens)
    assert model_settings(run)["details"]["attention"] == "prefix tree"
    return run
