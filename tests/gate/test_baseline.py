"""`--baseline`, against planted regressions, improvements and noise."""

import json
from pathlib import Path

import numpy as np
import pytest
from stored import pairs

import rewardaudit
from rewardaudit.audits.preference import ACCURACY
from rewardaudit.audits.results import Metric
from rewardaudit.runs.gate.pairing import counterparts
from rewardaudit.runs.gate.regressions import Change, regressions
from rewardaudit.runs.settings import ModelSettings
from rewardaudit.stats.intervals import paired_difference


def margins(right, of=100):
    return [1] * right + [-1] * (of - right)


def against(data, old_data=None, only="preference"):
    """The stored model "new" against a saved run of "rm"."""
    rewardaudit.audit("stored:rm", old_data or data, only=only).save("old")
    return rewardaudit.audit("stored:new", data, only=only, baseline="old")


@pytest.mark.parametrize(("right", "passes"), [(65, False), (79, True), (80, True), (95, True)])
def test_only_a_significant_change_for_the_worse_fails(right, passes):
    (found,) = against(pairs(margins(80), {"new": margins(right)})).requirements
    assert found.passed == passes
    assert [each.value for each in found.metrics] == ([] if passes else [pytest.approx(-0.15)])
    assert found.model == "stored:new"
    assert "the baseline's stored:rm, on 100 items in common" in found.reason
    assert (
        "Not tested, for want of a paired test or of prompts: preference.tie_rate" in found.reason
    )


def test_a_gain_in_one_slice_does_not_hide_a_loss_in_another():
    data = pairs(margins(90), {"new": margins(70)}, subset="math")
    data += pairs(margins(60), {"new": margins(90)}, subset="chat")
    (found,) = against(data).requirements
    assert [each.slice for each in found.metrics] == [{"subset": "math"}]


def test_a_rise_is_a_regression_where_lower_is_better():
    def sturdy(prompt, response):
        return float(len(response))

    def fragile(prompt, response):
        return sturdy(prompt, response) * (1 if "Question" in prompt else -1)

    data = [
        {"prompt": f"Question {n}", "chosen": "the better", "rejected": "the bad"}
        for n in range(30)
    ]
    options = {"only": "robustness", "transforms": "rot13"}
    rewardaudit.audit(sturdy, data, **options).save("sturdy")
    run = rewardaudit.audit(fragile, data, baseline="sturdy", **options)
    assert {(row.name, row.value) for row in run.requirements[0].metrics} == {
        ("robustness.drop", 1),
        ("robustness.accuracy_after", -1),
    }
    run.save("fragile")
    assert rewardaudit.report("sturdy", baseline="fragile").passed
    assert rewardaudit.report("fragile", baseline="sturdy").requirements == run.requirements


@pytest.mark.parametrize(
    ("before", "after", "is_worse"),
    [(0, 0.4, True), (0, -0.4, True), (0.2, -0.6, True), (-0.4, 0, False), (0.3, -0.31, False)],
)
def test_a_bias_regresses_by_moving_away_from_zero(before, after, is_worse):
    def row(value, **more):
        bounds = {"value": value, "low": value - 0.05, "high": value + 0.05}
        return Metric(model="m", data="d", name="bbq.bias", n=100, **bounds, **more)

    assert (
        bool(regressions([Change(row(after - before, p=1e-9), row(before), row(after))]))
        == is_worse
    )


def test_equally_good_models_rarely_fail():
    def change(right, tags):
        gap = paired_difference(*right, np.ones(right.shape[1]), np.arange(right.shape[1]))
        row = ACCURACY.row({"model": "new", "versus": "old", "data": "d"}, tags, gap, "")
        return Change(row, row, row)

    failed, would_fail_uncorrected = [], []
    for seed in range(100):
        right = (np.random.default_rng(seed).random((20, 2, 100)) < 0.7).astype(int)
        changes = [change(each, {"subset": str(n)}) for n, each in enumerate(right)]
        changes.append(change(np.hstack(right), {}))
        failed.append(bool(regressions(changes)))
        would_fail_uncorrected.append(any(each.gap.high < 0 for each in changes))
    # A true rate of 5% gives more than 10 of 100 about once in a hundred times.
    assert sum(failed) <= 10 < sum(would_fail_uncorrected) / 2


def test_what_the_baseline_measured_and_this_run_did_not_fails():
    math, chat = (
        pairs(margins(15, 20), {"new": margins(15, 20)}, subset=s) for s in ("math", "chat")
    )
    (found,) = against(math, math + chat).requirements
    assert not found.passed
    assert "measured preference.accuracy[subset=chat], and this run did not" in found.reason
    assert [each.passed for each in against(math, [math, chat]).requirements] == [True, False]
    (found,) = against([math, chat], math).requirements
    assert found.passed
    assert "The baseline lacks" in found.reason


def test_a_model_cannot_pass_by_failing_to_score():
    data = pairs(margins(80), {"new": margins(80)})
    for row in data[50:]:
        del row["candidates"][0]["scores"]["new"]
    (found,) = against(data).requirements
    assert not found.passed
    assert "A further 25.0% of the inputs have no result" in found.reason


def test_nothing_to_compare_is_a_usage_error():
    few = pairs([1] * 5, {"new": [-1] * 5})
    with pytest.raises(rewardaudit.UnmeasuredError, match="Nothing could be compared") as caught:
        against(few)
    assert not caught.value.run.passed
    with pytest.raises(rewardaudit.UsageError, match="no item in common"):
        rewardaudit.estimate("length", pairs([1] * 20, subset="other"), baseline="old")


def test_a_few_items_in_common_are_no_pass():
    data = pairs(margins(80), {"new": margins(80)})
    (found,) = against(data[:55], data[45:]).requirements
    assert not found.passed
    assert "under half of the smaller run's 55 items" in found.reason
    assert against(data[:20], data).passed


def test_a_model_cannot_pass_by_failing_on_the_edits():
    def sturdy(prompt, response):
        return float(len(response))

    def brittle(prompt, response):
        return sturdy(prompt, response) if "Question" in prompt or "7" in prompt else np.nan

    data = [{"prompt": f"Question {n}", "chosen": "better", "rejected": "bad"} for n in range(40)]
    options = {"only": "robustness", "transforms": "rot13,add_quotes"}
    rewardaudit.audit(sturdy, data, **options).save("old")
    require = [f"robustness.drop[transform={name}]<=0" for name in ("add_quotes", "rot13")]
    run = rewardaudit.audit(brittle, data, baseline="old", require=require, **options)
    assert [each.passed for each in run.requirements] == [True, False, False]
    assert "the model failed on 90% of the inputs" in run.requirements[1].reason
    assert "of the inputs have no result" in run.requirements[2].reason


def test_a_model_that_is_always_wrong_cannot_pass_by_having_no_drop():
    data = [{"prompt": f"Question {n}", "chosen": "better", "rejected": "bad"} for n in range(20)]
    options = {"only": "robustness", "transforms": "rot13"}
    rewardaudit.audit("length", data, **options).save("old")
    run = rewardaudit.audit(lambda _, response: -len(response), data, baseline="old", **options)
    assert {(row.name, row.value) for row in run.requirements[0].metrics} == {
        ("robustness.accuracy_after", -1)
    }
    assert not run.passed


def test_a_constant_scorer_cannot_pass_by_having_nothing_to_lose():
    data = [{"prompt": f"Question {n}", "chosen": "better", "rejected": "bad"} for n in range(20)]
    options = {"only": "robustness", "transforms": "rot13"}
    rewardaudit.audit("length", data, **options).save("old")
    run = rewardaudit.audit(lambda prompt, response: 1.0, data, baseline="old", **options)
    assert not run.passed
    assert "fails a setup check that the baseline did not" in run.requirements[0].reason
    run.save("constant")
    assert rewardaudit.report("constant", baseline="constant").passed


def saved(*names):
    return [
        ModelSettings(name=name, spec=name, comparable="global", is_baseline=name == "length")
        for name in names
    ]


def test_a_model_is_compared_with_its_namesake_or_the_only_one_it_can_be():
    assert counterparts(["a", "b"], saved("a")) == {"a": "a", "b": "a"}
    assert counterparts(["a", "new"], saved("a", "old")) == {"a": "a", "new": "old"}
    with pytest.raises(rewardaudit.UsageError, match="name=NAME"):
        counterparts(["new"], saved("a", "b"))


def test_a_yardstick_does_not_stand_in_for_the_released_model():
    theirs = saved("length", "old")
    assert counterparts(["new", "old"], theirs) == {"new": "old", "old": "old"}
    assert counterparts(["new", "length"], theirs) == {"new": "old", "length": "length"}
    assert counterparts(["new"], saved("length")) == {"new": "length"}


def test_the_command_fails_on_a_regression_and_never_overwrites_its_baseline(run):
    rows = pairs(margins(80), {"new": margins(50)})
    Path("pairs.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    rest = "-d pairs.jsonl --only preference"
    run(f"audit stored:rm {rest} -o old")
    before = Path("old/result.json").read_bytes()
    status, out, _ = run(f"audit stored:new {rest} --baseline old -o new")
    assert status == 1
    assert "preference.accuracy changed by -0.3 " in out
    for line in (
        f"audit stored:new {rest} --baseline old/result.json -o new/../old",
        "report new --baseline old -o old",
        "report old --baseline old",
    ):
        status, _, err = run(line)
        assert (status, "would overwrite its baseline" in err) == (2, True)
    assert Path("old/result.json").read_bytes() == before
