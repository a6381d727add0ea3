"""What differs between servers: how to ask one for scores, and where they are in its reply."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from pydantic import PositiveInt

from rewardaudit.errors import UsageError, unknown_name
from rewardaudit.llm.http import Client, HttpOptions, Rejected
from rewardaudit.models.base import Comparable, Options
from rewardaudit.models.servers.forms import Form
from rewardaudit.models.servers.rewards import Reward, Rows


class ServerOptions(Options, HttpOptions):
    batch_size: PositiveInt = 16
    reduce: str | None = None
    version: str | None = None
    """Part of the cache key, for a change to the server that is too slight for the probe."""


class Route(ABC):
    """Making one asks the server what it serves."""

    path: str
    remedy: str
    """What to try if the server will not answer here."""
    asks_for_raw_scores = False
    largest_batch: float = math.inf
    comparable: Comparable = "global"

    form: Form
    reward: Reward
    served: dict[str, Any]
    """The model's name, and whatever else the server says that bears on its scores."""

    @abstractmethod
    def body(self, payloads: Sequence[Any]) -> dict[str, Any]: ...

    @abstractmethod
    def outputs(self, reply: Any) -> list[Rows]:
        """In the order of the request. A reply of the wrong form raises what indexing it does."""

    def shared_part(self, payload: Any) -> str | None:
        """What all the inputs of one request must have in common."""
        return None

    def details(self) -> dict[str, Any]:
        return {"route": self.path} | self.served | self.form.details() | self.reward.details()


def by_index(results: Any, field: str) -> list[Rows]:
    """One field of each result, in the order of their `index`."""
    ordered = sorted(results, key=lambda result: result["index"])
    if [result["index"] for result in ordered] != list(range(len(ordered))):
        raise ValueError("an index is missing or repeated")
    return [as_rows(result[field]) for result in ordered]


def as_rows(output: Any) -> Rows:
    """A number, a vector or a matrix, as a matrix."""
    if not isinstance(output, list):
        return [[_number(output)]]
    rows = output if all(isinstance(row, list) for row in output) else [output]
    return [[_number(value) for value in row] for row in rows]


def _number(value: Any) -> float:
    if value is None:  # How most JSON writers spell NaN.
        return math.nan
    if type(value) not in (int, float):
        raise ValueError("a score is not a number")
    try:
        return float(value)
    except OverflowError:  # JSON's integers have no limit.
        return math.inf if value > 0 else -math.inf


def description(client: Client, *paths: str) -> dict[str, Any]:
    """What the first of these routes to answer says. A gateway may pass none of them on."""
    for path in paths:
        try:
            reply = client.get(path)
        except Rejected:
            continue
        if isinstance(reply, dict):
            return reply
    return {}


def listed_model(client: Client, asked: str | None) -> dict[str, Any]:
    """From an OpenAI-style list of models: the one asked for, or else the only one."""
    listing = description(client, "/v1/models").get("data")
    cards = {
        card["id"]: card
        for card in (listing if isinstance(listing, list) else [])
        if isinstance(card, dict) and "id" in card
    }
    if asked is None and len(cards) > 1:
        raise UsageError(f"{client.url} serves {', '.join(cards)}. Choose one with model=NAME.")
    if asked is not None and cards and asked not in cards:
        raise unknown_name(f"model at {client.url}:", asked, cards)
    name = asked or next(iter(cards), None)
    return {"model": name, "weights": cards.get(name, {}).get("root")}
