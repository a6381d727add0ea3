"""Reward models behind a server: vLLM, SGLang, Text Embeddings Inference, llama.cpp or our own."""

from collections.abc import Callable
from typing import Any

from rewardaudit.llm.credentials import checked_url
from rewardaudit.llm.http import Client
from rewardaudit.models.base import Model
from rewardaudit.models.context import Context
from rewardaudit.models.servers import llamacpp, own, sglang, tei, vllm
from rewardaudit.models.servers.route import Route, ServerOptions
from rewardaudit.models.servers.scorer import ServedScorer
from rewardaudit.models.spec import Spec

_SERVERS: dict[str, tuple[type[ServerOptions], Callable[[Client, Any], Route]]] = {
    "vllm": (vllm.VllmOptions, vllm.connect),
    "sglang": (sglang.SglangOptions, sglang.Classify),
    "tei": (tei.TeiOptions, tei.Predict),
    "llamacpp": (llamacpp.LlamaCppOptions, llamacpp.Rerank),
    "rewardaudit": (ServerOptions, own.ScoreItems),
}


def build(spec: Spec, context: Context) -> list[Model]:
    # OpenAI clients are given the address with /v1, but the scoring routes lie outside it.
    url = checked_url(spec.target).removesuffix("/v1")
    schema, connect = _SERVERS[spec.kind]
    options = spec.read_options(schema)
    return [ServedScorer(spec.text, options, Client(url, options), connect, context.cache)]
