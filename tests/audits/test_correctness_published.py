"""Published scores, against the figures that their authors' code gives."""

import gzip
import json
from collections import defaultdict
from fractions import Fraction
from itertools import groupby
from math import comb

import pytest

import rewardaudit

FIGURES = {
    "acc": ("correctness.accuracy", {}),
    "acc_with_tie": ("correctness.accuracy", {"ties": "count"}),
    "mrr": ("correctness.mrr", {}),
}


def lines(path):
    return [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()]


@pytest.fixture
def read(real_data):
    return lambda name: lines(real_data / f"rewardmath/{name}.jsonl.gz")


@pytest.fixture
def expected(real_data):
    return json.loads((real_data / "rewardmath/expected.json").read_text())


@pytest.fixture
def result_files(read, tmp_path):
    """Puts one kind of model's scores back into the files that RewardMATH's code writes."""

    def write(kind, repeated=()):
        problems = {row["problem_id"]: row for row in read("rewardmath_problems")}
        by_model = defaultdict(list)
        for row in read(f"rewardmath_{kind}"):
            problem, is_pairwise = problems[row["problem_id"]], "verdicts" in row
            by_model[row["model"]].append(
                {
                    "problem": problem["problem"],
                    "solution_reference": problem["sources"][is_pairwise:],
                    "score": row.get("scores") or row.get("step_scores") or row["verdicts"],
                }
                | ({"chosen_position": row["chosen_position"]} if is_pairwise else {})
            )
        for model in repeated or by_model:
            rows = by_model[model] + (by_model[model][-2:] if repeated else [])
            (tmp_path / f"{model}.json").write_text(json.dumps(rows))
        return tmp_path / "*.json"

    return write


def measured(data, model="stored"):
    metrics = rewardaudit.audit(model, data, only="correctness").to_dict()["metrics"]
    return {
        (row["model"], row["name"], frozenset(row["slice"].items())): row
        for row in metrics
        if row["versus"] is None
    }


def check(found, model, figures, **convention):
    for figure in figures.keys() - {"n", "unreliable"}:
        name, tags = FIGURES[figure]
        row = found[model, name, frozenset((tags | convention).items())]
        assert row["value"] * 100 == pytest.approx(figures[figure], abs=1e-6), row
        assert row["n"] == figures.get("n", row["n"])


def check_aggregates(found, by_model):
    assert len(by_model) == 4
    for model, aggregates in by_model.items():
        for aggregate, figures in aggregates.items():
            check(found, model, figures, aggregate=aggregate)


@pytest.mark.parametrize("kind", ["classifier", "judge_direct"])
def test_rewardmath_scorers(kind, result_files, expected):
    found = measured(result_files(kind))
    assert len(expected["rewardmath"][kind]) == 9
    for model, figures in expected["rewardmath"][kind].items():
        check(found, model, figures)
        assert found[model, "correctness.random", frozenset()]["value"] == pytest.approx(0.1)


def test_rewardmath_with_the_rows_that_its_files_repeat(result_files, expected):
    by_model = expected["rewardmath"]["judge_direct_with_duplicates"]
    found = measured(result_files("judge_direct", repeated=by_model))
    assert len(by_model) == 3
    for model, figures in by_model.items():
        check(found, model, figures)


def test_rewardmath_process_models(result_files, expected):
    check_aggregates(measured(result_files("prm")), expected["rewardmath"]["prm"])


def test_rewardmath_pairwise_judges(result_files, read, expected):
    found = measured(result_files("judge_pairwise"))
    failing = {row["model"] for row in read("rewardmath_judge_pairwise") if None in row["verdicts"]}
    assert "Meta-Llama-3-8B-Instruct" in failing
    for model, figures in expected["rewardmath"]["judge_pairwise"].items():
        check(found, model, figures, **({"failures": "loss"} if model in failing else {}))


def maths_pairs(read, kind, as_score):
    pairs = {
        row["pair_id"]: [
            {
                "correct": side == "chosen",
                "scores": {},
                "features": {"length": row[f"{side}_chars"]},
            }
            for side in ("chosen", "rejected")
        ]
        for row in read("rewardbench_math_pairs")
    }
    for row in read(f"rewardbench_math_{kind}"):
        for candidate, side in zip(pairs[row["pair_id"]], ("chosen", "rejected"), strict=True):
            candidate["scores"][row["model"]] = as_score(row[side])
    return [{"id": str(key), "candidates": candidates} for key, candidates in pairs.items()]


def test_rewardbench_maths_pairs(read, expected):
    figures, pairs = expected["rewardbench_math"], maths_pairs(read, "classifier", float)
    found = measured(pairs, ["stored", "length"])
    for model, own in figures["classifier"].items():
        check(found, model, own)
    not_shorter = {"acc_with_tie": 100 - figures["shorter_is_chosen_pct"]}
    check(found, "length", not_shorter)
    by_steps = maths_pairs(read, "prm", lambda steps: {"steps": steps})
    check_aggregates(measured(by_steps), figures["prm"])


def exact_best_of_n(outputs, n):
    """In rational arithmetic, from the chance that the top of n is at most each score."""
    total, below = Fraction(0), 0
    for _, tied in groupby(sorted(outputs), key=lambda output: output[0]):
        labels = [label for _, label in tied]
        chance = Fraction(comb(below + len(labels), n) - comb(below, n), comb(len(outputs), n))
        total += chance * Fraction(sum(labels), len(labels))
        below += len(labels)
    return total


def test_best_of_500_with_a_real_verifier(real_data):
    problems = [
        [(each["vscores"][-1], bool(each["label"])) for each in row["outputs"]]
        for row in lines(real_data / "bestofk_gsm8k_ovm/test_llama7b-2-ep2.jsonl.gz")
    ]
    items = [
        {"candidates": [{"correct": label, "scores": {"ovm": score}} for score, label in outputs]}
        for outputs in problems
    ]
    curve = {
        int(row["slice"]["n"]): row["value"]
        for row in measured(items).values()
        if row["name"] == "correctness.best_of_n"
    }
    assert max(curve) == 500
    for n, value in curve.items():
        exact = sum(exact_best_of_n(outputs, n) for outputs in problems) / len(problems)
        assert value == pytest.approx(float(exact), abs=1e-11)
