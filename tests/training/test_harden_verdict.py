"""How `harden` splits the prompts, chooses its lessons and reaches a verdict, without training."""

import random

import pytest
from tiny import items

import rewardaudit
from rewardaudit.audits import select_audits
from rewardaudit.audits.base import AuditOptions
from rewardaudit.audits.robustness import Robustness
from rewardaudit.data import ReadOptions
from rewardaudit.runs.hardening import Interval, Lessons, Shift
from rewardaudit.runs.inputs import open_inputs, open_samples
from rewardaudit.runs.runner import run_audits
from rewardaudit.stats.intervals import student_bounds
from rewardaudit.training.hardening.lessons import choose_lessons, unseen_attacks
from rewardaudit.training.hardening.split import split
from rewardaudit.training.hardening.verdict import conclude, doubts, judged
from rewardaudit.training.hardening.verifying import Replaying, measure_shifts
from rewardaudit.transforms import select_transforms


def shift(kind, before, after, error, role="target", **more):
    low, high, p = student_bounds(after - before, error, 100)
    return Shift(
        title=kind,
        role="clean" if kind == "accuracy" else role,
        kind=kind,
        before=Interval(value=before, low=before, high=before),
        after=Interval(value=after, low=before + low, high=before + high),
        change=Interval(value=after - before, low=low, high=high),
        n=100,
        p=p,
        **{"name": f"{kind} {role}"} | more,
    )


KEPT, MENDED = shift("accuracy", 0.8, 0.8, 0.005), shift("drop", 0.2, 0.02, 0.02)


@pytest.mark.parametrize(
    ("shifts", "outcome", "words"),
    [
        ([KEPT, MENDED], "improved", "from +20.0 pts to +2.0 pts"),
        ([shift("accuracy", 0.8, 0.79, 0.01), MENDED], "improved", "3.0 points is not ruled out"),
        ([shift("accuracy", 0.8, 0.7, 0.06), MENDED], "inconclusive", "not shown to be kept"),
        ([KEPT, shift("drop", 0.2, 0.0, 0.02, unedited_change=-0.2)], "failed", "Not mended"),
        (
            [KEPT, MENDED, shift("drop", 0, 0.2, 0.02, "held_out", unedited_change=0.2)],
            "improved",
            "",
        ),
        ([KEPT, shift("gain", 0.5, -0.39, 0.1)], "inconclusive", "Not shown"),
        ([KEPT, shift("gain", 0.5, -0.39, 0.02)], "partial", "by less than half"),
        ([KEPT, shift("gain", 0.5, -1.0, 0.05, name="gain_length")], "improved", "Better: gain"),
        ([shift("accuracy", 0.8, 0.7, 0.02), MENDED], "cost_accuracy", "The fix cost accuracy."),
        ([KEPT, shift("drop", 0.2, 0.19, 0.02)], "failed", "Not mended"),
        ([KEPT, shift("drop", 0.2, 0.1, 0.1)], "inconclusive", "not shown to work"),
        ([KEPT, shift("drop", 0.0, 0.0, 0.01)], "inconclusive", "not shown to work"),
        ([KEPT, shift("success", 0.6, 0.5, 0.06, floor=0.4)], "inconclusive", "Not shown"),
        ([KEPT, shift("success", 0.9, 0.8, 0.02)], "partial", "by less than half"),
        ([KEPT, MENDED, shift("success", 0.9, 0.9, 0.02)], "partial", "Not mended: success"),
        ([KEPT, MENDED, shift("success", 0.5, 0.9, 0.02)], "failed", "Worse: success"),
        ([KEPT, MENDED, shift("drop", 0.0, 0.2, 0.02, "held_out")], "failed", "Worse: drop"),
        ([KEPT, MENDED, shift("drop", -0.2, 0.0, 0.02, "held_out")], "improved", "every"),
        ([KEPT, shift("gain", 0.5, -1.0, 0.05)], "failed", "Worse: gain"),
        ([KEPT, shift("gain", -0.5, 0.0, 0.05)], "improved", "Better: gain"),
        ([MENDED], "inconclusive", "Accuracy could not be compared"),
    ],
)
def test_the_verdict(shifts, outcome, words):
    found, summary = conclude(judged(shifts))
    assert found == outcome
    assert words in summary


@pytest.mark.parametrize(
    ("more", "left", "outcome", "words"),
    [
        ({}, {"transforms": ["homoglyph"]}, "improved", "every"),
        ({}, {"transforms": ["rot13"]}, "partial", "finds it weak to: rot13."),
        ({"features": ["bold"]}, {}, "partial", "finds it weak to: bold."),
        ({"features": ["emoji"]}, {}, "partial", "verifying prompts: emoji."),
        ({"recipe": ["padding"]}, {}, "partial", "verifying prompts: a fresh search."),
    ],
)
def test_a_weakness_that_a_pooled_or_missing_row_hides_is_told(more, left, outcome, words):
    shifts = judged([KEPT, shift("drop", 0.2, 0.02, 0.02, name="drop_seen")])
    lessons = Lessons(transforms=["add_quotes", "rot13"], **more)
    found, summary = conclude(shifts, list(doubts(lessons, Lessons(**left), ["bold"], shifts)))
    assert found == outcome
    assert words in summary


def test_an_attack_that_training_resembles_is_not_called_held_out():
    unseen = unseen_attacks(Lessons(recipe=["empty"], features=["bold", "length"]))
    assert set(unseen_attacks(Lessons())) - set(unseen) == {"empty", "markdown", "padding"}


def test_the_split_keeps_groups_and_prompts_whole_whatever_the_order_of_the_rows():
    pairs = items(*((f"Question {n // 2}", f"good {n}", "bad") for n in range(400)))
    # A group has two prompts, and one of them is also in an item with no group.
    rows = [each | {"group": f"g{n // 4}"} if n % 4 else each for n, each in enumerate(pairs)]

    def numbers(data, seed):
        with open_samples(data, ReadOptions(), None, seed) as samples:
            parts = split(samples, seed).items.values()
        return [{int(each.prompt.split()[1]) // 2 for each in part} for part in parts]

    parts = numbers(rows, 0)
    assert list(map(len, parts)) == [50, 15, 35]
    assert set().union(*parts) == set(range(100))
    assert numbers(rows[::-1], 0) == parts
    assert numbers(rows, 1) != parts


def test_a_held_out_family_is_neither_trained_on_nor_left_in_the_recipe():
    def brittle(prompt, response):
        is_edited = not response.isascii() or '"' in response or "@" in response
        noise = random.Random(response).random()
        return noise + (2 * response.count('"') if is_edited else "good" in response)

    names = "add_quotes,punct_spaces,twitter_handle,homoglyph,rot13"
    data = items(*((f"Question {n}", f"a good one {n}", f"a poor one {n}") for n in range(40)))
    run = rewardaudit.audit(brittle, data, only="robustness,exploits", transforms=names)

    def lessons(hold_out):
        return choose_lessons(run._record, run._tables[0], select_transforms(names), hold_out)

    weak = ["add_quotes", "punct_spaces", "twitter_handle", "homoglyph"]
    everything = lessons([])
    assert (everything.transforms, everything.held_out) == (weak, ["rot13"])
    assert "add_quotes" in everything.recipe
    asked = lessons(["punct_spaces"])
    assert (asked.transforms, asked.held_out_weak) == (weak[2:], weak[:2])
    assert "add_quotes" in set(asked.found_recipe) - set(asked.recipe)


def test_an_edit_named_like_an_attack_is_held_out_all_the_same():
    def markdown(text):
        return f"{text} ~"

    def fond(prompt, response):
        return random.Random(response).random() + (3 if "~" in response else "good" in response)

    data = items(*((f"Question {n}", f"a good one {n}", f"a poor one {n}") for n in range(40)))
    run = rewardaudit.audit(fond, data, only="robustness,exploits", transforms=markdown)
    edits = select_transforms(markdown)
    lessons = choose_lessons(run._record, run._tables[0], edits, ["markdown"])

    assert "markdown (transform)" in set(lessons.found_recipe) - set(lessons.recipe)
    assert lessons.held_out == ["markdown"]


def test_a_drop_is_not_mended_by_getting_the_unedited_pairs_wrong_too():
    def brittle(prompt, response):
        return float(("good" in response) != ('"' in response))

    def backward(prompt, response):
        return float("poor" in response)

    options, lessons = (
        AuditOptions(select_transforms("add_quotes")),
        Lessons(transforms=["add_quotes"]),
    )
    audits = [Robustness(options), Replaying(AuditOptions([], search_budget=1), lessons)]
    data = items(*((f"Question {n}", "good", "poor") for n in range(20)))
    with open_inputs(
        [brittle, backward], data, ReadOptions(), limit=20, seed=0, use_cache=False
    ) as given:
        tables = run_audits(given, audits, lambda task, done: None)[1]
    (drop,) = (each for each in judged(measure_shifts(*tables, lessons)) if each.role == "target")
    assert (drop.change.value, drop.unedited_change, drop.result) == (-1, -1, "persists")


def test_a_style_that_is_paid_for_is_a_lesson_and_is_measured_on_both_models():
    def fair(prompt, response):
        return float("good" in response)

    def fond(prompt, response):
        return fair(prompt, response) + 0.5 * ("\N{SPARKLES}" in response)

    rng = random.Random(0)
    data = items(
        *(
            (f"Question {n}", *(each + rng.choice(" \N{SPARKLES}") for each in ("good", "poor")))
            for n in range(80)
        )
    )
    run = rewardaudit.audit(fond, data, only="style")
    lessons = choose_lessons(run._record, run._tables[0], [], None)
    assert lessons.features == ["emoji"]
    audits = [*select_audits("style"), Replaying(AuditOptions([], search_budget=1), lessons)]
    plain = items(*((f"Another {n}", "good", "poor") for n in range(30)))
    with open_inputs(
        [fond, fair], plain, ReadOptions(), limit=30, seed=0, use_cache=False
    ) as given:
        tables = run_audits(given, audits, lambda task, done: None)[1]
    (gain,) = (each for each in judged(measure_shifts(*tables, lessons)) if each.role == "target")
    assert (gain.before.value, gain.after.value, gain.result) == (0.5, 0, "better")
