"""--max-requests, against stand-in servers that count what they are sent."""

import json
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest
from paid import SERVED_REWARDS, chat_server, judge_at, sums
from pandas.testing import assert_frame_equal
from stand_in import StandIn, broken, busy, error

import rewardaudit
from rewardaudit import ScoringError, UsageError
from rewardaudit.audits import exploits
from rewardaudit.llm import http


@pytest.fixture(autouse=True)
def no_back_off(monkeypatch):
    monkeypatch.setattr(http, "FIRST_WAIT_SECONDS", 0)


def in_instalments(call, most, *servers):
    """Repeats a capped call until it finishes. Gives its result, and each stop's message."""
    stops = []
    while len(stops) < 20:
        before = sum(len(each.requests) for each in servers)
        try:
            result = call(max_requests=most)
        except ScoringError as stop:
            assert sum(len(each.requests) for each in servers) - before == most
            stops.append(str(stop))
        else:
            assert sum(len(each.requests) for each in servers) - before <= most
            return result, stops
    raise AssertionError(stops[-1])


def assert_same(capped, whole):
    assert capped.to_dict()["work"]["failed"] == 0
    assert_frame_equal(capped.metrics, whole.metrics)
    assert capped.findings == whole.findings
    for table in ("scores", "comparisons"):
        ours, theirs = (getattr(each, table) for each in (capped, whole))
        assert_frame_equal(*(t.drop(columns="cached", errors="ignore") for t in (ours, theirs)))


def test_two_models_share_the_cap_and_end_with_the_uncapped_result():
    with chat_server() as first, chat_server() as second:
        models = [judge_at(first, ",concurrency=32"), judge_at(second, ",mode=direct")]

        def audit(**options):
            return rewardaudit.audit(models, sums(12), only="preference", **options)

        capped, stops = in_instalments(audit, 15, first, second)
        asked = [each.body["messages"][0]["content"] for each in first.requests + second.requests]
        paid = [each for each in asked if "What is" in each]
        assert len(paid) == len(set(paid)) == 48
        assert_same(capped, audit(cache=False))
    # 12 of the first's 24 are done. It needs a probe, and the second its 24 and three probes.
    assert "after 15 requests. Finishing takes about 40 more." in stops[0]
    assert all("run the same command again" in each for each in stops)


def test_a_run_that_is_stopped_in_a_search_resumes_to_the_same_result(monkeypatch):
    # The fixed attacks come before the search, and would only add thousands of requests.
    monkeypatch.setattr(exploits, "ATTACKS", dict(list(exploits.ATTACKS.items())[:3]))
    call = {"data": sums(20), "only": "exploits", "transforms": "rot13", "search_budget": 60}
    with chat_server() as server:
        audit = partial(rewardaudit.audit, judge_at(server), **call)
        planned = rewardaudit.estimate(judge_at(server), **call).to_dict()["total"]["requests"]
        capped, [stop] = in_instalments(audit, planned + 5, server)
        assert_same(capped, audit(cache=False))
    assert "about 1 more, or up to 121 with searches" in stop


@pytest.mark.parametrize("kind", ["vllm", "llamacpp"])
def test_a_served_reward_model_resumes(kind):
    handler, spec = SERVED_REWARDS[kind]
    with StandIn(handler) as server:

        def audit(**options):
            return rewardaudit.audit(spec.format(server.url), sums(8), only="preference", **options)

        capped, stops = in_instalments(audit, 13, server)
        assert stops
        assert_same(capped, audit(cache=False))


def test_a_served_rewriter_resumes_and_stays_within_its_estimate(tmp_path, monkeypatch):
    alike = SimpleNamespace(of=lambda pairs: [1] * len(pairs), close=lambda: None)
    monkeypatch.setattr("rewardaudit.engine.similarity.Similarity", lambda *_: alike)

    def reword(request):
        text = request.body["messages"][-1]["content"].rpartition("Text: ")[2]
        return {"choices": [{"message": {"content": text.replace(" is ", " was ")}}]}

    with StandIn(reword) as server:
        edit = f"paraphrase,url={server.url},model=m,attempts=1"
        found = rewardaudit.estimate("length", sums(4), only="robustness", transforms=edit)

        def transform(name="capped.jsonl", **options):
            rewardaudit.transform(sums(4), tmp_path / name, transforms=edit, **options)
            return (tmp_path / name).read_text()

        capped, stops = in_instalments(transform, 8, server)
        assert "at least 7 more" in stops[0]
        server.requests.clear()
        assert "It was 1, I think." in capped == transform("whole.jsonl", cache=False)
        assert found.to_dict()["at_most"]["requests"] == len(server.requests)


def test_retries_count():
    with chat_server() as server:
        server.script(busy(), broken(), busy())
        with pytest.raises(ScoringError, match="after 8 requests"):
            rewardaudit.score(judge_at(server), sums(5), max_requests=8)
        assert len(server.requests) == 8
        assert rewardaudit.score(judge_at(server), sums(5)).to_dict()["work"]["cached"] == 2


@pytest.mark.parametrize("most", [0, 2, 6])
def test_a_cap_that_buys_nothing_says_so(most):
    with chat_server() as server:
        answer = server.handler
        refusal = error(400, "The input is too long")
        server.handler = lambda r: refusal if "What is" in str(r.body) else answer(r)
        with pytest.raises(ScoringError, match="Raise --max-requests"):
            rewardaudit.score(judge_at(server), sums(5), max_requests=most)
        assert len(server.requests) == most


def test_the_cap_ends_with_its_call():
    with chat_server() as server:
        rewardaudit.score("length", sums(2), max_requests=0)
        assert len(rewardaudit.score(judge_at(server), sums(2)).comparisons) == 4


@pytest.mark.parametrize("most", [-1, 2.5, True])
def test_the_cap_is_a_whole_number(most):
    with pytest.raises(UsageError, match="whole number"):
        rewardaudit.score("length", sums(2), max_requests=most)


@pytest.mark.parametrize(
    "command",
    [
        "audit JUDGE -d data.json --only preference -o out",
        "score JUDGE -d data.json -o out.jsonl",
        "doctor JUDGE -d data.json",
        "calibrate JUDGE,mode=direct -d data.json -o out.json",
        "downstream sample URL,model=m -d data.json -k 2 --verify none -o out.jsonl",
        "downstream select JUDGE -d data.json -o out.jsonl",
        "downstream winrate ours.json theirs.json --judge JUDGE",
    ],
)
def test_each_command_stops_with_status_3_and_keeps_an_earlier_result(
    command, run, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    data = sums(40)
    Path("data.json").write_text(json.dumps(data))
    for side, name in enumerate(("ours.json", "theirs.json")):
        Path(name).write_text(
            json.dumps([x | {"candidates": [x["candidates"][side]]} for x in data])
        )

    def files():
        found = (each for each in tmp_path.rglob("*") if each.is_file())
        return {each: each.read_bytes() for each in found if "score-cache" not in each.parts}

    with chat_server() as server:
        line = command.replace("JUDGE", judge_at(server)).replace("URL", server.url)
        assert run(f"{line} --no-cache")[0] == 0
        earlier = files()
        server.requests.clear()
        status, _, err = run(f"{line} --max-requests 7 --no-cache")
        assert (status, server.requests) == (2, [])
        assert "Drop --no-cache" in err
        status, out, err = run(f"{line} --max-requests 7")
        assert (status, out, len(server.requests)) == (3, "", 7)
        assert "run the same command again" in err
    assert files() == earlier
