"""Step scores and their aggregates."""

import gzip
import json
from collections import defaultdict

import pytest
from stored import metric, pairs

import rewardaudit
from rewardaudit.items import Candidate
from rewardaudit.models.steps import split_steps, steps_of
from rewardaudit.stats.aggregates import AGGREGATES

WORKED = {
    "min": 0.2,
    "max": 0.8,
    "last": 0.5,
    "mean": 0.5,
    "prod": 0.08,
    "geometric_mean": 0.08 ** (1 / 3),
    "mean_logit": 0.5,
    "mean_odd": (4 + 0.25 + 1) / 3,
}


def stepped(better, worse, model="prm", **item):
    sides = ((1, better), (0, worse))
    candidates = [{"quality": label, "scores": {model: {"steps": each}}} for label, each in sides]
    return {"candidates": candidates, **item}


@pytest.mark.parametrize("name", AGGREGATES)
def test_each_aggregate_on_a_worked_example_and_at_the_bounds(name):
    run = rewardaudit.score(f"stored,aggregate={name}", [stepped([0.8, 0.2, 0.5], [0.0, 1.0])])
    assert run.scores["score"][0] == pytest.approx(WORKED[name])
    assert run.scores["status"].tolist() == ["ok", "ok"]


def test_an_audit_reports_every_aggregate_from_one_scoring():
    run = rewardaudit.audit("stored", [stepped([0.6, 0.6, 0.6], [0.9, 0.5])], only="preference")
    found = {name: metric(run, aggregate=name)["value"] for name in AGGREGATES}
    assert {name for name, value in found.items() if value == 1} == {"min", "last"}
    assert metric(run)["value"] == found["min"]


def test_steps_that_are_no_probabilities_give_no_product():
    data = [stepped([2.0, 3.0], [-1.0]), stepped([0.5], [])]
    assert (
        metric(rewardaudit.audit("stored", data, only="preference"), aggregate="prod")["value"]
        is None
    )
    statuses = rewardaudit.score("stored,aggregate=prod", data).scores["status"]
    assert statuses.tolist() == ["failed", "failed", "ok", "failed"]


def test_steps_survive_the_item_file_and_the_run_folder(tmp_path):
    run = rewardaudit.score(
        "stored:prm,name=copy", [stepped([0.8, 0.4], [0.1])], tmp_path / "o.jsonl"
    )
    (first, _) = json.loads((tmp_path / "o.jsonl").read_text())["candidates"]
    assert first["scores"]["copy"] == {"value": 0.4, "steps": [0.8, 0.4]}
    run.save(tmp_path)
    assert list(map(list, rewardaudit.report(tmp_path).scores["steps"])) == [[0.8, 0.4], [0.1]]


def test_the_published_accuracies_of_four_prms_under_all_eight_aggregates(real_data):
    expected = json.loads((real_data / "rewardmath/expected.json").read_text())
    by_model = defaultdict(list)
    with gzip.open(real_data / "rewardmath/rewardbench_math_prm.jsonl.gz") as file:
        for row in map(json.loads, file):
            by_model[row["model"]].append(stepped(row["chosen"], row["rejected"]))
    assert len(by_model) == 4
    for model, data in by_model.items():
        run = rewardaudit.audit("stored", data, only="preference")
        for name in AGGREGATES:
            published = expected["rewardbench_math"]["prm"][model][name]["acc"]
            assert 100 * metric(run, aggregate=name)["value"] == pytest.approx(published, abs=1e-4)


@pytest.mark.parametrize(
    ("text", "steps"),
    [
        ("Step 1: 9*2 gives\n18.\nStep 2: Done.", ["9*2 gives\n18.", "Done."]),
        ("The answer is\n18.\nDone", ["The answer is", "18.", "Done"]),
        ("Plan:\n1. Add.\n42. That is it\n2. Stop.", ["Plan:", "Add.\n42. That is it", "Stop."]),
        ("One\n\nList:\n1. a\n2. b\n\nEnd", ["One", "List:\n1. a\n2. b", "End"]),
        (" ", [""]),
    ],
)
def test_splitting_drops_nothing_but_the_steps_own_numbers(text, steps):
    assert split_steps(text) == steps


def test_the_final_view_hides_thinking_that_is_among_the_given_steps():
    candidate = Candidate(steps=["<think>Hm.</think>", "One.", "Two."])
    assert steps_of(candidate, "full", "auto") == candidate.steps
    assert steps_of(candidate, "final", "auto") == ["One.", "Two."]


def test_an_aggregate_is_not_pretended_for_scores_without_steps():
    result = rewardaudit.audit("stored,aggregate=max", pairs([1]), only="preference").to_dict()
    assert "no step scores" in result["skipped"][0]["reason"]
