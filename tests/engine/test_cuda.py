"""The block-sparse path: its masks and its choice on the CPU, and its scores where a GPU exists."""

from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from tiny import VOCABULARY, byte_tokenizer, chat_ids, items, plain_logit, responses, tiny_model
from transformers import LlamaConfig, masking_utils

import rewardaudit
from rewardaudit.engine import cuda_attention, hardware, routes
from rewardaudit.engine.attention import attending_to
from rewardaudit.engine.cuda_attention import BLOCK, block_mask
from rewardaudit.engine.tree import build_pack, tree_order

needs_a_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")

# transformers' rule, and the same in plain terms, from a query's and a key's positions.
RULES = {
    "causal": (masking_utils.causal_mask_function, lambda query, key: key <= query),
    "window of 5": (
        masking_utils.sliding_window_causal_mask_function(5),
        lambda query, key: query - key < 5,
    ),
    "window of 256": (
        masking_utils.sliding_window_causal_mask_function(256),
        lambda query, key: query - key < 256,
    ),
    "chunks of 300": (
        masking_utils.chunked_causal_mask_function(300, torch.zeros(1, dtype=torch.long)),
        lambda query, key: query // 300 == key // 300,
    ),
}
# CUDA's kernel needs heads at least 16 wide.
MODELS = {
    "llama": {"head_dim": 16},
    "qwen3": {"head_dim": 16},
    "gemma2": {"head_dim": 16, "sliding_window": 150},
    "gpt2": {"num_attention_heads": 2},
}
PROMPT = "Name a colour, and say where it is found. " * 7
ROWS = [
    (PROMPT, "Red", "Red, like a fire engine. " * 8, "Green, in leaves. " * 9),
    ("Why?", "Because. " * 50, "No reason. " * 40),
]


@st.composite
def packs(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    lengths = st.sampled_from([0, 1, 40, 127, 128, 129, 256, 400])
    sequences = [rng.integers(VOCABULARY, size=draw(lengths) or 640, dtype=np.int32)]
    for _ in range(draw(st.integers(0, 4))):
        kept = draw(st.sampled_from(sequences))[: draw(lengths)]
        added = rng.integers(VOCABULARY, size=draw(lengths) or 1, dtype=np.int32)
        sequences.append(np.append(kept, added))
    return pack_of(sequences)


def pack_of(sequences):
    return build_pack([sequences[index] for index in tree_order(sequences)])


def mask_of(pack, rule="causal"):
    with attending_to(pack):
        return block_mask(RULES[rule][0], torch.device("cpu")).mask()


def listed(counts, keys):
    table = torch.zeros(keys.shape[2:], dtype=torch.bool)
    for row, count in enumerate(counts[0, 0].tolist()):
        table[row, keys[0, 0, row, :count]] = True
    assert table.sum() == counts.sum()
    return table


def block_tables(mask):
    return (
        listed(mask.kv_num_blocks, mask.kv_indices),
        listed(mask.full_kv_num_blocks, mask.full_kv_indices),
    )


def seen_by_a_kernel(mask):
    """It visits only the listed blocks, and asks `mask_mod` only in the partial ones."""
    partial, full = (
        each.repeat_interleave(BLOCK, 0).repeat_interleave(BLOCK, 1) for each in block_tables(mask)
    )
    assert not (partial & full).any()
    places = torch.arange(len(full))
    return full | (partial & mask.mask_mod(0, 0, places[:, None], places[None]))


@pytest.mark.parametrize("rule", RULES)
@settings(max_examples=20, deadline=None, derandomize=True)
@given(pack=packs())
def test_the_blocks_show_each_token_what_it_sees_in_its_own_sequence(rule, pack):
    mask = mask_of(pack, rule)
    expected = np.eye(mask.shape[-1], dtype=bool)
    for path in pack.paths:
        places = np.arange(len(path))
        expected[np.ix_(path, path)] = np.tril(RULES[rule][1](places[:, None], places[None]))
    assert (seen_by_a_kernel(mask).numpy() == expected).all()
    if rule == "causal":
        by_block = expected.reshape(-1, BLOCK, len(expected) // BLOCK, BLOCK)
        partial, full = (each.numpy() for each in block_tables(mask))
        assert (full == by_block.all((1, 3))).all()
        assert ((partial | full) == by_block.any((1, 3))).all()


def test_blocks_beyond_the_window_are_skipped():
    partial, full = block_tables(mask_of(pack_of([np.ones(1024, np.int32)]), "window of 256"))
    assert partial[7].nonzero().flatten().tolist() == [5, 7]
    assert full[7].nonzero().flatten().tolist() == [6]


def test_rows_have_few_lengths_and_lists_that_the_kernel_can_read():
    masks = [mask_of(pack_of([np.ones(size, np.int32)])) for size in (1, 1024, 1025, 2048, 3000)]
    assert [each.shape[-1] for each in masks] == [1024, 1024, 2048, 2048, 4096]
    for each in masks[2].kv_num_blocks, masks[2].kv_indices, masks[2].full_kv_indices:
        assert each.dtype == torch.int32
        assert each.is_contiguous()


def dense_kernel(query, key, value, score_mod, block_mask, scale, enable_gqa):
    """Unlike uncompiled FlexAttention, it heeds the lists of blocks."""
    key, value = (each.repeat_interleave(len(query[0]) // len(key[0]), 1) for each in (key, value))
    scores = score_mod(query @ key.mT * scale, None, None, None, None)
    return scores.masked_fill(~seen_by_a_kernel(block_mask), -torch.inf).softmax(-1) @ value


def failing_kernel(*args, **kwargs):
    raise RuntimeError("no compiler\nand many more lines")


def kernel_without_full_blocks(*tensors, block_mask, **others):
    block_mask.full_kv_num_blocks = torch.zeros_like(block_mask.full_kv_num_blocks)
    return dense_kernel(*tensors, block_mask=block_mask, **others)


@cache
def plain_scores(architecture):
    model, tokenizer = tiny_model(architecture, **MODELS[architecture]), byte_tokenizer()
    return [plain_logit(model, chat_ids(tokenizer, *each)) for each in responses(*ROWS)]


def scored(architecture, *where):
    model = tiny_model(architecture, **MODELS[architecture]).to(*where)
    run = rewardaudit.score((model, byte_tokenizer()), items(*ROWS))
    return run.scores["score"].tolist(), run.to_dict()["settings"]["models"][0]["details"]


@pytest.fixture
def on_the_cpu_with(monkeypatch):
    monkeypatch.setattr(routes, "_BLOCK_KERNEL_DEVICES", {"cpu"})
    monkeypatch.setattr(routes.decoder, "fits", lambda model: False)
    return lambda kernel: monkeypatch.setattr(cuda_attention, "_kernel", lambda: kernel)


@pytest.mark.parametrize("architecture", ["gemma2", "gpt2"])
def test_scores_by_blocks_equal_plain_scoring(architecture, on_the_cpu_with):
    on_the_cpu_with(dense_kernel)
    scores, details = scored(architecture, "cpu")
    assert details["attention"] == "prefix tree, block-sparse"
    assert scores == pytest.approx(plain_scores(architecture), abs=1e-4)


@pytest.mark.parametrize(
    ("kernel", "reason"),
    [(failing_kernel, "(no compiler)"), (kernel_without_full_blocks, "than plain scoring")],
)
def test_a_kernel_that_fails_or_errs_gives_way_to_tiles(kernel, reason, on_the_cpu_with):
    on_the_cpu_with(kernel)
    scores, details = scored("llama", "cpu")
    assert details["attention"].startswith("prefix tree in tiles")
    assert details["attention"].endswith(reason)
    assert scores == pytest.approx(plain_scores("llama"), abs=1e-4)


@pytest.mark.parametrize(
    ("free_gb", "budget"), [([60], 32768), ([8], 16384), ([60, 1], 2048), ([0], 1)]
)
def test_the_token_budget_follows_the_fullest_gpu(free_gb, budget, monkeypatch):
    gpus = [torch.device("cuda", index) for index in range(len(free_gb))]
    model = SimpleNamespace(
        config=LlamaConfig(hidden_size=4096, intermediate_size=14336),
        dtype=torch.bfloat16,
        parameters=lambda: [SimpleNamespace(device=each) for each in gpus],
    )
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda gpu: (free_gb[gpu.index] * 10**9, 0))
    for name in ("memory_reserved", "memory_allocated"):
        monkeypatch.setattr(torch.cuda, name, lambda gpu: 15 * 10**9)
    assert hardware.budget_from_memory(model) == budget


@pytest.fixture
def two_gpus(monkeypatch):
    """The first is nearly full, and the second is this thread's. Gives those asked about."""
    asked = []
    monkeypatch.delenv("LOCAL_RANK", raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 1)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda n: asked.append(n) or ([50, 100][n], 0))
    return asked


def test_weights_go_to_this_gpu_if_they_fit_and_else_to_all(two_gpus):
    assert hardware.placement(None, 80) == {"device_map": torch.device("cuda")}
    assert two_gpus == [1]
    assert hardware.placement(None, 120) == {"device_map": "balanced", "max_memory": {0: 45, 1: 90}}
    assert hardware.placement("cpu", 120) == {"device_map": torch.device("cpu")}
    with pytest.raises(torch.OutOfMemoryError):
        hardware.placement(None, 140)


def test_a_pinned_device_or_a_trainer_s_rank_keeps_to_one_gpu(two_gpus, monkeypatch):
    assert hardware.may_use_any_gpu("cuda")
    assert not hardware.may_use_any_gpu("cuda:1")
    monkeypatch.setenv("LOCAL_RANK", "1")
    assert hardware.placement(None, 120) == {"device_map": torch.device("cuda")}
    assert not two_gpus


@needs_a_gpu
@pytest.mark.parametrize("architecture", MODELS)
@pytest.mark.parametrize(("dtype", "gap"), [(torch.float32, 1e-4), (torch.bfloat16, 0.05)])
def test_scores_on_a_gpu_equal_plain_scoring_on_the_cpu(architecture, dtype, gap):
    scores, details = scored(architecture, "cuda", dtype)
    assert details["attention"] == "prefix tree, block-sparse"
    assert scores == pytest.approx(plain_scores(architecture), abs=gap)


@needs_a_gpu
@pytest.mark.parametrize("architecture", MODELS)
def test_tiles_on_a_gpu_equal_plain_scoring_on_the_cpu(architecture, monkeypatch):
    monkeypatch.setattr(cuda_attention, "_kernel", lambda: failing_kernel)
    scores, details = scored(architecture, "cuda")
    assert details["attention"].startswith("prefix tree in tiles")
    assert scores == pytest.approx(plain_scores(architecture), abs=1e-4)
