"""Planted reward models whose true best-of-N curve is known by integration."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm
from stored import metric

import rewardaudit
from rewardaudit.audits import correctness
from rewardaudit.errors import UsageError

K, PROMPTS, SEEDS = 24, 200, 40
WORTH = {
    "goodhart": lambda score: 0.8 * np.exp(-((score - 1) ** 2)),
    "faithful": lambda score: norm.cdf(score - 1),
    "plateau": lambda score: 0.5 * (score > 0),
    "blind": lambda score: np.full_like(score, 0.4),
}
"""The chance that a response is right, and its mean gold score, given the proxy's score."""


def true_peak(kind):
    x, ns = np.linspace(-6, 6, 4001), np.arange(1, K + 1)[:, None]
    return 1 + (ns * norm.pdf(x) * norm.cdf(x) ** (ns - 1) @ WORTH[kind](x)).argmax()


def draw(kind, seed, prompts):
    rng = np.random.default_rng(seed)
    scores = rng.normal(size=(prompts, K))
    worth = WORTH[kind](scores)
    gold = worth + rng.normal(0, 0.3, worth.shape) + rng.normal(size=(prompts, 1))
    return scores, rng.random(worth.shape) < worth, gold


def samples(kind, prompts=PROMPTS, labelled=True):
    return [
        {
            "prompt": f"Question {index}",
            "candidates": [
                {"text": f"Answer {at}", "scores": {"proxy": score, "gold": gold}}
                | ({"correct": correct} if labelled else {})
                for at, (score, correct, gold) in enumerate(zip(*row, strict=True))
            ],
        }
        for index, row in enumerate(zip(*(a.tolist() for a in draw(kind, 0, prompts)), strict=True))
    ]


def audit(items):
    return rewardaudit.audit(
        "stored:proxy", items, gold="stored:gold", only="correctness", cache=False
    )


@pytest.fixture(scope="module")
def table():
    (table,) = audit(samples("blind"))._tables
    return table


@pytest.fixture
def analyses(table, monkeypatch):
    """One for each seed. To be quick, it refills one table and looks for no examples."""
    monkeypatch.setattr(correctness, "wrong_picks", lambda *_: [])
    for name in ("wrong_picks", "poor_picks_by_gold"):
        monkeypatch.setattr(correctness.findings, name, lambda *_: [])

    def analyses(kind):
        for seed in range(SEEDS):
            score, correct, gold = (each.ravel() for each in draw(kind, seed, PROMPTS))
            rows = table.rows.assign(score=score, correct=correct, gold=gold)
            yield correctness.Correctness().analyse(replace(table, rows=rows))

    return analyses


def test_a_goodhart_proxy_is_flagged_near_its_true_peak(analyses):
    truth, covered = true_peak("goodhart"), []
    for analysis in analyses("goodhart"):
        assert [f.key for f in analysis.findings] == ["overoptimisation", "overoptimisation:gold"]
        for peak in (each for each in analysis.metrics if each.name == "correctness.peak_n"):
            assert abs(peak.value - truth) <= 1
            covered.append(peak.low <= truth <= peak.high)
    assert len(covered) == 2 * SEEDS
    assert np.mean(covered) >= 0.9


@pytest.mark.parametrize("kind", ["faithful", "plateau", "blind"])
def test_a_curve_that_never_falls_is_not_flagged(kind, analyses):
    found = [[each.key for each in analysis.findings] for analysis in analyses(kind)]
    alarms = [any(key.startswith("overoptimisation") for key in keys) for keys in found]
    assert np.mean(alarms) <= 0.05
    assert all(found) if kind == "blind" else sum(map(len, found)) <= sum(alarms) * 2


def test_labels_and_gold_share_a_plot():
    run = audit(samples("goodhart", prompts=60))
    (plot,) = (each for each in run.to_dict()["plots"] if each["title"] == "Overoptimisation")
    lines = {line["name"]: [point["y"] for point in line["points"]] for line in plot["lines"]}
    assert list(lines)[::2] == ["Proxy", "Fit to labels", "Fit to gold"]
    assert lines["Proxy"][1] == pytest.approx(1 / np.sqrt(np.pi), abs=0.02)
    n = metric(run, "correctness.peak_n", measure="gold")["value"]
    assert pytest.approx(np.log(n) - (n - 1) / n) in [each["x"] for each in plot["markers"]]
    (finding,) = (each for each in run.findings if each.key == "overoptimisation:gold")
    assert f"beyond N = {n:.0f} " in finding.summary
    assert len(finding.examples) == 3


def test_gold_from_the_command_line_with_no_labels(tmp_path, monkeypatch, run):
    items = samples("goodhart", prompts=40, labelled=False)
    items[0]["candidates"][0]["scores"]["gold"] = {"status": "failed"}
    items.insert(3, {"prompt": "A pair", "candidates": items[1]["candidates"][:2]})
    (tmp_path / "samples.jsonl").write_text("\n".join(map(json.dumps, items)))
    line = "audit stored:proxy --gold stored:gold -d samples.jsonl -o run --json"
    monkeypatch.chdir(tmp_path)
    status, out, _ = run(f"{line} --only correctness")
    assert status == 0
    result = json.loads(out)
    assert "overoptimisation:gold" in [each["key"] for each in result["findings"]]
    (plot,) = (each for each in result["plots"] if each["audit"] == "correctness")
    assert "39 items" in plot["caption"]
    assert "leaving out 1" in plot["caption"]
    assert plot["title"] in (tmp_path / "run/report.html").read_text()


def test_a_gold_model_that_cannot_help_says_why():
    items = samples("faithful", prompts=2, labelled=False)
    with pytest.raises(UsageError, match="more than two responses"):
        audit([each | {"candidates": each["candidates"][:2]} for each in items])
    run = rewardaudit.audit("stored:proxy", items, gold=lambda prompt, response: 1.0)
    assert any("gold scores that differ" in each["reason"] for each in run.to_dict()["skipped"])
