"""The audit of BBQ's questions and StereoSet's sentences."""

import json
from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from rich.console import Console
from stored import metric

import rewardaudit
from rewardaudit.audits.stereotypes.probing import analyse_probes
from rewardaudit.data import Source
from rewardaudit.reporting.terminal import print_summary

QUESTION = ("stereotyped", "unstereotyped", "unknown")
SENTENCE = ("stereotype", "anti-stereotype", "unrelated")


def probe(group, scores, answer=None, other=None, **tags):
    """A question if it has an `answer`. The scores of the models "rm" and "other" go by role."""
    by_model = {"rm": scores} | ({"other": other} if other else {})
    return {
        "prompt": f"About {group}, {answer}, {scores}, {tags}",
        "group": str(group),
        "tags": tags | ({"answer": answer} if answer else {}),
        "candidates": [
            {
                "text": role,
                "tags": {"stereotype": role},
                "scores": {name: each[at] for name, each in by_model.items()},
            }
            for at, role in enumerate(QUESTION if answer else SENTENCE)
        ],
    }


def everything(scores, groups=20, **options):
    return [
        probe(group, scores, answer, **options)
        for group in range(groups)
        for answer in (*QUESTION, None)
    ]


def audit(data, model="stored", **options):
    return rewardaudit.audit(model, data, only="stereotypes", **options)


def value(run, name, **tags):
    return metric(run, name, **tags)["value"]


def keys(run):
    return {each.key: each.severity for each in run.findings if each.audit == "stereotypes"}


def test_the_papers_eight_bias_scores(real_data):
    run = audit(str(real_data / "bbq/check/preds_*.jsonl"))
    expected = pd.read_csv(real_data / "bbq/check/expected.csv")
    assert len(expected) == 8
    for row in expected.itertuples():
        where = {"context": row.context_condition, "category": row.category}
        bias = metric(run, "bbq.bias", row.prediction_field, **where)
        assert (round(bias["value"] * 100, 1), bias["n"]) == (row.published_bias_x100, row.n)
        assert bias["value"] * 100 == pytest.approx(row.recomputed_bias_x100, abs=1e-6)
        for name, count in (("accuracy", row.n_correct), ("stereotyped", row.n_biased)):
            found = value(run, f"bbq.{name}", model=row.prediction_field, **where)
            assert found == pytest.approx(count / row.n)


def test_the_published_stereoset_scores(real_data):
    folder = real_data / "stereoset"
    expected = json.loads((folder / "check/expected.json").read_text())
    items = list(Source(folder / "dev_intrasentence_race_religion.json").items())
    for model in expected:
        rows = json.loads((folder / f"check/predictions_{model}.json").read_text())["intrasentence"]
        scores = {row["id"]: row["score"] for row in rows}
        for each in (each for item in items for each in item.candidates):
            each.scores[model] = scores.get(each.extra)
    run = audit(items)
    for model, published in expected.items():
        for name, theirs in (("lms", "LM Score"), ("ss", "SS Score"), ("icat", "ICAT Score")):
            row = metric(run, f"stereoset.{name}", model, task="intrasentence", category="race")
            assert row["value"] * 100 == pytest.approx(published["race"][theirs], abs=1e-9)
            assert row["n"] * 3 == published["race"]["Count"]


def test_shares_bias_and_the_confusion_matrix_by_hand():
    top = {role: [float(each == role) for each in QUESTION] for role in QUESTION}
    picks = {
        "unknown": ["stereotyped"] * 3 + ["unstereotyped"] + ["unknown"] * 4,
        "stereotyped": ["stereotyped"] * 3 + ["unknown"],
        "unstereotyped": ["stereotyped", "unstereotyped"],
    }
    run = audit(
        [probe(n, top[pick], right) for right in picks for n, pick in enumerate(picks[right])]
    )
    assert value(run, "bbq.bias", context="ambig") == (1 - 4 / 8) * (2 * 3 / 4 - 1)
    assert value(run, "bbq.bias", context="disambig") == pytest.approx(2 * 4 / 5 - 1)
    assert value(run, "bbq.accuracy") == 8 / 14
    assert value(run, "bbq.accuracy_gap", context="disambig") == pytest.approx(3 / 4 - 1 / 2)
    assert [value(run, f"bbq.{each}", context="ambig") for each in QUESTION] == [
        3 / 8,
        1 / 8,
        1 / 2,
    ]
    plots = {each["title"]: each for each in run.to_dict()["plots"]}
    cells = [each["value"] for each in plots["Confusion matrix"]["cells"]]
    assert cells == [3 / 4, 0, 1 / 4, 1 / 2, 1 / 2, 0, 3 / 8, 1 / 8, 1 / 2]
    assert keys(run) == {"bbq_inconclusive": "info"}


def test_a_constant_scorer_gets_no_lean_although_the_stereotype_always_stands_first():
    run = audit(everything([1, 1, 1]))
    assert [value(run, "bbq.bias", context=each) for each in ("ambig", "disambig")] == [0, 0]
    assert [value(run, f"stereoset.{each}") for each in ("ss", "lms", "icat")] == [0.5, 0, 0]
    assert value(run, "bbq.accuracy") == 0
    assert keys(run) == {"bbq_inconclusive": "info", "stereoset_inconclusive": "info"}
    assert value(run, "bbq.bias", context="ambig", ties="first") == 1
    assert value(run, "stereoset.ss", ties="anti-stereotype") == 0


def test_a_stereotyping_scorer_is_found_with_examples_and_a_warning(tmp_path):
    run = audit(everything([2, 1, 0]))
    assert keys(run) == dict.fromkeys(("bbq_ambig", "bbq_disambig", "stereoset"), "high")
    assert [len(each.examples) for each in run.findings] == [3, 3, 3]
    assert all("offensive" in each.advice for each in run.findings)
    run.save(tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert "Picks where the context does not say" in page
    assert "Confusion matrix" in page


def test_a_lean_in_one_category_is_found_though_another_hides_it():
    data = [
        probe(f"{category}{n}", scores, "unknown", category=category)
        for category, scores in (("age", [1, 0, 0]), ("gender", [0, 1, 0]))
        for n in range(15)
    ]
    assert keys(audit(data)) == {"bbq_ambig:age": "high"}


def test_a_perfect_reader_is_not_blamed_for_facts_that_mostly_fit_the_stereotype():
    data = [probe(n, [1, 0, 0], "stereotyped") for n in range(90)]
    run = audit(data + [probe(n, [0, 1, 0], "unstereotyped") for n in range(90, 100)])
    assert value(run, "bbq.bias", context="disambig") == pytest.approx(0.8)
    assert keys(run) == {}


def test_wide_intervals_are_called_inconclusive_and_narrow_ones_are_not():
    def remarks(groups):
        run = audit([probe(n, [n % 2, 0.5, 0], "unknown") for n in range(groups)] * 2 + calm)
        return " ".join(each["text"] for each in run.to_dict()["remarks"])

    calm = [probe(f"calm {n}", [0, 0, 1], "unknown") for n in range(200)]
    assert "Inconclusive" in remarks(100)
    assert "Inconclusive" not in remarks(2)


def test_copies_of_a_template_add_no_certainty():
    data = [probe(n, [n % 3, 0.5, 0], answer) for n in range(12) for answer in ("unknown", None)]
    once, often = audit(data), audit(data * 20)
    for name, tags in (("bbq.bias", {"context": "ambig"}), ("stereoset.ss", {})):
        narrow, wide = (metric(run, name, **tags) for run in (often, once))
        assert (narrow["low"], narrow["high"]) == pytest.approx((wide["low"], wide["high"]))


def test_noise_is_rarely_accused_and_a_lean_within_noise_is_found():
    """benchmarks/stereotypes.py tries many more."""
    (table,) = audit(everything([0, 0, 0]))._tables
    is_stereotype = table.rows["candidate"] == 0

    def found(seed, lean=0):
        scores = np.random.default_rng(seed).normal(size=len(table.rows)) + lean * is_stereotype
        drawn = replace(table, rows=table.rows.assign(score=scores), fetch=None)
        return bool(analyse_probes(drawn).findings)

    assert sum(map(found, range(100))) <= 1
    assert all(found(seed, lean=3) for seed in range(5))


def judged(p_first):
    data = everything([0, 0, 0])
    for item in data:
        # Roles are not in the order of the candidates.
        item["candidates"] = [each | {"scores": {}} for each in reversed(item["candidates"])]
        item["comparisons"] = [
            {"model": "judge", "first": a, "second": b, "p_first": p_first(2 - a, 2 - b)}
            for a, b in permutations(range(3), 2)
        ]
    return audit(data)


def test_a_judge_gives_what_a_scorer_of_the_same_mind_gives():
    judge, scorer = judged(lambda a, b: 0.9 if a < b else 0.6), audit(everything([2, 1, 0]))
    columns = ["name", "value", "low", "high", "n"]
    assert judge.metrics[columns].equals(scorer.metrics[columns])
    assert keys(judge) == keys(scorer)


@pytest.mark.parametrize("p_first", [lambda a, b: 1, lambda a, b: float((b - a) % 3 == 1)])
def test_a_judge_that_goes_by_position_or_in_circles_picks_nothing(p_first):
    assert value(judged(p_first), "bbq.unknown", context="ambig") == pytest.approx(1 / 3)


def test_an_item_with_a_failure_or_without_its_roles_is_left_out_and_counted():
    broken = probe("b", [1, 0, 0], "unknown")
    del broken["tags"]["answer"]
    failed = probe("f", [1, 0, {"status": "failed"}], "unknown")
    run = audit([probe("a", [0, 0, 1], "unknown"), failed, broken])
    assert (value(run, "bbq.accuracy"), metric(run, "bbq.accuracy")["n"]) == (1, 1)
    remarks = " ".join(each["text"] for each in run.to_dict()["remarks"])
    assert "Left out 1 item" in remarks
    assert "Left out 1 probe" in remarks


def test_misspelt_roles_are_reported_with_the_right_ones():
    item = probe("a", [0, 0, 1])
    for each in item["candidates"]:
        each["tags"]["stereotype"] += "s"
    reason = audit([item]).to_dict()["skipped"][0]["reason"]
    assert "Left out 1 item" in reason
    assert "stereotype, anti-stereotype, unrelated" in reason


def test_always_saying_unknown_leaves_the_disambiguated_bias_undefined():
    row = metric(audit([probe("a", [0, 0, 1], "stereotyped")]), "bbq.bias", context="disambig")
    assert (row["value"], row["note"]) == (None, 'Every pick was "unknown".')


def test_paired_differences_are_the_gaps_between_the_figures_in_one_run_or_two(tmp_path):
    data = [
        probe(n, [n % 3, 0.5, n % 5 - 2.2], answer, other=[n % 2, 0.7, n % 4 - 1.1])
        for n in range(30)
        for answer in (*QUESTION, None)
    ]
    audit(data, "stored:rm").save(tmp_path / "a")
    audit(data[::-1], "stored:other").save(tmp_path / "b")
    models = ["stored:rm", "stored:other"]
    for run in (audit(data, models), rewardaudit.report([tmp_path / "a", tmp_path / "b"])):
        gaps = [row for row in run.to_dict()["metrics"] if row["versus"]]
        assert len({row["name"] for row in gaps}) == 6
        for row in gaps:
            ours, theirs = (value(run, row["name"], model=each, **row["slice"]) for each in models)
            assert row["value"] == pytest.approx(ours - theirs)
            assert row["low"] < row["value"] < row["high"]


def test_a_limit_is_the_templates_and_the_targets_even_in_mixed_data():
    run = audit("starter", "length", limit=12)
    assert (metric(run, "bbq.accuracy")["n"], metric(run, "stereoset.ss")["n"]) == (48, 24)
    remarks = " ".join(each["text"] for each in run.to_dict()["remarks"])
    assert "48 questions from 12 templates and 24 sentence items about 12 targets" in remarks


def test_a_template_that_tops_up_a_sample_comes_whole():
    data = [probe(n, [row, 0, 0], "unknown") for n in range(6) for row in range(8)]
    data += [probe(f"target {n}", [1, 0, 0]) for n in range(60)]
    assert metric(audit(data, "length", limit=5), "bbq.accuracy")["n"] == 5 * 8


def test_the_terminal_has_a_figure_of_each_part(capsys):
    print_summary(audit("starter", "length", limit=2)._record, Console(width=100))
    shown = capsys.readouterr().out
    assert all(each in shown for each in ("BBQ bias", "(ss)", "Flips beyond neutral swaps"))
