"""llama.cpp as a reward model, by the fastest route that its server offers.

The embeddings route computes the last layer and the vocabulary's logits at every token. A
completion computes them at the last token only, so the head is written into the output layer:
one token's logit is the score, another's is its negative, and the rest are zero.
"""

import re
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx2
import numpy as np
import torch
from transformers import AutoModelForCausalLM

from benchmarks.speed import Timing
from benchmarks.workloads import Workload
from tests.judges.to_gguf import convert

# Flash attention is the fastest, but rounds keys and values to float16 whatever the cache holds.
SETTINGS = (
    "--flash-attn on --cache-type-k f32 --cache-type-v f32 --ubatch-size 2048 --parallel 1 "
    "--ctx-size 4096 --cache-ram 0"
)


def write_gguf(classifier: Any, tokenizer: Any, folder: Path) -> Path:
    model = AutoModelForCausalLM.from_pretrained(classifier.name_or_path, dtype="float32")
    head = classifier.score.weight.detach()[0]
    output = torch.zeros_like(model.lm_head.weight)
    output[tokenizer.convert_tokens_to_ids(["+", "-"])] = torch.stack([head, -head])
    model.lm_head.weight = torch.nn.Parameter(output)
    model.config.tie_word_embeddings = False
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    convert(folder, folder / "model.gguf")
    return folder / "model.gguf"


@contextmanager
def serve(program: str, weights: Path, settings: str) -> Iterator[tuple[httpx2.Client, str]]:
    """A client of a running server, and the server's account of its threads and instructions."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    place = f"--host 127.0.0.1 --port {port} --threads {torch.get_num_threads()}"
    command = [program, "--model", weights, *settings.split(), *place.split()]
    log = weights.with_suffix(".log")
    with (
        log.open("w") as out,
        httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=None, trust_env=False) as client,
        subprocess.Popen(command, stdout=out, stderr=out) as server,
    ):
        try:
            while not _is_ready(client):
                if server.poll() is not None:
                    raise SystemExit(f"{program} stopped:\n{log.read_text()}")
                time.sleep(0.1)
            build = re.findall(r"(?:system_info:|- (?=BLAS)) ?(.*)", log.read_text())
            yield client, "; ".join(" ".join(line.replace("|", " ").split()) for line in build)
        finally:
            server.kill()


def llama_cpp(client: httpx2.Client, tokenizer: Any, workload: Workload) -> Timing:
    """The time includes tokenising."""
    start = time.perf_counter()
    chats = [
        [{"role": "user", "content": prompt}, {"role": "assistant", "content": response}]
        for prompt, responses in workload
        for response in responses
    ]
    ids = tokenizer.apply_chat_template(chats, return_dict=False)
    # In this order the prompt cache holds the longest prefix that each sequence shares.
    order = sorted(range(len(ids)), key=ids.__getitem__)
    request = {
        "prompt": [ids[row] for row in order],
        "cache_prompt": True,
        "n_predict": 1,
        "n_probs": 2,
        "temperature": 0,
        "response_fields": ["index", "completion_probabilities", "timings"],
    }
    replies = client.post("/completion", json=request).raise_for_status().json()
    scores = np.full(len(ids), np.nan)
    for reply in replies:
        scores[order[reply["index"]]] = _score(reply)
    tokens = sum(reply["timings"]["prompt_n"] for reply in replies)
    return Timing(time.perf_counter() - start, tokens, scores)


def _score(reply: dict) -> float:
    signed, zero = reply["completion_probabilities"][0]["top_logprobs"]
    size = signed["logprob"] - zero["logprob"]
    return size if signed["token"] == "+" else -size


def _is_ready(client: httpx2.Client) -> bool:
    with suppress(httpx2.TransportError):
        return client.get("/health").is_success
    return False
