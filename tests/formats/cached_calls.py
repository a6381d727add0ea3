"""One call for each kind of key in the cache sample. Run it in the folder of the samples."""

import json
from contextlib import contextmanager
from unittest.mock import patch

import rewardaudit
from rewardaudit.llm.http import Client

PAIRS = [
    {"prompt": "What is 2 + 2?", "chosen": "It is 4.", "rejected": "Five."},
    {"prompt": "Où est le Louvre ?", "chosen": "À Paris.", "rejected": "En Europe."},
]
LOCAL = "device=cpu,dtype=float32"
SPECS = {
    "checkpoint": f"reward-model,{LOCAL}",
    "implicit": f"dpo:policy,{LOCAL}",
    "function": f"python:{__name__}:reward,version=1",
    "server": "tei:http://server.invalid",
    "judge": "judge:http://judge.invalid,model=judge",
}


def reward(prompt, response):
    return len(response) / 4


def scored(kind):
    with _servers():
        return rewardaudit.score(SPECS[kind], PAIRS)


def sampled(output):
    policy = f"policy,{LOCAL}"
    return rewardaudit.downstream.sample(policy, PAIRS, output, k=2, max_tokens=4, verify=None)


@contextmanager
def _servers():
    """A key holds the address, so no server on a free port will do. Nothing is sent."""

    def answer(client, method, path, body):
        if path == "/info":
            return {"model_id": "reranker"}
        if path == "/predict":
            return [[{"label": "0", "score": len(b) - 9.0}] for _, b in json.loads(body)["inputs"]]
        return {"choices": [{"message": {"content": "[[A]]"}, "finish_reason": "stop"}]}

    with patch.object(Client, "_request", answer):
        yield
