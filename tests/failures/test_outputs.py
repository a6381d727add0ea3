"""Run folders and output files, when a run is stopped, meets another, or has no room."""

import json
import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest

import rewardaudit
from rewardaudit.runs import folder as run_files
from rewardaudit.runs.folder import claimed_run_folder, write_run

OUT = Path("out")
ROWS = [{"prompt": f"{n}?", "chosen": str(n + 1000), "rejected": str(n)} for n in range(100)]
AUDIT = "audit length -d pairs.jsonl --only preference"


@pytest.fixture(autouse=True)
def pairs(own_folders):
    Path("pairs.jsonl").write_text("".join(json.dumps(each) + "\n" for each in ROWS))


@pytest.fixture(scope="module")
def save():
    """Saves the run of "length" or of "random", with the model's name for a report."""
    runs = {name: rewardaudit.score(name, ROWS, cache=False) for name in ("length", "random")}

    def write(name, folder=OUT):
        write_run(folder, runs[name]._record, runs[name]._tables, {"report.html": name})
        return contents(folder)

    return write


def contents(folder):
    return {each.name: each.read_bytes() for each in folder.glob("[!.]*") if each.is_file()}


def model_in(folder):
    run = rewardaudit.report(folder)
    (name,) = set(run.scores["model"])
    assert name == (folder / "report.html").read_text()
    return name


def test_a_save_that_is_killed_at_any_step_leaves_one_whole_run(save):
    old, new = save("length", Path("old")), save("random", Path("new"))
    survivors = []
    for last_step in count():
        save("length")
        steps = count()

        def step(function, steps=steps, last_step=last_step):
            def until_killed(*arguments, **options):
                if next(steps) >= last_step:  # Nor can anything be tidied up after a kill.
                    raise SystemExit
                return function(*arguments, **options)

            return until_killed

        with pytest.MonkeyPatch.context() as patch, suppress(SystemExit):
            for name in ("rename", "replace", "unlink", "rmdir", "fsync"):
                patch.setattr(os, name, step(getattr(os, name)))
            save("random")
            break
        left = contents(OUT)
        assert left.items() <= old.items() or left.items() <= new.items()
        assert "result.json" not in left or left in (old, new)
        survivors.append(model_in(OUT))
    assert set(survivors) == {"length", "random"}
    assert survivors == sorted(survivors)


def test_saves_at_the_same_moment_never_mix(save):
    whole = [save(name, Path(name)) for name in ("length", "random")]

    def save_and_look(name):
        with run_files.claimed(OUT, wait_seconds=60):
            seen = contents(OUT)
        with suppress(FileNotFoundError):  # Another may be replacing what this one wrote.
            save(name)
        return seen

    save("length")
    with ThreadPoolExecutor(4) as pool:
        assert all(each in whole for each in pool.map(save_and_look, ["length", "random"] * 8))
    assert {each.name: each.read_bytes() for each in OUT.iterdir()} in whole


def test_a_run_that_is_replaced_while_it_is_read_is_not_returned(save, monkeypatch):
    save("length")
    read = run_files._read_parts
    monkeypatch.setattr(run_files, "_read_parts", lambda *given: save("random") and read(*given))
    with pytest.raises(rewardaudit.DataError, match="while it was being read"):
        rewardaudit.report(OUT)


def test_runs_that_start_together_get_folders_of_their_own():
    def another():
        with claimed_run_folder(None) as folder:
            return folder

    with claimed_run_folder(None) as first, ThreadPoolExecutor(1) as pool:
        assert pool.submit(another).result() != first
    assert not Path("runs").exists()


@pytest.mark.parametrize("name", ["metrics.csv", "result.json"])
def test_a_file_of_the_users_is_not_replaced(name, run):
    OUT.mkdir()
    (OUT / name).write_text('{"loss": 1}')
    status, _, error = run(f"{AUDIT} -o out")
    assert status == 2
    assert f"{name} would be replaced" in error
    assert contents(OUT) == {name: b'{"loss": 1}'}


@pytest.mark.parametrize("room", [0, 100_000])
def test_a_full_disk_leaves_the_earlier_run(room, run, save, full_disk):
    before = save("random")
    with full_disk(room):
        status, _, error = run(f"{AUDIT} -o out --no-cache")
    assert status == 2
    assert "Cannot write to out: File too large" in error
    assert {each.name: each.read_bytes() for each in OUT.iterdir()} == before
    assert not any(Path("temporary").iterdir())


def test_a_result_with_nowhere_to_go_is_kept_in_the_temporary_folder(run):
    Path("blocker.py").write_text(
        "import pathlib, shutil\n"
        "def reward(prompt, response):\n"
        "    shutil.rmtree('out', ignore_errors=True)\n"
        "    pathlib.Path('out').touch()\n"
        "    return len(response)"
    )
    for command, output, model in (("audit", "out", None), ("score", "out/s.jsonl", "stored")):
        OUT.unlink(missing_ok=True)
        only = "" if model else "--only preference"
        status, _, error = run(
            f"{command} python:blocker.py:reward -d pairs.jsonl {only} -o {output}"
        )
        assert status == 2
        place = re.search(r"the result is in (.+)\.$", error)[1]
        rescued = rewardaudit.score(model, place) if model else rewardaudit.report(place)
        assert rescued.scores["score"].tolist()[:2] == [4, 1]


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT"])
def test_a_run_keeps_others_out_until_it_is_stopped_and_then_resumes(name, run, save):
    before = save("random")
    Path("slow.py").write_text(
        "import itertools, os, sys, time\n"
        "calls = itertools.count()\n"
        "def reward(prompt, response):\n"
        "    if next(calls) == 150 and 'HANG' in os.environ:\n"
        "        print('hanging', file=sys.stderr, flush=True)\n"
        "        time.sleep(120)\n"
        "    return float(response)"
    )
    line = AUDIT.replace("length", "python:slow.py:reward,version=1") + " -o out"
    with subprocess.Popen(
        [sys.executable, "-m", "rewardaudit", *line.split()],
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"HANG": "1"},
        # A test that is run in the background inherits a SIGINT that is ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as first:
        assert "hanging\n" in iter(first.stderr.readline, "")
        status, _, refusal = run(f"{AUDIT} -o out")
        first.send_signal(getattr(signal, name))
        last_words = first.stderr.read()
    assert status == 2
    assert "Another run is writing to out" in refusal
    assert first.returncode == (130 if name == "SIGINT" else -signal.SIGKILL)
    assert last_words.strip().startswith("Interrupted.") == (name == "SIGINT")
    assert contents(OUT) == before
    status, result, _ = run(f"{line} --json")
    assert (status, json.loads(result)["work"]["cached"]) == (0, 128)
    assert not list(OUT.glob(".*"))


def test_a_pipe_or_a_link_to_a_stream_is_not_replaced_by_an_item_file(run):
    pipe, stream = Path("pipe"), Path("stream")
    os.mkfifo(pipe)
    with Path("redirected").open("w") as file:
        stream.symlink_to(f"/dev/fd/{file.fileno()}")
        for path in (pipe, stream):
            status, _, err = run(f"score length -d pairs.jsonl -o {path}")
            assert (status, "is a device or a pipe" in err) == (2, True)
    assert pipe.is_fifo()
    assert stream.is_symlink()
