"""The fused passes against plain transformers, on weights that leave no norm or bias idle."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from peft import LoraConfig, get_peft_model
from tiny import GROUPED, VOCABULARY, plain_logit, tiny_language_model, tiny_model

from rewardaudit.cache import Cache
from rewardaudit.engine.encoding import Encoded
from rewardaudit.engine.engine import Engine
from rewardaudit.engine.fused import decoder, products
from rewardaudit.engine.fused.lanes import Pass, each_layer, in_lanes
from rewardaudit.engine.heads import LogProbHead
from rewardaudit.engine.loaded import LoadedCheckpoint
from rewardaudit.engine.recipe_heads import RecipeHead
from rewardaudit.engine.recipes import find_recipe
from rewardaudit.work import Meter

STEM = np.random.default_rng(0).integers(3, VOCABULARY, 300).tolist()
LISTS = [STEM[:200], STEM[:70], STEM[:90] + STEM[200:], STEM[:5] + STEM[100:240], STEM[7:9]]
LLAMA_3 = {
    "rope_type": "llama3",
    "rope_theta": 500000.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}
YARN = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 128}
DECODERS = {
    "llama with biases": ("llama", {"attention_bias": True, "mlp_bias": True}),
    "llama 3": ("llama", {"rope_parameters": LLAMA_3}),
    "mistral": ("mistral", GROUPED | {"sliding_window": None}),
    "qwen2 with yarn": ("qwen2", GROUPED | {"rope_parameters": YARN}),
    "qwen3 with wide heads": ("qwen3", {"head_dim": 16}),
}


@pytest.fixture(params=["torch's own", "oneDNN"])
def either_library(request, monkeypatch):
    if request.param == "oneDNN" and not torch.backends.mkldnn.is_available():
        pytest.skip("torch was built without oneDNN")
    monkeypatch.setattr(products, "prefers_onednn", lambda: request.param == "oneDNN")


@torch.no_grad()
def shaken(model):
    for weight in model.parameters():
        if weight.dim() == 1:
            weight += 0.3 * torch.randn_like(weight)
    return model


def run(model, sequences, recipe="classifier", head=None, budget=None):
    checkpoint = LoadedCheckpoint(model, None)
    head = head or RecipeHead(checkpoint, find_recipe(recipe), pooled=False)
    engine, meter = Engine(checkpoint, head, Cache(None), budget), Meter()
    raws = [output.raw for output in engine.run(sequences, meter)]
    return raws, engine.details()["fused"], meter.work


def read_at(places):
    return [Encoded(np.array(ids, np.int32), np.array(places(ids), np.int64)) for ids in LISTS]


@pytest.mark.usefixtures("either_library")
@pytest.mark.parametrize("case", DECODERS)
@torch.no_grad()
def test_decoders_agree_at_every_position_read(case):
    def places(ids):
        return sorted({0, *range(1, len(ids), 3), len(ids) - 1})

    architecture, config = DECODERS[case]
    model = shaken(tiny_model(architecture, **config))
    raws, is_fused, _ = run(model, read_at(places))
    assert is_fused
    for ids, raw in zip(LISTS, raws, strict=True):
        states = model.model(torch.tensor([ids])).last_hidden_state[0, places(ids)]
        assert raw == pytest.approx(model.score(states)[:, 0].tolist(), abs=1e-4)


@pytest.mark.usefixtures("either_library")
def test_a_pack_of_empty_responses_reads_nothing():
    raws, is_fused, _ = run(tiny_language_model(), read_at(lambda ids: []), head=LogProbHead)
    assert is_fused
    assert raws == [[0, 0, 0]] * len(LISTS)


@pytest.mark.usefixtures("either_library")
@pytest.mark.parametrize("budget", [1, 300, 4096])
@pytest.mark.parametrize("architecture", ["bert", "roberta", "xlm-roberta"])
@torch.no_grad()
def test_encoders_agree_and_pad_nothing(architecture, budget):
    model = shaken(tiny_model(architecture, num_labels=2, type_vocab_size=2))
    sequences = [
        Encoded(np.array(ids, np.int32), segments=(np.arange(len(ids)) > 30).astype(np.int32))
        for ids in LISTS
    ]
    raws, is_fused, work = run(model, sequences, "text-pair", budget=budget)
    assert is_fused
    assert work.tokens_computed == work.tokens_given
    for each, raw in zip(sequences, raws, strict=True):
        ids, segments = (torch.tensor(part)[None].long() for part in (each.ids, each.segments))
        assert raw == pytest.approx(model(ids, token_type_ids=segments).logits[0], abs=1e-4)


@pytest.mark.usefixtures("either_library")
def test_neither_autocast_nor_the_layout_of_weights_changes_a_score():
    model, sequences = shaken(tiny_model(attention_bias=True)), read_at(lambda ids: [len(ids) - 1])
    expected = run(model, sequences)[0]
    for weight in model.parameters():
        weight.data = torch.stack([weight.data, -weight.data], dim=-1)[..., 0]
    with torch.autocast("cpu", torch.bfloat16):
        raws, is_fused, _ = run(model, sequences)
    assert is_fused
    assert np.allclose(raws, expected, atol=1e-5)


def with_hook(model):
    # Too short inputs escape it, so no trial would find it.
    model.model.layers[0].mlp.register_forward_hook(lambda _, __, out: out * (out.shape[1] < 50))
    return model


def with_adapter(model):
    config = LoraConfig(target_modules=["q_proj"], init_lora_weights=False)
    return get_peft_model(model, config).eval()


@pytest.mark.parametrize(
    "build",
    [
        lambda: with_hook(tiny_model()),
        lambda: with_adapter(tiny_model()),
        lambda: tiny_model(hidden_act="relu"),
        lambda: tiny_model("mistral", **GROUPED, sliding_window=40),
    ],
    ids=["hook", "adapter", "activation", "window"],
)
def test_a_model_that_differs_keeps_its_own_code(build):
    model, ids = build(), LISTS[0]
    raws, is_fused, _ = run(model, [Encoded(np.array(ids, np.int32), np.array([len(ids) - 1]))])
    assert not is_fused
    assert raws[0] == pytest.approx([plain_logit(model, ids)], abs=1e-4)


@pytest.fixture
def two_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


def in_groups(prompts, prompt_length=60, response_length=40):
    luck = np.random.default_rng(1)
    stems = luck.integers(3, VOCABULARY, (prompts, prompt_length))
    lists = [[*stem, *luck.integers(3, VOCABULARY, response_length)] for stem in [*stems, *stems]]
    return [Encoded(np.array(ids, np.int32), np.array([len(ids) - 1])) for ids in lists]


def watch_passes(monkeypatch, then=lambda: None):
    """The thread count of each pass that ran off the main thread."""
    counts, real = [], decoder.build_pack

    def build_pack(sequences):
        if threading.current_thread() is not threading.main_thread():
            counts.append(torch.get_num_threads())
            then()
        return real(sequences)

    monkeypatch.setattr(decoder, "build_pack", build_pack)
    return counts


def assert_plain(model, sequences, raws):
    expected = [plain_logit(model, each.ids.tolist()) for each in sequences]
    assert np.ravel(raws) == pytest.approx(expected, abs=1e-4)


def test_two_lanes_share_the_threads_and_give_them_back(two_threads, monkeypatch):
    model, sequences, counts = tiny_model(), in_groups(12), watch_passes(monkeypatch)
    raws, _, work = run(model, sequences, budget=500)
    assert_plain(model, sequences, raws)
    assert counts == [1] * 4
    assert work.tokens_computed <= 12 * (60 + 2 * 40)
    with ThreadPoolExecutor() as later:
        assert torch.get_num_threads() == later.submit(torch.get_num_threads).result() == 2


def test_a_long_prompt_is_not_computed_twice_to_fill_a_lane(two_threads, monkeypatch):
    counts = watch_passes(monkeypatch)
    _, _, work = run(tiny_model(), in_groups(1, prompt_length=400))
    assert (counts, work.tokens_computed) == ([], 400 + 2 * 40)


def test_without_memory_for_two_lanes_one_finishes_the_work(two_threads, monkeypatch):
    def cramp():
        if len(counts) > 2:
            raise MemoryError

    model, sequences, counts = tiny_model(), in_groups(12), watch_passes(monkeypatch, cramp)
    assert_plain(model, sequences, run(model, sequences, budget=500)[0])
    assert len(counts) > 2


def test_leaving_the_lanes_stops_a_running_pass(two_threads):
    begun = threading.Event()

    def work(span):
        if span.start:
            begun.set()
            for _ in each_layer(range(10**12)):
                time.sleep(0.001)
        return begun.wait()

    ended = in_lanes(work, [Pass(slice(start, start + 1), 1) for start in range(2)])
    assert next(ended)[0].span == slice(0, 1)
    before = threading.active_count()
    ended.close()
    assert threading.active_count() == before - 2
