"""Decoders with one reward, each against the forward pass that its authors publish."""

import pytest
import torch
from released import (
    CHATML,
    CHATML_TOKENS,
    HIDDEN,
    LLAMA3,
    LLAMA3_TOKENS,
    QWEN_SYSTEM,
    ROWS,
    VOCABULARY,
    Release,
    assert_decoder,
    assert_scores,
    chatml_tokenizer,
    llama2_tokenizer,
    llama3_tokenizer,
    make_tokenizer,
    qwen_tokenizer,
    qwen_tokens,
)
from safetensors.torch import save_file
from tiny import chat, items

import rewardaudit


def test_a_sequence_classifier(tmp_path):
    release = Release(
        llama3_tokenizer(),
        architectures=["LlamaForSequenceClassification"],
        id2label={"0": "LABEL_0"},
    )
    head = release.linear("score")
    assert_decoder(
        release.save(tmp_path),
        "classifier",
        release.tokenizer,
        LLAMA3_TOKENS,
        lambda p, r: head(release.last_of_chat(p, r)),
    )


@pytest.mark.parametrize("pooling", ["last", "mean"])
def test_oasst_pythia(pooling, tmp_path):
    end = "<|endoftext|>"
    tokenizer = make_tokenizer(end, "<|prompter|>", "<|assistant|>", eos_token=end, pad_token=end)
    release = Release(
        tokenizer,
        "gpt_neox",
        "gpt_neox.",
        architectures=["GPTNeoXRewardModel"],
        model_type="gpt_neox_reward_model",
        pooling=pooling,
    )
    head = release.linear("out_proj", bias=True)
    for old_buffer in ("bias", "masked_bias", "rotary_emb.inv_freq"):
        release.weights[f"gpt_neox.layers.0.attention.{old_buffer}"] = torch.ones(2)

    def reference(p, r):
        states = release.states(tokenizer.encode(f"<|prompter|>{p}{end}<|assistant|>{r}{end}"))
        return head(states[-1] if pooling == "last" else states.mean(0))

    tokens = "<|prompter|> Q <|endoftext|> <|assistant|> A <|endoftext|>"
    assert_decoder(release.save(tmp_path), "oasst-pythia", tokenizer, tokens, reference)


def test_ultrarm(tmp_path):
    release = Release(llama2_tokenizer(), architectures=["LlamaRewardModel"])
    release.weights["model.layers.0.self_attn.rotary_emb.inv_freq"] = torch.ones(4)  # Old buffer.
    head = release.linear("regression_head")
    assert_decoder(
        release.save(tmp_path),
        "ultrarm",
        release.tokenizer,
        "<s> ▁Human : ▁Q ¶ ¶ Assistant : ▁A",
        lambda p, r: head(release.last(f"Human: {p}\n\nAssistant: {r}")),
    )


def test_eurus_follows_its_card_and_not_the_template_that_its_tokenizer_inherits(tmp_path):
    tokenizer = llama2_tokenizer(chat_template="{{ messages[-1].content }}{{ eos_token }}")
    release = Release(tokenizer, "mistral", architectures=["EurusRewardModel"])
    head = release.linear("regression_head")
    assert_decoder(
        release.save(tmp_path),
        "eurus",
        tokenizer,
        "<s> ▁[INST] ▁Q ▁[/INST] ▁A",
        lambda p, r: head(release.last(f"[INST] {p} [/INST] {r}")),
    )


@pytest.fixture
def starling_7b(tmp_path):
    """A pickled state dict that holds the body twice, and the chat model that it came from."""
    base = Release(llama2_tokenizer(prefix="always"), architectures=["LlamaForCausalLM"])
    base.linear("lm_head", VOCABULARY)
    base.save(tmp_path / "base")
    for weight in base.body.parameters():
        weight += 0.05 * torch.randn_like(weight)
    state = {f"model.{name}": each for name, each in base.weights.items()}
    state |= {f"transformer.{name}": each for name, each in base.body.state_dict().items()}
    head = base.linear("v_head")
    (tmp_path / "bare").mkdir()
    torch.save(state | {"v_head.weight": head.weight.data}, tmp_path / "bare/pytorch_model.bin")
    return base, head


def test_starling_7b(starling_7b, tmp_path):
    release, head = starling_7b
    assert_decoder(
        f"{tmp_path / 'bare'},base={tmp_path / 'base'}",
        "starling-7b",
        release.tokenizer,
        "<s> ▁[INST] ▁Q ▁ </s> ▁[/INST] ▁A </s>",
        lambda p, r: head(release.last(f"[INST] {p} </s> [/INST] {r}</s>")),
    )


def test_starling_34b_is_not_the_stock_classifier_whose_class_name_it_has(tmp_path):
    release = Release(
        chatml_tokenizer(pad_token="<unk>"),
        prefix="transformer.",
        architectures=["LlamaForSequenceClassification"],
    )
    head = release.linear("v_head")
    text = "<|im_start|>user\n{}<|im_end|>\n<|im_start|>assistant\n{}<|im_end|>"
    assert_decoder(
        release.save(tmp_path),
        "starling-34b",
        release.tokenizer,
        CHATML_TOKENS,
        lambda p, r: head(release.last(text.format(p, r))),
    )


@pytest.mark.parametrize(
    ("recipe", "config", "transform"),
    [
        ("beaver", {"score_type": "reward", "do_normalize": False, "bias": False}, lambda x: x),
        ("beaver", {"score_type": "reward", "do_normalize": True}, lambda x: (x - 3) / 2),
        ("beaver-cost", {"score_type": "cost", "do_normalize": False}, lambda x: -x),
        # A cost's sign says whether a response is safe, so it is scaled but never centred.
        ("beaver-cost", {"score_type": "cost", "do_normalize": True}, lambda x: -x / 2),
    ],
)
def test_beaver(recipe, config, transform, tmp_path):
    config = {"score_dim": 1, "bias": True, "mean": [3.0], "var": [4.0]} | config
    release = Release(llama2_tokenizer(), architectures=["LlamaForScore"], **config)
    head = release.linear("score_head", bias=config["bias"])
    for name, value in {"mean": 3.0, "var": 4.0, "count": 100}.items():
        release.weights[f"normalizer.{name}"] = torch.tensor([value])
    text = "BEGINNING OF CONVERSATION: USER: {} ASSISTANT:{}</s>"
    assert_decoder(
        release.save(tmp_path),
        recipe,
        release.tokenizer,
        "<s> ▁BEGINNING ▁OF ▁CONVERSATION : ▁USER : ▁Q ▁ASSISTANT : A </s>",
        lambda p, r: transform(head(release.last(text.format(p, r)))),
    )


def test_athene(tmp_path):
    cls = "<|reserved_special_token_1|>"
    tokenizer = llama3_tokenizer(cls, cls_token=cls)
    release = Release(tokenizer, architectures=["AtheneForSequenceClassification"])
    head = release.linear("v_head")
    assert_decoder(
        release.save(tmp_path),
        "athene",
        tokenizer,
        LLAMA3_TOKENS + cls,
        lambda p, r: head(release.last_of_chat(p, r, cls)),
    )


@pytest.mark.parametrize(("body", "depth"), [("llama", 1), ("gemma", 1), ("llama", 2)])
def test_grm(body, depth, tmp_path):
    release = Release(
        llama3_tokenizer(pad_token="<|eot_id|>"),
        body,
        architectures=[f"{body.title()}ForCausalLM"],
        vhead_layer_type="mlp",
        vhead_num_neurons=24,
        vhead_num_layers=depth,
    )
    release.linear("lm_head", VOCABULARY)
    head = torch.nn.Sequential()
    for inputs in [HIDDEN, 24][:depth]:
        head.append(release.linear(f"v_head.summary.{len(head)}", 24, inputs, bias=True))
        head.append(torch.nn.ReLU())
    head.append(release.linear(f"v_head.summary.{len(head)}", 1, 24, bias=True))
    assert_decoder(
        release.save(tmp_path),
        "grm",
        release.tokenizer,
        LLAMA3_TOKENS,
        lambda p, r: head(release.last_of_chat(p, r)),
    )


def test_qwen_rm(tmp_path):
    system = f"<|im_start|>system\n{QWEN_SYSTEM}<|im_end|>\n"
    tokenizer = qwen_tokenizer("{% if messages[0].role != 'system' %}" + system + "{% endif %}")
    tokenizer.chat_template += CHATML
    release = Release(tokenizer, "qwen2", architectures=["Qwen2ForRewardModel"])
    inner = release.linear("score.0", HIDDEN, bias=True)
    outer = release.linear("score.2", bias=True)
    assert_decoder(
        release.save(tmp_path),
        "qwen-rm",
        tokenizer,
        qwen_tokens("A"),
        lambda p, r: outer(inner(release.last_of_chat(p, r)).relu()),
    )


def test_nemotron_is_a_language_model_and_so_has_to_be_named(tmp_path):
    release = Release(llama3_tokenizer(), architectures=["LlamaForCausalLM"])
    head = release.linear("lm_head", VOCABULARY)
    folder = release.save(tmp_path)
    with pytest.raises(rewardaudit.ModelError, match="recipe="):
        rewardaudit.score(folder, items(*ROWS))
    assert_decoder(
        f"{folder},recipe=nemotron",
        "nemotron",
        release.tokenizer,
        LLAMA3_TOKENS,
        lambda p, r: head(release.last_of_chat(p, r))[0],
    )


@pytest.mark.parametrize("saved_by", ["trl", "trainer", "llama-factory"])
def test_a_value_head(saved_by, tmp_path):
    wrapper = "pretrained_model." if saved_by == "trainer" else ""
    release = Release(
        llama3_tokenizer(pad_token="<|eot_id|>"),
        prefix=f"{wrapper}model.",
        architectures=["LlamaForCausalLM"],
    )
    release.linear(f"{wrapper}lm_head", VOCABULARY)
    head = release.linear("v_head.summary", bias=True)
    if saved_by == "llama-factory":
        names = ["v_head.summary.weight", "v_head.summary.bias"]
        apart = {name: release.weights.pop(name) for name in names}
        save_file(apart, tmp_path / "value_head.safetensors")
    assert_decoder(
        release.save(tmp_path),
        "trl-value-head",
        release.tokenizer,
        LLAMA3_TOKENS,
        lambda p, r: head(release.last_of_chat(p, r)),
    )


@pytest.mark.parametrize(
    ("name", "config"),
    [
        ("score", {"value_head_prefix": "score", "normalize_reward": True}),
        ("score", {"value_head_prefix": "score", "normalize_reward": False}),
        ("reward", {"value_head_prefix": "reward", "normalize_reward": False}),
        ("value_head", {"normalize_reward": True}),  # From before the name was recorded.
    ],
)
def test_openrlhf_reads_the_end_token_even_if_it_also_pads(name, config, tmp_path):
    tokenizer = chatml_tokenizer(pad_token="<|im_end|>")
    release = Release(tokenizer, architectures=["RewardModel"], mean=0.5, std=2.0, **config)
    head = release.linear(name)

    def reference(p, r):
        text = tokenizer.apply_chat_template(chat(p, r), tokenize=False).rstrip("\n")
        reward = head(release.last(text))
        return (reward - 0.5) / 2 if config["normalize_reward"] else reward

    assert_decoder(release.save(tmp_path), "openrlhf", tokenizer, CHATML_TOKENS, reference)


def test_openrlhf_adds_a_space_and_the_end_token_if_the_template_does_not_end_in_it(tmp_path):
    release = Release(llama3_tokenizer(eos_token="</s>"), value_head_prefix="score")
    head = release.linear("score")
    assert_decoder(
        release.save(tmp_path),
        "openrlhf",
        release.tokenizer,
        LLAMA3_TOKENS + "▁ </s>",
        lambda p, r: head(release.last_of_chat(p, r, " </s>")),
    )


@pytest.mark.parametrize("name", ["x", "Eurus-RM-7b", "beaver-7b-v1.0-cost"])
def test_the_name_of_the_folder_decides_nothing(name, tmp_path):
    release = Release(
        llama2_tokenizer(chat_template=LLAMA3),
        architectures=["LlamaRewardModel"],
        _name_or_path=f"someone/{name}",
    )
    head = release.linear("regression_head")
    release.save(tmp_path / "UltraRM-13b")
    folder = (tmp_path / "UltraRM-13b").rename(tmp_path / name)
    assert_scores(folder, lambda p, r: head(release.last(f"Human: {p}\n\nAssistant: {r}")))


def test_a_named_recipe_whose_head_is_missing_is_refused(tmp_path):
    release = Release(llama2_tokenizer())
    release.linear("regression_head")
    with pytest.raises(rewardaudit.ModelError, match="score_head"):
        rewardaudit.score(f"{release.save(tmp_path)},recipe=beaver", items(*ROWS))
