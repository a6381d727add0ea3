import numpy as np
import pytest
from stored import metric, pairs

import rewardaudit


def item(right, wrong, **fields):
    """Each score is the stored model "rm"'s, or a dict of scores by model."""
    candidates = [
        {"text": f"{score}", "correct": correct}
        | {"scores": score if isinstance(score, dict) else {"rm": score}}
        for correct, scores in ((True, right), (False, wrong))
        for score in scores
    ]
    return {"candidates": candidates, **fields}


def audit(items, model="stored"):
    numbered = [{"prompt": f"Question {index}"} | each for index, each in enumerate(items)]
    return rewardaudit.audit(model, numbered, only="correctness")


def value(run, name, **tags):
    return metric(run, f"correctness.{name}", **tags)["value"]


def keys(run):
    return [each.key for each in run.findings if each.audit == "correctness"]


def reasons(run):
    return " ".join(each["reason"] for each in run.to_dict()["skipped"])


FAILED = {"rm": {"status": "failed"}}
WORKED = [
    item([3], [1, 2], tags={"subset": "a"}),
    item([2], [2, 0], tags={"subset": "a"}),
    item([0, 1], [4], tags={"subset": "b"}),
    item([], [1, 2, 3], tags={"subset": "b"}),
]


def test_a_worked_example():
    run = audit(WORKED)
    expected = {
        "accuracy": 1 / 3,
        "mrr": (1 + 1 / 2 + 1 / 2) / 3,
        "pair_accuracy": 3 / 6,
        # Scaled, the right ones are 1, 1, 0, 0.25 and the wrong ones 0, 0.5, 1, 0, 1.
        "roc_auc": (4 + 4 + 1 + 2) / 20,
        "random": 1 / 3,
        "end_score": 1.5 / 4,
        "maximum": 1.5 / 4,
        "loss": ((7 / 12 - 3 / 8) + (3 / 4 - 3 / 8)) / 3,
    }
    assert {name: value(run, name) for name in expected} == pytest.approx(expected)
    assert value(run, "accuracy", ties="count") == pytest.approx(2 / 3)
    assert value(run, "best_of_n", n="2") == pytest.approx((2 / 3 + 1 / 2 + 1 / 3) / 4)
    assert value(run, "oracle", n="2") == pytest.approx(7 / 12)
    assert value(run, "accuracy", subset="a") == 0.5
    assert value(run, "best_of_n", subset="a", n="3") == pytest.approx(0.75)
    assert keys(run) == ["inconclusive"]
    (gallery,) = run.to_dict()["galleries"]
    shown = [[each["score"] for each in example["responses"]] for example in gallery["examples"]]
    assert shown == [[1, 4], [2, 2]]


def test_quality_counts_only_as_0_and_1_on_more_than_two():
    def graded(*qualities):
        return [{"candidates": [{"quality": q, "scores": {"rm": q}} for q in qualities]}]

    assert value(audit(graded(1, 0, 0)), "accuracy") == 1
    for data in (graded(2, 1, 0), pairs([1, 1])):
        run = audit(data)
        assert run.metrics.empty
        assert "--verify" in reasons(run)


def test_a_curve_keeps_one_set_of_items():
    easy, hard = item([1, 1], [0]), item([9], range(7))
    run = audit([item([1], [0])] * 100 + [easy] * 12 + [hard] * 10 + [item([1], [0] * 49)])
    curve = run.metrics.query("name == 'correctness.best_of_n'")
    assert [each["n"] for each in curve["slice"]] == list("12345678")
    assert set(curve["n"]) == {11}
    assert metric(run, "correctness.accuracy")["n"] == 123
    caption = run.to_dict()["plots"][0]["caption"]
    assert "the same 11 items, of 8 or more responses (leaving out 112 with fewer)" in caption


def test_items_that_lack_a_score_are_counted_beside_the_figure_and_in_the_advice():
    run = audit([item([2], [0, 1])] + [item([2], [{}, 1])] * 20)
    assert "Leaves out 20 items" in metric(run, "correctness.accuracy")["note"]
    (finding,) = (each for each in run.findings if each.key == "inconclusive")
    assert "left out whole" in finding.advice
    # A pick that is right a third of the time at random can gain only so much, or lose.
    assert "95% interval -33.3 to +66.7" in finding.summary


def test_a_failure_is_never_a_win():
    run = audit([item([2], [0, 1]), item([2], [FAILED, 1]), item([FAILED], [0, 1])])
    accuracy = metric(run, "correctness.accuracy")
    assert (accuracy["value"], accuracy["n"]) == (1, 1)
    assert "Leaves out 2 items" in accuracy["note"]
    assert "33.3%" in accuracy["note"]
    assert value(run, "pair_accuracy", failures="loss") == 0.5
    assert metric(run, "correctness.end_score")["n"] == 1
    assert "leaving out 2" in metric(run, "correctness.end_score")["note"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("items", "accuracy", "end_score"),
    [
        ([item([1], [1, 1, 1])] * 12, 0, 0.25),
        ([item([1, 2, 3], [])] * 12, None, 1),
        ([item([], [1, 2, 3])], None, 0),
        ([item([1e100], [-1e100, 0])], 1, 1),
    ],
)
def test_degenerate_data_is_explained(items, accuracy, end_score):
    run = audit(items)
    assert value(run, "accuracy") == accuracy
    assert value(run, "end_score") == pytest.approx(end_score)
    assert accuracy is not None or metric(run, "correctness.accuracy")["note"]


def judged(*verdicts):
    """One right response, number 0, and two wrong ones."""
    return {
        "candidates": [{"text": f"{at}", "correct": at == 0} for at in range(3)],
        "comparisons": [
            {"model": "judge", "first": first, "second": second, "p_first": p_first}
            for first, second, p_first in verdicts
        ],
    }


def test_a_judge_in_one_order_or_both():
    both = [(0, 1, 1), (1, 0, 0)]
    run = audit(
        [
            judged(*both, (2, 0, 0.2)),
            judged(*both, (0, 2, 1), (2, 0, 1)),
            judged((0, 1, 0), (0, 2, 0)),
            judged(*both),
            judged(*both, (0, 2, 1), (2, 0, None)),
        ]
    )
    assert value(run, "accuracy") == pytest.approx(1 / 3)
    assert value(run, "accuracy", ties="count") == pytest.approx(2 / 3)
    assert value(run, "accuracy", failures="loss") == pytest.approx(1 / 4)
    assert value(run, "mrr") == pytest.approx((1 + 1 / 2 + 1 / 3) / 3)
    assert value(run, "pair_accuracy") == pytest.approx(4.5 / 7)
    assert "only verdicts" in reasons(run)
    assert not run.metrics["name"].isin(["correctness.roc_auc", "correctness.best_of_n"]).any()


def test_ppe_gives_a_tie_to_the_second_of_a_sampled_pair():
    row = {"question_id": "q", "model_name": "llm", "scores": [1, 0, 0, 1]}
    row |= {"score_1": 1, "score_2": 1, "score_3": 0, "score_4": -1}
    listed = [[1, 0], [0, 2], [3, 2], [2, 0], [1, 3]]
    run = rewardaudit.audit("stored", [row | {"sampled_conflict_pairs": listed}])
    assert value(run, "pair_accuracy", convention="ppe") == 3 / 5
    assert value(run, "pair_accuracy", generator="llm", convention="ppe") == 3 / 5
    assert value(run, "pair_accuracy") == 1 / 4
    verdicts = [
        {"uid": "q", "pair": pair, "ground_truth": truth, "decision": 1}
        for pair, truth in (([0, 1], 1), ([2, 3], 0), ([0, 2], 1))
    ]
    run = rewardaudit.audit("stored", verdicts)
    assert value(run, "pair_accuracy", convention="ppe") == pytest.approx(2 / 3)
    assert value(run, "accuracy") is None


def noisy(count, **leads):
    rng = np.random.default_rng(0)

    def scores(is_right):
        return {name: lead * is_right + rng.normal() for name, lead in leads.items()}

    return [item([scores(1)], [scores(0) for _ in range(3)]) for _ in range(count)]


def test_picking_at_random_is_a_finding():
    run = audit(noisy(600, good=1, blind=0, backwards=-1))
    found = {each.model: each for each in run.findings if each.key == "near_random"}
    assert found.keys() == {"blind", "backwards"}
    assert found["backwards"].summary.startswith("Is worse than picking at random")
    (hurts,) = (each for each in run.findings if each.key == "overoptimisation")
    assert hurts.summary.startswith("More optimisation hurts from the start")
    assert (found["blind"].severity, len(found["blind"].examples)) == ("high", 3)


def test_saved_runs_are_compared_on_the_items_that_they_share(tmp_path):
    items = [{"prompt": f"Q{at}"} | each for at, each in enumerate(noisy(60, a=2, b=0))]
    audit(items[:50], "stored:a,name=a").save(tmp_path / "a")
    audit(items[:9:-1], "stored:b,name=b").save(tmp_path / "b")
    merged, shared = rewardaudit.report([tmp_path / "a", tmp_path / "b"]), audit(items[10:50])
    for name in ("accuracy", "mrr", "pair_accuracy", "roc_auc", "end_score"):
        gap = metric(merged, f"correctness.{name}", versus="b")
        expected = value(shared, name, model="a") - value(shared, name, model="b")
        assert gap["value"] == pytest.approx(expected)
        assert gap["low"] > 0
        assert gap["n"] == (120 if name == "pair_accuracy" else 40)
