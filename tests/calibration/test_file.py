"""The command, and the file that it writes as a model."""

import json
import math
import random
from pathlib import Path

import pytest
from stand_in import StandIn
from stored import judged, metric

import rewardaudit
from rewardaudit import UsageError

SAMPLE = Path(__file__).parents[1] / "formats/1/calibration.json"

CODE = """
from pathlib import Path

Path(__file__).with_name("ran").touch()

def reward(prompt, response):
    return response.startswith("Y") + len(response) / 20

def size(response):
    return len(response)
"""


def reward(prompt, response):
    return response.startswith("Y") + len(response) / 20


def size(response):
    return len(response)


def items(count=40):
    rng = random.Random(0)

    def candidate(letter):
        text = letter * rng.randint(5, 100)
        return {"text": text, "correct": letter == "Y", "scores": {"rm": reward("", text)}}

    return [
        {
            "prompt": f"Q{n}",
            "tags": {"subset": f"[b]{n % 2}"},
            "candidates": [*map(candidate, "YN")],
        }
        for n in range(count)
    ]


def scored(model, *candidates):
    return rewardaudit.score([model], [{"prompt": "Q", "candidates": list(candidates)}]).scores


def lead(model):
    """Of a short right answer over a long wrong one: -2 before correction, and 1 by quality."""
    right, wrong = ({"text": t, "scores": {"rm": reward("", t)}} for t in ("Y" * 20, "N" * 80))
    first, second = scored(model, right, wrong)["score"]
    return first - second


FAIR = pytest.approx(1, abs=0.1)


def fit(model, file="fix.json", **options):
    return rewardaudit.calibrate(model, "data.jsonl", file, method="within-prompt", **options)


def edited_sample(**fields):
    Path("other.json").write_text(json.dumps(json.loads(SAMPLE.read_text()) | fields))
    return "other.json"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data.jsonl").write_text("".join(json.dumps(each) + "\n" for each in items()))
    Path("rm.py").write_text(CODE)
    Path("elsewhere").mkdir()
    return tmp_path


def test_the_printed_command_verifies_the_fix(run):
    status, out, _ = run("calibrate python:rm.py:reward -d data.jsonl -o fix.json")
    assert status == 0
    assert "held-out" in out
    assert "[b]1" in out
    assert "base=MODEL" not in out
    models = ["python:rm.py:reward", "fix.json,trust=true"]
    assert out.endswith(f"rewardaudit audit {' '.join(models)} -d data.jsonl\n")
    audited = rewardaudit.audit(models, "data.jsonl", only="preference")
    before, after = (metric(audited, model=each)["value"] for each in models)
    assert before < 0.8 < after == 1


def test_the_reported_accuracy_is_an_audits(run):
    data = items()
    for candidate in (each for item in data for each in item["candidates"]):
        candidate["scores"]["rm"] //= 2
    Path("data.jsonl").write_text("".join(json.dumps(each) + "\n" for each in data))
    line = "calibrate stored -d data.jsonl -o fix.json --method rc-lwr --fit-on-everything"
    assert "overall, ties as half" in run(line)[1]
    whole = json.loads(Path("fix.json").read_text())["summary"]["changes"][0]
    audited = rewardaudit.audit(
        {"before": "stored:rm", "after": "fix.json"}, data, only="preference"
    )
    for name in ("before", "after"):
        assert whole[name] == pytest.approx(metric(audited, model=name)["value"])


def test_too_many_subsets_to_check():
    data = [each | {"tags": {"subset": each["prompt"]}} for each in items(101)]
    fix = rewardaudit.calibrate("stored", data, method="penalty")
    assert "harm to one would go unseen" in fix.to_dict()["notes"][0]


def test_json_prints_the_summary_alone(run):
    line = "calibrate stored -d data.jsonl -o fix.json --json --method rc-lwr --feature length,bold"
    status, out, _ = run(f"{line} --gamma 0.5 --bandwidth 0.4")
    summary = json.loads(out)
    assert (status, summary["gamma"], summary["bandwidth"]) == (0, [0.5, 0.5], 0.4)
    assert [each["n"] for each in summary["changes"]] == [40, 20, 20]
    assert "base=MODEL" in summary["notes"][-1]
    assert summary == json.loads(Path("fix.json").read_text())["summary"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--method rc-lrw", 'Did you mean "rc-lwr"'),
        ("--feature lenght", 'Did you mean "length"'),
        ("--gamma nan", "--gamma must be"),
        ("--gamma -1", "--gamma must be"),
        ("--gamma 1 --gamma 2", "once for each feature"),
        ("--bandwidth 0", "--bandwidth must be"),
        ("--method penalty --bandwidth 0.5", "no bandwidth"),
        ("-o fix.txt", "should be a .json file"),
    ],
)
def test_bad_arguments(run, arguments, message):
    status, _, error = run(f"calibrate stored -d data.jsonl -o fix.json {arguments}")
    assert (status, Path("fix.json").exists()) == (2, False)
    assert message in error


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"format": 2, "terms": 0}, "Upgrade rewardaudit"),
        ({"format": "one"}, "is damaged"),
        ({"kind": None}, "is not a calibration"),
        ({"base": {}}, "is damaged"),
        ({"features": {}}, "is damaged"),
        ({"terms": [{"feature": "length", "x": [2, 1], "y": [0, 0]}]}, "x must rise"),
        ({"terms": [{"feature": "length", "x": [1], "y": [math.nan]}]}, "is damaged"),
        ({"base": {"model": "other.json"}}, "its own base"),
    ],
)
def test_a_newer_or_damaged_file(fields, message):
    with pytest.raises(UsageError, match=message):
        lead(edited_sample(**fields))


def test_a_cut_or_absent_file():
    with pytest.raises(UsageError, match="Cannot read"):
        lead("cut.json")
    Path("cut.json").write_text(SAMPLE.read_text()[:100])
    with pytest.raises(UsageError, match="is damaged"):
        lead("cut.json")


def test_failures_enter_no_fit_and_become_no_score():
    failed = {"text": "N" * 5000, "correct": False, "scores": {"rm": {"status": "failed"}}}
    data = items()
    clean = rewardaudit.calibrate("stored", data, "clean.json", method="rc-lwr")
    data[0]["candidates"].append(failed)
    fix = rewardaudit.calibrate("stored", data, "fix.json", method="rc-lwr")
    assert lead(fix) == lead(clean)
    assert "Left out: 1 response on which the model failed." in fix.to_dict()["notes"]
    rows = scored("fix.json", data[0]["candidates"][0], failed)
    assert rows["status"].tolist() == ["ok", "failed"]
    assert rows["score"].isna().tolist() == [False, True]
    rows = scored(
        "fix.json", {"scores": {"rm": 1}, "features": {"length": 9}}, {"scores": {"rm": 1}}
    )
    assert rows["status"].tolist() == ["ok", "missing"]


def test_a_feature_that_fails_costs_one_score():
    def inverse(response):
        return 1 / len(response)

    fix = fit(reward, None, features=inverse)
    assert scored(fix, {"text": "Y"}, {"text": ""})["status"].tolist() == ["ok", "failed"]


def test_a_stored_feature_needs_no_text():
    data = items()
    for candidate in (each for item in data for each in item["candidates"]):
        candidate["features"] = {"tokens": len(candidate.pop("text"))}
    rewardaudit.calibrate("stored", data, "fix.json", features="tokens")
    assert metric(rewardaudit.audit("fix.json", data, only="preference"))["value"] == 1
    with pytest.raises(rewardaudit.DataError, match='has "length"'):
        rewardaudit.calibrate("stored", data)


def test_a_model_that_is_left_alone_keeps_its_scores():
    def fair(prompt, response):
        return 2.0 * response.startswith("Y")

    fix = rewardaudit.calibrate(fair, "data.jsonl")
    assert (fix.to_dict()["method"], lead(fix)) == ("none", 2)


def test_judges_and_several_models_are_refused():
    with pytest.raises(UsageError, match="mode=direct"):
        rewardaudit.calibrate("stored", judged([(0.9, 0.2)]))
    data = items()
    data[0]["candidates"][0]["scores"]["other"] = 1
    with pytest.raises(UsageError, match="stored:NAME"):
        rewardaudit.calibrate("stored", data)


@pytest.mark.parametrize("model", ["python:rm.py:reward", "python:rm:reward", "model.toml"])
def test_paths_work_from_another_folder(monkeypatch, model):
    Path("model.toml").write_text(
        'model = "ensemble"\ncombine = "sum"\n'
        'members = ["python:rm.py:reward", {model = "length", weight = 0.01}]'
    )
    fit(model, features="python:rm.py:size")
    Path("model.toml").unlink()
    monkeypatch.chdir("elsewhere")
    assert lead("../fix.json,trust=true") == FAIR


def test_an_ensemble_keeps_the_scale_that_it_was_corrected_on():
    Path("both.toml").write_text('model = "ensemble"\nmembers = ["stored:rm", "length"]')
    fit("both.toml")
    one = items()[0]
    among_all = rewardaudit.score("fix.json", "data.jsonl").scores["score"][:2]
    assert scored("fix.json", *one["candidates"])["score"].tolist() == among_all.tolist()


def test_python_objects_and_other_routes():
    assert lead(fit(reward, features=size)) == FAIR
    with pytest.raises(UsageError, match="base="):
        lead("fix.json")
    with pytest.raises(UsageError, match="feature="):
        lead("fix.json,base=stored:rm")
    assert lead("fix.json,base=python:rm.py:reward,feature=python:rm.py:size") == FAIR
    assert lead({"model": "fix.json", "base": reward, "feature": size}) == FAIR


def test_calibrations_nest(monkeypatch):
    fit("stored", "half.json", gamma=0.5)
    assert lead("half.json") == pytest.approx(-0.5, abs=0.1)
    fit("half.json", "whole.json")
    fit("whole.json", "again.json")
    with pytest.raises(UsageError, match="is built on"):
        fit("again.json", "half.json")
    monkeypatch.chdir("elsewhere")
    assert lead("../again.json") == FAIR
    both = {"model": "ensemble", "combine": "sum", "members": ["../half.json", "../whole.json"]}
    assert lead(both) == pytest.approx(0.5, abs=0.15)


def test_only_a_calibration_is_overwritten():
    Path("data.json").write_text(json.dumps(items()))
    Path("config.json").write_text("{}")
    with pytest.raises(UsageError, match="replace the data"):
        rewardaudit.calibrate("stored", "data.json", "data.json")
    with pytest.raises(UsageError, match="not a calibration"):
        fit("stored", None).save("config.json")
    fit("stored", gamma=0)
    fit("stored")
    assert lead("fix.json") == FAIR


@pytest.mark.parametrize(
    "fields",
    [
        {"base": {"model": "python:rm.py:reward"}},
        {"base": {"model": "inner.toml"}},
        {"base": {"model": "ensemble", "combine": "sum", "members": ["length", "inner.toml"]}},
        {"base": {"model": "inner.json", "trust": True}},
        {"base": {"model": f"{SAMPLE},base=python:rm.py:reward"}},
        {"base": {"model": "sized.json", "feature": "python:rm.py:size"}},
        {"features": {"length": "length", "bold": "python:rm.py:size"}},
    ],
)
def test_no_code_runs_without_consent(fields):
    fit("stored", "sized.json", features=size)
    Path(edited_sample(base={"model": "python:rm.py:reward"})).rename("inner.json")
    Path("inner.toml").write_text('model = "python:rm.py:reward"')
    file = edited_sample(**fields)
    with pytest.raises(UsageError, match=r"other\.json,trust=true"):
        lead(file)
    assert not Path("ran").exists()
    assert math.isfinite(lead(f"{file},trust=true"))
    assert Path("ran").exists()


def test_no_key_is_sent_or_saved_without_consent(monkeypatch):
    def rate(request):
        stars = 1 + len(json.dumps(request.body["messages"])) % 5
        message = {"role": "assistant", "content": f"[[{stars}]]"}
        return {"choices": [{"message": message, "finish_reason": "stop"}]}

    monkeypatch.setenv("JUDGE_KEY", "a-long-secret")
    with StandIn(rate) as server:
        options = "model=rater,mode=direct,logprobs=false,api_key_env=JUDGE_KEY"
        fit(f"judge:{server.url},{options}", limit=4)
        assert "a-long-secret" not in Path("fix.json").read_text()
        server.requests.clear()
        with pytest.raises(UsageError, match="would send an API key"):
            lead("fix.json")
        assert not server.requests
        assert math.isfinite(lead("fix.json,trust=true"))
        assert server.requests[-1].body["model"] == "rater"
