"""What is asked of a language model and what comes back, whether it is served or local."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

from rewardaudit.costs import Cost, Forecast
from rewardaudit.items import Message
from rewardaudit.work import Meter

CUT_OFF = "The reply was cut off before its end. Raise max_tokens=."


class ChatRequest(NamedTuple):
    messages: list[Message]
    max_tokens: int
    alternatives: int = 0
    """How many of the likeliest tokens to report at each position of the reply."""
    temperature: float = 0
    seed: int = 0


class Token(NamedTuple):
    text: str
    alternatives: Sequence[tuple[str, float]]
    """The likeliest tokens at this position, with their log-probabilities."""


class Reply(NamedTuple):
    """With an `error`, the text is whatever came before it, and is not an answer."""

    text: str = ""
    thinking: str = ""
    """Reasoning that a server took out of the text."""
    tokens: Sequence[Token] = ()
    """Empty without log-probabilities. They may also cover the thinking and an end token."""
    error: str | None = None
    cached: bool = False


class Chat(Protocol):
    def complete(
        self, requests: Sequence[ChatRequest], meter: Meter
    ) -> Iterator[tuple[int, Reply]]:
        """Each request's index and reply, as they come: log-probabilities are too bulky to pool."""

    def estimate(
        self, requests: Sequence[ChatRequest], reply_tokens: int, forecast: Forecast
    ) -> list[Cost]:
        """What `complete` would cost for each request, if each reply were so long."""
