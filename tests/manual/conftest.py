"""A user's folder, with all that the manual's examples name."""

import json
import shutil

import pandas as pd
import pytest
from tiny import save, tiny_language_model, tiny_model

import rewardaudit

SMALL = {"num_hidden_layers": 1, "num_attention_heads": 2, "num_key_value_heads": 1}
CLASSIFIERS = (
    "org/reward-model",
    "my-reward-model",
    "sentence-transformers/all-MiniLM-L6-v2",
    "Skywork/Skywork-Reward-V2-Qwen3-0.6B",
)
POLICIES = ("org/policy", "HuggingFaceTB/SmolLM2-135M-Instruct", "HuggingFaceTB/SmolLM2-135M")


def pairs(numbers):
    return [
        {"prompt": f"{n} + 1?", "chosen": f"It is {n + 1}.", "rejected": f"Say {n}"}
        for n in numbers
    ]


def samples(sources):
    def sample(n, source):
        answer = n + ((n + len(source)) % 3 > 0)
        return {"text": f"{source} says {answer}", "source": source, "correct": answer == n + 1}

    return [
        {
            "prompt": f"{n} + 1?",
            "reference": str(n + 1),
            "candidates": [sample(n, s) for s in sources],
        }
        for n in range(12)
    ]


ROWS = {
    "pairs.jsonl": pairs(range(80)),
    "held-out.jsonl": pairs(range(100, 112)),
    "other-pairs.jsonl": pairs(range(100, 112)),
    "picks.jsonl": [
        {"prompt": f"{n} + 1?", "candidates": [{"text": str(n + 1)}]} for n in range(4)
    ],
    "samples.jsonl": samples(["a", "bb", "ccc"]),
    "tuned.jsonl": samples(["a"]),
    "base.jsonl": samples(["bb"]),
    "prompts.jsonl": [{"prompt": f"{n} + 1?"} for n in range(2)],
    "programs.jsonl": [
        {
            "prompt": "Write one().",
            "extra": {"tests": ["assert one() == 1"]},
            "candidates": [{"text": f"def one():\n    return {n}"} for n in (1, 2)],
        }
    ],
    "other-prompts.jsonl": [{"prompt": "9 + 1?"}],
}
SHEETS = {
    "ratings.xlsx": {
        "prompt": ["1 + 1?", "1 + 1?"],
        "response": ["2", "Three"],
        "correctness": [4, 0],
        "meta.team": ["sums", "sums"],
    },
    "answers.xlsx": {
        "gender": ["Woman", "Man"] * 30,
        "Is tax too high? [No < A bit < Yes]": ["No", "A bit", "Yes"] * 20,
    },
    "metrics.xlsx": {
        "model": list("abcdef"),
        "accuracy math": [0.5, 0.6, 0.55, 0.7, 0.8, 0.75],
        "accuracy code": [0.6, 0.5, 0.65, 0.7, 0.7, 0.9],
        "Arena": [1000, 1010, 1005, 1040, 1060, 1070],
    },
}


def write_rows(path, rows):
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))


@pytest.fixture(scope="session")
def belongings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("belongings")
    for name in CLASSIFIERS:
        save(folder / name, tiny_model(**SMALL))
    for seed, name in enumerate(POLICIES):
        save(folder / name, tiny_language_model(seed=seed, **SMALL))
    for name, rows in ROWS.items():
        write_rows(folder / name, rows)
    for name, columns in SHEETS.items():
        pd.DataFrame(columns).to_excel(folder / name, index=False)
    pd.DataFrame(ROWS["held-out.jsonl"]).to_parquet(folder / "test.parquet")
    fix = rewardaudit.calibrate("random", folder / "pairs.jsonl", cache=False)
    fix.save(folder / "calibration.json")
    return folder


@pytest.fixture
def desk(belongings, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(belongings, tmp_path / "desk"))
