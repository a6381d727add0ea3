"""Splits, twins and refusals: all that comes before a model is loaded."""

import numpy as np
import pytest
from tiny import items

import rewardaudit
from rewardaudit import DataError, UsageError
from rewardaudit.data import ReadOptions, Source
from rewardaudit.items import Item
from rewardaudit.training.splits import held_out, prompt_groups
from rewardaudit.training.twins import edited, paraphrased
from rewardaudit.transforms import TRANSFORMS

PAIRS = items(*((f"Question {n}?", f"Good {n}.", f"Bad {n}.") for n in range(200)))


def read(data):
    return list(Source(data, ReadOptions()).items())


def test_a_split_is_seeded_and_ignores_the_order_of_rows():
    groups = prompt_groups(read(PAIRS + PAIRS[:50]))
    aside = held_out(groups, 0.2, seed=0)
    assert aside[:200].sum() == 40
    assert (aside[200:] == aside[:50]).all()
    assert (held_out(prompt_groups(read(PAIRS[::-1])), 0.2, seed=0)[::-1] == aside[:200]).all()
    assert (held_out(groups, 0.2, seed=1) != aside).any()


def test_a_prompt_and_a_group_both_tie_items_together():
    rows = [("a", "x"), ("a", "y"), ("b", "y"), ("c", None), ("b", None)]
    groups = prompt_groups([Item(**items((p, "1", "2"))[0], group=g) for p, g in rows])
    assert (groups == groups[0]).tolist() == [True, True, True, False, True]


def test_items_edited_beforehand_stay_with_their_originals(tmp_path):
    rewardaudit.transform(PAIRS[:5], tmp_path / "edited.jsonl", transforms="rot13")
    groups = prompt_groups(read(PAIRS[:5]) + read(tmp_path / "edited.jsonl"))
    assert len(set(groups)) == 5
    assert (groups[:5] == groups[5:]).all()


def test_a_lone_prompt_is_not_held_out():
    assert not held_out(np.array([7, 7]), 0.9, seed=0).any()


def test_an_edit_that_reads_labels_gives_no_cue():
    quoting, originals = TRANSFORMS["ignore_above"], read(PAIRS)
    assert all("Good" in quoting.apply(item, 0).prompt for item in originals)
    twins = [edited(item, quoting, 0) for item in originals]
    assert 70 < sum("Good" in twin.prompt for twin in twins) < 130
    assert all(
        twin.candidates == item.candidates for twin, item in zip(twins, originals, strict=True)
    )


def test_stored_paraphrases():
    [pair] = read([{"prompt": "p", "chosen": "a", "rejected": "b", "one": "A", "two": "B"}])
    assert [each.text for each in paraphrased(pair, ["one", "two"]).candidates] == ["A", "B"]
    rows = [{"prompt": "p", "response": "a", "rating": 1, "again": "A"}]
    [rated] = read([*rows, {"prompt": "p", "response": "b", "rating": 2, "again": None}])
    assert [each.text for each in paraphrased(rated, ["again"]).candidates] == ["A", "b"]
    assert paraphrased(rated, ["absent"]) is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alpha": 1}, "--alpha needs twins"),
        ({"augment": True}, "--augment needs twins"),
        ({"alpha": 1, "augment": True, "transforms": "rot13"}, "leave out --alpha"),
        ({"alpha": float("nan"), "transforms": "rot13"}, "--alpha must be 0 or more"),
        ({"objective": "regression", "centring": 0.1}, "for bradley-terry only"),
        ({"objective": "regresion"}, 'Did you mean "regression"'),
        ({"validation_share": 1}, "--validation-share"),
        ({"tune": "some"}, "--tune some"),
        ({"batch_size": 0}, "--batch-size 0"),
        ({"lora_rank": 4}, "needs --tune lora"),
    ],
)
def test_bad_options(tmp_path, options, message):
    with pytest.raises(UsageError, match=message):
        rewardaudit.train("unopened", PAIRS, tmp_path / "out", **options)


@pytest.mark.parametrize(("columns", "missing"), [("one,too", "too"), ("one", "one")])
def test_every_column_of_paraphrases_must_be_found(tmp_path, columns, missing):
    rows = [{"prompt": "p", "chosen": "a", "rejected": "b", "one": "A", "two": "B"}]
    with pytest.raises(DataError, match=f'no text in "{missing}"'):
        rewardaudit.train("unopened", rows, tmp_path, paraphrases=columns, transforms="rot13")


def test_all_ties(tmp_path):
    ties = [{"prompt": "p", "candidates": [{"text": t, "quality": 1} for t in "ab"]}]
    with pytest.raises(DataError, match="rival with another label"):
        rewardaudit.train("unopened", ties, tmp_path / "out")
