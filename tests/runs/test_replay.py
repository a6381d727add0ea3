"""A repeated audit of a checkpoint, answered from the cache by its texts."""

import json
import subprocess
import sys

import pytest
from tiny import TEMPLATE, byte_tokenizer, items, save, tiny_model

import rewardaudit
from rewardaudit.cache import upkeep
from rewardaudit.engine import download
from rewardaudit.errors import ScoringError
from rewardaudit.models.local import checkpoints, replay

DATA = items(*((f"{index} is the number.", "Is it?", "It is.") for index in range(12)))
OTHER = items(("Another prompt.", "Yes.", "No."))


def audit(model, data=DATA, **options):
    return rewardaudit.audit(model, data, only="preference", **options)


@pytest.fixture
def folder(tmp_path):
    return save(tmp_path / "model", tiny_model())


@pytest.fixture
def builds(monkeypatch):
    calls, build = [], checkpoints.build
    monkeypatch.setattr(checkpoints, "build", lambda *given: calls.append(given) or build(*given))
    return calls


def test_a_repeated_command_gives_the_same_result_without_torch(folder, tmp_path):
    data = tmp_path / "items.jsonl"
    data.write_text("".join(json.dumps(each) + "\n" for each in DATA))
    first = audit(folder, data)
    first.save(tmp_path / "first")
    script = (
        "import sys, rewardaudit\n"
        "rewardaudit.audit(*sys.argv[1:3], only='preference').save(sys.argv[3])\n"
        "assert not {'torch', 'transformers', 'vl_convert'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script, folder, data, tmp_path / "second"], check=True)
    second = rewardaudit.report(tmp_path / "second")
    assert second.scores["score"].equals(first.scores["score"])
    results = [json.loads((tmp_path / n / "result.json").read_text()) for n in ("first", "second")]
    assert results[1]["work"]["cached"] == 24
    for result in results:
        del result["work"], result["settings"]["models"][0]["work"]
    assert results[0] == results[1]


@pytest.mark.parametrize("change", ["weights", "template", "template file", "dtype", "text"])
def test_whatever_changes_a_score_ends_the_replay(folder, tmp_path, monkeypatch, change):
    template = tmp_path / "template.jinja"
    template.write_text(TEMPLATE)
    spec = f"{folder},template={template}" if change == "template file" else folder
    before, data = audit(spec).scores["score"], DATA
    if change == "weights":
        tiny_model(seed=1).save_pretrained(folder)
    elif change == "template":
        byte_tokenizer(f"Look: {TEMPLATE}").save_pretrained(folder)
    elif change == "template file":
        template.write_text(f"Look: {TEMPLATE}")
    elif change == "dtype":
        monkeypatch.setenv("REWARDAUDIT_DTYPE", "bfloat16")
    else:
        data = [each | {"prompt": each["prompt"].upper()} for each in DATA]
    after = audit(spec, data).scores["score"]
    assert after.equals(audit(spec, data, cache=False).scores["score"])
    assert not after.equals(before)


def test_a_run_that_goes_beyond_an_earlier_one_computes_the_rest(folder):
    audit(folder, [DATA])
    longer = audit(folder, [DATA, OTHER])
    assert longer.to_dict()["work"]["cached"] == 24
    assert longer.scores.equals(audit(folder, [DATA, OTHER], cache=False).scores)


def test_replayed_scores_are_not_mixed_with_those_of_new_weights(folder, monkeypatch):
    audit(folder, [DATA])
    build = checkpoints.build

    def overwritten_meanwhile(spec, context):
        tiny_model(seed=1).save_pretrained(folder)
        return build(spec, context)

    monkeypatch.setattr(checkpoints, "build", overwritten_meanwhile)
    with pytest.raises(ScoringError, match="changed during the run"):
        audit(folder, [DATA, OTHER])


def test_the_cache_holds_no_text_but_the_input_that_the_report_quotes(folder, cache_folder):
    quoted = audit(folder).to_dict()["settings"]["models"][0]["reading"]["text"]
    stored = (cache_folder / "scores.sqlite").read_bytes()
    assert stored.count(b"is the number") == quoted.count("is the number") == 1


@pytest.mark.parametrize("change", ["_version", "_last_restart"])
def test_another_installation_overwrites_the_replay(folder, monkeypatch, builds, change):
    audit(folder)
    (before,) = upkeep.holdings()
    assert before.model == folder
    monkeypatch.setattr(replay, "_installation", replay._installation.__wrapped__)
    monkeypatch.setattr(replay, change, lambda *_: "another")
    audit(folder)
    audit(folder)
    assert len(builds) == 2
    assert upkeep.holdings()[0].entries == before.entries


def test_a_branch_that_moves_is_neither_replayed_nor_mixed(tmp_path, monkeypatch):
    commits = {n: save(tmp_path / n, tiny_model(seed=int(n))) for n in "01"}
    expected = {n: audit(commits[n], cache=False).scores["score"] for n in "01"}
    heads = iter("0101")

    def snapshot(name, revision, **_):
        return commits[revision or next(heads)]

    monkeypatch.setattr(download, "snapshot_download", snapshot)
    monkeypatch.setattr(download, "hf_hub_download", lambda *_, **__: None)
    for head in "0101":
        assert audit("org/model").scores["score"].equals(expected[head])


def test_files_that_change_while_the_model_is_built_are_not_replayed(folder, monkeypatch):
    build = checkpoints.build

    def overwritten_meanwhile(spec, context):
        models = build(spec, context)
        byte_tokenizer(f"Look: {TEMPLATE}").save_pretrained(folder)
        return models

    with monkeypatch.context() as patch:
        patch.setattr(checkpoints, "build", overwritten_meanwhile)
        audit(folder)
    assert audit(folder).scores.equals(audit(folder, cache=False).scores)


def test_a_cache_that_cannot_be_used_does_not_cost_the_report(cache_folder, tmp_path):
    cache_folder.write_text("A file, where a folder should be.")
    assert "vegaEmbed" in audit("length").save(tmp_path / "run").read_text()
