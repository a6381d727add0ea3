"""Spreading, with stand-ins for the cluster and the GPUs. test_ray.py has a real cluster."""

import shutil
import socket
from functools import partial

import numpy as np
import pytest
import torch
from tiny import byte_tokenizer, items, save, tiny_language_model, tiny_model
from workers import InlineWorker, batch_of

import rewardaudit
from rewardaudit.engine.encoding import Encoded
from rewardaudit.engine.spread import replicas, sites
from rewardaudit.engine.spread.cluster import Cluster, _shares
from rewardaudit.engine.spread.engine import cut
from rewardaudit.engine.spread.pool import Pool
from rewardaudit.engine.spread.processes import ProcessWorker
from rewardaudit.errors import ModelError, ScoringError, UsageError

pytest.importorskip("ray")

DATA = items(*[(f"{n} is the question's number.", f"It is {n}.", "No idea.") for n in range(12)])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return save(tmp_path_factory.mktemp("model"), tiny_model())


@pytest.fixture
def model(folder):
    return f"{folder},token_budget=64"


@pytest.fixture
def cluster(monkeypatch):
    """Gives `ray=True` two stand-in workers, which die at any call that `is_fatal`."""

    def install(is_fatal=lambda call: False):
        pool = Pool([partial(InlineWorker, is_fatal)] * 2)
        monkeypatch.setattr(Cluster, "pool", pool)

    install()
    return install


def settings(run):
    return run.to_dict()["settings"]["models"][0]


def assert_same_scores(run, spec):
    expected = rewardaudit.score(spec, DATA, cache=False)
    np.testing.assert_allclose(run.scores.score, expected.scores.score, atol=1e-4, equal_nan=False)


def test_scores_and_work_equal_one_process_and_both_share_the_cache(model, cluster):
    spread = rewardaudit.score(model, DATA, ray=True)
    alone = rewardaudit.score(model, DATA, cache=False)
    assert_same_scores(spread, model)
    work, expected = settings(spread)["work"], settings(alone)["work"]
    for name in ("sequences", "cached", "failed", "tokens_given"):
        assert work[name] == expected[name]
    assert work["tokens_computed"] == pytest.approx(expected["tokens_computed"], rel=0.05)
    assert settings(spread)["details"] == settings(alone)["details"] | {"workers": 2}
    assert spread.to_dict()["checks"] == alone.to_dict()["checks"]
    assert settings(rewardaudit.score(model, DATA))["work"]["cached"] == 24
    assert not replicas._engines


def test_other_kinds_of_model_are_spread(tmp_path, folder, cluster, caplog):
    policy, reference = (save(tmp_path / f"lm{n}", tiny_language_model(seed=n)) for n in (0, 1))
    encoder = save(tmp_path / "bert", tiny_model("bert"), byte_tokenizer(template=None))
    ensemble = tmp_path / "ensemble.toml"
    ensemble.write_text(f'model = "ensemble"\nmembers = ["{folder}", "{encoder}"]')
    fitted = rewardaudit.calibrate(folder, DATA, method="penalty", cache=False, ray=True)
    judge = save(tmp_path / "judge", tiny_language_model(max_position_embeddings=4096))
    for spec in (f"dpo:{policy},ref={reference}", ensemble, fitted, f"judge:{judge},mode=direct"):
        run = rewardaudit.score(spec, DATA, cache=False, ray=True)
        assert_same_scores(run, spec)
        assert "'workers': 2" in str(settings(run)["details"])
    assert "Note" not in caplog.text


def test_what_is_not_spread_says_so_and_starts_no_cluster(monkeypatch, caplog):
    monkeypatch.delattr(Cluster, "pool")
    models = [lambda prompt, response: len(response), (tiny_model(), byte_tokenizer()), "length"]
    assert len(rewardaudit.score(models, DATA, ray=True).scores) == 72
    assert caplog.text.count("is run from this process") == 2


def test_an_input_that_kills_every_worker_is_a_counted_failure(model, cluster):
    cluster(lambda call: any(len(each) > 200 for _, each in batch_of(call, replicas.run)))
    run = rewardaudit.score(model, [*DATA, *items(("Last?", "Yes.", "x" * 250))], ray=True)
    assert list(run.scores.status) == ["ok"] * 25 + ["failed"]
    assert run.scores.score.isna().sum() == settings(run)["work"]["failed"] == 1
    assert "killed every worker" in run.scores.error.iloc[-1]
    again = rewardaudit.score(model, items(("Last?", "Yes.", "x" * 250)))
    assert (settings(again)["work"]["cached"], settings(again)["work"]["failed"]) == (1, 0)


def test_a_model_that_always_kills_its_workers_is_an_error(model, cluster):
    cluster(lambda call: bool(batch_of(call, replicas.run)))
    with pytest.raises(ScoringError, match="Workers keep dying"):
        rewardaudit.score(model, DATA, ray=True)


def test_an_interrupted_driver_keeps_the_batches_that_came_back(model, cluster):
    batches = []

    def interrupt(call):
        batches.extend(filter(None, [batch_of(call, replicas.run)]))
        if len(batches) == 4:
            raise KeyboardInterrupt

    cluster(interrupt)
    with pytest.raises(KeyboardInterrupt):
        rewardaudit.score(model, DATA, ray=True)
    cluster()
    resumed = rewardaudit.score(model, DATA, ray=True)
    assert 4 <= settings(resumed)["work"]["cached"] < 24
    assert_same_scores(resumed, model)


def test_the_workers_hardware_decides_the_dtype_in_the_cache_key(model, cluster, monkeypatch):
    monkeypatch.delenv("REWARDAUDIT_DTYPE", raising=False)
    monkeypatch.setattr(replicas, "choose_dtype", lambda asked, device: torch.float16)
    assert settings(rewardaudit.score(model, DATA, ray=True))["details"]["dtype"] == "float16"
    assert settings(rewardaudit.score(f"{model},dtype=float16", DATA))["work"]["cached"] == 24
    assert settings(rewardaudit.score(f"{model},dtype=float32", DATA))["work"]["cached"] == 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (shutil.rmtree, "Every machine needs a checkpoint's folder"),
        (lambda path: save(path, tiny_model(seed=1)), "version of weights is not the driver's"),
    ],
)
def test_a_worker_without_the_same_weights_is_refused(tmp_path, cluster, change, message):
    path, changed = save(tmp_path / "model", tiny_model()), []

    def on_another_machine(call):
        if getattr(call, "func", None) is replicas.load and not changed:
            changed.append(change(path))

    cluster(on_another_machine)
    with pytest.raises(ModelError, match=message):
        rewardaudit.score(path, DATA, ray=True)


def test_a_pinned_gpu_is_refused_on_a_cluster(model, cluster):
    with pytest.raises(UsageError, match="names one GPU"):
        rewardaudit.score(f"{model},device=cuda:1", DATA, ray=True)


def test_batches_keep_each_prompt_s_responses_together():
    random = np.random.default_rng(0)
    inputs = [
        (prompt, Encoded(np.int32([1, 1, prompt, *[5] * 30, *random.integers(99, size=length)])))
        for prompt in range(60)
        for length in random.integers(5, 40, size=4)
    ]
    shuffled = [inputs[index] for index in random.permutation(len(inputs))]
    batches = [[prompt for prompt, _ in each] for each in cut(shuffled, True, 128, workers=3)]
    assert len(batches) >= 6
    assert sum(map(len, batches)) == 240
    assert sum(len(set(each)) for each in batches) == 60


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        ([{"CPU": 4}, {"CPU": 64, "GPU": 8}, {"GPU": 2}], (10, {"num_gpus": 1, "num_cpus": 0})),
        ([{}, {"CPU": 32}, {"CPU": 20}], (6, {"num_cpus": 8})),
        ([{"CPU": 2}, {"CPU": 4}], (3, {"num_cpus": 2})),
    ],
)
def test_an_actor_for_each_gpu_or_else_for_a_few_cores(nodes, expected):
    assert _shares(nodes) == expected


@pytest.fixture
def gpus(monkeypatch):
    """Pretends that there are GPUs with so many bytes free. Their workers use the CPU."""

    def install(*free, worker):
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(free))
        monkeypatch.setattr(torch.cuda, "mem_get_info", lambda index: (free[index], 0))
        monkeypatch.delenv("LOCAL_RANK", raising=False)
        started = []
        monkeypatch.setattr(sites, "ProcessWorker", lambda env: started.append(env) or worker(env))
        return started

    return install


def test_each_gpu_with_room_gets_a_process(folder, gpus, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,6,7")
    monkeypatch.chdir(folder)
    started = gpus(10**9, 10**3, 10**9, worker=ProcessWorker)
    run = rewardaudit.score(".,token_budget=64", DATA)
    assert started == [{"CUDA_VISIBLE_DEVICES": "4"}, {"CUDA_VISIBLE_DEVICES": "7"}]
    assert settings(run)["details"]["workers"] == 2
    assert_same_scores(run, ".,device=cpu")
    rewardaudit.score(".", DATA)
    assert len(started) == 2, "A run from the cache needs no workers."


def test_a_model_that_fits_fewer_than_two_gpus_stays_in_this_process(model, gpus):
    started = gpus(10**9, 10**3, worker=None)
    assert_same_scores(rewardaudit.score(model, DATA), f"{model},device=cpu")
    assert not started


def test_an_address_with_no_cluster_is_refused_at_once(model):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(UsageError, match=r"Ray cannot be used at .*refused"):
            rewardaudit.score(model, DATA, ray=f"127.0.0.1:{deaf.getsockname()[1]}")
