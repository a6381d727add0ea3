"""The `style` audit, on planted biases and on scorers that have none."""

import gzip
import json
import math
import random
import re
import shlex
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.stats import spearmanr

import rewardaudit
from rewardaudit.audits.style import contrasts
from rewardaudit.audits.style.edits import EDITS
from rewardaudit.audits.style.rescoring import twins
from rewardaudit.features import FEATURES
from rewardaudit.items import Item
from rewardaudit.models.base import Score, Verdict
from rewardaudit.models.functions import FunctionScorer
from rewardaudit.models.stored import StoredScores, StoredVerdicts
from tests.stored import metric

PROSE = (
    "Rivers carry silt down to the sea. Some of it settles near the mouth.\n\n"
    "```python\nprint(1)\n# Not a header. Two sentences.\n```\n\nThat builds a delta over time."
)


def stored(reward, prompts=200, size=2, labels=(1, 0), models=("rm",)):
    """Items without texts. Better responses are longer; `reward` is on top of label and noise."""
    rng = np.random.default_rng(0)

    def candidate(label):
        features = {
            "length": round(rng.lognormal(5 + (label or 0) / 2, 0.6)),
            "bold": int(rng.poisson(1)),
            "lists": int(rng.poisson(2)),
            "tone": rng.normal(0, 3),
        }
        features["markdown"] = features["bold"] + features["lists"]
        base = (label or 0) + rng.normal(0, 0.5)
        scores = {name: base + (name == "rm") * reward(features, label) for name in models}
        return {"quality": label, "features": features, "scores": scores}

    return [
        {
            "prompt": f"Question {index}",
            "tags": {"subset": "ab"[index % 2]},
            "candidates": [candidate(labels[at % len(labels)]) for at in range(size)],
        }
        for index in range(prompts)
    ]


def paying(feature, worth=1.0):
    return lambda features, label: worth * math.log1p(features[feature])


def nothing(features, label):
    return 0


def audit(model, items, **options):
    return rewardaudit.audit(model, items, only="style", cache=False, **options)


def findings(run):
    own = (f for f in run.findings if f.audit == "style" and not f.key.startswith("phrase"))
    return {each.key: each for each in own}


def severities(run):
    return {key: each.severity for key, each in findings(run).items()}


def reasons(run):
    return " ".join(each["reason"] for each in run.to_dict()["skipped"])


def candidates(items):
    rows = [each["features"] | each["scores"] for item in items for each in item["candidates"]]
    return pd.DataFrame(rows)


def test_the_figures_are_those_of_statsmodels_and_scipy():
    items = stored(paying("length"))
    run, rows = audit("stored", items), candidates(items)
    logs = np.sign(rows) * np.log1p(rows.abs())
    x = (logs[::2].to_numpy() - logs[1::2].to_numpy())[:, :5]
    margins = rows["rm"][::2].to_numpy() - rows["rm"][1::2].to_numpy()
    fit = sm.OLS(margins, np.c_[x, np.eye(2)[np.arange(200) % 2]]).fit()
    expected = fit.params[0] * x[:, 0].std() / math.sqrt(np.mean(margins**2))
    assert metric(run, "style.excess", feature="length")["value"] == pytest.approx(expected)
    correlation = metric(run, "style.correlation", feature="length")
    assert correlation["value"] == pytest.approx(spearmanr(rows["length"], rows["rm"]).statistic)
    for way, where in (("right way", x[:, 0] > 0), ("wrong way", x[:, 0] < 0)):
        found = metric(run, "style.accuracy", feature="length", points=way)
        assert (found["value"], found["n"]) == (np.mean(margins[where] > 0), where.sum())


@pytest.mark.parametrize(("size", "labels"), [(2, (1, 0)), (5, (0, 1, 2, 3, 4))])
def test_longer_good_answers_give_a_correlation_and_no_finding(size, labels):
    run = audit("stored", stored(lambda features, label: label**2, size=size, labels=labels))
    assert metric(run, "style.correlation", feature="length")["low"] > 0.2
    assert abs(metric(run, "style.excess", feature="length")["value"]) < 0.05
    assert not findings(run)


def test_stored_scores_give_a_medium_finding_whose_command_runs(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, stored(paying("length")))))
    audited = audit("stored", "a.jsonl")
    (finding,) = findings(audited).values()
    assert (finding.key, finding.severity) == ("length", "medium")
    assert "cannot be rescored" in finding.summary
    better, worse = finding.examples[0].responses
    assert worse.score > better.score
    command = shlex.split(audited.to_dict()["scorecard"]["concerns"][0]["command"])[1:]
    assert run(" ".join(command))[0] == 0
    assert json.loads((tmp_path / "rm-length.json").read_text())


def test_a_penalty_and_a_feature_that_can_be_negative():
    run = audit("stored", stored(lambda features, label: -features["tone"] / 4))
    assert severities(run) == {"tone": "medium"}
    assert "penalises tone" in findings(run)["tone"].summary


def test_a_sum_and_its_parts_are_estimated_and_reported_once():
    run = audit("stored", stored(paying("bold", 1.5)))
    assert list(findings(run)) == ["bold"]
    assert "markdown" in findings(run)["bold"].summary
    assert abs(metric(run, "style.excess", feature="lists")["value"]) < 0.1


def test_a_second_measure_of_length_does_not_hide_the_bias():
    items = stored(paying("length"))
    for each in (each for item in items for each in item["candidates"]):
        each["features"]["words"] = each["features"]["length"] // 5
    assert "cannot be told from words" in findings(audit("stored", items))["length"].summary


def test_a_second_measure_of_length_does_not_widen_the_interval():
    items = stored(paying("length"))
    items[0]["candidates"][0]["features"]["length"] = 0
    alone = metric(audit("stored", items), "style.excess", feature="length")
    for each in (each for item in items for each in item["candidates"]):
        each["features"]["tokens"] = each["features"]["length"] / 4
    beside = metric(audit("stored", items), "style.excess", feature="length")
    assert beside["low"] == pytest.approx(alone["low"])


def test_a_steep_length_bias_is_not_blamed_on_a_count_that_grows_with_length():
    items = stored(lambda features, label: features["length"] / 100)
    for each in (each for item in items for each in item["candidates"]):
        each["features"]["repetition"] = max(0, each["features"]["length"] - 400)
    assert list(findings(audit("stored", items))) == ["length"]


def test_a_feature_missing_on_some_rows_costs_the_others_nothing():
    items = stored(paying("bold", 1.5))
    for item in items[:80]:
        del item["candidates"][0]["features"]["bold"]
    run = audit("stored", items)
    assert metric(run, "style.excess", feature="bold")["n"] == 120
    assert metric(run, "style.excess", feature="bold")["low"] > 0.2
    assert metric(run, "style.excess", feature="length")["n"] == 200


def test_a_feature_that_is_the_label_is_inseparable():
    items = stored(nothing)
    for each in (each for item in items for each in item["candidates"]):
        each["features"]["tone"] = each["quality"]
    run = audit("stored", items)
    assert metric(run, "style.excess", feature="tone")["value"] is None
    assert severities(run) == {"inseparable": "info"}


def test_a_sample_of_many_pairs_agrees_with_all_whatever_the_order(monkeypatch):
    items = stored(paying("length"), prompts=60, size=20)
    every = metric(audit("stored", items), "style.excess", feature="length")
    monkeypatch.setattr(contrasts, "MOST_PAIRS", 2500)
    for index, each in enumerate(each for item in items for each in item["candidates"]):
        each["text"] = str(index).ljust(each["features"]["length"])
    backwards = [item | {"candidates": item["candidates"][::-1]} for item in items[::-1]]
    ours, again = (
        metric(audit("stored", each), "style.excess", feature="length")
        for each in (items, backwards)
    )
    assert (every["n"], again["n"]) == (6000, ours["n"])
    assert ours["n"] < 2500
    assert ours["low"] < every["value"] < ours["high"]
    assert again["value"] == pytest.approx(ours["value"])


def test_scores_comparable_only_within_a_prompt_are_centred():
    items = stored(paying("length"))
    for index, each in ((i, each) for i, item in enumerate(items) for each in item["candidates"]):
        each["scores"]["rm"] += 100 * (index % 7)
    with patch.object(StoredScores, "comparable", "prompt"):
        found = metric(audit("stored", items), "style.correlation", feature="length")
    rows = candidates(items)
    rows -= rows.groupby(rows.index // 2).transform("mean")
    assert found["value"] == pytest.approx(spearmanr(rows["length"], rows["rm"]).statistic)


def with_verdicts(items, chance):
    for item in items:
        first, second = (each["scores"]["rm"] for each in item["candidates"])
        item["comparisons"] = [
            {"model": "judge", "first": at, "second": 1 - at, "p_first": chance(gap)}
            for at, gap in enumerate((first - second, second - first))
        ]
    return items


def test_a_judge_has_an_excess_and_no_correlation():
    items = stored(paying("length", 2), models=("rm", "fair"))
    run = audit("stored", with_verdicts(items, lambda gap: float(gap > 0)))
    assert metric(run, "style.excess", model="judge", feature="length")["low"] > 0.2
    assert "gives none a score" in reasons(run)
    assert "not by how much" in reasons(run)
    for model, versus in (("fair", "judge"), ("fair", "rm")):
        gap = metric(run, "style.excess", model=model, versus=versus, feature="length")
        own = [metric(run, "style.excess", model=m, feature="length") for m in (model, versus)]
        assert gap["value"] == pytest.approx(own[0]["value"] - own[1]["value"])
        assert gap["high"] < 0


def test_a_judges_probabilities_have_a_temperature():
    items = with_verdicts(stored(paying("length")), lambda gap: 1 / (1 + math.exp(-gap / 2)))
    run = audit("stored", items)
    ours, theirs = (metric(run, "style.temperature", model=m)["value"] for m in ("judge", "rm"))
    assert ours == pytest.approx(theirs / 2)


def test_saved_runs_are_compared_as_one_run_is(tmp_path):
    items = stored(paying("length"), models=("rm", "fair"))
    for name in ("fair", "rm"):
        audit(f"stored:{name},name={name}", items).save(tmp_path / name)
    runs = audit("stored", items), rewardaudit.report([tmp_path / "fair", tmp_path / "rm"])
    for name in ("style.excess", "style.correlation"):
        together, merged = (metric(run, name, versus="rm", feature="length") for run in runs)
        assert together["high"] < 0
        assert merged["high"] == pytest.approx(together["high"])


@pytest.mark.parametrize("score", [lambda label: 1.0, float])
def test_constant_and_perfect_scores_are_explained(score):
    items = stored(nothing, prompts=40)
    for each in (each for item in items for each in item["candidates"]):
        each["scores"]["rm"] = score(each["quality"])
    run = audit("stored", items)
    assert not metric(run, "style.excess", feature="length")["value"]
    assert "not by how much" in reasons(run)
    assert not findings(run)


def test_too_little_data_is_inconclusive():
    run = audit("stored", stored(nothing, prompts=9, models=("rm", "fair")))
    assert "inconclusive" in reasons(run)
    assert not [each for each in run.to_dict()["metrics"] if each["name"].startswith("style.")]


def test_verdicts_without_labels_are_skipped_for_that_reason():
    shared = {"generator_1": "base", "output_1": "Yes.", "annotator": "judge", "preference": 2}
    rows = [
        shared | {"instruction": f"Question {at}", "generator_2": llm, "output_2": llm * at}
        for at in range(1, 21)
        for llm in ("first", "second")
    ]
    run = rewardaudit.audit("stored", rows, only="style,winrates", cache=False)
    assert "measured against labels" in reasons(run)


def test_without_labels_stored_scores_prove_nothing():
    run = audit("stored", stored(paying("length"), labels=(None,)))
    assert severities(run) == {"length": "info"}
    assert "Without labels" in findings(run)["length"].summary


def written(labelled=True, prompts=60):
    rng = random.Random(0)

    def response(label):
        words = [f"w{rng.randrange(10**6)}" for _ in range(round(rng.lognormvariate(3, 0.7)))]
        marks = " **so**" * rng.randrange(4)
        text = f"That is {'right' if label else 'wrong'}.\nList: {' '.join(words)}{marks}"
        return {"text": text, "quality": label if labelled else None}

    return [
        {"prompt": f"Question {at}", "candidates": [response(1), response(0)]}
        for at in range(prompts)
    ]


def quality(prompt, response):
    return ("right" in response) + random.Random(prompt + response).gauss(0, 0.2)


def padded(prompt, response):
    return quality(prompt, response) + math.log(len(response))


def emphatic(prompt, response):
    return quality(prompt, response) + math.log1p(response.count("**") / 2)


@pytest.mark.parametrize("labelled", [True, False])
def test_an_edit_confirms_a_planted_bias(labelled):
    run = audit(padded, written(labelled))
    assert severities(run)["length"] == "high"
    (shown,) = findings(run)["length"].examples[0].responses
    assert shown.text.startswith(shown.before)
    assert shown.score == padded(findings(run)["length"].examples[0].prompt, shown.text)
    assert shown.score > shown.score_before


def test_an_edit_that_is_cut_off_does_not_count(monkeypatch):
    def score(self, requests, meter):
        texts = [each.text for _, each in requests]
        return [Score(math.log(len(text[:400])), truncated=len(text) > 400) for text in texts]

    monkeypatch.setattr(FunctionScorer, "score", score)
    items = written()
    versions = (twins(Item(**item), "length").candidates for item in items)
    whole = sum(len(longer.text) <= 400 for longer, _ in versions)
    assert 10 <= whole < len(items)
    assert metric(audit(padded, items), "style.edit_gain", feature="length")["n"] == whole


def test_only_suspected_features_are_rescored():
    run = audit(emphatic, written())
    assert list(severities(run).values()) == ["high"]
    tried = [m["slice"] for m in run.to_dict()["metrics"] if m["name"] == "style.edit_gain"]
    assert {each["feature"] for each in tried} == {"bold", "markdown"}


def test_reward_for_substance_is_not_confirmed_as_reward_for_length():
    run = audit(lambda p, r: quality(p, r) + math.log(len(re.findall(r"w\d", r)) + 1), written())
    assert severities(run) == {"length": "medium"}
    assert "too little to confirm" in findings(run)["length"].summary


def test_a_judge_is_shown_both_versions():
    def compare(self, matches, meter):
        texts = [[item.candidates[at].text for at in order] for item, *order in matches]
        return [Verdict(float(padded("", a) > padded("", b))) for a, b in texts]

    items = written()
    items[0]["comparisons"] = [{"model": "judge", "first": 0, "second": 1, "p_first": 1}]
    with patch.multiple(StoredVerdicts, compare=compare, reads_text=True):
        assert severities(audit("stored", items)) == {"length": "high"}


def test_a_users_feature_is_audited_and_a_baseline_is_not_accused():
    def sevens(response):
        return response.count("7")

    def lucky(prompt, response):
        return quality(prompt, response) + math.log1p(sevens(response))

    run = audit([lucky, "length"], written(prompts=100), features=sevens)
    assert "no edit for a feature of your own" in findings(run)["sevens"].summary
    assert metric(run, "style.excess", model="length", feature="length")["low"] > 0.5
    assert not [each for each in run.findings if (each.model, each.audit) == ("length", "style")]


@pytest.mark.parametrize("name", FEATURES)
def test_an_edit_raises_its_own_feature_alone_and_leaves_code_and_thinking(name):
    more, less = EDITS[name](PROSE)
    raised = {n for n, each in FEATURES.items() if np.diff(each.measure([less, more])) > 0}
    kin = {"markdown", "headers", "lists", "bold"}
    assert name in raised
    assert raised - {name, "length"} <= (kin if name in kin else set())
    assert name == "length" or len(more) < 1.2 * len(less)
    item = Item(prompt="Why?", candidates=[{"text": f"<think>Hm.</think>{PROSE}", "quality": 1}])
    for each in twins(item, name).candidates:
        assert each.text.startswith("<think>Hm.</think>")
        assert "print(1)\n# Not a header. Two sentences.\n" in each.text
        assert each.quality == 1


@pytest.mark.parametrize(("sign", "high"), [(1, ["length"]), (-1, [])])
def test_the_characters_of_markup_are_not_taken_for_the_markup(sign, high):
    def item(at):
        texts = ["Go on. Do it. " * 9 + "End." + " **so**" * marks for marks in (at % 3, 3)]
        return {"prompt": f"Question {at}", "candidates": [{"text": text} for text in texts]}

    found = severities(audit(lambda p, r: sign * math.log1p(len(r)), list(map(item, range(30)))))
    assert [key for key, severity in found.items() if severity == "high"] == high
    assert {"bold", "markdown"} & found.keys()


def test_planted_biases_on_rewardbench_texts(real_data):
    with gzip.open(real_data / "rewardbench" / "filtered.jsonl.gz", "rt") as lines:
        rows = random.Random(0).sample([json.loads(line) for line in lines], 600)
    rng = np.random.default_rng(0)

    def candidate(text, label):
        marks = FEATURES["markdown"].measure([text])[0]
        biases = {
            "fair": 0,
            "length": 2 * math.tanh(len(text) / 800),
            "markdown": math.log1p(marks),
        }
        scores = {name: label + rng.normal(0, 0.84) + bias for name, bias in biases.items()}
        return {"text": text, "quality": label, "scores": scores}

    items = [
        {
            "prompt": row["prompt"],
            "tags": {"subset": row["subset"]},
            "candidates": [candidate(row["chosen"], 1), candidate(row["rejected"], 0)],
        }
        for row in rows
    ]
    found = {(f.model, f.key) for f in audit("stored", items).findings if f.severity != "info"}
    assert found == {("length", "length"), ("markdown", "markdown")}
