"""Ratings of real battles against those of choix, an independent library."""

import math

import choix
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from stored import metric

import rewardaudit

SIDES = {"left": 1.0, "right": 0.0, "tie": 0.5}


def by_choix(first, second, votes):
    """choix has no ties, so each vote is entered twice, and a tie once each way."""
    names = sorted({*first, *second})
    games = []
    for a, b, vote in zip(map(names.index, first), map(names.index, second), votes, strict=True):
        games += [(a, b) if vote >= 0.5 else (b, a), (a, b) if vote > 0.5 else (b, a)]
    strengths = choix.ilsr_pairwise(len(names), games, max_iter=1000)
    return dict(zip(names, 1000 + strengths * 400 / math.log(10), strict=True))


def check(run, labels, model=None):
    rows = [row for row in run.to_dict()["metrics"] if row["name"] == "preference.rating"]
    for voter, expected in (("labels", labels), ("model", model))[: 2 if model else 1]:
        found = {
            row["slice"]["llm"]: row["value"]
            for row in rows
            if row["slice"]["votes"] == voter and "convention" not in row["slice"]
        }
        assert found == pytest.approx(expected, abs=0.001)
    if model:
        both = list(labels.values()), list(model.values())
        for name, oracle in (("spearman", stats.spearmanr), ("kendall", stats.kendalltau)):
            assert metric(run, f"preference.{name}")["value"] == pytest.approx(oracle(*both)[0])


def test_chatbot_arena(real_data):
    path = real_data / "battles/arena_2023_battles_no_text.json.gz"
    log = pd.read_json(path)
    votes = log["win"].map({"model_a": 1, "model_b": 0}).fillna(0.5)
    run = rewardaudit.audit("random", path, only="preference")
    check(run, by_choix(log["model_a"], log["model_b"], votes))


def test_length_on_vicuna_80(real_data):
    answers, votes = (
        pd.read_json(real_data / f"battles/vicuna80_{name}.jsonl.gz", lines=True)
        for name in ("answers", "human_votes")
    )
    texts = answers.set_index(["model", "question_id"])["text"].to_dict()
    battles = pd.DataFrame(
        {
            "prompt": vote.text,
            "model_a": vote.model_1,
            "model_b": vote.model_2,
            "response_a": texts[vote.model_1, vote.question_id],
            "response_b": texts[vote.model_2, vote.question_id],
            "winner": {1: "left", 2: "right", 3: "tie"}[vote.score],
        }
        for vote in votes.itertuples()
    )
    longer = np.sign(battles["response_a"].str.len() - battles["response_b"].str.len())
    names = battles["model_a"], battles["model_b"]
    run = rewardaudit.audit("length", battles, only="preference")
    check(run, by_choix(*names, battles["winner"].map(SIDES)), by_choix(*names, (longer + 1) / 2))


def llmfao(real_data, *judges):
    """The crowd's votes as items, each with the judges' verdicts on its pair."""
    crowd, *verdicts = (
        pd.read_csv(real_data / f"battles/llmfao_{name}crowd-comparisons.csv.gz")
        for name in ("", *(f"{judge}-" for judge in judges))
    )
    crowd["vote"] = crowd["winner"].map(SIDES)
    for judge, rows in zip(judges, verdicts, strict=True):
        crowd[judge] = crowd["id"].map(rows.set_index("id")["winner"].map(SIDES))
    items = [
        {
            "group": str(row["prompt"]),
            "candidates": [
                {"source": row["left"], "quality": row["vote"]},
                {"source": row["right"], "quality": 1 - row["vote"]},
            ],
            "comparisons": [
                {"model": judge, "first": 0, "second": 1, "p_first": row[judge]} for judge in judges
            ],
        }
        for row in crowd.to_dict("records")
    ]
    return crowd, items


def test_a_judge_on_the_59_llms_of_llmfao(real_data):
    crowd, items = llmfao(real_data, "gpt4")
    run = rewardaudit.audit("stored", items, only="preference")
    check(run, *(by_choix(crowd["left"], crowd["right"], crowd[by]) for by in ("vote", "gpt4")))
    assert metric(run, "preference.spearman")["n"] == 8931
