"""Real trainings of tiny models, checked against plain transformers."""

import json
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from tiny import BOS, EOS, byte_tokenizer, items, responses, save, tiny_language_model, tiny_model
from tokenizers.processors import TemplateProcessing
from transformers import AutoModelForMaskedLM

import rewardaudit
from rewardaudit import DataError, ModelError, ScoringError, UsageError
from rewardaudit.data import ReadOptions, Source
from rewardaudit.items import Item
from rewardaudit.models.base import Request
from rewardaudit.training.base import Base
from rewardaudit.training.examples import Example, Objective
from rewardaudit.training.fitting import fit
from rewardaudit.training.folder import OutputFolder
from rewardaudit.training.settings import Settings
from rewardaudit.training.splits import held_out, prompt_groups

ROWS = [(f"q{n}", "yes" + "!" * (n % 4), "no" + "!" * (n % 5)) for n in range(24)]
PAIRS = items(*ROWS)


def pair_tokenizer():
    inputs = ["input_ids", "token_type_ids", "attention_mask"]
    tokenizer = byte_tokenizer(None, model_input_names=inputs)
    tokenizer.backend_tokenizer.post_processor = TemplateProcessing(
        "<s> $A </s>", "<s> $A </s> $B:1 </s>:1", [("<s>", BOS), ("</s>", EOS)]
    )
    return tokenizer


BASES = {
    "classifier": lambda: (tiny_model(), byte_tokenizer(padding_side="left")),
    "capped": lambda: (tiny_model("gemma2"), None),
    "no pad": lambda: (tiny_model("gpt2", pad_token_id=None), byte_tokenizer(None, pad_token=None)),
    "pad is end": lambda: (tiny_model(pad_token_id=EOS), byte_tokenizer(None)),
    "cross-encoder": lambda: (tiny_model("bert"), pair_tokenizer()),
    "language model": lambda: (tiny_language_model(num_labels=2), None),
    "masked model": lambda: (tiny_model("bert", AutoModelForMaskedLM), pair_tokenizer()),
}


@pytest.fixture
def base(tmp_path):
    return save(tmp_path / "base", tiny_model())


def scores(spec, data=PAIRS):
    return rewardaudit.score(spec, data).scores["score"].to_numpy()


def weights(folder):
    return load_file(Path(folder, "model.safetensors"))


@pytest.mark.parametrize(
    ("kind", "tune"),
    [
        *((kind, tune) for kind in ("language model", "masked model") for tune in ("full", "lora")),
        ("classifier", "head"),
        ("cross-encoder", "head"),
        ("no pad", "lora"),
    ],
)
def test_it_learns_and_the_cards_code_gives_our_scores(tmp_path, kind, tune):
    base = save(tmp_path / "base", *BASES[kind]())
    before = weights(base)
    rate = 0.03 if tune == "head" else 0.003
    result = rewardaudit.train(
        base,
        PAIRS,
        tmp_path / "out",
        tune=tune,
        epochs=4,
        learning_rate=rate,
        validation_share=0.25,
    )
    losses = result.to_dict()["losses"]
    assert losses[-1]["loss"] < losses[0]["loss"] / 2
    card = (result.folder / "README.md").read_text()
    code = re.search(r"```python\n(.*)```", card, re.S)[1]
    for (prompt, response), ours in zip(responses(*ROWS[:1]), scores(result.spec), strict=False):
        names = {"folder": result.folder, "prompt": prompt, "response": response}
        exec(code, names)
        assert names["reward"] == pytest.approx(ours, abs=1e-4)
    assert "95% interval" in card
    assert "6 pairs of 6 prompts" in card
    after = weights(result.folder)
    changed = [name for name in before if name in after and not after[name].equal(before[name])]
    assert any(re.search(r"\.(layers?|h)\.", name) for name in changed) == (tune != "head")
    assert any("embed" in name for name in changed) == (tune == "full")
    assert all(each.equal(before[name]) for name, each in weights(base).items())
    assert not (result.folder / ".training").exists()


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("classifier", ",max_length=12"),
        ("classifier", ",max_length=12,truncate=right,template={template}"),
        ("capped", ""),
        ("no pad", ""),
        ("pad is end", ""),
        ("cross-encoder", ",max_length=8,truncate=left"),
    ],
)
def test_training_sees_what_the_engine_sees(tmp_path, kind, options):
    """Anchored to the engine's scores, the first loss is 0; the result reads like its base."""
    template = tmp_path / "template.jinja"
    template.write_text("{% for m in messages %}[{{ m.content }}]-{% endfor %}")
    spec = save(tmp_path / "base", *BASES[kind]()) + options.format(template=template)
    data = items(("a long question", "a long answer", ""), ("q", "short", "a</s>b"))
    expected = scores(spec, data)
    requests = [
        Request(item, each) for item in map(Item.model_validate, data) for each in item.candidates
    ]
    anchors = [Example(requests, targets=list(enumerate(expected)))]
    settings = Settings.of(learning_rate=1e-12)
    result = fit(Base(spec), anchors, tmp_path / "out", Objective(), settings)
    assert result.to_dict()["losses"][0]["loss"] < 1e-9
    assert scores(result.spec, data) == pytest.approx(expected, abs=1e-5)


def test_helpsteer_ratings_by_column(run, base, tmp_path):
    rows = [
        {"prompt": f"q{n}", "response": text, "helpfulness": 4 - rating, "correctness": rating}
        for n in range(20)
        for text, rating in (("yes", 3), ("no", 1))
    ]
    data, out = tmp_path / "rated.jsonl", tmp_path / "out"
    data.write_text("\n".join(map(json.dumps, rows)))
    options = "--column quality=correctness --epochs 8 --learning-rate 0.005 --json"
    status, stdout, _ = run(f"train {base} -d {data} -o {out} {options}")
    assert status == 0
    assert json.loads(stdout)["held_out"]["squared_error"]["value"] < 0.1
    assert scores(str(out), items(("q7", "yes", "no"))) == pytest.approx([3, 1], abs=0.3)


def test_consistency_closes_the_gap_and_edits_no_held_out_prompt(base, tmp_path):
    seen = set()

    def shout(prompt, response):
        seen.add(prompt)
        return response.upper()

    loud = items(*((prompt, a.upper(), b.upper()) for prompt, a, b in ROWS))
    gaps = []
    for alpha in (0, None):
        options = {"epochs": 6, "learning_rate": 0.003, "validation_share": 0.25, "alpha": alpha}
        result = rewardaudit.train(base, PAIRS, tmp_path / str(alpha), transforms=shout, **options)
        gaps.append(np.abs(scores(result.spec) - scores(result.spec, loud)).mean())
    assert gaps[1] < gaps[0] / 2
    assert len(seen) == result.to_dict()["about"]["training_prompts"] == 18


def test_held_out_figures_are_those_of_the_saved_model_on_the_unseen_prompts(base, tmp_path):
    rows = [
        {"prompt": f"q{n}", "response": text, "rating": rating, "again": text.upper()}
        for n in range(20)
        for text, rating in (("yes", 3 * (n % 3)), ("no", 1))
    ]
    data = list(Source(rows, ReadOptions()).items())
    aside = held_out(prompt_groups(data), 0.45, seed=0)
    (odd := tmp_path / "a path, with a comma").symlink_to(base)
    result = rewardaudit.train(
        odd, rows, tmp_path / "out", validation_share=0.45, paraphrases="again"
    )
    assert result.to_dict()["about"]["twins"] == {"stored paraphrases": 11}
    rewards = scores(result.spec, rows).reshape(-1, 2)[aside]
    labels = np.array([[each.label for each in item.candidates] for item in data])[aside]
    found = {name: each["value"] for name, each in result.to_dict()["held_out"].items()}
    expected = {
        "accuracy": np.mean(np.diff(rewards) * np.diff(labels) > 0),
        "squared_error": np.mean((rewards - labels) ** 2),
        "mean_reward": rewards.mean(),
    }
    assert found == pytest.approx(expected, abs=1e-4)


def test_accumulation_and_checkpointing_equal_one_large_batch(base, tmp_path):
    shared = {"validation_share": 0, "learning_rate": 0.003, "tune": "lora"}
    whole = rewardaudit.train(base, PAIRS, tmp_path / "a", **shared)
    parts = {"batch_size": 4, "accumulation": 2, "gradient_checkpointing": True}
    pieced = rewardaudit.train(base, PAIRS, tmp_path / "b", **shared, **parts)
    assert scores(pieced.spec) == pytest.approx(scores(whole.spec), abs=1e-3)
    # Adam ignores the loss's scale, so the scores alone would pass with a sum in place of a mean.
    assert pieced.to_dict()["losses"][0] == pytest.approx(whole.to_dict()["losses"][0], abs=1e-5)
    assert scores(pieced.spec) != pytest.approx(scores(base), abs=0.1)


# The kill lands inside the second checkpoint: after its weights, and before its optimiser.
KILLED = """
import json, os, signal, sys, rewardaudit, transformers

save = transformers.Trainer._save_optimizer_and_scheduler

def die(self, folder):
    if self.state.global_step == 8:
        os.kill(os.getpid(), signal.SIGKILL)
    save(self, folder)

transformers.Trainer._save_optimizer_and_scheduler = die
rewardaudit.train(**json.loads(sys.argv[1]))
"""


def test_a_killed_training_resumes_to_the_same_result(base, tmp_path, monkeypatch):
    out = tmp_path / "out"
    call = {"base": base, "data": PAIRS, "output": str(out), "transforms": "homoglyph"}
    call |= {"epochs": 4, "learning_rate": 0.003, "checkpoint_every": 4}
    killed = subprocess.run([sys.executable, "-c", KILLED, json.dumps(call)], check=False)
    assert killed.returncode == -signal.SIGKILL
    assert [each.name for each in out.iterdir()] == [".training"]
    with pytest.raises(UsageError, match=r"unfinished.*epochs was 4.0, and is now 5.0"):
        rewardaudit.train(**call | {"epochs": 5})
    with pytest.raises(UsageError, match="data_hash was"):
        rewardaudit.train(**call | {"data": PAIRS[1:]})
    steady = rewardaudit.train(**call | {"output": tmp_path / "steady"})

    saved = []
    monkeypatch.setattr(OutputFolder, "mark_whole", lambda self, step: saved.append(step))
    resumed = rewardaudit.train(**call)
    assert saved == [8]
    assert all(each.equal(weights(steady.folder)[name]) for name, each in weights(out).items())
    assert resumed.to_dict() == steady.to_dict()


def test_resuming_after_the_last_step_takes_no_further_step(base, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    options = {"tune": "lora", "epochs": 1.5, "learning_rate": 0.003, "checkpoint_every": 2}
    with monkeypatch.context() as patch:
        patch.setattr(OutputFolder, "finish", interrupt)
        with pytest.raises(KeyboardInterrupt):
            rewardaudit.train(base, PAIRS, tmp_path / "out", **options)
    resumed, steady = (
        rewardaudit.train(base, PAIRS, tmp_path / n, **options) for n in ("out", "b")
    )
    assert resumed.to_dict() == steady.to_dict()


def test_nothing_is_ever_replaced(base, tmp_path):
    first = rewardaudit.train(base, PAIRS, tmp_path / "out")
    written = (first.folder / "model.safetensors").stat().st_mtime_ns
    assert rewardaudit.train(base, PAIRS, first.folder).to_dict() == first.to_dict()
    for start, output, message in [
        (base, base, "holds other files"),
        (base, f"{base}/config.json", "is a file"),
        (first.spec, first.folder, "base_hash was"),
    ]:
        with pytest.raises(UsageError, match=message):
            rewardaudit.train(start, PAIRS, output)
    assert (first.folder / "model.safetensors").stat().st_mtime_ns == written


def test_two_trainings_cannot_share_a_folder(tmp_path):
    with OutputFolder(tmp_path / "out", {}), pytest.raises(UsageError, match="Another training"):
        OutputFolder(tmp_path / "out", {}).__enter__()


def test_a_loss_that_is_not_finite_stops_it(base, tmp_path):
    rows = [{"prompt": "p", "response": "r", "rating": 1e30}]
    with pytest.raises(ScoringError, match="The loss is inf at step 1"):
        rewardaudit.train(base, rows, tmp_path / "out", checkpoint_every=1)
    assert not list((tmp_path / "out").rglob("*.safetensors"))
    result = rewardaudit.train(base, [rows[0] | {"rating": 1}], tmp_path / "out")
    assert result.to_dict()["held_out"] == {}
    assert not weights(result.folder)["score.weight"].equal(weights(base)["score.weight"])


def test_data_that_can_teach_nothing(base, tmp_path):
    with pytest.raises(DataError, match="same tokens"):
        rewardaudit.train(f"{base},max_length=5,truncate=right", PAIRS, tmp_path / "out")
    with pytest.raises(DataError, match="No item got a twin"):
        rewardaudit.train(base, PAIRS, tmp_path / "out", transforms="minify_code")
    (strict := tmp_path / "strict.jinja").write_text(
        "{{ raise_exception('No') if messages[0].content == 'q3' else messages }}"
    )
    with pytest.raises(DataError, match=r"to 'q3'.*: No\. Mend or remove that item"):
        rewardaudit.train(f"{base},template={strict}", PAIRS, tmp_path / "out")


def test_families_that_have_no_standard_checkpoint_are_refused(tmp_path):
    valued = save(tmp_path / "valued", tiny_language_model())
    head = {"v_head.summary.weight": torch.ones(1, 32), "v_head.summary.bias": torch.ones(1)}
    save_file(weights(valued) | head, Path(valued, "model.safetensors"))
    for spec, message in [
        (valued, "trl-value-head family"),
        (save(tmp_path / "five", tiny_model(num_labels=5)), "5 outputs"),
        ("dpo:a,ref=b", "not a checkpoint"),
    ]:
        with pytest.raises(ModelError, match=message):
            Base(spec)
