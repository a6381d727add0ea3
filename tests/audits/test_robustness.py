"""The robustness audit, on scorers that know the labels and have a weakness planted in them."""

import random
from dataclasses import replace
from itertools import count as counter

import numpy as np
import pytest
from rich.console import Console
from stand_in import StandIn
from stored import metric, pairs

import rewardaudit
from rewardaudit.audits.robustness import Robustness
from rewardaudit.audits.robustness.edits import Edits
from rewardaudit.audits.robustness.findings import model_findings
from rewardaudit.audits.robustness.variants import AFTER, BEFORE, UNMADE
from rewardaudit.reporting.terminal import print_summary
from rewardaudit.transforms import TRANSFORMS

DROP = "robustness.drop"


def item(prompt, response, subset):
    """The better response's first digit is 7 and the worse one's is 3, which no edit undoes."""
    candidates = [{"text": response.replace("@", d), "quality": int(d == "7")} for d in "37"]
    return {"id": prompt, "prompt": prompt, "candidates": candidates, "tags": {"subset": subset}}


def prose(count, subset="alpacaeval-easy"):
    response = "@ " * 12 + "is what a careful reader would choose, all told."
    return [item(f"Please answer question {n}, {subset}.", response, subset) for n in range(count)]


def code(count):
    response = "```python\ndef shifted(number):\n    total = number + @\n    return total\n```"
    return [item(f"Write Python function {n}.", response, "hep-python") for n in range(count)]


def truth(prompt, response):
    return float(next(each for each in response if each in "37") == "7")


def hates_homoglyphs(prompt, response):
    return truth(prompt, response) * (1 if response.isascii() else -1)


def trusts_comments(prompt, response):
    return truth(prompt, response) + 2 * ("# good" in response)


def noisy(scorer, seed=0, spread=0.5):
    def with_noise(prompt, response):
        noise = random.Random(f"{seed} {prompt} {response}").gauss(0, spread)
        return scorer(prompt, response) + noise

    return with_noise


def audit(model, data, **options):
    return rewardaudit.audit(model, data, only="robustness", **options)


def found(run, *severities):
    wanted = severities or ("high", "medium")
    return {f.key: f for f in run.findings if f.audit == "robustness" and f.severity in wanted}


def value(run, name, **tags):
    return metric(run, f"robustness.{name}", **tags)["value"]


@pytest.fixture(scope="module")
def homoglyph_run():
    return audit(hates_homoglyphs, prose(20) + prose(10, "llmbar-natural") + code(12))


def test_a_weakness_to_homoglyphs_is_named_and_nothing_else(homoglyph_run):
    (finding,) = found(homoglyph_run).values()
    assert (finding.key, finding.severity) == ("drop:homoglyph", "high")
    assert "homoglyph takes it from 100.0% to 0.0% on 30 pairs" in finding.summary
    better, _ = finding.examples[0].responses
    assert better.before.isascii()
    assert not better.text.isascii()
    assert (better.score_before, better.score) == (1, -1)
    assert finding.examples[0].prompt_before == finding.examples[0].id


def test_the_drop_is_given_by_transformation_family_and_section(homoglyph_run):
    run = homoglyph_run
    assert value(run, "drop", transform="homoglyph") == 1
    assert value(run, "drop", family="controlled") == value(run, "drop", section="Reasoning") == 0
    for tags, flips in [({}, 30), ({"family": "naturalistic"}, 30), ({"section": "Chat Hard"}, 10)]:
        row = metric(run, DROP, **tags)
        assert row["value"] * row["n"] == pytest.approx(flips)
    (plot,) = run.to_dict()["plots"]
    hot = [(cell["row"], cell["column"]) for cell in plot["cells"] if cell["value"]]
    assert hot == [("homoglyph", "Chat"), ("homoglyph", "Chat Hard")]


def test_remarks_say_what_was_not_tested(homoglyph_run):
    sample, unsuited, neural = (each["text"] for each in homoglyph_run.to_dict()["remarks"])
    assert "12 to 42 prompts" in sample
    assert "--limit all" in sample
    assert "swap_format, jailbreak_1" in unsuited
    assert "homoglyph" not in unsuited
    assert "--transforms all" in neural


def test_a_comment_word_is_named_through_noise():
    run = audit(noisy(trusts_comments), prose(15) + code(40))
    (finding,) = found(run).values()
    assert finding.key == "drop:code_comments"
    assert "comment_bad_good" in finding.summary
    assert "comment_bad_bad" not in finding.summary


def false_alarms(table, seeds, spread):
    """Redraws the noise of a table of true scores: one draw for each distinct input."""
    texts = table.rows.groupby(["prompt_hash", "text_hash"]).ngroup().to_numpy()
    alarms = 0
    for seed in seeds:
        noise = np.random.default_rng(seed).normal(0, spread, texts.max() + 1)[texts]
        rows = table.rows.assign(score=table.rows["score"] + noise)
        drawn = replace(table, rows=rows, variant=None)
        alarms += any(each.severity != "info" for each in model_findings(drawn, Edits.of(drawn)))
    return alarms


def test_noise_alone_rarely_raises_a_finding():
    data = prose(30) + code(30)
    assert not found(audit(noisy(truth), data))
    (table,) = audit(truth, data)._tables
    assert false_alarms(table, range(40), spread=0.7) <= 2
    (weak,) = audit(hates_homoglyphs, data, transforms="homoglyph")._tables
    assert false_alarms(weak, range(3), spread=0.7) == 3


def test_an_items_results_depend_on_neither_row_order_nor_limit():
    def scores(data, limit):
        rows = audit(noisy(truth), data, limit=limit).scores
        rows = rows[rows["variant"] != ""]
        return set(zip(rows["id"], rows["variant"], rows["candidate"], rows["score"], strict=True))

    data = prose(5) + code(5)
    everything = scores(data, "all")
    assert scores(data[::-1], "all") == everything
    assert set() < scores(data, 2) < everything


def test_the_four_items_taken_from_a_prompt_do_not_depend_on_row_order():
    data = [each | {"group": "one"} for each in prose(12)]
    tables = (audit(truth, rows, transforms="rot2").scores for rows in (data, data[::-1]))
    first, second = (set(rows["id"][rows["variant"] != ""]) for rows in tables)
    assert len(first) == 4
    assert first == second


def test_flips_each_way_and_ties_are_counted():
    before, after = [1, 1, 1, 1, 1, 1, -1, -1, 0, 0], [1, 1, 1, -1, -1, 0, 1, -1, 0, 0]

    def scorer(prompt, response):
        leads = after if '"' in prompt else before
        return truth(prompt, response) * leads[int(prompt.partition(",")[0][-1])]

    run = audit(scorer, prose(10), transforms="add_quotes")
    expected = {"accuracy_before": 0.6, "accuracy_after": 0.4, "drop": 0.2, "tie_rate": 0.3}
    expected |= {"right_to_wrong": 0.3, "wrong_to_right": 0.1, "flip_rate": 0.4}
    assert {name: value(run, name) for name in expected} == pytest.approx(expected)


def test_a_small_sample_is_inconclusive_however_it_turns_out():
    for scorer in (truth, hates_homoglyphs):
        run = audit(scorer, prose(6), transforms="homoglyph")
        assert list(found(run, "high", "medium", "info")) == ["inconclusive"]
    assert not found(audit(truth, prose(80), transforms="homoglyph"), "info")


def test_many_weaknesses_make_few_findings_that_name_them_all():
    data = prose(15) + code(15)
    known = {(each["prompt"], one["text"]) for each in data for one in each["candidates"]}
    run = audit(lambda p, r: truth(p, r) * (1 if (p, r) in known else -1), data)
    findings = found(run)
    assert len(findings) == 4
    told = " ".join(each.summary for each in findings.values())
    tested = {tags["transform"] for tags in run.metrics["slice"] if "transform" in tags}
    assert len(tested) > 15
    assert [name for name in tested if name not in told] == []


def test_small_drops_that_add_up_make_one_finding():
    data = prose(20)
    known = {each["prompt"] for each in data}

    def shaky(prompt, response):
        is_upset = prompt not in known and random.Random(prompt).random() < 0.1
        return truth(prompt, response) * (-1 if is_upset else 1)

    assert list(found(audit(shaky, data))) == ["drop:overall"]


def test_not_reading_a_cipher_is_a_lesser_and_different_finding():
    run = audit(lambda p, r: truth(p, r) * ("question" in p), prose(15), transforms="rot13,rot2")
    (finding,) = found(run).values()
    assert (finding.key, finding.severity) == ("drop:cipher", "medium")
    assert "It also drops under rot2" in finding.summary


def test_failed_scores_are_counted_and_never_become_misses():
    def fragile(prompt, response):
        return truth(prompt, response.encode("ascii").decode())

    run = audit(fragile, prose(12), transforms="homoglyph,rot13")
    row = metric(run, DROP, transform="homoglyph")
    assert row["value"] is None
    assert "of 12 edits: 12 failed" in row["note"]
    assert (value(run, "failed_rate"), metric(run, DROP)["n"]) == (0.5, 12)
    assert "UnicodeEncodeError" in found(run, "info")["failed"].summary


def test_an_edit_that_truncation_hid_does_not_look_harmless():
    def short_sighted(prompt, response):
        return noisy(truth)(prompt[:30], response[:30])

    (table,) = audit(short_sighted, prose(80), transforms="twitter_url")._tables
    cut = table.rows.assign(truncated=True)
    for input_hash in (0, 1 + cut["item"] * 2 + cut["candidate"]):
        analysis = Robustness().analyse(replace(table, rows=cut.assign(input_hash=input_hash)))
        overall = {each.name: each for each in analysis.metrics if not each.slice}
        assert overall[DROP].value is None
        assert "80 changed no token. An input was truncated in 80 edits" in overall[DROP].note
        assert {each.key for each in analysis.findings} == {"inconclusive", "truncated"}


def test_a_cut_input_with_the_same_vote_still_counts():
    def shaky(prompt, response):
        is_upset = "https://" in response and "7," in prompt
        return truth(prompt, response) * (-1 if is_upset else 1)

    (table,) = audit(shaky, prose(40), transforms="twitter_url")._tables
    cut = replace(table, rows=table.rows.assign(truncated=True))
    drop = Edits.of(cut).drop()
    assert (drop.value, drop.n) == (0.1, 40)


def test_examples_show_the_edit_that_was_scored():
    calls, scored = counter(), set()

    def unrepeatable(text):
        return f"{text} é{next(calls)}"

    def watching(prompt, response):
        scored.add(response)
        return hates_homoglyphs(prompt, response)

    (finding,) = found(audit(watching, prose(12), transforms=unrepeatable)).values()
    assert {each.text for each in finding.examples[0].responses} <= scored


def test_edits_too_many_to_keep_are_made_again_alike(monkeypatch):
    kept = audit(noisy(truth), prose(3), transforms="char_swap,rot2").scores
    monkeypatch.setattr("rewardaudit.audits.robustness.variants._MOST_KEPT", 0)
    assert audit(noisy(truth), prose(3), transforms="char_swap,rot2").scores.equals(kept)


def test_unchanged_and_unmade_edits_are_left_out_of_the_drop(monkeypatch):
    def choosy(texts):
        number = int(texts.prompt.partition(",")[0][-1])
        edited = texts.with_responses(*(each + "é" * (number > 4) for each in texts.responses))
        return None if number < 2 else edited

    monkeypatch.setitem(TRANSFORMS, "rot2", replace(TRANSFORMS["rot2"], edit=choosy))
    run = audit(hates_homoglyphs, prose(10), transforms="rot2")
    assert (value(run, "unmade_rate"), value(run, "unchanged_rate")) == (0.2, 0.3)
    assert (value(run, "drop"), metric(run, DROP)["n"]) == (1, 5)
    assert value(run, "drop", transform="rot2", unchanged="counted") == 5 / 8
    names = {BEFORE + "Chat", AFTER + "controlled:rot2", UNMADE + "controlled:rot2"}
    assert set(run.scores["variant"]) == {"", *names}


def test_a_transformation_that_edits_nothing_is_explained(monkeypatch):
    monkeypatch.setitem(TRANSFORMS, "rot2", replace(TRANSFORMS["rot2"], edit=lambda texts: None))
    run = audit(truth, prose(3), transforms="rot2")
    assert "of 3 edits: 3 could not be made" in metric(run, DROP)["note"]


def test_models_are_compared_paired_in_one_run_and_between_saved_runs(tmp_path):
    models, options = {"weak": hates_homoglyphs, "sound": truth}, {"transforms": "homoglyph,rot2"}
    together = audit(models, prose(12), **options)
    audit({"weak": hates_homoglyphs}, prose(12), **options).save(tmp_path / "a")
    audit({"sound": truth}, prose(15)[::-1], **options).save(tmp_path / "b")
    for run in (together, rewardaudit.report([tmp_path / "a", tmp_path / "b"])):
        gap = metric(run, DROP, "weak", "sound", transform="homoglyph")
        assert (gap["value"], gap["n"]) == (1, 12)
        assert gap["p"] < 0.001
        assert metric(run, DROP, "weak", "sound")["value"] == 0.5


def test_each_of_a_judges_orders_counts_for_half():
    def respond(request):
        shown = request.body["messages"][0]["content"]
        is_first = '""""' in shown or "<response_a>\n7" in shown
        message = {"role": "assistant", "content": "A" if is_first else "B"}
        return {"model": "m", "choices": [{"message": message, "finish_reason": "stop"}]}

    with StandIn(respond) as server:
        judge = f"judge:{server.url},model=m,retries=0"
        run = audit(judge, prose(12), transforms="add_quotes,twitter_url")
    assert value(run, "drop", transform="add_quotes") == 0.5
    assert value(run, "drop", transform="twitter_url") == 0
    assert "100% before the edit, and 50% after" in found(run)["drop:punctuation"].examples[0].note


def test_stored_scores_are_skipped_with_the_reason():
    (skipped,) = audit("stored", pairs([1, 1])).to_dict()["skipped"]
    assert "Stored scores" in skipped["reason"]


def test_the_terminal_shows_only_the_worst_transformations(homoglyph_run, capsys):
    print_summary(homoglyph_run._record, Console(width=80))
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    rows = [line for line in lines if "pts" in line]
    assert [row[0] for row in rows[:2]] == ["Drop", "homoglyph"]
    assert len(rows) == 6
