"""Adapters written by PEFT, against PEFT's own forward pass."""

import pytest
import torch
from peft import LoraConfig, get_peft_model
from released import LLAMA3_TOKENS, ROWS, VOCABULARY, Release, assert_decoder, llama3_tokenizer
from safetensors.torch import save_file
from tiny import chat_ids, items
from transformers import AutoModelForCausalLM, AutoModelForSequenceClassification

import rewardaudit

TOKENIZER = llama3_tokenizer()


@pytest.fixture
def base(tmp_path):
    release = Release(TOKENIZER, architectures=["LlamaForCausalLM"])
    release.linear("lm_head", VOCABULARY)
    release.save(tmp_path / "base")
    return tmp_path / "base"


def adapt(base, task="SEQ_CLS", **settings):
    """Saves an adapter beside the base, with every trainable weight moved as if by training."""
    if task == "SEQ_CLS":
        model = AutoModelForSequenceClassification.from_pretrained(base, num_labels=1)
    else:
        model = AutoModelForCausalLM.from_pretrained(base)
    settings = {"r": 4, "lora_alpha": 6, "target_modules": "all-linear"} | settings
    model = get_peft_model(model, LoraConfig(task_type=task, **settings)).eval()
    for weight in model.parameters():
        if weight.requires_grad:
            weight.data += 0.1 * torch.randn_like(weight)
    model.save_pretrained(base.parent / "adapter", save_embedding_layers=False)
    return model.requires_grad_(False), base.parent / "adapter"


def forward(model, prompt, response):
    ids = torch.tensor([chat_ids(TOKENIZER, prompt, response)])
    return model(input_ids=ids, output_hidden_states=True)


def check(spec, model):
    assert_decoder(
        spec, "classifier", TOKENIZER, LLAMA3_TOKENS, lambda p, r: forward(model, p, r).logits
    )


@pytest.mark.parametrize(
    "settings",
    [
        {"target_modules": ["q_proj", "v_proj"]},
        {"use_rslora": True},
        {
            "rank_pattern": {"q_proj": 2, "layers.1.mlp.up_proj": 8},
            "alpha_pattern": {"v_proj": 20, r"^model\.layers\.0\.mlp\..*": 1},
        },
        {"modules_to_save": ["input_layernorm"]},
        {"target_modules": ["embed_tokens", "o_proj"]},
    ],
    ids=["lora", "rslora", "patterns", "saved modules", "embeddings"],
)
def test_lora(settings, base):
    model, folder = adapt(base, **settings)
    check(folder, model)


def test_dora_is_exact_or_refused_but_never_read_as_plain_lora(base):
    model, folder = adapt(base, use_dora=True)
    try:
        check(folder, model)
    except rewardaudit.ModelError as error:
        assert "dora" in str(error).lower()  # noqa: PT017


def test_a_base_that_has_moved_is_given_as_an_option(base):
    model, folder = adapt(base)
    check(f"{folder},base={base.rename(base.parent / 'moved')}", model)


def test_the_adapters_own_tokenizer_comes_before_its_bases(base):
    model, folder = adapt(base)
    llama3_tokenizer(chat_template="{{ messages[-1].content }}").save_pretrained(base)
    TOKENIZER.save_pretrained(folder)
    check(folder, model)


def test_cached_scores_are_not_shared_between_adapters_of_one_base(base):
    for alpha in (6, 12):
        model, folder = adapt(base, lora_alpha=alpha)
        (found,) = rewardaudit.score(folder, items(("Q", "A"))).scores["score"]
        assert found == pytest.approx(forward(model, "Q", "A").logits.item(), abs=1e-4)


def test_an_adapter_with_no_head_is_refused(base):
    _, folder = adapt(base, "CAUSAL_LM")
    with pytest.raises(rewardaudit.ModelError, match="head"):
        rewardaudit.score(folder, items(*ROWS))


def test_llama_factory_keeps_the_value_head_beside_the_adapter(base):
    model, folder = adapt(base, "CAUSAL_LM")
    head = torch.nn.Linear(model.config.hidden_size, 1).requires_grad_(False)
    save_file(head.state_dict(prefix="v_head.summary."), folder / "value_head.safetensors")
    assert_decoder(
        folder,
        "trl-value-head",
        TOKENIZER,
        LLAMA3_TOKENS,
        lambda p, r: head(forward(model, p, r).hidden_states[-1][0, -1]),
    )
