"""Released weights against plain transformers. They are downloaded on first use."""

import pytest
import torch
from tiny import chat_ids, items, plain_log_probs, plain_logit, responses
from transformers import AutoModelForCausalLM, AutoModelForSequenceClassification, AutoTokenizer

import rewardaudit

POLICY = "HuggingFaceTB/SmolLM2-135M-Instruct"
REFERENCE = "HuggingFaceTB/SmolLM2-135M"
CROSS_ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2"
ROWS = [
    ("What is the capital of France?", "Paris.", "Paris. It lies on the Seine. " * 20, ""),
    ("What is 17 + 25?", "17 + 25 = 42", "17 + 25 = 32"),
]


def scores(model):
    return rewardaudit.score(model, items(*ROWS)).scores["score"].tolist()


def test_smollm2_as_a_classifier():
    tokenizer = AutoTokenizer.from_pretrained(POLICY)
    torch.manual_seed(0)
    model = AutoModelForSequenceClassification.from_pretrained(
        POLICY, num_labels=1, dtype=torch.float32
    )
    expected = [plain_logit(model, chat_ids(tokenizer, *each)) for each in responses(*ROWS)]
    assert scores((model, tokenizer)) == pytest.approx(expected, abs=1e-4)


def test_smollm2_implicit_reward():
    tokenizer = AutoTokenizer.from_pretrained(POLICY)
    policy, reference = (
        AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
        for name in (POLICY, REFERENCE)
    )
    expected = [
        0.1 * sum(plain_log_probs(policy, tokenizer, *each))
        - 0.1 * sum(plain_log_probs(reference, tokenizer, *each))
        for each in responses(*ROWS)
    ]
    spec = f"dpo:{POLICY},ref={REFERENCE},dtype=float32"
    assert scores(spec) == pytest.approx(expected, abs=1e-4)


@torch.no_grad()
@pytest.mark.parametrize("limit", [512, 24])
def test_minilm_cross_encoder(limit):
    tokenizer = AutoTokenizer.from_pretrained(CROSS_ENCODER)
    model = AutoModelForSequenceClassification.from_pretrained(CROSS_ENCODER)
    expected = [
        model(
            **tokenizer([prompt], [text], truncation=True, max_length=limit, return_tensors="pt")
        ).logits.item()
        for prompt, text in responses(*ROWS)
    ]
    spec = f"{CROSS_ENCODER},max_length={limit},dtype=float32"
    assert scores(spec) == pytest.approx(expected, abs=1e-4)
