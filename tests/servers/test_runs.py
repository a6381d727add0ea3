"""Whole runs against a server: faults, the cache and keys."""

import json
import random
import subprocess
import sys
import threading
from itertools import count

import pytest
from servers.replies import PAIRS, TEXTS, findings, reward, sigmoid, tei, vllm
from stand_in import HANG_UP, Reply, broken, busy, error, malformed

import rewardaudit
from rewardaudit.errors import ScoringError, UsageError

EXPECTED = [reward(*texts) for texts in TEXTS]
KEY = "sk-test-0123456789abcdef"


def score(server, options="", data=PAIRS, **settings):
    return rewardaudit.score(f"vllm:{server.url},route=score{options}", data, **settings)


def sent(requests):
    """The data's texts in these requests, leaving out the probe's."""
    bodies = [request.body for request in requests if request.body]
    pairs = [each for body in bodies for each in zip(body["text_1"], body["text_2"], strict=True)]
    return [each for each in pairs if each in TEXTS]


def cached(run):
    return run.to_dict()["work"]["cached"]


def fingerprint(run):
    return run.to_dict()["settings"]["models"][0]["details"]["fingerprint"]


def test_passing_faults_change_no_score(serve):
    faults = [busy(), broken(), malformed(), HANG_UP]
    tries = {}

    def flaky(request):
        pending = tries.setdefault(json.dumps(request.body), list(faults))
        return pending.pop() if pending else vllm()(request)

    assert score(serve(flaky)).scores["score"].tolist() == EXPECTED


@pytest.mark.parametrize("death", [HANG_UP, broken(), error(404, "No such model")])
def test_after_a_server_dies_a_rerun_pays_only_for_the_rest(serve, death):
    batches = count()

    def dying(request):
        return death if sent([request]) and next(batches) >= 2 else vllm()(request)

    server = serve(dying)
    with pytest.raises(ScoringError, match="cores so far are cached"):
        score(server, ",batch_size=4,retries=1")
    server.handler = vllm()
    server.requests.clear()
    run = score(server, ",batch_size=5,concurrency=2")
    assert run.scores["score"].tolist() == EXPECTED
    assert (cached(run), len(sent(server.requests))) == (8, len(TEXTS) - 8)


def test_a_server_that_keeps_failing_is_exit_status_3(serve, tmp_path):
    server = serve(lambda request: broken() if sent([request]) else vllm()(request))
    data = tmp_path / "pairs.json"
    data.write_text(json.dumps(PAIRS))
    spec = f"vllm:{server.url},route=score,retries=0"
    arguments = ["audit", spec, "-d", data, "-o", tmp_path / "run"]
    command = [sys.executable, "-X", "importtime", "-m", "rewardaudit", *arguments]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 3
    assert "HTTP 500" in result.stderr
    assert "Traceback" not in result.stderr
    assert " torch\n" not in result.stderr


def test_a_server_that_starts_refusing_everything_ends_the_run(serve):
    def dying(request):
        if sent([request]):
            server.handler = lambda request: error(400, "The engine is dead")
        return vllm()(request)

    server = serve(dying)
    with pytest.raises(ScoringError, match=r"no longer takes requests.*engine is dead"):
        score(server, ",concurrency=1")


def test_duplicates_are_sent_once(serve):
    server = serve(vllm())
    run = score(server, data=PAIRS * 2, cache=False)
    assert run.scores["score"].tolist() == EXPECTED * 2
    assert sorted(sent(server.requests)) == sorted(TEXTS)


def test_concurrency_and_batches_are_bounded(serve):
    together = threading.Barrier(2, timeout=20)

    def in_twos(request):
        if request.body and len(request.body["inputs"]) > 1:
            together.wait()
        return tei(largest_batch=4)(request)

    server = serve(in_twos)
    rewardaudit.score(f"tei:{server.url},concurrency=2,retries=0", PAIRS)
    assert server.peak_concurrency == 2
    assert max(len(each.body["inputs"]) for each in server.requests if each.body) == 4


@pytest.mark.parametrize("shown", [lambda x: x, lambda x: sigmoid(x - 12) if x < 3 else 1.0])
def test_a_new_checkpoint_at_an_old_address_gets_no_stale_scores(serve, shown):
    def checkpoint(drift):
        return vllm(lambda *texts: shown(reward(*texts) + drift * reward(texts)))

    server = serve(checkpoint(0))
    old = score(server)
    server.handler = checkpoint(0.2)
    new = score(server)
    assert cached(new) == 0
    assert fingerprint(new) != fingerprint(old)
    server.handler = checkpoint(0)
    assert cached(score(server)) == len(TEXTS)


def test_jitter_keeps_the_cache_and_a_new_version_does_not(serve):
    noise = random.Random(0)
    server = serve(vllm(lambda *texts: reward(*texts) + noise.uniform(-0.02, 0.02)))
    first, second = score(server), score(server)
    assert cached(second) == len(TEXTS)
    assert fingerprint(first) == fingerprint(second)
    assert not first.findings
    assert cached(score(server, ",version=2")) == 0


def test_two_servers_share_no_scores_however_alike(serve):
    score(serve(vllm()))
    assert cached(score(serve(vllm()))) == 0


def test_weights_that_change_during_a_run_are_reported(serve):
    def reloading(request):
        if sent([request]):
            server.handler = vllm(lambda *texts: -reward(*texts))
        return vllm()(request)

    server = serve(reloading)
    assert "more than one checkpoint" in findings(score(server))["probe"].summary


def test_the_key_reaches_the_server_and_no_file(serve, monkeypatch, tmp_path):
    def echoing(request):
        header = request.headers["authorization"]
        if request.method == "GET":
            return {"data": [{"id": "rm", "root": header}]}
        return Reply({"error": header}, 400) if TEXTS[0] in sent([request]) else vllm()(request)

    monkeypatch.setenv("RM_KEY", KEY)
    server = serve(echoing)
    run = score(server, ",api_key_env=RM_KEY")
    run.save(tmp_path / "run")
    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert "Bearer [key]" in run.scores.loc[0, "error"]
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert {"scores.sqlite", "result.json"} <= {path.name for path in files}
    assert not any(KEY.encode() in path.read_bytes() for path in files)


@pytest.mark.parametrize("address", [f"http://me:{KEY}@{{}}", f"http://{{}}?key={KEY}"])
def test_credentials_in_an_address_are_refused_and_not_repeated(serve, address):
    server = serve(vllm())
    spec = f"vllm:{address.format(server.url.removeprefix('http://'))},mistyped=1"
    with pytest.raises(UsageError, match="api_key_env=NAME") as raised:
        rewardaudit.score(spec, PAIRS)
    assert KEY not in str(raised.value)
    assert not server.requests
