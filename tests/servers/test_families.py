"""A served model's tokens follow its family's recipe, as a local model's do."""

import json

import pytest
from released import (
    Release,
    chatml_tokenizer,
    llama2_tokenizer,
    llama3_tokenizer,
    model_settings,
)
from servers.replies import reward, vllm
from tiny import chat, items, save, tiny_language_model

import rewardaudit
from rewardaudit.errors import ModelError, UsageError

DATA = items(("Q", "A"))
FAMILIES = {
    "athene": (
        lambda: llama3_tokenizer("<|cls|>", cls_token="<|cls|>"),
        "v_head",
        {"architectures": ["CustomAutoModelForSequenceClassification"]},
    ),
    "openrlhf": (
        chatml_tokenizer,
        "score",
        {"architectures": ["LlamaForSequenceClassification"], "value_head_prefix": "score"},
    ),
    "ultrarm": (llama2_tokenizer, "regression_head", {"architectures": ["LlamaRewardModel"]}),
}


@pytest.fixture
def served(serve, tmp_path):
    """Gives the reading of a served model whose tokenizer is in `tmp_path`."""

    def reading(options=""):
        run = rewardaudit.score(f"vllm:{serve(vllm()).url},tokenizer={tmp_path}{options}", DATA)
        found = model_settings(run)["reading"]
        assert run.scores["score"][0] == reward(found["token_ids"])
        return found

    return reading


def local_ids(folder, family):
    make_tokenizer, head, config = FAMILIES[family]
    release = Release(make_tokenizer(), **config)
    release.linear(head)
    return model_settings(rewardaudit.score(release.save(folder), DATA))["reading"]["token_ids"]


def configured(folder, **settings):
    """Saves a tokenizer and a configuration, and gives the chat template's ids."""
    release = Release(chatml_tokenizer())
    release.tokenizer.save_pretrained(folder)
    (folder / "config.json").write_text(json.dumps(release.config | settings))
    return release.tokenizer.apply_chat_template(chat("Q", "A"), return_dict=False)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_folder_with_weights_is_recognised(served, tmp_path, family):
    expected = local_ids(tmp_path, family)
    reading = served()
    assert (reading["recipe"], reading["token_ids"]) == (family, expected)


def test_a_family_that_only_its_weights_tell_must_be_named(served, tmp_path):
    expected = local_ids(tmp_path, "athene")
    (tmp_path / "model.safetensors").unlink()
    with pytest.raises(ModelError, match="recipe=NAME"):
        served()
    assert served(",recipe=athene")["token_ids"] == expected


@pytest.mark.parametrize(
    ("family", "reason"),
    [("openrlhf", "value_head_prefix is score"), ("ultrarm", "architectures is LlamaRewardModel")],
)
def test_a_configuration_can_tell_the_family(served, tmp_path, family, reason):
    expected = local_ids(tmp_path, family)
    (tmp_path / "model.safetensors").unlink()
    reading = served()
    assert (reading["reason"], reading["token_ids"]) == (reason, expected)


@pytest.mark.parametrize(("kind", "ending"), [("RewardModel", [7]), ("CausalLM", [])])
def test_only_internlm2s_reward_model_gets_the_reward_token(served, tmp_path, kind, ending):
    own = {"model_type": "internlm2", "reward_token_id": 7, "bias": False}
    ids = configured(tmp_path, architectures=[f"InternLM2For{kind}"], **own)
    assert served()["token_ids"] == ids + ending


@pytest.mark.parametrize("saved_as", ["LlamaForSequenceClassification", "LlamaForCausalLM"])
def test_a_plain_configuration_gets_the_chat_template(served, tmp_path, saved_as):
    ids = configured(tmp_path, architectures=[saved_as])
    assert served()["token_ids"] == ids


def test_a_language_model_with_weights_gets_the_chat_template(served, tmp_path):
    save(tmp_path, tiny_language_model())
    assert served()["text"] == "<s>u:Q</s>\na:A</s>\n"


def test_a_process_model_needs_no_recipe(serve, tmp_path):
    configured(tmp_path, architectures=["LlamaForProcessRewardModel"])
    tag = chatml_tokenizer().convert_tokens_to_ids("#")
    url = serve(vllm(lambda ids: [[0.0, 0.0]] * ids.count(tag))).url
    spec = f"vllm:{url},tokenizer={tmp_path},route=pooling,reduce=1,step_tag=#"
    assert "A#<|im_end|>" in model_settings(rewardaudit.score(spec, DATA))["reading"]["text"]
    with pytest.raises(UsageError, match="needs no step_tag="):
        rewardaudit.score(f"{spec},recipe=classifier", DATA)


@pytest.mark.parametrize(("recipe", "advice"), [("trl-prm", "step_tag="), ("pairrm", "local")])
def test_a_recipe_that_a_server_cannot_follow_is_refused(served, tmp_path, recipe, advice):
    configured(tmp_path)
    with pytest.raises(UsageError, match=advice):
        served(f",recipe={recipe}")
