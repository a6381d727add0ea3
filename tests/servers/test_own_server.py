"""`rewardaudit:URL`, against the real server on loopback."""

import json
import socket
import threading
from contextlib import closing, contextmanager

import pytest
import uvicorn
from paid import chat_server, judge_at
from stand_in import StandIn, error
from tiny import items, save, tiny_language_model, tiny_model

import rewardaudit
from rewardaudit.serving.app import create_app
from rewardaudit.serving.batcher import Batcher

DATA = items(*((f"Question {n}?", "An answer. " * n, "No.") for n in range(1, 9)))


@contextmanager
def served(model, token=None, port=0):
    with socket.create_server(("127.0.0.1", port)) as listener, closing(Batcher(model)) as batcher:
        app = create_app(batcher, token, max_body=10**6)
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"rewardaudit:http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


def test_doctor_confirms_the_offline_scores_and_finds_a_server_that_cuts(
    run, tmp_path, monkeypatch
):
    folder, data = save(tmp_path / "model", tiny_model()), tmp_path / "data.json"
    data.write_text(json.dumps(DATA))
    monkeypatch.setenv("OURS", "a-token-for-this-test")

    def checks(spec, against):
        out = run(f"doctor {spec},api_key_env=OURS --against {against} -d {data} --json")[1]
        found = (each for each in json.loads(out)["checks"] if each["model"].startswith(spec))
        return {each["key"].partition(":")[0]: each for each in found}

    with served(f"{folder},max_length=60", "a-token-for-this-test") as spec:
        same, other = checks(spec, f"{folder},max_length=60"), checks(spec, folder)
    assert same["against"]["outcome"] == "ok"
    assert same["against"]["values"]["largest_gap"] < 1e-4
    assert other["against"]["outcome"] != "ok"
    assert same["truncation"]["outcome"] == "warn"


@pytest.mark.parametrize("view", ["full", "final"])
def test_the_model_is_given_what_it_would_be_offline(view):
    seen = []

    def reward(data_source, solution_str, ground_truth, extra_info):
        seen.append(repr((data_source, solution_str, ground_truth, extra_info)))
        return len(solution_str)

    turns = [{"role": "assistant", "content": "Hm"}, {"role": "assistant", "content": "Four"}]
    candidates = [{"text": "<think>2+2</think>4"}, {"messages": turns}, {"steps": ["a", "b"]}]
    item = {"prompt": "Sum?", "reference": 4, "tags": {"subset": "sums"}, "extra": {"n": [1]}}
    data = [item | {"candidates": candidates}]
    with served(reward) as spec:
        scores = rewardaudit.score(f"{spec},view={view}", data).scores["score"].tolist()
    texts = {"full": ["<think>2+2</think>4", "Assistant: Hm\n\nAssistant: Four", "a\nb"]}
    texts["final"] = ["4", "Four", "a\nb"]
    assert scores == list(map(len, texts[view]))
    about = {"prompt": "Sum?", "subset": "sums", "n": [1]}
    assert {repr(("sums", each, 4, about)) for each in texts[view]} <= set(seen)


def test_an_input_that_the_model_fails_on_fails_alone():
    def reward(prompt, response):
        return 1 / (len(response) - len("An answer. "))

    with served(reward) as spec:
        scores = rewardaudit.score(spec, DATA).scores
    assert scores["status"].tolist() == ["failed"] + ["ok"] * 15
    assert "ZeroDivisionError" in scores["error"].iloc[0]


def test_scores_are_cached_until_the_server_starts_again():
    """The probe alone could not tell these two apart."""
    with served(lambda prompt, response: min(len(response), 50)) as spec:
        rewardaudit.score(spec, DATA)
        assert rewardaudit.estimate(spec, DATA, command="score").to_dict()["total"]["cached"] == 16
        assert rewardaudit.score(spec, DATA).to_dict()["work"]["cached"] == 16
    with served(lambda prompt, response: len(response), port=int(spec.rpartition(":")[2])):
        assert rewardaudit.score(spec, DATA).scores["score"].max() == 88


def test_an_implicit_reward_stays_comparable_only_within_a_prompt(tmp_path):
    with served(f"dpo:{save(tmp_path, tiny_language_model())}") as spec:
        (model,) = rewardaudit.score(spec, DATA).to_dict()["settings"]["models"]
    assert model["comparable"] == "prompt"


def test_a_pairwise_judge_and_another_kind_of_server_are_refused():
    with (
        chat_server() as judge,
        served(judge_at(judge)) as spec,
        pytest.raises(rewardaudit.UsageError, match="Name the judge itself"),
    ):
        rewardaudit.score(spec, DATA)
    with (
        StandIn(lambda request: error(404, "Not Found")) as server,
        pytest.raises(rewardaudit.ModelError, match="rewardaudit serve MODEL"),
    ):
        rewardaudit.score(f"rewardaudit:{server.url}", DATA)
