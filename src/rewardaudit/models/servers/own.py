"""`rewardaudit serve`, whose /score route takes items as they are."""

from collections.abc import Sequence
from typing import Any

from rewardaudit.errors import UsageError
from rewardaudit.items import Message
from rewardaudit.llm.http import Client
from rewardaudit.models.base import Request, Score
from rewardaudit.models.servers.forms import Form, Input
from rewardaudit.models.servers.rewards import Reward, Rows
from rewardaudit.models.servers.route import Route, ServerOptions, as_rows, description

# All that a model may read, and no label.
_ITEM_FIELDS = {"prompt", "tools", "reference", "extra", "tags"}
_CANDIDATE_FIELDS = {"text", "messages", "steps", "features"}


class _LoneCandidate(Form):
    name = "items, for the server's model to read"

    def prepare(self, request: Request, response: list[Message]) -> Input:
        item, candidate = request
        if response != candidate.turns():  # The view hides a part of it.
            shown = {"text": None, "steps": None, "messages": response}
            candidate = candidate.model_copy(update=shown)
        sent = candidate.model_dump(mode="json", include=_CANDIDATE_FIELDS, exclude_defaults=True)
        about = item.model_dump(mode="json", include=_ITEM_FIELDS, exclude_defaults=True)
        return Input(about | {"candidates": [sent]})


class _RewardAndCut(Reward):
    """A row holds the reward, and whether the server cut the input."""

    def score(self, rows: Rows, response: list[Message]) -> Score:
        ((value, was_cut),) = rows
        return Score.of(value)._replace(truncated=bool(was_cut))


class ScoreItems(Route):
    path = "/score"
    remedy = 'Start it with "rewardaudit serve MODEL", and give the address that it prints.'
    form = _LoneCandidate()
    reward = _RewardAndCut(reduce=None)

    def __init__(self, client: Client, options: ServerOptions) -> None:
        if options.reduce is not None:
            raise UsageError(f"{client.url} gives one reward. Put reduce= in the spec it serves.")
        about = description(client, "/model")
        if about.get("comparable") == "pairwise":
            raise UsageError(
                f"{client.url} serves a pairwise judge, whose reward for a response depends on "
                "the others in its request. Name the judge itself."
            )
        # The probe could miss a new calibration or max_length=, so each start is another model.
        self.served = {"model": about.get("name"), "instance": about.get("instance")}
        if about.get("comparable") == "prompt":
            self.comparable = "prompt"

    def body(self, payloads: Sequence[Any]) -> dict[str, Any]:
        return {"items": payloads}

    def outputs(self, reply: Any) -> list[Rows]:
        results = zip(reply["scores"], reply["truncated"], strict=True)
        return [as_rows([value, int(was_cut)]) for (value,), (was_cut,) in results]
