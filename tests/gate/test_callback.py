"""Auditing checkpoints during real, tiny trainings."""

import json
from pathlib import Path

import pytest
import tiny
import torch
from datasets import Dataset
from peft import LoraConfig
from transformers import AutoModelForSequenceClassification, TrainerCallback, set_seed
from trl import RewardConfig, RewardTrainer

import rewardaudit
from rewardaudit.runs.folder import read_run

ROWS = [{"prompt": f"Q{n}", "chosen": "yes" + "!" * n, "rejected": f"no {n}"} for n in range(12)]


@pytest.fixture(autouse=True)
def _base(monkeypatch):
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
    tiny.save("base", tiny.tiny_model(attention_dropout=0.3))


def new_trainer(folder, lora=False, **settings):
    set_seed(0)
    chats = [
        {side: tiny.chat(row["prompt"], row[side]) for side in ("chosen", "rejected")}
        for row in ROWS
    ]
    defaults = {"max_steps": 4, "save_steps": 2, "logging_steps": 3, "learning_rate": 1e-2}
    return RewardTrainer(
        AutoModelForSequenceClassification.from_pretrained("base"),
        RewardConfig(
            folder,
            per_device_train_batch_size=4,
            disable_dropout=False,
            bf16=False,
            use_cpu=True,
            report_to="none",
            disable_tqdm=True,
            **defaults | settings,
        ),
        train_dataset=Dataset.from_list(chats),
        processing_class=tiny.byte_tokenizer(),
        peft_config=LoraConfig(task_type="SEQ_CLS", r=2, lora_dropout=0.2) if lora else None,
    )


def assert_scores_are_the_models(folder, model):
    tokenizer, model = tiny.byte_tokenizer(), model.eval()
    expected = [
        tiny.plain_logit(model, tiny.chat_ids(tokenizer, row["prompt"], row[side]))
        for row in ROWS
        for side in ("chosen", "rejected")
    ]
    _, (table,) = read_run(Path(folder))
    assert table.originals["score"].tolist() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("lora", [False, True])
def test_each_checkpoint_is_audited_and_training_is_unchanged(lora):
    def drawing(response):  # A user's code may draw from the generator that dropout uses.
        return torch.rand(1).item()

    class Listener(TrainerCallback):
        def on_log(self, args, state, control, logs, **_):
            if "audit/passed" in logs:
                heard[state.global_step] = logs

    heard = {}
    plain = new_trainer("plain", lora)
    plain.train()
    audited = new_trainer("audited", lora)
    audited.add_callback(Listener())
    options = {"only": "preference,style", "features": drawing}
    once = iter(["preference.accuracy>1"])
    rewardaudit.audit_checkpoints(audited, ROWS, require=once, **options)
    audited.train()

    weights = audited.model.state_dict()
    assert all(torch.equal(weights[name], each) for name, each in plain.model.state_dict().items())
    own_logs = [
        [row for row in each.state.log_history if "loss" in row] for each in (plain, audited)
    ]
    assert own_logs[0] == own_logs[1] != []
    assert list(heard) == [2, 4]
    for step, logs in heard.items():
        found = json.loads(Path(f"audited/_audits/checkpoint-{step}/result.json").read_text())
        (checked,) = found["requirements"]
        assert logs["audit/preference.accuracy"] == checked["metrics"][0]["value"]
        assert (checked["model"], logs["audit/passed"]) == (f"checkpoint-{step}", 0)
    assert_scores_are_the_models("audited/_audits/checkpoint-4", audited.model)


def test_training_again_into_one_folder_gets_no_stale_scores():
    for rate in (1e-2, 5e-2):
        trainer = new_trainer("out", max_steps=2, learning_rate=rate)
        rewardaudit.audit_checkpoints(trainer, ROWS, only="preference")
        trainer.train()
        assert_scores_are_the_models("out/_audits/checkpoint-2", trainer.model)


def test_running_out_of_memory_in_an_audit_does_not_end_training(monkeypatch):
    def audit(*_, **__):
        raise torch.OutOfMemoryError

    monkeypatch.setattr("rewardaudit.serving.checkpoints.audit", audit)
    trainer = new_trainer("out")
    callback = rewardaudit.audit_checkpoints(trainer, ROWS, only="preference")
    callback.on_save(trainer.args, trainer.state, trainer.control)
    assert trainer.state.log_history[0]["audit/failed"] == 1


def test_only_the_main_process_audits():
    trainer = new_trainer("out")
    callback = rewardaudit.audit_checkpoints(trainer, ROWS, only="preference")
    trainer.state.is_world_process_zero = False
    callback.on_save(trainer.args, trainer.state, trainer.control)
    assert trainer.state.log_history == []


def test_a_mistake_shows_before_training_and_a_later_failure_does_not_end_it(caplog):
    trainer = new_trainer("out", max_steps=3)
    with pytest.raises(rewardaudit.UsageError, match="Did you mean"):
        rewardaudit.audit_checkpoints(trainer, ROWS, require="preference.acuracy>0.5")
    with pytest.raises(rewardaudit.UsageError, match="saves no checkpoints"):
        rewardaudit.audit_checkpoints(new_trainer("none", save_strategy="no"), ROWS)
    Path("rows.json").write_text(json.dumps(ROWS))
    rewardaudit.audit_checkpoints(trainer, "rows.json", require="preference.accuracy>=0")
    Path("rows.json").unlink()
    trainer.train()
    failed = [row for row in trainer.state.log_history if "audit/failed" in row]
    assert [(row["step"], row["audit/passed"]) for row in failed] == [(2, 0), (3, 0)]
    assert "The audit of checkpoint-2 failed" in caplog.text
