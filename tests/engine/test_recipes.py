"""Recipes that users write, families that cannot be told apart, and models that span GPUs."""

import json
import os

import pytest
import torch
from accelerate import dispatch_model
from safetensors.torch import save_file
from tiny import byte_tokenizer, items, tiny_model
from transformers import AutoModel

import rewardaudit
from rewardaudit.engine import checkpoint

RECIPE = """
[backbone]
architecture = "llama"

[head]
layers = ["critic.*"]
activation = "gelu"

[input]
template = "{{ bos_token }}Q: {{ prompt }} A: {{ response }}"

[read]
position = "mean"

[output]
labels = ["useful", "rude"]
activation = "sigmoid"
reduce = "1 -2"
"""
BODY = tiny_model(auto_class=AutoModel).requires_grad_(False)
CRITIC = torch.nn.Sequential(torch.nn.Linear(32, 8), torch.nn.GELU(), torch.nn.Linear(8, 2))
DATA = items(("Why?", "Because.", "{{ 7 * 7 }}"))


def write(folder, head, **settings):
    weights = {f"tower.{name}": each for name, each in BODY.state_dict().items()} | head
    save_file(weights, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(BODY.config.to_dict() | settings))
    byte_tokenizer().save_pretrained(folder)
    return folder


@pytest.fixture
def scored_with(tmp_path):
    head = {f"critic.{name}": each for name, each in CRITIC.state_dict().items()}
    write(tmp_path, head, model_type="our_reward_model")

    def score(recipe, options=""):
        (tmp_path / "ours.toml").write_text(recipe)
        return rewardaudit.score(f"{tmp_path},recipe={tmp_path / 'ours.toml'}{options}", DATA)

    return score


@torch.no_grad()
def test_a_new_family_needs_only_a_toml_file(scored_with):
    def reference(text):
        ids = byte_tokenizer()(f"<s>Q: Why? A: {text}", return_tensors="pt").input_ids
        useful, rude = CRITIC(BODY(ids).last_hidden_state[0].mean(0)).sigmoid()
        return float(useful - 2 * rude)

    expected = [reference("Because."), reference("{{ 7 * 7 }}")]
    assert scored_with(RECIPE).scores["score"].tolist() == pytest.approx(expected, abs=1e-5)


def test_a_changed_head_misses_the_cache_and_a_changed_reduction_does_not(scored_with):
    scored_with(RECIPE)
    assert scored_with(RECIPE, ",reduce=useful").to_dict()["work"]["cached"] == 2
    assert scored_with(RECIPE.replace("gelu", "tanh")).to_dict()["work"]["cached"] == 0


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("layers =", "leyers =", "head.leyers"),
        ('"critic.*"', '"critic.0"', r"would ignore critic\.2"),
        ('"critic.*"', '"score"', r"there is no score\.weight"),
        ('"critic.*"', '"critic.2", "critic.0"', "critic.0 cannot follow"),
        ('"rude"]', '"rude", "long"]', "names 3 outputs, and there are 2"),
        ('"mean"', '"{poling}"', "reads at"),
        ('"mean"', '"mean"\ngate = "A:"', "read.gate goes with"),
        ("{{ response }}", "{{ response }}{{ READ }}", "READ in the template goes with"),
        ("[input]", '[head.normalise]\nmean = "avg"\n[input]', '"avg" is neither'),
        ('"mean"', '"middle"', "Choose from: last"),
        ("{{ prompt }}", "{{ promt }}", "'promt' is undefined"),
        ("{{ prompt }}", "{{ prompt", "template of recipe ours, line 1"),
        ('architecture = "llama"', "", "our_reward_model"),
        ('"1 -2"', '"1 2 3"', r"0 \(useful\), 1 \(rude\)"),
    ],
)
def test_a_wrong_recipe_says_what_is_wrong(old, new, message, scored_with):
    with pytest.raises(rewardaudit.RewardAuditError, match=message):
        scored_with(RECIPE.replace(old, new))


def test_an_option_that_would_do_nothing_is_refused(scored_with):
    with pytest.raises(rewardaudit.UsageError, match="aggregate= does not apply"):
        scored_with(RECIPE, ",aggregate=prod")


def test_a_head_that_several_families_share_asks_for_a_recipe(tmp_path):
    write(tmp_path, {"score_head.weight": torch.ones(1, 32)})
    with pytest.raises(rewardaudit.ModelError, match="recipe=beaver, recipe=beaver-cost"):
        rewardaudit.score(tmp_path, DATA)


@pytest.mark.parametrize("head", ["regression_head", "v_head"])
def test_a_familiar_head_alone_does_not_name_a_family(head, tmp_path):
    write(tmp_path, {f"{head}.weight": torch.ones(1, 32)}, architectures=["OurRewardModel"])
    with pytest.raises(rewardaudit.ModelError, match="do not say which family"):
        rewardaudit.score(tmp_path, DATA)


def test_the_tree_runs_under_the_hooks_that_move_tensors_between_devices(scored_with, monkeypatch):
    expected = scored_with(RECIPE).scores["score"].tolist()
    load = checkpoint.SavedCheckpoint.load

    def dispatched(self, auto_class):
        model = load(self, auto_class)
        parts = ["embed_tokens", "rotary_emb", "layers.0", "layers.1", "norm"]
        return dispatch_model(model, dict.fromkeys(parts, "cpu"), force_hooks=True)

    monkeypatch.setattr(checkpoint.SavedCheckpoint, "load", dispatched)
    monkeypatch.setenv("REWARDAUDIT_CACHE", os.environ["REWARDAUDIT_CACHE"] + "-other")
    run = scored_with(RECIPE)
    assert run.to_dict()["settings"]["models"][0]["details"]["attention"] == "prefix tree"
    assert run.scores["score"].tolist() == pytest.approx(expected, abs=1e-6)
