"""Repeated, killed and simultaneous runs."""

import json
import os
import shutil
import signal
import subprocess
import sys
from textwrap import dedent

import pytest
import torch
from tiny import byte_tokenizer, items, save, tiny_model

import rewardaudit
from rewardaudit.engine.checkpoint import SavedCheckpoint

DATA = items(*((f"{index} is the number.", "Is it?", "It is.") for index in range(20)))


def work(model, **options):
    return rewardaudit.score(model, DATA, **options).to_dict()["work"]


def python(script, *arguments):
    command = [sys.executable, "-c", dedent(script), *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


@pytest.fixture
def folder(tmp_path):
    return save(tmp_path / "model", tiny_model())


def test_a_repeated_run_computes_no_tokens_and_loads_no_weights(folder, monkeypatch):
    first = rewardaudit.audit(folder, DATA, only="preference")
    monkeypatch.setattr(SavedCheckpoint, "load", lambda *_: pytest.fail("weights were loaded"))
    monkeypatch.setattr("hashlib.file_digest", lambda *_: pytest.fail("weights were read"))
    second = rewardaudit.audit(folder, DATA, only="preference")
    before, after = first.to_dict()["work"], second.to_dict()["work"]
    assert 0 < before["tokens_computed"] < before["tokens_given"] == after["tokens_given"]
    assert (before["cached"], after["cached"], after["tokens_computed"]) == (0, 40, 0)
    assert second.scores.equals(first.scores)


def test_the_key_is_the_content_not_the_place(folder, tmp_path):
    work(folder)
    assert work(shutil.copytree(folder, tmp_path / "copy"))["cached"] == 40


def test_new_weights_of_the_same_size_and_date_get_no_stale_scores(folder, tmp_path):
    work(folder)
    weights = tmp_path / "model/model.safetensors"
    before = weights.stat()
    other = save(tmp_path / "other", tiny_model(seed=1))
    shutil.copyfile(f"{other}/model.safetensors", weights)
    os.utime(weights, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert weights.stat().st_size == before.st_size
    assert work(folder)["cached"] == 0


@pytest.mark.parametrize("option", ["dtype=bfloat16", "max_length=20"])
def test_an_option_that_changes_scores_changes_the_key(option, folder):
    work(f"{folder},device=cpu")
    assert work(f"{folder},device=cpu,{option}")["cached"] == 0


def test_a_changed_configuration_changes_the_key(folder):
    work(folder)
    assert work(save(folder, tiny_model(rms_norm_eps=0.1)))["cached"] == 0


def test_a_loaded_model_is_scored_afresh_after_a_training_step():
    pair = (tiny_model(), byte_tokenizer())
    assert [work(pair)["cached"], work(pair)["cached"]] == [0, 40]
    with torch.no_grad():
        pair[0].score.weight += 0.01
    assert work(pair)["cached"] == 0


def test_no_cache_neither_writes_nor_reads(folder, cache_folder):
    work(folder, cache=False)
    assert not cache_folder.exists()
    work(folder)
    assert work(folder, cache=False)["cached"] == 0


def test_a_damaged_cache_is_named_with_a_remedy(folder, cache_folder):
    cache_folder.mkdir()
    (cache_folder / "scores.sqlite").write_text("This is no database. " * 50)
    with pytest.raises(rewardaudit.UsageError, match=r"scores\.sqlite.*--no-cache"):
        work(folder)


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_run_killed_in_the_middle_of_a_commit_resumes(folder):
    script = """
        import json, os, signal, sqlite3, sys
        import rewardaudit

        class Doomed(sqlite3.Connection):
            writes = 0
            def executemany(self, *arguments):
                super().executemany(*arguments)
                Doomed.writes += 1
                if Doomed.writes == 7:
                    os.kill(os.getpid(), signal.SIGKILL)

        connect = sqlite3.connect
        sqlite3.connect = lambda *args, **options: connect(*args, factory=Doomed, **options)
        rewardaudit.score(sys.argv[1], json.loads(sys.argv[2]))
    """
    with python(script, f"{folder},token_budget=64", json.dumps(DATA)) as process:
        assert process.wait() == -signal.SIGKILL
    resumed, whole = (rewardaudit.score(folder, DATA, cache=use) for use in (True, False))
    assert 0 < resumed.to_dict()["work"]["cached"] < 40
    assert resumed.scores["score"].tolist() == pytest.approx(whole.scores["score"], abs=1e-5)


def test_processes_share_one_new_cache(tmp_path):
    (tmp_path / "reward.py").write_text("def reward(prompt, response): return float(response)")
    spec = f"python:{tmp_path / 'reward.py'}:reward,version=1"
    script = """
        import sys, time, pathlib
        from rewardaudit import score
        spec, start, gate = sys.argv[1], int(sys.argv[2]), pathlib.Path(sys.argv[3])
        (gate / str(start)).touch()
        while len(list(gate.iterdir())) < 2:
            time.sleep(0.001)
        data = [{"prompt": "", "candidates": [{"text": str(start + n)}]} for n in range(3000)]
        print(score(spec, data).scores["score"].sum())
    """
    (tmp_path / "gate").mkdir()
    processes = [python(script, spec, start, tmp_path / "gate") for start in (0, 1000)]
    totals = [float(each.communicate(timeout=120)[0]) for each in processes]
    assert totals == [sum(range(3000)), sum(range(1000, 4000))]
    everything = [{"prompt": "", "candidates": [{"text": str(n)}]} for n in range(4000)]
    assert rewardaudit.score(spec, everything).to_dict()["work"]["cached"] == 4000


def test_two_shards_scored_apart_equal_one_run(folder, tmp_path):
    for index, shard in enumerate((DATA[:7], DATA[7:])):
        rewardaudit.score(
            f"{folder},name=rm", shard, tmp_path / f"shards/{index}.jsonl", cache=False
        )
    merged, whole = (
        rewardaudit.audit("stored", tmp_path / "shards", only="preference"),
        rewardaudit.audit(folder, DATA, only="preference"),
    )
    assert merged.scores["score"].tolist() == pytest.approx(whole.scores["score"], abs=1e-5)
    overall = ["value", "low", "high", "n"]
    assert merged.metrics.loc[0, overall].equals(whole.metrics.loc[0, overall])
