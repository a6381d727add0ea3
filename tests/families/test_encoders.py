"""The DeBERTa models: OpenAssistant's, which reads a pair of texts, and the judge PairRM."""

from itertools import permutations

import pytest
import torch
from released import HIDDEN, ROWS, Release, assert_reading, assert_scores, deberta_tokenizer
from tiny import items
from torch.nn.functional import gelu

import rewardaudit

MARKERS = {"source": "<|source|>", "cand1": "<|candidate1|>", "cand2": "<|candidate2|>"}


def test_openassistant_deberta(tmp_path):
    release = Release(
        deberta_tokenizer(),
        "deberta-v2",
        "deberta.",
        architectures=["DebertaV2ForSequenceClassification"],
        id2label={"0": "LABEL_0"},
    )
    pooler = release.linear("pooler.dense", HIDDEN, bias=True)
    classifier = release.linear("classifier", bias=True)
    release.weights["deberta.embeddings.position_ids"] = torch.arange(2048)[None]  # An old buffer.
    run = assert_scores(
        release.save(tmp_path),
        lambda p, r: classifier(gelu(pooler(release.states(release.tokenizer.encode(p, r))[0]))),
    )
    assert_reading(run, "text-pair", release.tokenizer, "[CLS] ▁Q [SEP] ▁A [SEP]")


class PairRM(Release):
    def __init__(self, **config):
        tokenizer = deberta_tokenizer(*MARKERS.values(), "<|candidate|>")
        super().__init__(
            tokenizer,
            "deberta-v2",
            "pretrained_model.",
            architectures=["DebertaV2PairRM"],
            max_position_embeddings=512,  # As released: relative positions reach further.
            num_hidden_layers=1,
            n_tasks=3,
            drop_out=0.05,
            sep_token_id=tokenizer.sep_token_id,
            **{
                f"{name}_prefix_id": tokenizer.convert_tokens_to_ids(marker)
                for name, marker in (MARKERS | {"cand": "<|candidate|>"}).items()
            },
            **config,
        )
        self.inner = self.linear("head_layer.1", HIDDEN, 2 * HIDDEN, bias=True)
        self.outer = self.linear("head_layer.4", 3, bias=True)
        self.outer.weight *= 10

    def p_first(self, prompt, first, second):
        def encode(name, text, limit):
            return self.tokenizer.encode(MARKERS[name] + text, max_length=limit, truncation=True)

        ids = encode("source", prompt, 1224)
        room = (2048 - len(ids)) // 2
        ids += encode("cand1", first, room) + encode("cand2", second, room)
        states = self.states(ids)
        source, *candidates = (states[ids.index(self.config[f"{n}_prefix_id"])] for n in MARKERS)
        one, two = (self.outer(self.inner(torch.cat([source, c])).tanh()) for c in candidates)
        return (one - two).mean().sigmoid().item()


def check_pairrm(release, folder, row):
    prompt, *texts = row
    run = rewardaudit.score(folder, items(row))
    found = {
        (int(each.first), int(each.second)): each.p_first for each in run.comparisons.itertuples()
    }
    expected = {
        (one, two): release.p_first(prompt, texts[one], texts[two])
        for one, two in permutations(range(len(texts)), 2)
    }
    assert found == pytest.approx(expected, abs=1e-4)
    return run


# Its own class builds a DeBERTa-v2 body, whatever the configuration calls it.
@pytest.mark.parametrize("model_type", ["deberta-v2", "deberta"])
def test_pairrm_judges_both_orders(model_type, tmp_path):
    pairrm = PairRM(model_type=model_type)
    folder = pairrm.save(tmp_path)
    check_pairrm(pairrm, folder, ROWS[1])
    run = check_pairrm(pairrm, folder, ("Q", "A", "B"))
    tokens = """
        [CLS] <|source|> ▁Q [SEP] [CLS] <|candidate1|> ▁A [SEP] [CLS] <|candidate2|> ▁B [SEP]
    """
    assert_reading(run, "pairrm", pairrm.tokenizer, tokens)


def test_pairrm_cuts_the_prompt_and_each_response_to_its_own_share(tmp_path):
    pairrm = PairRM()
    row = ("Why? " * 250 + "Tell me.", "Because. " * 50 + "That is why.", "No")
    check_pairrm(pairrm, pairrm.save(tmp_path), row)
