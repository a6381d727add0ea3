"""A real cluster of two nodes on this machine. It is one test, so that it is started only once."""

import json
import os
import secrets
import signal
import tempfile

import numpy as np
import pytest
from tiny import items, save, tiny_language_model, tiny_model

import rewardaudit
from rewardaudit.engine.spread import pool, replicas
from rewardaudit.engine.spread.cluster import on_this_machine

ray = pytest.importorskip("ray")
cluster_utils = pytest.importorskip("ray.cluster_utils")

DATA = items(*[(f"{n} is the question's number.", f"It is {n}.", "No idea.") for n in range(40)])


@pytest.fixture
def cluster(monkeypatch):
    # A short path, since Ray keeps sockets in it.
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as folder:
        monkeypatch.setenv("RAY_TMPDIR", folder)
        monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())  # Or Ray saves one at home.
        nodes = cluster_utils.Cluster()
        try:
            with on_this_machine():
                for _ in range(2):
                    nodes.add_node(num_cpus=1, include_dashboard=False)
            yield nodes
        finally:
            nodes.shutdown()


def test_two_nodes_and_a_killed_worker_give_one_process_s_results(
    cluster, tmp_path, monkeypatch, run
):
    assert {node.node_ip_address for node in cluster.list_all_nodes()} == {"127.0.0.1"}
    assert "dashboard" not in cluster.head_node.all_processes, "It would probe cloud metadata."
    monkeypatch.chdir(tmp_path)  # The nodes are elsewhere, and the paths are relative.
    save("classifier", tiny_model())
    save("policy", tiny_language_model())
    save("reference", tiny_language_model(seed=1))
    (tmp_path / "data.jsonl").write_text("\n".join(map(json.dumps, DATA)))
    models = ["classifier,token_budget=64", "dpo:policy,ref=reference,token_budget=64"]

    give, batches, nodes = pool._Seat.give, [], set()

    def give_and_kill_once(seat, task, call):
        if getattr(call, "func", None) is replicas.run:
            batches.append((call.args[0], *(key for key, _ in task.inputs)))
            nodes.add(seat.worker.submit(os.getppid).result())
            if len(batches) == 5:
                os.kill(seat.worker.submit(os.getpid).result(), signal.SIGKILL)
        give(seat, task, call)
        if not batches:  # One node could otherwise do it all while the other is still loading.
            seat.future.result()

    monkeypatch.setattr(pool._Seat, "give", give_and_kill_once)
    status, _, errors = run(
        f"audit {' '.join(models)} --ray {cluster.address} -d data.jsonl --only preference -o out"
    )
    assert status == 0, errors
    assert not ray.is_initialized()
    assert nodes == {
        each.all_processes["raylet"][0].process.pid for each in cluster.list_all_nodes()
    }
    assert [each for each in batches if batches.count(each) > 1] == [batches[4]] * 2

    spread = rewardaudit.report("out")
    alone = rewardaudit.audit(models, "data.jsonl", only="preference", cache=False)
    np.testing.assert_allclose(spread.scores.score, alone.scores.score, atol=1e-4, equal_nan=False)
    np.testing.assert_allclose(spread.metrics.value, alone.metrics.value, atol=1e-4)
    for model in spread.to_dict()["settings"]["models"]:
        assert model["details"]["workers"] == 2
        assert (model["work"]["sequences"], model["work"]["failed"]) == (80, 0)
    cached = rewardaudit.score(models, "data.jsonl").to_dict()["settings"]["models"]
    assert [each["work"]["cached"] for each in cached] == [80, 80]
