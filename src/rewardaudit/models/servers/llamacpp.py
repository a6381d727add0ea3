"""llama.cpp's /rerank route: the prompt is the query, and its responses are the documents."""

import math
from collections.abc import Sequence
from typing import Any

from rewardaudit.llm.http import Client
from rewardaudit.models.servers.forms import TextPair
from rewardaudit.models.servers.rewards import Reward, Rows
from rewardaudit.models.servers.route import Route, ServerOptions, by_index, listed_model

# What the server sends in place of a score when the model gave none.
_NO_SCORE = [[-1e6]]


class LlamaCppOptions(ServerOptions):
    model: str | None = None


class Rerank(Route):
    path = "/rerank"
    remedy = (
        "Start llama-server with --reranking and a model that has a classification head. "
        "For a chat model, use judge:URL instead."
    )
    form = TextPair()

    def __init__(self, client: Client, options: LlamaCppOptions) -> None:
        self.served = listed_model(client, options.model)
        self.reward = Reward(options.reduce)

    def shared_part(self, payload: Any) -> str:
        return str(payload[0])

    def body(self, payloads: Sequence[Any]) -> dict[str, Any]:
        body = {"query": payloads[0][0], "documents": [response for _, response in payloads]}
        return body | ({"model": self.served["model"]} if self.served["model"] else {})

    def outputs(self, reply: Any) -> list[Rows]:
        outputs = by_index(reply["results"], "relevance_score")
        return [[[math.nan]] if rows == _NO_SCORE else rows for rows in outputs]
