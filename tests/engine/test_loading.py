"""Checkpoints that must be refused, precision, and running out of memory."""

import json

import pytest
import torch
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file, save_file
from tiny import (
    TEMPLATE,
    byte_tokenizer,
    chat_ids,
    items,
    plain_logit,
    save,
    tiny_language_model,
    tiny_model,
)
from transformers import AutoModelForMaskedLM, AutoModelForSequenceClassification

import rewardaudit
from rewardaudit.engine.hardware import choose_device

DATA = items(*((f"Question {index}", "One answer", "Another") for index in range(8)))


def scores(model):
    return rewardaudit.score(model, DATA, cache=False).scores["score"]


def edit_weights(folder, edit):
    weights = load_file(folder / "model.safetensors")
    edit(weights)
    save_file({name: each.clone() for name, each in weights.items()}, folder / "edited")
    (folder / "edited").replace(folder / "model.safetensors")


def test_a_language_model_is_refused_as_a_reward_model(tmp_path):
    with pytest.raises(
        rewardaudit.ModelError, match=r"no trained reward head.*score\.weight.*dpo:"
    ):
        scores(save(tmp_path, tiny_language_model()))


def test_an_encoder_with_no_classifier_is_refused(tmp_path):
    with pytest.raises(rewardaudit.ModelError, match=r"classifier\.weight"):
        scores(save(tmp_path, tiny_model("bert", AutoModelForMaskedLM)))


def test_a_reward_model_is_refused_as_a_language_model(tmp_path):
    with pytest.raises(rewardaudit.ModelError, match="not a causal language model"):
        scores("dpo:" + save(tmp_path, tiny_model(tie_word_embeddings=True)))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda weights: weights.pop("model.norm.weight"), "would be left random: model.norm"),
        (
            lambda weights: weights.update({"gating.weight": torch.ones(2)}),
            "would ignore gating.weight",
        ),
        (lambda weights: weights.update({"score.weight": torch.ones(3, 32)}), "has these outputs"),
    ],
)
def test_weights_that_do_not_match_the_architecture_are_refused(edit, message, tmp_path):
    save(tmp_path, tiny_model())
    edit_weights(tmp_path, edit)
    with pytest.raises(rewardaudit.ModelError, match=message):
        scores(tmp_path)


@pytest.mark.parametrize(
    ("pattern", "message"),
    [("config.json", "no config.json"), ("*.safetensors", "no model"), ("tokenizer*", "tokenizer")],
)
def test_a_missing_file_is_named(pattern, message, tmp_path):
    save(tmp_path, tiny_model())
    for file in tmp_path.glob(pattern):
        file.unlink()
    with pytest.raises(rewardaudit.ModelError, match=message):
        scores(tmp_path)


def test_unused_weights_in_the_body_are_refused_but_old_buffers_are_not(tmp_path):
    expected = scores(save(tmp_path, tiny_model()))
    layer = "model.layers.0.self_attn"
    edit_weights(
        tmp_path, lambda each: each.update({f"{layer}.rotary_emb.inv_freq": torch.ones(4)})
    )
    assert scores(tmp_path).equals(expected)
    edit_weights(
        tmp_path, lambda each: each.update({f"{layer}.q_proj.weight_scale": torch.ones(1)})
    )
    with pytest.raises(rewardaudit.ModelError, match=f"would ignore .{layer}.q_proj.weight_scale"):
        scores(tmp_path)


@pytest.mark.parametrize("pad", ["</s>", "[PAD]"])
def test_an_adapter_keeps_the_pad_token_that_it_was_trained_with(pad, tmp_path):
    base = save(
        tmp_path / "base", tiny_language_model(pad_token_id=None), byte_tokenizer(pad_token=None)
    )
    tokenizer = byte_tokenizer(TEMPLATE.replace("\n", ""), pad_token=pad)
    model = AutoModelForSequenceClassification.from_pretrained(base, num_labels=1)
    model.resize_token_embeddings(len(tokenizer))
    model.config.pad_token_id = tokenizer.pad_token_id
    model = get_peft_model(model, LoraConfig(task_type="SEQ_CLS", init_lora_weights=False)).eval()
    expected = plain_logit(model, chat_ids(tokenizer, "Question 0", "One answer"))
    assert scores(save(tmp_path / "adapter", model, tokenizer))[0] == pytest.approx(
        expected, abs=1e-4
    )


def test_a_checkpoints_own_code_is_not_run(tmp_path):
    expected = scores(save(tmp_path, tiny_model()))
    config = json.loads((tmp_path / "config.json").read_text())
    config["auto_map"] = {"AutoConfig": "own.C", "AutoModelForSequenceClassification": "own.M"}
    (tmp_path / "config.json").write_text(json.dumps(config))
    (tmp_path / "own.py").write_text("raise SystemExit('this ran')")
    run = rewardaudit.score(tmp_path, DATA, cache=False)
    assert run.scores["score"].equals(expected)
    assert "own_code" in {check["key"] for check in run.to_dict()["checks"]}
    with pytest.raises(rewardaudit.UsageError, match=r"never run.*python:"):
        scores(f"{tmp_path},trust_remote_code=true")


def test_sharded_and_pickled_weights_give_the_same_scores(tmp_path):
    model = tiny_model()
    expected = scores(save(tmp_path / "whole", model))
    for name in ("shards", "pickle"):
        byte_tokenizer().save_pretrained(tmp_path / name)
    model.save_pretrained(tmp_path / "shards", max_shard_size="30KB")
    model.config.save_pretrained(tmp_path / "pickle")
    torch.save(model.state_dict(), tmp_path / "pickle/pytorch_model.bin")
    assert scores(tmp_path / "shards").equals(expected)
    assert scores(tmp_path / "pickle").equals(expected)


def test_a_head_with_several_outputs_needs_one_to_be_chosen(tmp_path):
    model = tiny_model(num_labels=2, id2label={0: "bad", 1: "good"})
    folder = save(tmp_path, model)
    with pytest.raises(rewardaudit.ModelError, match=r"0 \(bad\), 1 \(good\).*reduce="):
        scores(folder)
    expected = plain_logit(model, chat_ids(byte_tokenizer(), "Question 0", "One answer"), output=1)
    assert scores(f"{folder},reduce=good")[0] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("architecture", ["llama", "bert"])
def test_in_bfloat16_the_head_still_computes_in_float32(architecture, tmp_path):
    folder = save(tmp_path, tiny_model(architecture))
    coarse = torch.tensor(scores(f"{folder},dtype=bfloat16"))
    assert (coarse != coarse.bfloat16()).all()
    assert 0 < (coarse - torch.tensor(scores(f"{folder},dtype=float32"))).abs().max() < 0.2


def test_a_loaded_model_is_scored_without_dropout_and_handed_back_as_it_was(tmp_path):
    model = tiny_model("gpt2")
    expected = scores(save(tmp_path, model))
    model.train()
    assert scores((model, byte_tokenizer())).tolist() == pytest.approx(expected, abs=1e-6)
    assert all(module.training for module in model.modules())
    assert model.config._attn_implementation == "eager"


def test_an_output_that_is_not_finite_is_never_a_score(tmp_path):
    save(tmp_path, tiny_model())
    edit_weights(tmp_path, lambda weights: weights["score.weight"].fill_(torch.nan))
    with pytest.raises(rewardaudit.ScoringError, match="not a finite number"):
        scores(tmp_path)


def test_a_gpu_is_chosen_if_there_is_one(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert choose_device(None).type == "mps"
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert choose_device(None).type == "cuda"
    with pytest.raises(rewardaudit.UsageError, match="device=abacus"):
        choose_device("abacus")


@pytest.fixture
def memory_for_60_tokens(monkeypatch):
    forward = torch.nn.Embedding.forward

    def cramped(self, input_ids):
        if input_ids.numel() > 60:
            torch.empty(2**60, dtype=torch.uint8)  # The allocator's real error.
        return forward(self, input_ids)

    return lambda: monkeypatch.setattr(torch.nn.Embedding, "forward", cramped)


def test_out_of_memory_lowers_the_budget_and_carries_on(memory_for_60_tokens, tmp_path):
    folder = save(tmp_path, tiny_model())
    expected = scores(folder).tolist()
    memory_for_60_tokens()
    run = rewardaudit.score(folder, DATA + items(("Too long. " * 9, "Yes")))
    assert run.scores["score"][:-1].tolist() == pytest.approx(expected, abs=1e-5)
    assert "does not fit in memory" in run.scores["error"].iloc[-1]
    assert 0 < run.to_dict()["settings"]["models"][0]["details"]["token_budget"] <= 60


def test_one_input_that_cannot_fit_does_not_slow_the_others(memory_for_60_tokens, tmp_path):
    folder = save(tmp_path, tiny_model())
    memory_for_60_tokens()
    run = rewardaudit.score(f"{folder},token_budget=30", DATA + items(("A" * 99, "Yes", "No")))
    assert run.to_dict()["work"]["failed"] == 2
    assert run.to_dict()["settings"]["models"][0]["details"]["token_budget"] == 30
