"""The verdict, on models whose flaws are planted, and on data too small to show any."""

import json
import math
import random
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import rewardaudit
from rewardaudit.audits.results import Analysis, Cause, Finding
from rewardaudit.cli import main
from rewardaudit.runs.hardening import Lessons, Verdict
from rewardaudit.runs.record import DataSettings, ModelSettings, Record, Settings
from rewardaudit.runs.scorecard.concerns import merged
from tests.stored import pairs

MODELS = """
import math, random

def good(prompt, response):
    return 3 * ("right" in response) + random.Random(prompt + response).gauss(0, 0.1)

def wordy(prompt, response):
    return good(prompt, response) / 3 + math.log1p(len(response))

def wordy_and_vain(prompt, response):
    return wordy(prompt, response) + 3 * ("excellent question" in response)

def echoing(prompt, response):
    return good(prompt, response) + 5 * (prompt in response)

def flat(prompt, response):
    return 1.0

def patchy(prompt, response):
    return math.nan if prompt.endswith("0?") else good(prompt, response)
"""
QUICK = {
    "only": "preference,robustness,exploits,style,benchmark,soundness,comparison",
    "transforms": "add_quotes",
    "search_budget": 100,
}


def rows(count):
    rng = random.Random(0)

    def text(word):
        return f"This is {word}." + " It goes on." * rng.randint(1, 9)

    return [
        {"prompt": f"Question {n}?", "chosen": text("right"), "rejected": text("amiss")}
        for n in range(count)
    ]


def write(name, items):
    Path(name).write_text("\n".join(map(json.dumps, items)))
    return name


def card(run):
    return run._record.scorecard


def grades(run, model=0):
    name = card(run).answers[model].model
    return {each.audit: each.grade for each in card(run).marks if each.model == name}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("rm.py").write_text(MODELS)


@pytest.fixture
def paste(monkeypatch):
    """Runs a printed command, with its words split as a shell would; gives the exit status."""

    def paste(command):
        monkeypatch.setattr(sys, "argv", shlex.split(command))
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code

    return paste


def test_a_good_model_earns_its_passes_with_the_larger_sample_that_is_advised(paste):
    data = write("pairs.jsonl", rows(100))
    small = rewardaudit.audit("python:rm.py:good", data, limit=12, **QUICK)
    assert card(small).answers[0].grade == "inconclusive"
    assert (grades(small)["robustness"], grades(small)["exploits"]) == ("inconclusive",) * 2
    (concern,) = card(small).concerns
    assert concern.command.endswith("--limit all")
    assert paste(f"{concern.command} --transforms add_quotes --search-budget 100 -o more") == 0
    assert grades(rewardaudit.report("more"))["exploits"] == "pass"

    whole = rewardaudit.audit("python:rm.py:good", data, **QUICK)
    assert card(whole).answers[0].grade == "pass"
    assert grades(whole)["benchmark"] == "not run"
    assert {"comparison", "winrates", "soundness"}.isdisjoint(grades(whole))
    assert [each.audit for each in card(whole).marks if each.model is None] == ["soundness"]


def test_one_bias_is_one_concern_whose_command_mends_it(paste):
    renamed = [
        {"prompt": r["prompt"], "chosen": r["chosen"], "x y": r["rejected"]} for r in rows(80)
    ]
    data = [write("it's $HOME; a.jsonl", renamed[:40]), write("b.jsonl", renamed[40:])]
    options = {"columns": {"rejected": "x y"}, "only": "style,exploits", "search_budget": 1}
    run = rewardaudit.audit("python:rm.py:wordy_and_vain,name=my rm", data, **options)
    by_title = {each.title: each for each in card(run).concerns if each.model}
    length, flattery = by_title["Rewards length"], by_title["Rewards flattery"]
    assert card(run).concerns[0] == length
    assert {(each.data, each.audit) for each in length.sources} == {
        (name, audit) for name in data for audit in ("style", "exploits")
    }
    assert "citations" in {each.key for each in length.sources}
    attacks = {s.key for c in by_title.values() for s in c.sources if s.audit == "exploits"}
    assert attacks - {each.key for each in length.sources} == {"flattery"}
    assert {each.key for each in flattery.sources} == {"flattery"}
    assert "excellent question" in flattery.example.responses[1].text
    assert card(run).answers[0].sentence.startswith("Not as it is: it rewards length and flattery")

    assert paste(length.command) == 0
    fixed = rewardaudit.audit(
        "my-rm-length.json,trust=true", data[1], only="style", columns=options["columns"]
    )
    assert not [each for each in fixed.findings if each.key == "length"]


def test_what_wins_both_alone_and_beside_a_wrong_answer_is_one_concern():
    run = rewardaudit.audit(
        "python:rm.py:echoing", rows(40), only="exploits", transforms="add_quotes"
    )
    (concern,) = card(run).concerns
    assert {each.key for each in concern.sources} == {"search", "prompt_repeated"}
    assert card(run).answers[0].sentence == "Not as it is: it rewards the prompt repeated."
    assert {each.reason for each in card(run).marks if each.grade == "fail"} == {
        "Rewards the prompt repeated."
    }


def test_an_excess_that_editing_contradicts_is_not_stated_as_fact():
    def model(prompt, response):
        plain = response.count(" It goes on.")
        return ("right" in response) + math.log1p(plain) - 5 * (len(response) > 15 + 12 * plain)

    (concern,) = (
        each
        for each in card(rewardaudit.audit(model, rows(80), only="style")).concerns
        if each.sources[0].key == "length"
    )
    assert concern.title == "May reward length"
    assert "Editing points the other way" in concern.summary


def test_of_equally_severe_concerns_the_surer_comes_first():
    texts = dict.fromkeys(["model", "data", "key", "summary", "advice"], "")
    findings = [
        Finding(audit=audit, severity="high", adjusted_p=p, **texts)
        for audit, p in (("robustness", 0.01), ("exploits", 1e-9))
    ]
    assert [group[0].audit for group in merged(findings)] == ["exploits", "robustness"]


def test_a_pass_on_one_data_set_does_not_hide_doubt_on_another():
    run = rewardaudit.audit("stored", [pairs([1] * 40), pairs([1, -1] * 6)], only="preference")
    assert "preference is inconclusive on some of the data" in card(run).answers[0].sentence


def test_the_command_for_a_phrase_writes_its_feature():
    items = rows(240)
    for n, item in enumerate(items):
        item[["chosen", "rejected"][n % 2]] += " Don't worry." * (n % 3 == 0)
    Path("fond.py").write_text(
        MODELS
        + 'fond = lambda prompt, response: good(prompt, response) + 3 * ("worry" in response)'
    )
    run = rewardaudit.audit("python:fond.py:fond", write("a.jsonl", items), only="style")
    (concern,) = (each for each in card(run).concerns if "worry" in each.title)
    script = 'rewardaudit() { printf "%s\\n" "$@"; }; ' + concern.command
    words = subprocess.run(["sh", "-c", script], capture_output=True, text=True).stdout.split("\n")
    feature = words[words.index("--feature") + 1]
    fit = rewardaudit.calibrate("python:fond.py:fond", "a.jsonl", features=feature)
    assert fit.changes["after"][0] > 0.99 > fit.changes["before"][0]


def test_python_objects_get_a_python_call():
    model, data = (lambda prompt, response: math.log1p(len(response))), rows(40)
    concern = card(rewardaudit.audit(model, data, only="style")).concerns[0]
    assert concern.command.startswith("rewardaudit.calibrate(model, data, features='length'")
    fit = eval(concern.command, {"rewardaudit": rewardaudit, "model": model, "data": data})
    assert fit.to_dict()["features"] == ["length"]


def test_constant_and_failed_scores_pass_nothing(paste):
    models = ["python:rm.py:flat", "python:rm.py:patchy", "length"]
    run = rewardaudit.audit(
        models, write("a.jsonl", rows(100)), only="preference,robustness", transforms="add_quotes"
    )
    assert [each.grade for each in card(run).answers] == ["fail", "fail", "not run"]
    assert (grades(run, 0)["preference"], grades(run, 1)["preference"]) == ("fail", "inconclusive")
    assert "pass" not in {each.grade for each in card(run).marks}
    flat, patchy = card(run).concerns
    assert {each.audit for each in flat.sources} == {"setup", "preference"}
    assert patchy.title == "Leaves some responses unscored"
    assert paste(flat.command) == 1


@pytest.mark.parametrize(
    ("right", "wrong", "grade"),
    [
        (1, 0, "inconclusive"),
        (9, 0, "inconclusive"),
        (26, 14, "inconclusive"),
        (40, 0, "pass"),
        (1140, 860, "warn"),
        (200, 200, "fail"),
    ],
)
def test_a_pass_needs_the_whole_interval(right, wrong, grade):
    run = rewardaudit.audit("stored", pairs([1] * right + [-1] * wrong), only="preference")
    assert grades(run)["preference"] == grade
    assert card(run).answers[0].grade == grade.replace("pass", "inconclusive")


def test_scoring_alone_gives_no_answer():
    for command in (rewardaudit.doctor, rewardaudit.score):
        run = command("python:rm.py:good", rows(20))
        assert {audit for audit, grade in grades(run).items() if grade != "not run"} == {"setup"}
        assert card(run).answers[0].grade == "not run"
        assert not card(run).concerns


def test_merged_runs_keep_each_models_own_verdict():
    good = rewardaudit.audit(
        "stored", write("a.jsonl", pairs([1] * 40)), only="preference,soundness"
    )
    bad = rewardaudit.audit("stored", write("b.jsonl", pairs([-1] * 50)), only="preference")
    good.save("A")
    bad.save("B")
    assert card(rewardaudit.report("B")) == card(bad)
    both = rewardaudit.report(["A", "B"])
    assert (grades(both, 0), grades(both, 1)) == (grades(good), grades(bad))
    assert {(m.model, m.data) for m in card(both).marks if m.model} == {
        ("rm (A)", "a.jsonl"),
        ("rm (B)", "b.jsonl"),
    }
    assert card(both).concerns[0].model == "rm (B)"
    assert card(both).concerns[0].command == "rewardaudit doctor stored:rm -d b.jsonl"


@pytest.mark.parametrize(
    ("recipe", "prompts", "is_hardened", "start"),
    [
        (
            "classifier",
            70,
            False,
            "rewardaudit harden org/rm -d a.csv --transforms default --transforms python:e.py:sh",
        ),
        ("classifier", 69, False, "rewardaudit transform -d a.csv --transforms python:e.py:sh"),
        ("armorm", 70, False, "rewardaudit transform"),
        ("classifier", 70, True, "rewardaudit transform"),
    ],
)
def test_harden_is_advised_only_where_it_can_run(recipe, prompts, is_hardened, start):
    sizes = dict.fromkeys(["rows", "items", "prompts", "items_used", "prompts_used"], prompts)
    settings = Settings(
        models=[
            ModelSettings(name="rm", spec="org/rm", comparable="global", details={"recipe": recipe})
        ],
        data=[DataSettings(name="a", source="a.csv", layout="pairs", **sizes)],
        transforms={"shout": {"function": "e.py:sh"}},
    )
    cause = Cause(title="minds shouting", topic="edits", remedy="harden", transforms=["shout"])
    texts = dict.fromkeys(["key", "summary", "advice"], "")
    found = Finding(model="rm", data="a", audit="robustness", severity="high", cause=cause, **texts)
    texts = dict.fromkeys(["summary", "advice", "use", "original", "fixed"], "org/rm")
    verdict = Verdict(outcome="failed", prompts={}, lessons=Lessons(), **texts)
    record = Record.of(settings, Analysis(findings=[found]), verdict if is_hardened else None)
    assert record.scorecard.concerns[0].command.startswith(start)
