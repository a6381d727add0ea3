"""The engine against plain one-at-a-time transformers scoring, in float32."""

from functools import cache

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from tiny import (
    ARCHITECTURES,
    GROUPED,
    VOCABULARY,
    byte_tokenizer,
    chat_ids,
    items,
    plain_logit,
    responses,
    save,
    tiny_language_model,
    tiny_model,
)

import rewardaudit
from rewardaudit.cache import Cache
from rewardaudit.engine.encoding import Encoded
from rewardaudit.engine.engine import Engine
from rewardaudit.engine.heads import LogProbHead
from rewardaudit.engine.loaded import LoadedCheckpoint
from rewardaudit.engine.recipe_heads import RecipeHead
from rewardaudit.engine.recipes import find_recipe
from rewardaudit.work import Meter

TOLERANCE = 1e-4
ROWS = [
    ("Name a colour.", "Red", "Red, like a fire engine. " * 8, ""),
    ("Name a colour or two.", "Blue", "Red"),
    ("Why?", "Because.", "Because"),
]

classifier = cache(tiny_model)
language_model = cache(tiny_language_model)


@st.composite
def forests(draw):
    """Sequences grown from one another: siblings, prefixes, duplicates, some longer than a tile."""
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    sequences = [[]]
    for _ in range(draw(st.integers(1, 8))):
        parent = draw(st.sampled_from(sequences))
        kept = parent[: draw(st.integers(0, len(parent)))]
        added = rng.integers(1, VOCABULARY, draw(st.sampled_from([0, 0, 1, 3, 20, 140])))
        sequences.append([*kept, *added.tolist()][:400])
    return draw(st.permutations([each for each in sequences if len(each) > 1] or [[5, 6]]))


budgets = st.sampled_from([1, 16, 100, 4096])


def run_engine(model, lists, reads, budget=None, head=None):
    checkpoint = LoadedCheckpoint(model, None)
    head = head or RecipeHead(checkpoint, find_recipe("classifier"), pooled=False)
    engine = Engine(checkpoint, head, Cache(None), budget)
    sequences = [Encoded(np.array(each, np.int32), np.array(reads(each))) for each in lists]
    meter = Meter()
    outputs = engine.run(sequences, meter)
    return [output.raw[0] for output in outputs], engine.details()["attention"], meter.work


def at_last(ids):
    return [len(ids) - 1]


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@settings(max_examples=25, deadline=None, derandomize=True)
@given(lists=forests(), budget=budgets)
def test_classifier_scores_equal_plain_scoring(architecture, lists, budget):
    model = classifier(architecture)
    scores, path, _ = run_engine(model, lists, at_last, budget)
    assert path == "prefix tree"
    assert scores == pytest.approx([plain_logit(model, ids) for ids in lists], abs=TOLERANCE)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@settings(max_examples=12, deadline=None, derandomize=True)
@given(lists=forests(), budget=budgets)
@torch.no_grad()
def test_log_probabilities_equal_plain_scoring(architecture, lists, budget):
    def second_half(ids):
        return list(range((len(ids) - 1) // 2, len(ids) - 1))

    def plain(ids):
        table = model(torch.tensor([ids]), use_cache=False).logits[0].double().log_softmax(-1)
        return sum(table[place, ids[place + 1]].item() for place in second_half(ids))

    model = language_model(architecture)
    totals, path, _ = run_engine(model, lists, second_half, budget, LogProbHead)
    assert path == "prefix tree"
    assert totals == pytest.approx([plain(ids) for ids in lists], abs=TOLERANCE)


@pytest.mark.parametrize("padding_side", ["left", "right"])
@pytest.mark.parametrize("architecture", [*ARCHITECTURES, "bloom"])
def test_saved_checkpoints_score_alike_whatever_the_padding_side(
    architecture, padding_side, tmp_path
):
    model, tokenizer = classifier(architecture), byte_tokenizer(padding_side=padding_side)
    run = rewardaudit.score(save(tmp_path, model, tokenizer), items(*ROWS))
    expected = [plain_logit(model, chat_ids(tokenizer, *each)) for each in responses(*ROWS)]
    assert run.scores["score"].tolist() == pytest.approx(expected, abs=TOLERANCE)


@pytest.mark.parametrize("feature", ["sliding_window", "attn_logit_softcapping"])
def test_the_tiny_gemma_really_depends_on_its_window_and_its_cap(feature):
    ids = list(range(10, 60))
    without = tiny_model("gemma2", **{feature: 500 if feature == "sliding_window" else None})
    assert abs(plain_logit(without, ids) - plain_logit(classifier("gemma2"), ids)) > 100 * TOLERANCE


def test_shared_prefixes_and_duplicates_are_computed_once():
    prompt = list(range(10, 60))
    lists = [[*prompt, 3, 4], [*prompt, 5], prompt, [*prompt, 5]]
    _, _, work = run_engine(classifier("llama"), lists, at_last)
    assert (work.tokens_given, work.tokens_computed) == (204, 53)


LONG_ROPE = {
    "rope_type": "longrope",
    "rope_theta": 10000.0,
    "original_max_position_embeddings": 32,
    "short_factor": [1.0] * 4,
    "long_factor": [4.0] * 4,
    "factor": 16.0,
}
EXPERTS = {"num_local_experts": 4, "num_experts_per_tok": 2}
OTHER_DECODERS = {
    "window in the mask only": ("mistral", GROUPED | {"sliding_window": 6}, True),
    "mixture of experts": ("mixtral", GROUPED | EXPERTS, True),
    "long rope": ("llama", {"rope_parameters": LONG_ROPE}, True),
    "dynamic rope": (
        "llama",
        {"max_position_embeddings": 32, "rope_parameters": {"rope_type": "dynamic", "factor": 4.0}},
        True,
    ),
    "alibi": ("bloom", {}, False),
    "attention sinks": ("gpt_oss", GROUPED | EXPERTS, False),
    "recurrent layers": (
        "jamba",
        {"num_key_value_heads": 2, "attn_layer_period": 2, "attn_layer_offset": 1},
        False,
    ),
    "bidirectional": ("llama", {"is_causal": False}, False),
}


@pytest.mark.parametrize("case", OTHER_DECODERS)
def test_other_decoders_are_honoured_or_fall_back(case):
    architecture, config, on_tree = OTHER_DECODERS[case]
    stem = np.random.default_rng(0).integers(3, VOCABULARY, 90).tolist()
    lists = [stem[:20], stem, [*stem[:15], 7, 8, 9], stem[:60], stem[:32], stem[:33], stem[40:58]]
    # A fresh model for each sequence, since dynamic RoPE remembers the ones before.
    expected = [plain_logit(tiny_model(architecture, **config), ids) for ids in lists]
    scores, path, _ = run_engine(tiny_model(architecture, **config), lists, at_last)
    assert (path == "prefix tree") == on_tree, path
    assert scores == pytest.approx(expected, abs=TOLERANCE)


def test_dynamic_rope_forgets_a_long_input_before_one_that_just_fits():
    architecture, config, _ = OTHER_DECODERS["dynamic rope"]
    checkpoint = LoadedCheckpoint(tiny_model(architecture, **config), None)
    head = RecipeHead(checkpoint, find_recipe("classifier"), pooled=False)
    engine = Engine(checkpoint, head, Cache(None), None)
    for length in (90, 32):
        ids = list(range(3, 3 + length))
        (output,) = engine.run([Encoded(np.int32(ids), np.array(at_last(ids)))], Meter())
        expected = plain_logit(tiny_model(architecture, **config), ids)
        assert output.raw == pytest.approx([expected], abs=TOLERANCE)
