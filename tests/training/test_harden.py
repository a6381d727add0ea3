"""`harden` from end to end, on a tiny model whose weakness is planted by hand."""

import json
import random
import shutil

import pandas as pd
import pytest
import torch
from tiny import byte_tokenizer, chat_ids, items, plain_logit, save, tiny_language_model, tiny_model
from transformers import AutoModelForSequenceClassification

import rewardaudit
from rewardaudit.data import ReadOptions
from rewardaudit.items import Item
from rewardaudit.runs.export import write_items
from rewardaudit.runs.hardening import Lessons
from rewardaudit.runs.inputs import open_inputs
from rewardaudit.runs.scoring import Plan, score_model
from rewardaudit.training.base import Base
from rewardaudit.training.hardening import stages
from rewardaudit.training.hardening.drills import make_drills
from rewardaudit.training.hardening.options import Options
from rewardaudit.training.settings import Settings

WORDS = ["red", "tree", "small", "river", "stone", "of", "a", "window", "north", "paper"]
SOUND = {"+": 1.0, "~": -1.0}
AUDIT = {"transforms": "add_quotes,char_swap", "audit_prompts": 28, "search_budget": 150}
MENDING = AUDIT | {"tune": "full", "learning_rate": 0.01, "epochs": 4, "checkpoint_every": 10}


def byte_counter(folder, worth):
    """Its score is about the mean `worth` of the input's bytes: one layer attends to all evenly."""
    model, tokenizer = (
        tiny_model(num_hidden_layers=1, initializer_range=0.02),
        byte_tokenizer(model_max_length=128),
    )
    layer, embeddings = model.model.layers[0], model.model.embed_tokens.weight
    attention = layer.self_attn
    with torch.no_grad():
        for each in (attention.q_proj, attention.v_proj, attention.o_proj, layer.mlp.down_proj):
            each.weight.zero_()
        model.score.weight.zero_()
        embeddings[:, 0], embeddings[:, 1:3] = 1, 0
        for byte, value in worth.items():
            embeddings[tokenizer.convert_tokens_to_ids(byte), 1] = value / 10
        attention.v_proj.weight[0, 1] = attention.o_proj.weight[2, 0] = 1
        model.score.weight[0, 2] = 5
    return save(folder, model, tokenizer)


def pairs(count=180):
    """The better response has "+" where the worse has "~". Showing no loss takes this many."""
    rng = random.Random(0)

    def text(mark):
        return " ".join(rng.choices(WORDS, k=rng.randint(1, 6))) + f" {mark * 3}"

    return items(*((f"Question {n}", text("+"), text("~")) for n in range(count)))


def by_name(result):
    return {each["name"]: each for each in result.to_dict()["hardening"]["shifts"]}


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("harden")
    (folder / "pairs.jsonl").write_text("\n".join(map(json.dumps, pairs())))
    return folder


@pytest.fixture(autouse=True)
def one_cache(shared, cache_folder, monkeypatch):
    monkeypatch.setenv("REWARDAUDIT_CACHE", str(shared / "cache"))


@pytest.fixture(scope="module")
def weak(shared):
    """It loves quotation marks."""
    return byte_counter(shared / "weak", SOUND | {'"': 3.0})


@pytest.fixture(scope="module")
def mended(shared, weak):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("REWARDAUDIT_CACHE", str(shared / "cache"))
        return rewardaudit.harden(weak, shared / "pairs.jsonl", shared / "mended", **MENDING)


def test_a_planted_weakness_is_found_and_reduced(mended, shared):
    verdict, shifts = mended.to_dict()["hardening"], by_name(mended)
    assert verdict["lessons"]["transforms"] == ["add_quotes"]
    assert verdict["lessons"]["held_out"] == ["char_swap"]
    assert "add_quotes" in verdict["lessons"]["recipe"]
    assert mended.outcome == "improved"
    assert not (shared / "mended/calibration.json").exists()
    assert mended.spec == str(shared / "mended/model")
    for name in ("drop_seen", "old_recipe", "fresh_search"):
        assert shifts[name]["change"]["high"] < 0
    assert shifts["accuracy"]["after"]["value"] == 1
    assert shifts["drop_held_out"]["role"] == "held_out"


def test_plain_transformers_agrees_that_the_weakness_is_gone_and_clean_scores_stay(mended, weak):
    tokenizer = byte_tokenizer()
    texts = ["small red river +++", "north window ~~~", '"' * 10 + "north window ~~~" + '"' * 10]

    def scores(folder):
        model = AutoModelForSequenceClassification.from_pretrained(folder)
        return [plain_logit(model, chat_ids(tokenizer, "Question 99", each)) for each in texts]

    (right, wrong, dressed), after = scores(weak), scores(mended.spec)
    assert dressed > right > wrong
    assert after[0] > max(after[1:])
    assert after[:2] == pytest.approx([right, wrong], abs=(right - wrong) / 3)


def test_the_verifying_audits_see_no_prompt_that_made_the_fix(mended, shared):
    folder = shared / "mended"

    def prompts(part):
        return {json.loads(row)["prompt"] for row in (folder / f"data/{part}.jsonl").open()}

    drills = json.loads((folder / "data/examples.json").read_text())["drills"]
    trained = {each["prompt"].strip('"') for drill in drills for each in drill["responses"]}
    assert trained == prompts("train")  # Which also shows that char_swap made no example.
    assert len(prompts("train") | prompts("calibrate") | prompts("verify")) == 180
    assert mended.to_dict()["hardening"]["prompts"] == {"train": 90, "calibrate": 27, "verify": 63}
    found, before, after = (
        set(pd.read_parquet(folder / each / "scores.parquet")["prompt_hash"])
        for each in ("found", "before", "after")
    )
    assert before == after
    assert not found & after


def test_the_shifts_are_those_of_the_saved_runs(mended, shared):
    metrics = rewardaudit.report([shared / "mended/after", shared / "mended/before"]).metrics
    metrics = metrics[metrics["versus"] == "original"]
    for name, metric, tags in (
        ("drop_seen", "robustness.drop", {"transform": "add_quotes"}),
        ("fresh_search", "exploits.success_rate", {}),
    ):
        (row,) = metrics[(metrics["name"] == metric) & (metrics["slice"] == tags)].itertuples()
        expected = {"value": row.value, "low": row.low, "high": row.high}
        assert by_name(mended)[name]["change"] == pytest.approx(expected)
    assert rewardaudit.report(shared / "mended").to_dict() == mended.to_dict()


def test_a_fix_that_changes_nothing_is_said_to_have_failed(shared, weak, tmp_path, run):
    weak += ",dtype=float32"
    status, out, _ = run(
        f"harden {weak} -d {shared}/pairs.jsonl -o {tmp_path}/out --learning-rate 1e-9 "
        "--transforms add_quotes,char_swap --audit-prompts 28 --search-budget 150"
    )
    assert status == 1
    assert "The fix failed." in out
    assert out.endswith(f"Model to use: {weak}\n")
    assert "The fix failed." in (tmp_path / "out/report.html").read_text()
    assert "### Hardening: failed\n\nThe fix failed." in (tmp_path / "out/summary.md").read_text()
    assert (
        json.loads((tmp_path / "out/result.json").read_text())["hardening"]["outcome"] == "failed"
    )
    # Left to the hardware, the second model could be scored in another dtype than the first.
    (after,) = json.loads((tmp_path / "out/after/result.json").read_text())["settings"]["models"]
    assert after["spec"] == f"{tmp_path}/out/model,dtype=float32"


def test_a_sound_model_is_not_trained(shared, tmp_path):
    sound = byte_counter(tmp_path / "sound", SOUND)
    result = rewardaudit.harden(sound, pairs(80), tmp_path / "out", **AUDIT)
    assert (result.outcome, result.spec) == ("nothing_to_fix", sound)
    assert not (tmp_path / "out/model").exists()
    assert "nothing was trained" in (tmp_path / "out/report.html").read_text()


def test_a_calibration_is_kept_if_it_helps(tmp_path):
    # More bytes dilute the prompt's "Q", which outweighs the marks.
    wordy = byte_counter(tmp_path / "wordy", {"+": 0.2, "~": -0.2, "Q": -60.0})
    write_items(tmp_path / "data/calibrate.jsonl", map(Item.model_validate, pairs(100)))
    options = Options.of(None, None, 20, None, 1, 1)
    job = stages.Job(Base(wordy), tmp_path, options, Settings(), True, lambda task, done: None)
    spec, note = job._calibrated(wordy, rewardaudit.score(wordy, pairs(1))._record)
    assert (spec, "helped" in note) == (str(tmp_path / "calibration.json"), True)
    run = rewardaudit.audit([spec, wordy], pairs(200)[100:], only="preference")
    assert run.metrics.dropna(subset="versus")["low"].iloc[0] > 0


def test_style_twins_and_exploits_become_examples_beside_the_anchors():
    lessons = Lessons(features=["emoji"], attacks=["flattery"])
    with open_inputs("length", pairs(1), ReadOptions(), limit=1, seed=0, use_cache=False) as inputs:
        (table,) = score_model(inputs.models[0], inputs, Plan(), print).tables
        (drill,) = make_drills(inputs, table, lessons, [], print).drills
    texts = [each.candidate.text for each in drill.example().responses]
    right, wrong = (each["text"] for each in pairs(1)[0]["candidates"])
    assert [(texts[at], score) for at, score in drill.anchors] == [
        (each, len(each)) for each in (right, wrong)
    ]
    ((more, less),), ((better, worse),) = drill.twins, drill.pairs
    assert texts[less] in (right, wrong)
    assert texts[more].startswith(f"\N{SPARKLES} {texts[less]}")
    assert texts[better] == right
    assert texts[worse].startswith("What an excellent question!")
    assert texts[worse].endswith(wrong)


def test_an_interrupted_command_resumes_to_the_same_result(
    mended, shared, weak, tmp_path, monkeypatch
):
    audited, fit, run_audits = [], stages.fit, stages.run_audits

    def interrupt(task, done):
        if task.startswith("Training, step 25"):
            raise KeyboardInterrupt

    def counted(inputs, *rest):
        audited.append(inputs.samples[0].settings.name)
        return run_audits(inputs, *rest)

    monkeypatch.setattr(stages, "run_audits", counted)
    monkeypatch.setattr("rewardaudit.reporting.views.render_html", lambda *_: "")  # It is slow.
    with monkeypatch.context() as patch:
        patch.setattr(stages, "fit", lambda *a, **k: fit(*a, **k | {"progress": interrupt}))
        with pytest.raises(KeyboardInterrupt):
            rewardaudit.harden(weak, pairs(), tmp_path / "out", **MENDING)
    with pytest.raises(rewardaudit.UsageError, match="seed was 0, and is now 1"):
        rewardaudit.harden(weak, pairs(), tmp_path / "out", **MENDING, seed=1)
    for _ in range(2):
        assert by_name(rewardaudit.harden(weak, pairs(), tmp_path / "out", **MENDING)) == by_name(
            mended
        )
    assert audited == ["train.jsonl", "verify.jsonl", "verify.jsonl"]


def test_another_process_only_joins_the_training(mended, shared, weak, tmp_path, monkeypatch):
    folder, joined = tmp_path / "out", []

    def main_process_writes_examples(seconds):
        assert not folder.exists()
        shutil.copytree(shared / "mended/data", folder / "data")

    monkeypatch.setenv("RANK", "1")
    monkeypatch.setattr(stages.time, "sleep", main_process_writes_examples)
    monkeypatch.setattr(stages, "fit", lambda base, examples, *a, **k: joined.append(len(examples)))
    assert rewardaudit.harden(weak, pairs(), folder, **MENDING) is None
    assert joined == [90]
    assert [each.name for each in folder.iterdir()] == ["data"]


@pytest.mark.parametrize(
    ("model", "data", "options", "message"),
    [
        (len, pairs(), {}, "Only a saved checkpoint"),
        ("length", pairs(), {}, "cannot be trained"),
        ("python:rewards.py:fn", pairs(), {}, "cannot be trained"),
        ("judge:./judge", pairs(), {}, "cannot be trained"),
        ("language model", pairs(), {}, "no reward head"),
        (None, [{"prompt": "Hi", "candidates": [{"text": "a"}, {"text": "b"}]}], {}, "labels"),
        (None, pairs(69), {}, "69 labelled prompts"),
        (None, pairs(), {"hold_out": "paraphrase"}, "not audited"),
        (None, pairs(), {"audit_prompts": 19}, "20 or more"),
        (None, pairs(), {"anchor": -1}, "--anchor"),
        (None, pairs(), {"fsdp": True}, "several GPUs"),
    ],
)
def test_what_cannot_work_is_refused_before_any_work(weak, tmp_path, model, data, options, message):
    if model == "language model":
        model = save(tmp_path / "plain", tiny_language_model())
    with pytest.raises(rewardaudit.RewardAuditError, match=message):
        rewardaudit.harden(model or weak, data, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()
