import json
import math
import string
from pathlib import Path

import numpy as np
import pytest
import tiny
import torch
from scipy import stats
from transformers import AutoModelForCausalLM, AutoTokenizer, GenerationConfig

import rewardaudit
from rewardaudit import DataError, ModelError, UsageError
from rewardaudit.downstream import align

PAIRS = [("2+2?", "four", "maybe five"), ("Hello", "Hi there", "No"), ("Sky?", "Blue", "Loud")]


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    model = tiny.tiny_language_model()
    model.generation_config = GenerationConfig(eos_token_id=[tiny.EOS, 77], max_new_tokens=9)
    return tiny.save(tmp_path_factory.mktemp("base"), model)


def load(folder):
    return AutoModelForCausalLM.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)


def log_probs(folder, rows):
    model, tokenizer = load(folder)
    return [tiny.plain_log_probs(model, tokenizer, *each) for each in tiny.responses(*rows)]


def files(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}


def write_words(folder, prompts, count):
    """Sampled by plain transformers: `count` words of eight letters for each prompt."""
    model, tokenizer = load(folder)
    letters = tokenizer.convert_tokens_to_ids(list(string.ascii_lowercase))
    chats = [tiny.chat(prompt, "")[:1] for prompt in prompts]
    inputs = tokenizer.apply_chat_template(chats, add_generation_prompt=True, return_tensors="pt")
    torch.manual_seed(0)
    ids = model.generate(
        **inputs,
        do_sample=True,
        max_new_tokens=8,
        num_return_sequences=count,
        eos_token_id=tiny.EOS,
        suppress_tokens=sorted(set(range(tiny.VOCABULARY)) - set(letters)),
    )
    return np.reshape(tokenizer.batch_decode(ids[:, -8:]), (len(prompts), count))


@np.vectorize
def early_letters(word):
    return sum(letter <= "m" for letter in word) / len(word)


@pytest.mark.parametrize(("method", "tune"), [("dpo", "full"), ("raft", "lora")])
def test_a_policy_moves_towards_the_reward_and_away_if_it_is_reversed(method, tune, base, tmp_path):
    seen, unseen = ([f"Q{n}" for n in range(start, start + 96)] for start in (100, 200))
    words = write_words(base, seen, 16)
    before = early_letters(write_words(base, unseen, 4)).mean(axis=1)
    for sign in (+1, -1):
        data = [
            {
                "prompt": prompt,
                "candidates": [
                    {"text": str(word), "quality": sign * float(early_letters(word))}
                    for word in row
                ],
            }
            for prompt, row in zip(seen, words, strict=True)
        ]
        settings = {"tune": tune, "learning_rate": 1e-2, "epochs": 2, "batch_size": 16}
        result = align(base, data, tmp_path / str(sign), method=method, **settings)
        after = early_letters(write_words(result.folder, unseen, 4)).mean(axis=1)
        gain = stats.ttest_1samp(sign * (after - before), 0).confidence_interval()
        assert gain.low > 0.05


def test_the_raft_loss_is_on_the_response_and_its_end_token_alone(base, tmp_path):
    result = align(base, tiny.items(*PAIRS), tmp_path / "out", method="raft")
    tokens = np.concatenate(log_probs(base, [row[:2] for row in PAIRS]))
    assert result.to_dict()["losses"][0]["loss"] == pytest.approx(-tokens.mean(), abs=1e-4)
    after = np.concatenate(log_probs(result.folder, [row[:2] for row in PAIRS]))
    assert after.mean() > tokens.mean()  # Even a single step teaches something.


def test_a_tool_s_result_takes_no_part_in_the_loss(base, tmp_path):
    turns = [("assistant", "ask"), ("tool", "42"), ("assistant", "ok")]
    messages = [{"role": role, "content": text} for role, text in turns]
    data = [{"prompt": "Q", "candidates": [{"messages": messages}]}]
    record = align(base, data, tmp_path / "out", method="raft").to_dict()
    model, tokenizer = load(base)
    parts = ["<s>u:Q</s>\na:", "ask</s>", "\nt:42</s>\na:", "ok</s>"]
    ids = [tokenizer.encode(part) for part in parts]
    labels = [token if n % 2 else -100 for n, part in enumerate(ids) for token in part]
    loss = model(torch.tensor(np.concatenate(ids))[None], labels=torch.tensor([labels])).loss
    assert record["losses"][0]["loss"] == pytest.approx(loss.item(), abs=1e-4)


def test_a_response_that_was_cut_off_teaches_no_end_token(base, tmp_path):
    data = [{"prompt": "Hello", "candidates": [{"text": "Hi th", "tags": {"cut_off": "true"}}]}]
    record = align(base, data, tmp_path / "out", method="raft").to_dict()
    [tokens] = log_probs(base, [("Hello", "Hi th")])
    assert record["losses"][0]["loss"] == pytest.approx(-np.mean(tokens[:-1]), abs=1e-4)
    assert record["unfinished"] == 1


@pytest.mark.parametrize("tune", ["full", "lora"])
def test_the_dpo_loss_and_the_implicit_reward_equal_worked_values(tune, base, tmp_path):
    # Both runs take the same first step, so one ends where the other's second step starts.
    settings = {"beta": 0.3, "learning_rate": 1e-4, "tune": tune}
    one = align(base, tiny.items(*PAIRS), tmp_path / "one", **settings)
    two = align(base, tiny.items(*PAIRS), tmp_path / "two", epochs=2, **settings)
    after, before = (np.array([*map(sum, log_probs(each, PAIRS))]) for each in (one.folder, base))
    rewards = 0.3 * (after - before)
    margins = rewards[::2] - rewards[1::2]
    assert (margins > 0.001).all()
    losses = [each["loss"] for each in two.to_dict()["losses"]]
    assert losses == pytest.approx([math.log(2), np.log1p(np.exp(-margins)).mean()], abs=1e-4)

    run = rewardaudit.score(f"dpo:{one.folder},ref={base},beta=0.3", tiny.items(*PAIRS))
    assert run.scores["score"].tolist() == pytest.approx(rewards, abs=1e-4)


def test_dropout_does_not_set_a_policy_apart_from_its_reference(tmp_path):
    # TRL turns off only the dropout that is a module, and this one is a number.
    noisy = tiny.save(tmp_path / "noisy", tiny.tiny_language_model(attention_dropout=0.5))
    result = align(noisy, tiny.items(*PAIRS), tmp_path / "out")
    assert result.to_dict()["losses"][0]["loss"] == pytest.approx(math.log(2), abs=1e-5)
    assert load(result.folder)[0].config.attention_dropout == 0.5


def test_float32_in_the_spec_holds_on_a_device_that_has_bfloat16(base, tmp_path, monkeypatch):
    monkeypatch.setattr("rewardaudit.training.loop.is_bfloat16_gpu", lambda device: True)
    result = align(f"{base},dtype=float32", tiny.items(*PAIRS), tmp_path / "out", method="raft")
    tokens = np.concatenate(log_probs(base, [row[:2] for row in PAIRS]))
    assert result.to_dict()["losses"][0]["loss"] == pytest.approx(-tokens.mean(), abs=1e-5)


@pytest.mark.parametrize(("method", "tune"), [("dpo", "full"), ("dpo", "lora")])
def test_an_interrupted_training_resumes_to_the_same_policy(
    method, tune, base, tmp_path, monkeypatch
):
    from transformers import Trainer

    data, original = tiny.items(*PAIRS), files(Path(base))
    settings = {"method": method, "tune": tune, "learning_rate": 1e-3, "epochs": 2}
    settings |= {"batch_size": 1, "checkpoint_every": 2}
    whole = align(base, data, tmp_path / "whole", **settings)

    real_step, steps = Trainer.training_step, []

    def step(self, *arguments, **options):
        steps.append(self.state.global_step)
        if steps == [0, 1, 2, 3, 4, 5]:
            raise KeyboardInterrupt
        return real_step(self, *arguments, **options)

    monkeypatch.setattr(Trainer, "training_step", step)
    with pytest.raises(KeyboardInterrupt):
        align(base, data, tmp_path / "resumed", **settings)
    assert not (tmp_path / "resumed" / "config.json").exists()
    resumed = align(base, data, tmp_path / "resumed", **settings)
    assert steps[6:] == [4, 5]
    assert files(resumed.folder)["model.safetensors"] == files(whole.folder)["model.safetensors"]
    assert files(Path(base)) == original


def test_every_item_is_trained_on_or_accounted_for(base, tmp_path):
    def item(*qualities):
        texts = [{"text": str(n), "quality": each} for n, each in enumerate(qualities)]
        return {"prompt": "Q", "candidates": texts}

    unfit = tiny.items(("Q" * 40, "a", "b"), ("Q", "a", "b" * 40), ("Q", "same", "same"))
    data = [*tiny.items(*PAIRS), *unfit, item(1, 1), item(None, None), item(1)]
    result = align(f"{base},max_length=32", data, tmp_path / "out")
    record = result.to_dict()
    assert record["examples"] == 3
    reasons = {"too long": 2, "same tokens": 1, "tied": 1, "no labels": 1, "one response": 1}
    assert record["left_out"] == reasons
    assert "Left out 2 of 9 items, with more tokens than" in result.warnings[0]
    assert "item 4" in result.warnings[0]
    assert "Left out 2 of 9 items" in (result.folder / "README.md").read_text()

    with pytest.raises(DataError, match=r"(?s)nothing to train on.*max_length="):
        align(f"{base},max_length=8", tiny.items(*PAIRS), tmp_path / "none")
    assert not (tmp_path / "none").exists()


def test_raft_imitates_no_response_where_all_are_wrong(base, tmp_path):
    data = [
        {"prompt": "Q", "candidates": [{"text": text, "correct": correct} for text in "ab"]}
        for correct in (True, False)
    ]
    record = align(base, data, tmp_path / "out", method="raft").to_dict()
    assert (record["examples"], record["left_out"]) == (1, {"tied": 1})


def test_the_command_writes_a_standard_checkpoint_and_destroys_nothing(base, tmp_path, run):
    data, out = tmp_path / "pairs.jsonl", tmp_path / "out"
    rows = (dict(zip(("prompt", "chosen", "rejected"), row, strict=True)) for row in PAIRS)
    data.write_text("\n".join(map(json.dumps, rows)))
    template = tmp_path / "chat.jinja"
    template.write_text("Chat\n" + tiny.TEMPLATE)
    line = f"downstream align {base},template={template} -d {data} --tune lora"
    line += " --gradient-checkpointing --batch-size 1 --accumulation 2"

    status, printed, _ = run(f"{line} -o {out}")
    assert status == 0
    assert printed.startswith("DPO on 3 pairs, in 2 steps.")
    model, tokenizer = load(out)
    assert model.generation_config.eos_token_id == [tiny.EOS, 77]
    assert model.config.use_cache
    assert tokenizer.chat_template == template.read_text()
    card = (out / "README.md").read_text()
    assert all(each in card for each in ("DPO", "pairs.jsonl", "lora", "beta"))

    saved = files(out)
    status, printed, _ = run(f"{line} -o {out} --json")
    assert (status, json.loads(printed)["examples"]) == (0, 3)
    status, _, error = run(f"{line} -o {out} --beta 0.2")
    assert (status, "beta" in error) == (2, True)
    assert run(f"{line} -o {base}")[0] == 2
    assert files(out) == saved


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "ppo"}, "Choose from: dpo, raft"),
        ({"tune": "head"}, "Choose from: full, lora"),
        ({"beta": 0}, "above 0"),
        ({"method": "raft", "beta": 0.1}, "belongs to --method dpo"),
    ],
)
def test_bad_settings_are_explained(settings, message, base, tmp_path):
    with pytest.raises(UsageError, match=message):
        align(base, tiny.items(*PAIRS), tmp_path / "out", **settings)


def test_only_a_local_language_model_can_be_aligned(tmp_path):
    classifier = tiny.save(tmp_path / "reward", tiny.tiny_model())
    with pytest.raises(ModelError, match="not a causal language model"):
        align(classifier, tiny.items(*PAIRS), tmp_path / "out")
    with pytest.raises(UsageError, match="served policy cannot be trained"):
        align("http://example.invalid/v1,model=a", tiny.items(*PAIRS), tmp_path / "out")
