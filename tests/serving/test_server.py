"""Every server here listens on loopback, on a port that it picks itself."""

import os
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing, contextmanager

import httpx2
import numpy as np
import pytest
import tiny
import uvicorn

import rewardaudit
from rewardaudit.serving import server
from rewardaudit.serving.app import create_app
from rewardaudit.serving.batcher import Batcher

TOKEN = "a-token-for-these-tests"
CHATML = "<|im_start|>user\n{}<|im_end|>\n<|im_start|>assistant\n"


def body(*responses, prompt="Why?"):
    return {"items": tiny.items((prompt, *responses))}


def number(prompt, response):
    return float(response)


def connect(url):
    return httpx2.Client(base_url=url, timeout=120, trust_env=False)


@contextmanager
def serving(model=number, token=None, max_body=2000, capacity=100):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        app = create_app(Batcher(model, capacity), token, max_body)
        running = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False))
        thread = threading.Thread(target=running.run, args=([listener],))
        thread.start()
        try:
            with connect(f"http://127.0.0.1:{listener.getsockname()[1]}") as client:
                yield client
        finally:
            running.should_exit = True
            thread.join()


@contextmanager
def serve_process(model):
    command = [sys.executable, "-m", "rewardaudit", "serve", model, "--port", "0"]
    environment = os.environ | {"REWARDAUDIT_TOKEN": TOKEN}
    with subprocess.Popen(
        command, env=environment, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as process:
        try:
            url = next(line for line in process.stdout if line.startswith("Serving")).split()[-1]
            with connect(url) as client:
                client.headers["Authorization"] = f"Bearer {TOKEN}"
                yield process, client
        finally:
            process.kill()


def test_32_clients_of_a_real_process_get_the_offline_scores(checkpoint, interruptible):
    rows = [(f"Question {n % 5}?", *(f"{n}: {'la ' * k}" for k in range(4))) for n in range(32)]
    rows[0] = (*rows[0][:-1], "too long " * 20)
    spec, together = f"{checkpoint},max_length=100", threading.Barrier(32)

    def one_client(row):
        prompt, *texts = row
        together.wait(60)
        reply = client.post("/score", json={"items": tiny.items(row)}).json()
        rendered = CHATML.format(prompt)
        queries = [{"query": [f"{rendered}{t}<|im_end|>"], "prompts": [rendered]} for t in texts]
        singly = [client.post("/get_reward", json=each).json()["rewards"][0] for each in queries]
        return reply["scores"][0], singly, reply["truncated"][0]

    with serve_process(spec) as (process, client), ThreadPoolExecutor(32) as clients:
        assert client.base_url.host == "127.0.0.1"
        replies = list(clients.map(one_client, rows))
        assert client.post("/score", headers={"Authorization": "Bearer no"}).status_code == 401
        process.send_signal(signal.SIGINT)
        assert (process.stdout.read().strip(), process.wait()) == ("", 130)
    scores, singly, truncated = (
        [x for each in part for x in each] for part in zip(*replies, strict=True)
    )
    offline = rewardaudit.score(spec, tiny.items(*rows)).scores["score"].tolist()
    assert len(offline) == 128
    assert scores == pytest.approx(offline, abs=1e-4)
    assert singly == pytest.approx(offline, abs=1e-4)
    assert np.flatnonzero(truncated).tolist() == [3]


STOPPING = """
import os, signal, time

def reward(prompt, response):
    print("Scoring", response, flush=True)
    if response == "stop":
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(0.5)
    return 7
"""


def test_a_request_under_way_is_answered_before_the_server_stops(tmp_path):
    (tmp_path / "slow.py").write_text(STOPPING)
    with serve_process(f"python:{tmp_path}/slow.py:reward") as (process, client):
        assert client.post("/score", json=body("stop")).json()["scores"] == [[7]]
        # The trial's lines came before "Serving", so the model ran before the server answered.
        assert (process.stdout.read(), process.wait()) == ("Scoring stop\n", 0)


def test_waiting_requests_are_merged_and_those_beyond_the_queue_get_429():
    calls, busy, free = [], threading.Event(), threading.Event()

    def reward(prompts, completions):
        calls.append(len(completions))
        busy.set()
        free.wait(60)
        return [float(each) for each in completions]

    with serving(reward, capacity=8) as client, ThreadPoolExecutor(10) as clients:
        clients.submit(client.post, "/score", json=body("0"))
        busy.wait(60)
        asked = {clients.submit(client.post, "/score", json=body(str(n))): n for n in range(9)}
        first_back = next(as_completed(asked))
        assert client.get("/health").json() == {"status": "ok"}
        free.set()
        del asked[first_back]
        assert [each.result().json()["scores"] for each in asked] == [[[n]] for n in asked.values()]
        assert client.post("/score", json=body(*"123456789")).status_code == 413
    assert first_back.result().status_code == 429
    assert first_back.result().headers["Retry-After"] == "1"
    assert calls == [1, 8]


@pytest.fixture(scope="module")
def client():
    with serving() as client:
        yield client


@pytest.mark.parametrize(
    ("path", "sent", "status", "words"),
    [
        ("/score", body("1", "inf"), 500, "Response 2: The score is inf"),
        ("/score", body("one"), 500, "ValueError"),
        ("/score", body("1", prompt=None), 422, 'needs a "prompt"'),
        ("/score", {"items": [{"prompt": "Hi", "candidates": [{}]}]}, 422, 'needs a "text"'),
        ("/score", {"prompt": "Hi"}, 422, "items"),
        ("/score", body("1" * 2000), 413, "--max-body"),
        ("/get_reward", {"query": ["Hi one"], "prompts": ["Hi"]}, 500, "ValueError"),
        ("/get_reward", {"query": ["<|a|>1"], "prompts": ["<|a|>"]}, 422, "chat format"),
        ("/get_reward", {"query": ["Hi 1"], "prompts": []}, 422, "equally many"),
    ],
)
def test_a_failure_is_an_error_with_no_score(client, path, sent, status, words):
    reply = client.post(path, json=sent)
    assert (reply.status_code, list(reply.json())) == (status, ["detail"])
    assert words in reply.json()["detail"]


def test_bodies_that_are_chunked_or_not_json(client):
    def post(content):
        return client.post("/score", content=content, headers={"Content-Type": "application/json"})

    start, end = b'{"items": [{"prompt": "Hi", "candidates": [{"text": "', b'"}]}]}'
    assert post(iter([start, b"2", end])).json()["scores"] == [[2]]
    assert post(iter([start, *[b"0" * 500] * 5, end])).status_code == 413
    assert post(start).status_code == 422
    assert "detail" in post(start + rb"\ud800" + end).json()


def test_the_routes_are_described_but_no_page_is_served(client):
    assert client.get("/openapi.json").json()["paths"].keys() == {
        "/score",
        "/get_reward",
        "/health",
        "/model",
    }
    assert {client.get(page).status_code for page in ("/docs", "/redoc")} == {404}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "https://page.example"}, 403),
        ({"Host": "page.example:5000"}, 403),
        ({"Host": "localhost.page.example"}, 403),
        ({"Host": "localhost:5000"}, 200),
        ({"Host": "[::1]:5000"}, 200),
    ],
)
def test_web_pages_cannot_use_a_server_that_has_no_token(client, headers, status):
    assert client.post("/score", json=body("1"), headers=headers).status_code == status


def test_a_token_is_needed_for_all_but_health_and_is_never_logged(caplog):
    def status(authorization):
        headers = {"Authorization": authorization, "Host": "rewards.example"}
        return client.post("/score", json=body("1"), headers=headers).status_code

    with serving(token=TOKEN) as client:
        assert status(f"Bearer {TOKEN}") == 200
        wrong = ["", "Bearer", f"Bearer {TOKEN}x", TOKEN, "Basic !", b"Bearer \xff", b"Basic \xff"]
        assert set(map(status, wrong)) == {401}
        assert client.get("/openapi.json").status_code == 401
        assert client.get("/health").status_code == 200
        url = client.base_url.copy_with(username="any", password=TOKEN, path="/get_reward")
        reply = client.post(url, json={"query": ["Hi 3"], "prompts": ["Hi"], "labels": [""]})
        assert reply.json()["rewards"] == reply.json()["scores"] == [3]
        failed = client.post("/score", json=body(TOKEN), auth=("", TOKEN))
    assert "ValueError" in failed.text
    assert "ValueError" in caplog.text
    assert TOKEN not in failed.text + caplog.text


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.1", "rewards.example", "127.0.0.1.x"])
def test_another_address_is_refused_without_a_token_before_any_socket(host, run, monkeypatch):
    def no_socket(host, port):
        raise rewardaudit.UsageError("It would listen now.")

    monkeypatch.setattr(server, "_listen", no_socket)
    monkeypatch.setenv("REWARDAUDIT_TOKEN", " ")
    status, _, error = run(f"serve length --host {host}")
    assert (status, "needs a token" in error) == (2, True)
    monkeypatch.setenv("REWARDAUDIT_TOKEN", TOKEN)
    assert "would listen" in run(f"serve length --host {host}")[2]


def test_a_port_in_use_and_a_model_that_cannot_load_stop_the_command(run, tmp_path):
    with closing(socket.create_server(("127.0.0.1", 0))) as taken:
        status, _, error = run(f"serve length --port {taken.getsockname()[1]}")
    assert (status, "--port" in error) == (2, True)
    status, _, error = run(f"serve {tmp_path} --port 0")
    assert (status, "config.json" in error, "Serving" in error) == (2, True, False)
