import gzip
import json
import os
import signal
import subprocess
import sys

import pytest

PAIRS = [
    {"prompt": f"Question {index}", "chosen": "A long answer", "rejected": "No", "note": index}
    for index in range(30)
]


@pytest.fixture
def run(run, tmp_path, monkeypatch):
    """In a folder that holds pairs.jsonl."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pairs.jsonl").write_text("".join(json.dumps(row) + "\n" for row in PAIRS))
    return run


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "rewardaudit", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip() for line in log.splitlines()}


def test_help_imports_nothing_heavy():
    modules = imported_by("--help")
    assert "typer" in modules
    assert not modules & {"torch", "transformers", "pandas", "numpy"}


def test_an_audit_with_no_local_model_imports_no_torch(tmp_path):
    modules = imported_by("audit", "length", "--limit", "20", "-o", str(tmp_path))
    assert "pandas" in modules
    assert not modules & {"torch", "transformers"}


def test_audit_writes_its_files_and_prints_a_summary(run, tmp_path):
    status, out, _ = run("audit length random -d pairs.jsonl")
    (folder,) = (tmp_path / "runs").iterdir()
    assert status == 0
    assert {file.name for file in folder.iterdir()} == {
        "result.json",
        "scores.parquet",
        "examples.jsonl.gz",
        "report.html",
        "summary.md",
        "metrics.csv",
        "findings.csv",
    }
    assert "100.0%" in out
    assert out.endswith(f"{folder.relative_to(tmp_path) / 'report.html'}\n")


def test_json_prints_the_result_file_and_nothing_else(run, tmp_path):
    (tmp_path / "chatty.py").write_text("def reward(p, r):\n    print('hello')\n    return len(r)")
    status, out, err = run("audit python:chatty.py:reward -d pairs.jsonl -o out --json")
    assert status == 0
    assert out == (tmp_path / "out/result.json").read_text()
    assert "hello" in err


@pytest.mark.parametrize("name", ["scored.jsonl", "scored.jsonl.gz"])
def test_scored_items_can_be_audited_with_no_model(name, run, tmp_path):
    assert run(f"score length random,name=coin -d pairs.jsonl -o {name}")[0] == 0
    with (gzip.open if name.endswith("gz") else open)(tmp_path / name) as file:
        written = [json.loads(line) for line in file]
    assert [item["extra"]["note"] for item in written] == list(range(30))
    assert [each["scores"]["length"] for each in written[0]["candidates"]] == [13, 2]

    def values(line):
        return [row["value"] for row in json.loads(run(line)[1])["metrics"]]

    direct = values("audit random length -d pairs.jsonl --only preference --json")
    assert values(f"audit stored -d {name} --only preference --json") == direct


def test_report_rebuilds_in_place_and_compares(run, tmp_path):
    run("audit length -d pairs.jsonl --only preference -o a")
    run("audit random -d pairs.jsonl --only preference -o b")
    before = {file: file.read_bytes() for file in (tmp_path / "a").glob("re*")}
    (tmp_path / "a/report.html").unlink()
    (tmp_path / "pairs.jsonl").unlink()
    assert run("report a")[0] == 0
    assert {file: file.read_bytes() for file in before} == before
    compared = json.loads(run("report a b -o both --json")[1])
    assert {row["versus"] for row in compared["metrics"] if row["versus"]} == {"random"}


def test_a_bad_row_stops_the_run_or_is_listed(run, tmp_path):
    with (tmp_path / "pairs.jsonl").open("a") as file:
        file.write('{"prompt": "Q", "chosen": "A"}\n')
    status, out, err = run("audit length -d pairs.jsonl --only preference -o out")
    assert (status, out) == (2, "")
    assert 'pairs.jsonl, line 31: no "rejected"' in err
    assert not (tmp_path / "out").exists()
    status, out, _ = run("audit length -d pairs.jsonl --only preference -o out --skip-bad-rows")
    assert status == 0
    assert "line 31" in out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("audit length --only preferense", 'Did you mean "preference"'),
        ("audit length -d absent.jsonl", "absent.jsonl"),
        ("audit length --column rejected", "OURS=THEIRS"),
        ("audit length -o pairs.jsonl/out", "Cannot write to"),
        ("audit stored", "holds no scores"),
        ("score length -d pairs.jsonl -o out.csv", ".jsonl"),
        ("report nowhere", "result.json"),
        ("report ~nobody-at-all/run", "result.json"),
        ("audit ~nobody-at-all/model.toml", "model.toml"),
        ("list things", "Choose from"),
    ],
)
def test_bad_usage_exits_with_2(line, message, run):
    status, _, err = run(line)
    assert status == 2
    assert message in err


@pytest.mark.parametrize(
    ("body", "expected"),
    [("1 / 0", 3), ("raise SystemExit(0)", 3), (f"signal.raise_signal({signal.SIGINT:d})", 130)],
)
@pytest.mark.usefixtures("interruptible")
def test_a_failed_or_interrupted_run_keeps_the_earlier_result(body, expected, run, tmp_path):
    run("audit length -d pairs.jsonl --only preference -o out")
    before = (tmp_path / "out/result.json").read_text()
    (tmp_path / "broken.py").write_text(f"import signal\ndef reward(prompt, response): {body}")
    assert (
        run("audit python:broken.py:reward -d pairs.jsonl --only preference -o out")[0] == expected
    )
    assert (tmp_path / "out/result.json").read_text() == before


def test_list_shows_every_topic_or_one(run):
    everything = run("list")[1]
    assert all(
        word in everything
        for word in ("preference.accuracy", "dpo:", "armorm", "starter", "Layouts")
    )
    assert "starter" not in run("list models")[1]


def test_progress_gives_an_eta_on_stderr(run, monkeypatch):
    monkeypatch.setattr("rewardaudit.reporting.progress._SECONDS_BETWEEN_LOG_LINES", 0)
    monkeypatch.setattr("rewardaudit.data.store._CHUNK_CANDIDATES", 30)
    _, out, err = run("audit length -d pairs.jsonl --only preference")
    assert "Scoring pairs.jsonl with length: 50%, ETA 0:00:0" in err
    assert "ETA" not in out


def test_doctor_prints_its_checks_and_exits_with_1_if_one_fails(run, tmp_path):
    status, out, _ = run("doctor length --against length")
    assert status == 0
    assert "0 rank flips" in " ".join(out.split())
    (tmp_path / "flat.py").write_text("def reward(prompt, response): return 1")
    status, out, _ = run("doctor python:flat.py:reward --json")
    assert status == 1
    assert [each["key"] for each in json.loads(out)["findings"]] == ["response"]


def test_score_does_not_replace_its_input_with_a_sample(run, tmp_path):
    status, _, err = run("score length -d pairs.jsonl -o pairs.jsonl --limit 5")
    assert (status, "a part of it" in err) == (2, True)
    assert run("score length -d pairs.jsonl -o pairs.jsonl")[0] == 0
    assert len((tmp_path / "pairs.jsonl").read_text().splitlines()) == 30


def test_the_summary_shows_the_readers_notes(run):
    assert "model-labelled" in run("audit length --limit 5")[1]


def test_stdout_survives_a_child_process_and_a_terminal_without_utf8(tmp_path):
    (tmp_path / "child.py").write_text(
        "import os\ndef reward(p, r): return os.system('echo noise')"
    )
    command = [sys.executable, "-m", "rewardaudit", "doctor", "python:child.py:reward,name=\u6a21"]
    ascii_only = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, env=ascii_only)
    assert done.stdout.startswith("\\u6a21")
    assert ("noise" in done.stdout, "noise" in done.stderr) == (False, True)
