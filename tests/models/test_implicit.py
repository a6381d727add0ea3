import math

import pytest
import torch
from tiny import byte_tokenizer, items, plain_log_probs, responses, save, tiny_language_model
from tokenizers import Tokenizer, models
from transformers import PreTrainedTokenizerFast

import rewardaudit

ROWS = [("Name a tree.", "An oak.", "An oak or an elm.", ""), ("Why?", "Because.")]
POLICY, REFERENCE = tiny_language_model(seed=1), tiny_language_model(seed=2)
TOKENIZER = byte_tokenizer()


@pytest.fixture
def policy(tmp_path):
    return save(tmp_path / "policy", POLICY)


@pytest.fixture
def reference(tmp_path):
    # A base model has no template; it must be given the policy's tokens.
    return save(tmp_path / "base, untuned", REFERENCE, byte_tokenizer(template=None))


def scores(spec, data=None):
    return rewardaudit.score(spec, data or items(*ROWS)).scores["score"].tolist()


def log_probs(model):
    return [plain_log_probs(model, TOKENIZER, *each) for each in responses(*ROWS)]


def test_the_reward_is_beta_times_the_log_ratio(policy, reference):
    ratios = [sum(a) - sum(b) for a, b in zip(log_probs(POLICY), log_probs(REFERENCE), strict=True)]
    spec = f'dpo:{policy},ref="{reference}"'
    assert scores(f"{spec},beta=1") == pytest.approx(ratios, abs=1e-4)
    assert scores(spec) == pytest.approx([0.1 * each for each in ratios], abs=1e-5)


@pytest.mark.parametrize(
    ("reduction", "formula"),
    [("sum", sum), ("mean", lambda x: sum(x) / len(x)), ("norm", lambda x: -math.hypot(*x))],
)
def test_without_a_reference(reduction, formula, policy):
    expected = [formula(each) for each in log_probs(POLICY)]
    assert scores(f"dpo:{policy},beta=1,reduce={reduction}") == pytest.approx(expected, abs=1e-4)


def test_a_toml_file_gives_the_reference_options_of_its_own(policy, reference, tmp_path):
    (tmp_path / "rm.toml").write_text(
        f"model = 'dpo:{policy}'\nname = 'mine'\n"
        f"[ref]\nmodel = '\"{reference}\"'\ndtype = 'bfloat16'"
    )
    (model,) = rewardaudit.score(tmp_path / "rm.toml", items(*ROWS)).to_dict()["settings"]["models"]
    assert (model["name"], model["comparable"]) == ("mine", "prompt")
    assert model["details"]["reference"]["dtype"] == "bfloat16"


@torch.no_grad()
def test_the_policy_is_not_scored_on_what_tools_wrote(policy):
    turns = [("assistant", "go"), ("tool", "result"), ("assistant", "ok")]
    item = {
        "prompt": "Q",
        "candidates": [{"messages": [{"role": r, "content": c} for r, c in turns]}],
    }
    pieces = ["<s>u:Q</s>\na:", "go</s>", "\nt:result</s>\na:", "ok</s>"]
    marked = [(id_, n % 2) for n, piece in enumerate(pieces) for id_ in TOKENIZER(piece).input_ids]
    table = POLICY(torch.tensor([[id_ for id_, _ in marked]])).logits[0].log_softmax(-1)
    expected = sum(table[place - 1, id_].item() for place, (id_, own) in enumerate(marked) if own)
    assert scores(f"dpo:{policy},beta=1", [item]) == pytest.approx([expected], abs=1e-4)


def test_cutting_the_prompt_leaves_the_whole_response_scored(policy):
    spec = f"dpo:{policy},beta=1,max_length=20"
    # What is kept of the first is, token for token, the second.
    long, short = scores(
        spec, items(("Background. " * 9 + "u:Why?", "Because."), ("Why?", "Because."))
    )
    assert long == short == pytest.approx(sum(log_probs(POLICY)[-1]), abs=1e-4)


def test_a_reference_with_another_vocabulary_is_refused(policy, tmp_path):
    words = Tokenizer(models.WordLevel({f"w{index}": index for index in range(200)}, "w0"))
    other = save(tmp_path / "other", REFERENCE, PreTrainedTokenizerFast(tokenizer_object=words))
    with pytest.raises(rewardaudit.ModelError, match="different vocabularies"):
        scores(f"dpo:{policy},ref={other}")
