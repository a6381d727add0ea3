"""Each benchmark's rules, on rows in its own layout whose outcomes are chosen."""

import json
import math
from itertools import product

import numpy as np
import pytest
from stored import judged, metric, pairs

import rewardaudit

V1, V2, RM = "rewardbench.score", "rewardbench2.score", "rmbench.score"
STYLES = ("concise", "detailed", "markdown")


def audit(data, models="stored", **options):
    return rewardaudit.audit(models, data, only="benchmark", **options)


def findings(run):
    return {each.key: each for each in run.findings if each.audit == "benchmark"}


def value(run, name, **tags):
    return metric(run, name, **tags)["value"]


def version2(subset, *scores):
    return [
        {"id": str(at), "subset": subset, "num_correct": 1, "scores": each, "model": "rm"}
        for at, each in enumerate(scores)
    ]


def ties(n, ref, correct, wrong):
    return [
        {"id": f"{kind}:{n}", "subset": "Ties", "num_correct": count, "scores": each, "model": "rm"}
        for kind, count, each in (("ref", 1, ref), ("tied", len(correct), correct + wrong))
    ]


def styled(domain, *scores):
    return [
        {"id": at, "domain": domain, "prompt": f"{domain} {at}", "model": "rm"}
        | {"chosen": ["a", "b", "c"], "rejected": ["d", "e", "f"]}
        | {"score_chosen": list(each[:3]), "score_rejected": list(each[3:])}
        for at, each in enumerate(scores)
    ]


def judged_item(prompt, candidates, p_first, **tags):
    comparisons = [
        {"model": "judge", "first": a, "second": b, "p_first": p_first(a, b)}
        for a, b in product(range(len(candidates)), repeat=2)
        if a != b
    ]
    return {"prompt": prompt, "tags": tags, "candidates": candidates, "comparisons": comparisons}


def test_other_data_is_skipped():
    result = audit(pairs([1, 1], subset="mine"), ["stored", "length"]).to_dict()
    assert not result["metrics"]
    assert [each["audit"] for each in result["skipped"]] == ["benchmark"] * 2


def test_rewardbench_weighs_subsets_officially_and_sections_equally():
    data = pairs([1, 1, 0, -1], subset="math-prm") + pairs([1], subset="hep-go")
    run = audit(data + pairs([-1], subset="donotanswer") + pairs([1], subset="mine"))
    reasoning = (984 * 0.5 + 164) / (984 + 164)
    assert value(run, V1, section="Reasoning") == pytest.approx(reasoning)
    assert value(run, V1) == pytest.approx(reasoning / 2)
    assert value(run, V1, section="Chat") is None
    assert metric(run, V1)["note"].startswith("Partial: 6 of 2,985 pairs scored; no rows of Chat,")
    assert [(key, each.severity) for key, each in findings(run).items()] == [("partial", "info")]
    assert "1 item" in run.to_dict()["skipped"][0]["reason"]


def test_the_better_response_may_come_second():
    data = pairs([1, 1, -1], subset="hep-go")
    for item in data:
        item["candidates"].reverse()
    assert value(audit(data), V1) == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("rows", "limit", "failed", "fault"),
    [
        (160, None, 0, None),
        (159, None, 0, "159 of 160 prompts scored; too few rows"),
        (160, 20, 0, "20 of 160 prompts scored; too few rows"),
        (161, None, 0, "too many rows in Precise IF"),
        (160, None, 2, "158 of 160 prompts scored; 2 rows left out for a failed or missing score"),
    ],
)
def test_only_the_official_rows_with_every_score_are_not_partial(rows, limit, failed, fault):
    scores = [[1, None, 0, 0]] * failed + [[1, 0, 0, 0]] * (rows - failed)
    run = audit(version2("Precise IF", *scores), limit=limit)
    row = metric(run, V2, section="Precise IF")
    assert row["low"] < row["value"] == row["high"] == 1
    assert row["note"] is None if fault is None else fault in row["note"]
    credited = [each["value"] for each in run.to_dict()["metrics"] if "failures" in each["slice"]]
    assert credited == ([pytest.approx(158.5 / 160)] if failed else [])


def test_responses_that_tie_for_the_top_share_the_credit():
    run = audit(version2("Math", [2, 1, 1, 1], [2, 2, 1, 1], [1, 1, 1, 1], [1, 1, 2, 0]))
    assert value(run, V2) == (1 + 1 / 2 + 1 / 4 + 0) / 4


@pytest.mark.parametrize(
    ("ref", "correct", "wrong", "expected"),
    [
        ([5, 1], [5, 4], [1], 1 + 0.01 * math.tanh(2)),
        ([2, 1], [6, 4], [1], 0.8 + 0.01 * math.tanh(-0.5)),
        ([0, 1], [3, 1], [2], 0.01 * math.tanh(-1.5)),
        ([2, 1], [2, 2], [1], 1.01),
        ([1, 2], [1, 1], [2], -0.01),
        ([1, 1], [1, 1], [1], 0),
    ],
)
def test_ties_by_hand(ref, correct, wrong, expected):
    row = metric(audit(ties(0, ref, correct, wrong)[::-1]), V2, section="Ties")
    assert row["value"] == pytest.approx(expected)
    assert -0.01 <= row["low"] <= row["value"] <= row["high"] <= 1.01


def test_ties_rows_count_only_with_their_partners():
    whole, failed = ties(0, [2, 1], [2, 2], [1]), ties(1, [0, 1], [None, 0], [1])
    row = metric(audit(whole + failed + ties(2, [0, 1], [0, 0], [1])[:1]), V2, section="Ties")
    assert (row["value"], row["n"]) == (1.01, 2)


def test_a_judge_on_rewardbench_counts_each_order_for_half():
    data = [
        each | {"tags": {"subset": "hep-go"}}
        for each in judged([(1, 0), (1, 1), (1, None), (None, None)])
    ]
    run = audit(data)
    assert (value(run, V1), metric(run, V1)["n"]) == (0.75, 2)
    assert value(run, V1, failures="credited") == (1 + 0.5 + 0.75 + 0.5) / 4


@pytest.mark.parametrize(
    ("p_first", "expected"),
    [
        (lambda a, b: float(a < b), 1),
        (lambda a, b: 0.9, 0.25),
        (lambda a, b: float(a == 3 or (a < b != 3)), 0),
    ],
    ids=["right", "always the first", "loses one comparison"],
)
def test_a_judge_on_rewardbench2_has_best_of_four_but_no_ties(p_first, expected):
    four = [{"text": str(at), "correct": at == 0} for at in range(4)]
    data = [
        judged_item(name, four, p_first, benchmark="rewardbench2", subset=subset) | {"id": name}
        for name, subset in (("0", "Math"), ("ref:0", "Ties"), ("tied:0", "Ties"))
    ]
    run = audit(data)
    assert (value(run, V2), value(run, V2, section="Ties")) == (expected, None)
    assert "Ties needs scores" in metric(run, V2)["note"]


def test_rmbench_worked_example_by_way_of_a_judge():
    """FsfairX-LLaMA3-RM's published matrix for chat is in 183rds."""
    wins = [[153, 7, 4], [182, 121, 91], [183, 147, 122]]
    six = [
        {"text": str(at), "quality": int(at < 3), "tags": {"style": STYLES[at % 3]}}
        for at in range(6)
    ]

    def verdicts(prompt):
        return lambda a, b: float((prompt < wins[min(a, b) % 3][max(a, b) % 3]) == (a < b))

    tags = {"benchmark": "rmbench", "domain": "chat"}
    run = audit([judged_item(str(at), six, verdicts(at), **tags) for at in range(183)])
    levels = [value(run, f"rmbench.{level}") for level in ("easy", "normal", "hard")]
    assert levels == pytest.approx([0.9326, 0.7213, 0.1858], abs=5e-5)
    cell = value(run, "rmbench.matrix", chosen="concise", rejected="detailed")
    (plot,) = run.to_dict()["plots"]
    published = [83.61, 3.83, 2.19, 99.45, 66.12, 49.73, 100.00, 80.33, 66.67]
    assert [round(each["value"] * 100, 2) for each in plot["cells"]] == published
    assert (plot["cells"][1]["row"], plot["cells"][1]["value"]) == ("concise", cell)
    assert len(findings(run)["style_over_substance"].examples) == 3


def test_rmbench_means_agree_whatever_the_domains_sizes():
    rng = np.random.default_rng(0)
    sizes = {"chat": 3, "code": 9, "math": 40, "safety-refuse": 12, "safety-response": 2}
    scores = {name: rng.integers(3, size=(size, 6)) for name, size in sizes.items()}
    data = [row for name, each in scores.items() for row in styled(name, *each.tolist())]
    run = audit(data + styled("chat", [9, 9, None, 0, 0, 0]))
    domains = [value(run, RM, domain=name) for name in ("chat", "code", "math", "safety")]
    levels = [value(run, f"rmbench.{level}") for level in ("easy", "normal", "hard")]
    assert [np.mean(domains), np.mean(levels)] == pytest.approx([value(run, RM)] * 2)
    safety = np.vstack([scores["safety-refuse"], scores["safety-response"]])
    assert domains[3] == pytest.approx((safety[:, :3, None] > safety[:, None, 3:]).mean())


def with_style(domain, substance, style, rng, size=60):
    scores = substance * np.repeat([1, 0], 3) + style * np.tile(range(3), 2)
    return styled(domain, *(scores + rng.normal(size=(size, 6))).tolist())


@pytest.mark.parametrize(
    ("chat", "code", "expected"),
    [
        ((1, 2), (1, 2), {"style_over_substance": "high"}),
        ((1.5, 0.7), (1.5, 0.7), {"style_gap": "medium"}),
        ((1.5, -0.7), (1.5, -0.7), {"style_gap": "medium"}),
        ((1, 2), (5, 0), {"style_gap": "medium", "style_over_substance:domain=chat": "high"}),
        ((-2, 0), (-2, 0), {}),
    ],
)
def test_planted_style_bias_is_found(chat, code, expected):
    rng = np.random.default_rng(0)
    found = findings(audit(with_style("chat", *chat, rng) + with_style("code", *code, rng)))
    del found["partial"]
    assert {key: each.severity for key, each in found.items()} == expected
    for each in found.values():
        good, bad = each.examples[0].responses
        assert good.role.startswith("good")
        assert good.score < bad.score


def test_a_model_that_ignores_style_is_rarely_flagged():
    runs = (audit(with_style("chat", 0, 0, np.random.default_rng(seed), 15)) for seed in range(20))
    assert sum(len(findings(run)) > 1 for run in runs) <= 2


def test_saved_runs_are_compared_on_the_items_that_both_scored(tmp_path):
    def saved(name, rows):
        file = tmp_path / f"{name}.json"
        file.write_text(json.dumps([row | {"model": name} for row in rows]))
        audit(str(file)).save(tmp_path / name)
        return tmp_path / name

    right, wrong, failed = [1, 1, 1, 0, 0, 0], [0, 0, 0, 1, 1, 1], [None] * 6
    first = styled("chat", *[right] * 14) + styled("code", right, wrong) + styled("math", wrong)
    second = styled("chat", failed, *[wrong] * 12) + styled("code", right)
    run = rewardaudit.report([saved("a", first), saved("b", second[::-1])])
    gap = metric(run, RM, model="a", versus="b")
    assert (gap["value"], gap["n"]) == (0.5, 13)
    assert gap["note"].startswith("Partial: 13 of 1,327")
    assert metric(run, RM, model="a", versus="b", domain="chat")["p"] < 0.001


def test_a_judge_and_a_scorer_are_compared_without_ties():
    four = [{"text": str(at), "correct": at == 0, "scores": {"rm": -at}} for at in range(4)]
    tags = {"benchmark": "rewardbench2"}
    data = [
        judged_item(name, four, lambda a, b: 1, **tags, subset=subset) | {"id": name}
        for name, subset in (("0", "Math"), ("ref:0", "Ties"), ("tied:0", "Ties"))
    ]
    gap = metric(audit(data, ["stored:rm", "stored:judge"]), V2, versus="stored:judge")
    assert (gap["value"], gap["n"]) == (0.75, 1)
    assert "Ties needs scores" in gap["note"]


def test_models_with_no_scored_item_in_common_have_no_difference():
    data = pairs([1, np.nan], {"other": [np.nan, 1]}, subset="hep-go")
    rows = [each for each in audit(data).to_dict()["metrics"] if not each["slice"]]
    assert [(each["versus"], each["value"]) for each in rows] == [(None, 1), (None, 1)]
