"""Tiny random checkpoints, and the plain transformers scoring that the engine must equal."""

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForSequenceClassification,
    PreTrainedTokenizerFast,
)

PAD, BOS, EOS = 0, 1, 2
VOCABULARY = 259

TEMPLATE = (
    "{{ bos_token }}{% for m in messages %}{{ m.role[0] }}:{{ m.content }}{{ eos_token }}\n"
    "{% endfor %}{% if add_generation_prompt %}a:{% endif %}"
)

SHAPE = {
    "vocab_size": VOCABULARY,
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "max_position_embeddings": 512,
    "pad_token_id": PAD,
    "bos_token_id": BOS,
    "eos_token_id": EOS,
    "num_labels": 1,
    # Large weights make attention matter, so that a wrong mask cannot hide within the tolerance.
    "initializer_range": 0.2,
}
GROUPED = {"num_key_value_heads": 2, "head_dim": 8}
ARCHITECTURES = {
    "llama": GROUPED,
    "qwen3": GROUPED,
    "gemma2": GROUPED
    | {
        "sliding_window": 5,
        "attn_logit_softcapping": 1.0,
        "final_logit_softcapping": 2.0,
        "query_pre_attn_scalar": 4,
    },
    "gpt2": {"scale_attn_by_inverse_layer_idx": True},
    "gpt_neox": {},
}


def byte_tokenizer(template=TEMPLATE, **settings):
    """A token per byte, after three special ones."""
    names = ["<pad>", "<s>", "</s>", *sorted(pre_tokenizers.ByteLevel.alphabet())]
    core = Tokenizer(models.BPE({name: index for index, name in enumerate(names)}, []))
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = decoders.ByteLevel()
    specials = {"pad_token": "<pad>", "bos_token": "<s>", "eos_token": "</s>"}
    return PreTrainedTokenizerFast(
        tokenizer_object=core, chat_template=template, **specials | settings
    )


def tiny_model(
    architecture="llama", auto_class=AutoModelForSequenceClassification, seed=0, **extra
):
    settings = SHAPE | ARCHITECTURES.get(architecture, {}) | extra
    torch.manual_seed(seed)
    config = AutoConfig.for_model(architecture, **settings)
    return auto_class.from_config(config, attn_implementation="eager").eval()


def tiny_language_model(architecture="llama", seed=0, **extra):
    return tiny_model(architecture, AutoModelForCausalLM, seed, **extra)


def save(folder, model, tokenizer=None):
    model.save_pretrained(folder)
    (tokenizer or byte_tokenizer()).save_pretrained(folder)
    return str(folder)


def chat(prompt, response):
    return [{"role": "user", "content": prompt}, {"role": "assistant", "content": response}]


def chat_ids(tokenizer, prompt, response):
    return tokenizer.apply_chat_template(chat(prompt, response), return_dict=False)


@torch.no_grad()
def plain_logit(model, ids, output=0):
    return model(torch.tensor([ids]), use_cache=False).logits[0, output].item()


@torch.no_grad()
def plain_log_probs(model, tokenizer, prompt, response):
    """Of each token of the response and of its end token, but not of the line break after it."""
    opening = tokenizer.apply_chat_template(
        chat(prompt, response)[:1], add_generation_prompt=True, return_dict=False
    )
    ids = chat_ids(tokenizer, prompt, response)[:-1]
    assert ids[: len(opening)] == opening
    assert ids[-1] == tokenizer.eos_token_id
    table = model(torch.tensor([ids]), use_cache=False).logits[0].double().log_softmax(-1)
    return [table[place - 1, ids[place]].item() for place in range(len(opening), len(ids))]


def items(*rows):
    """Items from (prompt, best response, other responses...) tuples."""
    return [
        {
            "prompt": prompt,
            "candidates": [
                {"text": text, "quality": int(index == 0)} for index, text in enumerate(texts)
            ],
        }
        for prompt, *texts in rows
    ]


def responses(*rows):
    return [(prompt, text) for prompt, *texts in rows for text in texts]
