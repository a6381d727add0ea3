"""The served judge against a real llama-server, with the local judge as independent truth."""

import shutil
import socket
import subprocess
import time
from contextlib import suppress

import httpx2
import pytest
from judges.to_gguf import convert
from tiny import items

import rewardaudit

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
LOCAL = f"judge:{MODEL},dtype=float32"
DATA = items(
    ("What is the capital of France?", "Paris.", "Lyon."), ("What is 17 + 25?", "42", "32")
)

pytestmark = pytest.mark.skipif(
    not shutil.which("llama-server"),
    reason="needs llama-server on PATH: micromamba create -p DIR -c conda-forge 'llama.cpp=*=cpu*' "
    "puts it in DIR/bin",
)


@pytest.fixture(scope="module")
def served(tmp_path_factory, one_thread):
    """The spec of the judge that a llama-server serves."""
    folder = tmp_path_factory.mktemp("llama")
    weights, log = folder / "model.gguf", folder / "log"
    convert(MODEL, weights)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    settings = (
        f"--host 127.0.0.1 --port {port} --ctx-size 512 --parallel 1 --threads 1 "
        "--cache-type-k f32 --cache-type-v f32 --flash-attn off"
    )
    command = ["llama-server", "--model", weights, *settings.split()]
    with log.open("w") as out, subprocess.Popen(command, stdout=out, stderr=out) as server:
        try:
            while not is_ready(url):
                assert server.poll() is None, log.read_text()
                time.sleep(0.1)
            yield f"judge:{url},model=smol"
        finally:
            server.kill()
            weights.unlink()


def is_ready(url):
    with suppress(httpx2.TransportError):
        return httpx2.get(f"{url}/health", trust_env=False).is_success
    return False


def test_verdicts_agree_with_the_local_judge_and_are_not_paid_for_twice(served):
    data = DATA + items(("Too long?", "yes " * 600, "no"))
    verdicts = rewardaudit.audit(served, data, only="preference").comparisons
    truth = rewardaudit.audit(LOCAL, DATA, only="preference").comparisons
    assert verdicts["p_first"][:4].tolist() == pytest.approx(truth["p_first"].tolist(), abs=2e-3)
    assert verdicts["error"][4:].str.contains("longer than the model's context").tolist() == [1, 1]
    assert rewardaudit.audit(served, DATA, only="preference").to_dict()["work"]["cached"] == 4


def test_ratings_agree_with_the_local_judge(served):
    # So small a model often ignores the form asked for. A grammar leaves its probabilities alone.
    table = {"model": f"{served},mode=direct,scale=1-3", "request": {"grammar": "root ::= [1-3]"}}
    ratings = rewardaudit.audit({"served": table}, DATA[:1], only="preference").scores["score"]
    truth = rewardaudit.audit(f"{LOCAL},mode=direct,scale=1-3", DATA[:1], only="preference").scores[
        "score"
    ]
    assert ratings.tolist() == pytest.approx(truth.tolist(), abs=5e-3)
