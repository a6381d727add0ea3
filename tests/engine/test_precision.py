"""Which dtype is chosen, and what int8 keeps."""

import contextlib
import gc
import weakref

import numpy as np
import pytest
import torch
from tiny import GROUPED, items, save, tiny_language_model, tiny_model

import rewardaudit
from rewardaudit.engine.engine import Engine
from rewardaudit.engine.hardware import choose_dtype, is_bfloat16_gpu
from rewardaudit.engine.int8 import Int8Linear, quantise
from rewardaudit.engine.options import RunOptions
from rewardaudit.training.loop import open_checkpoint

CPU = torch.device("cpu")
DATA = items(*((f"Question {n}. " * n, "An answer. " * n, "Another. " * 20) for n in range(1, 9)))


def scored(spec, **options):
    run = rewardaudit.score(spec, DATA, **options)
    record = run.to_dict()
    return (
        run.scores["score"].to_numpy(),
        record["settings"]["models"][0]["details"],
        record["work"],
    )


@pytest.fixture
def processor(monkeypatch):
    def with_feature(name, is_allowed=True):
        monkeypatch.delenv("REWARDAUDIT_DTYPE")
        monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {name: True})
        monkeypatch.setattr(torch.cpu, "_init_amx", lambda: is_allowed)
        monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: True)

    return with_feature


@pytest.mark.parametrize(
    ("feature", "is_allowed"),
    [("avx2", True), ("avx512_bf16", True), ("bf16", True), ("amx_bf16", False)],
)
def test_a_cpu_without_usable_amx_keeps_float32(feature, is_allowed, processor):
    processor(feature, is_allowed)
    assert choose_dtype(None, CPU) == torch.float32


def test_amx_scores_in_bfloat16_but_generates_and_trains_in_float32(
    processor, monkeypatch, tmp_path
):
    processor("amx_bf16")
    folder = save(tmp_path, tiny_model())
    assert scored(folder)[1]["dtype"] == "bfloat16"
    assert choose_dtype(None, CPU, generates=True) == torch.float32
    assert choose_dtype(None, torch.device("mps")) == torch.float32
    assert open_checkpoint(folder, RunOptions()).dtype == torch.float32
    assert not is_bfloat16_gpu(CPU)
    monkeypatch.setenv("REWARDAUDIT_DTYPE", "float32")
    assert choose_dtype(None, CPU) == torch.float32
    assert choose_dtype("float16", CPU) == torch.float16
    monkeypatch.setenv("REWARDAUDIT_DTYPE", "fp32")
    with pytest.raises(rewardaudit.UsageError, match="REWARDAUDIT_DTYPE"):
        choose_dtype(None, CPU)


@pytest.mark.parametrize(("has_it", "dtype"), [(True, torch.bfloat16), (False, torch.float32)])
def test_a_gpu_gets_bfloat16_if_it_has_it(has_it, dtype, monkeypatch):
    monkeypatch.delenv("REWARDAUDIT_DTYPE")
    monkeypatch.setattr(torch.cuda, "device", contextlib.nullcontext)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: has_it)
    assert choose_dtype(None, torch.device("cuda")) == dtype


def test_int8_is_exact_on_numbers_that_need_no_rounding():
    """The extremes, side by side, are what would overflow."""
    rng = np.random.default_rng(0)
    weight = rng.choice([-63, 63, 63, 5], (24, 64)) * rng.uniform(0.1, 2, (24, 1))
    states = rng.choice([0, 255, 255, 17], (9, 64)) * rng.uniform(0.01, 9, (9, 1)) - 3
    states[0], weight[0], bias = 2, 0, rng.normal(size=24)
    layer = Int8Linear(torch.tensor(weight).float(), torch.tensor(bias).float())
    expected = states @ weight.T + bias
    gaps = np.abs(layer(torch.tensor(states).float()).numpy() - expected)
    assert (gaps.max(1) < 1e-5 * np.abs(expected).max(1)).all()


@pytest.mark.parametrize("architecture", ["llama", "gemma2", "gpt2", "bert", "deberta-v2"])
def test_an_int8_score_is_near_float32_and_does_not_depend_on_its_pass(architecture, tmp_path):
    folder = save(tmp_path, tiny_model(architecture, num_hidden_layers=4, initializer_range=0.1))
    exact, _, _ = scored(folder)
    coarse, details, work = scored(f"{folder},dtype=int8")
    alone, _, _ = scored(f"{folder},dtype=int8,token_budget=1", cache=False)
    assert (details["dtype"], work["cached"]) == ("int8", 0)
    assert (details["attention"] == "prefix tree") == ("bert" not in architecture)
    assert 1e-4 < np.abs(coarse - exact).max() < 0.1
    assert coarse == pytest.approx(alone, abs=1e-6)


def test_int8_serves_a_language_model(tmp_path):
    spec = f"dpo:{save(tmp_path, tiny_language_model())}"
    assert scored(f"{spec},dtype=int8")[0] == pytest.approx(scored(spec)[0], rel=0.02)


def test_int8_leaves_the_head_alone_and_the_model_free_to_go():
    model = tiny_model("bert")
    quantise(model.base_model)
    left = [name for name, each in model.named_modules() if isinstance(each, torch.nn.Linear)]
    assert left == ["bert.pooler.dense", "classifier"]
    body = weakref.ref(model.base_model)
    gc.disable()
    del model
    is_gone = body() is None
    gc.enable()
    assert is_gone


def test_int8_is_refused_where_it_cannot_work(tmp_path, monkeypatch):
    folder = save(tmp_path, tiny_model("mixtral", **GROUPED, num_local_experts=2))
    with pytest.raises(rewardaudit.UsageError, match="experts"):
        scored(f"{folder},dtype=int8")
    with pytest.raises(rewardaudit.UsageError, match="cannot be trained"):
        open_checkpoint(folder, RunOptions(dtype="int8"))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    with pytest.raises(rewardaudit.UsageError, match="device=cpu"):
        scored(f"{folder},dtype=int8")


def test_an_implicit_reward_near_zero_is_checked_against_the_size_of_its_terms(
    tmp_path, monkeypatch
):
    policy = save(tmp_path, tiny_language_model())
    plainly = Engine.plainly

    def outcome(error):
        errors = iter((error, 0))  # The policy's, then the reference's.

        def off(engine, sequences):
            by = 1 + next(errors)
            return [[raw[0] * by, *raw[1:]] for raw in plainly(engine, sequences)]

        monkeypatch.setattr(Engine, "plainly", off)
        run = rewardaudit.score(f"dpo:{policy},ref={policy},dtype=bfloat16", DATA[:2], cache=False)
        (check,) = (each for each in run.to_dict()["checks"] if each["key"] == "fast_path")
        assert check["values"]["largest_gap"] > 0.1
        return check["outcome"]

    assert (outcome(0.02), outcome(0.3)) == ("ok", "warn")
