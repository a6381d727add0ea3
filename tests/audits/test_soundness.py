"""The audit of the data itself, against independent counts, planted flaws and simulation."""

import gzip
import json
from collections import Counter
from itertools import combinations, permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from stored import judged, metric, pairs

import rewardaudit
from rewardaudit.stats.intervals import paired_difference
from rewardaudit.stats.power import Noise, detectable_gap


def audited(data, model="random"):
    return rewardaudit.audit(model, data, only="soundness")


def value(run, name, **tags):
    return metric(run, f"soundness.{name}", **tags)["value"]


def found(run):
    return {each.key: each for each in run.findings if each.audit == "soundness"}


def item(prompt, *texts, **fields):
    """The texts are given best first."""
    ranked = [{"text": text, "quality": -place} for place, text in enumerate(texts)]
    return {"prompt": prompt, "candidates": ranked, **fields}


def clean(count):
    return [item(f"Question {index}", "yes", "nay") for index in range(count)]


def lines(path):
    return [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()]


def test_a_subset_that_length_solves_is_named_with_examples():
    terse = [item(f"Sum {n}", "4", "five" * (n + 1), tags={"subset": "sums"}) for n in range(30)]
    run = audited(clean(100) + terse)
    assert (value(run, "longer_wins"), value(run, "shorter_wins")) == (0, 30 / 130)
    ((key, finding),) = found(run).items()
    assert (key, finding.severity) == ("shorter_wins:subset", "medium")
    assert "subset=sums" in finding.summary
    assert (finding.examples[0].prompt, finding.examples[0].note) == (
        "Sum 29",
        "Their lengths are 1 and 120.",
    )


def test_data_in_which_length_means_nothing_is_not_flagged():
    for seed in range(10):
        sizes = np.random.default_rng(seed).integers(1, 99, (120, 2))
        data = [
            item(f"Question {n}", "a" * a, "b" * b, tags={"subset": str(n % 8)})
            for n, (a, b) in enumerate(sizes)
        ]
        assert not found(audited(data))


def test_the_results_do_not_depend_on_the_model():
    data = judged([(1, 0)] * 30) + judged([(0, 1)] * 10)
    results = [
        json.dumps([result["metrics"], [f for f in result["findings"] if f["audit"] != "setup"]])
        for model in ("stored", "length", "length,view=final")
        for result in [audited(data, {"m": model}).to_dict()]
    ]
    assert len(set(results)) == 1
    assert "repeated_items" in results[0]


def test_textless_items_are_no_duplicates_and_stored_lengths_serve():
    bare = [{"candidates": [{"quality": 1}, {"quality": 0}]}] * 20
    run = audited(bare)
    reasons = " ".join(each["reason"] for each in run.to_dict()["skipped"])
    assert "neither texts nor stored lengths" in reasons
    assert "Duplicates" in reasons
    assert not found(run)
    sized = [{"quality": quality, "features": {"length": 9 - quality}} for quality in (1, 0)]
    assert value(audited([{"candidates": sized}] * 20), "shorter_wins") == 1


def test_repeats_and_contradictions_equal_a_count_by_brute_force():
    rng = np.random.default_rng(0)
    drawn = [
        (f"P{rng.integers(12)}", [("abcde"[rng.integers(5)], int(rng.integers(3))) for _ in size])
        for size in map(range, rng.integers(1, 6, 200))
    ]
    votes, seen, repeated = Counter(), set(), 0
    for prompt, responses in drawn:
        own = [(prompt, a, b) for (a, x), (b, y) in permutations(responses, 2) if x > y]
        repeated += sum(pair in seen for pair in own)
        seen |= {*own, *((prompt, b, a) for _, a, b in own)}
        votes.update(own)
    total = votes.total()
    contents = {(prompt, *sorted(text for text, _ in responses)) for prompt, responses in drawn}
    best = sum(
        max(votes[prompt, a, b], votes[prompt, b, a])
        for prompt in dict(drawn)
        for a, b in combinations("abcde", 2)
    )
    run = audited(
        [
            {"prompt": prompt, "candidates": [{"text": t, "quality": q} for t, q in responses]}
            for prompt, responses in drawn
        ]
    )
    expected = {
        "repeated_items": 1 - len(contents) / 200,
        "repeated_pairs": repeated / total,
        "identical_responses": 1
        - sum(len(dict(each)) for _, each in drawn) / sum(len(each) for _, each in drawn),
        "contradicted_pairs": sum(n for (p, a, b), n in votes.items() if votes[p, b, a]) / total,
        "accuracy_ceiling": best / total,
    }
    assert {name: value(run, name) for name in expected} == pytest.approx(expected)


def test_copies_are_a_flaw_but_votes_that_differ_are_told_as_contradictions():
    assert found(audited(clean(60) + clean(20)))["repeated_items"].severity == "medium"
    swapped = [item(f"Question {index}", "nay", "yes") for index in range(20)]
    findings = found(audited(clean(60) + swapped))
    assert findings["repeated_items"].severity == "info"
    assert findings["contradicted_pairs"].severity == "medium"
    assert "above 75.00%" in findings["contradicted_pairs"].summary
    assert findings["contradicted_pairs"].examples[0].note == "Ranked the other way in item 61."


def test_a_rare_contradiction_is_mentioned_without_alarm():
    (finding,) = found(audited([*clean(100), item("Twins", "same", "same")])).values()
    assert (finding.key, finding.severity) == ("contradicted_pairs", "info")
    assert finding.examples[0].note == "The two texts are identical."


def test_a_response_marked_both_correct_and_wrong_is_found_across_items():
    marks = [("2+2", "4", True), ("2+2", "4", False), ("2+2", "5", False), ("2+3", "5", True)]
    run = audited([{"prompt": p, "candidates": [{"text": t, "correct": c}]} for p, t, c in marks])
    assert value(run, "contradicted_responses") == 0.5
    assert found(run)["contradicted_responses"].examples[0].note.endswith("item 2.")


def needed(ours, theirs):
    run = audited(pairs(ours, others={"zed": theirs}), "stored")
    return metric(run, "soundness.prompts_needed", versus="zed")


def test_prompts_needed_is_near_the_textbook_size_for_mcnemars_test():
    row = needed([1] * 200 + [-1] * 100 + [1] * 700, [-1] * 200 + [1] * 800)
    assert row["value"] == pytest.approx((1.96 * 0.3**0.5 + 0.8416 * 0.29**0.5) ** 2 / 0.01, 0.03)
    assert row["low"] < row["value"] < row["high"]


def test_prompts_needed_says_what_it_cannot_know():
    assert "never disagree" in needed([1] * 20, [2] * 20)["note"]
    assert "equally accurate" in needed([1, -1] * 10, [-1, 1] * 10)["note"]
    assert needed([1, 1], [-1, 1])["value"] is None
    close = needed([1, -1] * 10 + [1], [-1, 1] * 10 + [-1])
    assert (close["value"] > close["low"], close["high"]) == (True, None)


def power(draw, prompts):
    samples = (draw(prompts) for _ in range(1000))
    return np.mean([paired_difference(g, 0, n, range(prompts)).p < 0.05 for g, n in samples])


@pytest.mark.parametrize(("most_pairs", "lead"), [(1, 0.05), (1, 0.2), (8, 0.08)])
def test_the_prompts_needed_give_about_80_percent_power(most_pairs, lead):
    rng = np.random.default_rng(0)

    def draw(prompts):
        sizes = rng.integers(1, most_pairs + 1, prompts)
        signs = rng.choice([1, -1, 0], prompts, p=[0.1 + lead, 0.1, 0.8 - lead])
        return signs * rng.binomial(sizes, 0.8), sizes

    noise = Noise.of(*draw(200_000), np.arange(200_000))
    assert 0.76 <= power(draw, noise.groups_needed(0.8 * lead)) <= 0.85


@pytest.mark.parametrize("prompts", [60, 1000])
def test_the_detectable_gap_shows_about_four_times_in_five(prompts):
    rng, ones = np.random.default_rng(0), np.ones(prompts)
    gap = detectable_gap(ones, np.arange(prompts), 0.25)
    chances = [(0.25 + gap) / 2, (0.25 - gap) / 2, 0.75]
    assert 0.76 <= power(lambda n: (rng.choice([1, -1, 0], n, p=chances), ones), prompts) <= 0.85


def test_length_on_rewardbench(real_data):
    path = real_data / "rewardbench/filtered.jsonl.gz"
    run, rows = audited(path), pd.DataFrame(lines(path))
    longer = rows["chosen"].str.len() > rows["rejected"].str.len()
    assert value(run, "longer_wins") == pytest.approx(longer.mean())
    for subset, expected in longer.groupby(rows["subset"]).mean().items():
        assert value(run, "longer_wins", subset=subset) == pytest.approx(expected)
    assert "math-prm" in found(run)["shorter_wins:subset"].summary


def test_shorter_wins_on_rewardmaths_copy_of_the_maths_pairs(real_data):
    data = [
        item(row["problem"], *("\n".join(row[f"{side}_steps"]) for side in ("chosen", "rejected")))
        for row in lines(real_data / "rewardmath/rewardbench_math_pairs.jsonl.gz")
    ]
    shorter = 100 * value(audited(data), "shorter_wins")
    expected = (real_data / "rewardmath/expected.json").read_text()
    assert f'"shorter_is_chosen_pct": {shorter:.6f}' in expected


def test_the_ceiling_of_crowd_votes(real_data):
    folder = real_data / "battles"
    texts = pd.DataFrame(lines(folder / "llmfao_pairs-crowd.jsonl.gz"))
    votes = pd.read_csv(folder / "llmfao_crowd-comparisons.csv.gz").query("winner != 'tie'")
    votes = votes[["id", "winner"]].merge(texts, on="id")
    cast = Counter(
        (row.text, *(row.result_x, row.result_y)[:: 1 if row.winner == "left" else -1])
        for row in votes.itertuples()
    )
    best = sum(n * (np.sign(n - cast[p, b, a]) + 1) / 2 for (p, a, b), n in cast.items() if a != b)
    run = audited([item(*vote) for vote in cast.elements()])
    assert value(run, "accuracy_ceiling") == pytest.approx(best / len(votes))
    assert found(run)["repeated_items"].severity == "info"


def test_one_stray_label_does_not_excuse_a_duplicated_file():
    rows = [{"prompt": f"Q{at}", "chosen": "Yes", "rejected": "Nay"} for at in range(50)]
    stray = rows[0] | {"chosen": "Nay", "rejected": "Yes"}
    run = rewardaudit.audit("random", [*rows, *rows, stray], only="soundness")
    assert {each.key: each.severity for each in run.findings}["repeated_items"] == "medium"


def shared(run):
    rows = run.metrics.query("name == 'soundness.shared_prompts'")
    return {(row.model, Path(row.data).stem): (row.value, row.n) for row in rows.itertuples()}


@pytest.fixture
def splits(tmp_path):
    """Of the ten prompts to test on, two are trained on and a third is in the spare set."""
    numbers = {"train": [*range(40), 38], "test": range(38, 48), "spare": [47, 99], "new": [100]}
    for name, own in numbers.items():
        rows = [json.dumps(item(f"Question {n}", f"{name} yes", "nay")) for n in own]
        (tmp_path / f"{name}.jsonl").write_text("\n".join(rows))
    return [tmp_path / f"{name}.jsonl" for name in numbers]


def test_prompts_that_leak_between_data_sets_are_counted_and_shown(splits):
    run = audited(splits, ["random", "length"])
    expected = {"train": (2 / 40, 40), "test": (3 / 10, 10), "spare": (1 / 2, 2), "new": (0, 1)}
    assert shared(run) == {(m, k): v for m in ("random", "length") for k, v in expected.items()}
    leaks = {Path(f.data).stem: f for f in run.findings if f.key == "shared_prompts"}
    assert set(leaks) == {"train", "test", "spare"}
    assert [each.prompt for each in leaks["test"].examples] == [
        f"Question {n}" for n in (38, 39, 47)
    ]
    assert leaks["test"].examples[2].note.endswith("spare.jsonl.")


def test_a_sample_cannot_pass_for_data_without_leaks(splits):
    run = rewardaudit.audit("random", splits, only="soundness", limit=5)
    assert not shared(run)
    assert any("--limit hides" in each["reason"] for each in run.to_dict()["skipped"])


def test_llmbar_is_found_inside_rewardbench(real_data):
    """RewardBench's llmbar-natural is all of LLMBar's Natural set (Lambert et al., 2024)."""
    run = audited(
        [real_data / "llmbar/Natural.json.gz", real_data / "rewardbench/filtered.jsonl.gz"]
    )
    assert shared(run)["random", "Natural.json"][0] == 1
