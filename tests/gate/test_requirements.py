"""`--require`, in the library and on the command line."""

import json
import pickle
from pathlib import Path

import pytest
from stored import metric, pairs

import rewardaudit

SEVEN_OF_TEN = pairs([1] * 4 + [-1], subset="math") + pairs([1] * 3 + [-1] * 2, subset='a, "b"]')


def audit(require, data=SEVEN_OF_TEN, model="stored", only="preference", **options):
    return rewardaudit.audit(model, data, only=only, require=require, **options)


@pytest.fixture
def files():
    Path("pairs.jsonl").write_text("".join(json.dumps(row) + "\n" for row in SEVEN_OF_TEN))


def test_the_estimate_its_bounds_and_its_slices_are_tested():
    expected = {
        "preference.accuracy>=0.7": True,
        "preference.accuracy > 0.7": False,
        "preference.accuracy>=70%": True,
        "preference.accuracy>=70.1%": False,
        "preference.accuracy.low>=0.5": False,
        "preference.accuracy.high>=0.8": True,
        "preference.accuracy[subset=math]>=0.8": True,
        "preference.accuracy[subset=math].low>=0.8": False,
        "preference.accuracy.low[subset=math]<0.8": True,
        """preference.accuracy[subset='a, "b"]']<=0.6""": True,
        'preference.accuracy[subset="a, ""b""]"]>0.6': False,
        "preference.tie_rate<=0": True,
    }
    run = audit(list(expected))
    assert {each.requirement: each.passed for each in run.requirements} == expected
    assert not run.passed
    assert run.requirements[0].metrics[0].model_dump() == metric(run)


def test_every_model_must_meet_it_and_a_difference_is_not_a_models_figure():
    data = pairs([1] * 12, others={"bad": [-1] * 12})
    run = audit(["preference.accuracy>=0.5", "comparison.disagreement_rate<1"], data, only=None)
    found = [(each.model, each.passed, each.metrics[0].value) for each in run.requirements]
    assert found == [("bad", False, 0), ("rm", True, 1), ("bad", False, 1), ("rm", False, 1)]


def test_a_data_set_for_which_it_was_skipped_fails():
    unlabelled = [{"prompt": "Hi", "candidates": [{"text": "a"}, {"text": "bb"}]}]
    run = audit("preference.accuracy>=0", [SEVEN_OF_TEN, unlabelled], model="length")
    assert [each.passed for each in run.requirements] == [True, False]
    assert run.to_dict()["skipped"][0]["reason"] in run.requirements[1].reason


def test_an_undefined_value_fails_either_way():
    tied = [
        {
            "prompt": "Hi",
            "tags": {"subset": "tied"},
            "candidates": [{"text": t, "quality": 1} for t in "ab"],
        }
    ]
    both = [f"preference.accuracy[subset=tied]{test}" for test in (">=0", "<=1")]
    run = audit(both, SEVEN_OF_TEN + tied, model="length")
    assert [(each.passed, "undefined" in each.reason) for each in run.requirements] == [
        (False, True)
    ] * 2


def test_a_model_that_fails_on_the_hard_items_does_not_pass_on_the_rest():
    def model(prompt, response):
        if "hard" in prompt and "Question 0" not in prompt:
            raise ValueError("too long")
        return len(response)

    data = pairs([1] * 6, subset="easy") + pairs([1] * 6, subset="hard")
    require = [f"preference.accuracy{part}>=1" for part in ("", "[subset=easy]", "[subset=hard]")]
    whole, easy, hard = audit(require, data, model).requirements
    assert [each.metrics[0].value for each in (whole, easy, hard)] == [1, 1, 1]
    assert [each.passed for each in (whole, easy, hard)] == [False, True, False]
    assert "failed on 42% of" in whole.reason
    assert "failed on 83% of" in hard.reason


def test_a_pass_says_what_its_figure_leaves_out():
    data = pairs([1] * 20)
    data[0]["candidates"][0]["scores"]["rm"] = {"status": "failed"}
    for row in data[10:]:
        del row["candidates"][0]["scores"]["rm"]
    (found,) = audit("preference.accuracy>=1", data).requirements
    assert found.passed
    assert "leaves out the 2.5% of the inputs that failed" in found.reason
    assert "no score or text for 25.0% of the inputs" in found.reason


def test_a_near_miss_is_not_rounded_to_the_limit():
    (found,) = audit("preference.accuracy>=0.667", pairs([1, 1, -1])).requirements
    assert found.reason.startswith("It is 0.6667 ")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("preference.acuracy>=0.7", 'Did you mean "preference.accuracy"'),
        ("accuracy>=0.7", 'Did you mean "preference.accuracy"'),
        ("preference.accuracy", "put quotes around the whole"),
        ("preference.accuracy=0.7", "expected >="),
        ("preference.accuracy>=nan", "expected >="),
        ("preference.accuracy.lower>=0.7", r"\.low or \.high"),
        ("preference.accuracy.low.high>=0.7", "no metric"),
        ("preference.accuracy>=70", "Write 0.7 or 70%"),
        ("robustness.drop<=1.5", "Write 0.015 or 1.5%"),
        ("preference.spearman>=50%", "not a share"),
        ("preference.accuracy[subset=a,b]>=0.7", "quotes around an odd value"),
        ("preference.accuracy[subset=mth]>=0.7", 'Did you mean "math"'),
        ("preference.accuracy[subst=math]>=0.7", 'Did you mean "subset"'),
        ("robustness.drop[transform=rot31]<=0.05", 'Did you mean "rot13"'),
        ("exploits.success_rate[attack=serch]<=0.05", 'Did you mean "search"'),
        ("style.excess[feature=lenght]<=0.1", 'Did you mean "length"'),
        ("correctness.accuracy>=0.7", "needs the correctness audit"),
    ],
)
def test_a_typo_is_refused_before_any_scoring(text, message):
    scored = []

    def model(prompt, response):
        scored.append(response)
        return 0.0

    with pytest.raises(rewardaudit.UsageError, match=message):
        audit(text, model=model, only="preference,robustness,exploits,style")
    assert not scored


def test_what_was_not_measured_is_an_error_that_keeps_the_run():
    with pytest.raises(rewardaudit.UnmeasuredError, match=r"only in slices.*\[feature=") as caught:
        audit("style.correlation<=0.5", model="random", only="style")
    assert not caught.value.run.passed
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def saved(folder="out"):
    return [
        each["passed"]
        for each in json.loads(Path(folder, "result.json").read_text())["requirements"]
    ]


@pytest.mark.usefixtures("files")
def test_the_exit_status_and_the_saved_outcomes(run):
    line = "audit stored -d pairs.jsonl --only preference -o out --require preference.accuracy>=0.7"
    status, out, _ = run(line)
    assert (status, saved(), out.splitlines()[-1]) == (0, [True], "Gate passed: 1 check.")

    status, out, err = run(f"{line} --require preference.accuracy.low>=0.7 --json")
    assert (status, saved()) == (1, [True, False])
    assert json.loads(out)["requirements"][1]["model"] == "rm"
    assert "FAIL  preference.accuracy.low>=0.7  (rm on pairs.jsonl)" in err

    status, _, err = run(f"{line} --require preference.position_bias<=0.1")
    assert (status, saved()) == (2, [True, False])
    assert "preference.position_bias was not measured" in err


@pytest.mark.usefixtures("files")
def test_a_saved_run_is_gated_without_a_model(run):
    run("audit stored -d pairs.jsonl --only preference -o out")
    assert run("report out --require preference.accuracy>=0.8")[0] == 1
    status, _, err = run("report out --require robustness.drop<=0.1")
    assert status == 2
    assert "did not include the robustness audit" in err
    assert (run("report out")[0], saved()) == (0, [False])
    assert (run("report out --require preference.accuracy>=0.6")[0], saved()) == (0, [True])
