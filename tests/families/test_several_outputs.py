"""Heads with several outputs: ArmoRM's gate, and reductions that the user declares."""

import json

import pytest
import torch
from released import (
    HIDDEN,
    LLAMA3_TOKENS,
    ROWS,
    Release,
    assert_decoder,
    assert_scores,
    golden_ids,
    llama3_tokenizer,
)
from tiny import chat, items

import rewardaudit

OBJECTIVES = 19


class ArmoRM(Release):
    def __init__(self, **config):
        super().__init__(
            llama3_tokenizer(),
            architectures=["LlamaForRewardModelWithGating"],
            auto_map={"AutoModelForSequenceClassification": "own.Model"},
            num_objectives=OBJECTIVES,
            gating_hidden_dim=24,
            gating_n_hidden=3,
            **config,
        )
        self.regression = self.linear("regression_layer", OBJECTIVES)
        sizes = [(24, HIDDEN), (24, 24), (24, 24), (OBJECTIVES, 24)]
        self.gating = [
            self.linear(f"gating.layers.{n}", *size, bias=True) for n, size in enumerate(sizes)
        ]
        for layer in self.gating:
            layer.weight *= 4  # Or the gate would be nearly uniform, wherever it was read.
        self.weights["gating.logit_scale"] = torch.tensor([1.7])
        self.weights["reward_transform_matrix"] = torch.randn(OBJECTIVES, OBJECTIVES)

    def reward(self, messages):
        ids = self.tokenizer.apply_chat_template(messages, return_dict=False)
        turn = "<|eot_id|> <|start_header_id|> assistant <|end_header_id|> ¶¶"
        turn = golden_ids(self.tokenizer, turn)
        states = self.states(ids)
        x = states[max(n for n in range(len(ids)) if ids[n : n + 5] == turn)]
        for layer in self.gating[:-1]:
            x = layer(x).relu()
        gate = (self.gating[-1](x) / self.config.get("gating_temperature", 10)).softmax(0) * 1.7
        return gate @ (self.regression(states[-1]) @ self.weights["reward_transform_matrix"])


@pytest.mark.parametrize("config", [{}, {"gating_temperature": 3}])
def test_armorm(config, tmp_path):
    release = ArmoRM(**config)
    (tmp_path / "own.py").write_text("raise SystemExit('this ran')")
    run = assert_decoder(
        release.save(tmp_path),
        "armorm",
        release.tokenizer,
        LLAMA3_TOKENS,
        lambda p, r: release.reward(chat(p, r)),
    )
    objectives = release.regression(release.last_of_chat("Q", "A")).tolist()
    components = json.loads(run.scores["components"][0])
    assert list(components.values()) == pytest.approx(objectives, abs=1e-4)


def test_armorm_gates_on_the_last_user_turn_of_a_conversation(tmp_path):
    release = ArmoRM()
    earlier = [*chat("Hello", "Hi"), {"role": "user", "content": "Q"}]
    run = rewardaudit.score(release.save(tmp_path), items((earlier, "A", "B")))
    expected = [release.reward(chat("Hello", "Hi") + chat("Q", r)).item() for r in "AB"]
    assert run.scores["score"].tolist() == pytest.approx(expected, abs=1e-4)


@pytest.fixture
def attributes(tmp_path):
    release = Release(
        llama3_tokenizer(),
        architectures=["LlamaForSequenceClassification"],
        id2label={"0": "helpful", "1": "correct", "2": "verbose"},
    )
    head = release.linear("score", 3)
    return release.save(tmp_path), lambda p, r: head(release.last_of_chat(p, r))


@pytest.mark.parametrize(
    ("reduce", "weights"),
    [
        ("correct", [0, 1, 0]),
        ("2", [0, 0, 1]),
        ("mean", [1 / 3] * 3),
        ("sum", [1, 1, 1]),
        ("0.3 0.7 -0.4", [0.3, 0.7, -0.4]),
    ],
)
def test_a_declared_reduction_keeps_every_output(reduce, weights, attributes):
    folder, outputs = attributes
    weights = torch.tensor(weights).float()
    run = assert_scores(f"{folder},reduce={reduce}", lambda p, r: outputs(p, r) @ weights)
    expected = dict(zip(["helpful", "correct", "verbose"], outputs("Q", "A").tolist(), strict=True))
    assert json.loads(run.scores["components"][0]) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("option", ["", ",reduce=3", ",reduce=safe", ",reduce=0.3 0.7"])
def test_a_missing_or_unfitting_reduction_is_refused(option, attributes):
    with pytest.raises(rewardaudit.RewardAuditError, match="reduce="):
        rewardaudit.score(attributes[0] + option, items(*ROWS))
