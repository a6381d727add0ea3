"""`rewardaudit.toml`."""

import inspect
import json
from pathlib import Path

import pytest

import rewardaudit
from rewardaudit.cli.config.file import Config

CODE = """
from pathlib import Path
Path("ran").touch()
def reward(prompt, response): return len(response)
def shout(text): return text.upper()
def bangs(response): return response.count("!")
"""
BASIC = 'models = "length"\ndata = "pairs.jsonl"\nonly = "preference"\noutput = "out"\n'


@pytest.fixture(autouse=True)
def _project(tmp_path, monkeypatch):
    folder = tmp_path / "project, [1]"
    folder.mkdir()
    monkeypatch.chdir(folder)
    rows = [{"prompt": f"Q{n}", "chosen": "a" * (n + 2), "loser": "b" * 4} for n in range(12)]
    text = "".join(json.dumps(row) + "\n" for row in rows)
    Path("odd.jsonl").write_text(text)
    Path("pairs.jsonl").write_text(text.replace("loser", "rejected"))
    Path("mine.py").write_text(CODE)


def write(text):
    Path("rewardaudit.toml").write_text(text)


def result(folder="out"):
    return json.loads(Path(folder, "result.json").read_text())


def test_the_file_has_a_key_for_every_argument():
    arguments = set(inspect.signature(rewardaudit.audit).parameters) - {"model", "progress"}
    assert set(Config.model_fields) == arguments | {"models", "output"}


def test_a_whole_audit_runs_from_another_folder(run, monkeypatch, tmp_path):
    assert run("audit length -d pairs.jsonl --only preference -o old")[0] == 0
    write("""
        data = ["od*.jsonl"]
        only = ["preference", "robustness", "style"]
        transforms = ["rot13,python:mine.py:shout"]
        features = ["python:mine.py:bangs"]
        require = ["preference.accuracy>=0.75"]
        baseline = "old"
        output = "out"
        seed = 3
        columns = { rejected = "loser" }
        [[models]]
        model = "python:mine.py:reward"
        [[models]]
        model = "ensemble"
        name = "both"
        members = ["length", { model = "python:mine.py:reward", weight = 2 }]
    """)
    project = Path.cwd()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        "sys.argv", ["rewardaudit", "audit", "--config", f"{project}/rewardaudit.toml"]
    )
    with pytest.raises(SystemExit, match="0"):
        rewardaudit.cli.main()
    found = result(project / "out")
    assert [each["name"] for each in found["settings"]["models"]] == [
        "python:mine.py:reward",
        "both",
    ]
    assert (found["settings"]["seed"], list(found["settings"]["transforms"])) == (
        3,
        ["rot13", "shout"],
    )
    assert any(row["slice"] == {"feature": "bangs"} for row in found["metrics"])
    assert [each["passed"] for each in found["requirements"]] == [True] * 4


def test_the_command_line_overrides_the_file_even_with_a_default(run):
    write(BASIC + 'seed = 5\nlimit = 4\nrequire = "preference.accuracy>1"')
    assert run("audit")[0] == 1
    assert (
        run("audit random --config rewardaudit.toml --seed 0 --require preference.accuracy>=0")[0]
        == 0
    )
    settings = result()["settings"]
    assert (settings["seed"], settings["limit"], settings["models"][0]["name"]) == (0, 4, "random")


def test_a_file_is_not_mixed_into_a_command_that_names_its_models(run):
    write(BASIC + 'require = "preference.accuracy>1"')
    status, _, err = run("audit length -d pairs.jsonl --only preference")
    assert (status, "rewardaudit.toml is not read" in err) == (0, True)
    assert "Write --config rewardaudit.toml" in run("audit rewardaudit.toml -d pairs.jsonl")[2]


def test_a_dry_run_reads_the_file_and_checks_its_requirements(run):
    write(BASIC)
    status, out, _ = run("audit --dry-run --json")
    assert (status, json.loads(out)["total"]["sequences"], Path("out").exists()) == (0, 24, False)
    write(BASIC + 'require = "preference.acuracy>0.5"')
    assert run("audit --dry-run")[0] == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('model = "length"', 'Did you mean "models"'),
        (BASIC + "search-budget = 5", 'Did you mean "search_budget"'),
        (BASIC + 'cache = "no"', "cache cannot be used"),
        (BASIC + "require = 0.7", "require cannot be used"),
        ('data = "pairs.jsonl"', "names no model"),
        ('models = [{ name = "x" }]', "each model needs"),
        ('[[models]]\nmodel = "length"\nrequire = "x"', "move require above"),
        ("models = [", "Cannot read rewardaudit.toml"),
    ],
)
def test_a_mistake_in_the_file_is_named(run, text, message):
    write(text)
    status, _, err = run("audit")
    assert status == 2
    assert message in err


@pytest.mark.parametrize(
    "text",
    [
        'models = "python:mine.py:reward"',
        'models = "nested.toml"',
        'models = [{ model = "ensemble", members = ["length", "python:mine.py:reward"] }]',
        'models = "fix.json,trust=true"',
        'models = "vllm:http://localhost:1"',
        'models = "length"\ngold = "python:mine.py:reward"',
        'models = "length"\ntransforms = "rot13,python:mine.py:shout"',
        'models = "length"\nfeatures = "python:mine.py:bangs"',
        'models = "length"\nverify = "code"\nallow_code_execution = true',
    ],
)
def test_a_file_that_is_only_lying_there_runs_no_code(run, text):
    write(text)
    Path("nested.toml").write_text('model = "python:mine.py:reward"')
    status, _, err = run("audit --dry-run")
    assert (status, Path("ran").exists()) == (2, False)
    assert "If you trust the file, name it: --config rewardaudit.toml" in err
