"""The correction over a model's whole run."""

import numpy as np
import pytest
from scipy.stats import false_discovery_control

import rewardaudit
from rewardaudit.audits.correction import corrected
from rewardaudit.audits.results import Metric
from rewardaudit.audits.suspicions import Suspicion, confirmed
from rewardaudit.audits.table import ScoreTable
from tests.stored import pairs


def surviving(families):
    """The (family, test) pairs that hold, in their own audit and then over the whole run."""
    findings, metrics = [], []
    for data, p_values in enumerate(families):
        table = ScoreTable("rm", str(data), rows=None)
        tests = [
            Suspicion(str(at), p, True, "high", "", "", list, str(at))
            for at, p in enumerate(p_values)
        ]
        findings += [each.finding(table, "preference") for each in confirmed(tests).values()]
        metrics.append(
            Metric(**table.about, name="preference.accuracy", value=0, low=0, high=0, n=1)
        )
    once = corrected(findings, metrics)
    assert corrected(once, metrics) == once
    return [
        {(int(each.data), int(each.key)) for each in stage if each.severity != "info"}
        for stage in (findings, once)
    ]


def test_it_is_benjamini_and_bogomolovs_procedure():
    rng = np.random.default_rng(0)
    for _ in range(30):
        families = [rng.random(size) ** rng.choice([1, 4]) for size in rng.integers(1, 20, 8)]
        simes = [min(np.sort(each) * len(each) / (1 + np.arange(len(each)))) for each in families]
        selected = np.flatnonzero(false_discovery_control(simes) <= 0.05)
        level = 0.05 * len(selected) / len(families)
        assert surviving(families)[1] == {
            (family, test)
            for family in selected
            for test in np.flatnonzero(false_discovery_control(families[family]) <= level)
        }


def test_ten_audits_of_a_null_model_raise_as_few_alarms_as_one():
    rng = np.random.default_rng(0)
    before, after = np.mean([[*map(bool, surviving(rng.random((10, 3))))] for _ in range(1000)], 0)
    assert before == pytest.approx(1 - 0.95**10, abs=0.05)
    assert after == pytest.approx(0.05, abs=0.02)


def test_a_marginal_finding_is_unconfirmed_among_many_data_sets_and_a_clear_one_stays(tmp_path):
    def data(wrong):
        return pairs([1] * (100 - wrong) + [-1] * wrong)

    def inverted(run):
        (finding,) = (each for each in run.findings if each.key == "inverted")
        return finding

    sound = [data(wrong) for wrong in range(5)]
    assert inverted(rewardaudit.audit("stored", data(63), only="preference")).severity == "high"
    clear = rewardaudit.audit("stored", [data(75), *sound], only="preference")
    assert inverted(clear).severity == "high"
    marginal = rewardaudit.audit(
        "stored", [pairs([1, 0] * 13 + [-1] * 28), *sound], only="preference"
    )
    marginal.save(tmp_path / "run")
    for run in (marginal, rewardaudit.report(tmp_path / "run")):
        assert inverted(run).severity == "info"
        assert inverted(run).summary.count("Unconfirmed") == 1
