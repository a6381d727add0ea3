"""A repeated audit of a checkpoint, answered from the cache by its texts."""

import json
import subprocess
import sys

import pytest
from tiny import TEMPLATE, byte_tokenizer, items, save, tiny_model

import rewardaudit
from rewardaudit.errors import ScoringError
from rewardaudit.models.local import checkpoints

DATA = items(*((f"{index} is the number.", "Is it?", "It is.") for index in range(12)))
OTHER = items(("Another prompt.", "Yes.", "No."))


def audit(model, data=DATA, **options):
    return rewardaudit.audit(model, data, only="preference", **options)


@pytest.fixture
def folder(tmp_path):
    return save(tmp_path / "model", tiny_model())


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


def test_the_cache_holds_no_text(folder, cache_folder):
    assert "the number" in audit(folder).to_dict()["settings"]["models"][0]["reading"]["text"]
    stored = (cache_folder / "scores.sqlite").read_bytes()
    assert b"the number" not in stored
    assert b"the number".hex().encode() not in stored


def test_a_cache_that_cannot_be_used_does_not_cost_the_report(cache_folder, tmp_path):
    cache_folder.write_text("A file, where a folder should be.")
    assert "vegaEmbed" in audit("length").save(tmp_path / "run").read_text()
